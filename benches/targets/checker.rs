//! `lockstep check`: at the deep bounds, and beside SPIN.

use std::fs;
use std::process::Command;

use anyhow::ensure;
use inlockstep_sandbox::Scratch;
use serde::Deserialize;

use crate::table::{Figure, Line, Unit, count};
use crate::{Options, Row, usage};

const DEEP: [(&str, &str); 2] = [
    ("3 orders, stock [2, 1], 1 crash", "protocol = 'reservation'\norders = 3\nstock = [2, 1]\ncrashes = 1"),
    ("4 versions, 2 instances, 2 crashes", "protocol = 'replication'\nversions = 4\ninstances = 2\ncrashes = 2"),
];

pub(crate) fn deep(options: &Options) -> anyhow::Result<Vec<Line>> {
    #[derive(Deserialize)]
    struct Report {
        verdict: String,
        states: u64,
    }
    let mut lines = Vec::new();
    for (bounds, scenario) in DEEP.into_iter().filter(|_| options.wants(Row::Deep)) {
        let folder = Scratch::new("scenario")?;
        let file = folder.path().join("deep.toml");
        fs::write(&file, scenario)?;
        eprintln!("checking {bounds}");
        let check = usage::succeed(options.lockstep("check").arg("--json").arg(file))?;
        let Report { verdict, states } = serde_json::from_str(&check.stdout)?;
        ensure!(verdict == "holds", "the verdict for {bounds} is `{verdict}`");
        let time = Figure::new(Unit::Seconds, [check.seconds]);
        let memory = Figure::new(Unit::Mebibytes, [check.peak_mebibytes]);
        lines.extend([
            Line::new(format!("`check`, {bounds}: all {} states", count(states)), time),
            Line::new(format!("`check`, {bounds}: memory"), memory),
        ]);
    }
    Ok(lines)
}

pub(crate) fn race(options: &Options) -> anyhow::Result<Vec<Line>> {
    #[derive(Deserialize)]
    struct Race {
        bounds: String,
        spin_seconds: f64,
        lockstep_seconds: f64,
    }
    let mut races: Vec<Race> = Vec::new();
    for _ in (0..options.runs).filter(|_| options.wants(Row::Spin)) {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/specs/promela/race.py"));
        for line in usage::succeed(script.arg(&options.binary).args(["--json", "--runs", "1"]))?.stdout.lines() {
            eprintln!("spin: {line}");
            races.push(serde_json::from_str(line)?);
        }
    }
    let first_run = &races[..races.len() / options.runs as usize];
    let lines = first_run.iter().map(|Race { bounds, .. }| {
        let runs = || races.iter().filter(|race| race.bounds == *bounds);
        let spin = Figure::new(Unit::Seconds, runs().map(|race| race.spin_seconds));
        let own = Figure::new(Unit::Seconds, runs().map(|race| race.lockstep_seconds));
        Line::new(format!("`check`, {bounds}"), own).beside("SPIN", spin)
    });
    Ok(lines.collect())
}
