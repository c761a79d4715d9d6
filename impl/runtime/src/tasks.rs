//! A node's background work, and how it ends.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TrackedFuture;
use tracing::Instrument;

use crate::{Fatal, host};

/// How long stopping waits for the last turns. Nothing is lost if they take longer.
const LAST_TURNS: Duration = Duration::from_secs(10);

#[derive(Clone, Default)]
pub(crate) struct Tasks {
    stop: CancellationToken,
    /// These bring inputs, and are cancelled first.
    feeders: TaskTracker,
    /// These end by themselves once no more inputs come.
    workers: TaskTracker,
    threads: Arc<std::sync::Mutex<Vec<JoinHandle<()>>>>,
    failure: Arc<OnceLock<Fatal>>,
}

impl Tasks {
    /// Runs a task until the node stops. Its panic fails the node.
    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_fallible(task.map(Ok));
    }

    /// Runs a task whose error or panic fails the node: without it a service would look alive and do nothing.
    pub(crate) fn spawn_fallible(&self, task: impl Future<Output = Result<(), Fatal>> + Send + 'static) {
        self.spawn_feeder(task.boxed());
    }

    fn spawn_feeder(&self, task: BoxFuture<'static, Result<(), Fatal>>) {
        let tasks = self.clone();
        let guarded = async move { tasks.stop.run_until_cancelled(tasks.supervise(task)).await };
        host::spawn(self.feeders.track_future(guarded.map(drop).in_current_span()).boxed());
    }

    /// Runs a task that finishes its work after the node has been told to stop. Its panic fails the node too.
    pub(crate) fn spawn_worker(&self, task: impl Future<Output = ()> + Send + 'static) {
        let tasks = self.clone();
        host::spawn(self.count_as_worker(async move { tasks.supervise(task.map(Ok)).await }.in_current_span()).boxed());
    }

    /// Stopping waits for this task, whoever runs it.
    pub(crate) fn count_as_worker<F: Future>(&self, task: F) -> TrackedFuture<F> {
        self.workers.track_future(task)
    }

    async fn supervise(&self, task: impl Future<Output = Result<(), Fatal>>) {
        let ended = AssertUnwindSafe(task).catch_unwind().await;
        if let Err(fatal) = ended.unwrap_or_else(|_| Err(Fatal::new("a task has panicked"))) {
            let _ = self.failure.set(fatal);
            self.stop.cancel();
        }
    }

    pub(crate) fn adopt(&self, thread: JoinHandle<()>) {
        self.threads.lock().expect("nothing panics under this lock").push(thread);
    }

    pub(crate) fn stop_on_drop(&self) -> DropGuard {
        self.stop.clone().drop_guard()
    }

    pub(crate) async fn failed(&self) -> Fatal {
        self.stop.cancelled().await;
        match self.failure.get() {
            Some(fatal) => fatal.clone(),
            None => std::future::pending().await,
        }
    }

    pub(crate) async fn stop_feeders(&self) {
        self.stop.cancel();
        self.feeders.close();
        self.feeders.wait().await;
    }

    pub(crate) async fn finish(&self) {
        let threads = std::mem::take(&mut *self.threads.lock().expect("nothing panics under this lock"));
        let join = || -> host::Anything { Box::new(Vec::from_iter(threads.into_iter().map(JoinHandle::join))) };
        self.spawn_worker(host::blocking(Box::new(join)).map(drop));
        self.workers.close();
        let _ = tokio::time::timeout(LAST_TURNS, self.workers.wait()).await;
    }
}

#[tokio::test]
async fn the_panic_of_a_worker_such_as_the_relay_fails_the_node() {
    let tasks = Tasks::default();
    tasks.spawn_worker(async { panic!("on purpose") });
    let failed = tokio::time::timeout(Duration::from_secs(60), tasks.failed()).await;
    assert_eq!(failed, Ok(Fatal::new("a task has panicked")));
}
