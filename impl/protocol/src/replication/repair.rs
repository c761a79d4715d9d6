//! Repair: a replica asks the owner for the versions that the broker lost.
//!
//! The replica says what it has of a key ([`ask`]), the owner compares ([`judge`]), and the events that it sends back
//! go through the replica's ordinary rules. The replica is read before the owner, so a write in between can only make
//! it look behind. Parked events show a gap; a lost tail shows as a bucket whose digests differ.

use alloc::vec::Vec;
use core::cmp::Ordering;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::replica::{self, Replica};
use super::{Event, Fingerprint, Head, Version};
use crate::Key;
use crate::wire::V1;

/// What a replica has of one key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ask {
    /// Which record.
    pub key: Key,
    /// The last version applied.
    pub have: Option<Head>,
}

/// The question for the owner. There is none while a dead letter blocks the key, or it would be fetched without end.
pub fn ask(replica: &Replica, key: &Key, state: &replica::State) -> Option<Ask> {
    (!replica.is_blocked(state)).then(|| Ask { key: key.clone(), have: state.latest })
}

/// How a replica's key stands to the owner's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Standing {
    /// It has the owner's version.
    Level,
    /// It lacks the versions from this one on.
    Behind(Version),
    /// One of the two was restored from a backup. The replica is reported, and left untouched.
    Diverged(Divergence),
}

named! {
    /// How a replica contradicts its owner.
    pub enum Divergence {
        /// It has a version that the owner does not.
        Ahead = "ahead",
        /// It holds something other than what the owner wrote at that version.
        Differs = "differs",
    }
}

/// The owner's answer, from its `latest` version and the fingerprint of what it `wrote` at the replica's version.
pub fn judge(have: Option<Head>, latest: Option<Version>, wrote: Option<Fingerprint>) -> Standing {
    match (have.map(|head| head.version).cmp(&latest), have) {
        (Ordering::Greater, _) => Standing::Diverged(Divergence::Ahead),
        (_, Some(head)) if wrote != Some(head.fingerprint) => Standing::Diverged(Divergence::Differs),
        (Ordering::Equal, _) => Standing::Level,
        (Ordering::Less, None) => Standing::Behind(Version::FIRST),
        (Ordering::Less, Some(head)) => Standing::Behind(head.version.next()),
    }
}

/// One of the [`Bucket::COUNT`] groups into which keys are hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bucket(pub u16);

impl Bucket {
    /// How many there are.
    pub const COUNT: u16 = 256;

    /// The bucket of a key.
    pub fn of(key: &Key) -> Self {
        Self((xxh3_64(key.as_str().as_bytes()) % u64::from(Self::COUNT)) as u16)
    }
}

/// A key's term in its bucket's digest. The digest is the XOR of its terms, so a write keeps it up by XOR with the
/// old term and the new, in any order with other writes.
pub fn digest_term(key: &Key, head: Option<Head>) -> u64 {
    head.map_or(0, |head| {
        let versioned_key = xxh3_64_with_seed(key.as_str().as_bytes(), head.version.0);
        xxh3_64_with_seed(&head.fingerprint.0.to_le_bytes(), versioned_key)
    })
}

/// A replica's message to the owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// The message version.
    pub v: V1,
    /// The keys to compare. Without any, the owner answers with its [`Digests`]; else with [`Findings`].
    pub survey: Option<Survey>,
}

/// The owner's digests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digests {
    /// The message version.
    pub v: V1,
    /// One for each bucket, in order.
    pub digests: Vec<u64>,
}

/// A page of what a replica has. It has nothing of any other key in these buckets and this range.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Survey {
    /// The keys that it knows.
    pub asks: Vec<Ask>,
    /// Keys that a dead letter blocks.
    pub blocked: Vec<Key>,
    /// The buckets in which the owner should look for other keys.
    pub buckets: Vec<Bucket>,
    /// The range starts after this key.
    pub after: Option<Key>,
    /// The range ends with this key.
    pub through: Option<Key>,
}

/// The owner's answer to a [`Survey`], limited by bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    /// The message version.
    pub v: V1,
    /// Versions that the replica lacks, in order for each key.
    pub events: Vec<Event>,
    /// Keys on which the replica contradicts the owner.
    pub diverged: Vec<(Key, Divergence)>,
    /// Whether the page was full before the end of the survey.
    pub more: bool,
    /// The last key that this page deals with in full.
    pub through: Option<Key>,
}
