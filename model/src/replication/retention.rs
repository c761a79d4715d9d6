//! The owner and the replicas drop old versions, each at any moment and as far as its rules allow.

use inlockstep_protocol::replication::{Version, owner, replica};

use super::data::{Replicated, Row, Stamp};
use super::{Event, OWNER, Replication, party};
use crate::contracts::{FRUGAL, TRUTHFUL, first};
use crate::system::{State, System, Transition};

/// A prune that has changed something.
pub(super) struct Pruned {
    pub row: Row,
    flawed: bool,
}

/// The versions that a row has.
fn stored(row: &Row) -> Vec<u8> {
    match row {
        Row::Owner(owned) => owned.kept().iter().map(|stamp| stamp.version).collect(),
        Row::Replica(row) => row.journal.values().map(|stamp| stamp.version).collect(),
    }
}

/// An erasure has taken its predecessors out of the outbox. They stay in the model's, as a relay may have them.
pub(super) fn unsent(system: &System<Replication>, state: &State<Replication>, key: u8) -> impl Iterator<Item = Stamp> {
    let oldest = system.owned(state, OWNER, key).oldest;
    state.environment.outbox.of(&system.world, OWNER, key).filter(move |stamp| stamp.version >= oldest)
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let world = &system.world;
    let services = (OWNER..world.replicas().end).filter(|&it| world.bounds.retention && system.is_up(state, party(it)));
    for (service, key) in services.flat_map(|service| (0..world.bounds.keys).map(move |key| (service, key))) {
        let mut choices = stored(system.row(state.rows[world.slot(service, key)]));
        choices.extend(choices.last().map(|newest| newest + 1));
        choices.retain(|&oldest| turn(system, state, service, key, oldest).is_some());
        choices.into_iter().for_each(|oldest| offer(Event::Prune { service, key, oldest }));
    }
}

/// Tells a service's machine that `oldest` may stand for the versions before it.
pub(super) fn turn(
    system: &System<Replication>,
    state: &State<Replication>,
    service: u8,
    key: u8,
    oldest: u8,
) -> Option<Pruned> {
    let (world, version) = (&system.world, |number: u8| Version(number.into()));
    match system.row(state.rows[world.slot(service, key)]) {
        Row::Owner(owned) => {
            let loaded = owner::State {
                oldest: owned.kept().first().map(|stamp| version(stamp.version)),
                outbox: unsent(system, state, key).map(|stamp| version(stamp.version)).collect(),
                ..world.owner_state(owned)
            };
            let run = world.run_owner(&loaded, &owner::Input::Prune(world.key(key).clone(), version(oldest)));
            let row = || Row::Owner(owned.clone().keeping(run.state.oldest));
            run.step.changed.then(|| Pruned { row: row(), flawed: run.flawed })
        }
        Row::Replica(row) => {
            let loaded = replica::State { oldest: row.journal.keys().next().copied(), ..row.state.clone() };
            let run = world.run_replica(&loaded, replica::Input::Prune(version(oldest)));
            let forgotten = row.state.version().filter(|_| run.state.latest.is_none()).or(row.forgotten);
            let row = || Row::Replica(Replicated { forgotten, ..row.storing(run.state) });
            run.step.changed.then(|| Pruned { row: row(), flawed: run.flawed })
        }
    }
}

pub(super) fn is_flawed(
    system: &System<Replication>,
    state: &State<Replication>,
    service: u8,
    key: u8,
    oldest: u8,
) -> bool {
    turn(system, state, service, key, oldest).is_some_and(|pruned| pruned.flawed)
}

pub(super) fn prune(transition: &mut Transition<Replication>, service: u8, key: u8, oldest: u8) {
    let (system, state) = (transition.system, &transition.state);
    let slot = system.world.slot(service, key);
    let Pruned { row, .. } = turn(system, state, service, key, oldest).expect("the action was enabled");
    let needed: Vec<u8> = match system.row(state.rows[slot]) {
        Row::Owner(owned) => unsent(system, state, key).chain(owned.log.last().copied()).map(|it| it.version).collect(),
        Row::Replica(row) => Vec::from_iter(row.state.version().map(|latest| latest.0 as u8)),
    };
    let (before, after) = (stored(system.row(state.rows[slot])), stored(&row));
    let is_lost = |version: &u8| before.contains(version) && !after.contains(version);
    let loses = first(TRUTHFUL, [(needed.iter().any(is_lost), "a store drops its newest version, or an unsent one")]);
    transition.report(loses.or(first(FRUGAL, [(before == after, "a prune that drops nothing asks for a commit")])));
    transition.put_row(slot, &row);
}
