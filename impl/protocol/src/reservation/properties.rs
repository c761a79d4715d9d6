//! What reservation promises. The model checks these in every state, and the audit on a deployment's stores.
//!
//! Each looks at one order, unit or pool, so that an audit can stream through a store of any size.

use super::counted::{CountedPool, HoldRemarks};
use super::stock::{Counts, Unit};
use super::{Answer, Decision, Hold, HoldState, Order, Phase, Reason, Remarks, Want};
use crate::{Name, OrderId, PoolName, Property, UnitId, Violation};

/// Each participant of an order, with its hold if it has one.
pub type Holds<'a> = [(&'a Name, Option<&'a Hold>)];

fn first_in<'a>(holds: &Holds<'a>, states: &[HoldState]) -> Option<&'a Name> {
    holds.iter().find(|(_, hold)| hold.is_some_and(|hold| states.contains(&hold.state))).map(|(name, _)| *name)
}

/// No order is assigned at one participant and released at another, and what the client is told is what happened.
///
/// `told` is the order as a client was shown it, or could have been, at any time up to the reading of `holds`.
pub fn atomic(id: &OrderId, told: Option<&Order>, holds: &Holds<'_>) -> Result<(), Violation> {
    let broken = |detail| Property::Atomic.broken(id, format_args!("order {id} {detail}"));
    let assigned = first_in(holds, &[HoldState::Assigned, HoldState::Returned]);
    let released = first_in(holds, &[HoldState::Released]);
    match (told.and_then(|order| order.phase.decision()), assigned, released) {
        (_, Some(assigned), Some(released)) => {
            return broken(alloc::format!("is assigned at {assigned} and released at {released}"));
        }
        (Some(Decision::Commit), _, Some(at)) => {
            return broken(alloc::format!("is decided as commit, but {at} has released its units"));
        }
        (Some(Decision::Abort), Some(at), _) => {
            return broken(alloc::format!("is decided as abort, but {at} has assigned its units"));
        }
        _ => {}
    }
    let parts = told.filter(|order| order.phase == Phase::Committed).into_iter().flat_map(|order| &order.parts);
    for part in parts {
        let Some((at, hold)) = holds.iter().find(|(name, _)| **name == part.participant) else { continue };
        match hold.filter(|hold| hold.state != HoldState::Held) {
            None => return broken(alloc::format!("is committed, but {at} has assigned it nothing")),
            Some(hold) if Some(hold.vote()) != part.units.clone().map(|units| Answer::Yes { units }) => {
                return broken(alloc::format!("is committed with other units than {at} has assigned it"));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// The part of `atomic` that needs no hold: an order that is decided as commit has, from each participant, the units
/// that it asked for there.
pub fn atomic_units(id: &OrderId, order: &Order) -> Result<(), Violation> {
    for part in order.parts.iter().filter(|_| order.phase.decision() == Some(Decision::Commit)) {
        let at = &part.participant;
        if part.units.as_ref().is_some_and(|units| !Want::are_met(&order.wants(at), units)) {
            let detail = format_args!("order {id} is decided as commit with other units than it asked of {at}");
            return Property::Atomic.broken(id, detail);
        }
    }
    Ok(())
}

/// The part of `atomic` that lies in remarks: a participant whose yes counts has the amounts that the order asked for,
/// and one that has answered its return has kept nothing. `hold` was read after `order`.
pub fn atomic_remarks(
    id: &OrderId,
    (order, remarks): (&Order, &Remarks),
    at: &Name,
    (hold, kept): (&Hold, &HoldRemarks),
) -> Result<(), Violation> {
    let broken = |detail| Property::Atomic.broken(id, format_args!("order {id} {detail}"));
    let Some(part) = order.parts.iter().find(|part| part.participant == *at) else { return Ok(()) };
    let has_amounts = hold.state != HoldState::Released && !kept.pruned;
    if part.units.is_some() && has_amounts && kept.amounts != remarks.amounts_at(order, at) {
        return broken(alloc::format!("has other amounts at {at} than it asked for"));
    }
    let has_answered = remarks.unreturned.as_ref().is_some_and(|unreturned| !unreturned.contains(at));
    let keeps_nothing =
        hold.state == HoldState::Returned && hold.units().next().is_none() && kept.shares(Some(hold)).is_empty();
    if has_answered && !keeps_nothing {
        return broken(alloc::format!("counts as returned at {at}, which has not taken everything back"));
    }
    Ok(())
}

/// The part of `atomic` that makes a return all or nothing: once a participant has had it, the coordinator has stored
/// it, and so tells the others. `remarks` were read after those that the hold has `kept`.
pub fn atomic_return(id: &OrderId, at: &Name, kept: &HoldRemarks, remarks: Option<&Remarks>) -> Result<(), Violation> {
    if kept.recalled && remarks.is_none_or(|remarks| remarks.unreturned.is_none()) {
        let detail = format_args!("order {id} was returned at {at}, and its coordinator knows of no return");
        return Property::Atomic.broken(id, detail);
    }
    Ok(())
}

/// A unit belongs to at most one order: the `claims` of holds on it are the one order that the unit names, or none.
pub fn exclusive_unit(pool: &PoolName, id: &UnitId, unit: Option<&Unit>, claims: &[&OrderId]) -> Result<(), Violation> {
    let broken = |detail| Property::Exclusive.broken(id, format_args!("unit {id} of pool {pool} {detail}"));
    match (unit.and_then(|unit| unit.status.order()), claims) {
        (_, [first, second, ..]) => broken(alloc::format!("belongs to both order {first} and order {second}")),
        (Some(named), [claim]) if named != *claim => {
            broken(alloc::format!("belongs to both order {claim} and order {named}"))
        }
        (None, [claim]) => {
            broken(alloc::format!("belongs to order {claim}, but its pool does not keep it for that order"))
        }
        (Some(named), []) => broken(alloc::format!("is kept for order {named}, whose hold does not have it")),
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
pub fn exclusive_amounts(name: &PoolName, pool: &CountedPool, held: u64, assigned: u64) -> Result<(), Violation> {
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
pub fn conserved_amounts(name: &PoolName, pool: &CountedPool, added: u64) -> Result<(), Violation> {
    let CountedPool { stocked, retired, free, held, assigned } = *pool;
    let broken = |detail| Property::Conserved.broken(name, format_args!("pool {name} {detail}"));
    if i128::from(free) + i128::from(held) + i128::from(assigned) != i128::from(stocked) - i128::from(retired) {
        return broken(alloc::format!(
            "has {free} free, {held} held and {assigned} assigned, but {stocked} were stocked and {retired} retired"
        ));
    }
    if stocked != added {
        return broken(alloc::format!("was stocked with {stocked}, but its adjustments add {added}"));
    }
    Ok(())
}

/// A stored decision never changes, and commit needs a yes from every participant.
///
/// `earlier` is a decision known to have been stored before `order` was read.
pub fn decided_once(id: &OrderId, earlier: Option<Decision>, order: Option<&Order>) -> Result<(), Violation> {
    let decision = order.and_then(|order| order.phase.decision());
    let silent = order.and_then(|order| order.parts.iter().find(|part| part.units.is_none()));
    match (earlier, decision, silent) {
        (Some(earlier), _, _) if decision != Some(earlier) => {
            let now = order.map_or("unknown", |order| order.phase.name());
            Property::DecidedOnce.broken(id, format_args!("order {id} was decided as {earlier}, and is now {now}"))
        }
        (_, Some(Decision::Commit), Some(part)) => Property::DecidedOnce
            .broken(id, format_args!("order {id} is decided as commit without a yes from {}", part.participant)),
        _ => Ok(()),
    }
}

/// The part of `atomic` that outlasts a restore: an order ends as its client was `told`, with the same units.
pub fn kept_word(id: &OrderId, told: &Order, order: Option<&Order>) -> Result<(), Violation> {
    let broken = |detail| Property::Atomic.broken(id, format_args!("a client was told that order {id} {detail}"));
    let (Some(said), Some(order)) = (told.phase.decision(), order) else { return Ok(()) };
    match (said, order.phase.decision()) {
        (_, Some(decision)) if decision != said => {
            broken(alloc::format!("is decided as {said}, and it is now {}", order.phase))
        }
        (Decision::Commit, Some(_)) if !told.lines().map(|line| line.1).eq(order.lines().map(|line| line.1)) => {
            broken("has other units than it has now".into())
        }
        (_, _) => Ok(()),
    }
}

/// Where no deadline or cancel aborts an order, like orders commit until the orders or a pool run out.
///
/// `orders` are all that compete, and `room` is how many of them the smallest pool can serve.
pub fn sells_out(orders: &[Option<&Order>], room: usize) -> Result<(), Violation> {
    let mut committed = 0;
    for order in orders {
        match order.map(|order| (order.phase.decision(), &order.reason)) {
            Some((Some(Decision::Commit), _)) => committed += 1,
            Some((_, Some(Reason::SoldOut { .. }))) => {}
            Some((_, Some(Reason::Expired | Reason::Cancelled) | None)) | None => return Ok(()),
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

/// The goal of `settles` for one order: it has ended, and none of its units is held.
pub fn settled(id: &OrderId, order: Option<&Order>, holds: &Holds<'_>) -> Result<(), Violation> {
    match (order.map(|order| order.phase), first_in(holds, &[HoldState::Held])) {
        (_, Some(at)) => Property::Settles.broken(id, format_args!("{at} keeps holding units for order {id}")),
        (Some(phase), None) if !phase.is_final() => {
            Property::Settles.broken(id, format_args!("order {id} stays {phase}"))
        }
        (_, None) => Ok(()),
    }
}

/// The goal of `settles` for an order's return: every participant has answered it.
pub fn settled_return(id: &OrderId, remarks: &Remarks) -> Result<(), Violation> {
    if remarks.is_returning() {
        Property::Settles.broken(id, format_args!("order {id} stays returning"))
    } else {
        Ok(())
    }
}
