//! stateright's own Explorer, under `/stateright/{scenario's number}/`.
//!
//! It can only bind a port itself, and panics if that is busy. So each scenario's is started on demand, on a free
//! loopback port, and reached through our own address and guard.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use inlockstep_model::Viewer;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use crate::server::Refusal;

type Failure = Box<dyn Error + Send + Sync>;

const CAUTION: &str = "<p role=\"note\" style=\"position: fixed; inset: auto 0 0; margin: 0; padding: 6px 12px; \
    background: #fff0b3; color: #1b2230\">stateright's Explorer says “holds” of whatever it has not yet seen broken, \
    and checks no liveness. <a href=\"/\" style=\"color: #1f5fcc\">Lockstep's Explorer</a> has the verdicts.</p></body>";

struct Backend {
    viewer: Viewer,
    running: Mutex<Option<(SocketAddr, JoinHandle<()>)>>,
}

pub(crate) fn routes(viewers: impl Iterator<Item = Viewer>) -> Router {
    let backends: Arc<[Backend]> = viewers.map(|viewer| Backend { viewer, running: Mutex::default() }).collect();
    Router::new().route("/favicon.ico", get(StatusCode::NO_CONTENT)).fallback(forward).with_state(backends)
}

/// Splits `/stateright/3/app.js` into 3 and `app.js`.
fn split(uri: &Uri) -> Option<(usize, &str)> {
    let (number, file) = uri.path().strip_prefix("/stateright/")?.split_once('/')?;
    Some((number.parse().ok()?, file))
}

async fn forward(State(backends): State<Arc<[Backend]>>, request: Request) -> Result<Response, Refusal> {
    // Its page asks for data at the root, as in `/.states/0`, so only the referrer tells whose page that is.
    let referrer = request.headers().get(header::REFERER).and_then(|value| Uri::try_from(value.as_bytes()).ok());
    let target = match request.uri().path().strip_prefix('/') {
        Some(file) if file.starts_with('.') => referrer.as_ref().and_then(split).map(|(number, _)| (number, file)),
        _ => split(request.uri()),
    };
    let (backend, file) = target
        .and_then(|(number, file)| Some((backends.get(number)?, file)))
        .ok_or((StatusCode::NOT_FOUND, "The Explorer has no such page.".to_owned()))?;
    let answer = backend.fetch(request.method().clone(), file.to_owned()).await;
    answer.map_err(|error| (StatusCode::BAD_GATEWAY, format!("stateright's Explorer did not answer: {error}")))
}

impl Backend {
    async fn fetch(&self, method: Method, file: String) -> Result<Response, Failure> {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(self.connect().await?)).await?;
        tokio::spawn(connection);
        let request = Request::builder().method(method).uri(format!("/{file}")).body(Body::empty())?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let mut text = String::from_utf8(body.collect().await?.to_bytes().into())?;
        let media_type = match file.rsplit('.').next() {
            Some("") => {
                text = text.replacen("</body>", CAUTION, 1);
                "text/html; charset=utf-8"
            }
            Some("css") => "text/css",
            Some("js") => "text/javascript; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        let media_type = if head.status.is_success() { media_type } else { "text/plain; charset=utf-8" };
        Ok((head.status, [(header::CONTENT_TYPE, media_type)], text).into_response())
    }

    async fn connect(&self) -> Result<TcpStream, Failure> {
        let mut running = self.running.lock().await;
        running.take_if(|(_, server)| server.is_finished());
        let (address, server) = match &mut *running {
            Some(running) => running,
            stopped @ None => {
                let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
                let viewer = self.viewer.clone();
                stopped.insert((address, thread::spawn(move || viewer.serve_stateright(address))))
            }
        };
        loop {
            match TcpStream::connect(*address).await {
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused && !server.is_finished() => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                result => return Ok(result?),
            }
        }
    }
}
