//! Which module imports which.
//!
//! The nodes are the children of one module, each taken together with all that lies below it. So a parent and its
//! children may use each other, and siblings may not do so in a circle.

use std::collections::{BTreeMap, BTreeSet};

use crate::source::{Crate, Segments};

/// How many `use` declarations are followed in a row. Globs can lead to each other without end.
const MAX_HOPS: usize = 8;

/// For each importer and its imported sibling, one path that shows the import.
pub type Imports = BTreeMap<(String, String), String>;

pub fn between_siblings(source: &Crate) -> Imports {
    let mut imports = Imports::new();
    for (from, module) in &source.0 {
        for path in &module.mentions {
            let Some(Place::Module(to) | Place::ItemOf(to)) = resolve(source, from, path, MAX_HOPS) else { continue };
            let Some(fork) = from.iter().zip(&to).position(|(from, to)| from != to) else { continue };
            let siblings = (from[..=fork].join("::"), to[..=fork].join("::"));
            imports.entry(siblings).or_insert_with(|| format!("{} names {}", from.join("::"), path.join("::")));
        }
    }
    imports
}

/// A line for each import that lies on a circle.
pub fn circular(imports: &Imports) -> Vec<String> {
    let on_circle = imports.iter().filter(|((from, to), _)| reaches(imports, to, from));
    on_circle.map(|((from, to), evidence)| format!("{from} -> {to}: {evidence}")).collect()
}

fn reaches(imports: &Imports, start: &str, goal: &str) -> bool {
    let (mut seen, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(module) = open.pop() {
        if seen.insert(module) {
            open.extend(imports.keys().filter(|(from, _)| from == module).map(|(_, to)| to.as_str()));
        }
    }
    seen.contains(goal)
}

/// What a path stands for.
enum Place {
    Module(Segments),
    ItemOf(Segments),
}

/// Follows `path` from within the module `at`. It gives nothing for what another crate defines.
fn resolve(source: &Crate, at: &[String], path: &[String], hops: usize) -> Option<Place> {
    let (first, rest) = path.split_first()?;
    let mut place = look_up(source, at, first, hops)?;
    for name in rest {
        let Place::Module(module) = &place else { break };
        place = match look_up(source, module, name, hops) {
            Some(place) => place,
            None if source.0[module].imports.contains_key(name) => return None,
            // A macro defines it.
            None => Place::ItemOf(module.clone()),
        };
    }
    Some(place)
}

fn look_up(source: &Crate, at: &[String], name: &str, hops: usize) -> Option<Place> {
    let module = &source.0[at];
    let child = [at, &[name.to_owned()]].concat();
    let follow = |import: &Segments| resolve(source, at, import, hops.checked_sub(1)?);
    let through_glob = |glob| match follow(glob)? {
        Place::Module(exporter) => look_up(source, &exporter, name, hops - 1),
        Place::ItemOf(_) => None,
    };
    match name {
        "crate" => Some(Place::Module(Vec::new())),
        "self" => Some(Place::Module(at.to_vec())),
        "super" => Some(Place::Module(at.split_last()?.1.to_vec())),
        _ if source.0.contains_key(&child) => Some(Place::Module(child)),
        _ if module.definitions.contains(name) => Some(Place::ItemOf(at.to_vec())),
        _ => module.imports.get(name).map_or_else(|| module.globs.iter().find_map(through_glob), follow),
    }
}
