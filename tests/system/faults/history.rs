//! What clients asked, and what they were told.

use std::collections::BTreeMap;
use std::time::Instant;

use inlockstep_protocol::reservation::{Decision, Phase};
use serde_json::Value;

#[derive(Default)]
pub struct History {
    /// Whether the services prune, and the clients erase.
    pub forgets: bool,
    /// Each key with the version of an erasure.
    pub erasures: Vec<(String, u64)>,
    pub writes: Vec<Write>,
    pub reads: Vec<Read>,
    pub orders: BTreeMap<String, OrderHistory>,
    /// Answers that the interface does not allow, whatever has failed.
    pub surprises: Vec<String>,
}

impl History {
    pub fn merge(&mut self, other: Self) {
        self.erasures.extend(other.erasures);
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

impl Fate {
    pub fn version(self) -> Option<u64> {
        if let Self::Acknowledged(version) = self { Some(version) } else { None }
    }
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
    /// When the client first saw it committed, and with which lines. There are none if it was pruned by then.
    pub committed: Option<(Instant, Value)>,
    /// By participant.
    pub returns: BTreeMap<&'static str, Return>,
    /// Whether its client returns it at the coordinator, and not at each participant.
    pub returns_whole: bool,
    /// Whether the judge found only its tombstone.
    pub is_pruned: bool,
    /// The latest deadline that an extension was answered with.
    pub extended_to: Option<String>,
}

impl OrderHistory {
    pub fn lines(&self) -> Option<&Value> {
        self.committed.as_ref().map(|(_, lines)| lines).filter(|lines| lines[0].is_object())
    }
}

pub struct Return {
    pub first_sent: Instant,
    pub status: Option<u16>,
}
