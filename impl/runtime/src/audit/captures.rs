//! Compares a captured table with its records, but for what the capture knows that it has yet to take.

use super::audited::Audited;
use super::findings::{Findings, MATCHES_TABLE};
use crate::config::Capture;
use crate::replication::capture::selection::Selection;
use crate::store::{Isolation, Result, StoreError};

pub(super) fn check(store: &Audited, capture: &Capture, found: &mut Findings) -> Result<()> {
    let (mut connection, Capture { collection, table, .. }) = (store.open()?, capture);
    let selection = connection.transaction(Isolation::Snapshot, |connection| Selection::find(connection, capture));
    let compared = selection.and_then(|selection| {
        selection.audit(&mut connection, |key, has_row| {
            let fault = if has_row { "a row that differs from the record" } else { "no row for the record" };
            found.add(
                &store.name,
                MATCHES_TABLE,
                key,
                format_args!("the table {table} has {fault} {key} of {collection}"),
            );
        })
    });
    if let Err(StoreError::Refused(cause)) = &compared {
        found.add(&store.name, MATCHES_TABLE, table, cause);
        return Ok(());
    }
    compared
}
