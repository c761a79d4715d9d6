//! Within one transaction, triggers need not fire in the order of the changes.
//!
//! Another trigger of the application may change a row again, and have that queued first. A statement that swaps two
//! keys queues each deletion on the wrong side of an insertion. Our trigger must not look at the table to find out, so it
//! says which versions of a row it has seen come and go. What a key holds follows from those in any order.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

/// What one transaction has done to one key. `I` identifies a version of a row, and `V` is its value.
#[derive(Debug)]
pub struct Versions<I, V> {
    removed: BTreeSet<I>,
    live: Vec<(I, V)>,
}

impl<I, V> Default for Versions<I, V> {
    fn default() -> Self {
        Self { removed: BTreeSet::new(), live: Vec::new() }
    }
}

impl<I: Ord, V> Versions<I, V> {
    /// Takes what a trigger has queued, and gives what the key holds as far as is known now.
    pub fn take(&mut self, removed: Option<I>, added: Option<(I, V)>) -> Option<&V> {
        self.removed.extend(removed);
        self.live.extend(added);
        self.live.retain(|(version, _)| !self.removed.contains(version));
        self.live.last().map(|(_, value)| value)
    }
}
