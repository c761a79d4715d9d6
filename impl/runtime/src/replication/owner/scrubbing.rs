//! Deletes erased versions from a collection's stream. Subjects have no keys in them, so this reads all of it.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::jetstream::consumer::{self, AckPolicy, IntoConsumerConfig, pull};
use async_nats::jetstream::{ErrorCode, Message, stream};
use futures_util::TryStreamExt;
use inlockstep_protocol::Key;
use inlockstep_protocol::replication::Version;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::transport::nats::Bus;

/// Events of the largest size make this 16 MiB.
const FETCH: usize = 64;
const ENTRY_WAIT: Duration = Duration::from_secs(5);
/// The server removes the consumer of an instance that has died after this time.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Stamp {
    key: Key,
    version: Version,
}

/// Deletes each event from before its key's mark, of those that the stream has now.
pub(super) async fn scrub(bus: &Bus, stream: &str, marks: &HashMap<Key, Version>) -> Result<(), async_nats::Error> {
    let end = bus.api::<stream::Info>(format!("STREAM.INFO.{stream}"), &json!({})).await??.state.last_sequence;
    let name = format!("erasure~{}", uuid::Uuid::new_v4().simple());
    let config = pull::Config {
        name: Some(name.clone()),
        ack_policy: AckPolicy::None,
        inactive_threshold: ABANDONED_AFTER,
        memory_storage: true,
        num_replicas: 1,
        ..pull::Config::default()
    };
    let request = json!({"stream_name": stream, "config": config.clone().into_consumer_config()});
    let info = bus.api::<consumer::Info>(format!("CONSUMER.CREATE.{stream}.{name}"), &request).await??;
    let scrubbed = read_and_delete(bus, consumer::Consumer::new(config, info, bus.jetstream.clone()), end, marks).await;
    bus.api::<Value>(format!("CONSUMER.DELETE.{stream}.{name}"), &json!({})).await.ok();
    scrubbed
}

async fn read_and_delete(
    bus: &Bus,
    mut consumer: consumer::PullConsumer,
    end: u64,
    marks: &HashMap<Key, Version>,
) -> Result<(), async_nats::Error> {
    let consumer::Info { stream_name: stream, config, .. } = consumer.cached_info().clone();
    let fetch = if config.max_batch > 0 { FETCH.min(config.max_batch as usize) } else { FETCH };
    let (mut delivered, mut reached) = (0, 0);
    while reached < end {
        let entries = next_entries(&consumer, fetch).await?;
        for entry in &entries {
            let place = entry.info()?;
            (delivered, reached) = (delivered + 1, place.stream_sequence);
            if place.consumer_sequence != delivered {
                return Err("NATS lost an event on its way here".into());
            }
            let is_erased = |Stamp { key, version }| marks.get(&key).is_some_and(|mark| version < *mark);
            if serde_json::from_slice(&entry.payload).is_ok_and(is_erased) {
                delete(bus, &stream, reached).await?;
            }
        }
        // The last entries may have been deleted meanwhile.
        if entries.is_empty() {
            let info = consumer.info().await?;
            let is_read = info.num_pending == 0 && info.delivered.consumer_sequence == delivered;
            return if is_read { Ok(()) } else { Err("NATS does not deliver the rest of the stream".into()) };
        }
    }
    Ok(())
}

/// The client sets no time limit on a fetch, so it would wait for ever for one that was lost with a connection.
async fn next_entries(consumer: &consumer::PullConsumer, most: usize) -> Result<Vec<Message>, async_nats::Error> {
    let (mut fetched, mut entries) = (consumer.fetch().max_messages(most).messages().await?, Vec::new());
    while let Some(entry) = timeout(ENTRY_WAIT, fetched.try_next()).await.or(Err("NATS does not answer a fetch"))?? {
        entries.push(entry);
    }
    Ok(entries)
}

/// The server also overwrites the event's bytes in its file.
async fn delete(bus: &Bus, stream: &str, sequence: u64) -> Result<(), async_nats::Error> {
    let request = json!({"seq": sequence});
    let Err(refusal) = bus.api::<Value>(format!("STREAM.MSG.DELETE.{stream}"), &request).await? else { return Ok(()) };
    // Another instance may have been first. One error code stands for that and for every other failure.
    match bus.api::<Value>(format!("STREAM.MSG.GET.{stream}"), &request).await? {
        Err(missing) if missing.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(()),
        Ok(_) | Err(_) => Err(refusal.into()),
    }
}
