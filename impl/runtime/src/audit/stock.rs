//! `exclusive` and `conserved`, within one participant's store.

use inlockstep_protocol::reservation::HoldState;
use inlockstep_protocol::reservation::properties::{conserved, conserved_amounts, exclusive_amounts, exclusive_unit};
use inlockstep_protocol::reservation::stock::{Counts, Status, Unit};
use inlockstep_protocol::{Name, OrderId, PoolName, UnitId};

use super::audited::Audited;
use super::cells::readable;
use super::digest::Digest;
use super::findings::{Findings, MATCHES_JOURNAL, MATCHES_TABLE};
use crate::reservation::participant::claims::{Claim, has_table_pools};
use crate::reservation::participant::table_pools::TablePools;
use crate::reservation::participant::table_pools::sweep::{Compared, Page};
use crate::reservation::participant::tables::{
    HOLDS, JOURNAL, POOLS, StoredHold, UNITS, read_counts, read_hold, read_pool, read_unit,
};
use crate::retention::Horizon;
use crate::store::{Connection, Isolation, Result, StoreError, params};

/// There may be millions of pools, and of units. Tables keep them out of memory.
const COUNTS: &str = "CREATE TABLE counts (pool TEXT PRIMARY KEY, free INTEGER, held INTEGER, assigned INTEGER)";
const CLAIMS: &str =
    "CREATE TABLE claims (pool TEXT, unit TEXT, order_id TEXT); CREATE INDEX claimed_units ON claims (pool, unit)";
const COUNT: &str = "INSERT INTO counts VALUES (?1, ?2, ?3, ?4)
                     ON CONFLICT DO UPDATE SET free = free + ?2, held = held + ?3, assigned = assigned + ?4";

pub(super) fn check(store: &Audited, found: &mut Findings) -> Result<()> {
    let mut scratch = Connection::scratch()?;
    scratch.script(COUNTS)?;
    store.snapshot(|stored| {
        scratch.together(|scratch| {
            if count_holds(stored, scratch)? != count_units(stored, scratch)? {
                check_claims(&store.name, stored, scratch, found)?;
            }
            check_pools(&store.name, stored, scratch, found)
        })
    })
}

/// Each row that an order has in an application's table is as Lockstep has left it, or was deleted after its sale.
pub(super) fn check_rows(store: &Audited, pools: &TablePools, found: &mut Findings) -> Result<()> {
    let (mut stored, mut after) = (store.open()?, None);
    loop {
        let compare = |stored: &mut Connection| pools.compare(stored, after.as_ref());
        let Page { claims, next, failure } = stored.transaction(Isolation::Snapshot, compare)?;
        failure.map_or(Ok(()), |cause| Err(StoreError::Refused(cause)))?;
        for Compared { table, now, .. } in claims.iter().filter(|it| it.now.is_disturbed()) {
            let Claim { pool, unit, order, mark, .. } = now;
            let how = mark.found.map_or("", |found| found.name());
            let detail = format_args!("order {order} has unit {unit} of pool {pool}, whose row in {table} is {how}");
            found.add(&store.name, MATCHES_TABLE, unit, detail);
        }
        after = next;
        if after.is_none() {
            return Ok(());
        }
    }
}

fn each_hold(stored: &mut Connection, mut visit: impl FnMut(StoredHold) -> Result<()>) -> Result<()> {
    let sql = format!("SELECT {} FROM holds", HOLDS.column_list());
    stored.each(&sql, &[], |row| readable(read_hold(row))?.map_or(Ok(()), &mut visit))
}

fn each_unit(stored: &mut Connection, mut visit: impl FnMut((PoolName, UnitId, Unit)) -> Result<()>) -> Result<()> {
    let sql = format!(
        "SELECT {} FROM units UNION ALL SELECT pool, id, state, order_id, disturbed * 0 FROM table_rows",
        UNITS.column_list()
    );
    stored.each(&sql, &[], |row| readable(read_unit(row))?.map_or(Ok(()), &mut visit))
}

/// Sums the holds' amounts, and gives a digest of which order has which unit.
fn count_holds(stored: &mut Connection, scratch: &mut Connection) -> Result<Digest> {
    let mut claims = Digest::default();
    each_hold(stored, |StoredHold { order, hold, .. }| {
        hold.units().for_each(|(pool, unit)| claims.add(&(pool, unit, &order)));
        for (pool, amount) in hold.grants().iter().map(|it| (it.pool(), it.kept_amount())).filter(|it| it.1 > 0) {
            let (held, assigned) = if hold.state() == HoldState::Held { (amount, 0) } else { (0, amount) };
            scratch.execute(COUNT, &params![pool, 0_u64, held, assigned])?;
        }
        Ok(())
    })?;
    Ok(claims)
}

/// Counts the units, and gives the same digest from their side.
fn count_units(stored: &mut Connection, scratch: &mut Connection) -> Result<Digest> {
    // A pool's units mostly come one after another.
    let (mut run, mut claims) = (None::<(PoolName, Counts)>, Digest::default());
    let mut count = |run: Option<(PoolName, Counts)>| {
        run.map_or(Ok(()), |(pool, it)| scratch.execute(COUNT, &params![&pool, it.free, it.held, it.assigned]))
    };
    each_unit(stored, |(pool, id, unit)| {
        unit.status.order().inspect(|order| claims.add(&(&pool, &id, order)));
        count(run.take_if(|(counted, _)| *counted != pool))?;
        let (_, Counts { free, held, assigned }) = run.get_or_insert_with(|| (pool, Counts::default()));
        *match unit.status {
            Status::Free => free,
            Status::Held(_) => held,
            Status::Assigned(_) => assigned,
        } += 1;
        Ok(())
    })?;
    count(run).map(|()| claims)
}

/// Finds the units on which the holds and the pools disagree.
fn check_claims(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    scratch.script(CLAIMS)?;
    each_hold(stored, |StoredHold { order, hold, .. }| {
        hold.units().try_for_each(|(pool, unit)| {
            scratch.execute("INSERT INTO claims VALUES (?1, ?2, ?3)", &params![pool, unit, &order])
        })
    })?;
    each_unit(stored, |(pool, id, unit)| {
        let key = params![&pool, &id];
        let sql = "SELECT order_id FROM claims WHERE pool = ?1 AND unit = ?2 LIMIT 2";
        let claims: Vec<OrderId> = scratch.all(sql, &key, |row| row.get("order_id"))?;
        found.check(service, exclusive_unit(&pool, &id, Some(&unit), &claims.iter().collect::<Vec<_>>()));
        scratch.execute("DELETE FROM claims WHERE pool = ?1 AND unit = ?2", &key)
    })?;
    scratch.each("SELECT pool, unit, order_id FROM claims", &[], |row| {
        let (pool, id, order): (PoolName, UnitId, OrderId) = (row.get("pool")?, row.get("unit")?, row.get("order_id")?);
        found.check(service, exclusive_unit(&pool, &id, None, &[&order]));
        Ok(())
    })
}

/// The units are counted, and the holds' amounts summed. A pool's own counters are compared with the journal, and
/// with that count where the journal may not be followed whole.
fn check_pools(service: &Name, stored: &mut Connection, scratch: &mut Connection, found: &mut Findings) -> Result<()> {
    let Horizon { until, migrated, .. } = Horizon::read(stored, &JOURNAL)?;
    let is_partial = until.is_some() || migrated > 0 || has_table_pools(stored)?;
    let added = "SELECT CAST(sum(amount) AS BIGINT) FROM adjustments WHERE pool = name AND amount > 0";
    stored.each(&format!("SELECT {}, ({added}) AS added FROM pools", POOLS.column_list()), &[], |row| {
        let read = || Ok((row.get::<PoolName>("name")?, read_pool(row)?, row.get::<Option<u64>>("added")?));
        let Some((name, pool, added)) = readable(read())? else { return Ok(()) };
        let sql = "SELECT free, held, assigned FROM counts WHERE pool = ?1";
        let counts = scratch.one(sql, &params![&name], read_counts)?.unwrap_or_default();
        if is_partial && pool.units().is_some() && readable(read_counts(row))? != Some(counts) {
            found.add(service, MATCHES_JOURNAL, &name, format_args!("row ({name}) of pools does not count its units"));
        }
        let result =
            match pool.balance() {
                // The application adds and takes as it likes, so nothing is conserved in its table.
                None if pool.is_in_table => Ok(()),
                Some(balance) if pool.is_in_table => exclusive_amounts(&name, balance, counts.held, counts.assigned),
                None => conserved(&name, counts, pool.stocked, pool.retired),
                Some(balance) => exclusive_amounts(&name, balance, counts.held, counts.assigned)
                    .and(conserved_amounts(&name, balance, (pool.stocked, pool.retired), added.unwrap_or(0))),
            };
        found.check(service, result);
        Ok(())
    })
}
