//! Looks at a captured table every second, to notice whatever changes its rows and fires no trigger.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use xxhash_rust::xxh3::xxh3_64;

use super::catalog::Table;
use super::install::{LONGEST_LOCK_WAIT, identify_triggers, install};
use crate::config::Capture;
use crate::failure_log::FailureLog;
use crate::peers;
use crate::store::{Connection, Result, Store};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const FIRST_LOCK_WAIT: Duration = Duration::from_millis(250);

/// A table whose triggers were whole at the last look.
pub(super) struct Watched {
    pub(super) table: Table,
    pub(super) files: String,
    /// A snapshot holds for as long as this stays the same. It starts with the definition of the trigger's function.
    pub(super) shape: String,
}

impl Watched {
    fn read(connection: &mut Connection, capture: &Capture) -> Result<Self> {
        let table = Table::find(connection, capture)?;
        let (files, triggers) = (table.files(connection)?, identify_triggers(connection, &table)?);
        let recovery = peers::appointed(connection)?;
        let hash = xxh3_64(format!("{}\n{files}\n{triggers}\n{:?}", table.layout, recovery.map(|at| at.0)).as_bytes());
        Ok(Self { shape: format!("{} {hash:016x}", table.definition()), table, files })
    }
}

/// Installs a capture's triggers, on a connection of its own. Each try may wait longer for the table's lock.
pub(super) async fn try_install(store: &Store, capture: &Capture, earlier_tries: u32) -> Result<()> {
    let lock_wait = (FIRST_LOCK_WAIT * earlier_tries.saturating_add(1)).min(LONGEST_LOCK_WAIT);
    let capture = capture.clone();
    let installing = store.blocking(move |store| {
        let mut connection = store.connect()?;
        let table = Table::find(&mut connection, &capture)?;
        install(&mut connection, &table, lock_wait)
    });
    installing.await
}

/// Goes on from the `first_try` at installing. After it has succeeded once, an operator's removal is left alone.
pub(super) async fn run(
    store: Store,
    capture: Capture,
    first_try: Result<()>,
    looks: watch::Sender<Option<Arc<Watched>>>,
    mut failures: FailureLog,
) {
    let (mut installed, mut tries) = (first_try, 0);
    while failures.note("install the triggers", installed).is_none() {
        tokio::time::sleep(LOOK_EVERY).await;
        tries += 1;
        installed = try_install(&store, &capture, tries).await;
    }
    loop {
        let capture = capture.clone();
        let watched = store.read(move |connection| Watched::read(connection, &capture)).await;
        looks.send_replace(failures.note("capture the table", watched).map(Arc::new));
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
