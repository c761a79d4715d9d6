//! The [databases](Databases) of an owner's replicas. One that a replica has left is listed for the operator to settle.

use inlockstep_protocol::replication::erasure::Databases;
use inlockstep_protocol::{DatabaseId, Name};

use super::tables::{JOURNAL, SIDE};
use crate::recovery::unsettled::{self, ABANDONED};
use crate::replication::erasures;
use crate::store::{Connection, Result, Storage, Store, Table, params, text};

pub(crate) static DATABASES: Table =
    Table { name: "replica_databases", columns: &[text("service").key(), text("database_id")] };

pub(super) fn read(connection: &mut Connection, replica: &Name) -> Result<Databases> {
    let sql = "SELECT database_id FROM replica_databases WHERE service = ?1";
    let last = connection.one(sql, &params![replica], |row| row.get("database_id"))?;
    let (listed, prefix) = (unsettled::subjects(connection, ABANDONED)?, format!("{replica}/"));
    let abandoned = listed.iter().filter_map(|subject| subject.strip_prefix(&prefix)?.parse().ok()).collect();
    Ok(Databases { last, abandoned })
}

/// Notes which database a replica runs on. This blocks.
pub(crate) fn hear(store: &Store, replica: &Name, database: &DatabaseId) -> Result<()> {
    if store.load(|connection| read(connection, replica))?.hear(database) {
        store.between_commits(&JOURNAL, |connection| hear_within(connection, replica, database))?;
    }
    Ok(())
}

/// The same between the owner's commits.
pub(super) fn hear_within(connection: &mut Connection, replica: &Name, database: &DatabaseId) -> Result<Databases> {
    let mut databases = read(connection, replica)?;
    if !databases.hear(database) {
        return Ok(databases);
    }
    let sql = "INSERT INTO replica_databases (service, database_id) VALUES (?1, ?2)
               ON CONFLICT (service) DO UPDATE SET database_id = ?2";
    connection.execute(sql, &params![replica, database])?;
    unsettled::remove(connection, ABANDONED, Some(&format!("{replica}/{database}")))?;
    for other in &databases.abandoned {
        let detail = format!(
            "{replica} has left database {other}, which may still have erased values. Start it on that one again, or \
             delete that database."
        );
        unsettled::list(connection, ABANDONED, &format!("{replica}/{other}"), &detail)?;
    }
    erasures::void_receipts(connection, SIDE, replica)?;
    Ok(databases)
}
