//! No route ignores a body, or a member of one.

use serde_json::{Value, json};

use super::description::operations;
use super::{add_units, assert_problem, burger, send};
use crate::harness::{BURGERS, Deployment, Store};

#[tokio::test]
async fn every_route_refuses_a_member_that_it_does_not_take() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let description = api.get("/openapi.json").await.expect(200);
    let mut bodiless = 0;
    for (method, template, operation) in operations(&description) {
        // A record's value is any JSON.
        if operation["operationId"] == "putRecord" {
            continue;
        }
        let path = template.replace(['{', '}'], "");
        let with = async |body: &'static str| send(&api, method.parse().unwrap(), &path, body).await;
        assert_problem(&with(r#"{"surprise": 1}"#).await, 400, "bad-body", "unknown key `surprise`");
        for body in ["[]", "null", "7", "amount=7", "{} {}"] {
            assert_problem(&with(body).await, 400, "bad-body", "");
        }
        if operation["requestBody"]["required"] != true {
            bodiless += 1;
            let plain = with("").await.status;
            for empty in ["{}", "\u{feff} { }\r\n", "\r\n"] {
                assert_eq!(with(empty).await.status, plain, "{method} {path} with {empty:?}");
            }
        }
    }
    assert!(bodiless > 25);
}

#[tokio::test]
async fn a_return_that_names_a_part_of_an_order_returns_nothing() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    add_units(&api, "store/burger", &["C-02"]).await;
    api.put("/v1/orders/o1?wait=60", burger("auto")).await.expect(200);
    for part in [json!({"amount": 1000}), json!({"units": ["C-02"]})] {
        assert_problem(&api.post("/v1/orders/o1/return", part).await, 400, "bad-body", "an empty body");
    }
    assert_eq!(api.get("/v1/orders/o1").await.expect(200)["return"], Value::Null);
    assert_eq!(api.counts(BURGERS).await, [0, 0, 1]);
    assert_eq!(api.post("/v1/orders/o1/return?wait=60", json!({})).await.expect(200)["return"], "returned");
}
