//! What a capture takes of its table, as SQL on a row `t`. A user's name enters SQL only quoted.

use inlockstep_input::unknown;
use inlockstep_protocol::Json;
use itertools::Itertools;

use super::catalog::{Column, Relation, UniqueKey, refusal};
use super::tables::Progress;
use crate::config::{Capture, Columns, Identifier};
use crate::store::{Connection, Result, quote_postgres as quote, verbatim};

/// A value is cut off past this many characters. That is more than a record has, to leave room for spacing.
pub(super) const LONGEST_VALUE: usize = 4 * Json::MAX_BYTES;

/// With these, a row gives the same text in any session, and no policy can hide it silently.
pub(super) const ROW_SETTINGS: [&str; 6] = [
    "TimeZone = 'UTC'",
    "DateStyle = 'ISO'",
    "IntervalStyle = 'iso_8601'",
    "extra_float_digits = 1",
    "bytea_output = 'hex'",
    "row_security = off",
];

/// A capture's configuration, applied to its table as that is now.
pub(crate) struct Selection {
    pub(super) capture: Capture,
    pub(super) relation: Relation,
    /// In the order of a key's parts.
    pub(super) key: Vec<Column>,
    /// The same columns, in the order of their index.
    pub(super) index: Vec<Column>,
    /// None for all, including those that are added later.
    columns: Option<Vec<String>>,
    /// What the table had at the capture's first start, or has now if that is yet to come.
    pub(super) first_columns: Vec<String>,
    /// Those that came later, and of which the configuration says nothing.
    pub(super) unsettled: Vec<String>,
    /// The columns that `where` may read.
    inputs: Vec<Column>,
}

impl Selection {
    /// Within a transaction. It is [`Refused`](crate::store::StoreError::Refused) if the table cannot be captured.
    pub(crate) fn find(connection: &mut Connection, capture: &Capture) -> Result<Self> {
        let relation = Relation::find(connection, capture)?;
        let (all, unique_keys) = (relation.columns(connection)?, relation.unique_keys(connection)?);
        let (key, index) = key(capture, &all, &unique_keys).map_err(|cause| refusal(capture, cause))?;
        let names = || all.iter().map(|column| column.name.clone());
        let first_columns = Progress::read(connection, &capture.collection)?.first_columns;
        let first_columns = first_columns.unwrap_or_else(|| names().collect());
        let (columns, unsettled) = match &capture.columns {
            Columns::First => {
                let (first, later) = names().partition(|name| first_columns.contains(name));
                (Some(first), later)
            }
            Columns::All => (None, Vec::new()),
            Columns::Listed(listed) => {
                let found = listed.iter().map(|name| column(&all, name).map(|column| column.name));
                (Some(found.try_collect().map_err(|cause| refusal(capture, cause))?), Vec::new())
            }
        };
        let is_input = |column: &&Column| capture.condition.as_ref().is_some_and(|sql| mentions(sql, &column.name));
        let inputs = all.iter().filter(is_input).cloned().collect();
        let selection =
            Self { capture: capture.clone(), relation, key, index, columns, first_columns, unsettled, inputs };
        if selection.has_condition() {
            let sql = format!("{} WHERE false", selection.select_match("NULL"));
            let tried =
                connection.attempt(|it| it.script(&selection.settings()).and_then(|()| it.execute(&sql, &[])))?;
            tried.map_err(|cause| refusal(capture, format_args!("its `where` is not valid: {cause}")))?;
        }
        Ok(selection)
    }

    /// What a transaction sets before it uses this SQL. It gives way to a migration, so the queue does not wait with it.
    pub(super) fn settings(&self) -> String {
        let extensions = self.key.iter().chain(&self.inputs).filter_map(|column| column.extension_schema.as_ref());
        let path = [&self.relation.own_schema].into_iter().chain(extensions).unique().map(|it| quote(it)).join(", ");
        let path = format!("search_path = {path}");
        ROW_SETTINGS.into_iter().chain(["lock_timeout = '100ms'", &path]).map(|it| format!("SET LOCAL {it};")).join(" ")
    }

    /// The record's key, which is NULL if a part of it is. A cast to its type reads each part back.
    pub(super) fn key_text(&self) -> String {
        if let [only] = &self.key[..] {
            return format!("t.{}::text", quote(&only.name));
        }
        let part = |it: &Column| {
            format!("to_json(t.{}{})::text", quote(&it.name), if it.has_json_form { "" } else { "::text" })
        };
        format!("('[' || {} || ']')", self.key.iter().map(part).join(" || ',' || "))
    }

    /// The record's value. `jsonb` would refuse some values of a `json` column.
    pub(super) fn value_text(&self) -> String {
        let json = match &self.columns {
            None => "to_json(t.*)".to_owned(),
            Some(columns) => {
                let list = columns.iter().map(|column| format!("t.{}", quote(column))).join(", ");
                format!("(SELECT to_json(c.*) FROM (SELECT {list}) AS c)")
            }
        };
        format!("left({json}::text, {LONGEST_VALUE} + 1)")
    }

    pub(super) fn has_condition(&self) -> bool {
        self.capture.condition.is_some()
    }

    /// Whether the row belongs to the collection. It may end in a comment.
    pub(super) fn condition(&self) -> String {
        self.capture.condition.as_ref().map_or("true".to_owned(), |sql| format!("({}\n) IS TRUE", verbatim(sql)))
    }

    /// What a trigger queues so that the owner can evaluate `where`, whose errors must not reach the application.
    pub(super) fn inputs_text(&self) -> String {
        if self.has_condition() { texts(&self.inputs) } else { "NULL".to_owned() }
    }

    /// A query for whether the row that gave these [`inputs`](Self::inputs_text) belongs to the collection.
    pub(super) fn select_match(&self, inputs: &str) -> String {
        let input = |(number, column): (usize, &Column)| {
            let collation = column.collation.as_ref().map(|name| format!("COLLATE {}", verbatim(name)));
            let value = column.cast(&format!("({inputs}::text[])[{number}]"));
            format!("{value} {} AS {}", collation.unwrap_or_default(), quote(&column.name))
        };
        let row = (1..).zip(&self.inputs).map(input).join(", ");
        format!("SELECT ({})::int::bigint FROM (SELECT {row}) AS t", self.condition())
    }
}

impl Column {
    pub(super) fn cast(&self, value: &str) -> String {
        format!("({value})::{}", verbatim(&self.base_type))
    }

    /// Its value in the row `t`, as its base type.
    pub(super) fn own_value(&self) -> String {
        self.cast(&format!("t.{}", quote(&self.name)))
    }
}

/// The text of an array of these columns' texts.
pub(super) fn texts(columns: &[Column]) -> String {
    format!(
        "ARRAY[{}]::text[]::text",
        columns.iter().map(|column| format!("t.{}::text", quote(&column.name))).join(", ")
    )
}

/// The key's columns, as they are configured and as their index has them.
fn key(capture: &Capture, all: &[Column], unique_keys: &[UniqueKey]) -> Result<(Vec<Column>, Vec<Column>), String> {
    let in_order_of = |key: &UniqueKey| -> Vec<Column> {
        key.columns.iter().filter_map(|name| all.iter().find(|column| column.name == *name).cloned()).collect()
    };
    let key = match (&capture.key, unique_keys.iter().find(|key| key.is_primary)) {
        (Some(names), _) => names.0.iter().map(|name| column(all, name)).try_collect()?,
        (None, Some(primary)) => in_order_of(primary),
        (None, None) => return Err("it has no primary key that is not deferrable; name unique columns in `key`".into()),
    };
    let names = || key.iter().map(|column| &column.name);
    let Some(index) = unique_keys.iter().find(|index| index.columns.iter().sorted().eq(names().sorted())) else {
        return Err(format!(
            "its key `{}` needs a unique index of its own, which is not deferrable",
            names().join(", ")
        ));
    };
    match key.iter().find(|column| UNSTABLE_TYPES.contains(&column.base_type.as_str())) {
        Some(Column { name, base_type, .. }) => {
            Err(format!("its key `{name}` is of type {base_type}, whose text depends on the session"))
        }
        None => Ok((key, in_order_of(index))),
    }
}

const UNSTABLE_TYPES: [&str; 10] = [
    "money",
    "regclass",
    "regcollation",
    "regconfig",
    "regdictionary",
    "regoper",
    "regoperator",
    "regproc",
    "regprocedure",
    "regtype",
];

/// SQL stores a name that was written without quotes in lower case, so that spelling is found too.
fn column(all: &[Column], name: &Identifier) -> Result<Column, String> {
    let named = |name: &str| all.iter().find(|column| column.name == name);
    let found = named(name.as_str()).or_else(|| named(&name.as_str().to_ascii_lowercase()));
    found.cloned().ok_or_else(|| unknown("column", name.as_str(), all.iter().map(|column| column.name.as_str())))
}

/// Whether the name is a word of the SQL. One that is only in a string or a comment does no harm.
fn mentions(sql: &str, name: &str) -> bool {
    let (sql, name) = (sql.to_ascii_lowercase(), name.to_ascii_lowercase().replace('"', "\"\""));
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    sql.match_indices(&name)
        .any(|(start, _)| !sql[..start].ends_with(is_in_word) && !sql[start + name.len()..].starts_with(is_in_word))
}
