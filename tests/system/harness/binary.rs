//! The binary under test.

use std::path::{self, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use inlockstep_sandbox::{Process, Scratch};

use super::wait::{PATIENCE, eventually_within};

pub fn binary() -> PathBuf {
    let named = env::var_os("LOCKSTEP_BINARY").filter(|named| !named.is_empty());
    path::absolute(named.unwrap_or_else(|| env!("CARGO_BIN_EXE_lockstep").into())).unwrap()
}

pub fn lockstep(arguments: &[&str]) -> Command {
    let mut command = Command::new(binary());
    command.args(arguments);
    command
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended the program.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command that should end by itself.
pub async fn run(command: &mut Command) -> Finished {
    run_within(PATIENCE, command).await
}

/// The same for a command that has much to compute.
pub async fn run_within(limit: Duration, command: &mut Command) -> Finished {
    let folder = Scratch::new("output").unwrap();
    let (stdout, stderr) = (folder.path().join("stdout"), folder.path().join("stderr"));
    command.stdout(fs::File::create(&stdout).unwrap()).stderr(fs::File::create(&stderr).unwrap());
    let mut process = Process::spawn(command).unwrap();
    let read = |path| fs::read_to_string(path).unwrap();
    let what = format!("{command:?} ends");
    let status =
        eventually_within(limit, &what, async || process.exit_status().unwrap().ok_or_else(|| read(&stderr))).await;
    Finished { code: status.code(), stdout: read(&stdout), stderr: read(&stderr) }
}

/// A file of this repository.
pub fn checkout(path: &str) -> PathBuf {
    path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
