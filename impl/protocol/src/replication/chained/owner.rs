//! An owner that chains its versions, erases records, and can take back those that a restore has lost.

use core::cmp::Ordering;

use super::{Chain, Event};
use crate::Key;
use crate::replication::{self, Content, Record, Version, owner};
use crate::turn::{Machine, Step};

/// The owner's rules, with the chain.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owner;

/// What the owner stores about one key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct State {
    /// The newest version, and the outbox.
    pub key: owner::State,
    /// The history that ends with the newest version.
    pub chain: Option<Chain>,
    /// The mark of the last erasure. When a step moves it, the store drops every version before it, sent or not.
    pub erased: Option<Version>,
}

impl State {
    /// A key with its chain.
    pub fn new(key: owner::State, chain: Option<Chain>) -> Self {
        Self { key, chain, erased: None }
    }
}

/// What reaches an owner.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Input {
    /// A client's write or delete.
    Write(owner::Input),
    /// A write under the rules of release 0.1, which had no chain. Only its journal entries come this way.
    UnchainedWrite(owner::Input),
    /// A version that [`recovery`](crate::replication::recovery) has found at a replica.
    Recover(Event),
    /// A client's erasure.
    Erase(Key),
}

impl Input {
    /// Which record.
    pub fn key(&self) -> &Key {
        match self {
            Self::Write(write) | Self::UnchainedWrite(write) => &write.key,
            Self::Recover(event) => &event.key,
            Self::Erase(key) => key,
        }
    }

    /// What the record should hold.
    pub fn content(&self) -> &Content {
        match self {
            Self::Write(write) | Self::UnchainedWrite(write) => &write.content,
            Self::Recover(event) => &event.record.content,
            Self::Erase(_) => &Content::Deleted,
        }
    }
}

/// What an owner did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// How a write ended.
    Write(owner::Outcome),
    /// The record's new version is its erasure.
    Erased,
    /// A lost version is back.
    Recovered,
    /// The version is not the next of this history.
    Unfitting,
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        owner::Outcome::ALL.iter().copied().map(Self::Write).chain([Self::Erased, Self::Recovered, Self::Unfitting])
    }

    /// Its name in logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Write(outcome) => outcome.name(),
            Self::Erased => "erased",
            Self::Recovered => "recovered",
            Self::Unfitting => "unfitting",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}

impl Owner {
    /// [`step`](Machine::step), with `decide` in the place of the rules for a write.
    pub fn step_with(
        state: &mut State,
        input: &Input,
        decide: impl FnOnce(&mut owner::State, &owner::Input) -> Step<owner::Outcome, replication::Event>,
    ) -> Step<Outcome, Event> {
        let (write, before) = match input {
            Input::Write(write) => (write, Some(state.chain.unwrap_or_default())),
            Input::UnchainedWrite(write) => (write, None),
            Input::Recover(event) => return recover(state, event),
            Input::Erase(key) => return erase(state, key),
        };
        let Step { outcome, changed, messages, timer, ack } = decide(&mut state.key, write);
        if let (true, Some(latest)) = (changed, &state.key.latest) {
            state.chain = before.map(|before| before.then(latest.head()));
        }
        let marked = |event: replication::Event| Event::new(event.key, event.record, state.chain).erased(state.erased);
        let messages = messages.into_iter().map(marked).collect();
        Step { outcome: Outcome::Write(outcome), changed, messages, timer, ack }
    }
}

/// Even a deleted record gets a new version, since only a version reaches every replica.
fn erase(state: &mut State, key: &Key) -> Step<Outcome, Event> {
    let Some(version) = state.key.version().map(Version::next) else {
        return Step::unchanged(Outcome::Write(owner::Outcome::Missing));
    };
    let record = Record { version, content: Content::Deleted };
    state.chain = Some(state.chain.unwrap_or_default().then(record.head()));
    state.erased = Some(version);
    state.key.latest = Some(record.clone());
    state.key.outbox.push(record.clone());
    Step::changed(Outcome::Erased).send([Event::new(key.clone(), record, state.chain).erased(state.erased)])
}

/// Nothing is published: replicas that lack the version get it by repair.
fn recover(state: &mut State, event: &Event) -> Step<Outcome, Event> {
    let (link, next) = (event.link(), state.key.version().map_or(Version::FIRST, Version::next));
    state.chain = match link.head.version.cmp(&next) {
        Ordering::Equal if link.continues(state.chain) => link.chain.or(state.chain.map(|it| it.then(link.head))),
        Ordering::Greater if event.may_jump() => link.chain,
        _ => return Step::unchanged(Outcome::Unfitting),
    };
    state.erased = state.erased.max(event.erased);
    state.key.latest = Some(event.record.clone());
    Step::changed(Outcome::Recovered)
}

impl Machine for Owner {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// The new event, for the relay to publish at once.
    type Message = Event;

    fn step(&self, state: &mut State, input: &Input) -> Step<Outcome, Event> {
        Self::step_with(state, input, |key, write| owner::Owner.step(key, write))
    }
}
