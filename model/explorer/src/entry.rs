//! One scenario of a page, with its check, and the JSON that the page reads of it.

use std::any::Any;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};
use std::thread;

use inlockstep_model::view::{BadPath, Choice, Trace};
use inlockstep_model::{Limits, Progress, Report, Scenario, Verdict, Viewer};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::stateright::Backend;
use crate::what_if::Settings;

#[derive(Clone)]
enum Check {
    Waiting,
    Running(Arc<Progress>),
    Ended(Arc<Report>),
    /// It has panicked, with this message.
    Failed(String),
}

/// Where a scenario comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Origin {
    Yours,
    WhatIf,
    BuiltIn,
}

pub(crate) struct Entry {
    /// No other entry has had it, not even an earlier state of the same file.
    pub(crate) number: usize,
    /// The scenario's name, with a suffix if another has it too.
    pub(crate) id: String,
    pub(crate) origin: Origin,
    pub(crate) scenario: Scenario,
    /// Equal for two scenarios that say the same.
    pub(crate) revision: String,
    pub(crate) stateright: Backend,
    /// Making one takes a while for large bounds.
    viewer: OnceLock<Viewer>,
    check: watch::Sender<Check>,
}

/// A path, with the enabled actions at each state on it, so that stepping needs no request.
#[derive(Serialize)]
pub(crate) struct Run {
    #[serde(flatten)]
    trace: Trace,
    choices: Vec<Vec<Choice>>,
    doomed: Vec<bool>,
}

pub(crate) fn revision(scenario: &Scenario) -> String {
    let mut hasher = DefaultHasher::new();
    (json!(Settings::of(scenario)).to_string(), scenario.about(), scenario.expect()).hash(&mut hasher);
    format!("{:08x}", hasher.finish() >> 32)
}

fn message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    text.unwrap_or("no reason is known").into()
}

impl Entry {
    pub(crate) fn new(number: usize, id: String, origin: Origin, scenario: Scenario) -> Self {
        Self {
            number,
            id,
            origin,
            revision: revision(&scenario),
            scenario,
            stateright: Backend::default(),
            viewer: OnceLock::new(),
            check: watch::Sender::new(Check::Waiting),
        }
    }

    pub(crate) fn set_report(&self, report: Report) {
        self.check.send_replace(Check::Ended(Arc::new(report)));
    }

    /// Starts the check, unless it is running or has its answer.
    pub(crate) fn start(&self, limits: &Limits) {
        self.check.send_if_modified(|check| {
            match check {
                Check::Running(_) => return false,
                Check::Ended(report) if report.verdict != Verdict::Incomplete => return false,
                Check::Waiting | Check::Ended(_) | Check::Failed(_) => {}
            }
            let progress = Arc::new(Progress::default());
            *check = Check::Running(Arc::clone(&progress));
            let (scenario, limits, result) = (self.scenario.clone(), limits.clone(), self.check.clone());
            thread::spawn(move || {
                let report = panic::catch_unwind(AssertUnwindSafe(|| scenario.check(&limits, &progress)));
                result.send_replace(
                    report.map_or_else(|panic| Check::Failed(message(&*panic)), |it| Check::Ended(it.into())),
                )
            });
            true
        });
    }

    /// Ends every search of this scenario.
    pub(crate) fn stop(&self) {
        if let Check::Running(progress) = &*self.check.borrow() {
            progress.interrupt();
        }
        self.stateright.stop();
    }

    /// Waits for a check that was started.
    pub(crate) async fn report(&self) -> Result<Arc<Report>, String> {
        let mut check = self.check.subscribe();
        loop {
            match &*check.borrow_and_update() {
                Check::Ended(report) => return Ok(Arc::clone(report)),
                Check::Failed(why) => return Err(why.clone()),
                Check::Waiting | Check::Running(_) => {}
            }
            check.changed().await.expect("this entry holds the sender");
        }
    }

    pub(crate) fn run(&self, path: &[usize]) -> Result<Run, BadPath> {
        let viewer = self.viewer.get_or_init(|| self.scenario.viewer());
        let trace = viewer.trace(path)?;
        let choices = (0..=path.len()).map(|taken| viewer.choices(&path[..taken])).collect::<Result<_, _>>()?;
        let mut doomed = viewer.doomed(path)?;
        // The viewer's search is bounded, and the check's was not.
        if let Check::Ended(report) = &*self.check.borrow()
            && let Some(found) = &report.counterexample
            && let Some(first) = found.doomed_after
        {
            let shared = path.iter().zip(&found.path).take_while(|(one, other)| one == other).count();
            doomed.iter_mut().take(shared + 1).skip(first).for_each(|doomed| *doomed = true);
        }
        Ok(Run { trace, choices, doomed })
    }

    /// The page's type `Scenario`.
    pub(crate) fn summary(&self) -> Value {
        let (searched, report, failure) = match self.check.borrow().clone() {
            Check::Waiting => (None, None, None),
            Check::Running(progress) => (Some(progress.states()), None, None),
            Check::Ended(report) => (None, Some(report), None),
            Check::Failed(why) => (None, None, Some(why)),
        };
        let scenario = &self.scenario;
        json!({
            "number": self.number,
            "id": self.id,
            "origin": self.origin,
            "revision": self.revision,
            "about": scenario.about(),
            "protocol": scenario.protocol(),
            "bounds": scenario.bounds().to_string(),
            "flaw": scenario.variant().map(|flaw| json!({"name": flaw.name(), "rule": flaw.rule()})),
            "deep": scenario.is_deep(),
            "claims": scenario.claims(),
            "witnesses": scenario.witnesses(),
            "searched": searched,
            "report": report,
            "failure": failure,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_check_that_panics_ends_and_says_why() {
        let scenario = Scenario::builtin("reservation").unwrap().with_property("mine", "", |_| panic!("a bug"));
        let entry = Entry::new(0, "mine".into(), Origin::Yours, scenario);
        entry.start(&Limits::default());
        assert_eq!(entry.report().await.unwrap_err(), "a bug");
        assert_eq!([&entry.summary()["searched"], &entry.summary()["failure"]], [&Value::Null, &json!("a bug")]);
    }
}
