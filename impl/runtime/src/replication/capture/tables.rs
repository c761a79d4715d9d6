//! A capture's tables: the queue, and for each collection the row that guards it and says where its sweep stands.

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::capture::Sweep;

use crate::store::{Backlog, Changes, Connection, Result, Stored, Table, cells, int, params, revision, text};

pub(crate) static QUEUE: Table = Table {
    name: "capture_queue",
    columns: &[
        text("collection").key(),
        int("seq").key(),
        text("source"),
        text("key"),
        text("value"),
        int("at"),
        int("writer"),
        text("inputs"),
        text("removed"),
        text("added"),
    ],
};

pub(crate) static CAPTURES: Table = Table {
    name: "captures",
    columns: &[
        text("collection").key(),
        revision(),
        text("shape"),
        text("sweep"),
        int("began"),
        int("sweeps"),
        int("mended"),
        text("first_columns"),
    ],
};

/// A row of [`CAPTURES`].
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Progress {
    pub(super) revision: i64,
    /// What the table was like when a sweep was last asked for. It starts with the definition of the trigger's function.
    pub(super) shape: String,
    pub(super) sweep: Sweep,
    /// The revision at which the sweep read its first page.
    pub(super) began: i64,
    /// How many have ended.
    pub(super) sweeps: u64,
    /// How many differences they have found, but for the first one, which copies the table.
    pub(super) mended: u64,
    pub(super) first_columns: Option<Vec<String>>,
}

impl Progress {
    pub(super) fn read(connection: &mut Connection, collection: &Name) -> Result<Self> {
        let sql = format!("SELECT {} FROM captures WHERE collection = ?1", CAPTURES.column_list());
        let found = connection.one(&sql, &params![collection], |row| {
            Ok(Self {
                revision: row.get("revision")?,
                shape: row.get("shape")?,
                sweep: row.json("sweep")?,
                began: row.get("began")?,
                sweeps: row.get("sweeps")?,
                mended: row.get("mended")?,
                first_columns: row.json("first_columns")?,
            })
        });
        Ok(found?.unwrap_or_default())
    }

    pub(super) fn save<'a>(&'a self, collection: &'a Name, changes: &mut Changes<'a>) {
        let Self { revision, shape, sweep, began, sweeps, mended, first_columns } = self;
        let (sweep, first_columns) = (Stored(sweep), first_columns.as_ref().map(Stored));
        let row = cells! { collection, shape, sweep, began: *began, sweeps: *sweeps, mended: *mended, first_columns };
        changes.save(&CAPTURES, *revision, row);
    }

    /// Whether no sweep that was asked for is still to end.
    pub(super) fn is_settled(&self) -> bool {
        !self.sweep.is_asked() && !self.shape.is_empty()
    }
}

/// Stores the columns of a capture's first start, unless it has had one.
pub(super) fn remember_columns(connection: &mut Connection, collection: &Name, columns: &[String]) -> Result<()> {
    let sql = "INSERT INTO captures AS c (collection, revision, shape, sweep, first_columns) VALUES (?1, 1, '', ?2, ?3)
               ON CONFLICT (collection) DO UPDATE SET first_columns = excluded.first_columns, revision = c.revision + 1
               WHERE c.first_columns IS NULL";
    connection.execute(sql, &params![collection, Stored(Sweep::default()), Stored(columns)])
}

/// No table has the empty shape.
pub(crate) fn ask_for_sweep(connection: &mut Connection, collection: &Name) -> Result<()> {
    let sql = "UPDATE captures SET shape = '', revision = revision + 1 WHERE collection = ?1 AND shape <> ''";
    connection.execute(sql, &params![collection])
}

/// The collection's next capture is a first one.
pub(super) fn forget_capture(connection: &mut Connection, collection: &Name) -> Result<()> {
    let sql = "UPDATE captures SET shape = '', sweeps = 0, mended = 0, first_columns = NULL, revision = revision + 1
               WHERE collection = ?1";
    connection.execute(sql, &params![collection])
}

/// What a collection's capture has yet to do, and what its sweeps have done.
pub(crate) struct Pending {
    pub(crate) queued: Backlog,
    pub(crate) is_snapshot_done: bool,
    pub(crate) dead_letters: u64,
    pub(crate) sweeps: u64,
    pub(crate) mended: u64,
}

pub(crate) fn pending(connection: &mut Connection, collection: &Name) -> Result<Pending> {
    // The commit that takes a request from the queue also stores it, so the queue is read first.
    let sql = "SELECT count(*) AS count, min(at) AS since,
                   (SELECT count(*) FROM dead_letters WHERE collection = ?1) AS dead_letters
               FROM capture_queue WHERE collection = ?1";
    let read = connection.one(sql, &params![collection], |row| Ok((Backlog::read(row)?, row.get("dead_letters")?)));
    let (queued, dead_letters) = read?.unwrap_or_default();
    let progress @ Progress { sweeps, mended, .. } = Progress::read(connection, collection)?;
    Ok(Pending { queued, is_snapshot_done: progress.is_settled(), dead_letters, sweeps, mended })
}
