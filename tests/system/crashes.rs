//! Processes die, and nothing that was acknowledged is lost.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use inlockstep_sandbox::NatsCluster;
use reqwest::Method;
use serde_json::json;

use crate::faults::{Traffic, endpoints, judge};
use crate::harness::{
    AGENTS, BURGERS, Broker, DEFAULT_TIMING, Deployment, EXAMPLE, RESERVATION, Reply, Store, all_or_nothing, meal,
    texts, ticket, until,
};

/// 200 orders and 200 writes start at once, and `victim` is killed when the first order has committed.
async fn killed_amid_200_orders_and_writes(victim: &str) {
    const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];
    let deployment = Deployment::example(Store::Sqlite);
    let mut instances = join_all(SERVICES.map(|service| deployment.start(service))).await;
    let [tickets, orders, store, delivery] = [0, 1, 2, 3].map(|index| instances[index].api.clone());
    let victim = &mut instances[SERVICES.iter().position(|service| *service == victim).unwrap()];
    store.stock(BURGERS, 200).await;
    delivery.stock(AGENTS, 150).await;

    // Each of 200 clients goes on until the kill, so that it cannot come after the work.
    let (commits, killed) = (Cell::new(0), Cell::new(false));
    let writer = async |n: usize| {
        let mut acknowledged = Vec::new();
        for price in (1..).take_while(|_| !killed.get()) {
            let request = tickets.request(Method::PUT, &ticket(&format!("k{n}"))).json(&json!({"price": price}));
            let Ok(reply) = Reply::to(request).await else { break };
            assert_eq!(reply.json["version"], price, "{}", reply.text);
            acknowledged.push(price);
        }
        acknowledged
    };
    let customer = async |n: usize| {
        let mut told = Vec::new();
        for round in (0..).take_while(|_| !killed.get()) {
            let request = orders.request(Method::PUT, &format!("/v1/orders/o{n}-{round}?wait=60")).json(&meal());
            let Ok(reply) = Reply::to(request).await else { break };
            commits.set(commits.get() + usize::from(reply.json["state"] == "committed"));
            told.push(reply.expect(200));
        }
        told
    };
    let crash = async {
        until("an order has committed", async || commits.get() > 0).await;
        victim.kill();
        killed.set(true);
        victim.restart().await;
    };
    let clients = join(join_all((0..200).map(writer)), join_all((0..200).map(customer)));
    let ((writes, told), ()) = join(clients, crash).await;

    for (n, acknowledged) in writes.into_iter().enumerate() {
        let stored = tickets.get(&ticket(&format!("k{n}"))).await.json["version"].as_u64().unwrap_or(0);
        assert!(stored >= acknowledged.len() as u64, "k{n} has lost a write");
        if stored > 0 {
            orders.expect_prices(&format!("k{n}"), 1..=stored).await;
        }
    }
    let committed = all_or_nothing(&orders, &store, &delivery).await;
    for order in told.iter().flatten() {
        assert_eq!(orders.get(&format!("/v1/orders/{}", order["id"].as_str().unwrap())).await.expect(200), *order);
    }
    assert!(!committed.is_empty());
}

#[tokio::test]
async fn the_owner_is_killed_amid_200_orders_and_writes() {
    killed_amid_200_orders_and_writes("tickets").await;
}

#[tokio::test]
async fn the_coordinator_and_replica_is_killed_amid_200_orders_and_writes() {
    killed_amid_200_orders_and_writes("orders").await;
}

#[tokio::test]
async fn the_first_participant_is_killed_amid_200_orders_and_writes() {
    killed_amid_200_orders_and_writes("store").await;
}

#[tokio::test]
async fn the_last_participant_is_killed_amid_200_orders_and_writes() {
    killed_amid_200_orders_and_writes("delivery").await;
}

#[tokio::test]
async fn one_coordinator_finishes_the_50_orders_of_another_that_was_killed() {
    coordinator_failover().await;
}

/// Returns the time from the kill until every order had settled.
pub async fn coordinator_failover() -> Duration {
    let mut deployment = Deployment::new(Store::Postgres, RESERVATION);
    deployment.configure(DEFAULT_TIMING);
    let (store, mut delivery) = (deployment.start("store").await, deployment.start("delivery").await);
    let (mut doomed, survivor) = (deployment.start("orders").await, deployment.start("orders").await);
    store.stock(BURGERS, 50).await;
    delivery.stock(AGENTS, 50).await;
    delivery.process().pause().unwrap();
    join_all((0..50).map(async |n| doomed.place(&format!("o{n}"), meal()).await)).await;
    until("every order is half way", async || store.counts(BURGERS).await == [0, 50, 0]).await;

    doomed.kill();
    let killed = Instant::now();
    delivery.process().resume().unwrap();
    survivor.settled_orders().await;
    let settled_after = killed.elapsed();
    assert_eq!(all_or_nothing(&survivor, &store, &delivery).await.len(), 50);
    settled_after
}

#[tokio::test]
async fn one_owner_relays_the_events_of_another_that_was_killed() {
    let deployment = Deployment::example(Store::Postgres);
    let (link, through_link) = deployment.nats_link();
    let mut doomed = deployment.start_with(&["tickets"], &through_link).await;
    let _survivor = deployment.start("tickets").await;
    let broker = Broker::of(&deployment).await;
    link.freeze();
    doomed.write_tickets(5, 2).await;
    doomed.kill();
    link.cut();

    let events = broker.intercept(10).await;
    assert_eq!(events.iter().map(|event| &event.payload).collect::<BTreeSet<_>>().len(), 10);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_node_of_three_is_killed_under_load() {
    let mut cluster = NatsCluster::start().unwrap();
    let configuration = format!("nats = {{ url = '{}', replicas = 3 }}\n{EXAMPLE}", cluster.url());
    let deployment = Deployment::new(Store::Sqlite, &configuration);
    let instances = [deployment.start_all().await, deployment.start_all().await];
    let (all, endpoints) = (&instances[0], endpoints(&instances));
    let traffic = Traffic::start(&endpoints, 1).await;
    all.stock("/v1/stock/store/probe", 3).await;

    for node in 0..3 {
        let broker = Broker::of(&deployment).await;
        let in_step = |info: &async_nats::jetstream::stream::Info| {
            let followers = info.cluster.iter().flat_map(|cluster| &cluster.replicas);
            info.config.num_replicas == 3 && followers.filter(|follower| follower.current).count() == 2
        };
        broker.stream_when("three nodes have the stream", in_step).await;
        cluster.nodes_mut()[node].kill();

        // The two that are left carry events and orders.
        let before = broker.stream_when("the stream has a leader", |_| true).await.state.last_sequence;
        traffic.reach(traffic.operations().0 + 300).await;
        broker.consumer_when("new events are delivered", |info| info.delivered.stream_sequence > before).await;
        let id = format!("without-{node}");
        all.place(&id, json!({"lines": [{"participant": "store", "pool": "probe"}]})).await;
        all.order_in(&id, "committed").await;
        cluster.nodes_mut()[node].restart().unwrap();
    }
    judge(&mut traffic.finish().await, &endpoints).await;
    assert_eq!(texts(&all.list("/v1/stock/store/probe/units").await, "state"), ["assigned"; 3]);
}
