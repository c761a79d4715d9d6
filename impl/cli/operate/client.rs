//! Requests to a running deployment.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures_util::future::try_join_all;
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{HeaderValue, LOCATION};
use inlockstep_runtime::config::{Config, https_client};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::{self, CertificateError};

use super::keep_alive::KeepAlive;
use super::table::{self, Column, Item};
use crate::exit::Exit;
use crate::output::outln;

/// Longer than any wait that a command asks for.
const TIMEOUT: Duration = Duration::from_secs(60);
const PAGE: usize = 1000;
/// So many of the largest requests leave room in a driver's queue.
const AT_ONCE: usize = 4;
/// Routes are matched before they are decoded, and some have a `-`.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(crate) struct Target {
    /// The process to ask; of several, separated by commas, the first that runs the service [default: 127.0.0.1:7420]
    #[arg(long, global = true, env = "LOCKSTEP_URL", value_delimiter = ',', hide_env_values = true)]
    url: Vec<String>,
    /// The bearer token; the variable keeps it out of the process list
    #[arg(long, global = true, env = "LOCKSTEP_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// For https:// URLs, trust the certificates in this PEM file in place of the system's
    #[arg(long, global = true, env = "LOCKSTEP_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Take the address and the token from this configuration
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the API's JSON, one item a line, in place of a table
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Extent {
    /// Stop after this many items
    #[arg(long, default_value_t = 1000, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// List every item
    #[arg(long, conflicts_with = "limit")]
    all: bool,
}

/// The deployment refused a request, or did not answer it.
#[derive(Debug)]
pub(crate) struct Failure {
    exit: Exit,
    /// Whether another process may do better.
    try_next: bool,
    is_not_found: bool,
    message: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

impl Failure {
    /// The deployment did not do what it should have.
    pub(crate) fn violation(message: impl ToString) -> Self {
        Self {
            exit: Exit::Violation,
            try_next: false,
            is_not_found: false,
            message: table::printable(&message.to_string()),
        }
    }

    /// Whether the service has answered that it has no such thing.
    pub(super) fn is_not_found(&self) -> bool {
        self.is_not_found
    }

    /// Whether the fault is in what the user gave, such as the token.
    pub(super) fn is_bad_input(&self) -> bool {
        self.exit == Exit::BadInput
    }

    fn bad_input(message: impl ToString) -> Self {
        Self { exit: Exit::BadInput, ..Self::violation(message) }
    }

    pub(super) fn with_advice(self, advice: impl std::fmt::Display) -> Self {
        Self { message: format!("{self}; {advice}"), ..self }
    }

    /// This failure, told after an `earlier` one.
    pub(super) fn after(self, earlier: Option<Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        Self { exit: self.exit.max(earlier.exit), message: format!("{earlier}\nerror: {self}"), ..self }
    }
}

pub(crate) struct Request {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    header: Option<(&'static str, String)>,
    body: Option<String>,
}

impl Request {
    /// A request for `/v1/` and these segments, each of which stays text.
    pub(crate) fn new(method: Method, segments: &[&str]) -> Self {
        let encoded: Vec<String> = segments.iter().map(|segment| encode(segment)).collect();
        Self { method, path: encoded.join("/"), query: Vec::new(), header: None, body: None }
    }

    pub(crate) fn get(segments: &[&str]) -> Self {
        Self::new(Method::GET, segments)
    }

    pub(crate) fn with(mut self, name: &'static str, value: Option<impl ToString>) -> Self {
        self.query.retain(|(other, _)| *other != name);
        self.query.extend(value.map(|value| (name, value.to_string())));
        self
    }

    pub(super) fn header(self, header: Option<(&'static str, String)>) -> Self {
        Self { header, ..self }
    }

    pub(crate) fn body(self, body: impl ToString) -> Self {
        Self { body: Some(body.to_string()), ..self }
    }

    fn prepare(&self, connection: &KeepAlive) -> anyhow::Result<hyper::Request<Full<Bytes>>> {
        let query: Vec<String> = self.query.iter().map(|(name, value)| format!("{name}={}", encode(value))).collect();
        let path = if query.is_empty() { self.path.clone() } else { format!("{}?{}", self.path, query.join("&")) };
        let mut request =
            connection.request(self.method.clone(), &path, self.body.clone().unwrap_or_default().into())?;
        if let Some((name, value)) = &self.header {
            request.headers_mut().insert(*name, value.parse()?);
        }
        Ok(request)
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[derive(Deserialize)]
pub(super) struct Page {
    pub(super) items: Vec<Item>,
    pub(super) next: Option<String>,
}

pub(crate) struct Client {
    runtime: tokio::runtime::Runtime,
    connections: RefCell<HashMap<Url, KeepAlive>>,
    pub(super) connector: Connector,
    pub(super) urls: Vec<Url>,
    /// The file that `--config` names.
    pub(super) config: Option<PathBuf>,
    pub(crate) json: bool,
}

/// What it takes to connect to any of the processes.
#[derive(Clone)]
pub(super) struct Connector {
    bearer: Option<HeaderValue>,
    /// Set if any of the URLs needs it.
    tls: Option<TlsConnector>,
}

impl Target {
    /// Runs `command`. A request that fails is status 1, unless the fault is in what the user gave.
    pub(crate) fn run(self, command: impl FnOnce(&Client) -> anyhow::Result<()>) -> anyhow::Result<Exit> {
        let Err(error) = command(&self.connect()?) else { return Ok(Exit::Success) };
        let failure = error.downcast::<Failure>()?;
        writeln!(io::stderr(), "error: {failure}")?;
        Ok(failure.exit)
    }

    fn connect(self) -> anyhow::Result<Client> {
        let config = self.config.as_ref().map(Config::load).transpose()?;
        let token = match (self.token.filter(|token| !token.is_empty()), &config) {
            (None, Some(config)) => config.reveal_token()?,
            (token, _) => token.map(|token| token.trim().to_owned()),
        };
        let mut listen = config.map_or(Config::DEFAULT_LISTEN, |config| config.listen);
        if listen.ip().is_unspecified() {
            listen.set_ip(if listen.is_ipv4() { IpAddr::V4(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() });
        }
        let urls = if self.url.is_empty() { vec![listen.to_string()] } else { self.url };
        let urls: Vec<Url> = urls.iter().map(|url| base_url(url.trim())).collect::<Result<_, _>>()?;
        let tls =
            urls.iter().any(|url| url.scheme() == "https").then(|| https_client(self.ca.as_deref())).transpose()?;
        let bearer = token.map(|token| format!("Bearer {token}").parse()).transpose();
        Ok(Client {
            // A worker runs between requests too, and so sees the server close an idle connection.
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            connections: RefCell::default(),
            connector: Connector {
                bearer: bearer.context("the token has a control character")?,
                tls: tls.map(|tls| Arc::new(tls).into()),
            },
            urls,
            config: self.config,
            json: self.json,
        })
    }
}

fn base_url(text: &str) -> anyhow::Result<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url: Url = format!("{scheme}{}/", text.trim_end_matches('/')).parse().context("--url is no URL")?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
        bail!("--url takes http://HOST:PORT or https://HOST:PORT, without a login");
    }
    Ok(url)
}

impl Client {
    /// The answer of the first process that runs the service.
    pub(crate) fn send<T: DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        self.find(request).map(|(_, answer)| answer)
    }

    fn find<T: DeserializeOwned>(&self, request: &Request) -> Result<(&Url, T), Failure> {
        let mut failure = None;
        for url in &self.urls {
            match self.send_to(url, request) {
                Err(another) if another.try_next => failure = Some(another.after(failure)),
                answer => return Ok((url, answer?)),
            }
        }
        Err(failure.expect("there is always a URL"))
    }

    /// Sends requests that may be done in any order, a few at a time, so that the process need not wait between them.
    pub(super) fn send_all<T: DeserializeOwned>(
        &self,
        mut requests: impl Iterator<Item = Request>,
        mut answered: impl FnMut(T),
    ) -> Result<(), Failure> {
        let Some(first) = requests.next() else { return Ok(()) };
        let (url, answer) = self.find(&first)?;
        answered(answer);
        let (requests, answered) = (RefCell::new(requests), RefCell::new(answered));
        let sender = async |_| {
            let (mut connection, next) = (self.connection(url), || requests.borrow_mut().next());
            while let Some(request) = next() {
                let answer = exchange(&mut connection, url, &request, TIMEOUT).await?;
                answered.borrow_mut()(answer);
            }
            Ok(())
        };
        self.block_on(try_join_all((0..AT_ONCE).map(sender))).map(drop)
    }

    /// Every process that runs the service which `probe` asks about.
    pub(crate) fn serving(&self, probe: &Request) -> Result<Vec<Url>, Failure> {
        let (mut urls, mut failure) = (Vec::new(), None);
        for url in &self.urls {
            match self.send_to::<Item>(url, probe) {
                Ok(_) => urls.push(url.clone()),
                Err(another) if another.try_next => failure = Some(another.after(failure)),
                Err(another) => return Err(another),
            }
        }
        failure.filter(|_| urls.is_empty()).map_or(Ok(urls), Err)
    }

    pub(super) fn send_to<T: DeserializeOwned>(&self, url: &Url, request: &Request) -> Result<T, Failure> {
        let mut connections = self.connections.borrow_mut();
        let connection = connections.entry(url.clone()).or_insert_with(|| self.connection(url));
        self.block_on(exchange(connection, url, request, TIMEOUT))
    }

    /// A new connection to one of the processes, which is not open yet.
    pub(crate) fn connection(&self, url: &Url) -> KeepAlive {
        self.connector.connection(url)
    }

    pub(super) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    /// Prints the answer as a table of one row.
    pub(super) fn show(&self, request: &Request, columns: &[Column]) -> anyhow::Result<()> {
        let item: Item = self.send(request)?;
        if self.json {
            outln!("{item}")?
        } else {
            table::print(columns, &[item])?
        }
        Ok(())
    }

    /// Prints a list, over as many pages as it takes.
    pub(super) fn list(&self, mut request: Request, extent: &Extent, columns: &[Column]) -> anyhow::Result<()> {
        let mut left = if extent.all { usize::MAX } else { extent.limit as usize };
        let mut rows = Vec::new();
        let has_more = loop {
            request = request.with("limit", Some(left.min(PAGE)));
            let Page { items, next } = self.send(&request)?;
            left = left.saturating_sub(items.len());
            if self.json {
                items.iter().try_for_each(|item| outln!("{item}"))?;
            } else {
                rows.extend(items);
            }
            if next.is_none() || left == 0 {
                break next.is_some();
            }
            request = request.with("after", next);
        };
        if !self.json {
            table::print(columns, &rows)?;
        }
        if has_more {
            writeln!(io::stderr(), "stopped after {}; --all lists the rest", extent.limit)?;
        }
        Ok(())
    }
}

impl Connector {
    fn connection(&self, url: &Url) -> KeepAlive {
        KeepAlive::new(url, self.bearer.clone(), self.tls.clone().filter(|_| url.scheme() == "https"))
    }

    /// Asks on a connection of its own, so that any number can ask at once.
    pub(super) async fn fetch<T: DeserializeOwned>(
        &self,
        url: &Url,
        request: &Request,
        timeout: Duration,
    ) -> Result<T, Failure> {
        exchange(&mut self.connection(url), url, request, timeout).await
    }
}

async fn exchange<T: DeserializeOwned>(
    connection: &mut KeepAlive,
    url: &Url,
    request: &Request,
    timeout: Duration,
) -> Result<T, Failure> {
    let call = request.prepare(connection).map_err(Failure::bad_input)?;
    within(timeout, connection.open()).await.map_err(|error| unreachable(url, &error))?;
    let answer = within(timeout, connection.exchange(call)).await.map_err(|error| {
        let caution = if request.method == Method::GET { "" } else { "; the request may have been done" };
        Failure::violation(format_args!("no answer from {url}: {}{caution}", error.root_cause()))
    })?;
    let status = answer.status();
    let foreign = |_| match answer.headers().get(LOCATION).and_then(|place| place.to_str().ok()) {
        Some(place) => Failure::violation(format_args!("{url} redirects to {place}; give that address as --url")),
        None => Failure::violation(format_args!("{url} answered {status}, but not as Lockstep does")),
    };
    if status.is_success() {
        return serde_json::from_slice(answer.body()).map_err(foreign);
    }
    Err(serde_json::from_slice::<Problem>(answer.body()).map_err(foreign)?.into_failure(status))
}

async fn within<T>(timeout: Duration, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::time::timeout(timeout, work).await.map_err(|_| anyhow!("timed out after {} s", timeout.as_secs()))?
}

#[derive(Deserialize)]
struct Problem {
    code: String,
    detail: String,
}

impl Problem {
    fn into_failure(self, status: StatusCode) -> Failure {
        let Self { code, detail } = self;
        let is_bad_input = matches!(status.as_u16(), 400 | 401 | 403 | 413 | 415 | 422);
        let detail = match status {
            StatusCode::UNAUTHORIZED => "the token is missing or wrong; set LOCKSTEP_TOKEN, or pass --config",
            _ => &detail,
        };
        Failure {
            exit: if is_bad_input { Exit::BadInput } else { Exit::Violation },
            try_next: code == "not-here",
            is_not_found: code == "not-found",
            message: table::printable(&format!("{detail} ({code})")),
        }
    }
}

fn unreachable(url: &Url, error: &anyhow::Error) -> Failure {
    let tls = error.downcast_ref::<io::Error>().and_then(|error| error.get_ref()?.downcast_ref());
    let advice = match tls {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            "name the authority that signed its certificate with --ca"
        }
        Some(rustls::Error::InvalidMessage(_)) => "it does not speak TLS, so try http://",
        Some(_) => "check its certificate and its TLS settings",
        None => "is `lockstep serve` running there?",
    };
    let message = format!("no answer from {url}: {}; {advice}", error.root_cause());
    Failure { try_next: true, ..Failure::violation(message) }
}

/// JSON that is given in place, as `@FILE`, or as `-` for standard input.
pub(super) fn json_argument(argument: &str) -> anyhow::Result<String> {
    if argument == "-" {
        let mut bytes = Vec::new();
        io::stdin().take(inlockstep_input::MAX_FILE_BYTES).read_to_end(&mut bytes)?;
        return Ok(inlockstep_input::decode(&bytes).context("standard input")?.into_owned());
    }
    match argument.strip_prefix('@') {
        Some(path) => Ok(inlockstep_input::read(Path::new(path))?),
        None => Ok(argument.to_owned()),
    }
}
