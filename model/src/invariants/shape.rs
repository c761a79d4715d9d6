//! Finds the names in an expression that the view does not have. Evaluation would not: `||` can pass over a misspelt
//! field, and a comparison with a misspelt state is simply false, so the invariant would hold of nothing.

use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use cel::{Env, IdedExpr};
use inlockstep_input::unknown;
use serde_json::Value;

use super::view;

#[derive(Clone)]
enum Shape {
    Fields(Vec<(String, Shape)>),
    List(Box<Shape>),
    /// One of these words.
    Word(Vec<String>),
    /// The text that the expression itself has here: one string, or a list of them.
    Literals(Vec<String>),
    Text,
    Number,
    Unknown,
}

pub(super) fn check(tree: &IdedExpr, view: &Value, language: &Env) -> Result<(), String> {
    let Shape::Fields(variables) = Shape::of(view, None) else { unreachable!("a view is an object") };
    Scope { variables, language }.shape(tree).map(drop)
}

impl Shape {
    fn of(value: &Value, words: Option<&[&str]>) -> Self {
        let field =
            |(name, value): (&String, _)| (name.clone(), Self::of(value, view::words(name).as_deref().or(words)));
        match (value, words) {
            (Value::Object(fields), _) => Self::Fields(fields.iter().map(field).collect()),
            (Value::Array(items), _) => Self::List(items.first().map_or(Self::Unknown, |it| Self::of(it, None)).into()),
            (_, Some(words)) => Self::Word(words.iter().map(|&word| word.into()).collect()),
            (Value::String(_), None) => Self::Text,
            (Value::Number(_), None) => Self::Number,
            (_, None) => Self::Unknown,
        }
    }

    fn field(self, name: &str) -> Result<Self, String> {
        match self {
            Self::Fields(fields) => find("field", name, &fields),
            Self::List(_) => Err(format!("a list has no field `{name}`; go through it with `all` or `exists`")),
            Self::Word(_) | Self::Literals(_) | Self::Text => Err(format!("text has no field `{name}`")),
            Self::Number => Err(format!("a number has no field `{name}`")),
            Self::Unknown => Ok(Self::Unknown),
        }
    }

    /// What a loop over it is given.
    fn item(self) -> Self {
        match self {
            Self::List(item) => *item,
            Self::Fields(fields) => Self::Word(fields.into_iter().map(|(name, _)| name).collect()),
            Self::Literals(_) => self,
            Self::Word(_) | Self::Text | Self::Number | Self::Unknown => Self::Unknown,
        }
    }

    const fn is_text(&self) -> bool {
        matches!(self, Self::Word(_) | Self::Literals(_) | Self::Text)
    }
}

fn find(kind: &str, name: &str, known: &[(String, Shape)]) -> Result<Shape, String> {
    let found = known.iter().rev().find(|(known, _)| known == name).map(|(_, shape)| shape.clone());
    found.ok_or_else(|| unknown(kind, name, known.iter().map(|(name, _)| name.as_str())))
}

struct Scope<'a> {
    variables: Vec<(String, Shape)>,
    language: &'a Env,
}

impl Scope<'_> {
    fn shape(&mut self, tree: &IdedExpr) -> Result<Shape, String> {
        Ok(match &tree.expr {
            // A macro's own variable.
            Expr::Ident(name) if name.starts_with('@') => Shape::Unknown,
            Expr::Ident(name) => find("variable", name, &self.variables)?,
            Expr::Select(select) => self.shape(&select.operand)?.field(&select.field)?,
            Expr::Literal(LiteralValue::String(text)) => Shape::Literals(vec![text.to_string()]),
            Expr::Literal(LiteralValue::Int(_)) => Shape::Number,
            Expr::List(list) => {
                let items = list.elements.iter().map(|item| self.shape(item)).collect::<Result<Vec<_>, _>>()?;
                let texts =
                    items.iter().map(|item| if let Shape::Literals(texts) = item { Some(&texts[..]) } else { None });
                match texts.collect::<Option<Vec<_>>>() {
                    Some(texts) => Shape::Literals(texts.concat()),
                    None => Shape::List(items.into_iter().next().unwrap_or(Shape::Unknown).into()),
                }
            }
            Expr::Comprehension(each) => {
                let item = self.shape(&each.iter_range)?.item();
                self.variables.push((each.iter_var.clone(), item));
                let step = self.shape(&each.loop_step)?;
                self.variables.pop();
                // `filter` and `map` append to their result.
                if matches!(step, Shape::List(_)) { step } else { Shape::Unknown }
            }
            Expr::Call(call) => self.call(call)?,
            Expr::Literal(_) | Expr::Map(_) | Expr::Struct(_) | Expr::Unspecified => Shape::Unknown,
        })
    }

    fn call(&mut self, CallExpr { func_name, target, args }: &CallExpr) -> Result<Shape, String> {
        if func_name.starts_with(char::is_alphabetic) && self.language.function(func_name).is_none() {
            return Err(unknown("function", func_name, ["all", "exists", "exists_one", "filter", "map", "size"]));
        }
        let operands = target.as_deref().into_iter().chain(args).map(|operand| self.shape(operand));
        Ok(match (func_name.as_str(), &operands.collect::<Result<Vec<_>, _>>()?[..]) {
            (operators::EQUALS | operators::NOT_EQUALS | operators::IN, [one, other]) => {
                match (one, &if func_name == operators::IN { other.clone().item() } else { other.clone() }) {
                    (Shape::Word(words), Shape::Literals(texts)) | (Shape::Literals(texts), Shape::Word(words)) => {
                        let stranger = texts.iter().find(|text| !words.contains(text));
                        stranger.map_or(Ok(()), |text| Err(unknown("word", text, words.iter().map(String::as_str))))?;
                    }
                    (Shape::Number, text) | (text, Shape::Number) if text.is_text() => {
                        return Err("it compares a number with text, and those are never equal".into());
                    }
                    _ => {}
                }
                Shape::Unknown
            }
            ("size", _) => Shape::Number,
            (operators::INDEX, [Shape::Fields(fields), Shape::Literals(names)]) => {
                names.iter().try_fold(Shape::Unknown, |_, name| find("field", name, fields))?
            }
            (operators::INDEX, [Shape::Fields(fields), _]) => {
                fields.first().map_or(Shape::Unknown, |(_, it)| it.clone())
            }
            (operators::INDEX, [Shape::List(item), _]) => (**item).clone(),
            (operators::ADD, [_, list @ Shape::List(_)]) | (operators::CONDITIONAL, [_, list @ Shape::List(_), _]) => {
                list.clone()
            }
            _ => Shape::Unknown,
        })
    }
}
