//! One turn of a capture: what the protocol's rule reads from PostgreSQL, and what its commit writes.

use std::collections::{BTreeMap, HashSet};

use inlockstep_protocol::replication::capture::{self, Database, Page, Snapshot};
use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::{Key, Name};

use super::catalog::Table;
use super::change::Change;
use super::tables::{CAPTURES, Progress, QUEUE};
use super::watch::Watched;
use crate::clock;
use crate::driver::Removal;
use crate::replication::owner::role::{Job, refuse_if_too_large};
use crate::replication::replica::tables::{CAPTURED_LETTER, DEAD_LETTERS};
use crate::store::{Changes, Connection, Isolation, PageRequest, Result, StoreError, Stored, cells, params};

const PAGE: usize = 1000;

/// What the rule has made of one state of the database.
pub(super) struct Turn {
    collection: Name,
    changes: Vec<Change>,
    loaded: Progress,
    progress: Progress,
    has_letters: bool,
}

/// What a turn's commit writes beside the records.
pub(super) struct Taken {
    collection: Name,
    progress: Progress,
    queued: Vec<i64>,
    /// By their ids. None for a letter that goes, if there is one.
    letters: BTreeMap<String, Option<Letter>>,
}

struct Letter {
    key: Option<Key>,
    reason: String,
    payload: Vec<u8>,
}

impl Turn {
    /// Without the table, it only takes the queue.
    pub(super) fn read(connection: &mut Connection, collection: &Name, watched: Option<&Watched>) -> Result<Self> {
        connection.transaction(Isolation::Snapshot, |connection| {
            let loaded = Progress::read(connection, collection)?;
            let mut progress = loaded.clone();
            if let Some(Watched { shape, .. }) = watched.filter(|watched| watched.shape != loaded.shape) {
                (progress.shape, progress.snapshot) = (shape.clone(), Snapshot::default());
            }
            let snapshot = watched.map_or(&Snapshot::Done, |_| &progress.snapshot);
            let capture::Turn { changes, snapshot, .. } =
                capture::turn(&mut View { connection, collection, watched }, snapshot)?;
            if changes.iter().any(|change| change.outdates(&progress.shape)) {
                progress.snapshot = Snapshot::default();
            } else if let Some(moved) = snapshot {
                progress.snapshot = moved;
            }
            let sql = "SELECT id FROM dead_letters WHERE collection = ?1 LIMIT 1";
            let has_letters = connection.one(sql, &params![collection], |_| Ok(()))?.is_some();
            Ok(Self { collection: collection.clone(), changes, loaded, progress, has_letters })
        })
    }

    pub(super) fn is_idle(&self) -> bool {
        self.changes.is_empty() && self.progress == self.loaded
    }

    pub(super) fn is_snapshot_done(&self) -> bool {
        self.progress.snapshot == Snapshot::Done
    }

    /// Why a trigger has missed a change, if one has.
    pub(super) fn miss(&self) -> Option<&str> {
        self.changes.iter().find_map(Change::miss)
    }

    /// The owner's inputs, and all else that their commit writes.
    pub(super) fn into_writes(self, is_captured: bool, max_payload: usize) -> (Vec<Job>, Taken) {
        let Self { collection, changes, progress, has_letters, .. } = self;
        let (mut jobs, mut letters, at) = (Vec::new(), BTreeMap::new(), clock::now());
        for change in &changes {
            let write = change.write(is_captured).and_then(|write| {
                let fits = write.iter().try_for_each(|(key, content)| refuse_if_too_large(max_payload, key, content));
                fits.map(|()| write).map_err(|error| error.to_string())
            });
            match write {
                Ok(write) => {
                    jobs.extend(write.map(|(key, content)| {
                        let input = owner::Input::Write(owner::Write { key, content, condition: Condition::Any });
                        Job { collection: collection.clone(), at, input }
                    }));
                    if has_letters || !letters.is_empty() {
                        letters.insert(change.letter_id(&collection), None);
                    }
                }
                Err(reason) => {
                    let key = change.key.as_ref().and_then(|key| key.parse().ok());
                    let payload = change.value.clone().unwrap_or_default().into_bytes();
                    letters.insert(change.letter_id(&collection), Some(Letter { key, reason, payload }));
                }
            }
        }
        let queued = changes.iter().filter_map(|change| Some(change.queued.as_ref()?.0)).collect();
        (jobs, Taken { collection, progress, queued, letters })
    }
}

impl Removal for Taken {
    fn write<'a>(&'a self, changes: &mut Changes<'a>) {
        let Self { collection, progress: Progress { revision, shape, snapshot }, queued, letters } = self;
        changes.save(&CAPTURES, *revision, cells! { collection, shape, snapshot: Stored(snapshot) });
        queued.iter().for_each(|&seq| changes.delete(&QUEUE, cells! { collection, seq }));
        letters.keys().for_each(|id| changes.delete(&DEAD_LETTERS, cells! { id }));
        for (id, Letter { key, reason, payload }) in self.new_letters() {
            let (key, letter, at) = (key.as_ref().map_or("", Key::as_str), CAPTURED_LETTER, clock::now());
            changes.insert(
                &DEAD_LETTERS,
                cells! { id, collection, key, letter, number: None::<u64>, at, reason, payload: &payload[..], headers: "{}" },
            );
        }
    }
}

impl Taken {
    pub(super) fn log_letters(&self) {
        for (_, Letter { key, reason, .. }) in self.new_letters() {
            let (collection, key) = (self.collection.as_str(), key.as_ref().map(Key::as_str));
            tracing::error!(collection, key, reason, "a change can be no version, and is kept as a dead letter");
        }
    }

    fn new_letters(&self) -> impl Iterator<Item = (&String, &Letter)> {
        self.letters.iter().filter_map(|(id, letter)| Some((id, letter.as_ref()?)))
    }
}

/// The database within one transaction.
struct View<'a> {
    connection: &'a mut Connection,
    collection: &'a Name,
    watched: Option<&'a Watched>,
}

impl View<'_> {
    /// A table that was rewritten after this transaction began looks empty to it, so what was read then is void.
    fn on_table<T>(&mut self, read: impl FnOnce(&mut Connection, &Table) -> Result<T>) -> Result<T> {
        let Watched { table, files, .. } = self.watched.expect("without the table, the snapshot stands still");
        self.connection.script(&Table::snapshot_settings())?;
        let found = read(self.connection, table)?;
        if table.files(self.connection)? == *files { Ok(found) } else { Err(StoreError::Conflict) }
    }
}

impl Database for View<'_> {
    type Change = Change;
    type Error = StoreError;

    fn queued(&mut self) -> Result<Page<Change>> {
        let sql = "SELECT seq, source, key, value FROM capture_queue WHERE collection = ?3 AND seq > ?1 ORDER BY seq LIMIT ?2";
        let request = PageRequest { after: 0_i64, limit: PAGE };
        let page = request.read(self.connection, sql, "seq", &params![self.collection], Change::read)?;
        Ok(Page::new(page.items, page.next.map(|seq| seq.to_string())))
    }

    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Change>> {
        let sql = "SELECT key FROM records WHERE collection = ?1 AND live = 1 AND key > ?2 ORDER BY key LIMIT ?3";
        let parameters = params![self.collection, after.unwrap_or_default(), PAGE];
        let keys: Vec<String> = self.connection.all(sql, &parameters, |row| row.get("key"))?;
        let present = self.on_table(|connection, table| {
            let possible: Vec<_> = keys.iter().filter(|key| table.key_type.can_spell(key)).collect();
            connection.all(&table.select_keys(), &params![Stored(possible)], |row| row.get::<String>("key"))
        })?;
        let (present, next) = (HashSet::<_>::from_iter(present), keys.get(PAGE - 1).cloned());
        let gone = keys.into_iter().filter(|key| !present.contains(key));
        Ok(Page::new(gone.map(|key| Change { queued: None, key: Some(key), value: None }).collect(), next))
    }

    fn rows(&mut self, after: Option<&str>) -> Result<Page<Change>> {
        self.on_table(|connection, table| {
            let request = PageRequest { after: after.map(str::to_owned), limit: PAGE };
            let mut page = request.read(connection, &table.select_page(), "key", &[], Change::read)?;
            if after.is_none() {
                page.items.extend(connection.all(&table.select_keyless(), &[], Change::read)?);
            }
            Ok(Page::new(page.items, page.next.flatten()))
        })
    }
}
