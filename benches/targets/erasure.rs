//! What erasing one record after another costs the steady rate of writes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::deployment::{Deployment, REPLICATION, Stores};
use crate::table::{Figure, Line, Unit};
use crate::{Options, Row};

const ERASE_EVERY: Duration = Duration::from_millis(200);

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if !options.wants(Row::Erasure) {
        return Ok(lines);
    }
    for (stores, name) in [(Stores::Sqlite, "SQLite"), (Stores::Postgres, "PostgreSQL")] {
        let (mut with, mut without) = (Vec::new(), Vec::new());
        for _ in 0..options.runs {
            with.push(run(options, stores, true).await?);
            without.push(run(options, stores, false).await?);
        }
        let rate =
            Line::new(format!("{name}: writes beside five erasures a second"), Figure::new(Unit::PerSecond, with));
        lines.push(rate.beside("without erasures", Figure::new(Unit::PerSecond, without)));
    }
    Ok(lines)
}

/// The run is long enough for the stream and the files to be scrubbed several times.
async fn run(options: &Options, stores: Stores, erases: bool) -> anyhow::Result<f64> {
    let mut deployment = Deployment::new(options, REPLICATION, stores)?;
    deployment.start_all().await?;
    let (records, is_over) = (format!("{}/v1/records/tickets", deployment.url("tickets")), AtomicBool::new(!erases));
    let load = "writes --collection tickets --replica orders --keys 100";
    let arguments = format!("{load} --clients {} --seconds {}", options.clients, 3 * options.seconds);
    std::thread::scope(|scope| {
        let eraser = scope.spawn(|| erase_until(&records, &is_over));
        let load = deployment.load(if erases { "with erasures" } else { "without erasures" }, &arguments);
        is_over.store(true, Ordering::Relaxed);
        let complete = eraser.join().ok().context("the eraser has panicked")??;
        ensure!(!erases || complete > 0, "no erasure was completed during the run");
        Ok(load?.per_second)
    })
}

/// Gives the number of erasures that are complete by then.
#[tokio::main(flavor = "current_thread")]
async fn erase_until(records: &str, is_over: &AtomicBool) -> anyhow::Result<usize> {
    let (http, mut erased, mut complete) = (reqwest::Client::builder().no_proxy().build()?, Vec::new(), 0);
    while !is_over.load(Ordering::Relaxed) {
        let record = format!("{records}/person-{}", erased.len());
        http.put(&record).json(&json!({"mail": "ada@example.org"})).send().await?.error_for_status()?;
        http.post(format!("{record}/erase")).send().await?.error_for_status()?;
        erased.push(record);
        tokio::time::sleep(ERASE_EVERY).await;
    }
    for record in &erased {
        let erasure: Value = http.get(format!("{record}/erasure")).send().await?.json().await?;
        complete += usize::from(erasure["complete"] == true);
    }
    eprintln!("{complete} of {} erasures were complete at the end", erased.len());
    Ok(complete)
}
