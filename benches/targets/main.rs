//! `make bench`: measures Lockstep beside its baselines. `docs/performance.md` gives the method.

mod bare_consumer;
mod capture;
mod catch_up;
mod checker;
mod console;
mod deployment;
mod erasure;
mod events;
mod history;
mod import;
mod lists;
mod logical;
mod machine;
mod orders;
mod pending;
mod retention;
mod rounds;
mod stored;
mod table;
mod table_pools;
mod two_phase;
mod usage;
mod visibility;
mod waiting;

use std::path::{self, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::Context;
use clap::{Parser, ValueEnum, value_parser};

use crate::table::Line;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Measures Lockstep beside its baselines. Each run goes to standard error, and a Markdown table to standard output.
#[derive(Clone, Parser)]
#[command(bin_name = "make bench ARGS=")]
struct Options {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// Runs of each measurement; `retention`, `snapshot`, `idle`, `absent`, `audit`, `recover` and `deep` run once
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    runs: u32,
    /// The length of a run of `orders`, `postgres`, `instances`, `counted`, `table-pools`, `latency` and `visibility`
    #[arg(long, default_value_t = 8, value_parser = value_parser!(u32).range(1..))]
    seconds: u32,
    /// For every row of orders but `crowd` and `latency`
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u32).range(1..=256))]
    clients: u32,
    /// The length of the stream that a replica catches up on
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(100..))]
    events: u32,
    /// For the replica and the bare consumer alike
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    max_pending: u32,
    /// How many orders `stored`, `audit`, `recover` and `console` fill the stores with, and how many rows of each kind `import`, `lists`, `snapshot` and `table-pools` do
    #[arg(long, default_value_t = 1_000_000, value_parser = value_parser!(u32).range(100..))]
    stored: u32,
    /// Leave the baselines out, for quick runs while tuning
    #[arg(long)]
    no_baselines: bool,
    /// The `lockstep` to measure
    #[arg(long, env = "LOCKSTEP_BINARY", default_value = env!("CARGO_BIN_EXE_lockstep"))]
    binary: PathBuf,
    /// Another `lockstep`, to measure in the same rounds; every row then has `--runs` of them
    #[arg(long)]
    against: Option<PathBuf>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Row {
    /// Orders on SQLite stores, beside PostgreSQL's two-phase commit
    Orders,
    /// The same with 256 clients
    Crowd,
    /// The same with one client, until committed and until decided
    Latency,
    /// The same on PostgreSQL stores
    Postgres,
    /// The same with two instances of each service, beside one
    Instances,
    /// Orders from counted pools of a billion, beside orders for units
    Counted,
    /// Orders for the rows of an application's tables, beside Lockstep's own pools on PostgreSQL
    TablePools,
    /// A replica that catches up, beside PostgreSQL's logical replication and a consumer that only acknowledges
    CatchUp,
    /// The same on a PostgreSQL store
    CatchUpPostgres,
    /// The same with one key, beside `catch-up`
    HotKey,
    /// The same with shuffled events, beside `catch-up`
    Shuffled,
    /// `lockstep records import` of new keys
    Import,
    /// A page of a long history
    History,
    /// The growth of stores and the rate with a short `retain`, beside none
    Retention,
    /// The rate of writes beside a steady flow of erasures
    Erasure,
    /// From a write's answer until a replica shows it
    Visibility,
    /// From an application's table to a mirror: the delay, a steady load, and the trigger's cost
    Capture,
    /// The first snapshot of a large table, beside logical replication's first copy
    Snapshot,
    /// The processor time of sweeping that table and its mirror while they are idle, and the time for one pass
    Sweep,
    /// The processor time of clients that wait on an idle service
    Idle,
    /// Resends while a participant is down, and the time to finish once it is back
    Absent,
    /// Other orders' rate while 1,000 are pending, and the time to commit one that is woken
    Pending,
    /// Rate, memory and time to ready with many stored orders
    Stored,
    /// `lockstep audit` of those stores
    Audit,
    /// `lockstep recover` of an empty coordinator and an empty participant, from those stores
    Recover,
    /// A page of each list, among many rows that are not on it
    Lists,
    /// `lockstep console`, among many finished orders
    Console,
    /// `lockstep check` at the deep bounds
    Deep,
    /// `lockstep check` beside SPIN
    Spin,
}

impl Options {
    fn wants(&self, row: Row) -> bool {
        self.rows.is_empty() || self.rows.contains(&row)
    }

    fn lockstep(&self, subcommand: &str) -> Command {
        let mut command = Command::new(&self.binary);
        command.arg(subcommand).env_remove("LOCKSTEP_TOKEN");
        command
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<ExitCode> {
    // `cargo test --all-targets` runs this too, unoptimised and with no argument.
    if std::env::args_os().len() == 1 {
        eprintln!("`make bench` runs the benchmarks");
        return Ok(ExitCode::SUCCESS);
    }
    let mut options = Options::parse();
    options.binary = path::absolute(&options.binary)?;
    anyhow::ensure!(options.binary.is_file(), "there is no program {}", options.binary.display());
    options.against = options.against.map(path::absolute).transpose()?;
    let (started, machine) = (Instant::now(), machine::describe().await?);

    // One failure must not cost the figures of the other rows.
    let groups = [
        rounds::run(&options, orders::measure).await.context("orders"),
        rounds::run(&options, orders::crowd).await.context("many clients"),
        rounds::run(&options, orders::counted).await.context("counted pools"),
        rounds::run(&options, table_pools::measure).await.context("pools in tables"),
        rounds::run(&options, catch_up::measure).await.context("catching up"),
        rounds::run(&options, import::measure).await.context("import"),
        rounds::run(&options, history::measure).await.context("a long history"),
        rounds::run(&options, retention::measure).await.context("retention"),
        rounds::run(&options, erasure::measure).await.context("erasure"),
        rounds::run(&options, visibility::measure).await.context("visibility"),
        rounds::run(&options, capture::measure).await.context("capture"),
        rounds::run(&options, waiting::measure).await.context("waiting"),
        rounds::run(&options, stored::measure).await.context("stored orders"),
        rounds::run(&options, lists::measure).await.context("lists"),
        rounds::run(&options, console::measure).await.context("the console"),
        rounds::run(&options, async |options| checker::deep(options)).await.context("deep checks"),
        rounds::run(&options, async |options| checker::race(options)).await.context("the race with SPIN"),
    ];
    let lines: Vec<&Line> = groups.iter().flatten().flatten().collect();
    eprintln!("finished in {:.0} s\n", started.elapsed().as_secs_f64());
    table::print(&lines);
    println!("\nRuns of each measurement: {}. {machine}", options.runs);

    let mut status = ExitCode::SUCCESS;
    for error in groups.iter().filter_map(|group| group.as_ref().err()) {
        eprintln!("error: {error:#}");
        status = ExitCode::FAILURE;
    }
    Ok(status)
}
