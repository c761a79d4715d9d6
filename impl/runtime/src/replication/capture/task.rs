//! The task that takes a service's queue and sweeps its tables. Any number of instances may run it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use inlockstep_protocol::Name;
use tokio::sync::{mpsc, watch};
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::calls;
use super::install::install_calls;
use super::queue::{Floors, other_collection};
use super::tables::ask_for_sweep;
use super::turn::{Report, Request, Turn};
use super::watch::{LOOK_EVERY, Watched, Watcher};
use crate::Fatal;
use crate::context::Context;
use crate::driver::Driver;
use crate::failure_log::FailureLog;
use crate::replication::owner::relay::Unsent;
use crate::replication::owner::role::OwnerRole;
use crate::replication::pace::Pace;
use crate::store::{Result, Store, StoreError};
use crate::transport::nats::Bus;

/// `NOTIFY` would save this wait, but it makes the application's commits take turns, and no pooler passes it on.
const POLL_EVERY: Duration = Duration::from_millis(3);
/// The wait grows to this while the queue stays empty for ten seconds.
const POLL_WHEN_IDLE: Duration = Duration::from_millis(25);
const IDLE_PER_WAIT: u32 = 400;
/// After a conflict this leaves the queue to the instance that has won.
const RETRY_AFTER: Duration = Duration::from_millis(100);
/// A relay that is not running yet makes no room. It finds the events in the outbox later.
const RELAY_WAIT: Duration = Duration::from_millis(200);

struct Taker {
    context: Context,
    driver: Arc<Mutex<Driver<OwnerRole, Store, Bus>>>,
    relay: mpsc::Sender<Unsent>,
    floors: watch::Receiver<Floors>,
}

/// One owned collection.
struct Source {
    collection: Name,
    /// Its table at the last look, if it is captured from one.
    looks: Option<watch::Receiver<Option<Arc<Watched>>>>,
    /// Whether its changes can be judged only with the table.
    has_condition: bool,
    pace: Pace,
    paused_until: Instant,
    taking: FailureLog,
    sweeping: FailureLog,
}

/// Installs the functions and triggers, and starts to take changes. A table that cannot be captured stalls alone.
pub(crate) async fn start(
    context: &Context,
    driver: Driver<OwnerRole, Store, Bus>,
    relay: mpsc::Sender<Unsent>,
) -> Result<(), Fatal> {
    let Context { service, config, store, tasks, health, .. } = context;
    let settings = context.settings().clone();
    let prepared = store.blocking(move |store| {
        let mut connection = store.connect()?;
        install_calls(&mut connection)?;
        // Clients may write to these now, so a later capture must not trust an earlier sweep.
        let mut uncaptured = settings.owns.iter().filter(|collection| settings.capture_of(collection).is_none());
        uncaptured.try_for_each(|collection| ask_for_sweep(&mut connection, collection))
    });
    prepared.await.map_err(|error| Fatal::of(service, error))?;

    let mut sources = Vec::new();
    for collection in &context.settings().owns {
        let (capture, mut looks) = (context.settings().capture_of(collection), None);
        if let Some(capture) = capture {
            let span = tracing::error_span!("collection", collection = collection.as_str());
            let mut watcher = Watcher::new(store, capture, health);
            looks = Some(watcher.subscribe());
            watcher.look().instrument(span.clone()).await;
            tasks.spawn(watcher.run().instrument(span));
        }
        let failures = || FailureLog::new(health, Some(collection)).on_demand();
        sources.push(Source {
            collection: collection.clone(),
            looks,
            has_condition: capture.is_some_and(|capture| capture.condition.is_some()),
            pace: Pace::new(config.timing.repair_every),
            paused_until: Instant::now(),
            taking: failures(),
            sweeping: failures(),
        });
    }
    let (renewed, floors) = watch::channel(Floors::new(&context.settings().owns));
    tasks.spawn(Taker { context: context.clone(), driver: Arc::new(Mutex::new(driver)), relay, floors }.run(sources));
    tasks.spawn(survey_queue(context.clone(), renewed));
    Ok(())
}

impl Taker {
    async fn run(self, mut sources: Vec<Source>) {
        let Context { store, health, .. } = &self.context;
        let (mut polling, mut last_change) = (FailureLog::new(health, None), Instant::now());
        loop {
            let floors = self.floors.borrow().clone();
            let waiting = store.read(move |connection| floors.first_changes(connection)).await;
            let Some(waiting) = polling.note("read the capture queue", waiting) else {
                sleep(RETRY_AFTER).await;
                continue;
            };
            if !waiting.is_empty() {
                last_change = Instant::now();
            }
            let mut is_busy = false;
            for source in sources.iter_mut().filter(|source| source.paused_until <= Instant::now()) {
                let (watched, is_new) = source.last_look();
                let is_due = watched.is_some() && source.pace.is_due();
                let can_take = waiting.contains_key(&source.collection) && (watched.is_some() || !source.has_condition);
                if is_due || can_take || (is_new && watched.is_some()) {
                    let started = Instant::now();
                    let result = self.take(source, watched, is_due).await;
                    source.note(is_due, result, started.elapsed());
                    is_busy = true;
                }
            }
            if !is_busy {
                sleep((last_change.elapsed() / IDLE_PER_WAIT).clamp(POLL_EVERY, POLL_WHEN_IDLE)).await;
            }
        }
    }

    /// Reads and commits one turn.
    async fn take(&self, source: &Source, watched: Option<Arc<Watched>>, is_due: bool) -> Result<Report> {
        let Context { store, bus, health, .. } = &self.context;
        let (collection, is_captured) = (source.collection.clone(), source.looks.is_some());
        let (floor, max_payload) = (self.floors.borrow().of(&collection), bus.max_payload());
        let read = store.read(move |connection| {
            let (collection, watched) = (&collection, watched.as_deref());
            Turn::read(connection, &Request { collection, is_captured, watched, is_due, floor, max_payload })
        });
        let (turn, collection) = (read.await?, &source.collection);
        if turn.is_idle() {
            return Ok(turn.report);
        }
        if let Some(code) = &turn.miss {
            health
                .warn(format!("the trigger of {collection} has missed a change (SQLSTATE {code}), so a sweep follows"));
        }
        let jobs = turn.jobs();
        // Events that find no room would take the slower way, through the outbox.
        drop(timeout(RELAY_WAIT, self.relay.reserve_many(jobs.len().min(self.relay.max_capacity()))).await);
        let (driver, span) = (self.driver.clone(), tracing::Span::current());
        let committed = store.blocking(move |_| {
            let _entered = span.enter();
            driver.lock().unwrap_or_else(PoisonError::into_inner).run_stored(&jobs, &turn)?;
            turn.log_letters();
            Ok(turn.report)
        });
        let report = committed.await?;
        if report.is_surprise {
            health
                .warn(format!("a sweep has mended records of {collection}, whose rows had changed without a trigger"));
        }
        if report.has_settled {
            tracing::info!(collection = collection.as_str(), "the snapshot is done");
        }
        Ok(report)
    }
}

impl Source {
    /// The table, and whether that look is new. Each look gets a turn, which finds out whether a sweep is asked for.
    fn last_look(&mut self) -> (Option<Arc<Watched>>, bool) {
        let look = self.looks.as_mut().map(watch::Receiver::borrow_and_update);
        look.map_or((None, false), |look| (look.clone(), look.has_changed()))
    }

    /// While the sweep cannot go on, the queue does.
    fn note(&mut self, was_due: bool, result: Result<Report>, took: Duration) {
        match &result {
            Ok(Report { is_outdated: true, .. }) => self.pace.wait(RETRY_AFTER),
            Ok(_) if self.sweeping.is_failing() && !was_due => {}
            Ok(report) => self.pace.note(&report.sweep, report.has_stepped, report.has_mended, took),
            Err(StoreError::Conflict) => {}
            Err(_) => self.pace.wait(LOOK_EVERY),
        }
        if result.is_err() {
            self.paused_until = Instant::now() + RETRY_AFTER;
        }
        match result {
            Err(StoreError::Conflict) => None,
            result if was_due => self.sweeping.note("sweep the table", result),
            result => self.taking.note("take changes", result),
        };
    }
}

/// Renews the floors, and warns of changes that no source takes. Those stay in the queue, since an instance with a newer
/// configuration may own their collection. The poll reports a store that fails.
async fn survey_queue(context: Context, floors: watch::Sender<Floors>) {
    loop {
        let (owned, last) = (context.settings().owns.clone(), floors.borrow().clone());
        let fresh = Floors::new(&owned);
        let owned = Vec::from_iter(owned.into_iter().chain(context.settings().takes_order_calls().then(calls::queue)));
        let read = context.store.read(move |it| Ok((last.renewed(it)?, other_collection(it, &owned)?)));
        let (renewed, stray) = read.await.unwrap_or((fresh, None));
        floors.send_replace(renewed);
        if let Some(collection) = stray {
            context.health.warn(format!(
                "capture_queue has changes of {collection:?}, which this service does not own; add it to `owns`, or \
                 delete those rows"
            ));
        }
        sleep(LOOK_EVERY).await;
    }
}
