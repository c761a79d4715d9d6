//! The history chain: each version carries a hash of its key's whole history, and is applied only on top of that.
//!
//! An owner that was restored from a backup uses version numbers again. Without the chain, its version 3 would be
//! applied on top of a version 2 that it never wrote. The fingerprint of the previous value would not do, since values
//! recur. The machines here wrap those of [`owner`](super::owner) and [`replica`](super::replica), which decide the rest.

pub mod owner;
pub mod replica;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::event::WireEvent;
use super::repair::{self, Divergence, Standing};
use super::{Head, Record, Version};
use crate::{DatabaseId, Key};

/// A hash of a key's versions up to and including one. It is stored and sent, so its function is part of both formats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chain(pub u64);

impl Chain {
    /// The chain of this history and one more version.
    #[must_use]
    pub fn then(self, head: Head) -> Self {
        let version = u128::from(head.version.0) << 64 | u128::from(head.fingerprint.0);
        Self(xxh3_64_with_seed(&version.to_le_bytes(), self.0))
    }
}

/// A version's place in a history. What release 0.1 or another program wrote has no chain, and fits any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Link {
    /// The version, and the fingerprint of what it holds.
    pub head: Head,
    /// The history that ends with it.
    pub chain: Option<Chain>,
}

impl Link {
    /// A version with its chain.
    pub fn new(head: Head, chain: Option<Chain>) -> Self {
        Self { head, chain }
    }

    /// Whether this version was written on top of the history `before`.
    pub fn continues(self, before: Option<Chain>) -> bool {
        before.zip(self.chain).is_none_or(|(before, chain)| before.then(self.head) == chain)
    }

    /// Whether two stores mean the same version of the same history.
    pub fn matches(self, other: Self) -> bool {
        self.head == other.head && self.chain.zip(other.chain).is_none_or(|(own, other)| own == other)
    }
}

/// An [`Event`](super::Event) with more members: its `chain`, the `database` that wrote it, and what is gone before it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "WireEvent", into = "WireEvent")]
#[non_exhaustive]
pub struct Event {
    /// Which record.
    pub key: Key,
    /// The version, and what it holds.
    pub record: Record,
    /// The history that ends with this version.
    pub chain: Option<Chain>,
    /// The owner's database.
    pub database: Option<DatabaseId>,
    /// The mark of the key's last erasure: the version that it added. No value before that one may be kept.
    pub erased: Option<Version>,
    /// Whether the sender no longer has the version before this one.
    pub oldest: bool,
}

impl Event {
    /// An event that names no database yet.
    pub fn new(key: Key, record: Record, chain: Option<Chain>) -> Self {
        Self { key, record, chain, database: None, erased: None, oldest: false }
    }

    /// The event as `database` sends it.
    #[must_use]
    pub fn sent_by(self, database: &DatabaseId) -> Self {
        Self { database: Some(database.clone()), ..self }
    }

    /// The event with the mark of an erasure.
    #[must_use]
    pub fn erased(self, erased: Option<Version>) -> Self {
        Self { erased, ..self }
    }

    /// Whether the versions before it are gone, so that waiting for them would be in vain.
    pub fn may_jump(&self) -> bool {
        self.oldest || self.erased == Some(self.record.version)
    }

    /// The version without its bytes.
    pub fn link(&self) -> Link {
        Link::new(self.record.head(), self.chain)
    }
}

impl From<super::Event> for Event {
    fn from(super::Event { key, record }: super::Event) -> Self {
        Self::new(key, record, None)
    }
}

impl From<Event> for super::Event {
    fn from(Event { key, record, .. }: Event) -> Self {
        Self { key, record }
    }
}

/// [`repair::judge`], for which the same value at the end of another history differs too.
pub fn judge(have: Option<Link>, latest: Option<Version>, wrote: Option<Link>) -> Standing {
    let chains = have.and_then(|link| link.chain).zip(wrote.and_then(|link| link.chain));
    match (chains, have.map(|link| link.head)) {
        (Some((have, wrote)), _) if have != wrote => Standing::Diverged(Divergence::Differs),
        // The owner has dropped that version, and cannot compare it.
        (_, Some(have)) if wrote.is_none() && Some(have.version) < latest => Standing::Behind(have.version.next()),
        (_, have) => repair::judge(have, latest, wrote.map(|link| link.head.fingerprint)),
    }
}
