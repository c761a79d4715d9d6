//! The outbox relay: it publishes each stored event, and marks it only after the stream's acknowledgement.
//!
//! The driver hands it new events directly. Whatever that misses, through a crash, an outage or a full queue, any
//! instance finds in the outbox. The outbox has no cursor, so a row that commits late cannot be passed over.

use std::time::Duration;

use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::relay::{self, Heard, Sweep};
use inlockstep_protocol::{Key, Name, wire};
use tokio::sync::mpsc;
use tokio::time::{MissedTickBehavior, timeout};

use super::tables::OUTBOX;
use super::{erasure, queries};
use crate::clock;
use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::store::{CHUNK_ROWS, Changes, PAGE_BYTES, Storage, Store, StoreError, cells};
use crate::transport::encode;
use crate::transport::nats::Bus;

/// How many fresh events may wait for the relay, and about how many bytes.
pub(crate) const QUEUE: usize = 8192;
const QUEUE_BYTES: usize = 32 << 20;
/// A page has up to so many events, and about [`PAGE_BYTES`]. All of it must be acknowledged in time.
const PAGE: usize = 1024;
const PAGE_TIMEOUT: Duration = Duration::from_secs(5);
/// Marks wait this long to share a commit, since a late one costs no more than a duplicate.
const SWEEP_EVERY: Duration = Duration::from_millis(200);

pub(crate) type Unsent = (Name, Event);

fn weight((_, event): &Unsent) -> usize {
    event.record.content.value().map_or(0, |value| value.as_str().len())
}

/// A relay that has no room for an event finds it in the outbox. Those that wait are taken to be as large as this one.
pub(crate) fn hand_over(relay: &mpsc::Sender<Unsent>, unsent: Unsent) {
    if (relay.max_capacity() - relay.capacity()) * weight(&unsent) <= QUEUE_BYTES {
        let _ = relay.try_send(unsent);
    }
}

/// Whether a page has room for more.
fn has_room(events: usize, bytes: usize) -> bool {
    events < PAGE && bytes < PAGE_BYTES
}

/// How much of a page the stream has acknowledged.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Published {
    All,
    /// The others are too large for this server, which says nothing of the events after them.
    AllThatFit,
    NotAll,
}

pub(crate) struct Relay {
    bus: Bus,
    store: Store,
    collections: Vec<Name>,
    acknowledged: Vec<(Name, Key, Version)>,
    publishing: FailureLog,
}

impl Relay {
    pub(crate) fn new(bus: &Bus, store: &Store, collections: &[Name], health: &Health) -> Self {
        Self {
            bus: bus.clone(),
            store: store.clone(),
            collections: collections.to_vec(),
            acknowledged: Vec::new(),
            publishing: FailureLog::new(health, None).on_demand(),
        }
    }

    /// Runs until the owner's driver has stopped, and its last events are out.
    pub(crate) async fn run(mut self, mut fresh: mpsc::Receiver<Unsent>, mut reading: FailureLog) {
        let mut sweeps = tokio::time::interval(SWEEP_EVERY);
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut has_swept = false;
        // What an earlier run left behind goes out at once, and ahead of its successors.
        reading.note("read the outbox", self.sweep(Sweep::ALL, &fresh).await);
        loop {
            let is_idle = fresh.is_empty() && !fresh.is_closed();
            tokio::select! {
                // A sweep that is always due, as behind a slow store, must leave fresh events their turn.
                biased;
                _ = sweeps.tick(), if is_idle || !has_swept => {
                    reading.note("read the outbox", self.sweep(Sweep::at(clock::now()), &fresh).await);
                    has_swept = true;
                }
                first = fresh.recv() => {
                    let Some(first) = first else { break };
                    let (mut bytes, mut page) = (weight(&first), vec![first]);
                    while has_room(page.len(), bytes) && let Ok(next) = fresh.try_recv() {
                        bytes += weight(&next);
                        page.push(next);
                    }
                    self.publish(page).await;
                    has_swept = false;
                }
            }
        }
        reading.note("read the outbox", self.mark().await);
    }

    /// Publishes a page in one pipeline.
    pub(crate) async fn publish(&mut self, page: Vec<Unsent>) -> Published {
        if page.is_empty() || !self.bus.is_connected() {
            return Published::NotAll;
        }
        let (database, mark) = (self.store.database(), self.store.last_mark());
        let page: Vec<_> = page
            .into_iter()
            .map(|(collection, event)| (collection, Event { mark, ..event.sent_by(database) }))
            .collect();
        let addressed =
            |(collection, event): &Unsent| (wire::events_subject(&self.bus.namespace, collection), encode(event));
        let pipeline = self.bus.streams.store(page.iter().map(addressed).collect());
        let Ok(answers) = timeout(PAGE_TIMEOUT, pipeline).await else {
            self.publishing.note("publish events", Err::<(), _>("NATS does not read what is sent to it"));
            return Published::NotAll;
        };
        let mut published = Published::All;
        let mut result = Ok(());
        for ((collection, event), answer) in page.into_iter().zip(answers) {
            if relay::marks(if answer.is_ok() { Heard::Stored } else { Heard::Unknown }) {
                self.acknowledged.push((collection.clone(), event.key.clone(), event.record.version));
            }
            match answer {
                Ok(()) => {}
                Err(error) if error.is_too_large => {
                    let Event { key, record, .. } = event;
                    result = result.and(Err(format!("version {} of {key:?} in {collection}: {error}", record.version)));
                    published = published.max(Published::AllThatFit);
                }
                Err(error) => {
                    result = Err(error.to_string());
                    published = Published::NotAll;
                }
            }
        }
        self.publishing.note("publish events", result);
        published
    }

    /// Removes the events that the stream has acknowledged from the outbox.
    pub(crate) async fn mark(&mut self) -> Result<(), StoreError> {
        let acknowledged = std::mem::take(&mut self.acknowledged);
        if acknowledged.is_empty() {
            return Ok(());
        }
        let commit = move |store: &Store| {
            erasure::note_published(store, &acknowledged)?;
            let mut changes = Changes::new(&OUTBOX);
            for (collection, key, version) in &acknowledged {
                changes.delete(&OUTBOX, cells! { collection, key, version: *version });
            }
            store.commit(&changes)
        };
        self.store.blocking(commit).await
    }

    /// Publishes what the sweep finds in the outbox, for as long as the driver runs.
    async fn sweep(&mut self, sweep: Sweep, fresh: &mpsc::Receiver<Unsent>) -> Result<(), StoreError> {
        self.mark().await?;
        for collection in self.collections.clone() {
            let mut after = (String::new(), Version(0));
            while self.bus.is_connected() && !fresh.is_closed() {
                let page = self.unsent(collection.clone(), after, sweep).await?;
                let Some((_, last)) = page.last() else { break };
                after = (last.key.to_string(), last.record.version);
                // Another instance may have written these.
                self.store.blocking(Store::vouch).await?;
                let published = self.publish(page).await;
                self.mark().await?;
                if published == Published::NotAll {
                    break;
                }
            }
        }
        Ok(())
    }

    pub(crate) async fn unsent(
        &self,
        collection: Name,
        mut after: (String, Version),
        sweep: Sweep,
    ) -> Result<Vec<Unsent>, StoreError> {
        let read = self.store.read(move |connection| {
            let (mut page, mut bytes) = (Vec::new(), 0);
            loop {
                let events = queries::unsent(connection, &collection, &after, sweep, CHUNK_ROWS)?;
                let last = events.get(CHUNK_ROWS - 1).map(|last| (last.key.to_string(), last.record.version));
                page.extend(
                    events.into_iter().map(|event| (collection.clone(), event)).inspect(|it| bytes += weight(it)),
                );
                match last.filter(|_| has_room(page.len(), bytes)) {
                    Some(last) => after = last,
                    None => return Ok(page),
                }
            }
        });
        read.await
    }
}
