//! How the coordinator's turns load and write their rows.

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::Edition;
use inlockstep_protocol::reservation::coordinator;
use inlockstep_protocol::reservation::durability::must_sync;
use inlockstep_protocol::reservation::order_book::{Input, Message, OrderBook, Outcome, Signal, State};
use inlockstep_protocol::turn::Received;

use super::forgetting;
use super::tables::{JOURNAL, ORDERS, StoredOrder, TOMBSTONES, order_cells, read_order, read_tombstone};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, Stored, cells, params};

pub(crate) struct CoordinatorRole(pub(crate) OrderBook);

#[derive(Default)]
pub(crate) struct LoadedOrder {
    current: State,
    as_loaded: Option<StoredOrder>,
}

pub(crate) struct View {
    pub(crate) order: Option<StoredOrder>,
    /// Whether the turn changed the order's phase, or how far its return has come.
    pub(crate) entered: bool,
}

/// The input that a journal entry records.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Input> {
    let mut input = Input::new(entry.get("order_id")?, entry.get("at")?, entry.json::<Signal>("signal")?);
    // The second edition differs only where it finds a bad answer. The first can have written any other entry.
    if entry.get::<String>("outcome")? != Outcome::BadAnswer.name() {
        input.edition = Edition::First;
    }
    Ok(input)
}

impl Role for CoordinatorRole {
    const NAME: &'static str = "coordinator";

    type Job = Input;
    type Rows = Slots<OrderId, LoadedOrder>;
    type Outcome = Outcome;
    type Message = Message;
    type View = View;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::all().map(Outcome::name)
    }

    fn weight(job: &Input) -> usize {
        let (placement, data_bytes) = match &job.signal {
            Signal::Basic(coordinator::Signal::Place(placement)) => (placement, 0),
            Signal::PlaceWith(placement, extras) => (placement, extras.data_bytes()),
            Signal::ReplyWith(_, _, note) => return note.data.as_ref().map_or(0, |data| data.as_str().len()),
            _ => return 0,
        };
        let values = placement.stamps.iter().map(|(_, value)| value).chain(&placement.terms.metadata);
        let units = placement.terms.lines.iter().flat_map(|line| &line.units);
        values.map(|value| value.as_str().len()).chain(units.map(|unit| unit.as_str().len())).sum::<usize>()
            + data_bytes
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Self::Rows> {
        let mut slots: Self::Rows = empty_slots(jobs.iter().map(|job| job.order.clone()));
        let mut found = Vec::new();
        connection.select(&ORDERS, slots.keys().map(|id| params![id]), |row| {
            let (id, stored) = read_order(row)?;
            let current = State::new(Some(stored.order.clone()), stored.remarks.clone());
            let loaded = LoadedOrder { as_loaded: Some(stored), current };
            found.push((id, Slot::loaded(row.get("revision")?, row.get("due")?, loaded)));
            Ok(())
        })?;
        slots.extend(std::mem::take(&mut found));
        // An order only ever moves from the one table to the other, so they are read in this sequence.
        let absent = slots.iter().filter(|(_, slot)| slot.revision == 0).map(|(id, _)| params![id]);
        connection.select(&TOMBSTONES, absent, |row| {
            let (id, StoredOrder { order, remarks }) = read_tombstone(row)?;
            found.push((
                id,
                Slot::loaded(0, None, LoadedOrder { as_loaded: None, current: State::new(Some(order), remarks) }),
            ));
            Ok(())
        })?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
        let slot = &mut slots[&job.order];
        let progress = |state: &State| (state.order.as_ref().map(|order| order.phase), state.remarks.return_state());
        let before = progress(&slot.state.current);
        let stepped = Received::new(job).load(&mut slot.state.current).step(&self.0);
        slot.note(&stepped);
        let State { order, remarks, .. } = &slot.state.current;
        let order = order.clone().map(|order| StoredOrder { order, remarks: remarks.clone() });
        SteppedTurn { job, stepped, view: View { order, entered: progress(&slot.state.current) != before } }
    }

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if !journalled(turns).any(|turn| must_sync(*turn.stepped.outcome())) {
            changes.skip_sync();
        }
        for (id, slot) in changed_slots(slots) {
            let State { order: Some(order), remarks, .. } = &slot.state.current else { continue };
            changes.save(
                &ORDERS,
                slot.revision,
                order_cells(id, order, remarks, slot.due, slot.state.as_loaded.as_ref()),
            );
        }
        for SteppedTurn { job, stepped, view } in journalled(turns) {
            let (phase, created_at) =
                view.order.as_ref().map(|StoredOrder { order, .. }| (order.phase, order.created_at)).unzip();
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
            if let (Outcome::Erased, Some(created_at)) = (stepped.outcome(), created_at) {
                changes.then(move |connection| forgetting::erase_steps(connection, &job.order, created_at));
            }
        }
        changes
    }
}
