//! What clients ask of the coordinator.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::{Outcome, Signal};
use inlockstep_protocol::reservation::{BadChange, Change, Decision, Fate, Line, Phase, Placement, Proposal, Terms};
use inlockstep_protocol::{ChangeId, OrderId};
use itertools::Itertools;
use tokio::time::Instant;

use super::Node;
use super::order_turns::{Until, unknown};
use super::record_lists::past_number;
use super::waiting::deadline;
use crate::Error;
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::coordinator::views::{Order, OrderStep};
use crate::store::Page;

impl Node {
    /// Places an order, and waits up to `wait` for it to be committed, aborted, held or pending. It goes on after that.
    ///
    /// The same id with the same terms again is the same order, so this is safe to repeat.
    pub async fn place(&self, id: &OrderId, terms: Terms, wait: Duration) -> Result<Order, Error> {
        self.place_until(id, terms, wait, Until::Rest).await
    }

    /// As [`place`](Self::place), but waits only `until` the order has come so far.
    pub async fn place_until(&self, id: &OrderId, terms: Terms, wait: Duration, until: Until) -> Result<Order, Error> {
        let service = self.coordinator()?.0;
        let deadline = deadline(wait);
        let participants = &service.settings.coordinates;
        // The configuration may have changed since the order was placed.
        let takes_amounts = |name: &_| self.config().takes_amounts(name);
        if let Err(unknown) = terms.check_participants(participants).and(terms.check_amounts(takes_amounts)) {
            return match self.signal_order(id, Signal::Repeat(Arc::new(terms)), deadline, until).await {
                Ok((Outcome::Duplicate, stored)) => Ok(Order::new(id.clone(), &stored)),
                Ok(_) | Err(Error::NotFound(_)) => Err(unknown.into()),
                Err(error) => Err(error),
            };
        }
        let mut placement = Placement::new(terms, participants, self.config().timing.order_deadline)?;
        placement.stamps = self.stamp(id, &placement.terms.lines, |stored| stored.is_some(), wait).await?;
        let (_, stored) = self.signal_order(id, Signal::Place(Arc::new(placement)), deadline, until).await?;
        Ok(Order::new(id.clone(), &stored))
    }

    /// Changes a held order, or takes something from a committed one, and waits up to `wait` for its participants.
    ///
    /// The same id with the same change again is the same change, so this is safe to repeat.
    pub async fn change(
        &self,
        id: &OrderId,
        change_id: &ChangeId,
        mut change: Change,
        wait: Duration,
    ) -> Result<Order, Error> {
        let (deadline, coordinated) = (deadline(wait), &self.coordinator()?.0.settings.coordinates);
        let added = Terms { lines: change.add.clone(), ..Terms::default() };
        let fit = added.check_participants(coordinated).and(added.check_amounts(|it| self.config().takes_amounts(it)));
        // The configuration may have changed since the change was made. Without participants, only a repeat passes.
        let able = if fit.is_ok() { self.config().changeable(coordinated) } else { Vec::new() };
        // An order has one hold at a participant, so new lines join the old ones under the name that those have.
        if fit.is_ok() && change.add.iter().any(|line| self.config().is_renamed(&line.participant)) {
            let stored = self.stored_order(id).await?;
            for Line { participant, .. } in &mut change.add {
                *participant = self.config().name_in(Some(&stored), participant).clone();
            }
        }
        let own = change_id.clone();
        let is_past = move |stored: Option<StoredOrder>| {
            stored.as_ref().and_then(StoredOrder::live).is_none_or(|order| order.changes.find(&own).is_some())
        };
        let stamps = self.stamp(id, &change.add, is_past, wait).await?;
        let proposal = Proposal { id: change_id.clone(), change: Arc::new(change), stamps, able };
        let (outcome, stored) = self.signal_order(id, Signal::Change(proposal.clone()), deadline, Until::Rest).await?;
        let order = stored.live().ok_or_else(|| Error::Pruned(id.clone()))?;
        match (outcome, order.changes.find(change_id).map(|amendment| &amendment.fate)) {
            (Outcome::TooEarly, _) => Err(Error::NotHeld(id.clone())),
            (Outcome::Expired, _) => Err(Error::AlreadyDecided(id.clone(), stored.phase())),
            (Outcome::Unchangeable, _) => {
                fit.map_err(BadChange::Add)?;
                Err(Error::Unchangeable(id.clone(), order.cannot_change(&proposal).into_iter().cloned().collect()))
            }
            (Outcome::BadChange, _) => {
                Err(order.check_change(&proposal).expect_err("the rules have refused it").into())
            }
            (_, Some(Fate::Refused(reason))) => Err(Error::ChangeRefused(change_id.clone(), reason.clone())),
            (_, Some(Fate::Lost)) => Err(Error::ChangeLost(change_id.clone())),
            (_, Some(Fate::Open | Fate::Made) | None) => Ok(Order::new(id.clone(), &stored)),
        }
    }

    /// Asks a pending participant again now, and waits up to `wait` for what comes of it.
    pub async fn wake(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        Ok(Order::new(id.clone(), &self.signal_order(id, Signal::Wake, deadline(wait), Until::Rest).await?.1))
    }

    /// Commits a held order, and waits up to `wait` for its participants. A change that is under way comes first, and if
    /// that is refused, so is this.
    pub async fn confirm(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        self.confirm_until(id, wait, Until::Rest).await
    }

    /// As [`confirm`](Self::confirm), but waits only `until` the order has come so far.
    pub async fn confirm_until(&self, id: &OrderId, wait: Duration, until: Until) -> Result<Order, Error> {
        match self.signal_order(id, Signal::Confirm, deadline(wait), until).await? {
            (Outcome::Expired, stored) => Err(Error::AlreadyDecided(id.clone(), stored.phase())),
            (Outcome::TooEarly, _) => Err(Error::NotHeld(id.clone())),
            (_, stored) => Ok(Order::new(id.clone(), &stored)),
        }
    }

    /// Aborts an undecided order, and waits up to `wait` for its participants. An unknown id is stored as aborted.
    pub async fn cancel(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        Ok(Order::new(id.clone(), &self.signal_order(id, Signal::Cancel, deadline(wait), Until::Rest).await?.1))
    }

    /// Makes an undecided order's deadline at least `ttl` from now.
    pub async fn extend(&self, id: &OrderId, ttl: Duration) -> Result<Order, Error> {
        match self.signal_order(id, Signal::Extend(ttl), Instant::now(), Until::Rest).await? {
            (Outcome::Expired, stored) => Err(Error::AlreadyDecided(id.clone(), stored.phase())),
            (_, stored) => Ok(Order::new(id.clone(), &stored)),
        }
    }

    /// Returns a committed order at all of its participants, and waits up to `wait` for them.
    pub async fn return_order(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        let able = self.config().returnable();
        match self.signal_order(id, Signal::Return(able.clone()), deadline(wait), Until::Returned).await? {
            (Outcome::TooEarly, stored) => Err(Error::NotCommitted(id.clone(), stored.phase())),
            (Outcome::Unreturnable, StoredOrder::Live(order)) => {
                Err(Error::Unreturnable(id.clone(), order.cannot_return(&able).unique().cloned().collect()))
            }
            (_, stored) => Ok(Order::new(id.clone(), &stored)),
        }
    }

    /// Removes a finished order's metadata, data and quoted values, from the store's files too.
    pub async fn erase_order(&self, id: &OrderId) -> Result<Order, Error> {
        match self.signal_order(id, Signal::Erase, Instant::now(), Until::Rest).await? {
            (Outcome::TooEarly, _) => Err(Error::Unfinished(id.clone())),
            (_, stored) => {
                let service = self.coordinator()?.0;
                if service.settings.takes_order_calls() || service.has_mirrored_orders {
                    super::order_mirror::erase(&service.store, &service.mirrors, &service.health, id).await?;
                }
                Ok(service.store.wipe().await.map(|()| Order::new(id.clone(), &stored))?)
            }
        }
    }

    /// Ends a doubtful or contradicted order, and waits up to `wait` for its participants.
    pub async fn resolve(&self, id: &OrderId, decision: Decision, wait: Duration) -> Result<Order, Error> {
        let wanted = id.clone();
        let votes = self.coordinator()?.0.store.read(move |connection| queries::votes(connection, &wanted)).await?;
        match self
            .signal_order(id, Signal::Resolve(decision, votes, self.config().returnable()), deadline(wait), Until::Rest)
            .await?
        {
            (Outcome::TooEarly, StoredOrder::Live(order)) => {
                let silent = order.stage.round().into_iter().flat_map(|round| round.silent());
                let unvoted = order.unvoted().filter(|_| order.stage.round().is_none());
                Err(Error::Unanswered(id.clone(), silent.chain(unvoted).cloned().collect()))
            }
            (_, stored) => Ok(Order::new(id.clone(), &stored)),
        }
    }

    /// Has what this process does next for an order belong to the trace of a W3C `traceparent`, or to none.
    pub fn trace(&self, id: &OrderId, traceparent: Option<&str>) -> Result<(), Error> {
        self.coordinator()?.0.traces.note(id, traceparent);
        Ok(())
    }

    /// An order, as it stands.
    pub async fn order(&self, id: &OrderId) -> Result<Order, Error> {
        Ok(Order::new(id.clone(), &self.stored_order(id).await?))
    }

    /// A page of all orders, or of those in one phase, oldest first. `after` is the `next` of the page before.
    pub async fn orders(
        &self,
        phase: Option<Phase>,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<i64, Order>, Error> {
        let (store, wanted) = (&self.coordinator()?.0.store, past_number(after, limit));
        let Page { items, next } = store.read(move |connection| queries::list(connection, phase, wanted)).await?;
        Ok(Page { items: items.into_iter().map(|(id, stored)| Order::new(id, &stored)).collect(), next })
    }

    /// A page of the turns that have changed an order.
    pub async fn order_history(
        &self,
        id: &OrderId,
        after: Option<i64>,
        limit: usize,
    ) -> Result<Page<i64, OrderStep>, Error> {
        let (store, order, wanted) = (&self.coordinator()?.0.store, id.clone(), past_number(after, limit));
        match store.read(move |connection| queries::history(connection, &order, wanted)).await? {
            Some(page) => Ok(page),
            None if self.order(id).await?.pruned => Err(Error::Pruned(id.clone())),
            None => Err(unknown(id)),
        }
    }
}
