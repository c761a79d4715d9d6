//! How the coordinator's turns load and write their rows.

use std::sync::Arc;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Message, Outcome, Signal, State};
use inlockstep_protocol::reservation::{Answer, Order, Proposal, Vote};
use inlockstep_protocol::turn::Received;

use super::journal;
use super::tables::{
    JOURNAL, ORDERS, STEPS, StoredOrder, TOMBSTONES, order_cells, read_order, read_tombstone, tombstone_cells,
};
use super::views::{alters_lines, weigh_lines};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Weigh, cells, params};

pub(crate) struct CoordinatorRole {
    pub(crate) machine: Coordinator,
    pub(crate) follower: Option<Follower>,
}

/// What runs at the end of each commit, and is told how many of its turns have changed an order.
pub(crate) type Follower = Arc<dyn Fn(&mut Connection, usize) -> Result<()> + Send + Sync>;

impl CoordinatorRole {
    pub(crate) fn new(machine: Coordinator) -> Self {
        Self { machine, follower: None }
    }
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
    type Rows = Slots<OrderId, LoadedOrder>;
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

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.order.clone()));
        let mut found = Vec::new();
        let slot = |(id, stored): (_, StoredOrder), revision, due| {
            let loaded = LoadedOrder { as_loaded: Some(stored.clone()), current: Some(stored), pruned: None };
            (id, Slot::loaded(revision, due, loaded))
        };
        connection.select(&ORDERS, slots.keys().map(|id| params![id]), |row| {
            found.push(slot(read_order(row)?, row.get("revision")?, row.get("due")?));
            Ok(())
        })?;
        slots.extend(std::mem::take(&mut found));
        // An order only ever moves from the one table to the other, so they are read in this sequence.
        let absent = slots.iter().filter(|(_, slot)| slot.revision == 0).map(|(id, _)| params![id]);
        connection.select(&TOMBSTONES, absent, |row| read_tombstone(row).map(|it| found.push(slot(it, 0, None))))?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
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

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if !journalled(turns).any(|turn| turn.stepped.outcome().must_sync()) {
            changes.skip_sync();
        }
        for (id, Slot { state, revision, due, .. }) in changed_slots(slots) {
            // An order that is pruned is saved first, so that its revision is checked.
            if let Some(order) = state.current.as_ref().and_then(StoredOrder::live).or(state.pruned.as_ref()) {
                let loaded = state.as_loaded.as_ref().and_then(StoredOrder::live);
                changes.save(&ORDERS, *revision, order_cells(id, order, *due, loaded));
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
