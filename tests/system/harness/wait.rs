//! Waiting for conditions.

use std::time::{Duration, Instant};

/// How long a test waits for what should happen at once. It is long so that a loaded machine fails no test.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// Asks `probe` until it gives a value. Its last error says what stood in the way.
pub async fn eventually<T>(what: &str, probe: impl AsyncFnMut() -> Result<T, String>) -> T {
    eventually_within(PATIENCE, what, probe).await
}

pub async fn eventually_within<T>(limit: Duration, what: &str, mut probe: impl AsyncFnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match probe().await {
            Ok(value) => return value,
            Err(obstacle) => assert!(started.elapsed() < limit, "waited {limit:?} until {what}: {obstacle}"),
        }
        tokio::time::sleep((started.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(200))).await;
    }
}

pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    eventually(what, async || if condition().await { Ok(()) } else { Err("it never happened".to_owned()) }).await;
}
