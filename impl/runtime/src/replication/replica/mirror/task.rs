//! Does for a mirror what the replica's commits do not: it sweeps it, catches it up, and tries refused keys again.
//!
//! The sweep is a capture's with the sides changed: the journal is the queue, and the replica is the table. The first
//! one fills the mirror.

use std::sync::PoisonError;
use std::sync::atomic::Ordering;
use std::time::Duration;

use inlockstep_protocol::replication::capture::{self, Database, Page, Queued, Stage, Sweep};
use tokio::time::{Instant, timeout};

use super::Mirror;
use super::original::News;
use super::rows::PAGE;
use super::tables::{Progress, Refusal};
use crate::Fatal;
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::health::Health;
use crate::replication::pace::Pace;
use crate::store::{Connection, Result, Storage, StoreError};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Each try at a key that is still refused puts an error in the database's log.
const RETRY_EVERY: Duration = Duration::from_secs(3);
const RETRIED_AT_ONCE: usize = 50;

/// Makes the mirror's table if there is none, and starts its task.
pub(crate) async fn start(context: &Context, mirror: &Mirror) -> Result<(), Fatal> {
    let own = mirror.clone();
    let made =
        context.store.blocking(move |store| store.between_commits(own.original.journal(), |it| own.prepare(it))).await;
    // A fenced service must stay up to say so, and starts again after its recovery.
    let made = made.or_else(|error| if matches!(error, StoreError::GoneBack(_)) { Ok(()) } else { Err(error) });
    made.map_err(|error| {
        Fatal::of(&context.service, format_args!("cannot make the mirror `{}`: {error}", mirror.name))
    })?;
    context.tasks.spawn(run(context.clone(), mirror.clone()));
    Ok(())
}

async fn run(Context { config, store, health, .. }: Context, mirror: Mirror) {
    let mut failures = FailureLog::new(&health, Some(&mirror.collection));
    let mut pace = Pace::new(config.timing.repair_every);
    let (mut retry_at, mut retry_after) = (Instant::now(), String::new());
    loop {
        let (own, is_due, started) = (mirror.clone(), pace.is_due(), Instant::now());
        let stepped =
            store.blocking(move |store| store.between_commits(own.original.journal(), |it| own.step(it, is_due))).await;
        let stepped = stepped.unwrap_or_else(|error| Err(error.to_string()));
        let mut pause = LOOK_EVERY;
        if let Some(step) = failures.note(&format!("write the mirror {}", mirror.name), stepped) {
            pace.note(&step.sweep, is_due && step.is_caught_up, step.has_mended, started.elapsed());
            mirror.warn(&health, step.is_surprise);
            if !step.is_caught_up || step.sweep.is_asked() {
                continue;
            }
            if retry_at <= Instant::now() {
                let (own, after) = (mirror.clone(), retry_after.clone());
                let retried = store
                    .blocking(move |store| store.between_commits(own.original.journal(), |it| own.retry(it, &after)));
                let (next, refused) = retried.await.unwrap_or_default();
                if refused > 0 {
                    health.warn(format!(
                        "the mirror {} refuses some records, and lacks their last versions",
                        mirror.name
                    ));
                }
                retry_after = next;
                if refused == 0 && !retry_after.is_empty() {
                    continue;
                }
                retry_at = Instant::now() + RETRY_EVERY;
            }
            pause = pause.min(pace.until_due());
        }
        let _ = timeout(pause, mirror.fell_behind.notified()).await;
    }
}

/// What one turn has done.
struct Step {
    sweep: Sweep,
    is_caught_up: bool,
    has_mended: bool,
    /// Whether nothing had hinted at what it has mended.
    is_surprise: bool,
}

/// How many of some keys' rows were changed, and how many refused.
#[derive(Default)]
struct Written {
    changed: usize,
    refused: usize,
}

impl Mirror {
    fn prepare(&self, connection: &mut Connection) -> Result<()> {
        if self.identity(connection)?.is_none() {
            self.create(connection)?;
            Progress::forget(connection, &self.name)?;
        }
        self.note_columns(connection)?;
        self.progress(connection).map(drop)
    }

    fn warn(&self, health: &Health, is_surprise: bool) {
        let name = &self.name;
        if is_surprise {
            health.warn(format!("a sweep has mended rows of the mirror {name}, which something else had changed"));
        }
        for column in std::mem::take(&mut *self.lacked.lock().unwrap_or_else(PoisonError::into_inner)) {
            health.warn(format!(
                "records of {} have no member `{column}`, so that column of the mirror {name} is NULL",
                self.collection
            ));
        }
    }

    /// What is stored, unless the table or the copy is another one by now. The mirror then starts again.
    fn progress(&self, connection: &mut Connection) -> Result<Progress> {
        let (source, identity) = (self.source(connection)?, self.identity(connection)?.unwrap_or_default());
        let (sweeps, mended) = match Progress::read(connection, &self.name)? {
            Some(stored) if stored.source == source && stored.identity == identity => return Ok(stored),
            Some(stored) => (stored.sweeps, stored.mended),
            None => (0, 0),
        };
        let (through, of_orders) = (self.original.last_entry(connection)?, self.is_of_orders());
        let progress = Progress { source, identity, sweep: Sweep::default(), through, sweeps, mended, of_orders };
        progress.write(connection, &self.name).map(|()| progress)
    }

    /// One turn. The inner error is why the table takes no row at all.
    fn step(&self, connection: &mut Connection, is_due: bool) -> Result<Result<Step, String>> {
        let loaded = self.progress(connection)?;
        self.is_behind.store(true, Ordering::Relaxed);
        let mut news = News { through: loaded.through, ..News::default() };
        let read = connection.attempt(|connection| {
            self.add_columns(connection)?;
            self.write(connection, &[])?;
            capture::turn(&mut View { mirror: self, connection, news: &mut news }, &loaded.sweep, is_due)
        });
        let capture::Turn { taken, mended, sweep } = match read? {
            Ok(turn) => turn,
            Err(_) if loaded.identity.is_empty() => {
                return Ok(Err("its table is gone; create it again, or restart the service".to_owned()));
            }
            Err(cause) => return Ok(Err(cause)),
        };
        self.write_each(connection, &taken)?;
        self.original.followed(connection, &self.name, &news)?;
        let (mended, News { through, is_all: is_caught_up, .. }) =
            (self.write_each(connection, &mended)?.changed, news);
        let progress = Progress {
            through,
            sweep: sweep.clone(),
            sweeps: loaded.sweeps + u64::from(sweep.stage == Stage::Done && sweep != loaded.sweep),
            mended: loaded.mended + if loaded.sweeps == 0 { 0 } else { mended as u64 },
            ..loaded.clone()
        };
        if progress != loaded {
            progress.write(connection, &self.name)?;
        }
        self.is_behind.store(!is_caught_up, Ordering::Relaxed);
        Ok(Ok(Step {
            sweep,
            is_caught_up,
            has_mended: mended > 0,
            is_surprise: mended > 0 && !loaded.sweep.is_asked(),
        }))
    }

    /// Tries the refused keys past `after`. Gives the key to go on after, and how many are still refused.
    fn retry(&self, connection: &mut Connection, after: &str) -> Result<(String, usize)> {
        let refusals = Refusal::after(connection, &self.name, after, RETRIED_AT_ONCE)?;
        let keys: Vec<_> = refusals.into_iter().map(|refusal| refusal.key).collect();
        Ok((keys.get(RETRIED_AT_ONCE - 1).cloned().unwrap_or_default(), self.write_each(connection, &keys)?.refused))
    }

    /// Writes all keys that the table takes, and stores a refusal for each other one.
    fn write_each(&self, connection: &mut Connection, keys: &[String]) -> Result<Written> {
        if keys.is_empty() {
            return Ok(Written::default());
        }
        match (connection.attempt(|connection| self.write(connection, keys))?, keys) {
            (Ok(changed), _) => Ok(Written { changed, refused: 0 }),
            (Err(reason), [key]) => {
                // A trigger on the table can put anything into the reason, so the log does not get that.
                if (Refusal { key: key.clone(), reason }).write(connection, &self.name)? {
                    tracing::warn!(mirror = self.name, key, "a mirror refuses a record; the status has the reason");
                }
                Ok(Written { changed: 0, refused: 1 })
            }
            (Err(_), _) => {
                let (first, second) = keys.split_at(keys.len() / 2);
                let (first, second) = (self.write_each(connection, first)?, self.write_each(connection, second)?);
                Ok(Written { changed: first.changed + second.changed, refused: first.refused + second.refused })
            }
        }
    }
}

/// A change is a key, whose row is to be made equal to its record.
struct View<'a> {
    mirror: &'a Mirror,
    connection: &'a mut Connection,
    /// What has been read of the journal.
    news: &'a mut News,
}

impl Database for View<'_> {
    type Change = String;
    type Key = String;
    type Error = StoreError;

    fn key(change: &String) -> &String {
        change
    }

    fn queued(&mut self) -> Result<Queued<String>> {
        *self.news = self.mirror.original.news(self.connection, &self.mirror.name, self.news.through, PAGE)?;
        Ok(Queued { changes: std::mem::take(&mut self.news.keys), is_all: self.news.is_all, asks_for_sweep: false })
    }

    fn orphans(&mut self, after: Option<&str>) -> Result<Page<String>> {
        self.mirror.orphans(self.connection, after)
    }

    fn changed_rows(&mut self, after: Option<&str>) -> Result<Page<String>> {
        self.mirror.changed_rows(self.connection, after)
    }
}
