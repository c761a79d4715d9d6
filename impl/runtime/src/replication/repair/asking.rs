//! A replica's rounds of repair: it finds keys that may lack versions, and asks the owner.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use inlockstep_protocol::Key;
use inlockstep_protocol::replication::repair::{Answer, Bucket, Cursor, Divergence};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::asker::{Asker, Interrupted};
use crate::driver::Queue;
use crate::failure_log::FailureLog;
use crate::replication::replica::consumer::{Consumer, Lag};
use crate::replication::replica::role::ReplicaRole;

const FIRST_ROUND_AFTER: Duration = Duration::from_secs(1);
/// How often a replica that has yet to hear from a running owner looks for one.
const GREET_EVERY: Duration = Duration::from_secs(1);
/// A bucket also differs while one of its events is on the way. It is scanned only if it differs in each of these.
const SAMPLES: usize = 3;
const SAMPLE_PAUSE: Duration = Duration::from_millis(100);
/// A backlog that is at least this long and shrinking is left to the stream, which is faster.
const LONG_BACKLOG: u64 = 2000;
/// Repair then takes its next page anyway, since a replica that stays behind may have lost events too.
const LONGEST_YIELD: Duration = Duration::from_secs(5);
const DIVERGED_SHOWN: usize = 20;

/// The keys on which a replica contradicted its owner in the last whole round.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diverged {
    pub(crate) count: u64,
    /// The first few.
    pub(crate) keys: Vec<(Key, Divergence)>,
}

pub(crate) struct Repair {
    pub(crate) asker: Asker,
    pub(crate) consumer: Consumer,
    pub(crate) queue: Queue<ReplicaRole>,
    pub(crate) diverged: Arc<Mutex<Diverged>>,
}

impl Repair {
    pub(crate) async fn run(self, every: Duration, mut failures: FailureLog) {
        let mut pause = every.min(FIRST_ROUND_AFTER);
        loop {
            self.wait_until(Instant::now() + pause).await;
            self.asker.bus.connected().await;
            if !self.has_backlog(|before, after| after.undelivered < before.undelivered).await {
                failures.note("repair", self.round().await);
            }
            pause = every;
        }
    }

    /// A provisional copy may be of a database that is gone, so the search for its owner does not wait for a round. If
    /// the copy is given up, the round is due at once.
    async fn wait_until(&self, due: Instant) {
        while Instant::now() < due && self.asker.is_unsettled().await.unwrap_or(true) {
            sleep_until(due.min(Instant::now() + GREET_EVERY)).await;
            if matches!(self.asker.greet().await, Ok(true)) {
                return;
            }
        }
        sleep_until(due).await;
    }

    /// Whether the stream has a long backlog that `moves` so within a moment.
    async fn has_backlog(&self, moves: fn(Lag, Lag) -> bool) -> bool {
        let Some(before) = self.consumer.lag().await.filter(|lag| lag.undelivered + lag.unacknowledged >= LONG_BACKLOG)
        else {
            return false;
        };
        sleep(SAMPLE_PAUSE * 5).await;
        self.consumer.lag().await.is_some_and(|after| moves(before, after))
    }

    /// While a backlog flows, most of what differs is on its way, and would be fetched twice.
    async fn yield_to_stream(&self) {
        let flowing = async { while self.has_backlog(|before, after| after.delivered > before.delivered).await {} };
        let _ = timeout(LONGEST_YIELD, flowing).await;
    }

    async fn round(&self) -> Result<(), Interrupted> {
        self.survey(&[]).await?;
        let mut buckets: Vec<_> = (0..Bucket::COUNT).map(Bucket).collect();
        for _ in 0..SAMPLES {
            buckets = self.asker.differing(buckets).await?;
            if buckets.is_empty() {
                break;
            }
            sleep(SAMPLE_PAUSE).await;
        }
        let (diverged, oversized) = if buckets.is_empty() { Default::default() } else { self.survey(&buckets).await? };
        for (key, how) in &diverged.keys {
            tracing::error!(
                key = key.as_str(),
                divergence = how.name(),
                keys = diverged.count,
                "the replica contradicts its owner, and is left as it is; see `lockstep recover --help`"
            );
        }
        *self.diverged.lock().expect("nothing panics under this lock") = diverged;
        oversized.map_or(Ok(()), |key| Err(Interrupted::Oversized(key)))
    }

    /// Compares every key in these buckets with the owner's; without buckets, every key that has parked events. Gives
    /// the keys that contradict the owner, and the first that has a version too large to be sent.
    async fn survey(&self, buckets: &[Bucket]) -> Result<(Diverged, Option<Key>), Interrupted> {
        let (mut diverged, mut oversized) = (Diverged::default(), None);
        let mut next = Some(Cursor::default());
        let mut fetched = 0;
        while let Some(cursor) = next {
            if !buckets.is_empty() {
                self.yield_to_stream().await;
            }
            let survey = self.asker.survey(buckets, &cursor).await?;
            let is_idle = buckets.is_empty() && survey.asks.is_empty();
            let answer = if is_idle { Answer::default() } else { self.asker.answer(&survey).await? };
            diverged.count += answer.diverged.len() as u64;
            diverged.keys.extend(answer.diverged.iter().take(DIVERGED_SHOWN - diverged.keys.len()).cloned());
            oversized = oversized.or(answer.oversized.first().cloned());

            let jobs: Vec<_> = answer.events.iter().map(|event| self.asker.source.job(event.clone())).collect();
            let outcomes = self.queue.run_all(jobs).await?;
            fetched += outcomes.iter().filter(|outcome| outcome.applies()).count();
            next = cursor.next(&survey, &answer, &outcomes);
        }
        if fetched > 0 {
            tracing::info!(versions = fetched, "repair applied versions from the owner");
        }
        Ok((diverged, oversized))
    }
}
