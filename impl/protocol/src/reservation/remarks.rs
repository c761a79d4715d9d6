//! What the coordinator stores about an order beyond its two-phase commit.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::string::String;
use core::ops::Not;

use serde::{Deserialize, Serialize};

use super::retention::Tombstone;
use super::{Amounts, Extras, Order};
use crate::{Json, Name};

/// What an [`Order`] cannot say of itself. Most orders have the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Remarks {
    /// Why it was aborted, where its [`Reason`](super::Reason) only comes close.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// Whether a restore may have lost its decision. Invariant: only while it is undecided.
    #[serde(skip_serializing_if = "Not::not")]
    pub doubtful: bool,
    /// The participants that cannot follow its decision. Invariant: none of them is done.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub contradicted_by: BTreeSet<Name>,
    /// Whether an operator has ended it in spite of such a participant. Its holds may then disagree with it for good.
    #[serde(skip_serializing_if = "Not::not")]
    pub overruled: bool,
    /// Whether its terms were lost, and are made up of its holds.
    #[serde(skip_serializing_if = "Not::not")]
    pub rebuilt: bool,
    /// The participants whose stores its recovery could not read. Their units may be unknown.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unread: BTreeSet<Name>,
    /// What the participant that refused it has said of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Why the participant that it last asked to reserve has not voted. This explains a deadline that passes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub silence: Option<Silence>,
    /// Once it is to be returned, the participants that have yet to answer that. Invariant: only while it is committed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreturned: Option<BTreeSet<Name>>,
    /// Whether its client's and its participants' values are erased.
    #[serde(skip_serializing_if = "Not::not")]
    pub erased: bool,
    /// What is left of its terms, once it is pruned. A store keeps such orders apart, so serde skips this.
    #[serde(skip)]
    pub pruned: Option<Tombstone>,
    /// The amounts and data of its lines. A store keeps users' values apart, so serde skips these.
    #[serde(skip)]
    pub extras: Extras,
    /// The data of each yes that had any. Serde skips these too.
    #[serde(skip)]
    pub answers: BTreeMap<Name, Json>,
}

/// A reserve that has brought no vote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Silence {
    /// Who was asked.
    pub participant: Name,
    /// How the last try failed. There is none while the participant is only slow.
    pub failure: Option<String>,
}

impl Silence {
    /// The silence of this participant.
    pub fn new(participant: Name, failure: Option<&str>) -> Self {
        Self { participant, failure: failure.map(super::extras::clipped) }
    }
}

named! {
    /// How far the return of a committed order has come.
    #[non_exhaustive]
    pub enum ReturnState {
        /// It is decided, and some participant has yet to answer it.
        Returning = "returning",
        /// Every participant has taken back what it had assigned.
        Returned = "returned",
    }
}

impl Remarks {
    /// How far the order's return has come, if it has one.
    pub fn return_state(&self) -> Option<ReturnState> {
        let state =
            |names: &BTreeSet<Name>| if names.is_empty() { ReturnState::Returned } else { ReturnState::Returning };
        self.unreturned.as_ref().map(state)
    }

    /// Whether some participant has yet to answer the order's return.
    pub fn is_returning(&self) -> bool {
        self.return_state() == Some(ReturnState::Returning)
    }

    /// The participants whose answer `order` needs to go on, or to end its return.
    pub fn waits_for<'a>(&'a self, order: &'a Order) -> impl Iterator<Item = &'a Name> {
        order.waits_for().chain(self.unreturned.iter().flatten())
    }

    /// The participants that stand in the way of a return: those of `order` that are not `able` to take one, and those
    /// whose lines its recovery may have lost.
    pub fn cannot_return<'a>(&'a self, order: &'a Order, able: &'a BTreeSet<Name>) -> impl Iterator<Item = &'a Name> {
        let unable = order.parts.iter().map(|part| &part.participant).filter(|name| !able.contains(*name));
        unable.chain(self.unread.iter().filter(|_| self.rebuilt))
    }

    /// The extras of `order`'s lines at one participant.
    pub fn extras_at(&self, order: &Order, participant: &Name) -> Extras {
        order.placement.as_ref().map_or_else(Extras::default, |it| self.extras.at(&it.terms, participant))
    }

    /// The amounts that `order` asks of one participant.
    pub fn amounts_at(&self, order: &Order, participant: &Name) -> Amounts {
        self.extras_at(order, participant).amounts()
    }
}

named! {
    /// A cause of an abort that has no [`Reason`](super::Reason) of its own.
    #[non_exhaustive]
    pub enum Cause {
        /// A participant said yes with other units or amounts than it was asked for. The reason is that participant's refusal.
        BadAnswer = "bad-answer",
        /// A participant said no, and gave a reason. The reason is that participant's refusal.
        Refused = "refused",
        /// An operator resolved the order. The reason is a cancel.
        Resolved = "resolved",
        /// Recovery found the order released, and no store knows why. The reason is a cancel.
        Recovered = "recovered",
    }
}
