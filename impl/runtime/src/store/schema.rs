//! The schema's version and migrations, and the identity of a database.
//!
//! Each database has its own script for each migration, in its module's `migrations` folder. They make the same
//! tables, and a test compares them with the tables' descriptions.

use inlockstep_protocol::{DatabaseId, Name};
use itertools::Itertools;

use super::backend::{Access, IDENTITY, Isolation};
use super::connection::Connection;
use super::error::{Result, StoreError};
use super::schema_3;
use super::value::params;
use crate::config::StoreAddress;
use crate::host;

/// The schema from which a deleted row is overwritten, which an erasure relies on.
const ZEROES_SINCE: usize = 3;

struct Identity {
    schema_version: usize,
    database: DatabaseId,
}

/// Brings the database to this release's schema, in one transaction that instances starting together take in turn.
pub(super) fn migrate(connection: &mut Connection, service: &Name) -> Result<DatabaseId> {
    // A database that is refused is left untouched, down to its journal mode.
    if read_identity(connection, service)?.is_some_and(|identity| identity.schema_version < ZEROES_SINCE) {
        connection.0.forget_free_pages()?;
    }
    connection.transaction(Isolation::Exclusive, |connection| {
        let identity = match read_identity(connection, service)? {
            Some(identity) => identity,
            None => create_identity(connection, service)?,
        };
        let known = connection.0.migrations().len();
        if identity.schema_version < known {
            connection.migrate_from(identity.schema_version)?;
            connection.execute("UPDATE lockstep SET schema_version = ?1", &params![known])?;
        }
        Ok(identity.database)
    })
}

impl Connection {
    /// Whether the store has this release's schema.
    pub(crate) fn is_migrated(&mut self) -> Result<bool> {
        Ok(self.schema_version()? == self.0.migrations().len())
    }

    /// A [`scratch`](Self::scratch) database with the store's rows, in this release's schema.
    pub(crate) fn migrated_copy(&mut self) -> Result<Self> {
        let schema_version = self.schema_version()?;
        let mut copy = Self::scratch_at(schema_version)?;
        copy.together(|copy| {
            let tables = "SELECT name FROM sqlite_schema WHERE type = 'table'";
            for table in copy.all(tables, &[], |row| row.get::<String>("name"))? {
                let mut insert = None;
                self.each(&format!("SELECT * FROM {table}"), &[], |row| {
                    let insert = insert.get_or_insert_with(|| {
                        let parameters = (1..=row.columns.len()).map(|number| format!("?{number}")).join(", ");
                        format!("INSERT INTO {table} ({}) VALUES ({parameters})", row.columns.join(", "))
                    });
                    copy.execute(insert, &row.values()?)
                })?;
            }
            copy.migrate_from(schema_version)
        })?;
        Ok(copy)
    }

    fn migrate_from(&mut self, schema_version: usize) -> Result<()> {
        for migration in &self.0.migrations()[schema_version..] {
            match migration.split_once(schema_3::PLACE) {
                None => self.0.migrate(migration)?,
                Some((before, after)) => {
                    self.0.migrate(before)?;
                    schema_3::rewrite(self)?;
                    self.0.migrate(after)?;
                }
            }
        }
        Ok(())
    }
}

/// The id of the database, if it has been set up. It must belong to `service`, and not to a newer release.
pub(crate) fn identify(connection: &mut Connection, service: &Name) -> Result<Option<DatabaseId>> {
    Ok(read_identity(connection, service)?.map(|identity| identity.database))
}

/// A write that means nothing, to see whether writes work.
pub(super) fn touch(connection: &mut Connection) -> Result<()> {
    connection.script("UPDATE lockstep SET probes = probes + 1")
}

/// Gives a database that is set up the id of the one that it takes the place of.
pub(crate) fn assume_identity(connection: &mut Connection, database: &DatabaseId) -> Result<()> {
    let update = "UPDATE lockstep SET database_id = ?1";
    connection.transaction(Isolation::Exclusive, |connection| connection.execute(update, &params![database]))
}

/// Hands a database to `service` if it belongs to one of that service's `former` names.
pub(crate) fn rename(address: &StoreAddress, former: &[Name], service: &Name) -> Result<()> {
    for name in former {
        let mut connection = Connection::open(address, Access::Create)?;
        match read_identity(&mut connection, name) {
            Ok(Some(_)) => {
                let update = "UPDATE lockstep SET service = ?1";
                return connection.transaction(Isolation::Exclusive, |it| it.execute(update, &params![service]));
            }
            Ok(None) | Err(StoreError::Refused(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

pub(crate) fn new_database_id() -> DatabaseId {
    host::new_id().parse().expect("hex digits make an id")
}

fn create_identity(connection: &mut Connection, service: &Name) -> Result<Identity> {
    let database = new_database_id();
    connection.0.prepare_for_tables()?;
    connection.script(IDENTITY)?;
    let insert = "INSERT INTO lockstep (schema_version, database_id, service) VALUES (0, ?1, ?2)";
    connection.execute(insert, &params![&database, service])?;
    Ok(Identity { schema_version: 0, database })
}

fn read_identity(connection: &mut Connection, service: &Name) -> Result<Option<Identity>> {
    if !connection.0.has_table("lockstep")? {
        return Ok(None);
    }
    let known = connection.0.migrations().len();
    connection.one("SELECT schema_version, database_id, service FROM lockstep", &[], |row| {
        let schema_version = row.get("schema_version")?;
        if schema_version > known {
            return Err(StoreError::Refused(format!(
                "the database has schema version {schema_version}, from a newer release; this release knows up to {known}"
            )));
        }
        let owner: Name = row.get("service")?;
        if owner != *service {
            return Err(StoreError::Refused(format!(
                "the database belongs to the service `{owner}`; if that is this one's old name, list it in `formerly`"
            )));
        }
        Ok(Identity { schema_version, database: row.get("database_id")? })
    })
}
