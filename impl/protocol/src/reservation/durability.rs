//! Which commits must be on disk before anyone hears of them.
//!
//! A power cut takes a tail of the commits that were not synced. That is harmless for a turn that only notes an answer:
//! the order's timer is still armed in the state before it, so the request is sent again, and a participant answers a
//! repeat as it did the first time. Everything that a participant stores is a promise, and is synced.

use super::coordinator::Outcome::{Acknowledged, Finished, Resent, Voted};
use super::order_book::Outcome;

/// The coordinator's turns that resending redoes: a vote that is not the last, an answer to the decision, and the resend.
const REDONE: [Outcome; 4] =
    [Outcome::Basic(Voted), Outcome::Basic(Acknowledged), Outcome::Basic(Finished), Outcome::Basic(Resent)];

/// Whether a coordinator's turn with this outcome must be synced, if it changes its order.
pub fn must_sync(outcome: Outcome) -> bool {
    !REDONE.contains(&outcome)
}
