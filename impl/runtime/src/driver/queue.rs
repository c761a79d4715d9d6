//! The bounded queue in front of a driver, and the thread that empties it.

use std::io;
use std::thread::JoinHandle;
use std::time::Duration;

use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{mpsc, oneshot};

use super::{Delivery, Driver, Finished, Origin, Unchecked};
use crate::Error;
use crate::roles::Role;
use crate::store::StoreError;

const CAPACITY: usize = 2048;
const BATCH_TURNS: usize = 1024;
const BATCH_BYTES: usize = 4 << 20;
/// How long a client waits for its turn. A batch or two ahead of it may each be waiting on a store that hangs.
const CLIENT_PATIENCE: Duration = Duration::from_secs(5);

/// `None` tells the driver to stop, once it has finished everything ahead of that.
pub(crate) struct Queue<R: Role>(mpsc::Sender<Option<Delivery<R>>>);

impl<R: Role> Clone for Queue<R> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<R: Role> Queue<R> {
    /// Gives a driver a thread. A batch is whatever has arrived: the driver never waits to fill one.
    pub(crate) fn start(mut driver: Driver<R>) -> io::Result<(Self, JoinHandle<()>)> {
        let (sender, mut receiver) = mpsc::channel::<Option<Delivery<R>>>(CAPACITY);
        let span = tracing::error_span!("driver", role = R::NAME);
        let thread = std::thread::Builder::new().name(R::NAME.to_owned()).spawn(move || {
            let _entered = span.enter();
            while let Some(mut next) = receiver.blocking_recv() {
                let (mut batch, mut bytes) = (Vec::new(), 0);
                loop {
                    match next {
                        // Behind a store that hangs these would pile up, and land long after their clients' retries.
                        Some(delivery) if delivery.origin.is_abandoned() => {}
                        Some(delivery) => {
                            bytes += R::weight(&delivery.job);
                            batch.push(delivery);
                        }
                        None => receiver.close(),
                    }
                    if batch.len() == BATCH_TURNS || bytes >= BATCH_BYTES {
                        break;
                    }
                    let Ok(more) = receiver.try_recv() else { break };
                    next = more;
                }
                if !batch.is_empty() {
                    let _ = driver.run(batch, &mut Unchecked);
                }
            }
        })?;
        Ok((Self(sender), thread))
    }

    /// Queues an input from NATS, and waits for room. What is on its way thus goes ahead of new work from clients.
    pub(crate) async fn push(&self, job: R::Job, origin: Origin<R>) {
        // A driver that has stopped loses the input, as the network could have.
        let _ = self.0.send(Some(Delivery::new(job, origin))).await;
    }

    /// Runs a client's input, unless the queue is full.
    pub(crate) async fn call(&self, job: R::Job) -> Result<Finished<R>, Error> {
        let (caller, finished) = oneshot::channel();
        self.0.try_send(Some(Delivery::new(job, Origin::Caller(caller)))).map_err(|refused| match refused {
            TrySendError::Full(_) => Error::Overloaded,
            TrySendError::Closed(_) => Error::Stopping,
        })?;
        match tokio::time::timeout(CLIENT_PATIENCE, finished).await {
            Ok(finished) => Ok(finished.map_err(|_| Error::Stopping)??),
            Err(_) => Err(Error::Unavailable(format!("it gave no answer within {CLIENT_PATIENCE:?}"))),
        }
    }

    /// Runs inputs of the service's own making, and waits for all of them.
    pub(crate) async fn run_all(&self, jobs: impl IntoIterator<Item = R::Job>) -> Result<Vec<R::Outcome>, StoreError> {
        let mut waiting = Vec::new();
        for job in jobs {
            let (caller, finished) = oneshot::channel();
            self.push(job, Origin::Caller(caller)).await;
            waiting.push(finished);
        }
        let finished = futures_util::future::join_all(waiting).await;
        finished.into_iter().flatten().map(|finished| finished.map(|finished| finished.outcome)).collect()
    }

    pub(crate) async fn close(&self) {
        let _ = self.0.send(None).await;
    }

    /// Resolves when the driver takes no more inputs, also after a panic.
    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }
}
