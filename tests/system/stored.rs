//! What a release stored opens whole, answers as it did, and finishes its work.
//!
//! `tests/stored/write.py` has a release write `tests/stored/SCHEMA`, and describes those files.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::time::UNIX_EPOCH;

use axum::{Json, Router};
use itertools::Itertools;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::faults::Clock;
use crate::harness::*;
use crate::on_both_stores;

on_both_stores!(
    stores_of_schema_1_open_whole_and_finish_their_work,
    stores_of_schema_2_open_whole_and_finish_their_work,
    a_store_that_is_not_migrated_serves_a_recovery_and_no_audit
);

const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];
const DAY: i64 = 86_400;

async fn stores_of_schema_1_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(1, store).opens_whole_and_finishes_its_work(Kept::Store).await;
}

async fn stores_of_schema_2_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(2, store).opens_whole_and_finishes_its_work(Kept::Store).await;
}

async fn a_store_that_is_not_migrated_serves_a_recovery_and_no_audit(store: Store) {
    let (fixture, deployment) = (Fixture::of(2, store), Deployment::new(store, RESERVATION));
    for service in ["orders", "store", "delivery"] {
        fixture.load(&deployment, service).await;
    }
    let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
    assert!(audit.code == Some(2) && audit.stderr.contains("an earlier release's schema"), "{audit:?}");

    let delivery = deployment.database("delivery");
    let assigned = "SELECT count(*) FROM holds WHERE state = 'assigned'";
    assert!(delivery.number(assigned).await > 0);
    delivery.erase().await;
    deployment.recover(&["--restored", "delivery"]).await;
    assert!(delivery.number(assigned).await > 0);
    deployment.database("orders").expect_number("SELECT schema_version FROM lockstep", 2).await;
}

#[derive(Clone, Copy)]
pub enum Kept {
    Store,
    Backup,
}

pub struct Fixture {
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
    pub fn of(schema: u32, store: Store) -> Self {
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

    pub async fn opens_whole_and_finishes_its_work(&self, kept: Kept) {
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
        let mut files = ["db", "sql", "dump"].iter().map(|kind| format!("{service}.{kind}"));
        let file = files.find(|file| backups.join(format!("{file}.gz")).exists()).expect("the service has a backup");
        fs::copy(backups.join(format!("{file}.gz")), deployment.folder().join(format!("{file}.gz"))).unwrap();
        succeed(Command::new("gunzip").arg(deployment.folder().join(format!("{file}.gz")))).await;
        if file.ends_with(".dump") {
            let mut restore = Command::new("pg_restore");
            succeed(restore.args(["--dbname", &database.url()]).arg(deployment.folder().join(file))).await;
        } else {
            deployment.restore(service, deployment.folder()).await;
        }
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
        let mut has_undone = false;
        for mut exchange in self.lines::<Exchange>("afterwards.jsonl") {
            // The release left a burger assigned to the contradicted order that is resolved as aborted. It is now returned.
            has_undone |= exchange.path.starts_with("/v1/orders/contradicted/resolve");
            if has_undone && exchange.path == "/v1/stock/store" {
                let burgers = &mut exchange.answer["items"][0];
                for (count, change) in [("free", 1), ("assigned", -1)] {
                    burgers[count] = (burgers[count].as_i64().unwrap() + change).into();
                }
            }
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
        // A line now shows what was returned as removed.
        (now, released) if now["lines"] != as_granted(&now["lines"]) => {
            let mut granted = now.clone();
            granted["lines"] = as_granted(&now["lines"]);
            difference(&granted, released)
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

#[tokio::test]
async fn a_released_migration_is_never_edited() {
    let mut check = Command::new("sha256sum");
    check.arg("--check").arg(checkout("tests/stored/migrations.sha256"));
    succeed(check.current_dir(checkout("impl/runtime/src/store"))).await;
}
