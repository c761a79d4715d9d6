//! What is read from a participant's tables, other than by key in a turn.

use inlockstep_protocol::reservation::counted::CountedPool;
use inlockstep_protocol::reservation::stock::{Counts, Unit};
use inlockstep_protocol::{OrderId, PoolName, Time, UnitId};

use super::tables::{
    HOLDS, POOLS, StoredHold, TOMBSTONES, UNITS, read_counted, read_counts, read_hold, read_tombstone, read_unit,
};
use crate::reservation::pacing::DueTimer;
use crate::reservation::timers::Place;
use crate::store::{Backlog, Connection, Page, PageRequest, Result, Row, Weigh, params};

/// Whom a hold's timer asks. No participant can have this name.
pub(super) const COORDINATOR: &str = "the coordinator";

/// A pool of either kind, without its units.
pub(crate) struct PoolSummary {
    pub(crate) name: PoolName,
    pub(crate) counts: Counts,
    pub(crate) counted: Option<CountedPool>,
}

impl PoolSummary {
    fn read(row: &Row<'_>) -> Result<Self> {
        let counted = read_counted(row)?;
        let counts = counted.map_or_else(|| read_counts(row), |pool| Ok(pool.counts()))?;
        Ok(Self { name: row.get("name")?, counts, counted })
    }
}

impl Weigh for PoolSummary {}

impl Weigh for (PoolName, UnitId, Unit) {}

impl Weigh for StoredHold {
    fn weight(&self) -> usize {
        self.hold.units().map(|(pool, unit)| pool.as_str().len() + unit.as_str().len()).sum()
    }
}

pub(crate) fn pool(connection: &mut Connection, pool: &PoolName) -> Result<Option<PoolSummary>> {
    connection.one(
        &format!("SELECT {} FROM pools WHERE name = ?1", POOLS.column_list()),
        &params![pool],
        PoolSummary::read,
    )
}

/// The row named '' is no pool. No page has it, since no name sorts before it.
pub(crate) fn pools(connection: &mut Connection, page: PageRequest<String>) -> Result<Page<String, PoolSummary>> {
    let sql = format!("SELECT {} FROM pools WHERE name > ?1 ORDER BY name LIMIT ?2", POOLS.column_list());
    page.read(connection, &sql, "name", &[], PoolSummary::read)
}

/// The counted pools whose orders have more than there is.
pub(crate) fn in_deficit(connection: &mut Connection) -> Result<Vec<PoolSummary>> {
    let sql = format!("SELECT {} FROM pools WHERE counted = 1 AND free < 0 ORDER BY name", POOLS.column_list());
    connection.all(&sql, &[], PoolSummary::read)
}

pub(crate) fn units(
    connection: &mut Connection,
    pool: &PoolName,
    page: PageRequest<String>,
) -> Result<Page<String, (PoolName, UnitId, Unit)>> {
    let sql = format!("SELECT {} FROM units WHERE pool = ?3 AND id > ?1 ORDER BY id LIMIT ?2", UNITS.column_list());
    page.read(connection, &sql, "id", &params![pool], read_unit)
}

/// The first `limit` free units of a pool.
pub(super) fn free_units(connection: &mut Connection, pool: &PoolName, limit: usize) -> Result<Vec<UnitId>> {
    let sql = "SELECT id FROM units WHERE pool = ?1 AND state = 'free' ORDER BY id LIMIT ?2";
    connection.all(sql, &params![pool, limit], |row| row.get("id"))
}

pub(crate) fn hold(connection: &mut Connection, order: &OrderId) -> Result<Option<StoredHold>> {
    let sql = format!("SELECT {} FROM holds WHERE order_id = ?1", HOLDS.column_list());
    if let Some(whole) = connection.one(&sql, &params![order], read_hold)? {
        return Ok(Some(whole));
    }
    let sql = format!("SELECT {} FROM hold_tombstones WHERE order_id = ?1", TOMBSTONES.column_list());
    connection.one(&sql, &params![order], read_tombstone)
}

/// Those of these orders' holds that there are, whole or pruned, in a store that may have the first schema.
pub(crate) fn holds<'a>(
    connection: &mut Connection,
    orders: impl Iterator<Item = &'a OrderId> + Clone,
    mut visit: impl FnMut(Result<StoredHold>) -> Result<()>,
) -> Result<()> {
    let keys = orders.map(|order| params![order]);
    connection.select_any_schema(&HOLDS, keys.clone(), |row| visit(read_hold(row)))?;
    connection.select_if_stored(&TOMBSTONES, keys, |row| visit(read_tombstone(row)))
}

/// Up to `limit` timers past the place `after` that are due by `now`.
pub(crate) fn due(connection: &mut Connection, after: &Place, now: Time, limit: usize) -> Result<Vec<DueTimer>> {
    let sql = "SELECT order_id, due FROM holds
               WHERE due >= ?1 AND due <= ?3 AND (due > ?1 OR order_id || '' > ?2) ORDER BY due, order_id || '' LIMIT ?4";
    connection.all(sql, &params![after.0, &after.1, now, limit], |row| {
        Ok(DueTimer {
            order: row.get("order_id")?,
            due: row.get("due")?,
            asks: vec![COORDINATOR.into()],
            deadline: None,
        })
    })
}

/// Up to `limit` orders whose hold's next inquiry is set for after `time`.
pub(super) fn asking_after(connection: &mut Connection, time: Time, limit: usize) -> Result<Vec<OrderId>> {
    let sql = "SELECT order_id FROM holds WHERE due > ?1 ORDER BY due LIMIT ?2";
    connection.all(sql, &params![time, limit], |row| row.get("order_id"))
}

/// The holds that wait for a decision, by order id.
pub(crate) fn undecided(connection: &mut Connection, page: PageRequest<String>) -> Result<Page<String, StoredHold>> {
    let sql = format!(
        "SELECT {} FROM holds WHERE state = 'held' AND order_id > ?1 ORDER BY order_id LIMIT ?2",
        HOLDS.column_list()
    );
    page.read(connection, &sql, "order_id", &[], read_hold)
}

pub(crate) fn oldest_undecided(connection: &mut Connection, limit: usize) -> Result<Vec<StoredHold>> {
    let sql = format!("SELECT {} FROM holds WHERE due >= 0 ORDER BY created_at LIMIT ?1", HOLDS.column_list());
    connection.all(&sql, &params![limit], read_hold)
}

/// The holds that wait for a decision.
pub(crate) fn backlog(connection: &mut Connection) -> Result<Backlog> {
    let sql = "SELECT count(*) AS count, min(created_at) AS since FROM holds WHERE due >= 0";
    Ok(connection.one(sql, &[], Backlog::read)?.unwrap_or_default())
}
