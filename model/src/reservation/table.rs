//! An application's table, and what a participant's writes do to it.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::Property::{Conserved, Exclusive};
use inlockstep_protocol::reservation::stock::{Pool, Status, Stock};
use inlockstep_protocol::reservation::table::{Act, Effect, Row, Write};
use inlockstep_protocol::{OrderId, PoolName, UnitId};

use crate::narration::list;
use crate::system::machines::Breach;

pub(super) type Key = (PoolName, UnitId);

/// What a unit's row shows. As in `is_reserved = true`, a reserved one does not say for whom.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Columns {
    Free,
    Reserved,
    Assigned(OrderId),
    /// By the application itself.
    Sold,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Table {
    pub rows: BTreeMap<Key, Columns>,
    pub amounts: BTreeMap<PoolName, i64>,
    /// The rows that an order was assigned after the application had changed them.
    reported: BTreeSet<Key>,
    /// How often the application has acted.
    pub acts: u8,
}

impl Columns {
    fn words(&self) -> String {
        match self {
            Self::Free => "free".into(),
            Self::Reserved => "reserved".into(),
            Self::Assigned(order) => format!("sold to order {order}"),
            Self::Sold => "sold by the application".into(),
        }
    }
}

impl Table {
    /// The stock as a turn sees it.
    pub fn offers(&self, stock: &Stock) -> Stock {
        let mut stock = stock.clone();
        for (name, pool) in stock.pools.iter_mut().filter(|(_, pool)| pool.is_in_table) {
            let free = self.rows.iter().filter(|((of, _), columns)| of == name && **columns == Columns::Free);
            free.for_each(|((_, id), _)| pool.offer(id.clone()));
            pool.offer_amount(self.amounts.get(name).copied().unwrap_or(0));
        }
        stock
    }

    /// What a write finds, where the order's row had this `status` before the turn.
    fn find(&self, key: &Key, status: Option<&Status>) -> Row {
        match (self.rows.get(key), status) {
            (None, _) => Row::Deleted,
            (Some(Columns::Reserved), Some(Status::Held(_)) | None) => Row::AsLeft,
            (Some(Columns::Assigned(shown)), Some(Status::Assigned(order))) if shown == order => Row::AsLeft,
            (Some(Columns::Free), _) => Row::Free,
            (Some(Columns::Reserved | Columns::Assigned(_) | Columns::Sold), _) => Row::Changed,
        }
    }

    /// Whether a sound commit would be refused for this write.
    pub fn refuses(&self, stock: &Stock, pool: &PoolName, write: &Write) -> bool {
        match write {
            Write::Unit(act, id) => {
                let status = stock.unit(pool, id).map(|unit| &unit.status);
                act.on(self.find(&(pool.clone(), id.clone()), status)) == Effect::Refuse
            }
            Write::Take(amount) => self.amounts[pool] < amount.cast_signed(),
            Write::Give(_) => false,
        }
    }

    /// Makes a write of a commit that has not been refused. `stock` is as the turn found it.
    pub fn write(&mut self, stock: &Stock, order: &OrderId, pool: &PoolName, write: &Write) -> Option<Breach> {
        let (act, id) = match write {
            Write::Unit(act, id) => (*act, id),
            Write::Take(amount) => return self.add(pool, -amount.cast_signed()),
            Write::Give(amount) => return self.add(pool, amount.cast_signed()),
        };
        let key = (pool.clone(), id.clone());
        let effect = act.on(self.find(&key, stock.unit(pool, id).map(|unit| &unit.status)));
        if (act, effect) == (Act::Assign, Effect::Report) {
            self.reported.insert(key.clone());
        }
        let columns = self.rows.get_mut(&key).filter(|_| matches!(effect, Effect::Write | Effect::Refuse));
        let written = match act {
            Act::Hold => Columns::Reserved,
            Act::Assign => Columns::Assigned(order.clone()),
            Act::Release => Columns::Free,
        };
        let fact = match (act, columns.map(|columns| std::mem::replace(columns, written))) {
            (_, Some(Columns::Sold)) => format!("the application's sale of row {id} is overwritten for order {order}"),
            (Act::Hold, None) => format!("order {order} is given row {id}, which the application has deleted"),
            (Act::Assign, None) if !self.reported.contains(&key) => {
                format!("order {order} is assigned row {id}, which is not its own, and nobody is told")
            }
            (_, _) => return None,
        };
        Some(Breach { property: Exclusive.name(), fact })
    }

    fn add(&mut self, pool: &PoolName, add: i64) -> Option<Breach> {
        let amount = self.amounts.entry(pool.clone()).or_default();
        *amount += add;
        (*amount < 0).then(|| Breach { property: Exclusive.name(), fact: format!("the table has {amount} of {pool}") })
    }

    /// A report ends when its order gives the row back.
    pub fn end_reports(&mut self, stock: &Stock) {
        self.reported.retain(|(pool, id)| stock.unit(pool, id).is_some());
    }

    pub fn has_reports(&self) -> bool {
        !self.reported.is_empty()
    }

    pub fn audit(&self, stock: &Stock) -> Option<Breach> {
        let is_held = |(pool, id): &Key| stock.unit(pool, id).is_some_and(|it| matches!(it.status, Status::Held(_)));
        let ((_, id), _) = self.rows.iter().find(|(key, columns)| **columns == Columns::Reserved && !is_held(key))?;
        Some(Breach { property: Conserved.name(), fact: format!("row {id} stays reserved, and no order holds it") })
    }

    /// A clause for what a turn has done to it, if anything.
    pub fn changes_since(&self, before: &Self, noun: &str) -> Option<String> {
        let rows = self.rows.iter().filter(|(key, columns)| before.rows.get(*key) != Some(columns));
        let rows = rows.map(|((_, id), columns)| format!("marks the row of {noun} {id} as {}", columns.words()));
        let amounts = self.amounts.iter().map(|(pool, amount)| (pool, amount - before.amounts[pool]));
        let amounts = amounts.filter(|(_, more)| *more != 0).map(|(pool, more)| match more {
            ..0 => format!("takes {} from the row of {pool}", -more),
            _ => format!("gives {more} back to the row of {pool}"),
        });
        let reports = self.reported.difference(&before.reported);
        let reports = reports.map(|(_, id)| format!("reports that the application has changed {noun} {id}"));
        Some(list(rows.chain(amounts).chain(reports))).filter(|clause| !clause.is_empty())
    }

    /// Its columns and rows in the Explorer, beside what the participant has stored.
    pub fn sheet(&self, stock: &Stock) -> (Vec<&'static str>, Vec<Vec<String>>) {
        if !self.amounts.is_empty() {
            let row = |(name, amount): (&PoolName, &i64)| {
                let taken = stock.pools.get(name).map(Pool::counts).unwrap_or_default();
                vec![name.to_string(), amount.to_string(), taken.held.to_string(), taken.assigned.to_string()]
            };
            return (vec!["pool", "amount", "held", "assigned"], self.amounts.iter().map(row).collect());
        }
        let row = |(key @ (pool, id), columns): (&Key, &Columns)| {
            let order = list(stock.unit(pool, id).and_then(|unit| unit.status.order()));
            let reported = if self.reported.contains(key) { ", reported" } else { "" };
            vec![pool.to_string(), id.to_string(), format!("{}{reported}", columns.words()), order]
        };
        (vec!["pool", "row", "shows", "order"], self.rows.iter().map(row).collect())
    }
}
