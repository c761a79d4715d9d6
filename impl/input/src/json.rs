//! JSON bodies.

use serde::de::DeserializeOwned;

use crate::{Error, decode};

/// Reads one JSON document.
pub fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let text = decode(bytes)?;
    serde_json::from_str(&text).map_err(|error| locate::<T>(&text, &error))
}

/// Tracking the key path slows every request, so only a failed parse is repeated with it.
fn locate<T: DeserializeOwned>(text: &str, error: &serde_json::Error) -> Error {
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let message = message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
    let located = match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
        Err(tracked) if error.is_data() => Error::from_serde(tracked.path(), message),
        _ if text.trim().is_empty() => return Error::new("expected JSON, but found nothing"),
        _ => Error::new(format_args!("this is not JSON: {message}")),
    };
    if line == 0 {
        return located;
    }
    let line_start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
    located.at_offset(text, line_start + column.saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Line {
        quantity: u8,
    }

    fn error(text: &str) -> String {
        json::<Vec<Line>>(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        assert_eq!(json(b"\xef\xbb\xbf{\r\n\t\"quantity\": 2\r\n}\r\n"), Ok(Line { quantity: 2 }));
    }

    #[test]
    fn errors_name_the_place_and_the_cause() {
        assert_eq!(
            error("[\n{\"qantity\": 1}]"),
            "line 2, column 10, at `[0]`: unknown key `qantity`; did you mean `quantity`?"
        );
        assert_eq!(
            error(r#"[{"quantity": -1}]"#),
            "line 1, column 16, at `[0].quantity`: invalid value: integer `-1`, expected a whole number from 0 to 255"
        );
        assert_eq!(error("[] x"), "line 1, column 4: this is not JSON: trailing characters");
        assert_eq!(error(" "), "expected JSON, but found nothing");
    }
}
