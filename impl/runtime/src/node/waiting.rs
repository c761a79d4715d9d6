//! Calls that wait for something to be committed.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::Node;
use super::service::Service;
use crate::Error;
use crate::store::{self, Connection};

/// How often a waiting reader looks for what another instance has committed.
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// The end of a caller's wait, who may say `Duration::MAX` for none.
pub(super) fn deadline(wait: Duration) -> Instant {
    Instant::now() + wait.min(Duration::from_secs(u32::MAX.into()))
}

impl Node {
    /// Reads until `done` accepts the result, `wait` is over or the node is stopping, and gives the last result.
    pub(crate) async fn read_until<T: Send + 'static>(
        &self,
        service: &Service,
        wait: Duration,
        read: impl Fn(&mut Connection) -> store::Result<T> + Clone + Send + 'static,
        done: impl Fn(&T) -> bool,
    ) -> Result<T, Error> {
        let deadline = deadline(wait);
        loop {
            // Made before the read, so that a commit in between is not missed.
            let committed = pin!(service.committed.notified());
            let result = service.store.read(read.clone()).await?;
            if done(&result) || Instant::now() >= deadline || self.draining().is_cancelled() {
                return Ok(result);
            }
            tokio::select! {
                () = committed => {}
                () = sleep_until(deadline.min(Instant::now() + LOOK_EVERY)) => {}
            }
        }
    }
}
