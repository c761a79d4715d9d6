//! What Debezium sends for a long column that an update did not change, since PostgreSQL does not log that. It is no value.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use inlockstep_protocol::Json;
use itertools::Itertools;
use serde_json::json;
use serde_json::value::RawValue;

const TEXT: &str = "__debezium_unavailable_value";
const BASE64: &str = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
/// The UUID that has the text as its name.
const UUID: &str = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";

/// Each type of column has its own, here as canonical JSON.
static SPELLINGS: LazyLock<[String; 7]> = LazyLock::new(|| {
    let hexadecimal = TEXT.bytes().map(|byte| format!("{byte:02x}")).join("");
    let hstore = json!({TEXT: TEXT}).to_string();
    let [text, base64, uuid, hexadecimal, hstore] =
        [TEXT, BASE64, UUID, &hexadecimal, &hstore].map(|it| json!(it).to_string());
    let numbers = |fraction: &str| format!("[{}]", TEXT.bytes().map(|byte| format!("{byte}{fraction}")).join(","));
    [text, base64, uuid, hexadecimal, hstore, numbers(""), numbers(".0")]
});

/// Whether canonical JSON has a placeholder at any depth. A longer text that mentions one has none.
pub(super) fn is_in(json: &str) -> bool {
    SPELLINGS.iter().any(|spelling| json.contains(spelling))
}

/// The row, with each placeholder's column as it was `before`.
pub(super) fn fill(row: Json, before: Option<&Json>) -> Result<Json, String> {
    if !is_in(row.as_str()) {
        return Ok(row);
    }
    let (mut filled, earlier) = (columns(&row), before.map(columns).unwrap_or_default());
    for (name, value) in filled.iter_mut().filter(|(_, value)| is_in(value.get())) {
        *value = earlier.get(name).copied().filter(|earlier| !is_in(earlier.get())).ok_or_else(|| {
            format!(
                "`{name}` did not change, and its earlier value is unknown; have Debezium take a snapshot of the row"
            )
        })?;
    }
    json_of(&filled)
}

fn columns(row: &Json) -> BTreeMap<String, &RawValue> {
    serde_json::from_str(row.as_str()).unwrap_or_default()
}

fn json_of(columns: &BTreeMap<String, &RawValue>) -> Result<Json, String> {
    serde_json::to_string(columns)
        .map_err(|error| error.to_string())?
        .parse::<Json>()
        .map_err(|error| error.to_string())
}
