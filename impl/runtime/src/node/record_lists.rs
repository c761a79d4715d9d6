//! The lists of records and of their versions, at the owner and at a replica.
//!
//! Each call gives up to `limit` items past `after`, and fewer where they are large.

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name};

use super::Node;
use crate::Error;
use crate::replication::records::{HistoricRecord, LiveRecord};
use crate::replication::{owner, replica};
use crate::store::{Page, PageRequest};

type Records = Result<Page<Key, LiveRecord>, Error>;
type History = Result<Page<Version, HistoricRecord>, Error>;

impl Node {
    /// A page of the records of a collection that this process owns, by key. Deleted ones are left out.
    pub async fn records(&self, collection: &Name, after: Option<&Key>, limit: usize) -> Records {
        let store = &self.owner(collection)?.0.store;
        let (collection, wanted) = (collection.clone(), past_text(after.map(Key::as_str), limit));
        Ok(by_key(store.read(move |connection| owner::queries::live(connection, &collection, wanted)).await?))
    }

    /// The same of a service's replica.
    pub async fn replicas(&self, service: &Name, collection: &Name, after: Option<&Key>, limit: usize) -> Records {
        let store = &self.service_with_replica(service, collection)?.store;
        let (collection, wanted) = (collection.clone(), past_text(after.map(Key::as_str), limit));
        Ok(by_key(store.read(move |connection| replica::queries::live(connection, &collection, wanted)).await?))
    }

    /// A page of the versions that the owner keeps of a record, oldest first.
    pub async fn record_history(&self, collection: &Name, key: &Key, after: Option<Version>, limit: usize) -> History {
        let store = &self.owner(collection)?.0.store;
        let (collection, key, wanted) = (collection.clone(), key.clone(), past_version(after, limit));
        Ok(by_version(store.read(move |it| owner::queries::history(it, &collection, &key, wanted)).await?))
    }

    /// A page of the versions that a service's replica has applied and keeps, oldest first.
    pub async fn replica_history(
        &self,
        service: &Name,
        collection: &Name,
        key: &Key,
        after: Option<Version>,
        limit: usize,
    ) -> History {
        let store = &self.service_with_replica(service, collection)?.store;
        let (collection, key, wanted) = (collection.clone(), key.clone(), past_version(after, limit));
        Ok(by_version(store.read(move |it| replica::queries::history(it, &collection, &key, wanted)).await?))
    }
}

/// A page always has room for one item, or its list would seem to end.
const LIMITS: (usize, usize) = (1, 1000);

pub(super) fn past_text(after: Option<&str>, limit: usize) -> PageRequest<String> {
    PageRequest { after: after.unwrap_or_default().to_owned(), limit: limit.clamp(LIMITS.0, LIMITS.1) }
}

pub(super) fn past_number(after: Option<i64>, limit: usize) -> PageRequest<i64> {
    PageRequest { after: after.unwrap_or(-1), limit: limit.clamp(LIMITS.0, LIMITS.1) }
}

fn past_version(after: Option<Version>, limit: usize) -> PageRequest<i64> {
    past_number(after.map(|version| version.min(Version::MAX).0.cast_signed()), limit)
}

fn by_key(Page { items, next }: Page<String, LiveRecord>) -> Page<Key, LiveRecord> {
    Page { next: next.and(items.last()).map(|last| last.key.clone()), items }
}

fn by_version(Page { items, next }: Page<i64, HistoricRecord>) -> Page<Version, HistoricRecord> {
    Page { items, next: next.map(|version| Version(version.cast_unsigned())) }
}
