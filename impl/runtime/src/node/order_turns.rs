//! Runs a client's turn at the coordinator, and follows its order until the client has an answer.

use std::time::Duration;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::coordinator::{Outcome, Signal};
use inlockstep_protocol::reservation::{Amendment, Fate, ReturnState, Standing};
use tokio::sync::watch;
use tokio::time::Instant;

use super::Node;
use super::service::Service;
use super::watcher::Topic;
use crate::Error;
use crate::driver::{Finished, Queue};
use crate::reservation::coordinator::queries;
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::coordinator::tasks::input;
use crate::reservation::coordinator::views::OrderSummary;
use crate::reservation::coordinator::waiters::{Waiter, is_at_rest};

/// Most orders come to rest in this process, and within this time. Only a client that waits longer also watches the store,
/// for what another instance does.
const LOCAL_FOR: Duration = Duration::from_millis(150);

/// What a client waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Until {
    /// The order is committed, aborted or held, and so waits for no participant. Or else an answer is pending.
    Rest,
    /// The same, or its decision is on disk.
    Decided,
    /// It is not being returned.
    Returned,
}

impl Until {
    pub(crate) fn is_met_by(self, order: &OrderSummary) -> bool {
        match self {
            Self::Rest => is_at_rest(order),
            Self::Decided => is_at_rest(order) || order.phase.decision().is_some(),
            Self::Returned => order.return_state != Some(ReturnState::Returning),
        }
    }
}

/// How far an order has come. News of it can be older than the turn that a client has just had, and is then less.
fn progress(stored: &StoredOrder) -> (bool, u32) {
    (stored.decision().is_some(), stored.live().map_or(u32::MAX, |order| order.changes.revision))
}

impl Node {
    /// Runs one turn, and follows the order until it has come far enough, or the deadline has come. A signal that finds
    /// the order busy is given again once it is not.
    pub(super) async fn signal_order(
        &self,
        id: &OrderId,
        signal: Signal,
        deadline: Instant,
        until: Until,
    ) -> Result<(Outcome, StoredOrder), Error> {
        let (service, queue) = self.coordinator()?;
        let mut waiter = service.waiters.watch(id, until == Until::Decided);
        let summary = |stored: &StoredOrder| OrderSummary::new(id.clone(), stored);
        loop {
            let Finished { outcome, view } = queue.call_as(self.actor(), input(id.clone(), signal.clone())).await?;
            let stored = view.order.ok_or_else(|| unknown(id))?;
            match (outcome, &signal) {
                (Outcome::Mismatch, Signal::Change(proposal)) => {
                    return Err(Error::ChangeMismatch(proposal.id.clone()));
                }
                (Outcome::Mismatch, _) => return Err(Error::OrderMismatch(id.clone())),
                (Outcome::TooLate, _) => return Err(Error::AlreadyDecided(id.clone(), stored.phase())),
                (Outcome::Gone, _) => return Err(Error::Pruned(id.clone())),
                (Outcome::Doubtful, _) => return Err(Error::Doubtful(id.clone())),
                (Outcome::Undisputed, _) => return Err(Error::Undisputed(id.clone(), stored.phase())),
                (Outcome::TooEarly | Outcome::BadChange | Outcome::Unchangeable, _) => return Ok((outcome, stored)),
                _ if stored.standing() == Standing::Doubtful => return Ok((outcome, stored)),
                (Outcome::Busy | Outcome::Withdrawn, _) => {}
                (_, _) => {
                    let is_met = |it: &StoredOrder| until.is_met_by(&summary(it));
                    return Ok((outcome, self.follow(id, &mut waiter, stored, deadline, is_met).await?));
                }
            }
            // A confirm is meant for the order as the running change would leave it.
            let awaited = stored.live().and_then(|order| order.running_change()?.id.clone());
            let awaited = awaited.filter(|_| signal == Signal::Confirm);
            let refusal = |it: &StoredOrder| match it.live()?.changes.find(awaited.as_ref()?)? {
                Amendment { id: Some(id), fate: Fate::Refused(reason), .. } => {
                    Some(Error::ChangeRefused(id.clone(), reason.clone()))
                }
                _ => None,
            };
            // A confirm waits for a pending change, and another change withdraws it.
            let is_free = |it: &StoredOrder| {
                let order = summary(it);
                is_at_rest(&order) && (order.pending_at.is_none() || matches!(signal, Signal::Change(_)))
            };
            let stored =
                self.follow(id, &mut waiter, stored, deadline, |it| is_free(it) || refusal(it).is_some()).await?;
            if let Some(refusal) = refusal(&stored) {
                return Err(refusal);
            }
            if !is_free(&stored) {
                return Err(Error::Busy(id.clone(), summary(&stored).waits_for));
            }
        }
    }

    /// The order once it `is_awaited`, or as it is at the deadline.
    async fn follow(
        &self,
        id: &OrderId,
        waiter: &mut Waiter,
        mut stored: StoredOrder,
        deadline: Instant,
        is_awaited: impl Fn(&StoredOrder) -> bool,
    ) -> Result<StoredOrder, Error> {
        let (service, _) = self.coordinator()?;
        let mut stored_news = None;
        while !is_awaited(&stored) && Instant::now() < deadline && !self.draining().is_cancelled() {
            let local_news = match &mut stored_news {
                None => self.within(deadline.min(Instant::now() + LOCAL_FOR), waiter.next()).await.flatten(),
                Some(news) => self.within(deadline, watch::Receiver::changed(news)).await.and(None),
            };
            if let Some(news) = local_news {
                stored = if progress(&news) >= progress(&stored) && is_awaited(&news) { news } else { stored };
            } else {
                stored_news.get_or_insert_with(|| service.watcher.subscribe(Topic::Order(id.clone())));
                // The turn is stored, so a store that fails now leaves the answer at the state so far.
                stored = self.stored_order(id).await.unwrap_or(stored);
            }
        }
        Ok(stored)
    }

    pub(super) async fn stored_order(&self, id: &OrderId) -> Result<StoredOrder, Error> {
        let wanted = id.clone();
        let store = &self.coordinator()?.0.store;
        store.read(move |connection| queries::order(connection, &wanted)).await?.ok_or_else(|| unknown(id))
    }

    pub(crate) fn coordinator(&self) -> Result<(&Service, &Queue<CoordinatorRole>), Error> {
        self.find(|service| service.coordinator.as_ref(), format_args!("coordinator"))
    }
}

pub(super) fn unknown(id: &OrderId) -> Error {
    Error::NotFound(format!("order {id:?}"))
}
