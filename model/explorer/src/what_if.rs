//! Scenarios that are made in the page. The form's fields come from the model's bounds, and the scenario file's reader
//! judges their values, so a new key needs no change here.

use std::collections::BTreeMap;

use inlockstep_model::{Bounds, ReplicationBounds, ReservationBounds, Scenario};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const NAME: &str = "what-if";

/// What the form holds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    protocol: String,
    flaw: Option<String>,
    bounds: BTreeMap<String, Value>,
}

impl Settings {
    pub(crate) fn of(scenario: &Scenario) -> Self {
        Self {
            protocol: scenario.protocol().into(),
            flaw: scenario.variant().map(|flaw| flaw.name().into()),
            bounds: serde_json::from_value(json!(scenario.bounds())).expect("bounds are an object"),
        }
    }

    /// The scenario, and its file, which has only the keys that are not at their defaults.
    pub(crate) fn scenario(&self) -> Result<(Scenario, String), String> {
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
        if let Some(flaw) = &self.flaw {
            file += &line("flaw", flaw)?;
        }
        Ok((parse(&file)?, file))
    }
}

fn line(key: &str, value: impl Serialize) -> Result<String, String> {
    toml::to_string(&BTreeMap::from([(key, value)])).map_err(|error| format!("`{key}`: {error}"))
}

fn parse(file: &str) -> Result<Scenario, String> {
    Scenario::parse(NAME, file).map_err(|error| error.to_string())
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
        json!({"key": key, "kind": kind, "options": options, "optional": is_optional, "meaning": schema["description"]})
    };
    let flaws = scenario.possible_flaws();
    json!({
        "fields": settings.bounds.iter().map(field).collect::<Value>(),
        "flaws": flaws.iter().map(|flaw| json!({"name": flaw.name(), "rule": flaw.rule()})).collect::<Value>(),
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
        for key in keys.into_iter().filter(|key| !["protocol", "about", "flaw", "expect"].contains(key)) {
            assert!(fields.iter().any(|field| field["key"] == key), "no field for {key}");
        }
        let restore = fields.iter().find(|field| field["key"] == "restore").unwrap();
        assert_eq!((&restore["options"], &restore["optional"]), (&json!(["owner", "replica"]), &json!(true)));
    }

    #[test]
    fn a_key_whose_default_follows_another_is_written_when_it_differs() {
        let mut settings = Settings::of(&Scenario::parse("plain", "protocol = 'replication'").unwrap());
        settings.bounds.insert("restore".into(), json!("owner"));
        assert_eq!(settings.scenario().unwrap().1, "protocol = \"replication\"\nrestore = \"owner\"\nrepair = false\n");
    }
}
