//! What makes a step of the coordinator or of a participant `truthful` and `frugal`.

use std::time::Duration;

use inlockstep_protocol::reservation::order_book::{self, OrderBook};
use inlockstep_protocol::reservation::stock::{Status, Unit};
use inlockstep_protocol::reservation::stock_book::{self, StockBook};
use inlockstep_protocol::reservation::{Cause, Decision, Extras, HoldState, Reason, Terms, coordinator, participant};
use inlockstep_protocol::turn::Timer;

use super::LATE;
use crate::contracts::{self, FRUGAL, TRUTHFUL, first};
use crate::system::machines::Breach;
use crate::variant::Run;

/// An order that has been waiting for its whole `ttl` pauses at least this long between resends.
const LATE_PAUSE: Duration = Duration::from_secs(1);

fn decision(state: &order_book::State) -> Option<Decision> {
    state.order.as_ref()?.phase.decision()
}

/// The model's clients place every order with the same `terms` and extras.
pub(super) fn of_order(
    terms: (&Terms, &Extras),
    before: &order_book::State,
    input: &order_book::Input,
    run: &Run<OrderBook>,
) -> Option<Breach> {
    let is_hasty = input.now == LATE
        && run.step.outcome == order_book::Outcome::Basic(coordinator::Outcome::Resent)
        && matches!(run.step.timer, Timer::Set(due) if due < LATE + LATE_PAUSE);
    contracts::commit(run.step.changed, *before != run.state)
        .or(remarks(before, &run.state))
        .or(answer(terms, before, &input.signal, run))
        .or(first(FRUGAL, [(is_hasty, "an order that has waited long is sent again as often as a new one")]))
}

fn remarks(before: &order_book::State, after: &order_book::State) -> Option<Breach> {
    let is_awaited = |name| {
        decision(after).is_some() && after.order.iter().flat_map(|it| after.remarks.waits_for(it)).any(|it| it == name)
    };
    let (noted, remarks) = (&after.remarks.contradicted_by, &after.remarks);
    first(
        TRUTHFUL,
        [
            (remarks.doubtful && decision(after).is_some(), "a decided order is marked doubtful"),
            (
                remarks.cause.is_some() && decision(after) != Some(Decision::Abort),
                "an order that is not aborted has a cause",
            ),
            (!noted.iter().all(is_awaited), "a participant that owes no answer is said to contradict the order"),
            (
                before.remarks.contradicted_by.difference(noted).any(is_awaited),
                "a contradiction is forgotten while it stands",
            ),
        ],
    )
}

/// No store has them once recovery has had to make an order from a pruned hold, or such an order is pruned itself.
fn has_lost_terms(order_book::State { order, remarks, .. }: &order_book::State) -> bool {
    let mut parts = order.iter().flat_map(|order| &order.parts);
    remarks.pruned.is_some_and(|tombstone| tombstone.terms.is_none())
        || (remarks.rebuilt && parts.any(|part| part.units.as_ref().is_some_and(Vec::is_empty)))
}

fn answer(
    (terms, extras): (&Terms, &Extras),
    before: &order_book::State,
    signal: &order_book::Signal,
    Run { state: after, step, .. }: &Run<OrderBook>,
) -> Option<Breach> {
    use coordinator::Outcome::{Duplicate, Mismatch};
    use coordinator::Signal::{Inquiry, Place};
    use order_book::Outcome::{Basic, Recovered, Resolved, Undisputed};
    use order_book::Signal;

    let aborts = decision(after) == Some(Decision::Abort) && decision(before) != Some(Decision::Abort);
    let (cause, order) = (after.remarks.cause, after.order.as_ref());
    let is_inquiry = |signal: &Signal| matches!(signal, Signal::Basic(Inquiry(..)));
    let faults = match (signal, step.outcome) {
        (Signal::Erase, order_book::Outcome::Erased) | (Signal::Prune, order_book::Outcome::Pruned) => {
            let is_unfinished = before.order.as_ref().is_some_and(|it| !it.phase.is_final());
            vec![(is_unfinished || before.remarks.is_returning(), "an order is forgotten before it is finished")]
        }
        _ if is_inquiry(signal) || matches!(signal, Signal::Unadmitted(inner) if is_inquiry(inner)) => {
            let is_ruling = |message: &_| matches!(message, order_book::Message::Ruling(..));
            vec![(!step.messages.iter().any(is_ruling), "an inquiry gets no ruling")]
        }
        (Signal::Basic(Place(placed)), Basic(outcome)) if has_lost_terms(before) => {
            vec![(
                placed.terms == *terms && outcome != Duplicate,
                "a repeat of an order that has lost its terms is refused",
            )]
        }
        (Signal::Basic(Place(placed)), Basic(outcome @ (Duplicate | Mismatch))) => {
            vec![((placed.terms == *terms) != (outcome == Duplicate), "an order that is placed again is mistaken")]
        }
        (Signal::PlaceWith(placed, with), Basic(outcome @ (Duplicate | Mismatch))) => {
            let is_same = placed.terms == *terms && with == extras;
            vec![(is_same != (outcome == Duplicate), "an order that is placed again is mistaken")]
        }
        (Signal::ReplyWith(_, _, note), _) if aborts && order.is_some_and(|it| it.reason != Some(Reason::Expired)) => {
            let is_told = cause == Some(Cause::Refused) && after.remarks.detail == note.reason;
            vec![(note.reason.is_some() != is_told, "a client is not told the reason of a refusal")]
        }
        (Signal::Silence(silence), _) => {
            let is_news = before.remarks.silence.is_none() || silence.failure.is_some();
            let latest = if is_news { Some(silence) } else { before.remarks.silence.as_ref() };
            let is_noted = after.remarks.doubtful || after.remarks.silence.as_ref() == latest;
            vec![(!is_noted, "a client is not told why a vote is missing")]
        }
        (Signal::Resolve(wish, _), outcome @ (Basic(Duplicate) | Undisputed)) => {
            let is_met = decision(after) == Some(*wish);
            vec![(is_met == (outcome == Undisputed), "an operator is misled about how the order stands")]
        }
        (Signal::Resolve(..), Resolved) => {
            let was_contradicted = !before.remarks.contradicted_by.is_empty();
            vec![
                (aborts && cause != Some(Cause::Resolved), "an order that an operator has aborted does not say so"),
                (was_contradicted && order.is_some_and(|it| !it.phase.is_final()), "a resolved contradiction goes on"),
            ]
        }
        (Signal::Recover(evidence), outcome) => {
            let is_sold_out = order.is_some_and(|order| matches!(order.reason, Some(Reason::SoldOut { .. })));
            let has_ended = |name| evidence.holds.iter().any(|(at, hold)| at == name && hold.state != HoldState::Held);
            let mut parts = order.iter().flat_map(|order| &order.parts).filter(|_| outcome == Recovered);
            vec![
                (evidence.holds.is_empty() && before.order.is_none() && order.is_some(), "recovery invents an order"),
                (aborts && is_sold_out == (cause == Some(Cause::Recovered)), "recovery gives the wrong reason"),
                (parts.any(|part| part.done != has_ended(&part.participant)), "recovery mistakes who is done"),
            ]
        }
        (_, _) => Vec::new(),
    };
    first(TRUTHFUL, faults)
}

pub(super) fn of_stock(loaded: &stock_book::State, input: &stock_book::Input, run: &Run<StockBook>) -> Option<Breach> {
    use participant::Signal::{Retire, Return};
    use stock_book::{Outcome, Signal};

    let before = &loaded.basic;
    let (named, retires) = match &input.signal {
        Signal::Basic(Return { units, retire, .. }) => (Some(units.as_deref().unwrap_or_default()), *retire),
        signal => (None, matches!(signal, Signal::Basic(Retire(..)))),
    };
    let grants = || before.hold.iter().flat_map(|hold| &hold.grants);
    let is_ambiguous =
        named.into_iter().flatten().any(|unit| grants().filter(|it| it.units.contains(unit)).count() > 1);
    let is_assigned = before.hold.as_ref().is_some_and(|hold| hold.state == HoldState::Assigned);
    let is_refused = run.step.outcome == Outcome::Basic(participant::Outcome::WrongState);

    let units = before.stock.pools.iter().flat_map(|(name, pool)| pool.units.iter().map(move |unit| (name, unit)));
    let mut fates = units.map(|(pool, (id, unit))| (unit, run.state.basic.stock.unit(pool, id)));
    let is_misplaced = |(before, after): (&Unit, Option<&Unit>)| match after {
        None => !before.retiring && !retires,
        Some(after) => (before.retiring || retires) && before.status != Status::Free && after.status == Status::Free,
    };
    let is_misjudged = match (&input.signal, loaded.adjustment) {
        (Signal::Adjust(_, _, add), Some(made)) => (made == *add) == (run.step.outcome == Outcome::Mismatch),
        (_, _) => false,
    };
    contracts::commit(run.step.changed, *loaded != run.state).or(first(
        TRUTHFUL,
        [
            (is_ambiguous != (run.step.outcome == Outcome::Ambiguous), "a return is called ambiguous or not, wrongly"),
            (named.is_some() && is_assigned && is_refused, "a return of assigned units is refused"),
            (fates.any(is_misplaced), "a unit leaves its pool or stays in it, against its operator's wish"),
            (is_misjudged, "an adjustment that is sent again is mistaken"),
        ],
    ))
}
