//! How an operator ends an order that is doubtful or contradicted.

use alloc::vec::Vec;

use super::coordinator::{self, Turn};
use super::order_book::{Outcome, State, Step, Votes, lift};
use super::{Cause, Decision, Order, Phase, Reason, Remarks, returns};

pub(super) fn resolve(
    turn: &Turn<'_>,
    State { order, remarks }: &mut State,
    decision: Decision,
    votes: &Votes,
) -> Step {
    use coordinator::Outcome::{Duplicate, TooEarly, Unknown};

    let unchanged = |outcome| Step::unchanged(Outcome::Basic(outcome));
    let Some(order) = order else { return unchanged(Unknown) };
    if remarks.doubtful {
        // Without a yes from everyone the order was never committed, whatever the operator believes.
        let may_have_voted = |name| remarks.unread.contains(name);
        let mut silent = order.parts.iter().filter(|part| part.units.is_none());
        if decision == Decision::Commit && !silent.all(|part| may_have_voted(&part.participant)) {
            return unchanged(TooEarly);
        }
    } else if remarks.contradicted_by.is_empty() {
        let is_repeat = order.phase.decision() == Some(decision);
        return if is_repeat { unchanged(Duplicate) } else { Step::unchanged(Outcome::Undisputed) };
    } else if remarks.is_returning() {
        return returns::overrule(remarks, decision);
    } else if order.waits_for().any(|name| !remarks.contradicted_by.contains(name)) {
        // A participant that has yet to answer may still be holding units.
        return unchanged(TooEarly);
    } else {
        overrule(order, remarks, votes);
    }
    remarks.doubtful = false;
    if order.phase.decision() != Some(decision) {
        remarks.cause = (decision == Decision::Abort).then_some(Cause::Resolved);
    }
    conclude(turn, order, decision, Reason::Cancelled, Outcome::Resolved)
}

/// Gives up on the participants that contradict the order. Those that contradict an abort have kept their units.
fn overrule(order: &mut Order, remarks: &mut Remarks, votes: &Votes) {
    for part in order.parts.iter_mut().filter(|part| !part.done) {
        part.done = true;
        part.units = part.units.take().or_else(|| votes.get(&part.participant).cloned());
    }
    remarks.contradicted_by.clear();
    remarks.overruled = true;
}

/// Gives an order a decision that its votes did not make, and tells the participants that are not done.
pub(super) fn conclude(turn: &Turn<'_>, order: &mut Order, decision: Decision, why: Reason, outcome: Outcome) -> Step {
    let is_done = order.parts.iter().all(|part| part.done);
    let phase = match decision {
        Decision::Commit => {
            order.reason = None;
            // Units that no store knows are shown as none, and never guessed.
            order.parts.iter_mut().for_each(|part| part.units = part.units.take().or(Some(Vec::new())));
            if is_done { Phase::Committed } else { Phase::Committing }
        }
        Decision::Abort => {
            order.reason.get_or_insert(why);
            order.parts.iter_mut().for_each(|part| part.units = None);
            if is_done { Phase::Aborted } else { Phase::Aborting }
        }
    };
    lift(turn.enter(order, phase, coordinator::Outcome::Finished)).map(|_| outcome)
}
