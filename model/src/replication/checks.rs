//! Applies the protocol's properties to the model's states and steps, and lists the witnesses.

use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::replica::Outcome::{
    Applied, DeadLetter, Deferred, Duplicate, Foreign, Jumped, Parked,
};
use inlockstep_protocol::replication::{Gap, Head, Version, owner, properties};
use inlockstep_protocol::{Key, Property, Violation, identity};

use super::backup::Backup;
use super::data::{EntryId, Message, Owned, Replicated, Row, Stamp, Writer};
use super::{Event, FIRST_REPLICA, OWNER, Replication, fence, rounds};
use crate::bounds::{ReplicationBounds, Restored};
use crate::contracts::{FRUGAL, TRUTHFUL, first};
use crate::system::machines::{Breach, WitnessSpec};
use crate::system::{RowId, State, System, Transition, TurnPlan};
use crate::variant::Outcome;
use crate::{Claim, Kind};

pub(crate) const ONE_HISTORY: Claim =
    Claim::safety("one-history", "a replica applies a version only on top of the one that it was written on");
pub(crate) const KEEPS_STREAM: Claim =
    Claim::safety("keeps-stream", "an owner purges another database's stream only if a replica deals with its own");
pub(crate) const ONE_STAYS: Claim = Claim::safety(
    "one-stays",
    "of two instances on different databases one stops, and not the one that the replicas deal with",
);
const NEVER_REGRESSES: Claim =
    Claim::safety("never-regresses", "each version applied to a key is higher than the one applied before it");
pub(crate) const STAYS_ERASED: Claim =
    Claim::safety("stays-erased", "a store that has reached an erasure keeps no version or dead letter from before it");
const WHOLE_ROUND: Claim = Claim::safety(
    "whole-round",
    "one undisturbed round of repair brings each version once and reports each fork, in pages that fit",
);

/// The safety properties, and last the liveness property.
pub(crate) fn claims(bounds: &ReplicationBounds) -> Vec<Claim> {
    let of = |property| Claim::of(property, Kind::Safety);
    let order = if bounds.skip_gaps { NEVER_REGRESSES } else { of(Property::InOrderOnce) };
    let safety = [of(Property::NeverLeads), order, of(Property::Faithful), of(Property::OnlyMissed)].into_iter();
    let optional = [
        (bounds.has_forks(), ONE_HISTORY),
        (bounds.has_forks(), KEEPS_STREAM),
        (bounds.second_database, ONE_STAYS),
        (bounds.pages, WHOLE_ROUND),
        (bounds.retention, STAYS_ERASED),
        (bounds.strays, Claim::IGNORES_STRAYS),
        (bounds.contracts, TRUTHFUL),
        (bounds.contracts, FRUGAL),
    ];
    let optional = optional.into_iter().filter_map(|(has_room, claim)| has_room.then_some(claim));
    safety.chain(optional).chain([Claim::of(Property::Converges, Kind::Liveness)]).collect()
}

/// The witnesses that these bounds leave room for.
pub(crate) fn witnesses(bounds: &ReplicationBounds) -> Vec<WitnessSpec<Replication>> {
    let replica = |name, meaning, outcome| WitnessSpec::outcome(name, meaning, Outcome::Replica(outcome));
    let last = Some(Version(bounds.versions.into()));
    let jumped = Outcome::Replica(Jumped);
    let is_last = move |_: &Message, outcome, row: &Row| {
        outcome == Outcome::Replica(Applied) && row.replicated().state.version() == last
    };
    let is_repair = |message: &Message, outcome, _: &Row| {
        matches!(message, Message::Repair(..)) && outcome == Outcome::Replica(Applied)
    };
    let is_misfit = |is_before_first: bool| {
        move |message: &Message, outcome, _: &Row| {
            matches!(message, Message::Misfit(stamp, _) if (stamp.version == 0) == is_before_first)
                && outcome == Outcome::Replica(DeadLetter)
        }
    };
    let is_jump = move |message: &Message, outcome, _: &Row| {
        matches!(message, Message::Repair(stamp, _) if stamp.erased == 0) && outcome == jumped
    };
    let can_forget = bounds.retention && bounds.versions > 1;
    let is_early = bounds.versions > 1 + u8::from(bounds.poison) && !bounds.skip_gaps;
    let is_blocked = bounds.poison && !bounds.repair;
    let deleted = Outcome::Owner(owner::Outcome::Deleted);
    let has_two_databases = bounds.second_database || bounds.old_stream;
    let foreign = Outcome::Replica(Foreign);
    let replaced = Outcome::Identity(identity::Outcome::Replaced);
    let all = [
        (!is_blocked, WitnessSpec::turn("applied", "the replica applies the last version", is_last)),
        (true, replica("duplicate", "an event arrives a second time", Duplicate)),
        (is_early && bounds.gap == Gap::Park, replica("parked", "an early event is parked", Parked)),
        (
            is_early && bounds.gap == Gap::Redeliver,
            replica("deferred", "an early event is left to come again", Deferred),
        ),
        (
            bounds.skip_gaps && bounds.versions > 1,
            WitnessSpec::outcome("jumped", "a version is applied past a gap", jumped),
        ),
        (
            can_forget,
            WitnessSpec::event("pruned", "a store drops an old version", |_, event| {
                matches!(event, Event::Prune { .. })
            }),
        ),
        (
            can_forget && bounds.contracts,
            WitnessSpec::event("owner-pruned", "the owner drops an old version", |_, event| {
                matches!(event, Event::Prune { service: OWNER, .. })
            }),
        ),
        (
            can_forget && bounds.contracts && !bounds.poison,
            WitnessSpec::event("replica-pruned", "a replica drops an old version", |_, event| {
                matches!(event, Event::Prune { service: FIRST_REPLICA, .. })
            }),
        ),
        (can_forget, WitnessSpec::outcome("erased", "a record is erased", Outcome::Owner(owner::Outcome::Erased))),
        (
            can_forget,
            WitnessSpec::outcome(
                "history-erased",
                "a record keeps only its present value",
                Outcome::Owner(owner::Outcome::HistoryErased),
            ),
        ),
        (
            can_forget && bounds.repair,
            WitnessSpec::turn("jumped", "repair goes on from the oldest version that is left", is_jump),
        ),
        (bounds.repair, WitnessSpec::turn("repair", "repair brings a version that is then applied", is_repair)),
        (bounds.deletes && bounds.versions > 1, WitnessSpec::outcome("delete", "a record is deleted", deleted)),
        (bounds.poison, replica("dead-letter", "an event is stored as a dead letter", DeadLetter)),
        (
            bounds.follows && (!is_blocked || bounds.versions > 1),
            WitnessSpec::turn("contradiction", "a version with other content is a dead letter", is_misfit(false)),
        ),
        (
            bounds.follows && !bounds.skip_gaps,
            WitnessSpec::turn("too-low", "a version before the first is a dead letter", is_misfit(true)),
        ),
        (has_two_databases, WitnessSpec::outcome("foreign", "another database's event is refused", foreign)),
        (
            has_two_databases && bounds.repair,
            WitnessSpec::outcome("restart", "a provisional copy is given up for a running owner's", replaced),
        ),
        (
            bounds.restore == Some(Restored::Owner) && !bounds.is_mended() && !is_blocked,
            WitnessSpec::event("fenced", "the owner finds that it has gone back", |_, it| {
                matches!(it, Event::Fence(_))
            }),
        ),
        (bounds.instances > 1 || bounds.owner_instances > 1, WitnessSpec::conflict()),
        (bounds.crashes > 0, WitnessSpec::crash()),
    ];
    all.into_iter().filter_map(|(has_room, witness)| has_room.then_some(witness)).collect()
}

pub(super) fn state(system: &System<Replication>, state: &State<Replication>, breaches: &mut Vec<Breach>) {
    let world = &system.world;
    for replica in world.replicas() {
        for (index, key) in (0..).zip(&world.keys) {
            let copy = system.replicated(state, replica, index);
            // A provisional copy of a database that is gone has no owner to be compared with.
            let writer = copy.writer().unwrap_or_default();
            let (Some(head), true) = (copy.state.latest, writer != Writer::Wiped) else { continue };
            // `converges` demands the owner's recovery, after which they are compared again.
            if fence::is_witness(system, state, replica, index) {
                continue;
            }
            let Owned { log, oldest, .. } = system.owned(state, world.service_of(writer), index);
            // An owner that went on from its backup has dropped its own version of that number, so nothing can be compared.
            let has_gone_on = |it: &Stamp| u64::from(it.version) == head.version.0 && it.writer != writer;
            if head.version.0 < (*oldest).into() && log.iter().any(has_gone_on) && !world.bounds.is_mended() {
                continue;
            }
            let latest = log.last().map(|stamp| Version(stamp.version.into()));
            let wrote = log.iter().find(|stamp| u64::from(stamp.version) == head.version.0);
            let results = [
                properties::never_leads(key, Some(head.version), latest),
                properties::faithful(key, head, wrote.map(|&stamp| world.head(stamp).fingerprint)),
            ];
            breaches.extend(results.into_iter().filter_map(Result::err).map(Breach::from));
            breaches.extend(world.bounds.retention.then(|| unerased(key, log, copy)).flatten());
        }
    }
    if world.bounds.pages || world.bounds.contracts {
        breaches.extend_from_slice(world.rehearsals.get(&state.rows.to_vec(), || rehearse(system, state)));
    }
}

/// The mark is taken from the owner's log, so a version that has lost it on its way shows too.
fn unerased(key: &Key, log: &[Stamp], copy: &Replicated) -> Option<Breach> {
    let latest = copy.state.version();
    let own = log.iter().filter(|stamp| Some(Version(stamp.version.into())) <= latest);
    let mark = own.filter_map(|stamp| stamp.erased()).max();
    let letters = copy.state.dead.iter().filter_map(|it| if let Letter::Version(it) = it { Some(it) } else { None });
    let oldest = copy.journal.keys().chain(letters).copied().min();
    let fact = format!("the replica has passed the erasure of {key}, and keeps version {}", oldest?);
    (!properties::stays_erased(mark, latest, oldest)).then_some(Breach { property: STAYS_ERASED.name, fact })
}

fn rehearse(system: &System<Replication>, state: &State<Replication>) -> Vec<Breach> {
    let bounds = &system.world.bounds;
    let replicas = || system.world.replicas();
    let round = replicas().filter(|_| bounds.pages).find_map(|replica| rounds::fault(system, state, replica));
    let copies = replicas().flat_map(|replica| (0..bounds.keys).map(move |key| (replica, key)));
    let recovery = copies.filter(|_| bounds.contracts).find_map(|(replica, key)| {
        plan_fault(&system.world, system.owned(state, OWNER, key), system.replicated(state, replica, key))
    });
    round.map(|fact| Breach { property: WHOLE_ROUND.name, fact }).into_iter().chain(recovery).collect()
}

/// An operator may run recovery late, when the owner has written another history. It must then say so, and mend nothing.
fn plan_fault(world: &Replication, owned: &Owned, row: &Replicated) -> Option<Breach> {
    let plan = world.plan(owned, std::slice::from_ref(row));
    let is_applied = |version| Some(version) <= row.state.version();
    let mut applied = row.journal.iter().filter(|(version, _)| is_applied(**version)).map(|(_, own)| own);
    let has_forked =
        applied.any(|own| owned.kept().iter().any(|it| it.version == own.version && it.content != own.content));
    first(
        TRUTHFUL,
        [
            (has_forked == plan.diverged.is_empty(), "recovery mistakes whether the replica has another history"),
            (has_forked && !plan.take.is_empty(), "recovery takes a version of another history"),
            (plan.drop.iter().any(|&(_, version)| is_applied(version)), "recovery drops a version that was applied"),
        ],
    )
}

pub(super) fn step(transition: &mut Transition<Replication>, turn: &TurnPlan<Replication>, previous: RowId) {
    let (system, world) = (transition.system, &transition.system.world);
    let key = &world.keys[turn.slot % world.keys.len()];
    if let Message::Write { is_stray: true, .. } = system.message(turn.message) {
        let fact = format!("the owner stores a version of {key} for a write that it should have refused or ignored");
        transition.check(Err(Breach { property: Claim::IGNORES_STRAYS.name, fact }));
    }
    let (Row::Replica(previous), Row::Replica(stored)) = (system.row(previous), system.row(turn.after)) else { return };
    if previous.owner.pinned().is_some() && stored.owner != previous.owner {
        let fact = "the replica changes to another database, and no operator has said so".into();
        transition.check(Err(Breach { property: ONE_HISTORY.name, fact }));
    }
    // A version that is stored counts as applied, whether or not the step announces it.
    let announced = turn.note.applied.last().copied().or(previous.state.latest);
    let is_announced = |head: &Head| announced.is_some_and(|announced| announced.matches(*head));
    let unannounced = stored.state.latest.filter(|head| !is_announced(head));
    let mut before = previous.state.version().or(previous.forgotten);
    let owned = system.owned(&transition.state, OWNER, (turn.slot % world.keys.len()) as u8);
    // A backup has again what its owner had dropped, so only the event still tells of that.
    let was_dropped = transition.state.environment.backup == Backup::GoneBack
        && matches!(*system.message(turn.message), Message::Repair(stamp, _) | Message::Delivery(EntryId { stamp, .. }, _)
            if stamp.is_oldest || stamp.erased > 0);
    for head in turn.note.applied.iter().copied().chain(unannounced) {
        let skipped = before.map_or(1, |before| before.0 + 1)..head.version.0;
        let jumps_what_is_gone = world.bounds.retention
            && !skipped.is_empty()
            && (was_dropped || owned.kept().iter().all(|stamp| !skipped.contains(&stamp.version.into())));
        if !jumps_what_is_gone {
            transition.check(properties::in_order_once(key, Version::FIRST, before, head.version));
        }
        if let Some(before) = before.filter(|_| !properties::never_regresses(before, head.version)) {
            let fact = format!("the replica applied version {} of {key} after version {before}", head.version);
            transition.check(Err(Breach { property: NEVER_REGRESSES.name, fact }));
        }
        let below = before.and_then(|before| stored.journal.get(&before)).filter(|_| !jumps_what_is_gone);
        if let (Some(below), Some(stamp)) = (below, stored.journal.get(&head.version))
            && stamp.parent != below.writer
        {
            let (version, below) = (stamp.version, below.version);
            let fact = format!("the replica applied version {version} of {key} on another history's version {below}");
            transition.check(Err(Breach { property: ONE_HISTORY.name, fact }));
        }
        before = Some(head.version);
    }
}

pub(super) fn converged(
    system: &System<Replication>,
    state: &State<Replication>,
    replica: u8,
    index: u8,
) -> Result<(), Violation> {
    let (world, key, copy) = (&system.world, system.world.key(index), system.replicated(state, replica, index));
    let owned = system.owned(state, system.owner_for(state, replica), index);
    if fence::is_witness(system, state, replica, index) {
        let detail = format!("the replica has a version of {key} that the owner has lost, and the owner is not fenced");
        return Err(Violation { property: Property::Converges, subject: key.to_string(), detail });
    }
    // An empty database that recovery could not give its id back still has the versions of the one before.
    let is_owners = |writer: Writer| {
        writer.database() == owned.writer.database() || owned.log.iter().any(|stamp| stamp.writer == writer)
    };
    if !copy.writer().is_none_or(is_owners) {
        let detail = format!("the replica serves {key} from another database than its owner's");
        return Err(Violation { property: Property::Converges, subject: key.to_string(), detail });
    }
    let is_pinned =
        |database| world.replicas().any(|it| system.replicated(state, it, 0).owner.pinned() == Some(database));
    if copy.owner.pinned().is_some() && !is_pinned(world.database(state.environment.broker.keeper)) {
        let detail = "the stream stays another database's, so its owner cannot keep it".to_owned();
        return Err(Violation { property: Property::Converges, subject: key.to_string(), detail });
    }
    let latest = owned.log.last().map(|stamp| Version(stamp.version.into()));
    let pending = state.environment.broker.unfinished(index, world.consumers());
    let version = pending.map(|entry| Version(entry.stamp.version.into()));
    properties::converged(key, &world.replica, &copy.state, latest, version).map_err(|mut violation| {
        // The rule knows versions alone, and the stream may have several entries of one.
        if let Some(entry) = pending.filter(|entry| entry.copy > 0 || entry.stamp.writer != Writer::Original)
            && properties::converged(key, &world.replica, &copy.state, latest, None).is_ok()
        {
            violation.detail = format!("{} stays pending at the broker", world.entry(entry));
        }
        violation
    })
}
