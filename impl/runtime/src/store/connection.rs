//! A connection to any of the databases.

use std::path::Path;

use inlockstep_protocol::Name;

use super::backend::{Access, Backend, Isolation};
use super::dialect::Dialect;
use super::error::{Result, StoreError};
use super::foreign::Foreign;
use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::table::{Column, Statement, Table, Verb};
use super::value::{Row, Value};
use crate::config::StoreAddress;

/// A blocking connection. Queries are written once for all databases, with parameters `?1`, `?2` and so on.
pub(crate) struct Connection(pub(super) Box<dyn Backend>, Option<Name>);

impl Connection {
    pub(crate) fn open(address: &StoreAddress, access: Access) -> Result<Self> {
        let backend: Box<dyn Backend> = match address {
            StoreAddress::Sqlite(path) => Box::new(Sqlite::open(path, access)?),
            StoreAddress::Postgres(address) => Box::new(Postgres::open(address, access)?),
        };
        Ok(Self(backend, None))
    }

    /// Makes a query that fails say that this is the `service`'s store.
    pub(crate) fn of(self, service: &Name) -> Self {
        Self(self.0, Some(service.clone()))
    }

    fn blame(&self, error: StoreError) -> StoreError {
        match (&self.1, &error) {
            (Some(service), StoreError::Unavailable(_) | StoreError::Corrupt(_)) => error.at(service),
            _ => error,
        }
    }

    /// An empty database with a store's tables, in a temporary file that no crash can leave behind.
    pub(crate) fn scratch() -> Result<Self> {
        Self::scratch_at(usize::MAX)
    }

    /// The same, with the tables of this version of the schema.
    pub(super) fn scratch_at(schema_version: usize) -> Result<Self> {
        Ok(Self(Box::new(Sqlite::scratch(schema_version)?), None))
    }

    /// Calls `visit` for each row of a query, as it arrives.
    pub(crate) fn each(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.0.query(sql, parameters, &mut visit).map_err(|error| self.blame(error))
    }

    /// All rows of a query.
    pub(crate) fn all<T>(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, parameters, |row| read(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// All rows of a statement on an application's table, within a transaction.
    pub(crate) fn foreign<T>(
        &mut self,
        how: Foreign<'_>,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.0.foreign(how, sql, parameters, &mut |row| read(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// The row of a query that has at most one.
    pub(crate) fn one<T>(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// Runs a statement that gives no rows.
    pub(crate) fn execute(&mut self, sql: &str, parameters: &[Value<'_>]) -> Result<()> {
        self.each(sql, parameters, |_| Ok(()))
    }

    /// Calls `visit` with the whole row of each of these keys that the table has, in any order.
    pub(crate) fn select<'a, const N: usize>(
        &mut self,
        table: &'static Table,
        keys: impl IntoIterator<Item = [Value<'a>; N]>,
        visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.select_where(table, |_| true, keys, visit)
    }

    /// As [`select`](Self::select), with only the key and these columns.
    pub(crate) fn select_columns<'a, const N: usize>(
        &mut self,
        table: &'static Table,
        columns: &[&str],
        keys: impl IntoIterator<Item = [Value<'a>; N]>,
        visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        self.select_where(table, |column| column.is_key || columns.contains(&column.name), keys, visit)
    }

    fn select_where<'a, const N: usize>(
        &mut self,
        table: &'static Table,
        wanted: impl Fn(&Column) -> bool,
        keys: impl IntoIterator<Item = [Value<'a>; N]>,
        mut visit: impl FnMut(&Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().flatten().collect();
        if keys.is_empty() {
            return Ok(());
        }
        let statement = Statement { table, verb: Verb::Select, columns: table.columns_where(wanted) };
        self.0.select(statement, &keys, &mut visit).map_err(|error| self.blame(error))
    }

    /// Runs several queries at less cost than one by one. They need not see one state: revisions take care of that.
    pub(crate) fn together<T>(&mut self, queries: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.transaction(Isolation::None, queries)
    }

    /// Runs `work` and commits, or rolls back if it fails.
    pub(crate) fn transaction<T>(
        &mut self,
        isolation: Isolation,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        Self::transaction_of(self, |connection| connection, isolation, work)
    }

    /// The same for work on something that has a connection.
    pub(crate) fn transaction_of<H, T>(
        holder: &mut H,
        connection: fn(&mut H) -> &mut Self,
        isolation: Isolation,
        work: impl FnOnce(&mut H) -> Result<T>,
    ) -> Result<T> {
        if !connection(holder).0.begin(isolation)? {
            return work(holder);
        }
        match work(holder) {
            Ok(value) => connection(holder).0.end("COMMIT").map(|()| value),
            // The connection is dropped after this error, and waiting on it again would only delay the answer.
            Err(down) if matches!(down.cause(), StoreError::Unavailable(_)) => Err(down),
            Err(error) => connection(holder).0.end("ROLLBACK").and(Err(error)),
        }
    }

    /// Runs statements that have no parameters.
    pub(crate) fn script(&mut self, sql: &str) -> Result<()> {
        self.0.script(sql)
    }

    /// Within a transaction, runs statements that the database may refuse. It then undoes those alone, and gives the
    /// cause as the inner error.
    pub(crate) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T, String>> {
        self.script(&format!("SAVEPOINT attempt; {}", self.dialect().fail_early))?;
        let result = work(self);
        self.script(if result.is_ok() { "RELEASE attempt" } else { "ROLLBACK TO attempt; RELEASE attempt" })?;
        Ok(result.map_err(|error| error.to_string()))
    }

    /// As [`attempt`](Self::attempt), but the inner error is only for a value that the statements cannot take.
    pub(crate) fn unless_bad_data<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Result<T, String>> {
        self.script("SAVEPOINT data")?;
        match work(self) {
            Ok(value) => self.script("RELEASE data").map(|()| Ok(value)),
            Err(StoreError::Refused(cause)) => self.script("ROLLBACK TO data; RELEASE data").map(|()| Err(cause)),
            Err(error) => Err(error),
        }
    }

    /// The `schema` of the configuration.
    pub(crate) fn schema(&self) -> Option<&str> {
        self.0.schema()
    }

    pub(crate) fn dialect(&self) -> &'static Dialect {
        self.0.dialect()
    }

    pub(crate) fn back_up(&mut self, path: &Path) -> Result<()> {
        self.0.back_up(path)
    }

    pub(crate) fn backup_extension(&self) -> &'static str {
        self.0.backup_extension()
    }

    /// How many migrations the database has had.
    pub(crate) fn schema_version(&mut self) -> Result<usize> {
        Ok(self.one("SELECT schema_version FROM lockstep", &[], |row| row.get("schema_version"))?.unwrap_or(0))
    }

    /// The number of a journal's last entry, or 0 if it has none.
    pub(crate) fn last_seq(&mut self, journal: &Table) -> Result<i64> {
        let sql = format!("SELECT seq FROM {} ORDER BY seq DESC LIMIT 1", journal.name);
        Ok(self.one(&sql, &[], |row| row.get("seq"))?.unwrap_or(0))
    }
}
