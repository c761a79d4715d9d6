//! Notices a followed stream that has lost its tail. NATS then numbers new events as it did the lost ones, and a consumer
//! that is past those numbers skips them. So does one whose store has gone back. No owner's repair would bring them.

use std::collections::HashMap;
use std::sync::Arc;

use async_nats::jetstream::consumer::Info;
use inlockstep_protocol::replication::replica::Outcome;

use super::headers;
use super::role::ReplicaRole;
use super::source::Source;
use crate::driver::Queue;
use crate::store::{Changes, Result, Row, Storage, Store, Table, cells, int, params, text};
use crate::transport::nats::{Bus, Place, Reader, SetupError};

/// The newest entry that each consumer has brought.
pub(crate) static TAILS: Table =
    Table { name: "stream_tails", columns: &[text("consumer").key(), int("entry"), int("published")] };

/// Reads the columns `entry` and `published`.
pub(super) fn read_place(row: &Row<'_>) -> Result<Place> {
    Ok(Place { sequence: row.get("entry")?, published: row.get("published")? })
}

/// Stores the newest of these entries with their turns, so that none is acknowledged and not noted.
pub(super) fn note<'a>(entries: impl Iterator<Item = &'a (Arc<str>, Place)>, changes: &mut Changes<'a>) {
    let mut newest = HashMap::<&str, Place>::new();
    for (consumer, place) in entries {
        let newest = newest.entry(consumer).or_default();
        *newest = std::cmp::max_by_key(*newest, *place, |place| place.sequence);
    }
    for (consumer, Place { sequence, published }) in newest {
        let sql = "INSERT INTO stream_tails AS t (consumer, entry, published) VALUES (?1, ?2, ?3)
                   ON CONFLICT (consumer) DO UPDATE SET entry = ?2, published = ?3 WHERE t.entry < ?2";
        changes.then(move |connection| connection.execute(sql, &params![consumer, sequence, published]));
    }
}

/// Whether the stream has lost an entry that the consumer has delivered, or the store one that it has acknowledged.
pub(super) async fn is_lost(
    bus: &Bus,
    store: &Store,
    queue: &Queue<ReplicaRole>,
    source: &Source,
    consumer: &Info,
) -> Result<bool, async_nats::Error> {
    let (sql, name) = ("SELECT entry, published FROM stream_tails WHERE consumer = ?1", consumer.name.clone());
    let newest = store.read(move |connection| connection.one(sql, &params![name.as_str()], read_place)).await?;
    let newest = newest.unwrap_or_default();
    Ok(consumer.delivered.stream_sequence > bus.stream_state(&consumer.stream_name).await?.last_sequence
        || newest.is_lost(bus, &consumer.stream_name).await?
        || has_passed_over(bus, queue, source, consumer, newest).await?)
}

/// Whether the consumer has passed an event after the store's `newest`, and no longer means to deliver it. It also passes
/// other subjects' entries, and tombstones, of which the store keeps nothing.
///
/// NATS says only how many entries it means to deliver again. Where earlier ones may be among those, that proves nothing,
/// so the events in doubt are taken here.
async fn has_passed_over(
    bus: &Bus,
    queue: &Queue<ReplicaRole>,
    source: &Source,
    consumer: &Info,
    newest: Place,
) -> Result<bool, async_nats::Error> {
    let (floor, delivered) = (consumer.ack_floor.stream_sequence, consumer.delivered.stream_sequence);
    let pending = consumer.num_ack_pending;
    if delivered <= newest.sequence || (floor == newest.sequence && delivered <= floor + pending as u64) {
        return Ok(false);
    }
    let (stream, subject) = (&consumer.stream_name, &consumer.config.filter_subject);
    let mut reader = match Reader::open(bus, stream, newest.sequence + 1, subject).await {
        // It may have no room for one more consumer. Reading it again is always safe.
        Err(SetupError::Refused(_)) => return Ok(true),
        opened => opened?,
    };
    let read = async {
        let mut passed = 0;
        loop {
            let mut entries = reader.next().await?;
            let is_last = entries.last().is_none_or(|(place, _)| place.sequence >= delivered);
            entries.retain(|(at, it)| at.sequence <= delivered && !source.is_tombstone(&it.payload, &headers::of(it)));
            passed += entries.len();
            if passed > pending || entries.first().is_some_and(|(first, _)| first.sequence <= floor) {
                return Ok(true);
            }
            if floor < newest.sequence {
                let jobs = entries.iter().map(|(_, entry)| source.read(entry.payload.clone(), headers::of(entry)));
                if queue.run_all(Vec::from_iter(jobs)).await?.contains(&Outcome::Deferred) {
                    return Ok(true);
                }
            }
            if is_last {
                return Ok(false);
            }
        }
    };
    let has_lost_one = read.await;
    reader.close().await;
    has_lost_one
}

/// For a consumer that starts again.
pub(super) async fn forget(store: &Store, consumer: String) -> Result<()> {
    let forget = move |store: &Store| {
        let mut changes = Changes::new(&super::tables::JOURNAL);
        changes.delete(&TAILS, cells! { consumer });
        store.commit(&changes)
    };
    store.blocking(forget).await
}
