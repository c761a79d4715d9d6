//! One task for each service that looks at its journals, so that clients who wait need not each look for themselves.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use inlockstep_protocol::{Key, Name, OrderId};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::feed::{self, Position};
use crate::store::Store;

/// How often it looks for what another instance has committed.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Under load, commits come faster than it is worth looking.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
/// With more news than this, it is cheaper to wake everyone.
const MOST_NEWS: usize = 1000;

/// What a client waits for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// Any entry of the change feed.
    AnyChange,
    /// A version of this key, at the replica of this collection.
    Replica(Name, Key),
    /// A new phase of this order.
    Order(OrderId),
}

#[derive(Clone, Default)]
pub(super) struct Watcher {
    topics: Arc<Mutex<HashMap<Topic, watch::Sender<()>>>>,
    subscribed: Arc<Notify>,
}

impl Watcher {
    /// The receiver hears of each later commit on the topic, and sometimes of nothing.
    pub(super) fn subscribe(&self, topic: Topic) -> watch::Receiver<()> {
        let receiver = self.topics().entry(topic).or_default().subscribe();
        self.subscribed.notify_one();
        receiver
    }

    /// Runs for as long as the service does, and touches the store only while someone waits.
    pub(super) async fn run(self, store: Store, committed: Arc<Notify>) {
        loop {
            self.subscribed.notified().await;
            let mut seen = None;
            let mut is_failing = false;
            while self.has_subscribers() {
                let next_commit = pin!(committed.notified());
                let news = store.read(move |connection| feed::news(connection, seen, MOST_NEWS)).await;
                match &news {
                    Ok((_, Some(news))) => self.wake(news),
                    Ok((_, None)) => self.wake_all(),
                    // Once, so that each learns of the failure. All are woken again when the store is back.
                    Err(_) if !is_failing => self.wake_all(),
                    Err(_) => {}
                }
                is_failing = news.is_err();
                seen = news.ok().map(|(end, _): (Position, _)| end);
                sleep(SHORTEST_PAUSE).await;
                let _ = timeout(LOOK_EVERY, next_commit).await;
            }
        }
    }

    fn has_subscribers(&self) -> bool {
        let mut topics = self.topics();
        topics.retain(|_, subscribers| !subscribers.is_closed());
        !topics.is_empty()
    }

    fn wake(&self, feed::News { any, keys, orders }: &feed::News) {
        let keys = keys.iter().map(|(collection, key)| Topic::Replica(collection.clone(), key.clone()));
        let changed = keys.chain(orders.iter().cloned().map(Topic::Order)).chain(any.then_some(Topic::AnyChange));
        let topics = self.topics();
        changed.filter_map(|topic| topics.get(&topic)).for_each(|subscribers| subscribers.send_replace(()));
    }

    fn wake_all(&self) {
        self.topics().values().for_each(|subscribers| subscribers.send_replace(()));
    }

    fn topics(&self) -> MutexGuard<'_, HashMap<Topic, watch::Sender<()>>> {
        self.topics.lock().expect("nothing panics under this lock")
    }
}
