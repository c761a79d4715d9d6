//! The schema's version and migrations, and the identity of a database.

use inlockstep_protocol::{DatabaseId, Name};

use super::{Connection, Result, StoreError, postgres, row};

/// Schema version N is reached by the first N of these. A released one is never edited.
pub(super) const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// This table has one row, and keeps these columns in every release, so that any release can tell what it faces.
const IDENTITY: &str = "CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
)";

/// PostgreSQL's words for SQLite's. Text sorts by its bytes in both, since the order of ids picks units and pages lists.
const POSTGRES_WORDS: [(&str, &str); 4] = [
    ("INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
    (" TEXT", " TEXT COLLATE \"C\""),
    (" BLOB", " BYTEA"),
    (" WITHOUT ROWID", ""),
];

/// Brings the database to this release's schema, in one transaction that instances starting together take in turn.
pub(super) fn migrate(connection: &mut Connection, service: &Name) -> Result<DatabaseId> {
    // A database that is refused is left untouched, down to its journal mode.
    read_identity(connection, service)?;
    let (begin, words) = match connection {
        Connection::Sqlite(sqlite) => sqlite.use_wal().map(|()| ("BEGIN IMMEDIATE".to_owned(), &[][..]))?,
        Connection::Postgres(_) => (postgres::begin_serial("lockstep"), &POSTGRES_WORDS[..]),
    };
    connection.transaction(&begin, |connection| {
        let (version, database) = match read_identity(connection, service)? {
            Some(identity) => identity,
            None => (0, create_identity(connection, service)?),
        };
        for (reached, migration) in (1..).zip(MIGRATIONS).skip(version) {
            connection.script(&words.iter().fold(migration.to_string(), |sql, (from, to)| sql.replace(from, to)))?;
            connection.script(&format!("UPDATE lockstep SET schema_version = {reached}"))?;
        }
        Ok(database)
    })
}

/// The id of the database, if it has been set up. It must belong to `service`, and not to a newer release.
pub(crate) fn identify(connection: &mut Connection, service: &Name) -> Result<Option<DatabaseId>> {
    Ok(read_identity(connection, service)?.map(|(_, database)| database))
}

/// A write that means nothing, to see whether writes work.
pub(super) fn touch(connection: &mut Connection) -> Result<()> {
    connection.script("UPDATE lockstep SET probes = probes + 1")
}

fn create_identity(connection: &mut Connection, service: &Name) -> Result<DatabaseId> {
    let database: DatabaseId = uuid::Uuid::new_v4().simple().to_string().parse().expect("hex digits make an id");
    connection.script(IDENTITY)?;
    let insert = "INSERT INTO lockstep (schema_version, database_id, service) VALUES (0, ?1, ?2)";
    connection.each(insert, &row![&database, service], |_| Ok(()))?;
    Ok(database)
}

fn read_identity(connection: &mut Connection, service: &Name) -> Result<Option<(usize, DatabaseId)>> {
    let find = match connection {
        Connection::Sqlite(_) => "SELECT name FROM sqlite_schema WHERE name = 'lockstep'",
        Connection::Postgres(_) => {
            "SELECT 1 FROM pg_tables WHERE tablename = 'lockstep' AND schemaname = current_schema()"
        }
    };
    if connection.one(find, &[], |_| Ok(()))?.is_none() {
        return Ok(None);
    }
    connection.one("SELECT schema_version, database_id, service FROM lockstep", &[], |row| {
        let (version, database, owner): (usize, _, Name) = (row.take()?, row.take()?, row.take()?);
        if version > MIGRATIONS.len() {
            return Err(StoreError::Refused(format!(
                "the database has schema version {version}, from a newer release; this release knows up to {}",
                MIGRATIONS.len()
            )));
        }
        if owner != *service {
            return Err(StoreError::Refused(format!("the database belongs to the service `{owner}`")));
        }
        Ok((version, database))
    })
}
