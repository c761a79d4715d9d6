//! Runs stateright's own breadth-first checker, as a second opinion on safety.
//!
//! It uses none of our search, our keys or our symmetry. It runs on one thread, where it meets states in order of
//! depth, so its counterexamples are shortest too.

use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use stateright::{Checker, Model, Property};

use super::{Findings, Marks, Searchable, Target, enabled};
use crate::Cut;
use crate::limits::Budget;

const POLL_INTERVAL: Duration = Duration::from_millis(2);

pub(super) fn check<M: Searchable>(model: Arc<M>, target: Target, budget: &Budget) -> Findings {
    let max_states = budget.limits.max_states.get();
    let mut checker = Supervised { model, target, max_states, tally: Mutex::default() }.checker().spawn_bfs();
    let threads = checker.handles();
    while !threads.iter().all(JoinHandle::is_finished) {
        budget.progress.report(checker.unique_state_count());
        if let Some(cut) = budget.cut() {
            checker.model().tally().stop(Some(cut));
        }
        thread::sleep(POLL_INTERVAL);
    }
    threads.into_iter().for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));

    let supervised = checker.model();
    let tally = std::mem::replace(&mut *supervised.tally(), Tally { phase: Phase::Replaying, ..Tally::default() });
    let discoveries = checker.discoveries();
    let discovery = |property: &Property<_>| {
        let found = discoveries.get(property.name)?;
        // The first index is that of the initial state.
        let indexes = found.encode(supervised);
        let path = indexes.split('/').skip(1).map(|index| index.parse().expect("stateright writes numbers"));
        Some((path.collect::<Vec<usize>>(), found.last_state()))
    };
    let witness = |(witness, property)| {
        let (mut path, last) = discovery(property)?;
        path.extend(supervised.witnessing_action(last, witness));
        Some(path)
    };
    let properties = supervised.properties();
    let (safety, witnesses) = properties.split_at(target.properties);
    let violations: Vec<_> = safety.iter().map(|property| Some(discovery(property)?.0)).collect();
    Findings {
        // stateright may end the search by itself once every property is violated.
        exhausted: tally.phase == Phase::Searching && violations.iter().any(Option::is_none),
        violations,
        witnesses: witnesses.iter().enumerate().map(witness).collect(),
        saw_flaw: tally.saw_flaw,
        states: checker.unique_state_count(),
        transitions: tally.transitions,
        cut: if let Phase::Stopped(cut) = tally.phase { cut } else { None },
        ..Findings::default()
    }
}

/// The model, with a way to stop its search. stateright's own limits do not say whether they ended a search, and its
/// timeout does nothing on one thread.
struct Supervised<M> {
    model: Arc<M>,
    target: Target,
    max_states: usize,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    phase: Phase,
    violated: Marks,
    witnessed: Marks,
    saw_flaw: bool,
    expanded: usize,
    transitions: u64,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Searching,
    /// No state has any action, so the checker's queue runs empty. Without a limit, it is because the target is met.
    Stopped(Option<Cut>),
    /// The search is over, and stateright follows the paths that it found.
    Replaying,
}

impl Tally {
    fn stop(&mut self, cut: Option<Cut>) {
        if self.phase == Phase::Searching {
            self.phase = Phase::Stopped(cut);
        }
    }
}

impl<M: Searchable> Supervised<M> {
    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().expect("counting does not panic")
    }

    /// Asks `is_found` until its first yes, and says no from then on. stateright keeps a property's last discovery,
    /// and the first is the shortest.
    fn is_first(&self, found: fn(&mut Tally) -> &mut Marks, index: usize, is_found: impl FnOnce() -> bool) -> bool {
        let is_open = |tally: &mut Tally| tally.phase == Phase::Searching && *found(tally) & (1 << index) == 0;
        let is_wanted = is_open(&mut self.tally());
        let is_first = is_wanted && is_found();
        if is_first {
            *found(&mut self.tally()) |= 1 << index;
        }
        is_first
    }

    fn holds<const INDEX: usize>(&self, state: &M::State) -> bool {
        !self.is_first(|tally| &mut tally.violated, INDEX, || self.model.violated(state) & (1 << INDEX) != 0)
    }

    fn can_witness<const INDEX: usize>(&self, state: &M::State) -> bool {
        self.is_first(|tally| &mut tally.witnessed, INDEX, || self.witnessing_action(state, INDEX).is_some())
    }

    fn witnessing_action(&self, state: &M::State, witness: usize) -> Option<usize> {
        let reaches = |action| self.model.witnessed(state, action) & (1 << witness) != 0;
        enabled(&*self.model, state).into_iter().position(reaches)
    }
}

impl<M: Searchable> Model for Supervised<M> {
    type State = M::State;
    type Action = M::Action;

    fn init_states(&self) -> Vec<M::State> {
        self.model.init_states()
    }

    fn actions(&self, state: &M::State, actions: &mut Vec<M::Action>) {
        let mut tally = self.tally();
        tally.expanded += 1;
        if self.target.is_met(tally.violated, tally.expanded) {
            tally.stop(None);
        } else if tally.expanded > self.max_states {
            tally.stop(Some(Cut::MaxStates));
        }
        let is_stopped = matches!(tally.phase, Phase::Stopped(_));
        drop(tally);
        if !is_stopped {
            self.model.actions(state, actions);
        }
    }

    fn next_state(&self, state: &M::State, action: M::Action) -> Option<M::State> {
        let next = self.model.next_state(state, action)?;
        let is_flawed = self.target.has_variant && self.model.is_flawed(state, action, &next);
        let mut tally = self.tally();
        tally.transitions += 1;
        tally.saw_flaw |= is_flawed;
        Some(next)
    }

    /// The safety properties, and then the witnesses. A condition cannot capture anything, so each position has its own.
    fn properties(&self) -> Vec<Property<Self>> {
        macro_rules! by_position {
            ($($index:literal)*) => {(
                [$(Property::always(concat!("property ", $index), Self::holds::<$index>)),*],
                [$(Property::sometimes(concat!("witness ", $index), Self::can_witness::<$index>)),*],
            )};
        }
        let (safety, witnesses): ([_; Marks::BITS as usize], _) =
            by_position!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
        safety
            .into_iter()
            .take(self.target.properties)
            .chain(witnesses.into_iter().take(self.target.witnesses))
            .collect()
    }
}
