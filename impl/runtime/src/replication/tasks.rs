//! Starts the tasks that join a service's owner and replica to NATS.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use inlockstep_protocol::{Name, wire};
use tokio::sync::{Notify, mpsc};
use tracing::Instrument;

use super::owner::erasure;
use super::owner::relay::{Relay, Unsent};
use super::owner::stream::Stream;
use super::repair::answering::Answering;
use super::repair::asker::Asker;
use super::repair::asking::{Diverged, Repair};
use super::repair::receipts::Receipts;
use super::replica::consumer::Consumer;
use super::replica::debezium::task::{Follower, SharedDriver};
use super::replica::role::ReplicaRole;
use super::replica::source::Source;
use super::replica::{progress, queries};
use crate::Fatal;
use crate::context::Context;
use crate::driver::Queue;
use crate::failure_log::FailureLog;
use crate::store::Store;

/// How long an owner that starts waits for its stream's last event.
const STREAM_WAIT: Duration = Duration::from_secs(1);

/// A collection that a service replicates or follows.
#[derive(Clone)]
pub(crate) struct KeptCollection {
    pub(crate) source: Source,
    consumers: Vec<Consumer>,
    /// In their place, for changes that are read in order: how many are left, unless NATS cannot say.
    unread: Arc<Mutex<Option<u64>>>,
    pub(crate) diverged: Arc<Mutex<Diverged>>,
    /// Notified when this instance has completed an erasure.
    pub(crate) erased: Arc<Notify>,
}

impl KeptCollection {
    /// Fails if the stored events do not fit the configuration.
    pub(crate) async fn open(context: &Context, source: Source) -> Result<Self, Fatal> {
        let Context { service, config, store, bus, .. } = context;
        let checked = source.clone();
        let conflict = store.read(move |connection| checked.first_version_conflict(connection)).await;
        if let Some(conflict) = conflict.map_err(|error| Fatal::of(service, error))? {
            return Err(Fatal::of(service, conflict));
        }
        let consumers = Consumer::all(bus, config, service, store.database(), &source);
        Ok(Self { source, consumers, unread: Arc::default(), diverged: Arc::default(), erased: Arc::default() })
    }

    /// How many events the stream has that are not stored. None while NATS cannot say.
    pub(crate) async fn lag(&self) -> Option<u64> {
        if self.source.is_ordered() {
            return *self.unread.lock().expect("nothing panics under this lock");
        }
        let lags = join_all(self.consumers.iter().map(Consumer::lag)).await;
        lags.into_iter().map(|lag| lag.map(|lag| lag.undelivered + lag.unacknowledged)).sum()
    }

    /// Starts to read its changes in order, if it has such.
    pub(crate) async fn follow_in_order(&self, context: &Context, driver: &SharedDriver) -> Result<(), Fatal> {
        let Source { collection, follows, .. } = &self.source;
        let Some(follow) = follows.clone().filter(|_| self.source.is_ordered()) else { return Ok(()) };
        let follower = Follower {
            context: context.clone(),
            follow: follow.into(),
            driver: driver.clone(),
            unread: self.unread.clone(),
        };
        context.fail_if_refused(follower.check_stream().await)?;
        let _entered = collection_span(collection).entered();
        context.tasks.spawn(follower.run(FailureLog::new(&context.health, Some(collection))));
        Ok(())
    }

    /// Starts its consumers and its repair.
    pub(crate) async fn connect(&self, context: &Context, queue: &Queue<ReplicaRole>) -> Result<(), Fatal> {
        let Context { config, store, bus, tasks, peers, health, .. } = context;
        let failures = || FailureLog::new(health, Some(&self.source.collection));
        let asker = Asker { bus: bus.clone(), store: store.clone(), peers: peers.clone(), source: self.source.clone() };
        // An owner that runs is pinned before anything is read, so that the copy is never provisional.
        if self.source.follows.is_none() && asker.is_unsettled().await.unwrap_or(true) {
            asker.greet().instrument(collection_span(&self.source.collection)).await.ok();
        }
        if self.source.rules.skips_gaps {
            tasks.spawn(release_parked(store.clone(), self.source.clone(), queue.clone(), failures()));
        }
        for consumer in &self.consumers {
            context.fail_if_refused(consumer.ensure().await)?;
            let _entered = collection_span(&self.source.collection).entered();
            tasks.spawn(consumer.clone().run(context.clone(), queue.clone(), failures()));
            tasks.spawn(progress::watch(consumer.clone(), health.clone()));
            if self.source.follows.is_none() {
                let repair = Repair {
                    asker: asker.clone(),
                    consumer: consumer.clone(),
                    queue: queue.clone(),
                    diverged: self.diverged.clone(),
                };
                tasks.spawn(repair.run(config.timing.repair_every, failures()));
                let (service, asker, queue) = (context.service.clone(), asker.clone(), queue.clone());
                tasks.spawn(
                    Receipts { service, asker, queue, completed: self.erased.clone() }.run(config.timing.repair_every),
                );
            }
        }
        Ok(())
    }
}

/// What was parked before `skip_gaps` was set comes again as events, and is applied.
async fn release_parked(store: Store, source: Source, queue: Queue<ReplicaRole>, mut failures: FailureLog) {
    loop {
        let collection = source.collection.clone();
        let released = async {
            let events = store.read(move |connection| queries::parked(connection, &collection)).await?;
            queue.run_all(events.into_iter().map(|event| source.job(event)).collect::<Vec<_>>()).await
        };
        match failures.note("apply parked events", released.await) {
            Some(outcomes) if outcomes.is_empty() => return,
            Some(_) => {}
            None => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    }
}

/// Starts the keeping of each owned collection's stream, its erasures, the answers to repair, and the relay of `fresh` events.
pub(crate) async fn connect_owner(context: &Context, fresh: mpsc::Receiver<Unsent>) -> Result<(), Fatal> {
    let Context { config, store, bus, tasks, peers, health, .. } = context;
    let collections = &context.settings().owns;
    for collection in collections {
        let mut stream = Stream::new(bus, collection, store.database(), &config.nats);
        let is_there = stream.ensure().await;
        // After a restore of every store, only the stream knows better. If it cannot be read now, replicas may still tell.
        if is_there.is_ok()
            && let Ok(Ok(Some(mark))) = tokio::time::timeout(STREAM_WAIT, stream.last_mark()).await
        {
            store.look_for(&[mark], &wire::events_stream(&bus.namespace, collection)).await.ok();
        }
        context.fail_if_refused(is_there)?;
        let requests = context.listen_shared(wire::repair_subject(&bus.namespace, collection)).await?;
        let _entered = collection_span(collection).entered();
        let stream = Arc::new(tokio::sync::Mutex::new(stream));
        let failures = || FailureLog::new(health, Some(collection));
        tasks.spawn(Stream::keep(stream.clone(), failures()));
        tasks.spawn(erasure::run(context.clone(), collection.clone(), failures()));
        let (bus, store, peers) = (bus.clone(), store.clone(), peers.clone());
        let answering = Answering {
            bus,
            store,
            peers,
            roll_calls: context.roll_calls.clone(),
            collection: collection.clone(),
            stream,
        };
        tasks.spawn(answering.serve(requests, failures().on_demand(), failures().on_demand()));
    }
    tasks.spawn_worker(Relay::new(bus, store, collections, health).run(fresh, FailureLog::new(health, None)));
    Ok(())
}

fn collection_span(collection: &Name) -> tracing::Span {
    tracing::error_span!("collection", collection = collection.as_str())
}
