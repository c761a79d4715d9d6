//! The outbox relay: it publishes each stored event, and marks it only after the stream's acknowledgement.
//!
//! The driver hands it new events directly. Whatever that misses, through a crash, an outage or a full queue, any
//! instance finds in the outbox. The outbox has no cursor, so a row that commits late cannot be passed over.

use std::time::Duration;

use futures_util::future::join_all;
use inlockstep_protocol::replication::{Event, Version};
use inlockstep_protocol::{Key, Name, Time, wire};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, timeout};

use super::bus::encode;
use super::{Bus, Trouble};
use crate::clock;
use crate::reads::records::take_record;
use crate::roles::owner::OUTBOX;
use crate::store::{Changes, Store, StoreError, row};

const QUEUE: usize = 1024;
/// Events of the largest size make this 16 MiB, all of which must be acknowledged in time.
const PAGE: usize = 64;
const PAGE_TIMEOUT: Duration = Duration::from_secs(5);
/// Marks wait this long to share a commit, since a late one costs no more than a duplicate.
const SWEEP_EVERY: Duration = Duration::from_millis(200);
/// An event younger than this is taken to be on its way already.
const GRACE: Duration = Duration::from_secs(1);

pub(crate) type Unsent = (Name, Event);

pub(crate) struct Relay {
    bus: Bus,
    store: Store,
    collections: Vec<Name>,
    fresh: mpsc::Receiver<Unsent>,
    acknowledged: Vec<(Name, Key, Version)>,
    trouble: Trouble,
}

impl Relay {
    pub(crate) fn new(bus: &Bus, store: &Store, collections: &[Name]) -> (Self, mpsc::Sender<Unsent>) {
        let (sender, fresh) = mpsc::channel(QUEUE);
        let (bus, store, collections) = (bus.clone(), store.clone(), collections.to_vec());
        (Self { bus, store, collections, fresh, acknowledged: Vec::new(), trouble: Trouble::default() }, sender)
    }

    /// Runs until the owner's driver has stopped, and its last events are out.
    pub(crate) async fn run(mut self) {
        let mut sweeps = tokio::time::interval(SWEEP_EVERY);
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let (mut page, mut store_trouble) = (Vec::new(), Trouble::default());
        // What an earlier run left behind goes out at once, and ahead of its successors.
        store_trouble.note("read the outbox", self.sweep(Duration::ZERO).await);
        loop {
            tokio::select! {
                received = self.fresh.recv_many(&mut page, PAGE) => {
                    if received == 0 {
                        break;
                    }
                    self.publish(std::mem::take(&mut page)).await;
                }
                _ = sweeps.tick() => drop(store_trouble.note("read the outbox", self.sweep(GRACE).await)),
            }
        }
        store_trouble.note("read the outbox", self.mark().await);
    }

    /// Publishes a page in one pipeline, and says whether all of it was acknowledged.
    pub(crate) async fn publish(&mut self, page: Vec<Unsent>) -> bool {
        if page.is_empty() || !self.bus.is_connected() {
            return false;
        }
        let pipeline = async {
            let mut pending = Vec::with_capacity(page.len());
            for (collection, event) in &page {
                let sent = self
                    .bus
                    .jetstream
                    .publish(wire::events_subject(&self.bus.namespace, collection), encode(event))
                    .await;
                pending.push(async move { sent?.await });
            }
            join_all(pending).await
        };
        let Ok(answers) = timeout(PAGE_TIMEOUT, pipeline).await else { return false };
        let mut result = Ok(());
        for ((collection, event), answer) in page.into_iter().zip(answers) {
            match answer {
                Ok(_) => self.acknowledged.push((collection, event.key, event.record.version)),
                Err(error) => result = Err(error),
            }
        }
        self.trouble.note("publish events", result).is_some()
    }

    pub(crate) async fn mark(&mut self) -> Result<(), StoreError> {
        let acknowledged = std::mem::take(&mut self.acknowledged);
        if acknowledged.is_empty() {
            return Ok(());
        }
        let commit = move |store: &Store| {
            let mut changes = Changes::new(&OUTBOX);
            acknowledged
                .iter()
                .for_each(|(collection, key, version)| changes.delete(&OUTBOX, row![collection, key, *version]));
            store.commit(&changes)
        };
        self.store.blocking(commit).await
    }

    async fn sweep(&mut self, grace: Duration) -> Result<(), StoreError> {
        self.mark().await?;
        let now = clock::now();
        // An event from the future is swept too, or a clock that was set back would strand it.
        let young = (Time(now.0.saturating_sub(grace.as_millis() as u64)), now + GRACE);
        for collection in self.collections.clone() {
            let mut after = (String::new(), Version(0));
            while self.bus.is_connected() && !self.fresh.is_closed() {
                let page = self.unsent(collection.clone(), after, young).await?;
                let Some((_, last)) = page.last() else { break };
                after = (last.key.to_string(), last.record.version);
                let is_out = self.publish(page).await;
                self.mark().await?;
                if !is_out {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn unsent(
        &self,
        collection: Name,
        after: (String, Version),
        young: (Time, Time),
    ) -> Result<Vec<Unsent>, StoreError> {
        let sql = "SELECT key, version,
                       (SELECT value FROM owner_journal AS j
                        WHERE j.collection = o.collection AND j.key = o.key AND j.version = o.version)
                   FROM outbox AS o
                   WHERE collection = ?1 AND (key, version) > (?2, ?3) AND (at <= ?4 OR at > ?5)
                   ORDER BY key, version LIMIT ?6";
        let read = self.store.read(move |connection| {
            connection.all(sql, &row![&collection, &after.0, after.1, young.0, young.1, PAGE], |row| {
                let event = Event { key: row.take()?, record: take_record(row)? };
                Ok((collection.clone(), event))
            })
        });
        read.await
    }
}
