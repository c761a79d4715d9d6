//! The model's database as the capture's rules read it, and what the commit of a turn does to it.

use std::convert::Infallible;

use inlockstep_protocol::replication::capture::{self, Database, Page, Snapshot, Turn};
use inlockstep_protocol::replication::owner::{self, Condition, Owner};
use inlockstep_protocol::turn::Machine;

use super::{Capture, Change, Environment, KEYS, checks, key};
use crate::system::Transition;
use crate::variant::Lapse;

struct View<'a> {
    database: &'a Environment,
    keys: u8,
    queue_page: usize,
}

impl View<'_> {
    /// A page that looks at one of the `listed` keys.
    fn page(&self, after: Option<&str>, listed: impl Fn(u8) -> bool, wanted: impl Fn(u8) -> bool) -> Page<Change> {
        let name = |key: u8| KEYS[usize::from(key)];
        let mut keys = (0..self.keys).filter(|&key| Some(name(key)) > after && listed(key));
        let (first, second) = (keys.next(), keys.next());
        let change = |key| Change { key, row: self.database.row(key), is_queued: false };
        let changes = first.filter(|&key| wanted(key)).map(change);
        Page::new(changes.into_iter().collect(), second.and(first).map(|key| name(key).to_owned()))
    }
}

impl Database for View<'_> {
    type Change = Change;
    type Error = Infallible;

    fn queued(&mut self) -> Result<Page<Change>, Infallible> {
        let mut visible = self.database.queue.iter().filter(|entry| entry.is_committed && !entry.is_passed);
        let changes = visible.by_ref().take(self.queue_page).map(|entry| entry.change).collect();
        Ok(Page::new(changes, visible.next().map(|_| String::new())))
    }

    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Change>, Infallible> {
        let database = self.database;
        Ok(self.page(after, |key| database.recorded(key).is_some(), |key| database.row(key).is_deleted))
    }

    fn rows(&mut self, after: Option<&str>) -> Result<Page<Change>, Infallible> {
        Ok(self.page(after, |key| !self.database.row(key).is_deleted, |_| true))
    }
}

impl Capture {
    /// The turn that an instance would read now, unless it has nothing to do.
    pub(super) fn read(&self, database: &Environment, is_small: bool) -> Option<Turn<Change>> {
        let mut view = View { database, keys: self.bounds.keys, queue_page: if is_small { 1 } else { usize::MAX } };
        let is_waiting = !database.detached.is_empty();
        let Ok(turn) = capture::turn(&mut view, if is_waiting { &Snapshot::Done } else { &database.snapshot });
        (!turn.changes.is_empty() || turn.snapshot.is_some()).then_some(turn)
    }

    pub(super) fn detaches_snapshot(&self) -> bool {
        self.variant.has(Lapse::DetachedSnapshot)
    }
}

pub(super) fn take(transition: &mut Transition<Capture>, instance: u8) {
    let (world, database) = (&transition.system.world, &mut transition.state.environment);
    let turn = database.turns[usize::from(instance)].take().expect("the instance has read a turn");
    // Each commit raises the capture's revision, so those of the other turns will be refused.
    if !world.variant.is_blind() {
        database.turns.fill(None);
    }
    if let Some(snapshot) = turn.snapshot {
        database.snapshot = snapshot;
    }
    for change in turn.changes {
        if !change.is_queued && world.detaches_snapshot() {
            transition.state.environment.detached.push(change);
        } else {
            write(transition, change);
        }
    }
}

pub(super) fn write(transition: &mut Transition<Capture>, change: Change) {
    transition.report(checks::order(&transition.state.environment, change));
    let (world, database) = (&transition.system.world, &mut transition.state.environment);
    if let Some(place) = database.queue.iter().position(|entry| entry.change == change) {
        database.queue.remove(place);
        let has_cursor = world.variant.has(Lapse::QueueCursor);
        database.queue[..place].iter_mut().for_each(|earlier| earlier.is_passed |= has_cursor);
    }
    let mut state = owner::State { latest: database.history(change.key).last(), ..owner::State::default() };
    let write = owner::Write { key: key(change.key), content: change.row.content(), condition: Condition::Any };
    if Owner.step(&mut state, &owner::Input::Write(write)).changed {
        database.records[usize::from(change.key)].push(change.row);
    }
    database.taken[usize::from(change.key)] = change.row.position;
}
