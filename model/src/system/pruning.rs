//! Removes from the network the messages that can no longer change anything, which are called dead.
//!
//! No rule is consulted but the scenario's own, which may be flawed. Each row is first run against every message that
//! could ever reach it, in any order, which gives all of its possible futures and some impossible ones. A message is
//! dead if it causes no commit in any future of its row, and whatever it could be answered with is dead too.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Memo, MessageId, RowId, State, System, World};

/// A variant may give a row infinitely many futures. Past this many turns, or this many commits one after another, the
/// search goes without this reduction.
const MAX_TURNS: usize = 200_000;
const MAX_COMMITS: usize = 100;
/// How long a chain of answers is followed. The message that starts a longer one counts as alive.
const MAX_ANSWERS: usize = 3;

pub(super) struct Futures {
    /// The rows that one commit can turn a slot's row into.
    successors: FxHashMap<(usize, RowId), Vec<RowId>>,
    /// All that a message could be answered with from this row on, or `None` if it could cause a commit or a breach.
    answers: Memo<(RowId, MessageId), Option<Vec<MessageId>>>,
    /// Whether some message causes no commit under a rule that the variant has changed.
    has_pruned_a_flaw: AtomicBool,
}

impl Futures {
    pub fn of<W: World>(system: &System<W>) -> Option<Self> {
        // A blind write can take a row back to its past.
        if !system.reductions.dead_messages || system.variant.is_blind() || system.world.is_too_large_to_prune() {
            return None;
        }
        let mut closure = Closure::default();
        for (slot, &row) in system.initial().rows.iter().enumerate() {
            closure.slots.push(<_>::default());
            closure.add_row(system, slot, row, 0);
        }
        system
            .world
            .environment_messages()
            .iter()
            .for_each(|message| closure.add_message(system, system.message_id(message)));
        while let Some((row, message)) = closure.untried.pop() {
            let commits = closure.commits[&row];
            if system.turns.count() + closure.untried.len() > MAX_TURNS || commits > MAX_COMMITS {
                return None;
            }
            for turn in system.turns_for(row, message).iter().map(|&turn| system.turn(turn)) {
                closure.add_row(system, turn.slot, turn.after, commits + 1);
                turn.sends.iter().for_each(|&sent| closure.add_message(system, sent));
                let successors = closure.successors.entry((turn.slot, row)).or_default();
                if !successors.contains(&turn.after) {
                    successors.push(turn.after);
                }
            }
        }
        Some(Self {
            successors: closure.successors,
            answers: Memo::default(),
            has_pruned_a_flaw: AtomicBool::new(false),
        })
    }

    fn answers<W: World>(
        &self,
        system: &System<W>,
        slot: usize,
        row: RowId,
        message: MessageId,
    ) -> Option<&[MessageId]> {
        let search = || {
            let (mut seen, mut stack, mut answers) = (FxHashSet::from_iter([row]), vec![row], FxHashSet::default());
            let mut is_flawed = false;
            while let Some(row) = stack.pop() {
                for turn in system.turns_for(row, message).iter().map(|&turn| system.turn(turn)) {
                    if turn.commit_at().is_some() || turn.breach.is_some() {
                        return None;
                    }
                    answers.extend(&turn.sends);
                    is_flawed |= turn.flawed;
                }
                stack.extend(self.successors.get(&(slot, row))?.iter().filter(|&&next| seen.insert(next)));
            }
            self.has_pruned_a_flaw.fetch_or(is_flawed, Relaxed);
            Some(answers.into_iter().collect())
        };
        self.answers.get(&(row, message), search).as_deref()
    }

    fn is_dead<W: World>(&self, system: &System<W>, state: &State<W>, message: MessageId, depth: usize) -> bool {
        if let Some(matters) = W::is_relevant(system, state, message) {
            return !matters;
        }
        let Some(slot) = system.address(message).slot.filter(|_| depth < MAX_ANSWERS) else { return false };
        let answers = self.answers(system, slot, state.rows[slot], message);
        answers.is_some_and(|answers| answers.iter().all(|&answer| self.is_dead(system, state, answer, depth + 1)))
    }
}

/// The rows and the messages found so far for each slot, and the pairs of them that have not been run.
#[derive(Default)]
struct Closure {
    slots: Vec<(Vec<RowId>, FxHashSet<MessageId>)>,
    successors: FxHashMap<(usize, RowId), Vec<RowId>>,
    /// How many commits it took to reach each row the first time.
    commits: FxHashMap<RowId, usize>,
    untried: Vec<(RowId, MessageId)>,
}

impl Closure {
    fn add_row<W: World>(&mut self, system: &System<W>, slot: usize, row: RowId, commits: usize) {
        if self.successors.contains_key(&(slot, row)) {
            return;
        }
        self.successors.insert((slot, row), Vec::new());
        self.commits.entry(row).or_insert(commits);
        let (rows, messages) = &mut self.slots[slot];
        rows.push(row);
        self.untried.extend(messages.iter().map(|&message| (row, message)));
        // An external input is tried only on the row that offers it. Otherwise a client's writes would add rows for ever.
        for input in system.world.external_inputs(slot, system.row(row)) {
            self.untried.push((row, system.message_id(&input)));
        }
    }

    fn add_message<W: World>(&mut self, system: &System<W>, message: MessageId) {
        let Some(slot) = system.address(message).slot else { return };
        let (rows, messages) = &mut self.slots[slot];
        if messages.insert(message) {
            self.untried.extend(rows.iter().map(|&row| (row, message)));
        }
    }
}

impl<W: World> System<W> {
    /// A variant that ignores a message makes it dead. That variant has acted, though no step of the search shows it.
    pub fn has_pruned_a_flaw(&self) -> bool {
        self.futures.as_ref().is_some_and(|futures| futures.has_pruned_a_flaw.load(Relaxed))
    }

    /// Removes the dead messages about one subject, or about any.
    pub(super) fn prune(&self, state: &mut State<W>, subject: Option<usize>) {
        let Some(futures) = &self.futures else { return };
        for index in (0..state.network.len()).rev() {
            let message = state.network[index];
            if (subject.is_none() || self.address(message).subject == subject)
                && futures.is_dead(self, state, message, 0)
            {
                state.network.remove(index);
            }
        }
    }
}
