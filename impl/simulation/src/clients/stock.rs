//! An operator's requests about pools.

use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_runtime::{Error, Node};
use tokio::time::sleep;

use super::{is_passing, narrate};
use crate::plan::{AMOUNTS, StockAction, UNITS, parse};
use crate::world::World;

const TRIES: usize = 10;

pub(super) async fn perform(world: &World, participant: Name, action: StockAction) {
    let what = match &action {
        StockAction::Add(units) => format!("adds the units u{} to u{} at {participant}", units.start, units.end - 1),
        StockAction::Retire(unit) => format!("retires u{unit} at {participant}"),
        StockAction::Adjust(id, add) => format!("makes adjustment a{id} by {add} at {participant}"),
        StockAction::Misuse => format!("adjusts a pool of units at {participant}, and a counted one by too much"),
    };
    note(world, &participant, &action, false);
    for _ in 0..TRIES {
        let (at, sent) = (participant.clone(), action.clone());
        let request = world.call(&participant, async move |node| send(&node, &at, sent).await);
        match narrate(world, &what, request, |()| "done".to_owned()).await {
            Ok(()) => return note(world, &participant, &action, true),
            Err(error) if is_passing(&error) => sleep(Duration::from_millis(100)).await,
            Err(_) => return,
        }
    }
}

async fn send(node: &Node, at: &Name, action: StockAction) -> Result<(), Error> {
    let unit = |number| parse(format!("u{number}"));
    match action {
        StockAction::Add(units) => node.add_units(at, &parse(UNITS), units.map(unit).collect()).await,
        StockAction::Retire(number) => node.retire_unit(at, &parse(UNITS), &unit(number)).await.map(drop),
        StockAction::Adjust(id, add) => node.adjust(at, &parse(AMOUNTS), &parse(format!("a{id}")), add).await,
        StockAction::Misuse => {
            node.add_units(at, &parse("spare"), vec![unit(0)]).await?;
            let of_units = node.adjust(at, &parse("spare"), &parse("wrong"), 1).await;
            of_units.or(node.adjust(at, &parse(AMOUNTS), &parse("huge"), i64::MAX).await)
        }
    }
}

fn note(world: &World, participant: &Name, action: &StockAction, is_confirmed: bool) {
    let mut ledger = world.ledger.borrow_mut();
    let known = ledger.stock.entry(participant.clone()).or_default();
    match action {
        StockAction::Add(units) => known.added.extend(units.clone().filter(|_| is_confirmed)),
        StockAction::Misuse if is_confirmed => {
            world.chronicle.violate("conserved", format_args!("{participant} makes an adjustment that cannot be made"));
        }
        StockAction::Misuse => {}
        StockAction::Retire(unit) => _ = known.retired.insert(*unit),
        StockAction::Adjust(id, add) => {
            *known.adjustments.entry(*id).or_default().entry(*add).or_default() |= is_confirmed
        }
    }
}
