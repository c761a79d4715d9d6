//! Logs, on standard error.

use std::io::{self, IsTerminal};

use anyhow::Context;
use tracing_subscriber::filter::{LevelFilter, Targets, filter_fn};
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub(crate) struct Args {
    /// What to log: a level, or a list such as `warn,inlockstep_runtime=debug` [default: info for serve, else warn]
    #[arg(long, global = true, env = "LOCKSTEP_LOG", value_name = "FILTER")]
    log: Option<String>,
    /// How to write each entry
    #[arg(long, global = true, env = "LOCKSTEP_LOG_FORMAT", value_name = "FORMAT", default_value = "text")]
    log_format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(crate) fn start(args: &Args, serves: bool) -> anyhow::Result<()> {
    let filter = args.log.as_deref().unwrap_or(if serves { "warn,lockstep=info,inlockstep=info" } else { "warn" });
    // A lone word would be taken for a module's name, and silence everything else.
    if let Some(word) = filter.split(',').find(|word| !word.contains('=') && word.parse::<LevelFilter>().is_err()) {
        anyhow::bail!(inlockstep_input::unknown("log level", word, ["off", "error", "warn", "info", "debug", "trace"]));
    }
    let targets: Targets = filter.parse().with_context(|| format!("`{filter}` is not a log filter"))?;
    // At their finer levels, the NATS and PostgreSQL clients log what they send, and that includes credentials.
    let discreet = filter_fn(|entry| {
        *entry.level() <= LevelFilter::WARN
            || ["lockstep", "inlockstep"].iter().any(|own| entry.target().starts_with(own))
    });
    let entries = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let entries = match args.log_format {
        Format::Text => entries.with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).boxed(),
        Format::Json => entries.json().flatten_event(true).with_span_list(false).boxed(),
    };
    Ok(tracing_subscriber::registry().with(entries).with(targets).with(discreet).try_init()?)
}
