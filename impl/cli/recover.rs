//! `lockstep recover`.

use std::path::PathBuf;

use indicatif::HumanCount;
use inlockstep_runtime::Config;
use inlockstep_runtime::recover::{Report, Task, recover};

use crate::exit::Exit;
use crate::output::outln;

/// Mend a service's restored or empty database from the other services' stores
///
/// Stop every service first. Recovery can be run again, also after it was cut short. It ends with status 1 if it leaves
/// something for you to settle, such as a doubtful order.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("service").required(true))]
pub(crate) struct Args {
    /// The deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// The service whose database is an older backup, or empty
    #[arg(long, value_name = "SERVICE", group = "service")]
    restored: Option<String>,
    /// The service whose new database the others are to take as it is, giving up the old one
    #[arg(long, value_name = "SERVICE", group = "service")]
    replace: Option<String>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = Config::load(&args.config)?;
    let task = if args.restored.is_some() { Task::Restored } else { Task::Replace };
    let service = args.restored.or(args.replace).expect("clap requires one of them");
    let report = crate::progress::watch(
        "{spinner} recovering, {elapsed}",
        |bar| bar.tick(),
        || recover(&config, &service, task, args.dry_run),
    )?;
    if args.json {
        outln!("{}", serde_json::to_string(&report)?)?;
    } else {
        print(&report)?;
    }
    Ok(if report.left.is_empty() { Exit::Success } else { Exit::Violation })
}

fn print(report: &Report) -> std::io::Result<()> {
    for (change, count) in &report.changes {
        outln!("{change}: {}", HumanCount(*count))?;
    }
    for left in &report.left {
        outln!("{}: {}\n  {}", left.kind, left.subject, left.detail)?;
    }
    for note in &report.notes {
        outln!("note: {note}")?;
    }
    let done = match (report.dry_run, report.changes.is_empty()) {
        (_, true) => "Nothing to change for",
        (true, false) => "This was a dry run, which changed nothing for",
        (false, false) => "Recovered",
    };
    let left = match (report.left.len() as u64, report.omitted) {
        (0, _) => "nothing is left".to_owned(),
        (listed, 0) => format!("{listed} left"),
        (listed, omitted) => format!("{} left, of which {listed} are shown,", HumanCount(listed + omitted)),
    };
    outln!("{done} {}: {left} to settle.", report.service)
}
