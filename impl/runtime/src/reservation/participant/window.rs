//! The part of a participant's stock that one batch can touch. A pool may have millions of units.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::reservation::Hold;
use inlockstep_protocol::reservation::stock::{Counts, Pool, Status, Stock, Unit};
use inlockstep_protocol::{PoolName, UnitId};
use rustc_hash::FxHashMap;

use super::claims::{CLAIMS, Claim, Marks};
use super::queries;
use super::table_pools::Move;
use super::tables::{CATALOGUE, POOLS, UNITS, pool_cells, read_counts, read_pool, read_unit, unit_cells};
use crate::driver::MOST_REMEMBERED;
use crate::store::{Changes, Connection, Result, cells, params};

/// The key of the catalogue's one row.
const ONLY: i64 = 1;

/// For each pool, the units that inputs name, and how many free ones they could use up.
#[derive(Default)]
pub(super) struct Needs<'a>(BTreeMap<&'a PoolName, (BTreeSet<&'a UnitId>, usize)>);

impl<'a> Needs<'a> {
    pub(super) fn add(&mut self, pool: &'a PoolName, units: impl IntoIterator<Item = &'a UnitId>, free: usize) {
        let (named, demand) = self.0.entry(pool).or_default();
        named.extend(units);
        *demand += free;
    }

    /// The pools and the units that a hold still has anything of.
    pub(super) fn add_hold(&mut self, hold: &'a Hold) {
        hold.grants().iter().filter(|it| !it.is_back()).for_each(|grant| self.add(grant.pool(), grant.kept_units(), 0));
    }
}

/// The pools as this instance has last committed them, each with those of its units that it has left held.
#[derive(Default)]
pub(super) struct KnownPools(FxHashMap<PoolName, KnownPool>);

struct KnownPool {
    revision: i64,
    counts: Counts,
    /// Without its units.
    pool: Pool,
    held: FxHashMap<UnitId, Unit>,
}

impl KnownPools {
    /// Takes the `stock` that a window has written.
    pub(super) fn remember(&mut self, window: &Window, stock: Stock) {
        for (name, mut pool) in stock.pools.into_iter().filter(|(_, pool)| !pool.is_in_table) {
            let (loaded, counts) = window.loaded_and_counted(&name, &pool);
            let known = self.0.remove(&name).filter(|known| known.revision == loaded);
            let mut held = known.map(|known| known.held).unwrap_or_default();
            window
                .stock
                .pools
                .get(&name)
                .and_then(Pool::units)
                .into_iter()
                .flatten()
                .for_each(|(id, _)| _ = held.remove(id));
            let units = pool.units_mut().map(std::mem::take).unwrap_or_default();
            held.extend(units.into_iter().filter(|(_, unit)| matches!(unit.status, Status::Held(_))));
            self.0.insert(name, KnownPool { revision: loaded + 1, counts, pool, held });
        }
        if self.0.values().map(|known| 1 + known.held.len()).sum::<usize>() > MOST_REMEMBERED {
            self.0.clear();
        }
    }

    /// A unit of a pool that is at this revision.
    fn unit(&self, pool: &PoolName, revision: i64, id: &UnitId) -> Option<&Unit> {
        self.0.get(pool).filter(|known| known.revision == revision)?.held.get(id)
    }
}

/// Stock as it was loaded.
#[derive(Default)]
pub(super) struct Window {
    stock: Stock,
    /// Each pool's revision, and its counts over all of its units.
    pools: BTreeMap<PoolName, (i64, Counts)>,
    /// The revision of the catalogue, if a pool was found absent.
    absence: Option<i64>,
    /// The table of each pool that is in one. Of such a pool, only units that orders have are loaded here.
    sources: BTreeMap<PoolName, String>,
    /// What is known of those units' rows. Writes to the rows keep it up to date.
    pub(super) marks: Marks,
}

impl Window {
    /// Revisions are read before the units that they guard.
    pub(super) fn load(connection: &mut Connection, Needs(needs): &Needs<'_>, known: &KnownPools) -> Result<Self> {
        let mut window = Self::default();
        for (name, KnownPool { revision, counts, pool, .. }) in
            needs.keys().filter_map(|name| known.0.get_key_value(*name))
        {
            window.pools.insert(name.clone(), (*revision, *counts));
            window.stock.pools.insert(name.clone(), pool.clone());
        }
        window.load_pools(connection, needs.keys().copied().filter(|name| !known.0.contains_key(*name)))?;
        if window.pools.len() < needs.len() {
            window.absence = Some(0);
            connection.select(&CATALOGUE, [params![ONLY]], |row| row.get("revision").map(|it| window.absence = it))?;
            window.load_pools(connection, needs.keys().copied())?;
        }
        let (in_tables, own): (Vec<_>, Vec<_>) = needs.iter().partition(|(name, _)| window.stock.is_in_table(name));
        let claimed = in_tables.iter().flat_map(|(pool, (units, _))| units.iter().map(|unit| params![*unit, **pool]));
        connection.select(&CLAIMS, claimed, |row| {
            let claim = Claim::read(row)?;
            let units = window.stock.pools.get_mut(&claim.pool).and_then(Pool::units_mut);
            units.map(|units| units.insert(claim.unit.clone(), claim.unit()));
            window.marks.insert((claim.pool, claim.unit), claim.mark);
            Ok(())
        })?;
        for &(name, (_, demand)) in own.iter().filter(|(_, (_, demand))| *demand > 0) {
            let Some(units) = window.stock.pools.get_mut(*name).and_then(Pool::units_mut) else { continue };
            units.extend(queries::free_units(connection, name, *demand)?.into_iter().map(|id| (id, Unit::default())));
        }
        let mut named = Vec::new();
        for &(&name, (ids, _)) in &own {
            let Some(units) = window.stock.pools.get_mut(name).and_then(Pool::units_mut) else { continue };
            for &id in ids {
                match known.unit(name, window.pools[name].0, id) {
                    Some(unit) => drop(units.insert(id.clone(), unit.clone())),
                    None => named.push(params![name, id]),
                }
            }
        }
        connection.select(&UNITS, named, |row| {
            let (pool, id, unit) = read_unit(row)?;
            window.stock.pools.get_mut(&pool).and_then(Pool::units_mut).map(|units| units.insert(id, unit));
            Ok(())
        })?;
        Ok(window)
    }

    fn load_pools<'a>(&mut self, connection: &mut Connection, names: impl Iterator<Item = &'a PoolName>) -> Result<()> {
        connection.select(&POOLS, names.map(|name| params![name]), |row| {
            let name: PoolName = row.get("name")?;
            self.pools.insert(name.clone(), (row.get("revision")?, read_counts(row)?));
            self.sources.extend(row.get::<Option<String>>("source")?.map(|source| (name.clone(), source)));
            self.stock.pools.insert(name, read_pool(row)?);
            Ok(())
        })
    }

    pub(super) fn stock(&self) -> &Stock {
        &self.stock
    }

    pub(super) fn source(&self, pool: &PoolName) -> Option<&str> {
        self.sources.get(pool).map(String::as_str)
    }

    /// The claims on rows of tables that differ in the stock.
    pub(super) fn moves(&self, stock: &Stock) -> Vec<Move> {
        let mut moves = Vec::new();
        for (pool, source) in &self.sources {
            let units = [&self.stock, stock].map(|stock| stock.pools.get(pool).and_then(Pool::units));
            for id in units.into_iter().flatten().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
                let [before, after] = units.map(|units| Claim::of(pool, id, units?.get(id)?, &self.marks));
                moves.extend((before != after).then(|| Move { source: source.clone(), before, after }));
            }
        }
        moves
    }

    /// The revision at which a pool was loaded, and its counts over all of its units now that it is `pool`.
    fn loaded_and_counted(&self, name: &PoolName, pool: &Pool) -> (i64, Counts) {
        let (revision, all) = self.pools.get(name).copied().unwrap_or_default();
        let (before, after) = (self.stock.pools.get(name).map(Pool::counts).unwrap_or_default(), pool.counts());
        // Loads that straddle another instance's commit can add up to less than nothing. Theirs is refused.
        let moved = |count: fn(Counts) -> u64| count(all).wrapping_add(count(after)).wrapping_sub(count(before));
        (revision, Counts { free: moved(|c| c.free), held: moved(|c| c.held), assigned: moved(|c| c.assigned) })
    }

    /// Writes what differs in the stock. Every loaded pool gets a new revision, since a refusal depends on it too.
    pub(super) fn write<'a>(&'a self, stock @ Stock { pools }: &'a Stock, changes: &mut Changes<'a>) {
        for Move { before, after, .. } in self.moves(stock) {
            match (before, after) {
                (None, Some(claim)) => changes.insert(&CLAIMS, claim.cells()),
                (Some(_), Some(claim)) => changes.update(&CLAIMS, claim.cells()),
                (Some(it), None) => {
                    changes.delete(&CLAIMS, cells! { id: it.unit.to_string(), pool: it.pool.to_string() })
                }
                (None, None) => {}
            }
        }
        if let Some(revision) = self.absence {
            changes.save(&CATALOGUE, revision, cells! { id: ONLY });
        }
        for (name, pool) in pools {
            let loaded = self.stock.pools.get(name);
            let mut stored = Cow::Borrowed(pool);
            pool.is_in_table.then(|| stored.to_mut().forget_offers());
            let (revision, counts) = self.loaded_and_counted(name, &stored);
            changes.save(&POOLS, revision, pool_cells(name, &stored, counts, self.source(name)));

            let (Some(units), loaded) = (pool.units().filter(|_| !pool.is_in_table), loaded.and_then(Pool::units))
            else {
                continue;
            };
            for (id, unit) in units {
                match loaded.and_then(|loaded| loaded.get(id)) {
                    None => changes.insert(&UNITS, unit_cells(name, id, unit)),
                    Some(old) if old != unit => changes.update(&UNITS, unit_cells(name, id, unit)),
                    Some(_) => {}
                }
            }
            for gone in loaded.into_iter().flat_map(BTreeMap::keys).filter(|id| !units.contains_key(*id)) {
                changes.delete(&UNITS, cells! { pool: name, id: gone });
            }
        }
    }
}
