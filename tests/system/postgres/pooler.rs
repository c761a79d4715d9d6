//! PgBouncer in transaction mode.

use std::env;
use std::fs::{self, File};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::process::CommandExt;
use std::process::Command;

use inlockstep_sandbox::{Port, Process, Scratch};

use super::queries::expect_a_slow_read_to_be_cancelled;
use super::{OWNER, psql, store};
use crate::faults::{Traffic, endpoints, judge};
use crate::harness::{Deployment, Store, lockstep, run, until};

struct PgBouncer {
    _process: Process,
    server: SocketAddr,
    port: Port,
    _folder: Scratch,
}

impl PgBouncer {
    /// Each database gets `pool_size` connections to the server, which its clients' transactions take in turn.
    async fn start(deployment: &Deployment, pool_size: usize) -> Self {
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

    fn url(&self, deployment: &Deployment, service: &str) -> String {
        deployment.database(service).url().replace(&self.server.to_string(), &self.port.address().to_string())
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_instances_and_the_audit_work_through_a_small_pool() {
    let mut deployment = Deployment::example(Store::Postgres);
    let pooler = PgBouncer::start(&deployment, 3).await;
    for service in ["tickets", "orders", "store", "delivery"] {
        deployment.configure(&format!("services.{service}.store = '{}'", pooler.url(&deployment, service)));
    }
    let instances = [deployment.start_all().await, deployment.start_all().await];
    let traffic = Traffic::start(&endpoints(&instances), 1).await;
    traffic.reach(1000).await;
    judge(&mut traffic.finish().await, &endpoints(&instances)).await;
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert_eq!(audit.code, Some(0), "{audit:?}");
    for log in instances.map(|instance| instance.log()) {
        assert!(!log.contains("PostgreSQL:"), "{log}");
    }
}

#[tokio::test]
async fn nothing_is_left_on_the_connection_that_other_programs_get() {
    const SESSION: &str = "
        SELECT pg_backend_pid()::text
        UNION ALL SELECT name || '=' || setting FROM pg_settings
        UNION ALL SELECT statement FROM pg_prepared_statements
        UNION ALL SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()";
    let mut deployment = Deployment::new(Store::Postgres, OWNER);
    let pooler = PgBouncer::start(&deployment, 1).await;
    let url = pooler.url(&deployment, "tickets");
    deployment.configure(&store(&url));
    let before = psql(&deployment, &url, SESSION).await.unwrap();

    let mut tickets = deployment.start_all().await;
    assert_eq!(tickets.set_prices("CZQ", [10, 50]).await, 2);
    assert_eq!(tickets.list("/v1/records/tickets").await.len(), 1);
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert_eq!(audit.code, Some(0), "{audit:?}");
    let mut backup = lockstep(&["backup", "--to", "backup", "--config"]);
    let backup = run(backup.arg(deployment.file("")).current_dir(deployment.folder())).await;
    assert_eq!(backup.code, Some(0), "{backup:?}");
    let during = psql(&deployment, &url, SESSION).await.unwrap();
    let changed: Vec<&str> = during.lines().filter(|line| !before.lines().any(|old| old == *line)).collect();
    assert_eq!(changed, [""; 0]);
    tickets.stop().await;
    psql(&deployment, &url, "CREATE TABLE of_another_program ()").await.unwrap();
}

#[tokio::test]
async fn a_read_that_times_out_is_cancelled_through_the_pooler() {
    let deployment = Deployment::new(Store::Postgres, OWNER);
    let pooler = PgBouncer::start(&deployment, 3).await;
    let tickets = deployment.start_with(&[], &store(&pooler.url(&deployment, "tickets"))).await;
    expect_a_slow_read_to_be_cancelled(&tickets, deployment.database("tickets")).await;
}
