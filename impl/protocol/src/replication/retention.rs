//! What a store may forget of a key, and how an owner learns that an erasure is complete.
//!
//! A key's newest version stays for good, also if it is a delete: without it, a late event would bring the record back.
//! A replica that needs a version which is gone goes on from the oldest that is left.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::chained::Event;
use super::{Content, Record, Version};
use crate::wire::V1;
use crate::{Key, Name};

/// The oldest version of a key that a store keeps, once the version `successor` is due to stand for all before it.
/// That one was written or applied, and `unsent` is the oldest in the outbox.
pub fn oldest_kept(successor: Version, unsent: Option<Version>) -> Version {
    unsent.map_or(successor, |unsent| unsent.min(successor))
}

/// A key, and the version that its erasure added.
pub type Mark = (Key, Version);

/// The erasure's own version, which needs no store to be told. It has no chain, and so fits any history.
pub fn erasure((key, version): Mark) -> Event {
    Event::new(key, Record { version, content: Content::Deleted }, None).erased(Some(version))
}

/// A replica's word that nothing of its service has a value from before these marks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Receipt {
    /// Which service.
    pub service: Name,
    /// Which erasures.
    pub marks: Vec<Mark>,
}

impl Receipt {
    /// The receipt of this service.
    pub fn new(service: Name, marks: Vec<Mark>) -> Self {
        Self { service, marks }
    }
}

/// The owner's answer to a [`Receipt`]. An owner of release 0.1 answers with its digests, which read as no marks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Owes {
    /// The message version.
    pub v: V1,
    /// Some of the erasures for which that service has given no receipt.
    #[serde(default)]
    pub marks: Vec<Mark>,
}

impl Owes {
    /// The answer with these marks.
    pub fn new(marks: Vec<Mark>) -> Self {
        Self { v: V1, marks }
    }
}

/// The `replicas` that an erasure waits for. It is complete when there are none, and its stream is scrubbed.
pub fn awaited<'a>(replicas: &'a [Name], receipts: &'a BTreeSet<Name>) -> impl Iterator<Item = &'a Name> {
    replicas.iter().filter(|replica| !receipts.contains(*replica))
}
