//! Looks at a captured table every second, and keeps its triggers fitted to it. A change of the table is only a hint
//! that makes the sweep hurry.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use tokio::sync::watch;

use super::catalog::refusal;
use super::functions::trigger_function_name;
use super::install::{Installation, LONGEST_LOCK_WAIT, install};
use super::selection::Selection;
use crate::config::Capture;
use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::peers;
use crate::store::{Connection, Isolation, Result, Store};

pub(super) const LOOK_EVERY: Duration = Duration::from_secs(1);
const FIRST_LOCK_WAIT: Duration = Duration::from_millis(250);

/// A table as it was at one look.
pub(super) struct Watched {
    pub(super) selection: Selection,
    installation: Installation,
    /// All of this holds for as long as the shape stays the same.
    pub(super) shape: String,
}

impl Watched {
    fn read(connection: &mut Connection, capture: &Capture) -> Result<Self> {
        connection.transaction(Isolation::Snapshot, |connection| {
            let selection = Selection::find(connection, capture)?;
            let (installation, shape) = (Installation::of(connection, &selection)?, shape(connection, &selection)?);
            Ok(Self { selection, installation, shape })
        })
    }

    pub(super) fn is_current(&self, connection: &mut Connection) -> Result<bool> {
        Ok(shape(connection, &self.selection)? == self.shape)
    }
}

fn shape(connection: &mut Connection, selection: &Selection) -> Result<String> {
    let stamp = selection.relation.stamp(connection, &trigger_function_name(&selection.capture.collection))?;
    let recovery = peers::appointed(connection)?.map_or(0, |at| at.0);
    Ok(format!("{} {stamp} {recovery}", selection.definition()))
}

pub(super) struct Watcher {
    store: Store,
    capture: Capture,
    health: Health,
    /// The table at the last look, if it can be swept.
    looks: watch::Sender<Option<Arc<Watched>>>,
    /// After that, an operator's removal and another instance's configuration are left alone.
    has_installed: bool,
    failed_installs: u32,
    installing: FailureLog,
    looking: FailureLog,
}

impl Watcher {
    pub(super) fn new(store: &Store, capture: &Capture, health: &Health) -> Self {
        let failures = || FailureLog::new(health, Some(&capture.collection));
        Self {
            store: store.clone(),
            capture: capture.clone(),
            health: health.clone(),
            looks: watch::Sender::new(None),
            has_installed: false,
            failed_installs: 0,
            installing: failures(),
            looking: failures(),
        }
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<Option<Arc<Watched>>> {
        self.looks.subscribe()
    }

    pub(super) async fn run(mut self) {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            self.look().await;
        }
    }

    pub(super) async fn look(&mut self) {
        let (mut seen, mut installed) = (self.read().await, Ok(()));
        if seen.as_ref().is_ok_and(|seen| !self.has_installed || seen.installation == Installation::Outdated) {
            installed = self.install().await;
            seen = self.read().await;
        }
        let has_failed = self.installing.note("install the triggers", installed).is_none();
        let (watched, objection) = match seen {
            Ok(seen) => self.judge(seen),
            Err(error) => (None, Err(error)),
        };
        // That failure has the cause.
        self.looking.note("capture the table", if has_failed { Ok(()) } else { objection });
        self.looks.send_replace(watched);
    }

    /// The sweep needs no trigger, so it goes on unless the capture is no longer this instance's.
    fn judge(&self, seen: Arc<Watched>) -> (Option<Arc<Watched>>, Result<()>) {
        if !seen.selection.unsettled.is_empty() {
            self.health.warn(format!(
                "the table {} has new columns that are not captured: {}. List the columns that you want in `columns`, or \
                 set it to \"all\"",
                self.capture.table,
                seen.selection.unsettled.iter().map(|name| format!("`{name}`")).join(", ")
            ));
        }
        let (can_sweep, cause) = match seen.installation {
            Installation::Whole | Installation::Outdated => return (Some(seen), Ok(())),
            Installation::Disabled => (true, "one of its triggers is disabled, so only sweeps find its changes"),
            Installation::Foreign => {
                (false, "its trigger was installed for another configuration; restart the service with the new one")
            }
            Installation::Absent => {
                (false, "its triggers are missing; run `lockstep captures install`, or restart the service")
            }
        };
        (can_sweep.then_some(seen), Err(refusal(&self.capture, cause)))
    }

    async fn read(&self) -> Result<Arc<Watched>> {
        let (capture, last) = (self.capture.clone(), self.looks.borrow().clone());
        let read = self.store.read(move |connection| match last {
            Some(last) if last.is_current(connection)? => Ok(last),
            Some(_) | None => Watched::read(connection, &capture).map(Arc::new),
        });
        read.await
    }

    /// On a connection of its own. Each try may wait longer for the table's lock.
    async fn install(&mut self) -> Result<()> {
        let lock_wait = (FIRST_LOCK_WAIT * self.failed_installs.saturating_add(1)).min(LONGEST_LOCK_WAIT);
        let capture = self.capture.clone();
        let result = self.store.blocking(move |store| install(&mut store.connect()?, &capture, lock_wait)).await;
        self.failed_installs = if result.is_ok() { 0 } else { self.failed_installs.saturating_add(1) };
        self.has_installed |= result.is_ok();
        result
    }
}
