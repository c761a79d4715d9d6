//! Outbound HTTP: one POST, and its answer or the reason why there is none.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue, USER_AGENT};
use hyper::{Request, StatusCode};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::config::Endpoint;

const MAX_ANSWER_BYTES: usize = 1 << 20;
/// Shorter than common servers keep an idle connection, so that few requests meet one that is just closing.
const IDLE_FOR: Duration = Duration::from_secs(4);
const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// Connections to one URL. It follows no redirect and uses no proxy, so the token goes nowhere else.
pub struct HttpClient {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    endpoint: Endpoint,
}

/// Why a request has no answer, as a clause about the server. It has neither the URL nor the token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CallFailure {
    /// No connection was made.
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
    /// The whole exchange took longer than this.
    #[error("it gave no answer within {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    /// The status is not 200.
    #[error("it answered {0}{aside}", aside = if StatusCode::is_redirection(.0) { ", and no redirect is followed" } else { "" })]
    Status(StatusCode),
    /// The answer is not HTTP, is cut short, or is too large.
    #[error("its answer cannot be read: {0}")]
    Unreadable(String),
}

impl CallFailure {
    /// Whether the server cannot have seen the request.
    pub fn is_unreachable(&self) -> bool {
        matches!(self, Self::Unreachable(_))
    }
}

impl HttpClient {
    /// A client that has no connection yet.
    pub fn new(endpoint: Endpoint) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        let connector = HttpsConnector::from((tcp, endpoint.tls.clone()));
        let mut builder = Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_FOR);
        Self { client: builder.build(connector), endpoint }
    }

    /// The body of a 200.
    pub async fn post(&self, json: Bytes) -> Result<Bytes, CallFailure> {
        let timeout = self.endpoint.timeout;
        tokio::time::timeout(timeout, self.exchange(json)).await.unwrap_or(Err(CallFailure::TimedOut(timeout)))
    }

    async fn exchange(&self, json: Bytes) -> Result<Bytes, CallFailure> {
        let mut request = Request::post(&self.endpoint.url)
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, JSON)
            .header(USER_AGENT, concat!("lockstep/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(json))
            .expect("the URL and the headers are valid");
        request.headers_mut().extend(self.endpoint.bearer.clone().map(|bearer| (AUTHORIZATION, bearer)));
        let response = self.client.request(request).await.map_err(|error| match error.is_connect() {
            true => CallFailure::Unreachable(root_cause(&error)),
            false => CallFailure::Unreadable(root_cause(&error)),
        })?;
        if response.status() != StatusCode::OK {
            return Err(CallFailure::Status(response.status()));
        }
        match Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await {
            Ok(body) => Ok(body.to_bytes()),
            Err(error) if error.is::<LengthLimitError>() => {
                Err(CallFailure::Unreadable("it is larger than 1 MiB".into()))
            }
            Err(error) => Err(CallFailure::Unreadable(root_cause(&*error))),
        }
    }
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
