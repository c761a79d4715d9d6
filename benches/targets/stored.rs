//! Stores that hold many orders: the rate beside a tenth as many, memory, time to ready, an audit and recovery.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::deployment::{Deployment, RESERVATION, Stores};
use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row, usage};

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let mut lines = Vec::new();
    if [Row::Stored, Row::Audit, Row::Recover].into_iter().any(|row| options.wants(row)) {
        let (mut large, peak) = fill(options, options.stored).await?;
        if options.wants(Row::Stored) {
            lines.extend(compare(options, &mut large, peak).await?);
        }
        if options.wants(Row::Audit) {
            lines.extend(audit(options, &large)?);
        }
        if options.wants(Row::Recover) {
            lines.extend(recover(options, &large, "store", "participant", "holds found assigned").await?);
            lines.extend(recover(options, &large, "orders", "coordinator", "orders found committed").await?);
        }
    }
    Ok(lines)
}

fn place(options: &Options, deployment: &mut Deployment, label: &str, orders: u32) -> anyhow::Result<f64> {
    Ok(deployment.load(label, &format!("orders --clients {} --count {orders}", options.clients))?.per_second)
}

/// Places orders as any client does, and kills the services. Gives their highest peak of memory too.
async fn fill(options: &Options, orders: u32) -> anyhow::Result<(Deployment<'_>, f64)> {
    let mut deployment = Deployment::new(options, RESERVATION, Stores::Sqlite)?;
    deployment.start_all().await?;
    eprintln!("placing {} orders", count(orders.into()));
    place(options, &mut deployment, "filling", orders)?;
    let peak = deployment.peak_mebibytes()?;
    deployment.kill_all();
    Ok((deployment, peak))
}

async fn compare(options: &Options, large: &mut Deployment<'_>, mut peak: f64) -> anyhow::Result<[Line; 3]> {
    // A run is a number of orders, so that it adds as many to the small stores on any machine.
    let (tenth, sample) = (options.stored / 10, options.stored / 40);
    let [mut rates, mut small_rates, mut starts] = [const { Vec::new() }; 3];
    for _ in 0..options.runs {
        if !options.no_baselines {
            let (mut small, _) = fill(options, tenth).await?;
            small.start_all().await?;
            small_rates.push(place(options, &mut small, "stored, a tenth", sample)?);
        }
        starts.push(large.start_all().await?);
        rates.push(place(options, large, "stored", sample)?);
        peak = large.peak_mebibytes()?.max(peak);
        large.kill_all();
    }
    let baseline = Figure::new(Unit::PerSecond, small_rates);
    let stored = format!("{} stored orders", count(options.stored.into()));
    Ok([
        Line::new(format!("{stored}: new orders"), Figure::new(Unit::PerSecond, rates))
            .beside("a tenth as many", baseline),
        Line::new(format!("{stored}: largest process"), Figure::new(Unit::Mebibytes, [peak])),
        Line::new(format!("{stored}: ready after a kill"), Figure::new(Unit::Seconds, starts)),
    ])
}

fn audit(options: &Options, deployment: &Deployment) -> anyhow::Result<[Line; 2]> {
    #[derive(Deserialize)]
    struct Report {
        steps: u64,
    }
    eprintln!("auditing");
    let audit =
        usage::succeed(options.lockstep("audit").arg("--json").arg("--config").arg(deployment.configuration()))?;
    let Report { steps } = serde_json::from_str(&audit.stdout)?;
    anyhow::ensure!(steps >= options.stored.into(), "the audit saw only {steps} turns");
    let work = format!("`audit` of {} turns", count(steps));
    let (pace, peak) = (audit.seconds * 1e6 / steps as f64, audit.peak_mebibytes);
    Ok([
        Line::new(format!("{work}: time for a million"), Figure::new(Unit::Seconds, [pace])),
        Line::new(format!("{work}: memory"), Figure::new(Unit::Mebibytes, [peak])),
    ])
}

/// Deletes a service's store, and has it rebuilt. `change` is what the report must count once for each order.
async fn recover(
    options: &Options,
    deployment: &Deployment<'_>,
    service: &str,
    role: &str,
    change: &str,
) -> anyhow::Result<[Line; 2]> {
    #[derive(Deserialize)]
    struct Report {
        changes: BTreeMap<String, u32>,
    }
    eprintln!("recovering {service}");
    deployment.wipe(service).await?;
    let mut command = options.lockstep("recover");
    command.args(["--restored", service, "--json", "--config"]).arg(deployment.configuration());
    let recovery = usage::succeed(&mut command)?;
    let Report { changes } = serde_json::from_str(&recovery.stdout)?;
    let orders = changes.get(change).copied().unwrap_or_default();
    anyhow::ensure!(orders >= options.stored, "recovery took back only {orders} orders");
    let work = format!("`recover` of an empty {role}, {} orders", count(orders.into()));
    Ok([
        Line::new(work.clone(), Figure::new(Unit::Seconds, [recovery.seconds])),
        Line::new(work + ": memory", Figure::new(Unit::Mebibytes, [recovery.peak_mebibytes])),
    ])
}
