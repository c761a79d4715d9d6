//! Runs whole Lockstep deployments in one thread, under faults that a seed repeats.
//!
//! The services are the runtime's own [`Node`](inlockstep_runtime::Node)s, with their tasks and their SQL on SQLite. The
//! clock, the broker, the network, the disks' failures and the order in which tasks run are simulated. A seed draws a
//! deployment, what its clients do and what goes wrong. Then the faults stop, and a judge demands rest.
//!
//! ```
//! use inlockstep_simulation::{Extent, Options, simulate};
//!
//! let report = simulate(&Options { seed: 7, extent: Extent::Runs(1), ..Options::default() }, &<_>::default())?;
//! assert!(report.violations.is_empty() && report.operations > 0);
//! # Ok::<(), std::io::Error>(())
//! ```

#[doc(hidden)]
pub mod broker;
mod chronicle;
mod clients;
mod dice;
mod faults;
mod judge;
mod layout;
mod ledger;
mod operator;
mod plan;
mod report;
mod restore;
mod run;
mod scheduler;
mod shrink;
mod stray;
mod world;

use std::collections::BTreeMap;
use std::io;
use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use inlockstep_runtime::Config;

pub use chronicle::{Counts, Line, Violation};
pub use layout::LIKENESS;
pub use report::{Failure, Report};

use crate::plan::Plan;

/// What to simulate.
#[derive(Clone, Debug)]
pub struct Options {
    /// The deployment to imitate. Without one, each seed draws its own.
    pub config: Option<Config>,
    /// The seed of the first run.
    pub seed: u64,
    /// When to stop, if no run fails.
    pub extent: Extent,
    /// How many runs go on at once, which changes nothing of any.
    pub threads: NonZero<usize>,
    /// Whether a failure is cut down to the steps that it needs.
    pub shrinks: bool,
    /// Whether a failure's story has every message and turn.
    pub is_detailed: bool,
}

/// How much to simulate.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// So many runs.
    Runs(u64),
    /// As many runs as begin within this real time.
    Time(Duration),
}

impl Default for Options {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        Self { config: None, seed: 0, extent: Extent::Runs(100), threads, shrinks: true, is_detailed: false }
    }
}

/// How far a simulation has come. Another thread can watch it.
#[derive(Debug, Default)]
pub struct Progress {
    begun: AtomicU64,
    has_failed: AtomicBool,
}

impl Progress {
    /// How many runs have begun, and whether one has failed, so that it is being cut down.
    pub fn runs(&self) -> (u64, bool) {
        (self.begun.load(Relaxed), self.has_failed.load(Relaxed))
    }
}

/// Runs one seed after another, up to the first that fails. This blocks. An error says that a run had no room for its files.
pub fn simulate(options: &Options, progress: &Progress) -> io::Result<Report> {
    let (started, mut report) = (Instant::now(), Report::new(options.seed));
    let plan = |number: u64| Plan::draw(options.seed.wrapping_add(number), options.config.as_ref());
    let next = || {
        let is_wanted = |begun| match options.extent {
            Extent::Runs(runs) => begun < runs,
            Extent::Time(time) => begun == 0 || started.elapsed() < time,
        };
        let claim = |begun| (is_wanted(begun) && !progress.has_failed.load(Relaxed)).then_some(begun + 1);
        progress.begun.fetch_update(Relaxed, Relaxed, claim).ok()
    };
    let violation = std::thread::scope(|scope| {
        let (finished, results) = mpsc::channel();
        for finished in vec![finished; options.threads.get()] {
            scope.spawn(move || {
                while let Some(number) = next()
                    && finished.send((number, run::run(&plan(number), false))).is_ok()
                {}
            });
        }
        let mut early = BTreeMap::new();
        for (number, annals) in results {
            early.insert(number, annals);
            while let Some(annals) = early.remove(&report.runs).transpose()? {
                report.add(&annals);
                if annals.violation.is_some() {
                    progress.has_failed.store(true, Relaxed);
                    return Ok(annals.violation);
                }
            }
        }
        io::Result::Ok(None)
    })?;
    if let Some(violation) = violation {
        report.violations.push(explain(plan(report.runs - 1), violation, options)?);
    }
    Ok(report)
}

fn explain(plan: Plan, violation: Violation, options: &Options) -> io::Result<Failure> {
    let planned = plan.steps.len();
    let fails_alike =
        |plan: &Plan| Ok(run::run(plan, false)?.violation.is_some_and(|it| it.property == violation.property));
    let plan = if options.shrinks { shrink::shrink(plan, fails_alike)? } else { plan };
    let annals = run::run(&plan, options.is_detailed)?;
    Ok(Failure {
        seed: plan.seed,
        violation: annals.violation.unwrap_or(violation),
        deployment: plan.layout.to_string(),
        planned,
        needed: plan.steps.len(),
        story: annals.story,
    })
}
