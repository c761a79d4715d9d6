//! Timers are a `due` column. Any instance fires any of them, so none dies with the instance that set it.
//!
//! A scan walks the timers in the order in which they come due, and follows the clock from there. One that it has held
//! back keeps its place in the table, and costs nothing until the next scan.

use std::time::Duration;

use inlockstep_protocol::{OrderId, Time};
use itertools::Itertools;
use tokio::time::Instant;

use super::pacing::{DueTimer, Pacing};
use crate::clock::{self, Reading};
use crate::context::Context;
use crate::driver::{Queue, Role};
use crate::failure_log::FailureLog;
use crate::store::{Connection, Result, StoreError};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A new scan finds what the last one has passed, such as a timer that was set by an instance whose clock is behind.
const SCAN_EVERY: Duration = Duration::from_secs(10);
const PAGE: usize = 512;

/// A place among the timers, which are sorted by when they are due and then by their order.
pub(crate) type Place = (Time, String);

/// A role's timers.
pub(super) struct Timers<R: Role> {
    /// Finds up to so many timers past a place that are due by a time.
    pub(super) due: fn(&mut Connection, &Place, Time, usize) -> Result<Vec<DueTimer>>,
    /// Finds up to so many orders whose next repeat is set for after a time.
    pub(super) repeating_after: fn(&mut Connection, Time, usize) -> Result<Vec<OrderId>>,
    /// No rule sets a repeat further ahead than this. One that lies further ahead was set before the clock went back.
    pub(super) longest_pause: Duration,
    pub(super) input: fn(OrderId, Time) -> R::Job,
}

struct Scan {
    started: Instant,
    passed: Place,
    may_find_stranded: bool,
}

impl Scan {
    fn new() -> Self {
        Self { started: Instant::now(), passed: Place::default(), may_find_stranded: true }
    }
}

impl<R: Role> Timers<R> {
    pub(super) async fn run(self, context: Context, queue: Queue<R>) {
        let mut firing = FailureLog::new(&context.health, None);
        let mut hearing = FailureLog::new(&context.health, None);
        let mut pacing = Pacing::new(context.answers.clone());
        let mut scan = Scan::new();
        let mut clocks = Reading::first();
        loop {
            let is_peer_back = pacing.take_answers();
            let has_jumped = clocks.renew().is_some();
            if is_peer_back || has_jumped || scan.started.elapsed() >= SCAN_EVERY {
                pacing.start_scan();
                scan = Scan::new();
            }
            let fired = self.fire(&context, &queue, &mut scan, &mut pacing).await;
            let goes_back = match fired {
                // Going back to an unreadable row would starve the timers after it.
                Ok(true) | Err(StoreError::Corrupt(_)) => false,
                Ok(false) => !pacing.holds_any_back(),
                Err(_) => true,
            };
            if goes_back {
                scan.passed = Place::default();
            }
            let has_more = firing.note("fire timers", fired);
            let silent = pacing.silent().join(", ");
            hearing
                .note("get answers", if silent.is_empty() { Ok(()) } else { Err(format!("no answer from {silent}")) });
            if has_more != Some(true) {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }

    /// Fires the next page of timers, and says whether more are due.
    async fn fire(&self, context: &Context, queue: &Queue<R>, scan: &mut Scan, pacing: &mut Pacing) -> Result<bool> {
        let now = clock::now();
        let mut orders = pacing.released(now, PAGE);
        let mut has_more = orders.len() >= PAGE;

        let (due, passed) = (self.due, scan.passed.clone());
        let timers = context.store.read(move |connection| due(connection, &passed, now, PAGE)).await?;
        has_more |= timers.len() == PAGE;
        for timer in timers {
            scan.passed = (timer.due, timer.order.to_string());
            orders.extend(pacing.admit(timer, now, now + SCAN_EVERY));
        }

        if scan.may_find_stranded {
            // The margin leaves alone the timers of an instance whose clock is a little ahead.
            let (repeating_after, horizon) = (self.repeating_after, now + self.longest_pause + SCAN_EVERY);
            let stranded = context.store.read(move |connection| repeating_after(connection, horizon, PAGE)).await?;
            if !stranded.is_empty() {
                context
                    .health
                    .warn("timers lay too far ahead, and were fired; has the clock been set back?".to_owned());
            }
            scan.may_find_stranded = stranded.len() == PAGE;
            has_more |= scan.may_find_stranded;
            orders.extend(stranded);
        }
        queue.run_all(orders.into_iter().map(|order| (self.input)(order, clock::now()))).await?;
        Ok(has_more)
    }
}
