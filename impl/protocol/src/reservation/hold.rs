//! What a participant stores about an order.
//!
//! ```text
//! none ──> held ──> assigned ──> returned
//!   └───────┴─────> released
//! ```

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::message::{Decision, Item, Vote};
use super::stock::Grant;
use crate::{DatabaseId, PoolName, UnitId};

/// A participant's record of an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hold {
    /// The database of the coordinator whose order this is.
    pub coordinator: DatabaseId,
    /// Where it stands.
    pub stage: HoldStage,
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
    /// The participant's own clients, without the coordinator.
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

    /// The pool that could not serve it.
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

    /// The yes that it was made with.
    pub fn vote(&self) -> Vote {
        let grants = self.grants().iter();
        Vote::new(grants.clone().map(|grant| grant.units().into()).collect(), grants.map(Grant::amount))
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
