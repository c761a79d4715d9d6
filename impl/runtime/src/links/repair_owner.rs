//! The owner's side of repair: it answers with its digests, or with the versions that a replica lacks.

use std::collections::BTreeMap;

use async_nats::Subscriber;
use futures_util::StreamExt;
use inlockstep_protocol::replication::repair::{Bucket, Digests, Findings, Request, Standing, Survey, judge};
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Key, Name};

use super::bus::decode;
use super::{Bus, Trouble};
use crate::roles::owner::OwnerRole;
use crate::roles::{Role, digests};
use crate::store::{Connection, Result, Store, row};

/// A page ends once it is past this. With one more value it still fits NATS's default limit of 1 MiB.
const PAGE_BYTES: usize = 512 * 1024;
/// The bytes of an event beyond its key and value.
const EVENT_OVERHEAD: usize = 64;
/// How many keys one survey or answer deals with.
pub(super) const PAGE_KEYS: usize = 1000;
const VERSION_CHUNK: usize = 64;

pub(crate) async fn serve(bus: Bus, store: Store, collection: Name, mut requests: Subscriber) {
    let mut trouble = Trouble::default();
    while let Some(message) = requests.next().await {
        let Some(Request { survey, .. }) = decode(&message) else { continue };
        let (bus, collection) = (bus.clone(), collection.clone());
        let answered = store.read(move |connection| {
            let to = message.reply.as_ref();
            match survey {
                None => {
                    bus.reply(to, &Digests { v: V1, digests: digests::read(connection, OwnerRole::NAME, &collection)? })
                }
                Some(survey) => {
                    bus.reply(to, &connection.together(|connection| find(connection, &collection, survey))?)
                }
            }
            Ok(())
        });
        trouble.note("answer repair", answered.await);
    }
}

/// Which buckets a scan wants, as text for [`IN_BUCKETS`].
pub(super) fn bucket_mask(buckets: &[Bucket]) -> String {
    (0..Bucket::COUNT).map(|bucket| if buckets.contains(&Bucket(bucket)) { '1' } else { '0' }).collect()
}

/// Buckets are found by a scan in key order. An index on them would cost every write a random page.
pub(super) const IN_BUCKETS: &str = "substr(?3, CAST(bucket + 1 AS INTEGER), 1) = '1'";

fn find(connection: &mut Connection, collection: &Name, survey: Survey) -> Result<Findings> {
    let Survey { asks, blocked, buckets, after, through } = survey;
    let mut keys: BTreeMap<Key, Option<Head>> = BTreeMap::new();
    let mut cut_after = None;
    if !buckets.is_empty() {
        let sql = format!(
            "SELECT key FROM records WHERE collection = ?1 AND key > ?2 AND {IN_BUCKETS} ORDER BY key LIMIT ?4"
        );
        let parameters = row![collection, after.as_ref().map_or("", Key::as_str), bucket_mask(&buckets), PAGE_KEYS];
        let own: Vec<Key> = connection.all(&sql, &parameters, |row| row.take())?;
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
        let sql = "SELECT r.version, j.version, j.value FROM records AS r
                   LEFT JOIN owner_journal AS j ON j.collection = r.collection AND j.key = r.key AND j.version = ?3
                   WHERE r.collection = ?1 AND r.key = ?2";
        let found = connection.one(sql, &row![collection, key, have.map(|head| head.version)], |row| {
            let (latest, at, wrote): (Version, Option<Version>, Content) = (row.take()?, row.take()?, row.take()?);
            Ok((latest, at.map(|_| wrote.fingerprint())))
        })?;
        let mut from = match judge(have, found.map(|(latest, _)| latest), found.and_then(|(_, wrote)| wrote)) {
            Standing::Level => return Ok(true),
            Standing::Diverged(how) => {
                self.count(key, &Content::Deleted);
                self.findings.diverged.push((key.clone(), how));
                return Ok(true);
            }
            Standing::Behind(from) => from,
        };
        loop {
            let sql = "SELECT version, value FROM owner_journal
                       WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT ?4";
            let chunk = connection.all(sql, &row![collection, key, from, VERSION_CHUNK], |row| {
                Ok(Record { version: row.take()?, content: row.take()? })
            })?;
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
