//! What a round reads of an application's tables before its turns step.

use std::collections::BTreeMap;
use std::ops::Range;

use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::table::{Act, Obstacle, Write};
use inlockstep_protocol::reservation::{Item, Want};
use inlockstep_protocol::{PoolName, UnitId};
use itertools::Itertools;
use tokio::time::Instant;

use super::moods::Rest;
use super::rounds::{Batch, Cause, LOCKED, Setback};
use super::{Rows, lines};
use crate::reservation::participant::claims;
use crate::reservation::participant::table_pools::{Given, Layout, Planned, Sight};
use crate::store::{Connection, Result, StoreError};

/// How often `choose` is asked again, because the application has taken a row that it chose.
const CHOICES: usize = 5;

/// The units for some lines of a request, by their places.
type Chosen = BTreeMap<usize, Vec<UnitId>>;

impl<'j> Batch<'_, 'j> {
    /// The lines for which a turn may take something.
    fn wanted(&self, turn: usize, rows: &Rows) -> &'j [Item] {
        let signal = &self.jobs[turn].signal;
        if self.obstacles.contains_key(&turn) { &[] } else { signal.wanted(rows.hold(signal)) }
    }

    /// Looks in the tables for each pool that is new, or whose table the configuration no longer has. Says whether it has
    /// found any.
    pub(super) fn register(&mut self, round: Range<usize>, rows: &Rows) -> Result<bool> {
        let (jobs, pools) = (self.jobs, self.pools);
        let restocked = |turn: usize| match &jobs[turn].signal {
            Signal::Add(pool, _) | Signal::Retire(pool, _) | Signal::Adjust(pool, ..) => Some(pool),
            _ => None,
        };
        let named =
            round.clone().flat_map(|turn| lines(&jobs[turn].signal).iter().map(|it| &it.pool).chain(restocked(turn)));
        let mut has_found = false;
        for pool in named.chain(rows.state.stock.pools.keys()).unique() {
            let place = rows.window.source(pool).map(|source| pools.place_of(pool, source));
            match (rows.state.stock.pools.contains_key(pool), place) {
                (true, Some(Some(place))) if pools.tables[place].settings.choose.is_some() => {}
                (true, Some(Some(_)) | None) => drop(self.moods.plain.insert(pool.clone())),
                (true, Some(None)) | (false, _) => match self.locate(pool)? {
                    Ok(Some(place)) => {
                        let table = &pools.tables[place];
                        has_found |= claims::register(self.connection, pool, &table.name, table.is_counted())?;
                    }
                    Ok(None) => {}
                    Err(cause) => {
                        let waiting = round.clone().filter(|turn| restocked(*turn) == Some(pool));
                        self.obstacles.extend(waiting.map(|turn| (turn, (Obstacle::Blocked, cause.clone()))));
                        self.obscured.insert(pool.clone(), cause);
                    }
                },
            }
        }
        Ok(has_found)
    }

    /// The place of the first table that has a pool. A table that cannot be read matters only if no other has it.
    fn locate(&mut self, pool: &PoolName) -> Result<Result<Option<usize>, Cause>> {
        let mut unread = None;
        for place in (0..self.pools.tables.len()).filter(|place| self.pools.tables[*place].may_have(pool)) {
            if let Err(cause) = self.usable(place).and_then(|place| self.in_time(place)) {
                unread = Some(cause);
                continue;
            }
            let started = Instant::now();
            match self.pools.tables[place].has(self.connection, pool) {
                Ok(true) => return Ok(Ok(Some(place))),
                Ok(false) => {}
                Err(StoreError::Objection(objection)) => {
                    unread = Some(self.cause(place, &objection.cause));
                    self.moods.of(place).rest = Rest::after(started.elapsed(), objection.cause);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(unread.map_or(Ok(None), Err))
    }

    fn in_time(&self, place: usize) -> Result<usize, Cause> {
        if self.is_late() { Err(self.cause(place, "its queries are too slow for so many orders")) } else { Ok(place) }
    }

    /// The table whose `choose` serves a line, if there is one.
    fn chooser(&self, line: &Item, rows: &Rows) -> Option<usize> {
        let place = self.pools.place_of(&line.pool, rows.window.source(&line.pool)?)?;
        (matches!(line.want, Want::Any(_)) && self.pools.tables[place].settings.choose.is_some()).then_some(place)
    }

    /// Runs `choose` for a turn, and offers the rows that it names.
    pub(super) fn choose(&mut self, turn: usize, rows: &mut Rows) -> Result<Chosen, Setback> {
        let wanted = self.wanted(turn, rows);
        let choosers =
            wanted.iter().enumerate().filter_map(|(at, line)| Some((at, self.chooser(line, rows)?))).collect_vec();
        for &(_, place) in &choosers {
            let resting = self.moods.of(place).rest_of_choose.as_ref().map(|rest| rest.cause.clone());
            let resting = resting.map_or(Ok(place), |cause| Err(self.cause(place, &cause)));
            if let Err(cause) = resting.and_then(|place| self.usable(place)).and_then(|place| self.in_time(place)) {
                self.obstacles.insert(turn, (Obstacle::Blocked, cause));
                return Ok(Chosen::new());
            }
        }
        let mut last = Chosen::new();
        for _ in 0..CHOICES {
            let chosen = self.ask(turn, wanted, &choosers)?;
            for (&(at, place), units) in choosers.iter().zip(chosen.values()) {
                self.offer_named(place, units.iter().map(|unit| (&wanted[at].pool, unit)), rows)?;
            }
            let is_offered = |(at, units): (&usize, &Vec<UnitId>)| {
                units.iter().all(|unit| rows.state.stock.unit(&wanted[*at].pool, unit).is_some())
            };
            if chosen == last || chosen.iter().all(is_offered) {
                return Ok(chosen);
            }
            last = chosen;
        }
        let cause = self.cause(choosers[0].1, "`choose` keeps giving other rows that are not free");
        self.obstacles.insert(turn, (Obstacle::Blocked, cause));
        Ok(last)
    }

    /// Each line sees the rows of the order's named units and earlier choices as held.
    fn ask(&mut self, turn: usize, wanted: &'j [Item], choosers: &[(usize, usize)]) -> Result<Chosen, Setback> {
        let (jobs, mut chosen) = (self.jobs, Chosen::new());
        let Some(order) = jobs[turn].signal.order() else { return Ok(chosen) };
        for &(at, place) in choosers {
            let line = &wanted[at];
            let others = wanted.iter().enumerate().filter(|(_, other)| other.pool == line.pool);
            let taken =
                others.flat_map(|(at, other)| other.want.named().iter().chain(chosen.get(&at).into_iter().flatten()));
            let hold = |unit: &UnitId| Planned {
                turn,
                order,
                pool: line.pool.clone(),
                write: Write::Unit(Act::Hold, unit.clone()),
            };
            let taken = taken.unique().map(hold).collect_vec();
            let ask = |layout: &_, connection: &mut Connection| {
                Layout::choose_beside(layout, connection, order, line, &taken)
            };
            let units = self.on_table(place, &line.pool, ask).map_err(|setback| match setback {
                Setback::Objected { place, pool, objection, took, .. } => {
                    Setback::Objected { place, pool, objection: objection.of("`choose`"), took, is_of_choose: true }
                }
                other => other,
            });
            chosen.insert(at, units?);
        }
        Ok(chosen)
    }

    /// Locks and offers as much as the round's turns could take.
    pub(super) fn offer(&mut self, round: Range<usize>, chosen: &Chosen, rows: &mut Rows) -> Result<(), Setback> {
        let mut by_table = BTreeMap::<_, Vec<_>>::new();
        for turn in round.clone() {
            for (at, line) in self.wanted(turn, rows).iter().enumerate() {
                if !rows.state.stock.is_in_table(&line.pool) || (turn == round.start && chosen.contains_key(&at)) {
                    continue;
                }
                match self.table_of(&line.pool, rows) {
                    Ok(place) => by_table.entry(place).or_default().push(line),
                    Err(cause) => drop(self.obscured.insert(line.pool.clone(), cause)),
                }
            }
        }
        for (place, lines) in by_table {
            let patience = self.moods.of(place).patience();
            if self.pools.tables[place].is_counted() {
                let given =
                    lines.iter().map(|it| &it.pool).unique().map(|it| Given::new(it, it.as_str())).collect_vec();
                let sight =
                    self.on_table(place, &lines[0].pool, |layout, own| layout.lock_rows(own, &given, patience))?;
                self.take_in(place, sight, rows);
                continue;
            }
            let named = lines.iter().flat_map(|line| line.want.named().iter().map(|unit| (&line.pool, unit)));
            self.offer_named(place, named, rows)?;
            for (pool, lines) in lines.iter().into_group_map_by(|line| &line.pool) {
                if lines.iter().any(|line| matches!(line.want, Want::Any(_))) {
                    // Named units may be among the first that are free.
                    let (wanted, from) =
                        (lines.iter().map(|it| it.want.quantity()).sum(), self.moods.cursors.remove(pool));
                    let sight = self
                        .on_table(place, pool, |it, own| it.lock_free(own, pool, (from.as_ref(), wanted), patience))?;
                    self.moods.cursors.extend(sight.own.first().map(|first| (pool.clone(), first.unit.clone())));
                    self.take_in(place, sight, rows);
                }
            }
        }
        Ok(())
    }

    fn offer_named<'u>(
        &mut self,
        place: usize,
        units: impl Iterator<Item = (&'u PoolName, &'u UnitId)>,
        rows: &mut Rows,
    ) -> Result<(), Setback> {
        let units = units.unique().filter(|(pool, unit)| rows.state.stock.unit(pool, unit).is_none());
        let (given, patience) =
            (units.map(|(pool, unit)| Given::new(pool, unit.as_str())).collect_vec(), self.moods.of(place).patience());
        let Some(first) = given.first() else { return Ok(()) };
        let sight = self.on_table(place, first.pool, |layout, own| layout.lock_named(own, &given, patience))?;
        self.take_in(place, sight, rows);
        Ok(())
    }

    fn take_in(&mut self, place: usize, Sight { own, locked }: Sight, rows: &mut Rows) {
        for seen in own {
            if let Some(pool) = rows.state.stock.pools.get_mut(&seen.pool) {
                pool.offer(seen.unit);
                pool.offer_amount(seen.amount);
            }
        }
        let cause = self.cause(place, LOCKED);
        self.obscured.extend(locked.into_iter().map(|seen| (seen.pool, cause.clone())));
    }
}
