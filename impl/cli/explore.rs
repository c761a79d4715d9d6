//! `lockstep explore`.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::anyhow;
use inlockstep_explorer::Explorer;
use inlockstep_model::{Limits, Scenario, Verdict};
use inlockstep_runtime::config::parse_listen;
use inlockstep_sandbox::Scratch;

use crate::exit::Exit;
use crate::output::outln;

/// Show counterexamples in a browser, as sequence diagrams that you can step through and branch from
#[derive(clap::Args)]
pub(crate) struct Args {
    /// A built-in scenario to check and link to, or a file (a word with `/` or `.toml`)
    #[arg(value_name = "NAME or FILE")]
    scenario: Option<String>,
    /// Check the protocol choices of a deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen; port 0 picks a free one. There is no login
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7421", value_parser = parse_listen)]
    listen: SocketAddr,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let mut scenarios = Vec::from_iter(args.scenario.as_deref().map(Scenario::load).transpose()?);
    if let Some(config) = &args.config {
        scenarios.extend(crate::check::from_config(config)?);
    }
    let asked = scenarios.len();
    let others = Scenario::builtins().into_iter().filter(|builtin| Some(builtin.name()) != args.scenario.as_deref());
    scenarios.extend(others);

    // stateright's Explorer would serve a `./ui/` folder in place of its own page.
    let empty = Scratch::new("explore")?;
    std::env::set_current_dir(empty.path())?;
    tokio::runtime::Runtime::new()?.block_on(serve(args.listen, scenarios, asked))
}

/// Serves until Ctrl-C, and prints the result of each of the first `asked` scenarios.
async fn serve(address: SocketAddr, scenarios: Vec<Scenario>, asked: usize) -> anyhow::Result<Exit> {
    let explorer =
        Explorer::bind(address, scenarios, Limits::default()).await.map_err(|error| match error.source.kind() {
            ErrorKind::AddrInUse => {
                anyhow!("{address} is already in use; choose another with --listen (port 0 picks a free one)")
            }
            _ => error.into(),
        })?;
    if !address.ip().is_loopback() {
        tracing::warn!("the Explorer has no login: whoever reaches {address} can read its scenarios and start checks");
    }
    let checks: Vec<_> = (0..asked).map(|index| explorer.check(index)).collect();
    let home = explorer.link();
    let announce = async {
        if asked > 0 {
            eprintln!("Checking. Meanwhile the Explorer runs at {home}, until Ctrl-C.");
        } else {
            outln!("The Explorer runs until Ctrl-C: {home}")?;
        }
        for check in checks {
            let (report, link) = check.await;
            let name = report.scenario.escape_debug();
            match &report.counterexample {
                Some(counterexample) => outln!("{name} violates {}: {link}", counterexample.property)?,
                None if report.verdict == Verdict::Holds => outln!("{name} holds: {link}")?,
                None => outln!("{name} is unfinished: {link}")?,
            }
        }
        std::future::pending::<std::io::Result<()>>().await
    };
    tokio::select! {
        failed = explorer.serve() => failed?,
        failed = announce => failed?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    Ok(Exit::Success)
}
