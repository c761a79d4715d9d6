//! `lockstep bench`: loads a deployment through HTTP, and then checks that the counts add up.

mod connection;
mod load;
mod orders;
mod records;
mod report;

use std::io::{self, Write};
use std::time::Duration;

use inlockstep_protocol::Name;

use self::load::{Plan, Until, Workload};
use self::orders::Orders;
use self::records::{Records, Timed};
use self::report::Report;
use crate::exit::Exit;
use crate::operate::client::{Client, Failure, Target};

/// Measure a deployment's throughput and latency, and check that the counts add up
///
/// Each client sends its next request when the last one is answered. Clients are spread over all the processes in
/// --url that run the service. The pools and keys of a run have a fresh name that starts with `bench-`. They and its
/// orders are real, and stay in the stores.
#[derive(clap::Args)]
#[command(mut_arg("url", |url| url.help("Each service's processes, separated by commas [default: 127.0.0.1:7420]")))]
#[command(mut_arg("json", |json| json.help("Print one JSON object in place of a table")))]
pub(crate) struct Args {
    #[command(subcommand)]
    work: Work,
    /// Requests in flight, each on a connection of its own [default: 64; 1 for visibility]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    clients: Option<u16>,
    /// How long to measure [default: 10]
    #[arg(long, global = true, value_parser = seconds, conflicts_with = "count")]
    seconds: Option<Duration>,
    /// Stop after this many orders or writes, however long they take
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Subcommand)]
enum Work {
    /// Place orders that each take one unit from the same pool of every participant, and time them until committed
    Orders(orders::Kind),
    /// Write records at their owner, and time them until stored
    Writes {
        #[command(flatten)]
        keys: records::Keys,
        /// Check afterwards that this service's replica has every write too
        #[arg(long, value_name = "SERVICE")]
        replica: Option<Name>,
    },
    /// Write records, and time each from its answer until a replica shows it
    Visibility {
        #[command(flatten)]
        keys: records::Keys,
        /// The service that keeps the replica
        #[arg(long, value_name = "SERVICE", default_value = "orders")]
        replica: Name,
        /// How long a client rests before each write, so that the deployment is idle
        #[arg(long, value_name = "TIME", default_value = "5ms", value_parser = humantime::parse_duration)]
        pause: Duration,
    },
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=1e6).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number from 0.001 to 1000000")
}

pub(crate) fn run(Args { work, clients, seconds, count, target }: Args) -> anyhow::Result<Exit> {
    // clap misses a conflict between options on either side of a subcommand.
    anyhow::ensure!(seconds.is_none() || count.is_none(), "--seconds cannot be used with --count");
    let until = count.map_or(Until::Time(seconds.unwrap_or(Duration::from_secs(10))), Until::Count);
    let plan = |usual: u16| Plan { clients: clients.unwrap_or(usual).into(), until };
    let name = format!("bench-{:012x}", fastrand::u64(..1 << 48));
    target.run(|client| match work {
        Work::Orders(kind) => {
            let plan = plan(64);
            measure(client, "orders", &name, plan, Orders::new(client, &name, kind, plan.clients)?)
        }
        Work::Writes { keys, replica } => {
            measure(client, "writes", &name, plan(64), Records::new(client, &name, keys, replica, Timed::Write)?)
        }
        Work::Visibility { keys, replica, pause } => {
            let records = Records::new(client, &name, keys, Some(replica), Timed::Visibility { pause })?;
            measure(client, "visibility", &name, plan(1), records)
        }
    })
}

fn measure(client: &Client, title: &str, name: &str, plan: Plan, mut workload: impl Workload) -> anyhow::Result<()> {
    if !client.json {
        writeln!(io::stderr(), "measuring {title} as {name}")?;
    }
    let tally = load::apply(client, &mut workload, plan)?;
    let mismatches = workload.check(client, tally.latencies.len())?;
    Report::new(title, name, plan.clients, &tally, &mismatches).print(client.json)?;
    if mismatches.is_empty() {
        return Ok(());
    }
    Err(Failure::violation(format_args!("the counts do not add up: {}", mismatches.join("; "))).into())
}
