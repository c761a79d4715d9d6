//! How the coordinator's turns load and write their rows.

use std::sync::Arc;

use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Message, Outcome, Signal, State};
use inlockstep_protocol::reservation::{Answer, Order, Proposal, Vote};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{OrderId, Time};

use super::journal;
use super::tables::{
    JOURNAL, ORDERS, STEPS, StoredOrder, TOMBSTONES, order_cells, read_order, read_tombstone, tombstone_cells,
};
use super::views::{alters_lines, weigh_lines};
use crate::driver::{Memory, REMEMBERED_BYTES, Role, Slot, Slots, SteppedTurn, changed_slots, journalled};
use crate::host;
use crate::store::{Changes, Connection, Result, Weigh, cells, params};

pub(crate) struct CoordinatorRole {
    pub(crate) machine: Coordinator,
    follower: Option<Follower>,
    /// The orders that wait for a participant, as this instance has last committed them.
    memory: Memory<Remembered>,
}

struct Remembered {
    revision: i64,
    due: Option<Time>,
    order: State,
    /// Whether an input has arrived since, so that the next one cannot be foreseen.
    is_overtaken: bool,
}

/// What runs at the end of each commit, and is told how many of its turns have changed an order.
pub(crate) type Follower = Arc<dyn Fn(&mut Connection, usize) -> Result<()> + Send + Sync>;

impl CoordinatorRole {
    pub(crate) fn new(machine: Coordinator) -> Self {
        Self { machine, follower: None, memory: Memory::default() }
    }

    pub(crate) fn followed_by(self, follower: Option<Follower>) -> Self {
        Self { follower, ..self }
    }
}

pub(crate) struct Rows {
    slots: Slots<OrderId, LoadedOrder>,
    /// By how much their revisions rise. A commit that is not synced can be lost after an instance has seen its revisions,
    /// and the next must not make the same ones, or that instance would overwrite it. So this is random.
    leap: i64,
}

impl Rows {
    /// Reads the orders that are not `known`.
    fn load(
        connection: &mut Connection,
        jobs: &[&Input],
        known: impl Fn(&Input) -> Option<Slot<LoadedOrder>>,
    ) -> Result<Self> {
        let (mut slots, mut unknown) = (Slots::with_capacity_and_hasher(jobs.len(), <_>::default()), Vec::new());
        for job in jobs {
            slots.entry(job.order.clone()).or_insert_with(|| {
                known(job).unwrap_or_else(|| {
                    unknown.push(&job.order);
                    Slot::default()
                })
            });
        }
        connection.select(&ORDERS, unknown.iter().map(|id| params![*id]), |row| {
            let (id, stored) = read_order(row)?;
            slots[&id] = slot(Some(stored), row.get("revision")?, row.get("due")?);
            Ok(())
        })?;
        // An order only ever moves from the one table to the other, so they are read in this sequence.
        unknown.retain(|id| slots[*id].revision == 0);
        connection.select(&TOMBSTONES, unknown.into_iter().map(|id| params![id]), |row| {
            read_tombstone(row).map(|(id, stored)| slots[&id] = slot(Some(stored), 0, None))
        })?;
        Ok(Self { slots, leap: 1 + i64::from(host::random()) })
    }
}

fn slot(stored: State, revision: i64, due: Option<Time>) -> Slot<LoadedOrder> {
    Slot::loaded(revision, due, LoadedOrder { as_loaded: stored.clone(), current: stored, pruned: None })
}

#[derive(Default)]
pub(crate) struct LoadedOrder {
    current: State,
    as_loaded: State,
    /// The order just before one of the batch's turns pruned it.
    pruned: Option<Order>,
}

pub(crate) struct View {
    pub(crate) order: State,
    /// Whether the turn changed the order's phase, how far its return has come, or its lines. The feed shows these.
    pub(crate) entered: bool,
    /// Whether a client that waits for the order may now have its answer.
    pub(crate) is_news: bool,
}

impl Role for CoordinatorRole {
    const NAME: &'static str = "coordinator";

    type Job = Input;
    type Rows = Rows;
    type Outcome = Outcome;
    type Message = Message;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Input) -> usize {
        match &job.signal {
            Signal::Place(placement) => placement.weight(),
            Signal::Change(Proposal { change, stamps, .. }) => weigh_lines(&change.add, stamps),
            Signal::Reply(_, Answer::Yes(Vote { data: Some(data), .. }) | Answer::Pending { data: Some(data) }) => {
                data.as_str().len()
            }
            _ => 0,
        }
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Rows> {
        Rows::load(connection, jobs, |_| None)
    }

    fn recall(&self, connection: &mut Connection, jobs: &[&Input]) -> Option<Result<Rows>> {
        Some(Rows::load(connection, jobs, |job| match self.memory.get(&job.order) {
            Some(Remembered { revision, due, order, .. }) => Some(slot(order.clone(), *revision, *due)),
            None => matches!(job.signal, Signal::Place(_)).then(Slot::default),
        }))
    }

    fn remember(&mut self, Rows { slots, leap }: Rows, _: &[SteppedTurn<'_, Self>]) {
        for (id, slot) in slots {
            let (is_written, Slot { revision, due, state, .. }) = (slot.is_changed(), slot);
            let is_waiting = |it: &StoredOrder| it.live().is_some_and(|it| it.waits_for().next().is_some());
            let order = state.current.filter(|it| is_written && is_waiting(it));
            let row = order.map(|order| (id.clone(), order)).filter(|row| row.weight() <= REMEMBERED_BYTES);
            let remembered =
                |(_, order)| Remembered { revision: revision + leap, due, order: Some(order), is_overtaken: false };
            self.memory.set(id, row.map(remembered));
        }
    }

    fn forget(&mut self) {
        self.memory = Memory::default();
    }

    fn foresee(&mut self, job: &Input) -> Option<(Outcome, Vec<Message>)> {
        let Remembered { order, is_overtaken, .. } = self.memory.get_mut(&job.order)?;
        if std::mem::replace(is_overtaken, true) {
            return None;
        }
        let stepped = Received::new(job).load(&mut order.clone()).step(&self.machine);
        Some((*stepped.outcome(), stepped.ahead()?))
    }

    fn step<'j>(&self, Rows { slots, .. }: &mut Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.order];
        let LoadedOrder { current, pruned, .. } = &mut slot.state;
        let progress = |state: &State| state.as_ref().map(|order| (order.phase(), order.return_state()));
        let (before, was_changing) =
            (progress(current), current.as_ref().is_some_and(|it| it.standing().is_changing()));
        if let (Signal::Prune, Some(StoredOrder::Live(order))) = (&job.signal, &current) {
            *pruned = Some(order.clone());
        }
        let stepped = Received::new(job).load(current).step(&self.machine);
        let entered = progress(current) != before || alters_lines(*stepped.outcome());
        let is_news = entered || (stepped.changed() && (was_changing || *stepped.outcome() == Outcome::Pending));
        let view = View { order: current.clone(), entered, is_news };
        slot.note(&stepped);
        SteppedTurn::new(job, stepped, view)
    }

    fn changes<'a>(&self, Rows { slots, leap }: &'a Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if !journalled(turns).any(|turn| turn.stepped.outcome().must_sync()) {
            changes.skip_sync();
        }
        for (id, Slot { state, revision, due, .. }) in changed_slots(slots) {
            // An order that is pruned is saved first, so that its revision is checked.
            if let Some(order) = state.current.as_ref().and_then(StoredOrder::live).or(state.pruned.as_ref()) {
                let loaded = state.as_loaded.as_ref().and_then(StoredOrder::live);
                changes.save_as(&ORDERS, *revision, revision + leap, order_cells(id, order, *due, loaded));
            }
        }
        journal::write(
            &mut changes,
            journalled(turns)
                .map(|it| (it.job, *it.stepped.outcome(), &it.view.order, it.view.entered, it.actor.as_ref())),
        );
        for (id, Slot { state, .. }) in changed_slots(slots) {
            let Some(StoredOrder::Tombstone(tombstone)) = state.current else { continue };
            if let Some(order) = &state.pruned {
                changes.delete(&ORDERS, cells! { id });
                changes.delete(&STEPS, cells! { created_at: order.created_at, order_id: id });
                changes.insert(&TOMBSTONES, tombstone_cells(id, tombstone));
            } else {
                changes.update(&TOMBSTONES, tombstone_cells(id, tombstone));
            }
        }
        if let (Some(follower), changed @ 1..) = (self.follower.clone(), journalled(turns).count()) {
            changes.then(move |connection| follower(connection, changed));
        }
        changes
    }
}
