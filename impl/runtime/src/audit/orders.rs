//! Reservation's properties, between the coordinator and its participants.
//!
//! Each side stores a fact before it tells the other, and never takes one back. So whatever one side has heard must be
//! in any later reading of the other, and each direction has a pass of its own. An order that an operator has
//! ended in spite of a contradiction is left out: its holds are known to disagree with it. Two tombstones are
//! not compared, so that the audit costs what is retained.

use std::collections::HashMap;

use inlockstep_protocol::reservation::properties::{
    atomic, atomic_return, atomic_units, decided_once, exclusive_order, settled,
};
use inlockstep_protocol::reservation::{Decision, Hold, HoldState, Order, Part, Phase};
use inlockstep_protocol::{Name, OrderId};
use itertools::izip;
use rayon::prelude::*;

use super::audited::Audited;
use super::cells::{in_batches, readable};
use super::findings::{DURABLE, Findings};
use crate::Config;
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::tables::{ORDERS, StoredOrder, read_order};
use crate::reservation::participant;
use crate::reservation::participant::tables::{HOLDS, JOURNAL, StoredHold, read_hold};
use crate::store::{Result, Row};

/// Threads share the orders in runs of this many, whose holds mostly lie together too.
const RUN: usize = 1024;

/// An external participant has no store, and is not among `participants`.
pub(super) fn check(
    config: &Config,
    coordinator: &Audited,
    participants: &[&Audited],
    found: &mut Findings,
) -> Result<()> {
    let before = participants.iter().map(|participant| census(participant)).collect::<Result<Vec<_>>>()?;
    let (mut sound, shares) = (vec![0; participants.len()], rayon::current_num_threads());
    let check_share = |share| {
        let (orders, mut found) = (format!("abs(seq / {RUN}) % {shares} = {share}"), Findings::default());
        check_orders(config, coordinator, participants, &orders, &mut found).map(|sound| (sound, found))
    };
    for (counts, findings) in (0..shares).into_par_iter().map(check_share).collect::<Result<Vec<_>>>()? {
        sound.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        found.append(findings);
    }
    for (participant, (last_turn, holds), sound) in izip!(participants, before, sound) {
        // Where no hold has been made meanwhile, and all were met and found sound, the second pass has nothing to find.
        if sound != holds || participant.open()?.last_seq(&JOURNAL)? != last_turn {
            check_holds(config, participant, coordinator, found)?;
        }
    }
    Ok(())
}

/// The number of a participant's last turn, and how many holds it has after that.
fn census(participant: &Audited) -> Result<(i64, u64)> {
    let mut store = participant.open()?;
    let last_turn = store.last_seq(&JOURNAL)?;
    Ok((last_turn, store.one("SELECT count(*) AS holds FROM holds", &[], |row| row.get("holds"))?.unwrap_or(0)))
}

/// Reads each order that meets a `condition` in SQL, and then its holds. Says of each participant how many of those would
/// pass [`check_holds`].
fn check_orders(
    config: &Config,
    coordinator: &Audited,
    participants: &[&Audited],
    condition: &str,
    found: &mut Findings,
) -> Result<Vec<u64>> {
    let mut sound = vec![0; participants.len()];
    let mut connections = participants.iter().map(|participant| participant.open()).collect::<Result<Vec<_>>>()?;
    let mut orders = coordinator.open()?;
    let sql = format!(
        "SELECT (SELECT min(phase) FROM order_journal AS j
                 WHERE j.created_at = o.created_at AND j.order_id = o.id AND j.phase NOT IN ('reserving', 'held'))
                    AS first_decided, {}
         FROM orders AS o WHERE {condition}",
        ORDERS.column_list()
    );
    let read =
        |row: &Row<'_>| Ok((row.get::<Option<Phase>>("first_decided")?.and_then(Phase::decision), read_order(row)?));
    in_batches(&mut orders, &sql, &[], read, |orders| {
        let holds = connections.iter_mut().map(|connection| {
            let mut holds = HashMap::new();
            participant::queries::holds(connection, orders.iter().map(|(_, (id, _))| id), |hold| {
                readable(hold).map(|hold| holds.extend(hold.map(|stored| (stored.order, stored.hold))))
            })?;
            Ok(holds)
        });
        let holds = holds.collect::<Result<Vec<_>>>()?;
        for (journalled, (id, stored)) in orders {
            let holds = Vec::from_iter(participants.iter().zip(&holds).map(|(&at, holds)| (at, holds.get(id))));
            for (&(participant, hold), sound) in holds.iter().zip(&mut sound) {
                let Some(hold) = hold.filter(|hold| !hold.is_pruned()) else { continue };
                // The order may have gone on since it was read, so a doubt is no finding.
                let mut doubts = Findings::default();
                check_hold(config, participant, coordinator, id, hold, Some(stored), &mut doubts);
                *sound += u64::from(doubts.is_empty());
            }
            check_order(config, coordinator, id, stored, *journalled, &holds, found);
        }
        Ok(())
    })?;
    Ok(sound)
}

/// Compares an order with the first decision that is `journalled`, and with the `holds` that were read after it.
fn check_order(
    config: &Config,
    coordinator: &Audited,
    id: &OrderId,
    stored: &StoredOrder,
    journalled: Option<Decision>,
    holds: &[(&Audited, Option<&Hold>)],
    found: &mut Findings,
) {
    let Some(order) = stored.live().filter(|order| !order.overruled) else { return };
    found.check(&coordinator.name, decided_once(id, journalled, Some(stored)));
    found.check(&coordinator.name, atomic_units(id, order));
    let all = holds.iter().map(|&(at, hold)| (config.name_in(Some(stored), &at.name), hold));
    let is_ours = |hold: &&Hold| hold.coordinator == coordinator.database;
    let ours: Vec<_> = all.clone().map(|(name, hold)| (name, hold.filter(is_ours))).collect();
    if !found.check(&coordinator.name, atomic(id, Some(stored), &ours)) {
        return;
    }
    for (name, hold) in all.filter(|(_, hold)| !hold.is_some_and(Hold::is_pruned)) {
        // Another database's hold answers for this order id too, and stores nothing.
        let part = order.part(name).filter(|part| part.units.is_some() || hold.is_none_or(|hold| is_ours(&hold)));
        if let Some(forgotten) = part.and_then(|part| forgotten_answer(order, part, hold.filter(is_ours))) {
            found.add(name, DURABLE, id, format_args!("order {id} is {}, and {name} {forgotten}", stored.phase()));
        }
    }
}

/// What a participant has told the coordinator, and no longer stands by.
fn forgotten_answer(order: &Order, part: &Part, hold: Option<&Hold>) -> Option<&'static str> {
    let phase = order.stage.phase();
    let is_done =
        phase.is_final() || (phase.decision().is_some() && order.waits_for().all(|it| *it != part.participant));
    match (hold, &part.units) {
        // A participant joins an order when a change first asks it, which is before it answers.
        (None, units) => (units.as_ref().is_some_and(|it| !it.is_empty() || order.changes.revision == 0) || is_done)
            .then_some("has answered it but has no record of it"),
        (Some(hold), _) if is_done && hold.state() == HoldState::Held => {
            Some("has answered the decision but still holds its units")
        }
        (Some(hold), _) if hold.revision > 0 || order.changes.revision > 0 => None,
        (Some(hold), Some(units)) => (hold.state() != HoldState::Released && hold.vote().units != *units)
            .then_some("has other units for it than it said yes with"),
        (Some(_), None) => None,
    }
}

/// Reads each hold of one participant, and then its order.
fn check_holds(config: &Config, participant: &Audited, coordinator: &Audited, found: &mut Findings) -> Result<()> {
    let mut holds = participant.open()?;
    let sql = format!("SELECT {} FROM holds", HOLDS.column_list());
    let mut connection = coordinator.open()?;
    in_batches(&mut holds, &sql, &[], read_hold, |holds| {
        let mut orders = HashMap::new();
        let ids = holds.iter().map(|stored| &stored.order);
        queries::orders(&mut connection, ids, |order| readable(order).map(|order| orders.extend(order)))?;
        for StoredHold { order: id, hold, .. } in holds {
            check_hold(config, participant, coordinator, id, hold, orders.get(id), found);
        }
        Ok(())
    })
}

fn check_hold(
    config: &Config,
    participant: &Audited,
    coordinator: &Audited,
    id: &OrderId,
    hold: &Hold,
    order: Option<&StoredOrder>,
    found: &mut Findings,
) {
    if order.is_some_and(StoredOrder::is_overruled) {
        return;
    }
    if hold.coordinator == coordinator.database {
        check_own_hold(&coordinator.name, config.name_in(order, &participant.name), id, hold, order, found);
        // A whole order is compared with its holds in its own pass.
        if matches!(order, Some(StoredOrder::Tombstone(_))) && hold.state() == HoldState::Released {
            found.check(&coordinator.name, atomic(id, order, &[(&participant.name, Some(hold))]));
        }
        found.check(&coordinator.name, atomic_return(id, &participant.name, hold, order));
    } else if let Err(mut stuck) = settled(id, None, &[(&participant.name, Some(hold))]) {
        stuck.detail += &format!(", whose coordinator's database {} has been replaced", hold.coordinator);
        found.check(&participant.name, Err(stuck));
    }
}

/// A hold that was made for this coordinator's database.
fn check_own_hold(
    coordinator: &Name,
    at: &Name,
    id: &OrderId,
    hold: &Hold,
    order: Option<&StoredOrder>,
    found: &mut Findings,
) {
    if hold.decision() == Some(Decision::Commit)
        && let Err(mut undone) = decided_once(id, Some(Decision::Commit), order)
    {
        undone.detail += &format!(": {at} has assigned its units");
        found.check(coordinator, Err(undone));
        return;
    }
    let Some(order) = order else {
        let detail = format_args!("order {id} is {} at {at}, and {coordinator} has no record of it", hold.state());
        return found.add(coordinator, DURABLE, id, detail);
    };
    let Some(order) = order.live() else { return };
    let said_yes = order.part(at).is_some_and(|part| part.units.is_some());
    if said_yes && hold.state() == HoldState::Released && order.stage.phase().decision().is_none() {
        let detail =
            format_args!("order {id} is released at {at} after a yes, and {coordinator} has no decision for it");
        found.add(coordinator, DURABLE, id, detail);
    }
    // An order that an operator cancelled after a restore does not know what it had asked for.
    if order.placement.is_none() {
        return;
    }
    let lines = order.asked().filter(|(line, _)| line.participant == *at);
    let asked = lines.map(|(line, _)| line.want.quantity() as u64).sum();
    found.check(at, exclusive_order(id, at, asked, hold.units().count() as u64));
}
