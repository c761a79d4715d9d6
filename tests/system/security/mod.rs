//! Tokens, secrets, TLS and NATS permissions.

pub mod https;
mod nats;
mod scopes;
mod systemd;
pub mod tls;
mod tokens;

use serde_json::json;

use crate::harness::Api;
use crate::http::{add_units, burger};

/// Takes a record and an order through every service of the example, and so through NATS.
pub async fn both_protocols_work(api: &Api) {
    api.put("/v1/records/tickets/CZQ", json!(10)).await.expect(201);
    api.get("/v1/replicas/orders/tickets/CZQ?min_version=1&wait=60").await.expect(200);
    add_units(api, "store/burger", &["p1"]).await;
    assert_eq!(api.put("/v1/orders/o1?wait=60", burger("auto")).await.expect(200)["state"], "committed");
}
