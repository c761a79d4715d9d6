//! Deletes the erased versions that reach a stream after their erasure has scrubbed it.
//!
//! A relay or its connection can be held up for any time, and the relay may then die before it can say what it has
//! published. Only the stream knows, so an owner that has ever erased anything reads on behind its relays.

use std::time::Duration;

use inlockstep_protocol::{Name, wire};
use itertools::Itertools;
use tokio::time::sleep;

use super::scrubbing::{REST_PER_EVENT, Stamp, delete};
use super::tables::SIDE;
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::replication::erasures;
use crate::transport::nats::{Place, Reader};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// An earlier run may have stopped before it saw the last entries, so each starts from the first.
pub(crate) async fn run(context: Context, collection: Name, mut failures: FailureLog) {
    let stream = wire::events_stream(&context.bus.namespace, &collection);
    let mut watch = Watch { context, collection, stream, read: Place::default() };
    loop {
        sleep(LOOK_EVERY).await;
        failures.note("look for erased events", watch.advance().await);
    }
}

struct Watch {
    context: Context,
    collection: Name,
    stream: String,
    /// The entries up to here came before any erasure that covers them, whose scrubbing takes them, or are deleted.
    read: Place,
}

impl Watch {
    async fn advance(&mut self) -> Result<(), async_nats::Error> {
        let Context { store, bus, .. } = &self.context;
        // An outage of either has its own report.
        if !bus.is_connected() || store.read(|connection| erasures::exist(connection, SIDE)).await != Ok(true) {
            return Ok(());
        }
        let state = bus.stream_state(&self.stream).await?;
        let end = Place::new(state.last_sequence, state.last_timestamp);
        if state.messages == 0 || end == self.read {
            return Ok(());
        }
        if self.read.is_lost(bus, &self.stream).await? {
            self.read = Place::default();
        }
        let mut reader = Reader::open(bus, &self.stream, self.read.sequence + 1, "").await?;
        let read = self.read_up_to(end, &mut reader).await;
        reader.close().await;
        read
    }

    async fn read_up_to(&mut self, end: Place, reader: &mut Reader) -> Result<(), async_nats::Error> {
        let Context { store, bus, .. } = &self.context;
        while self.read.sequence < end.sequence {
            let entries = reader.next().await?;
            let stamped =
                entries.iter().filter_map(|(place, it)| Some((*place, serde_json::from_slice(&it.payload).ok()?)));
            let stamps: Vec<(Place, Stamp)> = stamped.collect();
            let keys: Vec<_> = stamps.iter().map(|(_, stamp)| stamp.key.clone()).unique().collect();
            let collection = self.collection.clone();
            let erased =
                store.read(move |it| erasures::of(it, SIDE, keys.iter().map(|key| (&collection, key)))).await?;
            for (place, Stamp { key, version }) in stamps {
                if erased.iter().any(|erasure| erasure.key == key && version < erasure.version) {
                    delete(bus, &self.stream, place.sequence).await?;
                }
            }
            self.read = entries.last().map_or(end, |(place, _)| *place);
            sleep(REST_PER_EVENT * entries.len() as u32).await;
        }
        Ok(())
    }
}
