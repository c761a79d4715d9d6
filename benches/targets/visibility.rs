//! The time from a write's answer until an idle replica, in another process, shows it.

use crate::deployment::{Deployment, REPLICATION, Stores};
use crate::table::{Figure, Line, Unit};
use crate::{Options, Row};

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    if !options.wants(Row::Visibility) {
        return Ok(Vec::new());
    }
    let mut medians = Vec::new();
    for _ in 0..options.runs {
        let mut deployment = Deployment::new(options, REPLICATION, Stores::Sqlite)?;
        deployment.start_all().await?;
        let load = deployment.load("visibility", &format!("visibility --seconds {}", options.seconds))?;
        medians.push(load.latency_ms.p50);
    }
    let figure = Figure::new(Unit::Milliseconds, medians);
    Ok(vec![Line::new("from a write's answer to the replica's, idle, p50", figure)])
}
