//! Tells whether two large sets are the same, without a search for each member.

use std::hash::Hash;

use xxhash_rust::xxh3::Xxh3Default;

/// The same for the same members in any order.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Digest(u128);

impl Digest {
    pub(super) fn add(&mut self, member: &impl Hash) {
        self.add_written(|hasher| member.hash(hasher));
    }

    /// Adds a member that `write` feeds to the hasher.
    pub(super) fn add_written<T>(&mut self, write: impl FnOnce(&mut Xxh3Default) -> T) -> T {
        let mut hasher = Xxh3Default::new();
        let written = write(&mut hasher);
        self.0 = self.0.wrapping_add(hasher.digest128());
        written
    }
}
