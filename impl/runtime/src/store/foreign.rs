//! Statements that have an application's own SQL in them, or run its triggers. Their failure is not the store's.

use std::time::Duration;

/// How such a statement runs, within a transaction.
#[derive(Clone, Copy)]
pub(crate) struct Foreign<'a> {
    /// Where its names are looked up, before `public`. Lockstep's own tables must not hide the application's.
    pub(crate) schema: &'a str,
    pub(crate) manner: Manner,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    /// What it does stays. If it fails, the caller must roll back to a savepoint.
    Kept,
    /// It is undone, whether or not it fails.
    Tried,
    /// The same for a query that may read much, which gets all kinds of plan and this much time.
    Searching(Duration),
}

/// Why an application's table has not taken a statement.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct Objection {
    pub(crate) ground: Ground,
    pub(crate) cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ground {
    /// A type, a constraint or a trigger turns down these values.
    Values,
    Locked,
    Slow,
    /// The statement does not fit the table, whatever its values.
    Broken,
}

impl Objection {
    /// The same, with the statement that it is to.
    pub(crate) fn of(self, statement: &str) -> Self {
        Self { cause: format!("{statement} fails: {}", self.cause), ..self }
    }
}
