//! stateright's own Explorer, under `/stateright/{scenario's number}/`.
//!
//! It can only bind a port itself, and panics if that is busy. So each scenario's is started on demand, on a free
//! loopback port, and reached through our own address and guard.

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, Uri, header};
use axum::response::{IntoResponse, Response};
use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use inlockstep_model::{Scenario, Viewer};
use tokio::net::TcpStream;

type Failure = Box<dyn Error + Send + Sync>;

const BANNER: &str = include_str!("../page/stateright.html");

/// One scenario's server.
#[derive(Default)]
pub(crate) struct Backend(Mutex<State>);

#[derive(Default)]
struct State {
    server: Option<Arc<Server>>,
    /// Whether it was told to run to completion.
    is_searching: bool,
}

struct Server {
    viewer: Viewer,
    address: SocketAddr,
    thread: JoinHandle<()>,
}

/// Splits `/stateright/3/app.js` into 3 and `app.js`.
fn split(uri: &Uri) -> Option<(usize, String)> {
    let (number, file) = uri.path().strip_prefix("/stateright/")?.split_once('/')?;
    Some((number.parse().ok()?, file.to_owned()))
}

/// The number of the scenario that a request is for, and the file that it asks for.
pub(crate) fn target(request: &Request) -> Option<(usize, String)> {
    // Its page asks for data at the root, as in `/.states/0`, so only the referrer tells whose page that is.
    let referrer = request.headers().get(header::REFERER).and_then(|value| Uri::try_from(value.as_bytes()).ok());
    match request.uri().path().strip_prefix('/') {
        Some(file) if file.starts_with('.') => Some((split(&referrer?)?.0, file.to_owned())),
        _ => split(request.uri()),
    }
}

impl Backend {
    /// `id` is the scenario's, as a link spells it.
    pub(crate) async fn fetch(
        &self,
        scenario: &Scenario,
        id: &str,
        method: Method,
        file: &str,
    ) -> Result<Response, Failure> {
        let server = self.server(scenario, file == ".runtocompletion")?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(server.connect().await?)).await?;
        tokio::spawn(connection);
        let request = Request::builder().method(method).uri(format!("/{file}")).body(Body::empty())?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let mut text = String::from_utf8(body.collect().await?.to_bytes().into())?;
        let media_type = match file.rsplit('.').next() {
            Some("") => {
                text = text.replacen("<main", &format!("{}<main", BANNER.replace("{id}", id)), 1);
                "text/html; charset=utf-8"
            }
            Some("css") => "text/css",
            Some("js") => "text/javascript; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        let media_type = if head.status.is_success() { media_type } else { "text/plain; charset=utf-8" };
        Ok((head.status, [(header::CONTENT_TYPE, media_type)], text).into_response())
    }

    /// Ends a search that was told to run to completion. The next request starts a new server.
    pub(crate) fn stop(&self) {
        let mut state = self.state();
        if state.is_searching {
            std::mem::take(&mut *state).server.inspect(|server| server.viewer.stop_stateright());
        }
    }

    fn server(&self, scenario: &Scenario, starts_search: bool) -> Result<Arc<Server>, Failure> {
        let mut state = self.state();
        state.is_searching |= starts_search;
        if let Some(server) = state.server.as_ref().filter(|server| !server.thread.is_finished()) {
            return Ok(Arc::clone(server));
        }
        let viewer = scenario.viewer();
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let served = viewer.clone();
        let thread = thread::spawn(move || served.serve_stateright(address));
        Ok(Arc::clone(state.server.insert(Arc::new(Server { viewer, address, thread }))))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Server {
    async fn connect(&self) -> Result<TcpStream, Failure> {
        loop {
            match TcpStream::connect(self.address).await {
                Err(error) if error.kind() == std::io::ErrorKind::ConnectionRefused && !self.thread.is_finished() => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                result => return Ok(result?),
            }
        }
    }
}
