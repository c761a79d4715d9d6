//! What PostgreSQL's errors mean to the store.

use std::error::Error as _;

use tokio_postgres::Error;
use tokio_postgres::error::{DbError, SqlState};

use crate::store::error::StoreError;
use crate::store::foreign::{Ground, Objection};
use crate::store::table::{Statement, Violation};

pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) if is_bad_data(refusal) => without_values(refusal.message()),
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// SQL's class "data exception".
fn is_bad_data(refusal: &DbError) -> bool {
    refusal.code().code().starts_with("22")
}

/// Such a message may have the value in it, in quotes or as a number. Only the words around that are kept.
fn without_values(message: &str) -> String {
    let Some(cut) = message.find(|it: char| !it.is_alphabetic() && !" /".contains(it)) else {
        return message.to_owned();
    };
    let (words, rest) = message.split_at(cut);
    let after_quotes = rest.strip_prefix('"').and_then(|rest| rest.rsplit_once('"')).map_or("", |(_, after)| after);
    format!("{} …{after_quotes}", words.trim_end())
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        let cause = format!("PostgreSQL: {}", describe(&error));
        if error.as_db_error().is_some_and(is_bad_data) { Self::Refused(cause) } else { Self::Unavailable(cause) }
    }
}

pub(super) fn of_migration(error: Error) -> StoreError {
    if error.code() != Some(&SqlState::DUPLICATE_TABLE) {
        return error.into();
    }
    StoreError::Refused(format!("{}; give the service a `schema` of its own for its tables", describe(&error)))
}

/// Of a statement on an application's table. The cases are the classes of SQLSTATE.
pub(super) fn of_foreign(error: Error) -> StoreError {
    let ground = match error.code().map(|state| (&state.code()[..2], state)) {
        Some(("40", _) | (_, &SqlState::LOCK_NOT_AVAILABLE)) => Ground::Locked,
        Some((_, &SqlState::QUERY_CANCELED)) => Ground::Slow,
        // The connection, the transaction or the server is in trouble.
        None | Some(("08" | "25" | "53" | "57" | "58" | "XX", _)) => return error.into(),
        Some(("0A" | "3F" | "42" | "55", _)) => Ground::Broken,
        // An application's function may raise any code.
        Some(_) => Ground::Values,
    };
    Objection { ground, cause: describe(&error) }.into()
}

pub(super) fn of_write(statement: Statement, error: Error) -> StoreError {
    match error.as_db_error().and_then(violation) {
        Some(violation) if statement.is_conflict(&violation) => StoreError::Conflict,
        None if statement.table.is_guarded() && error.code() == Some(&SqlState::DIVISION_BY_ZERO) => {
            StoreError::Conflict
        }
        Some(_) | None => error.into(),
    }
}

fn violation(refusal: &DbError) -> Option<Violation<'_>> {
    let table = refusal.table().filter(|_| *refusal.code() == SqlState::UNIQUE_VIOLATION)?;
    // In every language, the detail has `(collection, key)=(…)` in it.
    let (_, columns) = refusal.detail()?.split_once(")=(")?.0.split_once('(')?;
    Some(Violation::Duplicate { table, columns: columns.split(", ").map(|name| name.trim_matches('"')).collect() })
}

#[test]
fn a_message_about_data_keeps_only_its_words() {
    for (message, kept) in [
        (r#"invalid input syntax for type integer: "555 "0199" x""#, "invalid input syntax for type integer …"),
        (r#"value "5550199" is out of range for type smallint"#, "value … is out of range for type smallint"),
        (r#"ungültige Eingabesyntax für Typ integer: »555"0199«"#, "ungültige Eingabesyntax für Typ integer …"),
        ("division by zero", "division by zero"),
    ] {
        assert_eq!(without_values(message), kept);
    }
}
