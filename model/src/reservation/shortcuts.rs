//! The turns that a driver's shortcuts add: those on a row that it only remembers, and those whose write waits and is lost.
//!
//! A commit that rests on an earlier row is refused, and its turn starts again, as it does after a rival's commit. So only
//! what is told without a commit is new.

use inlockstep_protocol::Time;
use inlockstep_protocol::reservation::{Hold, coordinator, participant};

use super::{Inventory, Message, OrderRow, Reservation, Route, Row, To};
use crate::Claim;
use crate::contracts::{FRUGAL, first};
use crate::system::Machines;
use crate::system::machines::{Breach, Party, Reaction};
use crate::variant::{Lapse, stepped};

pub(super) const UP_TO_DATE: Claim =
    Claim::safety("up-to-date", "nobody is answered from a row that another instance has changed since it was read");

/// A row that an instance may have in memory, and the shortcuts that the rules allow a turn on it.
struct Recollection {
    known: Row,
    rests_on_memory: bool,
    is_ahead: bool,
    /// Whether the coordinator only counts a yes, for which the rules should allow both.
    is_vote: bool,
}

impl Recollection {
    fn waste(&self) -> Option<Breach> {
        let faults = [
            (!self.is_ahead, "the next participant is asked only after a commit that promises nothing"),
            (!self.rests_on_memory, "a row is read again, although its commit would check it"),
        ];
        first(FRUGAL, faults).filter(|_| self.is_vote)
    }
}

impl Reservation {
    /// What an instance may remember of a row after a turn.
    pub(super) fn remembered<S: Clone + PartialEq>(&self, earlier: &[S], before: &S, after: &S) -> Vec<S> {
        let is_new = self.bounds.shortcuts && before != after && !earlier.contains(before);
        earlier.iter().chain(is_new.then_some(before)).cloned().collect()
    }

    pub(super) fn shortcuts(&self, now: Time, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let is_on = self.bounds.shortcuts && message.route == Route::Pinned;
        let Some(order) = message.order.filter(|_| is_on) else { return Vec::new() };
        let recollections = match (row, message.to.clone()) {
            (Row::Order(row), To::Coordinator(signal)) => {
                self.recall_order(row, &coordinator::Input { order: self.orders[order].clone(), now, signal })
            }
            (Row::Site(row), To::Site(site, signal)) => {
                self.recall_hold(site, row, order, &participant::Input { now, signal })
            }
            (Row::Order(_), To::Site(..)) | (Row::Site(_), To::Coordinator(_)) => {
                unreachable!("a message has one slot")
            }
        };
        let uncommitted = |Recollection { known, is_ahead, rests_on_memory, .. }: &Recollection| {
            let reaction = self.react_at(now, known, message);
            let is_unchecked = !reaction.changed && (*rests_on_memory || self.variant.has(Lapse::TrustsMemory));
            // What a timer sends from an earlier row is only late.
            let is_wrong = is_unchecked
                && self.address(message).from != Party::Timer
                && reaction.sends != self.react_at(now, row, message).sends;
            if !is_ahead && (!is_wrong || reaction.sends.is_empty()) {
                return None;
            }
            let fact = format!("an answer about order {} comes from a row that is out of date", self.orders[order]);
            let breach = is_wrong.then_some(Breach { property: UP_TO_DATE.name, fact });
            Some(Reaction { row: row.clone(), changed: false, flawed: is_wrong || reaction.flawed, breach, ..reaction })
        };
        let waste = recollections.iter().filter(|_| self.bounds.contracts).find_map(Recollection::waste);
        let wasteful = waste.map(|breach| Reaction { breach: Some(breach), ..self.react_at(now, row, message) });
        recollections.iter().filter_map(uncommitted).chain(wasteful).collect()
    }

    /// The current row is among them, since its turn may send ahead of a write that is then lost.
    fn recall_order(&self, row: &OrderRow, input: &coordinator::Input) -> Vec<Recollection> {
        let recall = |stored: &coordinator::State| {
            let turn = stepped(&self.coordinator, self.variant.coordinator.as_ref(), stored, input);
            Recollection {
                known: Row::Order(OrderRow { stored: stored.clone(), ..row.clone() }),
                rests_on_memory: turn.may_rest_on_memory(),
                is_vote: *turn.outcome() == coordinator::Outcome::Voted,
                is_ahead: turn.ahead().is_some(),
            }
        };
        row.earlier.iter().chain([&row.stored]).map(recall).collect()
    }

    fn recall_hold(&self, site: usize, row: &Inventory, order: usize, input: &participant::Input) -> Vec<Recollection> {
        let recall = |hold: &Option<Hold>| {
            let mut known = row.clone();
            known.holds[order].stored.clone_from(hold);
            let state = participant::State { hold: hold.clone(), stock: row.stock.clone(), ..<_>::default() };
            let turn = stepped(&self.sites[site].participant, self.variant.participant.as_ref(), &state, input);
            let rests_on_memory = turn.may_rest_on_memory();
            Recollection { known: Row::Site(known), rests_on_memory, is_vote: false, is_ahead: false }
        };
        row.holds[order].earlier.iter().map(recall).collect()
    }
}
