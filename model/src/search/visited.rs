//! The states seen so far. Whole keys are kept, not fingerprints, so no collision can hide a state.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Default)]
pub(super) struct Visited {
    ids: HashTable<u32>,
    keys: Keys,
}

/// Keys laid end to end.
#[derive(Default)]
struct Keys {
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl Keys {
    fn get(&self, id: u32) -> &[u8] {
        let id = id as usize;
        &self.bytes[id.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[id]]
    }
}

impl Visited {
    pub fn hash(key: &[u8]) -> u64 {
        FxBuildHasher.hash_one(key)
    }

    pub fn find(&self, hash: u64, key: &[u8]) -> Option<u32> {
        self.ids.find(hash, |&id| self.keys.get(id) == key).copied()
    }

    /// Adds a key that is not there, under the next number.
    pub fn insert(&mut self, hash: u64, key: &[u8]) -> u32 {
        let id = self.keys.ends.len() as u32;
        self.keys.bytes.extend_from_slice(key);
        self.keys.ends.push(self.keys.bytes.len());
        self.ids.insert_unique(hash, id, |&id| Self::hash(self.keys.get(id)));
        id
    }
}
