use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::Phase;
use tokio::sync::watch;

use super::tables::StoredOrder;
use super::views::OrderSummary;

type Channels = HashMap<OrderId, Channel>;

#[derive(Default)]
struct Channel {
    news: watch::Sender<Option<StoredOrder>>,
    /// Whether any client wants to hear of the decision. The others are not woken for it.
    wants_decision: bool,
}

/// Whether an order waits for no participant, or for one that is pending, so that its client has an answer.
pub(crate) fn is_at_rest(order: &OrderSummary) -> bool {
    order.pending_at.is_some() || (!order.changing && (order.phase.is_final() || order.phase == Phase::Held))
}

/// The clients of this process that wait for an order to come to rest, or to be decided.
#[derive(Clone, Default)]
pub(crate) struct Waiters(Arc<Mutex<Channels>>);

pub(crate) struct Waiter {
    waiters: Waiters,
    id: OrderId,
    news: Option<watch::Receiver<Option<StoredOrder>>>,
}

impl Waiters {
    pub(crate) fn watch(&self, id: &OrderId, wants_decision: bool) -> Waiter {
        let mut channels = self.channels();
        let channel = channels.entry(id.clone()).or_default();
        channel.wants_decision |= wants_decision;
        Waiter { waiters: self.clone(), id: id.clone(), news: Some(channel.news.subscribe()) }
    }

    pub(crate) fn tell(&self, id: &OrderId, stored: &StoredOrder) {
        if let Some(channel) = self.channels().get(id)
            && ((channel.wants_decision && stored.decision().is_some())
                || is_at_rest(&OrderSummary::new(id.clone(), stored)))
        {
            channel.news.send_replace(Some(stored.clone()));
        }
    }

    fn channels(&self) -> MutexGuard<'_, Channels> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Waiter {
    /// The order, the next time that there is news of it in this process.
    pub(crate) async fn next(&mut self) -> Option<StoredOrder> {
        let news = self.news.as_mut()?;
        news.changed().await.ok()?;
        news.borrow_and_update().clone()
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.news = None;
        let mut channels = self.waiters.channels();
        if channels.get(&self.id).is_some_and(|channel| channel.news.receiver_count() == 0) {
            channels.remove(&self.id);
        }
    }
}
