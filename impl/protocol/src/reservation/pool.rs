//! One pool: like units, or an amount.

use alloc::collections::BTreeMap;

use super::want::MAX_AMOUNT;
use crate::{OrderId, UnitId};

/// Keeps [`Pool::stocked`] within a database's integers, however often a counted pool is filled and emptied.
const MAX_STOCKED: u64 = 1 << 62;

/// A pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pool {
    /// How many units, or how much, has ever been added.
    pub stocked: u64,
    /// How much of that has left again.
    pub retired: u64,
    /// What has not left.
    pub contents: Contents,
    /// Whether an application's [table](super::table) says what is free. Its units are then only those that orders have,
    /// and those that the table has offered to this turn.
    pub is_in_table: bool,
}

/// What a pool has.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Contents {
    /// Packets, agents or seats, by their ids.
    Units(BTreeMap<UnitId, Unit>),
    /// Grams, cents, or a million identical items.
    Counted(Balance),
}

/// How much of a counted pool has each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Balance {
    /// How much no order has. It is below zero only if recovery has found orders to have more than there is.
    pub free: i64,
    /// How much waits for a decision.
    pub held: u64,
    /// How much orders have.
    pub assigned: u64,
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

/// How many units, or how much of a counted pool, has each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Counts {
    /// What is free.
    pub free: u64,
    /// What is held.
    pub held: u64,
    /// What is assigned.
    pub assigned: u64,
}

/// Why an adjustment cannot be made.
pub(super) enum Unfit {
    Short,
    TooLarge,
}

impl Pool {
    /// A pool of units that has never had one.
    pub const fn of_units() -> Self {
        Self { stocked: 0, retired: 0, contents: Contents::Units(BTreeMap::new()), is_in_table: false }
    }

    /// A counted pool that has never had anything.
    pub fn counted() -> Self {
        Self { stocked: 0, retired: 0, contents: Contents::Counted(Balance::default()), is_in_table: false }
    }

    /// Its units, unless it is counted.
    pub fn units(&self) -> Option<&BTreeMap<UnitId, Unit>> {
        if let Contents::Units(units) = &self.contents { Some(units) } else { None }
    }

    /// The same, to be changed.
    pub fn units_mut(&mut self) -> Option<&mut BTreeMap<UnitId, Unit>> {
        if let Contents::Units(units) = &mut self.contents { Some(units) } else { None }
    }

    /// Its balance, if it is counted.
    pub fn balance(&self) -> Option<Balance> {
        if let Contents::Counted(balance) = self.contents { Some(balance) } else { None }
    }

    /// How much of it has each status.
    pub fn counts(&self) -> Counts {
        match &self.contents {
            Contents::Counted(Balance { free, held, assigned }) => {
                Counts { free: free.max(&0).unsigned_abs(), held: *held, assigned: *assigned }
            }
            Contents::Units(units) => units.values().fold(Counts::default(), |mut counts, unit| {
                match unit.status {
                    Status::Free => counts.free += 1,
                    Status::Held(_) => counts.held += 1,
                    Status::Assigned(_) => counts.assigned += 1,
                }
                counts
            }),
        }
    }

    /// How much more its orders have than it was stocked with.
    pub fn deficit(&self) -> u64 {
        self.balance().map_or(0, |balance| balance.free.min(0).unsigned_abs())
    }

    /// Adds a unit, or keeps one that was retiring. Says whether that changed anything.
    pub(super) fn add(&mut self, id: &UnitId) -> bool {
        let Some(units) = self.units_mut() else { return false };
        if let Some(unit) = units.get_mut(id) {
            return core::mem::take(&mut unit.retiring);
        }
        units.insert(id.clone(), Unit::default());
        self.stocked += 1;
        true
    }

    /// Frees a unit. If it was retiring, or is to `retire`, it leaves. So does a row, until its table offers it again.
    pub(super) fn free(&mut self, id: &UnitId, retire: bool) {
        let retire = retire || self.is_in_table;
        let Some(units) = self.units_mut() else { return };
        match units.get_mut(id) {
            Some(unit) if retire || unit.retiring => {
                units.remove(id);
                self.retired += 1;
            }
            Some(unit) => unit.status = Status::Free,
            None => {}
        }
    }

    /// Adds to the parts of a counted pool. This saturates, because a store's rows may have been loaded across a rival's
    /// commit.
    pub(super) fn shift(&mut self, free: i64, held: i64, assigned: i64) {
        if let Contents::Counted(balance) = &mut self.contents {
            balance.free = balance.free.saturating_add(free);
            balance.held = balance.held.saturating_add_signed(held);
            balance.assigned = balance.assigned.saturating_add_signed(assigned);
        }
    }

    /// A counted pool after an adjustment. A negative one takes only what is free.
    pub(super) fn adjusted(mut self, add: i64) -> Result<Self, Unfit> {
        match u64::try_from(add) {
            Ok(added) => self.stocked += added,
            Err(_) if add.unsigned_abs() > self.counts().free => return Err(Unfit::Short),
            Err(_) => self.retired += add.unsigned_abs(),
        }
        self.shift(add, 0, 0);
        let fits = self.stocked <= MAX_STOCKED && self.stocked.saturating_sub(self.retired) <= MAX_AMOUNT;
        fits.then_some(self).ok_or(Unfit::TooLarge)
    }
}
