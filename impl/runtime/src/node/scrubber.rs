//! Completes a replica's erasures within its service: in the orders that quote the record, and in the mirrors.

use std::time::Duration;

use inlockstep_protocol::reservation::Placement;
use inlockstep_protocol::reservation::coordinator::Signal;
use itertools::Itertools;

use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::replication::erasures::{self, Erasure};
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::tables::{JOURNAL, SIDE};
use crate::replication::tasks::KeptCollection;
use crate::reservation::coordinator::forgetting;
use crate::reservation::coordinator::tables as coordinator;
use crate::reservation::coordinator::tasks::input;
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
            let orders = forgetting::quoting(connection, after, through)?;
            let quoted = orders.iter().flat_map(|(_, placement)| placement.quotes());
            let erased = erasures::of(connection, SIDE, quoted.map(|(it, _)| (&it.collection, &it.key)).unique())?;
            let erased: Vec<_> = erased.into_iter().map(|it| (it.collection, it.key, it.version)).collect();
            let job = |(id, placement): (_, Placement)| {
                (placement.after(&erased) != placement).then(|| input(id, Signal::EraseQuotes(erased.clone())))
            };
            Ok(orders.into_iter().filter_map(job).collect::<Vec<_>>())
        });
        let jobs = read.await?;
        if jobs.is_empty() {
            return Ok(());
        }
        let erase = move |connection: &mut Connection| forgetting::forget(connection, &jobs).map(drop);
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
