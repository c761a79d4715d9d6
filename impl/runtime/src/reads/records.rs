//! Records, their histories, and dead letters.

use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::{Record, Version};
use inlockstep_protocol::{Json, Key, Name, Time};

use super::{Page, Span, Weigh};
use crate::roles::replica::Subject;
use crate::store::{Connection, Result, Row, row};

/// Whose copy of a collection.
#[derive(Clone, Copy)]
pub(crate) enum Side {
    Owner,
    Replica,
}

pub(crate) struct DeadLetter {
    pub(crate) id: String,
    pub(crate) subject: Subject,
    pub(crate) letter: Letter,
    pub(crate) at: Time,
    pub(crate) reason: String,
    pub(crate) payload: Vec<u8>,
}

impl Weigh for Record {
    fn weight(&self) -> usize {
        self.content.value().map_or(0, |value| value.as_str().len())
    }
}

impl Weigh for (Key, Version, Json) {
    fn weight(&self) -> usize {
        self.2.as_str().len()
    }
}

impl Weigh for DeadLetter {
    fn weight(&self) -> usize {
        self.reason.len() + self.payload.len()
    }
}

pub(crate) fn take_record(row: &mut Row<'_>) -> Result<Record> {
    Ok(Record { version: row.take()?, content: row.take()? })
}

/// The owner's last version of a key, which may be a delete.
pub(crate) fn owned(connection: &mut Connection, collection: &Name, key: &Key) -> Result<Option<Record>> {
    let sql = "SELECT version, value FROM records WHERE collection = ?1 AND key = ?2";
    connection.one(sql, &row![collection, key], take_record)
}

/// The records that are not deleted, by key.
pub(crate) fn live(
    connection: &mut Connection,
    side: Side,
    collection: &Name,
    span: Span<String>,
) -> Result<Page<String, (Key, Version, Json)>> {
    let sql = match side {
        Side::Owner => {
            "SELECT key, key, version, value FROM records
             WHERE collection = ?3 AND key > ?1 AND value IS NOT NULL ORDER BY key LIMIT ?2"
        }
        // CROSS JOIN keeps SQLite from walking the journal first.
        Side::Replica => {
            "SELECT r.key, r.key, r.version, j.value FROM replicas AS r CROSS JOIN replica_journal AS j
             WHERE j.collection = r.collection AND j.key = r.key AND j.version = r.version
               AND r.collection = ?3 AND r.key > ?1 AND j.value IS NOT NULL ORDER BY r.key LIMIT ?2"
        }
    };
    span.page(connection, sql, &row![collection], |row| Ok((row.take()?, row.take()?, row.take()?)))
}

/// The versions of a key that were written or applied, in that order.
pub(crate) fn history(
    connection: &mut Connection,
    side: Side,
    collection: &Name,
    key: &Key,
    span: Span<i64>,
) -> Result<Page<i64, Record>> {
    match side {
        Side::Owner => {
            let sql = "SELECT version, version, value FROM owner_journal
                       WHERE collection = ?3 AND key = ?4 AND version > ?1 ORDER BY version LIMIT ?2";
            span.page(connection, sql, &row![collection, key], take_record)
        }
        Side::Replica => {
            let sql = "SELECT version FROM replicas WHERE collection = ?1 AND key = ?2";
            match connection.one(sql, &row![collection, key], |row| row.take())?.flatten() {
                Some(latest) => applied(connection, collection, key, latest, span),
                None => Ok(Page { items: Vec::new(), next: None }),
            }
        }
    }
}

/// A replica's versions of a key up to `through`. Those past its latest are only parked.
pub(super) fn applied(
    connection: &mut Connection,
    collection: &Name,
    key: &Key,
    through: Version,
    span: Span<i64>,
) -> Result<Page<i64, Record>> {
    let sql = "SELECT version, version, value FROM replica_journal
               WHERE collection = ?3 AND key = ?4 AND version > ?1 AND version <= ?5 ORDER BY version LIMIT ?2";
    span.page(connection, sql, &row![collection, key, through], take_record)
}

pub(crate) fn dead_letters(connection: &mut Connection, span: Span<String>) -> Result<Page<String, DeadLetter>> {
    let sql = "SELECT id, id, collection, key, letter, at, reason, payload FROM dead_letters
               WHERE id > ?1 ORDER BY id LIMIT ?2";
    span.page(connection, sql, &[], |row| {
        let (id, subject, letter) = (row.take()?, Subject::take(row)?, row.take()?);
        Ok(DeadLetter { id, subject, letter, at: row.take()?, reason: row.take()?, payload: row.take()? })
    })
}
