//! What Lockstep stores about its mirrors: how far each has come, and the keys that it has refused.

use inlockstep_protocol::replication::capture::Sweep;

use crate::store::{Connection, Result, Stored, Table, int, params, text};

pub(crate) static MIRRORS: Table = Table {
    name: "mirrors",
    columns: &[
        text("name").key(),
        text("source"),
        text("identity"),
        text("sweep"),
        int("through"),
        int("sweeps"),
        int("mended"),
        int("of_orders"),
    ],
};

pub(crate) static REFUSALS: Table =
    Table { name: "mirror_refusals", columns: &[text("name").key(), text("key").key(), text("reason")] };

/// A row of [`MIRRORS`]. It needs no revision, since it is read and written between the replica's commits.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Progress {
    /// Which copy of which collection it follows.
    pub(crate) source: String,
    /// Which table it has filled.
    pub(super) identity: String,
    pub(crate) sweep: Sweep,
    /// The last entry of the replica's journal that it has dealt with.
    pub(crate) through: i64,
    /// How many sweeps have ended.
    pub(super) sweeps: u64,
    /// How many differences they have found, but for the first one, which fills the table.
    pub(super) mended: u64,
    pub(super) of_orders: bool,
}

impl Progress {
    pub(crate) fn read(connection: &mut Connection, name: &str) -> Result<Option<Self>> {
        let sql = "SELECT source, identity, sweep, through, sweeps, mended, of_orders FROM mirrors WHERE name = ?1";
        connection.one(sql, &params![name], |row| {
            Ok(Self {
                source: row.get("source")?,
                identity: row.get("identity")?,
                sweep: row.json("sweep")?,
                through: row.get("through")?,
                sweeps: row.get("sweeps")?,
                mended: row.get("mended")?,
                of_orders: row.get("of_orders")?,
            })
        })
    }

    pub(super) fn write(&self, connection: &mut Connection, name: &str) -> Result<()> {
        let sql = "INSERT INTO mirrors (name, source, identity, sweep, through, sweeps, mended, of_orders)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (name) DO UPDATE
                   SET source = ?2, identity = ?3, sweep = ?4, through = ?5, sweeps = ?6, mended = ?7, of_orders = ?8";
        let Self { source, identity, sweep, through, sweeps, mended, of_orders } = self;
        connection.execute(sql, &params![name, source, identity, Stored(sweep), *through, *sweeps, *mended, *of_orders])
    }

    pub(super) fn forget(connection: &mut Connection, name: &str) -> Result<()> {
        connection.execute("DELETE FROM mirrors WHERE name = ?1", &params![name])
    }
}

/// A key whose current version a mirror's table has refused.
pub(crate) struct Refusal {
    pub(crate) key: String,
    pub(crate) reason: String,
}

impl Refusal {
    pub(crate) fn after(connection: &mut Connection, name: &str, after: &str, limit: usize) -> Result<Vec<Self>> {
        let sql = "SELECT key, reason FROM mirror_refusals WHERE name = ?1 AND key > ?2 ORDER BY key LIMIT ?3";
        connection
            .all(sql, &params![name, after, limit], |row| Ok(Self { key: row.get("key")?, reason: row.get("reason")? }))
    }

    /// Says whether it is news.
    pub(super) fn write(&self, connection: &mut Connection, name: &str) -> Result<bool> {
        let sql = "INSERT INTO mirror_refusals AS r (name, key, reason) VALUES (?1, ?2, ?3)
                   ON CONFLICT (name, key) DO UPDATE SET reason = ?3 WHERE r.reason <> ?3 RETURNING key";
        Ok(connection.one(sql, &params![name, &self.key, &self.reason], |_| Ok(()))?.is_some())
    }
}
