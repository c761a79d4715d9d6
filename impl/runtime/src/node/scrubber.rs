//! Completes a replica's erasures within its service: in the orders that quote the record, the mirrors and the files.

use std::collections::HashMap;
use std::time::Duration;

use inlockstep_protocol::reservation::Order;
use inlockstep_protocol::reservation::coordinator::{Input, Signal};
use itertools::Itertools;

use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::replication::erasures::{self, Erasure};
use crate::replication::replica::mirror::Mirror;
use crate::replication::replica::mirror::remnants::Remnant;
use crate::replication::replica::tables::{JOURNAL, SIDE};
use crate::replication::tasks::KeptCollection;
use crate::reservation::coordinator::forgetting::{self, Quoting};
use crate::reservation::coordinator::tables as coordinator;
use crate::reservation::coordinator::tasks::input;
use crate::retention::Horizon;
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

/// How far this run has come. An earlier one may have stopped before it saw its last orders, so each starts from the first.
struct Progress {
    /// How far its look at all orders has come, which each new erasure starts again.
    checked: i64,
    /// The entry of their journal up to which it has seen the new quotes. The first look at all orders covers the earlier ones.
    changed: Option<i64>,
    /// Whether the files may have a quote that has been taken out of its order.
    is_soiled: bool,
}

impl Scrubber {
    pub(super) async fn run(self, health: Health) {
        let mut failures = FailureLog::new(&health, None);
        // An earlier run may have stopped between an order's commit and the wipe.
        let mut progress = Progress { checked: 0, changed: None, is_soiled: true };
        loop {
            failures.note("complete an erasure", self.advance(&mut progress, &health).await);
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    /// New orders and changes are looked at even when no erasure is open, since each reads its quotes a moment before
    /// it is stored.
    async fn advance(&self, Progress { checked, changed, is_soiled }: &mut Progress, health: &Health) -> Result<()> {
        let collections: Vec<_> = self.kept.iter().map(|kept| kept.source.collection.clone()).collect();
        let read = self.store.read(move |connection| {
            if !erasures::exist(connection, SIDE)? {
                return Ok(None);
            }
            let open = collections.iter().map(|collection| erasures::incomplete(connection, SIDE, collection, AT_ONCE));
            let open: Vec<_> = open.flatten_ok().try_collect()?;
            Ok(Some((open, connection.last_seq(&coordinator::JOURNAL)?, connection.last_seq(&coordinator::ORDERS)?)))
        });
        let Some((open, last_entry, last)) = read.await? else { return Ok(()) };
        if open.iter().any(|erasure| !erasure.is_scrubbed) {
            *checked = 0;
        }
        let changed = changed.get_or_insert(last_entry);
        // A store that has never had an order has never had a quote.
        *is_soiled &= last_entry > 0;
        for (how, checked, last) in [(Quoting::Stored, &mut *checked, last), (Quoting::Journalled, changed, last_entry)]
        {
            while *checked < last {
                let through = last.min(*checked + ORDERS_AT_ONCE);
                let (jobs, pruned_through) = self.stale_quotes(how, *checked, through).await?;
                // An order that was pruned before this look has left its quotes in the log.
                *is_soiled |= matches!(how, Quoting::Journalled) && pruned_through > *checked;
                if !jobs.is_empty() {
                    // A commit that fails may still have happened, and the next look would then find nothing.
                    *is_soiled = true;
                    let erase = move |connection: &mut Connection| forgetting::forget(connection, &jobs).map(drop);
                    self.store.blocking(|store| store.between_commits(&coordinator::JOURNAL, erase)).await?;
                }
                *checked = through;
            }
        }
        *checked = i64::MAX;
        let (passed, obstacle) =
            if open.is_empty() { Default::default() } else { self.past_mirrors(open, health).await? };
        if *is_soiled || !passed.is_empty() {
            self.store.wipe().await?;
            *is_soiled = false;
        }
        if !passed.is_empty() {
            let complete =
                move |connection: &mut Connection| passed.iter().try_for_each(|it| it.mark_complete(connection, SIDE));
            self.store.blocking(|store| store.between_commits(&JOURNAL, complete)).await?;
            self.kept.iter().for_each(|kept| kept.erased.notify_one());
        }
        obstacle.map_or(Ok(()), |cause| Err(StoreError::Refused(cause)))
    }

    /// An input for each of these orders that has an erased value, and how far retention has come since.
    async fn stale_quotes(&self, how: Quoting, after: i64, through: i64) -> Result<(Vec<Input>, i64)> {
        let read = self.store.read(move |connection| {
            let orders = forgetting::quoting(connection, how, after, through)?;
            let quoted = orders.iter().flat_map(|(_, order)| order.asked()).flat_map(|(line, _)| &line.quote);
            let erased = erasures::of(connection, SIDE, quoted.map(|it| (&it.collection, &it.key)).unique())?;
            let erased: Vec<_> = erased.into_iter().map(|it| (it.collection, it.key, it.version)).collect();
            let job = |(id, order): (_, Order)| {
                let mut scrubbed = order.clone();
                scrubbed.erase_quotes(Some(&erased));
                (scrubbed != order).then(|| input(id, Signal::EraseQuotes(erased.clone())))
            };
            Ok((
                orders.into_iter().filter_map(job).collect(),
                Horizon::read(connection, &coordinator::JOURNAL)?.scanned,
            ))
        });
        read.await
    }

    /// Notes that the orders are scrubbed. Gives the erasures that every mirror has passed, and what holds up the others.
    async fn past_mirrors(&self, open: Vec<Erasure>, health: &Health) -> Result<(Vec<Erasure>, Option<String>)> {
        let (mirrors, health) = (self.mirrors.clone(), health.clone());
        let write = move |connection: &mut Connection| {
            connection.script(connection.dialect().see_all_rows)?;
            // Any order may have quoted any record.
            let may_have =
                |mirror: &Mirror, erasure: &Erasure| mirror.is_of_orders() || mirror.collection == erasure.collection;
            let mut affected = mirrors.iter().filter(|mirror| open.iter().any(|erasure| may_have(mirror, erasure)));
            affected.try_for_each(|mirror| mirror.forget_statistics(connection, &health))?;
            let mut lags = HashMap::new();
            for mirror in mirrors.iter().filter(|mirror| mirror.is_of_orders()) {
                lags.insert(&mirror.name, mirror.lag(connection, 0)?);
            }
            let (remnants, mut passed, mut obstacle) = (Remnant::all(connection, &mirrors)?, Vec::new(), None);
            'erasures: for erasure in open {
                if !erasure.is_scrubbed {
                    erasure.mark_scrubbed(connection, SIDE)?;
                }
                for mirror in mirrors.iter().filter(|mirror| may_have(mirror, &erasure)) {
                    let has_passed = match lags.get(&mirror.name) {
                        Some(lag) => Ok(lag.is_filled && lag.behind + lag.refused == 0),
                        None => connection.attempt(|it| mirror.has_passed(it, &erasure.key, erasure.version))?,
                    };
                    if has_passed != Ok(true) {
                        let cause = has_passed.err().map(|cause| format!(": {cause}")).unwrap_or_default();
                        obstacle = Some(format!("the mirror {} may still have {:?}{cause}", mirror.name, erasure.key));
                        continue 'erasures;
                    }
                }
                for remnant in &remnants {
                    let key = match &remnant.collection {
                        Some(collection) if collection != erasure.collection.as_str() => continue,
                        collection => collection.as_ref().map(|_| erasure.key.as_str()),
                    };
                    if let Some(cause) = remnant.obstacle(connection, key)? {
                        obstacle = Some(cause);
                        continue 'erasures;
                    }
                }
                passed.push(erasure);
            }
            Ok((passed, obstacle))
        };
        self.store.blocking(|store| store.between_commits(&JOURNAL, write)).await
    }
}
