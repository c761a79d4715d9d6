//! Blocking waits on one connection.

use std::pin::pin;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::CancelToken;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::store::backend::TIMEOUT;
use crate::store::error::{Result, StoreError};

const CANCEL_TIMEOUT: Duration = Duration::from_secs(1);

/// The runtime on which the connection's I/O is done, by the thread that waits for it.
pub(super) struct Socket(Option<Runtime>);

impl Socket {
    pub(super) fn new() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?)))
    }

    pub(super) fn wait_without_limit<T>(&self, request: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("only dropping takes the runtime").block_on(request)
    }

    pub(super) fn wait<T>(&self, request: impl Future<Output = Result<T, impl Into<StoreError>>>) -> Result<T> {
        self.wait_or_cancel(None, request)
    }

    /// A server goes on with a query whose client has left, until it has rows to send. So it is asked to stop.
    ///
    /// Nothing that may be committing a write may be cancelled. If the commit is waiting for a synchronous standby,
    /// PostgreSQL would show its rows at once, and a failover could lose them after clients have seen them.
    pub(super) fn wait_or_cancel<T>(
        &self,
        canceller: Option<&Canceller>,
        request: impl Future<Output = Result<T, impl Into<StoreError>>>,
    ) -> Result<T> {
        self.wait_without_limit(async {
            let mut request = pin!(request);
            if let Ok(answer) = timeout(TIMEOUT, &mut request).await {
                return answer.map_err(Into::into);
            }
            if let Some(Canceller { token, tls }) = canceller {
                // A pooler drops a cancel request if the connection that it is about closes first.
                let cancelled = async {
                    let _ = token.cancel_query(tls.clone()).await;
                    let _ = request.await;
                };
                let _ = timeout(CANCEL_TIMEOUT, cancelled).await;
            }
            Err(StoreError::Unavailable(format!("PostgreSQL gave no answer within {TIMEOUT:?}")))
        })
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        // A plain drop would panic in async code.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

pub(super) struct Canceller {
    pub(super) token: CancelToken,
    pub(super) tls: MakeRustlsConnect,
}
