//! `lockstep replay`.

use std::io::{self, Write};
use std::num::NonZero;
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use inlockstep_model::Scenario;
use inlockstep_replay::{Options, Progress, Report, Servers, Store, replay};

use crate::exit::Exit;
use crate::output::outln;

const STAGES: [&str; 5] = ["received", "loaded", "stepped", "committed", "sent"];

/// Run the model's traces on real NATS and SQL, and compare every step
///
/// The production driver is taken through traces of a scenario, on private servers. Each trace decides which message
/// arrives, which timer fires and where an instance dies. After every step the stored rows and the sent messages must
/// equal the model's. The runtime has no flawed variants, so a scenario with a flaw ends in a mismatch.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A built-in scenario, or a file: a word with `/` or `.toml`
    #[arg(value_name = "NAME or FILE")]
    scenario: String,
    /// How many traces [default: enough to cover every pair of stored state and input]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    traces: Option<u32>,
    /// The same seed gives the same traces
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Use a private PostgreSQL server in place of SQLite
    #[arg(long)]
    postgres: bool,
    /// Print the result as one JSON object, and any mismatch on standard error
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (scenario, started, progress) = (Scenario::load(&args.scenario)?, Instant::now(), Progress::default());
    let servers = Servers::start(if args.postgres { Store::Postgres } else { Store::Sqlite })?;
    let mut options = Options::default();
    (options.traces, options.seed) = (args.traces.and_then(|traces| NonZero::new(traces as usize)), args.seed);
    let report = crate::progress::watch(
        "{bar:30} {msg}",
        |bar| {
            let (begun, planned) = progress.traces();
            bar.set_length(planned.max(1) as u64);
            bar.set_position(begun as u64);
            bar.set_message(if planned == 0 {
                "exploring the graph".into()
            } else {
                format!("trace {begun} of {planned}")
            });
        },
        || replay(&scenario, &servers, &options, &progress),
    )?;
    for rerun in &report.reruns {
        writeln!(io::stderr(), "{rerun}")?;
    }
    if args.json {
        report.mismatches.first().map(|mismatch| writeln!(io::stderr(), "{mismatch}"));
        outln!("{}", serde_json::to_string(&report)?)?;
    } else {
        print(&args, &scenario, &report, started.elapsed())?;
    }
    Ok(if report.mismatches.is_empty() { Exit::Success } else { Exit::Violation })
}

fn print(args: &Args, scenario: &Scenario, report: &Report, took: Duration) -> io::Result<()> {
    let count = |number: usize| HumanCount(number as u64).to_string();
    outln!("{}: {}\n", scenario.name(), scenario.bounds())?;
    if let Some(mismatch) = report.mismatches.first() {
        outln!("{mismatch}")?;
        if let Some(flaw) = scenario.variant() {
            outln!("This model has the flaw `{}`, which the runtime does not have.", flaw.name())?;
        }
    } else {
        let states = if report.whole_graph { "among" } else { "among the graph's first" };
        for (covered, what) in [
            (report.pairs, "pairs of stored state and input".to_owned()),
            (report.actions, "kinds of action".to_owned()),
            (report.transitions, format!("transitions {states} {} states", count(report.states))),
        ] {
            outln!("  covered {:>9} of {:>10} {what}", count(covered.covered), count(covered.of))?;
        }
        outln!("\n  {:<12}{}", "deaths at", STAGES.map(|stage| format!("{stage:>11}")).concat())?;
        for (machine, deaths) in &report.deaths {
            outln!(
                "  {machine:<12}{}",
                STAGES.map(|stage| format!("{:>11}", deaths.get(stage).unwrap_or(&0))).concat()
            )?;
        }
        outln!()?;
    }
    let reruns = match report.reruns.len() {
        0 => String::new(),
        traces => format!("; {traces} ran a second time after a timeout"),
    };
    outln!(
        "Replayed {} traces, {} steps, on NATS and {} in {:.1} s with seed {}: {}{reruns}.",
        count(report.traces),
        count(report.steps),
        if args.postgres { "PostgreSQL" } else { "SQLite" },
        took.as_secs_f64(),
        args.seed,
        if report.mismatches.is_empty() { "no mismatch" } else { "stopped at a mismatch" },
    )
}
