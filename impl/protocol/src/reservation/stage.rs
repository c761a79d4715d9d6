//! Where an order stands.
//!
//! ```text
//! reserving ──> [held ──>] committing ──> committed ──> returning ──> returned
//!     └───────────┴──────> aborting ────> aborted
//! ```
//!
//! Recovery makes an undecided order `doubtful`, from where an operator sends it either way.

use alloc::collections::BTreeSet;
use alloc::string::String;
use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::message::{Decision, clipped};
use crate::{Name, PoolName};

/// Where an order stands, with what is true only there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Its participants are being asked, one after another. The one whose turn it is may have been silent.
    Reserving(Option<Silence>),
    /// All have said yes, and it waits for its client.
    Held,
    /// A restore may have lost its decision, so only an operator ends it.
    Doubtful {
        /// Whether the backup had it as held.
        was_held: bool,
        /// The participants whose stores recovery could not read, and which may have said yes.
        unread: BTreeSet<Name>,
    },
    /// The decision is commit.
    Committing(Round),
    /// Every participant has assigned its units.
    Committed,
    /// It was committed, and is to be returned.
    Returning(Round),
    /// Every participant has taken back what it had assigned.
    Returned,
    /// The decision is abort.
    Aborting(AbortReason, Round),
    /// No participant holds anything for it, or ever will.
    Aborted(AbortReason),
}

/// A decision on its way to the participants.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Round {
    /// Those that have yet to follow it, in reserving order.
    pub waits_for: Vec<Name>,
    /// Those of them that have answered that they cannot.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub contradicted_by: BTreeSet<Name>,
}

impl Round {
    /// The round of these participants.
    pub fn of<'a>(participants: impl Iterator<Item = &'a Name>) -> Self {
        Self { waits_for: participants.cloned().collect(), contradicted_by: BTreeSet::new() }
    }

    /// The participants that have given no answer at all.
    pub fn silent(&self) -> impl Iterator<Item = &Name> {
        self.waits_for.iter().filter(|name| !self.contradicted_by.contains(*name))
    }
}

impl Stage {
    /// The stage without its data.
    pub fn standing(&self) -> Standing {
        match self {
            Self::Reserving(_) => Standing::Reserving,
            Self::Held => Standing::Held,
            Self::Doubtful { .. } => Standing::Doubtful,
            Self::Committing(_) => Standing::Committing,
            Self::Committed => Standing::Committed,
            Self::Returning(_) => Standing::Returning,
            Self::Returned => Standing::Returned,
            Self::Aborting(..) => Standing::Aborting,
            Self::Aborted(_) => Standing::Aborted,
        }
    }

    /// The `state` that a client reads.
    pub fn phase(&self) -> Phase {
        match self {
            Self::Reserving(_) | Self::Doubtful { was_held: false, .. } => Phase::Reserving,
            Self::Held | Self::Doubtful { was_held: true, .. } => Phase::Held,
            Self::Committing(_) => Phase::Committing,
            Self::Committed | Self::Returning(_) | Self::Returned => Phase::Committed,
            Self::Aborting(..) => Phase::Aborting,
            Self::Aborted(_) => Phase::Aborted,
        }
    }

    /// Why the order is aborted, if it is.
    pub fn reason(&self) -> Option<&AbortReason> {
        let (Self::Aborting(reason, _) | Self::Aborted(reason)) = self else { return None };
        Some(reason)
    }

    /// The decision that is on its way, if one is.
    pub fn round(&self) -> Option<&Round> {
        let (Self::Committing(round) | Self::Returning(round) | Self::Aborting(_, round)) = self else { return None };
        Some(round)
    }

    pub(super) fn round_mut(&mut self) -> Option<&mut Round> {
        let (Self::Committing(round) | Self::Returning(round) | Self::Aborting(_, round)) = self else { return None };
        Some(round)
    }

    /// Whether a participant cannot follow the decision.
    pub fn is_contradicted(&self) -> bool {
        self.round().is_some_and(|round| !round.contradicted_by.is_empty())
    }

    /// Why only an operator can end the order, if that is so.
    pub fn dispute(&self) -> Option<Dispute> {
        let is_doubtful = matches!(self, Self::Doubtful { .. });
        is_doubtful.then_some(Dispute::Doubtful).or(self.is_contradicted().then_some(Dispute::Contradicted))
    }

    /// The stage that follows if the round waits for nobody, and else the same.
    pub(super) fn or_finished(self) -> Self {
        match self {
            Self::Committing(round) if round.waits_for.is_empty() => Self::Committed,
            Self::Returning(round) if round.waits_for.is_empty() => Self::Returned,
            Self::Aborting(reason, round) if round.waits_for.is_empty() => Self::Aborted(reason),
            unfinished => unfinished,
        }
    }
}

named! {
    /// Why an order waits for an operator.
    pub enum Dispute {
        /// A restore may have lost its decision.
        Doubtful = "doubtful",
        /// A participant cannot follow its decision.
        Contradicted = "contradicted",
    }
}

named! {
    /// The name of a [`Stage`], as in the first column of the coordinator's table.
    pub enum Standing {
        /// The coordinator has no such order.
        Absent = "none",
        /// See [`Stage::Reserving`].
        Reserving = "reserving",
        /// See [`Stage::Held`].
        Held = "held",
        /// See [`Stage::Doubtful`].
        Doubtful = "doubtful",
        /// See [`Stage::Committing`].
        Committing = "committing",
        /// See [`Stage::Committed`].
        Committed = "committed",
        /// See [`Stage::Returning`].
        Returning = "returning",
        /// See [`Stage::Returned`].
        Returned = "returned",
        /// See [`Stage::Aborting`].
        Aborting = "aborting",
        /// See [`Stage::Aborted`].
        Aborted = "aborted",
    }
}

impl Standing {
    /// The decision, once there is one.
    pub const fn decision(self) -> Option<Decision> {
        match self {
            Self::Absent | Self::Reserving | Self::Held | Self::Doubtful => None,
            Self::Committing | Self::Committed | Self::Returning | Self::Returned => Some(Decision::Commit),
            Self::Aborting | Self::Aborted => Some(Decision::Abort),
        }
    }

    /// The `return` that a client reads.
    pub const fn return_state(self) -> Option<ReturnState> {
        match self {
            Self::Returning => Some(ReturnState::Returning),
            Self::Returned => Some(ReturnState::Returned),
            Self::Absent | Self::Reserving | Self::Held | Self::Doubtful => None,
            Self::Committing | Self::Committed | Self::Aborting | Self::Aborted => None,
        }
    }

    /// Whether nothing is left to do.
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Committed | Self::Returned | Self::Aborted)
    }
}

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

impl Phase {
    /// The decision, once there is one.
    pub const fn decision(self) -> Option<Decision> {
        match self {
            Self::Reserving | Self::Held => None,
            Self::Committing | Self::Committed => Some(Decision::Commit),
            Self::Aborting | Self::Aborted => Some(Decision::Abort),
        }
    }

    /// Whether every participant has followed the decision.
    pub const fn is_final(self) -> bool {
        matches!(self, Self::Committed | Self::Aborted)
    }
}

named! {
    /// How far the return of a committed order has come.
    pub enum ReturnState {
        /// It is decided, and some participant has yet to answer it.
        Returning = "returning",
        /// Every participant has taken back what it had assigned.
        Returned = "returned",
    }
}

/// Why an order is aborted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct AbortReason {
    /// What has happened.
    pub code: AbortCode,
    /// The participant that refused or gave a bad answer, or the one over HTTP that had not voted at the deadline.
    pub participant: Option<Name>,
    /// The pool that lacked units.
    pub pool: Option<PoolName>,
    /// What the participant has said, or how the call to it has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

named! {
    /// What has aborted an order.
    #[schemars(inline)]
    pub enum AbortCode {
        /// A participant lacks the stock.
        SoldOut = "sold-out",
        /// A participant said no, and gave a reason.
        Refused = "refused",
        /// It was undecided at its deadline.
        Expired = "expired",
        /// Its client or an operator cancelled it.
        Cancelled = "cancelled",
        /// A participant said yes with other units or amounts than it was asked for.
        BadAnswer = "bad-answer",
        /// An operator resolved it.
        Resolved = "resolved",
        /// Recovery found it released, and no store knows why.
        Recovered = "recovered",
    }
}

impl AbortCode {
    /// The reason that names nobody.
    pub const fn alone(self) -> AbortReason {
        AbortReason { code: self, participant: None, pool: None, detail: None }
    }

    /// The reason that names a participant.
    pub fn at(self, participant: &Name, pool: Option<PoolName>, detail: Option<String>) -> AbortReason {
        AbortReason { code: self, participant: Some(participant.clone()), pool, detail }
    }
}

/// A reserve that has brought no vote. It decides nothing, and explains a deadline that passes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Silence {
    /// Who was asked.
    pub participant: Name,
    /// How the last try failed. There is none while the participant is only slow.
    pub failure: Option<String>,
}

impl Silence {
    /// The silence of this participant.
    pub fn new(participant: Name, failure: Option<&str>) -> Self {
        Self { participant, failure: failure.map(clipped) }
    }

    /// Why an order expires whose participant has stayed silent.
    pub fn expiry(&self) -> AbortReason {
        let detail = self.failure.as_deref().unwrap_or("it had not answered by the deadline");
        AbortCode::Expired.at(&self.participant, None, Some(detail.into()))
    }
}
