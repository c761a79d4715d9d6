//! What clients ask of the coordinator.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::{Outcome, Signal};
use inlockstep_protocol::reservation::{
    BadOrder, Decision, Phase, Placement, Quote, Quoted, ReturnState, Standing, Terms,
};
use inlockstep_protocol::{Json, OrderId};
use itertools::Itertools;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Node;
use super::record_lists::past_number;
use super::service::Service;
use super::waiting::deadline;
use super::watcher::Topic;
use crate::Error;
use crate::driver::{Finished, Queue};
use crate::replication::replica::queries as replica_queries;
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::coordinator::tasks::input;
use crate::reservation::coordinator::views::{Order, OrderStep};
use crate::reservation::coordinator::waiters::is_at_rest;
use crate::store::{self, Connection, Page};

/// Most orders come to rest in this process, and within this time. Only a client that waits longer also watches the store,
/// for what another instance does.
const LOCAL_FOR: Duration = Duration::from_millis(150);

/// What a client waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// The order is committed, aborted or held, and so waits for no participant.
    Rest,
    /// The same, or its decision is on disk.
    Decided,
    /// It is not being returned.
    Returned,
}

impl Until {
    pub(crate) fn is_met_by(self, phase: Phase, return_state: Option<ReturnState>) -> bool {
        match self {
            Self::Rest => is_at_rest(phase),
            Self::Decided => is_at_rest(phase) || phase.decision().is_some(),
            Self::Returned => return_state != Some(ReturnState::Returning),
        }
    }
}

impl Node {
    /// Places an order, and waits up to `wait` for it to be committed, aborted or held. It goes on after that.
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
        let quotes: Vec<_> = placement.terms.lines.iter().filter_map(|line| line.quote.clone()).collect();
        if !quotes.is_empty() {
            placement.stamps = self.stamp(service, id, quotes, wait).await?;
        }
        let (_, stored) = self.signal_order(id, Signal::Place(Arc::new(placement)), deadline, until).await?;
        Ok(Order::new(id.clone(), &stored))
    }

    /// Commits a held order, and waits up to `wait` for its participants.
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
            (_, stored) => Ok(self.coordinator()?.0.store.wipe().await.map(|()| Order::new(id.clone(), &stored))?),
        }
    }

    /// Ends a doubtful or contradicted order, and waits up to `wait` for its participants.
    pub async fn resolve(&self, id: &OrderId, decision: Decision, wait: Duration) -> Result<Order, Error> {
        let wanted = id.clone();
        let votes = self.coordinator()?.0.store.read(move |connection| queries::votes(connection, &wanted)).await?;
        match self.signal_order(id, Signal::Resolve(decision, votes), deadline(wait), Until::Rest).await? {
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

    async fn stored_order(&self, id: &OrderId) -> Result<StoredOrder, Error> {
        let wanted = id.clone();
        let store = &self.coordinator()?.0.store;
        store.read(move |connection| queries::order(connection, &wanted)).await?.ok_or_else(|| unknown(id))
    }

    /// Runs one turn, and follows the order until it has come far enough, or the deadline has come.
    async fn signal_order(
        &self,
        id: &OrderId,
        signal: Signal,
        deadline: Instant,
        until: Until,
    ) -> Result<(Outcome, StoredOrder), Error> {
        let (service, queue) = self.coordinator()?;
        let mut waiter = service.waiters.watch(id, until == Until::Decided);
        let Finished { outcome, view } = queue.call_as(self.actor(), input(id.clone(), signal)).await?;
        let mut stored = view.order.ok_or_else(|| unknown(id))?;
        match outcome {
            Outcome::Mismatch => return Err(Error::OrderMismatch(id.clone())),
            Outcome::TooLate => return Err(Error::AlreadyDecided(id.clone(), stored.phase())),
            Outcome::Gone => return Err(Error::Pruned(id.clone())),
            Outcome::Doubtful => return Err(Error::Doubtful(id.clone())),
            Outcome::Undisputed => return Err(Error::Undisputed(id.clone(), stored.phase())),
            _ if outcome == Outcome::TooEarly || stored.standing() == Standing::Doubtful => {
                return Ok((outcome, stored));
            }
            _ => {}
        }
        // The news that an order is held can be older than the turn that has just decided it.
        let is_decided = stored.phase().decision().is_some();
        let is_awaited = |it: &StoredOrder| {
            until.is_met_by(it.phase(), it.standing().return_state()) && (!is_decided || it.decision().is_some())
        };
        let mut stored_news = None;
        while !is_awaited(&stored) && Instant::now() < deadline && !self.draining().is_cancelled() {
            let local_news = match &mut stored_news {
                None => self.within(deadline.min(Instant::now() + LOCAL_FOR), waiter.next()).await.flatten(),
                Some(news) => self.within(deadline, watch::Receiver::changed(news)).await.and(None),
            };
            if let Some(rested) = local_news {
                stored = if is_awaited(&rested) { rested } else { stored };
            } else {
                stored_news.get_or_insert_with(|| service.watcher.subscribe(Topic::Order(id.clone())));
                // The turn is stored, so a store that fails now leaves the answer at the state so far.
                stored = self.stored_order(id).await.unwrap_or(stored);
            }
        }
        Ok((outcome, stored))
    }

    /// The stamps for an order's quotes. A stored order needs none: it is recognised whatever its quotes are now.
    async fn stamp(
        &self,
        service: &Service,
        id: &OrderId,
        quotes: Vec<Quote>,
        wait: Duration,
    ) -> Result<Vec<(Version, Json)>, Error> {
        let (id, asked) = (id.clone(), quotes.clone());
        let kept: Vec<_> = service.replicas.keys().cloned().collect();
        let read = move |connection: &mut Connection| {
            let mut compare = |quote: &Quote| match kept.contains(&quote.collection) {
                true => Ok(quote.against(replica_queries::latest(connection, &quote.collection, &quote.key)?)),
                false => Ok(Quoted::Missing),
            };
            let quoted = asked.iter().map(&mut compare).collect::<store::Result<Vec<_>>>()?;
            Ok(queries::order(connection, &id)?.is_none().then_some(quoted))
        };
        let is_refused = |quoted: &Quoted| matches!(quoted, Quoted::Stale(_) | Quoted::Missing);
        let is_known = |all: &Option<Vec<Quoted>>| {
            all.as_ref().is_none_or(|all| all.iter().any(is_refused) || !all.contains(&Quoted::Behind))
        };
        let mut all: Vec<_> = self
            .read_until(service, Topic::AnyChange, wait, read, is_known)
            .await?
            .into_iter()
            .flatten()
            .zip(quotes)
            .collect();
        // A refusal is reported ahead of a wait that could not have helped.
        all.sort_by_key(|(quoted, _)| !is_refused(quoted));
        let stamp = |(quoted, quote)| match quoted {
            Quoted::Current(version, value) => Ok((version, value)),
            Quoted::Behind if self.draining().is_cancelled() => Err(Error::Stopping),
            Quoted::Behind => Err(Error::QuoteBehind(quote)),
            Quoted::Stale(version) => Err(Error::QuoteStale(quote, version)),
            Quoted::Missing => Err(Error::QuoteMissing(quote)),
        };
        let stamps: Vec<_> = all.into_iter().map(stamp).collect::<Result<_, _>>()?;
        match stamps.iter().map(|(_, value)| value.as_str().len()).sum() {
            ..=Terms::MAX_QUOTED_BYTES => Ok(stamps),
            bytes => Err(BadOrder::Quoted(bytes).into()),
        }
    }

    pub(crate) fn coordinator(&self) -> Result<(&Service, &Queue<CoordinatorRole>), Error> {
        self.find(|service| service.coordinator.as_ref(), format_args!("coordinator"))
    }
}

fn unknown(id: &OrderId) -> Error {
    Error::NotFound(format!("order {id:?}"))
}
