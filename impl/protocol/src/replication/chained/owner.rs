//! An owner that chains its versions, and can take back those that a restore has lost.

use super::{Chain, Event};
use crate::replication::{self, Version, owner};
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
}

impl State {
    /// A key with its chain.
    pub fn new(key: owner::State, chain: Option<Chain>) -> Self {
        Self { key, chain }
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
}

impl Input {
    /// Which record.
    pub fn key(&self) -> &crate::Key {
        match self {
            Self::Write(write) | Self::UnchainedWrite(write) => &write.key,
            Self::Recover(event) => &event.key,
        }
    }

    /// What the record should hold.
    pub fn content(&self) -> &replication::Content {
        match self {
            Self::Write(write) | Self::UnchainedWrite(write) => &write.content,
            Self::Recover(event) => &event.record.content,
        }
    }
}

/// What an owner did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// How a write ended.
    Write(owner::Outcome),
    /// A lost version is back.
    Recovered,
    /// The version is not the next of this history.
    Unfitting,
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        owner::Outcome::ALL.iter().copied().map(Self::Write).chain([Self::Recovered, Self::Unfitting])
    }

    /// Its name in logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Write(outcome) => outcome.name(),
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
        };
        let Step { outcome, changed, messages, timer, ack } = decide(&mut state.key, write);
        if let (true, Some(latest)) = (changed, &state.key.latest) {
            state.chain = before.map(|before| before.then(latest.head()));
        }
        let messages = messages.into_iter().map(|event| Event::new(event.key, event.record, state.chain)).collect();
        Step { outcome: Outcome::Write(outcome), changed, messages, timer, ack }
    }
}

/// Nothing is published: replicas that lack the version get it by repair.
fn recover(state: &mut State, event: &Event) -> Step<Outcome, Event> {
    let (link, next) = (event.link(), state.key.version().map_or(Version::FIRST, Version::next));
    if link.head.version != next || !link.continues(state.chain) {
        return Step::unchanged(Outcome::Unfitting);
    }
    state.chain = link.chain.or(state.chain.map(|before| before.then(link.head)));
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
