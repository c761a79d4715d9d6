//! Databases that go back or go away: a backup, its restore and the recovery after it, and a wiped database's stream.

use inlockstep_protocol::identity::{Identity, Peer};
use inlockstep_protocol::replication::recovery::{self, Plan};
use inlockstep_protocol::replication::{owner, replica};
use inlockstep_protocol::turn::Machine;

use super::data::{Owned, Replicated, Row, Stamp, Writer};
use super::{Event, FIRST_REPLICA, OWNER, Replication, party, repair};
use crate::system::{RowId, State, System, Transition};
use crate::variant::{Lapse, Run};
use crate::{Restored, contracts};

/// The run's one backup.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Backup {
    #[default]
    NotTaken,
    /// A service's rows, and for the owner its outbox.
    Taken(Vec<RowId>, Vec<Stamp>),
    Restored,
}

impl Backup {
    pub fn pack(&self, put: &mut impl FnMut(u32)) {
        match self {
            Self::NotTaken => put(0),
            Self::Restored => put(1),
            Self::Taken(rows, unsent) => {
                put(2 + unsent.len() as u32);
                rows.iter().for_each(|row| put(row.number()));
                unsent.iter().for_each(|stamp| stamp.pack(true, put));
            }
        }
    }
}

impl Replication {
    /// The service whose database is restored.
    pub(super) fn restored(&self) -> u8 {
        if self.bounds.restore == Some(Restored::Owner) { OWNER } else { FIRST_REPLICA }
    }

    pub(super) fn spares_stream(&self) -> bool {
        self.bounds.recover && self.restored() == OWNER && self.variant.has(Lapse::RecoversWithoutPurge)
    }

    fn slots(&self, service: u8) -> std::ops::Range<usize> {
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
    match state.environment.backup {
        _ if bounds.restore.is_none() => {}
        Backup::NotTaken => [Event::BackUp, Event::Restore { is_empty: true }].into_iter().for_each(offer),
        Backup::Taken(..) => offer(Event::Restore { is_empty: false }),
        Backup::Restored => {}
    }
}

pub(super) fn leave_behind(transition: &mut Transition<Replication>, versions: u8) {
    let broker = &mut transition.state.environment.broker;
    broker.purge(Writer::Wiped);
    transition.system.world.leftovers(versions).for_each(|stamp| broker.append(stamp));
}

pub(super) fn back_up(transition: &mut Transition<Replication>) {
    let (world, state) = (&transition.system.world, &mut transition.state);
    let unsent = state.environment.outbox.stamps().filter(|_| world.restored() == OWNER).collect();
    state.environment.backup = Backup::Taken(state.rows[world.slots(world.restored())].to_vec(), unsent);
}

/// Recovery is in the same action. Nothing can tell a service that waits for it from one that is restored later.
pub(super) fn restore(transition: &mut Transition<Replication>, is_empty: bool) {
    let (system, world) = (transition.system, &transition.system.world);
    let (service, backup) =
        (world.restored(), std::mem::replace(&mut transition.state.environment.backup, Backup::Restored));
    let (rows, unsent) = if let Backup::Taken(rows, unsent) = backup { (rows, unsent) } else { Default::default() };

    let stopped = if world.bounds.is_mended() { 0..world.replicas().end } else { service..service + 1 };
    stopped.clone().for_each(|service| transition.stop(service.into()));
    // What was on its way from a restored replica changes nothing, and an answer from the owner may still arrive.
    let is_stopped = |end| {
        stopped.clone().any(|service| system.processes(party(service)).any(|p| system.processes(end).contains(&p)))
    };
    transition.state.network.retain(|&mut message| {
        let address = system.address(message);
        !is_stopped(address.to) && (service == OWNER && !world.bounds.is_mended() || !is_stopped(address.from))
    });

    for (key, slot) in world.slots(service).enumerate() {
        let row = match rows.get(key).map(|&row| system.row(row)) {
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
    match (world.bounds.recover, service) {
        (false, _) if world.bounds.replace => replace_owner(transition),
        (false, _) => {}
        (true, OWNER) => recover_owner(transition, is_empty),
        (true, _) => recover_replica(transition, service),
    }
}

/// It learns its owner's database at once, and the rest by repair.
fn recover_replica(transition: &mut Transition<Replication>, replica: u8) {
    let (system, state) = (transition.system, &transition.state);
    let heard = system.world.hear(&system.replicated(state, replica, 0).owner, system.owned(state, OWNER, 0).writer);
    repair::repin(transition, system.world.slots(replica), &heard.state, heard.step.outcome);
}

/// The replicas take the owner's database as it is, and those that have anything else start again.
fn replace_owner(transition: &mut Transition<Replication>) {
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

fn recover_owner(transition: &mut Transition<Replication>, is_empty: bool) {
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
