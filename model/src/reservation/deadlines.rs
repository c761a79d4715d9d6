//! The model's clock, and the property that only a step's own reading of it can break.

use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::reservation::{Reason, order_book};

use crate::Claim;
use crate::bounds::ReservationBounds;
use crate::contracts::first;
use crate::system::machines::Breach;

/// How long an order may stay undecided when it is placed, and how much time an extension asks for.
pub(super) const TTL: Duration = Duration::from_secs(30);

/// When every order is placed.
pub(super) const EARLY: Time = Time(1_000_000);
/// In time for an extension, which then reaches past [`LATE`].
const IN_TIME: Time = Time(EARLY.0 + 20_000);
/// Every order's first deadline.
pub(crate) const LATE: Time = Time(EARLY.0 + TTL.as_millis() as u64);
/// Past every deadline that an extension can give.
const LAST: Time = Time(EARLY.0 + 100_000);

pub(crate) const TIMELY: Claim = Claim::safety(
    "timely",
    "an undecided order expires at its deadline and not before, and an extension in time only moves that later",
);

/// Any turn may see any of these readings: clocks need not agree, nor go forward.
pub(super) fn readings(bounds: &ReservationBounds) -> &'static [Time] {
    match (bounds.deadlines, bounds.extends) {
        (false, _) => &[EARLY],
        (true, false) => &[EARLY, LATE],
        (true, true) => &[EARLY, IN_TIME, LATE, LAST],
    }
}

pub(super) fn timely(
    before: &order_book::State,
    input: &order_book::Input,
    after: &order_book::State,
) -> Option<Breach> {
    let is_open = |state: &order_book::State| {
        !state.remarks.doubtful && state.order.iter().any(|order| order.phase.decision().is_none())
    };
    let (old, new) = (before.order.as_ref()?, after.order.as_ref()?);
    let is_overdue = is_open(before) && input.now >= old.expires_at;
    let expires = old.reason.is_none() && new.reason == Some(Reason::Expired);
    let asked_for = match input.signal {
        order_book::Signal::Extend(ttl) if is_open(before) && !is_overdue => input.now + ttl,
        _ => old.expires_at,
    };
    // Recovery tells what happened earlier.
    let goes_on = old != new && !expires && !matches!(input.signal, order_book::Signal::Recover(_));
    let faults = [
        (is_overdue && goes_on, "goes on although its deadline has passed"),
        (expires && !is_overdue, "expires before its deadline"),
        (new.expires_at != asked_for.max(old.expires_at), "gets a deadline that nobody has asked for"),
    ];
    let breach = first(TIMELY, faults)?;
    Some(Breach { fact: format!("order {} {}", input.order, breach.fact), ..breach })
}
