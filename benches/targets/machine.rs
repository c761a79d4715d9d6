//! The hardware and the servers that the figures come from.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, ensure};
use inlockstep_sandbox::{NatsServer, Scratch};

use crate::table::{Figure, Unit, number};
use crate::usage;

pub(crate) async fn describe() -> anyhow::Result<String> {
    let cores = std::thread::available_parallelism()?;
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let kibibytes = field("/proc/meminfo", "MemTotal").context("the benchmarks need Linux's /proc")?;
    let gibibytes = kibibytes.trim_end_matches(" kB").parse::<f64>()? / f64::from(1 << 20);
    let nats = NatsServer::start()?;
    let nats = async_nats::connect(nats.url()).await?.server_info().version;
    // It prints `pgbench (PostgreSQL) 15.8`, and only some rows need it.
    let postgres = usage::succeed(Command::new("pgbench").arg("--version")).map(|pgbench| pgbench.stdout);
    let postgres = postgres.as_deref().ok().and_then(|line| line.split_whitespace().nth(2)).unwrap_or("absent");
    Ok(format!(
        "{cores} cores of {processor}, {gibibytes:.0} GiB of memory, {}; nats-server {nats}, PostgreSQL {postgres}.",
        disk()?
    ))
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
}

fn disk() -> anyhow::Result<String> {
    let folder = Scratch::new("disk")?;
    let listing = usage::succeed(Command::new("df").arg("--output=fstype").arg(folder.path()))?.stdout;
    let kind = listing.lines().last().unwrap_or_default().trim();
    ensure!(
        kind != "tmpfs",
        "temporary files are in memory, where a sync costs nothing; set TMPDIR to a folder on disk"
    );

    let (mut file, mut syncs) = (File::create(folder.path().join("log"))?, Vec::new());
    for _ in 0..200 {
        let started = Instant::now();
        file.write_all(&[1; 4096])?;
        file.sync_data()?;
        syncs.push(started.elapsed().as_secs_f64() * 1e3);
    }
    let sync = Figure::new(Unit::Milliseconds, syncs).median().unwrap_or_default();
    Ok(format!("{kind} on a disk that appends and syncs 4 KiB in {} ms", number(sync)))
}

/// Writes out what earlier work left in the page cache, so that the next measurement does not pay for it.
pub(crate) fn settle() {
    rustix::fs::sync();
}
