//! What reservation promises. The model checks these in every state, and the audit on a deployment's stores.
//!
//! Each looks at one order, unit or pool, so that an audit can stream through a store of any size.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::hold::{Hold, HoldState};
use super::holdings::Holdings;
use super::message::{Decision, are_units_of};
use super::order::{Order, Part, Stored};
use super::pool::{Balance, Counts, Unit};
use super::stage::{AbortCode, Phase, Standing};
use crate::{Name, OrderId, PoolName, Property, UnitId, Violation};

/// Each participant of an order, with its hold if it has one.
pub type Holds<'a> = [(&'a Name, Option<&'a Hold>)];

fn first_with<'a>(holds: &Holds<'a>, decision: Option<Decision>) -> Option<&'a Name> {
    holds.iter().find(|(_, hold)| hold.is_some_and(|hold| hold.decision() == decision)).map(|(name, _)| *name)
}

/// No order is assigned at one participant and released at another, and what the client is told is what happened.
///
/// `told` is the order as a client was shown it, or could have been, at any time up to the reading of `holds`.
pub fn atomic(id: &OrderId, told: Option<&Stored>, holds: &Holds<'_>) -> Result<(), Violation> {
    let (assigned, released) = (first_with(holds, Some(Decision::Commit)), first_with(holds, Some(Decision::Abort)));
    let fault = match (told.and_then(Stored::decision), assigned, released) {
        (_, Some(assigned), Some(released)) => Some(format!("is assigned at {assigned} and released at {released}")),
        (Some(Decision::Commit), _, Some(at)) => Some(format!("is decided as commit, but {at} has released its units")),
        (Some(Decision::Abort), Some(at), _) => Some(format!("is decided as abort, but {at} has assigned its units")),
        _ => told.and_then(Stored::live).and_then(|order| holds.iter().find_map(|(at, hold)| misfit(order, at, *hold))),
    };
    fault.map_or(Ok(()), |fault| Property::Atomic.broken(id, format_args!("order {id} {fault}")))
}

/// How a participant's hold differs from what its order says of it. A tombstone has nothing left to compare.
fn misfit(order: &Order, at: &Name, hold: Option<&Hold>) -> Option<String> {
    let part = order.part(at).filter(|_| !hold.is_some_and(Hold::is_pruned))?;
    let is_committed = order.stage.phase() == Phase::Committed;
    let Some(hold) = hold.filter(|hold| !is_committed || hold.state() != HoldState::Held) else {
        return is_committed.then(|| format!("is committed, but {at} has assigned it nothing"));
    };
    let is_awaited = order.waits_for().any(|it| it == at);
    let is_as_placed = order.changes.revision == 0 && hold.revision == 0;
    if is_as_placed && is_committed && part.units != Some(hold.vote().units) {
        Some(format!("is committed with other units than {at} has assigned it"))
    } else if is_as_placed
        && part.units.is_some()
        && !hold.grants().is_empty()
        && !hold.vote().has_amounts_of(&order.items(at))
    {
        Some(format!("has other amounts at {at} than it asked for"))
    } else if order.is_back_at(at) && (hold.state() != HoldState::Returned || hold.holdings() != Holdings::default()) {
        Some(format!("counts as returned at {at}, which has not taken everything back"))
    } else if is_committed && !is_awaited && !hold.holdings().is_within(&order.holdings(at)) {
        Some(format!("has more at {at} than it shows"))
    } else {
        None
    }
}

/// The part of `atomic` that makes a change all or nothing. A hold has all that its undecided order has, and once the
/// order waits for no change, and the hold has no return to tell of, it has no more.
///
/// A hold grows and shrinks, so this is only true of an order and a hold at the same moment.
pub fn atomic_change(id: &OrderId, order: &Order, at: &Name, hold: &Hold) -> Result<(), Violation> {
    let broken = |detail| Property::Atomic.broken(id, format_args!("order {id} {detail}"));
    let (shown, has) = (order.holdings(at), hold.holdings());
    match order.stage.standing() {
        _ if !order.knows_units(at) => Ok(()),
        Standing::Held | Standing::Growing | Standing::Shrinking if !shown.is_within(&has) => {
            broken(format!("is held, and {at} no longer holds all of its lines"))
        }
        Standing::Held | Standing::Committing | Standing::Committed if !hold.unreported && shown != has => {
            broken(format!("is {}, and its lines are not what it has at {at}", order.stage.phase()))
        }
        _ => Ok(()),
    }
}

/// The part of `atomic` that needs no hold: an order that is decided as commit has, from each participant, the units
/// that it asked for there.
pub fn atomic_units(id: &OrderId, order: &Order) -> Result<(), Violation> {
    let is_as_placed = order.stage.standing().decision() == Some(Decision::Commit) && order.changes.revision == 0;
    for Part { participant: at, units, .. } in order.parts.iter().filter(|_| is_as_placed) {
        if units.as_ref().is_some_and(|units| !units.is_empty() && !are_units_of(&order.items(at), units)) {
            let detail = format_args!("order {id} is decided as commit with other units than it asked of {at}");
            return Property::Atomic.broken(id, detail);
        }
    }
    Ok(())
}

/// The part of `atomic` that makes a return all or nothing: once a participant has had it, the coordinator has stored
/// it, and so tells the others. `order` was read after `hold`.
pub fn atomic_return(id: &OrderId, at: &Name, hold: &Hold, order: Option<&Stored>) -> Result<(), Violation> {
    if hold.is_recalled() && !order.is_some_and(|order| order.standing().has_return()) {
        let detail = format_args!("order {id} was returned at {at}, and its coordinator knows of no return");
        return Property::Atomic.broken(id, detail);
    }
    Ok(())
}

/// A unit belongs to at most one order: the `claims` of holds on it are the one order that the unit names, or none.
pub fn exclusive_unit(pool: &PoolName, id: &UnitId, unit: Option<&Unit>, claims: &[&OrderId]) -> Result<(), Violation> {
    let broken = |detail| Property::Exclusive.broken(id, format_args!("unit {id} of pool {pool} {detail}"));
    match (unit.and_then(|unit| unit.status.order()), claims) {
        (_, [first, second, ..]) => broken(format!("belongs to both order {first} and order {second}")),
        (Some(named), [claim]) if named != *claim => broken(format!("belongs to both order {claim} and order {named}")),
        (None, [claim]) => broken(format!("belongs to order {claim}, but its pool does not keep it for that order")),
        (Some(named), []) => broken(format!("is kept for order {named}, whose hold does not have it")),
        (Some(_), [_]) | (None, []) => Ok(()),
    }
}

/// An order has no more units at a participant than it asked for there.
pub fn exclusive_order(id: &OrderId, participant: &Name, asked: u64, has: u64) -> Result<(), Violation> {
    if has > asked {
        return Property::Exclusive
            .broken(id, format_args!("order {id} has {has} units at {participant}, and asked for {asked}"));
    }
    Ok(())
}

/// In each pool, free + held + assigned = stocked − retired.
pub fn conserved(pool: &PoolName, counts: Counts, stocked: u64, retired: u64) -> Result<(), Violation> {
    let Counts { free, held, assigned } = counts;
    if stocked.checked_sub(retired) != Some(free + held + assigned) {
        return Property::Conserved.broken(
            pool,
            format_args!(
                "pool {pool} has {free} free, {held} held and {assigned} assigned units, \
                 but {stocked} were stocked and {retired} retired"
            ),
        );
    }
    Ok(())
}

/// `exclusive` for a counted pool: it keeps for orders just what their holds have `held` and `assigned`.
pub fn exclusive_amounts(name: &PoolName, pool: Balance, held: u64, assigned: u64) -> Result<(), Violation> {
    if (pool.held, pool.assigned) != (held, assigned) {
        return Property::Exclusive.broken(
            name,
            format_args!(
                "pool {name} keeps {} held and {} assigned, but its holds have {held} held and {assigned} assigned",
                pool.held, pool.assigned
            ),
        );
    }
    Ok(())
}

/// `conserved` for a counted pool, whose adjustments have `added` so much when each is counted once.
pub fn conserved_amounts(
    name: &PoolName,
    Balance { free, held, assigned }: Balance,
    (stocked, retired): (u64, u64),
    added: u64,
) -> Result<(), Violation> {
    let broken = |detail| Property::Conserved.broken(name, format_args!("pool {name} {detail}"));
    if i128::from(free) + i128::from(held) + i128::from(assigned) != i128::from(stocked) - i128::from(retired) {
        return broken(format!(
            "has {free} free, {held} held and {assigned} assigned, but {stocked} were stocked and {retired} retired"
        ));
    }
    if stocked != added {
        return broken(format!("was stocked with {stocked}, but its adjustments add {added}"));
    }
    Ok(())
}

/// A stored decision never changes, and commit needs a yes from every participant.
///
/// `earlier` is a decision known to have been stored before `order` was read.
pub fn decided_once(id: &OrderId, earlier: Option<Decision>, order: Option<&Stored>) -> Result<(), Violation> {
    let decision = order.and_then(Stored::decision);
    match (earlier, decision, order.and_then(|order| order.live()?.unvoted().next())) {
        (Some(earlier), _, _) if decision != Some(earlier) => {
            let now = order.map_or("unknown", |order| order.phase().name());
            Property::DecidedOnce.broken(id, format_args!("order {id} was decided as {earlier}, and is now {now}"))
        }
        (_, Some(Decision::Commit), Some(silent)) => Property::DecidedOnce
            .broken(id, format_args!("order {id} is decided as commit without a yes from {silent}")),
        _ => Ok(()),
    }
}

/// The part of `atomic` that outlasts a restore: an order ends as its client was `told`, and with the same units as far as
/// any store still knows them.
pub fn kept_word(id: &OrderId, told: &Stored, order: Option<&Stored>) -> Result<(), Violation> {
    let broken = |detail| Property::Atomic.broken(id, format_args!("a client was told that order {id} {detail}"));
    let (Some(said), Some(order)) = (told.decision(), order) else { return Ok(()) };
    let has_units = |order: &&Order| order.participants().all(|at| order.knows_units(at));
    let granted = |order: &Order| order.lines().map(|entry| entry.granted.to_vec()).collect::<Vec<_>>();
    match (order.decision(), told.live().zip(order.live().filter(has_units))) {
        (Some(decision), _) if decision != said => {
            broken(format!("is decided as {said}, and it is now {}", order.phase()))
        }
        (Some(Decision::Commit), Some((told, order)))
            if told.changes.revision == 0 && granted(told) != granted(order) =>
        {
            broken("has other units than it has now".into())
        }
        (_, _) => Ok(()),
    }
}

/// Where no deadline or cancel aborts an order, like orders commit until the orders or a pool run out.
///
/// `orders` are all that compete, and `room` is how many of them the smallest pool can serve.
pub fn sells_out(orders: &[Option<&Stored>], room: usize) -> Result<(), Violation> {
    let mut committed = 0;
    for order in orders {
        let code = order.and_then(|order| order.live()?.stage.reason()).map(|reason| reason.code);
        match (order.and_then(Stored::decision), code) {
            (Some(Decision::Commit), _) => committed += 1,
            (_, Some(AbortCode::SoldOut)) => {}
            (_, _) => return Ok(()),
        }
    }
    let (placed, possible) = (orders.len(), orders.len().min(room));
    if committed < possible {
        return Property::SellsOut.broken(
            "all orders",
            format_args!("{committed} of {placed} orders commit and the rest are sold out, though the stock could serve {possible}"),
        );
    }
    Ok(())
}

/// The goal of `settles` for one order: it has ended, so has its return, none of its units is held, and it has heard
/// of every return at a participant.
pub fn settled(id: &OrderId, order: Option<&Stored>, holds: &Holds<'_>) -> Result<(), Violation> {
    match (order.map(Stored::standing), first_with(holds, None)) {
        (_, Some(at)) => Property::Settles.broken(id, format_args!("{at} keeps holding units for order {id}")),
        (Some(stage), None) if !stage.is_final() => {
            Property::Settles.broken(id, format_args!("order {id} stays {stage}"))
        }
        (Some(_), None) if holds.iter().any(|(_, hold)| hold.is_some_and(|hold| hold.unreported)) => {
            Property::Settles.broken(id, format_args!("order {id} never hears of a return"))
        }
        (_, None) => Ok(()),
    }
}
