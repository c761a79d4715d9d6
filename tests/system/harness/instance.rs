//! One `lockstep serve` process.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use inlockstep_sandbox::{Port, Process};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use super::{Api, binary, eventually, until};

/// It keeps its address and its configuration over restarts, and is killed on drop.
pub struct Instance {
    process: Option<Process>,
    /// What each launch runs. A test may add to it, such as a variable.
    pub command: Command,
    pub api: Api,
    stdout: PathBuf,
    stderr: PathBuf,
    _port: Port,
}

impl Instance {
    /// Its output goes beside `files`.
    pub(super) fn new(files: PathBuf) -> Self {
        let port = Port::claim().unwrap();
        // With this signal ignored, a write past the limit that stands for a full disk gives an error.
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#]).arg(binary());
        command.args(["serve", "--listen", &port.address().to_string()]);
        let api = Api::new(format!("http://{}", port.address()));
        let (stdout, stderr) = (files.with_extension("out"), files.with_extension("log"));
        Self { process: None, command, api, stdout, stderr, _port: port }
    }

    /// Makes later launches run another build, with the same arguments and variables.
    pub fn use_binary(&mut self, binary: &Path) {
        let mut arguments: Vec<&OsStr> = self.command.get_args().collect();
        let serve = arguments.iter().position(|argument| *argument == "serve").unwrap();
        arguments[serve - 1] = binary.as_os_str();
        let mut command = Command::new(self.command.get_program());
        command.args(arguments).envs(self.command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        self.command = command;
    }

    /// Starts the process, after killing one that still runs, and does not wait for it.
    pub fn launch(&mut self) {
        self.kill();
        self.command.stdout(File::create(&self.stdout).unwrap());
        self.command.stderr(File::options().create(true).append(true).open(&self.stderr).unwrap());
        self.process = Some(Process::spawn(&mut self.command).unwrap());
    }

    /// Waits until the process listens, or has ended.
    pub async fn listening(&mut self) -> Result<(), ExitStatus> {
        let announcement = format!("listening on {}", self.api.url);
        eventually(&announcement, async || {
            if let Some(status) = self.process().exit_status().unwrap() {
                return Ok(Err(status));
            }
            let printed = fs::read_to_string(&self.stdout).unwrap();
            if printed.contains(&announcement) { Ok(Ok(())) } else { Err(format!("it printed {printed:?}")) }
        })
        .await
    }

    /// Launches the process, and waits until it listens.
    pub async fn restart(&mut self) {
        self.launch();
        if let Err(status) = self.listening().await {
            panic!("{:?} ended ({status}):\n{}", self.command, self.log());
        }
    }

    /// Launches a process that must refuse to start, and returns its exit code and its log.
    pub async fn refusal(&mut self) -> (Option<i32>, String) {
        self.launch();
        let status = self.listening().await.expect_err("the instance started");
        (status.code(), self.log())
    }

    /// SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Sends SIGTERM, and waits for the end.
    pub async fn stop(&mut self) -> ExitStatus {
        self.process().terminate().unwrap();
        self.ended().await
    }

    pub async fn ended(&mut self) -> ExitStatus {
        eventually("the instance ends", async || self.process().exit_status().unwrap().ok_or("it runs".into())).await
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the instance was killed")
    }

    /// Makes every write to a file fail, the log's included, or lets it succeed again.
    pub fn set_disk_full(&mut self, full: bool) {
        let process = Pid::from_raw(self.process().id().try_into().unwrap());
        let usual = getrlimit(Resource::Fsize);
        prlimit(process, Resource::Fsize, if full { Rlimit { current: Some(0), ..usual } } else { usual }).unwrap();
    }

    pub async fn logged(&self, text: &str) {
        until(&format!("the log says {text:?}"), async || self.log().contains(text)).await;
    }

    /// Standard error, over all launches.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap_or_default()).into_owned()
    }
}

impl Deref for Instance {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}
