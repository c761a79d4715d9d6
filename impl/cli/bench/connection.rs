//! One keep-alive HTTP/1 connection. The load often shares its cores with the deployment, so there is no pool, and
//! no URL is parsed for a request.

use std::time::Duration;

use anyhow::{Context, bail};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, HeaderMap, HeaderValue};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use serde::Deserialize;
use tokio::net::TcpStream;

const BACK_OFF: Duration = Duration::from_millis(20);

pub(super) struct Connection {
    address: String,
    /// The URL's own path, with a slash at its end.
    base: String,
    headers: HeaderMap,
    sender: SendRequest<Full<Bytes>>,
    /// Requests that were sent again, because the deployment was overloaded or had not finished.
    pub(super) repeats: u64,
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

impl Connection {
    pub(super) async fn open(url: &Url, token: Option<&str>) -> anyhow::Result<Self> {
        let address = format!("{}:{}", url.host_str().unwrap_or_default(), url.port().unwrap_or(80));
        let mut headers = HeaderMap::new();
        headers.insert(HOST, address.parse()?);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(token) = token {
            headers.insert(AUTHORIZATION, format!("Bearer {token}").parse()?);
        }
        Ok(Self { sender: connect(&address).await?, address, base: url.path().to_owned(), headers, repeats: 0 })
    }

    /// The body of the final answer. A request is repeated only where that cannot change a count.
    pub(super) async fn call(&mut self, method: Method, path: &str, body: Bytes) -> anyhow::Result<Bytes> {
        let uri = Uri::from_maybe_shared(Bytes::from([&self.base, "v1/", path].concat()))?;
        loop {
            let mut request = Request::new(Full::new(body.clone()));
            *request.method_mut() = method.clone();
            *request.uri_mut() = uri.clone();
            *request.headers_mut() = self.headers.clone();
            match self.exchange(request).await.with_context(|| format!("no answer to {method} {uri}"))? {
                (StatusCode::OK | StatusCode::CREATED, answer) => return Ok(answer),
                (StatusCode::ACCEPTED, _) => {}
                (status, answer) => match serde_json::from_slice::<Problem>(&answer) {
                    Ok(problem) if problem.code == "overloaded" => {}
                    Ok(Problem { code, detail }) => bail!("{method} {uri}: {detail} ({code})"),
                    Err(_) => bail!("{method} {uri}: {status}"),
                },
            }
            self.repeats += 1;
            tokio::time::sleep(BACK_OFF).await;
        }
    }

    async fn exchange(&mut self, request: Request<Full<Bytes>>) -> anyhow::Result<(StatusCode, Bytes)> {
        if self.sender.ready().await.is_err() {
            self.sender = connect(&self.address).await?;
        }
        let response = self.sender.send_request(request).await?;
        Ok((response.status(), response.into_body().collect().await?.to_bytes()))
    }
}

async fn connect(address: &str) -> anyhow::Result<SendRequest<Full<Bytes>>> {
    let stream = TcpStream::connect(address).await.with_context(|| format!("cannot connect to {address}"))?;
    stream.set_nodelay(true)?;
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    // Its errors reach the request that they concern.
    tokio::spawn(connection);
    Ok(sender)
}
