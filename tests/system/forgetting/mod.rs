//! Retention and erasure.

mod erasure;
mod history;
mod leftovers;
mod orders;
mod records;
mod recovery;

use serde_json::{Value, json};

use crate::harness::{Api, eventually, meal_with};

/// The shortest `retain` for these services.
fn retain(services: &[&str]) -> String {
    services.iter().map(|service| format!("services.{service}.retain = '1s'\n")).collect()
}

/// Places a meal, and waits for its outcome.
async fn order(api: &Api, id: &str, options: Value) -> Value {
    api.put(&format!("/v1/orders/{id}?wait=60"), meal_with(options)).await.expect(200)
}

async fn order_and_return(api: &Api, id: &str) {
    assert_eq!(order(api, id, json!({})).await["state"], "committed");
    // At each participant, since the coordinator may have pruned it already.
    for participant in ["store", "delivery"] {
        api.post(&format!("/v1/stock/{participant}/orders/{id}/return"), Value::Null).await.expect(200);
    }
}

async fn pruned(api: &Api, path: &str) -> Value {
    eventually(&format!("{path} is pruned"), async || {
        let reply = api.get(path).await;
        if reply.json["pruned"] == true { Ok(reply.json) } else { Err(reply.text) }
    })
    .await
}

async fn pruned_everywhere(api: &Api, id: &str) {
    for list in ["orders", "holds/store", "holds/delivery"] {
        pruned(api, &format!("/v1/{list}/{id}")).await;
    }
}

/// Waits until the history at `path` is this. A version is its number, and a `d`, `e`, `h` or `j` if it is a delete, an
/// erasure, an erasure of the history or a jump.
async fn expect_history(api: &Api, path: &str, expected: &str) {
    let word = |step: &Value| {
        let marks = ["deleted", "erased", "history_erased", "jumped"].into_iter().filter(|mark| step[mark] == true);
        step["version"].to_string() + &marks.map(|mark| &mark[..1]).collect::<String>()
    };
    eventually(&format!("the history of {path} is {expected}"), async || {
        let found = api.try_list(&format!("{path}/history")).await?.iter().map(word).collect::<Vec<_>>().join(" ");
        if found == expected { Ok(()) } else { Err(found) }
    })
    .await;
}
