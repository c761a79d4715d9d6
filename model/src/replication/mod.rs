//! The world of replication: `tickets` owns the keys, a broker carries their events, and `orders` keeps a replica.

mod broker;
mod checks;
mod machines;
mod moves;
mod narration;
mod relay;

use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::replication::replica::{self, Letter, Replica};
use inlockstep_protocol::replication::{Content, Head, Record, Subscription, Version};
use inlockstep_protocol::{Key, Violation};

use self::broker::{Broker, EntryId, Loss};
pub(crate) use self::checks::{claims, witnesses};
use self::relay::Outbox;
use crate::bounds::ReplicationBounds;
use crate::system::machines::{Address, Breach, Party, Reaction, Service, WitnessSpec};
use crate::system::{Action, Interner, Machines, MessageId, RowId, State, System, Transition, TurnPlan, World};
use crate::{Stores, Variant};

/// The positions of the two services.
const OWNER: usize = 0;
const REPLICA: usize = 1;

pub(crate) struct Replication {
    bounds: ReplicationBounds,
    variant: Variant,
    replica: Replica,
    subscription: Subscription,
    keys: Vec<Key>,
    /// What clients write to each key, in order.
    writes: Vec<Content>,
    contents: Interner<Content>,
}

/// The owner's row for key `k` has slot `k`. The replica's rows follow.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Row {
    /// Every version, oldest first.
    Owner(Vec<Record>),
    Replica(replica::State),
}

/// An event in three bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Stamp {
    key: u8,
    version: u8,
    content: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Message {
    Write {
        key: u8,
        content: Content,
        condition: Condition,
        is_stray: bool,
    },
    /// An operator drops a dead letter.
    Drop {
        key: u8,
        letter: Letter,
    },
    Publish(Stamp),
    /// An entry of the stream on its way to a consumer, and the acknowledgement on its way back.
    Delivery(EntryId, u8),
    Ack(EntryId, u8),
    /// Repair's question, and one event of the answer.
    Ask {
        key: u8,
        have: Option<Head>,
    },
    Repair(Stamp),
}

/// What an owner's step adds to the outbox, and what a replica's step applies.
#[derive(Default)]
pub(crate) struct Note {
    outbox: Vec<Stamp>,
    applied: Vec<Head>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Environment {
    outbox: Outbox,
    broker: Broker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Publish(Stamp),
    /// The broker stores the event, and the relay never hears so.
    PublishUnheard(Stamp),
    Mark(Stamp),
    /// The broker starts a delivery to this consumer: the first, or another after the acknowledgement wait.
    Deliver(EntryId, u8),
    GiveUp(EntryId, u8),
    BrokerLoss(Loss),
    /// The repair timer finds that this key's digests differ.
    Ask(u8),
}

impl Row {
    fn log(&self) -> &[Record] {
        let Self::Owner(log) = self else { unreachable!("the slot is the owner's") };
        log
    }

    fn replica(&self) -> &replica::State {
        let Self::Replica(state) = self else { unreachable!("the slot is the replica's") };
        state
    }
}

fn price(amount: u32) -> Content {
    Content::Value(format!(r#"{{"price":{amount}}}"#).parse().expect("this is JSON"))
}

impl Replication {
    pub fn new(bounds: &ReplicationBounds, variant: Variant) -> Self {
        let mut subscription = Subscription::new(bounds.max_pending, Subscription::ACK_WAIT);
        variant.subscription.iter().for_each(|change| change(&mut subscription));
        let key = |index| match index {
            0 => "CZQ".parse(),
            1 => "DLR".parse(),
            _ => format!("T{}", index + 1).parse(),
        };
        let write = |index| match index {
            0 => price(10),
            _ if bounds.deletes && index % 3 == 1 => Content::Deleted,
            _ => price(50 * u32::from(index)),
        };
        let world = Self {
            replica: Replica { gap: bounds.gap, ..Replica::default() },
            subscription,
            keys: (0..bounds.keys).map(|index| key(index).expect("this is a key")).collect(),
            writes: (0..bounds.versions).map(write).collect(),
            contents: Interner::default(),
            bounds: bounds.clone(),
            variant,
        };
        // Numbering them now keeps the order of stamps the same in every run.
        world.writes.iter().for_each(|content| _ = world.contents.intern(content, || ()));
        world
    }

    fn stamp(&self, key: u8, record: &Record) -> Stamp {
        let version = u8::try_from(record.version.0).expect("the model's versions are below 256");
        Stamp { key, version, content: self.contents.intern(&record.content, || ()) as u8 }
    }

    fn record(&self, stamp: Stamp) -> Record {
        Record { version: Version(stamp.version.into()), content: self.contents.get(stamp.content.into()).0.clone() }
    }

    fn key(&self, key: u8) -> &Key {
        &self.keys[usize::from(key)]
    }

    /// The owner's versions of a key, and what the replica has of it.
    fn rows<'a>(system: &'a System<Self>, state: &State<Self>, key: u8) -> (&'a [Record], &'a replica::State) {
        let row = |slot| system.row(state.rows[slot]);
        (row(usize::from(key)).log(), row(system.world.keys.len() + usize::from(key)).replica())
    }
}

impl Machines for Replication {
    type Row = Row;
    type Message = Message;
    type Note = Note;
    type Environment = Environment;
    type Event = Event;

    fn services(&self) -> Vec<Service> {
        let is_observable = !(self.subscription.durable && self.subscription.shared);
        vec![
            Service { name: "tickets".into(), instances: 1, starts_later: false, is_observable: false },
            Service {
                name: "orders".into(),
                instances: self.bounds.instances.into(),
                starts_later: true,
                is_observable,
            },
        ]
    }

    fn witnesses(&self) -> Vec<WitnessSpec<Self>> {
        witnesses(&self.bounds)
    }

    fn is_too_large_to_prune(&self) -> bool {
        self.bounds.versions > 8
    }

    fn initial_rows(&self) -> Vec<Row> {
        let each = |row: Row| std::iter::repeat_n(row, self.keys.len());
        each(Row::Owner(Vec::new())).chain(each(Row::Replica(replica::State::default()))).collect()
    }

    fn address(&self, message: &Message) -> Address {
        let (owner, replica) = (Party::Service(OWNER), Party::Service(REPLICA));
        let (owners, replicas) = (Some(0), Some(self.keys.len()));
        let (from, to, key, first_slot) = match *message {
            Message::Write { key, .. } => (Party::Client, owner, key, owners),
            Message::Drop { key, .. } => (Party::Client, replica, key, replicas),
            Message::Publish(stamp) => (owner, Party::Broker, stamp.key, None),
            Message::Delivery(entry, consumer) => (Party::Broker, self.readers(consumer), entry.stamp.key, replicas),
            Message::Ack(entry, consumer) => (self.readers(consumer), Party::Broker, entry.stamp.key, None),
            Message::Ask { key, .. } => (replica, owner, key, None),
            Message::Repair(stamp) => (owner, replica, stamp.key, replicas),
        };
        Address { from, to, subject: Some(key.into()), slot: first_slot.map(|first| first + usize::from(key)) }
    }

    fn external_inputs(&self, slot: usize, row: &Row) -> Vec<Message> {
        let key = (slot % self.keys.len()) as u8;
        match row {
            Row::Owner(log) => self.client_writes(key, log),
            // Without repair, nothing would bring the version that a dropped letter stood for.
            Row::Replica(state) => {
                state.dead.iter().filter(|_| self.bounds.repair).map(|&letter| Message::Drop { key, letter }).collect()
            }
        }
    }

    fn react(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        vec![match message {
            Message::Write { key, content, condition, .. } => {
                let input = owner::Input {
                    key: self.key(*key).clone(),
                    content: content.clone(),
                    condition: condition.clone(),
                };
                self.write(*key, row.log(), &input)
            }
            _ => self.receive(row.replica(), message),
        }]
    }

    /// Every event that the owner will make, by both of the ways in which it can reach the replica.
    fn environment_messages(&self) -> Vec<Message> {
        let mut stamps = Vec::new();
        for key in 0..self.bounds.keys {
            let mut row = Row::Owner(Vec::new());
            for _ in &self.writes {
                let Some(write) = self.client_writes(key, row.log()).into_iter().next() else { break };
                row = self.react(&row, &write).remove(0).row;
            }
            stamps.extend(row.log().iter().map(|record| self.stamp(key, record)));
        }
        stamps
            .into_iter()
            .flat_map(|stamp| [Message::Repair(stamp), Message::Delivery(EntryId { stamp, copy: 0 }, 0)])
            .collect()
    }

    fn pack(&self, Environment { outbox, broker }: &Environment, mut put: impl FnMut(u32)) {
        outbox.pack(&mut put);
        broker.pack(self.consumers(), &mut put);
    }
}

impl World for Replication {
    fn committed(transition: &mut Transition<Self>, turn: &TurnPlan<Self>, previous: RowId) {
        turn.note.outbox.iter().for_each(|&stamp| transition.state.environment.outbox.add(stamp));
        checks::step(transition, turn, previous);
    }

    fn check_state(system: &System<Self>, state: &State<Self>, breaches: &mut Vec<Breach>) {
        checks::state(system, state, breaches);
    }

    fn unmet_goals(system: &System<Self>, state: &State<Self>) -> impl Iterator<Item = Violation> {
        (0..system.world.bounds.keys).filter_map(|key| checks::converged(system, state, key).err())
    }

    fn stores(system: &System<Self>, state: &State<Self>) -> Stores {
        let (world, mut stores) = (&system.world, Stores::default());
        for (index, key) in (0..).zip(&world.keys) {
            let (log, replica) = Self::rows(system, state, index);
            let unsent = state.environment.outbox.stamps().filter(|stamp| stamp.key == index);
            stores.records.insert(key.clone(), log.to_vec());
            stores.outbox.insert(key.clone(), unsent.map(|stamp| world.record(stamp)).collect());
            stores.replicas.insert(key.clone(), replica.clone());
        }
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
        let Message::Publish(stamp) = *transition.system.message(message) else { unreachable!("only the owner sends") };
        relay::send(transition, stamp);
    }

    fn events(system: &System<Self>, state: &State<Self>, actions: &mut Vec<Action<Event>>) {
        let mut offer = |event| actions.push(Action::Event(event));
        relay::events(system, state, &mut offer);
        broker::events(system, state, &mut offer);
    }

    fn is_fault(event: Event) -> bool {
        matches!(event, Event::PublishUnheard(_) | Event::BrokerLoss(_))
    }

    fn is_flawed(system: &System<Self>, before: &State<Self>, action: Action<Event>, after: &State<Self>) -> bool {
        broker::is_flawed(&system.world, &before.environment.broker, action, &after.environment.broker)
    }

    fn apply_event(transition: &mut Transition<Self>, event: Event) {
        match event {
            Event::Publish(stamp) => relay::publish(transition, stamp),
            Event::PublishUnheard(stamp) => relay::publish_unheard(transition, stamp),
            Event::Mark(stamp) => transition.state.environment.outbox.mark(stamp),
            Event::Deliver(entry, consumer) => broker::deliver(transition, entry, consumer),
            Event::GiveUp(entry, consumer) => transition.state.environment.broker.give_up(entry, consumer),
            Event::BrokerLoss(loss) => transition.state.environment.broker.lose(loss),
            Event::Ask(key) => relay::ask(transition, key),
        }
    }

    fn arrive(transition: &mut Transition<Self>, message: MessageId) {
        match *transition.system.message(message) {
            Message::Ack(entry, consumer) => transition.state.environment.broker.acknowledge(entry, consumer),
            Message::Ask { key, have } => relay::answer(transition, message, key, have),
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
