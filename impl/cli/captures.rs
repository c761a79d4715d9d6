//! `lockstep captures`.

use std::path::PathBuf;

use anyhow::ensure;
use inlockstep_protocol::Name;
use inlockstep_runtime::{Config, captures};

use crate::exit::Exit;
use crate::output::outln;

/// Print, install and remove the triggers of captured tables, and take a new snapshot
///
/// These commands work on the owner's database, whether or not its service runs.
#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the SQL that makes the triggers, for your own migrations
    Sql(Selection),
    /// Make the functions and triggers, as the service does when it starts
    Install(Selection),
    /// Remove the triggers; the records stay
    Remove(Selection),
    /// Compare every row with its record now, at full speed, and write what differs
    Snapshot(Selection),
}

#[derive(clap::Args)]
struct Selection {
    /// The collections [default: all that are captured]
    collections: Vec<Name>,
    /// The deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
}

pub(crate) fn run(Args { action }: Args) -> anyhow::Result<Exit> {
    let (Action::Sql(selection) | Action::Install(selection) | Action::Remove(selection) | Action::Snapshot(selection)) =
        &action;
    let config = Config::load(&selection.config)?;
    let collections =
        if selection.collections.is_empty() { &captures::captured(&config) } else { &selection.collections };
    ensure!(!collections.is_empty(), "{} has no [[services.NAME.captures]]", selection.config.display());
    for name in collections {
        let done = match action {
            Action::Sql(_) => captures::sql(&config, name).map(|sql| format!("-- The capture of {name}.\n{sql}")),
            Action::Install(_) => {
                captures::install(&config, name).map(|()| format!("The triggers of {name} are installed."))
            }
            Action::Remove(_) => {
                captures::remove(&config, name).map(|()| format!("The triggers of {name} are removed."))
            }
            Action::Snapshot(_) => captures::snapshot(&config, name)
                .map(|()| format!("A snapshot of {name} is due; `lockstep status` shows when it is done.")),
        };
        outln!("{}", done?)?;
    }
    Ok(Exit::Success)
}
