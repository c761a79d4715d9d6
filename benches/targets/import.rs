//! `lockstep records import` of new keys, which come in no order.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::ensure;
use inlockstep_protocol::wire;
use inlockstep_sandbox::Scratch;
use serde_json::{Value, json};

use crate::deployment::{Deployment, REPLICATION, Stores};
use crate::table::{Figure, Line, Unit, count, number};
use crate::{Options, Row, machine, usage};

const LIMIT: Duration = Duration::from_secs(600);

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::Import) {
        return Ok(Vec::new());
    }
    let (folder, records) = (Scratch::new("import")?, options.stored);
    let path = folder.path().join("records.jsonl");
    let mut file = BufWriter::new(File::create(&path)?);
    for seat in 0..records {
        let id = uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string();
        writeln!(file, "{}", json!({"id": id, "title": format!("Seat {seat}"), "price": fastrand::u32(..10_000)}))?;
    }
    file.flush()?;

    let (mut stored, mut published) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        let mut deployment = Deployment::new(options, REPLICATION, Stores::Sqlite)?;
        deployment.start("tickets").await?;
        let jetstream = async_nats::jetstream::new(async_nats::connect(deployment.nats.url()).await?);
        let mut import = options.lockstep("records");
        import.args(["import", "tickets", "--key", "id", "--json", "--url", &deployment.url("tickets")]).arg(&path);
        machine::settle();
        let started = Instant::now();
        let finished = usage::succeed(&mut import)?;
        ensure!(serde_json::from_str::<Value>(&finished.stdout)?["changed"] == records, "not every record was new");
        stored.push(f64::from(records) / finished.seconds);

        let stream = jetstream.get_stream(wire::events_stream(&"lockstep".parse()?, &"tickets".parse()?)).await?;
        while stream.get_info().await?.state.messages < records.into() {
            ensure!(started.elapsed() < LIMIT, "the stream lacks events after {LIMIT:?}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        published.push(f64::from(records) / started.elapsed().as_secs_f64());
        eprintln!(
            "import: {}/s; {}, import {:.1} s",
            number(f64::from(records) / finished.seconds),
            deployment.costs(),
            finished.cpu_seconds
        );
    }
    Ok(vec![
        Line::new(
            format!("`records import` of {} new keys", count(records.into())),
            Figure::new(Unit::PerSecond, stored),
        ),
        Line::new("the same, until the stream has all", Figure::new(Unit::PerSecond, published)),
    ])
}
