//! Replication's messages and events in the protocol's types.

use inlockstep_protocol::replication::{Version, owner, repair};
use inlockstep_protocol::{Name, Time};

use super::broker::Loss;
use super::data::{EntryId, Message};
use super::{Event, Replication, fence};
use crate::bounds::ReplicationBounds;
use crate::moves::{Act, Packet, Replayable, StreamEntry};
use crate::system::{State, System, TurnPlan};

impl Replication {
    fn whole_entry(&self, EntryId { stamp, copy }: EntryId) -> StreamEntry {
        StreamEntry { event: self.whole_event(stamp), copy, is_poison: self.is_poison(stamp) }
    }
}

impl Replayable for Replication {
    fn packet(&self, message: &Message) -> Packet {
        match message.clone() {
            Message::Write { key, content, condition, .. } => {
                Packet::Write(owner::Write { key: self.key(key).clone(), content, condition })
            }
            Message::Erase(key, keep) => Packet::Erase(self.key(key).clone(), keep),
            Message::Drop { key, letter, .. } => Packet::Drop(self.key(key).clone(), letter),
            Message::Publish(stamp) => Packet::Publish(self.whole_event(stamp)),
            Message::Delivery(entry, _) => Packet::Delivery(self.whole_entry(entry)),
            Message::Ack(entry, _) => Packet::Ack(self.whole_entry(entry)),
            Message::Ask { key, have, .. } => Packet::Ask(repair::Ask { key: self.key(key).clone(), have }),
            Message::Repair(stamp, _) | Message::Misfit(stamp, _) => Packet::Repair(self.whole_event(stamp)),
            Message::Greeting(writer, _) => Packet::Greeting(self.database(writer).clone()),
        }
    }

    fn now(_: &TurnPlan<Self>) -> Option<Time> {
        None
    }

    fn act(system: &System<Self>, before: &State<Self>, event: Event) -> Act {
        let (world, broker) = (&system.world, &before.environment.broker);
        let name = |service: u8| -> Name {
            system.services[usize::from(service)].name.parse().expect("the model's names are valid")
        };
        match event {
            Event::Publish(stamp) => {
                Act::Publish { event: world.whole_event(stamp), marked: system.reductions.joined_publish }
            }
            Event::PublishUnheard(stamp) => Act::Publish { event: world.whole_event(stamp), marked: false },
            Event::Mark(stamp) => Act::Mark(world.whole_event(stamp)),
            Event::Deliver(entry, consumer) => {
                Act::Deliver { entry: world.whole_entry(entry), again: broker.is_pending(entry, consumer) }
            }
            Event::GiveUp(entry, _) => Act::GiveUp(world.whole_entry(entry)),
            Event::BrokerLoss(Loss::Acknowledgements) => Act::ForgetAcks,
            Event::BrokerLoss(Loss::Tail(entries)) => {
                let lost = &broker.entries[broker.entries.len() - usize::from(entries)..];
                Act::LoseEntries(lost.iter().map(|entry| world.whole_entry(entry.id)).collect())
            }
            Event::PublishLost(stamp) => Act::Mark(world.whole_event(stamp)),
            Event::Ask { key, owner, .. } => Act::Ask(world.key(key).clone(), name(owner)),
            Event::Greet { owner, .. } => Act::Greet(name(owner)),
            Event::TakeOver(owner) => Act::TakeOver(name(owner)),
            Event::Meet => Act::Meet,
            Event::Prune { service, key, oldest } => {
                Act::Prune(name(service), world.key(key).clone(), Version(oldest.into()))
            }
            Event::LeaveBehind(versions) => {
                Act::LeaveBehind(world.leftovers(versions).map(|stamp| world.whole_event(stamp)).collect())
            }
            Event::Fence(_) => {
                let recover = !fence::is_emptied(system, before);
                Act::Mend { recover, replace: !recover || fence::has_diverged(system, before) }
            }
            Event::BackUp(service) => Act::BackUp(name(service)),
            Event::Restore { is_empty } => {
                let ReplicationBounds { recover, replace, .. } = world.bounds;
                Act::Restore { service: name(world.restored().start), empty: is_empty, recover, replace }
            }
        }
    }
}
