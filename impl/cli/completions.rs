//! `lockstep completions`.

use clap::CommandFactory;

use crate::exit::Exit;
use crate::output::outln;

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "For bash:\n  lockstep completions bash > ~/.local/share/bash-completion/completions/lockstep")]
pub(crate) struct Args {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "lockstep", &mut script);
    outln!("{}", String::from_utf8(script)?.trim_end())?;
    Ok(Exit::Success)
}
