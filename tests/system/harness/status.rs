//! What a process says of its own troubles.

use serde_json::Value;

use super::{Api, eventually};

impl Api {
    /// Waits for an item of some service's `list` in the status that has every one of these texts.
    pub async fn reported(&self, list: &str, texts: &[&str]) -> Value {
        eventually(&format!("the status has {texts:?} among its {list}"), async || {
            let status = self.get("/v1/status").await.expect(200);
            let services = status["services"].as_array().unwrap().iter();
            let mut items = services.flat_map(|service| service[list].as_array().expect("the status has this list"));
            let found = items.find(|item| texts.iter().all(|text| item.to_string().contains(text)));
            found.cloned().ok_or_else(|| status.to_string())
        })
        .await
    }

    pub async fn stall(&self, task: &str, cause: &str) -> Value {
        self.reported("stalls", &[task, cause]).await
    }

    pub async fn warning(&self, text: &str) {
        self.reported("warnings", &[text]).await;
    }

    pub async fn no_stalls(&self) {
        eventually("nothing is stalled", async || {
            let reply = self.get("/readyz?require=progress").await;
            if reply.status == 200 { Ok(()) } else { Err(reply.text) }
        })
        .await;
    }
}
