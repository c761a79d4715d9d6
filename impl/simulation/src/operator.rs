//! What the manual asks of an operator, and no more.

use std::time::Duration;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::{Decision, Line, Phase, Terms};
use inlockstep_runtime::harness::hosted;
use inlockstep_runtime::recover::Left;
use inlockstep_runtime::{Error, Order};

use crate::clients::is_passing;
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
            resolve(world, id, decision).await?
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

/// Where a restore may have left an order that cannot have this decision, it gets the other, and counts as reported.
async fn resolve(world: &World, id: OrderId, decision: Decision) -> Result<Order, Error> {
    let (coordinator, _) = world.config.coordinator().expect("only a coordinator has orders");
    let give = async |decision| {
        let id = id.clone();
        world.call(coordinator, async move |node| node.resolve(&id, decision, Duration::ZERO).await).await
    };
    match give(decision).await {
        Err(error) if world.ledger.borrow().may_dispute && !is_passing(&error) => {
            world.ledger.borrow_mut().reported.insert(id.to_string());
            give(if decision == Decision::Abort { Decision::Commit } else { Decision::Abort }).await
        }
        answer => answer,
    }
}

/// Aborts each contradicted order, so that it gives back what it has.
pub(crate) async fn end_contradictions(world: &World) -> Result<(), Error> {
    let Some((coordinator, _)) = world.config.coordinator().filter(|_| world.ledger.borrow().may_dispute) else {
        return Ok(());
    };
    let orders = world.call(coordinator, async |node| node.orders(None, None, 1000).await).await?.items;
    for order in orders.into_iter().filter(|order| !order.contradicted_by.is_empty()) {
        world.ledger.borrow_mut().see_order(coordinator, &order);
        world.chronicle.tell(format_args!("an operator resolves the contradicted order {}", order.id));
        resolve(world, order.summary.id, Decision::Abort).await.ok();
    }
    Ok(())
}

/// Settles each database that a replica has left, unless a service of the deployment runs on it.
pub(crate) async fn delete_abandoned(world: &World) -> Result<(), Error> {
    let mut statuses = Vec::new();
    for machine in world.machines.iter().filter(|_| world.is_healed.get()) {
        statuses.extend(machine.call(async |node| Ok(hosted::unsettled(&node).await)).await?);
    }
    let is_in_use = |subject: &str| statuses.iter().any(|(database, _)| subject.ends_with(database.as_str()));
    for left in
        statuses.iter().flat_map(|(_, left)| left).filter(|it| it.kind == "abandoned" && !is_in_use(&it.subject))
    {
        world.chronicle.tell(format_args!("an operator deletes the abandoned database {}", left.subject));
        let Left { service, kind, subject, .. } = left.clone();
        world.call(&left.service, async move |node| node.settle(&service, &parse(kind), Some(&subject)).await).await?;
    }
    Ok(())
}
