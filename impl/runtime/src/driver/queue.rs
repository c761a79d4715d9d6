//! The bounded queue in front of a driver, and the thread that empties it.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, mpsc as sync_mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{join_all, try_join_all};
use inlockstep_protocol::Name;
use tokio::sync::{Semaphore, TryAcquireError, mpsc, oneshot};
use tokio::time::Instant;

use super::checkpoints::{Interleaved, Unchecked};
use super::delivery::{Delivery, Origin};
use super::role::{Finished, Role};
use super::stages::Driver;
use crate::Error;
use crate::host::{self, Point};
use crate::store::{Storage, StoreError};
use crate::tasks::Tasks;
use crate::transport::Transport;

/// The limits are in bytes, since an input may have a hundred or a million.
const QUEUE_BYTES: usize = 16 << 20;
const BATCH_BYTES: usize = 4 << 20;
/// A driver that is behind takes more, since a page that many turns change is written once.
const LARGEST_BATCH_BYTES: usize = 10 << 20;
/// After a batch that takes this long it goes back to the usual size, which keeps far from the store's time limit.
const SLOW_BATCH: Duration = Duration::from_millis(600);
/// How long a batch fills while instances queue for one lock. Each gets only a share of the inputs, so the lock's time
/// would otherwise go to the fixed cost of many small batches.
const FILL_FOR: Duration = Duration::from_millis(4);
/// What an input costs beyond its payload.
const INPUT_BYTES: usize = 512;
/// How long a client waits for its turn. A batch or two ahead of it may each be waiting on a store that hangs.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Queue<R: Role> {
    /// `None` tells the driver to stop, once it has finished everything ahead of that.
    inputs: mpsc::UnboundedSender<Option<Delivery<R>>>,
    /// One permit for each byte.
    room: Arc<Semaphore>,
}

impl<R: Role> Clone for Queue<R> {
    fn clone(&self) -> Self {
        Self { inputs: self.inputs.clone(), room: self.room.clone() }
    }
}

fn bytes<R: Role>(job: &R::Job) -> usize {
    (INPUT_BYTES + R::weight(job)).min(BATCH_BYTES)
}

impl<R: Role> Queue<R> {
    /// Gives a driver a thread. A batch is whatever has arrived: a driver that has its rows to itself never waits.
    pub(crate) fn start(driver: Driver<R, impl Storage, impl Transport>, tasks: &Tasks) -> io::Result<Self> {
        let (inputs, arrivals) = mpsc::unbounded_channel();
        let room = Arc::new(Semaphore::new(QUEUE_BYTES));
        let queue = Self { inputs, room: room.clone() };
        if host::is_simulated() {
            host::ask(|host| host.spawn(Box::pin(tasks.count_as_worker(interleave(driver, arrivals, room)))));
            return Ok(queue);
        }
        let (groups, grouped) = sync_mpsc::channel();
        let span = tracing::error_span!("driver", role = R::NAME);
        let thread = std::thread::Builder::new().name(R::NAME.to_owned());
        tasks.adopt(thread.spawn(move || span.in_scope(|| drive(driver, &grouped, &room)))?);
        tokio::spawn(gather(arrivals, groups));
        Ok(queue)
    }

    /// Queues an input from a peer, and waits for room. What is on its way thus goes ahead of new work from clients.
    pub(crate) async fn push(&self, job: R::Job, origin: Origin<R>) {
        // A driver that has stopped loses the input, as the network could have.
        if let Ok(room) = self.room.acquire_many(bytes::<R>(&job) as u32).await {
            room.forget();
            let _ = self.inputs.send(Some(Delivery::new(job, origin)));
        }
    }

    /// Runs a client's input, unless the queue is full.
    pub(crate) async fn call(&self, job: R::Job) -> Result<Finished<R>, Error> {
        self.call_as(None, job).await
    }

    /// The same for an operator, whom the journal then names.
    pub(crate) async fn call_as(&self, actor: Option<Name>, job: R::Job) -> Result<Finished<R>, Error> {
        self.take_room(bytes::<R>(&job))?;
        self.submit(actor, job).await
    }

    /// Runs a client's inputs in their order, unless the queue lacks room for all of them.
    pub(crate) async fn call_all(&self, jobs: Vec<R::Job>) -> Result<Vec<Finished<R>>, Error> {
        self.take_room(jobs.iter().map(bytes::<R>).sum())?;
        try_join_all(jobs.into_iter().map(|job| self.submit(None, job)).collect::<Vec<_>>()).await
    }

    fn take_room(&self, bytes: usize) -> Result<(), Error> {
        match self.room.try_acquire_many(bytes as u32) {
            Ok(room) => room.forget(),
            Err(TryAcquireError::NoPermits) => return Err(Error::Overloaded),
            Err(TryAcquireError::Closed) => return Err(Error::Stopping),
        }
        Ok(())
    }

    /// Queues the input at once, and not when the result is first awaited.
    fn submit(&self, actor: Option<Name>, job: R::Job) -> impl Future<Output = Result<Finished<R>, Error>> + use<R> {
        let (caller, finished) = oneshot::channel();
        // A driver that has stopped drops the caller's end.
        let _ = self.inputs.send(Some(Delivery { actor, ..Delivery::new(job, Origin::Caller(caller)) }));
        tokio::time::timeout(CLIENT_TIMEOUT, finished).map(|finished| match finished {
            Ok(finished) => Ok(finished.map_err(|_| Error::Stopping)??),
            Err(_) => Err(Error::Unavailable(format!("it gave no answer within {CLIENT_TIMEOUT:?}"))),
        })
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
        self.inputs.closed().await;
    }
}

/// Passes on together the inputs that arrived together. Woken for the first alone, the driver would spend a commit on
/// it, and its one reply would split the next service's batch in turn.
async fn gather<R: Role>(
    mut arrivals: mpsc::UnboundedReceiver<Option<Delivery<R>>>,
    groups: sync_mpsc::Sender<Vec<Delivery<R>>>,
) {
    let mut arrived = Vec::new();
    while arrivals.recv_many(&mut arrived, usize::MAX).await > 0 {
        // Requests that are ready on other connections get their turn first.
        tokio::task::yield_now().await;
        arrived.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        if arrived.iter().any(Option::is_none) {
            arrivals.close();
        }
        if groups.send(arrived.drain(..).flatten().collect()).is_err() {
            return;
        }
    }
}

fn drive<R: Role>(
    mut driver: Driver<R, impl Storage, impl Transport>,
    groups: &sync_mpsc::Receiver<Vec<Delivery<R>>>,
    room: &Semaphore,
) {
    let (mut waiting, mut limit) = (VecDeque::new(), BATCH_BYTES);
    loop {
        if waiting.is_empty() {
            let Ok(group) = groups.recv() else { return };
            waiting.extend(group);
        }
        if driver.contended_journal().is_some() {
            std::thread::sleep(FILL_FOR);
        }
        waiting.extend(groups.try_iter().flatten());
        let (batch, taken) = next_batch(&mut waiting, limit, room);
        if !batch.is_empty() {
            let started = Instant::now();
            let _ = driver.run(batch, &mut Unchecked);
            let may_grow = taken >= BATCH_BYTES && started.elapsed() < SLOW_BATCH;
            limit = if may_grow { LARGEST_BATCH_BYTES.min(2 * taken) } else { BATCH_BYTES };
        }
    }
}

/// Does as a task what [`gather`] and [`drive`] do with a thread.
async fn interleave<R: Role>(
    mut driver: Driver<R, impl Storage, impl Transport>,
    mut arrivals: mpsc::UnboundedReceiver<Option<Delivery<R>>>,
    room: Arc<Semaphore>,
) {
    let (mut waiting, mut arrived) = (VecDeque::new(), Vec::new());
    while !waiting.is_empty() || arrivals.recv_many(&mut arrived, usize::MAX).await > 0 {
        host::pause(Point::BeforeStore).await;
        arrived.extend(std::iter::from_fn(|| arrivals.try_recv().ok()));
        if arrived.iter().any(Option::is_none) {
            arrivals.close();
        }
        waiting.extend(arrived.drain(..).flatten());
        let (batch, _) = next_batch(&mut waiting, BATCH_BYTES, &room);
        if !batch.is_empty() {
            let _ = driver.take(batch, &mut Interleaved).await;
        }
    }
}

/// Takes inputs of about `limit` bytes, and gives their room back. Says how many bytes that was.
fn next_batch<R: Role>(
    waiting: &mut VecDeque<Delivery<R>>,
    limit: usize,
    room: &Semaphore,
) -> (Vec<Delivery<R>>, usize) {
    let (mut batch, mut taken) = (Vec::with_capacity(waiting.len()), 0);
    while taken < limit
        && let Some(delivery) = waiting.pop_front()
    {
        taken += bytes::<R>(&delivery.job);
        // Behind a store that hangs these would pile up, and land long after their clients' retries.
        if !delivery.origin.is_abandoned() {
            batch.push(delivery);
        }
    }
    room.add_permits(taken);
    (batch, taken)
}
