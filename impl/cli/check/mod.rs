//! `lockstep check`.

mod deployment;
mod files;
mod print;
mod watch;

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use inlockstep_model::{Engine, Limits, Report, Scenario, Verdict};

pub(crate) use self::deployment::from_config;
use self::files::Files;
use self::watch::Watch;
use crate::exit::Exit;
use crate::output::outln;

/// Model-check scenarios under every reordering, timeout and crash within their bounds
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Built-in scenarios, files (a word with `/` or `.toml`) or folders [default: all built-in ones that are not deep]
    #[arg(value_name = "NAME, FILE or FOLDER")]
    scenarios: Vec<String>,
    /// Show this property's counterexample [default: the gravest]
    #[arg(long, value_name = "NAME")]
    property: Option<String>,
    /// Check the protocol choices of a deployment's configuration, at small bounds
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Add the slow built-in scenarios
    #[arg(long)]
    deep: bool,
    /// Print one JSON object for each scenario
    #[arg(long)]
    json: bool,
    /// Whose search to use
    #[arg(long, value_name = "ENGINE", default_value = "lockstep")]
    engine: EngineName,
    /// Make random runs of each scenario for this long, for bounds too large to exhaust; checks safety only
    #[arg(long, value_name = "SECONDS", value_parser = seconds, conflicts_with_all = ["engine", "max_states", "max_seconds"])]
    simulate: Option<Duration>,
    /// Repeat the runs of an earlier --simulate [default: a random seed, which the result shows]
    #[arg(long, value_name = "N", requires = "simulate")]
    seed: Option<u64>,
    /// How many threads search; results are the same for any number [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Cut each search short at this many states
    #[arg(long, value_name = "N", default_value_t = Limits::MAX_STATES)]
    max_states: NonZeroUsize,
    /// Cut each search short after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    max_seconds: Option<Duration>,
    /// Cut each search short when the process uses this much, such as 500MB or 4GiB [default: short of what it may use]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_memory: Option<u64>,
    #[command(flatten)]
    files: Files,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// Lockstep's own, which checks safety and liveness
    Lockstep,
    /// stateright's own checker, on one thread; checks safety only
    Stateright,
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = text.parse().ok().map(|size: ByteSize| size.as_u64());
    bytes.filter(|&bytes| bytes > 0).ok_or("expected a size above zero, such as 500MB or 4GiB")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    span.ok_or("expected a number of seconds, such as 30 or 0.5")
}

/// A scenario, and the arguments with which `lockstep explore` opens it.
struct Job {
    scenario: Scenario,
    arguments: String,
    /// Whether the user asked for it in particular, and so gets its whole result.
    is_named: bool,
}

/// The `.toml` files in the folder that a word names, or else the word itself.
pub(crate) fn expand(word: &str) -> anyhow::Result<Vec<String>> {
    if Scenario::builtin(word).is_some() || !Path::new(word).is_dir() {
        return Ok(vec![word.into()]);
    }
    let entries = fs::read_dir(word).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.with_context(|| format!("cannot read the folder {word}"))?;
    files.retain(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")) && !file.is_dir());
    ensure!(!files.is_empty(), "the folder {word} has no `.toml` file");
    files.sort();
    Ok(files.iter().map(|file| file.display().to_string()).collect())
}

/// Only one of the scenarios needs to have the property.
fn focus(jobs: &mut [Job], property: &str) -> anyhow::Result<()> {
    let mut refusals = Vec::new();
    for job in &mut *jobs {
        match job.scenario.clone().with_focus(property) {
            Ok(scenario) => job.scenario = scenario,
            Err(refusal) => refusals.push(refusal),
        }
    }
    ensure!(refusals.len() < jobs.len(), "--property: {}", refusals[0]);
    Ok(())
}

impl Args {
    /// Reads every input before the first search, so that a mistake in the last costs no wait.
    fn jobs(&self, words: &[String]) -> anyhow::Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for word in words {
            jobs.push(Job { scenario: Scenario::load(word)?, arguments: print::quoted(word), is_named: true });
        }
        if let Some(config) = &self.config {
            let arguments = format!("--config {}", print::quoted(&config.to_string_lossy()));
            let job = |scenario| Job { scenario, arguments: arguments.clone(), is_named: true };
            jobs.extend(from_config(config)?.into_iter().map(job));
        }
        let wants_all = self.scenarios.is_empty() && self.config.is_none();
        for scenario in Scenario::builtins() {
            let is_wanted = if scenario.is_deep() { self.deep } else { wants_all };
            if is_wanted && !self.scenarios.iter().any(|word| word == scenario.name()) {
                jobs.push(Job { arguments: scenario.name().into(), scenario, is_named: false });
            }
        }
        self.property.iter().try_for_each(|property| focus(&mut jobs, property))?;
        Ok(jobs)
    }

    fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.threads = self.threads.unwrap_or(limits.threads);
        limits.max_states = self.max_states;
        limits.max_time = self.simulate.or(self.max_seconds);
        limits.max_memory = self.max_memory.or(limits.max_memory);
        limits
    }

    fn engine(&self) -> Engine {
        match (self.simulate, self.engine) {
            // A seed of 32 bits is short to type, and exact in every reader of JSON.
            (Some(_), _) => Engine::Simulation { seed: self.seed.unwrap_or_else(|| fastrand::u32(..).into()) },
            (None, EngineName::Lockstep) => Engine::Lockstep,
            (None, EngineName::Stateright) => Engine::Stateright,
        }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let words = args.scenarios.iter().map(|word| expand(word)).collect::<anyhow::Result<Vec<_>>>()?.concat();
    let (jobs, limits, watch) = (args.jobs(&words)?, args.limits(), Watch::start()?);
    let scenario_files = words.iter().filter(|word| Scenario::builtin(word).is_none()).map(Path::new);
    args.files.probe(scenario_files.chain(args.config.as_deref()))?;
    let engine = args.engine();
    let mut reports = Vec::new();
    for job in &jobs {
        let report = watch.check(&job.scenario, engine, &limits);
        if args.json {
            outln!("{}", serde_json::to_string(&report)?)?;
        } else if job.is_named || exit(&report) == Exit::Violation {
            print::result(job, &report)?;
        }
        print::warnings(&report);
        reports.push(report);
    }
    if !args.json {
        print::summary(&jobs, &reports)?;
    }
    // An engine's known limit is no failure, unless the user asked it for just that scenario.
    let counted = jobs.iter().zip(&reports).filter(|(job, report)| job.is_named || !needs_liveness(report));
    let status = counted.map(|(_, report)| exit(report)).max().unwrap_or(Exit::Success);
    args.files.write(&jobs.into_iter().map(|job| job.scenario).zip(reports).collect::<Vec<_>>())?;
    Ok(status)
}

/// Whether the search went through, but the scenario is about liveness and the engine checks only safety.
fn needs_liveness(report: &Report) -> bool {
    report.verdict == Verdict::Incomplete && report.exhausted
}

fn exit(report: &Report) -> Exit {
    match report.verdict {
        _ if report.ok => Exit::Success,
        Verdict::Incomplete => Exit::Incomplete,
        Verdict::Holds | Verdict::Violated => Exit::Violation,
    }
}
