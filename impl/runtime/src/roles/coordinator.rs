//! The coordinator's rows: orders, and the journal that is also their history.

use std::sync::Arc;

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Message, Outcome, Signal, State};
use inlockstep_protocol::reservation::{Order, Placement};
use inlockstep_protocol::turn::Received;

use super::{Role, Slot, Slots, Turn, dirty, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, Stored, Table, int, row, text};

pub(crate) static ORDERS: Table = Table {
    name: "orders",
    key: &[text("id")],
    mutable: &[int("revision"), text("phase"), int("due"), text("reason"), text("parts"), text("placement")],
    fixed: &[int("created_at"), int("expires_at")],
};

/// The same table, for the many turns that leave an order's placement as it is.
static PROGRESS: Table =
    Table { name: ORDERS.name, key: ORDERS.key, mutable: ORDERS.mutable.split_last().unwrap().1, fixed: &[] };

pub(crate) static JOURNAL: Table = Table {
    name: "order_journal",
    key: &[],
    mutable: &[],
    fixed: &[
        text("order_id"),
        int("at"),
        text("signal"),
        text("outcome"),
        text("phase"),
        int("entered"),
        int("created_at"),
    ],
};

pub(crate) struct CoordinatorRole(pub(crate) Coordinator);

#[derive(Default)]
pub(crate) struct Coordinated {
    order: State,
    loaded_placement: bool,
}

pub(crate) struct View {
    pub(crate) order: Option<Order>,
    /// Whether the turn changed the order's phase.
    pub(crate) entered: bool,
}

/// Takes a whole row of `orders`.
pub(crate) fn take_order(row: &mut Row<'_>) -> Result<(OrderId, Order)> {
    take_slot(row).map(|(id, slot)| (id, slot.state))
}

fn take_slot(row: &mut Row<'_>) -> Result<(OrderId, Slot<Order>)> {
    let (id, revision, phase, due) = (row.take()?, row.take()?, row.take()?, row.take()?);
    let order = Order {
        phase,
        reason: row.take::<Option<Stored<_>>>()?.map(|stored| stored.0),
        parts: row.take::<Stored<_>>()?.0,
        placement: row.take::<Option<Stored<Placement>>>()?.map(|stored| Arc::new(stored.0)),
        created_at: row.take()?,
        expires_at: row.take()?,
    };
    Ok((id, Slot::loaded(revision, due, order)))
}

impl Role for CoordinatorRole {
    const NAME: &'static str = "coordinator";

    type Job = Input;
    type Rows = Slots<OrderId, Coordinated>;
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
        connection.select(&ORDERS, slots.keys().map(|id| row![id]), |row| {
            let (id, Slot { revision, due, state: order, .. }) = take_slot(row)?;
            let coordinated = Coordinated { loaded_placement: order.placement.is_some(), order: Some(order) };
            found.push((id, Slot::loaded(revision, due, coordinated)));
            Ok(())
        })?;
        slots.extend(found);
        Ok(slots)
    }

    fn step<'j>(&self, slots: &mut Self::Rows, job: &'j Input) -> Turn<'j, Self> {
        let slot = &mut slots[&job.order];
        let phase = |slot: &Slot<Coordinated>| slot.state.order.as_ref().map(|order| order.phase);
        let before = phase(slot);
        let stepped = Received::new(job).load(&mut slot.state.order).step(&self.0);
        slot.note(&stepped);
        Turn { job, stepped, view: View { order: slot.state.order.clone(), entered: phase(slot) != before } }
    }

    fn changes<'a>(&self, slots: &'a Self::Rows, turns: &'a [Turn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        for (id, slot) in dirty(slots) {
            let Some(order) = &slot.state.order else { continue };
            let progress = row![order.phase, slot.due, order.reason.as_ref().map(Stored), Stored(&order.parts)];
            if slot.state.loaded_placement {
                changes.save(&PROGRESS, row![id], slot.revision, progress);
            } else {
                let rest = row![order.placement.as_ref().map(Stored), order.created_at, order.expires_at];
                changes.save(&ORDERS, row![id], slot.revision, progress.into_iter().chain(rest));
            }
        }
        for Turn { job, stepped, view } in journalled(turns) {
            let (phase, created_at) = view.order.as_ref().map(|order| (order.phase, order.created_at)).unzip();
            let outcome = stepped.outcome().name();
            changes.insert(
                &JOURNAL,
                row![&job.order, job.now, Stored(&job.signal), outcome, phase, view.entered, created_at],
            );
        }
        changes
    }
}
