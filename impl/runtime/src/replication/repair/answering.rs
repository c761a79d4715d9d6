//! The owner's side of repair: it answers with its digests, or with the versions that a replica lacks.

use std::collections::BTreeMap;

use async_nats::Subscriber;
use futures_util::StreamExt;
use inlockstep_protocol::replication::repair::{Digests, Findings, Request, Standing, Survey, judge};
use inlockstep_protocol::replication::{Content, Event, Head};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Key, Name};

use super::queries::{self, PAGE_KEYS};
use crate::driver::Role;
use crate::failure_log::FailureLog;
use crate::replication::digests;
use crate::replication::owner::role::OwnerRole;
use crate::store::{Connection, Result, Store};
use crate::transport::nats::{Bus, decode};

/// A page ends once it is past this. With one more value it still fits NATS's default limit of 1 MiB.
const PAGE_BYTES: usize = 512 * 1024;
/// The bytes of an event beyond its key and value.
const EVENT_OVERHEAD: usize = 64;
const VERSION_CHUNK: usize = 64;

pub(crate) async fn serve(bus: Bus, store: Store, collection: Name, mut requests: Subscriber) {
    let mut failures = FailureLog::default();
    while let Some(message) = requests.next().await {
        let Some(Request { survey, .. }) = decode(&message) else { continue };
        let (bus, collection) = (bus.clone(), collection.clone());
        let answered = store.read(move |connection| {
            match survey {
                None => bus.reply(
                    &message,
                    &Digests { v: V1, digests: digests::read(connection, OwnerRole::NAME, &collection)? },
                ),
                Some(survey) => {
                    bus.reply(&message, &connection.together(|connection| find(connection, &collection, survey))?)
                }
            }
            Ok(())
        });
        failures.note("answer repair", answered.await);
    }
}

fn find(connection: &mut Connection, collection: &Name, survey: Survey) -> Result<Findings> {
    let Survey { asks, blocked, buckets, after, through } = survey;
    let mut keys: BTreeMap<Key, Option<Head>> = BTreeMap::new();
    let mut cut_after = None;
    if !buckets.is_empty() {
        let own = queries::owner_keys(connection, collection, &buckets, after.as_ref())?;
        let in_range = |key: &Key| through.as_ref().is_none_or(|through| key <= through);
        cut_after = own.get(PAGE_KEYS - 1).filter(|last| in_range(last)).cloned();
        keys.extend(own.into_iter().filter(in_range).map(|key| (key, None)));
    }
    keys.extend(asks.into_iter().map(|ask| (ask.key, ask.have)));
    keys.retain(|key, _| !blocked.contains(key) && cut_after.as_ref().is_none_or(|last| key <= last));

    let mut page = Page { findings: Findings::default(), bytes: 0 };
    for (key, have) in keys {
        if page.is_full() || !page.add(connection, collection, &key, have)? {
            return Ok(Findings { more: true, ..page.findings });
        }
        page.findings.through = Some(key);
    }
    Ok(Findings { more: cut_after.is_some(), through: cut_after, ..page.findings })
}

struct Page {
    findings: Findings,
    bytes: usize,
}

impl Page {
    fn is_full(&self) -> bool {
        self.bytes >= PAGE_BYTES
    }

    fn count(&mut self, key: &Key, content: &Content) {
        self.bytes += EVENT_OVERHEAD + 2 * key.as_str().len() + content.value().map_or(0, |value| value.as_str().len());
    }

    /// Adds what the replica should hear of one key, and says whether all of it fitted.
    fn add(&mut self, connection: &mut Connection, collection: &Name, key: &Key, have: Option<Head>) -> Result<bool> {
        let (latest, wrote) = queries::owner_standing(connection, collection, key, have.map(|head| head.version))?;
        let mut from = match judge(have, latest, wrote) {
            Standing::Level => return Ok(true),
            Standing::Diverged(how) => {
                self.count(key, &Content::Deleted);
                self.findings.diverged.push((key.clone(), how));
                return Ok(true);
            }
            Standing::Behind(from) => from,
        };
        loop {
            let chunk = queries::owner_versions(connection, collection, key, from, VERSION_CHUNK)?;
            let is_last = chunk.len() < VERSION_CHUNK;
            for record in chunk {
                if self.is_full() {
                    return Ok(false);
                }
                from = record.version.next();
                self.count(key, &record.content);
                self.findings.events.push(Event { key: key.clone(), record });
            }
            if is_last {
                return Ok(true);
            }
        }
    }
}
