//! The `lockstep` command. Each subcommand is a module with its `Args` and its `run`.

mod audit;
mod backup;
mod bench;
mod captures;
mod check;
mod completions;
mod conform;
mod demo;
mod exit;
mod explore;
mod export;
mod init;
mod logs;
mod operate;
mod output;
mod progress;
mod recover;
#[cfg(feature = "replay")]
mod replay;
mod scenarios;
mod serve;
#[cfg(feature = "simulate")]
mod simulate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::exit::Exit;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Keeps services consistent over NATS, with protocols that are model-checked from the code that runs.
#[derive(Parser)]
#[command(name = "lockstep", version, after_help = exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    logs: logs::Args,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Scenarios(scenarios::Args),
    Check(check::Args),
    #[cfg(feature = "replay")]
    Replay(replay::Args),
    #[cfg(feature = "simulate")]
    Simulate(simulate::Args),
    Audit(audit::Args),
    Backup(backup::Args),
    Recover(recover::Args),
    Settle(operate::settle::Args),
    Captures(captures::Args),
    Explore(explore::Args),
    Conform(conform::Args),
    Serve(serve::Args),
    Init(init::Args),
    Status(operate::status::Args),
    Console(operate::console::Args),
    Records(operate::records::Args),
    Stock(operate::stock::Args),
    Orders(operate::orders::Args),
    Holds(operate::holds::Args),
    DeadLetters(operate::dead_letters::Args),
    Changes(operate::changes::Args),
    Bench(bench::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Demo(args) => demo::run(args),
            Self::Scenarios(args) => scenarios::run(args),
            Self::Check(args) => check::run(args),
            #[cfg(feature = "replay")]
            Self::Replay(args) => replay::run(args),
            #[cfg(feature = "simulate")]
            Self::Simulate(args) => simulate::run(args),
            Self::Audit(args) => audit::run(args),
            Self::Backup(args) => backup::run(args),
            Self::Recover(args) => recover::run(args),
            Self::Settle(args) => operate::settle::run(args),
            Self::Captures(args) => captures::run(args),
            Self::Explore(args) => explore::run(args),
            Self::Conform(args) => conform::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Init(args) => init::run(args),
            Self::Status(args) => operate::status::run(args),
            Self::Console(args) => operate::console::run(args),
            Self::Records(args) => operate::records::run(args),
            Self::Stock(args) => operate::stock::run(args),
            Self::Orders(args) => operate::orders::run(args),
            Self::Holds(args) => operate::holds::run(args),
            Self::DeadLetters(args) => operate::dead_letters::run(args),
            Self::Changes(args) => operate::changes::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // Only a server's logs are its output. Other commands narrate for themselves.
    let serves = matches!(cli.command, Command::Serve(_));
    exit::report(logs::start(&cli.logs, serves).and_then(|()| cli.command.run()))
}
