//! The task that takes a service's queue and its snapshots. Any number of instances may run it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use inlockstep_protocol::Name;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::install::install_calls;
use super::tables::{self, forget_snapshot};
use super::turn::Turn;
use super::watch::{self as watching, Watched};
use crate::Fatal;
use crate::context::Context;
use crate::driver::Driver;
use crate::failure_log::FailureLog;
use crate::replication::owner::relay::Unsent;
use crate::replication::owner::role::OwnerRole;
use crate::store::{Result, Store, StoreError};
use crate::transport::nats::Bus;

/// `NOTIFY` would save this wait, but it makes the application's commits take turns, and no pooler passes it on.
const POLL_EVERY: Duration = Duration::from_millis(3);
/// After a conflict this leaves the queue to the instance that has won.
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// A relay that is not running yet makes no room. It finds the events in the outbox later.
const RELAY_WAIT: Duration = Duration::from_millis(200);
const LOOK_FOR_STRAYS_EVERY: Duration = Duration::from_secs(1);

struct Taker {
    context: Context,
    driver: Arc<Mutex<Driver<OwnerRole, Store, Bus>>>,
    relay: mpsc::Sender<Unsent>,
}

/// One owned collection.
struct Source {
    collection: Name,
    /// Its table at the last look, if it is captured from one.
    table: Option<watch::Receiver<Option<Arc<Watched>>>>,
    /// Whether this instance goes on with a snapshot before the next look.
    is_snapshotting: bool,
    paused_until: Instant,
    taking: FailureLog,
    snapshots: FailureLog,
}

/// Installs the functions and triggers, and starts to take changes. It fails if a table cannot be captured.
pub(crate) async fn start(
    context: &Context,
    driver: Driver<OwnerRole, Store, Bus>,
    relay: mpsc::Sender<Unsent>,
) -> Result<(), Fatal> {
    let Context { service, store, tasks, health, .. } = context;
    let settings = context.settings().clone();
    let prepared = store.blocking(move |store| {
        let mut connection = store.connect()?;
        install_calls(&mut connection)?;
        // Clients may write to these now, so a later capture must not trust an earlier snapshot.
        let mut uncaptured = settings.owns.iter().filter(|collection| settings.capture_of(collection).is_none());
        uncaptured.try_for_each(|collection| forget_snapshot(&mut connection, collection))
    });
    prepared.await.map_err(|error| Fatal::of(service, error))?;

    let mut sources = Vec::new();
    for collection in &context.settings().owns {
        let failures = || FailureLog::new(health, Some(collection));
        let mut table = None;
        if let Some(capture) = context.settings().capture_of(collection) {
            let first_try = match watching::try_install(store, capture, 0).await {
                Err(refused @ StoreError::Refused(_)) => return Err(Fatal::of(service, refused)),
                tried => tried,
            };
            let (looks, latest) = watch::channel(None);
            let span = tracing::error_span!("collection", collection = collection.as_str());
            tasks.spawn(watching::run(store.clone(), capture.clone(), first_try, looks, failures()).instrument(span));
            table = Some(latest);
        }
        sources.push(Source {
            collection: collection.clone(),
            table,
            is_snapshotting: false,
            paused_until: Instant::now(),
            taking: failures().on_demand(),
            snapshots: failures().on_demand(),
        });
    }
    tasks.spawn(Taker { context: context.clone(), driver: Arc::new(Mutex::new(driver)), relay }.run(sources));
    tasks.spawn(warn_of_strays(context.clone()));
    Ok(())
}

impl Taker {
    async fn run(self, mut sources: Vec<Source>) {
        let Context { store, health, .. } = &self.context;
        let owned: Arc<str> = serde_json::json!(self.context.settings().owns).to_string().into();
        let mut polling = FailureLog::new(health, None);
        loop {
            let owned = owned.clone();
            let waiting = store.read(move |connection| tables::with_changes(connection, &owned)).await;
            let Some(waiting) = polling.note("read the capture queue", waiting) else {
                sleep(RETRY_AFTER).await;
                continue;
            };
            let mut is_busy = false;
            for source in sources.iter_mut().filter(|source| source.paused_until <= Instant::now()) {
                let table = source.table_to_read();
                if table.is_some() || waiting.contains(&source.collection) {
                    is_busy = true;
                    let with_table = table.is_some();
                    let result = self.take(source, table).await;
                    source.note(with_table, result);
                }
            }
            if !is_busy {
                sleep(POLL_EVERY).await;
            }
        }
    }

    /// Reads and commits one turn, and says whether the snapshot is done.
    async fn take(&self, source: &Source, table: Option<Arc<Watched>>) -> Result<bool> {
        let Context { store, bus, health, .. } = &self.context;
        let collection = source.collection.clone();
        let turn = store.read(move |connection| Turn::read(connection, &collection, table.as_deref())).await?;
        let is_done = turn.is_snapshot_done();
        if turn.is_idle() {
            return Ok(is_done);
        }
        if let Some(cause) = turn.miss() {
            health.warn(format!(
                "the trigger of {} has missed a change, so a snapshot follows: {cause}",
                source.collection
            ));
        }
        let (jobs, taken) = turn.into_writes(source.table.is_some(), bus.max_payload());
        // Events that find no room would take the slower way, through the outbox.
        drop(timeout(RELAY_WAIT, self.relay.reserve_many(jobs.len().min(self.relay.max_capacity()))).await);
        let (driver, span) = (self.driver.clone(), tracing::Span::current());
        let committed = store.blocking(move |_| {
            let _entered = span.enter();
            driver.lock().unwrap_or_else(PoisonError::into_inner).run_stored(&jobs, &taken)?;
            taken.log_letters();
            Ok(is_done)
        });
        committed.await
    }
}

impl Source {
    /// The table, if the snapshot is to go on, or a new look may show that one is due.
    fn table_to_read(&mut self) -> Option<Arc<Watched>> {
        let latest = self.table.as_mut()?.borrow_and_update();
        latest.clone().filter(|_| self.is_snapshotting || latest.has_changed())
    }

    /// Only the queue goes on after a failure, until the next look at the table.
    fn note(&mut self, with_table: bool, result: Result<bool>) {
        if with_table && result == Ok(true) && self.is_snapshotting {
            tracing::info!(collection = self.collection.as_str(), "the snapshot is done");
        }
        self.is_snapshotting = with_table && result == Ok(false);
        if result.is_err() {
            self.paused_until = Instant::now() + RETRY_AFTER;
        }
        match result {
            Err(StoreError::Conflict) => None,
            result if with_table => self.snapshots.note("take a snapshot", result),
            result => self.taking.note("take changes", result),
        };
    }
}

/// Such changes stay in the queue, since an instance with a newer configuration may own their collection.
async fn warn_of_strays(context: Context) {
    loop {
        let owned = context.settings().owns.clone();
        let stray = context.store.read(move |connection| tables::other_collection(connection, &owned)).await;
        if let Ok(Some(collection)) = stray {
            context.health.warn(format!(
                "capture_queue has changes of {collection:?}, which this service does not own; add it to `owns`, or \
                 delete those rows"
            ));
        }
        sleep(LOOK_FOR_STRAYS_EVERY).await;
    }
}
