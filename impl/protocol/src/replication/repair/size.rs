//! How large a page of repair may be. Both sides stop where their message is full, so each fits the broker's limit.

use crate::Key;
use crate::replication::Content;

/// How large a page may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// The most keys that a question names, or an answer looks up.
    pub keys: usize,
    /// The most of its keys that the owner looks through for one answer, in whichever buckets.
    pub scanned: usize,
    /// The most bytes of a message's keys and events.
    pub bytes: usize,
}

impl Size {
    /// What a message needs beside its keys and events: two more keys, two database ids and every bucket's number.
    const FRAME: usize = 2560;
    /// What one key or event needs beside its text.
    const ITEM: usize = 128;
    /// A larger page would hold a driver up for longer, and save little.
    const MOST_BYTES: usize = 512 * 1024;

    /// The pages for a broker that carries messages of up to `max_payload` bytes.
    pub fn within(max_payload: usize) -> Self {
        Self { keys: 1000, scanned: 50_000, bytes: max_payload.saturating_sub(Self::FRAME).min(Self::MOST_BYTES) }
    }

    /// The most bytes of a value that a page can carry under this key. An event can carry as many.
    pub fn room_for(self, key: &Key) -> usize {
        self.bytes.saturating_sub(Self::of_key(key))
    }

    /// The most bytes that a version takes up. JSON escapes a key's quotes and backslashes, and a key has no controls.
    pub fn of(key: &Key, content: &Content) -> usize {
        Self::of_key(key) + content.value().map_or(0, |value| value.as_str().len())
    }

    pub(super) fn of_key(key: &Key) -> usize {
        Self::ITEM + 2 * key.as_str().len()
    }
}

/// The bytes that are left of one message.
pub(super) struct Room {
    pub(super) left: usize,
    is_empty: bool,
}

impl Room {
    pub(super) fn of(size: Size) -> Self {
        Self { left: size.bytes, is_empty: true }
    }

    /// Takes up room, if there is that much. A message has room for its first item, or repair would stand still.
    pub(super) fn fits(&mut self, bytes: usize) -> bool {
        let fits = core::mem::take(&mut self.is_empty) || bytes <= self.left;
        self.left = self.left.saturating_sub(bytes);
        fits
    }
}
