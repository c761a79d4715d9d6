use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// Generous, because a loaded machine is no failure.
const START_LIMIT: Duration = Duration::from_secs(90);

/// A shell command that runs if this process ends before the value is dropped.
///
/// The shell waits on a pipe that only this process can write to. That needs no signal handler, so it leaves the
/// caller's own handlers alone, and it works after SIGKILL too.
#[derive(Debug)]
pub(crate) struct LastWill(Child);

impl LastWill {
    /// `script` finds `argument` in `$1`.
    pub(crate) fn new(script: &str, argument: impl AsRef<OsStr>) -> io::Result<Self> {
        Command::new("/bin/sh")
            .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {script}"), "lockstep-cleanup"])
            .arg(argument)
            .env("PATH", "/usr/bin:/bin")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map(Self)
    }
}

impl Drop for LastWill {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A child process that never outlives this one.
///
/// It has a process group of its own, so a Ctrl-C reaches only the parent, which can still use it while it shuts down.
#[derive(Debug)]
pub struct Process {
    child: Child,
    last_signal: Signal,
    /// Invariant: present until the child is reaped, after which its id may belong to another process.
    will: Option<LastWill>,
}

impl Process {
    /// Starts `command`. Dropping the result kills it.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        Self::spawn_ended_by(command, Signal::KILL)
    }

    pub(crate) fn spawn_ended_by(command: &mut Command, last_signal: Signal) -> io::Result<Self> {
        let child = command.stdin(Stdio::null()).process_group(0).spawn()?;
        let mut process = Self { child, last_signal, will: None };
        let script = format!("kill -{} \"$1\"", last_signal.as_raw());
        process.will = Some(LastWill::new(&script, process.id().to_string())?);
        Ok(process)
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// How the process ended, if it has.
    pub fn exit_status(&mut self) -> io::Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            self.will = None;
        }
        Ok(status)
    }

    /// Sends SIGTERM.
    pub fn terminate(&mut self) -> io::Result<()> {
        self.signal(Signal::TERM)
    }

    /// Sends SIGINT.
    pub fn interrupt(&mut self) -> io::Result<()> {
        self.signal(Signal::INT)
    }

    /// Sends SIGSTOP.
    pub fn pause(&mut self) -> io::Result<()> {
        self.signal(Signal::STOP)
    }

    /// Sends SIGCONT.
    pub fn resume(&mut self) -> io::Result<()> {
        self.signal(Signal::CONT)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        if self.exit_status()?.is_none() {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        Ok(())
    }

    /// Waits until `ready`, or says why that will not happen.
    pub(crate) fn wait_until(&mut self, mut ready: impl FnMut() -> bool) -> Result<(), String> {
        let started = Instant::now();
        while !ready() {
            if let Some(status) = self.exit_status().map_err(|error| error.to_string())? {
                return Err(format!("ended before it was ready ({status})"));
            }
            if started.elapsed() > START_LIMIT {
                return Err(format!("was not ready after {} s", START_LIMIT.as_secs()));
            }
            sleep(Duration::from_millis(10));
        }
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.signal(self.last_signal);
        let _ = self.resume();
        self.will = None;
        let _ = self.child.wait();
    }
}
