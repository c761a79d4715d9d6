//! One running service: its store, a driver for each of its roles, and the order in which they start.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::{Name, identity};
use tokio::sync::{Notify, mpsc};
use tracing::Instrument;

use super::identity::Claim;
use super::order_mirror;
use super::scrubber::Scrubber;
use super::watcher::Watcher;
use super::wiring::{Wiring, refuse_own_tables};
use crate::clock::Reading;
use crate::context::Context;
use crate::driver::{Driver, Queue, Role};
use crate::health::Health;
use crate::last_answers::LastAnswers;
use crate::metrics::Metrics;
use crate::peers::Peers;
use crate::replication::owner::relay::{self, Unsent};
use crate::replication::owner::role::OwnerRole;
use crate::replication::replica::debezium::task::SharedDriver;
use crate::replication::replica::mirror::{self, Mirror};
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::source::Source;
use crate::replication::tasks::{KeptCollection, connect_owner};
use crate::replication::{capture, owner, replica};
use crate::reservation::coordinator::calls::{Callee, Calls};
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::synced::Synced;
use crate::reservation::coordinator::traces::Traces;
use crate::reservation::coordinator::waiters::Waiters;
use crate::reservation::participant::role::ParticipantRole;
use crate::reservation::participant::table_pools::{self, TablePools};
use crate::reservation::{coordinator, participant};
use crate::roll_call::RollCalls;
use crate::store::{self, Store, StoreError};
use crate::tasks::Tasks;
use crate::transport::nats::Bus;
use crate::{Config, Fatal, config, host};

const CHECK_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Service {
    pub(crate) name: Name,
    pub(crate) settings: config::Service,
    pub(crate) store: Store,
    pub(crate) health: Health,
    pub(super) watcher: Watcher,
    pub(super) peers: Peers,
    pub(crate) roll_calls: RollCalls,
    /// Notified after each of this process's batches. Another instance's commits are seen only by looking.
    pub(super) committed: Arc<Notify>,
    pub(super) replicas: BTreeMap<Name, KeptCollection>,
    pub(super) mirrors: Vec<Mirror>,
    pub(super) has_mirrored_orders: bool,
    pub(super) table_pools: Option<Arc<TablePools>>,
    pub(super) waiters: Waiters,
    pub(super) traces: Traces,
    pub(crate) synced: Synced,
    pub(super) owner: Option<Queue<OwnerRole>>,
    pub(super) replica: Option<Queue<ReplicaRole>>,
    ordered: Option<SharedDriver>,
    pub(super) coordinator: Option<Queue<CoordinatorRole>>,
    pub(super) participant: Option<Queue<ParticipantRole>>,
}

impl Service {
    /// Starts to take calls and messages. What the service does by itself waits for the future that this gives, which
    /// first asks its peers whether its database has gone back.
    pub(super) async fn start(
        config: &Config,
        name: &Name,
        bus: &Bus,
        metrics: &Metrics,
        tasks: &Tasks,
    ) -> Result<(Self, impl Future<Output = Result<(), Fatal>> + use<>), Fatal> {
        let (store, peers, health) = (open_store(config, name).await?, Peers::default(), Health::default());
        let roll_calls = RollCalls::new(config, name, &store, &peers, bus, &health);
        roll_calls.begin().await.map_err(|error| Fatal::of(name, error))?;
        let context = Context {
            service: name.clone(),
            config: config.clone(),
            store,
            peers,
            roll_calls,
            bus: bus.clone(),
            tasks: tasks.clone(),
            health,
            answers: LastAnswers::default(),
            inbox: bus.plain.new_inbox(),
        };
        let (relay, fresh) = mpsc::channel(relay::QUEUE);
        let (calls, callees) = Calls::open(&context)?;
        let (mut service, capture) = Self::start_drivers(&context, metrics, relay.clone(), calls).await?;
        if let Some(pools) = service.table_pools.clone() {
            table_pools::start(&context, pools).await?;
        }
        service.has_mirrored_orders = order_mirror::prepare(&context, &service.mirrors).await?;
        for mirror in &service.mirrors {
            mirror::task::start(&context, mirror).await?;
        }
        let own = Claim::read(&context).await?;
        if bus.is_connected() {
            let claim = Claim::make(&context, own, identity::Claim::is_preceded_by).await?;
            service.connect(&context, claim, fresh).await?;
        } else {
            let (service, context) = (service.clone(), context.clone());
            tasks.spawn_fallible(async move {
                context.bus.connected().await;
                let claim = Claim::make(&context, own, identity::Claim::yields_to).await?;
                service.connect(&context, claim, fresh).await
            });
        }
        Ok((service.clone(), service.launch(context, capture, relay, callees).in_current_span()))
    }

    /// Starts the service's own work. That is only now, so that an instance that is refused or fenced has sent nothing.
    async fn launch(
        self,
        context: Context,
        capture: Option<Driver<OwnerRole, Store, Bus>>,
        relay: mpsc::Sender<Unsent>,
        callees: Vec<Callee>,
    ) -> Result<(), Fatal> {
        let (service, Context { tasks, roll_calls, .. }) = (self, &context);
        roll_calls.call_at_start().await;
        tasks.spawn(roll_calls.clone().follow_epochs());
        tasks.spawn(roll_calls.clone().keep_watch());
        if let Some(driver) = capture {
            capture::task::start(&context, driver, relay).await?;
        }
        service.coordinator.iter().for_each(|queue| coordinator::tasks::start_timers(&context, queue));
        for (callee, queue) in callees.into_iter().zip(service.coordinator.iter().cycle()) {
            tasks.spawn(callee.run(context.clone(), queue.clone()));
        }
        service.participant.iter().for_each(|queue| participant::tasks::start_timers(&context, queue));
        if let Some(retain) = service.settings.retain {
            for pruner in [
                owner::forgetting::PRUNER,
                replica::forgetting::PRUNER,
                coordinator::forgetting::PRUNER,
                participant::forgetting::PRUNER,
            ] {
                tasks.spawn(pruner.run(context.clone(), retain));
            }
        }
        if !service.settings.replicates.is_empty() {
            let kept = service.replicas.values().cloned().collect();
            tasks.spawn(
                Scrubber { store: service.store.clone(), kept, mirrors: service.mirrors.clone() }
                    .run(service.health.clone()),
            );
        }
        tasks.spawn(service.watcher.clone().run(service.store.clone(), service.committed.clone()));
        tasks.spawn(watch_clock(service.health.clone(), Reading::first()));
        tasks.spawn_fallible(watch_store(context.clone()));
        Ok(())
    }

    /// Starts what takes clients' inputs, which works without NATS. The capture's driver is left to its task.
    async fn start_drivers(
        context: &Context,
        metrics: &Metrics,
        relay: mpsc::Sender<Unsent>,
        calls: Calls,
    ) -> Result<(Self, Option<Driver<OwnerRole, Store, Bus>>), Fatal> {
        let Context { service, config, store, peers, bus, health, inbox, .. } = context;
        let mut replicas = BTreeMap::new();
        for source in Source::all(context.settings()).collect::<Vec<_>>() {
            replicas.insert(source.collection.clone(), KeptCollection::open(context, source).await?);
        }
        let committed = Arc::<Notify>::default();
        let (waiters, traces) = (Waiters::default(), calls.traces.clone());
        let mirrors: Vec<_> = context.settings().mirrors.iter().map(order_mirror::mirror_of).collect();
        let wiring = Wiring {
            config,
            service,
            opened: store,
            store: store.clone(),
            peers,
            mirrors: &mirrors,
            bus,
            metrics,
            health,
            inbox,
            relay,
            waiters: waiters.clone(),
            calls,
            committed: committed.clone(),
        };
        let drivers = wiring.drivers();
        let started = Self {
            name: service.clone(),
            settings: context.settings().clone(),
            store: store.clone(),
            health: health.clone(),
            watcher: Watcher::default(),
            peers: peers.clone(),
            roll_calls: context.roll_calls.clone(),
            committed,
            replicas,
            mirrors,
            table_pools: TablePools::of(config, service, health),
            has_mirrored_orders: false,
            waiters,
            traces,
            synced: Synced::default(),
            owner: start_driver(context, drivers.owner)?,
            replica: start_driver(context, drivers.replica)?,
            ordered: drivers.ordered.map(|driver| Arc::new(driver.into())),
            coordinator: start_driver(context, drivers.coordinator)?,
            participant: start_driver(context, drivers.participant)?,
        };
        Ok((started, drivers.capture))
    }

    /// Joins the drivers to NATS.
    async fn connect(&self, context: &Context, claim: Claim, fresh: mpsc::Receiver<Unsent>) -> Result<(), Fatal> {
        context.tasks.spawn_fallible(claim.defend());
        if self.owner.is_some() {
            connect_owner(context, fresh).await?;
        }
        if let Some(queue) = &self.replica {
            for collection in self.replicas.values() {
                collection.connect(context, queue).await?;
                if let Some(driver) = &self.ordered {
                    collection.follow_in_order(context, driver).await?;
                }
            }
        }
        if let Some(queue) = &self.coordinator {
            coordinator::tasks::connect(context, queue).await?;
        }
        if let Some(queue) = &self.participant {
            participant::tasks::connect(context, queue).await?;
        }
        Ok(())
    }

    /// Tells each driver to stop after the inputs that it has.
    pub(super) fn close(&self) {
        self.owner.iter().for_each(Queue::close);
        self.replica.iter().for_each(Queue::close);
        self.coordinator.iter().for_each(Queue::close);
        self.participant.iter().for_each(Queue::close);
    }
}

async fn open_store(config: &Config, service: &Name) -> Result<Store, Fatal> {
    refuse_own_tables(config, service)?;
    let address = config.store_address(service)?;
    Store::wait_for_server(&address).await;
    let former = config.services[service].formerly.clone();
    let service = service.clone();
    let opened = host::blocking(Box::new(move || {
        let opened = store::rename(&address, &former, &service).and_then(|()| Store::open(address.clone(), &service));
        Box::new(opened.map_err(|error| Fatal::of(&service, format_args!("{address}: {error}"))))
    }));
    host::unbox(opened.await.map_err(Fatal::new)?)
}

/// Gives a driver its thread and its queue. The node fails if that thread ends before it is told to.
fn start_driver<R: Role>(context: &Context, driver: Option<Driver<R, Store, Bus>>) -> Result<Option<Queue<R>>, Fatal> {
    let Some(driver) = driver else { return Ok(None) };
    let service = context.service.clone();
    let queue = Queue::start(driver, &context.tasks).map_err(|error| Fatal::of(&service, error))?;
    let watched = queue.clone();
    context.tasks.spawn_fallible(async move {
        watched.closed().await;
        Err(Fatal::of(&service, format_args!("the {}'s driver has stopped", R::NAME)))
    });
    Ok(Some(queue))
}

async fn watch_clock(health: Health, mut clocks: Reading) {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        if let Some(jump) = clocks.renew() {
            health.warn(jump.to_string());
        }
    }
}

/// Ends if the database is no longer the one that was opened. A restart then starts from the new one.
async fn watch_store(Context { service, store, .. }: Context) -> Result<(), Fatal> {
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        store.retry_writing().await;
        if let Err(refused @ StoreError::Refused(_)) = store.check().await {
            return Err(Fatal::of(&service, refused));
        }
    }
}
