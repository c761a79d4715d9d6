//! PostgreSQL as people run it: its URLs beside `psql`, its certificates, standbys, poolers and settings.

mod certificates;
mod durability;
mod pooler;
mod queries;
mod starting;
mod urls;

use std::env;
use std::process::Command;

use serde_json::json;

use crate::harness::{Database, Deployment, Store, run, ticket};

const OWNER: &str = "services.tickets.owns = ['tickets']";

fn with_own_server() -> Deployment {
    Deployment::new(Store::OwnPostgres, OWNER)
}

fn store(url: &str) -> String {
    format!("services.tickets.store = '{url}'")
}

/// The database that holds no store.
fn admin(deployment: &Deployment) -> Database {
    Database::Postgres(deployment.postgres_server().url("postgres"))
}

/// Changes a setting without a restart.
async fn reload_with(deployment: &Deployment, setting: &str, value: &str) {
    deployment.postgres_server().configure(&format!("{setting} = '{value}'")).unwrap();
    admin(deployment).execute("SELECT pg_reload_conf()").await;
    let query = format!("SELECT (current_setting('{setting}') = '{value}')::int");
    crate::harness::until("the server has reloaded", async || admin(deployment).number(&query).await == 1).await;
}

/// Restarts the server with these rules in place of its `pg_hba.conf`. [`admin`] is always admitted.
fn admit(deployment: &mut Deployment, rules: &str) {
    let rules = format!("host postgres all 127.0.0.1/32 trust\n{rules}\n");
    deployment.postgres_server().install("data/pg_hba.conf", rules.as_bytes()).unwrap();
    deployment.own_postgres().restart().unwrap();
}

/// What `psql` prints for a query, or its error. Files are looked for where Lockstep's configuration has them.
async fn psql(deployment: &Deployment, url: &str, query: &str) -> Result<String, String> {
    let mut psql = Command::new("psql");
    psql.env_clear().env("PATH", env::var_os("PATH").unwrap()).env("HOME", deployment.folder());
    psql.current_dir(deployment.folder()).args(["--no-psqlrc", "--no-password", "-At", "--command", query, url]);
    let finished = run(&mut psql).await;
    if finished.code == Some(0) { Ok(finished.stdout.trim().to_owned()) } else { Err(finished.stderr) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Expect {
    Encrypted,
    Plain,
    /// With these words in Lockstep's log.
    Refused(&'static str),
}

/// Tries URLs with `psql` and with Lockstep, and collects each one on which Lockstep does otherwise.
#[derive(Default)]
struct SideBySide {
    tried: usize,
    differences: Vec<String>,
}

impl SideBySide {
    async fn try_url(&mut self, deployment: &Deployment, url: &str, expected: Expect) {
        self.tried += 1;
        let name = format!("case{}", self.tried);
        let url = format!("{url}{}application_name={name}", if url.contains('?') { '&' } else { '?' });
        let by_psql = psql(deployment, &url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()").await;
        match (expected, by_psql.as_deref()) {
            (Expect::Encrypted, Ok("t")) | (Expect::Plain, Ok("f")) | (Expect::Refused(_), Err(_)) => {}
            _ => panic!("psql gives {by_psql:?} for {url}, and the test expects {expected:?}"),
        }

        let mut instance = deployment.instance(&[], &store(&url));
        instance.launch();
        let found = match (instance.listening().await, expected) {
            (Err(_), Expect::Refused(cause)) if instance.log().contains(cause) => return,
            (Err(_), _) => instance.log(),
            (Ok(()), _) => {
                let status = instance.put(&ticket(&name), json!(1)).await.status;
                let encrypted = format!(
                    "SELECT min(ssl::int) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
                     WHERE application_name = '{name}'"
                );
                match (status, admin(deployment).number(&encrypted).await, expected) {
                    (201, 1, Expect::Encrypted) | (201, 0, Expect::Plain) => return,
                    (status, encrypted, _) => format!("a write got {status}, with ssl = {encrypted}"),
                }
            }
        };
        self.differences.push(format!("{url}: expected {expected:?}, but: {}", found.trim()));
    }

    #[track_caller]
    fn expect_agreement(self) {
        let Self { tried, differences } = self;
        assert!(differences.is_empty(), "{} of {tried} differ:\n{}", differences.len(), differences.join("\n"));
    }
}
