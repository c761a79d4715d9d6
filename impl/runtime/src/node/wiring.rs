//! The one place where a service's configuration becomes machines and drivers. Serving, replay and the audit all start
//! from here, so none of them can run a role with other settings than the others.

use std::sync::Arc;

use inlockstep_protocol::reservation::coordinator::Coordinator;
use inlockstep_protocol::reservation::participant::Participant;
use inlockstep_protocol::{DatabaseId, Name, Time};
use itertools::Itertools;
use tokio::sync::{Notify, mpsc};

use super::order_mirror;
use crate::config::Identifier;
use crate::driver::{Driver, Effects, Rivalry, Role};
use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::metrics::Metrics;
use crate::peers::{self, Peers};
use crate::replication::owner::effects::OwnerEffects;
use crate::replication::owner::relay::Unsent;
use crate::replication::owner::role::OwnerRole;
use crate::replication::replica::effects::ReplicaEffects;
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::source::Source;
use crate::reservation::coordinator::calls::Calls;
use crate::reservation::coordinator::effects::CoordinatorEffects;
use crate::reservation::coordinator::role::CoordinatorRole;
use crate::reservation::coordinator::waiters::Waiters;
use crate::reservation::courier::Courier;
use crate::reservation::participant::effects::ParticipantEffects;
use crate::reservation::participant::role::ParticipantRole;
use crate::reservation::participant::table_pools::TablePools;
use crate::retention::HORIZONS;
use crate::store::{self, Connection, Store};
use crate::transport::nats::Bus;
use crate::{Config, Fatal};

/// Every table of a store, other than the one that identifies it.
pub(crate) static TABLES: &[&crate::store::Table] = {
    use crate::replication::{capture, digests, erasures, owner, replica};
    use crate::reservation::{coordinator, participant};
    &[
        &peers::PEERS,
        &peers::JOURNAL,
        &store::marks::EPOCHS,
        &store::marks::PEER_MARKS,
        &store::marks::FENCE,
        &crate::recovery::unsettled::UNSETTLED,
        &crate::roll_call::RECOVERIES,
        &crate::replication::owner::replicas::DATABASES,
        &HORIZONS,
        &digests::DIGESTS,
        &erasures::ERASURES,
        &owner::tables::RECORDS,
        &owner::tables::OUTBOX,
        &owner::tables::JOURNAL,
        &capture::tables::QUEUE,
        &capture::tables::CAPTURES,
        &replica::mirror::tables::MIRRORS,
        &replica::mirror::remnants::MIRRORED,
        &replica::mirror::tables::REFUSALS,
        &coordinator::journal::MIRROR_BACKLOG,
        &replica::tables::REPLICAS,
        &replica::tables::DEAD_LETTERS,
        &replica::tables::JOURNAL,
        &replica::versions::INDEX,
        &replica::tail::TAILS,
        &replica::debezium::progress::PROGRESS,
        &coordinator::tables::ORDERS,
        &coordinator::tables::TOMBSTONES,
        &coordinator::tables::JOURNAL,
        &participant::tables::HOLDS,
        &participant::tables::TOMBSTONES,
        &participant::tables::POOLS,
        &participant::tables::CATALOGUE,
        &participant::tables::UNITS,
        &participant::claims::CLAIMS,
        &participant::tables::ADJUSTMENTS,
        &participant::tables::JOURNAL,
    ]
};

/// A mirror would destroy one of the store's own tables, and a capture would feed on itself.
pub(crate) fn refuse_own_tables(config: &Config, service: &Name) -> Result<(), Fatal> {
    let settings = &config.services[service];
    let own_schema = settings.schema.as_ref().map_or("public", Identifier::as_str);
    let mirrored = settings.mirrors.iter().map(|mirror| (&mirror.table, own_schema));
    let used = settings.captures.iter().map(|capture| &capture.table).chain(settings.pools.iter().map(|it| &it.table));
    for (table, default_schema) in mirrored.chain(used.map(|table| (table, "public"))) {
        let mut own_names = TABLES.iter().map(|own| own.name).chain(["lockstep"]);
        if table.schema.as_ref().map_or(default_schema, Identifier::as_str) == own_schema
            && own_names.any(|own| own.eq_ignore_ascii_case(table.name.as_str()))
        {
            let advice = "use another table, or give the service a `schema` that the table is not in";
            return Err(Fatal::of(
                service,
                format_args!("`{table}` is the name of one of Lockstep's own tables; {advice}"),
            ));
        }
    }
    Ok(())
}

/// When a store did its first work and its last, unless it has done none.
pub(crate) fn time_in_use(connection: &mut Connection) -> store::Result<Option<(Time, Time)>> {
    let mut times = Vec::new();
    for (journal, order) in ["owner", "replica", "order", "stock"].into_iter().cartesian_product(["ASC", "DESC"]) {
        let sql = format!("SELECT at FROM {journal}_journal ORDER BY seq {order} LIMIT 1");
        times.extend(connection.one(&sql, &[], |row| row.get::<Time>("at"))?);
    }
    connection.each("SELECT since, until FROM horizons", &[], |row| {
        times.extend([row.get::<Option<Time>>("since")?, row.get("until")?].into_iter().flatten());
        Ok(())
    })?;
    Ok(times.into_iter().minmax().into_option())
}

/// All four machines as a service would run them, whether or not it has each role today.
pub(crate) struct Roles {
    pub(crate) owner: OwnerRole,
    pub(crate) replica: ReplicaRole,
    pub(crate) coordinator: CoordinatorRole,
    pub(crate) participant: ParticipantRole,
}

impl Roles {
    pub(crate) fn new(config: &Config, service: &Name, database: &DatabaseId) -> Self {
        let sources = Source::all(&config.services[service]);
        Self {
            owner: OwnerRole,
            replica: ReplicaRole {
                rules: sources.map(|source| (source.collection, source.rules)).collect(),
                peers: Peers::default(),
                mirrors: Vec::new(),
            },
            coordinator: CoordinatorRole::new(Coordinator { database: database.clone() }),
            participant: ParticipantRole::new(
                Participant { name: service.clone(), hold_timer: config.timing.hold_timer },
                TablePools::of(config, service, &Health::default()),
            ),
        }
    }
}

/// What the drivers of one instance of a service are joined to.
pub(crate) struct Wiring<'a, S> {
    pub(crate) config: &'a Config,
    pub(crate) service: &'a Name,
    /// The store itself, and what its drivers commit through.
    pub(crate) opened: &'a Store,
    pub(crate) store: S,
    pub(crate) peers: &'a Peers,
    pub(crate) mirrors: &'a [Mirror],
    pub(crate) bus: &'a Bus,
    pub(crate) metrics: &'a Metrics,
    pub(crate) health: &'a Health,
    /// The subject to which this instance's requests are answered.
    pub(crate) inbox: &'a str,
    pub(crate) relay: mpsc::Sender<Unsent>,
    pub(crate) waiters: Waiters,
    pub(crate) calls: Calls,
    pub(crate) committed: Arc<Notify>,
}

/// A driver for each role that a service has.
pub(crate) struct Drivers<S> {
    pub(crate) owner: Option<Driver<OwnerRole, S, Bus>>,
    /// The owner again, for the writes that come from the capture queue.
    pub(crate) capture: Option<Driver<OwnerRole, S, Bus>>,
    pub(crate) replica: Option<Driver<ReplicaRole, S, Bus>>,
    /// The replica again, for the changes that are read in order.
    pub(crate) ordered: Option<Driver<ReplicaRole, S, Bus>>,
    pub(crate) coordinator: Option<Driver<CoordinatorRole, S, Bus>>,
    pub(crate) participant: Option<Driver<ParticipantRole, S, Bus>>,
}

impl<S: Clone> Wiring<'_, S> {
    pub(crate) fn drivers(self) -> Drivers<S> {
        let Roles { owner, replica, coordinator, participant } =
            Roles::new(self.config, self.service, self.opened.database());
        let (of_orders, mirrors) = self.mirrors.iter().cloned().partition(Mirror::is_of_orders);
        let replica = ReplicaRole { peers: self.peers.clone(), mirrors, ..replica };
        let coordinator = coordinator.followed_by(order_mirror::follower(of_orders));
        let participant =
            ParticipantRole::new(participant.machine, TablePools::of(self.config, self.service, self.health));
        let settings = &self.config.services[self.service];
        let owner_effects = || OwnerEffects { relay: self.relay.clone() };
        let courier = Courier::new(self.bus.clone(), self.opened.clone(), self.peers.clone(), self.inbox);
        let coordinator_effects =
            CoordinatorEffects { waiters: self.waiters.clone(), calls: self.calls.clone(), courier: courier.clone() };
        let participant_effects = ParticipantEffects { courier };
        Drivers {
            owner: (!settings.owns.is_empty()).then(|| self.driver(owner, owner_effects())),
            capture: settings.has_capture_queue().then(|| self.driver(OwnerRole, owner_effects())),
            ordered: Source::all(settings)
                .any(|it| it.is_ordered())
                .then(|| self.driver(replica.clone(), ReplicaEffects)),
            replica: settings.replicas().next().is_some().then(|| self.driver(replica, ReplicaEffects)),
            coordinator: (!settings.coordinates.is_empty()).then(|| self.driver(coordinator, coordinator_effects)),
            participant: settings.participant.then(|| self.driver(participant, participant_effects)),
        }
    }

    fn driver<R: Role>(&self, role: R, effects: impl Effects<R>) -> Driver<R, S, Bus> {
        Driver {
            role,
            store: self.store.clone(),
            transport: self.bus.clone(),
            effects: Box::new(effects),
            meter: self.metrics.role(self.service, R::NAME, R::outcomes()),
            committed: self.committed.clone(),
            failures: FailureLog::new(self.health, None).on_demand(),
            rivalry: Rivalry::default(),
            epoch: None,
        }
    }
}
