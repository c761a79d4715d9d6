//! TOML files.

use std::fmt;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::{Error, read};

/// A TOML document. It keeps its name and text, so that a fault found after parsing still gets its line.
#[derive(Clone)]
pub struct Toml {
    name: String,
    text: String,
}

impl Toml {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self::new(path.display(), read(path)?))
    }

    /// A document that errors call `name`.
    pub fn new(name: impl fmt::Display, text: impl Into<String>) -> Self {
        Self { name: name.to_string(), text: text.into() }
    }

    /// Parses the document. Give `T` `#[serde(deny_unknown_fields)]`, and a misspelt key gets the nearest valid one.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let document = toml::Deserializer::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        serde_path_to_error::deserialize(document).map_err(|error| {
            let (path, cause) = (error.path(), error.inner());
            let offset = cause.span().filter(|_| path.iter().next().is_some()).map(|span| span.start);
            self.place(Error::from_serde(path, cause.message(), "a table"), offset)
        })
    }

    /// An error about the value at `path`, whose parts are keys or positions in a list, as in `["stock", "0"]`.
    /// If the document lacks that value, the line is that of the nearest enclosing one.
    pub fn error_at(&self, path: &[&str], cause: impl fmt::Display) -> Error {
        let root = DeTable::parse(&self.text).map(|root| DeValue::Table(root.into_inner())).ok();
        let (mut value, mut offset, mut key) = (root.as_ref(), None, String::new());
        for &part in path {
            let inner = match (value, part.parse::<usize>()) {
                (Some(DeValue::Array(items)), Ok(index)) => {
                    key += &format!("[{index}]");
                    items.get(index)
                }
                _ => {
                    key += &format!("{}{part}", if key.is_empty() { "" } else { "." });
                    value.and_then(|table| table.get(part))
                }
            };
            offset = inner.map(|inner| inner.span().start).or(offset);
            value = inner.map(|inner| inner.get_ref());
        }
        self.place(Error::new(cause).at_key(key), offset)
    }

    /// Text that is pasted from a page can have spaces and quotes that only look right.
    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let offset = error.span().map(|span| span.start);
        let plain = self.place(Error::new(error.message()), offset);
        let line = plain.line().and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
        let Some(found) = line.chars().find(|c| !c.is_ascii() && (c.is_whitespace() || "‘’“”".contains(*c)))
        else {
            return plain;
        };
        let cause = format!("{}; the line has U+{:04X}, which is no plain space or quote", plain.cause(), found as u32);
        self.place(Error::new(cause), offset)
    }

    fn place(&self, error: Error, offset: Option<usize>) -> Error {
        let error = error.in_file(&self.name);
        match offset {
            Some(offset) => error.at_offset(&self.text, offset),
            None => error,
        }
    }
}

/// Leaves out the text, which may hold secrets.
impl fmt::Debug for Toml {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toml").field("name", &self.name).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Service {
        owns: Vec<String>,
    }

    fn parse(text: &str) -> Result<BTreeMap<String, Service>, String> {
        Toml::new("f.toml", text).parse().map_err(|error| error.to_string())
    }

    #[test]
    fn a_byte_order_mark_and_crlf_change_nothing() {
        assert_eq!(parse("\u{feff}[a]\r\nowns = ['x']\r\n").unwrap(), parse("[a]\nowns = ['x']").unwrap());
    }

    #[test]
    fn a_misspelt_key_gets_its_line_and_the_nearest_name() {
        assert_eq!(
            parse("[a]\r\n\r\nown = []").unwrap_err(),
            "f.toml, line 3, column 1, at `a`: unknown key `own`; did you mean `owns`?"
        );
    }

    #[test]
    fn a_syntax_error_does_not_quote_its_line() {
        let error = parse("[a]\nowns = hunter2").unwrap_err();
        assert!(error.starts_with("f.toml, line 2, column 8: ") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn a_character_that_only_looks_right_is_named() {
        assert!(parse("[a]\nowns =\u{a0}[]").unwrap_err().contains("U+00A0"));
        assert!(parse("[a]\nowns = [“x”]").unwrap_err().contains("U+201C"));
    }

    #[test]
    fn a_fault_found_after_parsing_gets_its_line() {
        let file = Toml::new("f.toml", "\n[a]\nowns = [\n  'x',\n  'y',\n]");
        assert_eq!(
            file.error_at(&["a", "owns", "1"], "no").to_string(),
            "f.toml, line 5, column 3, at `a.owns[1]`: no"
        );
        assert_eq!(file.error_at(&["a", "store"], "no").line(), Some(2));
    }
}
