//! What the participants' stores say of an order, for a coordinator that may have forgotten it.

use alloc::collections::BTreeSet;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::change::{Amendment, Change, Fate};
use super::hold::HoldState::{Assigned, Released};
use super::hold::{Hold, HoldStage};
use super::holdings::Reduction;
use super::message::{Decision, Item};
use super::order::Order;
use super::stage::{AbortCode, AbortReason, Standing};
use super::stock::Grant;
use super::terms::{Confirm, Line, Placement, Terms};
use super::want::Want;
use crate::{Name, Time, UnitId};

/// The holds of one order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Evidence {
    /// Each hold with its participant, in reserving order.
    pub holds: Vec<(Name, Hold)>,
    /// The participants that have no store to read.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unread: BTreeSet<Name>,
    /// When the last of the holds was made, which stands for the time of an order that was forgotten.
    pub since: Time,
}

impl Evidence {
    /// The decision that some hold has followed. Beside an assigned hold, a released one is a contradiction, which its
    /// participant's answer will show.
    pub(super) fn decision(&self) -> Option<Decision> {
        let is_followed = |decision: &Decision| self.holds.iter().any(|(_, hold)| hold.decision() == Some(*decision));
        [Decision::Commit, Decision::Abort].into_iter().find(is_followed)
    }

    pub(super) fn hold_at(&self, participant: &Name) -> Option<&Hold> {
        self.holds.iter().find(|(name, _)| name == participant).map(|(_, hold)| hold)
    }

    /// The order's participants, in reserving order: those that its holds name, and those that have the holds.
    pub(super) fn participants(&self) -> Vec<Name> {
        let named = self.holds.iter().flat_map(|(_, hold)| &hold.participants);
        let mut seen = BTreeSet::new();
        named.chain(self.holds.iter().map(|(name, _)| name)).filter(|name| seen.insert(*name)).cloned().collect()
    }

    /// Whether a participant that the holds name has a store, and no hold there.
    pub(super) fn lacks_a_hold(&self) -> bool {
        self.participants().iter().any(|name| !self.unread.contains(name) && self.hold_at(name).is_none())
    }

    /// The participants that cannot follow an order's decision: to a commit those without its hold, and to an abort those
    /// that have assigned it.
    pub fn contradicting(&self, order: &Order) -> BTreeSet<Name> {
        let state = |name: &Name| self.hold_at(name).map(Hold::state);
        let lacks_it = |name: &&Name| !self.unread.contains(*name) && matches!(state(name), None | Some(Released));
        let has_it = |name: &&Name| state(name) == Some(Assigned);
        match order.stage.standing() {
            _ if order.overruled => BTreeSet::new(),
            Standing::Committing | Standing::Committed => order.participants().filter(lacks_it).cloned().collect(),
            Standing::Aborting | Standing::Aborted => {
                let holders = self.holds.iter().map(|(name, _)| name);
                holders.filter(has_it).cloned().collect()
            }
            _ => BTreeSet::new(),
        }
    }

    pub(super) fn abort_reason(&self) -> AbortReason {
        let refusal =
            |(name, hold): &(Name, Hold)| Some(AbortCode::SoldOut.at(name, Some(hold.lacked()?.clone()), None));
        self.holds.iter().find_map(refusal).unwrap_or(AbortCode::Recovered.alone())
    }

    /// The order, as far as its holds tell of it. A released hold has lost its lines, so an aborted order has none.
    pub(super) fn rebuild(&self) -> Order {
        let route = self.participants();
        let mut order = Order::new(None, &route, self.since, self.since);
        if self.decision() != Some(Decision::Abort) {
            let lines = self.holds.iter().flat_map(|(name, hold)| hold.grants().iter().map(|it| line_of(name, it)));
            let terms = Terms { lines: lines.collect(), ..Terms::default() };
            // Holds that name no participants leave open which of the unread ones had a line.
            let is_open = self.holds.iter().all(|(_, hold)| hold.participants.is_empty());
            let missing = route.iter().filter(|name| self.hold_at(name).is_none());
            order.rebuilt_without = Some(missing.chain(self.unread.iter().filter(|_| is_open)).cloned().collect());
            order.placement = Some(Arc::new(Placement { terms, route, ttl: Duration::ZERO, stamps: Vec::new() }));
            self.holds.iter().for_each(|(name, hold)| order.join(name).units = Some(hold.vote().units));
        }
        order
    }

    /// The holds that tell what their order has: all but released ones. A pruned one tells that it has nothing.
    fn telling(&self) -> impl Iterator<Item = &(Name, Hold)> {
        self.holds.iter().filter(|(_, hold)| hold.state() != Released)
    }

    /// Makes an order that the backup has as undecided have just what its holds have. One that can be held may also have
    /// changed where there is no store to read.
    pub(super) fn mend_lines(&self, order: &mut Order) {
        order.changes.close(Fate::Lost);
        for (name, hold) in &self.holds {
            let first_vote = if hold.revision == 0 { hold.vote().units } else { first_units(hold, &order.items(name)) };
            let part = order.join(name);
            part.is_emptied = matches!(hold.stage, HoldStage::PrunedReturned(_)) && part.units.is_none();
            part.units.get_or_insert(first_vote);
        }
        self.participants().iter().for_each(|name| _ = order.join(name));
        let can_be_held = order.placement.as_ref().is_some_and(|it| it.terms.confirm == Confirm::Manual);
        order
            .parts
            .iter_mut()
            .for_each(|part| part.is_doubted |= can_be_held && self.unread.contains(&part.participant));
        self.mend_removals(order);
        let has_changed = order.changes.revision > 0;
        self.mend_additions(order, |_| has_changed);
    }

    /// Makes new lines of what the holds that `may_have_grown` have beyond an order's lines.
    pub(super) fn mend_additions(&self, order: &mut Order, may_have_grown: impl Fn(&Hold) -> bool) {
        let mut add = Vec::new();
        for (name, hold) in self.telling().filter(|(_, hold)| may_have_grown(hold)) {
            let mut rest = hold.holdings();
            order.reduce(name, &mut rest);
            for (pool, portion) in rest.0.into_iter().filter(|(_, portion)| !portion.is_empty()) {
                let units = Vec::from_iter(portion.units);
                order.join(name).units.get_or_insert_default().push(units.clone());
                let want = if units.is_empty() { Want::Amount(portion.amount) } else { Want::Named(units) };
                add.push(Line::wanting(name.clone(), pool, want));
            }
        }
        if !add.is_empty() {
            let change = Arc::new(Change { add, remove: Vec::new() });
            order.changes.list.push(Amendment { id: None, change, stamps: Vec::new(), fate: Fate::Made });
        }
    }

    /// Makes an order give up what its holds no longer have, and go on from their revisions.
    pub(super) fn mend_removals(&self, order: &mut Order) {
        for (name, hold) in self.telling().filter(|(_, hold)| !hold.is_as_reserved()) {
            order.reduce(name, &mut hold.holdings());
            order.changes.revision = order.changes.revision.max(hold.revision);
            hold.reductions.iter().for_each(|reduction| self.remember(order, reduction));
        }
    }

    /// Makes an order know the id of a change that it has forgotten. That is made if each hold that it takes from has had it.
    fn remember(&self, order: &mut Order, reduction @ Reduction { id, at }: &Reduction) {
        if order.changes.find(id).is_none() {
            let has_had_it = |name: &Name| self.hold_at(name).is_some_and(|hold| hold.reductions.contains(reduction));
            let fate = if at.iter().all(has_had_it) { Fate::Made } else { Fate::Lost };
            order.changes.list.push(Amendment {
                id: Some(id.clone()),
                change: Arc::default(),
                stamps: Vec::new(),
                fate,
            });
        }
    }
}

/// What is left in a changed hold of the units that it gave these `lines`. A line that named none gets the first.
fn first_units(hold: &Hold, lines: &[Item]) -> Vec<Vec<UnitId>> {
    let mut taken: BTreeSet<_> =
        lines.iter().flat_map(|it| it.want.named().iter().map(|unit| (&it.pool, unit))).collect();
    let units = lines.iter().map(|Item { pool, want, .. }| {
        let Want::Any(quantity) = want else { return want.named().into() };
        let granted = hold.grants().iter().filter(|grant| grant.pool() == pool).flat_map(Grant::units);
        granted.filter(|unit| taken.insert((pool, unit))).take(*quantity as usize).cloned().collect()
    });
    units.collect()
}

fn line_of(participant: &Name, grant: &Grant) -> Line {
    let want = match grant {
        Grant::Units { units, .. } => Want::Any(units.len() as u32),
        Grant::Amount { amount, .. } => Want::Amount(*amount),
    };
    Line::wanting(participant.clone(), grant.pool().clone(), want)
}
