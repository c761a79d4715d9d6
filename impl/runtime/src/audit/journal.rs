//! Runs a journal again, through the role that wrote it, into a scratch database.
//!
//! Only the entries since the store's migration are judged. Where today's rules do not follow an earlier entry, its
//! subject is taken as given.

use std::collections::HashSet;
use std::sync::atomic::Ordering;

use super::Progress;
use super::audited::Audited;
use super::cells::{self, differences};
use super::findings::{Findings, MATCHES_JOURNAL};
use super::tables::{self, ALL_ROWS, Compared};
use crate::driver::Role;
use crate::replication::owner::tables::OUTBOX;
use crate::retention::{Horizon, KEPT};
use crate::store::{Connection, Result, Row, Table, Value};

/// Most orders begin and end within so many entries, and are then written once.
const BATCH: usize = 2048;
const BATCH_BYTES: usize = 1 << 20;

/// A role whose journal can be read back.
pub(super) trait Journalled: Role {
    const JOURNAL: &'static Table;
    /// The tables that follow from the journal.
    const TABLES: &'static [Compared];

    /// The entries that are turns, as a condition in SQL.
    const TURNS: &'static str = ALL_ROWS;
    /// Whether turns load entries. If not, the scratch database needs no copy of them.
    const LOADS_ENTRIES: bool = false;

    /// The input that an entry records.
    fn job(entry: &Row<'_>) -> Result<Self::Job>;

    fn subject(job: &Self::Job) -> String;

    /// For a role whose subjects depend on each other: what checks them one by one, if the journal cannot be followed whole.
    const CHECK_EACH: Option<CheckEach<Self>> = None;

    /// Whether turns have depended on something that the journal lacks.
    fn has_outside_inputs(_stored: &mut Connection) -> Result<bool> {
        Ok(false)
    }
}

/// It gets the number of the last entry from before the migration.
pub(super) type CheckEach<R> = fn(&Audited, &R, &mut Connection, i64, &mut Findings) -> Result<()>;

/// Compares each entry's results, and then the role's tables, with what the protocol makes of the entries' inputs.
pub(super) fn check<R: Journalled>(store: &Audited, role: &R, progress: &Progress, found: &mut Findings) -> Result<()> {
    let journal = R::JOURNAL.name;
    let columns: Vec<_> =
        R::JOURNAL.columns.iter().filter(|column| !column.is_bookkeeping).map(|column| column.name).collect();
    store.snapshot(|stored| {
        let Horizon { until, migrated, .. } = Horizon::read(stored, R::JOURNAL)?;
        let is_partial = until.is_some() || R::has_outside_inputs(stored)?;
        if let Some(check_each) = R::CHECK_EACH.filter(|_| is_partial) {
            return check_each(store, role, stored, migrated, found);
        }
        let (mut scratch, entries, given) = (Connection::scratch()?, Vec::new(), HashSet::new());
        // Each commit would write its pages out.
        scratch.script("BEGIN")?;
        let mut rerun = Rerun { store, role, columns: &columns, scratch, entries, bytes: 0, migrated, given };
        let list = R::JOURNAL.column_list();
        stored.each(&format!("SELECT seq, {list} FROM {journal} WHERE {} ORDER BY seq", R::TURNS), &[], |row| {
            let seq = row.get("seq")?;
            progress.turns.fetch_add(1, Ordering::Relaxed);
            match R::job(row) {
                Ok(job) => rerun.push(Entry { seq, cells: cells::read(row, &columns), job }, found)?,
                Err(cause) => {
                    let entry = format!("entry {seq} of {journal}");
                    found.add(&store.name, MATCHES_JOURNAL, &entry, format_args!("{entry}: {cause}"));
                }
            }
            Ok(())
        })?;
        rerun.run(found)?;
        if let Some(check_each) = R::CHECK_EACH.filter(|_| !rerun.given.is_empty()) {
            return check_each(store, role, stored, migrated, found);
        }
        R::TABLES
            .iter()
            .try_for_each(|it| tables::compare(&store.name, it, stored, &mut rerun.scratch, &rerun.given, found))
    })
}

struct Entry<R: Role> {
    seq: i64,
    cells: Vec<Value<'static>>,
    job: R::Job,
}

struct Rerun<'a, R: Role> {
    store: &'a Audited,
    role: &'a R,
    columns: &'a [&'a str],
    scratch: Connection,
    entries: Vec<Entry<R>>,
    bytes: usize,
    migrated: i64,
    given: HashSet<String>,
}

impl<R: Journalled> Rerun<'_, R> {
    fn push(&mut self, entry: Entry<R>, found: &mut Findings) -> Result<()> {
        self.bytes += R::weight(&entry.job);
        self.entries.push(entry);
        if self.entries.len() == BATCH || self.bytes >= BATCH_BYTES { self.run(found) } else { Ok(()) }
    }

    /// These batches are not the ones that the driver had, so a result that depends on batching shows too.
    fn run(&mut self, found: &mut Findings) -> Result<()> {
        let entries = std::mem::take(&mut self.entries);
        self.bytes = 0;
        let mut report = |entry: &Entry<R>, evidence: &str| {
            let subject = R::subject(&entry.job);
            let is_given = if R::CHECK_EACH.is_some() { !self.given.is_empty() } else { self.given.contains(&subject) };
            if entry.seq <= self.migrated {
                self.given.insert(subject);
            } else if !is_given {
                let detail = format_args!("in entry {} of {}, {evidence}", entry.seq, R::JOURNAL.name);
                found.add(&self.store.name, MATCHES_JOURNAL, subject, detail);
            }
        };

        let jobs: Vec<_> = entries.iter().map(|entry| &entry.job).collect();
        let mut rows = self.role.load(&mut self.scratch, &jobs)?;
        let turns: Vec<_> = jobs.iter().map(|job| self.role.step(&mut rows, job)).collect();
        let mut changes = self.role.changes(&rows, &turns);

        let mut journalled = Vec::with_capacity(entries.len());
        for (entry, turn) in entries.iter().zip(&turns) {
            if turn.stepped.changed() {
                journalled.push(entry);
            } else {
                let outcome: &str = (*turn.stepped.outcome()).into();
                report(entry, &format!("the input changes nothing: its outcome is {outcome}"));
            }
        }
        let mut journalled = journalled.into_iter();
        changes.retain(R::JOURNAL, |made| {
            let entry = journalled.next().expect("a role journals each turn that changes something, and no other");
            let compared = R::JOURNAL.columns.iter().zip(made).filter(|(column, _)| !column.is_bookkeeping);
            // An entry whose predecessors are gone is taken as given, whatever outcome that has.
            let made = compared.zip(&entry.cells).map(|((column, made), stored)| {
                if column.name == "outcome" && *stored == Value::from(KEPT) { stored } else { made }
            });
            if let Some(evidence) = differences(self.columns, &entry.cells, made) {
                report(entry, &evidence);
            }
            R::LOADS_ENTRIES
        });
        // The relay removes these rows and journals nothing, so they do not follow from the journal.
        changes.retain(&OUTBOX, |_| false);
        self.scratch.write(&changes)
    }
}
