//! `exclusive` and `conserved`, within one participant's store.

use inlockstep_protocol::reservation::properties::{conserved, exclusive_unit};
use inlockstep_protocol::reservation::stock::Status;
use inlockstep_protocol::{Name, OrderId, PoolName, UnitId};

use super::audited::Audited;
use super::cells::readable;
use super::findings::Findings;
use crate::reservation::participant::tables::{HOLDS, StoredHold, UNITS, read_counts, read_hold, read_pool, read_unit};
use crate::store::{Connection, Result, params};

/// Holds name their units, and there may be millions. These tables turn that round without keeping it in memory.
const TALLIES: &str = "
    CREATE TABLE claims (pool TEXT, unit TEXT, order_id TEXT);
    CREATE INDEX claimed_units ON claims (pool, unit);
    CREATE TABLE counts (pool TEXT PRIMARY KEY, free INTEGER, held INTEGER, assigned INTEGER)";

pub(super) fn check(store: &Audited, found: &mut Findings) -> Result<()> {
    let mut scratch = Connection::scratch()?;
    scratch.script(TALLIES)?;
    store.snapshot(|stored| {
        scratch.together(|scratch| {
            list_claims(stored, scratch)?;
            check_units(&store.name, stored, scratch, found)?;
            check_pools(&store.name, stored, scratch, found)
        })
    })
}

fn list_claims(stored: &mut Connection, scratch: &mut Connection) -> Result<()> {
    stored.each(&format!("SELECT {} FROM holds", HOLDS.column_list()), &[], |row| {
        let Some(StoredHold { order, hold, .. }) = readable(read_hold(row))? else { return Ok(()) };
        hold.units().try_for_each(|(pool, unit)| {
            scratch.execute("INSERT INTO claims VALUES (?1, ?2, ?3)", &params![pool, unit, &order])
        })
    })
}

fn check_units(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    stored.each(&format!("SELECT {} FROM units", UNITS.column_list()), &[], |row| {
        let Some((pool, id, unit)) = readable(read_unit(row))? else { return Ok(()) };
        let key = params![&pool, &id];
        let sql = "SELECT order_id FROM claims WHERE pool = ?1 AND unit = ?2 LIMIT 2";
        let claims: Vec<OrderId> = scratch.all(sql, &key, |row| row.get("order_id"))?;
        found.check(service, exclusive_unit(&pool, &id, Some(&unit), &claims.iter().collect::<Vec<_>>()));
        if !claims.is_empty() {
            scratch.execute("DELETE FROM claims WHERE pool = ?1 AND unit = ?2", &key)?;
        }
        let (free, held) = (unit.status == Status::Free, matches!(unit.status, Status::Held(_)));
        let count = "INSERT INTO counts VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET free = free + ?2, held = held + ?3, assigned = assigned + ?4";
        scratch.execute(count, &params![&pool, free, held, !free && !held])
    })?;
    scratch.each("SELECT pool, unit, order_id FROM claims", &[], |row| {
        let (pool, id, order): (PoolName, UnitId, OrderId) = (row.get("pool")?, row.get("unit")?, row.get("order_id")?);
        found.check(service, exclusive_unit(&pool, &id, None, &[&order]));
        Ok(())
    })
}

/// The units are counted. A pool's own counters are compared with the journal.
fn check_pools(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    stored.each("SELECT name, stocked, retired FROM pools WHERE name <> ''", &[], |row| {
        let read = || Ok((row.get::<PoolName>("name")?, read_pool(row)?));
        let Some((name, pool)) = readable(read())? else { return Ok(()) };
        let counts =
            scratch.one("SELECT free, held, assigned FROM counts WHERE pool = ?1", &params![&name], read_counts)?;
        found.check(service, conserved(&name, counts.unwrap_or_default(), pool.stocked, pool.retired));
        Ok(())
    })
}
