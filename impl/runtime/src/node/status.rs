//! How far each service is behind, for `status` and for the metrics.

use futures_util::future::join_all;
use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::{DatabaseId, Key, Name, OrderId, Time};
use itertools::Itertools;

use super::Node;
use super::erasure::Progress;
use super::order_mirror::mirror_of;
use super::service::Service;
use crate::health::Stall;
use crate::peers::{self, Mismatch, PeerId};
use crate::recovery::{Left, unsettled};
use crate::replication::repair::asking::Diverged;
use crate::replication::replica::mirror;
use crate::replication::replica::queries::Unapplied;
use crate::replication::{capture, erasures, owner, replica};
use crate::reservation::coordinator::queries::Disputed;
use crate::reservation::coordinator::tables::StoredOrder;
use crate::reservation::participant::claims::{self, Disturbed};
use crate::reservation::participant::tables::StoredHold;
use crate::reservation::{coordinator, participant};
use crate::store::{Backlog, Connection, PageRequest, Result, params};
use crate::{Config, GoneBack, retention};

pub(crate) struct Status {
    pub(crate) service: Name,
    pub(crate) database: DatabaseId,
    pub(crate) gone_back: Option<GoneBack>,
    pub(crate) stored: Result<Stored>,
    /// In the order of [`Stored::replicas`].
    pub(crate) streams: Vec<Stream>,
    pub(crate) stalls: Vec<Stall>,
    pub(crate) warnings: Vec<String>,
    pub(crate) mismatches: Vec<Mismatch>,
}

/// What a service's store says. Each part is empty for a role that the service lacks.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) unsent: Vec<(Name, Backlog)>,
    /// For each of those collections, its incomplete erasures and the first few of them.
    pub(crate) erasures: Vec<(Backlog, Vec<Progress>)>,
    pub(crate) pruned_until: Option<Time>,
    /// How much a recovery has left to the operator, and the first few of those.
    pub(crate) unsettled: (u64, Vec<Left>),
    pub(crate) captures: Vec<Captured>,
    pub(crate) mirrors: Vec<Mirrored>,
    pub(crate) replicas: Vec<Unapplied>,
    /// For each of those, the first few keys that have parked events, and how many.
    pub(crate) parked_keys: Vec<Vec<(Key, u64)>>,
    /// What each of those replicas knows of its owner.
    pub(crate) owners: Vec<Peer>,
    /// By the name of their state.
    pub(crate) orders: Vec<(&'static str, Backlog)>,
    pub(crate) disputed: Option<Disputed>,
    pub(crate) oldest_orders: Vec<(OrderId, StoredOrder)>,
    /// The oldest that are not held, which any number of held ones could otherwise hide.
    pub(crate) waiting_orders: Vec<(OrderId, StoredOrder)>,
    /// The participants that other programs implement.
    pub(crate) external: Vec<Name>,
    pub(crate) holds: Option<Backlog>,
    pub(crate) oldest_holds: Vec<StoredHold>,
    /// For each of the application's tables that has pools.
    pub(crate) disturbed: Vec<Disturbed>,
}

/// A collection that has a place in the capture queue.
pub(crate) struct Captured {
    pub(crate) collection: Name,
    pub(crate) table: Option<String>,
    pub(crate) pending: capture::tables::Pending,
}

impl Captured {
    pub(crate) fn is_snapshot_running(&self) -> bool {
        self.table.is_some() && !self.pending.is_snapshot_done
    }
}

pub(crate) struct Mirrored {
    pub(crate) collection: Name,
    pub(crate) table: String,
    pub(crate) lag: mirror::Lag,
}

/// What NATS and the owner say of a replica.
pub(crate) struct Stream {
    pub(crate) collection: Name,
    /// Events in the stream that are not acknowledged. None while NATS cannot say.
    pub(crate) lag: Option<u64>,
    pub(crate) diverged: Diverged,
}

/// The status of each of a node's services, with up to `examples` of its oldest orders and holds.
pub(crate) async fn of(node: &Node, examples: usize) -> Vec<Status> {
    join_all(node.services().map(|service| of_service(node.config(), service, examples))).await
}

async fn of_service(config: &Config, service: &Service, examples: usize) -> Status {
    let (config, name) = (config.clone(), service.name.clone());
    let kept: Vec<_> = service.replicas.keys().cloned().collect();
    let stored = async {
        service.store.check().await?;
        service.store.read(move |connection| read(connection, &config, &name, &kept, examples)).await
    };
    let streams = service.replicas.iter().map(async |(collection, replicated)| Stream {
        collection: collection.clone(),
        lag: replicated.lag().await,
        diverged: replicated.diverged.lock().expect("nothing panics under this lock").clone(),
    });
    let (stored, streams) = tokio::join!(stored, join_all(streams));
    let gone_back = service.store.gone_back();
    Status {
        service: service.name.clone(),
        database: service.store.database().clone(),
        stored,
        streams,
        // A fence stalls every task, which says no more than the fence does.
        stalls: if gone_back.is_some() { Vec::new() } else { service.health.stalls() },
        gone_back,
        warnings: service.health.warnings(),
        mismatches: service.peers.mismatches(),
    }
}

/// Every query touches only what is waiting, so its cost does not grow with what is done.
fn read(
    connection: &mut Connection,
    config: &Config,
    service: &Name,
    kept: &[Name],
    examples: usize,
) -> Result<Stored> {
    let mut stored = Stored { pruned_until: retention::pruned_until(connection)?, ..Stored::default() };
    let settings = &config.services[service];
    stored.unsettled = (unsettled::count(connection)?, unsettled::first(connection, service, examples)?);
    for collection in &settings.owns {
        stored.unsent.push((collection.clone(), owner::queries::outbox_backlog(connection, collection)?));
        let open = erasures::incomplete(connection, owner::tables::SIDE, collection, examples)?;
        let first = open.into_iter().map(|erasure| Progress::of(config, erasure)).collect();
        stored.erasures.push((erasures::backlog(connection, owner::tables::SIDE, collection)?, first));
    }
    for collection in settings.owns.iter().filter(|_| settings.has_capture_queue()) {
        let table = settings.capture_of(collection).map(|capture| capture.table.to_string());
        let pending = capture::tables::pending(connection, collection)?;
        stored.captures.push(Captured { collection: collection.clone(), table, pending });
    }
    if settings.takes_order_calls() {
        let pending = capture::tables::pending(connection, &capture::calls::queue())?;
        stored.captures.push(Captured { collection: capture::calls::queue(), table: None, pending });
    }
    for table in settings.pools.iter().map(|pool| pool.table.qualified().to_string()).unique() {
        stored.disturbed.push(claims::disturbed(connection, table, examples)?);
    }
    for mirror in settings.mirrors.iter().map(mirror_of) {
        let lag = mirror.lag(connection, examples)?;
        stored.mirrors.push(Mirrored { collection: mirror.collection, table: mirror.name, lag });
    }
    for collection in kept {
        stored.replicas.push(replica::queries::unapplied(connection, collection)?);
        stored.parked_keys.push(parked_keys(connection, collection, examples)?);
        stored.owners.push(peers::remembered(connection, &PeerId::Owner(collection.clone()))?);
    }
    if !settings.coordinates.is_empty() {
        stored.orders = coordinator::queries::backlog(connection)?;
        stored.disputed = Some(coordinator::queries::disputed(connection)?);
        stored.oldest_orders =
            coordinator::queries::unfinished(connection, PageRequest { after: 0, limit: examples })?.items;
        stored.waiting_orders =
            coordinator::queries::waiting(connection, PageRequest { after: 0, limit: examples })?.items;
        let external = config.services.iter().filter(|(_, service)| service.external || service.url.is_some());
        stored.external = external.map(|(name, _)| name.clone()).collect();
    }
    if settings.participant {
        stored.holds = Some(participant::queries::backlog(connection)?);
        stored.oldest_holds = participant::queries::oldest_undecided(connection, examples)?;
    }
    Ok(stored)
}

fn parked_keys(connection: &mut Connection, collection: &Name, limit: usize) -> Result<Vec<(Key, u64)>> {
    // `|| ''` keeps the planner on the index of gaps.
    let sql = "SELECT key, parked FROM replicas WHERE collection || '' = ?1 AND parked > 0 ORDER BY key || '' LIMIT ?2";
    connection.all(sql, &params![collection, limit], |row| Ok((row.get("key")?, row.get("parked")?)))
}
