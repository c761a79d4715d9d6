//! The bounded queue in front of a driver.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use inlockstep_protocol::Name;
use tokio::sync::{Notify, Semaphore, TryAcquireError, mpsc, oneshot};

use super::delivery::{Delivery, Origin};
use super::intake::{Group, Intake, bytes};
use super::role::{Finished, Role};
use super::stages::Driver;
use crate::store::{Storage, StoreError};
use crate::tasks::Tasks;
use crate::transport::{Address, Transport};
use crate::{Error, host};

const QUEUE_BYTES: usize = 16 << 20;
/// How long a client waits for its turn. A batch or two ahead of it may each be waiting on a store that hangs.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Queue<R: Role> {
    /// Single inputs, on their way to be [gathered](gather). `None` comes last.
    inputs: mpsc::UnboundedSender<Option<Delivery<R>>>,
    groups: mpsc::UnboundedSender<Group<R>>,
    /// One permit for each byte.
    room: Arc<Semaphore>,
    conflicts: Arc<Notify>,
}

impl<R: Role> Clone for Queue<R> {
    fn clone(&self) -> Self {
        let Self { inputs, groups, room, conflicts } = self;
        Self { inputs: inputs.clone(), groups: groups.clone(), room: room.clone(), conflicts: conflicts.clone() }
    }
}

impl<R: Role> Queue<R> {
    /// Gives a driver a thread. On a [host](host::Host) it is a task.
    pub(crate) fn start(driver: Driver<R, impl Storage, impl Transport>, tasks: &Tasks) -> io::Result<Self> {
        let ((inputs, arrivals), (groups, grouped)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (room, conflicts) = (Arc::new(Semaphore::new(QUEUE_BYTES)), driver.rivalry.alarm.clone());
        let intake = Intake::new(driver, grouped, room.clone());
        if host::is_simulated() {
            host::ask(|host| host.spawn(Box::pin(tasks.count_as_worker(intake.interleave()))));
        } else {
            let span = tracing::error_span!("driver", role = R::NAME);
            let thread = std::thread::Builder::new().name(R::NAME.to_owned());
            tasks.adopt(thread.spawn(move || span.in_scope(|| intake.drive()))?);
        }
        host::spawn(gather(arrivals, groups.clone()).boxed());
        Ok(Self { inputs, groups, room, conflicts })
    }

    /// Queues an input from a peer, and waits for room. What is on its way thus goes ahead of new work from clients.
    pub(crate) async fn push(&self, job: R::Job, origin: Origin<R>) {
        // A driver that has stopped loses the input, as the network could have.
        if let Ok(room) = self.room.acquire_many(bytes::<R>(&job) as u32).await {
            room.forget();
            let _ = self.inputs.send(Some(Delivery::new(job, origin)));
        }
    }

    /// The same for all that one message has brought. They go straight to the driver.
    pub(crate) async fn push_all(&self, jobs: Vec<R::Job>, reply: Option<Address>) {
        let mut group = Vec::with_capacity(jobs.len());
        for job in jobs {
            let bytes = bytes::<R>(&job) as u32;
            if self.room.available_permits() < bytes as usize {
                // The room may be taken by these.
                let _ = self.groups.send(Some(std::mem::take(&mut group)));
            }
            let Ok(room) = self.room.acquire_many(bytes).await else { return };
            room.forget();
            group.push(Delivery::new(job, Origin::Peer(reply.clone())));
        }
        let _ = self.groups.send(Some(group));
    }

    /// Runs a client's input, unless the queue is full.
    pub(crate) async fn call(&self, job: R::Job) -> Result<Finished<R>, Error> {
        self.call_as(None, job).await
    }

    /// The same for an operator, whom the journal then names.
    pub(crate) async fn call_as(&self, actor: Option<Name>, job: R::Job) -> Result<Finished<R>, Error> {
        self.take_room(bytes::<R>(&job))?;
        let (delivery, finished) = called(job);
        let _ = self.inputs.send(Some(Delivery { actor, ..delivery }));
        in_time(async { Ok(finished.await.map_err(|_| Error::Stopping)??) }).await
    }

    /// Runs a client's inputs in their order, unless the queue lacks room for all of them.
    pub(crate) async fn call_all(&self, jobs: Vec<R::Job>) -> Result<Vec<Finished<R>>, Error> {
        self.take_room(jobs.iter().map(bytes::<R>).sum())?;
        let (group, waiting): (_, Vec<_>) = jobs.into_iter().map(called).unzip();
        let _ = self.groups.send(Some(group));
        let all = async {
            let mut all = Vec::with_capacity(waiting.len());
            for finished in waiting {
                all.push(finished.await.map_err(|_| Error::Stopping)??);
            }
            Ok(all)
        };
        in_time(all).await
    }

    fn take_room(&self, bytes: usize) -> Result<(), Error> {
        match self.room.try_acquire_many(bytes as u32) {
            Ok(room) => room.forget(),
            Err(TryAcquireError::NoPermits) => return Err(Error::Overloaded),
            Err(TryAcquireError::Closed) => return Err(Error::Stopping),
        }
        Ok(())
    }

    /// Runs inputs of the service's own making, and waits for all of them.
    pub(crate) async fn run_all(&self, jobs: impl IntoIterator<Item = R::Job>) -> Result<Vec<R::Outcome>, StoreError> {
        let mut waiting = Vec::new();
        for job in jobs {
            let (caller, finished) = oneshot::channel();
            self.push(job, Origin::Caller(caller)).await;
            waiting.push(finished);
        }
        let finished = join_all(waiting).await;
        finished.into_iter().flatten().map(|finished| finished.map(|finished| finished.outcome)).collect()
    }

    pub(crate) fn close(&self) {
        self.room.close();
        let _ = self.inputs.send(None);
    }

    /// Resolves when the driver takes no more inputs, also after a panic.
    pub(crate) async fn closed(&self) {
        self.groups.closed().await;
    }

    /// Resolves once another instance has spoilt a batch.
    pub(crate) async fn contended(&self) {
        self.conflicts.notified().await;
    }
}

/// Passes on together the inputs that arrived together. Woken for the first alone, the driver would spend a commit on
/// it, and its one reply would split the next service's batch in turn.
async fn gather<R: Role>(
    mut arrivals: mpsc::UnboundedReceiver<Option<Delivery<R>>>,
    groups: mpsc::UnboundedSender<Group<R>>,
) {
    let mut arrived = Vec::new();
    while arrivals.recv_many(&mut arrived, usize::MAX).await > 0 {
        // Requests that are ready on other connections get their turn first.
        if !host::is_simulated() {
            tokio::task::yield_now().await;
        }
        arrived.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        if arrived.iter().any(Option::is_none) {
            arrivals.close();
        }
        if groups.send(Some(arrived.drain(..).flatten().collect())).is_err() {
            return;
        }
    }
    let _ = groups.send(None);
}

/// An input, and where its caller waits. A driver that has stopped drops the other end.
fn called<R: Role>(job: R::Job) -> (Delivery<R>, oneshot::Receiver<Result<Finished<R>, StoreError>>) {
    let (caller, finished) = oneshot::channel();
    (Delivery::new(job, Origin::Caller(caller)), finished)
}

async fn in_time<T>(answer: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::Unavailable(format!("it gave no answer within {CLIENT_TIMEOUT:?}"));
    tokio::time::timeout(CLIENT_TIMEOUT, answer).await.map_err(late)?
}
