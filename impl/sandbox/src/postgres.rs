use std::fs::{self, File};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::{OpenOptionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Signal, geteuid};

use crate::program::{self, Log};
use crate::{Error, Port, Process, Scratch};

const USER: &str = "lockstep";
/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65_534;

/// A private PostgreSQL server, which holds any number of databases.
///
/// The programs are those on `PATH`, or else the newest in Debian's `/usr/lib/postgresql`.
#[derive(Debug)]
pub struct PostgresServer {
    // First, so that it ends before its folder is removed.
    process: Option<Process>,
    programs: PathBuf,
    port: Port,
    password: String,
    log: Log,
    folder: Scratch,
}

impl PostgresServer {
    /// Starts a server with PostgreSQL's default durability.
    pub fn start() -> Result<Self, Error> {
        Self::start_with("")
    }

    /// Starts a server with more lines in its `postgresql.conf`.
    pub fn start_with(settings: &str) -> Result<Self, Error> {
        // Any local user can reach a loopback port, and a superuser can run programs.
        let mut server = Self::without_data(uuid::Uuid::new_v4().simple().to_string())?;
        let password_file = server.install("password", server.password.as_bytes())?;
        let mut initdb = server.command("initdb");
        initdb.args(["--pgdata=data", "--auth=password", "--encoding=UTF8", "--locale=C", "--no-sync"]);
        run("initdb", initdb.args(["--username", USER, "--pwfile"]).arg(password_file))?;
        let port = server.address().port();
        server.configure(&format!(
            "listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nmax_connections = 300\n\
             dynamic_shared_memory_type = mmap\n{settings}"
        ))?;
        server.restart()?;
        Ok(server)
    }

    /// Starts a standby of this server, with the same settings on another port. It is synchronous if
    /// `synchronous_standby_names` says so.
    pub fn start_standby(&self) -> Result<Self, Error> {
        let mut standby = Self::without_data(self.password.clone())?;
        standby.follow(self)?;
        Ok(standby)
    }

    /// Replaces all of this server's data with a copy of its former standby's or primary's, and starts it as that
    /// server's standby. A server keeps one replication slot for this, so it can be followed once.
    pub fn follow(&mut self, primary: &Self) -> Result<(), Error> {
        self.kill();
        if self.data().exists() {
            fs::remove_dir_all(self.data())?;
        }
        let mut backup = self.command("pg_basebackup");
        backup.args(["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"]);
        run("pg_basebackup", primary.as_client(backup.args(["--create-slot", "--slot=standby"])))?;
        self.configure(&format!("port = {}", self.address().port()))?;
        self.restart()
    }

    /// Makes a standby a primary.
    pub fn promote(&mut self) -> Result<(), Error> {
        run("pg_ctl", self.command("pg_ctl").args(["promote", "--wait", "--pgdata=data"]))?;
        // pg_ctl returns a moment before a standby that took no clients starts to take them.
        self.wait_for_state(&["ready"])
    }

    /// Where clients connect. It stays the same over restarts.
    pub fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// The server's data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The superuser's URL for `database`. The database `postgres` always exists.
    pub fn url(&self, database: &str) -> String {
        format!("postgres://{USER}:{}@{}/{database}", self.password, self.address())
    }

    /// Creates an empty database, and returns its URL.
    pub fn create_database(&self, name: &str) -> Result<String, Error> {
        run("createdb", self.as_client(&mut self.command("createdb")).args(["--", name]))?;
        Ok(self.url(name))
    }

    /// Adds lines to `postgresql.conf`. They take effect at the next [`restart`](Self::restart).
    pub fn configure(&self, settings: &str) -> Result<(), Error> {
        let mut file = File::options().append(true).open(self.folder.path().join("data/postgresql.conf"))?;
        Ok(writeln!(file, "{settings}")?)
    }

    /// Writes a file that only the server can read, such as a TLS key or `data/pg_hba.conf`, and returns its path.
    pub fn install(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.folder.path().join(name);
        File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?.write_all(contents)?;
        give_to_server(&path)?;
        Ok(path)
    }

    /// All that the server has logged.
    pub fn log(&self) -> String {
        self.log.all()
    }

    /// Ends the server at once, with no checkpoint, so that its next start is a crash recovery.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Kills the server if it runs, and starts it again on the same port and data.
    pub fn restart(&mut self) -> Result<(), Error> {
        self.kill();
        let mut command = self.command("postgres");
        self.log.capture(command.args(["-D", "data"]))?;
        // SIGKILL would leave the backends and the shared memory behind.
        self.process = Some(Process::spawn_ended_by(&mut command, Signal::QUIT)?);
        // Without `hot_standby`, a primary also calls itself a standby for as long as its crash recovery takes.
        let is_standby = self.data().join("standby.signal").exists();
        self.wait_for_state(if is_standby { &["ready", "standby"] } else { &["ready"] })
    }

    fn wait_for_state(&mut self, states: &[&str]) -> Result<(), Error> {
        let process = self.process.as_mut().expect("the server has been started");
        // The eighth line of this file is the server's state, which is how pg_ctl waits too.
        let (pid_file, id) = (self.folder.path().join("data/postmaster.pid"), process.id().to_string());
        let ready = || {
            let text = fs::read_to_string(&pid_file).unwrap_or_default();
            let is_up = |state: &str| states.contains(&state.trim());
            text.lines().next() == Some(&id) && text.lines().nth(7).is_some_and(is_up)
        };
        let outcome = process.wait_until(ready);
        outcome.map_err(|problem| Error::Failed { program: "postgres", problem, output: self.log.this_run() })
    }

    fn without_data(password: String) -> Result<Self, Error> {
        let programs = program::postgres_folder()?;
        let folder = Scratch::new("postgres")?;
        give_to_server(folder.path())?;
        let log = Log::new(folder.path().join("postgres.log"));
        Ok(Self { process: None, programs, port: Port::claim()?, password, log, folder })
    }

    /// Points one of PostgreSQL's client programs at this server.
    fn as_client<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.args(["--host=127.0.0.1", "--port", &self.address().port().to_string(), "--username", USER]);
        command.env("PGPASSWORD", &self.password)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        // The caller's PG* variables describe some other server.
        command.current_dir(self.folder.path()).env_clear().env("LC_ALL", "C");
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

fn give_to_server(path: &Path) -> Result<(), Error> {
    if geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY))?;
    }
    Ok(())
}

fn run(program: &'static str, command: &mut Command) -> Result<(), Error> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(());
    }
    let problem = format!("failed ({})", output.status);
    Err(Error::Failed { program, problem, output: String::from_utf8_lossy(&output.stderr).into_owned() })
}
