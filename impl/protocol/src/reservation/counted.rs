//! Counted pools, which have an amount and no unit ids.
//!
//! They have no rules for orders of their own. The participant's table moves a hold, and the hold's amounts follow it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::ops::Not;

use serde::{Deserialize, Serialize};

use super::stock::Counts;
use super::{Amounts, Hold, HoldState, Want};
use crate::PoolName;

/// Counted pools by name. A store may load only those that an input or its hold names.
pub type CountedPools = BTreeMap<PoolName, CountedPool>;

/// Grams, cents, or a million identical items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct CountedPool {
    /// How much has ever been added.
    pub stocked: u64,
    /// How much has left again.
    pub retired: u64,
    /// How much no order has. It is below zero only if recovery has found orders to have more than there is.
    pub free: i64,
    /// How much waits for a decision.
    pub held: u64,
    /// How much orders have.
    pub assigned: u64,
}

/// What a participant stores about an order beside its [`Hold`]. Most holds have the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HoldRemarks {
    /// The amount of each grant. Invariant: none once released.
    #[serde(skip_serializing_if = "Amounts::is_empty")]
    pub amounts: Amounts,
    /// The counted pools whose amounts have come back.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub returned: BTreeSet<PoolName>,
    /// Whether the coordinator has returned the whole order, which a restore may make it forget.
    #[serde(skip_serializing_if = "Not::not")]
    pub recalled: bool,
    /// Whether the hold has shrunk to a tombstone, which has no grants and never changes.
    #[serde(skip_serializing_if = "Not::not")]
    pub pruned: bool,
}

/// An amount that an order has of a pool.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Share {
    /// Of which pool.
    pub pool: PoolName,
    /// How much.
    pub amount: u64,
    /// Whether it still waits for the decision.
    pub is_held: bool,
}

impl HoldRemarks {
    /// The amounts that the order of `hold` has now.
    pub fn shares(&self, hold: Option<&Hold>) -> Vec<Share> {
        let Some(hold) = hold.filter(|_| !self.amounts.is_empty()) else { return Vec::new() };
        let grants = hold.grants.iter().enumerate().filter(|(_, grant)| !self.returned.contains(&grant.pool));
        let is_held = hold.state == HoldState::Held;
        grants
            .filter_map(|(line, grant)| {
                Some(Share { pool: grant.pool.clone(), amount: self.amounts.of(line)?, is_held })
            })
            .collect()
    }
}

/// Why an adjustment cannot be made.
pub(super) enum Unfit {
    Short,
    TooLarge,
}

impl CountedPool {
    /// Keeps [`stocked`](Self::stocked) within a database's integers, however often a pool is filled and emptied.
    const MAX_STOCKED: u64 = 1 << 62;

    /// The pool with these counters.
    pub const fn new(stocked: u64, retired: u64, free: i64, held: u64, assigned: u64) -> Self {
        Self { stocked, retired, free, held, assigned }
    }

    /// How much has each status.
    pub fn counts(&self) -> Counts {
        Counts { free: self.free.max(0).unsigned_abs(), held: self.held, assigned: self.assigned }
    }

    /// How much more its orders have than it was stocked with.
    pub fn deficit(&self) -> u64 {
        self.free.min(0).unsigned_abs()
    }

    /// The pool after an adjustment. A negative one takes only what is free.
    pub(super) fn adjusted(mut self, add: i64) -> Result<Self, Unfit> {
        let size = add.unsigned_abs();
        if add >= 0 {
            self.stocked += size;
            self.free = self.free.saturating_add(add);
            let fits = self.stocked <= Self::MAX_STOCKED && self.stocked.saturating_sub(self.retired) <= Amounts::MAX;
            fits.then_some(self).ok_or(Unfit::TooLarge)
        } else if size <= self.counts().free {
            self.retire(size);
            Ok(self)
        } else {
            Err(Unfit::Short)
        }
    }

    pub(super) fn retire(&mut self, amount: u64) {
        self.free = self.free.saturating_sub_unsigned(amount);
        self.retired = self.retired.saturating_add(amount);
    }

    fn part(&mut self, share: &Share) -> &mut u64 {
        if share.is_held { &mut self.held } else { &mut self.assigned }
    }
}

/// The first pool that cannot serve the amounts of these lines.
pub(super) fn lacking(pools: &CountedPools, lines: &[Want], amounts: &Amounts) -> Option<PoolName> {
    let mut left = BTreeMap::new();
    let is_short = |(line, want): &(usize, &Want)| {
        let Some(amount) = amounts.of(*line) else { return false };
        let free = left.entry(want.pool.clone()).or_insert(pools.get(&want.pool).map_or(0, |pool| pool.counts().free));
        free.checked_sub(amount).map(|rest| *free = rest).is_none()
    };
    lines.iter().enumerate().find(is_short).map(|(_, want)| want.pool.clone())
}

/// Moves the amounts of a hold that had the shares `before`, and has those `after`. A pool that is missing is made, which
/// only recovery can cause. The arithmetic saturates, because a store's rows may have been loaded across a rival's commit.
pub(super) fn follow(pools: &mut CountedPools, before: &[Share], after: &[Share]) {
    if before == after {
        return;
    }
    for share in before {
        let pool = pools.entry(share.pool.clone()).or_default();
        *pool.part(share) = pool.part(share).saturating_sub(share.amount);
        pool.free = pool.free.saturating_add_unsigned(share.amount);
    }
    for share in after {
        let pool = pools.entry(share.pool.clone()).or_default();
        *pool.part(share) = pool.part(share).saturating_add(share.amount);
        pool.free = pool.free.saturating_sub_unsigned(share.amount);
    }
}
