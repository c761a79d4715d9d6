//! What waiting costs: clients on an idle service, and orders for a participant that is down.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::deployment::{Deployment, REPLICATION, RESERVATION, Stores};
use crate::table::{Figure, Line, Unit};
use crate::{Options, Row};

const CLIENTS: usize = 2000;
const ORDERS: usize = 50_000;
const UNITS_AT_ONCE: usize = 10_000;
/// The measurement starts this long after the last request was sent.
const SETTLING: Duration = Duration::from_secs(3);
const FINISH_LIMIT: Duration = Duration::from_secs(120);

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if options.wants(Row::Idle) {
        for (what, path) in [
            ("an idle change feed", "/v1/changes/orders?wait=50"),
            ("a `min_version`", "/v1/replicas/orders/tickets/k?min_version=1&wait=50"),
        ] {
            let figure = Figure::new(Unit::PercentOfCore, [idle_clients(options, path).await?]);
            lines.push(Line::new(format!("2,000 clients wait on {what}"), figure));
        }
    }
    if options.wants(Row::Absent) {
        let (resends, seconds) = absent_participant(options).await?;
        let work = "50,000 orders wait for a participant that is down";
        lines.push(Line::new(format!("{work}: resends"), Figure::new(Unit::PerSecond, [resends])));
        let finished = Figure::new(Unit::Seconds, [seconds]);
        lines.push(Line::new(format!("{work}: all finished after its start"), finished));
    }
    if options.wants(Row::Pending) {
        lines.extend(crate::pending::measure(options).await?);
    }
    Ok(lines)
}

/// The replica's use of the processor, in percent of one core.
async fn idle_clients(options: &Options, path: &str) -> anyhow::Result<f64> {
    let mut deployment = Deployment::new(options, REPLICATION, Stores::Sqlite)?;
    deployment.start_all().await?;
    let mut clients = JoinSet::new();
    for _ in 0..CLIENTS {
        clients.spawn(deployment.http.get(deployment.url("orders") + path).send());
    }
    sleep(SETTLING).await;
    let before = deployment.cpu_seconds("orders")?;
    let started = Instant::now();
    sleep(Duration::from_secs(options.seconds.min(30).into())).await;
    let used = deployment.cpu_seconds("orders")? - before;
    ensure!(clients.try_join_next().is_none(), "a client of {path} did not wait");
    Ok(100.0 * used / started.elapsed().as_secs_f64())
}

/// The resends in each second, and the seconds from the participant's launch until every order is committed.
async fn absent_participant(options: &Options) -> anyhow::Result<(f64, f64)> {
    let mut deployment = Deployment::new(options, RESERVATION, Stores::Sqlite)?;
    deployment.start("store").await?;
    for first in (0..ORDERS).step_by(UNITS_AT_ONCE) {
        let units: Vec<_> = (first..first + UNITS_AT_ONCE).map(|unit| unit.to_string()).collect();
        let request = deployment.http.post(deployment.url("store") + "/v1/stock/store/pool");
        request.json(&json!({"units": units})).send().await?.error_for_status()?;
    }
    deployment.kill_all();
    deployment.start("orders").await?;
    let order = json!({"lines": [{"participant": "store", "pool": "pool"}], "ttl": "1h"});
    let place = async |id: usize| {
        let request = deployment.http.put(format!("{}/v1/orders/{id}?wait=0", deployment.url("orders")));
        request.json(&order).send().await?.error_for_status()?.bytes().await.map(drop)
    };
    stream::iter(0..ORDERS).map(place).buffer_unordered(64).try_collect::<()>().await?;

    sleep(SETTLING).await;
    let before = turns(&deployment, "resent").await?;
    let started = Instant::now();
    sleep(Duration::from_secs(options.seconds.into())).await;
    let resends = (turns(&deployment, "resent").await? - before) as f64 / started.elapsed().as_secs_f64();

    let launched = Instant::now();
    deployment.start("store").await?;
    while turns(&deployment, "finished").await? < ORDERS {
        ensure!(launched.elapsed() < FINISH_LIMIT, "the orders were not finished after {FINISH_LIMIT:?}");
        sleep(Duration::from_millis(500)).await;
    }
    let seconds = launched.elapsed().as_secs_f64();
    ensure!(turns(&deployment, "confirmed").await? == ORDERS, "some orders were aborted");
    Ok((resends, seconds))
}

/// How many of the coordinator's turns have had this outcome.
async fn turns(deployment: &Deployment<'_>, outcome: &str) -> anyhow::Result<usize> {
    let metrics = deployment.http.get(deployment.url("orders") + "/metrics").send().await?.text().await?;
    let label = format!("outcome=\"{outcome}\"");
    let line = metrics.lines().find(|line| line.contains(&label)).with_context(|| format!("no metric has {label}"))?;
    Ok(line.rsplit(' ').next().unwrap_or_default().parse()?)
}
