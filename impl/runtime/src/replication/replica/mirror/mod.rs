//! A mirror: a plain table of a replica's current records, for the application to index and join.
//!
//! It follows the replica's journal. Each commit of the replica takes it as far as that commit's own entries. Whatever
//! its table refuses there is undone alone, and left to the [`task`], so that the replica goes on.

mod rows;
pub(crate) mod tables;
pub(crate) mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name};
use itertools::Itertools;
use tokio::sync::Notify;

use self::tables::{Progress, Refusal};
use crate::config::{self, ColumnType, Identifier, TableName};
use crate::peers;
use crate::store::{Connection, Result, params};

#[derive(Clone)]
pub(crate) struct Mirror {
    pub(crate) collection: Name,
    pub(crate) table: TableName,
    /// The table's name as text, under which its progress is stored.
    pub(crate) name: String,
    columns: BTreeMap<Identifier, ColumnType>,
    /// Those of the columns whose member a value has lacked, since the task last warned of that.
    lacked: Arc<Mutex<BTreeSet<Identifier>>>,
    /// While this is set, this process's commits leave the mirror to the task.
    is_behind: Arc<AtomicBool>,
    fell_behind: Arc<Notify>,
}

/// What a mirror lacks.
pub(crate) struct Lag {
    pub(crate) is_filled: bool,
    /// Commits of the replica that it has yet to follow.
    pub(crate) behind: u64,
    pub(crate) refused: u64,
    pub(crate) first_refusals: Vec<Refusal>,
    pub(crate) sweeps: u64,
    pub(crate) mended: u64,
}

/// Entries of the replica's journal, as the keys of one collection that they changed.
struct News {
    keys: Vec<String>,
    through: i64,
    is_all: bool,
}

impl Mirror {
    pub(crate) fn new(config::Mirror { collection, table, columns }: &config::Mirror) -> Self {
        let (lacked, is_behind, fell_behind) = Default::default();
        Self {
            collection: collection.clone(),
            table: table.clone(),
            name: table.to_string(),
            columns: columns.clone(),
            lacked,
            is_behind,
            fell_behind,
        }
    }

    /// The columns that hold a value, or a part of it.
    pub(crate) fn value_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(Identifier::as_str).chain(["value"])
    }

    /// Within a commit of the replica that has this many `entries` that applied versions.
    pub(super) fn keep_up(&self, connection: &mut Connection, entries: usize) -> Result<()> {
        if self.is_behind.load(Ordering::Relaxed) {
            return Ok(());
        }
        let Some(progress) = Progress::read(connection, &self.name)? else { return Ok(()) };
        let News { keys, through, .. } = self.news(connection, progress.through, entries)?;
        if keys.is_empty() || connection.attempt(|connection| self.write(connection, &keys))?.is_ok() {
            return Progress { through, ..progress }.write(connection, &self.name);
        }
        self.is_behind.store(true, Ordering::Relaxed);
        self.fell_behind.notify_one();
        Ok(())
    }

    /// It changes when the journal is numbered anew, by a recovery or by a copy that starts again, and with `columns`.
    pub(crate) fn source(&self, connection: &mut Connection) -> Result<String> {
        let columns = self.columns.iter().map(|(name, kind)| format!(", {name} {}", kind.0)).join("");
        Ok(format!("{} {}{columns}", self.collection, peers::last_restart(connection)?.map_or(0, |(seq, _)| seq)))
    }

    /// None if there is no such table.
    pub(crate) fn identity(&self, connection: &mut Connection) -> Result<Option<String>> {
        let names = params![self.table.name.as_str(), self.table.schema.as_ref().map(Identifier::as_str)];
        connection.one(connection.dialect().table_identity, &names, |row| row.get("identity"))
    }

    pub(crate) fn lag(&self, connection: &mut Connection, examples: usize) -> Result<Lag> {
        let progress = Progress::read(connection, &self.name)?;
        let sql = "SELECT (SELECT count(*) FROM mirror_refusals WHERE name = ?1) AS refused, count(*) AS behind
                   FROM replica_journal WHERE seq > ?2 AND through IS NOT NULL AND collection || '' = ?3";
        let through = progress.as_ref().map_or(i64::MAX, |progress| progress.through);
        let counts = connection.one(sql, &params![&self.name, through, &self.collection], |row| {
            Ok((row.get("refused")?, row.get("behind")?))
        });
        let (refused, behind) = counts?.unwrap_or_default();
        let source = self.source(connection)?;
        Ok(Lag {
            sweeps: progress.as_ref().map_or(0, |progress| progress.sweeps),
            mended: progress.as_ref().map_or(0, |progress| progress.mended),
            is_filled: progress.is_some_and(|it| !it.sweep.is_asked() && it.source == source),
            behind,
            refused,
            first_refusals: Refusal::after(connection, &self.name, "", examples)?,
        })
    }

    /// Whether the table and the refusals have nothing of a key from before this version.
    pub(crate) fn has_passed(&self, connection: &mut Connection, key: &Key, version: Version) -> Result<bool> {
        if self.identity(connection)?.is_some() {
            let sql =
                format!("SELECT key FROM {} WHERE key = ?1 AND version < ?2", connection.dialect().table(&self.table));
            if connection.one(&sql, &params![key, version], |_| Ok(()))?.is_some() {
                return Ok(false);
            }
        }
        // A refusal may quote the value, and is written anew when the mirror follows the erasure.
        let sql = "SELECT key FROM mirror_refusals WHERE name = ?1 AND key = ?2";
        let is_refused = connection.one(sql, &params![&self.name, key], |_| Ok(()))?.is_some();
        Ok(!is_refused || self.lag(connection, 0)?.behind == 0)
    }

    /// Only entries that applied a version count. The others can be deleted, and SQLite uses a last number again.
    fn news(&self, connection: &mut Connection, after: i64, limit: usize) -> Result<News> {
        let sql = "SELECT seq, collection, key FROM replica_journal WHERE seq > ?1 AND through IS NOT NULL ORDER BY seq LIMIT ?2";
        let entries: Vec<(i64, String, String)> = connection
            .all(sql, &params![after, limit], |row| Ok((row.get("seq")?, row.get("collection")?, row.get("key")?)))?;
        let (through, is_all) = (entries.last().map_or(after, |(seq, ..)| *seq), entries.len() < limit);
        let own = entries.into_iter().filter(|(_, collection, _)| collection == self.collection.as_str());
        Ok(News { keys: own.map(|(.., key)| key).unique().collect(), through, is_all })
    }
}
