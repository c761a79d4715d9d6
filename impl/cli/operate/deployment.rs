//! The processes that `--url` names: what each last said of itself, and so which to ask about a service.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::Url;
use serde::de::DeserializeOwned;

use super::client::{Client, Connector, Failure, Page, Request};
use super::table::Item;

const TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than a process waits for its own store, so that it can say if that is what hangs.
const STATUS_TIMEOUT: Duration = Duration::from_secs(5);
/// A process that has kept its status waiting for longer is asked nothing else, and what it said before is stale.
const PATIENCE: Duration = Duration::from_secs(2);
const SILENT: &str = "does not answer";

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
    /// When the question that it has yet to answer was asked.
    asked: Option<Instant>,
    failure: Option<Problem>,
}

/// What is known of a process at one moment.
pub(super) struct Snapshot {
    pub(super) url: String,
    pub(super) status: Option<Item>,
    /// The seconds since it gave that status.
    pub(super) age: Option<u64>,
    /// Why that status is not current.
    pub(super) problem: Option<Problem>,
}

#[derive(Clone)]
pub(super) struct Problem {
    /// What follows the process's name in a sentence.
    pub(super) what: &'static str,
    pub(super) why: String,
}

impl Problem {
    fn of(failure: &Failure) -> Self {
        Self { what: if failure.is_bad_input() { "refuses the token" } else { SILENT }, why: failure.to_string() }
    }
}

impl Snapshot {
    pub(super) fn services(&self) -> Vec<Item> {
        self.status.iter().flat_map(|status| status.items("services")).collect()
    }

    pub(super) fn has_lost_nats(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.text("nats_connected") == "false")
    }
}

impl Process {
    fn snapshot(&self) -> Snapshot {
        let problem = self.problem();
        let (status, age) = self.heard().status.clone().map(|(status, at)| (status, at.elapsed().as_secs())).unzip();
        Snapshot { url: self.url.as_str().trim_end_matches('/').into(), status, age, problem }
    }

    fn problem(&self) -> Option<Problem> {
        let heard = self.heard();
        let is_slow = heard.asked.is_some_and(|asked| asked.elapsed() > PATIENCE);
        let slow = || Problem { what: SILENT, why: format!("no answer yet from {}", self.url) };
        heard.failure.clone().or_else(|| is_slow.then(slow))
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
        let failure = self.poll_all().await;
        failure.filter(|_| self.processes.iter().all(|process| process.problem().is_some())).map_or(Ok(()), Err)
    }

    /// Asks all processes at once, and gives the failures of those that have no status.
    pub(super) async fn poll_all(&self) -> Option<Failure> {
        let results = join_all(self.processes.iter().map(|process| self.poll(process))).await;
        results.into_iter().filter_map(Result::err).reduce(|earlier, next| next.after(Some(earlier)))
    }

    pub(super) fn snapshots(&self) -> Vec<Snapshot> {
        self.processes.iter().map(Process::snapshot).collect()
    }

    /// Asks one process for its status.
    pub(super) async fn poll(&self, process: &Process) -> Result<(), Failure> {
        process.heard().asked = Some(Instant::now());
        let answer = self.connector.fetch::<Item>(&process.url, &Request::get(&["status"]), STATUS_TIMEOUT).await;
        let mut heard = process.heard();
        heard.asked = None;
        heard.failure = answer.as_ref().err().map(Problem::of);
        heard.status = Some((answer?, Instant::now()));
        Ok(())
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
        unheard.filter_map(Process::problem).map(|problem| problem.why).chain(unread).collect()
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
                Some(problem) => Err(Failure::violation(problem.why)),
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
