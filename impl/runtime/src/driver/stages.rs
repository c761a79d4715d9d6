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
use super::delivery::{Delivery, Origin, Way};
use super::rivalry::Rivalry;
use super::role::{Effects, Finished, Outgoing, Removal, Role, SteppedTurn};
use crate::failure_log::FailureLog;
use crate::host;
use crate::metrics::RoleMeter;
use crate::store::{Changes, Connection, Storage, StoreError, Table};
use crate::transport::Transport;

/// How long a batch keeps loading again while other instances win its rows.
const CONTENTION_LIMIT: Duration = Duration::from_secs(3);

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
    pub(crate) rivalry: Rivalry,
    /// The store's epoch in which the role has committed what it remembers.
    pub(crate) epoch: Option<i64>,
}

/// Where a batch's rows come from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Store,
    Memory,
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
        let (owned, actors, ways): (Vec<_>, Vec<_>, Vec<_>) =
            batch.into_iter().map(|it| (it.job, it.actor, it.way)).collect();
        let jobs: Vec<_> = owned.iter().map(Box::as_ref).collect();
        let started = Instant::now();
        let mut source = if self.has_memory() && self.rivalry.trusts_memory() { Source::Memory } else { Source::Store };
        let error = loop {
            let committed = match self.role.lock().or(self.rivalry.contended_journal().filter(|_| !C::PAUSES)) {
                Some(journal) => self.commit_under_lock(journal, &jobs, &actors),
                None => self.commit(&jobs, &actors, source, None, checkpoints).await?,
            };
            match committed {
                Ok(committed) => return self.finish(committed, ways, checkpoints).await,
                // Another instance has changed a row that this commit writes, or may have changed one that was remembered.
                Err(StoreError::Conflict) if started.elapsed() < CONTENTION_LIMIT => source = Source::Store,
                Err(error) => break error,
            }
        };
        let batch = izip!(owned, actors, ways).map(|(job, actor, way)| Delivery { job, actor, way });
        self.fail(batch.collect(), error, checkpoints).await
    }

    /// Whether the role may go by what it remembers. A new epoch drops that, since the store may have lost commits.
    fn has_memory(&mut self) -> bool {
        let epoch = self.store.sound_epoch();
        if std::mem::replace(&mut self.epoch, epoch) != epoch {
            self.role.forget();
        }
        epoch.is_some()
    }

    /// Sends what need not wait for a commit.
    pub(super) fn send_ahead<'d>(&mut self, deliveries: impl Iterator<Item = &'d mut Delivery<R>>) {
        if !self.has_memory() {
            return;
        }
        let mut outgoing = Vec::new();
        for Delivery { job, way, .. } in deliveries {
            let Some((outcome, messages)) = self.role.foresee(job) else { continue };
            way.foreseen = Some(outcome);
            let (job, reply) = (&**job, way.origin.reply());
            outgoing.extend(messages.into_iter().map(|message| Outgoing { job, reply, message }));
        }
        if !outgoing.is_empty() {
            self.transport.post(self.effects.send(outgoing));
        }
    }

    /// Runs inputs that were read from the store itself. After a conflict they must be read again. This blocks.
    pub(crate) fn run_stored(&mut self, jobs: &[R::Job], removal: &dyn Removal) -> Result<(), StoreError> {
        let ways = jobs.iter().map(|_| Way::from(Origin::Peer(None))).collect();
        let committed = at_once(self.commit(&Vec::from_iter(jobs), &[], Source::Store, Some(removal), &mut Unchecked))
            .continue_value()
            .expect("nothing stops it")?;
        let _ = at_once(self.finish(committed, ways, &mut Unchecked));
        Ok(())
    }

    /// Sends and acknowledges.
    async fn finish(
        &mut self,
        (turns, durable): Batch<'_, R>,
        ways: Vec<Way<R>>,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<()> {
        checkpoints.reach(Stage::Committed).await?;

        let mut sent = Vec::with_capacity(turns.len());
        let mut outgoing = Vec::new();
        for (SteppedTurn { job, stepped, view, .. }, way) in turns.into_iter().zip(&ways) {
            let is_sent = way.foreseen == Some(*stepped.outcome());
            let send =
                |message| outgoing.extend((!is_sent).then(|| Outgoing { job, reply: way.origin.reply(), message }));
            sent.push((job, view, stepped.commit(&durable).send(send)));
        }
        self.transport.post(self.effects.send(outgoing));
        checkpoints.reach(Stage::Sent).await?;

        let now = Instant::now();
        let mut receipts = Vec::new();
        for ((job, view, sent), Way { origin, arrived, .. }) in sent.into_iter().zip(ways) {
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
        jobs: &[&'j R::Job],
        actors: &[Option<Name>],
        mut source: Source,
        removal: Option<&dyn Removal>,
        checkpoints: &mut impl Checkpoints,
    ) -> ControlFlow<(), Result<Batch<'j, R>, StoreError>> {
        let loaded = self.store.load(|connection| {
            let recalled = (source == Source::Memory).then(|| self.role.recall(connection, jobs)).flatten();
            recalled.unwrap_or_else(|| {
                source = Source::Store;
                self.role.load(connection, jobs)
            })
        });
        let mut rows = match loaded {
            Ok(rows) => rows,
            Err(error) => return ControlFlow::Continue(Err(error)),
        };
        checkpoints.reach(Stage::Loaded).await?;

        let turns = step_all(&self.role, &mut rows, jobs, actors);
        if source == Source::Memory && !turns.iter().all(|turn| turn.stepped.may_rest_on_memory()) {
            return ControlFlow::Continue(Err(StoreError::Conflict));
        }
        checkpoints.reach(Stage::Stepped).await?;

        let mut changes = changes(&self.role, &rows, &turns);
        removal.inspect(|removal| removal.write(&mut changes));
        let result = self.store.commit(&changes);
        if result == Err(StoreError::Conflict) {
            match source {
                Source::Store => self.rivalry.note_conflict(changes.serial),
                Source::Memory => self.rivalry.note_wrong_memory(),
            }
        }
        drop(changes);
        match result {
            Ok(()) => self.role.remember(rows, &turns),
            Err(_) => self.role.forget(),
        }
        ControlFlow::Continue(Durable::confirm(result).map(|durable| (turns, durable)))
    }

    /// The same, while no other instance commits.
    fn commit_under_lock<'j>(
        &mut self,
        journal: &'static Table,
        jobs: &[&'j R::Job],
        actors: &[Option<Name>],
    ) -> Result<Batch<'j, R>, StoreError> {
        self.role.forget();
        let mut turns = Vec::new();
        let result = self.store.commit_under_lock(journal, |connection| {
            if let Some(transacted) = self.role.transact(connection, jobs, actors) {
                turns = transacted?;
                return Ok(turns.iter().any(|turn| turn.stepped.changed() || turn.stepped.repeats()));
            }
            let mut rows = self.role.load(connection, jobs)?;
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
        let refusals =
            batch.into_iter().filter_map(|delivery| delivery.way.origin.acknowledge(Err(error.clone()), None));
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
    let jobs = Vec::from_iter(jobs);
    let mut rows = role.load(connection, &jobs)?;
    let turns = step_all(role, &mut rows, &jobs, &[]);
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
    jobs: &[&'j R::Job],
    actors: &[Option<Name>],
) -> Vec<SteppedTurn<'j, R>> {
    let actors = actors.iter().cloned().chain(iter::repeat(None));
    jobs.iter().zip(actors).map(|(job, actor)| SteppedTurn { actor, ..role.step(rows, job) }).collect()
}
