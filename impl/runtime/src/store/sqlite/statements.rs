//! SQLite runs a prepared statement once for each row of a batch, or for several that are inserted.

use itertools::Itertools;

use crate::store::table::{Statement, Verb};

/// Only an insert can be for several `rows`.
pub(super) fn sql(statement: Statement, rows: usize) -> String {
    let table = statement.table.name;
    let columns = statement.column_list();
    let matching = statement.matching(given);
    let row = |row: usize| format!("({})", statement.values(|number| given(row * statement.width() + number), guard));
    // A failure ends the transaction anyway. Told so, SQLite keeps no copy of the pages for undoing just this statement.
    let insert = format!("INSERT OR FAIL INTO {table} ({columns}) VALUES {}", (0..rows).map(row).format(", "));
    match statement.verb {
        Verb::Select => format!("SELECT {columns} FROM {table} WHERE {matching}"),
        Verb::Insert => insert,
        Verb::Update => format!("UPDATE {table} SET {} WHERE {matching}", statement.assignments(given, guard)),
        Verb::Delete => format!("DELETE FROM {table} WHERE {matching}"),
        // SQLite has no XOR operator.
        Verb::Xor => format!(
            "{insert} ON CONFLICT ({key}) DO UPDATE SET {column} = ({column} | excluded.{column}) & ~({column} & excluded.{column})",
            key = statement.key_list(),
            column = statement.merged(),
        ),
        Verb::Raise => format!(
            "{insert} ON CONFLICT ({key}) DO UPDATE SET {column} = max({column}, excluded.{column})",
            key = statement.key_list(),
            column = statement.merged(),
        ),
    }
}

fn given(number: usize) -> String {
    format!("?{number}")
}

/// The column refuses NULL.
fn guard(condition: &str, revision: &str) -> String {
    format!("CASE WHEN {condition} THEN {revision} END")
}
