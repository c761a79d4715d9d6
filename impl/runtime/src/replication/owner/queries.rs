//! What is read from the owner's tables outside its turns.

use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::relay::Sweep;
use inlockstep_protocol::replication::{Record, Version};
use inlockstep_protocol::{Key, Name};

use crate::replication::records::{HistoricRecord, LiveRecord, RecordChange, read_event, read_record};
use crate::store::{Backlog, Connection, Page, PageRequest, Result, params};

/// The outcome of the entry `j`. A version that recovery has taken back without the one before it reads as a replica's jump.
const OUTCOME: &str = "CASE WHEN outcome = 'recovered' AND version > 1 AND NOT EXISTS (
        SELECT 1 FROM owner_journal AS p WHERE p.collection = j.collection AND p.key = j.key AND p.version = j.version - 1
    ) THEN 'jumped' ELSE outcome END AS outcome";

/// The last version of a key, which may be a delete.
pub(crate) fn latest(connection: &mut Connection, collection: &Name, key: &Key) -> Result<Option<Record>> {
    let sql = "SELECT version, value FROM records WHERE collection = ?1 AND key = ?2";
    connection.one(sql, &params![collection, key], read_record)
}

/// The records that are not deleted, by key.
pub(crate) fn live(
    connection: &mut Connection,
    collection: &Name,
    page: PageRequest<String>,
) -> Result<Page<String, LiveRecord>> {
    let sql = "SELECT key, version, value FROM records
               WHERE collection = ?3 AND live = 1 AND key > ?1 AND value IS NOT NULL ORDER BY key LIMIT ?2";
    page.read(connection, sql, "key", &params![collection], LiveRecord::read)
}

/// The versions of a key, oldest first.
pub(crate) fn history(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    page: PageRequest<i64>,
) -> Result<Page<i64, HistoricRecord>> {
    let sql = format!(
        "SELECT version, value, {OUTCOME}, erased, actor FROM owner_journal AS j
         WHERE collection = ?3 AND key = ?4 AND version > ?1 ORDER BY version LIMIT ?2"
    );
    page.read(connection, &sql, "version", &params![collection, key], |row| {
        Ok(HistoricRecord { by: row.get("actor")?, ..HistoricRecord::read(row)? })
    })
}

/// The versions of all keys, in the order of their commits.
pub(crate) fn changes(connection: &mut Connection, page: PageRequest<i64>) -> Result<Vec<RecordChange>> {
    let sql = format!(
        "SELECT seq, at, collection, key, version, value, {OUTCOME}, erased FROM owner_journal AS j
         WHERE seq > ?1 ORDER BY seq LIMIT ?2"
    );
    Ok(page.read(connection, &sql, "seq", &[], RecordChange::read)?.items)
}

/// The events that NATS has not acknowledged.
pub(crate) fn outbox_backlog(connection: &mut Connection, collection: &Name) -> Result<Backlog> {
    let sql = "SELECT count(*) AS count, min(at) AS since FROM outbox WHERE collection = ?1";
    Ok(connection.one(sql, &params![collection], Backlog::read)?.unwrap_or_default())
}

/// Up to `limit` events of the outbox past the key and version `after`, that the `sweep` takes.
pub(super) fn unsent(
    connection: &mut Connection,
    collection: &Name,
    after: &(String, Version),
    sweep: Sweep,
    limit: usize,
) -> Result<Vec<Event>> {
    let sql = "SELECT o.key, o.version, j.value, j.chain, j.erased
               FROM (SELECT collection, key, version FROM outbox
                     WHERE collection = ?1 AND (key, version) > (?2, ?3) AND (at <= ?4 OR at > ?5)
                     ORDER BY key, version LIMIT ?6) AS o
               LEFT JOIN owner_journal AS j ON j.collection = o.collection AND j.key = o.key AND j.version = o.version
               ORDER BY o.key, o.version";
    connection.all(
        sql,
        &params![collection, &after.0, after.1, sweep.fresh_after, sweep.fresh_until, limit],
        read_event,
    )
}
