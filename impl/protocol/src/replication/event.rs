//! Versions of a record, and the event that carries one.

use core::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::marks::Mark;
use crate::wire::V1;
use crate::{DatabaseId, Json, Key};

/// A record's place in the sequence of its changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct Version(pub u64);

impl Version {
    /// The version that an owner starts from.
    pub const FIRST: Self = Self(1);
    /// The highest version that is read from outside. Its successor still fits an SQL integer.
    pub const MAX: Self = Self(i64::MAX as u64 - 1);

    /// The version after this one.
    #[must_use]
    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let version = Self(u64::deserialize(deserializer)?);
        if version > Self::MAX {
            return Err(de::Error::custom(format_args!("a version must be at most {}", Self::MAX)));
        }
        Ok(version)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a record holds at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Content {
    /// A value.
    Value(Json),
    /// Nothing: a delete is a version too.
    Deleted,
}

impl Content {
    /// The value, unless the record is deleted.
    pub fn value(&self) -> Option<&Json> {
        match self {
            Self::Value(value) => Some(value),
            Self::Deleted => None,
        }
    }

    /// The hash that stands for this content. No JSON text is empty, so a delete has one of its own.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self.value().map_or("", Json::as_str).as_bytes())
    }
}

impl From<Option<Json>> for Content {
    fn from(value: Option<Json>) -> Self {
        value.map_or(Self::Deleted, Self::Value)
    }
}

/// A 64-bit hash. It is stored and sent, so the function (XXH3) is part of both formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Fingerprint(pub u64);

impl Fingerprint {
    /// Hashes bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(xxh3_64(bytes))
    }
}

/// One version of a record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Record {
    /// Which version.
    pub version: Version,
    /// What it holds.
    pub content: Content,
}

impl Record {
    /// This version without its bytes.
    pub fn head(&self) -> Head {
        Head::of(self.version, &self.content)
    }
}

/// A hash of a key's versions up to and including one. It is stored and sent, so its function is part of both formats.
///
/// An owner that was restored from a backup uses version numbers again. Without the chain, its version 3 would be
/// applied on top of a version 2 that it never wrote. The previous fingerprint would not do, since values recur.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Chain(pub u64);

impl Chain {
    /// The chain of this history and one more version. An erasure starts a fresh one, since a hash of the earlier
    /// values would let someone confirm a guess of them.
    #[must_use]
    pub fn then(self, head: Head) -> Self {
        let version = u128::from(head.version.0) << 64 | u128::from(head.fingerprint.0);
        Self(xxh3_64_with_seed(&version.to_le_bytes(), if head.is_erasure() { 0 } else { self.0 }))
    }
}

/// A version with a fingerprint in place of its content. A replica's rules never look into a value, so they work on
/// heads, and its store keeps the bytes once however long they stay parked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Head {
    /// Which version.
    pub version: Version,
    /// The hash of what it holds.
    pub fingerprint: Fingerprint,
    /// The history that ends with it. A version without one, such as another program's, fits any history.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
    /// The mark of the key's last erasure. Repair does not compare it, so a question leaves it out.
    #[serde(skip)]
    pub erased: Option<Version>,
}

impl Head {
    /// The head of a version with this content, and with no chain.
    pub fn of(version: Version, content: &Content) -> Self {
        Self { version, fingerprint: content.fingerprint(), chain: None, erased: None }
    }

    /// Whether an erasure added this version.
    pub fn is_erasure(self) -> bool {
        self.erased == Some(self.version)
    }

    /// Whether this version was written on top of the history `before`. An erasure leaves none to depend on.
    pub fn continues(self, before: Option<Chain>) -> bool {
        self.is_erasure() || before.zip(self.chain).is_none_or(|(before, chain)| before.then(self) == chain)
    }

    /// Whether two stores mean the same version of the same history.
    pub fn matches(self, other: Self) -> bool {
        (self.version, self.fingerprint) == (other.version, other.fingerprint)
            && self.chain.zip(other.chain).is_none_or(|(own, other)| own == other)
    }
}

/// The message that carries a version to replicas: `{"v": 1, "key": "CZQ", "version": 2, "value": {"price": 50}}`, or
/// with `"deleted": true` in place of the value. Its other members are optional.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "WireEvent", into = "WireEvent")]
pub struct Event {
    /// Which record.
    pub key: Key,
    /// The version, and what it holds.
    pub record: Record,
    /// The history that ends with this version.
    pub chain: Option<Chain>,
    /// The mark of the key's last erasure: the version that it added. No value before that one may be kept.
    pub erased: Option<Version>,
    /// Whether the sender no longer has the version before this one.
    pub oldest: bool,
    /// The owner's database.
    pub database: Option<DatabaseId>,
    /// A commit of that database, no earlier than this version's.
    pub mark: Option<Mark>,
}

impl Event {
    /// An event with none of the optional members.
    pub fn of(key: Key, record: Record) -> Self {
        Self { key, record, chain: None, erased: None, oldest: false, database: None, mark: None }
    }

    /// The event as `database` sends it.
    #[must_use]
    pub fn sent_by(self, database: &DatabaseId) -> Self {
        Self { database: Some(database.clone()), ..self }
    }

    /// The version without its bytes.
    pub fn head(&self) -> Head {
        Head { chain: self.chain, erased: self.erased, ..self.record.head() }
    }
}

#[derive(Serialize, Deserialize)]
struct WireEvent {
    v: V1,
    key: Key,
    version: Version,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    value: Option<Json>,
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    deleted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chain: Option<Chain>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    database: Option<DatabaseId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    erased: Option<Version>,
    #[serde(default, skip_serializing_if = "core::ops::Not::not")]
    oldest: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    mark: Option<Mark>,
}

/// `null` is a value, which serde would otherwise read as none.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl From<Event> for WireEvent {
    fn from(event: Event) -> Self {
        let Event { key, record: Record { version, content }, chain, database, erased, oldest, mark } = event;
        let deleted = content == Content::Deleted;
        Self { v: V1, key, version, deleted, value: content.value().cloned(), chain, database, erased, oldest, mark }
    }
}

impl TryFrom<WireEvent> for Event {
    type Error = &'static str;

    fn try_from(
        WireEvent { key, version, value, deleted, chain, database, erased, oldest, mark, .. }: WireEvent,
    ) -> Result<Self, Self::Error> {
        if erased > Some(version) {
            return Err("the event is `erased` by a later version than its own");
        }
        let content = match (value, deleted) {
            (_, true) => Content::Deleted,
            (Some(value), false) => Content::Value(value),
            (None, false) => return Err("the event has no `value`, and is no delete"),
        };
        Ok(Self { key, record: Record { version, content }, chain, database, erased, oldest, mark })
    }
}
