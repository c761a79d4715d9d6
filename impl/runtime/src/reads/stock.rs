//! Pools, units and holds.

use inlockstep_protocol::reservation::Hold;
use inlockstep_protocol::reservation::stock::{Counts, Unit};
use inlockstep_protocol::{OrderId, PoolName, Time, UnitId};

use super::{Page, Span, Weigh};
use crate::roles::participant::{HOLDS, take_hold};
use crate::roles::stock::{UNITS, take_unit};
use crate::store::{Connection, Result, Row, row};

/// A hold, with its order and the time when it was made.
pub(crate) type DatedHold = (OrderId, Hold, Time);

impl Weigh for (PoolName, Counts) {}

impl Weigh for (PoolName, UnitId, Unit) {}

impl Weigh for DatedHold {
    fn weight(&self) -> usize {
        self.1.units().map(|(pool, unit)| pool.as_str().len() + unit.as_str().len()).sum()
    }
}

fn take_counts(row: &mut Row<'_>) -> Result<Counts> {
    Ok(Counts { free: row.take()?, held: row.take()?, assigned: row.take()? })
}

pub(crate) fn counts(connection: &mut Connection, pool: &PoolName) -> Result<Option<Counts>> {
    connection.one("SELECT free, held, assigned FROM pools WHERE name = ?1", &row![pool], take_counts)
}

/// The row named '' is no pool, and comes after no place.
pub(crate) fn pools(connection: &mut Connection, span: Span<String>) -> Result<Page<String, (PoolName, Counts)>> {
    let sql = "SELECT name, name, free, held, assigned FROM pools WHERE name > ?1 ORDER BY name LIMIT ?2";
    span.page(connection, sql, &[], |row| Ok((row.take()?, take_counts(row)?)))
}

pub(crate) fn units(
    connection: &mut Connection,
    pool: &PoolName,
    span: Span<String>,
) -> Result<Page<String, (PoolName, UnitId, Unit)>> {
    let sql = format!("SELECT id, {} FROM units WHERE pool = ?3 AND id > ?1 ORDER BY id LIMIT ?2", UNITS.columns());
    span.page(connection, &sql, &row![pool], take_unit)
}

pub(crate) fn hold(connection: &mut Connection, order: &OrderId) -> Result<Option<DatedHold>> {
    connection.one(&format!("SELECT {} FROM holds WHERE order_id = ?1", HOLDS.columns()), &row![order], take_hold)
}

/// The holds that wait for a decision, by order id. Only they have a timer, and `|| ''` keeps the planner on that index.
pub(crate) fn undecided(connection: &mut Connection, span: Span<String>) -> Result<Page<String, DatedHold>> {
    let sql = format!(
        "SELECT order_id, {} FROM holds WHERE due >= 0 AND order_id || '' > ?1 ORDER BY order_id || '' LIMIT ?2",
        HOLDS.columns()
    );
    span.page(connection, &sql, &[], take_hold)
}

pub(super) fn oldest_undecided(connection: &mut Connection, limit: usize) -> Result<Vec<DatedHold>> {
    let sql = format!("SELECT {} FROM holds WHERE due >= 0 ORDER BY created_at LIMIT ?1", HOLDS.columns());
    connection.all(&sql, &row![limit], take_hold)
}
