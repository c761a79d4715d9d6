//! What clients know of records.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::{Content, Record, Version};
use inlockstep_protocol::{Json, Key, Name};

use super::Ledger;

#[derive(Clone, Default)]
pub(crate) struct KnownRecord {
    /// The values that have been sent, and not refused.
    pub(crate) offered: BTreeSet<Json>,
    pub(crate) versions: BTreeMap<Version, Content>,
    /// The highest version that each service has shown.
    pub(crate) shown: BTreeMap<Name, Version>,
    /// Whether any client has tried to erase it.
    pub(crate) may_be_erased: bool,
}

impl KnownRecord {
    pub(crate) fn latest(&self) -> Option<Version> {
        self.versions.keys().next_back().copied()
    }
}

impl Ledger {
    pub(crate) fn record(&mut self, collection: &Name, key: &Key) -> &mut KnownRecord {
        self.records.entry((collection.clone(), key.clone())).or_default()
    }

    /// A service has shown a version.
    pub(crate) fn see_version(&mut self, service: &Name, collection: &Name, key: &Key, record: &Record) {
        let (chronicle, Record { version, content }) = (self.chronicle.clone(), record);
        let known = self.record(collection, key);
        let first = known.versions.entry(*version).or_insert_with(|| content.clone());
        let shows = format_args!("{service} shows version {version} of {key} as {}", words(content));
        if first != content {
            chronicle.violate("faithful", format_args!("{shows}, and it was {}", words(first)));
        } else if content.value().is_some_and(|value| !known.offered.contains(value)) {
            chronicle.violate("faithful", format_args!("{shows}, which no client has written there"));
        }
        let shown = known.shown.entry(service.clone()).or_insert(*version);
        *shown = (*shown).max(*version);
    }

    /// A service has shown a record's last version, to a request that began once it had shown `before`.
    pub(crate) fn see_latest(
        &mut self,
        service: &Name,
        at: (&Name, &Key),
        record: Option<&Record>,
        before: Option<Version>,
    ) {
        let (collection, key) = at;
        record.into_iter().for_each(|record| self.see_version(service, collection, key, record));
        if let Some(before) = before.filter(|before| record.is_none_or(|record| record.version < *before)) {
            let now = record.map_or("nothing".to_owned(), |record| format!("version {}", record.version));
            self.chronicle
                .violate("durable", format_args!("{service} had shown version {before} of {key}, and now has {now}"));
        }
    }

    /// The erasure that added the version `mark` is complete. What that version has itself may have been kept.
    pub(crate) fn see_erasure(&mut self, collection: &Name, key: &Key, mark: Version) {
        let versions = self.record(collection, key).versions.clone();
        if let Some(kept) = versions.get(&mark) {
            let earlier = versions.range(..mark).map(|(_, content)| content).filter(|content| *content != kept);
            self.note_erased(earlier.filter_map(Content::value), &format!("record {key}"));
        }
    }
}

pub(crate) fn words(content: &Content) -> &str {
    content.value().map_or("deleted", Json::as_str)
}
