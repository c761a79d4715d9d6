//! The model's database as the capture's rules read it, and what the commit of a turn does to it.

use std::convert::Infallible;

use inlockstep_protocol::replication::capture::{self, Database, Page, Queued};
use inlockstep_protocol::replication::owner::{self, Condition, Owner};
use inlockstep_protocol::turn::Machine;

use super::{Capture, Change, Environment, KEYS, Reach, Read, Request, checks, key};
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
        Page { differences: changes.into_iter().collect(), next: second.and(first).map(|key| name(key).to_owned()) }
    }
}

impl Database for View<'_> {
    type Change = Change;
    type Key = u8;
    type Error = Infallible;

    fn key(change: &Change) -> &u8 {
        &change.key
    }

    fn queued(&mut self) -> Result<Queued<Change>, Infallible> {
        let mut visible = self.database.queue.iter().filter(|entry| entry.is_committed && !entry.is_passed);
        let changes = visible.by_ref().take(self.queue_page).map(|entry| entry.change).collect();
        Ok(Queued {
            changes,
            is_all: visible.next().is_none(),
            asks_for_sweep: self.database.request == Request::Queued,
        })
    }

    fn orphans(&mut self, after: Option<&str>) -> Result<Page<Change>, Infallible> {
        let database = self.database;
        Ok(self.page(after, |key| database.recorded(key).is_some(), |key| database.row(key).is_deleted))
    }

    fn changed_rows(&mut self, after: Option<&str>) -> Result<Page<Change>, Infallible> {
        let database = self.database;
        Ok(self.page(
            after,
            |key| !database.row(key).is_deleted,
            |key| database.row(key).price() != database.recorded(key),
        ))
    }
}

impl Capture {
    /// The turn that an instance would read now, unless it has nothing to do.
    pub(super) fn read(&self, database: &Environment, reach: Reach) -> Option<Read> {
        let queue_page = if reach == Reach::OneChange { 1 } else { usize::MAX };
        let is_held_up = !database.detached.is_empty() || (self.trusts_triggers() && !database.sweep.is_asked());
        let mut view = View { database, keys: self.bounds.keys, queue_page };
        let Ok(turn) = capture::turn(&mut view, &database.sweep, reach != Reach::Queue && !is_held_up);
        let has_request = database.request == Request::Queued;
        let has_work = has_request || !turn.taken.is_empty() || !turn.mended.is_empty() || turn.sweep != database.sweep;
        has_work.then_some(Read { turn, has_request })
    }

    pub(super) fn detaches_sweep(&self) -> bool {
        self.variant.has(Lapse::DetachedSweep)
    }

    pub(super) fn trusts_triggers(&self) -> bool {
        self.variant.has(Lapse::NoRoutineSweep)
    }

    /// Raises the capture's revision, so the commit of each turn that was read will be refused.
    pub(super) fn raise_revision(&self, database: &mut Environment) {
        if !self.variant.is_blind() {
            database.turns.fill(None);
        }
    }
}

pub(super) fn take(transition: &mut Transition<Capture>, instance: u8) {
    let (world, database) = (&transition.system.world, &mut transition.state.environment);
    let Read { mut turn, has_request } = database.turns[usize::from(instance)].take().expect("it has read a turn");
    world.raise_revision(database);
    database.sweep = turn.sweep;
    if has_request {
        database.request = Request::Taken;
    }
    if world.detaches_sweep() {
        database.detached.append(&mut turn.mended);
    }
    turn.taken.into_iter().chain(turn.mended).for_each(|change| write(transition, change));
}

pub(super) fn write(transition: &mut Transition<Capture>, change: Change) {
    transition.report(checks::order(&transition.state.environment, change));
    let (world, database) = (&transition.system.world, &mut transition.state.environment);
    if let Some(place) = database.queue.iter().position(|entry| entry.change == change) {
        database.cursor = database.queue.remove(place).id;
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
