//! The turns that a driver's shortcuts add: those on a row that it only remembers, and those whose write waits and is lost.
//!
//! A commit that rests on an earlier row is refused, and its turn starts again, as it does after a rival's commit. So only
//! what is told without a commit is new.

use inlockstep_protocol::Time;
use inlockstep_protocol::reservation::{coordinator, participant};

use super::{Message, OrderRow, Reservation, Route, Row, To};
use crate::Claim;
use crate::contracts::{FRUGAL, first};
use crate::system::Machines;
use crate::system::machines::{Breach, Party, Reaction};
use crate::variant::{Lapse, stepped};

pub(super) const UP_TO_DATE: Claim =
    Claim::safety("up-to-date", "nobody is answered from a row that another instance has changed since it was read");

impl Reservation {
    /// What an instance may remember of a row after a turn.
    pub(super) fn remembered<S: Clone + PartialEq>(&self, earlier: &[S], before: &S, after: &S) -> Vec<S> {
        let is_new = self.bounds.shortcuts && before != after && !earlier.contains(before);
        earlier.iter().chain(is_new.then_some(before)).cloned().collect()
    }

    pub(super) fn shortcuts(&self, now: Time, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let is_on = self.bounds.shortcuts && message.route == Route::Pinned;
        let Some(order) = message.order.filter(|_| is_on) else { return Vec::new() };
        let (mut reactions, mut waste) = (Vec::new(), None);
        let mut react_on = |known: Row, is_ahead: bool, rests_on_memory: bool| {
            let reaction = self.react_at(now, &known, message);
            let is_unchecked = !reaction.changed && (rests_on_memory || self.variant.has(Lapse::TrustsMemory));
            // What a timer sends from an earlier row is only late.
            let is_wrong = is_unchecked
                && self.address(message).from != Party::Timer
                && reaction.sends != self.react_at(now, row, message).sends;
            if is_ahead || (is_wrong && !reaction.sends.is_empty()) {
                let fact = format!("an answer about order {} comes from a row that is out of date", self.orders[order]);
                let breach = is_wrong.then_some(Breach { property: UP_TO_DATE.name, fact });
                let flawed = is_wrong || reaction.flawed;
                reactions.push(Reaction { row: row.clone(), changed: false, flawed, breach, ..reaction });
            }
        };
        match (row, message.to.clone()) {
            (Row::Order(current), To::Coordinator(signal)) => {
                let input = coordinator::Input { order: self.orders[order].clone(), now, signal };
                for stored in current.earlier.iter().chain([&current.stored]) {
                    let turn = stepped(&self.coordinator, self.variant.coordinator.as_ref(), stored, &input);
                    let (rests, known) =
                        (turn.may_rest_on_memory(), OrderRow { stored: stored.clone(), ..current.clone() });
                    let is_vote = *turn.outcome() == coordinator::Outcome::Voted;
                    let is_ahead = turn.ahead().is_some();
                    waste = waste.or(first(
                        FRUGAL,
                        [
                            (
                                is_vote && !is_ahead,
                                "the next participant is asked only after a commit that promises nothing",
                            ),
                            (is_vote && !rests, "a row is read again, although its commit would check it"),
                        ],
                    ));
                    react_on(Row::Order(known), is_ahead, rests);
                }
            }
            (Row::Site(current), To::Site(site, signal)) => {
                let (machine, input) = (&self.sites[site].participant, participant::Input { now, signal });
                for hold in &current.holds[order].earlier {
                    let mut known = current.clone();
                    known.holds[order].stored.clone_from(hold);
                    let state = participant::State { hold: hold.clone(), stock: known.stock.clone(), ..<_>::default() };
                    let rests =
                        stepped(machine, self.variant.participant.as_ref(), &state, &input).may_rest_on_memory();
                    react_on(Row::Site(known), false, rests);
                }
            }
            (Row::Order(_), To::Site(..)) | (Row::Site(_), To::Coordinator(_)) => {
                unreachable!("a message has one slot")
            }
        }
        if self.bounds.contracts && waste.is_some() {
            reactions.push(Reaction { breach: waste, ..self.react_at(now, row, message) });
        }
        reactions
    }
}
