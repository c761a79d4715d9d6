//! Notices a followed stream that has lost its tail. NATS then numbers new events as it did the lost ones, and a consumer
//! that is past those numbers skips them. So does one whose store has gone back. No owner's repair would bring them.

use async_nats::jetstream::consumer::Info;
use inlockstep_protocol::replication::replica::Outcome;

use super::role::ReplicaRole;
use super::source::Source;
use super::{headers, tail};
use crate::driver::Queue;
use crate::store::Store;
use crate::transport::nats::{Bus, Place, Reader, SetupError};

/// Whether the stream has lost an entry that the consumer has delivered, or the store one that it has acknowledged.
pub(super) async fn is_lost(
    bus: &Bus,
    store: &Store,
    queue: &Queue<ReplicaRole>,
    source: &Source,
    consumer: &Info,
) -> Result<bool, async_nats::Error> {
    let newest = tail::newest(store, consumer.name.clone()).await?;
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
