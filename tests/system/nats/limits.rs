//! The limits of a server are read, and kept.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{STREAM, api, on_server, value_of};
use crate::harness::{Broker, Deployment, FOLLOWER, Instance, NO_REPAIR, REPLICATION, Store, replica, ticket, until};
use crate::outages::peak_memory_mib;

#[tokio::test]
async fn pulls_stay_within_the_servers_max_request_batch() {
    let deployment = on_server("jetstream { limits { max_request_batch: 3 } }", &format!("{REPLICATION}\n{NO_REPAIR}"));
    let all = deployment.start_all().await;
    all.write_tickets(4, 5).await;
    Broker::of(&deployment).await.drained(20).await;
    all.expect_tickets(4, 5).await;
}

#[tokio::test]
async fn a_value_that_no_message_could_carry_is_refused_and_the_largest_other_arrives() {
    let deployment = on_server("max_payload: 65536", REPLICATION);
    let all = deployment.start_all().await;
    let refusal = all.put(&ticket("k"), value_of(70_000)).await.expect(413);
    let detail = refusal["detail"].as_str().unwrap();
    assert!(detail.contains("max_payload of 65536"), "{detail}");
    all.get(&ticket("k")).await.expect(404);

    let room: usize = detail.rsplit(' ').next().unwrap().parse().unwrap();
    all.put(&ticket("k"), value_of(room - 1)).await.expect(413);
    all.put(&ticket("k"), value_of(room - 2)).await.expect(201);
    all.get(&format!("{}?min_version=1&wait=60", replica("k"))).await.expect(200);
}

#[tokio::test]
async fn an_event_that_has_become_too_large_is_named_and_holds_up_no_other() {
    let mut deployment = on_server("max_payload: 65536", REPLICATION);
    deployment.nats().kill();
    let mut tickets = deployment.start("tickets").await;
    tickets.put(&ticket("a"), value_of(70_000)).await.expect(201);
    // The relay reads the outbox in pages of 64, by key.
    tickets.write_tickets(1, 100).await;
    // The events that it was handed while NATS was down are gone, so all must come from the outbox.
    tickets.restart().await;
    deployment.nats().restart().unwrap();
    tickets.stall("publish events", r#"version 1 of \"a\" in tickets"#).await;
    Broker::of(&deployment).await.published(100).await;
}

#[tokio::test]
async fn a_replica_catches_up_on_large_events_in_bounded_memory() {
    const EVENTS: usize = 500;
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let padding = "x".repeat(200 << 10);
    for id in 0..EVENTS {
        broker.send("ticket:created", format!(r#"{{"id": {id}, "version": 0, "padding": "{padding}"}}"#)).await;
    }
    let mut orders = deployment.start_with(&["orders"], "timing.ack_wait = '5m'").await;
    orders.history_of(&format!("/v1/replicas/orders/legacy/{}", EVENTS - 1), 1).await;
    let peak = peak_memory_mib(&mut orders);
    assert!(peak < 170, "the replica took {peak} MiB");
    assert!(!orders.log().contains("lost NATS"), "{}", orders.log());
}

#[tokio::test]
async fn a_replica_that_gets_no_deliveries_says_so() {
    let deployment = Deployment::new(Store::Sqlite, &format!("{REPLICATION}\n{NO_REPAIR}"));
    let tickets = deployment.start("tickets").await;
    deployment.start("orders").await.stop().await;
    // No event fits a pull that is this small.
    let mut config = api(&deployment, &format!("CONSUMER.INFO.{STREAM}.orders"), &json!({})).await["config"].take();
    api(&deployment, &format!("CONSUMER.DELETE.{STREAM}.orders"), &json!({})).await;
    config["max_bytes"] = json!(1000);
    api(&deployment, &format!("CONSUMER.CREATE.{STREAM}.orders"), &json!({"stream_name": STREAM, "config": config}))
        .await;
    tickets.put(&ticket("k"), value_of(2000)).await.expect(201);

    let orders = deployment.start("orders").await;
    assert_eq!(orders.stall("apply events", "NATS delivers none").await["collection"], "tickets");
    assert!(orders.get("/metrics").await.text.contains(r#"lockstep_stalls{service="orders"} 1"#));
}

/// Writes these keys, and then has NATS lose every event, so that a replica must get them through repair.
async fn lose_events(deployment: &Deployment, tickets: &Instance, keys: &[String], value: &Value) {
    let broker = Broker::of(deployment).await;
    let before = broker.stream.get_info().await.unwrap().state.last_sequence;
    for some in keys.chunks(20) {
        join_all(some.iter().map(async |key| assert!(tickets.put(&ticket(key), value.clone()).await.status < 300)))
            .await;
    }
    broker.published(before + keys.len() as u64).await;
    until("the outbox is empty", async || {
        tickets.get("/v1/status").await.json["services"][0]["owns"][0]["unsent"] == 0
    })
    .await;
    broker.stream.purge().await.unwrap();
}

async fn expect_version(orders: &Instance, keys: &[String], version: u64) {
    for key in keys {
        orders.get(&format!("{}?min_version={version}&wait=60", replica(key))).await.expect(200);
    }
}

#[tokio::test]
async fn the_questions_and_the_answers_of_repair_stay_within_max_payload() {
    let deployment = on_server("max_payload: 16384", REPLICATION);
    let tickets = deployment.start("tickets").await;
    let keys: Vec<_> = (0..100).map(|key| format!("{key:\"<200}")).collect();
    // The second time, the replica has more keys to ask about than one message can name.
    for version in 1..=2 {
        lose_events(&deployment, &tickets, &keys, &value_of(5000 + version)).await;
        expect_version(&deployment.start("orders").await, &keys, version as u64).await;
    }
}

#[tokio::test]
async fn repair_reads_large_values_about_once() {
    const VALUE: usize = 200 << 10;
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    let keys: Vec<_> = (0..90).map(|key| format!("k{key:02}")).collect();
    lose_events(&deployment, &tickets, &keys, &value_of(VALUE)).await;
    let io = format!("/proc/{}/io", tickets.process().id());
    let bytes_read = || -> usize {
        let counters = std::fs::read_to_string(&io).unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    };
    let before = bytes_read();
    expect_version(&deployment.start("orders").await, &keys, 1).await;
    let times = (bytes_read() - before) as f64 / (keys.len() * VALUE) as f64;
    assert!(times < 4.0, "the owner read {times:.1} times the data");
}
