//! A replica tells its owner which erasures it has completed, and carries out any that it still owes.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::Name;
use inlockstep_protocol::replication::erasure::Receipt;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::asker::{Asker, Interrupted};
use crate::driver::Queue;
use crate::replication::erasures;
use crate::replication::replica::role::ReplicaRole;
use crate::replication::replica::tables::SIDE;

const FIRST_AFTER: Duration = Duration::from_secs(1);

pub(crate) struct Receipts {
    pub(crate) service: Name,
    pub(crate) asker: Asker,
    pub(crate) queue: Queue<ReplicaRole>,
    /// Notified when this instance has completed an erasure.
    pub(crate) completed: Arc<Notify>,
}

impl Receipts {
    pub(crate) async fn run(self, every: Duration) {
        let mut pause = every.min(FIRST_AFTER);
        loop {
            let _ = timeout(pause, self.completed.notified()).await;
            // Repair meets the same obstacles, and reports them.
            self.settle().await.ok();
            pause = every;
        }
    }

    /// The owner keeps the count, so this side has nothing to remember.
    async fn settle(&self) -> Result<(), Interrupted> {
        let mut marks = Vec::new();
        loop {
            let owed = self.asker.settle(Receipt { service: self.service.clone(), marks }).await?;
            let jobs: Vec<_> = owed.iter().map(|event| self.asker.source.job(event.clone())).collect();
            if jobs.is_empty() {
                return Ok(());
            }
            self.queue.run_all(jobs).await?;
            let collection = self.asker.source.collection.clone();
            let done = self.asker.store.read(move |connection| {
                let own = erasures::of(connection, SIDE, owed.iter().map(|event| (&collection, &event.key)))?;
                let marks = owed.into_iter().filter_map(|event| Some((event.key, event.erased?)));
                Ok(marks
                    .filter(|(key, mark)| own.iter().any(|it| it.key == *key && it.version >= *mark && it.is_complete))
                    .collect())
            });
            marks = done.await?;
            if marks.is_empty() {
                return Ok(());
            }
        }
    }
}
