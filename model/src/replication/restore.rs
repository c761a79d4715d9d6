//! Databases that go back or go away: a backup, its restore and the recovery after it, and a wiped database's stream.

use std::ops::Range;

use inlockstep_protocol::identity::{Identity, Peer};
use inlockstep_protocol::replication::recovery::{self, Plan};
use inlockstep_protocol::replication::{owner, replica};
use inlockstep_protocol::turn::Machine;

use super::backup::Backup;
use super::data::{Owned, Replicated, Row, Stamp, Writer};
use super::{Event, FIRST_REPLICA, OWNER, Replication, party, repair};
use crate::system::{RowId, State, System, Transition};
use crate::variant::{Lapse, Run};
use crate::{Restored, contracts};

impl Replication {
    /// The services whose databases are restored.
    pub(super) fn restored(&self) -> Range<u8> {
        match self.bounds.restore {
            Some(Restored::Owner) => OWNER..OWNER + 1,
            Some(Restored::Both) => OWNER..FIRST_REPLICA + 1,
            Some(_) => FIRST_REPLICA..FIRST_REPLICA + 1,
            None => 0..0,
        }
    }

    /// Whether the owner is simply started, and can be found out: by its marks, or an empty database by its id.
    fn is_watched(&self, is_empty: bool) -> bool {
        self.restored().contains(&OWNER) && !self.bounds.is_mended() && (is_empty || !self.variant.has(Lapse::NoMarks))
    }

    pub(super) fn spares_stream(&self) -> bool {
        self.bounds.recover && self.restored().contains(&OWNER) && self.variant.has(Lapse::RecoversWithoutPurge)
    }

    fn slots(&self, service: u8) -> Range<usize> {
        self.slot(service, 0)..self.slot(service + 1, 0)
    }

    /// What the wiped database had published.
    pub(super) fn leftovers(&self, versions: u8) -> impl Iterator<Item = Stamp> {
        let history = move |key| self.history(key, Owned::new(Writer::Wiped, Vec::new()));
        (0..self.bounds.keys).flat_map(history).filter(move |stamp| stamp.version <= versions)
    }
}

pub(super) fn events(system: &System<Replication>, state: &State<Replication>, offer: &mut impl FnMut(Event)) {
    let bounds = &system.world.bounds;
    if bounds.old_stream && state.environment.broker.entries.is_empty() && *state == system.initial() {
        (1..=bounds.versions).for_each(|versions| offer(Event::LeaveBehind(versions)));
    }
    let restored = system.world.restored();
    match &state.environment.backup {
        Backup::NotTaken => {
            restored.clone().for_each(|service| offer(Event::BackUp(service)));
            if restored.len() == 1 {
                offer(Event::Restore { is_empty: true });
            }
        }
        Backup::Taken(taken, _) => {
            let next = restored.into_iter().find(|service| taken.iter().all(|(own, _)| own != service));
            offer(next.map_or(Event::Restore { is_empty: false }, Event::BackUp));
        }
        Backup::GoneBack | Backup::Restored => {}
    }
}

pub(super) fn leave_behind(transition: &mut Transition<Replication>, versions: u8) {
    let broker = &mut transition.state.environment.broker;
    broker.purge(Writer::Wiped);
    transition.system.world.leftovers(versions).for_each(|stamp| broker.append(stamp));
}

pub(super) fn back_up(transition: &mut Transition<Replication>, service: u8) {
    let (world, state) = (&transition.system.world, &mut transition.state);
    let (mut taken, mut unsent) = take(&mut state.environment.backup);
    taken.push((service, state.rows[world.slots(service)].to_vec()));
    taken.sort_by_key(|(service, _)| *service);
    unsent.extend(state.environment.outbox.stamps().filter(|_| service == OWNER));
    state.environment.backup = Backup::Taken(taken, unsent);
}

fn take(backup: &mut Backup) -> (Vec<(u8, Vec<RowId>)>, Vec<Stamp>) {
    if let Backup::Taken(taken, unsent) = std::mem::take(backup) { (taken, unsent) } else { Default::default() }
}

/// Stops these services. What is on its way to them is lost, and what they have sent only if they are `silenced`.
pub(super) fn stop(transition: &mut Transition<Replication>, services: Range<u8>, silenced: bool) {
    let system = transition.system;
    services.clone().for_each(|service| transition.stop(service.into()));
    let is_stopped = |end| {
        services.clone().any(|service| system.processes(party(service)).any(|p| system.processes(end).contains(&p)))
    };
    transition.state.network.retain(|&mut message| {
        let address = system.address(message);
        !(is_stopped(address.to) || silenced && is_stopped(address.from))
    });
}

/// Recovery is in the same action. Nothing can tell a service that waits for it from one that is restored later.
pub(super) fn restore(transition: &mut Transition<Replication>, is_empty: bool) {
    let (system, world) = (transition.system, &transition.system.world);
    let (restored, (taken, unsent)) = (world.restored(), take(&mut transition.state.environment.backup));
    transition.state.environment.backup = if world.is_watched(is_empty) { Backup::GoneBack } else { Backup::Restored };
    match world.bounds.is_mended() {
        true => stop(transition, OWNER..world.replicas().end, true),
        // What was on its way from a restored replica changes nothing, and an answer from the owner may still arrive.
        false => stop(transition, restored.clone(), !restored.contains(&OWNER)),
    }

    for (place, service) in restored.clone().enumerate() {
        for (key, slot) in world.slots(service).enumerate() {
            let row = match taken.get(place).map(|(_, rows)| system.row(rows[key])) {
                Some(Row::Owner(owned)) => Row::Owner(Owned { writer: Writer::Restored, ..owned.clone() }),
                Some(replica) => replica.clone(),
                None if service == OWNER => Row::Owner(Owned::new(Writer::Emptied, Vec::new())),
                None => Row::Replica(Replicated::default()),
            };
            transition.put_row(slot, &row);
        }
        if service == OWNER {
            transition.state.environment.outbox.go_back_to(&unsent);
        } else if is_empty {
            let consumers = (0..world.consumers()).filter(|&consumer| world.replica_of(consumer) == service);
            consumers.for_each(|consumer| transition.state.environment.broker.resubscribe(consumer, service));
        }
    }
    for service in restored {
        match (world.bounds.recover, service) {
            (false, _) if world.bounds.replace => replace_owner(transition),
            (false, _) => {}
            (true, OWNER) => recover_owner(transition, is_empty),
            (true, _) => recover_replica(transition, service),
        }
    }
}

/// It learns its owner's database at once, and the rest by repair.
fn recover_replica(transition: &mut Transition<Replication>, replica: u8) {
    let (system, state) = (transition.system, &transition.state);
    let heard = system.world.hear(&system.replicated(state, replica, 0).owner, system.owned(state, OWNER, 0).writer);
    repair::repin(transition, system.world.slots(replica), &heard.state, heard.step.outcome);
}

/// The replicas take the owner's database as it is, and those that have anything else start again.
pub(super) fn replace_owner(transition: &mut Transition<Replication>) {
    let (system, world) = (transition.system, &transition.system.world);
    let writer = system.owned(&transition.state, OWNER, 0).writer;
    for replica in world.replicas() {
        let state = &transition.state;
        let contradicts = (0..world.bounds.keys).any(|key| {
            let row = system.replicated(state, replica, key);
            world.plan(system.owned(state, OWNER, key), std::slice::from_ref(row)) != Plan::default()
        });
        let mut owner = system.replicated(state, replica, 0).owner.clone();
        let input = recovery::replacement(&owner, world.database(writer), contradicts);
        let outcome = Identity.step(&mut owner, &input).outcome;
        repair::repin(transition, world.slots(replica), &owner, outcome);
    }
    transition.state.environment.broker.purge(writer);
}

pub(super) fn recover_owner(transition: &mut Transition<Replication>, is_empty: bool) {
    let (system, world) = (transition.system, &transition.system.world);
    let pins: Vec<Peer> =
        world.replicas().map(|replica| system.replicated(&transition.state, replica, 0).owner.clone()).collect();
    let is_original = !is_empty || recovery::remembered(&pins) == Some(world.database(Writer::Original));
    let writer = if is_original { Writer::Restored } else { Writer::Emptied };
    let sources = world.replicas().zip(&pins).filter(|(_, pin)| recovery::is_copy_of(pin, world.database(writer)));
    let sources: Vec<u8> = sources.map(|(replica, _)| replica).collect();

    for key in 0..world.bounds.keys {
        let mut owned = Owned { writer, ..system.owned(&transition.state, OWNER, key).clone() };
        let mut rows: Vec<_> =
            sources.iter().map(|&replica| system.replicated(&transition.state, replica, key).clone()).collect();
        let plan = world.plan(&owned, &rows);

        for (source, head) in plan.take {
            let chain = head.chain.unwrap_or_default().0.to_le_bytes();
            let stamp = Stamp { chain, ..rows[source].journal[&head.version] };
            let input = owner::Input::Recover(world.event(stamp));
            let Run { state, step, .. } = world.run_owner(&world.owner_state(&owned), &input);
            transition.report(contracts::repeated_recovery(world.run_owner(&state, &input).step.changed));
            owned = owned.keeping(state.oldest);
            owned.log.extend(step.changed.then_some(stamp));
        }
        for (source, version) in plan.drop {
            let unparked = world.run_replica(&rows[source].state, replica::Input::Unpark(version));
            rows[source] = rows[source].storing(unparked.state);
        }
        transition.put_row(world.slot(OWNER, key), &Row::Owner(owned));
        for (&replica, row) in sources.iter().zip(rows) {
            transition.put_row(world.slot(replica, key), &Row::Replica(row));
        }
    }
    if !world.spares_stream() {
        transition.state.environment.broker.purge(writer);
    }
}
