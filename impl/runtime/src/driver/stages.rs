//! One batch of turns, from its inputs to their acknowledgements.

use std::iter;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use inlockstep_protocol::Name;
use inlockstep_protocol::turn::Durable;
use itertools::izip;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::checkpoints::{Checkpoints, Stage, Unchecked};
use super::delivery::{Delivery, Origin};
use super::role::{Effects, Finished, Removal, Role, SteppedTurn};
use crate::failure_log::FailureLog;
use crate::host;
use crate::metrics::RoleMeter;
use crate::store::{Changes, Connection, Storage, StoreError, Table};
use crate::transport::Transport;

/// How long a batch keeps loading again while other instances win its rows.
const CONTENTION_LIMIT: Duration = Duration::from_secs(3);

/// For this long after a conflict, batches take the journal's lock before they load. Instances that work on the same rows
/// then queue, and do not spoil each other's batches. It costs PostgreSQL two more round trips, so it does not last.
const QUEUE_FOR: Duration = Duration::from_secs(1);

/// Turns, with the proof that they are committed.
type Batch<'j, R> = (Vec<SteppedTurn<'j, R>>, Durable);

pub(crate) struct Driver<R: Role, S, T> {
    pub(crate) role: R,
    pub(crate) store: S,
    pub(crate) transport: T,
    pub(crate) effects: Box<dyn Effects<R>>,
    pub(crate) meter: RoleMeter,
    /// Wakes the service's waiting readers after each batch.
    pub(crate) committed: Arc<Notify>,
    pub(crate) failures: FailureLog,
    /// The journal of the last commit that another instance has spoilt, and when that was.
    pub(crate) last_conflict: Option<(&'static Table, Instant)>,
}

impl<R: Role, S: Storage, T: Transport> Driver<R, S, T> {
    /// Takes one batch through every stage. This blocks.
    pub(crate) fn run(&mut self, batch: Vec<Delivery<R>>, checkpoints: &mut impl Checkpoints) -> ControlFlow<()> {
        at_once(self.take(batch, checkpoints))
    }

    /// The same, for checkpoints that wait without blocking. Nothing else is awaited.
    pub(super) async fn take<C: Checkpoints>(
        &mut self,
        batch: Vec<Delivery<R>>,
        checkpoints: &mut C,
    ) -> ControlFlow<()> {
        checkpoints.reach(Stage::Received).await?;
        let (jobs, actors, origins): (Vec<_>, Vec<_>, Vec<_>) =
            batch.into_iter().map(|each| (each.job, each.actor, (each.origin, each.arrived))).collect();
        let started = Instant::now();
        let error = loop {
            let committed = match self.role.lock().or(self.contended_journal().filter(|_| !C::PAUSES)) {
                Some(journal) => self.commit_under_lock(journal, &jobs, &actors),
                None => self.commit(&jobs, &actors, None, checkpoints).await?,
            };
            match committed {
                Ok(committed) => return self.finish(committed, origins, checkpoints).await,
                // Another instance has changed a row that this commit writes.
                Err(StoreError::Conflict) if started.elapsed() < CONTENTION_LIMIT => {}
                Err(error) => break error,
            }
        };
        let batch = izip!(jobs, actors, origins).map(|(job, actor, (origin, arrived))| Delivery {
            job,
            origin,
            arrived,
            actor,
        });
        self.fail(batch.collect(), error, checkpoints).await
    }

    /// The journal for whose lock this instance queues with others, if it does.
    pub(super) fn contended_journal(&self) -> Option<&'static Table> {
        self.last_conflict.filter(|(_, at)| at.elapsed() < QUEUE_FOR).map(|(journal, _)| journal)
    }

    /// Runs inputs that were read from the store itself. After a conflict they must be read again. This blocks.
    pub(crate) fn run_stored(&mut self, jobs: &[R::Job], removal: &dyn Removal) -> Result<(), StoreError> {
        let origins = jobs.iter().map(|_| (Origin::Peer(None), Instant::now())).collect();
        let committed = at_once(self.commit(jobs, &[], Some(removal), &mut Unchecked))
            .continue_value()
            .expect("nothing stops it")?;
        let _ = at_once(self.finish(committed, origins, &mut Unchecked));
        Ok(())
    }

    /// Sends and acknowledges.
    async fn finish(
        &mut self,
        (turns, durable): Batch<'_, R>,
        origins: Vec<(Origin<R>, Instant)>,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<()> {
        checkpoints.reach(Stage::Committed).await?;

        let mut sent = Vec::with_capacity(turns.len());
        let mut posts = Vec::new();
        for (SteppedTurn { job, stepped, view, .. }, (origin, _)) in turns.into_iter().zip(&origins) {
            let send = |message| posts.extend(self.effects.send(job, origin.reply(), message));
            sent.push((job, view, stepped.commit(&durable).send(send)));
        }
        self.transport.post(posts);
        checkpoints.reach(Stage::Sent).await?;

        let now = Instant::now();
        let mut receipts = Vec::new();
        for ((job, view, sent), (origin, arrived)) in sent.into_iter().zip(origins) {
            let (outcome, ack) = sent.acknowledge();
            let finished = Finished { outcome, view };
            self.effects.finished(job, &finished);
            checkpoints.finished(outcome.into());
            host::ask(|host| host.turn(R::NAME, outcome.into()));
            self.meter.turn(outcome.into(), now - arrived);
            receipts.extend(origin.acknowledge(Ok(finished), ack));
        }
        self.transport.acknowledge(receipts);
        self.committed.notify_waiters();
        self.meter.batch(0);
        self.failures.note("commit", Ok::<_, StoreError>(()));
        ControlFlow::Continue(())
    }

    /// Loads, steps and commits.
    async fn commit<'j>(
        &mut self,
        jobs: &'j [R::Job],
        actors: &[Option<Name>],
        removal: Option<&dyn Removal>,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<(), Result<Batch<'j, R>, StoreError>> {
        let mut rows = match self.store.load(|connection| self.role.load(connection, &Vec::from_iter(jobs))) {
            Ok(rows) => rows,
            Err(error) => return ControlFlow::Continue(Err(error)),
        };
        checkpoints.reach(Stage::Loaded).await?;

        let turns = step_all(&self.role, &mut rows, jobs, actors);
        checkpoints.reach(Stage::Stepped).await?;

        let mut changes = changes(&self.role, &rows, &turns);
        removal.inspect(|removal| removal.write(&mut changes));
        let result = self.store.commit(&changes);
        if result == Err(StoreError::Conflict) {
            self.last_conflict = Some((changes.serial, Instant::now()));
        }
        drop(changes);
        ControlFlow::Continue(Durable::confirm(result).map(|durable| (turns, durable)))
    }

    /// The same, while no other instance commits.
    fn commit_under_lock<'j>(
        &self,
        journal: &'static Table,
        jobs: &'j [R::Job],
        actors: &[Option<Name>],
    ) -> Result<Batch<'j, R>, StoreError> {
        let mut turns = Vec::new();
        let result = self.store.commit_under_lock(journal, |connection| {
            if let Some(transacted) = self.role.transact(connection, jobs, actors) {
                turns = transacted?;
                return Ok(turns.iter().any(|turn| turn.stepped.changed() || turn.stepped.repeats()));
            }
            let mut rows = self.role.load(connection, &Vec::from_iter(jobs))?;
            turns = step_all(&self.role, &mut rows, jobs, actors);
            let changes = changes(&self.role, &rows, &turns);
            connection.write(&changes).map(|()| !changes.is_empty() || changes.is_marked())
        });
        Durable::confirm(result).map(|durable| (turns, durable))
    }

    /// Nothing is sent or acknowledged, so every input comes again or its client hears of the error.
    async fn fail(
        &mut self,
        mut batch: Vec<Delivery<R>>,
        error: StoreError,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<()> {
        if matches!(error, StoreError::Corrupt(_)) && batch.len() > 1 {
            // One unreadable row must not stop the subjects that happen to share its batch.
            let second_half = batch.split_off(batch.len() / 2);
            Box::pin(self.take(batch, checkpoints)).await?;
            return Box::pin(self.take(second_half, checkpoints)).await;
        }
        self.meter.batch(batch.len());
        self.failures.note("commit", Err::<(), _>(&error));
        let refusals = batch.into_iter().filter_map(|delivery| delivery.origin.acknowledge(Err(error.clone()), None));
        self.transport.acknowledge(refusals.collect());
        ControlFlow::Continue(())
    }
}

/// Loads, steps and writes, within a transaction that holds the journal's lock. Nothing may be sent before that ends.
pub(crate) fn run_under_lock<'j, R: Role>(
    role: &R,
    connection: &mut Connection,
    jobs: &'j [R::Job],
) -> Result<(R::Rows, Vec<SteppedTurn<'j, R>>), StoreError> {
    let mut rows = role.load(connection, &Vec::from_iter(jobs))?;
    let turns = step_all(role, &mut rows, jobs, &[]);
    connection.write(&role.changes(&rows, &turns))?;
    host::ask(|host| turns.iter().for_each(|turn| host.turn(R::NAME, (*turn.stepped.outcome()).into())));
    Ok((rows, turns))
}

fn at_once<T>(stages: impl Future<Output = T>) -> T {
    stages.now_or_never().expect("on a thread, no checkpoint is pending")
}

fn changes<'a, R: Role>(role: &R, rows: &'a R::Rows, turns: &'a [SteppedTurn<'_, R>]) -> Changes<'a> {
    let mut changes = role.changes(rows, turns);
    if turns.iter().any(|turn| turn.stepped.repeats()) {
        changes.vouch();
    }
    changes
}

/// `actors` has one for each job, or is empty if the jobs are of the service's own making.
fn step_all<'j, R: Role>(
    role: &R,
    rows: &mut R::Rows,
    jobs: &'j [R::Job],
    actors: &[Option<Name>],
) -> Vec<SteppedTurn<'j, R>> {
    let actors = actors.iter().cloned().chain(iter::repeat(None));
    jobs.iter().zip(actors).map(|(job, actor)| SteppedTurn { actor, ..role.step(rows, job) }).collect()
}
