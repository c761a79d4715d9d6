//! The Explorer's server: the page, and the few routes that it asks.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Query, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{Html, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use inlockstep_model::{Limits, Report, Scenario};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::catalogue::Catalogue;
use crate::entry::{Entry, Origin, Run};
use crate::guard::{Refusal, guarded};
use crate::what_if::{self, Settings};
use crate::{page, stateright};

/// A run is replayed from its start for each of its states, so its cost grows with the square of its length.
const MAX_STEPS: usize = 500;
const SPECIAL_IN_LINKS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

type Source = Box<dyn Fn() -> Result<Vec<Scenario>, String> + Send + Sync>;

/// A web page for reading counterexamples and trying other steps. It checks a scenario when someone looks at it.
///
/// It has no login. It also serves stateright's own Explorer, which takes its files from `./ui/` if that folder
/// exists, so run it from a working folder that has none.
pub struct Explorer {
    listener: TcpListener,
    address: SocketAddr,
    site: Site,
}

struct Site {
    catalogue: Mutex<Catalogue>,
    limits: Limits,
    source: Option<Source>,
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
        let site = Site { catalogue: Mutex::new(Catalogue::new(scenarios)), limits, source: None };
        Ok(Self { listener, address, site })
    }

    /// Takes the scenarios from `source` whenever the page asks for them, so that no verdict outlives an edit of its
    /// file. While `source` fails, the page shows that error in place of every scenario that is not built in.
    #[must_use]
    pub fn reading(mut self, source: impl Fn() -> Result<Vec<Scenario>, String> + Send + Sync + 'static) -> Self {
        self.site.source = Some(Box::new(source));
        self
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
    /// opens its counterexample, if it has one. The error is the message of a search that has panicked.
    ///
    /// # Panics
    ///
    /// If there is no such scenario.
    pub fn check(&self, index: usize) -> impl Future<Output = (Result<Arc<Report>, String>, String)> + use<> {
        let entry = Arc::clone(&self.site.catalogue().entries[index]);
        let limits = self.site.limits.clone();
        let mut link = format!("{}#scenario={}", self.link(), utf8_percent_encode(&entry.id, SPECIAL_IN_LINKS));
        link.extend((entry.origin != Origin::BuiltIn).then(|| format!("&revision={}", entry.revision)));
        async move {
            entry.start(&limits);
            (entry.report().await, link)
        }
    }

    /// Answers requests until the future is dropped.
    pub async fn serve(self) -> io::Result<()> {
        let routes = Router::new()
            .route("/", get(Html(page::document("explorer", &Value::Null))))
            .route("/favicon.ico", get(StatusCode::NO_CONTENT))
            .route("/api/scenarios", get(scenarios))
            .route("/api/run", get(run))
            .route("/api/check", put(check).delete(check))
            .route("/api/form", get(form))
            .route("/api/file", post(file))
            .route("/api/what-if", post(what_if))
            .fallback(forward)
            .with_state(Arc::new(self.site));
        axum::serve(self.listener, guarded(routes, self.address.ip())).await
    }
}

#[derive(Deserialize)]
struct Subject {
    id: String,
    #[serde(default)]
    path: String,
}

impl Site {
    fn catalogue(&self) -> MutexGuard<'_, Catalogue> {
        self.catalogue.lock().expect("nothing panics under this lock")
    }

    fn entry(&self, id: &str) -> Result<Arc<Entry>, Refusal> {
        let entry = self.catalogue().find(|entry| entry.id == id);
        entry.ok_or_else(|| (StatusCode::NOT_FOUND, format!("There is no scenario named \"{id}\" here.")))
    }
}

#[derive(Deserialize)]
struct Only {
    id: Option<String>,
}

async fn scenarios(State(site): State<Arc<Site>>, Query(only): Query<Only>) -> Json<Value> {
    let mut catalogue = site.catalogue();
    let problem = site.source.as_ref().and_then(|source| source().map(|read| catalogue.replace(read)).err());
    let current = catalogue.entries.iter().filter(|entry| problem.is_none() || entry.origin != Origin::Yours);
    let wanted = current.filter(|entry| only.id.as_ref().is_none_or(|id| *id == entry.id));
    Json(json!({"scenarios": wanted.map(|entry| entry.summary()).collect::<Value>(), "problem": problem}))
}

async fn run(State(site): State<Arc<Site>>, Query(subject): Query<Subject>) -> Result<Json<Run>, Refusal> {
    let refuse = |why: String| (StatusCode::BAD_REQUEST, format!("This link names no run: {why}."));
    let path: Result<Vec<usize>, _> = subject.path.split_terminator('.').map(str::parse).collect();
    let path = path.map_err(|_| refuse("a path is numbers with dots between them".into()))?;
    if path.len() > MAX_STEPS {
        return Err(refuse(format!("a path has at most {MAX_STEPS} steps")));
    }
    let entry = site.entry(&subject.id)?;
    let run = tokio::task::spawn_blocking(move || entry.run(&path)).await;
    let run = run.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    run.map(Json).map_err(|error| refuse(error.to_string()))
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

async fn form(State(site): State<Arc<Site>>, Query(subject): Query<Subject>) -> Result<Json<Value>, Refusal> {
    Ok(Json(what_if::form(&site.entry(&subject.id)?.scenario)))
}

/// A form that is half filled in is no failed request, so its problem is an ordinary answer.
async fn file(Json(settings): Json<Settings>) -> Json<Value> {
    Json(settings.scenario().map_or_else(|problem| json!(problem), |(_, file)| json!({"file": file})))
}

async fn what_if(State(site): State<Arc<Site>>, Json(settings): Json<Settings>) -> Result<Json<String>, Refusal> {
    let (scenario, _) = settings.scenario().map_err(|problem| (StatusCode::BAD_REQUEST, problem.problem))?;
    let entry = site.catalogue().what_if(scenario);
    entry.start(&site.limits);
    Ok(Json(entry.id.clone()))
}

async fn forward(State(site): State<Arc<Site>>, request: Request) -> Result<Response, Refusal> {
    let target = stateright::target(&request)
        .and_then(|(number, file)| Some((site.catalogue().find(|entry| entry.number == number)?, file)));
    let (entry, file) = target.ok_or((StatusCode::NOT_FOUND, "The Explorer has no such page.".to_owned()))?;
    let id = utf8_percent_encode(&entry.id, SPECIAL_IN_LINKS).to_string();
    let answer = entry.stateright.fetch(&entry.scenario, &id, request.method().clone(), &file).await;
    answer.map_err(|error| (StatusCode::BAD_GATEWAY, format!("stateright's Explorer did not answer: {error}")))
}
