//! Removes an owner's old versions, within the commit of the turn that has given them up.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::{Key, Name, Time};

use super::tables::SIDE;
use crate::replication::erasures::Erasure;
use crate::retention::KEPT;
use crate::store::{Connection, Dialect, Result, Stored, params};

/// Removes each key's versions before its `oldest`, which the audit takes as given from then on.
pub(super) fn drop_before(
    connection: &mut Connection,
    collection: &Name,
    oldest: &BTreeMap<&Key, Version>,
) -> Result<()> {
    let Dialect { for_each_member, among, .. } = connection.dialect();
    let entries = |relation: &str| {
        let found = format!("j.collection = ?2 AND j.key = n.key AND j.version {relation} CAST(n.value AS BIGINT)");
        among(&format!("SELECT j.seq FROM {}", for_each_member("owner_journal", &found)))
    };
    let parameters = params![Stored(oldest), collection];
    connection.execute(&format!("DELETE FROM owner_journal WHERE seq {}", entries("<")), &parameters)?;
    let keep = format!(r#"UPDATE owner_journal SET outcome = '{KEPT}', condition = '"any"'"#);
    connection.execute(&format!("{keep} WHERE seq {}", entries("=")), &parameters)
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
