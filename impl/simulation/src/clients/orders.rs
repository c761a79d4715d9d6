//! Requests about orders. A client that gets no answer often sends the same request again.

use std::time::Duration;

use inlockstep_protocol::reservation::{Decision, Line, Want};
use inlockstep_protocol::{Name, OrderId};
use inlockstep_runtime::{Error, Node, Order};
use itertools::Itertools;
use tokio::time::sleep;

use super::{is_passing, narrate};
use crate::ledger::Fate;
use crate::plan::OrderAction;
use crate::world::World;

const TRIES: usize = 4;

pub(super) async fn perform(world: &World, id: OrderId, action: OrderAction, wait: Duration) {
    let (coordinator, _) = world.config.coordinator().expect("only a deployment with a coordinator has orders");
    if let OrderAction::ReturnUnit(participant) = &action {
        note_attempt(world, &id, &action);
        return return_unit(world, id, participant).await;
    }
    for _ in 0..TRIES {
        note_attempt(world, &id, &action);
        let existed = world.ledger.borrow_mut().order(&id).exists;
        let told = world.ledger.borrow_mut().order(&id).decision;
        let (own, sent) = (id.clone(), action.clone());
        let request = world.call(coordinator, async move |node| send(&node, &own, sent, told, wait).await);
        let answer = narrate(world, what(&id, &action), request, describe).await;
        note_answer(world, &id, &action, &answer, existed, told);
        if !answer.is_err_and(|error| is_passing(&error)) || world.dice.percent(25) {
            return;
        }
        sleep(Duration::from_millis(world.dice.roll(|rng| rng.u64(..600)))).await;
    }
}

async fn send(
    node: &Node,
    id: &OrderId,
    action: OrderAction,
    told: Option<Decision>,
    wait: Duration,
) -> Result<Order, Error> {
    match action {
        OrderAction::Place(terms, until) => node.place_until(id, terms, wait, until).await,
        OrderAction::Change(change_id, change) => node.change(id, &change_id, change, wait).await,
        OrderAction::Confirm => node.confirm(id, wait).await,
        OrderAction::Cancel => node.cancel(id, wait).await,
        OrderAction::Extend(ttl) => node.extend(id, ttl).await,
        OrderAction::Wake => node.wake(id, wait).await,
        OrderAction::Resolve => node.resolve(id, told.unwrap_or(Decision::Abort), wait).await,
        OrderAction::Return => node.return_order(id, wait).await,
        OrderAction::Erase => node.erase_order(id).await,
        OrderAction::Read | OrderAction::ReturnUnit(_) => node.order(id).await,
    }
}

fn note_attempt(world: &World, id: &OrderId, action: &OrderAction) {
    let mut ledger = world.ledger.borrow_mut();
    let known = ledger.order(id);
    match action {
        OrderAction::Place(terms, _) => known.terms = Some(terms.clone()),
        OrderAction::Change(id, change) => {
            known.changes.entry(id.clone()).or_insert((change.clone(), Fate::Unknown));
        }
        OrderAction::Return | OrderAction::ReturnUnit(_) => known.may_be_returned = true,
        _ => {}
    }
}

/// `existed` and `told` are what clients knew of the order when the request was sent.
fn note_answer(
    world: &World,
    id: &OrderId,
    action: &OrderAction,
    answer: &Result<Order, Error>,
    existed: bool,
    told: Option<Decision>,
) {
    let mut ledger = world.ledger.borrow_mut();
    match (answer, action) {
        (Ok(order), _) => {
            let (coordinator, _) = world.config.coordinator().expect("it has answered");
            told.inspect(|&told| ledger.expect_decided(coordinator, order, told));
            ledger.see_order(coordinator, order);
        }
        (Err(Error::AlreadyDecided(_, phase) | Error::NotCommitted(_, phase)), _) => ledger.see_phase(id, *phase),
        (Err(Error::ChangeRefused(change, _)), _) => ledger.see_change(id, change, Fate::Refused),
        (Err(Error::NotFound(_)), _) if existed => {
            world.chronicle.violate("durable", format_args!("order {id} was shown to a client, and is now unknown"));
        }
        (Err(_), _) => {}
    }
    match (answer, action) {
        (Ok(order), OrderAction::Change(change, _)) if !order.changing && !order.doubtful => {
            ledger.see_change(id, change, Fate::Made);
        }
        (Ok(order), OrderAction::Erase) if !order.lines.is_empty() => ledger.see_order_erased(id),
        _ => {}
    }
}

async fn return_unit(world: &World, id: OrderId, participant: &Name) {
    let (what, at) = (what(&id, &OrderAction::ReturnUnit(participant.clone())), participant.clone());
    let request = world.call(participant, async move |node| {
        let unit = node.hold(&at, &id).await?.lines.into_iter().flat_map(|line| line.units).next();
        node.return_units(&at, &id, None, unit.map(|unit| vec![unit]), false).await
    });
    narrate(world, what, request, |hold| format!("its hold is {}", hold.state)).await.ok();
}

fn lines(lines: &[Line]) -> String {
    let words = |Line { participant, want, quote, .. }: &Line| {
        let quote = quote.as_ref().map(|quote| format!(" quoting {}", quote.key)).unwrap_or_default();
        match want {
            Want::Any(quantity) => format!("{quantity} units at {participant}{quote}"),
            Want::Named(units) => format!("unit {} at {participant}{quote}", units.iter().join(", ")),
            Want::Amount(amount) => format!("an amount of {amount} at {participant}{quote}"),
        }
    };
    lines.iter().map(words).join(" and ")
}

fn what(id: &OrderId, action: &OrderAction) -> String {
    match action {
        OrderAction::Place(terms, _) => format!("places {id} ({}) for {}", terms.confirm, lines(&terms.lines)),
        OrderAction::Change(change_id, change) => {
            let adds = (!change.add.is_empty()).then(|| format!("add {}", lines(&change.add)));
            let removes = change.remove.iter().map(|removal| format!("take 1 from line {}", removal.line));
            format!("sends change {change_id} of {id} to {}", adds.into_iter().chain(removes).join(" and "))
        }
        OrderAction::Confirm => format!("confirms {id}"),
        OrderAction::Cancel => format!("cancels {id}"),
        OrderAction::Extend(ttl) => format!("extends {id} by {ttl:?}"),
        OrderAction::Wake => format!("wakes {id}"),
        OrderAction::Resolve => format!("resolves {id}"),
        OrderAction::Return => format!("returns {id}"),
        OrderAction::ReturnUnit(participant) => format!("returns a part of {id} at {participant}"),
        OrderAction::Erase => format!("erases {id}"),
        OrderAction::Read => format!("reads {id}"),
    }
}

fn describe(order: &Order) -> String {
    let flags = [(order.changing, "changing"), (order.doubtful, "doubtful"), (order.pruned, "pruned")];
    let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_owned());
    let has =
        order.lines.iter().map(|line| line.amount.map_or_else(|| line.units.iter().join(" "), |it| it.to_string()));
    let state = [order.phase.to_string()].into_iter().chain(order.return_state.map(|it| it.to_string())).chain(flags);
    format!("it is {}, with [{}]", state.format(", "), has.format("; "))
}
