//! Removes an owner's old versions, within the commit of the turn that has given them up.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name, Time};

use super::tables::SIDE;
use crate::replication::erasures::Erasure;
use crate::retention::KEPT;
use crate::store::{Connection, Result, Stored, params};

/// Removes each key's versions before its `oldest`, which the audit takes as given from then on.
pub(super) fn drop_before(
    connection: &mut Connection,
    collection: &Name,
    oldest: &BTreeMap<&Key, Version>,
) -> Result<()> {
    let entries = format!(
        "seq IN (SELECT j.seq FROM {} AS n CROSS JOIN owner_journal AS j
                 WHERE j.collection = ?2 AND j.key = n.key AND j.version",
        connection.dialect().members
    );
    let parameters = params![Stored(oldest), collection];
    connection
        .execute(&format!("DELETE FROM owner_journal WHERE {entries} < CAST(n.value AS BIGINT))"), &parameters)?;
    let keep = format!(r#"UPDATE owner_journal SET outcome = '{KEPT}', condition = '"any"'"#);
    connection.execute(&format!("{keep} WHERE {entries} = CAST(n.value AS BIGINT))"), &parameters)
}

/// What else goes when a key's mark moves.
pub(super) fn erase(connection: &mut Connection, collection: &Name, key: &Key, mark: Version, at: Time) -> Result<()> {
    let sql = "DELETE FROM outbox WHERE collection = ?1 AND key = ?2 AND version < ?3";
    connection.execute(sql, &params![collection, key, mark])?;
    erase_letters(connection, collection, key)?;
    // A sweep may have read the row before it went. Its commit would bring the value back.
    connection.execute("UPDATE captures SET revision = revision + 1 WHERE collection = ?1", &params![collection])?;
    Erasure::open(connection, SIDE, (collection, key), mark, at)
}

/// Removes a key's changes that could be no version, and says whether it had any.
pub(crate) fn erase_letters(connection: &mut Connection, collection: &Name, key: &Key) -> Result<bool> {
    let sql = "DELETE FROM dead_letters WHERE collection = ?1 AND key = ?2 AND letter = 'change' RETURNING id";
    Ok(!connection.all(sql, &params![collection, key], |_| Ok(()))?.is_empty())
}
