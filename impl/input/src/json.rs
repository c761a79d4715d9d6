//! JSON bodies and events.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{Error, decode, syntax};

/// Reads one JSON document.
pub fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    json_text(&decode(bytes)?)
}

/// Reads one JSON document that is already text. The result may borrow from it.
pub fn json_text<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Error> {
    parse_within(text, text)
}

/// Reads `value`, which was borrowed from `document`, where `key` names it. An error's position counts from the start
/// of the document.
pub fn json_member<'a, T: Deserialize<'a>>(document: &str, key: &str, value: &'a RawValue) -> Result<T, Error> {
    parse_within(document, value.get()).map_err(|error| error.at_key(key.to_owned()))
}

fn parse_within<'a, T: Deserialize<'a>>(document: &str, part: &'a str) -> Result<T, Error> {
    serde_json::from_str(part).map_err(|error| {
        let (error, offset) = diagnose::<T>(part, &error);
        let start = part.as_ptr().addr().checked_sub(document.as_ptr().addr());
        match start.zip(offset) {
            Some((start, offset)) => error.at_offset(document, start + offset),
            None => error,
        }
    })
}

/// The cause, and its offset in `text`. Tracking the key path slows every request, so only a failed parse is repeated
/// with it.
fn diagnose<'a, T: Deserialize<'a>>(text: &'a str, error: &serde_json::Error) -> (Error, Option<usize>) {
    if text.trim().is_empty() {
        return (Error::new("expected JSON, but found nothing"), None);
    }
    let (line, column) = (error.line(), error.column());
    let message = error.to_string();
    let message = message.strip_suffix(&format!(" at line {line} column {column}")).unwrap_or(&message);
    if let Some(offset) = syntax::unpaired_surrogate(text, message) {
        let escape = &text[offset..offset + 6];
        let cause = format!("`{escape}` is only half of a character, such as an emoji that was cut in two");
        return (Error::new(cause), Some(offset));
    }
    // Column 0 is the line break that ends the line before.
    let offset = line.checked_sub(1).map(|lines_before| {
        let line_start: usize = text.split_inclusive('\n').take(lines_before).map(str::len).sum();
        (line_start + column).saturating_sub(1)
    });
    match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
        Err(tracked) if error.is_data() => (Error::from_serde(tracked.path(), message, "an object"), offset),
        _ => {
            let (offset, cause) = syntax::explain(text, offset.unwrap_or_default(), message);
            (Error::new(format_args!("this is not JSON: {cause}")), Some(offset))
        }
    }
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
            "line 1, column 16, at `[0].quantity`: expected a whole number from 0 to 255, but found the number `-1`"
        );
        assert_eq!(error("[] x"), "line 1, column 4: this is not JSON: trailing characters");
        assert_eq!(error(" "), "expected JSON, but found nothing");
    }

    #[test]
    fn a_slip_in_the_syntax_is_named_as_its_author_would_name_it() {
        for (text, place, cause) in [
            ("{\"a\": 1,\n}", "line 2, column 1", "trailing comma"),
            ("[1, ]", "line 1, column 5", "trailing comma"),
            ("{'a': 1}", "line 1, column 2", "plain double quotes"),
            ("{\"é\": “x”}", "line 1, column 7", "plain double quotes"),
            ("{a: 1}", "line 1, column 2", "a key in double quotes"),
            ("[1 // one\n]", "line 1, column 4", "comments"),
            ("[True]", "line 1, column 2", "`true`, `false` or `null`"),
            ("[1,\u{a0}2]", "line 1, column 4", "looks like a space"),
            ("[\"a\nb\"]", "line 1, column 4", "line break"),
            (r#"["C:\data"]"#, "line 1, column 6", "backslash"),
            ("[007]", "line 1, column 3", "leading zeros"),
            ("{\"a\": [1]\n", "line 1, column 10", "a `}` is missing"),
            ("[\u{0}1\u{0}]\u{0}", "line 1, column 2", "UTF-16"),
        ] {
            let error = json::<Box<RawValue>>(text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(&format!("{place}: this is not JSON: ")) && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn half_a_surrogate_pair_is_found_past_whole_pairs_and_escaped_backslashes() {
        let error = json::<Vec<String>>(br#"["\ud83d\ude00", "\\ud83d", "\ude00"]"#).unwrap_err().to_string();
        assert!(error.starts_with(r"line 1, column 30: `\ude00` is only half of a character"), "{error}");
    }

    #[test]
    fn a_position_in_a_member_counts_from_the_start_of_the_document() {
        let document = "[1,\n  \"two\"]";
        let members: Vec<&RawValue> = json_text(document).unwrap();
        assert_eq!(
            json_member::<u64>(document, "count", members[1]).unwrap_err().to_string(),
            "line 2, column 7, at `count`: expected a whole number, 0 or more, but found the string \"two\""
        );
    }

    #[test]
    fn a_huge_string_is_not_repeated_whole() {
        assert!(error(&format!(r#"[{{"quantity": "{}"}}]"#, "é".repeat(100_000))).len() < 300);
    }
}
