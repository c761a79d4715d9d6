//! Rewrites JSON Schemas into equivalent forms that OpenAPI's client generators understand.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas, Transform};
use serde_json::Value;

pub(super) fn portable(mut schema: Schema) -> Schema {
    // `true` becomes `{}`. Only as `additionalProperties` do generators take a boolean.
    let mut booleans = ReplaceBoolSchemas::default();
    booleans.skip_additional_properties = true;
    booleans.transform(&mut schema);
    RecursiveTransform(merge_constants).transform(&mut schema);
    schema
}

/// Makes one `enum` of a `oneOf` of constant strings, and lists their descriptions in its own.
fn merge_constants(schema: &mut Schema) {
    let Some(choices) = schema.get("oneOf").and_then(Value::as_array) else { return };
    let mut description = schema.get("description").and_then(Value::as_str).unwrap_or_default().to_owned() + "\n";
    let mut names = Vec::new();
    for choice in choices {
        let Some(name) = choice["const"].as_str() else { return };
        description += &format!("\n- `{name}`: {}", choice["description"].as_str().unwrap_or_default());
        names.push(Value::from(name));
    }
    schema.remove("oneOf");
    schema.insert("type".to_owned(), "string".into());
    schema.insert("enum".to_owned(), names.into());
    schema.insert("description".to_owned(), description.trim().into());
}
