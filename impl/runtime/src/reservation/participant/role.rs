//! How a participant's turns load and write their rows. Pools and units go through a [`Window`].

mod moods;
mod offers;
mod rounds;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::stock::Pool;
use inlockstep_protocol::reservation::{Command, Hold, HoldState, Item, Request, recovery};
use inlockstep_protocol::turn::Received;
use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, Time};

use self::moods::Moods;
use super::table_pools::TablePools;
use super::tables::{
    ADJUSTMENTS, HOLDS, JOURNAL, STEPS, StoredHold, TOMBSTONES, hold_cells, read_hold, read_tombstone, tombstone_cells,
};
use super::window::{KnownPools, Needs, Window};
use crate::driver::{Memory, REMEMBERED_BYTES, Role, Slot, Slots, SteppedTurn, changed_slots, empty_slots, journalled};
use crate::store::{Changes, Connection, Result, Row, StoreError, Stored, Table, cells, params};

/// What one unit is taken to weigh.
const UNIT_BYTES: usize = 256;

pub(crate) struct ParticipantRole {
    pub(crate) machine: Participant,
    pub(crate) table_pools: Option<Arc<TablePools>>,
    moods: Mutex<Moods>,
    known: Known,
}

/// What this instance has last committed of the orders that are undecided here.
#[derive(Default)]
struct Known {
    holds: Memory<Slot<LoadedHold>>,
    pools: KnownPools,
}

impl ParticipantRole {
    pub(crate) fn new(machine: Participant, table_pools: Option<Arc<TablePools>>) -> Self {
        Self { machine, table_pools, moods: Mutex::default(), known: Known::default() }
    }

    /// Loads what is not known already.
    fn load_beside(
        &self,
        connection: &mut Connection,
        jobs: &[&Input],
        mut holds: Slots<OrderId, LoadedHold>,
        pools: &KnownPools,
    ) -> Result<Rows> {
        let unknown = jobs.iter().filter_map(|job| job.signal.order()).filter(|order| !holds.contains_key(*order));
        let unknown = load_holds(connection, unknown.cloned())?;
        holds.extend(unknown);
        let mut needs = Needs::default();
        holds.values().flat_map(|slot| &slot.state.hold).for_each(|hold| needs.add_hold(hold));
        for Input { signal, .. } in jobs {
            match signal {
                Signal::Request(_) => {
                    lines(signal)
                        .iter()
                        .for_each(|line| needs.add(&line.pool, line.want.named(), line.want.quantity()));
                }
                Signal::Adjust(pool, ..) => needs.add(pool, [], 0),
                Signal::Add(pool, units) => needs.add(pool, units, 0),
                Signal::Retire(pool, unit) => needs.add(pool, [unit], 1),
                Signal::Recover(_, hold) => needs.add_hold(hold),
                // These touch only what their hold has.
                Signal::Ruling(_) | Signal::Timer(_) | Signal::Return { .. } | Signal::Free(_) => {}
                Signal::RecoverReturn(..) | Signal::Prune(_) | Signal::Unadmitted(_) => {}
            }
        }
        let window = Window::load(connection, &needs, pools)?;
        // Pruning touches no row, and a dry run of recovery must not.
        let needs_rows = |job: &&Input| !is_of_recovery(job) && !matches!(job.signal, Signal::Prune(_));
        if self.table_pools.is_none()
            && let Some((pool, table)) = window.stock().pools.keys().find_map(|it| Some((it, window.source(it)?)))
            && jobs.iter().any(needs_rows)
        {
            return Err(StoreError::Corrupt(format!(
                "pool {pool:?} is in {table}, and the configuration has no `pools`"
            )));
        }
        if jobs.iter().any(|job| matches!(job.signal, Signal::Recover(..))) {
            // Recovery may find that the orders which have these units have returned them.
            let units = window.stock().pools.values().filter_map(Pool::units).flat_map(BTreeMap::values);
            let owners = units.filter_map(|unit| unit.status.order()).filter(|order| !holds.contains_key(*order));
            let owners = load_holds(connection, owners.cloned())?;
            holds.extend(owners);
        }
        let state = State { stock: window.stock().clone(), ..State::default() };
        // After the pools, whose revisions guard them.
        Ok(Rows { adjustments: load_adjustments(connection, jobs)?, state, holds, window })
    }
}

pub(crate) struct Rows {
    holds: Slots<OrderId, LoadedHold>,
    window: Window,
    /// What each adjustment that a job names has added, if it has been made.
    adjustments: BTreeMap<(PoolName, AdjustmentId), i64>,
    /// The stock as the turns have left it. Each turn's hold is put in for the length of its step.
    state: State,
}

#[derive(Clone, Default)]
struct LoadedHold {
    hold: Option<Hold>,
    /// None if the hold is not stored yet.
    created_at: Option<Time>,
}

/// The input that a journal entry records.
pub(crate) fn read_journal_entry(entry: &Row<'_>) -> Result<Input> {
    Ok(Input { now: entry.get("at")?, signal: entry.json("signal")? })
}

impl Rows {
    fn hold(&self, signal: &Signal) -> Option<&Hold> {
        self.holds[signal.order()?].state.hold.as_ref()
    }

    /// The returns that must be recovered before a job that recovers a hold.
    pub(crate) fn returns_before(
        &self,
        job: &Input,
        mut is_earlier: impl FnMut(&OrderId, &OrderId) -> bool,
    ) -> Vec<Input> {
        let Signal::Recover(order, known) = &job.signal else { return Vec::new() };
        let stored = self.holds[order].state.hold.as_ref();
        let returns = recovery::returns_before(known, stored, &self.state.stock, |other| is_earlier(other, order));
        returns.into_iter().map(|signal| Input { now: job.now, signal }).collect()
    }
}

fn load_holds(
    connection: &mut Connection,
    orders: impl Iterator<Item = OrderId>,
) -> Result<Slots<OrderId, LoadedHold>> {
    let mut holds: Slots<_, LoadedHold> = empty_slots(orders);
    let mut found = Vec::new();
    let slot = |StoredHold { order, hold, created_at }, revision, due| {
        (order, Slot::loaded(revision, due, LoadedHold { hold: Some(hold), created_at: Some(created_at) }))
    };
    connection.select(&HOLDS, holds.keys().map(|order| params![order]), |row| {
        found.push(slot(read_hold(row)?, row.get("revision")?, row.get("due")?));
        Ok(())
    })?;
    holds.extend(std::mem::take(&mut found));
    // A hold only ever moves from the one table to the other, so they are read in this sequence.
    let absent = holds.iter().filter(|(_, slot)| slot.revision == 0).map(|(order, _)| params![order]);
    connection
        .select(&TOMBSTONES, absent, |row| read_tombstone(row).map(|stored| found.push(slot(stored, 0, None))))?;
    holds.extend(found);
    Ok(holds)
}

fn load_adjustments(connection: &mut Connection, jobs: &[&Input]) -> Result<BTreeMap<(PoolName, AdjustmentId), i64>> {
    let keys = jobs.iter().filter_map(|job| match &job.signal {
        Signal::Adjust(pool, id, _) => Some(params![pool, id]),
        _ => None,
    });
    let mut made = BTreeMap::new();
    connection.select(&ADJUSTMENTS, keys, |row| {
        made.insert((row.get("pool")?, row.get("id")?), row.get("amount")?);
        Ok(())
    })?;
    Ok(made)
}

/// The lines of a reserve or of a change.
fn lines(signal: &Signal) -> &[Item] {
    if let Signal::Request(request) = signal { request.command.lines() } else { &[] }
}

/// When the holds that a batch makes are created.
fn now(turns: &[SteppedTurn<'_, ParticipantRole>]) -> Option<Time> {
    turns.last().map(|turn| turn.job.now)
}

fn is_of_recovery(job: &Input) -> bool {
    matches!(job.signal, Signal::Recover(..) | Signal::RecoverReturn(..))
}

/// No rule of a participant reads a line's data, and an order's erasure would not reach it here.
fn without_data(signal: &Signal) -> Cow<'_, Signal> {
    let mut signal = Cow::Borrowed(signal);
    if lines(&signal).iter().any(|line| line.data.is_some())
        && let Signal::Request(Request { command: Command::Reserve { lines } | Command::Change { lines, .. }, .. }) =
            signal.to_mut()
    {
        lines.iter_mut().for_each(|line| line.data = None);
    }
    signal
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
            Signal::Add(_, units) => units.len(),
            Signal::Recover(_, hold) => hold.units().count(),
            signal => lines(signal).iter().map(|line| line.want.quantity()).sum::<usize>().max(1),
        };
        units * UNIT_BYTES
    }

    fn load(&self, connection: &mut Connection, jobs: &[&Input]) -> Result<Rows> {
        self.load_beside(connection, jobs, Slots::default(), &KnownPools::default())
    }

    fn recall(&self, connection: &mut Connection, jobs: &[&Input]) -> Option<Result<Rows>> {
        let known = jobs.iter().filter_map(|Input { signal, .. }| {
            let is_new = matches!(signal, Signal::Request(Request { command: Command::Reserve { .. }, .. }));
            let order = signal.order()?;
            Some((order.clone(), self.known.holds.get(order).cloned().or_else(|| is_new.then(Slot::default))?))
        });
        Some(self.load_beside(connection, jobs, known.collect(), &self.known.pools))
    }

    fn remember(&mut self, Rows { holds, window, state, .. }: Rows, turns: &[SteppedTurn<'_, Self>]) {
        if journalled(turns).next().is_some() {
            self.known.pools.remember(&window, state.stock);
        }
        for (order, slot) in holds {
            let is_kept =
                |hold: &Hold| hold.state() == HoldState::Held && hold.units().count() * UNIT_BYTES <= REMEMBERED_BYTES;
            let kept = (slot.is_changed() && slot.state.hold.as_ref().is_some_and(is_kept)).then(|| {
                let state = LoadedHold { created_at: slot.state.created_at.or(now(turns)), ..slot.state };
                Slot::loaded(slot.revision + 1, slot.due, state)
            });
            self.known.holds.set(order, kept);
        }
    }

    fn forget(&mut self) {
        self.known = Known::default();
    }

    fn step<'j>(&self, Rows { holds, adjustments, state, .. }: &mut Rows, job: &'j Input) -> SteppedTurn<'j, Self> {
        let mut slot = job.signal.order().map(|order| &mut holds[order]);
        state.hold = slot.as_mut().and_then(|slot| slot.state.hold.take());
        let adjustment = job.signal.adjustment();
        state.adjustment = adjustment.as_ref().and_then(|key| adjustments.get(key).copied());
        let stepped = Received::new(job).load(state).step(&self.machine);
        adjustments.extend(adjustment.zip(state.adjustment));
        if let Some(slot) = slot {
            slot.state.hold.clone_from(&state.hold);
            slot.note(&stepped);
        }
        SteppedTurn::new(job, stepped, state.hold.take())
    }

    fn changes<'a>(&self, rows: &'a Rows, turns: &'a [SteppedTurn<'_, Self>]) -> Changes<'a> {
        let mut changes = Changes::new(&JOURNAL);
        if journalled(turns).next().is_some() {
            rows.window.write(&rows.state.stock, &mut changes);
        }
        if let Some(pools) = self.table_pools.clone().filter(|_| journalled(turns).any(|it| is_of_recovery(it.job))) {
            changes.then(move |connection| pools.recover_rows(connection, &rows.window.moves(&rows.state.stock)));
        }
        let now = now(turns);
        let changed =
            || changed_slots(&rows.holds).filter_map(|(order, slot)| Some((order, slot.state.hold.as_ref()?, slot)));
        // A hold that is pruned is saved first, so that its revision is checked.
        for (order, hold, slot) in changed() {
            changes.save(&HOLDS, slot.revision, hold_cells(order, hold, slot.due, slot.state.created_at.or(now)));
        }
        for SteppedTurn { job, stepped, actor, .. } in
            journalled(turns).filter(|turn| *turn.stepped.outcome() != Outcome::Pruned)
        {
            if let Signal::Adjust(pool, id, amount) = &job.signal {
                changes.insert(&ADJUSTMENTS, cells! { pool, id, amount: *amount });
            }
            let order_id = job.signal.order();
            let entry = cells! {
                at: job.now,
                signal: Stored(without_data(&job.signal)),
                outcome: stepped.outcome().name(),
                order_id,
                actor: actor.as_ref(),
                created_at: order_id.and_then(|order| rows.holds[order].state.created_at.or(now)),
            };
            changes.insert(&JOURNAL, entry);
        }
        for (order_id, hold, slot) in changed().filter(|(_, hold, _)| hold.is_pruned()) {
            changes.delete(&HOLDS, cells! { order_id });
            changes.delete(&STEPS, cells! { created_at: slot.state.created_at.or(now), order_id });
            changes.insert(&TOMBSTONES, tombstone_cells(order_id, hold));
        }
        changes
    }

    fn lock(&self) -> Option<&'static Table> {
        self.table_pools.as_ref().map(|_| &JOURNAL)
    }

    fn transact<'j>(
        &self,
        connection: &mut Connection,
        jobs: &[&'j Input],
        actors: &[Option<Name>],
    ) -> Option<Result<Vec<SteppedTurn<'j, Self>>>> {
        let mut moods = self.moods.lock().unwrap_or_else(PoisonError::into_inner);
        Some(rounds::run(self, (self.table_pools.as_ref()?, &mut moods), connection, jobs, actors))
    }
}
