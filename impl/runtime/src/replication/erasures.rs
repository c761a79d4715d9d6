//! What an erasure has yet to do once its commit has removed a key's versions, at the owner and at each replica.

use std::collections::BTreeSet;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name, Time};

use crate::store::{Backlog, Connection, Result, Row, Stored, Table, int, params, text};

pub(crate) static ERASURES: Table = Table {
    name: "erasures",
    columns: &[
        text("side").key(),
        text("collection").key(),
        text("key").key(),
        int("revision"),
        int("version"),
        int("at"),
        int("scrubbed"),
        text("receipts"),
        int("complete"),
    ],
};

/// A key's last erasure, on the side of one role.
#[derive(Clone)]
pub(crate) struct Erasure {
    pub(crate) collection: Name,
    pub(crate) key: Key,
    /// It changes whenever the work starts again, so that work which began earlier does not count.
    revision: i64,
    pub(crate) version: Version,
    pub(crate) at: Time,
    /// Whether the owner's files and stream, or the replica's quotes, have lost the earlier values.
    pub(crate) is_scrubbed: bool,
    /// The replicas that have told the owner that they are done.
    pub(crate) receipts: BTreeSet<Name>,
    pub(crate) is_complete: bool,
}

impl Erasure {
    fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            collection: row.get("collection")?,
            key: row.get("key")?,
            revision: row.get("revision")?,
            version: row.get("version")?,
            at: row.get("at")?,
            is_scrubbed: row.get("scrubbed")?,
            receipts: row.json("receipts")?,
            is_complete: row.get("complete")?,
        })
    }

    /// Within the commit that erases.
    pub(super) fn open(
        connection: &mut Connection,
        side: &str,
        (collection, key): (&Name, &Key),
        version: Version,
        at: Time,
    ) -> Result<()> {
        let sql = "INSERT INTO erasures AS e (side, collection, key, revision, version, at, scrubbed, receipts, complete)
                   VALUES (?1, ?2, ?3, 1, ?4, ?5, 0, '[]', 0) ON CONFLICT (side, collection, key)
                   DO UPDATE SET revision = e.revision + 1, version = ?4, at = ?5, scrubbed = 0, receipts = '[]', complete = 0";
        connection.execute(sql, &params![side, collection, key, version, at])
    }

    /// Sets columns, unless the work has started again since this was read.
    fn set(&self, connection: &mut Connection, side: &str, assignments: &str) -> Result<()> {
        let sql = format!(
            "UPDATE erasures SET {assignments} WHERE side = ?1 AND collection = ?2 AND key = ?3 AND revision = ?4"
        );
        connection.execute(&sql, &params![side, &self.collection, &self.key, self.revision])
    }

    pub(crate) fn mark_scrubbed(&self, connection: &mut Connection, side: &str) -> Result<()> {
        self.set(connection, side, "scrubbed = 1")
    }

    pub(crate) fn mark_complete(&self, connection: &mut Connection, side: &str) -> Result<()> {
        self.set(connection, side, "complete = 1")
    }

    pub(super) fn scrub_again(&self, connection: &mut Connection, side: &str) -> Result<()> {
        self.set(connection, side, "scrubbed = 0, complete = 0, revision = revision + 1")
    }

    /// Between the side's commits.
    pub(super) fn add_receipt(mut self, connection: &mut Connection, side: &str, service: &Name) -> Result<()> {
        self.receipts.insert(service.clone());
        self.store_receipts(connection, side)
    }

    fn store_receipts(&self, connection: &mut Connection, side: &str) -> Result<()> {
        let sql = "UPDATE erasures SET receipts = ?4 WHERE side = ?1 AND collection = ?2 AND key = ?3";
        connection.execute(sql, &params![side, &self.collection, &self.key, Stored(&self.receipts)])
    }
}

/// The erasures of those of these keys that have one.
pub(crate) fn of<'a>(
    connection: &mut Connection,
    side: &'a str,
    keys: impl IntoIterator<Item = (&'a Name, &'a Key)>,
) -> Result<Vec<Erasure>> {
    let mut found = Vec::new();
    let keys = keys.into_iter().map(|(collection, key)| params![side, collection, key]);
    connection.select(&ERASURES, keys, |row| Erasure::read(row).map(|erasure| found.push(erasure)))?;
    Ok(found)
}

/// `|| ''` keeps the planner on the small index of the incomplete ones.
const INCOMPLETE: &str = "complete = 0 AND at >= 0 AND side || '' = ?1 AND collection || '' = ?2";

/// Some incomplete erasures of a collection: those that are not scrubbed first, and then the oldest.
pub(crate) fn incomplete(
    connection: &mut Connection,
    side: &str,
    collection: &Name,
    limit: usize,
) -> Result<Vec<Erasure>> {
    let sql =
        format!("SELECT {} FROM erasures WHERE {INCOMPLETE} ORDER BY scrubbed, at LIMIT ?3", ERASURES.column_list());
    connection.all(&sql, &params![side, collection, limit], Erasure::read)
}

/// The oldest of them for which this replica has given no receipt.
pub(super) fn owed_by(
    connection: &mut Connection,
    side: &str,
    collection: &Name,
    service: &Name,
    limit: usize,
) -> Result<Vec<Erasure>> {
    let columns = ERASURES.column_list();
    let sql = format!(
        "SELECT {columns} FROM erasures WHERE {INCOMPLETE} AND replace(receipts, ?3, '') = receipts ORDER BY at LIMIT ?4"
    );
    connection.all(&sql, &params![side, collection, Stored(service), limit], Erasure::read)
}

/// Takes a replica's receipts from the incomplete erasures.
pub(super) fn void_receipts(connection: &mut Connection, side: &str, service: &Name) -> Result<()> {
    let sql =
        format!("SELECT {} FROM erasures WHERE complete = 0 AND at >= 0 AND side || '' = ?1", ERASURES.column_list());
    for mut erasure in connection.all(&sql, &params![side], Erasure::read)? {
        if erasure.receipts.remove(service) {
            erasure.store_receipts(connection, side)?;
        }
    }
    Ok(())
}

pub(crate) fn backlog(connection: &mut Connection, side: &str, collection: &Name) -> Result<Backlog> {
    let sql = format!("SELECT count(*) AS count, min(at + 0) AS since FROM erasures WHERE {INCOMPLETE}");
    Ok(connection.one(&sql, &params![side, collection], Backlog::read)?.unwrap_or_default())
}

/// Whether this side has ever erased anything.
pub(crate) fn exist(connection: &mut Connection, side: &str) -> Result<bool> {
    Ok(connection.one("SELECT key FROM erasures WHERE side = ?1 LIMIT 1", &params![side], |_| Ok(()))?.is_some())
}
