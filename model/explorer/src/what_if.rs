//! Scenarios that are made in the page. The form's fields come from the model's bounds, and the scenario file's reader
//! judges their values, so a new key needs no change here.

use std::collections::BTreeMap;
use std::fmt::Display;

use inlockstep_model::{Bounds, ReplicationBounds, ReservationBounds, Scenario};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NAME: &str = "what-if";
/// The keys that test Lockstep's own code, and say nothing of a design.
const SELF_TESTS: [&str; 3] = ["contracts", "pages", "strays"];

/// What the form holds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    protocol: String,
    flaws: Vec<String>,
    bounds: BTreeMap<String, Value>,
    rules: Vec<Rule>,
    invariants: Vec<Invariant>,
}

/// These two only put the keys in the order in which they are read.
#[derive(Serialize, Deserialize)]
struct Rule {
    role: String,
    state: Option<Value>,
    input: Option<Value>,
    outcome: Option<Value>,
    r#as: Option<Value>,
    sends: Option<bool>,
}

#[derive(Serialize, Deserialize)]
struct Invariant {
    name: String,
    about: Option<String>,
    holds: String,
}

/// What is wrong with the form, and in which field.
#[derive(Debug, Serialize)]
pub(crate) struct Problem {
    pub(crate) problem: String,
    key: Option<String>,
}

impl Settings {
    pub(crate) fn of(scenario: &Scenario) -> Self {
        let list = |key| scenario.written().get(key).cloned().unwrap_or(json!([]));
        Self {
            protocol: scenario.protocol().into(),
            flaws: scenario.changes().filter_map(|(flaw, _)| flaw.map(Into::into)).collect(),
            bounds: serde_json::from_value(json!(scenario.bounds())).expect("bounds are an object"),
            rules: serde_json::from_value(list("rules")).expect("the scenario's rules were valid"),
            invariants: serde_json::from_value(list("invariants")).expect("so were its invariants"),
        }
    }

    /// The scenario, and its file, which has only the keys that are not at their defaults.
    pub(crate) fn scenario(&self) -> Result<(Scenario, String), Problem> {
        let mut file = line("protocol", &self.protocol)?;
        let mut written = Vec::new();
        // One key can change another's default, so look again after writing.
        loop {
            let found = Self::of(&parse(&file)?).bounds;
            let is_missing = |(key, value): &(&String, &Value)| {
                !value.is_null() && found.get(*key) != Some(value) && !written.contains(key)
            };
            let missing: Vec<_> = self.bounds.iter().filter(is_missing).collect();
            if missing.is_empty() {
                break;
            }
            for (key, value) in missing {
                file += &line(key, value)?;
                written.push(key);
            }
        }
        match &self.flaws[..] {
            [] => {}
            [flaw] => file += &line("flaw", flaw)?,
            flaws => file += &line("flaw", flaws)?,
        }
        if !self.rules.is_empty() {
            file = file + "\n" + &line("rules", &self.rules)?;
        }
        if !self.invariants.is_empty() {
            file = file + "\n" + &line("invariants", &self.invariants)?;
        }
        Ok((parse(&file)?, file))
    }
}

impl Problem {
    fn at(key: &str, cause: impl Display) -> Self {
        Self { problem: format!("`{key}`: {cause}"), key: Some(key.into()) }
    }
}

fn line(key: &str, value: impl Serialize) -> Result<String, Problem> {
    toml::to_string(&BTreeMap::from([(key, value)])).map_err(|error| Problem::at(key, error))
}

fn parse(file: &str) -> Result<Scenario, Problem> {
    Scenario::parse(NAME, file).map_err(|error| match error.at_key() {
        Some((key, cause)) => Problem::at(key, cause),
        None => Problem { problem: error.to_string(), key: None },
    })
}

/// The page's type `Form`.
pub(crate) fn form(scenario: &Scenario) -> Value {
    let schema = match scenario.bounds() {
        Bounds::Replication(_) => schema::<ReplicationBounds>(),
        Bounds::Reservation(_) => schema::<ReservationBounds>(),
    };
    let settings = Settings::of(scenario);
    let field = |(key, value): (&String, &Value)| {
        let schema = &schema["properties"][key];
        let is_allowed = |word: &&str| parse(&format!("protocol = {:?}\n{key} = {word:?}", settings.protocol)).is_ok();
        let options: Vec<_> = words(schema).into_iter().filter(is_allowed).collect();
        let kind = match value {
            Value::Bool(_) => "switch",
            Value::Array(_) => "numbers",
            _ if options.is_empty() => "number",
            _ => "word",
        };
        let is_optional = schema["type"].is_array() || schema["anyOf"].is_array();
        json!({"key": key, "kind": kind, "options": options, "optional": is_optional, "meaning": schema["description"],
            "self_test": SELF_TESTS.contains(&key.as_str())})
    };
    let flaws = scenario.possible_flaws();
    json!({
        "fields": settings.bounds.iter().map(field).collect::<Value>(),
        "flaws": flaws.iter().map(|flaw| json!({"name": flaw.name(), "rule": flaw.rule()})).collect::<Value>(),
        "roles": scenario.possible_words(),
        "settings": settings,
    })
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// The strings that a schema enumerates.
fn words(schema: &Value) -> Vec<&str> {
    let items = |name: &str| schema[name].as_array().into_iter().flatten();
    let own = items("enum").chain([&schema["const"]]).filter_map(Value::as_str);
    own.chain(items("oneOf").chain(items("anyOf")).flat_map(words)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_scenario_comes_back_from_its_form_as_a_file() {
        for builtin in Scenario::builtins() {
            let settings: Settings = serde_json::from_value(form(&builtin)["settings"].take()).unwrap();
            let (_, file) = settings.scenario().unwrap();
            let read = Scenario::parse("saved", &file).unwrap();
            assert_eq!(read.bounds(), builtin.bounds(), "{file}");
            assert_eq!(read.variant().map(|flaw| flaw.name()), builtin.variant().map(|flaw| flaw.name()));
        }
    }

    #[test]
    fn the_form_has_a_described_field_for_every_key_of_the_documented_file() {
        let forms = ["replication", "reservation"].map(|name| form(&Scenario::builtin(name).unwrap()));
        let fields: Vec<_> = forms.iter().flat_map(|form| form["fields"].as_array().unwrap()).collect();
        assert!(fields.iter().all(|field| field["meaning"].is_string()), "{fields:?}");

        let manual = include_str!("../../../docs/checking.md");
        let tables = manual.split("| default | range | meaning |\n").skip(1);
        let rows = tables.flat_map(|table| table.lines().skip(1).take_while(|row| row.starts_with("| `")));
        let keys: Vec<_> = rows.filter_map(|row| row.split('`').nth(1)).collect();
        assert!(keys.len() > 30, "{keys:?}");
        for key in
            keys.into_iter().filter(|key| !["protocol", "about", "flaw", "rules", "invariants", "expect"].contains(key))
        {
            assert!(fields.iter().any(|field| field["key"] == key), "no field for {key}");
        }
        let restore = fields.iter().find(|field| field["key"] == "restore").unwrap();
        assert_eq!((&restore["options"], &restore["optional"]), (&json!(["owner", "replica", "both"]), &json!(true)));
    }

    #[test]
    fn a_key_whose_default_follows_another_is_written_when_it_differs() {
        let mut settings = Settings::of(&Scenario::parse("plain", "protocol = 'replication'").unwrap());
        settings.bounds.insert("restore".into(), json!("owner"));
        assert_eq!(settings.scenario().unwrap().1, "protocol = \"replication\"\nrestore = \"owner\"\nrepair = false\n");
    }
}
