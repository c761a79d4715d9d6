//! What the rows for recovery, and for an operator's word, do to an order.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::effects::{State, Step, Turn, live};
use super::signal::{Outcome, Votes};
use crate::Name;
use crate::reservation::evidence::Evidence;
use crate::reservation::hold::Hold;
use crate::reservation::message::Decision;
use crate::reservation::order::{Order, Stored};
use crate::reservation::stage::{AbortCode, Phase, Round, Stage};

impl Turn<'_> {
    /// Decides the order as its holds show that it was decided, and else leaves it doubtful.
    pub(super) fn recover(&self, state: &mut State, evidence: &Evidence) -> Step {
        state.get_or_insert_with(|| Stored::Live(evidence.rebuild()));
        let order = live(state);
        evidence.mend_lines(order);
        let found = evidence.decision();
        let unaware =
            Round::of(order.participants().filter(|at| evidence.hold_at(at).and_then(Hold::decision) != found));
        match found {
            Some(Decision::Commit) => self.conclude(order, Ok(()), unaware, Outcome::Recovered),
            Some(Decision::Abort) => self.conclude(order, Err(evidence.abort_reason()), unaware, Outcome::Recovered),
            None => {
                let was_held = order.stage.phase() == Phase::Held;
                self.enter(order, Stage::Doubtful { was_held, unread: evidence.unread.clone() }, Outcome::Doubtful)
            }
        }
    }

    /// A committed order may have given something up since the backup.
    pub(super) fn recover_removals(&self, state: &mut State, evidence: &Evidence) -> Step {
        let order = live(state);
        let before = order.changes.clone();
        evidence.mend_removals(order);
        if order.changes == before { Step::unchanged(Outcome::Duplicate) } else { Step::changed(Outcome::Recovered) }
    }

    pub(super) fn resolve_doubt(&self, state: &mut State, decision: Decision) -> Step {
        let order = live(state);
        let decision = if decision == Decision::Commit { Ok(()) } else { Err(AbortCode::Resolved.alone()) };
        self.conclude(order, decision, Round::of(order.participants()), Outcome::Resolved)
    }

    /// Ends a commit or an abort as committed, without the participants that contradict it. Those that contradict an
    /// abort have kept their units.
    pub(super) fn force_commit(&self, state: &mut State, votes: &Votes) -> Step {
        let order = live(state);
        for name in overrule(order) {
            let part = order.join(&name);
            part.units = part.units.take().or_else(|| votes.get(&name).cloned());
        }
        self.conclude(order, Ok(()), Round::default(), Outcome::Resolved)
    }

    /// Ends a commit or an abort as aborted, and returns what is assigned at each participant that is `able` to take that.
    pub(super) fn force_abort(&self, state: &mut State, able: &BTreeSet<Name>) -> Step {
        let order = live(state);
        let (contradicting, was_abort) = (overrule(order), order.stage.reason().is_some());
        let assigned = order.participants().filter(|name| contradicting.contains(*name) == was_abort);
        let (round, unreturned) = assigned.cloned().partition::<Vec<_>, _>(|name| able.contains(name));
        order.unreturned.extend(unreturned);
        order.parts.iter_mut().for_each(|part| part.units = None);
        let reason = order.stage.reason().cloned().unwrap_or(AbortCode::Resolved.alone());
        self.enter(order, Stage::Undoing(reason, Round::of(round.iter())), Outcome::Resolved)
    }

    /// Ends a return or a refund without the participants that refuse it. The order still has what they have kept.
    pub(super) fn give_up_return(&self, state: &mut State) -> Step {
        let order = live(state);
        let refusers = overrule(order);
        if let Stage::Refunding(_, cuts) = &order.stage {
            let kept = order.lines().filter(|entry| refusers.contains(&entry.line.participant));
            let kept = kept.filter_map(|entry| Some((entry.number, entry.removed.without(cuts.get(&entry.number)?))));
            order.changes.removed.extend(kept.collect::<Vec<_>>());
        }
        order.unreturned.extend(refusers);
        let mut stage = order.stage.clone();
        stage.round_mut().into_iter().for_each(|round| *round = Round::default());
        self.enter(order, stage, Outcome::ReturnRefused)
    }
}

/// Marks the order as one whose holds may disagree with it, and gives the participants that contradict it.
fn overrule(order: &mut Order) -> BTreeSet<Name> {
    order.overruled = true;
    order.stage.round().map(|round| round.contradicted_by.clone()).unwrap_or_default()
}
