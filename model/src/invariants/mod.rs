//! A scenario file's own properties, in CEL.

mod shape;
mod view;

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::thread;

use cel::{Context, Env, IdedExpr, RuntimeOptions};
use serde_json::Value;

use crate::Bounds;
use crate::stores::{Stores, Told};
use crate::system::Memo;

const MAX_BYTES: usize = 2000;
/// Evaluation recurses, and this fits the stack of any thread. The parser looks further ahead, and needs a large one.
const MAX_DEPTH: u16 = 24;
const PARSER_STACK: usize = 64 << 20;
/// An expression is evaluated in every state, so one that loops for longer would stall the search.
const MAX_ITERATIONS: u64 = 100_000;

static LANGUAGE: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut language = Env::stdlib();
    language.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    Arc::new(language)
});

pub(crate) struct Expression {
    tree: IdedExpr,
    bounds: Bounds,
    /// Many states have the same view.
    results: Memo<Value, Result<(), String>>,
}

impl Expression {
    pub fn new(text: &str, bounds: &Bounds) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("an expression has up to {MAX_BYTES} bytes, and this has {}", text.len()));
        }
        let tree = parse(text)?;
        let blank = view::blank(bounds);
        shape::check(&tree, &blank, &LANGUAGE)?;
        let expression = Self { tree, bounds: bounds.clone(), results: Memo::default() };
        expression.evaluate(&blank).map(|_| expression)
    }

    /// The error tells the part of the state that the expression is about.
    pub fn check(&self, stores: &Stores, told: &Told) -> Result<(), String> {
        let view = view::of(&self.bounds, stores, told);
        let judge = || match self.evaluate(&view) {
            Ok(true) => Ok(()),
            Ok(false) => {
                let is_false = |part: &Value| self.evaluate(part) == Ok(false);
                Err(view::describe(&view, &self.tree.references().variables(), is_false))
            }
            Err(why) => Err(format!("the invariant has no value here, since {why}")),
        };
        self.results.get(&view, judge).clone()
    }

    fn evaluate(&self, view: &Value) -> Result<bool, String> {
        let mut context = Context::with_env(LANGUAGE.clone());
        for (name, value) in view.as_object().into_iter().flatten() {
            context.add_variable_from_value(name, in_cel(value));
        }
        match context.resolve(&self.tree) {
            Ok(cel::Value::Bool(holds)) => Ok(holds),
            Ok(other) => Err(format!("it must be true or false, and is of type {}", other.type_of())),
            Err(error) => Err(format!("it cannot be evaluated: {error}")),
        }
    }
}

fn parse(text: &str) -> Result<IdedExpr, String> {
    let text = text.to_owned();
    let parse = move || {
        LANGUAGE.parser().max_recursion_depth(MAX_DEPTH).parse(&text).map_err(|errors| match errors.errors.first() {
            Some(error) if error.msg.contains("Recursion limit") => format!("it is nested over {MAX_DEPTH} deep"),
            Some(error) => format!("this is no CEL expression at character {}: {}", error.pos.1, error.msg),
            None => "this is no CEL expression".into(),
        })
    };
    let parser = thread::Builder::new().stack_size(PARSER_STACK).spawn(parse);
    parser.map_err(|error| format!("it cannot be parsed: {error}"))?.join().unwrap_or(Err("it cannot be parsed".into()))
}

/// The crate's own conversion makes a count unsigned, to which CEL will not add a plain `1`.
fn in_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(switch) => cel::Value::Bool(*switch),
        Value::Number(number) => cel::Value::Int(number.as_i64().expect("the model's numbers are small")),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(in_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), in_cel(it))).collect::<HashMap<_, _>>().into()
        }
    }
}
