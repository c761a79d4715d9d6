//! NATS or a store is down, the disk is full, the load is too much, or the process is told to stop.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::harness::{
    AGENTS, Api, BURGERS, Broker, DEFAULT_TIMING, Deployment, FOLLOWER, Instance, NO_REPAIR, PATIENCE, REPLICATION,
    Reply, Store, all_or_nothing, meal, meal_with, ticket, until,
};
use crate::on_both_stores;

on_both_stores!(a_full_disk_refuses_everything_and_leaves_nothing_half_done);

async fn readiness(api: &Api, query: &str, status: u16) {
    let path = format!("/readyz{query}");
    until(&format!("{path} is {status}"), async || api.get(&path).await.status == status).await;
}

#[track_caller]
fn expect_to_try_later(reply: &Reply) {
    assert!(matches!(reply.status, 429 | 503), "{} {}", reply.status, reply.text);
    assert!(reply.header("retry-after").is_some() && reply.json["code"].is_string(), "{reply:?}");
}

#[tokio::test]
async fn everything_recovers_when_nats_comes_back_empty() {
    nats_wipe().await;
}

/// Returns the time from the return of NATS until every version was applied and every order had settled.
pub async fn nats_wipe() -> Duration {
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.configure(DEFAULT_TIMING);
    let (link, through_link) = deployment.nats_link();
    let (tickets, store) = (deployment.start("tickets").await, deployment.start("store").await);
    let orders = deployment.start_with(&["orders"], &through_link).await;
    let delivery = deployment.start_with(&["delivery"], &through_link).await;
    store.stock(BURGERS, 20).await;
    delivery.stock(AGENTS, 15).await;
    tickets.write_tickets(20, 1).await;
    orders.expect_tickets(20, 1).await;

    // Reserves get out and are held, but no answer and no event comes in.
    link.deafen();
    join_all((0..20).map(async |n| tickets.set_prices(&format!("k{n}"), 2..=5).await)).await;
    join_all((0..20).map(async |n| orders.place(&format!("o{n}"), meal_for_an_hour()).await)).await;
    Broker::of(&deployment).await.published(100).await;
    until("every order holds a burger", async || store.counts(BURGERS).await == [0, 20, 0]).await;
    deployment.nats().wipe().unwrap();
    link.cut();
    link.heal();

    deployment.nats().restart().unwrap();
    let returned = Instant::now();
    orders.expect_tickets(20, 5).await;
    assert_eq!(all_or_nothing(&orders, &store, &delivery).await.len(), 15);
    let recovered_after = returned.elapsed();

    tickets.set_prices("new", [1]).await;
    Broker::of(&deployment).await.drained(1).await;
    recovered_after
}

fn meal_for_an_hour() -> serde_json::Value {
    meal_with(json!({"ttl": "1h"}))
}

#[tokio::test]
async fn without_nats_writes_and_orders_are_accepted_and_finish_later() {
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.configure(NO_REPAIR);
    let tickets = deployment.start("tickets").await;
    let participants = deployment.start_with(&["store", "delivery"], "").await;
    readiness(&tickets, "?require=nats", 200).await;
    deployment.nats().kill();

    // One instance has lost NATS, and the other has never had it.
    let orders = deployment.start("orders").await;
    for instance in [&tickets, &orders] {
        readiness(instance, "?require=nats", 503).await;
        instance.get("/readyz").await.expect(200);
    }
    participants.stock(BURGERS, 1).await;
    participants.stock(AGENTS, 1).await;
    tickets.set_prices("CZQ", [10, 50, 100]).await;
    assert_eq!(orders.put("/v1/orders/early?wait=0.1", meal()).await.expect(202)["state"], "reserving");

    deployment.nats().restart().unwrap();
    Broker::of(&deployment).await.drained(3).await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;
    assert_eq!(all_or_nothing(&orders, &participants, &participants).await, ["early"]);
}

#[tokio::test]
async fn without_postgres_requests_are_refused_and_events_wait() {
    let mut deployment = Deployment::new(Store::OwnPostgres, REPLICATION);
    deployment.configure(FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let all = deployment.start_all().await;
    all.set_prices("CZQ", [10]).await;

    deployment.own_postgres().kill();
    broker.send("ticket:created", r#"{"id": "A", "version": 0}"#).await;
    expect_to_try_later(&all.put(&ticket("CZQ"), json!({"price": 11})).await);
    expect_to_try_later(&all.get(&ticket("CZQ")).await);
    readiness(&all, "", 503).await;
    all.get("/healthz").await.expect(200);

    deployment.own_postgres().restart().unwrap();
    readiness(&all, "", 200).await;
    all.history_of("/v1/replicas/orders/legacy/A", 1).await;
    assert_eq!(all.set_prices("CZQ", [50]).await, 2);
    all.expect_prices("CZQ", [10, 50]).await;
    assert!(all.list("/v1/dead-letters/orders").await.is_empty());
}

#[tokio::test]
async fn a_store_that_stops_answering_gives_503_and_no_hang() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let (link, through_link) = deployment.store_link("tickets");
    let all = deployment.start_with(&[], &through_link).await;
    all.set_prices("CZQ", [10]).await;

    link.freeze();
    let path = ticket("CZQ");
    let (write, read, ready) = tokio::join!(all.put(&path, json!({"price": 11})), all.get(&path), all.get("/readyz"));
    expect_to_try_later(&write);
    expect_to_try_later(&read);
    ready.expect(503);

    link.cut();
    link.heal();
    readiness(&all, "", 200).await;
    assert_eq!(all.set_prices("CZQ", [50]).await, 2);
}

async fn set_disk_full(deployment: &Deployment, store: Store, instance: &mut Instance, services: &[&str], full: bool) {
    if store == Store::Sqlite {
        return instance.set_disk_full(full);
    }
    for service in services {
        let failure = if full { "RAISE 'No space left on device' USING ERRCODE = 'disk_full';" } else { "" };
        deployment.database(service).before_each_commit(failure).await;
    }
}

async fn a_full_disk_refuses_everything_and_leaves_nothing_half_done(store: Store) {
    const WRITTEN: [&str; 3] = ["tickets", "orders", "store"];
    let deployment = Deployment::example(store);
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    all.set_prices("CZQ", [10]).await;
    Broker::of(&deployment).await.drained(1).await;

    set_disk_full(&deployment, store, &mut all, &WRITTEN, true).await;
    expect_to_try_later(&all.put(&ticket("CZQ"), json!({"price": 11})).await);
    expect_to_try_later(&all.put("/v1/orders/refused", meal()).await);
    expect_to_try_later(&all.post(BURGERS, json!({"units": ["extra"]})).await);
    assert_eq!(all.get(&ticket("CZQ")).await.expect(200)["value"]["price"], 10);

    set_disk_full(&deployment, store, &mut all, &WRITTEN, false).await;
    readiness(&all, "", 200).await;
    assert_eq!(all.set_prices("CZQ", [50]).await, 2);
    all.expect_prices("CZQ", [10, 50]).await;
    all.get("/v1/orders/refused").await.expect(404);
    all.place("served", meal()).await;
    assert_eq!(all_or_nothing(&all, &all, &all).await, ["served"]);
    assert_eq!(all.counts(BURGERS).await, [0, 0, 1]);
}

#[tokio::test]
async fn an_event_that_cannot_be_stored_stays_pending_however_often_it_fails() {
    let mut deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    deployment.configure("timing.ack_wait = '100ms'");
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    orders.set_disk_full(true);
    broker.send("ticket:created", r#"{"id": "CZQ", "version": 0}"#).await;
    broker
        .consumer_when("it has failed five times", |info| {
            info.delivered.consumer_sequence > 5 && info.num_ack_pending == 1
        })
        .await;

    orders.restart().await;
    orders.history_of("/v1/replicas/orders/legacy/CZQ", 1).await;
    assert!(orders.list("/v1/dead-letters/orders").await.is_empty());
}

pub fn peak_memory_mib(instance: &mut Instance) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", instance.process().id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
}

#[tokio::test]
async fn overload_is_refused_in_bounded_memory() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start_with(&["tickets"], "http.max_buffered_bytes = 8388608").await;
    tickets.set_prices("CZQ", [10]).await;
    let before = peak_memory_mib(&mut tickets);

    // Over 200 MB are offered to a store that takes none.
    let lock = deployment.database("tickets").sqlite();
    lock.execute_batch("BEGIN IMMEDIATE").unwrap();
    let body = bytes::Bytes::from(json!("x".repeat(250_000)).to_string());
    let (overloaded, started) = (Cell::new(0), Instant::now());
    let client = async |n: usize| {
        while overloaded.get() < 800 {
            assert!(started.elapsed() < PATIENCE, "only {} were refused for overload", overloaded.get());
            let request = tickets.request(Method::PUT, &ticket(&format!("k{n}"))).body(body.clone());
            // A refusal can close the connection under a client that is still sending.
            let Ok(reply) = Reply::to(request).await else { continue };
            expect_to_try_later(&reply);
            overloaded.update(|count| count + u32::from(reply.json["code"] == "overloaded"));
        }
    };
    join_all((0..80).map(client)).await;
    tickets.get("/healthz").await.expect(200);
    let grown = peak_memory_mib(&mut tickets) - before;
    assert!(grown < 120, "memory grew by {grown} MiB");

    drop(lock);
    readiness(&tickets, "", 200).await;
    assert_eq!(tickets.set_prices("CZQ", [50]).await, 2);
    // The one batch that was waiting for the lock may commit. What queued behind it went when its clients did.
    let stored = tickets.list("/v1/records/tickets").await.len() - 1;
    assert!(stored <= 17, "{stored} writes were stored after their clients had been refused");
}

#[tokio::test]
async fn sigterm_finishes_the_write_in_flight() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    let address = tickets.url.trim_start_matches("http://").to_owned();

    // The go-ahead for the body shows that the request is being served.
    let mut connection = TcpStream::connect(&address).await.unwrap();
    let body = r#"{"price":10}"#;
    let head = format!(
        "PUT {} HTTP/1.1\r\nHost: {address}\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n",
        ticket("CZQ"),
        body.len()
    );
    connection.write_all(head.as_bytes()).await.unwrap();
    let mut go_ahead = [0; 25];
    connection.read_exact(&mut go_ahead).await.unwrap();
    assert_eq!(&go_ahead, b"HTTP/1.1 100 Continue\r\n\r\n");

    tickets.process().terminate().unwrap();
    until("it takes no new connection", async || TcpStream::connect(&address).await.is_err()).await;
    connection.write_all(body.as_bytes()).await.unwrap();
    let mut answer = String::new();
    connection.read_to_string(&mut answer).await.unwrap();
    assert!(answer.starts_with("HTTP/1.1 201"), "{answer}");
    assert!(tickets.ended().await.success());

    deployment.start_all().await.expect_prices("CZQ", [10]).await;
}

#[tokio::test]
async fn sigterm_ends_an_instance_whose_nats_is_down() {
    let mut deployment = Deployment::example(Store::Sqlite);
    let mut all = deployment.start_all().await;
    readiness(&all, "?require=nats", 200).await;
    deployment.nats().kill();
    all.set_prices("CZQ", [10]).await;
    all.place("open", meal()).await;
    assert!(all.stop().await.success());
}

#[tokio::test]
async fn a_locked_table_does_not_use_up_the_connections_of_postgres() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let (tickets, database) = (deployment.start("tickets").await, deployment.database("tickets"));
    let lock = database.postgres().await;
    lock.batch_execute("BEGIN; LOCK TABLE records").await.unwrap();
    expect_to_try_later(&tickets.get(&ticket("CZQ")).await);
    let waiting =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    until("no backend is left waiting", async || database.number(waiting).await == 0).await;
}

#[tokio::test]
async fn a_postgres_database_that_cannot_hold_all_text_is_refused() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let database = deployment.database("tickets");
    database.execute("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0").await;
    let store = format!("services.tickets.store = '{}/latin'", database.url().rsplit_once('/').unwrap().0);
    let (code, log) = deployment.instance(&["tickets"], &store).refusal().await;
    assert!(code == Some(2) && log.contains("encoding is LATIN1"), "{log}");
}
