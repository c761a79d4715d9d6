//! `[[services.NAME.captures]]`, `[[services.NAME.mirrors]]`, and the names of an application's tables.

use std::collections::BTreeMap;
use std::fmt;

use inlockstep_protocol::Name;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, Deserializer, Visitor};
use serde::{Deserialize, Serialize};

/// Where a collection's name would be, the calls of `place`, `confirm` and `cancel` have this.
pub(crate) const ORDER_CALLS: &str = "order-calls";

/// A table of the application, whose rows become the records of a collection.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Capture {
    pub(crate) collection: Name,
    pub(crate) table: TableName,
    /// Without it, the primary key.
    pub(crate) key: Option<KeyColumns>,
    #[serde(default)]
    pub(crate) columns: Columns,
    /// SQL, which says whether a row belongs to the collection.
    #[serde(rename = "where")]
    pub(crate) condition: Option<String>,
}

/// One column, or a list of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Names")]
pub(crate) struct KeyColumns(pub(crate) Vec<Identifier>);

/// The columns that make up a captured value.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Names")]
pub(crate) enum Columns {
    /// Those that the table has at the capture's first start. A later one may be private.
    #[default]
    First,
    All,
    Listed(Vec<Identifier>),
}

enum Names {
    One(Identifier),
    List(Vec<Identifier>),
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMore;
        impl<'de> Visitor<'de> for OneOrMore {
            type Value = Names;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string, or a list of columns")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Names, E> {
                name.to_owned().try_into().map(Names::One).map_err(E::custom)
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Names, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(list)).map(Names::List)
            }
        }
        deserializer.deserialize_any(OneOrMore)
    }
}

impl From<Names> for KeyColumns {
    fn from(names: Names) -> Self {
        match names {
            Names::One(name) => Self(vec![name]),
            Names::List(names) => Self(names),
        }
    }
}

impl TryFrom<Names> for Columns {
    type Error = &'static str;

    fn try_from(names: Names) -> Result<Self, Self::Error> {
        match names {
            Names::One(word) if word.as_str() == "all" => Ok(Self::All),
            Names::One(_) => Err("expected \"all\", or a list of columns"),
            Names::List(names) => Ok(Self::Listed(names)),
        }
    }
}

/// A plain table that is kept equal to a replica's current records, or to the coordinator's orders.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mirror {
    pub(crate) collection: Option<Name>,
    #[serde(default)]
    pub(crate) orders: bool,
    pub(crate) table: TableName,
    /// Members of the value that get a column of their own.
    #[serde(default)]
    pub(crate) columns: BTreeMap<Identifier, ColumnType>,
}

/// A type as SQL has it, such as `numeric(10, 2)`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ColumnType(pub(crate) String);

impl TryFrom<String> for ColumnType {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_name = |part: &str| part.chars().all(|it| it.is_alphanumeric() || " _.[]\"".contains(it));
        let is_length = |part: &str| part.chars().all(|it| it.is_alphanumeric() || " ,".contains(it));
        let is_type = match text.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?))) {
            Some((name, (length, rest))) => is_name(name) && is_length(length) && is_name(rest),
            None => is_name(&text),
        };
        let is_type = is_type && !text.trim().is_empty() && text.matches('"').count().is_multiple_of(2);
        if is_type { Ok(Self(text)) } else { Err("expected an SQL type, such as `text` or `numeric(10, 2)`") }
    }
}

/// The name of a schema, a table or a column, spelled as the database has it. It may be written in SQL's quotes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct TableName {
    pub(crate) schema: Option<Identifier>,
    pub(crate) name: Identifier,
}

impl TableName {
    /// With the schema that an application's table is in by default.
    pub(crate) fn qualified(&self) -> Self {
        Self { schema: self.schema.clone().or_else(|| Some(Identifier("public".to_owned()))), name: self.name.clone() }
    }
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
