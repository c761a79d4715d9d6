//! The headers of another program's event.

use std::collections::BTreeMap;

use async_nats::Message;
use percent_encoding::percent_decode_str;

/// Each header's first value, by its name in lower case.
pub(crate) type Headers = BTreeMap<String, String>;

pub(super) fn of(message: &Message) -> Headers {
    let all = message.headers.iter().flat_map(|headers| headers.iter());
    all.filter_map(|(name, values)| Some((name.to_string().to_ascii_lowercase(), values.first()?.to_string())))
        .collect()
}

/// CloudEvents writes an attribute with percent escapes, and perhaps in quotes.
pub(super) fn get(headers: &Headers, name: &str) -> Option<Result<String, String>> {
    let value = headers.get(name)?;
    if !name.starts_with("ce-") {
        return Some(Ok(value.clone()));
    }
    let unquoted = serde_json::from_str::<String>(value).unwrap_or_else(|_| value.clone());
    let decoded = percent_decode_str(&unquoted).decode_utf8().map(String::from);
    Some(decoded.map_err(|_| format!("the escapes of header `{name}` are not UTF-8")))
}
