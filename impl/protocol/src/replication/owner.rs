//! The owner of a collection, which alone assigns versions.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::erasure::Keep;
use super::{Chain, Content, Event, Head, Record, Version};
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
    /// The history that ends with the newest version.
    pub chain: Option<Chain>,
    /// The mark of the last erasure.
    pub erased: Option<Version>,
    /// The oldest version to keep. When a step moves it, the store drops every version before it.
    pub oldest: Option<Version>,
    /// Versions that the broker has not acknowledged. Only a prune reads it, so a store need not load it otherwise.
    pub outbox: BTreeSet<Version>,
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

    fn next(&self) -> Version {
        self.version().map_or(Version::FIRST, Version::next)
    }

    fn drop_before(&mut self, oldest: Option<Version>) {
        self.oldest = self.oldest.max(oldest);
        self.outbox.retain(|unsent| Some(*unsent) >= oldest);
    }
}

/// What reaches an owner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumDiscriminants)]
#[strum_discriminants(name(InputKind), doc = "An [`Input`] without its data.")]
pub enum Input {
    /// A client's write or delete.
    Write(Write),
    /// A client's erasure.
    Erase(Key, Keep),
    /// A version that [`recovery`](super::recovery) has found at a replica.
    Recover(Event),
    /// This version is old enough to stand for all before it.
    Prune(Key, Version),
}

impl Input {
    /// Which record.
    pub fn key(&self) -> &Key {
        match self {
            Self::Write(Write { key, .. })
            | Self::Erase(key, _)
            | Self::Recover(Event { key, .. })
            | Self::Prune(key, _) => key,
        }
    }
}

/// A client's write or delete.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Write {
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
    /// What an owner did with an input.
    pub enum Outcome {
        /// The record did not exist, and has a new version.
        Created = "created",
        /// The record has a new version.
        Updated = "updated",
        /// The record's new version is its deletion.
        Deleted = "deleted",
        /// The record held this value already, or there is nothing to prune.
        Unchanged = "unchanged",
        /// There is no record to delete or erase.
        Missing = "missing",
        /// The condition does not hold.
        PreconditionFailed = "precondition-failed",
        /// The record's new version is its erasure, and all before it are gone.
        Erased = "erased",
        /// The record's new version has the same value, and all before it are gone.
        HistoryErased = "history-erased",
        /// A lost version is back.
        Recovered = "recovered",
        /// The version does not continue this history.
        Unfitting = "unfitting",
        /// The earlier versions are gone.
        Pruned = "pruned",
        /// An earlier version is still in the outbox, so all of them stay.
        Unsent = "unsent",
    }
}

impl Machine for Owner {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// The new event, for the relay to publish at once. If this copy is lost, the relay finds it in the outbox.
    type Message = Event;

    fn step(&self, state: &mut State, input: &Input) -> Step<Outcome, Event> {
        use Input::{Erase, Prune, Recover};
        let next = state.next();
        match (input, state.live()) {
            (Input::Write(write), live) if !write.condition.allows(live) => {
                Step::unchanged(Outcome::PreconditionFailed)
            }
            (Input::Write(Write { content: Content::Deleted, .. }), None) => Step::unchanged(Outcome::Missing),
            (Input::Write(write), Some(live)) if write.content == live.content => Step::unchanged(Outcome::Unchanged),
            (Input::Write(Write { key, content, .. }), None) => append(state, key, content.clone(), Outcome::Created),
            (Input::Write(Write { key, content: Content::Deleted, .. }), Some(_)) => {
                append(state, key, Content::Deleted, Outcome::Deleted)
            }
            (Input::Write(Write { key, content, .. }), Some(_)) => {
                append(state, key, content.clone(), Outcome::Updated)
            }

            (Erase(..), _) if state.latest.is_none() => Step::unchanged(Outcome::Missing),
            // A record that stays as it is gets a new version too, since only a version reaches every replica.
            (Erase(key, Keep::Current), Some(Record { content, .. })) => {
                let present = content.clone();
                erase(state, key, present, Outcome::HistoryErased)
            }
            (Erase(key, _), _) => erase(state, key, Content::Deleted, Outcome::Erased),

            (Recover(event), _) if event.record.version < next => Step::unchanged(Outcome::Unfitting),
            (Recover(event), _) if event.record.version == next && !event.head().continues(state.chain) => {
                Step::unchanged(Outcome::Unfitting)
            }
            // Nothing is published: replicas that lack the version get it by repair.
            (Recover(event), _) => {
                (state.latest, state.chain) = (Some(event.record.clone()), event.chain);
                state.erased = state.erased.max(event.erased);
                state.drop_before(state.erased);
                Step::changed(Outcome::Recovered)
            }

            // The newest version stays for good, also if it is a delete, so that its key goes on counting.
            (&Prune(_, oldest), _) if oldest >= next || Some(oldest) <= state.oldest => {
                Step::unchanged(Outcome::Unchanged)
            }
            (&Prune(_, oldest), _) if state.outbox.range(..oldest).next().is_some() => Step::unchanged(Outcome::Unsent),
            (&Prune(_, oldest), _) => {
                state.drop_before(Some(oldest));
                Step::changed(Outcome::Pruned)
            }
        }
    }
}

/// Adds the next version as the key's only one.
fn erase(state: &mut State, key: &Key, content: Content, outcome: Outcome) -> Step<Outcome, Event> {
    state.erased = Some(state.next());
    state.drop_before(state.erased);
    append(state, key, content, outcome)
}

/// Adds the next version, and puts its event in the outbox.
fn append(state: &mut State, key: &Key, content: Content, outcome: Outcome) -> Step<Outcome, Event> {
    let record = Record { version: state.next(), content };
    state.chain = Some(state.chain.unwrap_or_default().then(Head { erased: state.erased, ..record.head() }));
    state.outbox.insert(record.version);
    state.latest = Some(record.clone());
    Step::changed(outcome).send([Event { chain: state.chain, erased: state.erased, ..Event::of(key.clone(), record) }])
}
