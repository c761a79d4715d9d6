//! The changes that the first order's client makes, and what must be true of an order that has taken them.

use std::sync::Arc;

use inlockstep_protocol::reservation::{Change, Line, Order, Proposal, Removal, Stage, Want};
use inlockstep_protocol::{OrderId, Property};

use super::{Reservation, id};
use crate::bounds::{ReservationBounds, Restored};
use crate::system::machines::Breach;

impl Reservation {
    /// The first change swaps: it adds at every participant, and removes at the first. The second only removes, so a
    /// committed order takes it too.
    pub(super) fn proposals(&self) -> impl Iterator<Item = Proposal> {
        let one = if self.bounds.counted { Want::Amount(1) } else { Want::Any(1) };
        let add = self.sites.iter().map(|site| Line::wanting(site.name().clone(), site.pools[0].clone(), one.clone()));
        let pool = |line: usize| Some(self.placement.terms.lines[line].pool.clone());
        let remove = |line: usize| vec![Removal { line: line as u32, pool: pool(line), want: Some(one.clone()) }];
        let changes = [
            ("swap", Change { add: add.collect(), remove: remove(0) }),
            ("less", Change { add: Vec::new(), remove: remove(self.placement.terms.lines.len() - 1) }),
        ];
        changes.into_iter().take(self.bounds.changes.into()).map(|(name, change)| Proposal {
            id: id(name),
            change: Arc::new(change),
            stamps: Vec::new(),
            able: self.placement.route.clone(),
        })
    }

    /// Each change counts once and whole, or not at all: the order's size is that of its placement and of the changes that
    /// were made. A return or a recovery gives it another, but a change that is sent again after that takes nothing twice.
    pub(super) fn miscounted(&self, id: &OrderId, order: &Order) -> Option<Breach> {
        let ReservationBounds { changes, returns, restore, recover, external, retention, quantity, .. } = self.bounds;
        if changes == 0 || returns || order.placement.is_none() || order.stage.standing().has_return() {
            return None;
        }
        let breach = |fact| Breach { property: Property::Atomic.name(), fact };
        let placed = self.placement.terms.lines.len() as u64 * u64::from(quantity);
        let has: u64 = order.lines().map(|entry| entry.quantity() as u64 + entry.amount().unwrap_or(0)).sum();
        if restore.is_some() {
            let is_whole = restore == Some(Restored::Coordinator) && recover && !external && !retention;
            let is_short = is_whole && order.stage == Stage::Committed && has + 1 < placed;
            return is_short.then(|| breach(format!("order {id} has {has} of {placed}, and its changes take only 1")));
        }
        let (added, removed) = order.changes.made().fold((0, 0), |(added, removed), made| {
            (added + made.change.add.len() as u64, removed + made.change.remove.len() as u64)
        });
        let fact = || format!("order {id} has {has}, after changes that add {added} to {placed} and remove {removed}");
        (has + removed != placed + added).then(|| breach(fact()))
    }
}
