//! A replica, which applies each version of a key once, in order.

use alloc::collections::{BTreeMap, BTreeSet};

use super::{Fingerprint, Head, Version};
use crate::turn::{Machine, Step};

named! {
    /// What a replica does with an event that is ahead of its turn.
    #[derive(Default)]
    pub enum Gap {
        /// Store it until the versions before it have come.
        #[default]
        Park = "park",
        /// Leave it with the broker. This stalls when such events fill the subscription's `max_pending`.
        Redeliver = "redeliver",
    }
}

/// A replica's rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Replica {
    /// What to do with an early event.
    pub gap: Gap,
    /// The version that each key starts from. Another program's events may start from 0.
    pub first: Version,
}

impl Default for Replica {
    fn default() -> Self {
        Self { gap: Gap::default(), first: Version::FIRST }
    }
}

/// What a replica stores about one key.
///
/// A store may load only part of it: the parked versions that the input names, those up to
/// [`first_missing`](Replica::first_missing), and the dead letter that the input names.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The last version applied.
    pub latest: Option<Head>,
    /// Versions that came early. Invariant: each is past the next one to apply.
    pub parked: BTreeMap<Version, Fingerprint>,
    /// Events that can never be applied, kept for an operator.
    pub dead: BTreeSet<Letter>,
}

impl State {
    /// The number of the last version applied.
    pub fn version(&self) -> Option<Version> {
        self.latest.map(|head| head.version)
    }
}

/// What tells one dead letter from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Letter {
    /// The version that the event claims to be.
    Version(Version),
    /// The hash of a payload in which no key and version can be read.
    Payload(Fingerprint),
}

/// What reaches a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    /// A version, from the broker or from repair.
    Event(Head),
    /// An event that can never be applied.
    Poison(Letter),
    /// An operator drops a dead letter.
    Drop(Letter),
}

named! {
    /// What a replica did with an input.
    pub enum Outcome {
        /// The event was next. It is applied, and so is every parked successor.
        Applied = "applied",
        /// The input has been dealt with before.
        Duplicate = "duplicate",
        /// The event is early, and stored.
        Parked = "parked",
        /// The event is early, and left unacknowledged.
        Deferred = "deferred",
        /// The event is stored as a dead letter.
        DeadLetter = "dead-letter",
        /// The dead letter is gone.
        Dropped = "dropped",
    }
}

/// An event whose version comes before the first. It is poison: taken for a duplicate, it would vanish unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("version {version} comes before the first version, {first}")]
pub struct BeforeFirst {
    version: Version,
    first: Version,
}

/// An event that repeats a stored version with other content. It is poison too, for the same reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("version {} is stored already, with other content", .0.version)]
#[non_exhaustive]
pub struct Contradiction(Head);

impl Contradiction {
    /// What a replica is given in the event's place. Each content is a letter of its own, and none blocks the key.
    pub fn poison(self) -> Input {
        Input::Poison(Letter::Payload(self.0.fingerprint))
    }
}

impl Replica {
    /// Checks that an event agrees with what is `stored` as its version, applied or parked.
    pub fn admit_repeat(event: Head, stored: Fingerprint) -> Result<(), Contradiction> {
        if event.fingerprint == stored { Ok(()) } else { Err(Contradiction(event)) }
    }

    /// Checks that a version can ever be applied.
    pub fn admit(&self, version: Version) -> Result<(), BeforeFirst> {
        if version < self.first { Err(BeforeFirst { version, first: self.first }) } else { Ok(()) }
    }

    /// The version to apply next.
    pub fn next(&self, state: &State) -> Version {
        state.version().map_or(self.first, Version::next)
    }

    /// Whether a dead letter stands in the place of the next version.
    pub fn is_blocked(&self, state: &State) -> bool {
        state.dead.contains(&Letter::Version(self.next(state)))
    }

    /// The first version from `from` on that is neither parked nor arriving. If it is the next to apply, steps on
    /// those arrivals stop there, and never look at a parked version beyond it.
    pub fn first_missing(state: &State, from: Version, arriving: &BTreeSet<Version>) -> Version {
        let mut version = from;
        while state.parked.contains_key(&version) || arriving.contains(&version) {
            version = version.next();
        }
        version
    }

    fn apply(&self, state: &mut State, event: Head) -> Step<Outcome, Head> {
        let mut step = Step::changed(Outcome::Applied);
        let mut next = Some(event);
        while let Some(head) = next {
            state.latest = Some(head);
            step.messages.push(head);
            next = state
                .parked
                .remove_entry(&self.next(state))
                .map(|(version, fingerprint)| Head { version, fingerprint });
        }
        step
    }
}

impl Machine for Replica {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// Each version applied, in order, for the replica's readers.
    type Message = Head;

    fn step(&self, state: &mut State, input: &Input) -> Step<Outcome, Head> {
        let next = self.next(state);
        match (*input, self.gap) {
            (Input::Event(event), _) if event.version == next => self.apply(state, event),
            (Input::Event(event), _) if next > event.version || state.parked.contains_key(&event.version) => {
                Step::unchanged(Outcome::Duplicate)
            }
            (Input::Event(event), Gap::Park) => {
                state.parked.insert(event.version, event.fingerprint);
                Step::changed(Outcome::Parked)
            }
            (Input::Event(_), Gap::Redeliver) => Step::unchanged(Outcome::Deferred).unacknowledged(),
            (Input::Poison(letter), _) => once(state.dead.insert(letter), Outcome::DeadLetter),
            (Input::Drop(letter), _) => once(state.dead.remove(&letter), Outcome::Dropped),
        }
    }
}

fn once(changed: bool, outcome: Outcome) -> Step<Outcome, Head> {
    if changed { Step::changed(outcome) } else { Step::unchanged(Outcome::Duplicate) }
}
