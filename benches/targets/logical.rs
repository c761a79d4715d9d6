//! The baseline for catching up: PostgreSQL's logical replication, with the same changes, each in its own transaction. Its
//! first copy is the baseline for a snapshot.
//!
//! The subscriber does less than a replica. It keeps no history, and by its default it syncs no commit.

use std::time::{Duration, Instant};

use anyhow::ensure;
use inlockstep_sandbox::PostgresServer;
use itertools::{Itertools, multiunzip};
use tokio_postgres::{Client, NoTls};

use crate::events::History;
use crate::table::number;
use crate::{machine, two_phase};

const SETTINGS: &str = "shared_buffers = 512MB\nunix_socket_directories = '.'\nwal_level = logical\n\
                        max_wal_size = 4GB\nwal_retrieve_retry_interval = 10ms";
const TABLE: &str = r#"CREATE TABLE tickets (key text COLLATE "C" PRIMARY KEY, version bigint, value text)"#;
/// A procedure may commit, so the backlog is written without a round trip for each change.
const WRITER: &str = "CREATE PROCEDURE write(keys text[], versions bigint[], contents text[]) LANGUAGE plpgsql AS $$
    DECLARE change record;
    BEGIN
        FOR change IN SELECT * FROM unnest(keys, versions, contents) AS given(key, version, value) LOOP
            INSERT INTO tickets VALUES (change.key, change.version, change.value)
                ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
            COMMIT;
        END LOOP;
    END $$";
const AT_ONCE: usize = 10_000;
const LOOK_EVERY: Duration = Duration::from_millis(20);
const LIMIT: Duration = Duration::from_secs(600);

/// A publisher whose log has a history that no subscriber has read.
pub(crate) struct Backlog {
    publisher: Client,
    url: String,
    changes: i64,
    last: (String, i64),
    _server: PostgresServer,
}

async fn start(table: &str) -> anyhow::Result<(PostgresServer, String, Client)> {
    let server = PostgresServer::start_with(SETTINGS)?;
    let url = two_phase::create_database(&server, "baseline")?;
    let (client, connection) = tokio_postgres::connect(&url, NoTls).await?;
    tokio::spawn(connection);
    client.batch_execute(table).await?;
    Ok((server, url, client))
}

/// Gives the seconds that a new subscription takes to copy the `table` named `tickets`, once `fill` has run on it.
pub(crate) async fn first_copy(table: &str, fill: &str) -> anyhow::Result<f64> {
    let ((_source, url, publisher), (_target, _, subscriber)) = (start(table).await?, start(table).await?);
    for step in [fill, "CREATE PUBLICATION tickets FOR TABLE tickets", "VACUUM ANALYZE", "CHECKPOINT"] {
        publisher.batch_execute(step).await?;
    }
    machine::settle();
    let started = Instant::now();
    subscriber.batch_execute(&format!("CREATE SUBSCRIPTION tickets CONNECTION '{url}' PUBLICATION tickets")).await?;
    // The copy is one transaction.
    while subscriber
        .query_opt("SELECT 1 FROM pg_subscription_rel WHERE srsubstate NOT IN ('i', 'd')", &[])
        .await?
        .is_none()
    {
        ensure!(started.elapsed() < LIMIT, "logical replication has no copy after {LIMIT:?}");
        tokio::time::sleep(LOOK_EVERY).await;
    }
    let seconds = started.elapsed().as_secs_f64();
    let count =
        async |of: &Client| anyhow::Ok(of.query_one("SELECT count(*) FROM tickets", &[]).await?.get::<_, i64>(0));
    ensure!(count(&subscriber).await? == count(&publisher).await?, "the copy lacks rows");
    eprintln!("logical replication's first copy: {} s", number(seconds));
    Ok(seconds)
}

impl Backlog {
    pub(crate) async fn write(history: &History) -> anyhow::Result<Self> {
        eprintln!("logical replication: writing");
        let (_server, url, publisher) = start(TABLE).await?;
        let slot = "SELECT pg_create_logical_replication_slot('unread', 'pgoutput')";
        for step in [WRITER, "CREATE PUBLICATION tickets FOR TABLE tickets", slot, "SET synchronous_commit = off"] {
            publisher.batch_execute(step).await?;
        }
        let (mut changes, mut last) = (0, Default::default());
        for chunk in &history.changes().map(|(key, version, value)| (key, version as i64, value)).chunks(AT_ONCE) {
            let (keys, versions, values): (Vec<_>, Vec<_>, Vec<_>) = multiunzip(chunk);
            publisher.execute("CALL write($1, $2, $3)", &[&keys, &versions, &values]).await?;
            changes += keys.len() as i64;
            last = (keys[keys.len() - 1].to_owned(), versions[keys.len() - 1]);
        }
        publisher.batch_execute("CHECKPOINT").await?;
        Ok(Self { publisher, url, changes, last, _server })
    }

    /// Gives the changes a second that a new subscriber applies, from when it is enabled.
    pub(crate) async fn apply(&self) -> anyhow::Result<f64> {
        let copy = "SELECT slot_name::text FROM pg_copy_logical_replication_slot('unread', 'run' || left(md5(random()::text), 8))";
        let slot: String = self.publisher.query_one(copy, &[]).await?.get(0);
        let (_server, _, subscriber) = start(TABLE).await?;
        let subscribe = format!(
            "CREATE SUBSCRIPTION tickets CONNECTION '{}' PUBLICATION tickets
             WITH (enabled = false, copy_data = false, create_slot = false, slot_name = '{slot}')",
            self.url
        );
        subscriber.batch_execute(&subscribe).await?;
        machine::settle();
        let started = Instant::now();
        subscriber.batch_execute("ALTER SUBSCRIPTION tickets ENABLE").await?;
        let find = "SELECT 1 FROM tickets WHERE key = $1 AND version = $2";
        while subscriber.query_opt(find, &[&self.last.0, &self.last.1]).await?.is_none() {
            ensure!(started.elapsed() < LIMIT, "logical replication has not caught up after {LIMIT:?}");
            tokio::time::sleep(LOOK_EVERY).await;
        }
        let rate = self.changes as f64 / started.elapsed().as_secs_f64();
        let applied: i64 = subscriber.query_one("SELECT sum(version)::bigint FROM tickets", &[]).await?.get(0);
        ensure!(applied == self.changes, "logical replication has applied {applied} of {} changes", self.changes);
        eprintln!("logical replication: {}/s", number(rate));
        Ok(rate)
    }
}
