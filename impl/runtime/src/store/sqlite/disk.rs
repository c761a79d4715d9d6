//! Where a simulated disk fails, and learns what a power cut would take.

use std::path::Path;

use crate::host::{self, Fate, Usage};
use crate::store::error::{Result, StoreError};

pub(super) fn using<T>(connection: &rusqlite::Connection, usage: Usage, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let failure = |cause: &str| Err(StoreError::Unavailable(cause.to_owned()));
    match host::ask(|host| host.disk(Path::new(connection.path().unwrap_or_default()), usage)) {
        None | Some(Fate::Done) => work(),
        Some(Fate::Fails(cause)) => failure(cause),
        Some(Fate::SeemsToFail(cause)) => work().and_then(|_| failure(cause)),
    }
}
