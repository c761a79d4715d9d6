//! Applies the protocol's properties to the model's states and steps, and lists the witnesses.

use inlockstep_protocol::replication::replica::Outcome::{Applied, DeadLetter, Deferred, Duplicate, Parked};
use inlockstep_protocol::replication::{Fingerprint, Gap, Record, Version, owner, properties};
use inlockstep_protocol::{Property, Violation};

use super::{Message, Replication, Row};
use crate::bounds::ReplicationBounds;
use crate::system::machines::{Breach, WitnessSpec};
use crate::system::{RowId, State, System, Transition, TurnPlan};
use crate::variant::Outcome;
use crate::{Claim, Kind};

/// The safety properties, and last the liveness property.
pub(crate) fn claims(bounds: &ReplicationBounds) -> Vec<Claim> {
    let safety = [Property::NeverLeads, Property::InOrderOnce, Property::Faithful, Property::OnlyMissed];
    let safety = safety.into_iter().map(|property| Claim::of(property, Kind::Safety));
    let strays = bounds.strays.then_some(Claim::IGNORES_STRAYS);
    safety.chain(strays).chain([Claim::of(Property::Converges, Kind::Liveness)]).collect()
}

/// The witnesses that these bounds leave room for.
pub(crate) fn witnesses(bounds: &ReplicationBounds) -> Vec<WitnessSpec<Replication>> {
    let replica = |name, meaning, outcome| WitnessSpec::outcome(name, meaning, Outcome::Replica(outcome));
    let last = Some(Version(bounds.versions.into()));
    let is_last =
        move |_: &Message, outcome, row: &Row| outcome == Outcome::Replica(Applied) && row.replica().version() == last;
    let is_repair = |message: &Message, outcome, _: &Row| {
        matches!(message, Message::Repair(_)) && outcome == Outcome::Replica(Applied)
    };
    let is_early = bounds.versions > 1 + u8::from(bounds.poison);
    let is_blocked = bounds.poison && !bounds.repair;
    let deleted = Outcome::Owner(owner::Outcome::Deleted);
    let all = [
        (!is_blocked, WitnessSpec::turn("applied", "the replica applies the last version", is_last)),
        (true, replica("duplicate", "an event arrives a second time", Duplicate)),
        (is_early && bounds.gap == Gap::Park, replica("parked", "an early event is parked", Parked)),
        (
            is_early && bounds.gap == Gap::Redeliver,
            replica("deferred", "an early event is left to come again", Deferred),
        ),
        (bounds.repair, WitnessSpec::turn("repair", "repair brings a version that is then applied", is_repair)),
        (bounds.deletes && bounds.versions > 1, WitnessSpec::outcome("delete", "a record is deleted", deleted)),
        (bounds.poison, replica("dead-letter", "an event is stored as a dead letter", DeadLetter)),
        (bounds.instances > 1, WitnessSpec::conflict()),
        (bounds.crashes > 0, WitnessSpec::crash()),
    ];
    all.into_iter().filter_map(|(has_room, witness)| has_room.then_some(witness)).collect()
}

pub(super) fn wrote(log: &[Record], version: Version) -> Option<Fingerprint> {
    log.iter().find(|record| record.version == version).map(|record| record.content.fingerprint())
}

pub(super) fn state(system: &System<Replication>, state: &State<Replication>, breaches: &mut Vec<Breach>) {
    for (index, key) in (0..).zip(&system.world.keys) {
        let (log, replica) = Replication::rows(system, state, index);
        let leads = properties::never_leads(key, replica.version(), log.last().map(|record| record.version));
        let differs = replica.latest.map(|head| properties::faithful(key, head, wrote(log, head.version)));
        breaches.extend([leads].into_iter().chain(differs).filter_map(Result::err).map(Breach::from));
    }
}

pub(super) fn step(transition: &mut Transition<Replication>, turn: &TurnPlan<Replication>, previous: RowId) {
    let (system, world) = (transition.system, &transition.system.world);
    let key = &world.keys[turn.slot % world.keys.len()];
    if let Message::Write { is_stray: true, .. } = system.message(turn.message) {
        let fact = format!("the owner stores a version of {key} for a write that it should have refused or ignored");
        transition.check(Err(Breach { property: Claim::IGNORES_STRAYS.name, fact }));
    }
    let (Row::Replica(previous), Row::Replica(stored)) = (system.row(previous), system.row(turn.after)) else { return };
    // A version that is stored counts as applied, whether or not the step announces it.
    let announced = turn.note.applied.last().copied().or(previous.latest);
    let mut before = previous.version();
    for head in turn.note.applied.iter().copied().chain(stored.latest.filter(|&head| Some(head) != announced)) {
        transition.check(properties::in_order_once(key, Version::FIRST, before, head.version));
        before = Some(head.version);
    }
}

pub(super) fn converged(system: &System<Replication>, state: &State<Replication>, key: u8) -> Result<(), Violation> {
    let (world, (log, replica)) = (&system.world, Replication::rows(system, state, key));
    let pending = state.environment.broker.unfinished(key, world.consumers());
    properties::converged(world.key(key), &world.replica, replica, log.last().map(|record| record.version), pending)
}
