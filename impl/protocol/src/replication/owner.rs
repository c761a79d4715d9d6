//! The owner of a collection, which alone assigns versions.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Content, Event, Record, Version};
use crate::Key;
use crate::turn::{Machine, Step};

/// The owner's rules.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owner;

/// What the owner stores about one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The newest version. A deleted record stays, so that a key created again goes on counting.
    pub latest: Option<Record>,
    /// Versions that the broker has not acknowledged. A step only adds to it, so a store need not load it.
    pub outbox: Vec<Record>,
}

impl State {
    /// The newest version's number.
    pub fn version(&self) -> Option<Version> {
        self.latest.as_ref().map(|record| record.version)
    }

    /// The record, unless it is deleted or was never written.
    pub fn live(&self) -> Option<&Record> {
        self.latest.as_ref().filter(|record| record.content != Content::Deleted)
    }
}

/// A client's write or delete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Input {
    /// Which record.
    pub key: Key,
    /// What it should hold.
    pub content: Content,
    /// What must be true of it now.
    pub condition: Condition,
}

/// What a client requires of the record that it writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Condition {
    /// Nothing.
    #[default]
    Any,
    /// It exists, at one of these versions.
    At(Vec<Version>),
    /// It exists.
    Present,
    /// It does not exist, or is deleted.
    Absent,
}

impl Condition {
    fn allows(&self, live: Option<&Record>) -> bool {
        match self {
            Self::Any => true,
            Self::At(versions) => live.is_some_and(|record| versions.contains(&record.version)),
            Self::Present => live.is_some(),
            Self::Absent => live.is_none(),
        }
    }
}

named! {
    /// How a write ended.
    pub enum Outcome {
        /// The record did not exist, and has a new version.
        Created = "created",
        /// The record has a new version.
        Updated = "updated",
        /// The record's new version is its deletion.
        Deleted = "deleted",
        /// The record held this value already.
        Unchanged = "unchanged",
        /// There is no record to delete.
        Missing = "missing",
        /// The condition does not hold.
        PreconditionFailed = "precondition-failed",
    }
}

impl Machine for Owner {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// The new event, for the relay to publish at once. If this copy is lost, the relay finds it in the outbox.
    type Message = Event;

    fn step(&self, state: &mut State, write: &Input) -> Step<Outcome, Event> {
        let outcome = match (state.live(), &write.content) {
            (live, _) if !write.condition.allows(live) => return Step::unchanged(Outcome::PreconditionFailed),
            (None, Content::Deleted) => return Step::unchanged(Outcome::Missing),
            (Some(live), content) if live.content == *content => return Step::unchanged(Outcome::Unchanged),
            (None, Content::Value(_)) => Outcome::Created,
            (Some(_), Content::Value(_)) => Outcome::Updated,
            (Some(_), Content::Deleted) => Outcome::Deleted,
        };
        let version = state.version().map_or(Version::FIRST, Version::next);
        let record = Record { version, content: write.content.clone() };
        state.latest = Some(record.clone());
        state.outbox.push(record.clone());
        Step::changed(outcome).send([Event { key: write.key.clone(), record }])
    }
}
