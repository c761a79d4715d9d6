//! What a driver makes of its conflicts with other instances. No rule depends on it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use crate::store::Table;

/// For this long after a conflict, batches take the journal's lock before they load. Instances that work on the same rows
/// then queue, and do not spoil each other's batches. It costs PostgreSQL two more round trips, so it does not last.
const QUEUE_FOR: Duration = Duration::from_secs(1);

/// A wrong memory costs a commit, and puts an error into PostgreSQL's log. So the driver goes without for a while, and for
/// twice as long each time that it soon happens again.
const SHORTEST_DOUBT: Duration = Duration::from_millis(250);
const LONGEST_DOUBT: Duration = Duration::from_secs(64);

#[derive(Default)]
pub(crate) struct Rivalry {
    /// The journal of the last commit that another instance has spoilt, and when that was.
    conflict: Option<(&'static Table, Instant)>,
    /// When its memory was last wrong, and for how long it is doubted.
    doubt: Option<(Instant, Duration)>,
    /// Notified at each conflict.
    pub(super) alarm: Arc<Notify>,
}

impl Rivalry {
    pub(super) fn note_conflict(&mut self, journal: &'static Table) {
        self.conflict = Some((journal, Instant::now()));
        self.alarm.notify_one();
    }

    pub(super) fn note_wrong_memory(&mut self) {
        let again = self.doubt.filter(|(since, lasts)| since.elapsed() < *lasts * 3);
        self.doubt = Some((Instant::now(), again.map_or(SHORTEST_DOUBT, |(_, lasts)| LONGEST_DOUBT.min(lasts * 2))));
    }

    /// The journal for whose lock this instance queues with others, if it does.
    pub(super) fn contended_journal(&self) -> Option<&'static Table> {
        self.conflict.filter(|(_, at)| at.elapsed() < QUEUE_FOR).map(|(journal, _)| journal)
    }

    pub(super) fn trusts_memory(&self) -> bool {
        self.doubt.is_none_or(|(since, lasts)| since.elapsed() >= lasts)
    }
}
