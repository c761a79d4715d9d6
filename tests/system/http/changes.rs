//! The change feed.

use async_nats::jetstream;
use serde_json::{Value, json};

use super::{add_units, assert_problem, burger, column};
use crate::harness::{Deployment, Store, until};
use crate::on_both_stores;

const CZQ: &str = "/v1/records/tickets/CZQ";

on_both_stores!(the_feed_tells_each_change_once, a_page_can_end_among_the_versions_of_one_turn);

async fn the_feed_tells_each_change_once(store: Store) {
    let deployment = Deployment::example(store);
    let api = deployment.start_all().await;
    let empty = api.get("/v1/changes/orders").await.expect(200);
    assert_eq!(empty["items"], json!([]));

    let waiting = format!("/v1/changes/orders?wait=60&after={}", empty["next"].as_str().unwrap());
    let (first, _) = tokio::join!(api.get(&waiting), api.put(CZQ, json!(10)));
    let first = first.expect(200);
    let record =
        json!({"kind": "record", "collection": "tickets", "key": "CZQ", "version": 1, "value": 10, "deleted": false});
    assert_eq!(first["items"], json!([record]));
    assert_eq!(api.list("/v1/changes/tickets").await, [record]);

    add_units(&api, "store/burger", &["p1"]).await;
    api.put("/v1/orders/o1", burger("manual")).await.expect(200);
    api.post("/v1/orders/o1/confirm", Value::Null).await.expect(200);
    let rest = api.get(&format!("/v1/changes/orders?after={}", first["next"].as_str().unwrap())).await.expect(200);
    let changes = rest["items"].as_array().unwrap();
    assert_eq!(column(changes, "state"), json!(["reserving", "held", "committing", "committed"]));
    assert!(changes.iter().all(|change| change["kind"] == "order" && change["id"] == "o1"));
    assert_eq!(api.list("/v1/changes/orders?limit=1").await.len(), 5);
    assert_problem(&api.get("/v1/changes/orders?after=x").await, 400, "bad-query", "`after`");
}

async fn a_page_can_end_among_the_versions_of_one_turn(store: Store) {
    let follow = "collection = 'old', stream = 'OLD', subjects = ['old'], key = 'id', version = 'v', first_version = 0";
    let deployment = Deployment::new(store, &format!("services.orders.follows = [{{ {follow} }}]"));
    let streams = jetstream::new(deployment.nats_client().await);
    let old = jetstream::stream::Config { name: "OLD".into(), subjects: vec!["old".into()], ..Default::default() };
    streams.create_stream(old).await.unwrap();
    let publish = async |key: &str, version: u64| {
        streams.publish("old", json!({"id": key, "v": version}).to_string().into()).await.unwrap().await.unwrap();
    };
    let api = deployment.start_all().await;
    for version in (1..150).rev() {
        publish("k", version).await;
    }
    until("they are parked", async || api.get("/v1/status").await.json["services"][0]["replicas"][0]["parked"] == 149)
        .await;
    for list in ["/v1/changes/orders", "/v1/replicas/orders/old/k/history", "/v1/replicas/orders/old"] {
        assert_eq!(api.list(list).await, [""; 0], "{list} shows a parked version");
    }

    for (key, version) in [("k", 0), ("k", 151), ("later", 0)] {
        publish(key, version).await;
    }
    api.get("/v1/replicas/orders/old/later?min_version=0&wait=60").await.expect(200);
    let versions: Vec<u64> = (0..150).collect();
    assert_eq!(column(&api.list("/v1/replicas/orders/old/k/history").await, "version"), json!(versions));
    for limit in [7, 149, 150, 1000] {
        let changes = api.list(&format!("/v1/changes/orders?limit={limit}")).await;
        assert_eq!(column(&changes, "version"), json!([&versions[..], &[0]].concat()), "limit {limit}");
        assert!(changes.iter().all(|change| change["value"] == json!({"id": change["key"], "v": change["version"]})));
    }
}

#[tokio::test]
async fn a_cursor_from_another_database_is_refused() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let cursor = api.get("/v1/changes/tickets").await.expect(200)["next"].take();
    let reply = api.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await;
    assert_problem(&reply, 400, "bad-query", "another database");
}

#[tokio::test]
async fn a_cursor_past_the_end_of_a_restored_database_is_refused() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut tickets = deployment.start("tickets").await;
    deployment.database("tickets").back_up().await;
    tickets.set_prices("CZQ", [10, 50]).await;
    let cursor = tickets.get("/v1/changes/tickets").await.expect(200)["next"].take();
    tickets.kill();
    deployment.database("tickets").restore().await;
    tickets.restart().await;
    let reply = tickets.get(&format!("/v1/changes/tickets?after={}", cursor.as_str().unwrap())).await;
    assert_problem(&reply, 400, "bad-query", "past the last change");
}
