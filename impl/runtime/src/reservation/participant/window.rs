//! The part of a participant's stock that one batch can touch. A pool may have millions of units.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::reservation::Hold;
use inlockstep_protocol::reservation::counted::{CountedPools, HoldRemarks};
use inlockstep_protocol::reservation::stock::{Counts, Pool, Stock, Unit};
use inlockstep_protocol::{PoolName, UnitId};

use super::queries;
use super::tables::{
    POOLS, UNITS, counted_cells, pool_cells, read_counted, read_counts, read_pool, read_unit, unit_cells,
};
use crate::store::{Changes, Connection, Result, cells, params};

/// The row whose revision stands for every pool that does not exist. A refusal depends on a pool's absence, and must
/// conflict with its creation, but should leave no row behind for a misspelt name.
const ABSENT_POOLS: &str = "";

/// For each pool, the units that inputs name, and how many free ones they could use up.
#[derive(Default)]
pub(super) struct Needs<'a>(BTreeMap<&'a PoolName, (BTreeSet<&'a UnitId>, usize)>);

impl<'a> Needs<'a> {
    pub(super) fn add(&mut self, pool: &'a PoolName, units: impl IntoIterator<Item = &'a UnitId>, free: usize) {
        let (named, demand) = self.0.entry(pool).or_default();
        named.extend(units);
        *demand += free;
    }

    /// The units that a hold has, and the counted pools that it has amounts of.
    pub(super) fn add_hold(&mut self, hold: &'a Hold, remarks: &HoldRemarks) {
        hold.units().for_each(|(pool, unit)| self.add(pool, [unit], 0));
        let counted = hold.grants.iter().enumerate().filter(|(line, _)| remarks.amounts.of(*line).is_some());
        counted.for_each(|(_, grant)| self.add(&grant.pool, [], 0));
    }
}

/// Stock as it was loaded.
#[derive(Default)]
pub(super) struct Window {
    stock: Stock,
    counted: CountedPools,
    /// Each pool's revision, and its counts over all of its units.
    pools: BTreeMap<PoolName, (i64, Counts)>,
    /// The revision of [`ABSENT_POOLS`], if a pool was found absent.
    absence: Option<i64>,
}

impl Window {
    /// Revisions are read before the units that they guard.
    pub(super) fn load(connection: &mut Connection, Needs(needs): &Needs<'_>) -> Result<Self> {
        let mut window = Self::default();
        if needs.is_empty() {
            return Ok(window);
        }
        let mut absence = 0;
        let names = needs.keys().map(|name| name.as_str()).chain([ABSENT_POOLS]);
        connection.select(&POOLS, names.map(|name| params![name]), |row| {
            let revision = row.get("revision")?;
            if row.get::<String>("name")? == ABSENT_POOLS {
                absence = revision;
            } else {
                let name: PoolName = row.get("name")?;
                window.pools.insert(name.clone(), (revision, read_counts(row)?));
                match read_counted(row)? {
                    Some(pool) => window.counted.extend([(name, pool)]),
                    None => window.stock.pools.extend([(name, read_pool(row)?)]),
                }
            }
            Ok(())
        })?;
        window.absence = (window.pools.len() < needs.len()).then_some(absence);

        for (name, (_, demand)) in needs.iter().filter(|(_, (_, demand))| *demand > 0) {
            let Some(pool) = window.stock.pools.get_mut(*name) else { continue };
            let free = queries::free_units(connection, name, *demand)?;
            pool.units.extend(free.into_iter().map(|id| (id, Unit::default())));
        }
        let named = needs.iter().flat_map(|(pool, (units, _))| units.iter().map(|unit| params![*pool, *unit]));
        connection.select(&UNITS, named, |row| {
            let (pool, id, unit) = read_unit(row)?;
            window.stock.pools.get_mut(&pool).map(|pool| pool.units.insert(id, unit));
            Ok(())
        })?;
        Ok(window)
    }

    pub(super) fn stock(&self) -> &Stock {
        &self.stock
    }

    pub(super) fn counted(&self) -> &CountedPools {
        &self.counted
    }

    /// Writes what differs in the stock. Every loaded pool gets a new revision, since a refusal depends on it too.
    pub(super) fn write<'a>(
        &'a self,
        Stock { pools }: &'a Stock,
        counted: &'a CountedPools,
        changes: &mut Changes<'a>,
    ) {
        if let Some(revision) = self.absence {
            changes.save(&POOLS, revision, pool_cells(ABSENT_POOLS, &Pool::default(), Counts::default()));
        }
        for (name, pool) in counted {
            changes.save(&POOLS, self.pools.get(name).map_or(0, |(revision, _)| *revision), counted_cells(name, pool));
        }
        for (name, pool) in pools {
            let loaded = self.stock.pools.get(name);
            let (revision, all) = self.pools.get(name).copied().unwrap_or_default();
            let before = loaded.map(Pool::counts).unwrap_or_default();
            let after = pool.counts();
            // Loads that straddle another instance's commit can add up to less than nothing. Theirs is refused.
            let moved = |count: fn(Counts) -> u64| count(all).wrapping_add(count(after)).wrapping_sub(count(before));
            let counts = Counts { free: moved(|c| c.free), held: moved(|c| c.held), assigned: moved(|c| c.assigned) };
            changes.save(&POOLS, revision, pool_cells(name.as_str(), pool, counts));

            for (id, unit) in &pool.units {
                match loaded.and_then(|loaded| loaded.units.get(id)) {
                    None => changes.insert(&UNITS, unit_cells(name, id, unit)),
                    Some(old) if old != unit => changes.update(&UNITS, unit_cells(name, id, unit)),
                    Some(_) => {}
                }
            }
            for gone in loaded.iter().flat_map(|loaded| loaded.units.keys()).filter(|id| !pool.units.contains_key(*id))
            {
                changes.delete(&UNITS, cells! { pool: name, id: gone });
            }
        }
    }
}
