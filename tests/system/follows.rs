//! Replicas of JSON events that another program publishes.

use std::collections::BTreeSet;

use async_nats::jetstream::{self, consumer, stream};
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use crate::harness::{Broker, Deployment, FOLLOWER, Store, until, versions};
use crate::on_both_stores;

const CZQ: &str = "/v1/replicas/orders/legacy/CZQ";

on_both_stores!(
    a_follower_keeps_the_whole_event_and_its_numbering,
    a_version_that_comes_again_with_other_content_is_a_dead_letter
);

fn event(version: u64) -> Value {
    json!({"id": "CZQ", "version": version, "price": 10 * version, "seller": {"name": "box office"}})
}

async fn publish(broker: &Broker, version: u64) {
    let subject = if version == 0 { "ticket:created" } else { "ticket:updated" };
    broker.send(subject, event(version).to_string()).await;
}

async fn a_follower_keeps_the_whole_event_and_its_numbering(store: Store) {
    let deployment = Deployment::new(store, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let stream = broker.stream.cached_info().config.clone();
    publish(&broker, 0).await;
    let orders = deployment.start("orders").await;
    broker.send("ticket:viewed", json!({"id": "CZQ", "version": 1, "viewer": 17}).to_string()).await;
    for version in [3, 2, 3] {
        publish(&broker, version).await;
    }
    // This follows the others on their subject, so they have been dealt with once it is kept.
    broker.send("ticket:updated", r#"{"id": "CZQ"}"#).await;
    until("there is a dead letter", async || orders.list("/v1/dead-letters/orders").await.len() == 1).await;
    assert_eq!(versions(&orders.history_of(CZQ, 1).await), [0]);

    // There is no owner to ask, so the gap is mended by publishing what is missing.
    publish(&broker, 1).await;
    let history = orders.history_of(CZQ, 4).await;
    assert_eq!(versions(&history), [0, 1, 2, 3]);
    assert_eq!(history.iter().map(|step| step["value"].clone()).collect::<Vec<_>>(), [0, 1, 2, 3].map(event));
    assert_eq!(broker.stream.get_info().await.unwrap().config, stream, "the other program's stream was changed");
}

async fn a_version_that_comes_again_with_other_content_is_a_dead_letter(store: Store) {
    let deployment = Deployment::new(store, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let repeat = async |version: u64, price: u64| {
        broker.send("ticket:updated", json!({"id": "CZQ", "version": version, "price": price}).to_string()).await;
    };
    // These arrive together: an old version, the latest, a parked one, and a repeat of one that is wrong.
    for (version, price) in [(0, 0), (1, 10), (3, 30), (0, 1), (1, 11), (3, 31), (3, 31), (1, 10)] {
        repeat(version, price).await;
    }
    let orders = deployment.start("orders").await;
    let letters = async || orders.list("/v1/dead-letters/orders").await;
    until("three are kept", async || letters().await.len() >= 3).await;
    // These find their versions in the store.
    for (version, price) in [(0, 1), (0, 0), (0, 2), (3, 32), (2, 20)] {
        repeat(version, price).await;
    }
    let history = orders.history_of(CZQ, 4).await;
    assert_eq!(history.iter().map(|step| &step["value"]["price"]).collect::<Vec<_>>(), [0, 10, 20, 30]);
    let kept = letters().await;
    let price =
        |letter: &Value| serde_json::from_str::<Value>(letter["payload"].as_str().unwrap()).unwrap()["price"].as_u64();
    assert_eq!(kept.iter().filter_map(price).collect::<BTreeSet<_>>(), [1, 2, 11, 31, 32].into());

    let retry = format!("/v1/dead-letters/orders/{}/retry", kept[0]["id"].as_str().unwrap());
    let refusal = orders.post(&retry, Value::Null).await.expect(409);
    assert!(refusal["detail"].as_str().unwrap().contains("with other content"), "{refusal}");
    assert_eq!(letters().await, kept);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_follower_waits_for_a_stream_that_does_not_exist_yet() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let orders = deployment.start("orders").await;
    orders.logged("TICKETING").await;

    let broker = Broker::ticketing(deployment.nats_client().await).await;
    publish(&broker, 0).await;
    assert_eq!(versions(&orders.history_of(CZQ, 1).await), [0]);
}

#[tokio::test]
async fn a_follower_whose_database_was_deleted_reads_the_stream_again() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    for version in 0..3 {
        publish(&broker, version).await;
    }
    orders.history_of(CZQ, 3).await;

    orders.stop().await;
    deployment.database("orders").erase().await;
    orders.restart().await;
    assert_eq!(versions(&orders.history_of(CZQ, 3).await), [0, 1, 2]);
}

#[tokio::test]
async fn a_number_serves_as_a_key() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    broker.send("ticket:created", r#"{"id": 9007199254740993, "version": 0}"#).await;
    assert_eq!(versions(&orders.history_of("/v1/replicas/orders/legacy/9007199254740993", 1).await), [0]);
}

#[tokio::test]
async fn an_event_from_a_windows_program_is_read_like_any_other() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    for version in 0..4 {
        let saved = crate::configuration::as_windows_saves(&format!("{:#}", event(version)));
        broker.send("ticket:updated", &saved[version as usize]).await;
    }
    assert_eq!(crate::http::column(&orders.history_of(CZQ, 4).await, "value"), json!([0, 1, 2, 3].map(event)));
    assert_eq!(orders.list("/v1/dead-letters/orders").await, [""; 0]);
}

#[tokio::test]
async fn a_dead_letters_reason_counts_within_the_whole_event_and_is_in_plain_words() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    let reasons = [
        (
            "{\"id\": \"a\",\n \"version\": \"x\"}",
            "line 2, column 15, at `version`: expected a whole number, 0 or more, but found the string \"x\"",
        ),
        ("{\"version\": 0,\n \"id\": null}", "line 2, column 11, at `id`: expected a key as a string, but found null"),
        ("{\"id\": \"b\", \"version\": 0,\n \"note\": \"\\ud83d\"}", r"line 2, column 11: `\ud83d` is only half"),
        ("\n[]", "expected an object, but found a list"),
    ];
    for (payload, _) in reasons {
        broker.send("ticket:created", payload).await;
    }
    until("all are kept", async || orders.list("/v1/dead-letters/orders").await.len() == reasons.len()).await;
    for letter in orders.list("/v1/dead-letters/orders").await {
        let (_, reason) = reasons.iter().find(|(payload, _)| letter["payload"] == *payload).unwrap();
        assert!(letter["reason"].as_str().unwrap().contains(reason), "{letter}");
    }
}

#[tokio::test]
async fn raising_the_first_version_under_parked_events_is_refused_by_name() {
    let mut deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    publish(&broker, 1).await;
    broker.send("ticket:updated", r#"{"id": "CZQ"}"#).await;
    until("both are stored", async || orders.list("/v1/dead-letters/orders").await.len() == 1).await;
    orders.stop().await;

    deployment.configure(&FOLLOWER.replace("first_version = 0", "first_version = 1"));
    let (code, log) = deployment.instance(&["orders"], "").refusal().await;
    assert_eq!(code, Some(2));
    assert!(log.contains("`first_version` of legacy cannot be raised to 1"), "{log}");
}

#[tokio::test]
async fn changing_the_first_version_of_applied_histories_is_refused_by_name() {
    let mut deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    publish(&broker, 0).await;
    orders.history_of(CZQ, 1).await;
    orders.stop().await;

    deployment.configure(&FOLLOWER.replace("first_version = 0", "first_version = 1"));
    let (code, log) = deployment.instance(&["orders"], "").refusal().await;
    assert_eq!(code, Some(2));
    assert!(log.contains("`first_version` of legacy cannot be changed to 1: its histories start at 0"), "{log}");
}

#[tokio::test]
async fn a_restored_follower_reads_its_stream_again_and_no_other_does() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    for version in [0, 1, 2] {
        let backup = deployment.folder().join(format!("backup-{version}"));
        assert_eq!(deployment.back_up(&backup).await.code, Some(0));
        publish(&broker, version).await;
        broker.send("ticket:viewed", "{}").await;
        orders.history_of(CZQ, version as usize + 1).await;
        orders.stop().await;
        deployment.restore("orders", &backup).await;
        orders.restart().await;
        orders.history_of(CZQ, version as usize + 1).await;
    }
    orders.stop().await;
    orders.restart().await;
    publish(&broker, 3).await;
    assert_eq!(versions(&orders.history_of(CZQ, 4).await), [0, 1, 2, 3]);
    assert!(!orders.get("/v1/status").await.text.contains("reads it again"));
}

#[tokio::test]
async fn a_follower_whose_stream_has_lost_its_tail_reads_it_again() {
    // A stream that has grown past the consumer again looks whole but for the times of its entries.
    for (is_running, later) in [(true, 4..5), (false, 4..9)] {
        let mut deployment = Deployment::new(Store::Sqlite, FOLLOWER);
        let broker = Broker::ticketing(deployment.nats_client().await).await;
        let mut orders = deployment.start("orders").await;
        publish(&broker, 0).await;
        publish(&broker, 1).await;
        let early = deployment.stream_so_far("TICKETING");
        publish(&broker, 2).await;
        publish(&broker, 3).await;
        orders.history_of(CZQ, 4).await;
        if !is_running {
            orders.stop().await;
        }

        deployment.lose_tail(early).await;
        let broker = Broker::of(&deployment).await;
        for version in later.clone() {
            publish(&broker, version).await;
        }
        if !is_running {
            orders.restart().await;
        }
        assert_eq!(versions(&orders.history_of(CZQ, later.end as usize).await), Vec::from_iter(0..later.end));
        orders.warning("stream TICKETING has lost events").await;
    }
}

#[tokio::test]
async fn a_late_acknowledgement_does_not_take_the_entry_that_has_a_lost_ones_number() {
    let mut deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    deployment.configure("services.orders.gap = 'redeliver'");
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    let delivered = async |broker: &Broker| {
        let has_it = |it: &consumer::Info| it.config.filter_subject == "ticket:updated" && it.num_ack_pending == 1;
        let all = async || broker.stream.consumers().try_collect::<Vec<_>>().await.unwrap_or_default();
        until("the second entry waits for the store", async || all().await.iter().any(has_it)).await;
    };
    publish(&broker, 0).await;
    orders.history_of(CZQ, 1).await;
    let writer = deployment.database("orders").sqlite();
    writer.execute_batch("BEGIN IMMEDIATE").unwrap();
    broker.send("ticket:updated", "no event").await;
    delivered(&broker).await;

    broker.jetstream.delete_stream("TICKETING").await.unwrap();
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    publish(&broker, 0).await;
    // It comes early, so only the stream keeps it.
    publish(&broker, 2).await;
    delivered(&broker).await;
    drop(writer);
    publish(&broker, 1).await;
    assert_eq!(versions(&orders.history_of(CZQ, 3).await), [0, 1, 2]);
}

#[tokio::test]
async fn a_stray_follower_takes_no_event_from_the_rightful_one() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    publish(&broker, 0).await;
    orders.history_of(CZQ, 1).await;

    orders.process().pause().unwrap();
    let elsewhere = format!("services.orders.store = '{}'", deployment.new_database().url());
    let mut stray = deployment.start_with(&["orders"], &elsewhere).await;
    publish(&broker, 1).await;
    stray.history_of(CZQ, 2).await;
    assert_eq!(broker.stream.consumer_names().try_collect::<Vec<_>>().await.unwrap().len(), 4);

    orders.process().resume().unwrap();
    assert_eq!(stray.ended().await.code(), Some(2));
    assert_eq!(versions(&orders.history_of(CZQ, 2).await), [0, 1]);
}

#[tokio::test]
async fn a_work_queue_is_refused() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let (name, subjects) = ("TICKETING".to_owned(), vec!["ticket:created".to_owned(), "ticket:updated".to_owned()]);
    let queue = stream::Config { name, subjects, retention: stream::RetentionPolicy::WorkQueue, ..Default::default() };
    jetstream::new(deployment.nats_client().await).create_stream(queue).await.unwrap();
    let (code, log) = deployment.instance(&["orders"], "").refusal().await;
    assert!(code == Some(2) && log.contains("work queue"), "{log}");
}
