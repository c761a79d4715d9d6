//! What repair reads on both sides.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::repair::Bucket;
use inlockstep_protocol::replication::replica::State;
use inlockstep_protocol::replication::{Content, Fingerprint, Record, Version};
use inlockstep_protocol::{Key, Name};

use crate::replication::records::read_record;
use crate::replication::replica::tables::read_head;
use crate::store::{Connection, Result, params};

/// How many keys one survey or answer deals with.
pub(super) const PAGE_KEYS: usize = 1000;

/// Buckets are found by a scan in key order. An index on them would cost every write a random page.
const IN_BUCKETS: &str = "substr(?3, CAST(bucket + 1 AS INTEGER), 1) = '1'";

/// Which buckets a scan wants, as text for [`IN_BUCKETS`].
fn bucket_mask(buckets: &[Bucket]) -> String {
    (0..Bucket::COUNT).map(|bucket| if buckets.contains(&Bucket(bucket)) { '1' } else { '0' }).collect()
}

/// Up to `limit` of the owner's keys. They come from the index alone: SQLite would read through each row's value to
/// reach its bucket, so the caller works that out from the key.
pub(super) fn owner_keys(
    connection: &mut Connection,
    collection: &Name,
    after: Option<&Key>,
    limit: usize,
) -> Result<Vec<Key>> {
    let sql = "SELECT key FROM records WHERE collection = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
    connection.all(sql, &params![collection, after.map_or("", Key::as_str), limit], |row| row.get("key"))
}

/// The owner's latest version of a key, and the fingerprint of what it wrote as `version`.
pub(super) fn owner_standing(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    version: Option<Version>,
) -> Result<(Option<Version>, Option<Fingerprint>)> {
    let sql = "SELECT r.version AS latest, j.version, j.value FROM records AS r
               LEFT JOIN owner_journal AS j ON j.collection = r.collection AND j.key = r.key AND j.version = ?3
               WHERE r.collection = ?1 AND r.key = ?2";
    let found = connection.one(sql, &params![collection, key, version], |row| {
        let is_written = row.get::<Option<Version>>("version")?.is_some();
        let content: Content = row.get("value")?;
        Ok((row.get("latest")?, is_written.then(|| content.fingerprint())))
    })?;
    Ok(found.unwrap_or_default())
}

/// Up to `limit` of the owner's versions of a key, starting at `from`.
pub(super) fn owner_versions(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    from: Version,
    limit: usize,
) -> Result<Vec<Record>> {
    let sql = "SELECT version, value FROM owner_journal
               WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT ?4";
    connection.all(sql, &params![collection, key, from, limit], read_record)
}

/// Without the subquery, SQLite walks every key of the collection, and not the index of gaps. `?3` is here only because
/// every parameter must appear in a statement.
const HAS_GAP: &str = "?3 <> '' AND key IN
    (SELECT key FROM replicas WHERE collection = ?1 AND key > ?2 AND parked > 0 ORDER BY key LIMIT ?4)";

/// The replica's next page of keys in these buckets, with their heads and dead letters. Without buckets, those of its
/// keys that have parked events.
pub(super) fn replica_keys(
    connection: &mut Connection,
    collection: &Name,
    buckets: &[Bucket],
    after: Option<&Key>,
) -> Result<BTreeMap<Key, State>> {
    let after = after.map_or("", Key::as_str);
    let filter = if buckets.is_empty() { HAS_GAP } else { IN_BUCKETS };
    let sql = format!(
        "SELECT key, version, fingerprint FROM replicas
         WHERE collection = ?1 AND key > ?2 AND {filter} ORDER BY key LIMIT ?4"
    );
    let mut states = BTreeMap::<Key, State>::new();
    connection.each(&sql, &params![collection, after, bucket_mask(buckets), PAGE_KEYS], |row| {
        states.insert(row.get("key")?, State { latest: read_head(row)?, ..State::default() });
        Ok(())
    })?;
    let last = states.keys().next_back().cloned();
    let sql = "SELECT key, letter FROM dead_letters WHERE collection = ?1 AND key > ?2 AND key <= ?3";
    connection.each(sql, &params![collection, after, last.as_ref()], |row| {
        if let Some(state) = states.get_mut(&row.get::<Key>("key")?) {
            state.dead.insert(row.get("letter")?);
        }
        Ok(())
    })?;
    Ok(states)
}
