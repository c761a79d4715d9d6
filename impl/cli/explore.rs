//! `lockstep explore`.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::{self, PathBuf};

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
    /// A built-in scenario to check and link to, a file (a word with `/` or `.toml`) or a folder
    #[arg(value_name = "NAME, FILE or FOLDER")]
    scenario: Option<String>,
    /// Check the protocol choices of a deployment's configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where to listen; port 0 picks a free one. There is no login
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7421", value_parser = parse_listen)]
    listen: SocketAddr,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Exit> {
    let files = Files { scenario: args.scenario, config: args.config, builtins: Scenario::builtins() };
    let asked = files.asked()?.len();
    let files = files.anchored()?;
    // stateright's Explorer would serve a `./ui/` folder in place of its own page.
    let empty = Scratch::new("explore")?;
    std::env::set_current_dir(empty.path())?;
    tokio::runtime::Runtime::new()?.block_on(serve(args.listen, files, asked))
}

/// Where the scenarios come from. They are read again whenever the page asks for them.
struct Files {
    scenario: Option<String>,
    config: Option<PathBuf>,
    builtins: Vec<Scenario>,
}

impl Files {
    fn asked(&self) -> anyhow::Result<Vec<Scenario>> {
        let words = self.scenario.as_deref().map(crate::check::expand).transpose()?.unwrap_or_default();
        let mut scenarios = words.iter().map(|word| Scenario::load(word)).collect::<Result<Vec<_>, _>>()?;
        if let Some(config) = &self.config {
            scenarios.extend(crate::check::from_config(config)?);
        }
        Ok(scenarios)
    }

    /// Those that were asked for, and then the other built-in ones.
    fn all(&self) -> anyhow::Result<Vec<Scenario>> {
        let others = self.builtins.iter().filter(|builtin| Some(builtin.name()) != self.scenario.as_deref());
        Ok(self.asked()?.into_iter().chain(others.cloned()).collect())
    }

    /// The same files, from any working folder.
    fn anchored(self) -> io::Result<Self> {
        let scenario = match self.scenario {
            Some(file) if Scenario::builtin(&file).is_none() => Some(path::absolute(file)?.display().to_string()),
            builtin => builtin,
        };
        Ok(Self { scenario, config: self.config.map(path::absolute).transpose()?, ..self })
    }
}

/// The error for an address that a page cannot have.
pub(crate) fn cannot_listen(address: SocketAddr, error: io::Error) -> anyhow::Error {
    match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("{address} is already in use; choose another with --listen (port 0 picks a free one)")
        }
        _ => anyhow!("cannot listen on {address}: {error}"),
    }
}

/// Serves until Ctrl-C, and prints the result of each of the first `asked` scenarios.
async fn serve(address: SocketAddr, files: Files, asked: usize) -> anyhow::Result<Exit> {
    let explorer = Explorer::bind(address, files.all()?, Limits::default()).await;
    let explorer = explorer.map_err(|error| cannot_listen(address, error.source))?;
    let explorer = explorer.reading(move || files.all().map_err(|error| format!("{error:#}")));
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
            let (Ok(report), link) = check.await else {
                eprintln!("error: a check has failed inside Lockstep, and so has no verdict");
                continue;
            };
            let name = report.scenario.escape_debug();
            match &report.counterexample {
                Some(counterexample) => outln!("{name} violates {}: {link}", counterexample.property)?,
                None if report.verdict == Verdict::Holds && !(report.ok && report.warnings.is_empty()) => {
                    outln!("{name} holds, but with a warning: {link}")?;
                }
                None if report.verdict == Verdict::Holds => outln!("{name} holds: {link}")?,
                None => outln!("{name} is unfinished: {link}")?,
            }
        }
        std::future::pending::<io::Result<()>>().await
    };
    tokio::select! {
        failed = explorer.serve() => failed?,
        failed = announce => failed?,
        interrupted = tokio::signal::ctrl_c() => interrupted?,
    }
    Ok(Exit::Success)
}
