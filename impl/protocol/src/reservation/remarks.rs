//! What the coordinator stores about the few orders that something out of the ordinary has happened to.

use alloc::collections::BTreeSet;
use core::ops::Not;

use serde::{Deserialize, Serialize};

use crate::Name;

/// What an [`Order`](super::Order) cannot say of itself. Most orders have the default.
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
}

named! {
    /// A cause of an abort that has no [`Reason`](super::Reason) of its own.
    #[non_exhaustive]
    pub enum Cause {
        /// A participant said yes with other units than it was asked for. The reason is that participant's refusal.
        BadAnswer = "bad-answer",
        /// An operator resolved the order. The reason is a cancel.
        Resolved = "resolved",
        /// Recovery found the order released, and no store knows why. The reason is a cancel.
        Recovered = "recovered",
    }
}
