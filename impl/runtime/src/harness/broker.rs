//! Replication's tasks, one request at a time: the relay, the stream, the consumer and repair.

use std::time::Duration;

use async_nats::jetstream::{self, stream};
use async_nats::{Subject, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::repair::{Bucket, Digests, Findings, Request, Survey};
use inlockstep_protocol::wire::{self, V1};
use inlockstep_protocol::{Key, Name, Time};
use serde::de::DeserializeOwned;

use super::{Failure, Harness, TIMEOUT};
use crate::driver::Role;
use crate::replication::digests;
use crate::replication::owner::relay::{Published, Relay};
use crate::replication::owner::stream::Stream;
use crate::replication::repair::{answering, asking};
use crate::replication::replica::consumer::Consumer;
use crate::replication::replica::role::ReplicaRole;
use crate::store::{Storage, Store};

/// The caller says when an acknowledgement wait has run out, so none does by itself.
const NEVER: Duration = Duration::from_secs(24 * 60 * 60);
const ONE_ENTRY: Bytes = Bytes::from_static(br#"{"batch":1,"expires":2000000000}"#);

/// What lies between a harness's one owner and its one replica.
pub struct Broker {
    owner: Store,
    replica: Store,
    stream: stream::Stream,
    consumer: Consumer,
    /// The consumer's name, while it exists.
    subscribed: Option<String>,
    inbox: String,
    deliveries: Subscriber,
}

/// A delivery of a stream entry.
#[derive(Clone, Debug)]
pub struct Fetched {
    /// The entry's place in the stream.
    pub sequence: u64,
    /// What the relay published.
    pub payload: Bytes,
    reply: Subject,
}

impl Broker {
    /// Creates the stream, and has the owner answer repair.
    pub fn new(harness: &Harness, owner: &Name, replica: &Name) -> Result<Self, Failure> {
        let Harness { bus, config, .. } = harness;
        let source = harness.source(replica).ok_or("the service keeps no replica")?;
        let collection = &source.collection;
        let owner = harness.open(owner)?;
        let store = harness.open(replica)?;
        let mut config = config.clone();
        config.timing.ack_wait = NEVER;
        let consumer = Consumer::all(bus, &config, replica, store.database(), &source).remove(0);
        let inbox = bus.client.new_inbox();
        let (stream, deliveries) = harness.wait(async {
            Stream::new(bus, collection, owner.database(), &config.nats).ensure().await?;
            let questions = bus.listen(wire::repair_subject(&bus.namespace, collection), None).await?;
            tokio::spawn(answering::serve(bus.clone(), owner.clone(), collection.clone(), questions, <_>::default()));
            let stream = bus.jetstream.get_stream(wire::events_stream(&bus.namespace, collection)).await?;
            Ok((stream, bus.listen(inbox.clone(), None).await?))
        })?;
        Ok(Self { owner, replica: store, stream, consumer, subscribed: None, inbox, deliveries })
    }

    /// Removes every entry, and the consumer. Returns the sequence number that the last entry had.
    pub fn clear(&mut self, harness: &Harness) -> Result<u64, Failure> {
        self.unsubscribe(harness)?;
        harness.wait(async {
            self.stream.purge().await?;
            Ok(self.stream.info().await?.state.last_sequence)
        })
    }

    /// Does what a replica's instance does when it starts.
    pub fn subscribe(&mut self, harness: &Harness) -> Result<(), Failure> {
        self.subscribed = Some(harness.wait(async { Ok(self.consumer.ensure().await?.name) })?);
        Ok(())
    }

    /// The broker loses the consumer, with all that it has acknowledged.
    pub fn unsubscribe(&mut self, harness: &Harness) -> Result<(), Failure> {
        let Some(name) = self.subscribed.take() else { return Ok(()) };
        harness.wait(async { Ok(self.stream.delete_consumer(&name).await.map(drop)?) })
    }

    /// The relay finds this version in the outbox and publishes it. Unless it is `marked`, the relay never hears so.
    pub fn publish(&self, harness: &Harness, key: &Key, version: Version, marked: bool) -> Result<(), Failure> {
        let collection = &self.consumer.source.collection;
        let mut relay = Relay::new(&harness.bus, &self.owner, std::slice::from_ref(collection), &<_>::default());
        harness.wait(async {
            let mut page =
                relay.unsent(collection.clone(), (String::new(), Version(0)), (Time::MAX, Time::MAX)).await?;
            page.retain(|(_, event)| event.key == *key && event.record.version == version);
            if relay.publish(page).await != Published::All {
                return Err(format!("the relay does not publish version {version} of {key}").into());
            }
            if marked {
                relay.mark().await?;
            }
            Ok(())
        })
    }

    /// The consumer's next delivery, if it has one.
    pub fn fetch(&mut self, harness: &Harness) -> Result<Option<Fetched>, Failure> {
        let consumer = self.subscribed.as_ref().ok_or("there is no consumer")?;
        let next = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{consumer}", self.stream.cached_info().config.name);
        harness.wait(async {
            harness.bus.client.publish_with_reply(next, self.inbox.clone(), ONE_ENTRY).await?;
            let message = self.deliveries.next().await.ok_or("NATS has closed the connection")?;
            let Some(reply) = message.reply.clone() else { return Ok(None) };
            let entry = jetstream::Message { message, context: harness.bus.jetstream.clone() };
            Ok(Some(Fetched { sequence: entry.info()?.stream_sequence, payload: entry.payload.clone(), reply }))
        })
    }

    /// An acknowledgement arrives.
    pub fn acknowledge(&self, harness: &Harness, delivery: &Fetched) -> Result<(), Failure> {
        answer(harness, delivery, "+ACK")
    }

    /// Makes an entry due again, as the end of its acknowledgement wait would.
    pub fn time_out(&self, harness: &Harness, delivery: &Fetched) -> Result<(), Failure> {
        answer(harness, delivery, "-NAK")
    }

    /// The stream loses an entry.
    pub fn lose(&self, harness: &Harness, sequence: u64) -> Result<(), Failure> {
        harness.wait(async { Ok(self.stream.delete_message(sequence).await.map(drop)?) })
    }

    /// How many entries the consumer has yet to deliver, and how many it has delivered and not had acknowledged.
    pub fn backlog(&self, harness: &Harness) -> Result<(u64, u64), Failure> {
        let lag = harness.wait(async { Ok(self.consumer.lag().await.ok_or("there is no consumer")?) })?;
        Ok((lag.undelivered, lag.unacknowledged))
    }

    /// The replica's question about the bucket of this key, unless the two digests of that bucket are the same.
    pub fn survey(&self, harness: &Harness, key: &Key) -> Result<Option<Survey>, Failure> {
        let (source, bucket) = (self.consumer.source.clone(), Bucket::of(key));
        let own = self.replica.load(|connection| digests::read(connection, ReplicaRole::NAME, &source.collection))?;
        let Digests { digests: owners, .. } = self.ask(harness, None)?;
        if own.get(usize::from(bucket.0)) == owners.get(usize::from(bucket.0)) {
            return Ok(None);
        }
        harness.wait(async {
            Ok(Some(asking::read_page(&self.replica, source, vec![bucket], None, harness.bus.max_payload()).await?))
        })
    }

    /// The question arrives, and this is the owner's answer.
    pub fn findings(&self, harness: &Harness, survey: Survey) -> Result<Findings, Failure> {
        self.ask(harness, Some(survey))
    }

    fn ask<T: DeserializeOwned>(&self, harness: &Harness, survey: Option<Survey>) -> Result<T, Failure> {
        let subject = wire::repair_subject(&harness.bus.namespace, &self.consumer.source.collection);
        harness.wait(async {
            Ok(harness
                .bus
                .ask(subject, &Request { v: V1, survey }, TIMEOUT)
                .await
                .ok_or("the owner does not answer")?)
        })
    }
}

/// Returns once the server has dealt with it.
fn answer(harness: &Harness, delivery: &Fetched, answer: &'static str) -> Result<(), Failure> {
    harness.wait(async { Ok(harness.bus.client.request(delivery.reply.clone(), answer.into()).await.map(drop)?) })
}
