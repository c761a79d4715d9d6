//! Does for a mirror what the replica's commits do not: it fills it, catches it up, and tries refused keys again.
//!
//! Filling is a capture's snapshot with the sides changed: the journal is the queue, and the replica is the table.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use inlockstep_protocol::replication::capture::{self, Database, Page, Snapshot};
use tokio::time::timeout;

use super::tables::{Progress, Refusal};
use super::{Mirror, News};
use crate::Fatal;
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::replication::replica::tables::JOURNAL;
use crate::store::{Connection, Result, Storage, StoreError, params};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// The replica's commits wait for a page.
const PAGE: usize = 500;
/// Each try at a key that is still refused puts an error in the database's log.
const RETRY_EVERY: Duration = Duration::from_secs(3);
const RETRIED_AT_ONCE: usize = 50;

/// Makes the mirror's table if there is none, and starts its task.
pub(crate) async fn start(context: &Context, mirror: &Mirror) -> Result<(), Fatal> {
    let own = mirror.clone();
    let made = context.store.blocking(move |store| store.between_commits(&JOURNAL, |it| own.prepare(it))).await;
    made.map_err(|error| {
        Fatal::of(&context.service, format_args!("cannot make the mirror `{}`: {error}", mirror.name))
    })?;
    context.tasks.spawn(run(context.clone(), mirror.clone()));
    Ok(())
}

async fn run(Context { store, health, .. }: Context, mirror: Mirror) {
    let mut failures = FailureLog::new(&health, Some(&mirror.collection));
    let (mut retry_at, mut retry_after) = (Instant::now(), String::new());
    loop {
        let own = mirror.clone();
        let stepped = store.blocking(move |store| store.between_commits(&JOURNAL, |it| own.step(it))).await;
        let stepped = stepped.unwrap_or_else(|error| Err(error.to_string()));
        match failures.note(&format!("write the mirror {}", mirror.name), stepped) {
            Some(Stand::Busy) => continue,
            Some(Stand::Current) if retry_at <= Instant::now() => {
                let (own, after) = (mirror.clone(), retry_after.clone());
                let retried = store.blocking(move |store| store.between_commits(&JOURNAL, |it| own.retry(it, &after)));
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
            Some(Stand::Current) | None => {}
        }
        let _ = timeout(LOOK_EVERY, mirror.fell_behind.notified()).await;
    }
}

enum Stand {
    Busy,
    Current,
}

impl Mirror {
    fn prepare(&self, connection: &mut Connection) -> Result<()> {
        if self.identity(connection)?.is_none() {
            let (table, json) = (connection.dialect().table(&self.table), connection.dialect().json);
            connection.script(&format!(
                "CREATE TABLE {table} (key TEXT NOT NULL PRIMARY KEY, version BIGINT NOT NULL, value {json} NOT NULL)"
            ))?;
            Progress::forget(connection, &self.name)?;
        }
        self.progress(connection).map(drop)
    }

    /// What is stored, unless the table or the copy is another one by now. The mirror then starts again.
    fn progress(&self, connection: &mut Connection) -> Result<Progress> {
        let (source, identity) = (self.source(connection)?, self.identity(connection)?.unwrap_or_default());
        let stored = Progress::read(connection, &self.name)?;
        if let Some(stored) = stored.filter(|stored| stored.source == source && stored.identity == identity) {
            return Ok(stored);
        }
        let sql = "SELECT seq FROM replica_journal WHERE through IS NOT NULL ORDER BY seq DESC LIMIT 1";
        let through = connection.one(sql, &[], |row| row.get("seq"))?.unwrap_or(0);
        let progress = Progress { source, identity, snapshot: Snapshot::default(), through };
        progress.write(connection, &self.name).map(|()| progress)
    }

    /// One turn. The inner error is why the table takes no row at all.
    fn step(&self, connection: &mut Connection) -> Result<Result<Stand, String>> {
        let loaded = self.progress(connection)?;
        self.is_behind.store(true, Ordering::Relaxed);
        let mut journal = (loaded.through, true);
        let read = connection.attempt(|connection| {
            self.write(connection, &[])?;
            capture::turn(&mut View { mirror: self, connection, journal: &mut journal }, &loaded.snapshot)
        });
        let turn = match read? {
            Ok(turn) => turn,
            Err(_) if loaded.identity.is_empty() => {
                return Ok(Err("its table is gone; create it again, or restart the service".to_owned()));
            }
            Err(cause) => return Ok(Err(cause)),
        };
        self.write_each(connection, &turn.changes)?;
        let (through, is_caught_up) = journal;
        let progress =
            Progress { through, snapshot: turn.snapshot.unwrap_or(loaded.snapshot.clone()), ..loaded.clone() };
        if progress != loaded {
            progress.write(connection, &self.name)?;
        }
        self.is_behind.store(!is_caught_up, Ordering::Relaxed);
        Ok(Ok(if is_caught_up && progress.snapshot == Snapshot::Done { Stand::Current } else { Stand::Busy }))
    }

    /// Tries the refused keys past `after`. Gives the key to go on after, and how many are still refused.
    fn retry(&self, connection: &mut Connection, after: &str) -> Result<(String, usize)> {
        let refusals = Refusal::after(connection, &self.name, after, RETRIED_AT_ONCE)?;
        let keys: Vec<_> = refusals.into_iter().map(|refusal| refusal.key).collect();
        Ok((keys.get(RETRIED_AT_ONCE - 1).cloned().unwrap_or_default(), self.write_each(connection, &keys)?))
    }

    /// Writes all keys that the table takes, and stores a refusal for each other one. Gives the number of those.
    fn write_each(&self, connection: &mut Connection, keys: &[String]) -> Result<usize> {
        if keys.is_empty() {
            return Ok(0);
        }
        match (connection.attempt(|connection| self.write(connection, keys))?, keys) {
            (Ok(()), _) => Ok(0),
            (Err(reason), [key]) => {
                if (Refusal { key: key.clone(), reason: reason.clone() }).write(connection, &self.name)? {
                    tracing::warn!(mirror = self.name, key, reason, "a mirror refuses a record");
                }
                Ok(1)
            }
            (Err(_), _) => {
                let (first, second) = keys.split_at(keys.len() / 2);
                Ok(self.write_each(connection, first)? + self.write_each(connection, second)?)
            }
        }
    }
}

/// A change is a key, whose row is to be made equal to its record.
struct View<'a> {
    mirror: &'a Mirror,
    connection: &'a mut Connection,
    /// How far the journal is read, and whether that is its end.
    journal: &'a mut (i64, bool),
}

fn page(keys: Vec<String>) -> Page<String> {
    let next = keys.get(PAGE - 1).cloned();
    Page::new(keys, next)
}

impl Database for View<'_> {
    type Change = String;
    type Error = StoreError;

    fn queued(&mut self) -> Result<Page<String>> {
        let News { keys, through, is_all } = self.mirror.news(self.connection, self.journal.0, PAGE)?;
        *self.journal = (through, is_all);
        Ok(Page::new(keys, (!is_all).then(|| through.to_string())))
    }

    /// Writing a key removes its row if it has no record, so every row's key will do.
    fn orphans(&mut self, after: Option<&str>) -> Result<Page<String>> {
        let table = self.connection.dialect().table(&self.mirror.table);
        let sql = format!("SELECT key FROM {table} WHERE key {} ?1 ORDER BY key LIMIT ?2", after.map_or(">=", |_| ">"));
        self.connection.all(&sql, &params![after.unwrap_or_default(), PAGE], |row| row.get("key")).map(page)
    }

    fn rows(&mut self, after: Option<&str>) -> Result<Page<String>> {
        let sql = "SELECT key FROM replicas WHERE collection = ?1 AND live = 1 AND key > ?2 ORDER BY key LIMIT ?3";
        let parameters = params![&self.mirror.collection, after.unwrap_or_default(), PAGE];
        self.connection.all(sql, &parameters, |row| row.get("key")).map(page)
    }
}
