//! How stores grow under a steady load with a short `retain`, and what that costs.
//!
//! A first run brings the stores to their working size. The growth and the rate are those of a second, which is
//! long enough that changes in the working size count for little.

use crate::deployment::{Deployment, REPLICATION, RESERVATION, Services, Stores};
use crate::table::{Figure, Line, Unit};
use crate::{Options, Row};

const RETAIN: &str = "retain = '2s'";
/// PostgreSQL uses a dead row's space again only after a vacuum, which by default comes once a minute.
const PROMPT_VACUUM: [&str; 2] = ["ALTER SYSTEM SET autovacuum_naptime = '1s'", "SELECT pg_reload_conf()"];
const BASELINE: &str = "without `retain`";

struct Outcome {
    per_second: f64,
    /// Of the store that grows most, for each operation.
    bytes: f64,
}

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if !options.wants(Row::Retention) {
        return Ok(lines);
    }
    let figure = |unit, value| Figure::new(unit, [value]);
    for (stores, name) in [(Stores::Sqlite, "SQLite"), (Stores::Postgres, "PostgreSQL")] {
        for (services, load, each) in [
            (RESERVATION, "orders --returned", "a returned order"),
            (REPLICATION, "writes --collection tickets --replica orders --keys 100", "a write"),
        ] {
            let (with, without) =
                (run(options, services, stores, RETAIN, load).await?, run(options, services, stores, "", load).await?);
            let growth = Line::new(format!("{name}: growth for {each}"), figure(Unit::Bytes, with.bytes));
            lines.push(growth.beside(BASELINE, figure(Unit::Bytes, without.bytes)));
            let rate = Line::new("the same: rate", figure(Unit::PerSecond, with.per_second));
            lines.push(rate.beside(BASELINE, figure(Unit::PerSecond, without.per_second)));
        }
    }
    Ok(lines)
}

async fn run(
    options: &Options,
    services: Services,
    stores: Stores,
    settings: &str,
    load: &str,
) -> anyhow::Result<Outcome> {
    let mut deployment = Deployment::with(options, services, stores, settings)?;
    for step in PROMPT_VACUUM.into_iter().filter(|_| stores == Stores::Postgres) {
        deployment.database("orders").await?.batch_execute(step).await?;
    }
    deployment.start_all().await?;
    let arguments = |runs: u32| format!("{load} --clients {} --seconds {}", options.clients, runs * options.seconds);
    deployment.load(&format!("warming up {settings}"), &arguments(2))?;
    let mut sizes = Vec::new();
    for (service, _) in services {
        sizes.push(deployment.store_bytes(service).await?);
    }
    let (load, mut grown) = (deployment.load(&format!("retention {settings}"), &arguments(3))?, 0);
    for ((service, _), before) in services.iter().zip(sizes) {
        grown = grown.max(deployment.store_bytes(service).await? - before);
    }
    Ok(Outcome { per_second: load.per_second, bytes: grown as f64 / load.count as f64 })
}
