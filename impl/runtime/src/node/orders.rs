//! What clients ask of the coordinator.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::Outcome::{Duplicate, Expired, Mismatch, TooEarly, TooLate};
use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm};
use inlockstep_protocol::reservation::order_book::{Input, Outcome, Signal};
use inlockstep_protocol::reservation::{BadOrder, Decision, Extras, Order, Placement, Quote, Quoted, Terms};
use inlockstep_protocol::{Json, OrderId};
use itertools::Itertools;
use tokio::sync::watch;
use tokio::time::Instant;

use super::Node;
use super::service::Service;
use super::waiting::deadline;
use super::watcher::Topic;
use crate::driver::{Finished, Queue};
use crate::replication::replica::queries as replica_queries;
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::coordinator::waiters::is_at_rest;
use crate::store::{self, Connection};
use crate::{Error, clock};

/// Most orders come to rest in this process, and within this time. Only a client that waits longer also watches the store,
/// for what another instance does.
const LOCAL_FOR: Duration = Duration::from_millis(150);

/// What a client waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Until {
    /// The order waits for no participant.
    Rest,
    /// The same, or its decision is on disk.
    Decided,
    Returned,
}

impl Until {
    pub(crate) fn is_met_by(self, StoredOrder { order, remarks }: &StoredOrder) -> bool {
        match self {
            Self::Rest => is_at_rest(order.phase),
            Self::Decided => is_at_rest(order.phase) || order.phase.decision().is_some(),
            Self::Returned => !remarks.is_returning(),
        }
    }
}

impl Node {
    /// Places an order, and waits up to `wait` for it to be committed, aborted or held. It goes on after that.
    ///
    /// The same id with the same terms again is the same order, so this is safe to repeat.
    pub async fn place(&self, id: &OrderId, terms: Terms, wait: Duration) -> Result<Order, Error> {
        Ok(self.place_order(id, terms, Extras::default(), wait, Until::Rest).await?.order)
    }

    /// Commits a held order, and waits up to `wait` for its participants.
    pub async fn confirm(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        Ok(self.confirm_order(id, wait, Until::Rest).await?.order)
    }

    /// Aborts an undecided order, and waits up to `wait` for its participants. An unknown id is stored as aborted.
    pub async fn cancel(&self, id: &OrderId, wait: Duration) -> Result<Order, Error> {
        Ok(self.cancel_order(id, wait).await?.order)
    }

    /// An order, as it stands.
    pub async fn order(&self, id: &OrderId) -> Result<Order, Error> {
        Ok(self.stored_order(id).await?.order)
    }

    pub(crate) async fn place_order(
        &self,
        id: &OrderId,
        terms: Terms,
        extras: Extras,
        wait: Duration,
        until: Until,
    ) -> Result<StoredOrder, Error> {
        let service = self.coordinator()?.0;
        let deadline = deadline(wait);
        let participants = &service.settings.coordinates;
        // The configuration may have changed since the order was placed.
        let takes_amounts = |name: &_| self.config().takes_amounts(name);
        if let Err(unknown) =
            terms.check_participants(participants).and(extras.check_participants(&terms, takes_amounts))
        {
            return match self.signal_order(id, Signal::Repeat(Arc::new(terms), extras), deadline, until).await {
                Ok((Outcome::Basic(Duplicate), stored)) => Ok(stored),
                Ok(_) | Err(Error::NotFound(_)) => Err(unknown.into()),
                Err(error) => Err(error),
            };
        }
        let mut placement = Placement::with_extras(terms, &extras, participants, self.config().timing.order_deadline)?;
        let quotes: Vec<_> = placement.terms.lines.iter().filter_map(|line| line.quote.clone()).collect();
        if !quotes.is_empty() {
            placement.stamps = self.stamp(service, id, quotes, wait).await?;
        }
        Ok(self.signal_order(id, Signal::place(Arc::new(placement), extras), deadline, until).await?.1)
    }

    pub(crate) async fn confirm_order(&self, id: &OrderId, wait: Duration, until: Until) -> Result<StoredOrder, Error> {
        match self.signal_order(id, Confirm.into(), deadline(wait), until).await? {
            (Outcome::Basic(Expired), stored) => Err(Error::AlreadyDecided(id.clone(), stored.order.phase)),
            (Outcome::Basic(TooEarly), _) => Err(Error::NotHeld(id.clone())),
            (_, stored) => Ok(stored),
        }
    }

    pub(crate) async fn cancel_order(&self, id: &OrderId, wait: Duration) -> Result<StoredOrder, Error> {
        Ok(self.signal_order(id, Cancel.into(), deadline(wait), Until::Rest).await?.1)
    }

    /// Makes an undecided order's deadline at least `ttl` from now.
    pub(crate) async fn extend_order(&self, id: &OrderId, ttl: Duration) -> Result<StoredOrder, Error> {
        match self.signal_order(id, Signal::Extend(ttl), Instant::now(), Until::Rest).await? {
            (Outcome::Basic(Expired), stored) => Err(Error::AlreadyDecided(id.clone(), stored.order.phase)),
            (_, stored) => Ok(stored),
        }
    }

    /// Returns a committed order at all of its participants, and waits up to `wait` for them.
    pub(crate) async fn return_order(&self, id: &OrderId, wait: Duration) -> Result<StoredOrder, Error> {
        let able = self.config().returnable();
        match self.signal_order(id, Signal::Return(able.clone()), deadline(wait), Until::Returned).await? {
            (Outcome::Basic(TooEarly), stored) => Err(Error::NotCommitted(id.clone(), stored.order.phase)),
            (Outcome::Unreturnable, StoredOrder { order, remarks }) => {
                Err(Error::Unreturnable(id.clone(), remarks.cannot_return(&order, &able).unique().cloned().collect()))
            }
            (_, stored) => Ok(stored),
        }
    }

    /// Removes a finished order's metadata, data and quoted values.
    pub(crate) async fn erase_order(&self, id: &OrderId) -> Result<StoredOrder, Error> {
        match self.signal_order(id, Signal::Erase, Instant::now(), Until::Rest).await? {
            (Outcome::Basic(TooEarly), _) => Err(Error::Unfinished(id.clone())),
            (_, stored) => Ok(stored),
        }
    }

    /// Ends a doubtful or contradicted order, and waits up to `wait` for its participants.
    pub(crate) async fn resolve(&self, id: &OrderId, decision: Decision, wait: Duration) -> Result<StoredOrder, Error> {
        let wanted = id.clone();
        let votes = self.coordinator()?.0.store.read(move |connection| queries::votes(connection, &wanted)).await?;
        match self.signal_order(id, Signal::Resolve(decision, votes), deadline(wait), Until::Rest).await? {
            (Outcome::Basic(TooEarly), StoredOrder { order, remarks }) => {
                let silent = remarks.waits_for(&order).filter(|name| !remarks.contradicted_by.contains(*name));
                Err(Error::Unanswered(id.clone(), silent.cloned().collect()))
            }
            (_, stored) => Ok(stored),
        }
    }

    pub(crate) async fn stored_order(&self, id: &OrderId) -> Result<StoredOrder, Error> {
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
        let Finished { outcome, view } = queue.call(Input::new(id.clone(), clock::now(), signal)).await?;
        let mut stored = view.order.ok_or_else(|| unknown(id))?;
        match outcome {
            Outcome::Basic(Mismatch) => return Err(Error::OrderMismatch(id.clone())),
            Outcome::Basic(TooLate) => return Err(Error::AlreadyDecided(id.clone(), stored.order.phase)),
            Outcome::Gone => return Err(Error::Pruned(id.clone())),
            Outcome::Doubtful => return Err(Error::Doubtful(id.clone())),
            Outcome::Undisputed => return Err(Error::Undisputed(id.clone(), stored.order.phase)),
            _ if outcome == Outcome::Basic(TooEarly) || stored.remarks.doubtful => return Ok((outcome, stored)),
            _ => {}
        }
        // The news that an order is held can be older than the turn that has just decided it.
        let is_decided = stored.order.phase.decision().is_some();
        let is_awaited = |it: &StoredOrder| until.is_met_by(it) && (!is_decided || it.order.phase.decision().is_some());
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
