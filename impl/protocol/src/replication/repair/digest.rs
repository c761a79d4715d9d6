//! Digests: a hash of each bucket of keys, by which a replica finds what it lacks without listing all that it has.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Key;
use crate::replication::Head;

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

/// Those of the `buckets` in which the two sides' digests differ.
pub fn differing(mut buckets: Vec<Bucket>, own: &[u64], owners: &[u64]) -> Vec<Bucket> {
    buckets.retain(|bucket| own.get(usize::from(bucket.0)) != owners.get(usize::from(bucket.0)));
    buckets
}
