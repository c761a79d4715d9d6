//! SQLite runs a prepared statement once for each row of a batch.

use crate::store::table::{Statement, Verb};

/// No process outlives the power cut that takes a commit.
const LEAP: &str = "0";

pub(super) fn sql(statement: Statement) -> String {
    let table = statement.table.name;
    let columns = statement.column_list();
    let matching = statement.matching(given);
    let values = statement.values(given);
    let insert = format!("INSERT INTO {table} ({columns}) VALUES ({values})");
    match statement.verb {
        Verb::Select => format!("SELECT {columns} FROM {table} WHERE {matching}"),
        Verb::Insert => insert,
        Verb::Update => format!("UPDATE {table} SET {} WHERE {matching}", statement.assignments(given, LEAP)),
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
