//! A JetStream stream and its consumers, under the protocol's [`Subscription`].

use inlockstep_protocol::replication::properties::only_missed;
use inlockstep_protocol::replication::{Start, Subscription, Version};
use smallvec::SmallVec;

use super::data::{EntryId, Message, Stamp, Writer};
use super::{Event, FIRST_REPLICA, Replication};
use crate::bounds::{MAX_INSTANCES, MAX_REPLICAS};
use crate::system::machines::Party;
use crate::system::{Action, State, System, Transition};

/// How far one consumer has come with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Progress {
    Waiting,
    /// Delivered and unacknowledged. Deliveries are counted only under a limit.
    Pending(u8),
    /// Acknowledged, skipped or given up.
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub id: EntryId,
    /// A bit for each replica from which an acknowledgement has ever arrived. Only `only-missed` looks at this.
    pub acknowledged: u8,
    pub progress: [Progress; MAX_INSTANCES as usize],
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Broker {
    pub entries: SmallVec<[Entry; 6]>,
    /// A bit for each consumer that exists.
    consumers: u8,
    has_lost: bool,
    /// The database that the stream's description names.
    pub keeper: Writer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Loss {
    Acknowledgements,
    /// This many entries from the end, which may be all.
    Tail(u16),
}

impl Replication {
    fn consumers_each(&self) -> u8 {
        if self.subscription.shared { 1 } else { self.bounds.instances }
    }

    pub(super) fn consumers(&self) -> u8 {
        self.bounds.replicas * self.consumers_each()
    }

    /// An owner's process has none.
    pub(super) fn consumer_of(&self, process: usize) -> Option<u8> {
        let instance = (process as u8).checked_sub(self.bounds.owner_instances)?;
        let consumer = if self.subscription.shared { instance / self.bounds.instances } else { instance };
        (consumer < self.consumers()).then_some(consumer)
    }

    /// The service that reads from a consumer.
    pub(super) fn replica_of(&self, consumer: u8) -> u8 {
        FIRST_REPLICA + consumer / self.consumers_each()
    }

    pub(super) fn readers(&self, consumer: u8) -> Party {
        let (service, instance) = (self.replica_of(consumer).into(), consumer % self.consumers_each());
        if self.subscription.shared { Party::Service(service) } else { Party::Instance(service, instance.into()) }
    }
}

fn bit(replica: u8) -> u8 {
    1 << (replica - FIRST_REPLICA)
}

impl Broker {
    pub fn has(&self, consumer: u8) -> bool {
        self.consumers & (1 << consumer) != 0
    }

    pub fn progress(&self, id: EntryId, consumer: u8) -> Option<Progress> {
        self.entries.iter().find(|entry| entry.id == id).map(|entry| entry.progress[usize::from(consumer)])
    }

    pub fn is_pending(&self, id: EntryId, consumer: u8) -> bool {
        matches!(self.progress(id, consumer), Some(Progress::Pending(_)))
    }

    /// The first entry of a key that some consumer has yet to finish with.
    pub fn unfinished(&self, key: u8, consumers: u8) -> Option<EntryId> {
        let is_open = |entry: &&Entry| entry.progress[..consumers.into()].iter().any(|&at| at != Progress::Done);
        let open = self.entries.iter().filter(|entry| entry.id.stamp.key == key).find(is_open);
        open.map(|entry| entry.id)
    }

    pub fn append(&mut self, stamp: Stamp) {
        let copies = self.entries.iter().filter(|entry| entry.id.stamp == stamp).map(|entry| entry.id.copy + 1);
        let id = EntryId { stamp, copy: copies.max().unwrap_or(0) };
        self.entries.push(Entry { id, acknowledged: 0, progress: [Progress::Waiting; _] });
    }

    pub fn subscribe(&mut self, consumer: u8, subscription: &Subscription) {
        if !self.has(consumer) && subscription.start == Start::New {
            self.set_all(consumer, Progress::Done);
        }
        self.consumers |= 1 << consumer;
    }

    pub fn unsubscribe(&mut self, consumer: u8) {
        self.consumers &= !(1 << consumer);
        self.set_all(consumer, Progress::Waiting);
    }

    pub fn acknowledge(&mut self, id: EntryId, consumer: u8, replica: u8) {
        if self.is_pending(id, consumer) {
            let entry = self.entry(id);
            entry.acknowledged |= bit(replica);
            entry.progress[usize::from(consumer)] = Progress::Done;
        }
    }

    /// A consumer that served another database starts again.
    pub fn resubscribe(&mut self, consumer: u8, replica: u8) {
        self.set_all(consumer, Progress::Waiting);
        self.entries.iter_mut().for_each(|entry| entry.acknowledged &= !bit(replica));
    }

    /// Empties the stream, which is this database's from now on.
    pub fn purge(&mut self, keeper: Writer) {
        self.entries.clear();
        self.keeper = keeper.database();
    }

    pub fn give_up(&mut self, id: EntryId, consumer: u8) {
        self.entry(id).progress[usize::from(consumer)] = Progress::Done;
    }

    /// The runtime recreates a stream and a consumer that are gone, so they outlive any loss.
    pub fn lose(&mut self, loss: Loss) {
        self.has_lost = true;
        match loss {
            Loss::Acknowledgements => self.entries.iter_mut().for_each(|entry| entry.progress.fill(Progress::Waiting)),
            Loss::Tail(entries) => self.entries.truncate(self.entries.len() - usize::from(entries)),
        }
    }

    pub fn pack(&self, consumers: u8, with_history: bool, put: &mut impl FnMut(u32)) {
        let Self { entries, consumers: subscribed, has_lost, keeper } = self;
        put((*keeper as u32) << 9 | u32::from(*subscribed) << 1 | u32::from(*has_lost));
        put(entries.len() as u32);
        for &Entry { id: EntryId { stamp, copy }, acknowledged, progress } in entries {
            stamp.pack(with_history, put);
            put(u32::from(copy) << MAX_REPLICAS | u32::from(acknowledged));
            progress[..consumers.into()].iter().for_each(|progress| match progress {
                Progress::Waiting => put(0),
                Progress::Done => put(1),
                Progress::Pending(deliveries) => put(2 + u32::from(*deliveries)),
            });
        }
    }

    fn entry(&mut self, id: EntryId) -> &mut Entry {
        self.entries.iter_mut().find(|entry| entry.id == id).expect("the action names an entry of the stream")
    }

    fn set_all(&mut self, consumer: u8, progress: Progress) {
        self.entries.iter_mut().for_each(|entry| entry.progress[usize::from(consumer)] = progress);
    }
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let (world, broker) = (&system.world, &state.environment.broker);
    let Subscription { max_deliver, max_pending, .. } = world.subscription;
    for consumer in 0..world.consumers() {
        // Consumers pull, so nothing is delivered while no instance runs.
        if !broker.has(consumer) || !system.is_up(state, world.readers(consumer)) {
            continue;
        }
        let (mut pending, mut next) = (0, None);
        for entry in &broker.entries {
            match entry.progress[usize::from(consumer)] {
                Progress::Waiting => next = next.or(Some(entry.id)),
                Progress::Pending(deliveries) => {
                    pending += 1;
                    let is_spent = max_deliver.is_some_and(|limit| u32::from(deliveries) >= limit);
                    offer(if is_spent {
                        Event::GiveUp(entry.id, consumer)
                    } else {
                        Event::Deliver(entry.id, consumer)
                    });
                }
                Progress::Done => {}
            }
        }
        if let Some(next) = next.filter(|_| max_pending.is_none_or(|limit| pending < limit)) {
            offer(Event::Deliver(next, consumer));
        }
    }
    if world.bounds.broker_loss && !broker.has_lost {
        (1..=broker.entries.len() as u16).for_each(|entries| offer(Event::BrokerLoss(Loss::Tail(entries))));
        if broker.entries.iter().any(|entry| entry.acknowledged != 0) {
            offer(Event::BrokerLoss(Loss::Acknowledgements));
        }
    }
}

pub(super) fn deliver(transition: &mut Transition<Replication>, id: EntryId, consumer: u8) {
    let (system, broker) = (transition.system, &mut transition.state.environment.broker);
    let (world, has_lost) = (&system.world, broker.has_lost);
    let entry = broker.entry(id);
    let acknowledged = entry.acknowledged & bit(world.replica_of(consumer)) != 0;
    let progress = &mut entry.progress[usize::from(consumer)];
    let before = if let Progress::Pending(deliveries) = *progress { deliveries } else { 0 };
    *progress = Progress::Pending(before.saturating_add(world.subscription.max_deliver.is_some().into()));

    if system.reductions.unordered_entries {
        let is_delivered = |entry: &&Entry| !entry.progress[..world.consumers().into()].contains(&Progress::Waiting);
        let delivered = broker.entries.iter().take_while(is_delivered).count();
        broker.entries[..delivered].sort_unstable_by_key(|entry| entry.id);
    }
    transition.check(only_missed(world.key(id.stamp.key), Version(id.stamp.version.into()), acknowledged, has_lost));
    transition.send(system.message_id(&Message::Delivery(id, consumer)));
}

/// Whether a setting of the subscription that the variant changed has made a difference in this step.
pub(super) fn is_flawed(world: &Replication, before: &Broker, action: Action<Event>, after: &Broker) -> bool {
    let Subscription { start, shared, max_pending, .. } = world.subscription;
    match action {
        Action::Event(Event::GiveUp(..)) => true,
        Action::Event(Event::Deliver(..)) if max_pending == world.bounds.max_pending => false,
        Action::Event(Event::Deliver(_, consumer)) => {
            let pending = after.entries.iter().filter(|entry| after.is_pending(entry.id, consumer)).count() as u32;
            max_pending.into_iter().chain(world.bounds.max_pending).any(|limit| pending >= limit)
        }
        _ => (0..world.consumers()).any(|consumer| match (before.has(consumer), after.has(consumer)) {
            (true, false) => true,
            (false, true) => {
                (start == Start::New && !before.entries.is_empty()) || (!shared && world.bounds.instances > 1)
            }
            (_, _) => false,
        }),
    }
}
