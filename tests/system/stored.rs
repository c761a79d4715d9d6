//! What a release stored opens whole, answers as it did, and finishes its work.
//!
//! `tests/stored/write.py` has a release write `tests/stored/SCHEMA`, and describes those files.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::UNIX_EPOCH;

use axum::{Json, Router};
use inlockstep_protocol::replication::Fingerprint;
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::faults::Clock;
use crate::harness::*;
use crate::on_both_stores;

on_both_stores!(
    schema_1_opens_whole_and_its_unfinished_work_goes_on,
    stores_of_schema_2_open_whole_and_finish_their_work,
    backups_of_schema_2_open_whole_and_finish_their_work,
);

const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];
const DAY: i64 = 86_400;

async fn stores_of_schema_2_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(2, store).opens_whole_and_finishes_its_work(Kept::Store).await;
}

async fn backups_of_schema_2_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(2, store).opens_whole_and_finishes_its_work(Kept::Backup).await;
}

#[derive(Clone, Copy)]
enum Kept {
    Store,
    Backup,
}

struct Fixture {
    store: Store,
    folder: PathBuf,
}

/// A request, and the release's answer.
#[derive(Deserialize)]
struct Exchange {
    method: String,
    path: String,
    body: Value,
    status: u16,
    answer: Value,
}

/// An entry of a feed, and the release's cursor after it.
#[derive(Deserialize)]
struct Change {
    service: String,
    change: Value,
    cursor: String,
}

impl Fixture {
    fn of(schema: u32, store: Store) -> Self {
        let database = if store == Store::Sqlite { "sqlite" } else { "postgres" };
        Self { store, folder: checkout(&format!("tests/stored/{schema}/{database}")) }
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.folder.join(file)).unwrap()
    }

    fn lines<T: DeserializeOwned>(&self, file: &str) -> Vec<T> {
        let lines: Vec<T> = self.text(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(!lines.is_empty(), "{file} is empty");
        lines
    }

    async fn opens_whole_and_finishes_its_work(&self, kept: Kept) {
        let mut configuration = self.text("lockstep.toml");
        if configuration.contains("payment") {
            configuration += &format!("services.payment.url = '{}'", start_payment().await);
        }
        let mut deployment = Deployment::new(self.store, &configuration);
        for service in SERVICES {
            match kept {
                Kept::Store => self.load(&deployment, service).await,
                Kept::Backup => self.restore(&deployment, service).await,
            }
        }

        // Without NATS, and at the time of the writing, the unfinished work stands still.
        deployment.nats().kill();
        let mut all = deployment.instance(&[], "");
        let clock = Clock::of(&mut all);
        let now = UNIX_EPOCH.elapsed().unwrap().as_secs().cast_signed();
        let offset = self.text("written").trim().parse::<i64>().unwrap() - now;
        clock.set_offset(offset);
        all.restart().await;
        self.gives_the_same_answers(&all).await;
        self.reads_on_from_each_cursor(&all).await;
        assert!(all.stop().await.success());

        deployment.nats().restart().unwrap();
        let broker = Broker::ticketing(deployment.nats_client().await).await;
        // A later version of this key is parked.
        broker.send("ticket:updated", r#"{"id": "CZQ", "version": 2}"#).await;
        clock.set_offset(offset + DAY);
        all.restart().await;
        self.finishes_its_work(&all).await;
        assert!(all.stop().await.success());
        deployment.assert_sound().await;
    }

    async fn load(&self, deployment: &Deployment, service: &str) {
        let (database, script) = (deployment.database(service), format!("store/{service}.sql"));
        match database {
            Database::Sqlite(_) => {
                database.execute(&format!("PRAGMA journal_mode = WAL; {}", self.text(&script))).await
            }
            Database::Postgres(url) => {
                succeed(
                    Command::new("psql").args([url, "--set=ON_ERROR_STOP=1", "--file"]).arg(self.folder.join(script)),
                )
                .await;
            }
        }
    }

    async fn restore(&self, deployment: &Deployment, service: &str) {
        let (database, backups) = (deployment.database(service), self.folder.join("backup"));
        let mut files = ["db", "sql"].iter().map(|kind| format!("{service}.{kind}"));
        let file = files.find(|file| backups.join(format!("{file}.gz")).exists()).expect("the service has a backup");
        fs::copy(backups.join(format!("{file}.gz")), deployment.folder().join(format!("{file}.gz"))).unwrap();
        succeed(Command::new("gunzip").arg(deployment.folder().join(format!("{file}.gz")))).await;
        deployment.restore(service, deployment.folder()).await;
        // Lockstep's backup lacks the application's tables.
        if service == "tickets" && backups.join("application.sql").exists() {
            database.execute(&self.text("backup/application.sql")).await;
        }
    }

    async fn gives_the_same_answers(&self, api: &Api) {
        let mut differences = Vec::new();
        for exchange in self.lines::<Exchange>("answers.jsonl") {
            differences.extend(exchange.repeat(api).await.err());
        }
        assert!(differences.is_empty(), "{} answers differ:\n{}", differences.len(), differences.join("\n"));
    }

    async fn reads_on_from_each_cursor(&self, api: &Api) {
        let feeds = self.lines::<Change>("feeds.jsonl").into_iter().into_group_map_by(|entry| entry.service.clone());
        for (service, feed) in feeds {
            let cursors = feed.iter().map(|entry| format!("&after={}", entry.cursor));
            for (read, after) in [String::new()].into_iter().chain(cursors).enumerate() {
                // From the start it reads the whole feed, and from a cursor enough to see where it is.
                let rest = &feed[read..if read == 0 { feed.len() } else { feed.len().min(read + 2) }];
                let path = format!("/v1/changes/{service}?limit={}{after}", rest.len().max(1));
                let found = api.get(&path).await.expect(200)["items"].take();
                // What a capture had queued follows by now.
                if rest.is_empty() && found[0]["collection"] == "shows" {
                    continue;
                }
                let released = rest.iter().map(|entry| entry.change.clone()).collect();
                assert_eq!(difference(&found, &released), None, "{path} has changed");
            }
        }
    }

    async fn finishes_its_work(&self, api: &Api) {
        for exchange in self.lines::<Exchange>("afterwards.jsonl") {
            if exchange.method == "GET" {
                eventually("the work is done", async || exchange.repeat(api).await).await;
            } else {
                assert_eq!(exchange.repeat(api).await, Ok(()));
            }
        }
    }
}

impl Exchange {
    async fn repeat(&self, api: &Api) -> Result<(), String> {
        let Self { method, path, body, status, answer } = self;
        let request = api.request(method.parse().unwrap(), path);
        let reply = Reply::to(if body.is_null() { request } else { request.json(body) }).await.unwrap();
        if reply.status != *status {
            return Err(format!("{method} {path} has changed from {status} to {}: {}", reply.status, reply.text));
        }
        difference(&reply.json, answer).map_or(Ok(()), |place| Err(format!("{method} {path} has changed at {place}")))
    }
}

/// The first place where `now` does not say what `released` said. An object may have gained members.
fn difference(now: &Value, released: &Value) -> Option<String> {
    let as_set = |names: &Value| names.as_array().into_iter().flatten().map(Value::to_string).sorted().collect_vec();
    match (now, released) {
        // The participants that a return waits for are in no promised sequence.
        (now, released) if released["return"] == "returning" && now["waits_for"] != released["waits_for"] => {
            let mut reordered = released.clone();
            reordered["waits_for"] = now["waits_for"].clone();
            let is_same = as_set(&now["waits_for"]) == as_set(&released["waits_for"]);
            if is_same { difference(now, &reordered) } else { Some(".waits_for".to_owned()) }
        }
        (Value::Object(now), Value::Object(released)) => released.iter().find_map(|(name, released)| {
            let inner = now.get(name).map_or(Some(": it is missing".to_owned()), |now| difference(now, released))?;
            Some(format!(".{name}{inner}"))
        }),
        (Value::Array(now), Value::Array(released)) if now.len() == released.len() => {
            (0..now.len()).find_map(|index| Some(format!("[{index}]{}", difference(&now[index], &released[index])?)))
        }
        _ => (now != released).then(|| format!(": it was {released}, and is {now}")),
    }
}

async fn succeed(command: &mut Command) {
    let finished = run(command).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

/// A participant over HTTP that has voted on every stored order, and carries out each decision. Gives its URL.
async fn start_payment() -> String {
    let answer = async |Json(request): Json<Value>| {
        let done = match request["type"].as_str() {
            Some("commit") => "committed",
            Some("abort") => "aborted",
            Some("return") => "returned",
            _ => "no",
        };
        Json(json!({"v": 1, "order": request["order"], "type": done}))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, Router::new().fallback(answer)).await });
    url
}

const SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/sqlite/migrations/1.sql");
const POSTGRES_SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/postgres/migrations/1.sql");
const IDENTITY: &str = "CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);";

#[test]
fn a_released_migration_is_never_edited() {
    assert_eq!(Fingerprint::of(SCHEMA_1.as_bytes()), Fingerprint(7039694255963657136));
    assert_eq!(words(POSTGRES_SCHEMA_1), words(&as_released_for_postgres(SCHEMA_1)));
}

/// The first release made PostgreSQL's tables from SQLite's text.
fn as_released_for_postgres(script: &str) -> String {
    script
        .replace("INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
        .replace(" TEXT", " TEXT COLLATE \"C\"")
        .replace(" BLOB", " BYTEA")
        .replace(" WITHOUT ROWID", "")
}

fn words(script: &str) -> Vec<&str> {
    script.lines().filter(|line| !line.starts_with("--")).flat_map(str::split_whitespace).collect()
}

async fn load_schema_1(database: &Database, service: &str) {
    let rows = fs::read_to_string(format!("{}/tests/stored/1/{service}.sql", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut script = format!("{IDENTITY}{SCHEMA_1}{rows}");
    if matches!(database, Database::Postgres(_)) {
        script = as_released_for_postgres(&script).replace(",X'", r",'\x");
    }
    database.execute(&script).await;
}

async fn in_schema_1(store: Store) -> Deployment {
    let mut deployment = Deployment::example(store);
    deployment.configure(FOLLOWER);
    for service in ["tickets", "orders", "store", "delivery"] {
        load_schema_1(deployment.database(service), service).await;
    }
    deployment
}

async fn schema_1_opens_whole_and_its_unfinished_work_goes_on(store: Store) {
    let deployment = in_schema_1(store).await;
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut all = deployment.start_all().await;

    // Version 3 was still in the outbox, version 2 of the followed key was parked, and one order was held.
    all.expect_prices("CZQ", [10, 50, 100]).await;
    broker.send("ticket:updated", r#"{"id": "CZQ", "version": 1}"#).await;
    assert_eq!(versions(&all.history_of("/v1/replicas/orders/legacy/CZQ", 3).await), [0, 1, 2]);
    assert_eq!(all.order_in("waiting", "aborted").await["reason"]["code"], "expired");

    assert_eq!(all.history_of(&replica("été"), 2).await[1]["deleted"], true);
    assert_eq!(texts(&all.list("/v1/dead-letters/orders").await, "payload"), ["not JSON"]);
    let paid = all.order_in("paid", "committed").await;
    assert_eq!([&paid["metadata"], &paid["lines"][0]["units"]], [&json!({"table": 7}), &json!(["p2"])]);
    assert_eq!(paid["lines"][0]["quote"]["value"], json!({"price": 50}));
    for (order, reason) in [("greedy", "sold-out"), ("early", "cancelled")] {
        assert_eq!(all.order_in(order, "aborted").await["reason"]["code"], reason);
    }
    for (order, outcomes) in [("paid", ["held", "assigned"]), ("waiting", ["held", "released"])] {
        assert_eq!(texts(&all.list(&format!("/v1/holds/store/{order}/history")).await, "outcome"), outcomes);
    }
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[2, 0, 1], [2, 0, 0]]);

    assert_eq!(all.set_prices("CZQ", [200]).await, 4);
    all.place("new", meal()).await;
    all.order_in("new", "committed").await;
    all.stop().await;
    deployment.assert_sound().await;
}
