//! `[[services.NAME.captures]]`, `[[services.NAME.mirrors]]`, and the names of an application's tables.

use std::fmt;

use inlockstep_protocol::Name;
use serde::Deserialize;

/// A table of the application, whose rows become the records of a collection.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Capture {
    pub(crate) collection: Name,
    pub(crate) table: TableName,
    /// Without it, the primary key.
    pub(crate) key: Option<Identifier>,
    /// Without them, all.
    pub(crate) columns: Option<Vec<Identifier>>,
}

/// A plain table that is kept equal to a replica's current records.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mirror {
    pub(crate) collection: Name,
    pub(crate) table: TableName,
}

/// The name of a schema, a table or a column, spelled as the database has it. It may be written in SQL's quotes.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Identifier(String);

impl Identifier {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Identifier {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let quoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let name = quoted.map(|quoted| quoted.replace("\"\"", "\"")).unwrap_or(text);
        // PostgreSQL would cut a longer name short, and so use another table.
        if (1..=63).contains(&name.len()) && !name.contains(char::is_control) {
            Ok(Self(name))
        } else {
            Err("a name in a database is 1 to 63 bytes long, and has no control characters")
        }
    }
}

/// `table` or `schema.table`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TableName {
    pub(crate) schema: Option<Identifier>,
    pub(crate) name: Identifier,
}

impl TryFrom<String> for TableName {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut is_quoted = false;
        let is_separator = |character| {
            is_quoted ^= character == '"';
            character == '.' && !is_quoted
        };
        let parts = text.split(is_separator).map(|part| Identifier::try_from(part.to_owned()));
        match &parts.collect::<Result<Vec<_>, _>>()?[..] {
            [name] => Ok(Self { schema: None, name: name.clone() }),
            [schema, name] => Ok(Self { schema: Some(schema.clone()), name: name.clone() }),
            _ => Err("expected TABLE or SCHEMA.TABLE; put a name that has a dot in double quotes"),
        }
    }
}

impl fmt::Display for Identifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.contains(['.', '"']) {
            write!(f, "\"{}\"", self.0.replace('"', "\"\""))
        } else {
            f.write_str(&self.0)
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{schema}."))?;
        self.name.fmt(f)
    }
}

#[test]
fn a_dot_separates_only_outside_quotes() {
    let parts = |text: &str| TableName::try_from(text.to_owned()).map(|it| (it.schema.map(|it| it.0), it.name.0));
    assert_eq!(parts("Shop.Ticket Types"), Ok((Some("Shop".into()), "Ticket Types".into())));
    assert_eq!(parts(r#""a.b"."c"".d""#), Ok((Some("a.b".into()), r#"c".d"#.into())));
    for text in ["", "a.", "a.b.c", "a\n", &"x".repeat(64)] {
        assert!(parts(text).is_err(), "{text}");
    }
}
