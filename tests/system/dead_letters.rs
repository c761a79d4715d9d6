//! An event that can never be applied is kept with its reason, while other keys go on.

use serde_json::{Value, json};

use crate::harness::{Api, Broker, Deployment, FOLLOWER, REPLICATION, Store, eventually, replica, segment, texts};
use crate::on_both_stores;

const EVENTS: &str = "lockstep.events.tickets";
const LETTERS: &str = "/v1/dead-letters/orders";

on_both_stores!(poison_is_kept_once_with_its_reason_while_other_keys_go_on);

async fn letters(orders: &Api, count: usize) -> Vec<Value> {
    eventually(&format!("there are {count} dead letters"), async || {
        let letters = orders.list(LETTERS).await;
        if letters.len() == count { Ok(letters) } else { Err(format!("{letters:?}")) }
    })
    .await
}

fn path_of(letter: &Value) -> String {
    let id = &letter["id"];
    format!("{LETTERS}/{}", id.as_str().map_or_else(|| id.to_string(), segment))
}

async fn poison_is_kept_once_with_its_reason_while_other_keys_go_on(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let all = deployment.start_all().await;
    let broker = Broker::of(&deployment).await;
    let oversized = json!({"v": 1, "key": "big", "version": 1, "value": "x".repeat(300_000)}).to_string();
    let poison: [(&[u8], &str); 8] = [
        (b"not JSON", "expected"),
        (b"\xff\x00\xfe", "not valid text"),
        (br#"{"v": 2, "key": "a", "version": 1, "value": 1}"#, "version 2"),
        (br#"{"v": 1, "key": "b", "version": 1}"#, "`value`"),
        (br#"{"v": 1, "key": "c", "version": 0, "value": 1}"#, "before the first"),
        (br#"{"v": 1, "key": "d", "version": 18446744073709551615, "value": 1}"#, "at most"),
        (br#"{"v": 1, "key": "e\u0000", "version": 1, "value": 1}"#, "control characters"),
        (oversized.as_bytes(), "256"),
    ];
    for (payload, _) in poison.iter().chain(&poison) {
        broker.send(EVENTS, payload).await;
    }
    all.set_prices("CZQ", [10, 50]).await;
    broker.drained(18).await;
    all.expect_prices("CZQ", [10, 50]).await;

    let kept = letters(&all, poison.len()).await;
    assert_eq!(texts(&kept, "collection"), ["tickets"; 8]);
    for (payload, cause) in poison {
        let letter = kept.iter().find(|letter| letter["payload"] == *String::from_utf8_lossy(payload));
        let reason = letter.unwrap_or_else(|| panic!("no letter for {cause}"))["reason"].as_str().unwrap();
        assert!(reason.contains(cause), "{reason:?} does not say {cause:?}");
    }

    let retried = all.post(&format!("{}/retry", path_of(&kept[0])), Value::Null).await;
    assert!(retried.status < 500, "{}", retried.text);
    assert_eq!(all.list(LETTERS).await.len(), poison.len(), "a retry that fails again must keep the letter");
    assert!(all.delete(&path_of(&kept[0])).await.status < 300);
    all.delete(&path_of(&kept[0])).await.expect(404);
    assert_eq!(all.list(LETTERS).await, kept[1..]);
}

#[tokio::test]
async fn dropping_the_letter_that_blocks_a_key_lets_repair_fetch_the_version() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("CZQ", [10, 50]).await;
    tickets.set_prices("other", [1]).await;
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(3).await;
    // A kill could leave the events unmarked, and the restart would publish them again.
    tickets.stop().await;
    let orders = deployment.start("orders").await;
    broker.send(EVENTS, r#"{"v": 1, "key": "CZQ", "version": 1}"#).await;
    broker.publish(&events[1]).await;
    broker.drained(5).await;

    // Only repair can bring the other key, so it has passed over the blocked one by then.
    tickets.restart().await;
    orders.expect_prices("other", [1]).await;
    orders.get(&replica("CZQ")).await.expect(404);

    assert!(orders.delete(&path_of(&letters(&orders, 1).await[0])).await.status < 300);
    orders.expect_prices("CZQ", [10, 50]).await;
}

#[tokio::test]
async fn a_letter_is_applied_by_a_retry_once_its_cause_is_mended() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start_with(&["orders"], &FOLLOWER.replace(r#"key = "id""#, r#"key = "ticket""#)).await;
    broker.send("ticket:created", r#"{"id": "CZQ", "version": 0, "price": 10}"#).await;
    let letter = letters(&orders, 1).await.remove(0);
    assert!(letter["reason"].as_str().unwrap().contains("ticket"), "{letter}");
    orders.stop().await;

    let orders = deployment.start("orders").await;
    orders.post(&format!("{}/retry", path_of(&letter)), Value::Null).await.expect(200);
    assert_eq!(orders.get("/v1/replicas/orders/legacy/CZQ").await.expect(200)["value"]["price"], 10);
    assert!(orders.list(LETTERS).await.is_empty());
}
