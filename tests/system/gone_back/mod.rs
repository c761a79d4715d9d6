//! A database goes back, and its service is simply started, or never stops.

mod failover;
mod orders;
mod records;

use serde_json::{Value, json};

use crate::harness::{Api, Deployment, Instance, eventually, texts};
use crate::http::assert_problem;

fn burger(unit: &str) -> Value {
    json!({"lines": [{"participant": "store", "pool": "burger", "units": [unit]}]})
}

impl Deployment {
    async fn back_up_stopped(&self, service: &str, instance: &mut Instance) {
        instance.stop().await;
        self.database(service).back_up().await;
        instance.restart().await;
    }

    async fn restore_and_start(&self, service: &str, instance: &mut Instance) {
        instance.kill();
        self.database(service).restore().await;
        instance.restart().await;
    }
}

/// Waits until the service is fenced, and says so in every place that an operator looks at.
async fn expect_fence(instance: &Instance, service: &str, known_by: &str) {
    let ready = eventually("the service is fenced", async || match instance.get("/readyz").await {
        reply if reply.json["code"] == "gone-back" => Ok(reply),
        reply => Err(reply.text),
    });
    assert_problem(&ready.await, 503, "gone-back", &format!("`{known_by}` knows of. Stop every service, and run"));
    assert_eq!(status(instance, service).await["gone_back"], json!({"service": service, "known_by": known_by}));
    assert!(instance.get("/metrics").await.text.contains(&format!(r#"lockstep_gone_back{{service="{service}"}} 1"#)));
    instance.logged("has gone back").await;
}

async fn status(api: &Api, service: &str) -> Value {
    let status = api.get("/v1/status").await.expect(200);
    status["services"].as_array().unwrap().iter().find(|it| it["name"] == service).unwrap().clone()
}

/// The kind and the subject of each thing that a recovery has left.
fn left(report: &Value) -> Vec<(&str, &str)> {
    let left = report["left"].as_array().unwrap();
    texts(left, "kind").into_iter().zip(texts(left, "subject")).collect()
}
