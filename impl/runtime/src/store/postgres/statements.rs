//! PostgreSQL runs one statement for a whole batch, whose rows come as one array for each column.

use itertools::Itertools;

use crate::store::table::{Column, Kind, Statement, Verb};

pub(super) fn sql(statement: Statement) -> String {
    let table = statement.table.name;
    let columns = statement.column_list();
    let matching = statement.matching(given);
    let batch = batch(statement);
    let insert = format!("INSERT INTO {table} ({columns}) SELECT {} FROM {batch}", statement.values(given, guard));
    let update = || format!("UPDATE {table} SET {} FROM {batch} WHERE {matching}", statement.assignments(given, guard));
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

/// A plain insert, whose rows the server then writes a page at a time.
pub(super) fn copy(statement: Statement) -> String {
    format!("COPY {} ({}) FROM STDIN (FORMAT binary)", statement.table.name, statement.column_list())
}

/// The arrays, as a table. An `unnest` in the `FROM` would first copy each into a store of its own.
fn batch(statement: Statement) -> String {
    let array =
        |(number, column): (_, &Column)| format!("unnest(${number}::{}[]) AS c{number}", type_name(column.kind));
    format!("(SELECT {}) AS given", statement.parameters().map(array).format(", "))
}

fn given(number: usize) -> String {
    format!("given.c{number}")
}

/// The error for a NULL would put the row's values into the server's log, and that for a division by zero has none.
fn guard(condition: &str, revision: &str) -> String {
    format!("{revision} / ({condition})::int")
}

fn type_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Int => "bigint",
        Kind::Text => "text",
        Kind::Blob => "bytea",
    }
}
