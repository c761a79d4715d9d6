//! Versions of a record, and the event that carries one.

use core::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use xxhash_rust::xxh3::xxh3_64;

use super::chained::{self, Chain};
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

/// A version with a fingerprint in place of its content. A replica's rules never look into a value, so they work on
/// heads, and its store keeps the bytes once however long they stay parked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Head {
    /// Which version.
    pub version: Version,
    /// The hash of what it holds.
    pub fingerprint: Fingerprint,
}

impl Head {
    /// The head of a version with this content.
    pub fn of(version: Version, content: &Content) -> Self {
        Self { version, fingerprint: content.fingerprint() }
    }
}

/// The message that carries a version to replicas: `{"v": 1, "key": "CZQ", "version": 2, "value": {"price": 50}}`, or
/// with `"deleted": true` in place of the value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "WireEvent", into = "WireEvent")]
pub struct Event {
    /// Which record.
    pub key: Key,
    /// The version, and what it holds.
    pub record: Record,
}

#[derive(Serialize, Deserialize)]
pub(super) struct WireEvent {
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
}

/// `null` is a value, which serde would otherwise read as none.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(deserializer).map(Some)
}

impl From<chained::Event> for WireEvent {
    fn from(event: chained::Event) -> Self {
        let chained::Event { key, record: Record { version, content }, chain, database, erased, oldest } = event;
        let deleted = content == Content::Deleted;
        Self { v: V1, key, version, deleted, value: content.value().cloned(), chain, database, erased, oldest }
    }
}

impl TryFrom<WireEvent> for chained::Event {
    type Error = &'static str;

    fn try_from(
        WireEvent { key, version, value, deleted, chain, database, erased, oldest, .. }: WireEvent,
    ) -> Result<Self, Self::Error> {
        let content = match (value, deleted) {
            (_, true) => Content::Deleted,
            (Some(value), false) => Content::Value(value),
            (None, false) => return Err("the event has no `value`, and is no delete"),
        };
        Ok(Self { key, record: Record { version, content }, chain, database, erased, oldest })
    }
}

impl From<Event> for WireEvent {
    fn from(event: Event) -> Self {
        chained::Event::from(event).into()
    }
}

impl TryFrom<WireEvent> for Event {
    type Error = &'static str;

    fn try_from(wire: WireEvent) -> Result<Self, Self::Error> {
        chained::Event::try_from(wire).map(Self::from)
    }
}
