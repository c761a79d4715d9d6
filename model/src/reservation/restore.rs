//! Databases go back to earlier states, once. They are recovered at once, or when the [`fence`] has stopped their service.

use std::ops::Range;

use smallvec::SmallVec;

use super::application;
use super::event::Event;
use super::fence::{self, Watch};
use super::power::{self, Power};
use super::recovery::{self, Journal};
use super::{COORDINATOR, OrderRow, Reservation, Row};
use crate::bounds::Restored;
use crate::contracts::{TRUTHFUL, first};
use crate::system::{RowId, State, System, Transition};
use crate::variant::Lapse;

/// How far a run has come with its one restore, or with its power cuts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Restore {
    /// Services in their own order, and their rows as they were.
    backups: SmallVec<[(u8, SmallVec<[RowId; 2]>); 1]>,
    pub journal: Journal,
    pub watch: Option<Watch>,
    pub is_restored: bool,
    /// Whether a participant has lost even its free units, or orders may have been refused for each other in two histories.
    pub may_undersell: bool,
    pub power: Power,
}

impl Restore {
    pub(super) fn pack(&self, mut put: impl FnMut(u32)) {
        let Self { backups, journal, watch, is_restored, may_undersell, power } = self;
        let flags = u32::from(*is_restored) | u32::from(*may_undersell) << 1 | u32::from(watch.is_some()) << 2;
        put(flags | (backups.len() as u32) << 3);
        for (service, rows) in backups {
            put((*service).into());
            rows.iter().for_each(|row| put(row.number()));
        }
        journal.pack(&mut put);
        watch.iter().for_each(|watch| watch.pack(&mut put));
        power.pack(put);
    }

    pub(super) fn is_backed_up(&self, service: usize) -> bool {
        self.backups.iter().any(|(own, _)| usize::from(*own) == service)
    }

    /// Whether a service has made a commit that its backup lacks, and has yet to lose it.
    pub(super) fn is_past_backup(&self, system: &System<Reservation>, state: &State<Reservation>) -> bool {
        self.backups.iter().any(|(service, rows)| state.rows[system.world.slots(*service)] != rows[..])
    }

    pub(super) fn is_recovered(&self) -> bool {
        self.is_restored && self.watch.is_none()
    }

    pub(super) fn is_found_out(&self) -> bool {
        self.watch.as_ref().is_some_and(Watch::is_found_out)
    }
}

pub(super) fn events(system: &System<Reservation>, state: &State<Reservation>) -> Vec<Event> {
    let (world, restore) = (&system.world, &state.environment);
    let Some(role) = world.bounds.restore else { return Vec::new() };
    if restore.is_restored {
        return restore.watch.iter().flat_map(|watch| fence::events(system, state, watch)).collect();
    }
    let (mut events, last) = (Vec::new(), restore.backups.last().map(|(service, _)| *service));
    if role != Restored::Participant && !restore.is_backed_up(COORDINATOR) {
        events.push(Event::BackUp(COORDINATOR as u8));
    }
    if role != Restored::Coordinator && last.is_none_or(|last| usize::from(last) == COORDINATOR) {
        // An empty database has another id, so it is refused until recovery has given it the old one.
        let may_wipe = role == Restored::Participant && world.bounds.recover;
        for site in 1..=world.readable_sites().len() as u8 {
            events.extend([Event::BackUp(site)].into_iter().chain(may_wipe.then_some(Event::Wipe(site))));
        }
    }
    if events.is_empty() { Vec::from_iter(last.map(Event::Restore)) } else { events }
}

/// Says whether the variant has made it go otherwise than the sound rules would.
pub(super) fn apply(transition: &mut Transition<Reservation>, event: Event) -> bool {
    let (system, state) = (transition.system, &mut transition.state);
    let (world, restore) = (&system.world, &mut state.environment);
    match event {
        Event::BackUp(service) => {
            restore.backups.push((service, state.rows[world.slots(service)].into()));
            restore.backups.sort_by_key(|(service, _)| *service);
            restore.watch = (!world.bounds.recover).then(|| Watch::new(service));
        }
        Event::Restore(_) => return go_back(transition),
        Event::Wipe(service) => {
            let empty = system.row_id(&Row::Site(world.empty_inventory()));
            restore.backups.push((service, [empty].into_iter().collect()));
            restore.may_undersell = true;
            return go_back(transition);
        }
        Event::RollCall { peer, .. } => return fence::pass(state, peer),
        Event::Fence { service, .. } => fence::put_up(transition, service),
        Event::Recover(service) => {
            let watch = restore.watch.take().expect("the service is fenced");
            restore.may_undersell = watch.has_worked;
            transition.report(first(TRUTHFUL, [(!watch.is_lifted(world), "a recovered store would be fenced again")]));
            return recovery::run(transition, &[service], watch.has_worked);
        }
        Event::PowerCut { service, commits } => power::cut(transition, service, commits),
        Event::Application(deed) => return application::act(transition, deed),
    }
    false
}

fn go_back(transition: &mut Transition<Reservation>) -> bool {
    let (system, backups) = (transition.system, std::mem::take(&mut transition.state.environment.backups));
    for (service, rows) in &backups {
        transition.stop((*service).into());
        for (slot, &row) in system.world.slots(*service).zip(rows) {
            transition.state.rows[slot] = match system.row(row) {
                Row::Order(backup) => {
                    let told = Reservation::order(system, &transition.state, slot).cloned().map(Box::new);
                    system.row_id(&Row::Order(OrderRow { told, ..backup.clone() }))
                }
                Row::Site(_) => row,
            };
        }
    }
    transition.state.environment.is_restored = true;
    let Some(watch) = &mut transition.state.environment.watch else {
        return recovery::run(transition, &Vec::from_iter(backups.iter().map(|(service, _)| *service)), false);
    };
    watch.go_back(&system.world);
    (0..system.world.orders.len()).for_each(|order| recovery::forget_untraced(transition, order));
    system.world.variant.has(Lapse::NoMarks)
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
