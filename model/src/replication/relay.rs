//! The two ways in which a version leaves the owner: its relay publishes the outbox, and it answers repair.

use inlockstep_protocol::Property;
use inlockstep_protocol::replication::repair::{self, Divergence, Standing};
use inlockstep_protocol::replication::{Head, Record};
use smallvec::SmallVec;

use super::checks::wrote;
use super::{Event, Message, OWNER, REPLICA, Replication, Stamp};
use crate::system::machines::{Breach, Party};
use crate::system::{MessageId, State, System, Transition};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Outbox {
    /// Sorted. Each comes with whether the running relay has published it, and has only to mark it.
    unsent: SmallVec<[(Stamp, bool); 4]>,
    /// Whether the run's one publish with an unknown result has happened.
    has_lost_an_answer: bool,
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
        let Self { unsent, has_lost_an_answer } = self;
        put((unsent.len() as u32) << 1 | u32::from(*has_lost_an_answer));
        for &(stamp, is_published) in unsent {
            stamp.pack(put);
            put(is_published.into());
        }
    }
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let (world, outbox) = (&system.world, &state.environment.outbox);
    if system.is_up(state, Party::Service(OWNER)) {
        // Pipelined publishes can fail in the middle, so any unsent event may be the next to reach the stream.
        for &(stamp, is_published) in &outbox.unsent {
            offer(if is_published { Event::Mark(stamp) } else { Event::Publish(stamp) });
            if !is_published && !outbox.has_lost_an_answer {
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

fn append(transition: &mut Transition<Replication>, stamp: Stamp) {
    transition.state.environment.broker.append(stamp);
    transition.send_directly(&Message::Publish(stamp));
}

/// The owner's send stage. For an event in the outbox this only wakes the relay, which may publish it at any moment.
pub(super) fn send(transition: &mut Transition<Replication>, stamp: Stamp) {
    if !transition.state.environment.outbox.stamps().any(|unsent| unsent == stamp) {
        append(transition, stamp);
    }
}

pub(super) fn publish(transition: &mut Transition<Replication>, stamp: Stamp) {
    append(transition, stamp);
    let outbox = &mut transition.state.environment.outbox;
    if transition.system.reductions.joined_publish {
        outbox.mark(stamp);
    } else {
        outbox.unsent.iter_mut().for_each(|(unsent, is_published)| *is_published |= *unsent == stamp);
    }
}

pub(super) fn publish_unheard(transition: &mut Transition<Replication>, stamp: Stamp) {
    append(transition, stamp);
    transition.state.environment.outbox.has_lost_an_answer = true;
}

/// What the replica asks about a key whose term in the digest is not the owner's.
fn question(system: &System<Replication>, state: &State<Replication>, index: u8) -> Option<Message> {
    let (log, replica) = Replication::rows(system, state, index);
    let key = system.world.key(index);
    let differs = repair::digest_term(key, replica.latest) != repair::digest_term(key, log.last().map(Record::head));
    let ask = repair::ask(&system.world.replica, key, replica).filter(|_| differs)?;
    Some(Message::Ask { key: index, have: ask.have })
}

pub(super) fn ask(transition: &mut Transition<Replication>, key: u8) {
    let question = question(transition.system, &transition.state, key).expect("the action was enabled");
    transition.send(transition.system.message_id(&question));
}

/// The owner's answer may come in pages, so each of its events travels alone. The question is used up: the replica
/// can ask it again at any moment, which is all that a duplicate would do.
pub(super) fn answer(transition: &mut Transition<Replication>, question: MessageId, key: u8, have: Option<Head>) {
    let system = transition.system;
    transition.state.network.retain(|message| *message != question);
    let (log, _) = Replication::rows(system, &transition.state, key);
    let latest = log.last().map(|record| record.version);
    match repair::judge(have, latest, have.and_then(|head| wrote(log, head.version))) {
        Standing::Level => {}
        Standing::Behind(from) => {
            for record in log.iter().filter(|record| record.version >= from) {
                transition.send(system.message_id(&Message::Repair(system.world.stamp(key, record))));
            }
        }
        Standing::Diverged(divergence) => {
            let (property, how) = match divergence {
                Divergence::Ahead => (Property::NeverLeads, "is ahead of"),
                Divergence::Differs => (Property::Faithful, "differs from"),
            };
            let fact = format!("repair reports that the replica of {} {how} the owner", system.world.key(key));
            transition.check(Err(Breach { property: property.name(), fact }));
        }
    }
}
