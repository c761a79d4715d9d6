use super::postgres::Postgres;
use super::sqlite::Sqlite;
use super::{Changes, Result, Row, Table, Value};
use crate::config::StoreAddress;

/// What a connection is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Writing, to a database that is made if it is missing.
    Create,
    Write,
    Read,
}

/// A blocking connection. Queries are written once for both databases, with parameters `?1`, `?2` and so on.
pub(crate) enum Connection {
    Sqlite(Sqlite),
    Postgres(Box<Postgres>),
}

impl Connection {
    pub(crate) fn open(address: &StoreAddress, access: Access) -> Result<Self> {
        match address {
            StoreAddress::Sqlite(path) => Sqlite::open(path, access).map(Self::Sqlite),
            StoreAddress::Postgres(address) => Ok(Self::Postgres(Box::new(Postgres::open(address, access)?))),
        }
    }

    /// An empty database with a store's tables, in a temporary file that no crash can leave behind.
    pub(crate) fn scratch() -> Result<Self> {
        let mut scratch = Self::open(&StoreAddress::Sqlite("".into()), Access::Create)?;
        scratch.script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -24000")?;
        super::schema::MIGRATIONS.iter().try_for_each(|migration| scratch.script(migration))?;
        Ok(scratch)
    }

    pub(super) fn is_open(&self) -> bool {
        match self {
            Self::Sqlite(sqlite) => sqlite.is_open(),
            Self::Postgres(postgres) => postgres.is_open(),
        }
    }

    /// Calls `visit` for each row of a query, as it arrives.
    pub(crate) fn each(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        mut visit: impl FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.query(sql, std::iter::once(parameters), &mut visit),
            Self::Postgres(postgres) => postgres.query(sql, parameters, &mut visit),
        }
    }

    /// All rows of a query.
    pub(crate) fn all<T>(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        mut read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, parameters, |row| read(row).map(|row| rows.push(row)))?;
        Ok(rows)
    }

    /// The row of a query that has at most one.
    pub(crate) fn one<T>(
        &mut self,
        sql: &str,
        parameters: &[Value<'_>],
        read: impl FnMut(&mut Row<'_>) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, parameters, read)?.pop())
    }

    /// Calls `visit` for each of these keys that the table has, with the whole row, in any order.
    pub(crate) fn select<'a, const N: usize>(
        &mut self,
        table: &'static Table,
        keys: impl IntoIterator<Item = [Value<'a>; N]>,
        mut visit: impl FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().flatten().collect();
        match self {
            _ if keys.is_empty() => Ok(()),
            Self::Sqlite(sqlite) => sqlite.select(table, &keys, &mut visit),
            Self::Postgres(postgres) => postgres.select(table, &keys, &mut visit),
        }
    }

    /// Runs several queries at less cost than one by one. They need not see one state: revisions take care of that.
    pub(crate) fn together<T>(&mut self, queries: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        match self {
            Self::Sqlite(_) => self.transaction("BEGIN", queries),
            Self::Postgres(_) => queries(self),
        }
    }

    /// Runs `work` between `begin` and a commit, or a rollback if it fails.
    pub(crate) fn transaction<T>(&mut self, begin: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.script(begin)?;
        match work(self) {
            Ok(value) => self.script("COMMIT").map(|()| value),
            // The connection is dropped after this error, and waiting on it again would only delay the answer.
            Err(down @ super::StoreError::Unavailable(_)) => Err(down),
            Err(error) => self.script("ROLLBACK").and(Err(error)),
        }
    }

    /// Runs statements that have no parameters.
    pub(crate) fn script(&mut self, sql: &str) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.script(sql),
            Self::Postgres(postgres) => postgres.script(sql),
        }
    }

    pub(crate) fn commit(&mut self, changes: &Changes<'_>) -> Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.commit(changes),
            Self::Postgres(postgres) => postgres.commit(changes),
        }
    }
}
