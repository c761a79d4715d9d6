//! `exclusive` and `conserved`, within one participant's store.

use inlockstep_protocol::reservation::properties::{conserved, exclusive_unit};
use inlockstep_protocol::reservation::stock::{Counts, Status};
use inlockstep_protocol::{Name, OrderId, PoolName, UnitId};

use super::Audited;
use super::cells::readable;
use super::findings::Findings;
use crate::roles::participant::{HOLDS, take_hold};
use crate::roles::stock::{UNITS, take_unit};
use crate::store::{Connection, Result, row};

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
    stored.each(&format!("SELECT {} FROM holds", HOLDS.columns()), &[], |row| {
        let Some((order, hold, _)) = readable(take_hold(row))? else { return Ok(()) };
        hold.units().try_for_each(|(pool, unit)| {
            scratch.each("INSERT INTO claims VALUES (?1, ?2, ?3)", &row![pool, unit, &order], |_| Ok(()))
        })
    })
}

fn check_units(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    stored.each(&format!("SELECT {} FROM units", UNITS.columns()), &[], |row| {
        let Some((pool, id, unit)) = readable(take_unit(row))? else { return Ok(()) };
        let (sql, key) = ("SELECT order_id FROM claims WHERE pool = ?1 AND unit = ?2 LIMIT 2", row![&pool, &id]);
        let claims: Vec<OrderId> = scratch.all(sql, &key, |row| row.take())?;
        found.check(service, exclusive_unit(&pool, &id, Some(&unit), &claims.iter().collect::<Vec<_>>()));
        if !claims.is_empty() {
            scratch.each("DELETE FROM claims WHERE pool = ?1 AND unit = ?2", &key, |_| Ok(()))?;
        }
        let (free, held) = (unit.status == Status::Free, matches!(unit.status, Status::Held(_)));
        let count = "INSERT INTO counts VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET free = free + ?2, held = held + ?3, assigned = assigned + ?4";
        scratch.each(count, &row![&pool, free, held, !free && !held], |_| Ok(()))
    })?;
    scratch.each("SELECT pool, unit, order_id FROM claims", &[], |row| {
        let (pool, id, order): (PoolName, UnitId, OrderId) = (row.take()?, row.take()?, row.take()?);
        found.check(service, exclusive_unit(&pool, &id, None, &[&order]));
        Ok(())
    })
}

/// The units are counted. A pool's own counters are compared with the journal.
fn check_pools(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    stored.each("SELECT name, stocked, retired FROM pools WHERE name <> ''", &[], |row| {
        let mut take = || Ok((row.take::<PoolName>()?, row.take()?, row.take()?));
        let Some((pool, stocked, retired)) = readable(take())? else { return Ok(()) };
        let counts = scratch.one("SELECT free, held, assigned FROM counts WHERE pool = ?1", &row![&pool], |row| {
            Ok(Counts { free: row.take()?, held: row.take()?, assigned: row.take()? })
        })?;
        found.check(service, conserved(&pool, counts.unwrap_or_default(), stocked, retired));
        Ok(())
    })
}
