//! The one driver of all four machines. It takes a batch of inputs through the stages of a turn, with one commit:
//!
//! ```text
//! receive -> load -> step -> commit -> send -> acknowledge
//! ```

mod delivery;
mod queue;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::Subject;
use inlockstep_protocol::turn::Durable;
use tokio::sync::Notify;

pub(crate) use delivery::{Delivery, Finished, Origin};
pub(crate) use queue::Queue;

use crate::links::{Bus, Post, Trouble};
use crate::metrics::RoleMeter;
use crate::roles::{Role, Turn};
use crate::store::{Store, StoreError};

/// How long a batch keeps loading again while other instances win its rows.
const CONTENTION_LIMIT: Duration = Duration::from_secs(3);

/// Where a role's turns go once they are committed.
pub(crate) trait Outlet<R: Role>: Send + 'static {
    /// Addresses a message, unless it stays in this process. `reply` is where the input's sender waits for an answer.
    fn send(&self, job: &R::Job, reply: Option<&Subject>, message: R::Message) -> Option<Post>;

    /// Tells the log, and whoever waits for this subject in this process.
    fn finished(&self, job: &R::Job, finished: &Finished<R>);
}

/// The points between a batch's stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// The inputs have arrived.
    Received,
    /// Their rows are read.
    Loaded,
    /// The machine has decided.
    Stepped,
    /// The store has confirmed the commit.
    Committed,
    /// The messages have left, and nothing is acknowledged yet.
    Sent,
}

/// Whoever decides how far a batch gets. Replay stops, delays and misleads a driver through this. A service runs its
/// driver [`Unchecked`], and has no setting that changes that.
pub(crate) trait Checkpoints {
    /// A break drops the batch there, as the death of the process would.
    fn reach(&mut self, _: Stage) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// What the driver hears of its commit.
    fn hear(&mut self, commit: Result<(), StoreError>) -> Result<(), StoreError> {
        commit
    }
}

pub(crate) struct Unchecked;

impl Checkpoints for Unchecked {}

/// Turns, with the store's word that they are committed.
type Batch<'j, R> = (Vec<Turn<'j, R>>, Durable);

pub(crate) struct Driver<R: Role> {
    pub(crate) role: R,
    pub(crate) store: Store,
    pub(crate) bus: Bus,
    pub(crate) outlet: Box<dyn Outlet<R>>,
    pub(crate) meter: RoleMeter,
    /// Wakes the service's waiting readers after each batch.
    pub(crate) committed: Arc<Notify>,
    pub(crate) trouble: Trouble,
}

impl<R: Role> Driver<R> {
    /// Takes one batch through every stage. This blocks.
    pub(crate) fn run(&mut self, batch: Vec<Delivery<R>>, checkpoints: &mut impl Checkpoints) -> ControlFlow<()> {
        checkpoints.reach(Stage::Received)?;
        let (jobs, origins): (Vec<_>, Vec<_>) =
            batch.into_iter().map(|each| (each.job, (each.origin, each.arrived))).unzip();
        let (turns, durable) = match self.commit(&jobs.iter().collect::<Vec<_>>(), checkpoints)? {
            Ok(committed) => committed,
            Err(error) => {
                let batch =
                    jobs.into_iter().zip(origins).map(|(job, (origin, arrived))| Delivery { job, origin, arrived });
                return self.fail(batch.collect(), error, checkpoints);
            }
        };
        checkpoints.reach(Stage::Committed)?;

        let (mut sent, mut posts) = (Vec::with_capacity(turns.len()), Vec::new());
        for (Turn { job, stepped, view }, (origin, _)) in turns.into_iter().zip(&origins) {
            let send = |message| posts.extend(self.outlet.send(job, origin.reply(), message));
            sent.push((job, view, stepped.commit(&durable).send(send)));
        }
        self.bus.post(posts);
        checkpoints.reach(Stage::Sent)?;

        let (now, mut acks) = (Instant::now(), Vec::new());
        for ((job, view, sent), (origin, arrived)) in sent.into_iter().zip(origins) {
            let (outcome, ack) = sent.acknowledge();
            let finished = Finished { outcome, view };
            self.outlet.finished(job, &finished);
            self.meter.turn(outcome.into(), now - arrived);
            acks.extend(origin.acknowledge(Ok(finished), ack));
        }
        self.bus.post(acks);
        self.committed.notify_waiters();
        self.meter.batch(0);
        self.trouble.note("commit", Ok::<_, StoreError>(()));
        ControlFlow::Continue(())
    }

    /// Loads, steps and commits, and starts again whenever a loaded row has changed.
    fn commit<'j>(
        &self,
        jobs: &[&'j R::Job],
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<(), Result<Batch<'j, R>, StoreError>> {
        let started = Instant::now();
        loop {
            let mut rows = match self.store.load(|connection| self.role.load(connection, jobs)) {
                Ok(rows) => rows,
                Err(error) => return ControlFlow::Continue(Err(error)),
            };
            checkpoints.reach(Stage::Loaded)?;

            let turns: Vec<_> = jobs.iter().map(|job| self.role.step(&mut rows, job)).collect();
            checkpoints.reach(Stage::Stepped)?;

            let result = self.store.commit(&self.role.changes(&rows, &turns));
            match Durable::confirm(checkpoints.hear(result)) {
                Err(StoreError::Conflict) if started.elapsed() < CONTENTION_LIMIT => {}
                result => return ControlFlow::Continue(result.map(|durable| (turns, durable))),
            }
        }
    }

    /// Nothing is sent or acknowledged, so every input comes again or its client hears of the error.
    fn fail(
        &mut self,
        mut batch: Vec<Delivery<R>>,
        error: StoreError,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<()> {
        if matches!(error, StoreError::Corrupt(_)) && batch.len() > 1 {
            // One unreadable row must not stop the subjects that happen to share its batch.
            let second_half = batch.split_off(batch.len() / 2);
            self.run(batch, checkpoints)?;
            return self.run(second_half, checkpoints);
        }
        self.meter.batch(batch.len());
        self.trouble.note("commit", Err::<(), _>(&error));
        let refusals = batch.into_iter().filter_map(|delivery| delivery.origin.acknowledge(Err(error.clone()), None));
        self.bus.post(refusals.collect());
        ControlFlow::Continue(())
    }
}
