//! The world of a capture: an application changes its table in transactions, and `tickets` makes records of the rows.
//!
//! It ends at the owner's records. From there on, a captured write is a write like any other in replication's world.

mod checks;
mod database;
mod narration;
mod world;

use std::hash::{Hash, Hasher};

use inlockstep_protocol::Key;
use inlockstep_protocol::replication::capture::{Sweep, Turn};
use inlockstep_protocol::replication::{Content, Record, Version};

pub(crate) use self::checks::{IN_COMMIT_ORDER, claims, witnesses};
use crate::Variant;
use crate::bounds::{MAX_CAPTURED_KEYS, MAX_INSTANCES, ReplicationBounds};
use crate::system::Interner;

const KEYS: [&str; MAX_CAPTURED_KEYS as usize] = ["CZQ", "DLR", "T3", "T4"];

pub(crate) struct Capture {
    bounds: ReplicationBounds,
    variant: Variant,
    environments: Interner<Environment>,
}

/// What a row is like after some number of changes. The table starts with a row for each key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct RowState {
    /// How many changes led to it. The rules never see this: it is how the checks tell earlier from later.
    position: u8,
    is_deleted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Change {
    key: u8,
    row: RowState,
    /// Whether it is from the queue, and not from the sweep.
    is_queued: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Entry {
    id: Shown,
    change: Change,
    /// Until then its transaction has the row's lock, and nobody else sees the entry.
    is_committed: bool,
    /// Whether a flawed reader's cursor is beyond it.
    is_passed: bool,
}

/// The whole database, and what each instance has read of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Environment {
    table: [RowState; KEYS.len()],
    /// In the order of their ids.
    queue: Vec<Entry>,
    /// The owner's versions of each key.
    records: [Vec<RowState>; KEYS.len()],
    /// The position of what the owner last took of each key, even if that made no version.
    taken: [u8; KEYS.len()],
    sweep: Sweep,
    /// The turn that each instance has read, and has yet to commit.
    turns: [Option<Read>; MAX_INSTANCES as usize],
    /// What a flawed sweep has read, and writes apart from any turn.
    detached: Vec<Change>,
    request: Request,
    /// The last id that the queue has given out, and the last that was taken from it.
    last_id: Shown,
    cursor: Shown,
}

/// A number for the reader of a run. It tells no two states apart, since rollbacks would make their number endless.
#[derive(Clone, Copy, Debug, Default, Eq)]
struct Shown(u32);

impl PartialEq for Shown {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Hash for Shown {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Read {
    turn: Turn<Change>,
    has_request: bool,
}

/// The run's one request for a sweep, as a truncate queues it. No run depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Request {
    #[default]
    NotYet,
    Queued,
    Taken,
}

/// How much a turn reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// The queue, and a step of the sweep.
    Sweep,
    Queue,
    /// A step is due, but the page of the queue has room for only one change.
    OneChange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// A transaction changes a row, and its trigger queues that.
    Begin(Change),
    Commit(Change),
    RollBack(Change),
    /// A row changes, and no trigger fires.
    Bypass(Change),
    Ask,
    /// A client erases a key whose row is gone, before the sweep has noticed that.
    Erase(u8),
    /// An instance reads a turn.
    Read(u8, Reach),
    /// It commits that turn.
    Take(u8),
    WriteDetached,
}

impl Capture {
    pub fn new(bounds: &ReplicationBounds, variant: Variant) -> Self {
        Self { bounds: bounds.clone(), variant, environments: Interner::default() }
    }
}

fn key(index: u8) -> Key {
    KEYS[usize::from(index)].parse().expect("this is a key")
}

impl RowState {
    fn price(self) -> Option<u32> {
        (!self.is_deleted).then(|| (50 * u32::from(self.position)).max(10))
    }

    fn content(self) -> Content {
        self.price().map(|price| format!(r#"{{"price":{price}}}"#).parse().expect("this is JSON")).into()
    }
}

impl Environment {
    fn row(&self, key: u8) -> RowState {
        self.table[usize::from(key)]
    }

    /// The price in the owner's record, unless it has none.
    fn recorded(&self, key: u8) -> Option<u32> {
        self.records[usize::from(key)].last().and_then(|row| row.price())
    }

    fn history(&self, key: u8) -> impl Iterator<Item = Record> {
        let versions = (1..).zip(&self.records[usize::from(key)]);
        versions.map(|(version, row)| Record { version: Version(version), content: row.content() })
    }

    /// An erasure waits for the key's queued changes. One that follows the deletion of the record changes nothing here.
    fn may_erase(&self, key: u8) -> bool {
        let (row, is_queued) = (self.row(key), self.queue.iter().any(|entry| entry.change.key == key));
        row.is_deleted && !is_queued && self.recorded(key).is_some()
    }

    fn open(&self) -> impl Iterator<Item = Change> {
        self.queue.iter().filter(|entry| !entry.is_committed).map(|entry| entry.change)
    }
}
