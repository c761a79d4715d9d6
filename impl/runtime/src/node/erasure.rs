//! Erasure of a record, as a client sees it.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::erasure::{Keep, awaited};
use inlockstep_protocol::replication::owner::{Input, Outcome};
use inlockstep_protocol::{Key, Name, Time};
use tokio::time::{Instant, sleep};

use super::Node;
use super::service::Service;
use super::waiting::deadline;
use crate::replication::capture::erasure::{has_row, hasten_sweep, is_queued, is_stale};
use crate::replication::erasures;
use crate::replication::owner::role::Job;
use crate::replication::owner::tables::{JOURNAL, SIDE};
use crate::replication::owner::versions::erase_letters;
use crate::store::{Connection, Storage, Store};
use crate::{Config, Error, clock};

/// How long an erasure waits for the capture to take its key's last changes.
const QUEUE_WAIT: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// How far a key's last erasure has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// Which record.
    pub key: Key,
    /// The version that it added.
    pub version: Version,
    /// When it began.
    pub at: Time,
    /// Whether the earlier values are gone from the owner's files and from the stream.
    pub is_scrubbed: bool,
    /// The replicas that have yet to say that they are done.
    pub waits_for: Vec<Name>,
}

impl Progress {
    pub(super) fn of(config: &Config, erasure: erasures::Erasure) -> Self {
        let erasures::Erasure { collection, key, version, at, is_scrubbed, receipts, is_complete, .. } = erasure;
        // A replica that is added later never gets the earlier values.
        let replicas = if is_complete { Vec::new() } else { config.replicas_of(&collection) };
        Self { key, version, at, is_scrubbed, waits_for: awaited(&replicas, &receipts).cloned().collect() }
    }

    /// Whether every earlier value is gone, from the stream and from every replica.
    pub fn is_complete(&self) -> bool {
        self.is_scrubbed && self.waits_for.is_empty()
    }
}

impl Node {
    /// Removes every value of a record but what it is to `keep`, and waits up to `wait` until that has happened everywhere.
    pub async fn erase_record(
        &self,
        collection: &Name,
        key: &Key,
        keep: Keep,
        wait: Duration,
    ) -> Result<Progress, Error> {
        let (service, queue) = self.owner(collection)?;
        wait_for_capture(service, collection, key, keep).await?;
        let job = Job { collection: collection.clone(), at: clock::now(), input: Input::Erase(key.clone(), keep) };
        if queue.call_as(self.actor(), job).await?.outcome != Outcome::Missing {
            return self.erasure(collection, key, wait).await;
        }
        // A row that never became a version has gone no further than its dead letter.
        let (name, wanted) = (collection.clone(), key.clone());
        let erase = move |store: &Store| store.between_commits(&JOURNAL, |it| erase_letters(it, &name, &wanted));
        if !(service.settings.has_capture_queue() && service.store.blocking(erase).await?) {
            return Err(Error::NotFound(format!("record {key:?} in {collection}")));
        }
        Ok(Progress {
            key: key.clone(),
            version: Version(0),
            at: clock::now(),
            is_scrubbed: true,
            waits_for: Vec::new(),
        })
    }

    /// Waits up to `wait` for a key's last erasure to be complete.
    pub async fn erasure(&self, collection: &Name, key: &Key, wait: Duration) -> Result<Progress, Error> {
        let (store, deadline) = (&self.owner(collection)?.0.store, deadline(wait));
        loop {
            let wanted = (collection.clone(), key.clone());
            let found = store.read(move |connection| erasures::of(connection, SIDE, [(&wanted.0, &wanted.1)])).await?;
            let unknown = || Error::NotFound(format!("erasure of {key:?} in {collection}"));
            let progress = Progress::of(self.config(), found.into_iter().next().ok_or_else(unknown)?);
            if progress.is_complete()
                || Instant::now() >= deadline
                || self.within(deadline, sleep(LOOK_EVERY)).await.is_none()
            {
                return Ok(progress);
            }
        }
    }
}

/// A captured key is deleted only with its row. That is looked for first, so the change that deleted it is in the queue
/// or has been taken.
async fn wait_for_capture(
    Service { settings, store, .. }: &Service,
    collection: &Name,
    key: &Key,
    keep: Keep,
) -> Result<(), Error> {
    if let Some(capture) = settings.capture_of(collection).filter(|_| keep == Keep::Nothing) {
        let (own, wanted) = (capture.clone(), key.clone());
        if store.read(move |connection| has_row(connection, &own, &wanted)).await? {
            return Err(Error::Captured(collection.clone(), capture.table.to_string()));
        }
    }
    let deadline = deadline(QUEUE_WAIT);
    while settings.has_capture_queue() {
        let kept = settings.capture_of(collection).filter(|_| keep == Keep::Current).cloned();
        let (name, wanted) = (collection.clone(), key.clone());
        let look = move |it: &mut Connection| {
            let is_stale = kept.map_or(Ok(false), |capture| is_stale(it, &capture, &wanted))?;
            Ok((is_stale, is_queued(it, &name, &wanted)?))
        };
        let cause = match store.read(look).await? {
            (false, false) => break,
            (false, true) => format!("the capture has yet to take a change of {key:?}"),
            (true, _) => {
                let name = collection.clone();
                store.blocking(move |store| store.between_commits(&JOURNAL, |it| hasten_sweep(it, &name))).await?;
                format!("the trigger has missed a change of {key:?}, and a sweep runs")
            }
        };
        if Instant::now() >= deadline {
            return Err(Error::Unavailable(cause));
        }
        sleep(LOOK_EVERY).await;
    }
    Ok(())
}
