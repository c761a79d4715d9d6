//! What a recovery has done, and what it leaves to the operator.

use std::collections::BTreeMap;
use std::fmt::Display;

use inlockstep_protocol::{DatabaseId, Name};
use serde::Serialize;

const MAX_LISTED: usize = 10_000;

/// What a recovery has done, or in a dry run would do.
#[derive(Debug, Serialize)]
pub struct Report {
    /// The service whose database it is about.
    pub service: Name,
    /// That database's id from now on.
    pub database: DatabaseId,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// How many changes of each kind. It is empty if there was nothing to do.
    pub changes: BTreeMap<&'static str, u64>,
    /// What only an operator can settle.
    pub left: Vec<Left>,
    /// How many more of those there are than are listed.
    pub omitted: u64,
    /// What may have been lost without a trace in any store.
    pub notes: Vec<String>,
}

/// Something that no store knows the answer to.
#[derive(Debug, Serialize)]
pub struct Left {
    /// Its kind, such as `doubtful`.
    pub kind: &'static str,
    /// The order or the collection.
    pub subject: String,
    /// What is known, and what to do.
    pub detail: String,
}

impl Report {
    pub(crate) fn new(service: Name, database: DatabaseId, dry_run: bool) -> Self {
        Self { service, database, dry_run, changes: BTreeMap::new(), left: Vec::new(), omitted: 0, notes: Vec::new() }
    }

    pub(crate) fn count(&mut self, change: &'static str, number: u64) {
        if number > 0 {
            *self.changes.entry(change).or_default() += number;
        }
    }

    pub(crate) fn leave(&mut self, kind: &'static str, subject: impl Display, detail: impl Display) {
        if self.left.len() < MAX_LISTED {
            self.left.push(Left { kind, subject: subject.to_string(), detail: detail.to_string() });
        } else {
            self.omitted += 1;
        }
    }

    pub(crate) fn note(&mut self, note: impl Display) {
        self.notes.push(note.to_string());
    }
}
