//! A capture as the [`System`] sees it. Nothing goes through the network, so every action is an event.

use inlockstep_protocol::Violation;
use inlockstep_protocol::replication::capture::Snapshot;

use super::{Bypass, Capture, Change, Entry, Environment, Event, RowState, checks, database, key};
use crate::Stores;
use crate::system::machines::{Address, Breach, Party, Reaction, Service, WitnessSpec};
use crate::system::{Action, Machines, RowId, State, System, Transition, TurnPlan, World};

impl Machines for Capture {
    type Row = ();
    type Message = ();
    type Note = ();
    type Environment = Environment;
    type Event = Event;

    fn services(&self) -> Vec<Service> {
        let instances = self.bounds.instances.into();
        vec![Service { name: "tickets".into(), instances, starts_later: false, is_observable: true }]
    }

    fn witnesses(&self) -> Vec<WitnessSpec<Self>> {
        checks::witnesses(&self.bounds)
    }

    fn initial_rows(&self) -> Vec<()> {
        Vec::new()
    }

    fn address(&self, _: &()) -> Address {
        Address { from: Party::Client, to: Party::Service(0), subject: None, slot: None }
    }

    fn external_inputs(&self, _: usize, _: &()) -> Vec<()> {
        Vec::new()
    }

    fn react(&self, _: &(), _: &()) -> Vec<Reaction<Self>> {
        Vec::new()
    }

    fn pack(&self, environment: &Environment, mut put: impl FnMut(u32)) {
        put(self.environments.intern(environment, || ()));
    }

    fn is_too_large_to_prune(&self) -> bool {
        false
    }
}

impl Capture {
    /// What the application can do to a row next.
    fn changes(&self, database: &Environment, key: u8) -> impl Iterator<Item = Change> {
        let row = database.row(key);
        let kinds = [false].into_iter().chain((self.bounds.deletes && !row.is_deleted).then_some(true));
        let next = move |is_deleted| RowState { position: row.position + 1, is_deleted };
        let kinds = kinds.filter(move |_| row.position < self.bounds.versions);
        kinds.map(move |is_deleted| Change { key, row: next(is_deleted), is_queued: true })
    }
}

impl World for Capture {
    fn committed(_: &mut Transition<Self>, _: &TurnPlan<Self>, _: RowId) {}

    fn check_state(_: &System<Self>, _: &State<Self>, _: &mut Vec<Breach>) {}

    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        (0..system.world.bounds.keys).filter_map(|key| checks::converged(&state.environment, key).err())
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let records = |index| (key(index), state.environment.history(index).collect());
        Stores { records: (0..system.world.bounds.keys).map(records).collect(), ..Stores::default() }
    }

    fn events(system: &System<Self>, state: &State<Self>, actions: &mut Vec<Action<Event>>) {
        let (world, database) = (&system.world, &state.environment);
        let mut offer = |event| actions.push(Action::Event(event));
        // What changes rows without their triggers, such as `ALTER TABLE`, waits for every open transaction.
        let may_bypass = world.bounds.bypass && database.bypass == Bypass::NotYet && database.open().next().is_none();
        for key in 0..world.bounds.keys {
            match database.open().find(|open| open.key == key) {
                Some(open) => [Event::Commit(open), Event::RollBack(open)].into_iter().for_each(&mut offer),
                None => world.changes(database, key).map(Event::Begin).for_each(&mut offer),
            }
            world.changes(database, key).filter(|_| may_bypass).map(Event::Bypass).for_each(&mut offer);
        }
        if !system.is_up(state, Party::Service(0)) {
            return;
        }
        let (whole, small) = (world.read(database, false), world.read(database, true));
        for instance in (0..world.bounds.instances).filter(|&it| system.is_up(state, Party::Instance(0, it.into()))) {
            if database.turns[usize::from(instance)].is_some() {
                offer(Event::Take(instance));
            } else if whole.is_some() {
                offer(Event::Read { instance, is_small: false });
                (small != whole).then(|| offer(Event::Read { instance, is_small: true }));
            }
        }
        (!database.detached.is_empty()).then(|| offer(Event::WriteDetached));
        (database.bypass == Bypass::Unnoticed).then(|| offer(Event::Notice));
    }

    fn is_flawed(system: &System<Self>, before: &State<Self>, action: Action<Event>, after: &State<Self>) -> bool {
        let passed = |state: &State<Self>| state.environment.queue.iter().filter(|entry| entry.is_passed).count();
        match action {
            Action::Event(Event::WriteDetached) => true,
            Action::Event(Event::Take(_)) => {
                let has_rival = after.environment.turns.iter().any(Option::is_some);
                passed(after) > passed(before) || (system.variant.is_blind() && has_rival)
            }
            _ => false,
        }
    }

    fn apply_event(transition: &mut Transition<Self>, event: Event) {
        let (world, database) = (&transition.system.world, &mut transition.state.environment);
        match event {
            Event::Begin(change) => database.queue.push(Entry { change, is_committed: false, is_passed: false }),
            Event::Commit(change) => {
                database.queue.iter_mut().for_each(|entry| entry.is_committed |= entry.change == change);
                database.table[usize::from(change.key)] = change.row;
            }
            Event::RollBack(change) => database.queue.retain(|entry| entry.change != change),
            Event::Bypass(change) => {
                database.table[usize::from(change.key)] = change.row;
                database.bypass = Bypass::Unnoticed;
            }
            Event::Notice => {
                database.snapshot = Snapshot::default();
                database.bypass = Bypass::Noticed;
                // That raises the capture's revision, so the commit of each turn that was read will be refused.
                database.turns.fill(None);
            }
            Event::Read { instance, is_small } => {
                database.turns[usize::from(instance)] = world.read(database, is_small)
            }
            Event::Take(instance) => database::take(transition, instance),
            Event::WriteDetached => {
                std::mem::take(&mut database.detached).into_iter().for_each(|row| database::write(transition, row));
            }
        }
    }

    fn crashed(transition: &mut Transition<Self>, process: usize) {
        transition.state.environment.turns[process] = None;
    }
}
