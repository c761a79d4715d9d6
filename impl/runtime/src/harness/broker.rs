//! Replication's tasks, one request at a time: the relay, the stream, the consumer and repair.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Subject;
use async_nats::jetstream::{self, stream};
use bytes::Bytes;
use futures_util::StreamExt;
use inlockstep_protocol::identity::{Input, Outcome};
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::relay::Sweep;
use inlockstep_protocol::replication::repair::{Answer, Bucket, Cursor, Survey};
use inlockstep_protocol::{DatabaseId, Key, Name, wire};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;

use super::{Failure, Harness};
use crate::health::Health;
use crate::link::Messages;
use crate::peers::{self, PeerId, Peers};
use crate::replication::owner::relay::{Published, Relay};
use crate::replication::owner::stream::Stream;
use crate::replication::repair::answering::Answering;
use crate::replication::repair::asker::Asker;
use crate::replication::replica::consumer::Consumer;
use crate::replication::replica::pin::hear_owner;
use crate::roll_call::RollCalls;
use crate::store::{Storage, Store};
use crate::transport::encode;

/// The caller says when an acknowledgement wait has run out, so none does by itself.
const NEVER: Duration = Duration::from_secs(24 * 60 * 60);
const ONE_ENTRY: Bytes = Bytes::from_static(br#"{"batch":1,"expires":2000000000}"#);

/// What lies between a harness's one owner and its one replica.
pub struct Broker {
    owner: Store,
    answering: JoinHandle<()>,
    replica: Store,
    stream: stream::Stream,
    consumer: Consumer,
    /// The consumer's name, while it exists.
    subscribed: Option<String>,
    inbox: String,
    deliveries: Messages,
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
        let inbox = bus.plain.new_inbox();
        let (stream, deliveries) = harness.wait(async {
            Stream::new(bus, collection, owner.database(), &config.nats).ensure().await?;
            let stream = harness.server.jetstream.get_stream(wire::events_stream(&bus.namespace, collection)).await?;
            Ok((stream, bus.listen(inbox.clone(), None).await?))
        })?;
        let answering = start_answering(harness, &owner, collection)?;
        Ok(Self { owner, answering, replica: store, stream, consumer, subscribed: None, inbox, deliveries })
    }

    /// Starts the owner's tasks again, if its database has another id now.
    pub fn restart_owner(&mut self, harness: &Harness, owner: &Name) -> Result<(), Failure> {
        if harness.opened[owner].database() != self.owner.database() {
            self.answering.abort();
            self.owner = harness.opened[owner].clone();
            self.answering = start_answering(harness, &self.owner, self.collection())?;
        }
        Ok(())
    }

    /// The database that the owner runs on.
    pub fn database(&self) -> &DatabaseId {
        self.owner.database()
    }

    /// Purges the stream, and makes it this database's, as recovery does.
    pub fn reset(&self, harness: &Harness, database: &DatabaseId) -> Result<(), Failure> {
        let mut stream = Stream::new(&harness.bus, self.collection(), database, &harness.config.nats);
        harness.wait(async { Ok(stream.reset().await.map(drop)?) })
    }

    /// An owner on this database finds the stream to be another's, and then has a question from the replica.
    pub fn take_over(&self, harness: &Harness, database: &DatabaseId) -> Result<(), Failure> {
        let owner = PeerId::Owner(self.collection().clone());
        let known = self.replica.load(|connection| peers::remembered(connection, &owner))?;
        let mut stream = Stream::new(&harness.bus, self.collection(), database, &harness.config.nats);
        harness.wait(async {
            if stream.ensure().await.is_ok() {
                return Err("the stream is this database's already".into());
            }
            stream.hear_replica(known.pinned()).await?;
            Ok(stream.ensure().await?)
        })
    }

    /// Publishes the event of a database that the harness does not have.
    pub fn inject(&self, harness: &Harness, event: &Event) -> Result<(), Failure> {
        let subject = wire::events_subject(&harness.bus.namespace, self.collection());
        harness.wait(async { Ok(harness.server.jetstream.publish(subject, encode(event)).await?.await.map(drop)?) })
    }

    /// The database that the owner names when the replica asks.
    pub fn greet(&self, harness: &Harness) -> Result<Option<DatabaseId>, Failure> {
        harness.wait(async { Ok(self.asker(harness).owners_database().await?) })
    }

    /// That answer arrives.
    pub fn hear(&self, database: &DatabaseId) -> Result<Outcome, Failure> {
        Ok(hear_owner(&self.replica, &Peers::default(), self.collection(), &Input::Direct(Some(database.clone())))?)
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
            let mut page = relay.unsent(collection.clone(), (String::new(), Version(0)), Sweep::ALL).await?;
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
            harness.server.client.publish_with_reply(next, self.inbox.clone(), ONE_ENTRY).await?;
            let message = self.deliveries.next().await.ok_or("NATS has closed the connection")?;
            let Some(reply) = message.reply.clone() else { return Ok(None) };
            let entry = jetstream::Message { message, context: harness.server.jetstream.clone() };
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
    pub fn question(&self, harness: &Harness, key: &Key) -> Result<Option<Survey>, Failure> {
        let asker = self.asker(harness);
        harness.wait(async {
            let buckets = asker.differing(vec![Bucket::of(key)]).await?;
            Ok(if buckets.is_empty() { None } else { Some(asker.survey(&buckets, &Cursor::default()).await?) })
        })
    }

    /// The question arrives, and this is the owner's answer.
    pub fn answer(&self, harness: &Harness, survey: &Survey) -> Result<Answer, Failure> {
        harness.wait(async { Ok(self.asker(harness).answer(survey).await?) })
    }

    fn asker(&self, harness: &Harness) -> Asker {
        let (store, source) = (self.replica.clone(), self.consumer.source.clone());
        Asker { bus: harness.bus.clone(), store, peers: Peers::default(), source }
    }

    fn collection(&self) -> &Name {
        &self.consumer.source.collection
    }
}

fn start_answering(harness: &Harness, store: &Store, collection: &Name) -> Result<JoinHandle<()>, Failure> {
    let bus = &harness.bus;
    let stream = Arc::new(Mutex::new(Stream::new(bus, collection, store.database(), &harness.config.nats)));
    let (store, collection) = (store.clone(), collection.clone());
    let questions =
        harness.wait(async { Ok(bus.listen(wire::repair_subject(&bus.namespace, &collection), None).await?) })?;
    let (peers, owner) = (Peers::default(), harness.config.owner_of(&collection).expect("the collection has an owner"));
    let roll_calls = RollCalls::new(&harness.config, owner, &store, &peers, bus, &Health::default());
    let answering = Answering { bus: bus.clone(), store, peers, roll_calls, collection, stream };
    Ok(harness.runtime.spawn(answering.serve(questions, <_>::default(), <_>::default())))
}

/// Returns once the server has dealt with it.
fn answer(harness: &Harness, delivery: &Fetched, answer: &'static str) -> Result<(), Failure> {
    harness.wait(async { Ok(harness.server.client.request(delivery.reply.clone(), answer.into()).await.map(drop)?) })
}
