//! SQLite, in WAL mode with every commit synced.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql, ffi, params_from_iter};

use super::table::{Dialect, Statements, Verb};
use super::{Access, Changes, PATIENCE, Result, Row, StoreError, Table, Value};

/// SQLite's own busy handler soon sleeps 100 ms at a time, and so starves beside an instance that writes steadily.
const BUSY_PAUSE: Duration = Duration::from_micros(500);

pub(crate) struct Sqlite {
    connection: rusqlite::Connection,
    statements: Statements,
    /// A reader's path and inode. SQLite would go on reading a file that has been deleted.
    file: Option<(PathBuf, u64)>,
}

impl Sqlite {
    pub(super) fn open(path: &Path, access: Access) -> Result<Self> {
        let flags = match access {
            Access::Create => {
                path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unavailable)?;
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE
            }
            _ if !path.try_exists().map_err(unavailable)? => {
                return Err(StoreError::Refused("the database's file is missing".to_owned()));
            }
            Access::Write => OpenFlags::SQLITE_OPEN_READ_WRITE,
            Access::Read => OpenFlags::SQLITE_OPEN_READ_ONLY,
        };
        let mut connection = rusqlite::Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
        connection.busy_handler(Some(|tries: i32| {
            std::thread::sleep(BUSY_PAUSE);
            BUSY_PAUSE * tries.unsigned_abs() < PATIENCE
        }))?;
        connection.set_prepared_statement_cache_capacity(64);
        // Without this, binding a LIMIT or a column of a partial index prepares the statement again.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        let file = if access == Access::Read {
            Some((path.to_owned(), path.metadata().map_err(unavailable)?.ino()))
        } else {
            connection.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;
                 PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864",
            )?;
            None
        };
        Ok(Self { connection, statements: Statements::new(Dialect::Sqlite), file })
    }

    pub(super) fn is_open(&self) -> bool {
        self.file.as_ref().is_none_or(|(path, inode)| path.metadata().is_ok_and(|file| file.ino() == *inode))
    }

    /// The switch does not use the busy handler, and instances that start together all try it.
    pub(super) fn use_wal(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
                Ok(mode) if mode == "wal" => return Ok(()),
                Ok(_) => return Err(StoreError::Refused("its file system cannot keep a write-ahead log".to_owned())),
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < PATIENCE =>
                {
                    std::thread::sleep(BUSY_PAUSE);
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub(super) fn script(&self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    /// Runs one statement for each set of parameters.
    pub(super) fn query<'p>(
        &self,
        sql: &str,
        runs: impl Iterator<Item = &'p [Value<'p>]>,
        visit: &mut dyn FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.connection.prepare_cached(sql)?;
        for parameters in runs {
            let mut rows = statement.query(params_from_iter(parameters))?;
            while let Some(row) = rows.next()? {
                visit(&mut Row::new(&|index| cell(row.get_ref(index)?)))?;
            }
        }
        Ok(())
    }

    pub(super) fn select(
        &mut self,
        table: &'static Table,
        keys: &[Value<'_>],
        visit: &mut dyn FnMut(&mut Row<'_>) -> Result<()>,
    ) -> Result<()> {
        let sql = self.statements.get(table, Verb::Select);
        self.query(&sql, keys.chunks(table.key.len()), visit)
    }

    pub(super) fn commit(&mut self, changes: &Changes<'_>) -> Result<()> {
        let transaction = self.connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        for write in &changes.writes {
            let mut statement = transaction.prepare_cached(&self.statements.get(write.table, write.verb))?;
            for row in write.cells.chunks(write.table.arity(write.verb)) {
                statement.execute(params_from_iter(row))?;
            }
        }
        Ok(transaction.commit()?)
    }
}

fn cell(value: ValueRef<'_>) -> Result<Value<'_>> {
    match value {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(n) => Ok(Value::Int(n)),
        ValueRef::Text(text) => str::from_utf8(text).map(Value::from).map_err(|e| StoreError::Corrupt(e.to_string())),
        ValueRef::Blob(bytes) => Ok(Value::Blob(bytes)),
        ValueRef::Real(n) => Err(StoreError::Corrupt(format!("{n} is no integer"))),
    }
}

impl ToSql for Value<'_> {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        match self {
            Self::Null => parameter.assign_null(),
            Self::Int(n) => parameter.assign_int(*n),
            Self::Text(text) => parameter.assign_transient_text(text),
            Self::Blob(bytes) => parameter.assign_transient_blob(bytes),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_extended_error_code() {
            Some(
                ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE | ffi::SQLITE_CONSTRAINT_NOTNULL,
            ) => Self::Conflict,
            _ => unavailable(error),
        }
    }
}

fn unavailable(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(cause.to_string())
}
