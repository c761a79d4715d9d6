//! What the rows of a participant's table do to the hold and the stock.

use super::signal::{Message, Outcome};
use crate::reservation::hold::{Hold, HoldStage, HoldState, Returner};
use crate::reservation::message::{Answer, Item, Refusal};
use crate::reservation::pool::{Pool, Status, Unfit};
use crate::reservation::stock::{Grant, Stock};
use crate::turn::{self, Timer};
use crate::{DatabaseId, OrderId, PoolName, Time, UnitId};

pub(super) type Step = turn::Step<Outcome, Message>;

/// What a participant stores about the order or the adjustment that an input names, and the stock that all share.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// The order's hold.
    pub hold: Option<Hold>,
    /// What the adjustment has added, if it has been made.
    pub adjustment: Option<i64>,
    /// The pools.
    pub stock: Stock,
}

/// An order's hold.
impl State {
    fn hold_and_stock(&mut self) -> (&mut Hold, &mut Stock) {
        (self.hold.as_mut().expect("only rows of a stored hold change one"), &mut self.stock)
    }

    pub(super) fn hold_or_refuse(&mut self, order: &OrderId, from: &DatabaseId, lines: &[Item], ask_at: Time) -> Step {
        match self.stock.pick(lines) {
            Ok(grants) => {
                self.stock.hold(order, &grants);
                self.hold = Some(Hold { coordinator: from.clone(), stage: HoldStage::Held(grants) });
                Step::changed(Outcome::Held).timer(Timer::Set(ask_at))
            }
            Err(pool) => self.remember_released(from, Some(pool), Outcome::Refused),
        }
    }

    /// This is remembered, so that a late reserve takes nothing.
    pub(super) fn remember_released(&mut self, from: &DatabaseId, lacked: Option<PoolName>, outcome: Outcome) -> Step {
        self.hold = Some(Hold { coordinator: from.clone(), stage: HoldStage::Released(lacked) });
        Step::changed(outcome)
    }

    /// The hold's answer to a reserve of these lines.
    pub(super) fn vote(&mut self, lines: &[Item]) -> Answer {
        let (hold, stock) = self.hold_and_stock();
        let HoldStage::Released(pool) = &hold.stage else { return Answer::Yes(hold.vote()) };
        let detail = pool.as_ref().and_then(|pool| stock.explain_refusal(pool, lines));
        Answer::No(Refusal { pool: pool.clone(), reason: None, detail })
    }

    pub(super) fn assign(&mut self, order: &OrderId, outcome: Outcome) -> Step {
        let (hold, stock) = self.hold_and_stock();
        stock.assign(order, hold.grants());
        hold.stage = HoldStage::Assigned(hold.grants().into());
        Step::changed(outcome).timer(Timer::Clear)
    }

    pub(super) fn release(&mut self, outcome: Outcome) -> Step {
        let (hold, stock) = self.hold_and_stock();
        stock.release(hold.grants());
        hold.stage = HoldStage::Released(None);
        Step::changed(outcome).timer(Timer::Clear)
    }

    /// Takes back the `named` units, or all that the order still has, of one pool or of all.
    pub(super) fn take_back(
        &mut self,
        pool: Option<&PoolName>,
        named: Option<&[UnitId]>,
        retire: bool,
        by: Returner,
    ) -> Step {
        let (hold, stock) = self.hold_and_stock();
        let mut grants = hold.grants().to_vec();
        for grant in grants.iter_mut().filter(|grant| pool.is_none_or(|pool| pool == grant.pool())) {
            stock.take_back(grant, named, retire);
        }
        let is_back = grants.iter().all(Grant::is_back);
        let stage = if is_back { HoldStage::Returned(grants, by) } else { HoldStage::Assigned(grants) };
        if hold.is_pruned() || hold.stage == stage {
            return Step::unchanged(Outcome::Duplicate);
        }
        hold.stage = stage;
        Step::changed(Outcome::Returned)
    }

    pub(super) fn prune(&mut self) -> Step {
        let (hold, _) = self.hold_and_stock();
        hold.stage = match hold.stage {
            HoldStage::Returned(_, by) => HoldStage::PrunedReturned(by),
            HoldStage::Released(_) => HoldStage::PrunedReleased,
            _ => return Step::unchanged(Outcome::Duplicate),
        };
        Step::changed(Outcome::Pruned)
    }

    /// Stores a hold that the backup lacks. An amount is taken even if its pool lacks it, which leaves a deficit.
    pub(super) fn take_over(&mut self, order: &OrderId, known: &Hold, ask_at: Time) -> Step {
        if !known.grants().iter().all(|grant| self.stock.has_room_for(grant)) {
            return Step::unchanged(Outcome::Contradicted);
        }
        self.hold = Some(known.clone());
        self.stock.hold(order, known.grants());
        if known.state() == HoldState::Held {
            return Step::changed(Outcome::Recovered).timer(Timer::Set(ask_at));
        }
        self.stock.assign(order, known.grants());
        Step::changed(Outcome::Recovered)
    }

    /// Follows the commit that the `known` hold has had, and then its return.
    pub(super) fn catch_up(&mut self, order: &OrderId, known: &Hold) -> Step {
        let is_held = self.hold.as_ref().map(Hold::state) == Some(HoldState::Held);
        let step = if is_held { self.assign(order, Outcome::Recovered) } else { Step::unchanged(Outcome::Duplicate) };
        if known.is_recalled() && self.take_back(None, None, false, Returner::Coordinator).changed {
            return Step::changed(Outcome::Recovered).timer(step.timer);
        }
        step
    }
}

/// The stock.
impl State {
    pub(super) fn add(&mut self, name: &PoolName, units: &[UnitId]) -> Step {
        let mut changed = !self.stock.pools.contains_key(name);
        let pool = self.stock.pools.entry(name.clone()).or_insert_with(Pool::of_units);
        if pool.balance().is_some() {
            return Step::unchanged(Outcome::WrongKind);
        }
        for unit in units {
            changed |= pool.add(unit);
        }
        if changed { Step::changed(Outcome::Added) } else { Step::unchanged(Outcome::Duplicate) }
    }

    pub(super) fn retire(&mut self, pool: &PoolName, id: &UnitId) -> Step {
        let Some(unit) = self.stock.unit_mut(pool, id) else { return Step::unchanged(Outcome::Unknown) };
        match (&unit.status, unit.retiring) {
            (Status::Free, _) => {
                self.stock.pools.get_mut(pool).into_iter().for_each(|pool| pool.free(id, true));
                Step::changed(Outcome::Retired)
            }
            (Status::Held(_) | Status::Assigned(_), false) => {
                unit.retiring = true;
                Step::changed(Outcome::Retiring)
            }
            (Status::Held(_) | Status::Assigned(_), true) => Step::unchanged(Outcome::Duplicate),
        }
    }

    /// Adding is not idempotent by nature, so each adjustment is remembered. One that is refused is not, and may come again.
    pub(super) fn adjust(&mut self, name: &PoolName, add: i64) -> Step {
        let pool = self.stock.pools.get(name);
        if pool.and_then(Pool::units).is_some() {
            return Step::unchanged(Outcome::WrongKind);
        }
        match (self.adjustment, pool.cloned().unwrap_or_else(Pool::counted).adjusted(add)) {
            (Some(made), _) if made == add => Step::unchanged(Outcome::Duplicate),
            (Some(_), _) => Step::unchanged(Outcome::Mismatch),
            (None, Err(Unfit::Short)) => Step::unchanged(Outcome::Short),
            (None, Err(Unfit::TooLarge)) => Step::unchanged(Outcome::TooLarge),
            (None, Ok(pool)) => {
                self.stock.pools.insert(name.clone(), pool);
                self.adjustment = Some(add);
                Step::changed(Outcome::Adjusted)
            }
        }
    }
}
