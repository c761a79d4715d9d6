//! A capture as the [`System`] sees it. Nothing goes through the network, so every action is an event.

use inlockstep_protocol::Violation;

use super::{Capture, Change, Entry, Environment, Event, Reach, Request, RowState, checks, database, key};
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
        for key in 0..world.bounds.keys {
            if let Some(open) = database.open().find(|open| open.key == key) {
                [Event::Commit(open), Event::RollBack(open)].into_iter().for_each(&mut offer);
                continue;
            }
            world.changes(database, key).map(Event::Begin).for_each(&mut offer);
            world.changes(database, key).filter(|_| world.bounds.bypass).map(Event::Bypass).for_each(&mut offer);
        }
        (world.bounds.bypass && database.request == Request::NotYet).then(|| offer(Event::Ask));
        if !system.is_up(state, Party::Service(0)) {
            return;
        }
        let reads = [Reach::Sweep, Reach::Queue, Reach::OneChange].map(|reach| (reach, world.read(database, reach)));
        for instance in (0..world.bounds.instances).filter(|&it| system.is_up(state, Party::Instance(0, it.into()))) {
            if database.turns[usize::from(instance)].is_some() {
                offer(Event::Take(instance));
                continue;
            }
            for (place, (reach, read)) in reads.iter().enumerate() {
                let is_new = read.is_some() && reads[..place].iter().all(|(_, earlier)| earlier != read);
                is_new.then(|| offer(Event::Read(instance, *reach)));
            }
        }
        (0..world.bounds.keys).filter(|&key| database.may_erase(key)).map(Event::Erase).for_each(&mut offer);
        (!database.detached.is_empty()).then(|| offer(Event::WriteDetached));
    }

    /// The records must converge without a hint.
    fn is_fault(event: Event) -> bool {
        matches!(event, Event::Ask | Event::Erase(_))
    }

    fn is_flawed(system: &System<Self>, before: &State<Self>, action: Action<Event>, after: &State<Self>) -> bool {
        let passed = |state: &State<Self>| state.environment.queue.iter().filter(|entry| entry.is_passed).count();
        match action {
            Action::Event(Event::WriteDetached) => true,
            Action::Event(Event::Bypass(_)) => system.world.trusts_triggers(),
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
            Event::Begin(change) => {
                database.last_id.0 += 1;
                database.queue.push(Entry { id: database.last_id, change, is_committed: false, is_passed: false });
            }
            Event::Commit(change) => {
                database.queue.iter_mut().for_each(|entry| entry.is_committed |= entry.change == change);
                database.table[usize::from(change.key)] = change.row;
            }
            Event::RollBack(change) => database.queue.retain(|entry| entry.change != change),
            Event::Bypass(change) => database.table[usize::from(change.key)] = change.row,
            Event::Ask => database.request = Request::Queued,
            Event::Erase(key) => {
                world.raise_revision(database);
                let deletion = Change { key, row: database.row(key), is_queued: false };
                database::write(transition, deletion);
            }
            Event::Read(instance, reach) => database.turns[usize::from(instance)] = world.read(database, reach),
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
