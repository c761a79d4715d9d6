//! What a restored coordinator or participant takes back from the other side's stores.
//!
//! Recovery runs while every service is stopped, so no message is in flight, and whatever one side was told is in the
//! other's store. Each of its turns changes nothing the second time, so it can be cut short and run again.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::coordinator::Turn;
use super::counted::HoldRemarks;
use super::disputes::conclude;
use super::stock::{Status, Stock};
use super::{
    Cause, Confirm, Decision, Extra, Extras, Grant, Hold, HoldState, Line, Order, Part, Phase, Placement, Reason,
    Remarks, Terms, Want, coordinator, order_book, participant, stock_book,
};
use crate::turn::Timer;
use crate::{DatabaseId, Name, OrderId, Time};

/// What the participants' stores say of one order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Each hold with its participant, in reserving order.
    pub holds: Vec<(Name, Hold)>,
    /// The remarks of those holds that have any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub remarks: BTreeMap<Name, HoldRemarks>,
    /// The participants that have no store to read.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unread: BTreeSet<Name>,
    /// When the last of the holds was made, which stands for the time of an order that was forgotten.
    pub since: Time,
}

impl Evidence {
    /// The evidence of these holds.
    pub fn new(found: Vec<(Name, Hold, HoldRemarks)>, unread: BTreeSet<Name>, since: Time) -> Self {
        let remarked = found.iter().filter(|(.., remarks)| *remarks != HoldRemarks::default());
        let remarks = remarked.map(|(name, _, remarks)| (name.clone(), remarks.clone())).collect();
        Self { holds: found.into_iter().map(|(name, hold, _)| (name, hold)).collect(), remarks, unread, since }
    }

    /// What to feed the coordinator on `database`: the holds, and then the order's return if a participant has had it.
    pub fn signals(self, database: &DatabaseId) -> impl Iterator<Item = order_book::Signal> + use<> {
        let is_recalled = |name| self.remarks.get(name).is_some_and(|remarks| remarks.recalled);
        let has_return = self.holds.iter().any(|(name, hold)| hold.coordinator == *database && is_recalled(name));
        [order_book::Signal::Recover(self)].into_iter().chain(has_return.then_some(order_book::Signal::RecoverReturn))
    }

    /// The amounts of the lines that [`rebuild`] makes of these holds.
    fn extras(&self, holds: &[&(Name, Hold)]) -> Extras {
        let lines = holds.iter().flat_map(|(name, hold)| (0..hold.grants.len()).map(move |line| (name, line)));
        lines.map(|(name, line)| Extra::new(self.remarks.get(name).and_then(|it| it.amounts.of(line)), None)).collect()
    }
}

/// Decides an order as its holds show that it was decided, and else leaves it doubtful.
pub(super) fn take_back_order(turn: &Turn<'_>, state: &mut order_book::State, evidence: &Evidence) -> order_book::Step {
    use coordinator::Outcome::{Duplicate, Unknown};
    use order_book::{Outcome, Step};

    let holds: Vec<_> = evidence.holds.iter().filter(|(_, hold)| hold.coordinator == *turn.database).collect();
    let found = |states: &[HoldState]| holds.iter().any(|(_, hold)| states.contains(&hold.state));
    let decision = if found(&[HoldState::Assigned, HoldState::Returned]) {
        Some(Decision::Commit)
    } else {
        found(&[HoldState::Released]).then_some(Decision::Abort)
    };
    let order_book::State { order, remarks } = state;
    let order = match order {
        // A decision is stored before anyone hears of it, so the holds have nothing to add.
        Some(order) if order.phase.decision().is_some() => return Step::unchanged(Outcome::Basic(Duplicate)),
        Some(_) if remarks.doubtful && decision.is_none() => return Step::unchanged(Outcome::Doubtful),
        Some(order) => order,
        None if holds.is_empty() => return Step::unchanged(Outcome::Basic(Unknown)),
        None => {
            let order = order.insert(rebuild(&holds, decision, evidence.since));
            remarks.rebuilt = order.placement.is_some();
            if remarks.rebuilt {
                remarks.extras = evidence.extras(&holds);
            }
            order
        }
    };
    for part in &mut order.parts {
        let Some((_, hold)) = holds.iter().find(|(name, _)| *name == part.participant) else { continue };
        part.units = Some(hold.granted());
        part.done = match hold.state {
            HoldState::Held => false,
            HoldState::Assigned | HoldState::Returned => true,
            // Beside an assigned hold this is a contradiction, which the participant's answer will show.
            HoldState::Released => decision == Some(Decision::Abort),
        };
    }
    remarks.unread.clone_from(&evidence.unread);
    remarks.doubtful = decision.is_none();
    let Some(decision) = decision else {
        return Step::changed(Outcome::Doubtful).timer(order_book::DOUBTFUL_TIMER);
    };
    let refusal = holds.iter().find_map(|(name, hold)| {
        Some(Reason::SoldOut { participant: name.clone(), pool: Some(hold.refused.clone()?) })
    });
    remarks.cause = (decision == Decision::Abort && refusal.is_none()).then_some(Cause::Recovered);
    conclude(turn, order, decision, refusal.unwrap_or(Reason::Cancelled), Outcome::Recovered)
}

/// A forgotten order, as far as its holds tell of it. A released hold has lost its lines, so an aborted order has none.
fn rebuild(holds: &[&(Name, Hold)], decision: Option<Decision>, since: Time) -> Order {
    let lines = holds.iter().flat_map(|(name, hold)| {
        hold.grants.iter().map(|grant| Line::new(name.clone(), grant.pool.clone(), grant.units.len() as u32))
    });
    let terms = Terms { lines: lines.collect(), confirm: Confirm::Auto, ttl: None, metadata: None };
    let route: Vec<_> = holds.iter().map(|(name, _)| name.clone()).collect();
    let parts = route.iter().map(|name| Part { participant: name.clone(), units: None, done: false }).collect();
    let placement = Placement { terms, route, ttl: Duration::ZERO, stamps: Vec::new() };
    Order {
        placement: (decision != Some(Decision::Abort)).then(|| Arc::new(placement)),
        phase: Phase::Reserving,
        reason: None,
        parts,
        created_at: since,
        expires_at: since,
    }
}

/// Whether a rebuilt order could have been placed with these terms. Only a commit proves that it had all of its holds.
pub(super) fn could_be(order: &Order, remarks: &Remarks, terms: &Terms, extras: &Extras) -> bool {
    let sizes = |wants: Vec<Want>| wants.into_iter().map(|want| (want.pool, want.quantity));
    let fits = |part: &Part| {
        let wants = terms.wants(&part.participant);
        part.units.as_ref().is_none_or(|units| Want::are_met(&wants, units))
            && sizes(wants).eq(sizes(order.wants(&part.participant)))
            && extras.at(terms, &part.participant).amounts() == remarks.amounts_at(order, &part.participant)
    };
    let is_accounted_for = |line: &Line| {
        remarks.unread.contains(&line.participant)
            || order.parts.iter().any(|part| part.participant == line.participant)
    };
    // A hold that was pruned has lost its lines.
    order.parts.iter().all(|part| part.units.as_ref().is_some_and(Vec::is_empty) || fits(part))
        && (order.phase.decision() != Some(Decision::Commit) || terms.lines.iter().all(is_accounted_for))
}

/// The sequence in which a participant takes its holds back, by the decision of their orders. Commits come in the
/// sequence in which they were decided. Whoever had a unit last thus comes last, and keeps it.
pub const SEQUENCE: [Option<Decision>; 3] = [Some(Decision::Abort), Some(Decision::Commit), None];

/// The hold that `participant` must have for an order of the coordinator's `database`, if the order tells.
pub fn hold_of(
    order: &Order,
    remarks: &Remarks,
    participant: &Name,
    database: &DatabaseId,
) -> Option<(Hold, HoldRemarks)> {
    let part = order.parts.iter().find(|part| part.participant == *participant)?;
    let recalled = remarks.unreturned.is_some();
    let state = match order.phase.decision() {
        Some(Decision::Abort) => return Some((Hold::released(database.clone(), None), HoldRemarks::default())),
        // A return is decided once it is stored, whether or not this participant has answered it.
        Some(Decision::Commit) if recalled => HoldState::Returned,
        // Even before its answer has arrived, the participant may have assigned the units and seen them returned.
        Some(Decision::Commit) => HoldState::Assigned,
        None => HoldState::Held,
    };
    let grant = |(want, units): (Want, &Vec<_>)| Grant {
        pool: want.pool,
        units: units.clone(),
        returned: if recalled { units.clone() } else { Vec::new() },
    };
    let grants: Vec<_> = order.wants(participant).into_iter().zip(part.units.as_ref()?).map(grant).collect();
    let hold = Hold { coordinator: database.clone(), state, grants, refused: None };
    let mut known = HoldRemarks { amounts: remarks.amounts_at(order, participant), recalled, ..HoldRemarks::default() };
    if recalled {
        known.returned = known.shares(Some(&hold)).into_iter().map(|share| share.pool).collect();
    }
    (!hold.grants.is_empty()).then_some((hold, known))
}

/// How the `stored` hold of a pruned order must end. A tombstone names neither participants nor units, so it can bring
/// a hold forward and never make one. These go before all of [`SEQUENCE`].
pub fn ending_of(
    stored: &Hold,
    order: &Order,
    remarks: &Remarks,
    database: &DatabaseId,
) -> Option<(Hold, HoldRemarks)> {
    let state = match order.phase.decision().filter(|_| remarks.pruned.is_some() && stored.coordinator == *database)? {
        Decision::Commit => HoldState::Assigned,
        Decision::Abort => HoldState::Released,
    };
    let recalled = remarks.unreturned.is_some();
    Some((Hold { state, ..stored.clone() }, HoldRemarks { recalled, ..HoldRemarks::default() }))
}

/// The returns to feed a participant before the `known` hold of an order. Unless the hold is `stored` already, an
/// earlier order must have given back each of its units that it still seems to have.
pub fn returns_before(known: &Hold, stored: Option<&Hold>, stock: &Stock) -> Vec<stock_book::Signal> {
    let returns =
        known.units().filter(|_| stored.is_none()).filter_map(|(pool, unit)| match &stock.unit(pool, unit)?.status {
            Status::Assigned(earlier) => {
                Some(stock_book::Signal::RecoverReturn(earlier.clone(), pool.clone(), unit.clone()))
            }
            Status::Free | Status::Held(_) => None,
        });
    returns.collect()
}

/// Brings the stored hold forward to the `known` one. It never goes back, and takes no unit from another order. An
/// amount is taken even if its pool lacks it, which leaves a deficit.
pub(super) fn take_back_hold(
    state: &mut stock_book::State,
    order: &OrderId,
    known: &Hold,
    remarks: &HoldRemarks,
    ask_at: Time,
) -> stock_book::Step {
    use HoldState::{Assigned, Held, Released, Returned};
    use participant::Outcome::{Contradicted, Duplicate, Foreign};
    use stock_book::{Outcome, Step, lift};

    let unchanged = |outcome| Step::unchanged(Outcome::Basic(outcome));
    let participant::State { hold: slot, stock } = &mut state.basic;
    let Some(hold) = slot else {
        if known.units().any(|(pool, id)| stock.unit(pool, id).is_some_and(|unit| unit.status != Status::Free)) {
            return unchanged(Contradicted);
        }
        for (pool, id) in known.units() {
            // The unit may have been added after the backup.
            stock.pools.entry(pool.clone()).or_default().add(id);
        }
        let (status, timer) = match known.state {
            Held => (Status::Held(order.clone()), Timer::Set(ask_at)),
            Assigned | Returned | Released => (Status::Assigned(order.clone()), Timer::Keep),
        };
        stock.mark(known.units(), &status);
        *slot = Some(known.clone());
        state.remarks = remarks.clone();
        return Step::changed(Outcome::Recovered).timer(timer);
    };
    let step = match (hold.coordinator == known.coordinator, hold.state, known.state) {
        (false, _, _) => return unchanged(Foreign),
        (true, Held, Assigned | Returned) => lift(participant::assign(hold, stock, order)).map(|_| Outcome::Recovered),
        (true, Held, Released) => lift(participant::release(hold, stock, Duplicate)).map(|_| Outcome::Recovered),
        (true, Held, Held) | (true, Assigned | Returned, Assigned | Returned) | (true, Released, Released) => {
            unchanged(Duplicate)
        }
        (true, Released, Held | Assigned | Returned) | (true, Assigned | Returned, Held | Released) => {
            return unchanged(Contradicted);
        }
    };
    if remarks.recalled && stock_book::recall(state).changed {
        return Step::changed(Outcome::Recovered).timer(step.timer);
    }
    step
}
