//! SQLite, in WAL mode. A commit is synced unless it says otherwise.

mod disk;
mod statements;
mod wipe;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, ToSql, Transaction, TransactionBehavior, ffi, params_from_iter};
use rustc_hash::FxHashMap;

use super::backend::{Access, Backend, Durability, Isolation, TIMEOUT, Visitor, Write};
use super::dialect::Dialect;
use super::error::{Result, StoreError};
use super::table::{Statement, Table, Verb, Violation};
use super::value::{Row, Value, params};
use crate::host::{self, Usage};
pub(super) use wipe::wipe;

const MIGRATIONS: &[&str] = &[
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    concat!(
        include_str!("migrations/3/replication.sql"),
        include_str!("migrations/3/captures.sql"),
        include_str!("migrations/3/reservation.sql"),
        include_str!("migrations/3/marks.sql"),
        include_str!("migrations/3/tables.sql"),
    ),
];

static DIALECT: Dialect = Dialect {
    quote: |name| format!("\"{}\"", name.replace('"', "\"\"")),
    json: "TEXT",
    default_collation: "BINARY",
    members: "json_each(?1)",
    is_member: "key IN (SELECT key FROM json_each(?1))",
    for_each_member: |table, condition| format!("{} AS n CROSS JOIN {table} AS j ON {condition}", DIALECT.members),
    among: |query| format!("IN ({query})"),
    member: |json, name, _| {
        format!("(SELECT +e.value FROM json_each({json}) AS e WHERE e.key = '{}')", name.replace('\'', "''"))
    },
    table_identity: "SELECT CAST(rootpage AS TEXT) AS identity FROM sqlite_schema
                     WHERE type = 'table' AND name = ?1 COLLATE NOCASE AND ?2 IS NULL",
    // The writer has the only lock, and leaves foreign keys unchecked.
    fail_early: "",
    see_all_rows: "",
    forget_statistics: |_, _| String::new(),
};

/// SQLite's own busy handler soon sleeps 100 ms at a time, and so starves beside an instance that writes steadily.
const BUSY_PAUSE: Duration = Duration::from_micros(500);
/// Rows that are inserted by one statement share its cursors, and each starts where the last has ended.
const ROWS_AN_INSERT: usize = 8;

pub(super) struct Sqlite {
    connection: rusqlite::Connection,
    /// The SQL of each statement that this connection has run, so that a batch does not write it again.
    statements: FxHashMap<(Statement, usize), String>,
    /// A reader's path and inode. SQLite would go on reading a file that has been deleted.
    file: Option<(PathBuf, u64)>,
    /// How many rows it had changed when its transaction began. One that changes none syncs nothing.
    changes_before: u64,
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
            BUSY_PAUSE * tries.unsigned_abs() < TIMEOUT
        }))?;
        connection.set_prepared_statement_cache_capacity(192);
        // Without this, binding a LIMIT or a column of a partial index prepares the statement again.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // A simulated process dies by being dropped, and a real death leaves the log as it is.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, host::is_simulated())?;
        let file = if access == Access::Read {
            Some((path.to_owned(), path.metadata().map_err(unavailable)?.ino()))
        } else {
            connection.execute_batch(
                "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF;
                 PRAGMA cache_size = -32000; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864;
                 PRAGMA secure_delete = ON",
            )?;
            None
        };
        if access == Access::Create {
            // A process that was killed before its sync has left a commit that can be read. This syncs the log first.
            let checkpoint = || Ok(connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?);
            disk::using(&connection, Usage::Sync, checkpoint)?;
        }
        Ok(Self { connection, statements: FxHashMap::default(), file, changes_before: 0 })
    }

    /// An empty path makes SQLite use a temporary file, which it unlinks at once.
    pub(super) fn scratch(schema_version: usize) -> Result<Self> {
        let mut scratch = Self::open(Path::new(""), Access::Create)?;
        scratch.script("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -24000")?;
        scratch.script("PRAGMA secure_delete = OFF")?;
        // The migrations take 25 times as long as the tables that they leave, and an audit needs many such databases.
        static TABLES: OnceLock<String> = OnceLock::new();
        let is_current = schema_version >= MIGRATIONS.len();
        if let Some(tables) = TABLES.get().filter(|_| is_current) {
            return scratch.script(tables).map(|()| scratch);
        }
        MIGRATIONS.iter().take(schema_version).try_for_each(|migration| scratch.script(migration))?;
        if is_current {
            let sql = "SELECT group_concat(sql, ';' ORDER BY rowid) FROM sqlite_schema";
            let _ = TABLES.set(scratch.connection.query_row(sql, [], |row| row.get(0))?);
        }
        Ok(scratch)
    }

    /// Runs a statement of every batch without parsing it again.
    fn run(&self, sql: &str) -> Result<()> {
        Ok(self.connection.prepare_cached(sql)?.execute([]).map(drop)?)
    }

    fn write_rows(&mut self, usage: Usage, writes: &[&Write<'_>]) -> Result<()> {
        let begin = || Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
        let own = self.connection.is_autocommit().then(begin).transpose()?;
        for &&Write { statement, ref values } in writes {
            let (width, needs_each_row) = (statement.width(), statement.needs_each_row());
            let together = if statement.verb == Verb::Insert { ROWS_AN_INSERT } else { 1 };
            let (groups, rest) = values.split_at(values.len() - values.len() % (together * width));
            for (values, rows) in [(groups, together), (rest, 1)].into_iter().filter(|(values, _)| !values.is_empty()) {
                let sql = self.statements.entry((statement, rows)).or_insert_with(|| statements::sql(statement, rows));
                let mut prepared = self.connection.prepare_cached(sql)?;
                for given in values.chunks(rows * width) {
                    let changed =
                        prepared.execute(params_from_iter(given)).map_err(|it| error_of_write(statement, it))?;
                    if changed == 0 && needs_each_row {
                        return Err(StoreError::Conflict);
                    }
                }
            }
        }
        own.map_or(Ok(()), |own| disk::using(&self.connection, usage, || Ok(own.commit()?)))
    }

    /// The switch does not use the busy handler, and instances that start together all try it.
    fn use_wal(&self) -> Result<()> {
        let started = Instant::now();
        loop {
            match self.connection.query_row("PRAGMA journal_mode = WAL", [], |row| row.get::<_, String>(0)) {
                Ok(mode) if mode == "wal" => return Ok(()),
                Ok(_) => return Err(StoreError::Refused("its file system cannot keep a write-ahead log".to_owned())),
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < TIMEOUT =>
                {
                    std::thread::sleep(BUSY_PAUSE);
                }
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl Backend for Sqlite {
    fn migrations(&self) -> &'static [&'static str] {
        MIGRATIONS
    }

    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn forget_free_pages(&mut self) -> Result<()> {
        self.script("PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY")
    }

    fn is_open(&self) -> bool {
        self.file.as_ref().is_none_or(|(path, inode)| path.metadata().is_ok_and(|file| file.ino() == *inode))
    }

    fn has_table(&mut self, name: &str) -> Result<bool> {
        let mut find = self.connection.prepare_cached("SELECT 1 FROM sqlite_schema WHERE name = ?1")?;
        Ok(find.exists(params_from_iter(params![name]))?)
    }

    fn begin(&mut self, isolation: Isolation) -> Result<bool> {
        match isolation {
            Isolation::None | Isolation::Serial(_) if !self.connection.is_autocommit() => return Ok(false),
            // Outside a transaction, each statement takes and drops the read lock by itself.
            Isolation::None | Isolation::Snapshot | Isolation::LaterSnapshot => self.run("BEGIN")?,
            Isolation::Exclusive => self.use_wal().and_then(|()| self.script("BEGIN IMMEDIATE"))?,
            Isolation::Serial(_) => self.run("BEGIN IMMEDIATE")?,
        }
        self.changes_before = self.connection.total_changes();
        Ok(true)
    }

    fn end(&mut self, sql: &str) -> Result<()> {
        if sql == "COMMIT" && self.connection.total_changes() > self.changes_before {
            return disk::using(&self.connection, Usage::Sync, || self.run(sql));
        }
        self.run(sql)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        query_each(&self.connection, sql, std::iter::once(parameters), visit)
    }

    fn select(&mut self, statement: Statement, keys: &[Value<'_>], visit: Visitor<'_>) -> Result<()> {
        let sql = self.statements.entry((statement, 1)).or_insert_with(|| statements::sql(statement, 1));
        query_each(&self.connection, sql, keys.chunks(statement.width()), visit)
    }

    fn write(&mut self, _: &Table, durability: Durability, writes: &[&Write<'_>]) -> Result<()> {
        if durability == Durability::Synced || !self.connection.is_autocommit() {
            return self.write_rows(Usage::Sync, writes);
        }
        // The log is still synced before each checkpoint, so a power cut takes whole commits, and only the last.
        self.script("PRAGMA synchronous = NORMAL")?;
        let written = self.write_rows(Usage::UnsyncedCommit, writes);
        self.script("PRAGMA synchronous = FULL").and(written)
    }

    /// SQLite's backup interface starts again at every write by another connection, and may never finish.
    fn back_up(&mut self, path: &Path) -> Result<()> {
        let path = path.to_str().ok_or_else(|| unavailable("the path is not UTF-8"))?;
        // The copy would otherwise keep old bytes of the rows that it moves, where no later erasure reaches them.
        self.script("PRAGMA secure_delete = ON")?;
        self.query("VACUUM INTO ?1", &params![path], &mut |_| Ok(()))
    }

    fn backup_extension(&self) -> &'static str {
        "db"
    }
}

/// Runs one query for each set of parameters.
fn query_each<'p>(
    connection: &rusqlite::Connection,
    sql: &str,
    runs: impl Iterator<Item = &'p [Value<'p>]>,
    visit: Visitor<'_>,
) -> Result<()> {
    let mut prepared = disk::using(connection, Usage::Read, || Ok(connection.prepare_cached(sql)?))?;
    let columns: Vec<String> = prepared.column_names().map(String::from).collect();
    for parameters in runs {
        let mut rows = prepared.query(params_from_iter(parameters))?;
        while let Some(row) = rows.next()? {
            visit(&Row::new(&columns, &|index| cell(row.get_ref(index)?)))?;
        }
    }
    Ok(())
}

fn cell(value: ValueRef<'_>) -> Result<Value<'_>> {
    match value {
        ValueRef::Null => Ok(Value::Null),
        ValueRef::Integer(n) => Ok(Value::Int(n)),
        ValueRef::Text(text) => str::from_utf8(text).map(Value::from).map_err(|e| StoreError::Corrupt(e.to_string())),
        ValueRef::Blob(bytes) => Ok(bytes.into()),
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
        unavailable(error)
    }
}

fn error_of_write(statement: Statement, error: rusqlite::Error) -> StoreError {
    let message = error.to_string();
    match violation(error.sqlite_extended_error_code(), &message) {
        Some(violation) if statement.is_conflict(&violation) => StoreError::Conflict,
        Some(_) | None => StoreError::Unavailable(message),
    }
}

/// SQLite names the columns only in its message: `UNIQUE constraint failed: records.collection, records.key`.
fn violation(code: Option<i32>, message: &str) -> Option<Violation<'_>> {
    let (_, names) = message.split_once("constraint failed: ")?;
    let (table, column) = names.split_once('.')?;
    match code? {
        ffi::SQLITE_CONSTRAINT_NOTNULL => Some(Violation::Null { table, column }),
        ffi::SQLITE_CONSTRAINT_PRIMARYKEY | ffi::SQLITE_CONSTRAINT_UNIQUE => {
            let columns = names.split(", ").filter_map(|name| Some(name.split_once('.')?.1)).collect();
            Some(Violation::Duplicate { table, columns })
        }
        _ => None,
    }
}

fn unavailable(cause: impl std::fmt::Display) -> StoreError {
    StoreError::Unavailable(cause.to_string())
}
