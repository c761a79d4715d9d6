//! Orders, beside PostgreSQL's two-phase commit. Each run starts from empty stores.

use crate::deployment::{Deployment, Load, RESERVATION, Stores};
use crate::table::{Figure, Line, Unit};
use crate::{Options, Row, two_phase};

const BASELINE: &str = "two-phase commit";

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let [wants_sqlite, wants_postgres, wants_latency, wants_instances] =
        [Row::Orders, Row::Postgres, Row::Latency, Row::Instances].map(|row| options.wants(row));
    let (clients, with_baseline) = (options.clients, !options.no_baselines);
    let [mut sqlite, mut postgres, mut baseline, mut doubled] = [const { Vec::new() }; 4];
    let [mut committed, mut decided, mut baseline_alone] = [const { Vec::new() }; 3];
    // The sides take turns, so that a slow minute falls on all of them.
    for _ in 0..options.runs {
        if with_baseline && (wants_sqlite || wants_postgres) {
            baseline.push(two_phase::run(clients, options.seconds).await?.per_second);
        }
        if wants_sqlite {
            sqlite.push(run(options, "orders", Stores::Sqlite, clients).await?.per_second);
        }
        if wants_postgres || (with_baseline && wants_instances) {
            postgres.push(run(options, "postgres", Stores::Postgres, clients).await?.per_second);
        }
        if wants_instances {
            doubled.push(run_doubled(options).await?.per_second);
        }
        if with_baseline && wants_latency {
            baseline_alone.push(two_phase::run(1, options.seconds).await?.mean_ms);
        }
        if wants_latency {
            committed.push(run(options, "latency", Stores::Sqlite, 1).await?.latency_ms.mean);
            decided
                .push(run_with(options, "until decided", Stores::Sqlite, 1, " --until decided").await?.latency_ms.mean);
        }
    }

    let rate = |stores: &str, rates: Vec<f64>| {
        Line::new(format!("orders, {clients} clients, {stores} stores"), Figure::new(Unit::PerSecond, rates))
            .beside(BASELINE, Figure::new(Unit::PerSecond, baseline.clone()))
    };
    let latency = |until: &str, times: Vec<f64>| {
        Line::new(
            format!("mean latency until {until}, 1 client, SQLite stores"),
            Figure::new(Unit::Milliseconds, times),
        )
        .beside(BASELINE, Figure::new(Unit::Milliseconds, baseline_alone.clone()))
    };
    let instances = Line::new("the same with two instances of each service", Figure::new(Unit::PerSecond, doubled))
        .beside("one instance", Figure::new(Unit::PerSecond, postgres.clone()));
    let lines = [
        wants_sqlite.then(|| rate("SQLite", sqlite)),
        wants_postgres.then(|| rate("PostgreSQL", postgres)),
        wants_instances.then_some(instances),
        wants_latency.then(|| latency("committed", committed)),
        wants_latency.then(|| latency("decided", decided)),
    ];
    Ok(lines.into_iter().flatten().collect())
}

pub(crate) async fn crowd(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::Crowd) {
        return Ok(Vec::new());
    }
    measure(&Options { rows: vec![Row::Orders], clients: 256, ..options.clone() }).await
}

pub(crate) async fn counted(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::Counted) {
        return Ok(Vec::new());
    }
    let (mut counted, mut units) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        units.push(run(options, "units", Stores::Sqlite, options.clients).await?.per_second);
        counted.push(run_with(options, "counted", Stores::Sqlite, options.clients, " --counted").await?.per_second);
    }
    let name = format!("orders from counted pools of a billion, {} clients, SQLite stores", options.clients);
    Ok(vec![
        Line::new(name, Figure::new(Unit::PerSecond, counted))
            .beside("orders for units", Figure::new(Unit::PerSecond, units)),
    ])
}

async fn run_doubled(options: &Options) -> anyhow::Result<Load> {
    let mut deployment = Deployment::new(options, RESERVATION, Stores::Postgres)?;
    deployment.start_all().await?;
    deployment.start_all().await?;
    deployment.load("two instances", &format!("orders --clients {} --seconds {}", options.clients, options.seconds))
}

async fn run(options: &Options, label: &str, stores: Stores, clients: u32) -> anyhow::Result<Load> {
    run_with(options, label, stores, clients, "").await
}

async fn run_with(options: &Options, label: &str, stores: Stores, clients: u32, more: &str) -> anyhow::Result<Load> {
    let mut deployment = Deployment::new(options, RESERVATION, stores)?;
    deployment.start_all().await?;
    deployment.load(label, &format!("orders --clients {clients} --seconds {}{more}", options.seconds))
}
