//! JetStream as another client sees it.

use std::fs;
use std::path::PathBuf;

use async_nats::jetstream::{self, consumer, stream};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};

use super::{Deployment, eventually, until};

/// A message that a test can send again.
#[derive(Clone, Debug)]
pub struct Captured {
    pub subject: String,
    pub payload: Bytes,
}

/// The deployment's one stream, which has at most one consumer.
pub struct Broker {
    pub jetstream: jetstream::Context,
    pub stream: stream::Stream,
}

impl Broker {
    /// Waits until the stream exists.
    pub async fn of(deployment: &Deployment) -> Self {
        let jetstream = jetstream::new(deployment.nats_client().await);
        let stream = eventually("the stream exists", async || {
            let names: Vec<String> = jetstream.stream_names().try_collect().await.map_err(|error| error.to_string())?;
            let [name] = names.as_slice() else { return Err(format!("the streams are {names:?}")) };
            jetstream.get_stream(name).await.map_err(|error| error.to_string())
        })
        .await;
        Self { jetstream, stream }
    }

    /// Makes the stream that [`FOLLOWER`](super::FOLLOWER) follows, as another program would.
    pub async fn ticketing(client: async_nats::Client) -> Self {
        let jetstream = jetstream::new(client);
        let subjects = ["ticket:created", "ticket:updated", "ticket:viewed"].map(str::to_owned).to_vec();
        let configuration = stream::Config { name: "TICKETING".to_owned(), subjects, ..Default::default() };
        let stream = jetstream.create_stream(configuration).await.unwrap();
        Self { jetstream, stream }
    }

    pub async fn stream_when(&self, what: &str, condition: impl Fn(&stream::Info) -> bool) -> stream::Info {
        eventually(what, async || {
            let info = self.stream.get_info().await.map_err(|error| error.to_string())?;
            if condition(&info) { Ok(info) } else { Err(format!("{info:?}")) }
        })
        .await
    }

    pub async fn consumer_when(&self, what: &str, condition: impl Fn(&consumer::Info) -> bool) -> consumer::Info {
        eventually(what, async || {
            let consumer = self.stream.consumers().next().await.ok_or("there is no consumer")?;
            let info = consumer.map_err(|error| error.to_string())?;
            if condition(&info) { Ok(info) } else { Err(format!("{info:?}")) }
        })
        .await
    }

    pub async fn published(&self, count: u64) {
        self.stream_when(&format!("{count} events are published"), |info| info.state.last_sequence >= count).await;
    }

    /// Waits until the first `count` entries of the stream are acknowledged, and no other is waiting.
    pub async fn drained(&self, count: u64) -> consumer::Info {
        self.consumer_when(&format!("{count} events are acknowledged"), |info| {
            info.delivered.stream_sequence >= count && info.num_pending == 0 && info.num_ack_pending == 0
        })
        .await
    }

    /// Waits for the stream's first `count` entries, and takes them out of it.
    pub async fn intercept(&self, count: u64) -> Vec<Captured> {
        self.published(count).await;
        let mut events = Vec::new();
        for sequence in 1..=count {
            let entry = self.stream.get_raw_message(sequence).await.unwrap();
            events.push(Captured { subject: entry.subject.to_string(), payload: entry.payload });
        }
        self.stream.purge().await.unwrap();
        events
    }

    /// Publishes with no message id, so that the server cannot drop it as a duplicate.
    pub async fn publish(&self, event: &Captured) {
        self.send(&event.subject, &event.payload).await;
    }

    pub async fn send(&self, subject: &str, payload: impl AsRef<[u8]>) {
        let payload = Bytes::copy_from_slice(payload.as_ref());
        self.jetstream.publish(subject.to_owned(), payload).await.unwrap().await.unwrap();
    }
}

impl Deployment {
    /// The first file of a stream's entries, for [`lose_tail`](Self::lose_tail) to go back to.
    pub fn stream_so_far(&mut self, stream: &str) -> (PathBuf, Vec<u8>) {
        let entries = self.nats().store().join(format!("jetstream/$G/streams/{stream}/msgs"));
        let early = fs::read(entries.join("1.blk")).unwrap();
        (entries, early)
    }

    /// Starts NATS again with only the earlier entries, as after a power cut, and with its consumers as they are.
    pub async fn lose_tail(&mut self, (entries, early): (PathBuf, Vec<u8>)) {
        // A clean stop, so that the consumers' positions are on disk.
        let server = self.nats().process().unwrap();
        server.interrupt().unwrap();
        until("NATS has stopped", async || server.exit_status().unwrap().is_some()).await;
        fs::remove_dir_all(&entries).unwrap();
        fs::create_dir(&entries).unwrap();
        fs::write(entries.join("1.blk"), early).unwrap();
        self.nats().restart().unwrap();
    }
}
