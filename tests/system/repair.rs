//! What the broker loses, a replica gets from the owner.

use std::fs;
use std::time::Instant;

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use inlockstep_protocol::replication::repair::Question;
use inlockstep_sandbox::NatsServer;
use serde_json::json;

use crate::harness::{
    Broker, Deployment, Instance, NO_REPAIR, PATIENCE, REPLICATION, Store, replica, ticket, until, versions,
};
use crate::on_both_stores;

on_both_stores!(
    a_gap_a_lost_tail_and_a_lost_delete_are_mended,
    a_replica_whose_database_was_deleted_rebuilds_itself_with_its_history,
    a_replica_that_contradicts_its_restored_owner_is_reported_and_left_alone,
);

async fn a_gap_a_lost_tail_and_a_lost_delete_are_mended(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("gap", [1, 2, 3]).await;
    tickets.set_prices("tail", [1, 2]).await;
    tickets.set_prices("deleted", [1]).await;
    tickets.delete(&ticket("deleted")).await.expect(200);
    tickets.set_prices("unseen", [1]).await;
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(8).await;
    tickets.stop().await;

    let orders = deployment.start("orders").await;
    for delivered in [0, 2, 3, 5] {
        broker.publish(&events[delivered]).await;
    }
    broker.drained(12).await;
    for key in ["gap", "tail", "deleted"] {
        orders.expect_prices(key, [1]).await;
    }

    tickets.restart().await;
    orders.expect_prices("gap", [1, 2, 3]).await;
    orders.expect_prices("tail", [1, 2]).await;
    orders.expect_prices("unseen", [1]).await;
    assert_eq!(orders.history_of(&replica("deleted"), 2).await[1]["deleted"], true);
    orders.get(&replica("deleted")).await.expect(404);
}

async fn a_replica_whose_database_was_deleted_rebuilds_itself_with_its_history(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.write_tickets(30, 4).await;
    tickets.set_prices("gone", [1]).await;
    tickets.delete(&ticket("gone")).await.expect(200);
    Broker::of(&deployment).await.drained(122).await;
    let gone = orders.history_of(&replica("gone"), 2).await;

    orders.kill();
    deployment.database("orders").erase().await;
    orders.restart().await;
    orders.expect_tickets(30, 4).await;
    let rebuilt = orders.history_of(&replica("gone"), 2).await;
    for field in ["version", "value", "deleted"] {
        assert!(rebuilt.iter().map(|step| &step[field]).eq(gone.iter().map(|step| &step[field])), "{rebuilt:?}");
    }
    assert_eq!(orders.list("/v1/replicas/orders/tickets").await.len(), 30);
}

#[tokio::test]
async fn a_deployment_on_new_databases_gets_no_event_of_the_old_ones() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut all = deployment.start_all().await;
    all.set_prices("CZQ", [10, 50, 100]).await;
    Broker::of(&deployment).await.drained(3).await;
    all.stop().await;

    for service in ["tickets", "orders"] {
        deployment.database(service).erase().await;
    }
    all.restart().await;
    assert_eq!(all.set_prices("CZQ", [1]).await, 1);
    Broker::of(&deployment).await.drained(4).await;
    all.expect_prices("CZQ", [1]).await;
}

#[tokio::test]
async fn repair_pages_through_more_than_a_message_can_carry() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let tickets = deployment.start("tickets").await;
    let value = |version: u64| json!({"price": version, "padding": "x".repeat(250_000)});
    for version in 1..=6 {
        tickets.put(&ticket("large"), value(version)).await;
    }
    tickets.write_tickets(300, 1).await;
    let broker = Broker::of(&deployment).await;
    broker.published(306).await;
    broker.stream.purge().await.unwrap();

    let orders = deployment.start("orders").await;
    orders.expect_prices("large", 1..=6).await;
    assert_eq!(orders.get(&replica("large")).await.expect(200)["value"], value(6));
    until("every key is there", async || orders.list("/v1/replicas/orders/tickets").await.len() == 301).await;
}

#[tokio::test]
async fn repair_keeps_within_the_servers_max_payload() {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.use_nats(NatsServer::start_with("max_payload: 32KB").unwrap());
    let (tickets, key) = (deployment.start("tickets").await, |number| format!("{number:0>200}"));
    let value = json!({"price": 1, "padding": "x".repeat(10_000)});
    join_all((0..200).map(async |number| tickets.put(&ticket(&key(number)), value.clone()).await.expect(201))).await;
    let broker = Broker::of(&deployment).await;
    broker.published(200).await;
    broker.stream.purge().await.unwrap();
    let mut orders = deployment.start("orders").await;
    orders.expect_prices(&key(199), [1]).await;
    until("every key is there", async || orders.list("/v1/replicas/orders/tickets").await.len() == 200).await;

    // The replica's own keys are now more than one question can name.
    orders.stop().await;
    join_all((0..200).map(async |number| tickets.set_prices(&key(number), [2]).await)).await;
    broker.published(400).await;
    broker.stream.purge().await.unwrap();
    orders.restart().await;
    orders.expect_prices(&key(199), [1, 2]).await;
    assert!(!orders.log().contains("cannot repair"), "{}", orders.log());
}

/// What a process has read, from files and from sockets.
fn bytes_read(instance: &mut Instance) -> u64 {
    let counters = fs::read_to_string(format!("/proc/{}/io", instance.process().id())).unwrap();
    counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_owner_reads_large_values_about_once_for_a_repair() {
    const VALUES: u64 = 100;
    const BYTES: u64 = 200 * 1024;
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    for price in 0..VALUES {
        let key = if price % 2 == 0 { "long".to_owned() } else { format!("k{price}") };
        tickets.put(&ticket(&key), json!({"price": price, "padding": "x".repeat(BYTES as usize)})).await;
    }
    let broker = Broker::of(&deployment).await;
    broker.published(VALUES).await;
    until("the outbox is empty", async || {
        deployment.database("tickets").number("SELECT count(*) FROM outbox").await == 0
    })
    .await;
    broker.stream.purge().await.unwrap();

    let before = bytes_read(&mut tickets);
    let orders = deployment.start("orders").await;
    orders.get(&format!("{}?min_version={}&wait=60", replica("long"), VALUES / 2)).await.expect(200);
    let read = bytes_read(&mut tickets) - before;
    eprintln!("the owner read {read} bytes to send {}", VALUES * BYTES);
    assert!(read < 4 * VALUES * BYTES, "the owner has read {read} bytes");
}

async fn a_replica_that_contradicts_its_restored_owner_is_reported_and_left_alone(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("rewound", [1]).await;
    tickets.set_prices("rewritten", [1]).await;
    tickets.stop().await;
    deployment.database("tickets").back_up().await;
    tickets.restart().await;
    for key in ["rewound", "rewritten"] {
        tickets.set_prices(key, [2]).await;
        orders.expect_prices(key, [1, 2]).await;
    }

    tickets.kill();
    orders.kill();
    deployment.database("orders").forget_marks().await;
    deployment.forget_events().await;
    orders.restart().await;
    deployment.database("tickets").restore().await;
    tickets.restart().await;
    assert_eq!(tickets.set_prices("rewritten", [99]).await, 2);
    for (key, divergence) in [("rewound", "ahead"), ("rewritten", "differs")] {
        until(&format!("{key} is reported as {divergence}"), async || reports(&orders, key, divergence)).await;
        orders.expect_prices(key, [1, 2]).await;
    }
    tickets.set_prices("other", [1]).await;
    orders.expect_prices("other", [1]).await;
}

fn reports(instance: &Instance, key: &str, divergence: &str) -> bool {
    instance.log().lines().any(|line| line.contains("ERROR") && line.contains(key) && line.contains(divergence))
}

#[tokio::test]
async fn writes_during_repair_raise_no_alarm() {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.configure("timing.repair_every = '10ms'");
    let (tickets, orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    let mut requests = deployment.nats_client().await.subscribe("lockstep.repair.tickets").await.unwrap();

    // A survey compares keys, and so can raise the alarm. The replica asks again only once it has judged the answer.
    // It starts only if digests differ several times in a row, so the writes must not pause as `until` would.
    let (mut surveys, mut last, started) = (0, 0, Instant::now());
    while surveys <= 3 {
        assert!(started.elapsed() < PATIENCE, "repair has made {surveys} surveys of keys that were being written");
        let prices = last + 1..=last + 20;
        join_all((0..4).map(async |key| tickets.set_prices(&format!("k{key}"), prices.clone()).await)).await;
        last = *prices.end();
        while let Some(Some(request)) = requests.next().now_or_never() {
            let question = serde_json::from_slice(&request.payload).unwrap();
            surveys += usize::from(matches!(question, Question::Survey(survey) if !survey.asks.is_empty()));
        }
    }
    orders.expect_tickets(4, last).await;
    assert!(!orders.log().contains("ERROR"), "{}", orders.log());
}

#[tokio::test]
async fn a_deleted_consumer_and_a_deleted_stream_are_made_again() {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.configure(NO_REPAIR);
    let (tickets, orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    let broker = Broker::of(&deployment).await;
    tickets.set_prices("CZQ", [1]).await;
    let consumer = broker.drained(1).await;

    broker.stream.delete_consumer(&consumer.name).await.unwrap();
    tickets.set_prices("CZQ", [2]).await;
    broker.drained(2).await;
    orders.expect_prices("CZQ", [1, 2]).await;

    broker.jetstream.delete_stream(&consumer.stream_name).await.unwrap();
    tickets.set_prices("CZQ", [3]).await;
    broker.drained(1).await;
    assert_eq!(versions(&orders.history_of(&replica("CZQ"), 3).await), [1, 2, 3]);
}

#[tokio::test]
async fn a_stream_keeps_to_its_size_limit_and_repair_covers_what_it_drops() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    let broker = Broker::of(&deployment).await;
    assert!(broker.stream.cached_info().config.max_bytes > 0, "a stream has no limit by default");
    tickets.kill();

    let limit = "nats.stream_max_bytes = 1048576";
    let tickets = deployment.start_with(&["tickets"], limit).await;
    broker.stream_when("the server has the new limit", |info| info.config.max_bytes == 1 << 20).await;
    for price in 1..=8 {
        tickets.put(&ticket("CZQ"), json!({"price": price, "padding": "x".repeat(200_000)})).await;
    }
    broker.stream_when("old events are dropped", |info| info.state.last_sequence == 8 && info.state.messages < 8).await;
    deployment.start_with(&["orders"], limit).await.expect_prices("CZQ", 1..=8).await;
}

/// As after a power cut. The stream uses sequence numbers again, and a consumer that is past them skips the new events.
#[tokio::test]
async fn events_that_a_consumer_skips_after_the_stream_lost_its_tail_are_mended() {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let all = deployment.start_all().await;
    all.set_prices("CZQ", 1..=2).await;
    let stream = Broker::of(&deployment).await.drained(2).await.stream_name;
    let early = deployment.stream_so_far(&stream);
    all.set_prices("CZQ", 3..=6).await;
    Broker::of(&deployment).await.drained(6).await;

    deployment.lose_tail(early).await;
    assert!(Broker::of(&deployment).await.stream.cached_info().state.messages < 6);

    all.set_prices("CZQ", 7..=8).await;
    all.expect_prices("CZQ", 1..=8).await;
}
