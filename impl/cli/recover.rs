//! `lockstep recover`.

use std::path::PathBuf;

use indicatif::HumanCount;
use inlockstep_protocol::Name;
use inlockstep_runtime::Config;
use inlockstep_runtime::recover::{Report, Task, recover};

use crate::exit::Exit;
use crate::output::outln;

/// Mend the databases that have gone back, from what the other stores know
///
/// Stop every service first. Recovery finds those databases by the marks that their peers have of them. It can be run
/// again, also after it was cut short. It ends with status 1 while anything is left for you to settle, such as a doubtful
/// order, or the stores disagree.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// A service whose database is an older backup, or empty, whether or not a peer can tell; may be repeated
    #[arg(long, value_name = "SERVICE")]
    restored: Vec<String>,
    /// The service whose new database the others are to take as it is, giving up the old one
    #[arg(long, value_name = "SERVICE", conflicts_with = "restored")]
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
    let task = args.replace.map_or(Task::Restored(args.restored), Task::Replace);
    let report = crate::progress::watch(
        "{spinner} recovering, {elapsed}",
        |bar| bar.tick(),
        || recover(&config, &task, args.dry_run),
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
        outln!("{}: {} (at {})\n  {}", left.kind, left.subject, left.service, left.detail)?;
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
    match report.services.iter().map(Name::as_str).collect::<Vec<_>>().join(", ") {
        services if services.is_empty() => outln!("No peer knows of a commit that a database lacks: {left} to settle."),
        services => outln!("{done} {services}: {left} to settle."),
    }
}
