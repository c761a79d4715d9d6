//! What PostgreSQL's errors mean to the store.

use std::error::Error as _;

use tokio_postgres::Error;
use tokio_postgres::error::{DbError, SqlState};

use crate::store::error::StoreError;
use crate::store::table::{Statement, Violation};

pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Unavailable(format!("PostgreSQL: {}", describe(&error)))
    }
}

pub(super) fn of_migration(error: Error) -> StoreError {
    if error.code() != Some(&SqlState::DUPLICATE_TABLE) {
        return error.into();
    }
    StoreError::Refused(format!("{}; give the service a `schema` of its own for its tables", describe(&error)))
}

pub(super) fn of_write(statement: Statement, error: Error) -> StoreError {
    match error.as_db_error().and_then(violation) {
        Some(violation) if statement.is_conflict(&violation) => StoreError::Conflict,
        None if statement.needs_each_row() && error.code() == Some(&SqlState::DIVISION_BY_ZERO) => StoreError::Conflict,
        Some(_) | None => error.into(),
    }
}

fn violation(refusal: &DbError) -> Option<Violation<'_>> {
    let table = refusal.table()?;
    match *refusal.code() {
        SqlState::NOT_NULL_VIOLATION => Some(Violation::Null { table, column: refusal.column()? }),
        SqlState::UNIQUE_VIOLATION => {
            // In every language, the detail has `(collection, key)=(…)` in it.
            let (_, columns) = refusal.detail()?.split_once(")=(")?.0.split_once('(')?;
            Some(Violation::Duplicate {
                table,
                columns: columns.split(", ").map(|name| name.trim_matches('"')).collect(),
            })
        }
        _ => None,
    }
}
