//! What a program that embeds a node reads from it.

use std::time::Duration;

use inlockstep_protocol::replication::{Record, Version};
use inlockstep_protocol::reservation::stock::Counts;
use inlockstep_protocol::{Key, Name, PoolName};

use super::{Node, Service, read_replica};
use crate::Error;
use crate::reads::{records, stock};
use crate::store::Connection;

impl Node {
    /// The last version of a record in a collection that this process owns. It may be a delete.
    pub async fn record(&self, collection: &Name, key: &Key) -> Result<Option<Record>, Error> {
        let (store, collection, key) = (&self.owner(collection)?.0.store, collection.clone(), key.clone());
        Ok(store.read(move |connection| records::owned(connection, &collection, &key)).await?)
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
        let (service, collection, key) = (self.keeper(service, collection)?, collection.clone(), key.clone());
        let read = move |connection: &mut Connection| read_replica(connection, &collection, &key);
        self.read_until(service, wait, read, |found| found.as_ref().map(|record| record.version) >= at_least).await
    }

    /// How many of a pool's units are free, held and assigned.
    pub async fn pool(&self, participant: &Name, pool: &PoolName) -> Result<Counts, Error> {
        let (store, wanted) = (&self.participant(participant)?.0.store, pool.clone());
        let counts = store.read(move |connection| stock::counts(connection, &wanted)).await?;
        counts.ok_or_else(|| Error::NotFound(format!("pool {pool:?} at {participant}")))
    }

    /// The service, if it runs here and keeps a replica of the collection.
    pub(crate) fn keeper(&self, service: &Name, collection: &Name) -> Result<&Service, Error> {
        let found = self.service(service)?;
        let keeps = found.replicas.contains_key(collection);
        keeps.then_some(found).ok_or_else(|| Error::NotServed(format!("replica of `{collection}` for `{service}`")))
    }
}
