//! One client's connection, which repeats a request until it has a final answer.

use std::time::Duration;

use anyhow::{Context, bail};
use hyper::body::Bytes;
use hyper::{Method, StatusCode};
use serde::Deserialize;

use crate::operate::keep_alive::KeepAlive;

const BACK_OFF: Duration = Duration::from_millis(20);

pub(super) struct Connection {
    http: KeepAlive,
    /// Requests that were sent again, because the deployment was overloaded or had not finished.
    pub(super) repeats: u64,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

impl Connection {
    /// Connects now, so that the handshake counts in no operation's latency.
    pub(super) async fn open(mut http: KeepAlive) -> anyhow::Result<Self> {
        http.open().await?;
        Ok(Self { http, repeats: 0 })
    }

    /// The body of the final answer. A request is repeated only where that cannot change a count.
    pub(super) async fn call(&mut self, method: Method, path: &str, body: Bytes) -> anyhow::Result<Bytes> {
        loop {
            let request = self.http.request(method.clone(), path, body.clone())?;
            let uri = request.uri().clone();
            let answer = self.http.exchange(request).await.with_context(|| format!("no answer to {method} {uri}"))?;
            match answer.status() {
                StatusCode::OK | StatusCode::CREATED => return Ok(answer.into_body()),
                StatusCode::ACCEPTED => {}
                status => match serde_json::from_slice::<Problem>(answer.body()) {
                    Ok(problem) if problem.code == "overloaded" => {}
                    Ok(Problem { code, detail }) => bail!("{method} {uri}: {detail} ({code})"),
                    Err(_) => bail!("{method} {uri}: {status}"),
                },
            }
            self.repeats += 1;
            tokio::time::sleep(BACK_OFF).await;
        }
    }
}
