//! Pools have what operators have put in them.

use inlockstep_runtime::Error;

use crate::plan::{AMOUNTS, UNITS, parse};
use crate::world::World;

pub(super) async fn check(world: &World) -> Result<(), Error> {
    let participants: Vec<_> = world.ledger.borrow().stock.keys().cloned().collect();
    // No other store knows of the stock that a backup lacks.
    for participant in participants.iter().filter(|it| !world.ledger.borrow().restored.contains(*it)) {
        let at = participant.clone();
        let read = world.call(participant, async move |node| {
            let pools = node.pools(&at, None, 10).await?.items;
            let amount = pools.iter().find(|it| it.pool.as_str() == AMOUNTS).map(|it| it.free + it.held + it.assigned);
            let units = match pools.iter().any(|it| it.pool.as_str() == UNITS) {
                true => node.units(&at, &parse(UNITS), None, None, 1000).await?.items,
                false => Vec::new(),
            };
            Ok((amount.unwrap_or(0) as i64, units))
        });
        let (amount, units) = read.await?;
        let ledger = world.ledger.borrow();
        let known = &ledger.stock[participant];
        let mut expected = known.added.difference(&known.retired).map(|number| format!("u{number}"));
        if let Some(unit) = expected.find(|id| !units.iter().any(|unit| unit.id.as_str() == id)) {
            world.chronicle.violate("conserved", format_args!("{unit} was added at {participant}, and is gone"));
        }
        let (mut least, mut most) = (0, 0);
        for tried in known.adjustments.values() {
            let confirmed: Vec<_> =
                tried.iter().filter(|(_, is_confirmed)| **is_confirmed).map(|(add, _)| *add).collect();
            let possible = if confirmed.is_empty() { tried.keys().copied().chain([0]).collect() } else { confirmed };
            least += possible.iter().min().unwrap_or(&0);
            most += possible.iter().max().unwrap_or(&0);
        }
        if !(least..=most).contains(&amount) {
            let detail =
                format_args!("{participant} has an amount of {amount}, and its adjustments make {least} to {most}");
            world.chronicle.violate("conserved", detail);
        }
    }
    Ok(())
}
