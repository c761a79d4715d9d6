//! A configuration, the servers that it names, and the processes that run it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use inlockstep_sandbox::{NatsServer, PostgresServer, Scratch};
use toml::{Table, Value};

use super::database::{POSTGRES_SETTINGS, SHARED_POSTGRES};
use super::{Database, Instance, Link, Store};

/// The manual's example.
pub const EXAMPLE: &str = r#"
    services.tickets.owns = ["tickets"]
    services.orders = { replicates = ["tickets"], coordinates = ["store", "delivery"] }
    services.store.participant = true
    services.delivery.participant = true
"#;

pub const REPLICATION: &str = r#"
    services.tickets.owns = ["tickets"]
    services.orders.replicates = ["tickets"]
"#;

pub const RESERVATION: &str = r#"
    services.orders.coordinates = ["store", "delivery"]
    services.store.participant = true
    services.delivery.participant = true
"#;

/// A replica of another program's events.
pub const FOLLOWER: &str = r#"
    [[services.orders.follows]]
    collection = "legacy"
    stream = "TICKETING"
    subjects = ["ticket:created", "ticket:updated"]
    key = "id"
    version = "version"
    first_version = 0
"#;

/// For tests of the stream, in which repair would hide a lost event.
pub const NO_REPAIR: &str = "timing.repair_every = '1h'";

pub const DEFAULT_TIMING: &str = r#"timing = { ack_wait = "30s", hold_timer = "10s", repair_every = "10s" }"#;

/// Short, so that a test of recovery does not sit out the defaults. An order's deadline is long for the opposite reason.
const TIMING: &str = r#"timing = { ack_wait = "2s", hold_timer = "1s", repair_every = "1s", order_deadline = "10m" }"#;

const LOG_LINES_SHOWN: usize = 40;

fn unique_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// When a test fails, this prints the end of each instance's log.
pub struct Deployment {
    configuration: Table,
    store: Store,
    databases: BTreeMap<String, Database>,
    nats: Option<NatsServer>,
    postgres: Option<PostgresServer>,
    folder: Scratch,
}

impl Deployment {
    pub fn example(store: Store) -> Self {
        Self::new(store, EXAMPLE)
    }

    /// Gives each service of `configuration` a database, and starts a nats-server unless `nats.url` is set.
    pub fn new(store: Store, configuration: &str) -> Self {
        let postgres = (store == Store::OwnPostgres).then(|| PostgresServer::start_with(POSTGRES_SETTINGS).unwrap());
        let (folder, databases) = (Scratch::new("test").unwrap(), BTreeMap::new());
        let mut deployment = Self { configuration: Table::new(), store, databases, nats: None, postgres, folder };
        deployment.configure(TIMING);
        deployment.configure(configuration);
        if deployment.configuration.get("nats").and_then(|nats| nats.get("url")).is_none() {
            deployment.use_nats(NatsServer::start().unwrap());
        }
        deployment
    }

    pub fn use_nats(&mut self, server: NatsServer) {
        self.configure(&format!("nats.url = '{}'", server.url()));
        self.nats = Some(server);
    }

    /// Lays this TOML over the configuration, for instances that are made from now on.
    pub fn configure(&mut self, changes: &str) {
        overlay(&mut self.configuration, changes.parse().unwrap());
        let services = self.configuration.get("services").and_then(Value::as_table).cloned().unwrap_or_default();
        for (name, service) in services {
            if ["store", "external", "url"].iter().all(|key| service.get(key).is_none()) {
                let database = self.new_database();
                let store = format!("services.{name}.store = '{}'", database.url());
                overlay(&mut self.configuration, store.parse().unwrap());
                self.databases.insert(name, database);
            }
        }
    }

    pub fn new_database(&self) -> Database {
        let name = format!("store{}", unique_number());
        match self.store {
            Store::Sqlite => Database::Sqlite(self.folder().join(format!("{name}.db"))),
            Store::Postgres | Store::OwnPostgres => {
                Database::Postgres(self.postgres_server().create_database(&name).unwrap())
            }
        }
    }

    pub fn database(&self, service: &str) -> &Database {
        &self.databases[service]
    }

    pub fn nats(&mut self) -> &mut NatsServer {
        self.nats.as_mut().expect("the configuration names its own NATS")
    }

    pub fn nats_url(&self) -> &str {
        self.configuration["nats"]["url"].as_str().unwrap()
    }

    pub async fn nats_client(&self) -> async_nats::Client {
        async_nats::connect(self.nats_url().split(',').collect::<Vec<_>>()).await.unwrap()
    }

    pub fn postgres_server(&self) -> &PostgresServer {
        self.postgres.as_ref().unwrap_or_else(|| &SHARED_POSTGRES)
    }

    pub fn own_postgres(&mut self) -> &mut PostgresServer {
        self.postgres.as_mut().expect("only Store::OwnPostgres may be disturbed")
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Writes the configuration as it now stands, with `changes` laid over it, to a new file.
    pub fn file(&self, changes: &str) -> PathBuf {
        let mut configuration = self.configuration.clone();
        overlay(&mut configuration, changes.parse().unwrap());
        let path = self.folder().join(format!("lockstep{}.toml", unique_number()));
        fs::write(&path, configuration.to_string()).unwrap();
        path
    }

    /// An instance of `services`, or of all if that is empty, not yet launched. It alone sees `changes`.
    pub fn instance(&self, services: &[&str], changes: &str) -> Instance {
        let name = if services.is_empty() { "all".to_owned() } else { services.join("+") };
        let mut instance = Instance::new(self.folder().join(format!("{name}-{}", unique_number())));
        instance.command.arg("--config").arg(self.file(changes));
        for service in services {
            instance.command.args(["--service", service]);
        }
        instance
    }

    /// A link to NATS, and the changes that send an instance through it.
    pub fn nats_link(&self) -> (Link, String) {
        let link = Link::to(self.nats.as_ref().unwrap().address());
        let changes = format!("nats.url = '{}'\n", link.reroute(self.nats_url()));
        (link, changes)
    }

    /// The same for a service's PostgreSQL database.
    pub fn store_link(&self, service: &str) -> (Link, String) {
        let link = Link::to(self.postgres_server().address());
        let changes = format!("services.{service}.store = '{}'\n", link.reroute(&self.database(service).url()));
        (link, changes)
    }

    pub async fn start_with(&self, services: &[&str], changes: &str) -> Instance {
        let mut instance = self.instance(services, changes);
        instance.restart().await;
        instance
    }

    pub async fn start(&self, service: &str) -> Instance {
        self.start_with(&[service], "").await
    }

    /// Every service in one process.
    pub async fn start_all(&self) -> Instance {
        self.start_with(&[], "").await
    }
}

fn overlay(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(table)), Value::Table(changes)) => overlay(table, changes),
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

impl Drop for Deployment {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            return;
        }
        let files = fs::read_dir(self.folder()).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut logs: Vec<PathBuf> = files.filter(|path| path.extension().is_some_and(|end| end == "log")).collect();
        logs.sort();
        for path in logs {
            let log = fs::read_to_string(&path).unwrap_or_default();
            let lines: Vec<&str> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
            eprintln!("---- {} ----\n{tail}", path.file_name().unwrap_or_default().display());
        }
    }
}
