//! Completes a replica's erasures within its service: in the orders that quote the record, and in the mirrors.

use std::time::Duration;

use itertools::Itertools;

use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::replication::erasures::{self, Erasure};
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::tables::{JOURNAL, SIDE};
use crate::replication::tasks::KeptCollection;
use crate::reservation::coordinator::forgetting::{self, Marks};
use crate::reservation::coordinator::tables as coordinator;
use crate::store::{Connection, Result, Storage, Store, StoreError};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// How many erasures of a collection share one reading of the orders.
const AT_ONCE: usize = 2000;
const ORDERS_AT_ONCE: i64 = 256;

pub(super) struct Scrubber {
    pub(super) store: Store,
    pub(super) kept: Vec<KeptCollection>,
    pub(super) mirrors: Vec<Mirror>,
}

impl Scrubber {
    pub(super) async fn run(self, health: Health) {
        let mut failures = FailureLog::new(&health, None);
        let mut checked = i64::MAX;
        loop {
            failures.note("complete an erasure", self.advance(&mut checked).await);
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// The orders up to the number `checked` quote nothing that is erased. Later ones are looked at even when no
    /// erasure is open, since an order reads its quotes a moment before it is stored.
    async fn advance(&self, checked: &mut i64) -> Result<()> {
        let collections: Vec<_> = self.kept.iter().map(|kept| kept.source.collection.clone()).collect();
        let read = self.store.read(move |connection| {
            if !erasures::exist(connection, SIDE)? {
                return Ok(None);
            }
            let open = collections.iter().map(|collection| erasures::incomplete(connection, SIDE, collection, AT_ONCE));
            let open: Vec<_> = open.flatten_ok().try_collect()?;
            Ok(Some((open, connection.last_seq(&coordinator::ORDERS)?)))
        });
        let Some((open, last)) = read.await? else { return Ok(()) };
        *checked = if open.iter().all(|erasure| erasure.is_scrubbed) { last.min(*checked) } else { 0 };
        while *checked < last {
            let through = last.min(*checked + ORDERS_AT_ONCE);
            self.scrub_quotes(*checked, through).await?;
            *checked = through;
        }
        if open.is_empty() { Ok(()) } else { self.complete(open).await }
    }

    async fn scrub_quotes(&self, after: i64, through: i64) -> Result<()> {
        let read = self.store.read(move |connection| {
            let mut orders = forgetting::quoting(connection, after, through)?;
            let quoted = orders.iter().flat_map(|(_, quotes)| quotes).map(|(quote, _)| (&quote.collection, &quote.key));
            let erased = erasures::of(connection, SIDE, quoted.unique())?;
            let marks: Marks = erased.into_iter().map(|it| ((it.collection, it.key), it.version)).collect();
            orders.retain(|(_, quotes)| {
                quotes.iter().any(|(quote, version)| forgetting::is_erased(&marks, quote, *version))
            });
            Ok((orders, marks))
        });
        let (orders, marks) = read.await?;
        if orders.is_empty() {
            return Ok(());
        }
        let erase = move |it: &mut Connection| {
            orders.iter().try_for_each(|(id, _)| forgetting::erase_quotes_of(it, id, &marks))
        };
        self.store.blocking(|store| store.between_commits(&coordinator::JOURNAL, erase)).await
    }

    async fn complete(&self, open: Vec<Erasure>) -> Result<()> {
        let mirrors = self.mirrors.clone();
        let write = move |connection: &mut Connection| {
            let mut obstacle = None;
            'erasures: for erasure in &open {
                if !erasure.is_scrubbed {
                    erasure.mark_scrubbed(connection, SIDE)?;
                }
                for mirror in mirrors.iter().filter(|mirror| mirror.collection == erasure.collection) {
                    let has_passed = connection.attempt(|it| mirror.has_passed(it, &erasure.key, erasure.version))?;
                    if has_passed != Ok(true) {
                        obstacle = Some(format!("the mirror {} may still have {:?}", mirror.name, erasure.key));
                        continue 'erasures;
                    }
                }
                erasure.mark_complete(connection, SIDE)?;
            }
            Ok(obstacle)
        };
        let obstacle = self.store.blocking(|store| store.between_commits(&JOURNAL, write)).await?;
        self.kept.iter().for_each(|kept| kept.erased.notify_one());
        obstacle.map_or(Ok(()), |cause| Err(StoreError::Refused(cause)))
    }
}
