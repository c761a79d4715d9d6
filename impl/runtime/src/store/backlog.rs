use inlockstep_protocol::Time;

use super::error::Result;
use super::value::Row;

/// How many rows wait for something, and since when the oldest does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Backlog {
    pub(crate) count: u64,
    pub(crate) since: Option<Time>,
}

impl Backlog {
    /// Reads the columns `count` and `since`.
    pub(crate) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self { count: row.get("count")?, since: row.get("since")? })
    }
}
