//! `lockstep backup`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Instant;

use indicatif::HumanBytes;
use inlockstep_runtime::Config;
use inlockstep_runtime::backup::{back_up, in_sequence};

use crate::exit::Exit;
use crate::output::outln;

/// Write a consistent copy of each service's store, while the services run
///
/// A SQLite store becomes SERVICE.db, and a PostgreSQL store SERVICE.sql, a script for psql. A file gets that name only
/// once it is complete. No file is overwritten, so give each backup a folder of its own.
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: PathBuf,
    /// Where to write the copies; it is created if need be
    #[arg(long, value_name = "FOLDER")]
    to: PathBuf,
    /// Copy only this service's store; may be repeated [default: every service's]
    #[arg(long, value_name = "NAME")]
    service: Vec<String>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let config = Config::load(&args.config)?;
    let mut exit = Exit::Success;
    // One database that is down must not leave the others without a backup.
    for service in in_sequence(&config, config.select(&args.service)?) {
        let started = Instant::now();
        let copied = crate::progress::watch(
            "{spinner} {msg}, {elapsed}",
            |bar| bar.set_message(format!("copying {service}")),
            || back_up(&config, &service, &args.to),
        );
        match copied {
            Ok(path) => {
                let (size, seconds) = (HumanBytes(path.metadata()?.len()), started.elapsed().as_secs_f64());
                outln!("Backed up {service} to {}: {size} in {seconds:.1} s.", path.display())?;
            }
            Err(error) => {
                writeln!(io::stderr(), "error: {error}")?;
                exit = Exit::BadInput;
            }
        }
    }
    Ok(exit)
}
