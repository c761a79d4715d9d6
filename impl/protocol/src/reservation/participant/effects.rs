//! What the rows of a participant's table do to the hold and the stock.

use alloc::vec::Vec;

use super::signal::{Message, Outcome, Signal};
use crate::reservation::hold::{Hold, HoldStage, HoldState, Returner};
use crate::reservation::holdings::{Holdings, Portion, Reduction};
use crate::reservation::message::{Answer, Item, Refusal};
use crate::reservation::pool::{Pool, Status, Unfit};
use crate::reservation::stock::{Grant, Stock};
use crate::reservation::table::{Advice, Obstacle};
use crate::turn::{self, Timer};
use crate::{DatabaseId, Name, OrderId, PoolName, Time, UnitId};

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
    /// What an application's tables say of the input. It is not stored.
    pub advice: Advice,
}

/// What an input needs of an application's tables.
impl State {
    /// Serves a request's lines from what is free or the order's `own`, or names a pool that cannot.
    fn pick(&self, lines: &[Item], own: &Holdings) -> Result<Vec<Grant>, PoolName> {
        self.stock.pick(&self.advice.narrow(lines)?, own)
    }

    /// Whether an input must wait for a table. Only a request for more can be refused, and a pool whose rows are merely
    /// locked has not run out.
    pub(super) fn must_wait(&self, signal: &Signal) -> bool {
        let wanted = || signal.wanted(self.hold.as_ref());
        match self.advice.obstacle {
            Some(Obstacle::Blocked) => true,
            Some(Obstacle::Objects(..)) => wanted().is_empty(),
            None if self.advice.obscured.is_empty() => false,
            None => {
                let own = self.hold.as_ref().map(Hold::holdings).unwrap_or_default();
                self.pick(wanted(), &own).is_err_and(|pool| self.advice.obscured.contains(&pool))
            }
        }
    }
}

/// An order's hold.
impl State {
    fn hold_and_stock(&mut self) -> (&mut Hold, &mut Stock) {
        (self.hold.as_mut().expect("only rows of a stored hold change one"), &mut self.stock)
    }

    /// A hold that a `step` has made or changed keeps the participants that its message has named.
    pub(super) fn note_participants(&mut self, step: Step, participants: &[Name]) -> Step {
        if step.changed && !participants.is_empty() {
            self.hold_and_stock().0.participants = participants.into();
        }
        step
    }

    /// A hold that a `step` has changed has had these reductions.
    pub(super) fn note_reductions<'a>(&mut self, step: Step, had: impl IntoIterator<Item = &'a Reduction>) -> Step {
        for reduction in had.into_iter().filter(|_| step.changed) {
            let known = &mut self.hold_and_stock().0.reductions;
            if !known.contains(reduction) {
                known.push(reduction.clone());
            }
        }
        step
    }

    pub(super) fn hold_or_refuse(&mut self, order: &OrderId, from: &DatabaseId, lines: &[Item], ask_at: Time) -> Step {
        match self.pick(lines, &Holdings::default()) {
            Ok(grants) => {
                self.stock.hold(order, &grants);
                self.hold = Some(Hold::new(from.clone(), HoldStage::Held(grants)));
                Step::changed(Outcome::Held).timer(Timer::Set(ask_at))
            }
            // Of several pools that lack, stored refusals name a counted one, and the audit makes those again.
            Err(pool) => {
                let pool = self.stock.short_of_amount(lines).cloned().unwrap_or(pool);
                self.remember_released(from, Some(pool), Outcome::Refused)
            }
        }
    }

    /// This is remembered, so that a late reserve takes nothing.
    pub(super) fn remember_released(&mut self, from: &DatabaseId, lacked: Option<PoolName>, outcome: Outcome) -> Step {
        self.hold = Some(Hold::new(from.clone(), HoldStage::Released(lacked)));
        Step::changed(outcome)
    }

    /// Holds these lines in place of what is held, or else keeps that. Either way the revision is answered for good.
    pub(super) fn change(
        &mut self,
        order: &OrderId,
        from: &DatabaseId,
        revision: u32,
        lines: &[Item],
        ask_at: Time,
    ) -> Step {
        let timer = if self.hold.is_some() { Timer::Keep } else { Timer::Set(ask_at) };
        let picked = self.pick(lines, &self.hold.as_ref().map(Hold::holdings).unwrap_or_default());
        let hold = self.hold.get_or_insert_with(|| Hold::new(from.clone(), HoldStage::Held(Vec::new())));
        (hold.revision, hold.unmet) = (revision, picked.as_ref().err().cloned());
        let Ok(grants) = picked else { return Step::changed(Outcome::Refused).timer(timer) };
        self.stock.exchange(order, hold.grants(), &grants);
        hold.stage = HoldStage::Held(grants);
        Step::changed(Outcome::Changed).timer(timer)
    }

    /// Takes back all that an assigned hold has beyond `keeps`. What has come back already stays away.
    pub(super) fn keep_only(&mut self, revision: u32, mut keeps: Holdings) -> Step {
        let has_less = self.take_back(|grant| keeps.cover(grant.pool(), &grant.kept()), false, Returner::Client);
        let (hold, _) = self.hold_and_stock();
        let changed = has_less || revision > hold.revision;
        hold.revision = hold.revision.max(revision);
        Step { changed, ..Step::unchanged(Outcome::Changed) }
    }

    /// The hold's answer to a reserve or a change of these lines.
    pub(super) fn vote(&self, lines: &[Item]) -> Answer {
        let Self { hold, stock, advice, .. } = self;
        let hold = hold.as_ref().expect("only a stored hold votes");
        let (pool, revision) = match (&hold.stage, &hold.unmet) {
            (HoldStage::Released(pool), _) => (pool.clone(), None),
            (_, Some(pool)) => (Some(pool.clone()), Some(hold.revision)),
            (_, None) => return Answer::Yes(hold.vote()),
        };
        let explain = |pool| stock.explain_refusal(pool, &advice.narrow(lines).ok()?, &hold.holdings());
        let detail = advice.explain_choice(lines).or_else(|| explain(pool.as_ref()?));
        Answer::No(Refusal { revision, pool, reason: advice.objection(), detail })
    }

    /// The answer of an assigned or returned hold to a change.
    pub(super) fn remainder(&mut self, revision: u32, lines: &[Item]) -> Answer {
        Answer::Yes(self.hold_and_stock().0.remainder(revision, lines))
    }

    pub(super) fn assign(&mut self, order: &OrderId, outcome: Outcome) -> Step {
        let (hold, stock) = self.hold_and_stock();
        stock.assign(order, hold.grants());
        (hold.stage, hold.unmet) = (HoldStage::Assigned(hold.grants().into()), None);
        Step::changed(outcome).timer(Timer::Clear)
    }

    pub(super) fn release(&mut self, outcome: Outcome) -> Step {
        let (hold, stock) = self.hold_and_stock();
        stock.release(hold.grants());
        (hold.stage, hold.unmet) = (HoldStage::Released(None), None);
        Step::changed(outcome).timer(Timer::Clear)
    }

    /// Takes back a `portion` of each grant, and says whether the hold has changed.
    fn take_back(&mut self, mut portion: impl FnMut(&Grant) -> Portion, retire: bool, by: Returner) -> bool {
        let (hold, stock) = self.hold_and_stock();
        let mut grants = hold.grants().to_vec();
        for grant in &mut grants {
            stock.take_back(grant, &portion(grant), retire);
        }
        let is_back = grants.iter().all(Grant::is_back);
        let stage = if is_back { HoldStage::Returned(grants, by) } else { HoldStage::Assigned(grants) };
        !hold.is_pruned() && !hold.is_recalled() && core::mem::replace(&mut hold.stage, stage) != hold.stage
    }

    /// Takes back the `named` units, or all that the order still has, of one pool or of all. The coordinator must hear of it.
    pub(super) fn give_back(
        &mut self,
        pool: Option<&PoolName>,
        named: Option<&[UnitId]>,
        retire: bool,
        ask_at: Time,
    ) -> Step {
        let portion = |grant: &Grant| match named {
            _ if pool.is_some_and(|pool| pool != grant.pool()) => Portion::default(),
            Some(named) => Portion::new(grant.kept_units().filter(|unit| named.contains(unit)), 0),
            None => grant.kept(),
        };
        if !self.take_back(portion, retire, Returner::Client) {
            return Step::unchanged(Outcome::Duplicate);
        }
        self.hold_and_stock().0.unreported = true;
        Step::changed(Outcome::Returned).timer(Timer::Set(ask_at))
    }

    /// The coordinator takes back all, and so needs no notice.
    pub(super) fn recall(&mut self, outcome: Outcome) -> Step {
        match self.take_back(Grant::kept, false, Returner::Coordinator) {
            true => self.stop_reporting(outcome),
            false => Step::unchanged(Outcome::Duplicate),
        }
    }

    pub(super) fn stop_reporting(&mut self, outcome: Outcome) -> Step {
        self.hold_and_stock().0.unreported = false;
        Step::changed(outcome).timer(Timer::Clear)
    }

    pub(super) fn prune(&mut self) -> Step {
        let (hold, _) = self.hold_and_stock();
        hold.stage = match hold.stage {
            HoldStage::Returned(_, by) => HoldStage::PrunedReturned(by),
            HoldStage::Released(_) => HoldStage::PrunedReleased,
            _ => return Step::unchanged(Outcome::Duplicate),
        };
        (hold.revision, hold.participants, hold.reductions) = (0, Vec::new(), Vec::new());
        Step::changed(Outcome::Pruned)
    }

    /// Stores a hold that the backup lacks, or has at an earlier revision. An amount is taken even if its pool lacks it,
    /// which leaves a deficit.
    pub(super) fn take_over(&mut self, order: &OrderId, known: &Hold, ask_at: Time) -> Step {
        let own = self.hold.as_ref().map(Hold::holdings).unwrap_or_default();
        if !known.grants().iter().all(|grant| self.stock.has_room_for(grant, &own)) {
            return Step::unchanged(Outcome::Contradicted);
        }
        let old = self.hold.replace(known.clone());
        self.stock.exchange(order, old.as_ref().map_or(&[], Hold::grants), known.grants());
        if known.state() == HoldState::Held {
            return Step::changed(Outcome::Recovered).timer(Timer::Set(ask_at));
        }
        self.stock.assign(order, known.grants());
        Step::changed(Outcome::Recovered).timer(Timer::Clear)
    }

    /// Follows the commit that the `known` hold has had, and then what it has given back.
    pub(super) fn catch_up(&mut self, order: &OrderId, known: &Hold) -> Step {
        let is_held = self.hold.as_ref().map(Hold::state) == Some(HoldState::Held);
        let commit = if is_held { self.assign(order, Outcome::Recovered) } else { Step::unchanged(Outcome::Duplicate) };
        let rest = match self.hold.as_ref().map(Hold::state) {
            _ if known.is_recalled() => self.recall(Outcome::Recovered),
            Some(HoldState::Assigned) => self.keep_only(known.revision, known.holdings()),
            _ => return commit,
        };
        match (rest.changed, rest.timer) {
            (false, _) => commit,
            (true, Timer::Keep) => Step::changed(Outcome::Recovered).timer(commit.timer),
            (true, _) => rest,
        }
    }

    /// Frees a held unit that a forgotten change has dropped.
    pub(super) fn drop_unit(&mut self, order: &OrderId, pool: &PoolName, unit: &UnitId) -> Step {
        let (hold, stock) = self.hold_and_stock();
        let dropped = Holdings::from_iter([(pool, Portion::new([unit], 0))]);
        let grants: Vec<_> = hold.grants().iter().map(|grant| grant.without(&dropped)).collect();
        if grants == hold.grants() {
            return Step::unchanged(Outcome::Duplicate);
        }
        stock.exchange(order, hold.grants(), &grants);
        hold.stage = HoldStage::Held(grants);
        Step::changed(Outcome::Recovered)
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
