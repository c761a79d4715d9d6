//! Rows as the audit reads them: they may hold anything, and there may be more of them than fit in memory.

use std::fmt;

use crate::store::{Connection, FromValue, Result, Row, StoreError, Value};

const SHOWN_CHARACTERS: usize = 200;
/// How many rows are looked up in another store at once. They are few, because one order can have a megabyte.
const BATCH: usize = 64;

struct Cell(Value<'static>);

impl FromValue for Cell {
    fn from_value(value: Value<'_>) -> Result<Self> {
        match value {
            Value::Null => Ok(Self(Value::Null)),
            Value::Int(n) => Ok(Self(Value::Int(n))),
            Value::Text(text) => Ok(Self(text.into_owned().into())),
            Value::Blob(bytes) => Err(StoreError::Corrupt(format!("{} bytes are no text", bytes.len()))),
        }
    }
}

/// A row's cells, whatever their types. One that is neither text nor an integer becomes the text of that complaint,
/// behind a control character so that it can be no sound cell.
pub(super) fn read(row: &Row<'_>, columns: &[&str]) -> Vec<Value<'static>> {
    let read = |column: &&str| match row.get::<Option<Cell>>(column) {
        Ok(cell) => cell.map_or(Value::Null, |Cell(cell)| cell),
        Err(error) => format!("\0({error})").into(),
    };
    columns.iter().map(read).collect()
}

/// A cell in a finding.
pub(super) struct Shown<'a>(pub(super) &'a Value<'a>);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => f.write_str("NULL"),
            Value::Int(n) => n.fmt(f),
            Value::Blob(bytes) => write!(f, "{} bytes", bytes.len()),
            Value::Text(text) => {
                let mut characters = text.chars().filter(|character| !character.is_control());
                let start: String = characters.by_ref().take(SHOWN_CHARACTERS).collect();
                write!(f, "{start}{}", if characters.next().is_some() { "…" } else { "" })
            }
        }
    }
}

/// Names each column in which a stored row differs from the one that the protocol makes.
pub(super) fn differences<'a, 'v: 'a>(
    columns: &[&str],
    stored: &[Value<'_>],
    made: impl IntoIterator<Item = &'a Value<'v>>,
) -> Option<String> {
    let differing = columns.iter().zip(stored.iter().zip(made)).filter(|(_, (stored, made))| stored != made);
    let clauses: Vec<_> = differing
        .map(|(column, (stored, made))| format!("{column} is {} instead of {}", Shown(stored), Shown(made)))
        .collect();
    (!clauses.is_empty()).then(|| clauses.join(", and "))
}

/// Passes over a row that cannot be read. The comparison with the journal reports it.
pub(super) fn readable<T>(row: Result<T>) -> Result<Option<T>> {
    match row {
        Err(error) if matches!(error.cause(), StoreError::Corrupt(_)) => Ok(None),
        other => other.map(Some),
    }
}

/// Hands the readable rows of a query to `visit`, a batch at a time. Whatever that looks up in another store is read
/// later than these rows were.
pub(super) fn in_batches<T>(
    connection: &mut Connection,
    sql: &str,
    parameters: &[Value<'_>],
    read: impl Fn(&Row<'_>) -> Result<T>,
    mut visit: impl FnMut(&[T]) -> Result<()>,
) -> Result<()> {
    let mut batch = Vec::with_capacity(BATCH);
    connection.each(sql, parameters, |row| {
        batch.extend(readable(read(row))?);
        if batch.len() == BATCH {
            visit(&batch)?;
            batch.clear();
        }
        Ok(())
    })?;
    visit(&batch)
}
