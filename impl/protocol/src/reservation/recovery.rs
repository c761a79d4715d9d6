//! The plan of a recovery: from what the other side's stores hold, to the turns that mend a restored one.
//!
//! Recovery runs while every service is stopped, so no message is in flight, and whatever one side was told is in the
//! other's store. Each of its turns changes nothing the second time, so it can be cut short and run again.

use alloc::vec::Vec;

pub use super::evidence::Evidence;
use super::hold::{Hold, HoldStage, HoldState, Returner};
use super::message::Decision;
use super::order::{Order, Stored};
use super::pool::Status;
use super::stage::Stage;
use super::stock::{Grant, Stock};
use super::{coordinator, participant};
use crate::{DatabaseId, Name, OrderId};

/// What to give the coordinator on `database` about an order: its holds, and then its return if a participant has had it.
/// An order that has lost a hold is contradicted instead, which a return would hide.
pub fn for_coordinator(database: &DatabaseId, mut evidence: Evidence) -> Vec<coordinator::Signal> {
    evidence.holds.retain(|(_, hold)| hold.coordinator == *database);
    let has_return = evidence.holds.iter().any(|(_, hold)| hold.is_recalled()) && !evidence.lacks_a_hold();
    let mut signals = Vec::from([coordinator::Signal::Recover(evidence)]);
    signals.extend(has_return.then_some(coordinator::Signal::RecoverReturn));
    signals
}

named! {
    /// The sequence in which a participant goes through the coordinator's orders. Whoever had a unit last thus comes last,
    /// and keeps it.
    pub enum Pass {
        /// A tombstone can end a hold, and never make one.
        Pruned = "pruned",
        /// These free units.
        Aborted = "aborted",
        /// These come in the sequence of their decisions.
        Committed = "committed",
        /// These hold units now.
        Undecided = "undecided",
    }
}

impl Pass {
    /// The pass in which an order has its turn.
    pub fn of(order: &Stored) -> Self {
        match (order, order.decision()) {
            (Stored::Tombstone(_), _) => Self::Pruned,
            (Stored::Live(_), Some(Decision::Abort)) => Self::Aborted,
            (Stored::Live(_), Some(Decision::Commit)) => Self::Committed,
            (Stored::Live(_), None) => Self::Undecided,
        }
    }
}

/// The hold that `participant` must have for an order of the coordinator's `database`, if the order tells. A tombstone
/// names neither participants nor units, so it tells only of a hold that is `stored`.
pub fn implied_hold(order: &Stored, database: &DatabaseId, participant: &Name, stored: Option<&Hold>) -> Option<Hold> {
    let (mut grants, revision) = match order {
        Stored::Live(order) => granted(order, participant)?,
        Stored::Tombstone(_) => (stored?.grants().into(), stored?.revision),
    };
    let stage = match order.decision() {
        Some(Decision::Abort) => HoldStage::Released(None),
        None => HoldStage::Held(grants),
        // A return is decided once it is stored, whether or not this participant has answered it.
        Some(Decision::Commit) if order.standing().has_return() => {
            grants.iter_mut().for_each(|grant| grant.note_return(&grant.kept()));
            HoldStage::Returned(grants, Returner::Coordinator)
        }
        Some(Decision::Commit) if grants.iter().all(Grant::is_back) => HoldStage::Returned(grants, Returner::Client),
        // Even before its answer has arrived, the participant may have assigned the units and seen them returned.
        Some(Decision::Commit) => HoldStage::Assigned(grants),
    };
    let participants = order.live().into_iter().flat_map(Order::participants).cloned().collect();
    let reductions = order.live().map(|order| order.reductions_at(participant)).unwrap_or_default();
    Some(Hold { revision, participants, reductions, ..Hold::new(database.clone(), stage) })
}

/// What a participant of the order has granted it, which is nothing once it is aborted, and at which revision.
fn granted(order: &Order, participant: &Name) -> Option<(Vec<Grant>, u32)> {
    let revision = order.part(participant).map(|_| order.changes.revision)?;
    let kept = || order.kept_items(participant).iter().map(|item| Grant::of(item, item.want.named().into())).collect();
    Some(match &order.stage {
        stage if stage.reason().is_some() => (Vec::new(), 0),
        _ if !order.knows_units(participant) => return None,
        Stage::Growing(growth) => match growth.votes.get(participant) {
            Some(vote) => {
                let lines = order.grown_items(participant).into_iter().zip(&vote.units);
                (lines.map(|(item, units)| Grant::of(&item, units.clone())).collect(), revision)
            }
            None => (kept(), revision - 1),
        },
        _ if revision > 0 => (kept(), revision),
        _ => {
            let lines = order.lines_at(participant).map(|entry| {
                let mut grant = Grant::of(&entry.line.item(entry.number), entry.granted.into());
                grant.note_return(&entry.removed);
                grant
            });
            (lines.collect(), revision)
        }
    })
}

/// Whether a hold is `stored` as held, and lacks a change that the `known` one has had.
fn lacks_a_change(stored: &Hold, known: &Hold) -> bool {
    stored.state() == HoldState::Held && stored.revision < known.revision
}

/// What a participant is given for each changed order before any [`Pass`]: the held units that its changes have dropped.
/// Any other order may have them by now.
pub fn dropped(order: &OrderId, known: &Hold, stored: &Hold) -> Vec<participant::Signal> {
    let kept = known.holdings();
    let units = stored.units().filter(|_| lacks_a_change(stored, known));
    let dropped = units.filter(|(pool, unit)| !kept.0.get(*pool).is_some_and(|kept| kept.units.contains(*unit)));
    dropped.map(|(pool, unit)| participant::Signal::RecoverReturn(order.clone(), pool.clone(), unit.clone())).collect()
}

/// The returns to give a participant before the `known` hold of an order, unless that is `stored` already.
///
/// An order that seems to have one of its units has given that back, if it `was_committed_earlier` than this one was
/// placed. Otherwise the unit may have been sold twice, which no return may hide. When the coordinator counted this one's
/// yes says nothing, since that may have been under way while the store went back and sold the unit again.
pub fn returns_before(
    known: &Hold,
    stored: Option<&Hold>,
    stock: &Stock,
    mut was_committed_earlier: impl FnMut(&OrderId) -> bool,
) -> Vec<participant::Signal> {
    let units = known.units().filter(|_| stored.is_none_or(|stored| lacks_a_change(stored, known)));
    let returns = units.filter_map(|(pool, unit)| match &stock.unit(pool, unit)?.status {
        Status::Assigned(other) => Some(
            was_committed_earlier(other)
                .then(|| participant::Signal::RecoverReturn(other.clone(), pool.clone(), unit.clone())),
        ),
        Status::Free | Status::Held(_) => None,
    });
    returns.collect::<Option<_>>().unwrap_or_default()
}
