//! A replica, which applies each version of a key once, in order, and only on top of the history that it was
//! written on.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::mem;

use super::{Event, Fingerprint, Head, Version};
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
    /// Whether versions may have holes, so that no event is early.
    pub skips_gaps: bool,
    /// Whether the events are another program's, so that no owner vouches that each version has one content.
    pub is_followed: bool,
}

impl Default for Replica {
    fn default() -> Self {
        Self { gap: Gap::default(), first: Version::FIRST, skips_gaps: false, is_followed: false }
    }
}

/// What a replica stores about one key.
///
/// A store may load only part of it: the version and the dead letter that the input names, and the parked versions
/// that [`Replica::load_parked`] asks for, or all of them if the input [may jump](Replica::may_jump).
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The last version applied, with the key's chain and its mark of erasure.
    pub latest: Option<Head>,
    /// What each applied version holds. Only a followed stream needs this.
    pub applied: BTreeMap<Version, Fingerprint>,
    /// Versions that came early. Invariant: each is past the next one to apply.
    pub parked: BTreeMap<Version, Head>,
    /// Events that can never be applied, kept for an operator.
    pub dead: BTreeSet<Letter>,
    /// The oldest version to keep. When a step moves it, the store drops every version before it.
    pub oldest: Option<Version>,
    /// Parked versions that will never be applied. A step only adds to it, for the store to remove them.
    pub discarded: Vec<Version>,
}

impl State {
    /// The number of the last version applied.
    pub fn version(&self) -> Option<Version> {
        self.latest.map(|head| head.version)
    }

    /// The mark of the last erasure. When a step moves it, the store also drops every dead letter before it.
    pub fn erased(&self) -> Option<Version> {
        self.latest?.erased
    }

    fn is_erased(&self, letter: Letter) -> bool {
        matches!(letter, Letter::Version(version) if Some(version) < self.erased())
    }

    fn drop_before(&mut self, oldest: Option<Version>) {
        self.oldest = self.oldest.max(oldest);
        self.applied = self.applied.split_off(&oldest.unwrap_or(Version(0)));
    }

    fn erase_before(&mut self, mark: Option<Version>) {
        self.latest.iter_mut().for_each(|latest| latest.erased = mark);
        self.drop_before(mark);
        self.dead = mem::take(&mut self.dead).into_iter().filter(|letter| !self.is_erased(*letter)).collect();
    }
}

/// What tells one dead letter from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Letter {
    /// The version that the event claims to be.
    Version(Version),
    /// The hash of its payload, where it has no version of its own to stand for. Such a letter blocks nothing.
    Payload(Fingerprint),
}

/// What reaches a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::EnumDiscriminants)]
#[strum_discriminants(name(InputKind), doc = "An [`Input`] without its data.")]
pub enum Input {
    /// A version, from the broker or from repair.
    Event(Head),
    /// The oldest version that the owner has, so that waiting for earlier ones would be in vain.
    Oldest(Head),
    /// A message from a database that [`identity`](crate::identity) has refused.
    Foreign,
    /// An event that cannot be read.
    Poison(Letter),
    /// An operator drops a dead letter.
    Drop(Letter),
    /// This version is old enough to stand for all before it.
    Prune(Version),
    /// [`recovery`](super::recovery) has found that this parked version is no part of the owner's history.
    Unpark(Version),
    /// The copy is of another database than the owner's.
    Reset,
}

impl Input {
    /// The input that an event is.
    pub fn of(event: &Event) -> Self {
        if event.oldest { Self::Oldest(event.head()) } else { Self::Event(event.head()) }
    }

    /// The version that it brings.
    pub fn head(self) -> Option<Head> {
        match self {
            Self::Event(head) | Self::Oldest(head) => Some(head),
            Self::Foreign | Self::Poison(_) | Self::Drop(_) | Self::Prune(_) | Self::Unpark(_) | Self::Reset => None,
        }
    }
}

named! {
    /// What a replica did with an input.
    pub enum Outcome {
        /// The event was next. It is applied, and so is every parked successor.
        Applied = "applied",
        /// The same, but without the version before it.
        Jumped = "jumped",
        /// The input has been dealt with before.
        Duplicate = "duplicate",
        /// The event is a repeat, but its mark of erasure is new.
        Erased = "erased",
        /// The event is early, and stored.
        Parked = "parked",
        /// The event is early, and left unacknowledged.
        Deferred = "deferred",
        /// The event is the next version of another history, and dropped. Repair reports the key.
        Forked = "forked",
        /// The message is from another database, and dropped.
        Foreign = "foreign",
        /// The event is stored as a dead letter.
        DeadLetter = "dead-letter",
        /// The dead letter is gone.
        Dropped = "dropped",
        /// The earlier versions are gone.
        Pruned = "pruned",
        /// The parked version is gone.
        Unparked = "unparked",
        /// Nothing is left of the key.
        Reset = "reset",
    }
}

impl Outcome {
    /// Whether the event is now a part of its key's history.
    pub const fn applies(self) -> bool {
        matches!(self, Self::Applied | Self::Jumped)
    }
}

/// Why an event can never be applied. Taken for a duplicate, it would vanish unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// Its version comes before this one, which is the first.
    #[error("version {0} comes before the first version, {1}")]
    BeforeFirst(Version, Version),
    /// It repeats a stored version with this other content.
    #[error("version {0} is stored already, with other content")]
    Contradicts(Version, Fingerprint),
}

impl Objection {
    /// The dead letter that the event becomes.
    pub fn letter(self) -> Letter {
        match self {
            Self::BeforeFirst(version, _) => Letter::Version(version),
            Self::Contradicts(_, content) => Letter::Payload(content),
        }
    }
}

impl Machine for Replica {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// Each version applied, in order, for the replica's readers.
    type Message = Head;

    fn step(&self, state: &mut State, &input: &Input) -> Step<Outcome, Head> {
        use Input::{Drop, Event, Foreign, Oldest, Poison, Prune, Reset, Unpark};
        let (next, chain) = (self.next(state), state.latest.and_then(|latest| latest.chain));
        let is_old = |version| Some(version) <= state.version();
        match (input, self.objection(state, input).map(Objection::letter)) {
            (Foreign, _) => Step::unchanged(Outcome::Foreign),
            (Poison(letter), _) if state.is_erased(letter) => Step::unchanged(Outcome::Duplicate),
            (Poison(letter), _) | (Event(_), Some(letter)) => once(state.dead.insert(letter), Outcome::DeadLetter),
            (Drop(letter), _) => once(state.dead.remove(&letter), Outcome::Dropped),

            (Event(head) | Oldest(head), _) if is_old(head.version) && head.erased > state.erased() => {
                state.erase_before(head.erased);
                Step::changed(Outcome::Erased)
            }
            (Event(head) | Oldest(head), _) if is_old(head.version) => Step::unchanged(Outcome::Duplicate),
            (Event(head) | Oldest(head), _) if head.version == next && !head.continues(chain) => {
                Step::unchanged(Outcome::Forked)
            }
            (Event(head) | Oldest(head), _) if head.version == next => self.apply(state, head, Outcome::Applied),
            (Event(head) | Oldest(head), _) if self.may_jump(input) => self.apply(state, head, Outcome::Jumped),
            (Event(head) | Oldest(head), _) if state.parked.contains_key(&head.version) => {
                Step::unchanged(Outcome::Duplicate)
            }
            (Event(head) | Oldest(head), _) if self.gap == Gap::Park => {
                state.parked.insert(head.version, head);
                Step::changed(Outcome::Parked)
            }
            (Event(_) | Oldest(_), _) => Step::unchanged(Outcome::Deferred).unacknowledged(),

            // The newest version stays for good, also if it is a delete, or a late event would bring the record back.
            (Prune(oldest), _) if !is_old(oldest) || Some(oldest) <= state.oldest => {
                Step::unchanged(Outcome::Duplicate)
            }
            (Prune(oldest), _) => {
                state.drop_before(Some(oldest));
                Step::changed(Outcome::Pruned)
            }
            (Unpark(version), _) => {
                let unparked = state.parked.remove(&version).map(|head| head.version);
                state.discarded.extend(unparked);
                once(unparked.is_some(), Outcome::Unparked)
            }
            (Reset, _) => {
                *state = State::default();
                Step::changed(Outcome::Reset)
            }
        }
    }
}

impl Replica {
    /// The version to apply next.
    pub fn next(&self, state: &State) -> Version {
        state.version().map_or(self.first, Version::next)
    }

    /// Whether a dead letter stands in the place of the next version.
    pub fn is_blocked(&self, state: &State) -> bool {
        state.dead.contains(&Letter::Version(self.next(state)))
    }

    /// Whether an input is applied even across a gap, since the versions before it may never come.
    pub fn may_jump(&self, input: Input) -> bool {
        self.skips_gaps || matches!(input, Input::Oldest(_)) || input.head().is_some_and(Head::is_erasure)
    }

    /// Why an input is an event that can never be applied.
    pub fn objection(&self, state: &State, input: Input) -> Option<Objection> {
        let Input::Event(Head { version, fingerprint, .. }) = input else { return None };
        let stored = state.applied.get(&version).or(state.parked.get(&version).map(|parked| &parked.fingerprint));
        if version < self.first && !self.skips_gaps {
            Some(Objection::BeforeFirst(version, self.first))
        } else if self.is_followed && stored.is_some_and(|stored| *stored != fingerprint) {
            Some(Objection::Contradicts(version, fingerprint))
        } else {
            None
        }
    }

    /// Applies an event and its parked successors, and discards what it has jumped over.
    fn apply(&self, state: &mut State, event: Head, outcome: Outcome) -> Step<Outcome, Head> {
        let successors = state.parked.split_off(&event.version.next());
        state.discarded.extend(mem::replace(&mut state.parked, successors).into_keys());
        let (mut step, mut next, mut mark) = (Step::changed(outcome), Some(event), state.erased());
        while let Some(head) = next {
            state.latest = Some(head);
            state.applied.extend(self.is_followed.then_some((head.version, head.fingerprint)));
            step.messages.push(head);
            mark = mark.max(head.erased);
            next = state.parked.remove(&head.version.next());
            // A successor of another history leaves a gap, which repair fills with the owner's version of that number.
            let forked = next.take_if(|parked| !parked.continues(head.chain));
            state.discarded.extend(forked.map(|parked| parked.version));
        }
        state.erase_before(mark);
        step
    }
}

fn once(changed: bool, outcome: Outcome) -> Step<Outcome, Head> {
    if changed { Step::changed(outcome) } else { Step::unchanged(Outcome::Duplicate) }
}
