use std::fs;
use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::Command;

use crate::program::{self, Log};
use crate::{Error, Port, Process, Scratch};

/// A private `nats-server` with JetStream.
///
/// The program is the one that `LOCKSTEP_NATS_SERVER` names, or else the first on `PATH` or in `/usr/sbin`.
#[derive(Debug)]
pub struct NatsServer {
    // First, so that it ends before its folder is removed.
    process: Option<Process>,
    program: PathBuf,
    port: Port,
    log: Log,
    folder: Scratch,
}

impl NatsServer {
    /// Starts a server.
    pub fn start() -> Result<Self, Error> {
        Self::start_with("")
    }

    /// Starts a server with more lines in its configuration file, such as a `tls` or an `authorization` block.
    pub fn start_with(configuration: &str) -> Result<Self, Error> {
        let program = program::nats_server()?;
        let folder = Scratch::new("nats")?;
        fs::write(folder.path().join("nats.conf"), format!("{configuration}\n"))?;
        let log = Log::new(folder.path().join("nats.log"));
        let mut server = Self { process: None, program, port: Port::claim()?, log, folder };
        server.restart()?;
        Ok(server)
    }

    /// Where clients connect. It stays the same over restarts.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The address as a `nats://` URL.
    pub fn url(&self) -> String {
        format!("nats://{}", self.address())
    }

    /// All that the server has logged.
    pub fn log(&self) -> String {
        self.log.all()
    }

    /// The server's process, unless it was killed.
    pub fn process(&mut self) -> Option<&mut Process> {
        self.process.as_mut()
    }

    /// The folder that holds JetStream's data.
    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    /// Ends the server with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills the server and deletes all its streams and consumers. It stays down until [`restart`](Self::restart).
    pub fn wipe(&mut self) -> Result<(), Error> {
        self.kill();
        match fs::remove_dir_all(self.store()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            Ok(()) | Err(_) => Ok(()),
        }
    }

    /// Kills the server if it runs, and starts it again on the same port and store.
    pub fn restart(&mut self) -> Result<(), Error> {
        self.kill();
        let mut command = Command::new(&self.program);
        command.arg("--config").arg(self.folder.path().join("nats.conf"));
        command.args(["--addr", "127.0.0.1", "--port", &self.address().port().to_string()]);
        command.args(["--jetstream", "--store_dir"]).arg(self.store());
        self.log.capture(&mut command)?;
        self.process = Some(Process::spawn(&mut command)?);
        self.wait_until(|log| log.contains("Server is ready"))
    }

    /// Waits until the current run has logged what makes it `ready`.
    pub(crate) fn wait_until(&mut self, ready: impl Fn(&str) -> bool) -> Result<(), Error> {
        let outcome = match &mut self.process {
            Some(process) => process.wait_until(|| ready(&self.log.this_run())),
            None => Err("is not running".to_owned()),
        };
        outcome.map_err(|problem| Error::Failed { program: "nats-server", problem, output: self.log.this_run() })
    }
}
