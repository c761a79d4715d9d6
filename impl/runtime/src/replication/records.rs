//! Records as both the owner and a replica read them.

use inlockstep_protocol::replication::{Record, Version};
use inlockstep_protocol::{Json, Key, Name, Time};

use crate::store::{Result, Row, Weigh};

/// A record that is not deleted.
pub(crate) struct LiveRecord {
    pub(crate) key: Key,
    pub(crate) version: Version,
    pub(crate) value: Json,
}

/// A version that was written or applied, with the number of the journal entry that did so.
pub(crate) struct RecordChange {
    pub(crate) seq: i64,
    pub(crate) at: Time,
    pub(crate) collection: Name,
    pub(crate) key: Key,
    pub(crate) record: Record,
}

/// Reads the columns `version` and `value`.
pub(crate) fn read_record(row: &Row<'_>) -> Result<Record> {
    Ok(Record { version: row.get("version")?, content: row.get("value")? })
}

impl LiveRecord {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self { key: row.get("key")?, version: row.get("version")?, value: row.get("value")? })
    }
}

impl RecordChange {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            seq: row.get("seq")?,
            at: row.get("at")?,
            collection: row.get("collection")?,
            key: row.get("key")?,
            record: read_record(row)?,
        })
    }
}

impl Weigh for Record {
    fn weight(&self) -> usize {
        self.content.value().map_or(0, |value| value.as_str().len())
    }
}

impl Weigh for LiveRecord {
    fn weight(&self) -> usize {
        self.value.as_str().len()
    }
}

impl Weigh for RecordChange {
    fn weight(&self) -> usize {
        self.record.weight()
    }
}
