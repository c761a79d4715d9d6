//! What keeps a key from being erased while an application's transactions write to its collection.

use inlockstep_protocol::{Key, Name};

use super::catalog::Table;
use crate::config::Capture;
use crate::store::{Connection, Result, Stored, params};

/// The next snapshot would bring the value back.
pub(crate) fn has_row(connection: &mut Connection, capture: &Capture, key: &Key) -> Result<bool> {
    let table = Table::find(connection, capture)?;
    let keys: Vec<_> = [key].into_iter().filter(|key| table.key_type.can_spell(key.as_str())).collect();
    let found: Vec<String> = connection.all(&table.select_keys(), &params![Stored(keys)], |row| row.get("key"))?;
    Ok(found.iter().any(|found| found == key.as_str()))
}

/// A change from before the erasure would become a version after it.
pub(crate) fn is_queued(connection: &mut Connection, collection: &Name, key: &Key) -> Result<bool> {
    let sql = "SELECT seq FROM capture_queue WHERE collection = ?1 AND key = ?2 LIMIT 1";
    Ok(connection.one(sql, &params![collection, key], |_| Ok(()))?.is_some())
}
