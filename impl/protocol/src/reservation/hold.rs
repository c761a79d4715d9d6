//! What a participant stores about an order.
//!
//! ```text
//! none ──> held ──> assigned ──> returned
//!   └───────┴─────> released
//! ```

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::holdings::{Holdings, Portion, Reduction, is_default};
use super::message::{Decision, Item, Vote, named_by};
use super::stock::Grant;
use crate::{DatabaseId, Name, PoolName, UnitId};

/// A participant's record of an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hold {
    /// The database of the coordinator whose order this is.
    pub coordinator: DatabaseId,
    /// All of the order's participants, as of the last message that changed the hold. A tombstone has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub participants: Vec<Name>,
    /// Where it stands.
    pub stage: HoldStage,
    /// The revision of the latest change that it has answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: u32,
    /// The changes that have taken from it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reductions: Vec<Reduction>,
    /// While it is held: the pool that could not serve that change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmet: Option<PoolName>,
    /// Whether the coordinator has yet to hear of a return that was made here.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unreported: bool,
}

/// Where an order stands at a participant, with one grant for each of its lines.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HoldStage {
    /// These wait for the coordinator's decision.
    Held(Vec<Grant>),
    /// The order has these, or some of them still.
    Assigned(Vec<Grant>),
    /// It had these, and has given all of them back.
    Returned(Vec<Grant>, Returner),
    /// It has nothing, and never will. The pool that could not serve it is kept, for a repeated reserve.
    Released(Option<PoolName>),
    /// The tombstone of a returned hold.
    PrunedReturned(Returner),
    /// The tombstone of a released hold.
    PrunedReleased,
}

/// Who has returned an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returner {
    /// Clients, piece by piece: at the participant, or by changes.
    Client,
    /// The coordinator, at all participants. A restore may make it forget that.
    Coordinator,
}

named! {
    /// Where an order stands at a participant: `held -> assigned -> returned`, or from nothing or `held` to `released`.
    pub enum HoldState {
        /// Its units wait for the coordinator's decision.
        Held = "held",
        /// It has its units.
        Assigned = "assigned",
        /// It had its units, and has given all of them back.
        Returned = "returned",
        /// It has no units, and never will. This is remembered, so that a late reserve takes nothing.
        Released = "released",
    }
}

impl Hold {
    /// A hold that has had no change, and no return.
    pub const fn new(coordinator: DatabaseId, stage: HoldStage) -> Self {
        Self {
            coordinator,
            participants: Vec::new(),
            stage,
            revision: 0,
            reductions: Vec::new(),
            unmet: None,
            unreported: false,
        }
    }

    /// The name of its stage. A tombstone has that of the hold that it was.
    pub fn state(&self) -> HoldState {
        match self.stage {
            HoldStage::Held(_) => HoldState::Held,
            HoldStage::Assigned(_) => HoldState::Assigned,
            HoldStage::Returned(..) | HoldStage::PrunedReturned(_) => HoldState::Returned,
            HoldStage::Released(_) | HoldStage::PrunedReleased => HoldState::Released,
        }
    }

    /// The decision that it has followed.
    pub fn decision(&self) -> Option<Decision> {
        match self.state() {
            HoldState::Held => None,
            HoldState::Assigned | HoldState::Returned => Some(Decision::Commit),
            HoldState::Released => Some(Decision::Abort),
        }
    }

    /// Whether it is a tombstone.
    pub fn is_pruned(&self) -> bool {
        matches!(self.stage, HoldStage::PrunedReturned(_) | HoldStage::PrunedReleased)
    }

    /// Whether the coordinator has returned the order.
    pub fn is_recalled(&self) -> bool {
        use HoldStage::{PrunedReturned, Returned};
        matches!(self.stage, Returned(_, Returner::Coordinator) | PrunedReturned(Returner::Coordinator))
    }

    /// The pool that could not serve its reserve.
    pub fn lacked(&self) -> Option<&PoolName> {
        if let HoldStage::Released(pool) = &self.stage { pool.as_ref() } else { None }
    }

    /// What it was granted, with what has come back.
    pub fn grants(&self) -> &[Grant] {
        match &self.stage {
            HoldStage::Held(grants) | HoldStage::Assigned(grants) | HoldStage::Returned(grants, _) => grants,
            HoldStage::Released(_) | HoldStage::PrunedReturned(_) | HoldStage::PrunedReleased => &[],
        }
    }

    /// The units that the order has now.
    pub fn units(&self) -> impl Iterator<Item = (&PoolName, &UnitId)> {
        self.grants().iter().flat_map(|grant| grant.kept_units().map(|unit| (grant.pool(), unit)))
    }

    /// All that the order has now.
    pub fn holdings(&self) -> Holdings {
        self.grants().iter().map(|grant| (grant.pool(), grant.kept())).collect()
    }

    /// Whether it has had no change, and has given nothing back by itself.
    pub fn is_as_reserved(&self) -> bool {
        let is_whole = self.state() != HoldState::Returned && self.grants().iter().all(Grant::is_whole);
        self.revision == 0 && (self.is_recalled() || is_whole)
    }

    /// The yes that it was made with, or last changed with while it was held.
    pub fn vote(&self) -> Vote {
        let grants = self.grants().iter();
        let vote = Vote::new(grants.clone().map(|grant| grant.units().into()).collect(), grants.map(Grant::amount));
        Vote { revision: self.revision, ..vote }
    }

    /// The yes to a change of an assigned hold, with what is left. An amount comes back from any grant of its pool, so
    /// the yes goes by the change's `lines`, unless the hold has more than they name.
    pub(super) fn remainder(&self, revision: u32, lines: &[Item]) -> Vote {
        let mut rest = self.holdings();
        let mut left: Vec<Portion> = match rest.is_within(&named_by(lines)) {
            true => lines.iter().map(|line| line.named().without(&rest.cover(&line.pool, &line.named()))).collect(),
            false => self.grants().iter().map(Grant::kept).collect(),
        };
        left.retain(|portion| !portion.is_empty());
        let units = left.iter().map(|portion| portion.units.iter().cloned().collect()).collect();
        Vote { revision: revision.max(self.revision), ..Vote::new(units, left.iter().map(|portion| portion.amount)) }
    }

    /// The first of `named` that is the id of units in several of its pools.
    pub fn ambiguous<'a>(&self, named: &'a [UnitId]) -> Option<&'a UnitId> {
        // A hold has no unit of one pool twice.
        let mut pools = BTreeMap::<_, usize>::new();
        self.grants().iter().flat_map(Grant::units).for_each(|unit| *pools.entry(unit).or_default() += 1);
        named.iter().find(|unit| pools.get(unit) > Some(&1))
    }

    /// Whether it was granted what a reserve of these `lines` asks for.
    pub(super) fn serves(&self, lines: &[Item]) -> bool {
        self.grants().iter().map(Grant::pool).eq(lines.iter().map(|line| &line.pool)) && self.vote().matches(lines)
    }
}
