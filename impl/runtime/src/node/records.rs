//! Replication, as a client sees it: writes at the owner, and reads there and at a replica.

use std::time::Duration;

use inlockstep_protocol::replication::owner::{self, Condition, Write};
use inlockstep_protocol::replication::{Content, Record, Version};
use inlockstep_protocol::{Json, Key, Name, Time};

use super::Node;
use super::service::Service;
use super::watcher::Topic;
use crate::driver::{Finished, Queue};
use crate::replication::owner::queries as owner_queries;
use crate::replication::owner::role::{self as owner_role, OwnerRole};
use crate::replication::replica::queries as replica_queries;
use crate::replication::replica::role::ReplicaRole;
use crate::store::Connection;
use crate::{Error, clock};

/// A write that succeeded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written {
    /// Whether the record was created, updated or deleted, or held that value already.
    pub outcome: owner::Outcome,
    /// The record's version now.
    pub record: Record,
}

impl Node {
    /// When a collection's owner was last recovered, as one of its replicas knows it, or else the owner itself.
    pub(crate) fn recovered(&self, replica: Option<&Name>, collection: &Name) -> Option<Time> {
        self.service(replica.or(self.config().owner_of(collection))?).ok()?.roll_calls.recovered(collection)
    }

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
        let job = self.write_job(service, collection, Write { key: key.clone(), content, condition })?;
        written(collection, key, queue.call(job).await?)
    }

    /// Writes several records in their order. If any is refused, none is written.
    pub async fn write_all(&self, collection: &Name, records: &[(Key, Json)]) -> Result<Vec<Written>, Error> {
        let (service, queue) = self.owner(collection)?;
        let job = |(key, value): &(Key, Json)| {
            let content = Content::Value(value.clone());
            self.write_job(service, collection, Write { key: key.clone(), content, condition: Condition::Any })
        };
        let finished = queue.call_all(records.iter().map(job).collect::<Result<_, _>>()?).await?;
        records.iter().zip(finished).map(|((key, _), finished)| written(collection, key, finished)).collect()
    }

    fn write_job(&self, service: &Service, collection: &Name, write: Write) -> Result<owner_role::Job, Error> {
        if let Some(capture) = service.settings.capture_of(collection) {
            return Err(Error::Captured(collection.clone(), capture.table.to_string()));
        }
        owner_role::refuse_if_too_large(self.0.bus.max_payload(), &write.key, &write.content)?;
        let input = owner::Input::Write(write);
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
    match (finished.outcome, finished.view.latest) {
        (owner::Outcome::PreconditionFailed, latest) => {
            let live = latest.filter(|record| record.content != Content::Deleted);
            Err(Error::PreconditionFailed(live.map(|record| record.version)))
        }
        (owner::Outcome::Missing, _) | (_, None) => Err(Error::NotFound(format!("record {key:?} in {collection}"))),
        (outcome, Some(record)) => Ok(Written { outcome, record }),
    }
}
