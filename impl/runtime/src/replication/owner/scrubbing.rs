//! Deletes erased versions from a collection's stream. Subjects have no keys in them, so an erasure reads all of it.
//!
//! A relay or its connection can also be held up for any time, and the relay may then die before it can say what it has
//! published. Only the stream knows, so an owner that has ever erased anything reads on behind its relays.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::Message;
use async_nats::jetstream::{ErrorCode, stream};
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name, wire};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::tables::SIDE;
use crate::replication::erasures;
use crate::store::Store;
use crate::transport::nats::{Bus, Place, Reader};

/// The most that a server keeps of a stream in one file.
const BLOCK_BYTES: usize = 8 << 20;
/// About twenty times what an event takes to read, so that writes hardly notice.
const REST_PER_EVENT: Duration = Duration::from_micros(200);
/// An erasure that comes meanwhile waits for the rest after so many.
const MOST_AT_ONCE: u64 = 5000;

type Result<T> = std::result::Result<T, async_nats::Error>;

#[derive(Deserialize)]
struct Stamp {
    key: Key,
    version: Version,
}

pub(super) struct Scrubber {
    bus: Bus,
    store: Store,
    collection: Name,
    stream: String,
    /// The entries up to here are deleted, or came before any erasure that covers them. An earlier run may have stopped
    /// before it saw the last ones, so each starts from the first.
    read: Place,
    rested: Instant,
}

impl Scrubber {
    pub(super) fn new(bus: &Bus, store: &Store, collection: &Name) -> Self {
        let (stream, collection) = (wire::events_stream(&bus.namespace, collection), collection.clone());
        Self {
            bus: bus.clone(),
            store: store.clone(),
            collection,
            stream,
            read: Place::default(),
            rested: Instant::now(),
        }
    }

    pub(super) fn has_rested(&self) -> bool {
        Instant::now() >= self.rested
    }

    /// Deletes each erased event that the stream has now.
    pub(super) async fn scrub_all(&mut self) -> Result<()> {
        let info = self.bus.api::<stream::Info>(format!("STREAM.INFO.{}", self.stream), &json!({})).await??;
        self.read = Place::default();
        let past_first_file = self.read_on(info.state.last_sequence).await?;
        // An event that the limit has dropped stays in the oldest file, and only goes with that. Repair covers the others.
        if has_been_full(&info) {
            let request = past_first_file.map_or(json!({}), |sequence| json!({"seq": sequence}));
            self.bus.api::<Value>(format!("STREAM.PURGE.{}", self.stream), &request).await??;
        }
        Ok(())
    }

    /// Deletes the erased events among some that have come since.
    pub(super) async fn scrub_new(&mut self) -> Result<()> {
        // An outage of either has its own report.
        if !self.bus.is_connected() || self.store.read(|connection| erasures::exist(connection, SIDE)).await != Ok(true)
        {
            return Ok(());
        }
        let state = self.bus.stream_state(&self.stream).await?;
        let end = Place::new(state.last_sequence, state.last_timestamp);
        if state.messages == 0 || end == self.read {
            return Ok(());
        }
        if self.read.is_lost(&self.bus, &self.stream).await? {
            self.read = Place::default();
        }
        let last = self.read.sequence.max(state.first_sequence) + MOST_AT_ONCE;
        self.read_on(last.min(end.sequence)).await?;
        // The last entries may be deleted ones.
        if last >= end.sequence && self.read.sequence < end.sequence {
            self.read = end;
        }
        Ok(())
    }

    /// Reads at least up to the entry `last`. Gives one that is a whole file past the first that it has read.
    async fn read_on(&mut self, last: u64) -> Result<Option<u64>> {
        let mut reader = Reader::open(&self.bus, &self.stream, self.read.sequence + 1, "").await?;
        let (mut events, mut bytes, mut past_first_file) = (0, 0, None);
        let read = async {
            while self.read.sequence < last
                && let entries @ [.., (place, _)] = &reader.next().await?[..]
            {
                for (place, entry) in entries {
                    past_first_file = past_first_file.or((bytes >= BLOCK_BYTES).then_some(place.sequence));
                    (events, bytes) = (events + 1, bytes + entry.payload.len());
                }
                self.delete_erased(entries).await?;
                self.read = *place;
            }
            Result::Ok(())
        };
        let read = read.await;
        reader.close().await;
        self.rested = Instant::now() + REST_PER_EVENT * events;
        read.map(|()| past_first_file)
    }

    async fn delete_erased(&self, entries: &[(Place, Message)]) -> Result<()> {
        let stamp =
            |(place, entry): &(Place, Message)| Some((place.sequence, serde_json::from_slice(&entry.payload).ok()?));
        let stamps: Vec<(u64, Stamp)> = entries.iter().filter_map(stamp).collect();
        let (collection, keys) =
            (self.collection.clone(), stamps.iter().map(|(_, it)| it.key.clone()).unique().collect_vec());
        let erased =
            self.store.read(move |it| erasures::of(it, SIDE, keys.iter().map(|key| (&collection, key)))).await?;
        let marks: HashMap<_, _> = erased.into_iter().map(|erasure| (erasure.key, erasure.version)).collect();
        for (sequence, Stamp { key, version }) in stamps {
            if marks.get(&key).is_some_and(|mark| version < *mark) {
                delete(&self.bus, &self.stream, sequence).await?;
            }
        }
        Ok(())
    }
}

/// Judges by all that the stream has ever had, since it is no longer full once its oldest file is gone.
fn has_been_full(stream::Info { config, state, .. }: &stream::Info) -> bool {
    let ever = state.last_sequence.saturating_mul(state.bytes / state.messages.max(1));
    state.first_sequence > 1 && u64::try_from(config.max_bytes).is_ok_and(|limit| ever >= limit / 2)
}

/// The server also overwrites the event's bytes in its file.
async fn delete(bus: &Bus, stream: &str, sequence: u64) -> Result<()> {
    let request = json!({"seq": sequence});
    let Err(refusal) = bus.api::<Value>(format!("STREAM.MSG.DELETE.{stream}"), &request).await? else { return Ok(()) };
    // Another instance may have been first. One error code stands for that and for every other failure.
    match bus.api::<Value>(format!("STREAM.MSG.GET.{stream}"), &request).await? {
        Err(missing) if missing.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(()),
        Ok(_) | Err(_) => Err(refusal.into()),
    }
}
