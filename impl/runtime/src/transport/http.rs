//! Outbound HTTP: one POST, and its answer or the reason why there is none.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderName, HeaderValue, USER_AGENT};
use hyper::{Request, StatusCode};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::GaiResolver;
use hyper_util::rt::{TokioExecutor, TokioTimer};

use crate::config::Endpoint;
use crate::host;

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
        let connector = HttpsConnector::from((tcp(GaiResolver::new(), endpoint.timeout), endpoint.tls.clone()));
        let mut builder = Client::builder(TokioExecutor::new());
        builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_FOR);
        Self { client: builder.build(connector), endpoint }
    }

    /// The body of a 200.
    pub async fn post(&self, json: Bytes, traceparent: Option<&str>) -> Result<Bytes, CallFailure> {
        let timeout = self.endpoint.timeout;
        tokio::time::timeout(timeout, self.exchange(json, traceparent))
            .await
            .unwrap_or(Err(CallFailure::TimedOut(timeout)))
    }

    async fn exchange(&self, json: Bytes, traceparent: Option<&str>) -> Result<Bytes, CallFailure> {
        if let Some(answer) = host::ask(|host| host.post(&self.endpoint.url.to_string(), json.clone())) {
            return match answer.await.map_err(CallFailure::Unreachable)? {
                (200, body) => Ok(body),
                (status, _) => Err(CallFailure::Status(status.try_into().expect("a host answers with a status"))),
            };
        }
        let mut request = Request::post(&self.endpoint.url)
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, JSON)
            .header(USER_AGENT, concat!("lockstep/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(json))
            .expect("the URL and the headers are valid");
        request.headers_mut().extend(self.endpoint.bearer.clone().map(|bearer| (AUTHORIZATION, bearer)));
        let traceparent = traceparent.and_then(|text| HeaderValue::try_from(text).ok());
        request.headers_mut().extend(traceparent.map(|value| (HeaderName::from_static("traceparent"), value)));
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

fn tcp<R>(resolver: R, timeout: Duration) -> HttpConnector<R> {
    let mut tcp = HttpConnector::new_with_resolver(resolver);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // A host's addresses share this time. Without it, a silent first address would take all of `timeout`.
    tcp.set_connect_timeout(Some(timeout / 2));
    tcp
}

fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

#[cfg(test)]
mod tests {
    use std::future::{Ready, ready};
    use std::net::SocketAddr;
    use std::task::{Context, Poll};
    use std::{io, vec};

    use hyper_util::client::legacy::connect::dns::Name;
    use tokio::net::{TcpListener, TcpSocket, TcpStream};
    use tokio::time::timeout;
    use tower_service::Service;

    use super::*;

    #[derive(Clone)]
    struct Resolved(Vec<SocketAddr>);

    impl Service<Name> for Resolved {
        type Response = vec::IntoIter<SocketAddr>;
        type Error = io::Error;
        type Future = Ready<io::Result<Self::Response>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn call(&mut self, _: Name) -> Self::Future {
            ready(Ok(self.0.clone().into_iter()))
        }
    }

    #[tokio::test]
    async fn a_second_address_is_tried_when_the_first_is_silent() {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let (silent, live) = (socket.listen(1).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let addresses = [&silent, &live].map(|listener| listener.local_addr().unwrap());
        // Once its backlog is full, a listener neither accepts nor refuses.
        let mut backlog = Vec::new();
        while let Ok(stream) = timeout(Duration::from_millis(200), TcpStream::connect(addresses[0])).await {
            backlog.push(stream.unwrap());
        }

        let limit = Duration::from_secs(4);
        let connecting = tcp(Resolved(addresses.into()), limit).call("http://participant".parse().unwrap());
        let connection = timeout(limit, connecting).await.expect("it connects in time").unwrap();
        assert_eq!(connection.inner().peer_addr().unwrap(), addresses[1]);
    }
}
