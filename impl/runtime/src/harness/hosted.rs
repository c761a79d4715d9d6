//! What the simulation needs beside a [`Node`]'s own methods.

use std::sync::Arc;

use inlockstep_protocol::{DatabaseId, Name};

use super::restore::database_of;
use crate::link::Link;
use crate::node::status::{self, Status};
use crate::recover::{self, Left, Report, Run, Task};
use crate::store::{Store, assume_identity};
use crate::transport::nats::Server;
use crate::{Config, Fatal, Node};

/// The link to a real server that a node would have.
pub async fn connect(config: &Config) -> Result<Arc<dyn Link>, Fatal> {
    Ok(Server::connect(config).await?)
}

/// Makes a service's store, with an id that depends only on its name.
pub fn create_store(config: &Config, service: &Name) -> Result<(), Fatal> {
    let address = config.store_address(service)?;
    let created = Store::open(address, service).and_then(|store| store.connect());
    created
        .and_then(|mut it| assume_identity(&mut it, &database_of(service)))
        .map_err(|error| Fatal::of(service, error))
}

/// `lockstep recover`, for a host, on which SQLite may block async code.
pub async fn recover(config: &Config, task: &Task) -> Result<Report, Fatal> {
    let bus = recover::ensure_stopped(config).await?;
    let mut run = Run::plan(config, task, false)?;
    run.read_streams(&bus).await?;
    run.mend()?;
    run.purge_streams(&bus).await?;
    run.finish()
}

/// The database of each of a node's services, and the first few things that it has left to the operator.
pub async fn unsettled(node: &Node) -> Vec<(DatabaseId, Vec<Left>)> {
    let statuses = status::of(node, 3).await.into_iter();
    statuses.map(|it| (it.database, it.stored.map(|stored| stored.unsettled.1).unwrap_or_default())).collect()
}

/// All the work and the trouble that a node's status shows. A node at rest has none.
pub async fn unrest(node: &Node) -> Vec<String> {
    let mut signs = Vec::new();
    // It is no trouble while the coordinator answers, so `status` does not show it.
    let unreported = "SELECT order_id FROM holds WHERE due >= 0 AND unreported + 0 = 1 LIMIT 1";
    for service in node.services().filter(|service| service.settings.participant) {
        let found = service.store.read(|it| it.one(unreported, &[], |row| row.get::<String>("order_id"))).await;
        signs.extend(found.ok().flatten().map(|order| format!("has yet to report a return of {order}")));
    }
    // Nor is a peer that is silent, while nothing is asked of it.
    for service in node.services().filter(|_| node.config().coordinator().is_some()) {
        signs.extend(service.roll_calls.silent_peers().iter().map(|peer| format!("has had no answer from {peer}")));
    }
    for Status { stored, streams, stalls, .. } in status::of(node, 3).await {
        signs.extend(stalls.iter().map(|stall| format!("cannot {}: {}", stall.task, stall.cause)));
        let stored = match stored {
            Ok(stored) => stored,
            Err(error) => return vec![format!("cannot read its store: {error}")],
        };
        let mut count = |number: u64, what: &str| signs.extend((number > 0).then(|| format!("has {number} {what}")));
        stored.unsent.iter().for_each(|(_, backlog)| count(backlog.count, "events in its outbox"));
        stored.erasures.iter().for_each(|(backlog, _)| count(backlog.count, "incomplete erasures"));
        stored.replicas.iter().for_each(|unapplied| count(unapplied.parked, "parked events"));
        stored.orders.iter().for_each(|(state, backlog)| count(backlog.count, &format!("{state} orders")));
        stored.holds.iter().for_each(|backlog| count(backlog.count, "undecided holds"));
        for mirror in &stored.mirrors {
            count(mirror.lag.behind + mirror.lag.refused + u64::from(!mirror.lag.is_filled), "changes to mirror");
        }
        for (stream, owner) in streams.iter().zip(&stored.owners) {
            count(stream.lag.unwrap_or(1), "events to take from a stream, or no consumer");
            count(stream.diverged.count, "keys that contradict their owner");
            let is_owned = node.config().owner_of(&stream.collection).is_some();
            count((is_owned && owner.pinned().is_none()).into(), "owner that it has yet to hear from");
        }
    }
    signs
}
