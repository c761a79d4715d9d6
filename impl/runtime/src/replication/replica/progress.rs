//! Notices a replica that has events to apply and applies none, whatever the reason is.

use std::time::Duration;

use async_nats::jetstream::consumer::Info;
use tokio::time::Instant;

use super::consumer::Consumer;
use crate::failure_log::FailureLog;
use crate::health::Health;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const STALLED_AFTER: Duration = Duration::from_secs(5);

pub(crate) async fn watch(consumer: Consumer, health: Health) {
    let mut failures = FailureLog::new(&health, Some(&consumer.source.collection));
    let mut acknowledged = None;
    let mut advanced = Instant::now();
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        // Whatever keeps NATS from answering is reported by the task that subscribes.
        let info = consumer.info().await.ok().flatten();
        let waiting = info.filter(|info| info.num_pending > 0 || info.num_ack_pending > 0);
        let floor = waiting.as_ref().map(|info| info.ack_floor.stream_sequence);
        if floor.is_none() || floor != acknowledged {
            acknowledged = floor;
            advanced = Instant::now();
        }
        let stream = consumer.followed_stream().await.ok().flatten();
        stream.iter().filter_map(|stream| stream.warning()).for_each(|warning| health.warn(warning));
        let objection = stream.and_then(|stream| stream.objection(consumer.subject()));
        let cause = objection.or_else(|| stall(&waiting?, advanced.elapsed()));
        failures.note("apply events", cause.map_or(Ok(()), Err));
    }
}

fn stall(info: &Info, without_progress: Duration) -> Option<String> {
    let Info { name, stream_name, .. } = info;
    if info.num_ack_pending == 0 {
        return (without_progress >= STALLED_AFTER).then(|| {
            format!(
                "stream {stream_name} has events for consumer {name}, and NATS delivers none; the consumer may be paused, \
                 or this user may not pull from it"
            )
        });
    }
    // The events of an instance that has died come again only after the acknowledgement wait.
    (without_progress >= STALLED_AFTER + info.config.ack_wait).then(|| {
        format!(
            "an event of stream {stream_name} is delivered and never acknowledged; the store may be failing, an earlier \
             version may be missing under `gap = \"redeliver\"`, or this user may not acknowledge"
        )
    })
}
