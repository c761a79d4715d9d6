//! Records and replicas.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, send};
use crate::harness::{Api, Deployment, REPLICATION, Reply, Store};
use crate::on_both_stores;

const CZQ: &str = "/v1/records/tickets/CZQ";
const REPLICA: &str = "/v1/replicas/orders/tickets/CZQ";

on_both_stores!(a_record_is_versioned_through_its_life, lists_come_in_pages);

async fn a_record_is_versioned_through_its_life(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let api = deployment.start_all().await;
    assert_problem(&api.get(CZQ).await, 404, "not-found", "CZQ");
    assert_problem(&api.delete(CZQ).await, 404, "not-found", "CZQ");

    let created = api.put(CZQ, json!({"price": 10})).await;
    assert_eq!(created.header("etag"), Some("\"1\""));
    assert_eq!(created.expect(201), json!({"key": "CZQ", "version": 1, "value": {"price": 10}}));
    assert_eq!(api.put(CZQ, json!({"price": 10})).await.expect(200)["version"], 1);
    assert_eq!(api.put(CZQ, Value::Null).await.expect(200)["version"], 2);
    assert_eq!(api.get(CZQ).await.expect(200), json!({"key": "CZQ", "version": 2, "value": null}));
    assert_eq!(api.delete(CZQ).await.expect(200), json!({"key": "CZQ", "version": 3}));
    assert_problem(&api.get(CZQ).await, 404, "not-found", "CZQ");
    assert_problem(&api.get(&format!("{REPLICA}?min_version=3&wait=60")).await, 404, "not-found", "CZQ");
    assert!(api.list("/v1/replicas/orders/tickets").await.is_empty());
    assert_problem(&api.get(&format!("{REPLICA}?min_version=4&wait=0.05")).await, 504, "replica-behind", "4");

    let awaited = format!("{REPLICA}?min_version=4&wait=60");
    let (replica, _) = tokio::join!(api.get(&awaited), api.put(CZQ, json!(50)));
    assert_eq!(replica.header("etag"), Some("\"4\""));
    let history = json!([
        {"version": 1, "value": {"price": 10}, "deleted": false},
        {"version": 2, "value": null, "deleted": false},
        {"version": 3, "value": null, "deleted": true},
        {"version": 4, "value": 50, "deleted": false},
    ]);
    for copy in [CZQ, REPLICA] {
        assert_eq!(json!(api.list(&format!("{copy}/history?limit=3")).await), history);
    }
}

async fn put_if(api: &Api, header: &str, condition: &str, value: u32) -> Reply {
    Reply::to(api.request(Method::PUT, CZQ).header(header, condition).json(&value)).await.unwrap()
}

#[tokio::test]
async fn preconditions_guard_a_write() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start("tickets").await;
    assert_problem(&put_if(&api, "if-match", "*", 1).await, 412, "precondition-failed", "does not exist");
    put_if(&api, "if-none-match", "*", 1).await.expect(201);
    assert_problem(&put_if(&api, "if-none-match", "*", 2).await, 412, "precondition-failed", "version 1");
    put_if(&api, "if-match", "\"7\", \"1\"", 2).await.expect(200);
    for stale in ["\"1\"", "W/\"2\"", "\"other\"", "\"02\""] {
        assert_problem(&put_if(&api, "if-match", stale, 3).await, 412, "precondition-failed", "version 2");
    }
    assert_problem(&put_if(&api, "if-match", "two", 3).await, 400, "bad-header", "If-Match");
    assert_problem(&put_if(&api, "if-none-match", "\"2\"", 3).await, 400, "bad-header", "If-None-Match");
    let delete = Reply::to(api.request(Method::DELETE, CZQ).header("if-match", "\"1\"")).await.unwrap();
    assert_problem(&delete, 412, "precondition-failed", "version 2");
    // A shell strips the quotes of `-H If-Match:"2"`.
    assert_eq!(put_if(&api, "if-match", "2", 3).await.expect(200)["version"], 3);

    assert_problem(&api.get("/v1/records/ticket/CZQ").await, 404, "not-here", "`ticket`");
    assert_problem(&api.get(REPLICA).await, 404, "not-here", "`orders`; its services are `tickets`");
    assert_problem(&api.get("/v1/orders").await, 404, "not-here", "coordinat");
}

#[tokio::test]
async fn a_conditional_read_sends_a_record_only_if_the_client_lacks_it() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start_all().await;
    let read_if = async |method, path: &str, header, condition| {
        Reply::to(api.request(method, path).header::<&str, &str>(header, condition)).await.unwrap()
    };
    read_if(Method::GET, CZQ, "if-none-match", "*").await.expect(404);
    api.set_prices("CZQ", [10, 50]).await;
    for path in [&format!("{REPLICA}?min_version=2&wait=60"), CZQ] {
        for cached in ["\"2\"", "W/\"2\"", "\"1\", \"2\"", "*"] {
            for method in [Method::GET, Method::HEAD] {
                let reply = read_if(method, path, "if-none-match", cached).await;
                assert_eq!((reply.status, reply.header("etag"), reply.text.as_str()), (304, Some("\"2\""), ""));
                assert_eq!(reply.header("cache-control"), Some("no-cache"));
            }
        }
        for (header, condition) in [("if-none-match", "\"1\""), ("if-none-match", "two"), ("if-match", "\"2\"")] {
            assert_eq!(read_if(Method::GET, path, header, condition).await.expect(200)["value"]["price"], 50);
        }
        assert_problem(&read_if(Method::GET, path, "if-match", "\"1\"").await, 412, "precondition-failed", "version 2");
    }
    api.delete(CZQ).await.expect(200);
    read_if(Method::GET, CZQ, "if-none-match", "\"2\"").await.expect(404);
}

#[tokio::test]
async fn numbers_come_back_digit_for_digit() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start_all().await;
    let numbers = "[1.10,-0,123456789012345678901234567890,1e400,0.1000000000000000055511151231257827]";
    send(&api, Method::PUT, CZQ, numbers).await.expect(201);
    let reads = [CZQ, &format!("{REPLICA}?min_version=1&wait=60"), &format!("{REPLICA}/history"), "/v1/changes/orders"];
    for path in reads {
        let text = api.get(path).await.text;
        assert!(text.contains(numbers), "{path}: {text}");
    }
}

async fn lists_come_in_pages(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let api = deployment.start("tickets").await;
    for key in ["b", "a%26b%2B", "%C3%A9", "B", "~"] {
        api.put(&format!("/v1/records/tickets/{key}"), json!(1)).await.expect(201);
    }
    let (mut keys, mut after) = (Vec::new(), Some(String::new()));
    while let Some(cursor) = after {
        // Pasted into the URL as it came.
        let page = api.get(&format!("/v1/records/tickets?limit=1&after={cursor}")).await.expect(200);
        keys.push(page["items"][0]["key"].clone());
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(keys, ["B", "a&b+", "b", "~", "é"]);

    for key in 0..20 {
        api.put(&format!("/v1/records/tickets/large{key}"), json!("x".repeat(250_000))).await.expect(201);
    }
    let page = api.get("/v1/records/tickets?limit=1000").await;
    assert!(page.text.len() < 3 << 20 && page.json["next"].is_string(), "a page of {} bytes", page.text.len());
    assert_eq!(api.list("/v1/records/tickets").await.len(), 25);
}
