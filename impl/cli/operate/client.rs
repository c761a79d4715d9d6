//! Requests to a running deployment.

use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use inlockstep_runtime::Config;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode, Url};
use serde::Deserialize;

use super::table::{self, Column, Item};
use crate::exit::Exit;
use crate::output::outln;

/// Longer than any wait that a command asks for.
const TIMEOUT: Duration = Duration::from_secs(60);
const PAGE: usize = 1000;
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
        Self { exit: Exit::Violation, try_next: false, message: table::printable(&message.to_string()) }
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
        let encoded = segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, ESCAPED)));
        Self { method, path: format!("v1{}", encoded.collect::<String>()), query: Vec::new(), header: None, body: None }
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
}

#[derive(Deserialize)]
pub(super) struct Page {
    pub(super) items: Vec<Item>,
    pub(super) next: Option<String>,
}

pub(crate) struct Client {
    runtime: tokio::runtime::Runtime,
    http: reqwest::Client,
    pub(super) urls: Vec<Url>,
    pub(crate) token: Option<String>,
    pub(crate) json: bool,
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
        let config = self.config.map(Config::load).transpose()?;
        let token = match (self.token.filter(|token| !token.is_empty()), &config) {
            (None, Some(config)) => config.reveal_token()?,
            (token, _) => token.map(|token| token.trim().to_owned()),
        };
        let mut listen = config.map_or(Config::DEFAULT_LISTEN, |config| config.listen);
        if listen.ip().is_unspecified() {
            listen.set_ip(if listen.is_ipv4() { IpAddr::V4(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() });
        }
        let urls = if self.url.is_empty() { vec![listen.to_string()] } else { self.url };
        Ok(Client {
            // A worker runs between requests too, and so sees the server close an idle connection.
            runtime: tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?,
            http: reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?,
            urls: urls.iter().map(|url| base_url(url.trim())).collect::<Result<_, _>>()?,
            token,
            json: self.json,
        })
    }
}

fn base_url(text: &str) -> anyhow::Result<Url> {
    let scheme = if text.contains("://") { "" } else { "http://" };
    let url: Url = format!("{scheme}{}/", text.trim_end_matches('/')).parse().context("--url is no URL")?;
    if url.scheme() != "http" || !url.username().is_empty() || url.password().is_some() {
        bail!("--url takes http://HOST:PORT, without a login");
    }
    Ok(url)
}

impl Client {
    /// The answer of the first process that runs the service.
    pub(crate) fn send<T: serde::de::DeserializeOwned>(&self, request: &Request) -> Result<T, Failure> {
        let mut failure = None;
        for url in &self.urls {
            match self.send_to(url, request) {
                Err(another) if another.try_next => failure = Some(another.after(failure)),
                answer => return answer,
            }
        }
        Err(failure.expect("there is always a URL"))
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

    pub(super) fn send_to<T: serde::de::DeserializeOwned>(&self, url: &Url, request: &Request) -> Result<T, Failure> {
        let mut call =
            self.http.request(request.method.clone(), format!("{url}{}", request.path)).query(&request.query);
        if let Some(token) = &self.token {
            call = call.bearer_auth(token);
        }
        if let Some((name, value)) = &request.header {
            call = call.header(*name, value);
        }
        if let Some(body) = &request.body {
            call = call.header("content-type", "application/json").body(body.clone());
        }
        let exchange = self.runtime.block_on(async {
            let response = call.send().await?;
            Ok::<_, reqwest::Error>((response.status(), response.bytes().await?))
        });
        let (status, body) = exchange.map_err(|error| unanswered(url, error))?;
        let foreign = |_| Failure {
            exit: Exit::Violation,
            try_next: false,
            message: format!("{url} answered {status}, but not as Lockstep does"),
        };
        if status.is_success() {
            return serde_json::from_slice(&body).map_err(foreign);
        }
        Err(serde_json::from_slice::<Problem>(&body).map_err(foreign)?.into_failure(status))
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
            message: table::printable(&format!("{detail} ({code})")),
        }
    }
}

fn unanswered(url: &Url, error: reqwest::Error) -> Failure {
    let never_sent = error.is_connect();
    let advice = if never_sent { "is `lockstep serve` running there?" } else { "the request may have been done" };
    let message = format!("no answer from {url}: {}; {advice}", anyhow::Error::new(error).root_cause());
    Failure { exit: Exit::Violation, try_next: never_sent, message }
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
