//! Orders and their quotes.

use serde_json::{Value, json};

use super::{add_units, assert_problem, burger, column};
use crate::harness::{Deployment, RESERVATION, Store, until};
use crate::on_both_stores;

on_both_stores!(an_order_is_placed_once_and_tells_its_story);

async fn an_order_is_placed_once_and_tells_its_story(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let api = deployment.start_all().await;
    add_units(&api, "store/burger", &["p1", "p2"]).await;
    add_units(&api, "delivery/agents", &["a1", "a7"]).await;
    let burgers = json!({"participant": "store", "pool": "burger", "quantity": 2});
    let agent = json!({"participant": "delivery", "pool": "agents", "units": ["a7"]});
    let order = json!({"lines": [burgers, agent], "ttl": "15m", "metadata": {"customer": 17}});

    let placed = api.put("/v1/orders/o1?wait=60", order.clone()).await.expect(200);
    assert_eq!((&placed["state"], &placed["reason"]), (&json!("committed"), &Value::Null));
    assert_eq!(placed["metadata"], order["metadata"]);
    assert_eq!(column(placed["lines"].as_array().unwrap(), "units"), json!([["p1", "p2"], ["a7"]]));
    let time = |member: &str| humantime::parse_rfc3339(placed[member].as_str().unwrap()).unwrap();
    assert_eq!(time("expires_at").duration_since(time("created_at")).unwrap().as_secs(), 15 * 60);
    assert_eq!(api.get("/v1/orders/o1").await.expect(200), placed);

    let same = json!({"metadata": {"customer": 17}, "ttl": "900s", "confirm": "auto", "lines": [burgers, agent]});
    assert_eq!(api.put("/v1/orders/o1", same).await.expect(200), placed);
    assert_problem(&api.put("/v1/orders/o1", burger("auto")).await, 409, "order-mismatch", "o1");

    let refused = api.put("/v1/orders/o2?wait=60", burger("auto")).await.expect(200);
    assert_eq!(refused["reason"], json!({"code": "sold-out", "participant": "store", "pool": "burger"}));
    assert_eq!(column(&api.list("/v1/orders?limit=1").await, "id"), json!(["o1", "o2"]));
    assert_eq!(api.list("/v1/orders?state=aborted").await, [refused]);
    assert_eq!(api.list("/v1/orders?state=committed").await, [placed]);

    let steps = api.list("/v1/orders/o1/history?limit=2").await;
    assert_eq!(column(&steps, "outcome"), json!(["placed", "voted", "confirmed", "acknowledged", "finished"]));
    assert_eq!(column(&steps[..3], "participant"), json!([null, "store", "delivery"]));
    assert_eq!(column(&steps, "state"), json!(["reserving", "reserving", "committing", "committing", "committed"]));
    for unknown in ["/v1/orders/o3", "/v1/orders/o3/history"] {
        assert_problem(&api.get(unknown).await, 404, "not-found", "o3");
    }
}

#[tokio::test]
async fn confirm_and_cancel_decide_once() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let api = deployment.start("orders").await;
    let decide = async |path: &str| api.post(&format!("/v1/orders/{path}?wait=60"), Value::Null).await;
    let waiting = api.put("/v1/orders/o1?wait=0", burger("manual")).await.expect(202);
    assert_eq!((&waiting["state"], &waiting["waits_for"]), (&json!("reserving"), &json!(["store"])));
    assert_problem(&decide("o1/confirm").await, 409, "not-held", "reserving");
    assert_problem(&decide("o9/confirm").await, 404, "not-found", "o9");
    assert_eq!(api.post("/v1/orders/o1/cancel?wait=0", Value::Null).await.expect(202)["state"], "aborting");
    // The refusal does not wait for a participant that is down.
    assert_problem(&api.post("/v1/orders/o1/confirm?wait=300", Value::Null).await, 409, "already-decided", "aborting");

    let store = deployment.start("store").await;
    assert_eq!(
        decide("o1/cancel").await.expect(200)["reason"],
        json!({"code": "cancelled", "participant": null, "pool": null})
    );
    assert_problem(&decide("o1/confirm").await, 409, "already-decided", "aborted");

    add_units(&store, "store/burger", &["p1", "p2"]).await;
    assert_eq!(api.put("/v1/orders/o2?wait=60", burger("manual")).await.expect(200)["state"], "held");
    assert_eq!(column(&api.list("/v1/orders?state=held").await, "id"), json!(["o2"]));
    for _ in 0..2 {
        assert_eq!(decide("o2/confirm").await.expect(200)["state"], "committed");
    }
    assert_problem(&decide("o2/cancel").await, 409, "already-decided", "committed");

    decide("o3/cancel").await.expect(200);
    assert_eq!(api.put("/v1/orders/o3", burger("auto")).await.expect(200)["state"], "aborted");

    let mut brief = burger("manual");
    brief["ttl"] = json!("50ms");
    api.put("/v1/orders/o4?wait=60", brief).await.expect(200);
    until("o4 expires", async || api.get("/v1/orders/o4").await.json["reason"]["code"] == "expired").await;
}

#[tokio::test]
async fn a_quote_stamps_the_version_that_the_client_saw() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    add_units(&api, "store/burger", &["p1", "p2"]).await;
    let place = async |path: &str, collection: &str, version: Option<u64>| {
        let mut order = burger("auto");
        order["lines"][0]["quote"] = json!({"collection": collection, "key": "CZQ", "version": version});
        api.put(&format!("/v1/orders/{path}"), order).await
    };
    assert_problem(&place("o1", "tickets", None).await, 422, "quote-missing", "CZQ");
    assert_problem(&place("o1", "prices", None).await, 422, "quote-missing", "prices");
    assert_problem(&place("o1?wait=0.05", "tickets", Some(1)).await, 504, "replica-behind", "CZQ");
    assert!(api.list("/v1/orders").await.is_empty());

    let (placed, _) =
        tokio::join!(place("o1?wait=60", "tickets", Some(1)), api.put("/v1/records/tickets/CZQ", json!(10)));
    let placed = placed.expect(200);
    assert_eq!(placed["lines"][0]["quote"], json!({"collection": "tickets", "key": "CZQ", "version": 1, "value": 10}));

    api.put("/v1/records/tickets/CZQ", json!(50)).await.expect(200);
    api.get("/v1/replicas/orders/tickets/CZQ?min_version=2&wait=60").await.expect(200);
    assert_problem(&place("o2", "tickets", Some(1)).await, 409, "quote-stale", "2");
    assert_eq!(place("o1", "tickets", Some(1)).await.expect(200), placed);
    assert_eq!(place("o2?wait=60", "tickets", None).await.expect(200)["lines"][0]["quote"]["value"], 50);
}
