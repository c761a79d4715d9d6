//! Tables that only grow, and that threads read without locking.
//!
//! Every transition looks up several results, and mostly the same few. With the crate `once_map`, which locks a shard
//! for each read, a search of `reservation-deep` took 18% longer on two cores, and with `papaya` about 50% longer.

use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

const ROOT_BITS: u32 = 12;

/// The results of a pure function: a trie on the bits of the key's hash.
pub(crate) struct Memo<K, V> {
    roots: Box<[Link<K, V>]>,
}

type Link<K, V> = OnceLock<Box<Node<K, V>>>;

struct Node<K, V> {
    key: K,
    value: V,
    children: [Link<K, V>; 4],
}

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self { roots: (0..1 << ROOT_BITS).map(|_| OnceLock::new()).collect() }
    }
}

impl<K: Clone + Eq + Hash, V> Memo<K, V> {
    /// The value for `key`. `make` runs once for each key, and must not use this same table.
    pub fn get(&self, key: &K, make: impl Fn() -> V) -> &V {
        let mut hash = FxBuildHasher.hash_one(key);
        let mut link = &self.roots[hash as usize % (1 << ROOT_BITS)];
        hash = hash.rotate_right(ROOT_BITS);
        loop {
            let node =
                link.get_or_init(|| Box::new(Node { key: key.clone(), value: make(), children: <_>::default() }));
            if node.key == *key {
                return &node.value;
            }
            link = &node.children[hash as usize % 4];
            hash = hash.rotate_right(2);
        }
    }
}

/// Gives equal values one small number, and keeps a note `N` beside each.
///
/// The numbers depend on the timing of threads, so nothing that a user sees may depend on their order.
pub(crate) struct Interner<T, N = ()> {
    ids: Memo<T, u32>,
    entries: boxcar::Vec<(T, N)>,
}

impl<T, N> Default for Interner<T, N> {
    fn default() -> Self {
        Self { ids: Memo::default(), entries: boxcar::Vec::new() }
    }
}

impl<T: Clone + Eq + Hash, N> Interner<T, N> {
    pub fn intern(&self, value: &T, note: impl Fn() -> N) -> u32 {
        *self.ids.get(value, || self.entries.push((value.clone(), note())) as u32)
    }

    pub fn get(&self, id: u32) -> &(T, N) {
        &self.entries[id as usize]
    }
}
