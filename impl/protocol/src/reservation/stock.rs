//! A participant's pools of units.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use super::{Grant, Want};
use crate::{OrderId, PoolName, UnitId};

/// Pools by name.
///
/// A store may load only part of it: the units that an input or its hold names, and the lowest free ids of each pool,
/// as many as the inputs could take or retire. Units are picked lowest first, so any such window gives the same step.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stock {
    /// The pools. One that is absent has no units.
    pub pools: BTreeMap<PoolName, Pool>,
}

/// Like units.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pool {
    /// How many units have ever been added.
    pub stocked: u64,
    /// How many have left again.
    pub retired: u64,
    /// Those that have not left.
    pub units: BTreeMap<UnitId, Unit>,
}

/// A packet, an agent or a seat.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Unit {
    /// Whose it is.
    pub status: Status,
    /// Whether it leaves the pool as soon as no order has it. Invariant: never while it is free.
    pub retiring: bool,
}

/// Whose a unit is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    /// Nobody's.
    #[default]
    Free,
    /// This order's, if it commits.
    Held(OrderId),
    /// This order's.
    Assigned(OrderId),
}

impl Status {
    /// `free`, `held` or `assigned`.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Free => "free",
            Self::Held(_) => "held",
            Self::Assigned(_) => "assigned",
        }
    }

    /// The order that has the unit.
    pub const fn order(&self) -> Option<&OrderId> {
        match self {
            Self::Free => None,
            Self::Held(order) | Self::Assigned(order) => Some(order),
        }
    }
}

/// How many units have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Counts {
    /// Units that are free.
    pub free: u64,
    /// Units that are held.
    pub held: u64,
    /// Units that are assigned.
    pub assigned: u64,
}

impl Pool {
    /// Counts the units.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        for unit in self.units.values() {
            match unit.status {
                Status::Free => counts.free += 1,
                Status::Held(_) => counts.held += 1,
                Status::Assigned(_) => counts.assigned += 1,
            }
        }
        counts
    }

    /// Adds a unit, or keeps one that was retiring. Says whether that changed anything.
    pub(super) fn add(&mut self, id: &UnitId) -> bool {
        if let Some(unit) = self.units.get_mut(id) {
            return core::mem::take(&mut unit.retiring);
        }
        self.units.insert(id.clone(), Unit::default());
        self.stocked += 1;
        true
    }
}

impl Stock {
    /// A unit, if it is in its pool.
    pub fn unit(&self, pool: &PoolName, id: &UnitId) -> Option<&Unit> {
        self.pools.get(pool)?.units.get(id)
    }

    /// A unit to change, if it is in its pool.
    pub fn unit_mut(&mut self, pool: &PoolName, id: &UnitId) -> Option<&mut Unit> {
        self.pools.get_mut(pool)?.units.get_mut(id)
    }

    /// Picks free units for all lines, or names a pool that cannot serve its line.
    pub fn pick(&self, wants: &[Want]) -> Result<Vec<Grant>, PoolName> {
        let is_free = |unit: &Unit| unit.status == Status::Free;
        // Named units are set aside first, or a line that takes any unit could take one of them.
        let mut taken = BTreeSet::new();
        for want in wants {
            for id in &want.units {
                if !(self.unit(&want.pool, id).is_some_and(is_free) && taken.insert((&want.pool, id))) {
                    return Err(want.pool.clone());
                }
            }
        }
        let mut grants = Vec::new();
        for want in wants {
            let mut units = want.units.clone();
            let pool = self.pools.get(&want.pool).into_iter().flat_map(|pool| &pool.units);
            let spare = pool.filter(|(id, unit)| is_free(unit) && taken.insert((&want.pool, id)));
            units.extend(spare.map(|(id, _)| id.clone()).take((want.quantity as usize).saturating_sub(units.len())));
            if units.len() != want.quantity as usize {
                return Err(want.pool.clone());
            }
            grants.push(Grant { pool: want.pool.clone(), units, returned: Vec::new() });
        }
        Ok(grants)
    }

    /// Gives units a status.
    pub fn mark<'a>(&mut self, units: impl Iterator<Item = (&'a PoolName, &'a UnitId)>, status: &Status) {
        for (pool, id) in units {
            if let Some(unit) = self.unit_mut(pool, id) {
                unit.status = status.clone();
            }
        }
    }

    /// Frees a unit. If it was retiring, or is to `retire`, it leaves its pool.
    pub fn free(&mut self, pool: &PoolName, id: &UnitId, retire: bool) {
        let Some(pool) = self.pools.get_mut(pool) else { return };
        match pool.units.get_mut(id) {
            Some(unit) if retire || unit.retiring => {
                pool.units.remove(id);
                pool.retired += 1;
            }
            Some(unit) => unit.status = Status::Free,
            None => {}
        }
    }
}
