//! A page of one key's long history at a replica, from its start to its end.

use std::time::Instant;

use anyhow::ensure;
use serde_json::{Value, json};

use crate::deployment::{Deployment, REPLICATION, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row};

const AT_ONCE: u32 = 1000;

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::History) {
        return Ok(Vec::new());
    }
    let mut deployment = Deployment::new(options, REPLICATION, Stores::Sqlite)?;
    deployment.start_all().await?;
    let (http, versions) = (&deployment.http, (options.events / 10).next_multiple_of(AT_ONCE));
    for first in (0..versions).step_by(AT_ONCE as usize) {
        let items: Vec<_> =
            (first..first + AT_ONCE).map(|price| json!({"key": "long", "value": {"price": price}})).collect();
        let write = http.post(deployment.url("tickets") + "/v1/records/tickets").json(&json!({"items": items}));
        write.send().await?.error_for_status()?;
    }
    let record = deployment.url("orders") + "/v1/replicas/orders/tickets/long";
    http.get(format!("{record}?min_version={versions}&wait=50")).send().await?.error_for_status()?;

    let mut slowest = Vec::new();
    for _ in 0..options.runs {
        let (mut after, mut read, mut times) = (None::<String>, 0, Vec::new());
        while read == 0 || after.is_some() {
            let started = Instant::now();
            let page = http.get(format!("{record}/history")).query(&[("after", &after)]).send().await?;
            let page: Value = page.error_for_status()?.json().await?;
            times.push(started.elapsed().as_secs_f64() * 1000.0);
            ensure!(page["items"][0]["version"] == read + 1, "the page after version {read} is {page}");
            read += page["items"].as_array().map_or(0, Vec::len);
            after = page["next"].as_str().map(str::to_owned);
        }
        ensure!(read == versions as usize, "the history has {read} of {versions} versions");
        slowest.push(times.into_iter().fold(0.0, f64::max));
    }
    let work = format!("the slowest page of the history of a key with {} versions", count(versions.into()));
    Ok(vec![Line::new(work, Figure::new(Unit::Milliseconds, slowest))])
}
