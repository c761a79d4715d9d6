//! Other programs' events as they really come.

use serde_json::{Value, json};

use crate::harness::{Api, Broker, Deployment, Store, checkout, segment, texts, versions};
use crate::on_both_stores;

const LEGACY: &str = "/v1/replicas/orders/legacy";

on_both_stores!(rows_at_their_current_versions_are_applied_once_gaps_are_skipped);

fn follower(keys: &str) -> String {
    format!(
        "[[services.orders.follows]]\ncollection = 'legacy'\nstream = 'TICKETING'\nsubjects = ['ticket:updated']\n{keys}"
    )
}

async fn publish(broker: &Broker, events: impl IntoIterator<Item = impl ToString>) {
    for event in events {
        broker.send("ticket:updated", event.to_string()).await;
    }
}

async fn history(orders: &Api, key: &str, count: usize) -> Value {
    let history = orders.history_of(&format!("{LEGACY}/{key}"), count).await;
    history.iter().map(|step| json!([step["version"], step["value"]])).collect()
}

#[tokio::test]
async fn events_in_an_envelope_are_followed_with_their_deletes_and_tombstones() {
    let keys = r#"key = ["/after/id", "/before/id"]
                  version = "/source/lsn"
                  value = "after"
                  deleted = { field = "/op", equals = "d" }
                  skip_gaps = true"#;
    let deployment = Deployment::new(Store::Sqlite, &follower(keys));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    let row = |price: u64| json!({"id": 7, "price": price});
    let event = |op: &str, lsn: u64, before: Value, after: Value, sent: u64| {
        let source = json!({"connector": "postgresql", "table": "tickets", "lsn": lsn});
        json!({"before": before, "after": after, "source": source, "op": op, "ts_ms": sent}).to_string()
    };
    publish(
        &broker,
        [
            event("r", 24_023_128, Value::Null, row(10), 1),
            event("u", 24_023_900, Value::Null, row(50), 2),
            event("d", 24_024_500, json!({"id": 7}), Value::Null, 3),
            String::new(),
            "null".to_owned(),
            // A connector that restarts sends events again, at a later time.
            event("u", 24_023_900, Value::Null, row(50), 4),
            event("u", 24_023_500, Value::Null, row(20), 5),
            event("c", 24_025_000, Value::Null, row(100), 6),
        ],
    )
    .await;
    let expected = json!([[24_023_128, row(10)], [24_023_900, row(50)], [24_024_500, null], [24_025_000, row(100)]]);
    assert_eq!(history(&orders, "7", 4).await, expected);
    broker.drained(8).await;
    assert_eq!(orders.list("/v1/dead-letters/orders").await, [""; 0]);

    let contradiction = event("d", 24_025_000, json!({"id": 7}), Value::Null, 7);
    publish(&broker, [contradiction.clone(), event("t", 24_026_000, Value::Null, Value::Null, 8)]).await;
    broker.drained(10).await;
    let letters = orders.list("/v1/dead-letters/orders").await;
    assert!(texts(&letters, "payload").contains(&contradiction.as_str()), "{letters:?}");
    assert!(texts(&letters, "reason").contains(&"the event has no `/after/id` or `/before/id`"), "{letters:?}");

    let unchanged = json!({"id": 7, "price": 120, "notes": "__debezium_unavailable_value"});
    publish(&broker, [event("u", 24_027_000, Value::Null, unchanged, 9)]).await;
    broker.drained(11).await;
    assert_eq!(history(&orders, "7", 4).await, expected);
    let letters = orders.list("/v1/dead-letters/orders").await;
    assert!(texts(&letters, "reason").concat().contains("placeholder"), "{letters:?}");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn cloudevents_in_binary_mode_are_followed_by_the_manuals_recipe() {
    let manual = std::fs::read_to_string(checkout("docs/reference/configuration.md")).unwrap();
    let recipe =
        manual.split("```").find_map(|block| block.strip_prefix("toml").filter(|it| it.contains("ce-subject")));
    let recipe = recipe.unwrap().replace("tickets.>", "ticket:updated");
    let deployment = Deployment::new(Store::Sqlite, &recipe);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start_with(&["orders"], &recipe.replace("ce-sequence", "ce-number")).await;
    let send = async |subject: &str, sequence: u64, kind: &str, data: &'static str| {
        let mut headers = async_nats::HeaderMap::new();
        headers.insert("Ce-Subject", subject);
        headers.insert("ce-sequence", format!("{sequence:010}"));
        headers.insert("ce-type", format!("com.example.ticket.{kind}"));
        broker.jetstream.publish_with_headers("ticket:updated", headers, data.into()).await.unwrap().await.unwrap();
    };
    // They differ only in their headers, which their letters keep for a retry.
    send("DLR", 1, "created", "10").await;
    send("Caf%C3%A9%20Z", 2, "created", "10").await;
    broker.drained(2).await;
    orders.stop().await;
    let orders = deployment.start("orders").await;
    let letters = orders.list("/v1/dead-letters/orders").await;
    assert_eq!(texts(&letters, "reason"), ["the event has no header `ce-number`"; 2]);
    for id in texts(&letters, "id") {
        orders.post(&format!("/v1/dead-letters/orders/{id}/retry"), Value::Null).await.expect(200);
    }

    // The sequence counts for the source, so each subject's has holes.
    send("DLR", 3, "updated", r#"{"price": 50}"#).await;
    send(r#""Caf%C3%A9 Z""#, 4, "deleted", "").await;
    assert_eq!(history(&orders, "DLR", 2).await, json!([[1, 10], [3, {"price": 50}]]));
    assert_eq!(history(&orders, &segment("Café Z"), 2).await, json!([[2, 10], [4, null]]));
    assert_eq!(orders.list("/v1/dead-letters/orders").await, [""; 0]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn cloudevents_are_followed_in_the_order_of_their_sequence() {
    let keys = r#"key = "subject"
                  version = "sequence"
                  deleted = { field = "type", equals = "com.example.ticket.deleted" }"#;
    let deployment = Deployment::new(Store::Sqlite, &follower(keys));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    let event = |sequence: u64, kind: &str| {
        json!({"specversion": "1.0", "id": sequence.to_string(), "source": "/tickets", "subject": "CZQ",
               "type": format!("com.example.ticket.{kind}"), "sequence": format!("{sequence:010}"), "data": {"n": sequence}})
    };
    let events = [event(1, "created"), event(2, "updated"), event(3, "deleted")];
    publish(&broker, events.iter().rev()).await;
    assert_eq!(history(&orders, "CZQ", 3).await, json!([[1, events[0]], [2, events[1]], [3, null]]));
    assert_eq!(orders.get(&format!("{LEGACY}/CZQ")).await.status, 404);
    deployment.assert_sound().await;
}

async fn rows_at_their_current_versions_are_applied_once_gaps_are_skipped(store: Store) {
    let strict = follower("key = 'id'\nversion = 'v'");
    let mut deployment = Deployment::new(store, &strict);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    publish(&broker, (0..700).map(|id| json!({"id": id, "v": 1 + id % 7}))).await;
    publish(&broker, [4, 3, 9].map(|version| json!({"id": 0, "v": version}))).await;
    broker.drained(703).await;
    orders.reported("replicas", &[r#""parked":603"#]).await;
    orders.stop().await;

    deployment.configure(&format!("{strict}\nskip_gaps = true"));
    let mut orders = deployment.start("orders").await;
    orders.reported("replicas", &[r#""parked":0"#]).await;
    assert_eq!(orders.list(LEGACY).await.len(), 700);
    publish(&broker, [(0, 20), (0, 15), (0, 21), (900, 0)].map(|(id, v)| json!({"id": id, "v": v}))).await;
    orders.history_of(&format!("{LEGACY}/900"), 1).await;
    assert_eq!(versions(&orders.history_of(&format!("{LEGACY}/0"), 6).await), [1, 3, 4, 9, 20, 21]);
    deployment.assert_sound().await;
    orders.stop().await;

    deployment.configure(&strict);
    let orders = deployment.start("orders").await;
    publish(&broker, [json!({"id": 0, "v": 23})]).await;
    orders.reported("replicas", &[r#""parked":1,"#]).await;
    deployment.assert_sound().await;
}
