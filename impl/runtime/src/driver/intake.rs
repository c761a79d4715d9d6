//! The driver's end of its queue: when a batch begins, and what it takes.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Builder;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{Instant, timeout_at};

use super::checkpoints::{Interleaved, Unchecked};
use super::delivery::Delivery;
use super::role::Role;
use super::stages::Driver;
use crate::host::{self, Point};
use crate::store::Storage;
use crate::transport::Transport;

/// The limits are in bytes, since an input may have a hundred or a million.
const BATCH_BYTES: usize = 4 << 20;
/// A driver that is behind takes more, since a page that many turns change is written once.
const LARGEST_BATCH_BYTES: usize = 8 << 20;
/// What an input costs beyond its payload.
const INPUT_BYTES: usize = 512;
/// After a batch that takes this long it goes back to the usual size, which keeps far from the store's time limit.
const SLOW_BATCH: Duration = Duration::from_millis(600);
/// How long a batch fills while instances queue for one lock. Each gets only a share of the inputs, so the lock's time
/// would otherwise go to the fixed cost of many small batches.
const FILL_FOR: Duration = Duration::from_millis(4);
/// How long a turn whose messages have gone ahead waits for another's commit.
const DEFER_FOR: Duration = Duration::from_millis(5);

/// Inputs that have arrived together. `None` tells the driver to stop, once it has finished everything ahead of that.
pub(super) type Group<R> = Option<Vec<Delivery<R>>>;

pub(super) fn bytes<R: Role>(job: &R::Job) -> usize {
    (INPUT_BYTES + R::weight(job)).min(BATCH_BYTES)
}

pub(super) struct Intake<R: Role, S, T> {
    driver: Driver<R, S, T>,
    groups: mpsc::UnboundedReceiver<Group<R>>,
    room: Arc<Semaphore>,
    waiting: VecDeque<Delivery<R>>,
}

impl<R: Role, S: Storage, T: Transport> Intake<R, S, T> {
    pub(super) fn new(
        driver: Driver<R, S, T>,
        groups: mpsc::UnboundedReceiver<Group<R>>,
        room: Arc<Semaphore>,
    ) -> Self {
        Self { driver, groups, room, waiting: VecDeque::new() }
    }

    /// Runs batches until it is told to stop. This blocks.
    pub(super) fn drive(mut self) {
        // A store has a runtime of its own, so no batch may run within this one.
        let runtime =
            Builder::new_current_thread().enable_time().build().expect("timers alone need nothing of the system");
        let mut limit = BATCH_BYTES;
        while let Some((batch, taken)) = runtime.block_on(self.next_batch(limit)) {
            let started = Instant::now();
            let _ = self.driver.run(batch, &mut Unchecked);
            let may_grow = taken >= BATCH_BYTES && started.elapsed() < SLOW_BATCH;
            limit = if may_grow { LARGEST_BATCH_BYTES.min(2 * taken) } else { BATCH_BYTES };
        }
    }

    /// The same as a task, on a [host](host::Host).
    pub(super) async fn interleave(mut self) {
        while let Some((batch, _)) = self.next_batch(BATCH_BYTES).await {
            let _ = self.driver.take(batch, &mut Interleaved).await;
        }
    }

    /// A batch is whatever has arrived, up to about `limit` bytes. Says how many bytes that was, and gives their room back.
    async fn next_batch(&mut self, limit: usize) -> Option<(Vec<Delivery<R>>, usize)> {
        let (mut batch, mut taken) = (Vec::new(), 0);
        while batch.is_empty() {
            self.fill().await?;
            batch.reserve(self.waiting.len());
            taken = 0;
            while taken < limit
                && let Some(delivery) = self.waiting.pop_front()
            {
                taken += bytes::<R>(&delivery.job);
                // Behind a store that hangs these would pile up, and land long after their clients' retries.
                if !delivery.way.origin.is_abandoned() {
                    batch.push(delivery);
                }
            }
            self.room.add_permits(taken);
        }
        Some((batch, taken))
    }

    /// Waits until some input needs a commit. None once there are no more.
    async fn fill(&mut self) -> Option<()> {
        self.take_in(None);
        while self.waiting.iter().all(|delivery| delivery.way.foreseen.is_some()) {
            let group = match self.waiting.front() {
                Some(first) => timeout_at(first.way.arrived + DEFER_FOR, self.groups.recv()).await.ok().flatten(),
                None => Some(self.groups.recv().await?),
            };
            let Some(group) = group else { break };
            host::pause(Point::BeforeStore).await;
            self.take_in(Some(group));
        }
        if self.driver.rivalry.contended_journal().is_some() {
            tokio::time::sleep(FILL_FOR).await;
            self.take_in(None);
        }
        Some(())
    }

    /// Takes a `first` group, and all that are behind it.
    fn take_in(&mut self, mut first: Option<Group<R>>) {
        let known = self.waiting.len();
        while let Some(group) = first.take().or_else(|| self.groups.try_recv().ok()) {
            match group {
                Some(group) => self.waiting.extend(group),
                None => self.groups.close(),
            }
        }
        if self.waiting.len() > known {
            self.driver.send_ahead(self.waiting.range_mut(known..));
        }
    }
}
