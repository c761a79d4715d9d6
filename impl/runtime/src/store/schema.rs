//! The schema's version and migrations, and the identity of a database.
//!
//! Each database has its own script for each migration, in its module's `migrations` folder. They make the same
//! tables, and a test compares them with the tables' descriptions.

use inlockstep_protocol::{DatabaseId, Name};

use super::backend::{Access, IDENTITY, Isolation};
use super::connection::Connection;
use super::error::{Result, StoreError};
use super::value::params;
use crate::config::StoreAddress;

struct Identity {
    schema_version: usize,
    database: DatabaseId,
}

/// Brings the database to this release's schema, in one transaction that instances starting together take in turn.
pub(super) fn migrate(connection: &mut Connection, service: &Name) -> Result<DatabaseId> {
    // A database that is refused is left untouched, down to its journal mode.
    read_identity(connection, service)?;
    connection.transaction(Isolation::Exclusive, |connection| {
        let identity = match read_identity(connection, service)? {
            Some(identity) => identity,
            None => create_identity(connection, service)?,
        };
        for (reached, migration) in (1_usize..).zip(connection.0.migrations()).skip(identity.schema_version) {
            connection.0.migrate(migration)?;
            connection.execute("UPDATE lockstep SET schema_version = ?1", &params![reached])?;
        }
        Ok(identity.database)
    })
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
    uuid::Uuid::new_v4().simple().to_string().parse().expect("hex digits make an id")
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
