//! A capture's tables: the queue, and for each collection the row that guards it and says where its snapshot stands.

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::capture::Snapshot;

use crate::store::{Backlog, Connection, Result, Table, int, params, revision, text};

pub(crate) static QUEUE: Table = Table {
    name: "capture_queue",
    columns: &[text("collection").key(), int("seq").key(), text("source"), text("key"), text("value"), int("at")],
};

pub(crate) static CAPTURES: Table =
    Table { name: "captures", columns: &[text("collection").key(), revision(), text("shape"), text("snapshot")] };

/// A row of [`CAPTURES`].
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Progress {
    pub(super) revision: i64,
    pub(super) shape: String,
    pub(super) snapshot: Snapshot,
}

impl Progress {
    pub(super) fn read(connection: &mut Connection, collection: &Name) -> Result<Self> {
        let sql = "SELECT revision, shape, snapshot FROM captures WHERE collection = ?1";
        let found = connection.one(sql, &params![collection], |row| {
            Ok(Self { revision: row.get("revision")?, shape: row.get("shape")?, snapshot: row.json("snapshot")? })
        });
        Ok(found?.unwrap_or_default())
    }
}

/// No table has the empty shape, so the collection's next capture starts a snapshot.
pub(crate) fn forget_snapshot(connection: &mut Connection, collection: &Name) -> Result<()> {
    let sql = "UPDATE captures SET shape = '', revision = revision + 1 WHERE collection = ?1 AND shape <> ''";
    connection.execute(sql, &params![collection])
}

/// What a collection's capture has yet to do.
pub(crate) struct Pending {
    pub(crate) queued: Backlog,
    pub(crate) is_snapshot_done: bool,
    pub(crate) dead_letters: u64,
}

pub(crate) fn pending(connection: &mut Connection, collection: &Name) -> Result<Pending> {
    let Progress { shape, snapshot, .. } = Progress::read(connection, collection)?;
    let sql = "SELECT count(*) AS count, min(at) AS since,
                   (SELECT count(*) FROM dead_letters WHERE collection = ?1) AS dead_letters
               FROM capture_queue WHERE collection = ?1";
    let read = connection.one(sql, &params![collection], |row| Ok((Backlog::read(row)?, row.get("dead_letters")?)));
    let (queued, dead_letters) = read?.unwrap_or_default();
    Ok(Pending { queued, is_snapshot_done: snapshot == Snapshot::Done && !shape.is_empty(), dead_letters })
}

/// Those of the collections in this JSON list that have a change in the queue.
pub(super) fn with_changes(connection: &mut Connection, collections: &str) -> Result<Vec<Name>> {
    let sql = "SELECT name FROM json_array_elements_text(?1::text::json) AS name
               WHERE (SELECT seq FROM capture_queue WHERE collection = name ORDER BY seq LIMIT 1) IS NOT NULL";
    connection.all(sql, &params![collections], |row| row.get("name"))
}

/// The first name in the queue that is none of these. A caller of `put` can give any text.
pub(super) fn other_collection(connection: &mut Connection, known: &[Name]) -> Result<Option<String>> {
    let sql = "SELECT collection FROM capture_queue WHERE collection >= ?1 ORDER BY collection LIMIT 1";
    let mut from = String::new();
    loop {
        match connection.one(sql, &params![from], |row| row.get::<String>("collection"))? {
            Some(name) if known.iter().any(|known| known.as_str() == name) => from = name + "\u{1}",
            other => return Ok(other),
        }
    }
}
