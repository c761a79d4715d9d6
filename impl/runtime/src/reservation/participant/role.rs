//! How a participant's turns load and write their rows. Pools and units go through a [`Window`].

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::{Command, Hold, Request};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{OrderId, Time};

use super::tables::{HOLDS, JOURNAL, StoredHold, hold_cells, read_hold};
use super::window::{Needs, Window};
use crate::driver::{Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, Stored, cells, params};

/// What one unit is taken to weigh.
const UNIT_BYTES: usize = 256;

pub(crate) struct ParticipantRole(pub(crate) Participant);

pub(crate) struct Rows {
    holds: Slots<OrderId, LoadedHold>,
    window: Window,
    /// The stock as the turns have left it. Each turn's hold is put in for the length of its step.
    state: State,
}

#[derive(Default)]
struct LoadedHold {
    hold: Option<Hold>,
    /// None if the hold is not stored yet.
    created_at: Option<Time>,
}

/// The input that a journal entry records.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Input> {
    Ok(Input { now: entry.get("at")?, signal: entry.json("signal")? })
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
        let mut holds: Slots<_, LoadedHold> = empty_slots(jobs.iter().filter_map(|job| job.signal.order().cloned()));
        let mut found = Vec::new();
        connection.select(&HOLDS, holds.keys().map(|order| params![order]), |row| {
            let StoredHold { order, hold, created_at } = read_hold(row)?;
            let loaded = LoadedHold { hold: Some(hold), created_at: Some(created_at) };
            found.push((order, Slot::loaded(row.get("revision")?, row.get("due")?, loaded)));
            Ok(())
        })?;
        holds.extend(found);

        let mut needs = Needs::default();
        for hold in holds.values().filter_map(|slot| slot.state.hold.as_ref()) {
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

    fn step<'j>(&self, Rows { holds, state, .. }: &mut Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
        let mut slot = job.signal.order().map(|order| &mut holds[order]);
        state.hold = slot.as_mut().and_then(|slot| slot.state.hold.take());
        let stepped = Received::new(job).load(state).step(&self.0);
        if let Some(slot) = slot {
            slot.state.hold.clone_from(&state.hold);
            slot.note(&stepped);
        }
        SteppedTurn { job, stepped, view: state.hold.take() }
    }

    fn changes<'a>(&self, rows: &'a Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if journalled(turns).next().is_some() {
            rows.window.write(&rows.state.stock, &mut changes);
        }
        let now = turns.last().map(|turn| turn.job.now);
        for (order, slot) in changed_slots(&rows.holds) {
            let LoadedHold { hold: Some(hold), created_at } = &slot.state else { continue };
            changes.save(&HOLDS, slot.revision, hold_cells(order, hold, slot.due, created_at.or(now)));
        }
        for SteppedTurn { job, stepped, .. } in journalled(turns) {
            changes.insert(
                &JOURNAL,
                cells! { at: job.now, signal: Stored(&job.signal), outcome: stepped.outcome().name() },
            );
        }
        changes
    }
}
