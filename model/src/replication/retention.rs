//! The owner and the replicas drop old versions, each at any moment and as far as it likes.

use inlockstep_protocol::replication::retention::oldest_kept;
use inlockstep_protocol::replication::{Content, Version};

use super::data::{Owned, Replicated, Row};
use super::{Event, OWNER, Replication, party};
use crate::system::{State, System, Transition};
use crate::variant::Lapse;

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let world = &system.world;
    let services = (OWNER..world.replicas().end).filter(|&it| world.bounds.retention && system.is_up(state, party(it)));
    for (service, key) in services.flat_map(|service| (0..world.bounds.keys).map(move |key| (service, key))) {
        let (stored, unsent): (Vec<u8>, _) = match system.row(state.rows[world.slot(service, key)]) {
            Row::Owner(owned) => {
                // An erasure has taken its predecessors out of the outbox. They stay here, as a relay may have them.
                let unsent = state.environment.outbox.of(world, OWNER, key).map(|stamp| stamp.version);
                (
                    owned.kept().iter().map(|stamp| stamp.version).collect(),
                    unsent.filter(|&it| it >= owned.oldest).min(),
                )
            }
            Row::Replica(row) => {
                let applied = row.journal.iter().filter(|(version, _)| Some(**version) <= row.state.key.version());
                (applied.map(|(_, stamp)| stamp.version).collect(), None)
            }
        };
        let version = |number: u8| Version(number.into());
        let mut choices: Vec<_> =
            stored.iter().map(|&it| oldest_kept(version(it), unsent.map(version)).0 as u8).collect();
        choices.dedup();
        choices.retain(|&oldest| oldest > stored[0] || forgets(system, state, service, key, oldest));
        choices.into_iter().for_each(|oldest| offer(Event::Prune { service, key, oldest }));
    }
}

/// Whether the variant makes this service drop the key's newest version too.
pub(super) fn forgets(
    system: &System<Replication>,
    state: &State<Replication>,
    service: u8,
    key: u8,
    oldest: u8,
) -> bool {
    let Row::Replica(row) = system.row(state.rows[system.world.slot(service, key)]) else { return false };
    system.world.variant.lapse == Some(Lapse::ForgetsDeletes)
        && row.state.key.latest.is_some_and(|head| {
            head.version.0 == u64::from(oldest) && head.fingerprint == Content::Deleted.fingerprint()
        })
}

pub(super) fn prune(transition: &mut Transition<Replication>, service: u8, key: u8, oldest: u8) {
    let (system, slot) = (transition.system, transition.system.world.slot(service, key));
    let row = match system.row(transition.state.rows[slot]).clone() {
        Row::Owner(owned) => Row::Owner(Owned { oldest, ..owned }),
        Row::Replica(Replicated { owner, state, .. }) if forgets(system, &transition.state, service, key, oldest) => {
            Row::Replica(Replicated { owner, forgotten: state.key.version(), ..Replicated::default() })
        }
        Row::Replica(mut row) => {
            row.journal.retain(|_, stamp| stamp.version >= oldest);
            Row::Replica(row)
        }
    };
    transition.put_row(slot, &row);
}
