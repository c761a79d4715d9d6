//! Calls that wait for something to be committed.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::Node;
use super::service::Service;
use super::watcher::Topic;
use crate::Error;
use crate::store::{self, Connection};

/// For this long a reader looks after each of this process's commits, which is quickest. Few readers are so new at any
/// one time. After that, the service's watcher looks for all of them.
const EAGER_FOR: Duration = Duration::from_millis(50);

/// The end of a caller's wait, who may say `Duration::MAX` for none.
pub(super) fn deadline(wait: Duration) -> Instant {
    Instant::now() + wait.min(Duration::from_secs(u32::MAX.into()))
}

impl Node {
    /// Reads until `done` accepts the result, `wait` is over or the node is stopping, and gives the last result. The
    /// result must change only with commits on `topic`.
    pub(crate) async fn read_until<T: Send + 'static>(
        &self,
        service: &Service,
        topic: Topic,
        wait: Duration,
        read: impl Fn(&mut Connection) -> store::Result<T> + Clone + Send + 'static,
        done: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        let eager_until = deadline(wait.min(EAGER_FOR));
        let deadline = deadline(wait);
        let mut news = None;
        loop {
            // Both are set up before the read, so that a commit in between is not missed.
            let committed = pin!(service.committed.notified());
            if news.is_none() && (eager_until..deadline).contains(&Instant::now()) {
                news = Some(service.watcher.subscribe(topic.clone()));
            }
            let result = service.store.read(read.clone()).await?;
            if done(&result) || Instant::now() >= deadline || self.draining().is_cancelled() {
                return Ok(result);
            }
            match &mut news {
                Some(news) => self.within(deadline, news.changed()).await.map(drop),
                None => self.within(eager_until, committed).await,
            };
        }
    }

    /// Waits for `event`, but not past the deadline, and not once the node is stopping.
    pub(super) async fn within<T>(&self, deadline: Instant, event: impl Future<Output = T>) -> Option<T> {
        self.draining().run_until_cancelled(timeout_at(deadline, event)).await?.ok()
    }
}
