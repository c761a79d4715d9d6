//! Holds, pools and units as a client reads them, from a [`Node`](crate::Node) or as JSON.

use std::ops::Not;

use inlockstep_protocol::reservation::participant::Kind;
use inlockstep_protocol::reservation::stock::Status;
use inlockstep_protocol::reservation::{Grant, HoldState};
use inlockstep_protocol::{DatabaseId, Name, OrderId, PoolName, UnitId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::tables::StoredHold;
use crate::clock::Timestamp;
use crate::store::Weigh;

/// A participant's record of an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Hold {
    /// Which order.
    pub order: OrderId,
    /// Where it stands here.
    pub state: HoldState,
    /// The database of the coordinator whose order this is.
    pub coordinator: DatabaseId,
    /// True once retention has left only its state, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub pruned: bool,
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// What each line was granted.
    pub lines: Vec<HoldLine>,
}

/// The units or the amount of one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct HoldLine {
    /// From which pool.
    pub pool: PoolName,
    /// Those that the order has now.
    pub units: Vec<UnitId>,
    /// Those that have come back.
    pub returned: Vec<UnitId>,
    /// In a counted pool, how much the order has now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    /// In a counted pool, how much has come back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub returned_amount: Option<u64>,
}

/// A turn that changed a hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct HoldStep {
    /// When.
    pub at: Timestamp,
    /// What happened.
    pub input: Kind,
    /// For `change`, its revision, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The units that a return named, if it named any.
    pub units: Vec<UnitId>,
    /// The participant's outcome, under its name in the specification.
    pub outcome: String,
    /// The token of the operator who asked for it, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
}

/// How many of a pool's units, or how much of a counted pool, are in each state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Pool {
    /// Which pool.
    pub pool: PoolName,
    /// What no order has.
    pub free: u64,
    /// What waits for a decision.
    pub held: u64,
    /// What orders have.
    pub assigned: u64,
    /// True for a pool that has an amount and no units, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub counted: bool,
    /// How much more its orders have than there is, if a recovery has found that. It refuses reserves meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deficit: Option<u64>,
}

/// A unit in its pool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Unit {
    /// Which unit.
    pub id: UnitId,
    /// Whether an order has it.
    pub state: UnitState,
    /// The order that has it.
    pub order: Option<OrderId>,
    /// Whether it leaves the pool as soon as no order has it.
    pub retiring: bool,
}

/// Whether an order has a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum UnitState {
    /// No order has it.
    Free,
    /// Its order waits for a decision.
    Held,
    /// Its order is committed.
    Assigned,
}

impl From<&Status> for UnitState {
    fn from(status: &Status) -> Self {
        match status {
            Status::Free => Self::Free,
            Status::Held(_) => Self::Held,
            Status::Assigned(_) => Self::Assigned,
        }
    }
}

impl From<StoredHold> for Hold {
    fn from(StoredHold { order, hold, created_at }: StoredHold) -> Self {
        Self {
            order,
            state: hold.state(),
            pruned: hold.is_pruned(),
            since: (!hold.is_pruned()).then_some(Timestamp(created_at)),
            lines: hold.grants().iter().map(HoldLine::from).collect(),
            coordinator: hold.coordinator,
        }
    }
}

impl From<&Grant> for HoldLine {
    fn from(grant: &Grant) -> Self {
        let (returned, returned_amount) = match grant {
            Grant::Units { returned, .. } => (returned.clone(), None),
            Grant::Amount { returned, .. } => (Vec::new(), Some(*returned)),
        };
        let (pool, units) = (grant.pool().clone(), grant.kept_units().cloned().collect());
        Self { pool, units, returned, amount: returned_amount.map(|_| grant.kept_amount()), returned_amount }
    }
}

impl Weigh for Pool {}

impl Weigh for Unit {}

impl Weigh for HoldStep {
    fn weight(&self) -> usize {
        self.units.iter().map(|unit| unit.as_str().len()).sum()
    }
}

impl Weigh for StoredHold {
    fn weight(&self) -> usize {
        self.hold.units().map(|(pool, unit)| pool.as_str().len() + unit.as_str().len()).sum()
    }
}
