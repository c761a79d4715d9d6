//! An owner that is restored and simply started, until a replica or its stream shows it a mark that it lacks.
//!
//! A replica has the evidence once it has stored a lost version, which is the least that a real one has. A fenced owner does
//! nothing, like a slow one, so its recovery is in the same action.

use inlockstep_protocol::Property;
use inlockstep_protocol::marks::{Epochs, Mark};

use super::backup::Backup;
use super::data::{Stamp, Writer};
use super::{Event, OWNER, Replication, party, restore};
use crate::system::machines::Breach;
use crate::system::{State, System, Transition};

/// The model has no order between the commits of two keys, so each counts in epochs of its own.
fn mark(stamp: &Stamp) -> Mark {
    Mark { epoch: i64::from(stamp.key) << 8 | stamp.writer as i64, position: stamp.version.into() }
}

/// Whether a replica has a version of this key that the owner has lost, and the owner has yet to learn that.
pub(super) fn is_witness(system: &System<Replication>, state: &State<Replication>, replica: u8, key: u8) -> bool {
    let is_lost = |stamp| !system.owned(state, OWNER, key).log.contains(stamp);
    state.environment.backup == Backup::GoneBack && system.replicated(state, replica, key).journal.values().any(is_lost)
}

fn written<'a>(system: &'a System<Replication>, state: &'a State<Replication>) -> impl Iterator<Item = &'a Stamp> {
    (0..system.world.bounds.keys).flat_map(|key| &system.owned(state, OWNER, key).log)
}

/// An empty database has another id, so the replicas and the stream refuse it without any mark, until an operator acts.
pub(super) fn is_emptied(system: &System<Replication>, state: &State<Replication>) -> bool {
    system.owned(state, OWNER, 0).writer == Writer::Emptied
}

/// Each replica calls the owner's roll, and an owner that starts reads the last event of its stream.
pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    if state.environment.backup != Backup::GoneBack {
        return;
    }
    if is_emptied(system, state) {
        return offer(Event::Fence(None));
    }
    let (world, epochs) = (&system.world, written(system, state).map(mark).collect::<Epochs>());
    for replica in world.replicas().filter(|&replica| system.is_up(state, party(replica))) {
        let stored = (0..world.bounds.keys).flat_map(|key| system.replicated(state, replica, key).journal.values());
        if epochs.lacking(&Vec::from_iter(stored.map(mark))).is_some() {
            offer(Event::Fence(Some(replica)));
        }
    }
    if state.environment.broker.entries.last().is_some_and(|last| !epochs.has(mark(&last.id.stamp))) {
        offer(Event::Fence(None));
    }
}

/// Whether recovery would list a key with two histories.
pub(super) fn has_diverged(system: &System<Replication>, state: &State<Replication>) -> bool {
    (0..system.world.bounds.keys).any(|key| {
        let rows = system.world.replicas().map(|replica| system.replicated(state, replica, key).clone());
        !system.world.plan(system.owned(state, OWNER, key), &Vec::from_iter(rows)).diverged.is_empty()
    })
}

/// An operator settles what recovery lists by keeping the owner's history.
pub(super) fn recover(transition: &mut Transition<Replication>) {
    let (system, state) = (transition.system, &transition.state);
    let (is_emptied, has_diverged) = (is_emptied(system, state), has_diverged(system, state));
    if has_diverged && written(system, state).all(|stamp| stamp.writer == Writer::Original) {
        let fact = "recovery lists a key, though the owner has written nothing since its restore".into();
        transition.check(Err(Breach { property: Property::Faithful.name(), fact }));
    }
    transition.state.environment.backup = Backup::Restored;
    restore::stop(transition, OWNER..system.world.replicas().end, true);
    transition.state.environment.outbox.forget_publishes();
    if !is_emptied {
        restore::recover_owner(transition, false);
    }
    if is_emptied || has_diverged {
        restore::replace_owner(transition);
    }
}
