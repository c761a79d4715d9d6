//! The two ways in which a version leaves the owner: its relay publishes the outbox, and it answers repair.

use inlockstep_protocol::Property;
use inlockstep_protocol::replication::repair::{self, Divergence, Standing};
use inlockstep_protocol::replication::{Head, Record};
use smallvec::SmallVec;

use super::judge::wrote;
use super::{Event, Message, OWNER, REPLICA, Replication, Stamp};
use crate::system::world::{Breach, Party};
use crate::system::{MessageId, Scene, State, System};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Outbox {
    /// Sorted. Each comes with whether the running relay has published it, and has only to mark it.
    unsent: SmallVec<[(Stamp, bool); 4]>,
    /// Whether the run's one publish with an unknown result has happened.
    has_doubted: bool,
}

impl Outbox {
    pub fn stamps(&self) -> impl Iterator<Item = Stamp> {
        self.unsent.iter().map(|(stamp, _)| *stamp)
    }

    pub fn add(&mut self, stamp: Stamp) {
        if let Err(place) = self.unsent.binary_search_by_key(&stamp, |(stamp, _)| *stamp) {
            self.unsent.insert(place, (stamp, false));
        }
    }

    pub fn mark(&mut self, marked: Stamp) {
        self.unsent.retain(|(stamp, _)| *stamp != marked);
    }

    pub fn forget_publishes(&mut self) {
        self.unsent.iter_mut().for_each(|(_, is_published)| *is_published = false);
    }

    pub fn pack(&self, put: &mut impl FnMut(u32)) {
        put((self.unsent.len() as u32) << 1 | u32::from(self.has_doubted));
        for &(stamp, is_published) in &self.unsent {
            stamp.pack(put);
            put(is_published.into());
        }
    }
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let (world, outbox) = (&system.world, &state.surroundings.outbox);
    if system.is_up(state, Party::Service(OWNER)) {
        // Pipelined publishes can fail in the middle, so any unsent event may be the next to reach the stream.
        for &(stamp, is_published) in &outbox.unsent {
            offer(if is_published { Event::Mark(stamp) } else { Event::Publish(stamp) });
            if !is_published && !outbox.has_doubted {
                offer(Event::PublishUnheard(stamp));
            }
        }
    }
    if world.bounds.repair && system.is_up(state, Party::Service(REPLICA)) {
        let is_asking = |wanted| {
            state.network.iter().any(|&id| matches!(*system.message(id), Message::Ask { key, .. } if key == wanted))
        };
        let keys = (0..world.bounds.keys).filter(|&key| !is_asking(key) && question(system, state, key).is_some());
        keys.for_each(|key| offer(Event::Ask(key)));
    }
}

fn append(scene: &mut Scene<Replication>, stamp: Stamp) {
    scene.state.surroundings.broker.append(stamp);
    scene.hand(&Message::Publish(stamp));
}

/// The owner's send stage. For an event in the outbox this only wakes the relay, which may publish it at any moment.
pub(super) fn send(scene: &mut Scene<Replication>, stamp: Stamp) {
    if !scene.state.surroundings.outbox.stamps().any(|unsent| unsent == stamp) {
        append(scene, stamp);
    }
}

pub(super) fn publish(scene: &mut Scene<Replication>, stamp: Stamp) {
    append(scene, stamp);
    let outbox = &mut scene.state.surroundings.outbox;
    if scene.system.reductions.joined_publish {
        outbox.mark(stamp);
    } else {
        outbox.unsent.iter_mut().for_each(|(unsent, is_published)| *is_published |= *unsent == stamp);
    }
}

pub(super) fn publish_unheard(scene: &mut Scene<Replication>, stamp: Stamp) {
    append(scene, stamp);
    scene.state.surroundings.outbox.has_doubted = true;
}

/// What the replica asks about a key whose term in the digest is not the owner's.
fn question(system: &System<Replication>, state: &State<Replication>, index: u8) -> Option<Message> {
    let (log, replica) = Replication::rows(system, state, index);
    let key = system.world.key(index);
    let differs = repair::digest_term(key, replica.latest) != repair::digest_term(key, log.last().map(Record::head));
    let ask = repair::ask(&system.world.replica, key, replica).filter(|_| differs)?;
    Some(Message::Ask { key: index, have: ask.have })
}

pub(super) fn ask(scene: &mut Scene<Replication>, key: u8) {
    let question = question(scene.system, &scene.state, key).expect("the action was enabled");
    scene.send(scene.system.message_id(&question));
}

/// The owner's answer may come in pages, so each of its events travels alone. The question is used up: the replica
/// can ask it again at any moment, which is all that a duplicate would do.
pub(super) fn answer(scene: &mut Scene<Replication>, question: MessageId, key: u8, have: Option<Head>) {
    let system = scene.system;
    scene.state.network.retain(|message| *message != question);
    let (log, _) = Replication::rows(system, &scene.state, key);
    let latest = log.last().map(|record| record.version);
    match repair::judge(have, latest, have.and_then(|head| wrote(log, head.version))) {
        Standing::Level => {}
        Standing::Behind(from) => {
            for record in log.iter().filter(|record| record.version >= from) {
                scene.send(system.message_id(&Message::Repair(system.world.stamp(key, record))));
            }
        }
        Standing::Diverged(divergence) => {
            let (property, how) = match divergence {
                Divergence::Ahead => (Property::NeverLeads, "is ahead of"),
                Divergence::Differs => (Property::Faithful, "differs from"),
            };
            let fact = format!("repair reports that the replica of {} {how} the owner", system.world.key(key));
            scene.check(Err(Breach { property: property.name(), fact }));
        }
    }
}
