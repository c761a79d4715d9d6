//! What keeps a key from being erased while an application's transactions write to its collection.

use inlockstep_protocol::replication::Content;
use inlockstep_protocol::{Key, Name};

use super::change::Change;
use super::selection::Selection;
use super::tables::{Progress, ask_for_sweep};
use crate::config::Capture;
use crate::replication::owner::queries::latest;
use crate::store::{Connection, Isolation, Result, params};

/// The next sweep would bring the value back.
pub(crate) fn has_row(connection: &mut Connection, capture: &Capture, key: &Key) -> Result<bool> {
    let selection = connection.transaction(Isolation::Snapshot, |connection| Selection::find(connection, capture))?;
    let present = selection.with_table(connection, |connection| selection.present(connection, &[key.to_string()]))?;
    Ok(present.contains(key.as_str().as_bytes()))
}

/// Whether the record has a value that its row no longer has, which an erasure must not keep.
/// The trigger has then missed a change.
pub(crate) fn is_stale(connection: &mut Connection, capture: &Capture, key: &Key) -> Result<bool> {
    let collection = &capture.collection;
    let selection = connection.transaction(Isolation::Snapshot, |connection| Selection::find(connection, capture))?;
    selection.with_table(connection, |connection| {
        let row = selection.look_up(connection, &[key.to_string()], &selection.value_text())?.pop();
        let row = Change::of_row(Some(key.as_str().into()), row).content.unwrap_or(Content::Deleted);
        let record = latest(connection, collection, key)?.map(|record| record.content);
        let differs = record.is_some_and(|record| record.value().is_some_and(|value| Some(value) != row.value()));
        Ok(differs && !is_queued(connection, collection, key)?)
    })
}

/// A sweep that was asked for is left to end.
pub(crate) fn hasten_sweep(connection: &mut Connection, collection: &Name) -> Result<()> {
    if Progress::read(connection, collection)?.is_settled() { ask_for_sweep(connection, collection) } else { Ok(()) }
}

/// A change from before the erasure would become a version after it.
pub(crate) fn is_queued(connection: &mut Connection, collection: &Name, key: &Key) -> Result<bool> {
    let sql = "SELECT seq FROM capture_queue WHERE collection = ?1 AND key = ?2 LIMIT 1";
    Ok(connection.one(sql, &params![collection, key], |_| Ok(()))?.is_some())
}
