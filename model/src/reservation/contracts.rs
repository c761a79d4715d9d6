//! What makes a step of the coordinator or of a participant `truthful` and `frugal`.

use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::{self, Coordinator, State};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::stock::{Status, Unit};
use inlockstep_protocol::reservation::{
    AbortCode, Answer, Decision, Delay, Hold, HoldStage, HoldState, Order, Phase, Placement, Round, Stage, Stored,
    Terms,
};
use inlockstep_protocol::turn::Timer;

use super::{LATE, PRIVATE, id};
use crate::contracts::{self, FRUGAL, TRUTHFUL, first};
use crate::system::machines::Breach;
use crate::variant::Run;

/// An order that has been waiting for its whole `ttl` pauses at least this long between resends.
const LATE_PAUSE: Duration = Duration::from_secs(1);

fn live(state: &State) -> Option<&Order> {
    state.as_ref()?.live()
}

fn decision(state: &State) -> Option<Decision> {
    state.as_ref()?.decision()
}

/// The model's clients place every order with the same `placement`.
pub(super) fn of_order(
    placement: &Placement,
    before: &State,
    input: &coordinator::Input,
    run: &Run<Coordinator>,
) -> Option<Breach> {
    let is_hasty = input.now == LATE
        && run.step.outcome == coordinator::Outcome::Resent
        && matches!(run.step.timer, Timer::Set(due) if due < LATE + LATE_PAUSE);
    contracts::commit(run.step.changed, *before != run.state)
        .or(marks(run))
        .or(erasure(&input.signal))
        .or(contradictions(before, &run.state))
        .or(answer(&placement.terms, before, &input.signal, run))
        .or(first(FRUGAL, [(is_hasty, "an order that has waited long is sent again as often as a new one")]))
}

/// A message needs a mark that comes after all that it rests on, and nothing else is worth a commit.
fn marks(Run { step, repeats, .. }: &Run<Coordinator>) -> Option<Breach> {
    let needs_commit = !step.changed && !step.messages.is_empty();
    first(TRUTHFUL, [(needs_commit && !repeats, "a message would leave with an older mark than what it tells")])
        .or(first(FRUGAL, [(*repeats && !needs_commit, "a commit would be made for a mark that nobody needs")]))
}

/// An erasure reaches the inputs in the journal too.
fn erasure(signal: &coordinator::Signal) -> Option<Breach> {
    let coordinator::Signal::Place(placement) = signal else { return None };
    let (mut erased, mut unquoted) = (signal.clone(), signal.clone());
    placement.terms.metadata.as_ref()?;
    erased.erase(1);
    unquoted.erase_quotes(&[(id("prices"), id("k"), Version(2))]);
    first(TRUTHFUL, [(has_private(&erased) || unquoted == *signal, "an erased value would stay in the journal")])
}

fn contradictions(before: &State, after: &State) -> Option<Breach> {
    let round = |state| live(state).and_then(|order| order.stage.round().cloned()).unwrap_or_default();
    let (earlier, Round { waits_for, contradicted_by }) = (round(before).contradicted_by, round(after));
    let is_awaited = |name| waits_for.contains(name);
    let goes_on = before.as_ref().map(Stored::standing) == after.as_ref().map(Stored::standing);
    first(
        TRUTHFUL,
        [
            (
                !contradicted_by.iter().all(is_awaited),
                "a participant that owes no answer is said to contradict the order",
            ),
            (
                goes_on && earlier.difference(&contradicted_by).any(is_awaited),
                "a contradiction is forgotten while it stands",
            ),
        ],
    )
}

/// Whether an order that was placed with `own` terms should take `other` terms for a repeat, if any store can still tell.
fn is_repeat(own: &Terms, other: &Terms, stored: &Stored) -> Option<bool> {
    let without_data =
        |terms: &Terms| terms.lines.iter().map(|it| (it.pool.clone(), it.want.clone())).collect::<Vec<_>>();
    let (is_known, is_rebuilt) = match stored {
        Stored::Tombstone(tombstone) => (tombstone.terms.is_some(), false),
        Stored::Live(order) => {
            let has_lost_lines = order.parts.iter().any(|part| part.units.as_ref().is_some_and(Vec::is_empty));
            (
                order.placement.is_some()
                    && !has_lost_lines
                    && (order.rebuilt_without.is_none() || order.changes.revision == 0),
                order.rebuilt_without.is_some(),
            )
        }
    };
    match own == other {
        true => Some(true),
        false => is_known.then(|| (is_rebuilt || stored.is_erased()) && without_data(own) == without_data(other)),
    }
}

fn answer(
    terms: &Terms,
    before: &State,
    signal: &coordinator::Signal,
    Run { state: after, step, .. }: &Run<Coordinator>,
) -> Option<Breach> {
    use coordinator::Outcome::{Duplicate, Erased, Mismatch, Pruned, Recovered, Resolved, Undisputed, Unknown};
    use coordinator::Signal::{Erase, EraseQuotes, Inquiry, Place, Prune, Recover, Repeat, Reply, Resolve, Silence};

    let aborts = decision(after) == Some(Decision::Abort) && decision(before) != Some(Decision::Abort);
    let (was, stage) = (live(before).map(|order| &order.stage), live(after).map(|order| &order.stage));
    let reason = stage.and_then(Stage::reason);
    let code = reason.map(|reason| reason.code);
    let is_finished = before.as_ref().is_some_and(|order| order.standing().is_final());
    let is_mistaken = |other, outcome| {
        let is_repeat = before.as_ref().and_then(|stored| is_repeat(terms, other, stored));
        vec![(is_repeat.is_some_and(|it| it != (outcome == Duplicate)), "an order that is placed again is mistaken")]
    };
    let is_inquiry = |signal: &coordinator::Signal| matches!(signal, Inquiry(..) | coordinator::Signal::Notice(..));
    let faults = match (signal, step.outcome) {
        (Erase | Prune, outcome) => {
            let has_forgotten = |state: &State| {
                state.as_ref().is_some_and(|it| if *signal == Erase { it.is_erased() } else { it.live().is_none() })
            };
            let (is_due, is_done) = (is_finished || has_forgotten(before), has_forgotten(after));
            let is_told = matches!(outcome, Erased | Pruned | Duplicate);
            let has_hash = matches!(after, Some(Stored::Tombstone(it)) if it.terms != it.erased_terms);
            vec![
                (is_done != is_due || is_told != is_done, "an order is not forgotten just when it is finished"),
                (*signal == Erase && is_done && (has_hash || has_private(after)), "an erased order keeps a value"),
            ]
        }
        (EraseQuotes(erasures), _) => {
            let is_covered = erasures.iter().any(|(_, key, first_kept)| key.as_str() == "k" && first_kept.0 > 1);
            let is_quoted =
                |state| live(state).and_then(|it| it.placement.as_ref()).is_some_and(|it| has_private(&it.stamps));
            vec![(
                is_quoted(after) != (is_quoted(before) && !is_covered),
                "an erased record's value is kept, or another lost",
            )]
        }
        _ if is_inquiry(signal) || matches!(signal, coordinator::Signal::Unadmitted(inner) if is_inquiry(inner)) => {
            let is_ruling = |message: &_| matches!(message, coordinator::Message::Ruling(..));
            vec![(!step.messages.iter().any(is_ruling), "an inquiry gets no ruling")]
        }
        (Place(placed), outcome @ (Duplicate | Mismatch)) => is_mistaken(&placed.terms, outcome),
        (Repeat(other), outcome) => {
            let is_placed = before.as_ref().is_some_and(|it| it.live().is_none_or(|order| order.placement.is_some()));
            let known = (is_placed == (outcome == Unknown), "a repeat is mistaken about whether its order was placed");
            if is_placed { [vec![known], is_mistaken(other, outcome)].concat() } else { vec![known] }
        }
        (Reply(_, Answer::No(refusal)), _) if aborts && code != Some(AbortCode::Expired) => {
            let is_told = code == Some(AbortCode::Refused) && reason.is_some_and(|it| it.detail == refusal.reason);
            vec![(refusal.reason.is_some() != is_told, "a client is not told the reason of a refusal")]
        }
        (Silence(silence), _) => {
            let is_news = was == Some(&Stage::Reserving(None)) || silence.failure.is_some();
            let latest = if is_news { Some(&Stage::Reserving(Some(Delay::Silent(silence.clone())))) } else { was };
            vec![(stage != latest, "a client is not told why a vote is missing")]
        }
        (Resolve(wish, ..), outcome @ (Duplicate | Undisputed)) => {
            let is_met = decision(after) == Some(*wish);
            vec![(is_met == (outcome == Undisputed), "an operator is misled about how the order stands")]
        }
        (Resolve(..), Resolved) => {
            let goes_on = was.is_some_and(Stage::is_contradicted) && stage.is_some_and(Stage::is_contradicted);
            vec![
                (aborts && code != Some(AbortCode::Resolved), "an order that an operator has aborted does not say so"),
                (goes_on, "a resolved contradiction goes on"),
            ]
        }
        (Recover(evidence), outcome) => {
            let has_ended =
                |name: &Name| evidence.holds.iter().any(|(at, hold)| at == name && hold.state() != HoldState::Held);
            let is_mistaken =
                |order: &Order| order.participants().any(|at| has_ended(at) == order.waits_for().any(|it| it == at));
            let was_sold_out =
                evidence.holds.iter().any(|(_, hold)| matches!(hold.stage, HoldStage::Released(Some(_))));
            let is_held = |stage: Option<&Stage>| stage.is_some_and(|it| it.phase() == Phase::Held);
            vec![
                (evidence.holds.is_empty() && before.is_none() && after.is_some(), "recovery invents an order"),
                (aborts && was_sold_out != (code == Some(AbortCode::SoldOut)), "recovery gives the wrong reason"),
                (
                    outcome == Recovered && decision(before).is_none() && live(after).is_some_and(is_mistaken),
                    "recovery mistakes who is done",
                ),
                (
                    decision(after).is_none() && is_held(was) != is_held(stage),
                    "recovery changes an undecided order's state",
                ),
            ]
        }
        (_, _) => Vec::new(),
    };
    first(TRUTHFUL, faults)
}

fn has_private(stored: &impl std::fmt::Debug) -> bool {
    format!("{stored:?}").contains(PRIVATE.trim_matches('"'))
}

pub(super) fn of_stock(
    before: &participant::State,
    input: &participant::Input,
    run: &Run<Participant>,
) -> Option<Breach> {
    use participant::Outcome::{Ambiguous, Mismatch, WrongState};
    use participant::Signal::{Adjust, Retire, Return};

    let (named, retires) = match &input.signal {
        Return { units, retire, .. } => (Some(units.as_deref().unwrap_or_default()), *retire),
        signal => (None, matches!(signal, Retire(..))),
    };
    let grants = || before.hold.iter().flat_map(Hold::grants);
    let is_ambiguous =
        named.into_iter().flatten().any(|unit| grants().filter(|it| it.units().contains(unit)).count() > 1);
    let is_assigned = before.hold.as_ref().is_some_and(|hold| hold.state() == HoldState::Assigned);

    // A row that an order gives up leaves the stock, until its table offers it again.
    let pools = before.stock.pools.iter().filter(|(_, pool)| !pool.is_in_table);
    let units = pools.flat_map(|(name, pool)| pool.units().into_iter().flatten().map(move |unit| (name, unit)));
    let mut fates = units.map(|(pool, (id, unit))| (unit, run.state.stock.unit(pool, id)));
    let is_misplaced = |(before, after): (&Unit, Option<&Unit>)| match after {
        None => !before.retiring && !retires,
        Some(after) => (before.retiring || retires) && before.status != Status::Free && after.status == Status::Free,
    };
    let is_misjudged = match (&input.signal, before.adjustment) {
        (Adjust(_, _, add), Some(made)) => (made == *add) == (run.step.outcome == Mismatch),
        (Adjust(pool, _, add), None) => {
            let free = before.stock.pools.get(pool).and_then(|pool| pool.balance()).map(|balance| balance.free.max(0));
            free.is_some_and(|free| (free + add < 0) != (run.step.outcome == participant::Outcome::Short))
        }
        (_, _) => false,
    };
    let is_untold = run.step.outcome == participant::Outcome::Pruned && before.hold.iter().any(|hold| hold.unreported);
    contracts::commit(run.step.changed, *before != run.state).or(first(
        TRUTHFUL,
        [
            (is_ambiguous != (run.step.outcome == Ambiguous), "a return is called ambiguous or not, wrongly"),
            (named.is_some() && is_assigned && run.step.outcome == WrongState, "a return of assigned units is refused"),
            (fates.any(is_misplaced), "a unit leaves its pool or stays in it, against its operator's wish"),
            (is_misjudged, "an adjustment is mistaken"),
            (is_untold, "a hold is pruned before its coordinator has heard of its return"),
        ],
    ))
}
