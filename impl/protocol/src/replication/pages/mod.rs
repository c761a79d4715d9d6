//! Repair in pages: what a replica asks for, how much the owner answers, and where the next page starts.
//!
//! A round compares digests, and then walks the keys of the buckets that differ, in order. Both sides stop where their
//! message is full, so each fits the broker's limit. The messages are those of [`repair`](super::repair), with more
//! members.

mod answer;
mod survey;

use alloc::vec::Vec;

pub use answer::{Ledger, answer};
use serde::{Deserialize, Serialize};
pub use survey::{Cursor, differing, question};

use super::Content;
use super::chained::{Chain, Event};
use super::repair::{Divergence, Survey};
use super::retention::Receipt;
use crate::wire::V1;
use crate::{DatabaseId, Key};

/// A [`Request`](super::repair::Request), with the chain of each key that it asks about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Question {
    /// The message version.
    pub v: V1,
    /// The keys to compare. Without any, the owner answers with its digests.
    pub survey: Option<Survey>,
    /// In the order of the survey's `asks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chains: Vec<Option<Chain>>,
    /// In place of a survey, what the replica has erased. The owner answers with what it still [`Owes`](super::retention::Owes).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub erased: Option<Receipt>,
}

/// [`Findings`](super::repair::Findings), with their chains and their sender.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// The message version.
    pub v: V1,
    /// Versions that the replica lacks, in order for each key.
    pub events: Vec<Event>,
    /// Keys on which the replica contradicts the owner.
    pub diverged: Vec<(Key, Divergence)>,
    /// Whether the page ended before the survey did.
    pub more: bool,
    /// The last key that this page deals with in full.
    pub through: Option<Key>,
    /// Keys whose next version is too large for any page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub oversized: Vec<Key>,
    /// The owner's database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<DatabaseId>,
}

/// How large a page may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

    fn of_key(key: &Key) -> usize {
        Self::ITEM + 2 * key.as_str().len()
    }
}

/// The bytes that are left of one message.
struct Room {
    left: usize,
    is_empty: bool,
}

impl Room {
    fn of(size: Size) -> Self {
        Self { left: size.bytes, is_empty: true }
    }

    /// Takes up room, if there is that much. A message has room for its first item, or repair would stand still.
    fn fits(&mut self, bytes: usize) -> bool {
        let fits = core::mem::take(&mut self.is_empty) || bytes <= self.left;
        self.left = self.left.saturating_sub(bytes);
        fits
    }
}
