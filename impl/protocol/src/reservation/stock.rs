//! A participant's pools, and what it grants of them.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::holdings::{Holdings, Portion};
use super::message::Item;
pub use super::pool::{Balance, Contents, Counts, Pool, Status, Unit};
use super::want::Want;
use crate::{OrderId, PoolName, UnitId};

/// Pools by name.
///
/// A store may load only part of it: the pools and units that an input or its hold names, and the lowest free ids of each
/// pool, as many as the inputs could take or retire. Units are picked lowest first, so any such window gives the same step.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Stock {
    /// The pools. One that is absent has nothing.
    pub pools: BTreeMap<PoolName, Pool>,
}

/// What one line has been granted. What has come back may be another order's by now.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Grant {
    /// Units.
    Units {
        /// From which pool.
        pool: PoolName,
        /// Those that the participant said yes with.
        units: Vec<UnitId>,
        /// Those of them that have come back.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        returned: Vec<UnitId>,
    },
    /// An amount of a counted pool.
    Amount {
        /// Of which pool.
        pool: PoolName,
        /// How much the participant said yes with.
        amount: u64,
        /// How much of it has come back.
        returned: u64,
    },
}

impl Grant {
    /// The grant that serves a line with these units, or with its amount.
    pub fn of(Item { pool, want, .. }: &Item, units: Vec<UnitId>) -> Self {
        match want.amount() {
            None => Self::Units { pool: pool.clone(), units, returned: Vec::new() },
            Some(amount) => Self::Amount { pool: pool.clone(), amount, returned: 0 },
        }
    }

    /// From which pool it is.
    pub fn pool(&self) -> &PoolName {
        let (Self::Units { pool, .. } | Self::Amount { pool, .. }) = self;
        pool
    }

    /// Its units, with those that have come back.
    pub fn units(&self) -> &[UnitId] {
        if let Self::Units { units, .. } = self { units } else { &[] }
    }

    /// Its amount, with what has come back, or 0 if it has units.
    pub fn amount(&self) -> u64 {
        if let Self::Amount { amount, .. } = self { *amount } else { 0 }
    }

    /// The units that have not come back.
    pub fn kept_units(&self) -> impl Iterator<Item = &UnitId> {
        let returned = if let Self::Units { returned, .. } = self { &returned[..] } else { &[] };
        self.units().iter().filter(|unit| !returned.contains(unit))
    }

    /// How much of its amount has not come back.
    pub fn kept_amount(&self) -> u64 {
        if let Self::Amount { amount, returned, .. } = self { amount.saturating_sub(*returned) } else { 0 }
    }

    /// What has not come back.
    pub fn kept(&self) -> Portion {
        Portion::new(self.kept_units(), self.kept_amount())
    }

    /// Whether none of it has come back.
    pub fn is_whole(&self) -> bool {
        match self {
            Self::Units { returned, .. } => returned.is_empty(),
            Self::Amount { returned, .. } => *returned == 0,
        }
    }

    /// Notes that a portion of what it has kept has come back.
    pub fn note_return(&mut self, back: &Portion) {
        match self {
            Self::Units { units, returned, .. } => {
                returned.extend(units.iter().filter(|unit| back.units.contains(*unit)).cloned());
            }
            Self::Amount { returned, .. } => *returned += back.amount,
        }
    }

    /// Whether all of it has come back.
    pub fn is_back(&self) -> bool {
        self.kept_units().next().is_none() && self.kept_amount() == 0
    }

    /// The same without the units that `others` has.
    pub(super) fn without(&self, others: &Holdings) -> Self {
        let mut grant = self.clone();
        if let (Self::Units { units, .. }, Some(shared)) = (&mut grant, others.0.get(self.pool())) {
            units.retain(|unit| !shared.units.contains(unit));
        }
        grant
    }

    fn empty_pool(&self) -> Pool {
        match self {
            Self::Units { .. } => Pool::of_units(),
            Self::Amount { .. } => Pool::counted(),
        }
    }
}

impl Stock {
    /// A unit, if it is in its pool.
    pub fn unit(&self, pool: &PoolName, id: &UnitId) -> Option<&Unit> {
        self.pools.get(pool)?.units()?.get(id)
    }

    /// A unit to change, if it is in its pool.
    pub fn unit_mut(&mut self, pool: &PoolName, id: &UnitId) -> Option<&mut Unit> {
        self.pools.get_mut(pool)?.units_mut()?.get_mut(id)
    }

    /// Whether a pool is in an application's table.
    pub fn is_in_table(&self, pool: &PoolName) -> bool {
        self.pools.get(pool).is_some_and(|pool| pool.is_in_table)
    }

    /// Whether a unit is free, or among what an order has as its `own`.
    fn is_available(&self, pool: &PoolName, id: &UnitId, own: &Holdings) -> bool {
        self.unit(pool, id).is_some_and(|unit| unit.status == Status::Free)
            || own.0.get(pool).is_some_and(|own| own.units.contains(id))
    }

    /// Picks what is free or the order's `own` for all lines, or names a pool that cannot serve its line.
    pub fn pick(&self, lines: &[Item], own: &Holdings) -> Result<Vec<Grant>, PoolName> {
        // Named units are set aside first, or a line that takes any unit could take one of them.
        let mut taken = BTreeSet::new();
        for Item { pool, want, .. } in lines {
            if !want.named().iter().all(|id| self.is_available(pool, id, own) && taken.insert((pool, id))) {
                return Err(pool.clone());
            }
        }
        let mut left = BTreeMap::new();
        let mut serve = |Item { pool: name, want, .. }| {
            let (name, pool) = self.pools.get_key_value::<PoolName>(&name)?;
            match (want, &pool.contents) {
                (Want::Named(units), _) => Some(units),
                (Want::Any(quantity), Contents::Units(units)) => {
                    let spare =
                        units.iter().filter(|(id, unit)| unit.status == Status::Free && taken.insert((name, id)));
                    let units: Vec<_> = spare.map(|(id, _)| id.clone()).take(quantity as usize).collect();
                    (units.len() == quantity as usize).then_some(units)
                }
                (Want::Amount(amount), Contents::Counted(_)) => {
                    let free =
                        left.entry(name).or_insert(pool.counts().free + own.0.get(name).map_or(0, |it| it.amount));
                    *free = free.checked_sub(amount)?;
                    Some(Vec::new())
                }
                (Want::Any(_), Contents::Counted(_)) | (Want::Amount(_), Contents::Units(_)) => None,
            }
        };
        let grant = |line: &Item| Ok(Grant::of(line, serve(line.clone()).ok_or_else(|| line.pool.clone())?));
        lines.iter().map(grant).collect()
    }

    /// Why a pool cannot serve these lines, unless it has simply run out.
    pub(super) fn explain_refusal(&self, name: &PoolName, lines: &[Item], own: &Holdings) -> Option<String> {
        // A repeat with other lines says nothing of that pool, so a store need not have loaded it.
        let mut wants = lines.iter().filter(|line| line.pool == *name).map(|line| &line.want);
        let pool = self.pools.get(name);
        wants.find_map(|want| match (pool.map(|pool| &pool.contents), want.amount()) {
            (None, _) => Some(format!("unknown pool {name:?}")),
            (Some(Contents::Units(_)), Some(_)) => {
                Some(format!("pool {name:?} has units, so a line needs `quantity` and not `amount`"))
            }
            (Some(Contents::Counted(_)), None) => Some(format!("pool {name:?} is counted, so a line needs `amount`")),
            (Some(Contents::Counted(Balance { free: ..0, .. })), Some(_)) => {
                Some(format!("pool {name:?} has a deficit since its recovery"))
            }
            (Some(Contents::Counted(_)), Some(_)) => None,
            (Some(Contents::Units(units)), None) => {
                let id = want.named().iter().find(|id| !self.is_available(name, id, own))?;
                let absent = if self.is_in_table(name) { "not free" } else { "unknown" };
                Some(format!("unit {id:?} is {}", if units.contains_key(id) { "taken" } else { absent }))
            }
        })
    }

    /// Whether a grant that recovery has found can be held: its pool is of its kind, and no other order has its units.
    pub(super) fn has_room_for(&self, grant: &Grant, own: &Holdings) -> bool {
        let Some(pool) = self.pools.get(grant.pool()) else { return true };
        let is_free = |id| self.unit(grant.pool(), id).is_none() || self.is_available(grant.pool(), id, own);
        pool.balance().is_some() == matches!(grant, Grant::Amount { .. }) && grant.kept_units().all(is_free)
    }

    /// Makes what is left of the grants the order's, if it commits. Recovery may need a pool or a unit that was added after
    /// the backup, or more of a counted pool than there is.
    pub fn hold(&mut self, order: &OrderId, grants: &[Grant]) {
        for grant in grants.iter().filter(|grant| !grant.is_back()) {
            let pool = self.pools.entry(grant.pool().clone()).or_insert_with(|| grant.empty_pool());
            grant.kept_units().for_each(|id| _ = pool.add(id));
            let amount = grant.kept_amount().cast_signed();
            pool.shift(-amount, amount, 0);
            self.mark(grant, &Status::Held(order.clone()));
        }
    }

    /// Makes held grants the order's.
    pub(super) fn assign(&mut self, order: &OrderId, grants: &[Grant]) {
        for grant in grants {
            let amount = grant.kept_amount().cast_signed();
            self.pools.get_mut(grant.pool()).into_iter().for_each(|pool| pool.shift(0, -amount, amount));
            self.mark(grant, &Status::Assigned(order.clone()));
        }
    }

    /// The first pool that has less free than the amounts that these lines want of it.
    pub(super) fn short_of_amount<'a>(&self, lines: &'a [Item]) -> Option<&'a PoolName> {
        let mut wanted = BTreeMap::<_, u64>::new();
        lines.iter().find_map(|Item { pool, want, .. }| {
            let sum = wanted.entry(pool).or_default();
            *sum = sum.saturating_add(want.amount()?);
            let free = self.pools.get(pool).and_then(Pool::balance).map_or(0, |balance| balance.free);
            (*sum > free.max(0).unsigned_abs()).then_some(pool)
        })
    }

    /// Frees held grants.
    pub(super) fn release(&mut self, grants: &[Grant]) {
        for grant in grants {
            let Some(pool) = self.pools.get_mut(grant.pool()) else { continue };
            grant.kept_units().for_each(|id| pool.free(id, false));
            let amount = grant.kept_amount().cast_signed();
            pool.shift(amount, -amount, 0);
        }
    }

    /// Holds `new` grants in place of `old` ones. A unit that both have stays as it is.
    pub(super) fn exchange(&mut self, order: &OrderId, old: &[Grant], new: &[Grant]) {
        let only = |these: &[Grant], others: &[Grant]| {
            let others = others.iter().map(|grant| (grant.pool(), grant.kept())).collect();
            these.iter().map(|grant| grant.without(&others)).collect::<Vec<_>>()
        };
        self.release(&only(old, new));
        self.hold(order, &only(new, old));
    }

    /// Frees or retires a portion of what an assigned grant has kept.
    pub(super) fn take_back(&mut self, grant: &mut Grant, back: &Portion, retire: bool) {
        grant.note_return(back);
        // A grant that is back needs no pool, so a store need not have loaded that.
        let Some(pool) = self.pools.get_mut(grant.pool()) else { return };
        back.units.iter().for_each(|id| pool.free(id, retire));
        let (freed, retired) = if retire { (0, back.amount) } else { (back.amount, 0) };
        pool.shift(freed.cast_signed(), 0, -back.amount.cast_signed());
        pool.retired += retired;
    }

    fn mark(&mut self, grant: &Grant, status: &Status) {
        for id in grant.kept_units() {
            self.unit_mut(grant.pool(), id).into_iter().for_each(|unit| unit.status = status.clone());
        }
    }
}
