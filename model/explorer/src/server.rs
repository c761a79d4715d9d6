//! The Explorer's server: the page, and the few routes that it asks.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Query, Request, State};
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode, header};
use axum::middleware;
use axum::response::Html;
use axum::routing::{get, put};
use axum::{Json, Router};
use inlockstep_model::{Limits, Report, Scenario};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpListener;

use crate::catalogue::{self, Entry, Run};
use crate::{page, stateright};

/// A run is replayed from its start for each of its states, so its cost grows with the square of its length.
const MAX_STEPS: usize = 500;
const SPECIAL_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub(crate) type Refusal = (StatusCode, String);

/// A web page for reading counterexamples and trying other steps. It checks a scenario when someone looks at it.
///
/// It has no login. It also serves stateright's own Explorer, which takes its files from `./ui/` if that folder
/// exists, so run it from a working folder that has none.
pub struct Explorer {
    listener: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
}

struct Site {
    entries: Vec<Entry>,
    limits: Limits,
}

/// An address that the Explorer cannot have.
#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}")]
#[non_exhaustive]
pub struct ListenError {
    /// The address.
    pub address: SocketAddr,
    /// Why not.
    pub source: io::Error,
}

impl Explorer {
    /// Listens on `address`, where port 0 picks a free one. Each check runs within `limits`.
    pub async fn bind(address: SocketAddr, scenarios: Vec<Scenario>, limits: Limits) -> Result<Self, ListenError> {
        let failed = |source| ListenError { address, source };
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        let address = listener.local_addr().map_err(failed)?;
        let entries = catalogue::entries(scenarios.into_iter().map(|scenario| (scenario, None)));
        Ok(Self { listener, address, site: Arc::new(Site { entries, limits }) })
    }

    /// The link to the list of scenarios.
    pub fn link(&self) -> String {
        let ip = match self.address.ip() {
            IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(ip) if ip.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
            ip => ip,
        };
        format!("http://{}/", SocketAddr::new(ip, self.address.port()))
    }

    /// Checks the scenario at `index` of those given to [`bind`](Self::bind), once the result is awaited. The link
    /// opens its counterexample, if it has one.
    ///
    /// # Panics
    ///
    /// If there is no such scenario.
    pub fn check(&self, index: usize) -> impl Future<Output = (Arc<Report>, String)> + use<> {
        let site = Arc::clone(&self.site);
        let link =
            format!("{}#scenario={}", self.link(), utf8_percent_encode(&site.entries[index].id, SPECIAL_IN_LINKS));
        async move {
            let entry = &site.entries[index];
            entry.start(&site.limits);
            (entry.report().await, link)
        }
    }

    /// Answers requests until the future is dropped.
    pub async fn serve(self) -> io::Result<()> {
        let viewers = self.site.entries.iter().map(|entry| entry.viewer.clone());
        let routes = Router::new()
            .route("/", get(Html(page::document(&Value::Null))))
            .route("/api/scenarios", get(scenarios))
            .route("/api/run", get(run))
            .route("/api/check", put(check).delete(check))
            .with_state(Arc::clone(&self.site))
            .merge(stateright::routes(viewers))
            .layer(middleware::map_request_with_state(self.address.ip().is_loopback(), guard));
        axum::serve(self.listener, routes).await
    }
}

/// Keeps other sites' pages from using the Explorer through its user's browser.
async fn guard(State(on_loopback): State<bool>, request: Request) -> Result<Request, Refusal> {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    // A name that is not ours can only reach loopback by DNS rebinding.
    let local = header(header::HOST.as_str()).and_then(|host| host.parse::<Authority>().ok()).is_some_and(|host| {
        host.host().eq_ignore_ascii_case("localhost") || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
    });
    if on_loopback && !local {
        return Err((
            StatusCode::FORBIDDEN,
            "On loopback, the Explorer answers only to localhost or an IP address.".into(),
        ));
    }
    let foreign = matches!(header("sec-fetch-site"), Some("cross-site" | "same-site"));
    if foreign && request.uri().path() != "/" {
        return Err((StatusCode::FORBIDDEN, "Other sites may only link to the Explorer's own page.".into()));
    }
    Ok(request)
}

#[derive(Deserialize)]
struct Subject {
    id: String,
    #[serde(default)]
    path: String,
}

impl Site {
    fn entry(&self, id: &str) -> Result<&Entry, Refusal> {
        let entry = self.entries.iter().find(|entry| entry.id == id);
        entry.ok_or_else(|| (StatusCode::NOT_FOUND, format!("There is no scenario named \"{id}\" here.")))
    }
}

async fn scenarios(State(site): State<Arc<Site>>) -> Json<Value> {
    Json(site.entries.iter().map(Entry::summary).collect())
}

async fn run(State(site): State<Arc<Site>>, Query(subject): Query<Subject>) -> Result<Json<Run>, Refusal> {
    let refuse = |why: String| (StatusCode::BAD_REQUEST, format!("This link names no run: {why}."));
    let path: Result<Vec<usize>, _> = subject.path.split_terminator('.').map(str::parse).collect();
    let path = path.map_err(|_| refuse("a path is numbers with dots between them".into()))?;
    if path.len() > MAX_STEPS {
        return Err(refuse(format!("a path has at most {MAX_STEPS} steps")));
    }
    site.entry(&subject.id)?.run(&path).map(Json).map_err(|error| refuse(error.to_string()))
}

async fn check(method: Method, State(site): State<Arc<Site>>, Query(subject): Query<Subject>) -> Result<(), Refusal> {
    let entry = site.entry(&subject.id)?;
    if method == Method::PUT {
        entry.start(&site.limits);
    } else {
        entry.stop();
    }
    Ok(())
}
