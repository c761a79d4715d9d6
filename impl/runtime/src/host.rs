//! The machine that a node runs on: its clock, its chance, its threads, its disks and its network.
//!
//! That is the real machine, unless the code runs [`on`] a [`Host`]. The simulation gives each of its processes one, and
//! no setting does. Like tokio's runtime, the host is found and not passed: the monotonic clock is tokio's already.

use std::any::Any;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::{BoxFuture, LocalBoxFuture};
use inlockstep_protocol::Time;
use tokio::time::Instant;

use crate::link::Link;

tokio::task_local! {
    static HOST: Rc<dyn Host>;
}

/// A machine on which everything happens in one thread.
pub trait Host {
    /// The wall clock.
    fn now(&self) -> Time;

    /// Both clocks, when this process started.
    fn started(&self) -> (Time, Instant);

    /// Bits for an id.
    fn random(&self) -> u128;

    /// Runs a task [`on`] this host.
    fn spawn(&self, task: LocalBoxFuture<'static, ()>);

    /// Lets other tasks run, and perhaps time pass, where a thread would have been at work.
    fn pause(&self, point: Point) -> BoxFuture<'static, ()>;

    /// What becomes of the next use of a SQLite file.
    fn disk(&self, file: &Path, usage: Usage) -> Fate;

    /// A new connection to the broker.
    fn connect(&self) -> Arc<dyn Link>;

    /// The status and the body of the answer to a POST, or why the server cannot be reached.
    fn post(&self, url: &str, json: Bytes) -> BoxFuture<'static, Result<(u16, Bytes), String>>;

    /// A machine's turn has ended.
    fn turn(&self, role: &'static str, outcome: &'static str);
}

/// Where a task [pauses](Host::pause).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Point {
    /// A task is about to use its store, or a driver to take a batch.
    BeforeStore,
    /// That task has used it.
    AfterStore,
    /// A driver has loaded and stepped a batch.
    Stepped,
    /// It has committed the batch.
    Committed,
    /// It has sent the batch's messages, and acknowledged nothing.
    Sent,
}

/// What is done to a database's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    /// A query.
    Read,
    /// A commit that returns before it is on disk.
    UnsyncedCommit,
    /// A commit or a checkpoint, which puts all earlier commits on disk too.
    Sync,
}

/// How a [`Usage`] ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// As SQLite has it.
    Done,
    /// It does not happen, and gives this error.
    Fails(&'static str),
    /// It happens, and gives this error all the same.
    SeemsToFail(&'static str),
}

/// Runs a task, and all that it calls, on `host`.
pub fn on<F: Future>(host: Rc<dyn Host>, task: F) -> impl Future<Output = F::Output> {
    HOST.scope(host, task)
}

/// Asks the host, if there is one.
pub(crate) fn ask<T>(question: impl FnOnce(&dyn Host) -> T) -> Option<T> {
    HOST.try_with(|host| question(&**host)).ok()
}

pub(crate) fn is_simulated() -> bool {
    ask(|_| ()).is_some()
}

pub(crate) fn spawn(task: BoxFuture<'static, ()>) {
    if is_simulated() {
        ask(|host| host.spawn(task));
    } else {
        tokio::spawn(task);
    }
}

pub(crate) async fn pause(point: Point) {
    if let Some(pause) = ask(|host| host.pause(point)) {
        pause.await;
    }
}

/// Any result. The code that runs work is compiled once for this, and not again for each of hundreds of closures.
pub(crate) type Anything = Box<dyn Any + Send>;

pub(crate) fn unbox<T: 'static>(result: Anything) -> T {
    *result.downcast().expect("the work has given its own type")
}

/// Runs work on a thread that may block.
pub(crate) async fn blocking(work: Box<dyn FnOnce() -> Anything + Send>) -> Result<Anything, tokio::task::JoinError> {
    if !is_simulated() {
        return tokio::task::spawn_blocking(work).await;
    }
    pause(Point::BeforeStore).await;
    let done = work();
    pause(Point::AfterStore).await;
    Ok(done)
}

pub(crate) fn random() -> u32 {
    ask(|host| host.random() as u32).unwrap_or_else(|| fastrand::u32(..))
}

/// 32 hexadecimal digits that nothing else has.
pub(crate) fn new_id() -> String {
    ask(|host| uuid::Uuid::from_u128(host.random())).unwrap_or_else(uuid::Uuid::new_v4).simple().to_string()
}
