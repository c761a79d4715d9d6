//! What is read from a participant's tables, other than by key in a turn.

use inlockstep_protocol::reservation::participant::Signal;
use inlockstep_protocol::reservation::stock::Counts;
use inlockstep_protocol::{OrderId, PoolName, Time, UnitId};

use super::tables::{
    HOLDS, POOLS, StoredHold, TOMBSTONES, UNITS, read_counts, read_hold, read_pool, read_tombstone, read_unit,
};
use super::views::{HoldStep, Pool, Unit, UnitState};
use crate::clock::Timestamp;
use crate::reservation::pacing::DueTimer;
use crate::reservation::timers::Place;
use crate::store::{Backlog, Connection, Page, PageRequest, Result, Row, params};

/// Whom a hold's timer asks. No participant can have this name.
pub(super) const COORDINATOR: &str = "the coordinator";

fn summarise(row: &Row<'_>) -> Result<Pool> {
    let pool = read_pool(row)?;
    let (counted, deficit) = (pool.balance().is_some(), Some(pool.deficit()).filter(|deficit| *deficit > 0));
    let Counts { free, held, assigned } = if counted { pool.counts() } else { read_counts(row)? };
    Ok(Pool { pool: row.get("name")?, free, held, assigned, counted, deficit })
}

pub(crate) fn pool(connection: &mut Connection, pool: &PoolName) -> Result<Option<Pool>> {
    connection.one(&format!("SELECT {} FROM pools WHERE name = ?1", POOLS.column_list()), &params![pool], summarise)
}

pub(crate) fn pools(connection: &mut Connection, page: PageRequest<String>) -> Result<Page<String, Pool>> {
    let sql = format!("SELECT {} FROM pools WHERE name > ?1 ORDER BY name LIMIT ?2", POOLS.column_list());
    page.read(connection, &sql, "name", &[], summarise)
}

/// The counted pools whose orders have more than there is.
pub(crate) fn in_deficit(connection: &mut Connection) -> Result<Vec<Pool>> {
    let sql = format!("SELECT {} FROM pools WHERE counted = 1 AND free < 0 ORDER BY name", POOLS.column_list());
    connection.all(&sql, &[], summarise)
}

pub(crate) fn units(
    connection: &mut Connection,
    pool: &PoolName,
    state: Option<UnitState>,
    page: PageRequest<String>,
) -> Result<Page<String, Unit>> {
    // The state is spelt out, since a partial index cannot serve a parameter. Only free units have one: another index
    // would slow every order.
    let which = match state {
        None => "",
        Some(UnitState::Free) => "AND state = 'free'",
        Some(UnitState::Held) => "AND state = 'held'",
        Some(UnitState::Assigned) => "AND state = 'assigned'",
    };
    let sql =
        format!("SELECT {} FROM units WHERE pool = ?3 {which} AND id > ?1 ORDER BY id LIMIT ?2", UNITS.column_list());
    page.read(connection, &sql, "id", &params![pool], |row| {
        let (_, id, unit) = read_unit(row)?;
        Ok(Unit { id, state: (&unit.status).into(), order: unit.status.order().cloned(), retiring: unit.retiring })
    })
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

/// Those of these orders' holds that there are, whole or pruned.
pub(crate) fn holds<'a>(
    connection: &mut Connection,
    orders: impl Iterator<Item = &'a OrderId> + Clone,
    mut visit: impl FnMut(Result<StoredHold>) -> Result<()>,
) -> Result<()> {
    let keys = orders.map(|order| params![order]);
    connection.together(|connection| {
        connection.select(&HOLDS, keys.clone(), |row| visit(read_hold(row)))?;
        connection.select(&TOMBSTONES, keys, |row| visit(read_tombstone(row)))
    })
}

/// None if there is no such hold, or it is pruned.
pub(crate) fn history(
    connection: &mut Connection,
    order: &OrderId,
    page: PageRequest<i64>,
) -> Result<Option<Page<i64, HoldStep>>> {
    let sql = "SELECT created_at FROM holds WHERE order_id = ?1";
    let Some(created_at) = connection.one(sql, &params![order], |row| row.get::<Time>("created_at"))? else {
        return Ok(None);
    };
    let sql = "SELECT seq, at, signal, outcome, actor FROM stock_journal
               WHERE created_at = ?3 AND order_id = ?4 AND seq + 0 > ?1 ORDER BY seq + 0 LIMIT ?2";
    let steps = page.read(connection, sql, "seq", &params![created_at, order], |row| {
        let signal: Signal = row.json("signal")?;
        let input = signal.kind();
        let revision = if let Signal::Request(request) = &signal { request.command.revision() } else { None };
        let units = if let Signal::Return { units: Some(units), .. } = signal { units } else { Vec::new() };
        Ok(HoldStep {
            at: Timestamp(row.get("at")?),
            input,
            revision,
            units,
            outcome: row.get("outcome")?,
            by: row.get("actor")?,
        })
    });
    steps.map(Some)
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
    let sql = format!(
        "SELECT {} FROM holds WHERE due >= 0 AND state || '' = 'held' ORDER BY created_at LIMIT ?1",
        HOLDS.column_list()
    );
    connection.all(&sql, &params![limit], read_hold)
}

/// The holds that wait for a decision.
pub(crate) fn backlog(connection: &mut Connection) -> Result<Backlog> {
    let sql = "SELECT count(*) AS count, min(created_at) AS since FROM holds WHERE due >= 0 AND state || '' = 'held'";
    Ok(connection.one(sql, &[], Backlog::read)?.unwrap_or_default())
}
