//! A deployment under measurement: its own nats-server, and one `lockstep serve` process for each service.
//!
//! Every setting has its default, so the journal is on and commits are synced as the protocol says.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use inlockstep_sandbox::{NatsServer, Port, PostgresServer, Process, Scratch};
use serde::Deserialize;

use crate::table::number;
use crate::{Options, machine, two_phase, usage};

/// Each service's name and role, in which `NAME` stands for that name.
pub(crate) type Services = &'static [(&'static str, &'static str)];

pub(crate) const RESERVATION: Services = &[
    ("store", "participant = true"),
    ("delivery", "participant = true"),
    ("orders", "coordinates = ['store', 'delivery']"),
];
pub(crate) const REPLICATION: Services = &[("tickets", "owns = ['tickets']"), ("orders", "replicates = ['tickets']")];

const START_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stores {
    Sqlite,
    /// One server, set up as the baseline's is, with a database for each service.
    Postgres,
}

struct Instance {
    service: &'static str,
    process: Process,
    port: Port,
}

impl Instance {
    fn url(&self) -> String {
        format!("http://{}", self.port.address())
    }
}

pub(crate) struct Deployment<'a> {
    // First, so that the processes end before their servers.
    running: Vec<Instance>,
    options: &'a Options,
    services: Services,
    pub(crate) http: reqwest::Client,
    pub(crate) nats: NatsServer,
    postgres: Option<PostgresServer>,
    folder: Scratch,
}

/// What `lockstep bench --json` prints.
#[derive(Deserialize)]
pub(crate) struct Load {
    pub(crate) count: u64,
    pub(crate) per_second: f64,
    pub(crate) latency_ms: Latency,
}

#[derive(Deserialize)]
pub(crate) struct Latency {
    pub(crate) mean: f64,
    pub(crate) p50: f64,
    p99: f64,
    p999: f64,
}

impl<'a> Deployment<'a> {
    /// Starts the servers, and none of the services.
    pub(crate) fn new(options: &'a Options, services: Services, stores: Stores) -> anyhow::Result<Self> {
        Self::with(options, services, stores, "")
    }

    /// The same, with more `settings` for each service.
    pub(crate) fn with(
        options: &'a Options,
        services: Services,
        stores: Stores,
        settings: &str,
    ) -> anyhow::Result<Self> {
        let (nats, folder) = (NatsServer::start()?, Scratch::new("bench")?);
        let postgres = (stores == Stores::Postgres).then(two_phase::start_server).transpose()?;
        let mut configuration = format!("nats.url = '{}'\n", nats.url());
        for (name, role) in services {
            let store = match &postgres {
                Some(server) => two_phase::create_database(server, name)?,
                None => format!("sqlite://{name}/store.db"),
            };
            let role = role.replace("NAME", name);
            configuration += &format!("[services.{name}]\nstore = '{store}'\n{role}\n{settings}\n");
            if role.starts_with("replicates") {
                configuration += &format!("max_pending = {}\n", options.max_pending);
            }
        }
        let http = reqwest::Client::builder().no_proxy().timeout(START_LIMIT).build()?;
        let deployment = Self { running: Vec::new(), options, services, http, nats, postgres, folder };
        fs::write(deployment.configuration(), configuration)?;
        Ok(deployment)
    }

    pub(crate) fn configuration(&self) -> PathBuf {
        self.folder.path().join("lockstep.toml")
    }

    /// A connection to a service's PostgreSQL database, as its application would have.
    pub(crate) async fn database(&self, service: &str) -> anyhow::Result<tokio_postgres::Client> {
        let url = self.postgres.as_ref().context("the stores are SQLite")?.url(service);
        let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    pub(crate) fn url(&self, service: &str) -> String {
        self.instance(service).url()
    }

    fn instance(&self, service: &str) -> &Instance {
        self.running.iter().find(|instance| instance.service == service).expect("the service was started")
    }

    /// The size of a service's tables and indexes, with their free space and without the log.
    pub(crate) async fn store_bytes(&self, service: &str) -> anyhow::Result<i64> {
        if self.postgres.is_some() {
            return Ok(self
                .database(service)
                .await?
                .query_one("SELECT pg_database_size(current_database())", &[])
                .await?
                .get(0));
        }
        let store = rusqlite::Connection::open(self.folder.path().join(service).join("store.db"))?;
        Ok(store.query_row("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size", [], |row| {
            row.get(0)
        })?)
    }

    /// Gives the seconds from the launch until the service's store and NATS are both usable.
    pub(crate) async fn start(&mut self, service: &'static str) -> anyhow::Result<f64> {
        let port = Port::claim()?;
        let mut serve = self.options.lockstep("serve");
        serve.arg("--config").arg(self.configuration()).stdout(Stdio::null());
        serve.args(["--service", service, "--listen", &port.address().to_string()]);
        if std::env::var_os("LOCKSTEP_LOG").is_none() {
            serve.env("LOCKSTEP_LOG", "error");
        }
        let probe = format!("http://{}/readyz?require=nats", port.address());
        let started = Instant::now();
        let mut process = Process::spawn(&mut serve)?;
        while !self.http.get(&probe).send().await.is_ok_and(|answer| answer.status().is_success()) {
            if let Some(status) = process.exit_status()? {
                bail!("{service} ended before it was ready ({status})");
            }
            ensure!(started.elapsed() < START_LIMIT, "{service} was not ready after {START_LIMIT:?}");
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        self.running.push(Instance { service, process, port });
        Ok(started.elapsed().as_secs_f64())
    }

    /// Gives the seconds that the slowest service took.
    pub(crate) async fn start_all(&mut self) -> anyhow::Result<f64> {
        let mut slowest = 0.0;
        for (service, _) in self.services {
            slowest = self.start(service).await?.max(slowest);
        }
        Ok(slowest)
    }

    /// SIGKILL, for every service.
    pub(crate) fn kill_all(&mut self) {
        self.running.clear();
    }

    /// Empties the store of a service that is not running.
    pub(crate) async fn wipe(&self, service: &str) -> anyhow::Result<()> {
        if self.postgres.is_some() {
            let empty = "DROP SCHEMA public CASCADE; CREATE SCHEMA public; CHECKPOINT";
            return Ok(self.database(service).await?.batch_execute(empty).await?);
        }
        Ok(fs::remove_dir_all(self.folder.path().join(service))?)
    }

    pub(crate) fn cpu_seconds(&self, service: &str) -> anyhow::Result<f64> {
        usage::cpu_seconds(&self.instance(service).process).with_context(|| format!("{service} has ended"))
    }

    /// The time of all of the server's processes.
    pub(crate) fn postgres_cpu_seconds(&self) -> anyhow::Result<f64> {
        let data = self.postgres.as_ref().context("the stores are SQLite")?.data();
        let server = fs::read_to_string(data.join("postmaster.pid"))?.lines().next().unwrap_or_default().parse()?;
        usage::family_cpu_seconds(server).context("PostgreSQL has ended")
    }

    /// The highest peak of any running service.
    pub(crate) fn peak_mebibytes(&self) -> anyhow::Result<f64> {
        self.running.iter().try_fold(0.0, |highest, Instance { service, process, .. }| {
            Ok(usage::peak_mebibytes(process).with_context(|| format!("{service} has ended"))?.max(highest))
        })
    }

    /// Each process's CPU time and peak memory since it started, which show where to point a profiler.
    pub(crate) fn costs(&mut self) -> String {
        let services = self.running.iter().map(|instance| (instance.service, &instance.process));
        let processes = services.chain(self.nats.process().map(|process| ("nats", &*process)));
        let costs = processes.filter_map(|(name, process)| {
            Some(format!("{name} {:.1} s {:.0} MiB", usage::cpu_seconds(process)?, usage::peak_mebibytes(process)?))
        });
        costs.collect::<Vec<_>>().join(", ")
    }

    /// Runs `lockstep bench` with these arguments, which fails unless the counts add up.
    pub(crate) fn load(&mut self, label: &str, arguments: &str) -> anyhow::Result<Load> {
        let urls: Vec<String> = self.running.iter().map(Instance::url).collect();
        let mut bench = self.options.lockstep("bench");
        bench.args(arguments.split(' ')).args(["--json", "--url", &urls.join(",")]);
        machine::settle();
        let finished = usage::succeed(&mut bench)?;
        let load: Load = serde_json::from_str(&finished.stdout)?;
        let Latency { mean, p50, p99, p999 } = load.latency_ms;
        let (rate, costs) = (number(load.per_second), format!("{}, load {:.1} s", self.costs(), finished.cpu_seconds));
        eprintln!("{label}: {rate}/s; ms: mean {mean}, p50 {p50}, p99 {p99}, p99.9 {p999}; {costs}");
        Ok(load)
    }
}
