//! What a recovery has done, and what it leaves to the operator.

use std::collections::BTreeMap;
use std::fmt::Display;

use inlockstep_protocol::{DatabaseId, Name};
use schemars::JsonSchema;
use serde::Serialize;

/// What the recovery of one store has done, or in a dry run would do.
#[derive(Debug)]
pub(crate) struct Report {
    pub(crate) service: Name,
    /// That database's id from now on.
    pub(crate) database: DatabaseId,
    pub(crate) dry_run: bool,
    /// How many changes of each kind. It is empty if there was nothing to do.
    pub(crate) changes: BTreeMap<&'static str, u64>,
    /// What it leaves, and has yet to store.
    pub(crate) left: Vec<Left>,
    /// What may have been lost without a trace in any store.
    pub(crate) notes: Vec<String>,
}

/// Something that no store knows the answer to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "Unsettled")]
pub struct Left {
    /// The service that lists it.
    pub service: Name,
    /// Its kind, such as `pruned`.
    pub kind: String,
    /// The order, key, pool, collection or service that it is about.
    pub subject: String,
    /// What is known, and what to do.
    pub detail: String,
}

impl Left {
    pub(crate) fn new(service: &Name, kind: &str, subject: impl Display, detail: impl Display) -> Self {
        Self { service: service.clone(), kind: kind.into(), subject: subject.to_string(), detail: detail.to_string() }
    }
}

impl Report {
    pub(crate) fn new(service: Name, database: DatabaseId, dry_run: bool) -> Self {
        Self { service, database, dry_run, changes: BTreeMap::new(), left: Vec::new(), notes: Vec::new() }
    }

    pub(crate) fn count(&mut self, change: &'static str, number: u64) {
        if number > 0 {
            *self.changes.entry(change).or_default() += number;
        }
    }

    pub(crate) fn leave(&mut self, kind: &'static str, subject: impl Display, detail: impl Display) {
        self.left.push(Left::new(&self.service, kind, subject, detail));
    }

    pub(crate) fn note(&mut self, note: impl Display) {
        let note = note.to_string();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
