//! Deletes erased versions from a collection's stream. Subjects have no keys in them, so this reads all of it.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::jetstream::{ErrorCode, stream};
use inlockstep_protocol::Key;
use inlockstep_protocol::replication::Version;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::transport::nats::{Bus, Reader};

/// The most that a server keeps of a stream in one file.
const BLOCK_BYTES: usize = 8 << 20;
/// About twenty times what an event takes to read.
pub(super) const REST_PER_EVENT: Duration = Duration::from_micros(200);

type Marks = HashMap<Key, Version>;

#[derive(Deserialize)]
pub(super) struct Stamp {
    pub(super) key: Key,
    pub(super) version: Version,
}

/// Deletes each event from before its key's mark, of those that the stream has now. Gives the time to rest before the
/// next reading, so that writes hardly notice these.
pub(super) async fn scrub(bus: &Bus, stream: &str, marks: &Marks) -> Result<Duration, async_nats::Error> {
    let info = bus.api::<stream::Info>(format!("STREAM.INFO.{stream}"), &json!({})).await??;
    let mut reader = Reader::open(bus, stream, 1, "").await?;
    let read = read_and_delete(bus, stream, &mut reader, info.state.last_sequence, marks).await;
    reader.close().await;
    let past_first_file = read?;
    // An event that the limit has dropped stays in the oldest file, and only goes with that. Repair covers the others.
    if has_been_full(&info) {
        let request = past_first_file.map_or(json!({}), |sequence| json!({"seq": sequence}));
        bus.api::<Value>(format!("STREAM.PURGE.{stream}"), &request).await??;
    }
    Ok(REST_PER_EVENT * info.state.messages.try_into().unwrap_or(u32::MAX))
}

/// Judges by all that the stream has ever had, since it is no longer full once its oldest file is gone.
fn has_been_full(stream::Info { config, state, .. }: &stream::Info) -> bool {
    let ever = state.last_sequence.saturating_mul(state.bytes / state.messages.max(1));
    state.first_sequence > 1 && u64::try_from(config.max_bytes).is_ok_and(|limit| ever >= limit / 2)
}

/// Gives an entry that cannot be in the stream's oldest file, if there is one.
async fn read_and_delete(
    bus: &Bus,
    stream: &str,
    reader: &mut Reader,
    end: u64,
    marks: &Marks,
) -> Result<Option<u64>, async_nats::Error> {
    let (mut bytes, mut past_first_file) = (0, None);
    loop {
        let entries = reader.next().await?;
        for (place, entry) in &entries {
            past_first_file = past_first_file.or((bytes >= BLOCK_BYTES).then_some(place.sequence));
            bytes += entry.payload.len();
            let is_erased = |Stamp { key, version }| marks.get(&key).is_some_and(|mark| version < *mark);
            if serde_json::from_slice(&entry.payload).is_ok_and(is_erased) {
                delete(bus, stream, place.sequence).await?;
            }
        }
        if entries.last().is_none_or(|(place, _)| place.sequence >= end) {
            return Ok(past_first_file);
        }
    }
}

/// The server also overwrites the event's bytes in its file.
pub(super) async fn delete(bus: &Bus, stream: &str, sequence: u64) -> Result<(), async_nats::Error> {
    let request = json!({"seq": sequence});
    let Err(refusal) = bus.api::<Value>(format!("STREAM.MSG.DELETE.{stream}"), &request).await? else { return Ok(()) };
    // Another instance may have been first. One error code stands for that and for every other failure.
    match bus.api::<Value>(format!("STREAM.MSG.GET.{stream}"), &request).await? {
        Err(missing) if missing.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(()),
        Ok(_) | Err(_) => Err(refusal.into()),
    }
}
