//! A crate's modules, with the names that each one defines, imports and mentions. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, ImplItem, Item, UseTree};

/// The segments of a path.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub definitions: BTreeSet<String>,
    /// The path behind each name that a `use` brings in.
    pub imports: BTreeMap<String, Segments>,
    pub globs: Vec<Segments>,
    /// Every path, as it is written.
    pub mentions: BTreeSet<Segments>,
}

/// Modules by their paths. The root's is empty.
pub struct Crate(pub BTreeMap<Segments, Module>);

impl Crate {
    pub fn read(source_folder: &Path) -> Self {
        let mut source = Self(BTreeMap::new());
        source.add(Vec::new(), &parse(&source_folder.join("lib.rs")), source_folder);
        source
    }

    /// The modules within the top-level module `top` that name `name`.
    pub fn modules_naming(&self, top: &str, name: &str) -> Vec<String> {
        assert!(self.0.contains_key(&vec![top.to_owned()]), "there is no module `{top}`");
        let within = self.0.iter().filter(|(path, _)| path.first().is_some_and(|first| first == top));
        let naming = within.filter(|(_, module)| module.mentions.iter().flatten().any(|segment| segment == name));
        naming.map(|(path, _)| path.join("::")).collect()
    }

    /// `folder` holds the files of the module's children.
    fn add(&mut self, path: Segments, items: &[Item], folder: &Path) {
        let mut module = Module::default();
        for item in items {
            module.visit_item(item);
            let Item::Mod(child) = item else { continue };
            if is_for_tests(&child.attrs) {
                continue;
            }
            let name = child.ident.to_string();
            let folder = folder.join(&name);
            let items = match &child.content {
                Some((_, items)) => items.clone(),
                None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs")),
                None => parse(&folder.with_extension("rs")),
            };
            self.add([&path[..], &[name]].concat(), &items, &folder);
        }
        self.0.insert(path, module);
    }
}

fn parse(file: &Path) -> Vec<Item> {
    let text = fs::read_to_string(file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display())).items
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut lists = attributes.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

impl Module {
    fn add_use(&mut self, mut path: Segments, tree: &UseTree) {
        let (last, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_use(path, &step.tree);
            }
            UseTree::Group(group) => return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree)),
            UseTree::Glob(_) => {
                self.mentions.insert(path.clone());
                return self.globs.push(path);
            }
            UseTree::Name(plain) => (&plain.ident, None),
            UseTree::Rename(renamed) => (&renamed.ident, Some(renamed.rename.to_string())),
        };
        if last != "self" {
            path.push(last.to_string());
        }
        self.imports.insert(name.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.mentions.insert(path);
    }

    fn mention(&mut self, path: Segments) {
        // A word in lower case that stands alone is mostly a variable, which may share its name with a module.
        if path.len() > 1 || path.first().is_some_and(|word| word.starts_with(char::is_uppercase)) {
            self.mentions.insert(path);
        }
    }

    /// A macro's arguments have no grammar, so any words that `::` joins count as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }
            if std::mem::take(&mut colons) != 2 {
                self.mention(std::mem::take(&mut path));
            }
            match token {
                TokenTree::Ident(word) => path.push(word.to_string()),
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
        self.mention(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            // `Crate::add` gives it a `Module` of its own.
            Item::Mod(_) => return,
            Item::Const(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Enum(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Fn(item) => (&item.attrs[..], Some(&item.sig.ident)),
            Item::Macro(item) => (&item.attrs[..], item.ident.as_ref()),
            Item::Static(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Struct(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Trait(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Type(item) => (&item.attrs[..], Some(&item.ident)),
            Item::Impl(item) => (&item.attrs[..], None),
            Item::Use(item) => (&item.attrs[..], None),
            _ => (&[][..], None),
        };
        if !is_for_tests(attributes) {
            self.definitions.extend(name.map(ToString::to_string));
            visit::visit_item(self, item);
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(function) if is_for_tests(&function.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_use_tree(&mut self, tree: &UseTree) {
        self.add_use(Vec::new(), tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mention(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }
}
