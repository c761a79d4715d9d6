//! Replication, as a client sees it: writes at the owner, reads at a replica, and dead letters.

use std::time::Duration;

use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::replication::{Content, Record, Version, chained, replica};
use inlockstep_protocol::{Json, Key, Name};

use super::Node;
use super::service::Service;
use super::watcher::Topic;
use crate::driver::{Finished, Queue};
use crate::replication::owner::queries as owner_queries;
use crate::replication::owner::role::{self as owner_role, OwnerRole};
use crate::replication::replica::job::Job;
use crate::replication::replica::queries::{self as replica_queries, DeadLetter};
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::tables::DEAD_LETTERS;
use crate::store::{Changes, Connection, Storage, cells};
use crate::{Error, clock};

/// A write that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Written {
    /// Whether the record was created, updated or deleted, or held that value already.
    pub outcome: owner::Outcome,
    /// The record's version now.
    pub record: Record,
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
        let (service, queue) = self.owner(collection)?;
        let job = self.write_job(service, collection, owner::Input { key: key.clone(), content, condition })?;
        written(collection, key, queue.call(job).await?)
    }

    /// Writes several records in their order. If any is refused, none is written.
    pub(crate) async fn write_all(&self, collection: &Name, records: &[(Key, Json)]) -> Result<Vec<Written>, Error> {
        let (service, queue) = self.owner(collection)?;
        let job = |(key, value): &(Key, Json)| {
            let content = Content::Value(value.clone());
            self.write_job(service, collection, owner::Input { key: key.clone(), content, condition: Condition::Any })
        };
        let finished = queue.call_all(records.iter().map(job).collect::<Result<_, _>>()?).await?;
        records.iter().zip(finished).map(|((key, _), finished)| written(collection, key, finished)).collect()
    }

    fn write_job(&self, service: &Service, collection: &Name, write: owner::Input) -> Result<owner_role::Job, Error> {
        if let Some(capture) = service.settings.capture_of(collection) {
            return Err(Error::Captured(collection.clone(), capture.table.to_string()));
        }
        owner_role::refuse_if_too_large(self.0.bus.max_payload(), &write.key, &write.content)?;
        let input = chained::owner::Input::Write(write);
        Ok(owner_role::Job { collection: collection.clone(), at: clock::now(), input })
    }

    /// The last version of a record in a collection that this process owns. It may be a delete.
    pub async fn record(&self, collection: &Name, key: &Key) -> Result<Option<Record>, Error> {
        let store = &self.owner(collection)?.0.store;
        let (collection, key) = (collection.clone(), key.clone());
        Ok(store.read(move |connection| owner_queries::latest(connection, &collection, &key)).await?)
    }

    /// The last version of a record that a service's replica has applied. It may be a delete.
    ///
    /// This waits up to `wait` for the version `at_least`, and then gives what there is.
    pub async fn replica(
        &self,
        service: &Name,
        collection: &Name,
        key: &Key,
        at_least: Option<Version>,
        wait: Duration,
    ) -> Result<Option<Record>, Error> {
        let service = self.service_with_replica(service, collection)?;
        let topic = Topic::Replica(collection.clone(), key.clone());
        let (collection, key) = (collection.clone(), key.clone());
        let read = move |connection: &mut Connection| replica_queries::latest(connection, &collection, &key);
        self.read_until(service, topic, wait, read, |found| found.as_ref().map(|record| record.version) >= at_least)
            .await
    }

    /// Tries a dead letter's payload again, as under today's configuration. If it is an event now, the letter goes.
    pub(crate) async fn retry_dead_letter(&self, service: &Name, id: &str) -> Result<replica::Outcome, Error> {
        let DeadLetter { subject, letter, payload, .. } = dead_letter(self.service(service)?, id).await?;
        // Its row may have changed again, and that change may be in the queue.
        let advice = "a captured change is not tried again; change its row, or run `lockstep captures snapshot`";
        let letter = letter.ok_or_else(|| Error::StillDead(advice.to_owned()))?;
        let (service, queue) = self.replicating(service)?;
        let collection = &subject.collection;
        let replicated = service.replicas.get(collection);
        let source = replicated.ok_or_else(|| Error::StillDead(format!("the service no longer keeps {collection}")))?;
        let job = source.source.try_read(&payload.into()).map_err(Error::StillDead)?;
        let Finished { outcome, view } = queue.call(job).await?;
        let outcome = match (outcome, view.contradiction) {
            (_, Some(contradiction)) => Err(contradiction.to_string()),
            (chained::replica::Outcome::Taken(replica::Outcome::Deferred), None) => {
                Err("an earlier version is missing".to_owned())
            }
            (chained::replica::Outcome::Taken(outcome), None) => Ok(outcome),
            (chained::replica::Outcome::Jumped, None) => Ok(replica::Outcome::Applied),
            (_, None) => Err("it is from another database, or another history".to_owned()),
        };
        let outcome = outcome.map_err(Error::StillDead)?;
        queue.call(Job::drop_letter(subject, letter, clock::now())).await?;
        Ok(outcome)
    }

    pub(crate) async fn drop_dead_letter(&self, service: &Name, id: &str) -> Result<(), Error> {
        let found = self.service(service)?;
        let DeadLetter { id, subject, letter, .. } = dead_letter(found, id).await?;
        let Some(letter) = letter else {
            let dropped = found.store.blocking(move |store| {
                let mut changes = Changes::new(&DEAD_LETTERS);
                changes.delete(&DEAD_LETTERS, cells! { id });
                store.commit(&changes)
            });
            return Ok(dropped.await?);
        };
        self.replicating(service)?.1.call(Job::drop_letter(subject, letter, clock::now())).await.map(drop)
    }

    /// The service, if it runs here and keeps a replica of the collection.
    pub(crate) fn service_with_replica(&self, service: &Name, collection: &Name) -> Result<&Service, Error> {
        let found = self.service(service)?;
        let keeps = found.replicas.contains_key(collection);
        keeps.then_some(found).ok_or_else(|| Error::NotServed(format!("replica of `{collection}` for `{service}`")))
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

fn written(collection: &Name, key: &Key, finished: Finished<OwnerRole>) -> Result<Written, Error> {
    let chained::owner::Outcome::Write(outcome) = finished.outcome else { unreachable!("the input is a write") };
    match (outcome, finished.view.latest) {
        (owner::Outcome::PreconditionFailed, latest) => {
            let live = latest.filter(|record| record.content != Content::Deleted);
            Err(Error::PreconditionFailed(live.map(|record| record.version)))
        }
        (owner::Outcome::Missing, _) | (_, None) => Err(Error::NotFound(format!("record {key:?} in {collection}"))),
        (outcome, Some(record)) => Ok(Written { outcome, record }),
    }
}

async fn dead_letter(service: &Service, id: &str) -> Result<DeadLetter, Error> {
    let missing = || Error::NotFound(format!("dead letter {id:?}"));
    let wanted: Name = id.parse().map_err(|_| missing())?;
    let read = service.store.read(move |connection| replica_queries::dead_letter(connection, wanted.as_str()));
    read.await?.ok_or_else(missing)
}
