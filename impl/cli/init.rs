//! `lockstep init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};
use inlockstep_runtime::Config;

use crate::exit::Exit;
use crate::output::outln;

/// Write a commented configuration to start from
#[derive(clap::Args)]
pub(crate) struct Args {
    /// Where to write it, or - for standard output
    #[arg(default_value = "lockstep.toml")]
    file: PathBuf,
}

pub(crate) fn run(Args { file }: Args) -> anyhow::Result<Exit> {
    if file.as_os_str() == "-" {
        outln!("{}", Config::EXAMPLE.trim_end())?;
        return Ok(Exit::Success);
    }
    let path = if file.is_dir() { file.join("lockstep.toml") } else { file };
    let shown = path.display();
    match File::create_new(&path).and_then(|mut file| file.write_all(Config::EXAMPLE.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => bail!("{shown} exists, and is left as it is"),
        written => written.with_context(|| format!("cannot write {shown}"))?,
    }
    outln!("Wrote {shown}. With `nats-server -js` running:\n")?;
    outln!("  lockstep check --config {shown}\n  lockstep serve --config {shown}")?;
    Ok(Exit::Success)
}
