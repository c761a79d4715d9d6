//! PostgreSQL runs one statement for a whole batch, whose rows come as one array for each column.

use itertools::Itertools;

use crate::store::table::{Kind, Statement, Verb};

/// Instances outlive the server's crash. Sequences and transaction ids go back with it, and a clock may, so this is random.
const LEAP: &str = "(random() * 4e9)::bigint";

pub(super) fn sql(statement: Statement) -> String {
    let table = statement.table.name;
    let columns = statement.column_list();
    let matching = statement.matching(given);
    let batch = batch(statement);
    let insert = format!("INSERT INTO {table} ({columns}) SELECT {} FROM {batch}", statement.values(given));
    let update = || format!("UPDATE {table} SET {} FROM {batch} WHERE {matching}", statement.assignments(given, LEAP));
    match statement.verb {
        Verb::Select => format!("SELECT {columns} FROM {table}, {batch} WHERE {matching}"),
        Verb::Insert => insert,
        // The COMMIT is on its way already, so only an error of the server's can stop it.
        Verb::Update if statement.needs_each_row() => {
            format!("WITH done AS ({} RETURNING 1) SELECT 1 / (count(*) = cardinality($1))::int FROM done", update())
        }
        Verb::Update => update(),
        Verb::Delete => format!("DELETE FROM {table} USING {batch} WHERE {matching}"),
        Verb::Xor => format!(
            "{insert} ON CONFLICT ({key}) DO UPDATE SET {column} = {table}.{column} # excluded.{column}",
            key = statement.key_list(),
            column = statement.merged(),
        ),
        Verb::Raise => format!(
            "{insert} ON CONFLICT ({key}) DO UPDATE SET {column} = greatest({table}.{column}, excluded.{column})",
            key = statement.key_list(),
            column = statement.merged(),
        ),
    }
}

/// The arrays, as a table.
fn batch(statement: Statement) -> String {
    let arrays = statement.parameters().map(|(number, column)| format!("${number}::{}[]", type_name(column.kind)));
    let names = statement.parameters().map(|(number, _)| format!("c{number}"));
    format!("unnest({}) AS given({})", arrays.format(", "), names.format(", "))
}

fn given(number: usize) -> String {
    format!("given.c{number}")
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Int => "bigint",
        Kind::Text => "text",
        Kind::Blob => "bytea",
    }
}
