//! `retain`: a walk along each journal, which prunes what the entries that are old enough have finished or replaced.
//!
//! Each entry is looked at once. What it leaves unfinished gets a later entry, and is looked at again then. A step of the
//! walk takes turns with the journal's commits, so nothing changes between its reading and its writing.

use std::time::Duration;

use inlockstep_protocol::Time;
use tokio::time::Instant;

use crate::clock;
use crate::context::Context;
use crate::failure_log::FailureLog;
use crate::store::{Connection, Result, Storage, Table, int, params, text};

/// The journal's commits wait for a step.
const STEP: usize = 1000;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub(crate) static HORIZONS: Table = Table {
    name: "horizons",
    columns: &[
        text("journal").key(),
        int("scanned"),
        int("gone"),
        int("gone_version"),
        int("since"),
        int("until"),
        int("migrated"),
    ],
};

/// The outcome of an entry whose predecessors are gone. The audit takes it as given, and starts there.
pub(crate) const KEPT: &str = "kept";

/// An entry's number, and the last version that it applied.
pub(crate) type Place = (i64, i64);

/// How far a journal has been pruned.
#[derive(Clone, Copy, Default)]
pub(crate) struct Horizon {
    /// The last entry that the walk has passed.
    pub(crate) scanned: i64,
    /// The last change that the feed has lost.
    pub(crate) gone: Place,
    /// When the journal began.
    pub(crate) since: Option<Time>,
    /// Nothing later than this is lost. None while nothing is.
    pub(crate) until: Option<Time>,
    /// The last entry that an earlier release has written, under its own rules. The audit judges those after it.
    pub(crate) migrated: i64,
}

impl Horizon {
    pub(crate) fn read(connection: &mut Connection, journal: &Table) -> Result<Self> {
        let sql = format!("SELECT {} FROM horizons WHERE journal = ?1", HORIZONS.column_list());
        let found = connection.one(&sql, &params![journal.name], |row| {
            let gone = (row.get("gone")?, row.get("gone_version")?);
            let (since, until, migrated) = (row.get("since")?, row.get("until")?, row.get("migrated")?);
            Ok(Self { scanned: row.get("scanned")?, gone, since, until, migrated })
        });
        Ok(found?.unwrap_or_default())
    }

    fn write(&self, connection: &mut Connection, journal: &Table) -> Result<()> {
        let sql = "INSERT INTO horizons (journal, scanned, gone, gone_version, since, until, migrated)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                   ON CONFLICT (journal) DO UPDATE SET scanned = ?2, gone = ?3, gone_version = ?4, until = ?6, migrated = ?7";
        let Self { scanned, gone, since, until, migrated } = *self;
        connection.execute(sql, &params![journal.name, scanned, gone.0, gone.1, since, until, migrated])
    }
}

/// The latest time of which any of a store's journals has lost something.
pub(crate) fn pruned_until(connection: &mut Connection) -> Result<Option<Time>> {
    Ok(connection.one("SELECT max(until) AS until FROM horizons", &[], |row| row.get("until"))?.flatten())
}

/// The entries of one step.
#[derive(Clone, Copy)]
pub(crate) struct Stretch {
    pub(crate) after: i64,
    pub(crate) through: i64,
    pub(crate) until: Time,
}

/// One role's part in retention.
#[derive(Clone, Copy)]
pub(crate) struct Pruner {
    pub(crate) journal: &'static Table,
    /// If anything has gone, this gives the place of the last change that the feed has lost by it.
    pub(crate) prune: fn(&mut Connection, Stretch) -> Result<Option<Place>>,
}

impl Pruner {
    pub(crate) async fn run(self, Context { store, health, .. }: Context, retain: Duration) {
        let mut failures = FailureLog::new(&health, None);
        let task = format!("prune {}", self.journal.name);
        loop {
            let started = Instant::now();
            let stepped = async {
                // Looking takes no lock.
                if store.read(move |connection| self.due(connection, retain, 1)).await?.1.is_empty() {
                    return Ok(false);
                }
                store.blocking(move |store| store.between_commits(self.journal, |it| self.step(it, retain))).await
            };
            let has_more = failures.note(&task, stepped.await) == Some(true);
            // A backlog of years leaves half of the store's time to the load.
            tokio::time::sleep(if has_more {
                started.elapsed()
            } else {
                (retain / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
            })
            .await;
        }
    }

    /// The next entries that are old enough, with their times. One that a wrong clock has dated in the future goes with
    /// the entries after it, and does not hold them up.
    fn due(self, connection: &mut Connection, retain: Duration, limit: usize) -> Result<(Horizon, Vec<(i64, Time)>)> {
        let horizon = Horizon::read(connection, self.journal)?;
        let sql =
            format!("SELECT seq, at FROM {} WHERE seq > ?1 AND at <= ?2 ORDER BY seq LIMIT ?3", self.journal.name);
        let parameters = params![horizon.scanned, clock::now(), limit];
        let entries = connection.all(&sql, &parameters, |row| Ok((row.get("seq")?, row.get("at")?)))?;
        Ok((horizon, entries.into_iter().take_while(|&(_, at)| clock::age(at) >= retain).collect()))
    }

    /// Says whether more may be due.
    fn step(self, connection: &mut Connection, retain: Duration) -> Result<bool> {
        let (mut horizon, entries) = self.due(connection, retain, STEP)?;
        let (Some(&(_, first)), Some(&(through, until))) = (entries.first(), entries.last()) else { return Ok(false) };
        if let Some(gone) = (self.prune)(connection, Stretch { after: horizon.scanned, through, until })? {
            horizon.gone = horizon.gone.max(gone);
            horizon.until = horizon.until.max(Some(until));
        }
        horizon.since.get_or_insert(first);
        // SQLite uses the numbers at a journal's end again once their entries are gone.
        let last = connection.last_seq(self.journal)?;
        (horizon.scanned, horizon.migrated) = (through.min(last), horizon.migrated.min(last));
        horizon.write(connection, self.journal)?;
        Ok(entries.len() == STEP)
    }
}
