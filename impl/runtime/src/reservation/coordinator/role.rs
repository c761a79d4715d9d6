//! How the coordinator's turns load and write their rows.

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::Order;
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Message, Outcome, Signal, State};
use inlockstep_protocol::turn::Received;

use super::tables::{JOURNAL, ORDERS, order_cells, read_order};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, Stored, cells, params};

pub(crate) struct CoordinatorRole(pub(crate) Coordinator);

#[derive(Default)]
pub(crate) struct LoadedOrder {
    order: State,
    as_loaded: State,
}

pub(crate) struct View {
    pub(crate) order: Option<Order>,
    /// Whether the turn changed the order's phase.
    pub(crate) entered: bool,
}

/// The input that a journal entry records.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Input> {
    Ok(Input { order: entry.get("order_id")?, now: entry.get("at")?, signal: entry.json("signal")? })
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
        let Signal::Place(placement) = &job.signal else { return 0 };
        let values = placement.stamps.iter().map(|(_, value)| value).chain(&placement.terms.metadata);
        let units = placement.terms.lines.iter().flat_map(|line| &line.units);
        values.map(|value| value.as_str().len()).chain(units.map(|unit| unit.as_str().len())).sum()
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.order.clone()));
        let mut found = Vec::new();
        connection.select(&ORDERS, slots.keys().map(|id| params![id]), |row| {
            let (id, order) = read_order(row)?;
            let loaded = LoadedOrder { as_loaded: Some(order.clone()), order: Some(order) };
            found.push((id, Slot::loaded(row.get("revision")?, row.get("due")?, loaded)));
            Ok(())
        })?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.order];
        let phase = |slot: &Slot<LoadedOrder>| slot.state.order.as_ref().map(|order| order.phase);
        let before = phase(slot);
        let stepped = Received::new(job).load(&mut slot.state.order).step(&self.0);
        slot.note(&stepped);
        SteppedTurn { job, stepped, view: View { order: slot.state.order.clone(), entered: phase(slot) != before } }
    }

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        for (id, slot) in changed_slots(slots) {
            let Some(order) = &slot.state.order else { continue };
            changes.save(&ORDERS, slot.revision, order_cells(id, order, slot.due, slot.state.as_loaded.as_ref()));
        }
        for SteppedTurn { job, stepped, view } in journalled(turns) {
            let (phase, created_at) = view.order.as_ref().map(|order| (order.phase, order.created_at)).unzip();
            let entry = cells! {
                order_id: &job.order,
                at: job.now,
                signal: Stored(&job.signal),
                outcome: stepped.outcome().name(),
                phase,
                entered: view.entered,
                created_at,
            };
            changes.insert(&JOURNAL, entry);
        }
        changes
    }
}
