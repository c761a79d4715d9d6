//! What one of Debezium's events says.

use inlockstep_input::{JsonObject, decode};
use inlockstep_protocol::{Json, Key};
use itertools::Itertools;
use serde_json::value::RawValue;

use crate::config::Field;

pub(super) struct Change {
    /// Its table, with the database and the schema.
    pub(super) table: Option<String>,
    pub(super) action: Action,
}

pub(super) enum Action {
    /// A row as it is now, or why it can be no value. It has `moved` from another key if an update changed that.
    Write {
        key: Key,
        row: Result<Json, String>,
        is_new: bool,
        moved: Option<Key>,
    },
    Delete(Key),
    Truncate,
}

impl Change {
    /// None for what is no change of a row, such as a heartbeat. Fails with the reason why it cannot be read.
    pub(super) fn read(payload: &[u8], key: &[Field]) -> Result<Option<Self>, String> {
        let text = decode(payload).map_err(|error| error.to_string())?;
        let Some(event) = envelope(&text)? else { return Ok(None) };
        let text_of = |field| event.get(field).and_then(|value| serde_json::from_str::<String>(value.get()).ok());
        let row = |side| {
            event.get(side).filter(|row| row.get() != "null").ok_or_else(|| format!("the event has no `{side}`"))
        };
        let key_in = |side| key_of(row(side)?, key).map_err(|cause| format!("in `{side}`: {cause}"));
        let action = match text_of("op").as_deref() {
            Some(op @ ("c" | "r" | "u")) => {
                let (key, row) = (key_in("after")?, Json::new(row("after")?).map_err(|error| error.to_string()));
                let moved = key_in("before").ok().filter(|before| op == "u" && *before != key);
                Action::Write { key, row, is_new: op == "c", moved }
            }
            Some("d") => Action::Delete(key_in("before")?),
            Some("t") => Action::Truncate,
            // A message that a program has written to PostgreSQL's log.
            Some("m") => return Ok(None),
            Some(_) => return Err("the event's `op` is none of c, r, u, d, t and m".to_owned()),
            None if is_notice(&event) => return Ok(None),
            None => {
                return Err("the event has no `op`; have Debezium send its events whole, and not flattened".to_owned());
            }
        };
        let names =
            text_of("/source/table").map(|table| [text_of("/source/db"), text_of("/source/schema"), Some(table)]);
        Ok(Some(Self { table: names.map(|names| names.into_iter().flatten().join(".")), action }))
    }
}

/// The event without the schema that it may be wrapped in. None for the empty message after a delete.
fn envelope(text: &str) -> Result<Option<JsonObject<'_>>, String> {
    if matches!(text.trim(), "" | "null") {
        return Ok(None);
    }
    let event = JsonObject::parse(text).map_err(|error| error.to_string())?;
    match event.get("schema").and(event.get("payload")) {
        Some(payload) if payload.get() == "null" => Ok(None),
        Some(payload) => JsonObject::parse(payload.get()).map(Some).map_err(|error| format!("in `payload`: {error}")),
        None => Ok(Some(event)),
    }
}

/// Whether it tells of a schema's change or of a transaction's bounds, or is a heartbeat.
fn is_notice(event: &JsonObject<'_>) -> bool {
    let has = |fields: &[&str]| fields.iter().all(|field| event.get(field).is_some());
    has(&["source", "ddl"]) || has(&["status", "id", "event_count"]) || event.names().all_equal_value() == Ok("ts_ms")
}

/// One column is the key itself, and several make a list, such as `[12,"A-3"]`.
fn key_of(row: &RawValue, columns: &[Field]) -> Result<Key, String> {
    let row = JsonObject::parse(row.get()).map_err(|error| error.to_string())?;
    let value = |column: &Field| {
        let found = row.get(column.name()).filter(|value| value.get() != "null");
        found.ok_or_else(|| {
            format!("the row has no {column}; the key's columns must be in the table's replica identity")
        })
    };
    if let [column] = columns {
        return row.id(column.name(), value(column)?).map_err(|error| error.cause().to_owned());
    }
    let values: Vec<_> = columns.iter().map(value).try_collect()?;
    let list = format!("[{}]", values.iter().join(",")).parse::<Json>().map_err(|error| error.to_string())?;
    list.as_str().parse::<Key>().map_err(|error| error.to_string())
}
