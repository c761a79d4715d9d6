//! NATS as operators really set it up, and on a bad day.

mod failures;
mod limits;
mod settings;

use inlockstep_sandbox::NatsServer;
use serde_json::{Value, json};

use crate::harness::{Deployment, Store};

const STREAM: &str = "lockstep~tickets";

pub fn on_server(server: &str, configuration: &str) -> Deployment {
    let mut deployment = Deployment::new(Store::Sqlite, configuration);
    deployment.use_nats(NatsServer::start_with(server).unwrap());
    deployment
}

/// A value of about this many bytes.
fn value_of(bytes: usize) -> Value {
    json!("x".repeat(bytes))
}

/// Calls JetStream's API without the client's types, which lack the settings of newer servers.
async fn api(deployment: &Deployment, subject: &str, request: &Value) -> Value {
    let client = deployment.nats_client().await;
    let reply = client.request(format!("$JS.API.{subject}"), request.to_string().into()).await.unwrap();
    let answer: Value = serde_json::from_slice(&reply.payload).unwrap();
    assert!(answer.get("error").is_none(), "{answer}");
    answer
}
