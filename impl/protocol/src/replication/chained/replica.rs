//! A replica that takes versions from one database, and applies each only on top of the history that it was written on.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::{Chain, Link};
use crate::identity;
use crate::replication::replica::Letter;
use crate::replication::{Head, Version, replica};
use crate::turn::{Machine, Step};

/// A replica's rules, with the chain.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Replica(pub replica::Replica);

/// What a replica stores about one key. [`Replica::load_parked`] says which parked versions a step needs.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct State {
    /// The last version applied, the parked ones and the dead letters.
    pub key: replica::State,
    /// The history that ends with the last version applied.
    pub chain: Option<Chain>,
    /// The chains of the parked versions that have one.
    pub parked_chains: BTreeMap<Version, Chain>,
    /// Parked versions that turned out to be of another history, or were jumped over. A step only adds to it, for the
    /// store to remove them.
    pub discarded: Vec<Version>,
    /// The mark of the last erasure. When a step moves it, the store drops every version and dead letter before it.
    pub erased: Option<Version>,
}

impl State {
    /// A key that has applied the versions up to `latest`.
    pub fn at(latest: Option<Link>) -> Self {
        let key = replica::State { latest: latest.map(|link| link.head), ..replica::State::default() };
        Self { key, chain: latest.and_then(|link| link.chain), ..Self::default() }
    }

    /// The last version applied.
    pub fn latest(&self) -> Option<Link> {
        self.key.latest.map(|head| Link::new(head, self.chain))
    }

    /// This version, if it is parked.
    pub fn parked(&self, version: Version) -> Option<Link> {
        let head = Head { version, fingerprint: *self.key.parked.get(&version)? };
        Some(Link::new(head, self.parked_chains.get(&version).copied()))
    }

    /// Adds a parked version.
    pub fn park(&mut self, Link { head, chain }: Link) {
        self.key.parked.insert(head.version, head.fingerprint);
        self.parked_chains.extend(chain.map(|chain| (head.version, chain)));
    }

    /// Removes a parked version.
    pub fn unpark(&mut self, version: Version) {
        self.key.parked.remove(&version);
        self.parked_chains.remove(&version);
    }
}

/// What reaches a replica.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Input {
    /// An event, poison or an operator's request.
    pub input: replica::Input,
    /// An event's chain.
    pub chain: Option<Chain>,
    /// What the rule of [`identity`] has made of the sender's database.
    pub sender: identity::Outcome,
    /// Whether the versions before the event need not be waited for: its stream has holes, or they are gone.
    pub skips_gaps: bool,
    /// An event's mark of an erasure.
    pub erased: Option<Version>,
}

impl Input {
    /// An input, with its chain and the verdict on its sender.
    pub fn new(input: replica::Input, chain: Option<Chain>, sender: identity::Outcome) -> Self {
        Self { input, chain, sender, skips_gaps: false, erased: None }
    }

    /// The same input, from a stream whose versions may have holes, or of an event that [may jump](super::Event::may_jump).
    #[must_use]
    pub fn skipping_gaps(self, skips_gaps: bool) -> Self {
        Self { skips_gaps, ..self }
    }

    /// The same input, with its event's mark of an erasure.
    #[must_use]
    pub fn erasing(self, erased: Option<Version>) -> Self {
        Self { erased, ..self }
    }
}

/// What a replica did with an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// The input went through the replica's own table.
    Taken(replica::Outcome),
    /// It is applied without the version before it.
    Jumped,
    /// It is a repeat, but its mark is new: release 0.1 had applied the erasure as a mere delete.
    Erased,
    /// It is from another database, and dropped.
    Foreign,
    /// It is the next version of another history, and dropped. Repair reports the key.
    Forked,
}

impl Outcome {
    /// Every outcome.
    pub fn all() -> impl Iterator<Item = Self> {
        replica::Outcome::ALL.iter().copied().map(Self::Taken).chain([
            Self::Jumped,
            Self::Erased,
            Self::Foreign,
            Self::Forked,
        ])
    }

    /// Whether the event is now a part of its key's history.
    pub const fn applies(self) -> bool {
        matches!(self, Self::Taken(replica::Outcome::Applied) | Self::Jumped)
    }

    /// Its name in logs, metrics and journals.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Taken(outcome) => outcome.name(),
            Self::Jumped => "jumped",
            Self::Erased => "erased",
            Self::Foreign => "foreign",
            Self::Forked => "forked",
        }
    }
}

impl From<Outcome> for &'static str {
    fn from(outcome: Outcome) -> Self {
        outcome.name()
    }
}

impl Replica {
    /// [`step`](Machine::step), with `decide` in the place of the replica's own table.
    pub fn step_with(
        &self,
        state: &mut State,
        &Input { input, chain, sender, skips_gaps, erased }: &Input,
        decide: impl FnOnce(&mut replica::State, &replica::Input) -> Step<replica::Outcome, Head>,
    ) -> Step<Outcome, Head> {
        let event = match input {
            _ if !sender.admits() => return Step::unchanged(Outcome::Foreign),
            replica::Input::Event(head) => Link::new(head, chain),
            replica::Input::Poison(letter) if is_erased(letter, state.erased) => {
                return Step::unchanged(Outcome::Taken(replica::Outcome::Duplicate));
            }
            replica::Input::Poison(_) | replica::Input::Drop(_) => {
                return decide(&mut state.key, &input).map(Outcome::Taken);
            }
        };
        let is_next = event.head.version == self.0.next(&state.key);
        let jumps = skips_gaps && !is_next && Some(event.head.version) > state.key.version();
        if is_next && !event.continues(state.chain) {
            return Step::unchanged(Outcome::Forked);
        }
        if is_next || jumps {
            discard_forked_successor(state, event);
        }
        let step = if jumps { self.start_again(state, event.head) } else { decide(&mut state.key, &input) };
        if step.outcome == replica::Outcome::Parked {
            state.park(event);
        }
        for applied in &step.messages {
            let parked = state.parked_chains.remove(&applied.version);
            state.chain = if *applied == event.head { chain } else { parked };
        }
        let step = step.map(|outcome| if jumps { Outcome::Jumped } else { Outcome::Taken(outcome) });
        // A mark waits until its version is reached, or the key would be left with a version that has no content.
        if erased <= state.erased || erased > state.key.version() {
            return step;
        }
        state.erased = erased;
        state.key.dead.retain(|letter| !is_erased(*letter, erased));
        if step.changed { step } else { Step::changed(Outcome::Erased) }
    }

    /// Takes `event` as if it were its key's first. What is parked up to it is passed over, and a store loads all that
    /// is parked for this step.
    fn start_again(&self, state: &mut State, event: Head) -> Step<replica::Outcome, Head> {
        while let Some((&passed, _)) = state.key.parked.first_key_value().filter(|(it, _)| **it <= event.version) {
            state.unpark(passed);
            state.discarded.push(passed);
        }
        state.key.latest = None;
        replica::Replica { first: event.version, ..self.0 }.step(&mut state.key, &replica::Input::Event(event))
    }

    /// Whether an arriving version could be one that is parked. A store loads each of those first.
    pub fn may_be_parked(state: &State, arriving: Version) -> bool {
        Some(arriving) > state.key.version()
    }

    /// Then it loads the parked versions that the `arriving` ones can release. `read` gives up to `chunk` of them, in
    /// order, from a version on. A key may have any number parked, and a step that releases none reads none.
    pub fn load_parked<E>(
        &self,
        state: &mut State,
        arriving: &BTreeSet<Version>,
        chunk: usize,
        mut read: impl FnMut(Version) -> Result<Vec<Link>, E>,
    ) -> Result<(), E> {
        let mut unread = self.0.next(&state.key);
        let mut reach = replica::Replica::first_missing(&state.key, unread, arriving);
        let releases = reach > unread;
        while releases && reach >= unread {
            let links = read(reach)?;
            links.iter().for_each(|link| state.park(*link));
            let Some(last) = links.last().filter(|_| links.len() == chunk) else { break };
            unread = last.head.version.next();
            reach = replica::Replica::first_missing(&state.key, reach, arriving);
        }
        Ok(())
    }
}

fn is_erased(letter: Letter, mark: Option<Version>) -> bool {
    matches!(letter, Letter::Version(version) if Some(version) < mark)
}

/// Of the parked versions that `event` is about to release, the first that was written on another history goes. That
/// leaves a gap, which repair fills with the owner's version of that number.
fn discard_forked_successor(state: &mut State, event: Link) {
    let mut tip = event;
    while let Some(parked) = state.parked(tip.head.version.next()) {
        if !parked.continues(tip.chain) {
            state.discarded.push(parked.head.version);
            return state.unpark(parked.head.version);
        }
        tip = parked;
    }
}

impl Machine for Replica {
    type State = State;
    type Input = Input;
    type Outcome = Outcome;
    /// Each version applied, in order, for the replica's readers.
    type Message = Head;

    fn step(&self, state: &mut State, input: &Input) -> Step<Outcome, Head> {
        self.step_with(state, input, |key, input| self.0.step(key, input))
    }
}
