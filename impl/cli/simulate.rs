//! `lockstep simulate`.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::ensure;
use indicatif::HumanCount;
use inlockstep_runtime::Config;
use inlockstep_simulation::{Counts, Extent, LIKENESS, Options, Progress, Report, simulate};

use crate::exit::Exit;
use crate::output::outln;

const WIDTH: usize = 100;

/// Run whole deployments under simulated faults, repeatably from a seed
///
/// The real services run in one thread on SQLite, with a simulated clock, broker and disk. Each seed draws a deployment,
/// what its clients do and what goes wrong. All that clients were told must stay true, and everything must come to rest
/// once the faults stop. A failure is cut down to the steps that it needs. It needs no server, and touches no store.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Simulate the services of this configuration [default: each seed draws its own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The first run's seed; each further run takes the next
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many runs
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// Start runs for this long instead
    #[arg(long, value_name = "S", conflicts_with = "runs", value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
    /// How many runs go on at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Show a failure with all of its steps, and do not cut it down
    #[arg(long)]
    whole: bool,
    /// Show every message and turn of a failure too
    #[arg(long)]
    messages: bool,
    /// Print the result as one JSON object, and any failure on standard error
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (started, progress, usual) = (Instant::now(), Progress::default(), Options::default());
    let config = args.config.as_ref().map(Config::load).transpose()?;
    if let Some(config) = &config {
        ensure!(config.services.values().any(|it| !it.external), "the configuration has no service that Lockstep runs");
    }
    let options = Options {
        config,
        seed: args.seed,
        extent: args.seconds.map_or(Extent::Runs(args.runs), |it| Extent::Time(Duration::from_secs(it.into()))),
        threads: args.threads.and_then(|threads| NonZero::new(threads.into())).unwrap_or(usual.threads),
        shrinks: !args.whole,
        is_detailed: args.messages,
    };
    let report = crate::progress::watch(
        "{spinner} {msg}",
        |bar| {
            let (runs, has_failed) = progress.runs();
            bar.set_message(if has_failed { "cutting a failure down".into() } else { format!("run {runs}") });
        },
        || simulate(&options, &progress),
    )?;
    if args.json {
        report.violations.first().map(|failure| writeln!(io::stderr(), "{failure}"));
        outln!("{}", serde_json::to_string(&report)?)?;
    } else {
        print(&args, &report, started.elapsed())?;
    }
    Ok(if report.violations.is_empty() { Exit::Success } else { Exit::Violation })
}

fn print(args: &Args, report: &Report, took: Duration) -> io::Result<()> {
    if args.config.is_some() {
        outln!("{LIKENESS}\n")?;
    }
    if let Some(failure) = report.violations.first() {
        let config = args.config.as_ref().map(|path| format!(" --config {}", path.display())).unwrap_or_default();
        outln!("{failure}\nTo repeat it: lockstep simulate{config} --seed {} --runs 1\n", failure.seed)?;
    } else {
        print_counts("faults", &report.fault_kinds)?;
        report.outcomes.iter().try_for_each(|(machine, counts)| print_counts(machine, counts))?;
    }
    outln!(
        "Simulated {} runs from seed {} in {:.1} s, with {} operations and {} faults over {} s: {}. Digest {:016x}.",
        HumanCount(report.runs),
        report.seed,
        took.as_secs_f64(),
        HumanCount(report.operations),
        HumanCount(report.faults),
        HumanCount(report.simulated_seconds as u64),
        if report.violations.is_empty() { "no violation" } else { "stopped at a violation" },
        report.digest,
    )
}

fn print_counts(title: &str, counts: &Counts) -> io::Result<()> {
    let mut line = format!("{title:<12}");
    for cell in counts.iter().map(|(name, count)| format!("  {name} {}", HumanCount(*count))) {
        if line.len() + cell.len() > WIDTH {
            outln!("{}", std::mem::replace(&mut line, " ".repeat(12)))?;
        }
        line += &cell;
    }
    outln!("{line}\n")
}
