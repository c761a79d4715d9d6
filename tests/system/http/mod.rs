//! The HTTP interface, route by route.

mod bodies;
mod changes;
mod connections;
pub mod description;
mod input;
mod list_costs;
mod orders;
mod records;
mod stock;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Reply};

/// Checks that `reply` is a problem document with this status and code, whose detail has `cause` in it.
#[track_caller]
pub fn assert_problem(reply: &Reply, status: u16, code: &str, cause: &str) {
    assert_eq!((reply.status, reply.json["code"].as_str()), (status, Some(code)), "{}", reply.text);
    assert_eq!(reply.header("content-type"), Some("application/problem+json"));
    assert_eq!(reply.json["status"], status);
    assert!(reply.json["detail"].as_str().unwrap().contains(cause), "no {cause:?} in {}", reply.text);
}

/// Sends `body` byte for byte.
pub async fn send(api: &Api, method: Method, path: &str, body: impl Into<reqwest::Body>) -> Reply {
    Reply::to(api.request(method, path).body(body)).await.unwrap()
}

pub async fn add_units(api: &Api, pool: &str, units: &[&str]) -> Value {
    api.post(&format!("/v1/stock/{pool}"), json!({"units": units})).await.expect(200)
}

/// An order for one burger.
pub fn burger(confirm: &str) -> Value {
    json!({"lines": [{"participant": "store", "pool": "burger"}], "confirm": confirm})
}

/// One member of each item.
pub fn column(items: &[Value], member: &str) -> Value {
    items.iter().map(|item| item[member].clone()).collect()
}
