//! The baseline for catching up: a durable pull consumer that acknowledges each event, and neither parses nor
//! stores it. It has a replica's limit on unacknowledged events.

use anyhow::Context;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::stream::Stream;
use futures_util::StreamExt;

pub(crate) const NAME: &str = "bare";

pub(crate) async fn consume(stream: &Stream, events: u32, max_pending: u32) -> anyhow::Result<()> {
    let settings = pull::Config {
        durable_name: Some(NAME.to_owned()),
        ack_policy: AckPolicy::Explicit,
        max_ack_pending: max_pending.into(),
        ..pull::Config::default()
    };
    let consumer = stream.create_consumer(settings).await?;
    // The client asks for more when half of a batch is left, so the server always has a request to serve.
    let mut entries = consumer.stream().max_messages_per_batch(max_pending as usize).messages().await?;
    for _ in 0..events {
        let entry = entries.next().await.context("the stream ended early")??;
        entry.ack().await.map_err(anyhow::Error::from_boxed)?;
    }
    Ok(())
}
