//! Stock, returns and holds.

use serde_json::{Value, json};

use super::{add_units, assert_problem, burger, column};
use crate::harness::{Deployment, RESERVATION, Store};
use crate::on_both_stores;

on_both_stores!(units_are_listed_by_state, units_are_added_listed_and_retired, an_order_returns_only_what_it_still_has);

fn counts(free: u32, held: u32, assigned: u32) -> Value {
    json!({"pool": "burger", "free": free, "held": held, "assigned": assigned})
}

async fn units_are_added_listed_and_retired(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let api = deployment.start_all().await;
    assert_eq!(add_units(&api, "store/burger", &["p1", "p2", "p1"]).await, counts(2, 0, 0));
    assert_eq!(add_units(&api, "store/burger", &["p2", "p3"]).await, counts(3, 0, 0));
    add_units(&api, "store/salad", &["s1"]).await;
    api.put("/v1/orders/o1", burger("manual")).await.expect(200);
    assert_eq!(api.get("/v1/stock/store/burger").await.expect(200), counts(2, 1, 0));
    assert_eq!(column(&api.list("/v1/stock/store?limit=1").await, "pool"), json!(["burger", "salad"]));

    let unit = |id: &str| format!("/v1/stock/store/burger/units/{id}");
    assert_eq!(api.delete(&unit("p1")).await.expect(200), json!({"id": "p1", "state": "retiring"}));
    assert_eq!(api.delete(&unit("p2")).await.expect(200), json!({"id": "p2", "state": "retired"}));
    assert_problem(&api.delete(&unit("p9")).await, 404, "not-found", "p9");
    assert_eq!(
        api.list("/v1/stock/store/burger/units?limit=1").await,
        [
            json!({"id": "p1", "state": "held", "order": "o1", "retiring": true}),
            json!({"id": "p3", "state": "free", "order": null, "retiring": false}),
        ]
    );
    api.post("/v1/orders/o1/cancel", Value::Null).await.expect(200);
    assert_eq!(api.get("/v1/stock/store/burger").await.expect(200), counts(1, 0, 0));
    assert_eq!(add_units(&api, "store/burger", &["p1"]).await, counts(2, 0, 0));
    assert_problem(&api.get("/v1/stock/stor").await, 404, "not-here", "`stor`");
}

async fn an_order_returns_only_what_it_still_has(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let api = deployment.start_all().await;
    let give_back = async |body| api.post("/v1/stock/store/orders/o1/return", body).await;
    add_units(&api, "store/burger", &["p1", "p2"]).await;
    assert_problem(&give_back(Value::Null).await, 404, "not-found", "o1");
    let order = json!({"lines": [{"participant": "store", "pool": "burger", "quantity": 2}], "confirm": "manual"});
    api.put("/v1/orders/o1", order).await.expect(200);
    assert_problem(&give_back(Value::Null).await, 409, "not-assigned", "held");
    assert_eq!(column(&api.list("/v1/holds/store").await, "order"), json!(["o1"]));
    api.post("/v1/orders/o1/confirm", Value::Null).await.expect(200);
    assert!(api.list("/v1/holds/store").await.is_empty());
    assert_problem(&api.post("/v1/holds/store/o1/free", Value::Null).await, 409, "not-held", "assigned");

    let hold = give_back(json!({"units": ["p1"]})).await.expect(200);
    assert_eq!(hold["lines"], json!([{"pool": "burger", "units": ["p2"], "returned": ["p1"]}]));
    api.put("/v1/orders/o2", burger("auto")).await.expect(200);
    for _ in 0..2 {
        assert_eq!(give_back(json!({"retire": true})).await.expect(200)["state"], "returned");
        assert_eq!(api.get("/v1/stock/store/burger").await.expect(200), counts(0, 0, 1));
    }
}

#[tokio::test]
async fn words_of_the_routes_work_as_names() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let api = deployment.start_all().await;
    add_units(&api, "store/orders", &["return", "units"]).await;
    assert_eq!(api.delete("/v1/stock/store/orders/units/return").await.expect(200)["state"], "retired");
    api.put("/v1/orders/units", json!({"lines": [{"participant": "store", "pool": "orders"}]})).await.expect(200);
    assert_eq!(api.post("/v1/stock/store/orders/units/return", Value::Null).await.expect(200)["state"], "returned");
    assert_eq!(column(&api.list("/v1/stock/store/orders/units").await, "id"), json!(["units"]));
    assert_eq!(api.delete("/v1/stock/store/orders/units/units").await.expect(200)["state"], "retired");
}

async fn units_are_listed_by_state(store: Store) {
    let deployment = Deployment::example(store);
    let api = deployment.start_all().await;
    add_units(&api, "store/burger", &["a", "b", "c", "d", "e"]).await;
    for (unit, confirm) in [("b", "auto"), ("c", "manual"), ("e", "auto")] {
        let mut order = burger(confirm);
        order["lines"][0]["units"] = json!([unit]);
        api.put(&format!("/v1/orders/{unit}?wait=60"), order).await.expect(200);
    }
    for (state, units) in [("free", json!(["a", "d"])), ("held", json!(["c"])), ("assigned", json!(["b", "e"]))] {
        let listed = api.list(&format!("/v1/stock/store/burger/units?state={state}&limit=1")).await;
        assert_eq!(column(&listed, "id"), units, "{state}");
    }
    assert_problem(&api.get("/v1/stock/store/burger/units?state=sold").await, 400, "bad-query", "`state`");
    let command = ["stock", "units", "store", "burger", "--state", "held", "--json", "--url", &api.url];
    let printed = crate::harness::run(&mut crate::harness::lockstep(&command)).await.stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&printed).unwrap()["id"], "c");
}
