//! The owner's dealings with its stream: which events the relay publishes and marks, and when a stream is purged.

use core::time::Duration;

use crate::{DatabaseId, Time};

/// What the relay hears of one publish.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Heard {
    /// The broker has stored the event.
    Stored,
    /// An error, or nothing in time. The event may be stored or not.
    Unknown,
}

/// Whether an event leaves the outbox. Each is marked on its own, since a pipeline can fail in the middle.
pub fn marks(heard: Heard) -> bool {
    heard == Heard::Stored
}

/// One pass over the outbox, from its start. No cursor outlives it, so a row that commits late cannot be passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sweep {
    /// It leaves out the events that were written after this time,
    pub fresh_after: Time,
    /// up to this one. Later ones are swept, or a clock that was set back would strand them.
    pub fresh_until: Time,
}

impl Sweep {
    /// An event younger than this is taken to be on its way already, straight from its turn.
    pub const GRACE: Duration = Duration::from_secs(1);

    /// The first sweep after a start, when nothing is on its way.
    pub const ALL: Self = Self { fresh_after: Time::MAX, fresh_until: Time::MAX };

    /// A later sweep.
    pub fn at(now: Time) -> Self {
        Self { fresh_after: Time(now.0.saturating_sub(Self::GRACE.as_millis() as u64)), fresh_until: now + Self::GRACE }
    }

    /// Whether it publishes an event that was `written` then.
    pub fn takes(self, written: Time) -> bool {
        written <= self.fresh_after || written > self.fresh_until
    }
}

/// Whether an owner on its `own` database purges a stream that was made for the database `keeper`, and keeps it from
/// then on. It does so on the word of a replica that `expects` it, and never by itself: it may be the stray.
pub fn takes_over(own: &DatabaseId, keeper: &DatabaseId, expects: Option<&DatabaseId>) -> bool {
    keeper != own && expects == Some(own)
}
