//! What the databases hold in one state of the model.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::identity::Peer;
use inlockstep_protocol::replication::{Record, Version, replica};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{Decision, Hold, Stored};
use inlockstep_protocol::{AdjustmentId, Key, Name, OrderId, PoolName};

/// The decisions that clients could read before the coordinator's database was restored.
pub(crate) type Told = BTreeMap<OrderId, Decision>;

/// Every service's stored state, for [`Scenario::with_property`](crate::Scenario::with_property). The fields of the
/// other protocol are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stores {
    /// Every version that the owner has stored of each key, oldest first.
    pub records: BTreeMap<Key, Vec<Record>>,
    /// The versions that the owner's relay has yet to mark as published.
    pub outbox: BTreeMap<Key, Vec<Record>>,
    /// What the first replica has of each key.
    pub replicas: BTreeMap<Key, replica::State>,
    /// With `retention`, the versions that it keeps of each.
    pub kept: BTreeMap<Key, BTreeSet<Version>>,
    /// The database that this replica deals with.
    pub owner: Peer,
    /// The coordinator's orders.
    pub orders: BTreeMap<OrderId, Stored>,
    /// Each participant's holds.
    pub holds: BTreeMap<Name, BTreeMap<OrderId, Hold>>,
    /// Each participant's pools.
    pub stock: BTreeMap<Name, Stock>,
    /// What each adjustment of a counted pool has added.
    pub adjustments: BTreeMap<(Name, PoolName, AdjustmentId), i64>,
    /// The orders whose timers are armed, at the coordinator and at each participant.
    pub timers: BTreeSet<(Name, OrderId)>,
}
