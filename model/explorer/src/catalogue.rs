//! The scenarios that a page shows, each with its check, and the JSON that the page reads of them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use inlockstep_model::view::{BadPath, Choice, Trace};
use inlockstep_model::{Limits, Progress, Report, Scenario, Verdict, Viewer};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

#[derive(Clone)]
enum Check {
    Waiting,
    Running(Arc<Progress>),
    Ended(Arc<Report>),
}

pub(crate) struct Entry {
    number: usize,
    /// The scenario's name, with a suffix if an earlier one has it too.
    pub(crate) id: String,
    scenario: Scenario,
    pub(crate) viewer: Viewer,
    check: watch::Sender<Check>,
}

/// A path, with the enabled actions at each state on it, so that stepping needs no request.
#[derive(Serialize)]
pub(crate) struct Run {
    #[serde(flatten)]
    trace: Trace,
    choices: Vec<Vec<Choice>>,
}

pub(crate) fn entries(scenarios: impl IntoIterator<Item = (Scenario, Option<Report>)>) -> Vec<Entry> {
    let mut taken = BTreeSet::new();
    let entry = |(number, (scenario, report)): (usize, (Scenario, Option<Report>))| {
        let mut id = scenario.name().to_owned();
        let mut copy = 1;
        while !taken.insert(id.clone()) {
            copy += 1;
            id = format!("{} ({copy})", scenario.name());
        }
        let check = report.map_or(Check::Waiting, |report| Check::Ended(Arc::new(report)));
        Entry { number, id, viewer: scenario.viewer(), scenario, check: watch::Sender::new(check) }
    };
    scenarios.into_iter().enumerate().map(entry).collect()
}

/// A path as links spell it.
pub(crate) fn dotted(path: &[usize]) -> String {
    path.iter().map(usize::to_string).collect::<Vec<_>>().join(".")
}

impl Entry {
    /// Starts the check, unless it is running or has its answer.
    pub(crate) fn start(&self, limits: &Limits) {
        self.check.send_if_modified(|check| {
            match check {
                Check::Running(_) => return false,
                Check::Ended(report) if report.verdict != Verdict::Incomplete => return false,
                Check::Waiting | Check::Ended(_) => {}
            }
            let progress = Arc::new(Progress::default());
            *check = Check::Running(Arc::clone(&progress));
            let (scenario, limits, result) = (self.scenario.clone(), limits.clone(), self.check.clone());
            thread::spawn(move || result.send_replace(Check::Ended(Arc::new(scenario.check(&limits, &progress)))));
            true
        });
    }

    pub(crate) fn stop(&self) {
        if let Check::Running(progress) = &*self.check.borrow() {
            progress.interrupt();
        }
    }

    /// Waits for a check that was started.
    pub(crate) async fn report(&self) -> Arc<Report> {
        let mut check = self.check.subscribe();
        loop {
            if let Check::Ended(report) = &*check.borrow_and_update() {
                return Arc::clone(report);
            }
            check.changed().await.expect("this entry holds the sender");
        }
    }

    pub(crate) fn run(&self, path: &[usize]) -> Result<Run, BadPath> {
        let trace = self.viewer.trace(path)?;
        let choices = (0..=path.len()).map(|taken| self.viewer.choices(&path[..taken])).collect::<Result<_, _>>()?;
        Ok(Run { trace, choices })
    }

    /// The page's type `Scenario`.
    pub(crate) fn summary(&self) -> Value {
        let (searched, report) = match self.check.borrow().clone() {
            Check::Waiting => (None, None),
            Check::Running(progress) => (Some(progress.states()), None),
            Check::Ended(report) => (None, Some(report)),
        };
        let scenario = &self.scenario;
        json!({
            "number": self.number,
            "id": self.id,
            "about": scenario.about(),
            "protocol": scenario.protocol(),
            "bounds": scenario.bounds().to_string(),
            "flaw": scenario.variant().map(|flaw| json!({"name": flaw.name(), "rule": flaw.rule()})),
            "deep": scenario.is_deep(),
            "claims": scenario.claims(),
            "witnesses": scenario.witnesses(),
            "searched": searched,
            "report": report,
        })
    }
}
