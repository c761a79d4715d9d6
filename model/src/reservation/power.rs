//! Power cuts, which take a tail of a service's unsynced commits.

use inlockstep_protocol::reservation::properties;
use smallvec::SmallVec;

use super::{Reservation, Row};
use crate::system::{RowId, Transition, TurnPlan};
use crate::variant::Outcome;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Power {
    /// Oldest first. None are noted once no cut can follow.
    unsynced: SmallVec<[Unsynced; 2]>,
    cuts: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Unsynced {
    service: u8,
    slot: u8,
    /// The row that the commit has replaced.
    previous: RowId,
}

impl Power {
    pub(super) fn may_fail(&self, world: &Reservation) -> bool {
        self.cuts < world.bounds.power_cuts
    }

    pub(super) fn pack(&self, mut put: impl FnMut(u32)) {
        put(u32::from(self.cuts) | (self.unsynced.len() as u32) << 8);
        for &Unsynced { service: _, slot, previous } in &self.unsynced {
            put(slot.into());
            put(previous.number());
        }
    }

    /// Each service that a cut can strike, with a number of commits to take. One that takes none is a crash.
    pub(super) fn cuts(&self) -> impl Iterator<Item = (u8, u8)> {
        let services = self.unsynced.chunk_by(|a, b| a.service == b.service);
        services.flat_map(|unsynced| (1..=unsynced.len() as u8).map(|commits| (unsynced[0].service, commits)))
    }

    /// The last commits of a service, newest first.
    fn tail(&self, service: u8, commits: u8) -> impl Iterator<Item = &Unsynced> {
        self.unsynced.iter().rev().filter(move |commit| commit.service == service).take(commits.into())
    }
}

fn must_sync(outcome: Outcome) -> bool {
    if let Outcome::Coordinator(outcome) = outcome { outcome.must_sync() } else { true }
}

pub(super) fn note_commit(transition: &mut Transition<Reservation>, turn: &TurnPlan<Reservation>, previous: RowId) {
    let (world, power) = (&transition.system.world, &mut transition.state.environment.power);
    if !power.may_fail(world) {
        return;
    }
    let service = (turn.slot + 1).saturating_sub(world.orders.len()) as u8;
    if must_sync(turn.outcome) && !world.variant.skips_sync(turn.outcome) {
        return power.unsynced.retain(|commit| commit.service != service);
    }
    // Each service has a disk of its own, so the order between two of them says nothing.
    let place = power.unsynced.partition_point(|commit| commit.service <= service);
    power.unsynced.insert(place, Unsynced { service, slot: turn.slot as u8, previous });
}

pub(super) fn cut(transition: &mut Transition<Reservation>, service: u8, commits: u8) {
    let (system, power) = (transition.system, transition.state.environment.power.clone());
    transition.stop(service.into());
    for &Unsynced { slot, previous, .. } in power.tail(service, commits) {
        let lost = std::mem::replace(&mut transition.state.rows[usize::from(slot)], previous);
        if let (Row::Order(lost), Row::Order(left)) = (system.row(lost), system.row(previous)) {
            let id = &system.world.orders[usize::from(slot)];
            transition.check(properties::decided_once(id, lost.decision(), left.stored.as_ref()));
        }
    }
    let power = &mut transition.state.environment.power;
    power.cuts += 1;
    let may_fail = power.may_fail(&system.world);
    power.unsynced.retain(|commit| may_fail && commit.service != service);
}
