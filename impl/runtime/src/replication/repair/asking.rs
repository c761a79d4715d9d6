//! The replica's side of repair: it finds keys that may lack versions, and asks the owner.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use inlockstep_protocol::Key;
use inlockstep_protocol::replication::repair::{self, Bucket, Digests, Divergence, Findings, Request, Survey};
use inlockstep_protocol::replication::replica::Outcome;
use inlockstep_protocol::wire::{self, V1};
use serde::de::DeserializeOwned;
use tokio::time::sleep;

use super::queries::{self, PAGE_KEYS};
use crate::clock;
use crate::driver::{Queue, Role};
use crate::failure_log::FailureLog;
use crate::replication::digests;
use crate::replication::replica::consumer::Consumer;
use crate::replication::replica::job::Job;
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::source::Source;
use crate::store::{Store, StoreError};
use crate::transport::nats::Bus;

const FIRST_ROUND_AFTER: Duration = Duration::from_secs(1);
const ANSWER_WAIT: Duration = Duration::from_secs(5);
/// A bucket also differs while one of its events is on the way. It is scanned only if it differs in each of these.
const SAMPLES: usize = 3;
const SAMPLE_PAUSE: Duration = Duration::from_millis(100);
/// A backlog that is at least this long and shrinking is left to the stream, which is faster.
const LONG_BACKLOG: u64 = 2000;
/// The bytes of a survey beyond its asks, which include every bucket and two keys, and of an ask beyond its key.
const SURVEY_OVERHEAD: usize = 2560;
const ASK_OVERHEAD: usize = 96;
const DIVERGED_SHOWN: usize = 20;

/// The keys on which a replica contradicted its owner in the last whole round.
#[derive(Clone, Debug, Default)]
pub(crate) struct Diverged {
    pub(crate) count: u64,
    /// The first few.
    pub(crate) keys: Vec<(Key, Divergence)>,
}

#[derive(Debug, thiserror::Error)]
enum Interrupted {
    #[error("the owner does not answer")]
    Owner,
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(crate) struct Repair {
    pub(crate) bus: Bus,
    pub(crate) store: Store,
    pub(crate) consumer: Consumer,
    pub(crate) queue: Queue<ReplicaRole>,
    pub(crate) diverged: Arc<Mutex<Diverged>>,
}

impl Repair {
    pub(crate) async fn run(self, every: Duration, mut failures: FailureLog) {
        sleep(every.min(FIRST_ROUND_AFTER)).await;
        loop {
            self.bus.connected().await;
            if !self.is_catching_up().await {
                failures.note("repair", self.round().await);
            }
            sleep(every).await;
        }
    }

    async fn is_catching_up(&self) -> bool {
        let undelivered = async || self.consumer.lag().await.map_or(0, |lag| lag.undelivered);
        let before = undelivered().await;
        before >= LONG_BACKLOG && {
            sleep(SAMPLE_PAUSE * 5).await;
            undelivered().await < before
        }
    }

    async fn round(&self) -> Result<(), Interrupted> {
        self.survey(Vec::new()).await?;
        let buckets = self.differing_buckets().await?;
        let diverged = if buckets.is_empty() { Diverged::default() } else { self.survey(buckets).await? };
        for (key, how) in &diverged.keys {
            tracing::error!(
                key = key.as_str(),
                divergence = how.name(),
                keys = diverged.count,
                "the replica contradicts its owner, and is left as it is; was one of them restored from a backup?"
            );
        }
        *self.diverged.lock().expect("nothing panics under this lock") = diverged;
        Ok(())
    }

    async fn differing_buckets(&self) -> Result<Vec<Bucket>, Interrupted> {
        let mut buckets: Vec<_> = (0..Bucket::COUNT).map(Bucket).collect();
        for _ in 0..SAMPLES {
            let collection = self.consumer.source.collection.clone();
            let own =
                self.store.read(move |connection| digests::read(connection, ReplicaRole::NAME, &collection)).await?;
            let Digests { digests: owners, .. } = self.ask(None).await?;
            buckets.retain(|bucket| own.get(usize::from(bucket.0)) != owners.get(usize::from(bucket.0)));
            if buckets.is_empty() {
                break;
            }
            sleep(SAMPLE_PAUSE).await;
        }
        Ok(buckets)
    }

    /// Compares every key in these buckets with the owner's; without buckets, every key that has parked events.
    async fn survey(&self, buckets: Vec<Bucket>) -> Result<Diverged, Interrupted> {
        let mut diverged = Diverged::default();
        let mut after = None;
        let mut fetched = 0;
        loop {
            let source = self.consumer.source.clone();
            let survey = read_page(&self.store, source, buckets.clone(), after.clone(), self.bus.max_payload()).await?;
            let page_end = survey.through.clone();
            let findings: Findings = if buckets.is_empty() && survey.asks.is_empty() {
                Findings::default()
            } else {
                self.ask(Some(survey)).await?
            };
            diverged.count += findings.diverged.len() as u64;
            diverged.keys.extend(findings.diverged.into_iter().take(DIVERGED_SHOWN - diverged.keys.len()));

            let collection = &self.consumer.source.collection;
            let jobs = findings.events.into_iter().map(|event| Job::event(collection.clone(), event, clock::now()));
            let outcomes = self.queue.run_all(jobs).await?;
            fetched += outcomes.iter().filter(|outcome| **outcome == Outcome::Applied).count();
            let answered_through = if findings.more { findings.through } else { page_end };
            // An answer that ended within its first key goes on from the version that the key has now reached.
            let is_within_first_key = findings.more && answered_through.is_none();
            let has_advanced = outcomes.iter().all(|outcome| matches!(outcome, Outcome::Applied | Outcome::Duplicate));
            match answered_through {
                Some(key) => after = Some(key),
                None if is_within_first_key && has_advanced => {}
                None => break,
            }
        }
        if fetched > 0 {
            tracing::info!(versions = fetched, "repair applied versions from the owner");
        }
        Ok(diverged)
    }

    async fn ask<T: DeserializeOwned>(&self, survey: Option<Survey>) -> Result<T, Interrupted> {
        let subject = wire::repair_subject(&self.bus.namespace, &self.consumer.source.collection);
        self.bus.ask(subject, &Request { v: V1, survey }, ANSWER_WAIT).await.ok_or(Interrupted::Owner)
    }
}

/// What the replica has of the next keys in these buckets, as far as one message can carry.
pub(crate) async fn read_page(
    store: &Store,
    source: Source,
    buckets: Vec<Bucket>,
    after: Option<Key>,
    max_payload: usize,
) -> Result<Survey, StoreError> {
    let read = store.read(move |connection| {
        let mut states = queries::replica_keys(connection, &source.collection, &buckets, after.as_ref())?;
        let mut is_cut = states.len() == PAGE_KEYS;
        // JSON may escape each byte of a key.
        let size = |key: &Key| ASK_OVERHEAD + 2 * key.as_str().len();
        let mut bytes = SURVEY_OVERHEAD + states.keys().map(size).sum::<usize>();
        while bytes > max_payload && states.len() > 1 {
            bytes -= states.pop_last().map_or(0, |(key, _)| size(&key));
            is_cut = true;
        }
        let through = states.keys().next_back().filter(|_| is_cut).cloned();
        let mut survey = Survey { buckets, after, through, ..Survey::default() };
        for (key, state) in states {
            match repair::ask(&source.rules, &key, &state) {
                Some(ask) => survey.asks.push(ask),
                None => survey.blocked.push(key),
            }
        }
        Ok(survey)
    });
    read.await
}
