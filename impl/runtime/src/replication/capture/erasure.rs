//! What keeps a key from being erased while an application's transactions write to its collection.

use inlockstep_protocol::{Key, Name};

use super::selection::Selection;
use crate::config::Capture;
use crate::store::{Connection, Isolation, Result, params};

/// The next sweep would bring the value back.
pub(crate) fn has_row(connection: &mut Connection, capture: &Capture, key: &Key) -> Result<bool> {
    let selection = connection.transaction(Isolation::Snapshot, |connection| Selection::find(connection, capture))?;
    let present = selection.with_table(connection, |connection| selection.present(connection, &[key.to_string()]))?;
    Ok(present.contains(key.as_str().as_bytes()))
}

/// A change from before the erasure would become a version after it.
pub(crate) fn is_queued(connection: &mut Connection, collection: &Name, key: &Key) -> Result<bool> {
    let sql = "SELECT seq FROM capture_queue WHERE collection = ?1 AND key = ?2 LIMIT 1";
    Ok(connection.one(sql, &params![collection, key], |_| Ok(()))?.is_some())
}
