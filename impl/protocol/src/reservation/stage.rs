//! Where an order stands.
//!
//! ```text
//! reserving ──> [held ──>] committing ──> committed ──> returning ──> returned
//!     └───────────┴──────> aborting ────> aborted
//! ```
//!
//! A change takes a held order through `growing` and `shrinking`, and a committed one through `refunding`, and back.
//! Recovery makes an undecided order `doubtful`, from where an operator sends it either way. An operator who aborts an
//! order that has been assigned something makes it `undoing`.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::holdings::Portion;
use super::message::{Decision, Refusal, Vote, clipped};
use crate::{Json, Name, PoolName};

/// Where an order stands, with what is true only there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Its participants are being asked, one after another.
    Reserving(Option<Delay>),
    /// All have said yes, and it waits for its client.
    Held,
    /// It is held, and its participants are being asked for the new lines of a change, one after another.
    Growing(Growth),
    /// It is held, its change is made or refused, and its holds are to have just its lines again.
    Shrinking(Round),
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
    /// It is committed, and a change has taken this much from each of these lines.
    Refunding(Round, BTreeMap<u32, Portion>),
    /// It was committed, and is to be returned.
    Returning(Round),
    /// Every participant has taken back what it had assigned.
    Returned,
    /// The decision is abort.
    Aborting(AbortReason, Round),
    /// An operator has aborted it, and what was assigned to it is to be returned.
    Undoing(AbortReason, Round),
    /// No participant holds anything for it, or ever will.
    Aborted(AbortReason),
}

/// How far the holds have grown for a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Growth {
    /// Those that have said yes.
    pub votes: BTreeMap<Name, Vote>,
    /// Those that have yet to, in reserving order. The first is being asked.
    pub asks: Vec<Name>,
    /// Why that one has not voted.
    pub delay: Option<Delay>,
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
            Self::Growing(_) => Standing::Growing,
            Self::Shrinking(_) => Standing::Shrinking,
            Self::Doubtful { .. } => Standing::Doubtful,
            Self::Committing(_) => Standing::Committing,
            Self::Committed => Standing::Committed,
            Self::Refunding(..) => Standing::Refunding,
            Self::Returning(_) => Standing::Returning,
            Self::Returned => Standing::Returned,
            Self::Aborting(..) => Standing::Aborting,
            Self::Undoing(..) => Standing::Undoing,
            Self::Aborted(_) => Standing::Aborted,
        }
    }

    /// The `state` that a client reads.
    pub fn phase(&self) -> Phase {
        match self {
            Self::Reserving(_) | Self::Doubtful { was_held: false, .. } => Phase::Reserving,
            Self::Held | Self::Growing(_) | Self::Shrinking(_) | Self::Doubtful { was_held: true, .. } => Phase::Held,
            Self::Committing(_) => Phase::Committing,
            Self::Committed | Self::Refunding(..) | Self::Returning(_) | Self::Returned => Phase::Committed,
            Self::Aborting(..) | Self::Undoing(..) => Phase::Aborting,
            Self::Aborted(_) => Phase::Aborted,
        }
    }

    /// Why the order is aborted, if it is.
    pub fn reason(&self) -> Option<&AbortReason> {
        let (Self::Aborting(reason, _) | Self::Undoing(reason, _) | Self::Aborted(reason)) = self else { return None };
        Some(reason)
    }

    /// The decision that is on its way, if one is.
    pub fn round(&self) -> Option<&Round> {
        match self {
            Self::Shrinking(round) | Self::Committing(round) | Self::Refunding(round, _) => Some(round),
            Self::Returning(round) | Self::Aborting(_, round) | Self::Undoing(_, round) => Some(round),
            _ => None,
        }
    }

    pub(super) fn round_mut(&mut self) -> Option<&mut Round> {
        match self {
            Self::Shrinking(round) | Self::Committing(round) | Self::Refunding(round, _) => Some(round),
            Self::Returning(round) | Self::Aborting(_, round) | Self::Undoing(_, round) => Some(round),
            _ => None,
        }
    }

    /// Why the participant whose turn it is has not voted.
    pub fn delay(&self) -> Option<&Delay> {
        let (Self::Reserving(delay) | Self::Growing(Growth { delay, .. })) = self else { return None };
        delay.as_ref()
    }

    pub(super) fn set_delay(&mut self, noted: Option<Delay>) {
        if let Self::Reserving(delay) | Self::Growing(Growth { delay, .. }) = self {
            *delay = noted;
        }
    }

    /// Whether the participant whose turn it is has answered `pending`.
    pub fn is_pending(&self) -> bool {
        matches!(self.delay(), Some(Delay::Pending(..)))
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
            _ if self.round().is_none_or(|round| !round.waits_for.is_empty()) => self,
            Self::Shrinking(_) => Self::Held,
            Self::Committing(_) | Self::Refunding(..) => Self::Committed,
            Self::Aborting(reason, _) | Self::Undoing(reason, _) => Self::Aborted(reason),
            _ => Self::Returned,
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
        /// See [`Stage::Growing`].
        Growing = "growing",
        /// See [`Stage::Shrinking`].
        Shrinking = "shrinking",
        /// See [`Stage::Doubtful`].
        Doubtful = "doubtful",
        /// See [`Stage::Committing`].
        Committing = "committing",
        /// See [`Stage::Committed`].
        Committed = "committed",
        /// See [`Stage::Refunding`].
        Refunding = "refunding",
        /// See [`Stage::Returning`].
        Returning = "returning",
        /// See [`Stage::Returned`].
        Returned = "returned",
        /// See [`Stage::Aborting`].
        Aborting = "aborting",
        /// See [`Stage::Undoing`].
        Undoing = "undoing",
        /// See [`Stage::Aborted`].
        Aborted = "aborted",
    }
}

impl Standing {
    /// The decision, once there is one.
    pub const fn decision(self) -> Option<Decision> {
        match self {
            Self::Absent | Self::Reserving | Self::Held | Self::Growing | Self::Shrinking | Self::Doubtful => None,
            Self::Committing | Self::Committed | Self::Refunding | Self::Returning | Self::Returned => {
                Some(Decision::Commit)
            }
            Self::Aborting | Self::Undoing | Self::Aborted => Some(Decision::Abort),
        }
    }

    /// Whether the whole order is returned, or is to be.
    pub const fn has_return(self) -> bool {
        matches!(self, Self::Returning | Self::Returned)
    }

    /// Whether a change is under way.
    pub const fn is_changing(self) -> bool {
        matches!(self, Self::Growing | Self::Shrinking | Self::Refunding)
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
        /// A participant has kept what it should have taken back.
        Refused = "refused",
    }
}

/// Why an order is aborted, or a change refused.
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

impl AbortReason {
    /// What a client is told of a participant's no.
    pub(super) fn of(participant: &Name, refusal: &Refusal) -> Self {
        match refusal.clone() {
            Refusal { pool, reason: None, detail, .. } => AbortCode::SoldOut.at(participant, pool, detail),
            Refusal { pool, reason, .. } => AbortCode::Refused.at(participant, pool, reason),
        }
    }

    pub(super) fn lapsed(participant: &Name) -> Self {
        AbortCode::Expired.at(participant, None, Some("its yes had lapsed when it came".into()))
    }

    pub(super) fn lost(participant: &Name) -> Self {
        AbortCode::Refused.at(participant, None, Some("it no longer holds the order".into()))
    }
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

/// Why a request has brought no vote. It decides nothing, and explains a deadline that passes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delay {
    /// The participant has not answered.
    Silent(Silence),
    /// It has answered `pending`, with this for the client.
    Pending(Name, Option<Json>),
}

impl Delay {
    /// Why an order expires that has waited so.
    pub fn expiry(&self) -> AbortReason {
        let (participant, detail) = match self {
            Self::Silent(Silence { participant, failure }) => {
                (participant, failure.as_deref().unwrap_or("it had not answered by the deadline"))
            }
            Self::Pending(participant, _) => (participant, "its answer was still pending at the deadline"),
        };
        AbortCode::Expired.at(participant, None, Some(detail.into()))
    }
}

/// A request that has brought no answer.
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
}
