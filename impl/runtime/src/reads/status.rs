//! How far each service is behind, for `status` and for the metrics.

use futures_util::future::join_all;
use inlockstep_protocol::reservation::{Order, Phase};
use inlockstep_protocol::{DatabaseId, Name, OrderId, Time};

use super::stock::DatedHold;
use super::{Span, orders, stock};
use crate::links::repair_replica::Diverged;
use crate::node::Service;
use crate::store::{Connection, Result, Row, row};
use crate::{Node, config};

pub(crate) struct Status {
    pub(crate) service: Name,
    pub(crate) database: DatabaseId,
    pub(crate) stored: Result<Stored>,
    /// In the order of [`Stored::replicas`].
    pub(crate) streams: Vec<Stream>,
}

/// What a service's store says. Each part is empty for a role that the service lacks.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) unsent: Vec<(Name, Waiting)>,
    pub(crate) replicas: Vec<Replica>,
    pub(crate) orders: Vec<(Phase, Waiting)>,
    pub(crate) oldest_orders: Vec<(OrderId, Order)>,
    pub(crate) holds: Option<Waiting>,
    pub(crate) oldest_holds: Vec<DatedHold>,
}

/// How many things wait, and since when the oldest does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Waiting {
    pub(crate) count: u64,
    pub(crate) since: Option<Time>,
}

pub(crate) struct Replica {
    pub(crate) parked: u64,
    pub(crate) dead_letters: u64,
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
    join_all(node.services().map(|service| of_service(service, examples))).await
}

async fn of_service(service: &Service, examples: usize) -> Status {
    let (settings, kept) = (service.settings.clone(), service.replicas.keys().cloned().collect::<Vec<_>>());
    let stored = async {
        service.store.check().await?;
        service.store.read(move |connection| read(connection, &settings, &kept, examples)).await
    };
    let streams = service.replicas.iter().map(async |(collection, replicated)| {
        let backlogs = join_all(replicated.consumers.iter().map(|consumer| consumer.backlog())).await;
        Stream {
            collection: collection.clone(),
            lag: backlogs.into_iter().map(|backlog| backlog.map(|it| it.undelivered + it.unacknowledged)).sum(),
            diverged: replicated.diverged.lock().expect("nothing panics under this lock").clone(),
        }
    });
    let (stored, streams) = tokio::join!(stored, join_all(streams));
    Status { service: service.name.clone(), database: service.store.database().clone(), stored, streams }
}

fn take_waiting(row: &mut Row<'_>) -> Result<Waiting> {
    Ok(Waiting { count: row.take()?, since: row.take()? })
}

/// Every query touches only what is waiting, so its cost does not grow with what is done.
fn read(connection: &mut Connection, settings: &config::Service, kept: &[Name], examples: usize) -> Result<Stored> {
    let mut stored = Stored::default();
    for collection in &settings.owns {
        let sql = "SELECT count(*), min(at) FROM outbox WHERE collection = ?1";
        stored
            .unsent
            .push((collection.clone(), connection.one(sql, &row![collection], take_waiting)?.unwrap_or_default()));
    }
    for collection in kept {
        // Without `|| ''`, SQLite walks every key of the collection, and not the index of gaps.
        let sql =
            "SELECT CAST(coalesce(sum(parked), 0) AS BIGINT), (SELECT count(*) FROM dead_letters WHERE collection = ?1)
                   FROM replicas WHERE collection || '' = ?1 AND parked > 0";
        let replica = |row: &mut Row<'_>| Ok(Replica { parked: row.take()?, dead_letters: row.take()? });
        stored.replicas.extend(connection.one(sql, &row![collection], replica)?);
    }
    if !settings.coordinates.is_empty() {
        let sql = "SELECT phase, count(*), min(created_at) FROM orders WHERE due >= 0 GROUP BY phase";
        let found = connection.all(sql, &[], |row| Ok((row.take::<Phase>()?, take_waiting(row)?)))?;
        for &phase in Phase::ALL.iter().filter(|phase| !phase.is_final()) {
            stored
                .orders
                .push(found.iter().copied().find(|(found, _)| *found == phase).unwrap_or((phase, Waiting::default())));
        }
        stored.oldest_orders = orders::unfinished(connection, Span { after: 0, limit: examples })?.items;
    }
    if settings.participant {
        stored.holds =
            connection.one("SELECT count(*), min(created_at) FROM holds WHERE due >= 0", &[], take_waiting)?;
        stored.oldest_holds = stock::oldest_undecided(connection, examples)?;
    }
    Ok(stored)
}
