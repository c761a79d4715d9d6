//! The owner's side of repair: it answers with its digests, or with the versions that a replica lacks.

use std::collections::BTreeMap;

use async_nats::Subscriber;
use futures_util::StreamExt;
use inlockstep_protocol::replication::repair::{Bucket, Digests, Findings, Request, Standing, Survey, judge};
use inlockstep_protocol::replication::{Event, Head};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Key, Name};

use super::queries::{self, PAGE_KEYS};
use crate::driver::Role;
use crate::failure_log::FailureLog;
use crate::replication::digests;
use crate::replication::owner::role::OwnerRole;
use crate::store::{Connection, Result, Store, StoreError, Weigh};
use crate::transport::nats::{Bus, decode};

/// The size of a page on a server that allows more.
const PAGE_BYTES: usize = 768 * 1024;
/// The bytes of an answer beyond its events, which include the longest key.
const ANSWER_OVERHEAD: usize = 768;
/// The bytes of an event beyond its key and value.
const EVENT_OVERHEAD: usize = 64;
/// An answer ends after looking at this many keys, so that it comes in time however few of them are wanted.
const MOST_SCANNED: usize = 100_000;
/// The most versions of a key that are read at once.
const MOST_VERSIONS: usize = 64;

pub(crate) async fn serve(
    bus: Bus,
    store: Store,
    collection: Name,
    mut requests: Subscriber,
    mut failures: FailureLog,
) {
    while let Some(message) = requests.next().await {
        let Some(Request { survey, .. }) = decode(&message) else { continue };
        let (bus, collection) = (bus.clone(), collection.clone());
        let answered = store.read(move |connection| {
            let Some(survey) = survey else {
                let digests = digests::read(connection, OwnerRole::NAME, &collection)?;
                bus.reply(&message, &Digests { v: V1, digests });
                return Ok(());
            };
            let mut page = Page::new(&collection, bus.max_payload());
            connection.together(|connection| page.fill(connection, survey))?;
            bus.reply(&message, &page.findings);
            page.too_large.map_or(Ok(()), |cause| Err(StoreError::Refused(cause)))
        });
        failures.note("answer repair", answered.await);
    }
}

/// Sizes for reads that start small and grow, so that a page which fills at once has read little that it cannot use.
fn growing(largest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(2), move |size| Some(largest.min(size * 2)))
}

/// The answer to one survey.
struct Page<'a> {
    collection: &'a Name,
    findings: Findings,
    capacity: usize,
    bytes: usize,
    /// A version that no message can carry. Its key is passed over, so that it holds up no other.
    too_large: Option<String>,
}

impl<'a> Page<'a> {
    fn new(collection: &'a Name, max_payload: usize) -> Self {
        let capacity = PAGE_BYTES.min(max_payload.saturating_sub(ANSWER_OVERHEAD));
        Self { collection, findings: Findings::default(), capacity, bytes: 0, too_large: None }
    }

    /// Goes through the keys that the replica asks about and the owner's own in the survey's buckets, in their order.
    fn fill(&mut self, connection: &mut Connection, survey: Survey) -> Result<()> {
        let Survey { asks, blocked, buckets, mut after, through } = survey;
        let mut keys: BTreeMap<Key, Option<Head>> = asks.into_iter().map(|ask| (ask.key, ask.have)).collect();
        let in_range = |key: &Key| through.as_ref().is_none_or(|through| key <= through);
        let mut scanned = 0;
        let mut compared = 0;
        for limit in growing(PAGE_KEYS) {
            let own = if buckets.is_empty() {
                Vec::new()
            } else {
                queries::owner_keys(connection, self.collection, after.as_ref(), limit)?
            };
            // The last key that was read, unless the survey ends before it or the owner has no more.
            after = own.get(limit - 1).filter(|last| in_range(last)).cloned();
            scanned += own.len();
            for key in own.into_iter().filter(|key| in_range(key) && buckets.contains(&Bucket::of(key))) {
                keys.entry(key).or_default();
            }
            while let Some(next) =
                keys.first_entry().filter(|next| after.as_ref().is_none_or(|last| next.key() <= last))
            {
                let (key, have) = next.remove_entry();
                if !blocked.contains(&key) && !self.add(connection, &key, have)? {
                    self.findings.more = true;
                    return Ok(());
                }
                self.findings.through = Some(key);
                compared += 1;
            }
            if after.is_none() || compared >= PAGE_KEYS || scanned >= MOST_SCANNED {
                break;
            }
        }
        self.findings.more = after.is_some();
        self.findings.through = after;
        Ok(())
    }

    /// Adds what the replica should hear of one key, and says whether the page had room for all of it.
    fn add(&mut self, connection: &mut Connection, key: &Key, have: Option<Head>) -> Result<bool> {
        let collection = self.collection;
        // JSON may escape each byte of a key.
        let overhead = EVENT_OVERHEAD + 2 * key.as_str().len();
        let (latest, wrote) = queries::owner_standing(connection, collection, key, have.map(|head| head.version))?;
        let mut from = match judge(have, latest, wrote) {
            Standing::Level => return Ok(true),
            Standing::Diverged(how) => {
                let fits = self.take_room(overhead);
                self.findings.diverged.extend(fits.then(|| (key.clone(), how)));
                return Ok(fits);
            }
            Standing::Behind(from) => from,
        };
        for limit in growing(MOST_VERSIONS) {
            let chunk = queries::owner_versions(connection, collection, key, from, limit)?;
            let is_last = chunk.len() < limit;
            for record in chunk {
                let bytes = overhead + record.weight();
                if bytes > self.capacity {
                    let version = record.version;
                    self.too_large =
                        Some(format!("version {version} of {key:?} is too large for the server's max_payload"));
                    return Ok(true);
                }
                if !self.take_room(bytes) {
                    return Ok(false);
                }
                from = record.version.next();
                self.findings.events.push(Event { key: key.clone(), record });
            }
            if is_last {
                break;
            }
        }
        Ok(true)
    }

    fn take_room(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes <= self.capacity;
        self.bytes += if fits { bytes } else { 0 };
        fits
    }
}
