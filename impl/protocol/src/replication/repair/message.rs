//! What a replica asks, and what its owner answers.

use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::digest::Bucket;
use crate::replication::erasure::{Mark, Receipt};
use crate::replication::{Event, Head};
use crate::wire::V1;
use crate::{DatabaseId, Key, marks};

/// A replica's message to the owner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "WireQuestion", into = "WireQuestion")]
pub enum Question {
    /// What are your digests?
    Digests,
    /// What do I lack of these keys?
    Survey(Survey),
    /// I have completed these erasures. Which do I still owe?
    Receipt(Receipt),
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

/// What a replica has of one key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ask {
    /// Which record.
    pub key: Key,
    /// The last version applied.
    pub have: Option<Head>,
}

/// The owner's answer. The members that its question did not ask for are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// The message version.
    pub v: V1,
    /// The owner's database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database: Option<DatabaseId>,
    /// A commit of that database, no earlier than those of its `events`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<marks::Mark>,
    /// One for each bucket, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub digests: Vec<u64>,
    /// Versions that the replica lacks, in order for each key.
    #[serde(default)]
    pub events: Vec<Event>,
    /// Keys on which the replica contradicts the owner.
    #[serde(default)]
    pub diverged: Vec<(Key, Divergence)>,
    /// Keys whose next version is too large for any page.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub oversized: Vec<Key>,
    /// Whether the page ended before the survey did.
    #[serde(default)]
    pub more: bool,
    /// The last key that this page deals with in full.
    pub through: Option<Key>,
    /// Some of the erasures for which the replica has given no receipt. Those that need a value are among the `events`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<Mark>,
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

#[derive(Serialize, Deserialize)]
struct WireQuestion {
    v: V1,
    survey: Option<Survey>,
    #[serde(skip_serializing_if = "Option::is_none")]
    erased: Option<Receipt>,
}

impl From<WireQuestion> for Question {
    fn from(WireQuestion { survey, erased, .. }: WireQuestion) -> Self {
        survey.map(Self::Survey).or(erased.map(Self::Receipt)).unwrap_or(Self::Digests)
    }
}

impl From<Question> for WireQuestion {
    fn from(question: Question) -> Self {
        match question {
            Question::Digests => Self { v: V1, survey: None, erased: None },
            Question::Survey(survey) => Self { v: V1, survey: Some(survey), erased: None },
            Question::Receipt(receipt) => Self { v: V1, survey: None, erased: Some(receipt) },
        }
    }
}
