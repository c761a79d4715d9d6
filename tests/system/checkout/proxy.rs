//! Stands before the payment service, and spoils its answer to a reserve as the card's name says. The service has
//! then really authorised the payment, so only the coordinator's abort can void it.

use std::convert::Infallible;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;

use super::TOKEN;
use crate::harness::Api;

const LAPSES_AFTER: Duration = Duration::from_secs(600);

pub struct Proxy {
    pub url: String,
    upstream: Api,
    /// Once this is true, the answers for the card `late` go out.
    pub is_open: watch::Sender<bool>,
    /// How many of those have been kept back.
    pub waiting: AtomicUsize,
    /// How many requests have followed a redirect.
    pub redirected: AtomicUsize,
    /// The type of the requests that it answers with a no, and does not pass on.
    pub refuses: Mutex<Option<&'static str>>,
}

impl Proxy {
    pub async fn start(upstream: String) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Arc::new(Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            upstream: Api::new(upstream).with_token(TOKEN),
            is_open: watch::Sender::new(false),
            waiting: AtomicUsize::new(0),
            redirected: AtomicUsize::new(0),
            refuses: Mutex::default(),
        });
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let proxy = serving.clone();
                let service = hyper::service::service_fn(move |request| proxy.clone().answer(request));
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        proxy
    }

    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        self.redirected.fetch_add((request.uri().path() == "/elsewhere").into(), SeqCst);
        let body = request.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let request: Value = serde_json::from_slice(&body).unwrap_or_default();
        if self.refuses.lock().unwrap().is_some_and(|kind| request["type"] == kind) {
            let no = json!({"v": 1, "order": request["order"], "type": "no", "revision": request["revision"], "reason": "account frozen"});
            return Ok(Response::new(no.to_string().into()));
        }
        let mut reply = self.upstream.post("/", request.clone()).await.json;
        let (mut response, mut text) = (Response::builder(), None);
        match request["lines"][0]["data"]["card"].as_str().unwrap_or_default() {
            "fails" => response = response.status(500),
            "redirects" => response = response.status(307).header("location", "/elsewhere"),
            "babbles" => text = Some("<html>Thank you!</html>".to_owned()),
            "floods" => text = Some(" ".repeat(2 << 20)),
            "marks" => text = Some(format!("\u{feff}{reply:#}\r\n")),
            "confuses" => reply["order"] = json!("another"),
            "skips" => reply["type"] = json!("committed"),
            "undercharges" => reply["amounts"] = json!([2598]),
            "lapses" => {
                reply["valid_until"] = json!(humantime::format_rfc3339(SystemTime::now() + LAPSES_AFTER).to_string())
            }
            "has-lapsed" => reply["valid_until"] = json!("2001-01-01T01:00:00+01:00"),
            "hangs" => std::future::pending().await,
            "late" => {
                self.waiting.fetch_add(1, SeqCst);
                self.is_open.subscribe().wait_for(|is_open| *is_open).await.unwrap();
            }
            _ => {}
        }
        Ok(response.body(text.unwrap_or_else(|| reply.to_string()).into()).unwrap())
    }
}
