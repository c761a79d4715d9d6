//! The baseline for orders: PostgreSQL's own two-phase commit, driven by pgbench.
//!
//! An order takes a unit in each of two prepared transactions, stores its decision, and commits both. The baseline
//! gets every advantage: a Unix socket, a pool for each client, and no HTTP, broker, journal or recovery.

use std::process::Command;

use anyhow::{Context, ensure};
use inlockstep_sandbox::PostgresServer;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_postgres::NoTls;

use crate::table::number;
use crate::{machine, usage};

const PARTICIPANTS: [&str; 2] = ["store", "delivery"];
/// Durability keeps its defaults. The socket goes in the data folder.
const SETTINGS: &str = "shared_buffers = 512MB\nmax_prepared_transactions = 512\nunix_socket_directories = '.'";
/// Units to stock for each second of a run. A run that uses them up fails its check.
const TOP_RATE: u64 = 20_000;

pub(crate) struct Outcome {
    pub(crate) per_second: f64,
    pub(crate) mean_ms: f64,
}

pub(crate) fn start_server() -> anyhow::Result<PostgresServer> {
    Ok(PostgresServer::start_with(SETTINGS)?)
}

/// Gives the new database's URL over the Unix socket.
pub(crate) fn create_database(server: &PostgresServer, name: &str) -> anyhow::Result<String> {
    let folder = server.data().display().to_string();
    let host = format!("@{}:", utf8_percent_encode(&folder, NON_ALPHANUMERIC));
    Ok(server.create_database(name)?.replace(&format!("@{}:", server.address().ip()), &host))
}

fn schema(clients: u32, units: u64) -> String {
    let stock = PARTICIPANTS.map(|table| {
        format!(
            "CREATE TABLE {table} (unit integer NOT NULL, pool integer NOT NULL, taken_by bigint);
             INSERT INTO {table} SELECT n, n % {clients} FROM generate_series(1, {units}) AS n;
             ALTER TABLE {table} ADD PRIMARY KEY (unit);
             CREATE INDEX {table}_free ON {table} (pool, unit) WHERE taken_by IS NULL;"
        )
    });
    stock.concat() + "CREATE TABLE decisions (order_id bigint PRIMARY KEY, decision text NOT NULL);"
}

/// Five round trips and five synced records. `\;` makes pgbench send statements together.
fn script() -> String {
    let prepare = PARTICIPANTS.map(|table| {
        format!(
            "BEGIN \\; UPDATE {table} SET taken_by = :id WHERE unit = (
                 SELECT unit FROM {table} WHERE pool = :client_id AND taken_by IS NULL ORDER BY unit LIMIT 1
             ) \\; PREPARE TRANSACTION '{table} :id';\n"
        )
    });
    let commit = PARTICIPANTS.map(|table| format!("COMMIT PREPARED '{table} :id';\n"));
    let decide = "INSERT INTO decisions VALUES (:id, 'commit');\n";
    format!("\\set id random(1, 1 << 62)\n{}{decide}{}", prepare.concat(), commit.concat())
}

pub(crate) async fn run(clients: u32, seconds: u32) -> anyhow::Result<Outcome> {
    let server = start_server()?;
    let url = create_database(&server, "baseline")?;
    let (database, connection) = tokio_postgres::connect(&url, NoTls).await?;
    tokio::spawn(connection);
    for step in [&schema(clients, u64::from(seconds) * TOP_RATE), "VACUUM ANALYZE", "CHECKPOINT"] {
        database.batch_execute(step).await?;
    }

    let mut pgbench = Command::new("pgbench");
    pgbench.args(["--no-vacuum", "--client", &clients.to_string(), "--time", &seconds.to_string()]);
    pgbench.arg("--file").arg(server.install("order.sql", script().as_bytes())?);
    // A variable keeps the password out of the process list.
    pgbench.env("PGDATABASE", &url);
    machine::settle();
    let report = usage::succeed(&mut pgbench).context("pgbench")?.stdout;
    let read = |label: &str| -> anyhow::Result<f64> {
        let rest = report.lines().find_map(|line| line.strip_prefix(label));
        let word = rest.and_then(|rest| rest.split_whitespace().next());
        Ok(word.with_context(|| format!("pgbench printed no `{label}` in:\n{report}"))?.parse()?)
    };

    let orders = read("number of transactions actually processed:")? as i64;
    for table in PARTICIPANTS {
        let sql = format!("SELECT count(*) FROM {table} JOIN decisions ON order_id = taken_by");
        let served: i64 = database.query_one(&sql, &[]).await?.get(0);
        ensure!(served == orders, "the baseline made {orders} orders, and {served} got a unit at {table}");
    }
    let outcome = Outcome { per_second: read("tps =")?, mean_ms: read("latency average =")? };
    eprintln!("two-phase commit, clients {clients}: {}/s; ms: mean {}", number(outcome.per_second), outcome.mean_ms);
    Ok(outcome)
}
