//! What Lockstep needs of a database. To add one, implement [`Backend`] in a module with its own migrations.

use std::path::Path;
use std::time::Duration;

use super::dialect::Dialect;
use super::error::{Result, StoreError};
use super::foreign::Foreign;
use super::table::{Statement, Table};
use super::value::{Row, Value};

/// How long a statement or a lock is waited for before the store counts as down.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);

/// This table has one row, and keeps these columns in every release, so that any release can tell what it faces.
pub(super) const IDENTITY: &str = "CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
)";

/// What a connection is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Writing, to a database that is made if it is missing.
    Create,
    Write,
    Read,
}

/// What a group of statements needs from its transaction.
#[derive(Clone, Copy)]
pub(crate) enum Isolation {
    /// Nothing: they are only grouped where that costs less than running them one by one.
    None,
    /// They all see one state of the database.
    Snapshot,
    /// The same, but that state is not fixed before their first query, so they can take a lock ahead of it.
    LaterSnapshot,
    /// They may write, and take turns with all other such transactions.
    Exclusive,
    /// They may write, and take turns with the commits that add to this journal.
    Serial(&'static Table),
}

/// Whether a commit is on disk when it returns. A synced commit takes all earlier ones with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Durability {
    Synced,
    Unsynced,
}

/// One statement on any number of rows, whose values lie end to end, each row's in the order of the table's columns.
pub(super) struct Write<'a> {
    pub(super) statement: Statement,
    pub(super) values: Vec<Value<'a>>,
}

pub(super) type Visitor<'v> = &'v mut dyn FnMut(&Row<'_>) -> Result<()>;

/// One blocking connection to one kind of database.
pub(super) trait Backend: Send {
    /// Schema version N is reached by the first N of these scripts. A released one is never edited.
    fn migrations(&self) -> &'static [&'static str];

    fn dialect(&self) -> &'static Dialect;

    fn schema(&self) -> Option<&str> {
        None
    }

    /// Makes the place for the tables of a store that is new, within a transaction.
    fn prepare_for_tables(&mut self) -> Result<()> {
        Ok(())
    }

    /// Runs one of the migrations, within a transaction, for as long as it takes.
    fn migrate(&mut self, script: &str) -> Result<()> {
        self.script(script)
    }

    /// Drops whatever the file has of deleted rows, outside any transaction and for as long as it takes.
    fn forget_free_pages(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the connection still leads to the database that it was opened on.
    fn is_open(&self) -> bool;

    fn has_table(&mut self, name: &str) -> Result<bool>;

    /// Begins a transaction if this database needs one for `isolation`, and says whether it did.
    fn begin(&mut self, isolation: Isolation) -> Result<bool>;

    /// Ends that transaction with `COMMIT` or `ROLLBACK`.
    fn end(&mut self, sql: &str) -> Result<()> {
        self.script(sql)
    }

    /// Runs statements that have no parameters.
    fn script(&mut self, sql: &str) -> Result<()>;

    /// Runs a query in portable SQL, whose parameters are `?1`, `?2` and so on.
    fn query(&mut self, sql: &str, parameters: &[Value<'_>], visit: Visitor<'_>) -> Result<()>;

    /// The same within a transaction, for a statement on an application's table.
    fn foreign(&mut self, _: Foreign<'_>, _sql: &str, _parameters: &[Value<'_>], _: Visitor<'_>) -> Result<()> {
        Err(StoreError::Refused("pools in an application's tables need PostgreSQL".to_owned()))
    }

    /// Looks up a batch of keys, whose values lie end to end.
    fn select(&mut self, statement: Statement, keys: &[Value<'_>], visit: Visitor<'_>) -> Result<()>;

    /// Writes within the open transaction, or else in one of its own that is [`Serial`](Isolation::Serial) and has
    /// this `durability`.
    fn write(&mut self, serial: &Table, durability: Durability, writes: &[&Write<'_>]) -> Result<()>;

    /// Writes one state of the whole store to the empty file at `path`, without holding up other connections.
    fn back_up(&mut self, path: &Path) -> Result<()>;

    /// How the name of such a file ends.
    fn backup_extension(&self) -> &'static str;
}
