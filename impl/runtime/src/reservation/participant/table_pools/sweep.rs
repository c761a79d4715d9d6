//! Compares the rows that orders have with their tables all the time, and reports those that the application has changed.

use std::sync::Arc;

use inlockstep_protocol::reservation::table::Row as Found;
use inlockstep_protocol::{OrderId, PoolName};
use itertools::Itertools;
use tokio::time::Instant;

use super::statements::Given;
use super::{PoolTable, TablePools};
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::reservation::participant::claims::{self, CLAIMS, Claim, Mark};
use crate::reservation::participant::tables::JOURNAL;
use crate::store::{Changes, Connection, Isolation, Result, Storage, StoreError, params};

const PAGE: usize = 500;
/// It rests this many times as long as its last page took, so its cost is the same on any table.
const REST: u32 = 64;

/// A claim as it is stored, and as it would be with what its table shows now.
pub(crate) struct Compared {
    pub(crate) table: String,
    pub(crate) stored: Claim,
    pub(crate) now: Claim,
}

/// One page of the comparison.
pub(crate) struct Page {
    pub(crate) claims: Vec<Compared>,
    /// Where it goes on, unless this is its end.
    pub(crate) next: Option<Claim>,
    /// Why some table could not be read. The other tables' rows are compared all the same.
    pub(crate) failure: Option<String>,
}

impl TablePools {
    /// Within a snapshot, so that a turn's commit is in both the claims and the rows, or in neither.
    pub(crate) fn compare(&self, connection: &mut Connection, after: Option<&Claim>) -> Result<Page> {
        let stored = claims::page(connection, after, PAGE)?;
        let next = stored.get(PAGE - 1).map(|(_, claim)| claim.clone());
        let mut page = Page { claims: Vec::new(), next, failure: None };
        let placed = stored.into_iter().filter_map(|(source, it)| Some((self.place_of(&it.pool, &source)?, it)));
        for (place, claims) in placed.into_group_map() {
            let table = &self.tables[place];
            let given = |it| Given { image: Claim::clone(it).mark.image, ..Given::new(&it.pool, it.unit.as_str()) };
            let given = claims.iter().map(given).collect_vec();
            match table.using(connection, |layout, connection| layout.look(connection, &given)) {
                Ok(looks) => page.claims.extend(claims.iter().zip(looks).map(|(stored, (found, _))| {
                    let mark = Mark { found: Some(found).filter(|it| *it != Found::AsLeft), ..stored.mark.clone() };
                    Compared {
                        table: table.name.clone(),
                        stored: stored.clone(),
                        now: Claim { mark, ..stored.clone() },
                    }
                })),
                Err(StoreError::Objection(objection)) => page.failure = Some(format!("{}: {objection}", table.name)),
                Err(error) => return Err(error),
            }
        }
        Ok(page)
    }

    /// Tells the operator of a row that is not as Lockstep has left it.
    pub(crate) fn report(&self, table: &str, pool: &PoolName, unit: &str, order: &OrderId, found: Found) {
        let (pool, order, found) = (pool.as_str(), order.as_str(), found.name());
        tracing::warn!(table, pool, unit, order, found, "the application has changed or deleted a row of an order");
        self.health
            .warn(format!("the application has changed or deleted rows of orders in {table}; the log names them"));
    }

    /// Stores what was found, of each claim that no turn has changed since.
    fn note(&self, connection: &mut Connection, news: &[Compared]) -> Result<()> {
        let mut changes = Changes::new(&JOURNAL);
        let keys = news.iter().map(|it| params![&it.stored.unit, &it.stored.pool]);
        connection.select(&CLAIMS, keys, |row| {
            let current = Claim::read(row)?;
            if let Some(Compared { table, now, .. }) = news.iter().find(|it| it.stored == current) {
                changes.update(&CLAIMS, now.cells());
                now.mark.found.inspect(|found| self.report(table, &now.pool, now.unit.as_str(), &now.order, *found));
            }
            Ok(())
        })?;
        connection.write(&changes)
    }

    /// Why a table cannot be used, so that it shows before an order needs that table.
    fn probe(&self, connection: &mut Connection) -> Result<Option<String>> {
        for table @ PoolTable { name, .. } in &self.tables {
            match table.using(connection, |layout, connection| layout.probe(connection)) {
                Err(StoreError::Objection(objection)) => return Ok(Some(format!("{name}: {objection}"))),
                probed => probed?,
            }
        }
        Ok(None)
    }
}

pub(crate) async fn run(Context { config, store, health, .. }: Context, pools: Arc<TablePools>) {
    let (mut failures, mut after, mut failure) = (FailureLog::new(&health, None), None::<Claim>, None);
    loop {
        let (started, own, from) = (Instant::now(), pools.clone(), after.clone());
        let compared = store.read(move |connection| {
            connection.transaction(Isolation::Snapshot, |connection| {
                let broken = if from.is_none() { own.probe(connection)? } else { None };
                own.compare(connection, from.as_ref()).map(|page| Page { failure: broken.or(page.failure), ..page })
            })
        });
        let noted = async {
            let Page { mut claims, next, failure } = compared.await?;
            claims.retain(|it| it.stored != it.now);
            if !claims.is_empty() {
                let own = pools.clone();
                store.blocking(move |store| store.between_commits(&JOURNAL, |it| own.note(it, &claims))).await?;
            }
            Ok::<_, StoreError>((next, failure))
        };
        let (next, cause) = noted.await.unwrap_or_else(|error| (after.clone(), Some(error.to_string())));
        (after, failure) = (next, cause.or(failure));
        // Only a whole pass shows that a failure is over.
        if failure.is_some() || after.is_none() {
            failures.note("compare orders' rows with their table", failure.clone().map_or(Ok(()), Err));
        }
        failure.take_if(|_| after.is_none());
        let every = config.timing.repair_every;
        tokio::time::sleep(if after.is_some() { every.min(started.elapsed() * REST) } else { every }).await;
    }
}
