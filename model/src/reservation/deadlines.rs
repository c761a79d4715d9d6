//! The model's clock, and the property that only a step's own reading of it can break.

use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::reservation::coordinator::{Input, Signal, State};
use inlockstep_protocol::reservation::{AbortCode, Answer, Stage};

use crate::Claim;
use crate::bounds::ReservationBounds;
use crate::contracts::first;
use crate::system::machines::Breach;

/// How long an order may stay undecided when it is placed, and how much time an extension asks for.
pub(super) const TTL: Duration = Duration::from_secs(30);

/// When every order is placed.
pub(super) const EARLY: Time = Time(1_000_000);
/// In time for an extension, which then reaches past [`LATE`]. A yes that lapses does so then.
pub(super) const IN_TIME: Time = Time(EARLY.0 + 20_000);
/// Every order's first deadline.
pub(crate) const LATE: Time = Time(EARLY.0 + TTL.as_millis() as u64);
/// Past every deadline that an extension can give.
const LAST: Time = Time(EARLY.0 + 100_000);

pub(crate) const TIMELY: Claim = Claim::safety(
    "timely",
    "an undecided order expires at its deadline and not before, an extension in time only moves that later, and no yes lapses before it",
);

/// Any turn may see any of these readings: clocks need not agree, nor go forward.
pub(super) fn readings(bounds: &ReservationBounds) -> &'static [Time] {
    match (bounds.deadlines, bounds.is_timed()) {
        (false, _) => &[EARLY],
        (true, false) => &[EARLY, LATE],
        (true, true) => &[EARLY, IN_TIME, LATE, LAST],
    }
}

pub(super) fn timely(before: &State, input: &Input, after: &State) -> Option<Breach> {
    let (old, new) = (before.as_ref()?.live()?, after.as_ref()?.live()?);
    let is_open = old.stage.standing().decision().is_none() && !matches!(old.stage, Stage::Doubtful { .. });
    let is_overdue = is_open && input.now >= old.expires_at;
    let expires = old.stage.reason().is_none() && new.stage.reason().is_some_and(|it| it.code == AbortCode::Expired);
    let asked_for = match input.signal {
        Signal::Extend(ttl) if is_open && !is_overdue => input.now + ttl,
        _ => old.expires_at,
    };
    let lapses_at = new.parts.iter().filter_map(|part| part.valid_until).min().unwrap_or(Time::MAX);
    let has_lapsed =
        matches!(&input.signal, Signal::Reply(_, Answer::Yes(it)) if it.valid_until.is_some_and(|it| it <= input.now));
    let is_counted =
        old.lines().map(|it| it.granted.len()).sum::<usize>() < new.lines().map(|it| it.granted.len()).sum();
    // Recovery tells what happened earlier, and a silence or an erasure decides nothing.
    let goes_on = old != new
        && !expires
        && !matches!(input.signal, Signal::Recover(_) | Signal::Silence(_) | Signal::EraseQuotes(_));
    let faults = [
        (is_overdue && goes_on, "goes on although its deadline has passed"),
        (expires && !is_overdue && !has_lapsed, "expires before its deadline"),
        (has_lapsed && is_counted, "counts a yes that has lapsed"),
        (new.expires_at != asked_for.max(old.expires_at).min(lapses_at), "gets a deadline that nobody has asked for"),
    ];
    let breach = first(TIMELY, faults)?;
    Some(Breach { fact: format!("order {} {}", input.order, breach.fact), ..breach })
}
