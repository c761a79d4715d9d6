//! What may be forgotten of an order: a finished one shrinks, and its id stays.
//!
//! A participant that forgot a released order would let a late reserve hold units. One that remembered an order which
//! the coordinator had forgotten would answer a new order of that id with the old units. No time limit settles this,
//! since a message can be later than any limit. So each side keeps a tombstone, which answers as the whole did.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::counted::HoldRemarks;
use super::order_book::{Outcome, Signal, State, Step};
use super::{Extras, HoldState, Order, Phase, Placement, Quote, Remarks, Terms};
use super::{coordinator, participant, stock_book};
use crate::replication::{Fingerprint, Version};
use crate::{Json, Name, Time};

/// What a pruned order has in place of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Tombstone {
    /// Their hash. There is none if they were never known, and any terms then pass for them.
    pub terms: Option<Fingerprint>,
}

impl Tombstone {
    /// The tombstone with this hash.
    pub const fn new(terms: Option<Fingerprint>) -> Self {
        Self { terms }
    }

    /// The order that a tombstone stands for: its phase, and nothing else.
    pub const fn order(phase: Phase) -> Order {
        Order { placement: None, phase, reason: None, parts: Vec::new(), created_at: Time(0), expires_at: Time(0) }
    }

    pub(super) fn is_of(self, terms: &Terms, extras: &Extras) -> bool {
        self.terms.is_none_or(|own| own == fingerprint(terms, extras))
    }
}

/// Terms that mean the same have the same hash. It is stored, so this text is a part of the format.
fn fingerprint(terms: &Terms, extras: &Extras) -> Fingerprint {
    Fingerprint::of(
        &serde_json::to_vec(&(terms.sorted(), extras.sorted(terms))).expect("these have only text for keys"),
    )
}

/// The order that a request to prune or erase can act on, or else that request's step.
fn finished<'a>(order: &'a mut Option<Order>, remarks: &Remarks) -> Result<&'a mut Order, Step> {
    use coordinator::Outcome::{Duplicate, TooEarly, Unknown};

    let refusal = match order {
        None => Unknown,
        Some(_) if remarks.pruned.is_some() => Duplicate,
        Some(order) if order.phase.is_final() && !remarks.is_returning() => return Ok(order),
        Some(_) => TooEarly,
    };
    Err(Step::unchanged(Outcome::Basic(refusal)))
}

pub(super) fn prune_order(State { order, remarks }: &mut State) -> Step {
    let order = match finished(order, remarks) {
        Ok(order) => order,
        Err(refusal) => return refusal,
    };
    let known = order.placement.as_ref().filter(|_| !remarks.rebuilt);
    let pruned = Some(Tombstone::new(known.map(|placement| fingerprint(&placement.terms, &remarks.extras))));
    let Remarks { overruled, erased, .. } = *remarks;
    *remarks = Remarks { pruned, overruled, erased, unreturned: remarks.unreturned.take(), ..Remarks::default() };
    *order = Tombstone::order(order.phase);
    Step::changed(Outcome::Pruned)
}

/// A hold that still has units or amounts stays whole.
pub(super) fn prune_hold(state: &mut stock_book::State) -> stock_book::Step {
    use participant::Outcome::{Duplicate, Unknown, WrongState};

    let refusal = match &mut state.basic.hold {
        None => Unknown,
        Some(_) if state.remarks.pruned => Duplicate,
        Some(hold) if matches!(hold.state, HoldState::Held | HoldState::Assigned) => WrongState,
        Some(hold) => {
            (hold.grants, hold.refused) = (Vec::new(), None);
            state.remarks = HoldRemarks { pruned: true, recalled: state.remarks.recalled, ..HoldRemarks::default() };
            return stock_book::Step::changed(stock_book::Outcome::Pruned);
        }
    };
    stock_book::Step::unchanged(stock_book::Outcome::Basic(refusal))
}

/// The order without the parts of those participants that have pruned their holds, and can no longer be compared.
pub fn comparable(order: &Order, has_pruned: impl Fn(&Name) -> bool) -> Order {
    let parts = order.parts.iter().filter(|part| !has_pruned(&part.participant)).cloned().collect();
    Order { parts, ..order.clone() }
}

pub(super) fn erase_order(State { order, remarks }: &mut State) -> Step {
    let order = match finished(order, remarks) {
        Ok(_) if remarks.erased => return Step::unchanged(Outcome::Basic(coordinator::Outcome::Duplicate)),
        Ok(order) => order,
        Err(refusal) => return refusal,
    };
    order.placement.iter_mut().for_each(erase_placement);
    remarks.extras = remarks.extras.without_data();
    remarks.answers.clear();
    (remarks.detail, remarks.erased) = (None, true);
    Step::changed(Outcome::Erased)
}

fn erase_placement(placement: &mut Arc<Placement>) {
    let placement = Arc::make_mut(placement);
    placement.terms.metadata = None;
    erase_quotes(placement, |_, _| true);
}

/// Takes from an input of an erased order's journal what the erasure takes from the order. The journal then leads to
/// the same outcomes, and to the same erased order.
pub fn erase_signal(signal: &mut Signal) {
    signal.placement_mut().into_iter().for_each(erase_placement);
    match signal {
        Signal::PlaceWith(_, extras) => *extras = extras.without_data(),
        Signal::ReplyWith(_, _, note) => {
            (note.data, note.detail) = (None, None);
            note.reason.iter_mut().for_each(String::clear);
        }
        _ => {}
    }
}

/// Puts `null` in the place of each quoted value that `is_erased`. Says whether there was one.
pub fn erase_quotes(placement: &mut Placement, mut is_erased: impl FnMut(&Quote, Version) -> bool) -> bool {
    let null: Json = "null".parse().expect("this is JSON");
    let quotes = placement.terms.lines.iter().filter_map(|line| line.quote.as_ref());
    let mut changed = false;
    for (quote, (version, value)) in quotes.zip(&mut placement.stamps) {
        if *value != null && is_erased(quote, *version) {
            (*value, changed) = (null.clone(), true);
        }
    }
    changed
}
