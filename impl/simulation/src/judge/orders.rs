//! Every order has ended as its client was told, and its participants have just what it shows.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::reservation::{HoldState, Phase, ReturnState};
use inlockstep_protocol::{Name, OrderId, UnitId};
use inlockstep_runtime::{Error, Order};

use crate::world::World;

/// Units, and an amount.
type Share = (BTreeSet<UnitId>, u64);

fn share<'a>(lines: impl Iterator<Item = (&'a Vec<UnitId>, Option<u64>)>) -> Share {
    lines.fold(Share::default(), |(mut all, sum), (units, amount)| {
        all.extend(units.iter().cloned());
        (all, sum + amount.unwrap_or(0))
    })
}

pub(super) async fn check(world: &World) -> Result<(), Error> {
    let Some((coordinator, settings)) = world.config.coordinator() else { return Ok(()) };
    let ids: Vec<_> = world.ledger.borrow().orders.keys().cloned().collect();
    let mut owners = BTreeMap::new();
    for id in ids.into_iter().filter(|id| !world.ledger.borrow().reported.contains(id.as_str())) {
        let own = id.clone();
        let order = absent_if_unknown(world.call(coordinator, async move |node| node.order(&own).await).await)?;
        match &order {
            Some(order) => check_order(world, coordinator, order),
            None if world.ledger.borrow().orders[&id].exists => {
                world
                    .chronicle
                    .violate("durable", format_args!("order {id} was shown to a client, and is now unknown"));
            }
            None => {}
        }
        for participant in &settings.coordinates {
            let (state, kept) = hold(world, participant, &id).await?.unwrap_or((HoldState::Released, Share::default()));
            check_hold(world, &id, order.as_ref(), participant, state, &kept);
            for unit in kept.0 {
                if let Some(other) = owners.insert((participant, unit.clone()), id.clone()) {
                    world
                        .chronicle
                        .violate("exclusive", format_args!("{unit} at {participant} is both {other}'s and {id}'s"));
                }
            }
        }
    }
    Ok(())
}

fn absent_if_unknown<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    if let Err(Error::NotFound(_)) = answer { Ok(None) } else { answer.map(Some) }
}

fn check_order(world: &World, coordinator: &Name, order: &Order) {
    let (mut ledger, id) = (world.ledger.borrow_mut(), &order.id);
    ledger.see_order(coordinator, order);
    if !order.phase.is_final() {
        world.chronicle.violate("settles", format_args!("order {id} is {}, and `status` shows nothing", order.phase));
    }
    let size: i64 = order.lines.iter().map(|line| i64::from(line.quantity) + line.amount.unwrap_or(0) as i64).sum();
    if let Some((least, most)) = ledger.order(id).size().filter(|_| order.phase == Phase::Committed && !order.pruned)
        && !(least..=most).contains(&size)
    {
        let detail = format_args!("order {id} has {size} in all, and its terms and changes leave it {least} to {most}");
        world.chronicle.violate("atomic", detail);
    }
    if ledger.feeds.get(coordinator).is_some_and(|feed| !feed.has_gap && feed.phases.get(id) != Some(&order.phase)) {
        world.chronicle.violate("feed", format_args!("order {id} is {}, and the feed has not shown that", order.phase));
    }
}

/// Its state, and what it keeps.
async fn hold(world: &World, participant: &Name, id: &OrderId) -> Result<Option<(HoldState, Share)>, Error> {
    let found = match world.externals.get(participant) {
        Some(external) => external.holds().get(id).map(|hold| {
            let units = hold.grants().iter().flat_map(|grant| grant.kept_units()).cloned().collect();
            (hold.state(), (units, hold.grants().iter().map(|grant| grant.kept_amount()).sum()))
        }),
        None => {
            let asked = (participant.clone(), id.clone());
            let hold = world.call(participant, async move |node| node.hold(&asked.0, &asked.1).await).await;
            absent_if_unknown(hold)?.map(|hold| (hold.state, share(hold.lines.iter().map(|it| (&it.units, it.amount)))))
        }
    };
    Ok(found)
}

fn check_hold(world: &World, id: &OrderId, order: Option<&Order>, participant: &Name, state: HoldState, kept: &Share) {
    let committed = order.filter(|order| order.phase == Phase::Committed);
    let lines = committed.into_iter().flat_map(|order| &order.lines).filter(|line| line.participant == *participant);
    let shown = match committed.and_then(|order| order.return_state) {
        Some(ReturnState::Returned) => Share::default(),
        _ => share(lines.map(|line| (&line.units, line.amount))),
    };
    let is_right = match (committed, state) {
        (_, HoldState::Held) | (None, HoldState::Assigned) => false,
        (Some(order), _) if order.pruned => true,
        (_, _) => *kept == shown,
    };
    if !is_right {
        let phase = order.map_or("unknown", |order| order.phase.name());
        let detail =
            format_args!("order {id} is {phase} with {shown:?} at {participant}, whose hold is {state} with {kept:?}");
        world.chronicle.violate("atomic", detail);
    }
}
