//! One service: its store, a driver for each of its roles, and the links that feed them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use inlockstep_protocol::replication::replica::Replica;
use inlockstep_protocol::replication::{Subscription, Version};
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::{Name, wire};
use tokio::sync::Notify;
use tracing::Instrument;

use super::{Tasks, Waiters};
use crate::driver::{Driver, Outlet, Queue};
use crate::links::consumer::Consumer;
use crate::links::identity::Claim;
use crate::links::outlets::{CoordinatorOutlet, OwnerOutlet, ParticipantOutlet, ReplicaOutlet};
use crate::links::relay::Relay;
use crate::links::repair_replica::{Diverged, Repair};
use crate::links::source::Source;
use crate::links::stream::Stream;
use crate::links::{Bus, Setback, Trouble, repair_owner, requests, timers};
use crate::metrics::Metrics;
use crate::roles::Role;
use crate::roles::coordinator::CoordinatorRole;
use crate::roles::owner::OwnerRole;
use crate::roles::participant::ParticipantRole;
use crate::roles::replica::ReplicaRole;
use crate::store::{Store, StoreError};
use crate::{Config, Fatal, config};

const CHECK_STORE_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) name: Name,
    pub(crate) settings: config::Service,
    pub(crate) store: Store,
    /// Notified after each of this process's batches. Another instance's commits are seen only by looking.
    pub(crate) committed: Arc<Notify>,
    pub(crate) replicas: BTreeMap<Name, Replicated>,
    pub(super) waiters: Waiters,
    pub(super) owner: Option<Queue<OwnerRole>>,
    pub(super) replica: Option<Queue<ReplicaRole>>,
    pub(super) coordinator: Option<Queue<CoordinatorRole>>,
    pub(super) participant: Option<Queue<ParticipantRole>>,
}

/// A collection that the service replicates or follows.
#[derive(Clone)]
pub(crate) struct Replicated {
    pub(crate) source: Source,
    pub(crate) consumers: Vec<Consumer>,
    pub(crate) diverged: Arc<Mutex<Diverged>>,
}

/// What a service is started with, and needs again once NATS is there.
struct Wiring {
    config: Config,
    bus: Bus,
    metrics: Metrics,
    tasks: Tasks,
    inbox: String,
}

impl Service {
    pub(super) async fn start(
        config: &Config,
        name: &Name,
        bus: &Bus,
        metrics: &Metrics,
        tasks: &Tasks,
    ) -> Result<Self, Fatal> {
        let (config, bus, metrics, tasks) = (config.clone(), bus.clone(), metrics.clone(), tasks.clone());
        let wiring = Wiring { inbox: bus.client.new_inbox(), config, bus, metrics, tasks };
        let start = async {
            let mut service = Self::open(name, &wiring).await?;
            service.check_first_versions().await?;
            let relay = service.start_drivers(&wiring)?;
            let (tasks, linked) = (wiring.tasks.clone(), service.clone());
            if wiring.bus.is_connected() {
                linked.link(&wiring, relay).await?;
            } else {
                tasks.guard(async move {
                    wiring.bus.connected().await;
                    linked.link(&wiring, relay).await
                });
            }
            // Only now, so that an instance that is refused has sent nothing.
            service.start_timers(&tasks);
            tasks.guard(service.clone().watch_store());
            Ok(service)
        };
        start.instrument(tracing::error_span!("service", service = name.as_str())).await
    }

    async fn open(name: &Name, Wiring { config, bus, .. }: &Wiring) -> Result<Self, Fatal> {
        let (address, service) = (config.store_address(name)?, name.clone());
        let opened = tokio::task::spawn_blocking(move || {
            Store::open(address.clone(), &service)
                .map_err(|error| Fatal::of(&service, format_args!("{address}: {error}")))
        });
        let store = opened.await.map_err(Fatal::new)??;

        let settings = config.services[name].clone();
        let subscription = Subscription::new(Some(settings.max_pending), config.timing.ack_wait);
        let replicas = settings.replicas().map(|collection| {
            let follows = settings.follows.iter().find(|follow| follow.collection == *collection).cloned();
            let first = follows.as_ref().map_or(Version::FIRST, |follow| Version(follow.first_version));
            let source =
                Source { collection: collection.clone(), rules: Replica { gap: settings.gap, first }, follows };
            let consumers = Consumer::all(bus, name, store.database(), &source, subscription);
            (collection.clone(), Replicated { source, consumers, diverged: Arc::default() })
        });
        Ok(Self {
            name: name.clone(),
            replicas: replicas.collect(),
            settings,
            store,
            committed: Arc::default(),
            waiters: Waiters::default(),
            owner: None,
            replica: None,
            coordinator: None,
            participant: None,
        })
    }

    async fn check_first_versions(&self) -> Result<(), Fatal> {
        for Replicated { source, .. } in self.replicas.values() {
            let source = source.clone();
            let misfit = self.store.read(move |connection| source.misfit(connection)).await;
            if let Some(misfit) = misfit.map_err(|error| Fatal::of(&self.name, error))? {
                return Err(Fatal::of(&self.name, misfit));
            }
        }
        Ok(())
    }

    /// Starts what takes clients' inputs, which works without NATS.
    fn start_drivers(&mut self, wiring: &Wiring) -> Result<Option<Relay>, Fatal> {
        let Wiring { config, bus, inbox, .. } = wiring;
        if !self.replicas.is_empty() {
            let rules =
                self.replicas.iter().map(|(collection, replicated)| (collection.clone(), replicated.source.rules));
            self.replica = Some(self.drive(wiring, ReplicaRole(rules.collect()), ReplicaOutlet)?);
        }
        if !self.settings.coordinates.is_empty() {
            let role = CoordinatorRole(Coordinator { database: self.store.database().clone() });
            let outlet = CoordinatorOutlet {
                namespace: bus.namespace.clone(),
                inbox: inbox.clone(),
                waiters: self.waiters.clone(),
            };
            self.coordinator = Some(self.drive(wiring, role, outlet)?);
        }
        if self.settings.participant {
            let role = ParticipantRole(Participant { name: self.name.clone(), hold_timer: config.timing.hold_timer });
            let queue =
                self.drive(wiring, role, ParticipantOutlet { namespace: bus.namespace.clone(), inbox: inbox.clone() })?;
            self.participant = Some(queue);
        }
        if self.settings.owns.is_empty() {
            return Ok(None);
        }
        let (relay, fresh) = Relay::new(bus, &self.store, &self.settings.owns);
        self.owner = Some(self.drive(wiring, OwnerRole, OwnerOutlet(fresh))?);
        Ok(Some(relay))
    }

    fn start_timers(&self, tasks: &Tasks) {
        if let Some(queue) = &self.coordinator {
            let fire = |order, now| coordinator::Input { order, now, signal: coordinator::Signal::Timer };
            tasks.link(timers::run(self.store.clone(), timers::DUE_ORDERS, queue.clone(), fire));
        }
        if let Some(queue) = &self.participant {
            let fire = |order, now| participant::Input { now, signal: participant::Signal::Timer(order) };
            tasks.link(timers::run(self.store.clone(), timers::DUE_HOLDS, queue.clone(), fire));
        }
    }

    fn drive<R: Role>(&self, wiring: &Wiring, role: R, outlet: impl Outlet<R>) -> Result<Queue<R>, Fatal> {
        let driver = Driver {
            role,
            store: self.store.clone(),
            bus: wiring.bus.clone(),
            outlet: Box::new(outlet),
            meter: wiring.metrics.role(&self.name, R::NAME, R::outcomes()),
            committed: self.committed.clone(),
            trouble: Trouble::default(),
        };
        let (queue, thread) = Queue::start(driver).map_err(|error| Fatal::of(&self.name, error))?;
        wiring.tasks.thread(thread);
        let (watched, name) = (queue.clone(), self.name.clone());
        wiring.tasks.guard(async move {
            watched.closed().await;
            Err(Fatal::of(&name, format_args!("the {}'s driver has stopped", R::NAME)))
        });
        Ok(queue)
    }

    /// Joins the drivers to NATS, unless the service is running on another database.
    async fn link(&self, Wiring { config, bus, tasks, inbox, .. }: &Wiring, relay: Option<Relay>) -> Result<(), Fatal> {
        let (namespace, instances) = (&bus.namespace, Some(&self.name));
        tasks.guard(Claim::make(bus, &self.name, self.store.database()).await?.defend());

        for collection in &self.settings.owns {
            let mut stream = Stream::new(bus, collection, self.store.database(), &config.nats);
            self.unless_refused(stream.ensure().await)?;
            let requests = bus.listen(wire::repair_subject(namespace, collection), instances).await?;
            let _entered = collection_span(collection).entered();
            tasks.link(stream.keep());
            tasks.link(repair_owner::serve(bus.clone(), self.store.clone(), collection.clone(), requests));
        }
        if let Some(relay) = relay {
            tasks.worker(relay.run());
        }
        if let Some(queue) = &self.replica {
            for Replicated { source, consumers, diverged } in self.replicas.values() {
                for consumer in consumers {
                    self.unless_refused(consumer.ensure().await.map(drop))?;
                    let _entered = collection_span(&source.collection).entered();
                    tasks.link(consumer.clone().run(queue.clone()));
                    if source.follows.is_none() {
                        let (bus, store, consumer) = (bus.clone(), self.store.clone(), consumer.clone());
                        let repair = Repair { bus, store, consumer, queue: queue.clone(), diverged: diverged.clone() };
                        tasks.link(repair.run(config.timing.repair_every));
                    }
                }
            }
        }
        if let Some(queue) = &self.coordinator {
            let inquiries = bus.listen(wire::coordinator_subject(namespace), instances).await?;
            tasks.link(requests::feed(inquiries, queue.clone(), requests::inquiry));
            tasks.link(requests::feed(bus.listen(format!("{inbox}.*"), None).await?, queue.clone(), requests::reply));
        }
        if let Some(queue) = &self.participant {
            let asked = bus.listen(wire::participant_subject(namespace, &self.name), instances).await?;
            tasks.link(requests::feed(asked, queue.clone(), requests::request));
            tasks.link(requests::feed(bus.listen(inbox.clone(), None).await?, queue.clone(), requests::ruling));
        }
        Ok(())
    }

    /// What is merely not possible yet is tried again in the background.
    fn unless_refused(&self, result: Result<(), Setback>) -> Result<(), Fatal> {
        match result {
            Ok(()) | Err(Setback::NotYet(_)) => Ok(()),
            Err(refused @ Setback::Refused(_)) => Err(Fatal::of(&self.name, refused)),
        }
    }

    /// Ends if the database is no longer the one that was opened. A restart then starts from the new one.
    async fn watch_store(self) -> Result<(), Fatal> {
        loop {
            tokio::time::sleep(CHECK_STORE_EVERY).await;
            self.store.retry_writing().await;
            if let Err(refused @ StoreError::Refused(_)) = self.store.check().await {
                return Err(Fatal::of(&self.name, refused));
            }
        }
    }

    /// Tells each driver to stop after the inputs that it has.
    pub(super) fn close(&self) {
        self.owner.iter().for_each(Queue::close);
        self.replica.iter().for_each(Queue::close);
        self.coordinator.iter().for_each(Queue::close);
        self.participant.iter().for_each(Queue::close);
    }
}

fn collection_span(collection: &Name) -> tracing::Span {
    tracing::error_span!("collection", collection = collection.as_str())
}
