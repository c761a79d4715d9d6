//! `lockstep audit`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::HumanCount;
use inlockstep_runtime::Config;
use inlockstep_runtime::audit::{Progress, Report, audit};

use crate::exit::Exit;
use crate::output::outln;

/// Check a deployment's stores against their journals and the protocols' properties
///
/// Every journalled turn is run through the state machines again and compared with the stored rows. The properties that
/// the model checks are then checked across services. The audit only reads, and the services may be running.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let (config, started, progress) = (Config::load(&args.config)?, Instant::now(), Progress::default());
    let report = crate::progress::watch(
        "{bar:30} {human_pos} of {human_len} turns, {msg}",
        |bar| {
            let ((turns, all_turns), (checks, all_checks)) = (progress.turns(), progress.checks());
            bar.set_length(all_turns.max(turns));
            bar.set_position(turns);
            bar.set_message(format!("{checks} of {all_checks} checks"));
        },
        || audit(&config, &progress),
    )?;
    if args.json {
        outln!("{}", serde_json::to_string(&report)?)?;
    } else {
        print(&report, started.elapsed())?;
    }
    Ok(if report.violations.is_empty() { Exit::Success } else { Exit::Violation })
}

fn print(report: &Report, took: Duration) -> std::io::Result<()> {
    for finding in &report.violations {
        outln!("{}: {} at {}\n  {}", finding.property, finding.subject, finding.service, finding.detail)?;
    }
    let verdict = match (report.violations.len() as u64 + report.omitted, report.omitted) {
        (0, _) => "no violation".to_owned(),
        (1, _) => "1 violation".to_owned(),
        (all, 0) => format!("{all} violations"),
        (all, omitted) => format!("{} violations, of which {} are not shown", HumanCount(all), HumanCount(omitted)),
    };
    outln!("Audited {} turns in {:.1} s: {verdict}.", HumanCount(report.steps), took.as_secs_f64())
}
