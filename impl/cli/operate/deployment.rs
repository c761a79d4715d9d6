//! The processes that `--url` names: what each last said of itself, and so which to ask about a service.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use inlockstep_protocol::reservation::Phase;
use reqwest::Url;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::client::{Client, Connector, Failure, Page, Request};
use super::table::Item;

const TIMEOUT: Duration = Duration::from_secs(10);
/// A process that has kept its status waiting for longer is asked nothing else, and what it said before is stale.
const PATIENCE: Duration = Duration::from_secs(2);
const WAITING_SHOWN: usize = 20;

pub(super) struct Deployment {
    connector: Connector,
    pub(super) processes: Vec<Process>,
}

pub(super) struct Process {
    url: Url,
    heard: Mutex<Heard>,
}

#[derive(Default)]
struct Heard {
    /// Its last answer, and when that came.
    status: Option<(Item, Instant)>,
    waiting: Vec<Item>,
    /// When the question that it has yet to answer was asked.
    asked: Option<Instant>,
    failure: Option<String>,
}

/// The console's type `Process`.
#[derive(Serialize)]
pub(super) struct Snapshot {
    url: String,
    status: Option<Item>,
    /// Orders that wait for a participant, where `status` has no room for all that are unfinished.
    waiting: Vec<Item>,
    /// The seconds since it gave that status.
    age: Option<u64>,
    /// Why that status is not current.
    problem: Option<String>,
}

impl Process {
    pub(super) fn snapshot(&self) -> Snapshot {
        let problem = self.problem();
        let heard = self.heard();
        let (status, age) = heard.status.clone().map(|(status, at)| (status, at.elapsed().as_secs())).unzip();
        Snapshot {
            url: self.url.as_str().trim_end_matches('/').into(),
            status,
            waiting: heard.waiting.clone(),
            age,
            problem,
        }
    }

    fn problem(&self) -> Option<String> {
        let heard = self.heard();
        let is_slow = heard.asked.is_some_and(|asked| asked.elapsed() > PATIENCE);
        heard.failure.clone().or_else(|| is_slow.then(|| format!("no answer yet from {}", self.url)))
    }

    fn services(&self) -> Vec<Item> {
        self.heard().status.iter().flat_map(|(status, _)| status.items("services")).collect()
    }

    fn heard(&self) -> MutexGuard<'_, Heard> {
        self.heard.lock().expect("nothing panics under this lock")
    }
}

impl Deployment {
    /// Has asked nothing yet.
    pub(super) fn new(client: &Client) -> Self {
        let process = |url: &Url| Process { url: url.clone(), heard: Mutex::default() };
        Self { connector: client.connector.clone(), processes: client.urls.iter().map(process).collect() }
    }

    /// Asks every process for its status. It fails if none gives one.
    pub(super) async fn survey(&self) -> Result<(), Failure> {
        let results = join_all(self.processes.iter().map(|process| self.poll(process))).await;
        let either = |earlier: Result<(), Failure>, next: Result<(), Failure>| {
            earlier.or_else(|earlier| next.map_err(|next| next.after(Some(earlier))))
        };
        results.into_iter().reduce(either).expect("there is always a URL")
    }

    /// Asks one process for its status.
    pub(super) async fn poll(&self, process: &Process) -> Result<(), Failure> {
        process.heard().asked = Some(Instant::now());
        let answer = self.connector.fetch::<Item>(&process.url, &Request::get(&["status"]), TIMEOUT).await;
        let mut heard = process.heard();
        heard.asked = None;
        heard.failure = answer.as_ref().err().map(Failure::to_string);
        heard.status = Some((answer?, Instant::now()));
        Ok(())
    }

    /// A status lists only the oldest unfinished orders, and those may all be held ones, which wait for their clients.
    pub(super) async fn poll_waiting(&self, process: &Process) {
        let is_cut = |orders: Item| orders.text("unfinished") != orders.items("oldest").len().to_string();
        let mut waiting = Vec::new();
        if process.problem().is_none() && process.services().iter().filter_map(|it| it.get("orders")).any(is_cut) {
            for phase in [Phase::Reserving, Phase::Committing, Phase::Aborting] {
                let request = Request::get(&["orders"]).with("state", Some(phase)).with("limit", Some(WAITING_SHOWN));
                // The next status says what is wrong with a process that fails here.
                let page = self.connector.fetch::<Page>(&process.url, &request, TIMEOUT).await;
                waiting
                    .extend(page.into_iter().flat_map(|page| page.items).map(|it| it.without(&["lines", "metadata"])));
            }
        }
        process.heard().waiting = waiting;
    }

    /// What was last said of each instance of each service.
    pub(super) fn services(&self) -> Vec<Item> {
        self.processes.iter().flat_map(Process::services).collect()
    }

    /// Why some service or role may be missing from [`Self::services`].
    pub(super) fn blind_spots(&self) -> Vec<String> {
        let unheard = self.processes.iter().filter(|process| process.services().is_empty());
        let unread = self.services().into_iter().filter(|service| service.get("store_error").is_some());
        let unread = unread.map(|it| format!("{} cannot use its store: {}", it.text("name"), it.text("store_error")));
        unheard.filter_map(Process::problem).chain(unread).collect()
    }

    /// The failure for a service or role that no process is known to run.
    pub(super) fn missing(&self, what: &str) -> Failure {
        let causes: String = self.blind_spots().iter().map(|cause| format!("; {cause}")).collect();
        Failure::violation(format_args!("none of the processes that answer runs {what}{causes}"))
    }

    /// The answer of an instance of `service`, or none if it has no such thing.
    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        service: &str,
        request: &Request,
    ) -> Result<Option<T>, Failure> {
        let runs_it = |process: &&Process| process.services().iter().any(|it| it.text("name") == service);
        let mut failure = None;
        for process in self.processes.iter().filter(runs_it) {
            let answer = match process.problem() {
                Some(problem) => Err(Failure::violation(problem)),
                None => self.connector.fetch(&process.url, request, TIMEOUT).await,
            };
            match answer {
                Ok(answer) => return Ok(Some(answer)),
                Err(refusal) if refusal.is_not_found() => return Ok(None),
                Err(another) => failure = Some(another),
            }
        }
        Err(failure.unwrap_or_else(|| self.missing(service)))
    }

    /// The rest of a list, which is empty if there is no such thing.
    pub(super) async fn list(&self, service: &str, request: Request) -> Result<Vec<Item>, Failure> {
        let mut request = request.with("limit", Some(1000));
        let mut all = Vec::new();
        while let Some(Page { items, next }) = self.ask(service, &request).await? {
            all.extend(items);
            if next.is_none() {
                break;
            }
            request = request.with("after", next);
        }
        Ok(all)
    }
}
