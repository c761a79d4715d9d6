//! What a participant's recovery does about pools in an application's tables, which Lockstep's backup lacks.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use inlockstep_protocol::PoolName;
use inlockstep_protocol::reservation::Grant;
use inlockstep_protocol::reservation::participant::{Input, Signal};
use itertools::Itertools;

use crate::recovery::{Recovery, address};
use crate::reservation::participant::claims::{self, Claim};
use crate::reservation::participant::queries;
use crate::reservation::participant::table_pools::TablePools;
use crate::store::{Access, Connection, Isolation, Result};

const ROWS_LISTED: usize = 10_000;

pub(super) struct Tables {
    pools: Arc<TablePools>,
    /// To the application's database, which a dry run's copy of the store is not.
    application: Connection,
    seen: HashSet<PoolName>,
    amounts_before: BTreeMap<PoolName, i64>,
}

/// How much orders have of each counted pool that is in a table.
fn amounts(store: &mut Connection) -> Result<BTreeMap<PoolName, i64>> {
    let sql = "SELECT name, held + assigned AS taken FROM pools WHERE counted = 1 AND source IS NOT NULL";
    Ok(store.all(sql, &[], |row| Ok((row.get("name")?, row.get("taken")?)))?.into_iter().collect())
}

impl Tables {
    pub(super) fn open(recovery: &mut Recovery<'_>, pools: Arc<TablePools>) -> Result<Self> {
        let application = Connection::open(&address(recovery.config, recovery.service)?, Access::Read)?;
        Ok(Self { pools, application, seen: HashSet::new(), amounts_before: amounts(&mut recovery.store)? })
    }

    /// Finds the table of each pool that these jobs name and the backup lacks.
    pub(super) fn register(&mut self, recovery: &mut Recovery<'_>, jobs: &[Input]) -> Result<()> {
        let holds =
            jobs.iter().filter_map(|job| if let Signal::Recover(_, it) = &job.signal { Some(it) } else { None });
        for pool in holds.flat_map(|hold| hold.grants()).map(Grant::pool) {
            if !self.seen.insert(pool.clone()) || queries::pool(&mut recovery.store, pool)?.is_some() {
                continue;
            }
            match self.application.transaction(Isolation::Snapshot, |it| self.pools.locate(it, pool))? {
                Some(table) => drop(claims::register(&mut recovery.store, pool, &table.name, table.is_counted())?),
                None => recovery.report.note(format_args!(
                    "No table has a row of the pool {pool:?}, so it is recovered as one of the participant's own."
                )),
            }
        }
        Ok(())
    }

    pub(super) fn report(self, recovery: &mut Recovery<'_>) -> Result<()> {
        let Recovery { store, report, .. } = recovery;
        report.note(
            "If the application's tables were not restored, a row may still be held for an order whose yes was under \
             way. No store knows of that, so free any held row that `lockstep stock units` does not list.",
        );
        for (pool, taken) in amounts(store)? {
            let more = taken - self.amounts_before.get(&pool).unwrap_or(&0);
            if more != 0 {
                let detail = format_args!(
                    "Recovery writes no amount to a table. If this pool's was restored too, change its amount by {:+}.",
                    -more
                );
                report.leave("amount", pool, detail);
            }
        }
        for table in self.pools.names().collect_vec() {
            for Claim { pool, unit, order, .. } in claims::disturbed(store, table.clone(), ROWS_LISTED)?.first {
                let detail = format_args!("Its row {unit:?} of the pool {pool:?} is changed or gone in {table}.");
                report.leave("disturbed", order, detail);
            }
        }
        Ok(())
    }
}
