//! What the model assumes of NATS and of a database, tried on the real servers. `specs/assumptions.md` lists it.
//!
//! The stream and the consumer are the ones that the services make. The services are then stopped, and the test takes
//! their place. That something is not delivered shows in what is delivered instead, and not by waiting.

use std::fs;

use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use serde_json::json;

use crate::harness::*;

const SHORT_WAIT: &str = "timing.ack_wait = '100ms'";
const LONG_WAIT: &str = "timing.ack_wait = '1h'";

async fn left_by_the_services(settings: &str) -> (Deployment, Broker) {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.configure(settings);
    let mut all = deployment.start_all().await;
    let broker = Broker::of(&deployment).await;
    broker.consumer_when("the consumer exists", |_| true).await;
    all.stop().await;
    broker.consumer_when("the services' pulls have ended", |info| info.num_waiting == 0).await;
    (deployment, broker)
}

async fn publish(broker: &Broker, payloads: &[&str]) {
    for payload in payloads {
        broker.send("lockstep.events.tickets", payload).await;
    }
}

/// An instance of the replica, on a connection of its own.
async fn reader(deployment: &Deployment) -> PullConsumer {
    Broker::of(deployment).await.stream.get_consumer("orders").await.unwrap()
}

async fn fetch(reader: &PullConsumer) -> Message {
    let mut batch = reader.batch().max_messages(1).expires(PATIENCE).messages().await.unwrap();
    batch.next().await.expect("nothing is delivered").unwrap()
}

async fn expect(reader: &PullConsumer, payload: &'static str) -> Message {
    let entry = fetch(reader).await;
    assert_eq!(entry.payload, payload);
    entry
}

#[tokio::test]
async fn an_acknowledged_publish_outlives_the_server_and_first_deliveries_keep_the_order() {
    let (mut deployment, broker) = left_by_the_services(LONG_WAIT).await;
    publish(&broker, &["1", "2", "3"]).await;
    deployment.nats().restart().unwrap();
    let reader = reader(&deployment).await;
    for payload in ["1", "2", "3"] {
        expect(&reader, payload).await;
    }
}

#[tokio::test]
async fn an_event_that_is_published_again_is_a_new_entry() {
    let (deployment, broker) = left_by_the_services(LONG_WAIT).await;
    publish(&broker, &["1", "1"]).await;
    let reader = reader(&deployment).await;
    expect(&reader, "1").await.double_ack().await.unwrap();
    assert_eq!(expect(&reader, "1").await.info().unwrap().stream_sequence, 2);
}

#[tokio::test]
async fn an_entry_comes_again_until_it_is_acknowledged_and_then_never() {
    let (deployment, broker) = left_by_the_services(SHORT_WAIT).await;
    publish(&broker, &["acknowledged"]).await;
    let reader = reader(&deployment).await;
    expect(&reader, "acknowledged").await.double_ack().await.unwrap();
    publish(&broker, &["ignored"]).await;
    for delivery in 1..=12 {
        assert_eq!(expect(&reader, "ignored").await.info().unwrap().delivered, delivery);
    }
}

#[tokio::test]
async fn instances_share_the_consumer_and_it_outlives_them() {
    let (deployment, broker) = left_by_the_services(LONG_WAIT).await;
    publish(&broker, &["1", "2", "3"]).await;
    let (first, second) = (reader(&deployment).await, reader(&deployment).await);
    expect(&first, "1").await.double_ack().await.unwrap();
    expect(&second, "2").await;
    drop((first, second));
    expect(&reader(&deployment).await, "3").await;
}

#[tokio::test]
async fn max_pending_holds_back_new_entries_but_not_repeats() {
    let (deployment, broker) = left_by_the_services(&format!("{SHORT_WAIT}\nservices.orders.max_pending = 1")).await;
    publish(&broker, &["1", "2"]).await;
    let reader = reader(&deployment).await;
    expect(&reader, "1").await;
    expect(&reader, "1").await;
    expect(&reader, "1").await.double_ack().await.unwrap();
    expect(&reader, "2").await;
}

#[tokio::test]
async fn a_negative_acknowledgement_only_ends_the_wait_early() {
    let (deployment, broker) = left_by_the_services(&format!("{LONG_WAIT}\nservices.orders.max_pending = 1")).await;
    publish(&broker, &["1", "2"]).await;
    let reader = reader(&deployment).await;
    for _ in 0..3 {
        expect(&reader, "1").await.ack_with(AckKind::Nak(None)).await.unwrap();
    }
    // Any delivery's acknowledgement counts, however late it is.
    let earlier = expect(&reader, "1").await;
    earlier.ack_with(AckKind::Nak(None)).await.unwrap();
    expect(&reader, "1").await;
    earlier.double_ack().await.unwrap();
    expect(&reader, "2").await;
}

#[tokio::test]
async fn a_plain_message_arrives_whole_and_in_its_senders_order_or_not_at_all() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let client = deployment.nats_client().await;
    client.publish("test.early", "nobody listens".into()).await.unwrap();
    let mut heard = client.subscribe("test.*").await.unwrap();
    let sent: Vec<Vec<u8>> = (0..=255).map(|byte| vec![byte; usize::from(byte) * 100]).collect();
    for (number, payload) in sent.iter().enumerate() {
        client.publish(format!("test.{number}"), payload.clone().into()).await.unwrap();
    }
    for payload in sent {
        assert!(heard.next().await.unwrap().payload == payload);
    }
}

#[tokio::test]
async fn a_database_keeps_what_it_committed_when_it_is_killed() {
    for store in [Store::Sqlite, Store::OwnPostgres] {
        let mut deployment = Deployment::new(store, REPLICATION);
        let mut tickets = deployment.start("tickets").await;
        tickets.set_prices("CZQ", 1..=20).await;
        tickets.kill();
        if store == Store::OwnPostgres {
            deployment.own_postgres().restart().unwrap();
        }
        tickets.restart().await;
        assert_eq!(tickets.get(&ticket("CZQ")).await.expect(200)["value"], json!({"price": 20}));
    }
}

#[test]
fn every_test_that_the_list_names_exists() {
    let list = fs::read_to_string(checkout("specs/assumptions.md")).unwrap();
    let links = list.split("[`").skip(1).filter_map(|link| link.split_once(')')?.0.split_once("`]("));
    let tests: Vec<_> = links.filter(|(_, file)| file.ends_with(".rs")).collect();
    assert!(tests.len() > 10);
    for (test, file) in tests {
        let source = fs::read_to_string(checkout("specs").join(file)).unwrap();
        assert!(source.contains(&format!("fn {test}(")), "{file} has no {test}");
    }
}
