//! A participant's rows: holds, and the journal. Pools and units are in [`stock`](super::stock).

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::{Command, Hold, Request};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{OrderId, Time};

use super::stock::{Needs, Window};
use super::{Role, Slot, Slots, Turn, dirty, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, Stored, Table, int, row, text};

pub(crate) static HOLDS: Table = Table {
    name: "holds",
    key: &[text("order_id")],
    mutable: &[int("revision"), text("state"), int("due"), text("grants"), text("refused")],
    fixed: &[text("coordinator"), int("created_at")],
};

pub(crate) static JOURNAL: Table =
    Table { name: "stock_journal", key: &[], mutable: &[], fixed: &[int("at"), text("signal"), text("outcome")] };

/// What one unit is taken to weigh.
const UNIT_BYTES: usize = 256;

pub(crate) struct ParticipantRole(pub(crate) Participant);

pub(crate) struct Rows {
    holds: Slots<OrderId, Option<Hold>>,
    window: Window,
    /// The stock as the turns have left it. Each turn's hold is put in for the length of its step.
    state: State,
}

/// Takes a whole row of `holds`, with the time when it was made.
pub(crate) fn take_hold(row: &mut Row<'_>) -> Result<(OrderId, Hold, Time)> {
    let (order, slot) = take_slot(row)?;
    Ok((order, slot.state, row.take()?))
}

fn take_slot(row: &mut Row<'_>) -> Result<(OrderId, Slot<Hold>)> {
    let (order, revision, state, due) = (row.take()?, row.take()?, row.take()?, row.take()?);
    let hold = Hold { state, grants: row.take::<Stored<_>>()?.0, refused: row.take()?, coordinator: row.take()? };
    Ok((order, Slot::loaded(revision, due, hold)))
}

impl Role for ParticipantRole {
    const NAME: &'static str = "participant";

    type Job = Input;
    type Rows = Rows;
    type Outcome = Outcome;
    type Message = Message;
    type View = Option<Hold>;

    fn outcomes() -> impl Iterator<Item = &'static str> {
        Outcome::ALL.iter().map(|outcome| outcome.name())
    }

    fn weight(job: &Input) -> usize {
        let units = match &job.signal {
            Signal::Request(Request { command: Command::Reserve { lines }, .. }) => {
                lines.iter().map(|line| line.quantity as usize).sum()
            }
            Signal::Add(_, units) => units.len(),
            _ => 1,
        };
        units * UNIT_BYTES
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Rows> {
        let mut holds: Slots<_, Option<Hold>> = empty_slots(jobs.iter().filter_map(|job| job.signal.order().cloned()));
        let mut found = Vec::new();
        connection.select(&HOLDS, holds.keys().map(|order| row![order]), |row| {
            let (order, Slot { revision, due, state: hold, .. }) = take_slot(row)?;
            found.push((order, Slot::loaded(revision, due, Some(hold))));
            Ok(())
        })?;
        holds.extend(found);

        let mut needs = Needs::default();
        for hold in holds.values().filter_map(|slot| slot.state.as_ref()) {
            hold.units().for_each(|(pool, unit)| needs.add(pool, [unit], 0));
        }
        for job in jobs {
            match &job.signal {
                Signal::Request(Request { command: Command::Reserve { lines }, .. }) => {
                    lines.iter().for_each(|line| needs.add(&line.pool, &line.units, line.quantity as usize));
                }
                Signal::Add(pool, units) => needs.add(pool, units, 0),
                Signal::Retire(pool, unit) => needs.add(pool, [unit], 1),
                Signal::Request(_) | Signal::Ruling(_) | Signal::Timer(_) | Signal::Return { .. } | Signal::Free(_) => {
                }
            }
        }
        let window = Window::load(connection, &needs)?;
        Ok(Rows { state: State { hold: None, stock: window.stock().clone() }, holds, window })
    }

    fn step<'j>(&self, Rows { holds, state, .. }: &mut Rows, job: &'j Input) -> Turn<'j, Self> {
        let mut slot = job.signal.order().map(|order| &mut holds[order]);
        state.hold = slot.as_mut().and_then(|slot| slot.state.take());
        let stepped = Received::new(job).load(state).step(&self.0);
        if let Some(slot) = slot {
            slot.state.clone_from(&state.hold);
            slot.note(&stepped);
        }
        Turn { job, stepped, view: state.hold.take() }
    }

    fn changes<'a>(&self, rows: &'a Rows, turns: &'a [Turn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if journalled(turns).next().is_some() {
            rows.window.write(&rows.state.stock, &mut changes);
        }
        let now = turns.last().map(|turn| turn.job.now);
        for (order, slot) in dirty(&rows.holds) {
            let Some(hold) = &slot.state else { continue };
            let columns =
                row![hold.state, slot.due, Stored(&hold.grants), hold.refused.as_ref(), &hold.coordinator, now];
            changes.save(&HOLDS, row![order], slot.revision, columns);
        }
        for Turn { job, stepped, .. } in journalled(turns) {
            changes.insert(&JOURNAL, row![job.now, Stored(&job.signal), stepped.outcome().name()]);
        }
        changes
    }
}
