//! A mirror: a plain table of a replica's current records, or of another [`Original`]'s, for the application to index and join.
//!
//! It follows the replica's journal. Each commit of the replica takes it as far as that commit's own entries. Whatever
//! its table refuses there is undone alone, and left to the [`task`], so that the replica goes on.

pub(crate) mod original;
pub(crate) mod remnants;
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

use self::original::Original;
use self::tables::{Progress, Refusal};
use crate::config::{self, ColumnType, Identifier, TableName};
use crate::health::Health;
use crate::peers;
use crate::store::{Connection, Result, params};

#[derive(Clone)]
pub(crate) struct Mirror {
    pub(crate) collection: Name,
    pub(crate) original: Arc<dyn Original>,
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

fn identity(connection: &mut Connection, table: &TableName) -> Result<Option<String>> {
    let names = params![table.name.as_str(), table.schema.as_ref().map(Identifier::as_str)];
    connection.one(connection.dialect().table_identity, &names, |row| row.get("identity"))
}

impl Mirror {
    pub(crate) fn new(
        config::Mirror { table, columns, .. }: &config::Mirror,
        collection: Name,
        original: Arc<dyn Original>,
    ) -> Self {
        let (lacked, is_behind, fell_behind) = Default::default();
        Self {
            collection,
            original,
            table: table.clone(),
            name: table.to_string(),
            columns: columns.clone(),
            lacked,
            is_behind,
            fell_behind,
        }
    }

    pub(crate) fn is_of_orders(&self) -> bool {
        self.original.is_orders()
    }

    /// Within a commit of the original that has this many `entries` which changed records.
    pub(crate) fn keep_up(&self, connection: &mut Connection, entries: usize) -> Result<()> {
        if self.is_behind.load(Ordering::Relaxed) {
            return Ok(());
        }
        let Some(progress) = Progress::read(connection, &self.name)? else { return Ok(()) };
        let news = self.original.news(connection, &self.name, progress.through, entries)?;
        if news.keys.is_empty() || connection.attempt(|connection| self.write(connection, &news.keys))?.is_ok() {
            self.original.followed(connection, &self.name, &news)?;
            return Progress { through: news.through, ..progress }.write(connection, &self.name);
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
        identity(connection, &self.table)
    }

    /// The columns that have the records' values.
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(Identifier::as_str).chain(["value"])
    }

    pub(crate) fn lag(&self, connection: &mut Connection, examples: usize) -> Result<Lag> {
        let progress = Progress::read(connection, &self.name)?;
        let sql = "SELECT count(*) AS refused FROM mirror_refusals WHERE name = ?1";
        let refused = connection.one(sql, &params![&self.name], |row| row.get("refused"))?.unwrap_or(0);
        let behind =
            self.original.behind(connection, &self.name, progress.as_ref().map_or(i64::MAX, |it| it.through))?;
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

    /// Whether the table and the refusals have nothing of a key from before this version. A table that is gone may have been
    /// renamed, so that is an error.
    pub(crate) fn has_passed(&self, connection: &mut Connection, key: &Key, version: Version) -> Result<bool> {
        let sql =
            format!("SELECT key FROM {} WHERE key = ?1 AND version < ?2", connection.dialect().table(&self.table));
        if connection.one(&sql, &params![key, version], |_| Ok(()))?.is_some() {
            return Ok(false);
        }
        // A refusal may quote the value, and is written anew when the mirror follows the erasure.
        let sql = "SELECT key FROM mirror_refusals WHERE name = ?1 AND key = ?2";
        let is_refused = connection.one(sql, &params![&self.name, key], |_| Ok(()))?.is_some();
        Ok(!is_refused || self.lag(connection, 0)?.behind == 0)
    }

    /// Whether the table has a key's present record, or no row for it, and no refusal quotes an earlier one.
    pub(crate) fn is_current(&self, connection: &mut Connection, key: &str) -> Result<bool> {
        let sql = "SELECT key FROM mirror_refusals WHERE name = ?1 AND key = ?2";
        let is_refused = connection.one(sql, &params![&self.name, key], |_| Ok(()))?.is_some();
        let sql = format!("SELECT key FROM {} WHERE key = ?1", connection.dialect().table(&self.table));
        let has_row = connection.one(&sql, &params![key], |_| Ok(()))?.is_some();
        let live = self.original.live(connection, &[key.to_owned()])?;
        Ok(match (has_row, is_refused) {
            (true, _) => !is_refused && self.differing(connection, &live)?.is_empty(),
            (false, _) => !is_refused || self.lag(connection, 0)?.behind == 0,
        })
    }

    /// PostgreSQL's statistics may have copies of erased values.
    pub(crate) fn forget_statistics(&self, connection: &mut Connection, health: &Health) -> Result<()> {
        let dialect = connection.dialect();
        for column in self.filled() {
            let forget = (dialect.forget_statistics)(&dialect.table(&self.table), column);
            // A view on the column forbids it, which must not keep the values in every other place.
            if let Err(cause) = connection.attempt(|it| it.script(&forget))? {
                health.warn(format!(
                    "the statistics of {} may have erased values; run ANALYZE on it: {cause}",
                    self.name
                ));
            }
        }
        Ok(())
    }
}
