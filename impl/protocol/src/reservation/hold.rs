//! What a participant stores about an order.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::{Answer, Want};
use crate::{DatabaseId, PoolName, UnitId};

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

/// The units of one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Grant {
    /// From which pool.
    pub pool: PoolName,
    /// The units that the participant said yes with.
    pub units: Vec<UnitId>,
    /// Those of them that have come back, and may be another order's by now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned: Vec<UnitId>,
}

/// A participant's record of an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hold {
    /// The database of the coordinator whose order this is.
    pub coordinator: DatabaseId,
    /// Where it stands.
    pub state: HoldState,
    /// One for each line. Invariant: none once released.
    pub grants: Vec<Grant>,
    /// The pool that could not serve it, so that a repeated reserve gets the same refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<PoolName>,
}

impl Hold {
    /// The record of an order that has no units and never will.
    pub fn released(coordinator: DatabaseId, refused: Option<PoolName>) -> Self {
        Self { coordinator, state: HoldState::Released, grants: Vec::new(), refused }
    }

    /// The units that the order has now.
    pub fn units(&self) -> impl Iterator<Item = (&PoolName, &UnitId)> {
        self.grants.iter().flat_map(|grant| {
            grant.units.iter().filter(|unit| !grant.returned.contains(unit)).map(|unit| (&grant.pool, unit))
        })
    }

    /// The answer to a reserve.
    pub fn vote(&self) -> Answer {
        match self.state {
            HoldState::Held | HoldState::Assigned | HoldState::Returned => Answer::Yes { units: self.granted() },
            HoldState::Released => Answer::No { pool: self.refused.clone() },
        }
    }

    /// The first of `named` that is the id of units in several of its pools.
    pub fn ambiguous<'a>(&self, named: &'a [UnitId]) -> Option<&'a UnitId> {
        // A hold has no unit of one pool twice.
        let mut pools = BTreeMap::<_, usize>::new();
        self.grants.iter().flat_map(|grant| &grant.units).for_each(|unit| *pools.entry(unit).or_default() += 1);
        named.iter().find(|unit| pools.get(unit) > Some(&1))
    }

    /// Whether its units are what a reserve of these `lines` asks for.
    pub(super) fn serves(&self, lines: &[Want]) -> bool {
        let pools = self.grants.iter().map(|grant| &grant.pool);
        pools.eq(lines.iter().map(|line| &line.pool)) && Want::are_met(lines, &self.granted())
    }

    /// The units of each line, with those that have come back.
    pub(super) fn granted(&self) -> Vec<Vec<UnitId>> {
        self.grants.iter().map(|grant| grant.units.clone()).collect()
    }
}
