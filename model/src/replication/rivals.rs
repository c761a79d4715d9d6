//! The owner's two instances on different databases meet, and one of them has to stop.

use inlockstep_protocol::Time;
use inlockstep_protocol::identity::Claim;
use inlockstep_protocol::wire::V1;

use super::Replication;
use super::checks::ONE_STAYS;
use super::data::Writer;
use crate::system::machines::Breach;
use crate::system::{State, System};
use crate::variant::Lapse;

/// When a database was first used, and when an operator appointed it. Either instance may have any of these pasts.
const PASTS: [(Time, Option<Time>); 3] = [(Time(1), None), (Time(2), None), (Time(2), Some(Time(3)))];

const RIGHTFUL_STOPS: &str = "the instance whose database the replicas deal with gives way to one on another";

/// Whose instance stops in this state's meeting, if that is what goes wrong in it.
pub(super) fn wrongly_stopped(system: &System<Replication>, state: &State<Replication>) -> Option<Writer> {
    let is_stop = breach(system, state).is_some_and(|breach| breach.fact == RIGHTFUL_STOPS);
    [Writer::Original, Writer::Stray].into_iter().find(|&writer| is_stop && is_pinned(system, state, writer))
}

fn is_pinned(system: &System<Replication>, state: &State<Replication>, writer: Writer) -> bool {
    let database = Some(system.world.database(writer));
    system.world.replicas().any(|replica| system.replicated(state, replica, 0).owner.pinned() == database)
}

/// What goes wrong if the two meet in this state. A meeting that ends well is no action, since an instance that has
/// stopped looks like one that is slow.
pub(super) fn breach(system: &System<Replication>, state: &State<Replication>) -> Option<Breach> {
    let world = &system.world;
    let is_pinned = |writer| is_pinned(system, state, writer);
    let pinned = world.bounds.second_database.then(|| [Writer::Original, Writer::Stray].map(is_pinned))?;
    let fault = (*world.meetings.get(&pinned, || world.meeting_fault(pinned)))?;
    Some(Breach { property: ONE_STAYS.name, fact: fault.into() })
}

impl Replication {
    /// An instance may not have heard from the replicas yet.
    fn meeting_fault(&self, is_pinned: [bool; 2]) -> Option<&'static str> {
        let claims = |writer, is_own_pinned| {
            let heard = [None, is_pinned.contains(&true).then_some(is_own_pinned)];
            PASTS.into_iter().flat_map(move |(since, appointed)| {
                let database = self.database(writer);
                heard.map(|accepted| Claim { v: V1, database: database.clone(), since, appointed, accepted })
            })
        };
        let all: Vec<_> = claims(Writer::Original, is_pinned[0]).chain(claims(Writer::Stray, is_pinned[1])).collect();
        all.iter().find_map(|own| all.iter().find_map(|other| self.fault_between(own, other)))
    }

    fn fault_between(&self, own: &Claim, other: &Claim) -> Option<&'static str> {
        let yields = |own: &Claim, other: &Claim| match self.variant.has(Lapse::LaterStartYields) {
            true => own.database != other.database && (own.since, &own.database) > (other.since, &other.database),
            false => own.yields_to(other),
        };
        let (stops, is_turned_away) = (yields(own, other), own.is_preceded_by(other));
        let is_rightful = own.accepted == Some(true) && other.accepted != Some(true);
        if own.database == other.database {
            (stops || is_turned_away).then_some("an instance gives way to another on the same database")
        } else if stops == yields(other, own) {
            Some("of two instances on different databases, both stop or both go on")
        } else if stops && is_rightful {
            Some(RIGHTFUL_STOPS)
        } else if is_turned_away && other.accepted == Some(false) {
            Some("an instance cannot start, because of one whose database the replicas refuse")
        } else {
            (!is_turned_away && other.accepted == Some(true))
                .then_some("an instance starts on another database than the one that the replicas deal with")
        }
    }
}
