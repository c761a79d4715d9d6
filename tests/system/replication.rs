//! Events reach a replica through the stream, once each and in order.

use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy};
use serde_json::json;

use crate::harness::{Broker, Deployment, NO_REPAIR, REPLICATION, Store, replica, ticket, versions};
use crate::on_both_stores;

on_both_stores!(
    a_new_replica_gets_all_history,
    two_instances_apply_each_of_200_versions_once,
    early_and_repeated_events_are_applied_in_order_once,
);

/// No redelivery either, so that an event which is not acknowledged at once stays pending for good.
fn stream_only(store: Store) -> Deployment {
    let mut deployment = Deployment::new(store, REPLICATION);
    deployment.configure(NO_REPAIR);
    deployment.configure("timing.ack_wait = '1h'");
    deployment
}

async fn a_new_replica_gets_all_history(store: Store) {
    let deployment = stream_only(store);
    let mut tickets = deployment.start("tickets").await;
    tickets.write_tickets(5, 3).await;
    tickets.delete(&ticket("k0")).await.expect(200);
    tickets.set_prices("k0", [7]).await;
    Broker::of(&deployment).await.published(17).await;
    // With no owner to ask, all of it must come from the stream.
    tickets.kill();

    let orders = deployment.start("orders").await;
    let history = orders.history_of(&replica("k0"), 5).await;
    assert_eq!(versions(&history), [1, 2, 3, 4, 5]);
    assert_eq!(
        history.iter().map(|step| step["deleted"] == true).collect::<Vec<_>>(),
        [false, false, false, true, false]
    );
    for key in ["k1", "k2", "k3", "k4"] {
        orders.expect_prices(key, 1..=3).await;
    }
}

#[tokio::test]
async fn a_restarted_replica_gets_only_what_it_missed() {
    let deployment = stream_only(Store::Sqlite);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    let broker = Broker::of(&deployment).await;
    tickets.set_prices("CZQ", 1..=20).await;
    let before = broker.drained(20).await;
    orders.kill();
    broker.consumer_when("the server has noticed the kill", |info| info.num_waiting == 0).await;
    tickets.set_prices("CZQ", 21..=25).await;
    broker.published(25).await;
    tickets.kill();

    orders.restart().await;
    orders.expect_prices("CZQ", 1..=25).await;
    let after = broker.drained(25).await;
    assert_eq!(after.created, before.created, "the subscription was made anew");
    assert_eq!(after.delivered.consumer_sequence - before.delivered.consumer_sequence, 5);
}

async fn two_instances_apply_each_of_200_versions_once(store: Store) {
    let deployment = stream_only(store);
    let tickets = deployment.start("tickets").await;
    let instances = [deployment.start("orders").await, deployment.start("orders").await];
    let broker = Broker::of(&deployment).await;
    broker.consumer_when("both instances pull", |info| info.num_waiting >= 2).await;

    tickets.set_prices("CZQ", 1..=200).await;
    for instance in &instances {
        instance.expect_prices("CZQ", 1..=200).await;
    }
    assert_eq!(broker.drained(200).await.delivered.consumer_sequence, 200, "an event went to both instances");
}

async fn early_and_repeated_events_are_applied_in_order_once(store: Store) {
    let deployment = stream_only(store);
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("CZQ", [10, 50, 100]).await;
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(3).await;
    tickets.kill();
    let mut orders = deployment.start("orders").await;

    for version in [3, 2, 3] {
        broker.publish(&events[version - 1]).await;
    }
    broker.drained(6).await;
    orders.get(&replica("CZQ")).await.expect(404);

    // The parked versions are acknowledged, so only the store still has them.
    orders.restart().await;
    broker.publish(&events[0]).await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;
}

#[tokio::test]
async fn a_version_that_arrives_again_is_acknowledged_at_once() {
    let deployment = stream_only(Store::Sqlite);
    let all = deployment.start_all().await;
    let broker = Broker::of(&deployment).await;
    all.set_prices("CZQ", [10, 50]).await;
    broker.drained(2).await;

    let second = broker.stream.get_raw_message(2).await.unwrap();
    broker.send(&second.subject, &second.payload).await;
    assert_eq!(broker.drained(3).await.delivered.consumer_sequence, 3);
    all.expect_prices("CZQ", [10, 50]).await;
}

#[tokio::test]
async fn under_redeliver_an_early_event_stays_with_the_broker() {
    let mut deployment = stream_only(Store::Sqlite);
    deployment.configure("services.orders.gap = 'redeliver'\ntiming.ack_wait = '200ms'");
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("CZQ", [10, 50]).await;
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(2).await;
    tickets.kill();
    let orders = deployment.start("orders").await;

    broker.publish(&events[1]).await;
    broker.consumer_when("version 2 keeps coming", |info| info.delivered.consumer_sequence >= 3).await;
    orders.get(&replica("CZQ")).await.expect(404);
    broker.publish(&events[0]).await;
    orders.expect_prices("CZQ", [10, 50]).await;
    broker.drained(4).await;
}

#[tokio::test]
async fn a_change_to_a_field_that_nobody_reads_does_not_block_the_next_version() {
    let deployment = stream_only(Store::Sqlite);
    let all = deployment.start_all().await;
    all.put(&ticket("CZQ"), json!({"price": 10})).await.expect(201);
    all.put(&ticket("CZQ"), json!({"price": 10, "note": "internal"})).await.expect(200);
    all.put(&ticket("CZQ"), json!({"price": 50, "note": "internal"})).await.expect(200);
    all.expect_prices("CZQ", [10, 10, 50]).await;
}

#[tokio::test]
async fn a_write_whose_process_died_before_publishing_is_published_after_the_restart() {
    let deployment = stream_only(Store::Sqlite);
    let (link, through_link) = deployment.nats_link();
    let mut tickets = deployment.start_with(&["tickets"], &through_link).await;
    let broker = Broker::of(&deployment).await;

    link.freeze();
    tickets.set_prices("CZQ", [10]).await;
    tickets.kill();
    link.cut();
    assert_eq!(broker.stream.get_info().await.unwrap().state.messages, 0);

    link.heal();
    tickets.restart().await;
    broker.published(1).await;
    tickets.kill();
    deployment.start("orders").await.expect_prices("CZQ", [10]).await;
}

#[tokio::test]
async fn the_subscription_never_gives_up_an_event_and_takes_changed_settings() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut all = deployment.start_all().await;
    let broker = Broker::of(&deployment).await;
    all.set_prices("CZQ", [10]).await;
    let before = broker.drained(1).await;
    let settings = &before.config;
    assert_eq!((settings.deliver_policy, settings.ack_policy), (DeliverPolicy::All, AckPolicy::Explicit));
    assert_eq!((settings.max_deliver, settings.inactive_threshold), (-1, Duration::ZERO));
    assert!(settings.durable_name.is_some() && settings.backoff.is_empty());
    assert_eq!((settings.ack_wait, settings.max_ack_pending), (Duration::from_secs(2), 1000));
    all.stop().await;

    let _all = deployment.start_with(&[], "timing.ack_wait = '7s'\nservices.orders.max_pending = 12").await;
    let after = broker
        .consumer_when("the server has the new settings", |info| {
            (info.config.ack_wait, info.config.max_ack_pending) == (Duration::from_secs(7), 12)
        })
        .await;
    assert_eq!(after.delivered.consumer_sequence, before.delivered.consumer_sequence);
}

#[tokio::test]
async fn two_namespaces_share_one_server_and_nothing_else() {
    let first = Deployment::new(Store::Sqlite, REPLICATION);
    let shared = format!("namespace = 'other'\nnats.url = '{}'\n{REPLICATION}", first.nats_url());
    let second = Deployment::new(Store::Sqlite, &shared);
    let (one, other) = (first.start_all().await, second.start_all().await);
    one.set_prices("CZQ", [1, 2, 3]).await;
    other.set_prices("CZQ", [10]).await;
    one.expect_prices("CZQ", [1, 2, 3]).await;
    other.expect_prices("CZQ", [10]).await;
}

#[tokio::test]
async fn a_setting_that_the_server_cannot_meet_is_refused_by_name() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    for (name, value) in [("nats.replicas", 3_u64), ("nats.stream_max_bytes", 1 << 50)] {
        let (code, log) = deployment.instance(&["tickets"], &format!("{name} = {value}")).refusal().await;
        assert_eq!(code, Some(2));
        assert!(log.contains(&format!("{name} = {value}")), "{log}");
    }

    // The same for a stream that exists.
    deployment.start("tickets").await.stop().await;
    for (name, value) in [("nats.replicas", 3_u64), ("nats.stream_max_bytes", 1 << 50)] {
        let (_, log) = deployment.instance(&["tickets"], &format!("{name} = {value}")).refusal().await;
        assert!(log.contains(name), "{log}");
    }
}

#[tokio::test]
async fn the_usual_max_pending_is_raised_only_while_a_replica_is_far_behind() {
    let deployment = Deployment::new(Store::Sqlite, &format!("{REPLICATION}\n{NO_REPAIR}"));
    deployment.start("tickets").await.set_prices("k0", [1]).await;
    let broker = Broker::of(&deployment).await;
    let client = deployment.nats_client().await;
    for version in 1..=12_000 {
        let event = json!({"v": 1, "key": "long", "version": version, "value": {"price": version}});
        client.publish("lockstep.events.tickets", event.to_string().into()).await.unwrap();
    }
    broker.published(12_000).await;
    let orders = deployment.start("orders").await;
    broker.consumer_when("it takes more at once", |info| info.config.max_ack_pending == 28_000).await;
    broker.consumer_when("it takes the usual again", |info| info.config.max_ack_pending == 1000).await;
    orders.get(&format!("{}?min_version=12000&wait=60", replica("long"))).await.expect(200);
    let history = orders.list(&format!("{}/history?limit=1000", replica("long"))).await;
    assert_eq!(versions(&history), Vec::from_iter(1..=12_000));
}
