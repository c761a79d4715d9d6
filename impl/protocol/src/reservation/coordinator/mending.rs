//! What the rows for recovery, and for an operator's word, do to an order.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::effects::{State, Step, Turn, live};
use super::signal::{Outcome, Votes};
use crate::Name;
use crate::reservation::change::Fate;
use crate::reservation::evidence::Evidence;
use crate::reservation::hold::Hold;
use crate::reservation::message::{Decision, Vote};
use crate::reservation::order::{Order, Part, Stored};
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
        let step = match found {
            Some(Decision::Commit) => self.conclude(order, Ok(()), unaware, Outcome::Recovered),
            Some(Decision::Abort) => self.conclude(order, Err(evidence.abort_reason()), unaware, Outcome::Recovered),
            None => {
                let was_held = order.stage.phase() == Phase::Held;
                self.enter(order, Stage::Doubtful { was_held, unread: evidence.unread.clone() }, Outcome::Doubtful)
            }
        };
        self.dispute(order, evidence).unwrap_or(step)
    }

    /// A committed order may have given something up since the backup. And a store that has gone back may have decided
    /// anew, even on lines that a forgotten change has added to, or sold again.
    pub(super) fn compare(&self, state: &mut State, evidence: &Evidence) -> Step {
        let order = live(state);
        let before = order.changes.clone();
        if order.stage.reason().is_none() {
            evidence.mend_removals(order);
            evidence.mend_additions(order, |hold| hold.revision > before.revision);
        }
        let changed = order.changes != before;
        let step = if changed { Step::changed(Outcome::Recovered) } else { Step::unchanged(Outcome::Duplicate) };
        self.dispute(order, evidence).unwrap_or(step)
    }

    /// Only its client knows whether the refund that is under way is one of those that were lost, so it is not made. Nor
    /// is any later one there, since their ids are lost too.
    pub(super) fn learn_refunds(&self, state: &mut State, from: &Name, vote: &Vote) -> Step {
        let order = live(state);
        order.changes.give_up(&order.forgotten_refunds(from, vote));
        order.changes.revision = vote.revision;
        order.join(from).is_doubted = true;
        Step { changed: true, ..self.contradict(state, from) }
    }

    /// Makes a decided order wait for the participants whose holds contradict it, unless it does so already. It is then
    /// listed until they are recovered or an operator resolves it.
    fn dispute(&self, order: &mut Order, evidence: &Evidence) -> Option<Step> {
        let mut round = order.stage.round().cloned().unwrap_or_default();
        let contradicting = evidence.contradicting(order);
        if contradicting.is_subset(&round.contradicted_by) {
            return None;
        }
        // An abort that came ahead of its forgotten order has told nobody.
        let untold: Vec<_> = evidence.participants().into_iter().filter(|name| order.part(name).is_none()).collect();
        order.parts.extend(untold.iter().map(|name| Part::new(name.clone(), None)));
        let waits_for =
            |name: &&Name| round.waits_for.contains(name) || contradicting.contains(*name) || untold.contains(name);
        round.waits_for = order.participants().filter(waits_for).cloned().collect();
        round.contradicted_by.extend(contradicting);
        let stage = match order.stage.reason() {
            Some(reason) => Stage::Aborting(reason.clone(), round),
            None => Stage::Committing(round),
        };
        Some(self.enter(order, stage, Outcome::Contradicted))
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
            let refund = order.changes.list.iter_mut().rfind(|amendment| !amendment.change.remove.is_empty());
            refund
                .into_iter()
                .zip(&refusers)
                .for_each(|(it, by)| it.fate = Fate::Refused(AbortCode::Resolved.at(by, None, None)));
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
