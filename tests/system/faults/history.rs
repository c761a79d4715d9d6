//! What clients asked, and what they were told.

use std::collections::BTreeMap;
use std::time::Instant;

use inlockstep_protocol::reservation::{Decision, Phase};
use serde_json::Value;

#[derive(Default)]
pub struct History {
    pub writes: Vec<Write>,
    pub reads: Vec<Read>,
    pub orders: BTreeMap<String, OrderHistory>,
    /// Answers that the interface does not allow, whatever has failed.
    pub surprises: Vec<String>,
}

impl History {
    pub fn merge(&mut self, other: Self) {
        self.writes.extend(other.writes);
        self.reads.extend(other.reads);
        self.orders.extend(other.orders);
        self.surprises.extend(other.surprises);
    }
}

pub struct Write {
    pub key: String,
    /// No two writes have the same value. `None` is a delete.
    pub value: Option<Value>,
    /// The version in `If-Match`.
    pub condition: Option<u64>,
    /// The highest version of the key that any client had been told of when this write began.
    pub known: u64,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Acknowledged(u64),
    Refused,
    /// No answer came, or a 503: a commit that reports an error may have happened.
    Unknown,
}

/// A version that the replica showed.
pub struct Read {
    pub key: String,
    pub version: u64,
    pub value: Value,
}

#[derive(Default)]
pub struct OrderHistory {
    pub request: Value,
    /// The last state that the client saw. With one, the order is acknowledged.
    pub phase: Option<Phase>,
    /// Every decision that an answer stated or implied.
    pub decisions: Vec<Decision>,
    /// When the client first saw it committed, and with which lines.
    pub committed: Option<(Instant, Value)>,
    /// By participant.
    pub returns: BTreeMap<&'static str, Return>,
    /// Whether its client returns it at the coordinator, and not at each participant.
    pub returns_whole: bool,
    /// The latest deadline that an extension was answered with.
    pub extended_to: Option<String>,
}

pub struct Return {
    pub first_sent: Instant,
    pub status: Option<u16>,
}
