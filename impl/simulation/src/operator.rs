//! What the manual asks of an operator, and no more.

use std::time::Duration;

use inlockstep_protocol::reservation::{Decision, Line, Phase, Terms};
use inlockstep_runtime::{Error, Order};

use crate::plan::parse;
use crate::world::World;

/// A deadline that is further off than this was set by a clock that was ahead.
const TOO_FAR: Duration = Duration::from_secs(30);

/// Places an order that no participant can serve, after which each has met the coordinator. Says whether it has ended.
pub(crate) async fn introduce(world: &World) -> bool {
    let Some((coordinator, settings)) = world.config.coordinator() else { return true };
    let lines = settings.coordinates.iter().map(|name| Line::new(name.clone(), parse("none"), 1)).collect();
    let terms = Terms { lines, ..Terms::default() };
    let placed = world.call(coordinator, async move |node| node.place(&parse("first"), terms, TOO_FAR / 30).await);
    placed.await.is_ok_and(|order| order.phase.is_final())
}

/// Resolves each doubtful order as its client was told, and cancels those that a wrong clock has given a far deadline.
pub(crate) async fn tend_orders(world: &World) -> Result<(), Error> {
    let Some((coordinator, _)) = world.config.coordinator() else { return Ok(()) };
    let undecided = world.call(coordinator, async |node| {
        let reserving = node.orders(Some(Phase::Reserving), None, 1000).await?.items;
        Ok([reserving, node.orders(Some(Phase::Held), None, 1000).await?.items].concat())
    });
    for Order { summary, .. } in undecided.await? {
        let id = summary.id.clone();
        let order = if summary.doubtful {
            let decision = world.ledger.borrow_mut().order(&id).decision.unwrap_or(Decision::Abort);
            world.chronicle.tell(format_args!("an operator resolves the doubtful order {id} with `{decision}`"));
            world.call(coordinator, async move |node| node.resolve(&id, decision, Duration::ZERO).await).await?
        } else if summary.expires_at.is_some_and(|deadline| deadline.0 > world.now() + TOO_FAR) {
            world.chronicle.tell(format_args!("an operator cancels {id}, whose deadline a wrong clock has set"));
            world.call(coordinator, async move |node| node.cancel(&id, Duration::ZERO).await).await?
        } else {
            continue;
        };
        world.ledger.borrow_mut().see_order(coordinator, &order);
    }
    Ok(())
}
