//! Where messages travel on NATS, and the version that each carries.
//!
//! Every message is a JSON object, and its readers ignore members that they do not know. Subjects are made of
//! [`Name`]s alone, so users' text never reaches one.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::Name;

/// The member `"v": 1` of every message. It changes only where an older reader would misread a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct V1;

impl TryFrom<u32> for V1 {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            1 => Ok(Self),
            other => Err(format!("the message has version {other}, and this release reads version 1")),
        }
    }
}

impl From<V1> for u32 {
    fn from(_: V1) -> Self {
        1
    }
}

impl JsonSchema for V1 {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "V1".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"const": 1})
    }
}

/// Several requests, or several replies, as one message. Only a peer that sends [marks](crate::marks) is given one.
#[derive(Debug, Serialize)]
pub struct Batch<'a, M> {
    v: V1,
    batch: &'a [M],
}

impl<'a, M> Batch<'a, M> {
    /// A batch of these messages, which count in this order.
    pub fn of(batch: &'a [M]) -> Self {
        Self { v: V1, batch }
    }
}

/// Whether this is the JSON of a [`Batch`]. No other message begins so.
pub(crate) fn is_batch(json: &[u8]) -> bool {
    json.starts_with(br#"{"v":1,"batch":"#)
}

/// The stream of a collection's events. No name has a `~`, so no two pairs of names share a stream.
pub fn events_stream(namespace: &Name, collection: &Name) -> String {
    format!("{namespace}~{collection}")
}

/// Where an owner publishes a collection's [`Event`](crate::replication::Event)s.
pub fn events_subject(namespace: &Name, collection: &Name) -> String {
    format!("{namespace}.events.{collection}")
}

/// Where an owner answers each repair [`Question`](crate::replication::repair::Question).
pub fn repair_subject(namespace: &Name, collection: &Name) -> String {
    format!("{namespace}.repair.{collection}")
}

/// Where a participant answers each [`Request`](crate::reservation::Request).
pub fn participant_subject(namespace: &Name, participant: &Name) -> String {
    format!("{namespace}.participant.{participant}")
}

/// Where the coordinator answers each [`Inquiry`](crate::reservation::Inquiry).
pub fn coordinator_subject(namespace: &Name) -> String {
    format!("{namespace}.coordinator")
}

/// Where the running instances of a service say which database they use.
pub fn identity_subject(namespace: &Name, service: &Name) -> String {
    format!("{namespace}.identity.{service}")
}
