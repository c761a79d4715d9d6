//! The owner's side of the stream: its relay publishes the outbox, and it takes over another database's stream.

use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::relay::{self, Heard, Sweep};
use smallvec::SmallVec;

use super::checks::KEEPS_STREAM;
use super::data::{Message, Stamp};
use super::{Event, Replication, party};
use crate::contracts::{FRUGAL, first};
use crate::system::machines::Breach;
use crate::system::{State, System, Transition};
use crate::variant::Lapse;

/// The outboxes of all owners.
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

    /// What one owner has yet to publish of a key.
    pub fn of(&self, world: &Replication, owner: u8, key: u8) -> impl Iterator<Item = Stamp> {
        self.stamps().filter(move |stamp| stamp.key == key && world.service_of(stamp.writer) == owner)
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

    pub fn go_back_to(&mut self, unsent: &[Stamp]) {
        self.unsent = unsent.iter().map(|&stamp| (stamp, false)).collect();
    }

    pub fn pack(&self, with_history: bool, put: &mut impl FnMut(u32)) {
        let Self { unsent, has_lost_an_answer } = self;
        put((unsent.len() as u32) << 1 | u32::from(*has_lost_an_answer));
        for &(stamp, is_published) in unsent {
            stamp.pack(with_history, put);
            put(is_published.into());
        }
    }
}

/// Whether a sweep finds an event once its writer's clock has gone on, and also if that was set back.
fn is_swept() -> bool {
    let (hour, written) = (Duration::from_secs(3600), Time(3_600_000));
    Sweep::at(written + hour).takes(written) && Sweep::at(written).takes(written + hour)
}

/// Whether a sweep finds an event that has only just been written, by a clock that may be a little ahead.
fn is_swept_at_once() -> bool {
    let now = Time(3_600_000);
    [now, now + Sweep::GRACE].into_iter().any(|written| Sweep::at(now).takes(written))
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let (world, outbox) = (&system.world, &state.environment.outbox);
    // Two histories have many events, and a repeat of each multiplies the states. There it comes with the crashes.
    let may_lose_an_answer = !world.has_forks() || world.bounds.crashes > 0;
    // Pipelined publishes can fail in the middle, so any unsent event may be the next to reach the stream.
    for &(stamp, is_published) in &outbox.unsent {
        if !is_swept() || !system.is_up(state, party(world.service_of(stamp.writer))) {
            continue;
        }
        offer(if is_published { Event::Mark(stamp) } else { Event::Publish(stamp) });
        if !is_published && !outbox.has_lost_an_answer && may_lose_an_answer {
            offer(Event::PublishUnheard(stamp));
            // Otherwise it changes nothing.
            if relay::marks(Heard::Unknown) {
                offer(Event::PublishLost(stamp));
            }
        }
    }
    for owner in world.owners().filter(|&owner| world.has_forks() && system.is_up(state, party(owner))) {
        let is_foreign = system.owned(state, owner, 0).writer.database() != state.environment.broker.keeper;
        if is_vouched_for(system, state, owner) || (is_foreign && world.variant.has(Lapse::PurgesUnasked)) {
            offer(Event::TakeOver(owner));
        }
    }
}

/// Whether some replica's question has this owner take the stream over.
pub(super) fn is_vouched_for(system: &System<Replication>, state: &State<Replication>, owner: u8) -> bool {
    let world = &system.world;
    let (own, keeper) = (system.owned(state, owner, 0).writer, state.environment.broker.keeper);
    world.replicas().filter(|&replica| system.is_up(state, party(replica))).any(|replica| {
        let expects = system.replicated(state, replica, 0).owner.pinned();
        relay::takes_over(world.database(own), world.database(keeper), expects)
    })
}

pub(super) fn take_over(transition: &mut Transition<Replication>, owner: u8) {
    let (system, state) = (transition.system, &transition.state);
    let own = system.owned(state, owner, 0).writer.database();
    let is_pinned = |replica| system.replicated(state, replica, 0).owner.pinned() == Some(system.world.database(own));
    if own == state.environment.broker.keeper || !system.world.replicas().any(is_pinned) {
        let fact = format!("{} purges the stream, and no replica has asked for that", system.name(party(owner)));
        transition.check(Err(Breach { property: KEEPS_STREAM.name, fact }));
    }
    transition.state.environment.broker.purge(own);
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
    let marks = relay::marks(Heard::Stored);
    transition.report(first(
        FRUGAL,
        [
            (!marks, "the relay will publish again an event that the broker has acknowledged"),
            (is_swept_at_once(), "a sweep publishes an event that its turn has just handed to the relay"),
        ],
    ));
    let outbox = &mut transition.state.environment.outbox;
    if marks && transition.system.reductions.joined_publish {
        outbox.mark(stamp);
    } else {
        outbox.unsent.iter_mut().for_each(|(unsent, is_published)| *is_published |= marks && *unsent == stamp);
    }
}

pub(super) fn publish_unheard(transition: &mut Transition<Replication>, stamp: Stamp, is_stored: bool) {
    if is_stored {
        append(transition, stamp);
    }
    let outbox = &mut transition.state.environment.outbox;
    outbox.has_lost_an_answer = true;
    if relay::marks(Heard::Unknown) {
        outbox.mark(stamp);
    }
}
