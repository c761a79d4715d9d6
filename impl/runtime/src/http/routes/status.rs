//! What an operator looks at first.

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::repair::Divergence;
use inlockstep_protocol::{DatabaseId, Key, Name};
use schemars::JsonSchema;
use serde::Serialize;

use super::erasures::Erasure;
use super::table_status::{CaptureStatus, MirrorStatus, PoolTableStatus};
use crate::clock::Timestamp;
use crate::config::Right;
use crate::health::Stall;
use crate::http::answer::Reply;
use crate::http::problem::Problem;
use crate::http::table::{Call, Route, Table};
use crate::node::status::{self, Stored};
use crate::recovery::Left;
use crate::{GoneBack, Hold, Node, OrderSummary};

const OLDEST_SHOWN: usize = 20;

pub(super) fn add(table: &mut Table) {
    table.add(
        Right::Status,
        Route::get("/v1/status", "getStatus", "Show what is behind or unfinished in each service"),
        get,
    );
}

/// The state of one process.
#[derive(Serialize, JsonSchema)]
struct Status {
    /// Lockstep's release.
    version: &'static str,
    namespace: Name,
    nats_connected: bool,
    services: Vec<ServiceStatus>,
}

/// The state of one service.
#[derive(Serialize, JsonSchema)]
struct ServiceStatus {
    name: Name,
    database: DatabaseId,
    /// What this instance of it cannot do at the moment.
    stalls: Vec<StallStatus>,
    /// What else its operator should know, from the last ten minutes.
    warnings: Vec<Warning>,
    /// The peers' databases that it has refused in the last minute, and the peers that have refused its own.
    mismatches: Vec<String>,
    /// Null unless it is fenced, and then the evidence. Its store cannot be used until it is recovered.
    gone_back: Option<GoneBack>,
    /// Why its store cannot be used. The members after this one are then empty.
    store_error: Option<String>,
    /// Retention has removed nothing later than this. Null while it has removed nothing.
    pruned_until: Option<Timestamp>,
    /// How much a recovery has left to the operator, other than orders and holds.
    unsettled: u64,
    /// The first few of those.
    left: Vec<Left>,
    owns: Vec<OwnerStatus>,
    captures: Vec<CaptureStatus>,
    replicas: Vec<ReplicaStatus>,
    mirrors: Vec<MirrorStatus>,
    pools: Vec<PoolTableStatus>,
    /// Null unless it coordinates.
    orders: Option<UnfinishedOrders>,
    /// Null unless it is a participant.
    holds: Option<UndecidedHolds>,
}

/// Something that stalls no task, and is not as it should be.
#[derive(Serialize, JsonSchema)]
struct Warning {
    message: String,
}

/// A task that cannot go on.
#[derive(Serialize, JsonSchema)]
struct StallStatus {
    /// What it cannot do, such as `publish events`.
    task: String,
    collection: Option<Name>,
    cause: String,
    /// For how long it has been so.
    seconds: u64,
}

#[derive(Serialize, JsonSchema)]
struct OwnerStatus {
    collection: Name,
    /// Events that NATS has not acknowledged.
    unsent: u64,
    /// Erasures that are not complete.
    erasing: u64,
    /// The first few of them.
    erasures: Vec<Erasure>,
}

#[derive(Serialize, JsonSchema)]
struct ReplicaStatus {
    collection: Name,
    /// The database that its versions come from. Null until an event or an owner has named one.
    owner_database: Option<DatabaseId>,
    /// Whether it has only read the stream, and starts again if the first owner that it meets has another database.
    provisional: bool,
    /// Events in the stream that the replica has not acknowledged. Null while NATS cannot say.
    lag: Option<u64>,
    /// Events that wait for an earlier version.
    parked: u64,
    /// The first few keys that have any.
    parked_keys: Vec<ParkedKey>,
    dead_letters: u64,
    /// Keys that were ahead of their owner, or differed from it, at this process's last comparison.
    diverged: u64,
    /// The first few of them.
    diverged_keys: Vec<DivergedKey>,
}

#[derive(Serialize, JsonSchema)]
struct ParkedKey {
    key: Key,
    events: u64,
}

#[derive(Serialize, JsonSchema)]
struct DivergedKey {
    key: Key,
    how: Divergence,
}

#[derive(Serialize, JsonSchema)]
struct UnfinishedOrders {
    unfinished: u64,
    /// Those of them whose decision a restore may have lost.
    doubtful: u64,
    /// Those of them whose decision a participant cannot follow.
    contradicted: u64,
    oldest: Vec<OrderSummary>,
    /// The oldest of those that are not `held`.
    waiting: Vec<OrderSummary>,
    /// The participants that other programs implement.
    external: Vec<Name>,
}

#[derive(Serialize, JsonSchema)]
struct UndecidedHolds {
    held: u64,
    oldest: Vec<Hold>,
}

async fn get(Call { node, .. }: Call) -> Result<Reply<Status>, Problem> {
    Ok(Reply::ok(Status::of(&node).await))
}

impl Status {
    async fn of(node: &Node) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            namespace: node.config().namespace.clone(),
            services: status::of(node, OLDEST_SHOWN).await.into_iter().map(ServiceStatus::from).collect(),
            nats_connected: node.is_connected(),
        }
    }
}

impl Node {
    /// What is behind or unfinished in each service, as `GET /v1/status` gives it.
    pub async fn status(&self) -> serde_json::Value {
        serde_json::json!(Status::of(self).await)
    }
}

impl From<status::Status> for ServiceStatus {
    fn from(
        status::Status { service, database, gone_back, stored, streams, stalls, warnings, mismatches }: status::Status,
    ) -> Self {
        let store_error = stored.as_ref().err().map(ToString::to_string);
        let Stored {
            unsent,
            erasures,
            pruned_until,
            unsettled: (unsettled, left),
            captures,
            replicas,
            parked_keys,
            owners,
            mirrors,
            orders,
            disputed,
            oldest_orders,
            waiting_orders,
            external,
            holds,
            oldest_holds,
            disturbed,
        } = stored.unwrap_or_default();
        let replicas = replicas.into_iter().zip(parked_keys).zip(owners).zip(streams);
        let replicas = replicas.map(|(((replica, parked_keys), owner), stream)| ReplicaStatus {
            owner_database: owner.database().cloned(),
            provisional: matches!(owner, Peer::Provisional(_)),
            collection: stream.collection,
            lag: stream.lag,
            parked: replica.parked,
            parked_keys: parked_keys.into_iter().map(|(key, events)| ParkedKey { key, events }).collect(),
            dead_letters: replica.dead_letters,
            diverged: stream.diverged.count,
            diverged_keys: stream.diverged.keys.into_iter().map(|(key, how)| DivergedKey { key, how }).collect(),
        });
        Self {
            name: service,
            database,
            stalls: stalls
                .into_iter()
                .map(|Stall { task, collection, cause, since, .. }| StallStatus {
                    task,
                    collection,
                    cause,
                    seconds: since.elapsed().as_secs(),
                })
                .collect(),
            warnings: warnings.into_iter().map(|message| Warning { message }).collect(),
            mismatches: mismatches.iter().map(ToString::to_string).collect(),
            gone_back,
            store_error,
            unsettled,
            left,
            pruned_until: pruned_until.map(Timestamp),
            owns: unsent
                .into_iter()
                .zip(erasures)
                .map(|((collection, unsent), (erasing, first))| OwnerStatus {
                    collection,
                    unsent: unsent.count,
                    erasing: erasing.count,
                    erasures: first.into_iter().map(Erasure::from).collect(),
                })
                .collect(),
            captures: captures.into_iter().map(Into::into).collect(),
            replicas: replicas.collect(),
            mirrors: mirrors.into_iter().map(Into::into).collect(),
            pools: disturbed.into_iter().map(Into::into).collect(),
            orders: disputed.map(|disputed| UnfinishedOrders {
                unfinished: orders.iter().map(|(_, waiting)| waiting.count).sum(),
                doubtful: disputed.doubtful,
                contradicted: disputed.contradicted,
                oldest: oldest_orders.into_iter().map(|(id, order)| OrderSummary::new(id, &order)).collect(),
                waiting: waiting_orders.into_iter().map(|(id, order)| OrderSummary::new(id, &order)).collect(),
                external,
            }),
            holds: holds.map(|holds| UndecidedHolds {
                held: holds.count,
                oldest: oldest_holds.into_iter().map(Hold::from).collect(),
            }),
        }
    }
}
