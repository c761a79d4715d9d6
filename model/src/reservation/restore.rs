//! A database goes back to an earlier state, once, and `lockstep recover` may mend it.

use std::collections::BTreeSet;
use std::ops::Range;

use inlockstep_protocol::reservation::recovery::{self, Evidence, Pass};
use inlockstep_protocol::reservation::{Decision, Stored, coordinator, participant, properties};
use smallvec::SmallVec;

use super::application::{self, Deed};
use super::power::{self, Power};
use super::{COORDINATOR, EARLY, OrderRow, Reservation, Row, Site};
use crate::bounds::Restored;
use crate::contracts;
use crate::system::machines::Party;
use crate::system::{Action, Process, RowId, State, System, Transition, TurnPlan};

/// How far a run has come with its one restore, or with its power cuts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Restore {
    /// A service, and its rows as they were.
    backup: Option<(u8, SmallVec<[RowId; 2]>)>,
    /// The orders that are decided as commit, in the sequence that the coordinator's journal would show.
    commits: SmallVec<[u8; 4]>,
    pub is_over: bool,
    /// Whether a participant has lost even its free units.
    pub is_stock_lost: bool,
    pub power: Power,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    BackUp(u8),
    /// The service gets its backup.
    Restore(u8),
    /// A participant gets an empty database. The coordinator's is empty in its earliest backup.
    Wipe(u8),
    /// A service's machine stops, and loses this many of its last commits.
    PowerCut {
        service: u8,
        commits: u8,
    },
    Application(Deed),
}

impl Restore {
    pub(super) fn pack(&self, mut put: impl FnMut(u32)) {
        let Self { backup, commits, is_over, is_stock_lost, power } = self;
        let service = backup.as_ref().map_or(0, |(service, _)| u32::from(*service) + 1);
        put(u32::from(*is_over) | u32::from(*is_stock_lost) << 1 | service << 2 | (commits.len() as u32) << 8);
        backup.iter().flat_map(|(_, rows)| rows).for_each(|row| put(row.number()));
        commits.iter().for_each(|&order| put(order.into()));
        power.pack(put);
    }
}

pub(super) fn events(system: &System<Reservation>, state: &State<Reservation>, actions: &mut Vec<Action<Event>>) {
    let events = match (system.world.bounds.restore.filter(|_| !state.environment.is_over), &state.environment.backup) {
        (None, _) => return,
        (Some(_), Some((service, _))) => vec![Event::Restore(*service)],
        (Some(Restored::Coordinator), None) => vec![Event::BackUp(COORDINATOR as u8)],
        (Some(_), None) => {
            (1..=system.world.sites.len() as u8).flat_map(|site| [Event::BackUp(site), Event::Wipe(site)]).collect()
        }
    };
    actions.extend(events.into_iter().map(Action::Event));
}

/// Notes a commit decision, while a participant's recovery may yet need it.
pub(super) fn note_commit(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>) {
    let (system, restore) = (transition.system, &mut transition.state.environment);
    let bounds = &system.world.bounds;
    if bounds.restore == Some(Restored::Participant)
        && bounds.recover
        && !restore.is_over
        && matches!(system.row(turn.after), Row::Order(row) if row.decision() == Some(Decision::Commit))
        && !restore.commits.contains(&(turn.slot as u8))
    {
        restore.commits.push(turn.slot as u8);
    }
}

/// Says whether the variant made recovery act otherwise than the sound rules.
pub(super) fn apply(transition: &mut Transition<Reservation>, event: Event) -> bool {
    let (system, state) = (transition.system, &mut transition.state);
    let world = &system.world;
    let (service, rows) = match event {
        Event::BackUp(service) => {
            state.environment.backup = Some((service, state.rows[world.slots(service)].into()));
            return false;
        }
        Event::PowerCut { service, commits } => {
            power::cut(transition, service, commits);
            return false;
        }
        Event::Application(deed) => return application::act(transition, deed),
        Event::Restore(_) => state.environment.backup.take().expect("a restore follows its backup"),
        Event::Wipe(service) => (service, [system.row_id(&Row::Site(world.empty_inventory()))].into_iter().collect()),
    };
    let commits = std::mem::take(&mut state.environment.commits);
    state.environment.is_over = true;
    state.environment.is_stock_lost = matches!(event, Event::Wipe(_));
    if world.bounds.recover {
        state.processes.fill(Process::Idle);
        state.network.clear();
    } else {
        state.processes[system.processes(Party::Service(service.into()))].fill(Process::Idle);
    }
    let mut flawed = false;
    for (slot, row) in world.slots(service).zip(rows) {
        let row = match system.row(row) {
            Row::Order(row) => restore_order(transition, slot, row, &mut flawed),
            Row::Site(_) if world.bounds.recover => {
                let site = usize::from(service) - 1;
                let recovered = recover_site(transition, site, system.row(row).clone(), &commits, &mut flawed);
                if world.bounds.contracts {
                    let again = recover_site(transition, site, recovered.clone(), &commits, &mut flawed);
                    transition.report(contracts::repeated_recovery(again != recovered));
                }
                recovered
            }
            row => row.clone(),
        };
        transition.state.rows[slot] = system.row_id(&row);
    }
    flawed
}

fn restore_order(transition: &mut Transition<Reservation>, order: usize, backup: &OrderRow, flawed: &mut bool) -> Row {
    let (system, state) = (transition.system, &transition.state);
    let (world, told) = (&system.world, Reservation::order(system, state, order));
    let found = |(index, site): (usize, &Site)| {
        Some((site.name().clone(), Reservation::inventory(system, state, index).holds[order].stored.clone()?))
    };
    let holds: Vec<_> = world.sites.iter().enumerate().filter_map(found).collect();
    // An abort that no store has a trace of is the one decision that can be lost.
    let has_trace = backup.stored.is_some() || !holds.is_empty();
    let mut row = Row::Order(OrderRow { told: told.filter(|_| has_trace).cloned().map(Box::new), ..backup.clone() });
    if !world.bounds.recover {
        return row;
    }
    let id = &world.orders[order];
    let evidence = Evidence { holds, unread: BTreeSet::new(), since: EARLY };
    for signal in recovery::for_coordinator(&world.coordinator.database, evidence) {
        let input = coordinator::Input { order: id.clone(), now: EARLY, signal };
        let recovered = world.coordinate(row.order(), &input);
        *flawed |= recovered.flawed;
        transition.report(recovered.breach);
        row = recovered.row;
        if world.bounds.contracts {
            transition.report(contracts::repeated_recovery(world.coordinate(row.order(), &input).changed));
        }
    }
    if row.order().stored.is_none() && has_trace {
        transition.check(properties::decided_once(id, told.and_then(Stored::decision), None));
    }
    row
}

fn recover_site(
    transition: &mut Transition<Reservation>,
    site: usize,
    mut row: Row,
    commits: &[u8],
    flawed: &mut bool,
) -> Row {
    let (system, state) = (transition.system, &transition.state.clone());
    let (world, site) = (&system.world, &system.world.sites[site]);
    let mut orders: Vec<_> =
        (0..world.orders.len()).filter_map(|index| Some((index, Reservation::order(system, state, index)?))).collect();
    orders.sort_by_key(|(index, order)| (Pass::of(order), commits.iter().position(|&it| usize::from(it) == *index)));
    let mut give = |row: &mut Row, signal: participant::Signal| {
        let order = world.orders.iter().position(|id| Some(id) == signal.order());
        let reaction = world.participate(site, row.inventory(), order, &participant::Input { now: EARLY, signal });
        *flawed |= reaction.flawed;
        transition.report(reaction.breach);
        *row = reaction.row;
    };
    for &(index, order) in &orders {
        let stored = row.inventory().holds[index].stored.clone();
        let known = recovery::implied_hold(order, &world.coordinator.database, site.name(), None);
        let dropped = known.zip(stored).map(|(known, stored)| recovery::dropped(&world.orders[index], &known, &stored));
        dropped.into_iter().flatten().for_each(|signal| give(&mut row, signal));
    }
    for (index, order) in orders {
        let (stored, stock) = (row.inventory().holds[index].stored.as_ref(), &row.inventory().stock);
        let Some(hold) = recovery::implied_hold(order, &world.coordinator.database, site.name(), stored) else {
            continue;
        };
        // Nothing has run since the restore, so every hold in the backup is older than one that it lacks.
        let returns = recovery::returns_before(&hold, stored, stock, |_| true);
        for signal in returns.into_iter().chain([participant::Signal::Recover(world.orders[index].clone(), hold)]) {
            give(&mut row, signal);
        }
    }
    row
}

impl Reservation {
    /// The slots of a service's rows.
    fn slots(&self, service: u8) -> Range<usize> {
        let orders = self.orders.len();
        match usize::from(service) {
            COORDINATOR => 0..orders,
            service => orders + service - 1..orders + service,
        }
    }
}
