//! The return of a committed order: one more decision, which is stored and then resent until all have answered.

use alloc::collections::BTreeSet;

use super::coordinator::Outcome::{Acknowledged, Contradicted, Duplicate, Resent, TooEarly, TooLate, Unknown};
use super::coordinator::{FIRST_RESEND, Turn};
use super::order_book::Outcome::{self, Basic};
use super::order_book::{Message, State, Step};
use super::{Decision, FullRequest, Order, Phase, Remarks};
use crate::Name;
use crate::turn::Timer;

/// `able` are the participants that understand a return. It needs all of the order's, or it would not be atomic.
pub(super) fn start(turn: &Turn<'_>, State { order, remarks }: &mut State, able: &BTreeSet<Name>) -> Step {
    let Some(order) = order else { return Step::unchanged(Basic(Unknown)) };
    match order.phase {
        Phase::Reserving | Phase::Held | Phase::Committing => Step::unchanged(Basic(TooEarly)),
        Phase::Aborting | Phase::Aborted => Step::unchanged(Basic(TooLate)),
        Phase::Committed if remarks.unreturned.is_some() => Step::unchanged(Basic(Duplicate)),
        Phase::Committed if remarks.cannot_return(order, able).next().is_some() => {
            Step::unchanged(Outcome::Unreturnable)
        }
        Phase::Committed => begin(turn, order, remarks),
    }
}

/// A participant has heard of the return, so every participant had answered the commit.
pub(super) fn recover(turn: &Turn<'_>, State { order, remarks }: &mut State) -> Step {
    match order {
        Some(order) if order.phase.decision() == Some(Decision::Commit) && remarks.unreturned.is_none() => {
            order.parts.iter_mut().for_each(|part| part.done = true);
            order.phase = Phase::Committed;
            remarks.contradicted_by.clear();
            begin(turn, order, remarks)
        }
        Some(_) => Step::unchanged(Basic(Duplicate)),
        None => Step::unchanged(Basic(Unknown)),
    }
}

fn begin(turn: &Turn<'_>, order: &Order, remarks: &mut Remarks) -> Step {
    remarks.unreturned = Some(order.parts.iter().map(|part| part.participant.clone()).collect());
    Step::changed(Outcome::Returning).send(requests(turn, remarks)).timer(Timer::Set(turn.now + FIRST_RESEND))
}

pub(super) fn resend(turn: &Turn<'_>, order: &Order, remarks: &Remarks) -> Step {
    Step::unchanged(Basic(Resent)).send(requests(turn, remarks)).timer(Timer::Set(turn.now + turn.pause(order)))
}

fn requests(turn: &Turn<'_>, remarks: &Remarks) -> impl Iterator<Item = Message> {
    let request = FullRequest::Return(turn.id.clone(), turn.database.clone());
    remarks.unreturned.iter().flatten().map(move |name| Message::Request(name.clone(), request.clone()))
}

pub(super) fn acknowledge(State { order, remarks }: &mut State, from: &Name) -> Step {
    if order.is_none() {
        return Step::unchanged(Basic(Unknown));
    }
    if !remarks.unreturned.as_mut().is_some_and(|unreturned| unreturned.remove(from)) {
        return Step::unchanged(Basic(Duplicate));
    }
    remarks.contradicted_by.remove(from);
    match remarks.is_returning() {
        true => Step::changed(Basic(Acknowledged)),
        false => Step::changed(Outcome::Returned).timer(Timer::Clear),
    }
}

pub(super) fn contradict(remarks: &mut Remarks, from: &Name) -> Step {
    let is_awaited = remarks.unreturned.iter().flatten().any(|name| name == from);
    let changed = is_awaited && remarks.contradicted_by.insert(from.clone());
    Step { changed, ..Step::unchanged(Basic(Contradicted)) }
}

/// An operator gives up on the participants that contradict the return. The order stays committed.
pub(super) fn overrule(remarks: &mut Remarks, decision: Decision) -> Step {
    if decision == Decision::Abort {
        return Step::unchanged(Basic(TooLate));
    }
    if remarks.unreturned.as_ref() != Some(&remarks.contradicted_by) {
        return Step::unchanged(Basic(TooEarly));
    }
    remarks.contradicted_by.clear();
    remarks.unreturned = Some(BTreeSet::new());
    remarks.overruled = true;
    Step::changed(Outcome::Returned).timer(Timer::Clear)
}
