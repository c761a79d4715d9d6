//! What the coordinator stores about an order.

use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Line, Placement, Want};
use crate::{Name, PoolName, Time, UnitId};

named! {
    /// Where an order stands: `reserving -> [held ->] committing -> committed`, or from either of the first two to
    /// `aborting -> aborted`.
    pub enum Phase {
        /// Its participants are being asked, one after another.
        Reserving = "reserving",
        /// All have said yes, and it waits for its client.
        Held = "held",
        /// The decision is commit, and some participant has yet to answer it.
        Committing = "committing",
        /// Every participant has assigned its units.
        Committed = "committed",
        /// The decision is abort, and some participant has yet to answer it.
        Aborting = "aborting",
        /// No participant holds anything for it, or ever will.
        Aborted = "aborted",
    }
}

named! {
    /// The coordinator's decision.
    pub enum Decision {
        /// The order gets all of its units.
        Commit = "commit",
        /// It gets none.
        Abort = "abort",
    }
}

impl Phase {
    /// The decision, once there is one.
    pub const fn decision(self) -> Option<Decision> {
        match self {
            Self::Reserving | Self::Held => None,
            Self::Committing | Self::Committed => Some(Decision::Commit),
            Self::Aborting | Self::Aborted => Some(Decision::Abort),
        }
    }

    /// Whether nothing is left to do.
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Committed | Self::Aborted)
    }
}

/// Why an order was aborted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "code", rename_all = "kebab-case")]
pub enum Reason {
    /// A participant refused.
    SoldOut {
        /// Which one.
        participant: Name,
        /// The pool that lacked units, if it named one.
        pool: Option<PoolName>,
    },
    /// It was undecided at its deadline.
    Expired,
    /// Its client or an operator cancelled it.
    Cancelled,
}

/// How far one participant has come with an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Part {
    /// Which participant.
    pub participant: Name,
    /// The units of each of its lines, once it has said yes.
    pub units: Option<Vec<Vec<UnitId>>>,
    /// Whether it has answered the decision.
    pub done: bool,
}

/// An order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Order {
    /// What was ordered. There is none while a cancel has overtaken its order.
    pub placement: Option<Arc<Placement>>,
    /// Where it stands.
    pub phase: Phase,
    /// Invariant: there is one exactly when the decision is abort, unless the order is [pruned](super::retention).
    pub reason: Option<Reason>,
    /// Its participants, in reserving order.
    pub parts: Vec<Part>,
    /// When it was first stored.
    pub created_at: Time,
    /// From when it is aborted, if still undecided.
    pub expires_at: Time,
}

impl Order {
    /// The participants whose answer the order needs to go on.
    pub fn waits_for(&self) -> impl Iterator<Item = &Name> {
        let next_to_vote = self.parts.iter().position(|part| part.units.is_none());
        let parts = self.parts.iter().enumerate().filter(move |(index, part)| match self.phase {
            Phase::Reserving => Some(*index) == next_to_vote,
            Phase::Committing | Phase::Aborting => !part.done,
            Phase::Held | Phase::Committed | Phase::Aborted => false,
        });
        parts.map(|(_, part)| &part.participant)
    }

    /// What the order asks of one participant.
    pub(super) fn wants(&self, participant: &Name) -> Vec<Want> {
        self.placement.as_ref().map_or_else(Vec::new, |placement| placement.terms.wants(participant))
    }

    /// Each line, with the units that it has. An aborted order has none.
    pub fn lines(&self) -> impl Iterator<Item = (&Line, &[UnitId])> {
        let lines = self.placement.as_deref().map_or(&[][..], |placement| &placement.terms.lines);
        lines.iter().enumerate().map(move |(index, line)| {
            let place = lines[..index].iter().filter(|earlier| earlier.participant == line.participant).count();
            let part = self.parts.iter().find(|part| part.participant == line.participant);
            let units = part.and_then(|part| part.units.as_ref()?.get(place));
            (line, units.map_or(&[][..], Vec::as_slice))
        })
    }
}
