//! One turn of a capture: what the protocol's rule reads from PostgreSQL, and what its commit writes.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::capture::{self, Database, Page, Queued, Sweep};
use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::{Key, Name};

use super::change::{Change, Letter, Subject};
use super::queue::{Head, Reader};
use super::selection::Selection;
use super::tables::{Progress, QUEUE};
use super::watch::Watched;
use crate::clock;
use crate::driver::Removal;
use crate::replication::owner::role::Job;
use crate::replication::replica::tables::{CAPTURED_LETTER, DEAD_LETTERS};
use crate::store::{Changes, Connection, Isolation, Result, StoreError, Stored, cells, params};

/// What a turn is to read.
pub(super) struct Request<'a> {
    pub(super) collection: &'a Name,
    pub(super) is_captured: bool,
    /// Without the table, the turn only takes the queue.
    pub(super) watched: Option<&'a Watched>,
    /// Whether the sweep is to take a step.
    pub(super) is_due: bool,
    pub(super) floor: i64,
    pub(super) max_payload: usize,
}

/// What the rule has made of one state of the database.
pub(super) struct Turn {
    collection: Name,
    /// The queue's changes, and then the sweep's.
    changes: Vec<Change>,
    queued: Vec<i64>,
    loaded: Progress,
    progress: Progress,
    has_letters: bool,
    /// The letters whose rows the sweep has found as they were.
    standing: Vec<String>,
    /// The code of the error for which a trigger has missed a change.
    pub(super) miss: Option<String>,
    pub(super) report: Report,
}

/// What a turn has done about the sweep.
#[derive(Clone)]
pub(super) struct Report {
    pub(super) sweep: Sweep,
    pub(super) has_stepped: bool,
    pub(super) has_mended: bool,
    /// Whether nothing had hinted at what it has mended.
    pub(super) is_surprise: bool,
    /// Whether it has ended a sweep that was asked for.
    pub(super) has_settled: bool,
    /// Whether the table has changed since the last look at it, so that the sweep must wait for the next one.
    pub(super) is_outdated: bool,
}

impl Turn {
    pub(super) fn read(connection: &mut Connection, request: &Request<'_>) -> Result<Self> {
        let read = |connection: &mut Connection| Self::read_snapshot(connection, request);
        match request.watched.filter(|_| request.is_due) {
            Some(watched) => watched.selection.with_table(connection, read),
            None => connection.transaction(Isolation::Snapshot, read),
        }
    }

    fn read_snapshot(connection: &mut Connection, request: &Request<'_>) -> Result<Self> {
        let &Request { collection, is_captured, watched, is_due, floor, max_payload } = request;
        let loaded = Progress::read(connection, collection)?;
        let (mut progress, mut is_outdated) = (loaded.clone(), false);
        if let Some(watched) = watched.filter(|watched| is_due || watched.shape != loaded.shape) {
            is_outdated = !watched.is_current(connection)?;
            if !is_outdated {
                progress.shape.clone_from(&watched.shape);
            }
        }
        let (head, selection) = (Head::read(connection, collection, floor)?, watched.map(|it| &it.selection));
        let mut view = View {
            connection,
            head: &head,
            reader: Reader { is_captured, selection, shape: &progress.shape },
            has_new_shape: progress.shape != loaded.shape,
            max_payload,
            standing: Vec::new(),
            has_begun: false,
            has_ended: false,
        };
        let is_due = is_due && watched.is_some() && !is_outdated;
        let capture::Turn { taken, mended, sweep } = capture::turn(&mut view, &loaded.sweep, is_due)?;
        let View { standing, has_begun, has_ended, .. } = view;

        let report = Report {
            has_stepped: is_due && sweep != loaded.sweep,
            has_mended: !mended.is_empty(),
            is_surprise: !mended.is_empty() && !loaded.sweep.is_asked(),
            has_settled: loaded.sweep.is_asked() && !sweep.is_asked(),
            is_outdated,
            sweep: sweep.clone(),
        };
        progress.sweep = sweep;
        progress.began = if has_begun { loaded.revision } else { loaded.began };
        progress.sweeps += u64::from(has_ended);
        progress.mended += if loaded.sweeps == 0 { 0 } else { mended.len() as u64 };
        let sql = "SELECT id FROM dead_letters WHERE collection = ?1 LIMIT 1";
        Ok(Self {
            collection: collection.clone(),
            changes: taken.into_iter().map(|change| change.within(max_payload)).chain(mended).collect(),
            queued: head.numbers(),
            has_letters: connection.one(sql, &params![collection], |_| Ok(()))?.is_some(),
            miss: head.miss(),
            loaded,
            progress,
            standing,
            report,
        })
    }

    pub(super) fn is_idle(&self) -> bool {
        self.queued.is_empty() && self.changes.is_empty() && self.progress == self.loaded
    }

    /// The owner's inputs.
    pub(super) fn jobs(&self) -> Vec<Job> {
        let at = clock::now();
        let writes = self.changes.iter().filter_map(Change::write);
        let writes =
            writes.map(|(key, new)| owner::Write { key: key.clone(), content: new.clone(), condition: Condition::Any });
        writes.map(|write| Job { collection: self.collection.clone(), at, input: owner::Input::Write(write) }).collect()
    }

    pub(super) fn log_letters(&self) {
        for change in self.last_changes().into_values() {
            if let Err(Letter { reason, .. }) = &change.content {
                let (collection, key) = (self.collection.as_str(), change.key.as_ref().map(Key::as_str));
                tracing::error!(collection, key, reason, "a change can be no version, and is kept as a dead letter");
            }
        }
    }

    /// The last change for each id of a dead letter, unless there are no letters and will be none.
    fn last_changes(&self) -> BTreeMap<String, &Change> {
        let matters = self.has_letters || self.changes.iter().any(|change| change.content.is_err());
        self.changes.iter().filter(|_| matters).map(|change| (change.letter_id(&self.collection), change)).collect()
    }
}

/// A row's letter has the revision at which it was last found to be right. It goes when a whole sweep has not met it.
impl Removal for Turn {
    fn write<'a>(&'a self, changes: &mut Changes<'a>) {
        let Self { collection, progress, loaded, standing, .. } = self;
        progress.save(collection, changes);
        self.queued.iter().for_each(|&seq| changes.delete(&QUEUE, cells! { collection, seq }));
        let last_changes = self.last_changes();
        last_changes.keys().for_each(|id| changes.delete(&DEAD_LETTERS, cells! { id: id.clone() }));
        for (id, Change { subject, key, content }) in last_changes {
            let Err(Letter { reason, payload }) = content else { continue };
            let (key, letter, at) = (key.as_ref().map_or("", Key::as_str), CAPTURED_LETTER, clock::now());
            let number = (!subject.is_call).then_some(loaded.revision);
            changes.insert(
                &DEAD_LETTERS,
                cells! { id, collection, key, letter, number, at, reason, payload: &payload[..], headers: "{}" },
            );
        }
        if !standing.is_empty() {
            let sql = "UPDATE dead_letters SET number = ?2
                       WHERE id = ANY (ARRAY(SELECT json_array_elements_text(?1::text::json)))";
            changes.then(move |connection| connection.execute(sql, &params![Stored(standing), loaded.revision]));
        }
        if self.has_letters && progress.sweeps > loaded.sweeps {
            let sql = "DELETE FROM dead_letters WHERE collection = ?1 AND letter = ?2 AND number < ?3";
            changes.then(move |it| it.execute(sql, &params![collection, CAPTURED_LETTER, progress.began]));
        }
    }
}

/// The database within one transaction.
struct View<'a> {
    connection: &'a mut Connection,
    head: &'a Head,
    reader: Reader<'a>,
    has_new_shape: bool,
    max_payload: usize,
    standing: Vec<String>,
    /// Whether the sweep's first page was read, and whether its last was.
    has_begun: bool,
    has_ended: bool,
}

impl<'a> View<'a> {
    fn selection(&self) -> &'a Selection {
        self.reader.selection.expect("without the table, no step is due")
    }
}

impl Database for View<'_> {
    type Change = Change;
    type Key = Subject;
    type Error = StoreError;

    fn key(change: &Change) -> &Subject {
        &change.subject
    }

    fn queued(&mut self) -> Result<Queued<Change>> {
        let queued = self.head.changes(self.connection, &self.reader)?;
        Ok(Queued { asks_for_sweep: queued.asks_for_sweep || self.has_new_shape, ..queued })
    }

    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Change>> {
        self.has_begun = after.is_none();
        self.selection().orphans(self.connection, after)
    }

    fn changed_rows(&mut self, after: Option<&str>) -> Result<Page<Change>> {
        let page = self.selection().changed_rows(self.connection, after, self.max_payload, &mut self.standing)?;
        self.has_ended = page.next.is_none();
        Ok(page)
    }
}
