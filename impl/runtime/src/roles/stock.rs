//! The part of a participant's stock that one batch can touch. A pool may have millions of units.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::reservation::stock::{Counts, Pool, Status, Stock, Unit};
use inlockstep_protocol::{PoolName, UnitId};

use crate::store::{Changes, Connection, FromValue, Result, Row, StoreError, Table, int, row, text};

pub(crate) static POOLS: Table = Table {
    name: "pools",
    key: &[text("name")],
    mutable: &[int("revision"), int("stocked"), int("retired"), int("free"), int("held"), int("assigned")],
    fixed: &[],
};

pub(crate) static UNITS: Table = Table {
    name: "units",
    key: &[text("pool"), text("id")],
    mutable: &[text("state"), text("order_id"), int("retiring")],
    fixed: &[],
};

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
}

/// Stock as it was loaded.
#[derive(Default)]
pub(super) struct Window {
    stock: Stock,
    /// Each pool's revision, and its counts over all of its units.
    pools: BTreeMap<PoolName, (i64, Counts)>,
    /// The revision of [`ABSENT_POOLS`], if a pool was found absent.
    absence: Option<i64>,
}

/// Takes the columns of `pools` that follow the revision, as a pool without units and its counts.
pub(crate) fn take_pool(row: &mut Row<'_>) -> Result<(Pool, Counts)> {
    let pool = Pool { stocked: row.take()?, retired: row.take()?, units: BTreeMap::new() };
    Ok((pool, Counts { free: row.take()?, held: row.take()?, assigned: row.take()? }))
}

/// Takes a whole row of `units`.
pub(crate) fn take_unit(row: &mut Row<'_>) -> Result<(PoolName, UnitId, Unit)> {
    let (pool, id): (PoolName, UnitId) = (row.take()?, row.take()?);
    let status = match (row.take::<String>()?.as_str(), row.take()?) {
        ("free", None) => Status::Free,
        ("held", Some(order)) => Status::Held(order),
        ("assigned", Some(order)) => Status::Assigned(order),
        (state, order) => {
            return Err(StoreError::Corrupt(format!("unit {id:?} of pool {pool:?} is {state:?} with order {order:?}")));
        }
    };
    Ok((pool, id, Unit { status, retiring: row.take()? }))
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
        connection.select(&POOLS, names.map(|name| row![name]), |row| {
            let (name, revision): (String, _) = (row.take()?, row.take()?);
            if name == ABSENT_POOLS {
                absence = revision;
            } else {
                let (name, (pool, counts)) = (PoolName::from_value(name.into())?, take_pool(row)?);
                window.pools.insert(name.clone(), (revision, counts));
                window.stock.pools.insert(name, pool);
            }
            Ok(())
        })?;
        window.absence = (window.pools.len() < needs.len()).then_some(absence);

        for (name, (_, demand)) in needs.iter().filter(|(_, (_, demand))| *demand > 0) {
            let Some(pool) = window.stock.pools.get_mut(*name) else { continue };
            let sql = "SELECT id FROM units WHERE pool = ?1 AND state = 'free' ORDER BY id LIMIT ?2";
            pool.units.extend(connection.all(sql, &row![*name, *demand], |row| Ok((row.take()?, Unit::default())))?);
        }
        let named = needs.iter().flat_map(|(pool, (units, _))| units.iter().map(|unit| row![*pool, *unit]));
        connection.select(&UNITS, named, |row| {
            let (pool, id, unit) = take_unit(row)?;
            window.stock.pools.get_mut(&pool).map(|pool| pool.units.insert(id, unit));
            Ok(())
        })?;
        Ok(window)
    }

    pub(super) fn stock(&self) -> &Stock {
        &self.stock
    }

    /// Writes what differs in `stock`. Every loaded pool gets a new revision, since a refusal depends on it too.
    pub(super) fn write<'a>(&'a self, stock: &'a Stock, changes: &mut Changes<'a>) {
        if let Some(revision) = self.absence {
            changes.save(&POOLS, row![ABSENT_POOLS], revision, row![0_i64, 0_i64, 0_i64, 0_i64, 0_i64]);
        }
        for (name, pool) in &stock.pools {
            let loaded = self.stock.pools.get(name);
            let (revision, all) = self.pools.get(name).copied().unwrap_or_default();
            let (before, after) = (loaded.map(Pool::counts).unwrap_or_default(), pool.counts());
            // Loads that straddle another instance's commit can add up to less than nothing. Theirs is refused.
            let moved = |count: fn(Counts) -> u64| count(all).wrapping_add(count(after)).wrapping_sub(count(before));
            let columns = row![pool.stocked, pool.retired, moved(|c| c.free), moved(|c| c.held), moved(|c| c.assigned)];
            changes.save(&POOLS, row![name], revision, columns);

            for (id, unit) in &pool.units {
                let cells = || row![name, id, unit.status.name(), unit.status.order(), unit.retiring];
                match loaded.and_then(|loaded| loaded.units.get(id)) {
                    None => changes.insert(&UNITS, cells()),
                    Some(old) if old != unit => changes.update(&UNITS, cells()),
                    Some(_) => {}
                }
            }
            for gone in loaded.iter().flat_map(|loaded| loaded.units.keys()).filter(|id| !pool.units.contains_key(*id))
            {
                changes.delete(&UNITS, row![name, gone]);
            }
        }
    }
}
