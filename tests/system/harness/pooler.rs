//! PgBouncer in transaction mode, before a deployment's PostgreSQL.

use std::env;
use std::fs::{self, File};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use inlockstep_sandbox::{Port, Process, Scratch};

use super::{Deployment, until};

pub struct PgBouncer {
    _process: Process,
    server: SocketAddr,
    port: Port,
    _folder: Scratch,
}

impl PgBouncer {
    /// Each database gets `pool_size` connections to the server, which its clients' transactions take in turn.
    pub async fn start(deployment: &Deployment, pool_size: usize) -> Self {
        let (port, folder) = (Port::claim().unwrap(), Scratch::new("pgbouncer").unwrap());
        let (server, url) = (deployment.postgres_server().address(), deployment.postgres_server().url(""));
        let (user, password) =
            url.trim_start_matches("postgres://").split_once('@').unwrap().0.split_once(':').unwrap();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\nunix_socket_dir =\n\
             auth_type = scram-sha-256\nauth_file = users\n\
             pool_mode = transaction\ndefault_pool_size = {pool_size}\nserver_round_robin = 1\n",
            server.port(),
            port.address().port(),
        );
        fs::write(folder.path().join("pgbouncer.ini"), settings).unwrap();
        fs::write(folder.path().join("users"), format!("\"{user}\" \"{password}\"\n")).unwrap();

        let mut command = Command::new("pgbouncer");
        // Debian installs it in /usr/sbin, which is not on a user's PATH.
        command.env("PATH", format!("{}:/usr/sbin", env::var("PATH").unwrap())).current_dir(folder.path());
        command.arg("pgbouncer.ini").stderr(File::create(deployment.folder().join("pgbouncer.log")).unwrap());
        // It refuses to run as root.
        if rustix::process::geteuid().is_root() {
            const NOBODY: u32 = 65_534;
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        let process = Process::spawn(&mut command).expect("pgbouncer is installed");
        until("PgBouncer listens", async || TcpStream::connect(port.address()).is_ok()).await;
        Self { _process: process, server, port, _folder: folder }
    }

    pub fn url(&self, deployment: &Deployment, service: &str) -> String {
        deployment.database(service).url().replace(&self.server.to_string(), &self.port.address().to_string())
    }
}
