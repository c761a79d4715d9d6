//! Records as both the owner and a replica read them.

use inlockstep_protocol::replication::replica::Outcome;
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version};
use inlockstep_protocol::{Json, Key, Name, Time};

use crate::store::{Cell, Column, Result, Row, Weigh, int};

/// A record that is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveRecord {
    /// Which record.
    pub key: Key,
    /// Its last version.
    pub version: Version,
    /// What that holds.
    pub value: Json,
}

/// A version in a key's history.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistoricRecord {
    /// The version, and what it holds.
    pub record: Record,
    /// Whether it was applied without the version before it.
    pub is_jump: bool,
    /// Whether an erasure added it.
    pub is_erasure: bool,
    /// In an owner's history, the operator who erased.
    pub by: Option<Name>,
}

/// A version that was written or applied, with the number of the journal entry that did so.
pub(crate) struct RecordChange {
    pub(crate) seq: i64,
    pub(crate) at: Time,
    pub(crate) collection: Name,
    pub(crate) key: Key,
    pub(crate) version: HistoricRecord,
}

/// Reads the columns `version` and `value`.
pub(crate) fn read_record(row: &Row<'_>) -> Result<Record> {
    Ok(Record { version: row.get("version")?, content: row.get("value")? })
}

/// Reads the columns `key`, `version`, `value`, `chain` and `erased`.
pub(crate) fn read_event(row: &Row<'_>) -> Result<Event> {
    Ok(Event { chain: row.get("chain")?, erased: row.get("erased")?, ..Event::of(row.get("key")?, read_record(row)?) })
}

impl LiveRecord {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self { key: row.get("key")?, version: row.get("version")?, value: row.get("value")? })
    }
}

impl HistoricRecord {
    /// Reads the columns `version`, `value`, `outcome` and `erased` of a journal.
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        let record = read_record(row)?;
        let is_jump = row.get::<String>("outcome")? == Outcome::Jumped.name();
        Ok(Self {
            by: None,
            is_jump,
            is_erasure: row.get::<Option<Version>>("erased")? == Some(record.version),
            record,
        })
    }
}

impl RecordChange {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        Ok(Self {
            seq: row.get("seq")?,
            at: row.get("at")?,
            collection: row.get("collection")?,
            key: row.get("key")?,
            version: HistoricRecord::read(row)?,
        })
    }
}

impl Weigh for HistoricRecord {
    fn weight(&self) -> usize {
        self.record.content.value().map_or(0, |value| value.as_str().len())
    }
}

impl Weigh for LiveRecord {
    fn weight(&self) -> usize {
        self.value.as_str().len()
    }
}

impl Weigh for RecordChange {
    fn weight(&self) -> usize {
        self.version.weight()
    }
}

/// 1 while a key has a value. Lists use an index of those keys, which SQLite rewrites whenever the column is written.
pub(crate) const LIVE: Column = int("live").bulky();

/// The [`LIVE`] cell of a row that was loaded at `revision`, unless the stored one is still right.
pub(crate) fn live_cell(revision: i64, loaded: Option<Head>, latest: Option<Head>) -> Option<Cell<'static>> {
    let is_live = |head: Option<Head>| head.is_some_and(|head| head.fingerprint != Content::Deleted.fingerprint());
    (revision == 0 || is_live(loaded) != is_live(latest)).then(|| (LIVE.name, i64::from(is_live(latest)).into()))
}
