//! Runs a statement on an application's table. Its settings travel with it, so it is still one round trip.

use std::time::Duration;

use futures_util::future::join3;
use futures_util::{FutureExt, TryStreamExt};
use tokio_postgres::Error;

use super::{Postgres, Prepared, error, numbered, quote, values};
use crate::store::backend::{TIMEOUT, Visitor};
use crate::store::error::{Result, StoreError};
use crate::store::foreign::{Foreign, Manner};
use crate::store::value::{Row, Value};

/// Far below PostgreSQL's `deadlock_timeout`, so in a deadlock it is Lockstep that gives way, and not the application.
const LOCK_WAIT: Duration = Duration::from_millis(100);
const STATEMENT_LIMIT: Duration = Duration::from_secs(1);

const TRY: &str = "SAVEPOINT trial;";
const UNDO: &str = "ROLLBACK TO trial; RELEASE trial";
const ANY_PLAN: &str =
    "SET LOCAL enable_seqscan = on; SET LOCAL enable_bitmapscan = on; SET LOCAL enable_hashjoin = on;
    SET LOCAL enable_mergejoin = on; SET LOCAL plan_cache_mode = auto";

fn limits(search_path: &str, lock_wait: Duration, statement: Duration) -> String {
    let (lock_wait, statement) = (lock_wait.as_millis(), statement.as_millis());
    format!(
        "SET LOCAL search_path TO {search_path}; SET LOCAL lock_timeout = {lock_wait}; SET LOCAL statement_timeout = {statement};"
    )
}

impl Postgres {
    pub(super) fn run_foreign(
        &mut self,
        Foreign { schema, manner }: Foreign<'_>,
        sql: &str,
        parameters: &[Value<'_>],
        visit: Visitor<'_>,
    ) -> Result<()> {
        assert!(self.in_transaction, "an application's statement needs a transaction for its settings");
        let path = format!("{}, public", quote(schema));
        // A deferred constraint would fail the commit of the whole batch.
        let settings = |limit| limits(&path, LOCK_WAIT, limit) + "SET CONSTRAINTS ALL IMMEDIATE;";
        let (before, after) = match manner {
            Manner::Kept => {
                let own = self.settings.schema.as_ref().map_or("DEFAULT".to_owned(), |own| quote(own.as_str()));
                (settings(STATEMENT_LIMIT), limits(&own, TIMEOUT, TIMEOUT))
            }
            Manner::Tried => (format!("{TRY} {}", settings(STATEMENT_LIMIT)), UNDO.to_owned()),
            Manner::Searching(limit) => (format!("{TRY} {} {ANY_PLAN}", settings(limit)), UNDO.to_owned()),
        };
        let prepared = match self.queries.get(sql) {
            Some(prepared) => prepared.clone(),
            None if self.is_pooled => Prepared::Text(numbered(sql).into()),
            None => {
                // Preparing may take several round trips, so nothing can be sent behind it.
                let (before, text) = (format!("{TRY} {}", settings(STATEMENT_LIMIT)), numbered(sql));
                let named = self.socket.wait_or_cancel(Some(&self.canceller), async {
                    self.client.batch_execute(&before).await?;
                    let named = self.client.prepare(&text).await;
                    self.client.batch_execute(UNDO).await.map(|()| named)
                });
                let prepared = Prepared::OnServer(named?.map_err(error::of_foreign)?);
                self.queries.insert(sql.to_owned(), prepared.clone());
                prepared
            }
        };
        let rows = async { self.send(&prepared, values::scalars(parameters)).await?.try_collect::<Vec<_>>().await };
        let pipeline = join3(self.client.batch_execute(&before), rows, self.client.batch_execute(&after));
        let (set, rows, reset) = self.socket.wait_or_cancel(Some(&self.canceller), pipeline.map(Ok::<_, Error>))?;
        let rows = set.and(rows).map_err(error::of_foreign)?;
        reset?;
        let columns = rows.first().into_iter().flat_map(|row| row.columns());
        let columns: Vec<_> = columns.map(|column| column.name().to_owned()).collect();
        rows.iter().try_for_each(|row| {
            let cell = |index: usize| row.try_get(index).map_err(|error| StoreError::Corrupt(error.to_string()));
            visit(&Row::new(&columns, &cell))
        })
    }
}
