//! The clients, all on one thread.
//!
//! A run is made of legs. The clock stands still between them, while the workload gets ready for the next one.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use hdrhistogram::Histogram;
use reqwest::Url;

use super::connection::Connection;
use crate::operate::client::{Client, Failure};

/// How long one operation may take. An order's default deadline is well within it.
const PATIENCE: Duration = Duration::from_secs(60);
/// The first leg of a timed run finds the rate, which sizes the next.
const FIRST_LEG: u64 = 10_000;

pub(super) trait Workload {
    /// For each connection that a client needs, the processes that it may lead to.
    fn destinations(&self) -> Vec<&[Url]>;

    /// Gets ready for `wanted` more operations, and says how many it is ready for.
    fn prepare(&mut self, client: &Client, wanted: u64) -> Result<u64, Failure>;

    /// How long a client rests before each operation.
    fn pause(&self) -> Duration {
        Duration::ZERO
    }

    /// Does one operation, and gives its latency. Operations are numbered from 0, with none left out.
    async fn operate(&self, connections: &mut [Connection], number: u64) -> anyhow::Result<Duration>;

    /// Says, in a sentence each, where the deployment disagrees with the `done` operations that it answered.
    fn check(&self, client: &Client, done: u64) -> Result<Vec<String>, Failure>;
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) clients: usize,
    pub(super) until: Until,
}

#[derive(Clone, Copy)]
pub(super) enum Until {
    Time(Duration),
    Count(u64),
}

pub(super) struct Tally {
    /// In microseconds, one for each operation.
    pub(super) latencies: Histogram<u64>,
    pub(super) elapsed: Duration,
    pub(super) repeats: u64,
}

#[derive(Clone, Copy)]
struct Leg {
    operations: u64,
    time: Duration,
}

impl Tally {
    fn next_leg(&self, until: Until) -> Option<Leg> {
        let done = self.latencies.len();
        match until {
            Until::Count(count) => (done < count).then(|| Leg { operations: count - done, time: Duration::MAX }),
            Until::Time(time) if done == 0 => Some(Leg { operations: FIRST_LEG, time }),
            Until::Time(time) => time.checked_sub(self.elapsed).map(|left| {
                let expected = done as f64 * left.div_duration_f64(self.elapsed);
                Leg { operations: expected as u64 + FIRST_LEG, time: left }
            }),
        }
    }
}

pub(super) fn apply(client: &Client, workload: &mut impl Workload, plan: Plan) -> anyhow::Result<Tally> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut tally = Tally { latencies: Histogram::new(3)?, elapsed: Duration::ZERO, repeats: 0 };
    while let Some(leg) = tally.next_leg(plan.until) {
        let ready = workload.prepare(client, leg.operations)?;
        let operations = if let Until::Count(_) = plan.until { leg.operations } else { ready };
        let ran = runtime.block_on(async {
            // Connections are new for each leg, since a server closes those that stay idle.
            let clients = connect(client, workload, plan.clients).await?;
            run(workload, clients, Leg { operations, ..leg }, &mut tally).await
        });
        ran.map_err(|error| Failure::violation(format_args!("{error:#}")))?;
    }
    Ok(tally)
}

async fn connect(client: &Client, workload: &impl Workload, count: usize) -> anyhow::Result<Vec<Vec<Connection>>> {
    let mut clients = Vec::new();
    for index in 0..count {
        let mut connections = Vec::new();
        for urls in workload.destinations() {
            connections.push(Connection::open(client.connection(&urls[index % urls.len()])).await?);
        }
        clients.push(connections);
    }
    Ok(clients)
}

async fn run(
    workload: &impl Workload,
    clients: Vec<Vec<Connection>>,
    leg: Leg,
    tally: &mut Tally,
) -> anyhow::Result<()> {
    let first = tally.latencies.len();
    let (next, latencies) = (Cell::new(first), RefCell::new(&mut tally.latencies));
    let started = Instant::now();
    let work = async |mut connections: Vec<Connection>| {
        while next.get() - first < leg.operations && started.elapsed() < leg.time {
            let number = next.replace(next.get() + 1);
            if !workload.pause().is_zero() {
                tokio::time::sleep(workload.pause()).await;
            }
            let answered = tokio::time::timeout(PATIENCE, workload.operate(&mut connections, number)).await;
            let latency = answered.map_err(|_| anyhow!("a request was still unfinished after {PATIENCE:?}"))??;
            latencies.borrow_mut().record(latency.as_micros() as u64)?;
        }
        anyhow::Ok(connections.iter().map(|connection| connection.repeats).sum::<u64>())
    };
    let repeats: Vec<u64> = clients.into_iter().map(work).collect::<FuturesUnordered<_>>().try_collect().await?;
    tally.elapsed += started.elapsed();
    tally.repeats += repeats.iter().sum::<u64>();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_leg(done: u64, elapsed: u64, until: Until) -> Option<(u64, Duration)> {
        let mut tally =
            Tally { latencies: Histogram::new(3).unwrap(), elapsed: Duration::from_secs(elapsed), repeats: 0 };
        tally.latencies.record_n(1, done).unwrap();
        tally.next_leg(until).map(|leg| (leg.operations, leg.time))
    }

    #[test]
    fn a_timed_run_that_uses_up_its_stock_goes_on_for_the_time_left() {
        let until = Until::Time(Duration::from_secs(10));
        assert_eq!(next_leg(0, 0, until), Some((10_000, Duration::from_secs(10))));
        assert_eq!(next_leg(10_000, 2, until), Some((50_000, Duration::from_secs(8))));
        assert_eq!(next_leg(50_000, 11, until), None);
    }
}
