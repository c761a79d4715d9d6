//! Replication, as a client sees it: writes at the owner, reads at a replica, and dead letters.

use std::pin::pin;
use std::time::Duration;

use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::replication::{Content, Record, replica};
use inlockstep_protocol::{Key, Name};
use tokio::time::{Instant, sleep_until};

use super::{Node, Service};
use crate::driver::Queue;
use crate::reads::records::take_record;
use crate::roles::owner::{self as owner_role, OwnerRole};
use crate::roles::replica::{Cargo, Job, ReplicaRole, Subject};
use crate::store::{self, Connection, row};
use crate::{Error, clock};

/// How often a waiting reader looks for what another instance has committed.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// A write that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// Whether the record was created, updated or deleted, or held that value already.
    pub outcome: owner::Outcome,
    /// The record's version now.
    pub record: Record,
}

/// The last version that a replica has applied to a key, which may be a delete.
pub(crate) fn read_replica(connection: &mut Connection, collection: &Name, key: &Key) -> store::Result<Option<Record>> {
    let sql = "SELECT r.version, j.value FROM replicas AS r
               JOIN replica_journal AS j ON j.collection = r.collection AND j.key = r.key AND j.version = r.version
               WHERE r.collection = ?1 AND r.key = ?2";
    connection.one(sql, &row![collection, key], take_record)
}

impl Node {
    /// Writes or deletes a record of a collection that this process owns. It is stored when this returns, and reaches
    /// every replica whatever happens next.
    pub async fn write(
        &self,
        collection: &Name,
        key: &Key,
        content: Content,
        condition: Condition,
    ) -> Result<Written, Error> {
        let input = owner::Input { key: key.clone(), content, condition };
        let job = owner_role::Job { collection: collection.clone(), at: clock::now(), input };
        let finished = self.owner(collection)?.1.call(job).await?;
        match (finished.outcome, finished.view) {
            (owner::Outcome::PreconditionFailed, latest) => {
                let live = latest.filter(|record| record.content != Content::Deleted);
                Err(Error::PreconditionFailed(live.map(|record| record.version)))
            }
            (owner::Outcome::Missing, _) | (_, None) => Err(Error::NotFound(format!("record {key:?} in {collection}"))),
            (outcome, Some(record)) => Ok(Written { outcome, record }),
        }
    }

    /// Tries a dead letter's payload again, as under today's configuration. If it is an event now, the letter goes.
    pub(crate) async fn retry_dead_letter(&self, service: &Name, id: &str) -> Result<replica::Outcome, Error> {
        let (service, queue) = self.replicating(service)?;
        let (dropping, payload) = dead_letter(service, id).await?;
        let collection = &dropping.subject.collection;
        let replicated = service.replicas.get(collection);
        let source = replicated.ok_or_else(|| Error::StillDead(format!("the service no longer keeps {collection}")))?;
        let event = source.source.event(&payload).map_err(Error::StillDead)?;
        let outcome = queue.call(Job::event(collection.clone(), event, clock::now())).await?.outcome;
        if outcome == replica::Outcome::Deferred {
            return Err(Error::StillDead("an earlier version is missing".to_owned()));
        }
        queue.call(dropping).await?;
        Ok(outcome)
    }

    pub(crate) async fn drop_dead_letter(&self, service: &Name, id: &str) -> Result<(), Error> {
        let (service, queue) = self.replicating(service)?;
        queue.call(dead_letter(service, id).await?.0).await.map(drop)
    }

    /// Reads until `done` is content with the result, `wait` is over or the node is stopping, and gives the last result.
    pub(crate) async fn read_until<T: Send + 'static>(
        &self,
        service: &Service,
        wait: Duration,
        read: impl Fn(&mut Connection) -> store::Result<T> + Clone + Send + 'static,
        done: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        let deadline = super::deadline(wait);
        loop {
            // Made before the read, so that a commit in between is not missed.
            let committed = pin!(service.committed.notified());
            let result = service.store.read(read.clone()).await?;
            if done(&result) || Instant::now() >= deadline || self.draining().is_cancelled() {
                return Ok(result);
            }
            tokio::select! {
                () = committed => {}
                () = sleep_until(deadline.min(Instant::now() + LOOK_EVERY)) => {}
            }
        }
    }

    pub(crate) fn owner(&self, collection: &Name) -> Result<(&Service, &Queue<OwnerRole>), Error> {
        self.find(
            |service| service.owner.as_ref().filter(|_| service.settings.owns.contains(collection)),
            format_args!("owner of the collection `{collection}`"),
        )
    }

    pub(crate) fn replicating(&self, name: &Name) -> Result<(&Service, &Queue<ReplicaRole>), Error> {
        self.find(
            |service| service.replica.as_ref().filter(|_| service.name == *name),
            format_args!("replicas of `{name}`"),
        )
    }
}

/// The input that drops a dead letter, and the letter's payload.
async fn dead_letter(service: &Service, id: &str) -> Result<(Job, Vec<u8>), Error> {
    let missing = || Error::NotFound(format!("dead letter {id:?}"));
    let wanted: Name = id.parse().map_err(|_| missing())?;
    let read = service.store.read(move |connection| {
        connection.one(
            "SELECT collection, key, letter, payload FROM dead_letters WHERE id = ?1",
            &row![&wanted],
            |row| {
                let (subject, input) = (Subject::take(row)?, replica::Input::Drop(row.take()?));
                Ok((Job { subject, at: clock::now(), input, cargo: Cargo::None }, row.take()?))
            },
        )
    });
    read.await?.ok_or_else(missing)
}
