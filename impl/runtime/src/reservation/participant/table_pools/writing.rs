//! Makes the writes of a round of turns, with one statement for all of a kind.

use std::collections::{BTreeMap, HashMap};

use inlockstep_protocol::reservation::Item;
use inlockstep_protocol::reservation::table::{Act, Effect, Row as Found, Write};
use inlockstep_protocol::{OrderId, PoolName, UnitId};
use itertools::Itertools;

use super::layout::{GIVEN, Layout};
use super::statements::Given;
use crate::reservation::participant::claims::{Mark, Marks};
use crate::store::{
    Connection, Ground, Manner, Objection, Result, Row, StoreError, Stored, params, quote_postgres as quote,
};

/// A write, and whose it is.
pub(crate) struct Planned<'a> {
    /// The place of its turn in the batch.
    pub(crate) turn: usize,
    pub(crate) order: &'a OrderId,
    pub(crate) pool: PoolName,
    pub(crate) write: Write,
}

impl Planned<'_> {
    /// Its row.
    pub(crate) fn given(&self) -> Given<'_> {
        let unit = if let Write::Unit(_, unit) = &self.write { unit.as_str() } else { self.pool.as_str() };
        Given { order: Some(self.order), ..Given::new(&self.pool, unit) }
    }
}

/// The rows are locked and were found fit, so something of the table's own has stopped the update.
fn skipped(what: &str) -> StoreError {
    Objection { ground: Ground::Values, cause: format!("{what} has changed no row; does a trigger skip it?") }.into()
}

impl Layout {
    /// Gives the writes that were not made and are to be reported, each with how its row was found.
    pub(crate) fn write<'p, 'a>(
        &self,
        connection: &mut Connection,
        writes: &'p [Planned<'a>],
        marks: &mut Marks,
    ) -> Result<Vec<(&'p Planned<'a>, Found)>> {
        let mut reports = self.write_amounts(connection, writes)?;
        for &act in Act::ALL {
            let of_act = |planned: &'p Planned<'a>| match &planned.write {
                Write::Unit(own, unit) if *own == act => Some((planned, (planned.pool.clone(), unit.clone()))),
                Write::Unit(..) | Write::Take(_) | Write::Give(_) => None,
            };
            let writes: Vec<(_, (PoolName, UnitId))> = writes.iter().filter_map(of_act).collect();
            let given = |marks: &Marks, (planned, key): &(&'p Planned<'a>, _)| Given {
                image: marks.get(key).and_then(|mark: &Mark| mark.image.clone()),
                ..planned.given()
            };
            let images =
                self.act(connection, act, Manner::Kept, &writes.iter().map(|it| given(marks, it)).collect_vec())?;
            let mut missed = Vec::new();
            for (write, image) in writes.iter().zip(images) {
                match image {
                    Some(image) => drop(marks.insert(write.1.clone(), Mark { image: Some(image), found: None })),
                    None => missed.push(write),
                }
            }
            let looks = self.look(connection, &missed.iter().map(|it| given(marks, it)).collect_vec())?;
            for ((planned, key), (found, _)) in missed.into_iter().zip(looks) {
                match act.on(found) {
                    Effect::Write | Effect::Refuse => return Err(skipped(&format!("`{act}`"))),
                    Effect::Report => reports.push((*planned, found)),
                    Effect::Skip => {}
                }
                marks.insert(key.clone(), Mark { image: None, found: Some(found) });
            }
            if act == Act::Hold {
                // A commit cannot be refused, so the table must object to the order now or never.
                let held = writes.iter().map(|it| given(marks, it)).collect_vec();
                if self.act(connection, Act::Assign, Manner::Tried, &held)?.contains(&None) {
                    return Err(skipped("`assign`"));
                }
            }
        }
        Ok(reports)
    }

    /// What `choose` gives for a line while the rows of these writes look held.
    pub(crate) fn choose_beside(
        &self,
        connection: &mut Connection,
        order: &OrderId,
        line: &Item,
        taken: &[Planned<'_>],
    ) -> Result<Vec<UnitId>> {
        if taken.is_empty() {
            return self.choose(connection, order, line);
        }
        connection.script("SAVEPOINT beside")?;
        self.act(connection, Act::Hold, Manner::Kept, &taken.iter().map(Planned::given).collect_vec())?;
        let chosen = self.choose(connection, order, line)?;
        connection.script("ROLLBACK TO beside; RELEASE beside").map(|()| chosen)
    }

    /// Updates each of these rows that is as [`Act::on`] needs it, and gives its new image.
    pub(super) fn act(
        &self,
        connection: &mut Connection,
        act: Act,
        manner: Manner,
        rows: &[Given<'_>],
    ) -> Result<Vec<Option<String>>> {
        if rows.is_empty() {
            return Ok(Vec::new());
        }
        let is_fit = match act {
            Act::Hold => format!("{} AND ({})", self.is_in("lockstep_pool"), self.free),
            Act::Assign | Act::Release => self.is_as_left(),
        };
        // As a truth value, the condition does not lead the planner away from the key's index.
        let sql = format!(
            "UPDATE {} SET {} FROM {GIVEN} WHERE {} AND (({is_fit}) AND lockstep_unit IS NOT NULL) IS TRUE
             RETURNING lockstep_pool AS pool, lockstep_unit AS unit, {} AS image, (({}) IS TRUE)::int::bigint AS is_free",
            self.table(),
            self.updates[act as usize],
            self.is_given(),
            self.image(),
            self.free,
        );
        let read = |row: &Row<'_>| match row.get("is_free")? && act != Act::Release {
            true => {
                let cause = "it leaves the row `free`, so the application could sell that again".to_owned();
                Err(self.blame(act.name(), Objection { ground: Ground::Broken, cause }.into()))
            }
            false => Ok(((row.get::<PoolName>("pool")?, row.get::<String>("unit")?), row.get("image")?)),
        };
        let written = self.run(connection, manner, &sql, &params![Stored(rows)], read).map_err(|error| match error {
            StoreError::Objection(it) if !it.cause.starts_with(&self.path) => it.of(&format!("`{act}`")).into(),
            other => other,
        });
        let mut images = HashMap::<_, String>::from_iter(written?);
        Ok(rows.iter().map(|row| images.remove(&(row.pool.clone(), row.unit.to_owned()))).collect())
    }

    /// What is given back comes first, since a later turn of the round may have taken it.
    fn write_amounts<'p, 'a>(
        &self,
        connection: &mut Connection,
        writes: &'p [Planned<'a>],
    ) -> Result<Vec<(&'p Planned<'a>, Found)>> {
        let (mut given, mut taken) = (BTreeMap::<_, i64>::new(), BTreeMap::<_, i64>::new());
        for Planned { pool, write, .. } in writes {
            let (sum, add) = match write {
                Write::Give(amount) => (given.entry(pool).or_default(), amount.cast_signed()),
                Write::Take(amount) => (taken.entry(pool).or_default(), -amount.cast_signed()),
                Write::Unit(..) => continue,
            };
            *sum = sum.saturating_add(add);
        }
        let refilled = self.add(connection, &given)?;
        if self.add(connection, &taken)?.len() < taken.len() {
            return Err(skipped("taking the amount"));
        }
        let is_lost = |it: &&Planned<'_>| matches!(it.write, Write::Give(_)) && !refilled.contains(&it.pool);
        Ok(writes.iter().filter(is_lost).map(|planned| (planned, Found::Deleted)).collect())
    }

    /// Adds to each pool's row, unless that would take more than it has. Gives the pools whose rows it has changed.
    fn add(&self, connection: &mut Connection, amounts: &BTreeMap<&PoolName, i64>) -> Result<Vec<PoolName>> {
        let Some(column) = self.amount.as_ref().filter(|_| !amounts.is_empty()) else { return Ok(Vec::new()) };
        let sum = format!("coalesce({}, 0) + lockstep_amount", self.column(&column.name));
        let sql = format!(
            "UPDATE {} SET {} = {sum} FROM {GIVEN} WHERE {} AND (lockstep_amount > 0 OR {sum} >= 0)
             RETURNING lockstep_pool AS pool",
            self.table(),
            quote(&column.name),
            self.is_given(),
        );
        let rows = amounts.iter().map(|(pool, add)| Given { amount: Some(*add), ..Given::new(pool, pool.as_str()) });
        self.run(connection, Manner::Kept, &sql, &params![Stored(rows.collect_vec())], |row| row.get("pool"))
    }
}
