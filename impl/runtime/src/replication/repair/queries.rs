//! What repair reads on both sides.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::repair::{Bucket, Ledger, Size};
use inlockstep_protocol::replication::replica::State;
use inlockstep_protocol::replication::{Event, Head, Version};
use inlockstep_protocol::{Key, Name};

use crate::replication::records::{read_event, read_record};
use crate::replication::replica::tables::{read_head, read_letter};
use crate::store::{Connection, Result, StoreError, params};
use crate::transport::nats::Bus;

/// The pages that the server carries today.
pub(super) fn page_size(bus: &Bus) -> Size {
    Size::within(bus.max_payload())
}

/// The owner's rows of one collection.
pub(super) struct Owned<'a> {
    pub(super) connection: &'a mut Connection,
    pub(super) collection: &'a Name,
}

impl Ledger for Owned<'_> {
    type Error = StoreError;

    /// This reads the index alone. SQLite would read through each value to reach the column `bucket`.
    fn keys(&mut self, after: Option<&Key>, limit: usize) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM records WHERE collection = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
        self.connection.all(sql, &params![self.collection, after.map_or("", Key::as_str), limit], |row| row.get("key"))
    }

    fn look_up(&mut self, key: &Key, at: Option<Version>) -> Result<(Option<Version>, Option<Head>)> {
        let sql = "SELECT r.version AS latest, j.version, j.value, j.chain FROM records AS r
                   LEFT JOIN owner_journal AS j ON j.collection = r.collection AND j.key = r.key AND j.version = ?3
                   WHERE r.collection = ?1 AND r.key = ?2";
        let found = self.connection.one(sql, &params![self.collection, key, at], |row| {
            let is_written = row.get::<Option<Version>>("version")?.is_some();
            let wrote =
                if is_written { Some(Head { chain: row.get("chain")?, ..read_record(row)?.head() }) } else { None };
            Ok((row.get("latest")?, wrote))
        })?;
        Ok(found.unwrap_or_default())
    }

    fn versions(&mut self, key: &Key, from: Version, limit: usize) -> Result<Vec<Event>> {
        let sql = "SELECT key, version, value, chain, erased FROM owner_journal
                   WHERE collection = ?1 AND key = ?2 AND version >= ?3 ORDER BY version LIMIT ?4";
        self.connection.all(sql, &params![self.collection, key, from, limit], read_event)
    }
}

/// Buckets are found by a scan in key order. An index on them would cost every write a random page.
const IN_BUCKETS: &str = "substr(?3, CAST(bucket + 1 AS INTEGER), 1) = '1'";

/// Without the subquery, SQLite walks every key of the collection, and not the index of gaps. `?3` is here only because
/// every parameter must appear in a statement.
const HAS_GAP: &str = "?3 <> '' AND key IN
    (SELECT key FROM replicas WHERE collection = ?1 AND key > ?2 AND parked > 0 ORDER BY key LIMIT ?4)";

/// The replica's next `limit` keys in these buckets, with their heads and dead letters. Without buckets, those of its
/// keys that have parked events.
pub(super) fn replica_keys(
    connection: &mut Connection,
    collection: &Name,
    buckets: &[Bucket],
    after: Option<&Key>,
    limit: usize,
) -> Result<Vec<(Key, State)>> {
    let after = after.map_or("", Key::as_str);
    let mask: String =
        (0..Bucket::COUNT).map(|bucket| if buckets.contains(&Bucket(bucket)) { '1' } else { '0' }).collect();
    let filter = if buckets.is_empty() { HAS_GAP } else { IN_BUCKETS };
    let sql = format!(
        "SELECT key, version, fingerprint, chain, erased FROM replicas
         WHERE collection = ?1 AND key > ?2 AND {filter} ORDER BY key LIMIT ?4"
    );
    let mut states = BTreeMap::<Key, State>::new();
    connection.each(&sql, &params![collection, after, mask, limit], |row| {
        states.insert(row.get("key")?, State { latest: read_head(row)?, ..State::default() });
        Ok(())
    })?;
    let last = states.keys().next_back().cloned();
    let sql = "SELECT key, letter, number FROM dead_letters WHERE collection = ?1 AND key > ?2 AND key <= ?3";
    connection.each(sql, &params![collection, after, last.as_ref()], |row| {
        if let Some(state) = states.get_mut(&row.get::<Key>("key")?) {
            state.dead.insert(read_letter(row)?);
        }
        Ok(())
    })?;
    Ok(states.into_iter().collect())
}
