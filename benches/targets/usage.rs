//! What a process uses, from Linux's `/proc`.

use std::fs::{self, File};
use std::ops::Range;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::ensure;
use inlockstep_sandbox::{Process, Scratch};

/// `USER_HZ`, the unit of `/proc/PID/stat`.
const TICKS_PER_SECOND: f64 = 100.0;
/// Places in what [`stat`] gives.
const PARENT: usize = 0;
const OWN_TIMES: Range<usize> = 10..12;
const ALL_TIMES: Range<usize> = 10..14;

/// The most that has been resident so far. None once the process has ended.
pub(crate) fn peak_mebibytes(process: &Process) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}

/// User and system time so far, over all threads.
pub(crate) fn cpu_seconds(process: &Process) -> Option<f64> {
    Some(stat(process.id())?.get(OWN_TIMES)?.iter().sum::<f64>() / TICKS_PER_SECOND)
}

/// The same for a process and its children, including those that have ended.
pub(crate) fn family_cpu_seconds(parent: u32) -> Option<f64> {
    let ids = fs::read_dir("/proc").ok()?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let children = ids.filter_map(stat).filter(|fields| fields.get(PARENT) == Some(&parent.into()));
    let ticks = children.chain([stat(parent)?]).filter_map(|fields| Some(fields.get(ALL_TIMES)?.iter().sum::<f64>()));
    Some(ticks.sum::<f64>() / TICKS_PER_SECOND)
}

/// The fields of `/proc/PID/stat` from the fourth on. The second is a name in parentheses that may have spaces.
fn stat(id: u32) -> Option<Vec<f64>> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().skip(1).map(|field| field.parse().ok()).collect()
}

pub(crate) struct Finished {
    pub(crate) stdout: String,
    pub(crate) code: Option<i32>,
    pub(crate) seconds: f64,
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_mebibytes: f64,
}

/// Runs a command to its end. The kernel keeps the peak, so a look every 50 ms misses only what comes after the last.
pub(crate) fn watch(command: &mut Command) -> anyhow::Result<Finished> {
    let folder = Scratch::new("output")?;
    let stdout = folder.path().join("stdout");
    let started = Instant::now();
    let (mut process, mut peak) = (Process::spawn(command.stdout(File::create(&stdout)?))?, 0.0);
    loop {
        peak = peak_mebibytes(&process).unwrap_or(peak);
        // A process that has ended keeps its times until it is reaped.
        let cpu_seconds = cpu_seconds(&process).unwrap_or_default();
        if let Some(status) = process.exit_status()? {
            let seconds = started.elapsed().as_secs_f64();
            let stdout = fs::read_to_string(stdout)?;
            return Ok(Finished { stdout, code: status.code(), seconds, cpu_seconds, peak_mebibytes: peak });
        }
        std::thread::sleep((started.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// The same for a command that must succeed.
pub(crate) fn succeed(command: &mut Command) -> anyhow::Result<Finished> {
    let finished = watch(command)?;
    let program = command.get_program().display();
    ensure!(finished.code == Some(0), "{program} failed, after printing {:.1000}", finished.stdout.trim());
    Ok(finished)
}
