//! Replication as the [`System`] sees it.

use inlockstep_protocol::Violation;
use inlockstep_protocol::identity::Peer;

use super::data::{EntryId, Message, Note, Owned, Replicated, Row, Writer};
use super::{
    Environment, Event, FIRST_REPLICA, OWNER, Replication, broker, checks, fence, party, relay, repair, restore,
    retention, rivals,
};
use crate::Stores;
use crate::system::machines::{Address, Breach, Party, Reaction, Service, WitnessSpec};
use crate::system::{Action, Machines, MessageId, RowId, State, System, Transition, TurnPlan, World};
use crate::variant::Lapse;

const REPLICA_NAMES: [&str; 3] = ["orders", "search", "billing"];

impl Machines for Replication {
    type Row = Row;
    type Message = Message;
    type Note = Note;
    type Environment = Environment;
    type Event = Event;

    fn services(&self) -> Vec<Service> {
        let owner = |name: &str, instances: u8| Service {
            name: name.into(),
            instances: instances.into(),
            starts_later: false,
            is_observable: false,
        };
        let replicas = REPLICA_NAMES[..self.bounds.replicas.into()].iter().map(|&name| Service {
            name: name.into(),
            instances: self.bounds.instances.into(),
            starts_later: true,
            is_observable: !(self.subscription.durable && self.subscription.shared),
        });
        let stray = self.bounds.second_database.then(|| owner("stray", 1));
        [owner("tickets", self.bounds.owner_instances)].into_iter().chain(replicas).chain(stray).collect()
    }

    fn witnesses(&self) -> Vec<WitnessSpec<Self>> {
        checks::witnesses(&self.bounds)
    }

    /// Nor does pruning know of a write that loses its race, of a pin that another key's turn has changed, or of retention.
    fn is_too_large_to_prune(&self) -> bool {
        self.bounds.versions > 8
            || self.bounds.retention
            || self.bounds.owner_instances > 1
            || (self.has_forks() && self.bounds.keys > 1)
    }

    fn initial_rows(&self) -> Vec<Row> {
        let owner = if self.has_forks() { Peer::Unmet } else { Peer::Pinned(self.database(Writer::Original).clone()) };
        let replicas = self.replicas().map(|_| Row::Replica(Replicated { owner: owner.clone(), ..<_>::default() }));
        let stray = self.bounds.second_database.then(|| Row::Owner(Owned::new(Writer::Stray, Vec::new())));
        let services = [Row::Owner(Owned::default())].into_iter().chain(replicas).chain(stray);
        services.flat_map(|row| std::iter::repeat_n(row, self.keys.len())).collect()
    }

    fn address(&self, message: &Message) -> Address {
        let sender = |writer| party(self.service_of(writer));
        let (from, to, key, service) = match *message {
            Message::Write { key, owner, .. } => (Party::Client, party(owner), key, Some(owner)),
            Message::Erase(key, _) => (Party::Client, party(OWNER), key, Some(OWNER)),
            Message::Drop { key, replica, .. } => (Party::Client, party(replica), key, Some(replica)),
            Message::Publish(stamp) => (sender(stamp.writer), Party::Broker, stamp.key, None),
            Message::Delivery(entry, consumer) => {
                (Party::Broker, self.readers(consumer), entry.stamp.key, Some(self.replica_of(consumer)))
            }
            Message::Ack(entry, consumer) => (self.readers(consumer), Party::Broker, entry.stamp.key, None),
            Message::Ask { key, replica, owner, .. } => (party(replica), party(owner), key, None),
            Message::Repair(stamp, replica) => (sender(stamp.writer), party(replica), stamp.key, Some(replica)),
            Message::Misfit(stamp, replica) => (Party::Client, party(replica), stamp.key, Some(replica)),
            Message::Greeting(writer, replica) => (sender(writer), party(replica), 0, Some(replica)),
        };
        Address { from, to, subject: Some(key.into()), slot: service.map(|service| self.slot(service, key)) }
    }

    fn external_inputs(&self, slot: usize, row: &Row) -> Vec<Message> {
        let (service, key) = ((slot / self.keys.len()) as u8, (slot % self.keys.len()) as u8);
        match row {
            Row::Owner(owned) => self.client_writes(service, key, owned),
            // Without repair, nothing would bring the version that a dropped letter stood for.
            Row::Replica(replicated) => {
                let letters = replicated.state.dead.iter().filter(|_| self.bounds.repair);
                let misfits = self.misfits(key, replicated).map(|stamp| Message::Misfit(stamp, service));
                letters.map(|&letter| Message::Drop { key, letter, replica: service }).chain(misfits).collect()
            }
        }
    }

    fn react(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        vec![match (row, message) {
            (Row::Owner(owned), _) => self.write(owned, message),
            (Row::Replica(replicated), Message::Greeting(writer, _)) => self.greet(replicated, *writer),
            (Row::Replica(replicated), _) => self.receive(replicated, message),
        }]
    }

    /// Every event of every history, by both of the ways in which it can reach each replica, and every greeting.
    fn environment_messages(&self) -> Vec<Message> {
        let mut stamps = Vec::new();
        for key in 0..self.bounds.keys {
            let original = self.history(key, Owned::default());
            let from = |writer, kept| self.history(key, Owned::new(writer, original[..kept].to_vec()));
            stamps.extend(&original);
            if self.has_forks() {
                stamps.extend(Writer::DATABASES.into_iter().flat_map(|writer| from(writer, 0)));
                stamps.extend((0..original.len()).flat_map(|kept| from(Writer::Restored, kept)));
            }
        }
        let mut messages = Vec::new();
        for consumer in 0..self.consumers() {
            let replica = self.replica_of(consumer);
            let both =
                |&stamp| [Message::Repair(stamp, replica), Message::Delivery(EntryId { stamp, copy: 0 }, consumer)];
            messages.extend(stamps.iter().filter(|stamp| self.may_write(stamp.writer)).flat_map(both));
            let greeters = Writer::DATABASES.into_iter().filter(|&writer| self.has_forks() && self.may_write(writer));
            messages
                .extend(greeters.filter(|&writer| writer != Writer::Wiped).map(|by| Message::Greeting(by, replica)));
        }
        messages
    }

    fn pack(&self, Environment { outbox, broker, backup }: &Environment, mut put: impl FnMut(u32)) {
        // Where a key has one history, a version's number and content say all.
        let with_history = self.has_forks() || self.bounds.retention || self.variant.owner.is_some();
        outbox.pack(with_history, &mut put);
        broker.pack(self.consumers(), with_history, &mut put);
        if self.bounds.restore.is_some() {
            backup.pack(&mut put);
        }
    }
}

impl World for Replication {
    fn committed(transition: &mut Transition<Self>, turn: &TurnPlan<Self>, previous: RowId) {
        turn.note.outbox.iter().for_each(|&stamp| transition.state.environment.outbox.add(stamp));
        repair::share_pin(transition, turn, previous);
        checks::step(transition, turn, previous);
    }

    fn check_state(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>) {
        checks::state(system, state, breaches);
    }

    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        let copies =
            system.world.replicas().flat_map(|replica| (0..system.world.bounds.keys).map(move |key| (replica, key)));
        copies.filter_map(|(replica, key)| checks::converged(system, state, replica, key).err())
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let (world, mut stores) = (&system.world, Stores::default());
        let records = |stamps: &mut dyn Iterator<Item = _>| stamps.map(|stamp| world.record(stamp)).collect();
        for (index, key) in (0..).zip(&world.keys) {
            let written = &mut system.owned(state, OWNER, index).kept().iter().copied();
            stores.records.insert(key.clone(), records(written));
            stores.outbox.insert(key.clone(), records(&mut retention::unsent(system, state, index)));
            let replica = system.replicated(state, FIRST_REPLICA, index);
            stores.replicas.insert(key.clone(), replica.state.clone());
            stores
                .kept
                .extend(world.bounds.retention.then(|| (key.clone(), replica.journal.keys().copied().collect())));
        }
        stores.owner = system.replicated(state, FIRST_REPLICA, 0).owner.clone();
        stores
    }

    fn is_relevant(system: &System<Self>, state: &State<Self>, message: MessageId) -> Option<bool> {
        let broker = &state.environment.broker;
        match *system.message(message) {
            Message::Delivery(entry, consumer) => broker.is_pending(entry, consumer).then_some(true),
            Message::Ack(entry, consumer) => Some(broker.is_pending(entry, consumer)),
            _ => None,
        }
    }

    fn is_redelivered(system: &System<Self>, state: &State<Self>, message: MessageId) -> bool {
        let Message::Delivery(entry, consumer) = *system.message(message) else { return false };
        system.world.subscription.max_deliver.is_none() && state.environment.broker.is_pending(entry, consumer)
    }

    fn send(transition: &mut Transition<Self>, message: MessageId) {
        let Message::Publish(stamp) = *transition.system.message(message) else { unreachable!("only an owner sends") };
        relay::send(transition, stamp);
    }

    fn events(system: &System<Self>, state: &State<Self>, actions: &mut Vec<Action<Event>>) {
        let mut offer = |event| actions.push(Action::Event(event));
        relay::events(system, state, &mut offer);
        repair::events(system, state, &mut offer);
        broker::events(system, state, &mut offer);
        restore::events(system, state, &mut offer);
        fence::events(system, state, &mut offer);
        retention::events(system, state, &mut offer);
        rivals::breach(system, state).iter().for_each(|_| offer(Event::Meet));
    }

    fn is_fault(event: Event) -> bool {
        use Event::{BackUp, BrokerLoss, LeaveBehind, PublishLost, PublishUnheard, Restore};
        matches!(
            event,
            PublishUnheard(_) | PublishLost(_) | BrokerLoss(_) | LeaveBehind(_) | BackUp(_) | Restore { .. }
        )
    }

    fn is_flawed(system: &System<Self>, before: &State<Self>, action: Action<Event>, after: &State<Self>) -> bool {
        let (world, broker) = (&system.world, &before.environment.broker);
        match action {
            Action::Event(Event::TakeOver(owner)) => !relay::is_vouched_for(system, before, owner),
            Action::Event(Event::Meet) => true,
            Action::Event(Event::Prune { service, key, oldest }) => {
                retention::is_flawed(system, before, service, key, oldest)
            }
            Action::Event(Event::Restore { is_empty }) => {
                let is_unfenced = world.variant.has(Lapse::NoMarks) && !world.bounds.is_mended() && !is_empty;
                (is_unfenced && world.restored().contains(&OWNER))
                    || (!after.environment.broker.entries.is_empty() && world.spares_stream())
            }
            _ => broker::is_flawed(world, broker, action, &after.environment.broker),
        }
    }

    fn apply_event(transition: &mut Transition<Self>, event: Event) {
        match event {
            Event::Publish(stamp) => relay::publish(transition, stamp),
            Event::PublishUnheard(stamp) => relay::publish_unheard(transition, stamp, true),
            Event::PublishLost(stamp) => relay::publish_unheard(transition, stamp, false),
            Event::Mark(stamp) => transition.state.environment.outbox.mark(stamp),
            Event::Deliver(entry, consumer) => broker::deliver(transition, entry, consumer),
            Event::GiveUp(entry, consumer) => transition.state.environment.broker.give_up(entry, consumer),
            Event::BrokerLoss(loss) => transition.state.environment.broker.lose(loss),
            Event::Ask { key, replica, owner } => repair::ask(transition, key, replica, owner),
            Event::Greet { replica, owner } => repair::greet(transition, replica, owner),
            Event::TakeOver(owner) => relay::take_over(transition, owner),
            Event::Meet => transition.report(rivals::breach(transition.system, &transition.state)),
            Event::LeaveBehind(versions) => restore::leave_behind(transition, versions),
            Event::Prune { service, key, oldest } => retention::prune(transition, service, key, oldest),
            Event::Fence(_) => fence::recover(transition),
            Event::BackUp(service) => restore::back_up(transition, service),
            Event::Restore { is_empty } => restore::restore(transition, is_empty),
        }
    }

    fn arrive(transition: &mut Transition<Self>, message: MessageId) {
        let system = transition.system;
        match *system.message(message) {
            Message::Ack(entry, consumer) => {
                transition.state.environment.broker.acknowledge(entry, consumer, system.world.replica_of(consumer));
            }
            Message::Ask { .. } => repair::answer(transition, message),
            _ => unreachable!("any other message starts a turn"),
        }
    }

    fn started(transition: &mut Transition<Self>, process: usize) {
        if let Some(consumer) = transition.system.world.consumer_of(process) {
            transition.state.environment.broker.subscribe(consumer, &transition.system.world.subscription);
        }
    }

    fn crashed(transition: &mut Transition<Self>, process: usize) {
        let world = &transition.system.world;
        match world.consumer_of(process) {
            None => transition.state.environment.outbox.forget_publishes(),
            Some(consumer)
                if world.subscription.durable
                    || transition.system.is_up(&transition.state, world.readers(consumer)) => {}
            Some(consumer) => transition.state.environment.broker.unsubscribe(consumer),
        }
    }
}
