//! Orders and holds that shrink to tombstones.

use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{order, order_and_return, pruned, pruned_everywhere, retain};
use crate::harness::{AGENTS, BURGERS, Deployment, Instance, RESERVATION, Store, meal, meal_with, until};
use crate::on_both_stores;

on_both_stores!(
    a_reserve_that_comes_after_its_order_was_pruned_everywhere_holds_nothing,
    a_pruned_order_keeps_its_outcome_and_its_terms,
    what_is_unfinished_or_assigned_stays,
    services_may_retain_for_different_times,
);

async fn shop(store: Store, forgetful: &[&str]) -> (Deployment, Instance) {
    let deployment = Deployment::new(store, &format!("{RESERVATION}\n{}", retain(forgetful)));
    let all = deployment.start_all().await;
    all.stock(BURGERS, 3).await;
    all.stock(AGENTS, 3).await;
    (deployment, all)
}

async fn a_reserve_that_comes_after_its_order_was_pruned_everywhere_holds_nothing(store: Store) {
    let (deployment, all) = shop(store, &["orders", "store", "delivery"]).await;
    let nats = deployment.nats_client().await;
    let mut overheard = nats.subscribe("lockstep.>").await.unwrap();
    nats.flush().await.unwrap();
    order_and_return(&all, "returned").await;
    order(&all, "cancelled", json!({"confirm": "manual"})).await;
    all.post("/v1/orders/cancelled/cancel?wait=60", Value::Null).await.expect(200);
    pruned_everywhere(&all, "returned").await;
    pruned_everywhere(&all, "cancelled").await;

    let mut reserves = Vec::new();
    while reserves.len() < 4 {
        let message = overheard.next().await.unwrap();
        let is_reserve = String::from_utf8_lossy(&message.payload).contains(r#""lines""#);
        if is_reserve && !reserves.contains(&(message.subject.clone(), message.payload.clone())) {
            reserves.push((message.subject, message.payload));
        }
    }
    for (subject, payload) in reserves {
        let reply: Value = serde_json::from_slice(&nats.request(subject, payload).await.unwrap().payload).unwrap();
        assert_eq!(reply["type"], "no", "{reply}");
    }
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[3, 0, 0]; 2]);
    for (service, table) in [("orders", "orders"), ("store", "holds"), ("store", "stock_journal")] {
        deployment.database(service).expect_number(&format!("SELECT count(*) FROM {table}"), 0).await;
    }
    deployment.assert_sound().await;
}

async fn a_pruned_order_keeps_its_outcome_and_its_terms(store: Store) {
    let (deployment, mut all) = shop(store, &["orders", "store", "delivery"]).await;
    let cursor = all.get("/v1/changes/orders?after=now").await.expect(200)["next"].take();
    order_and_return(&all, "paid").await;
    let mut greedy = meal();
    greedy["lines"][0]["quantity"] = json!(9);
    all.put("/v1/orders/greedy?wait=60", greedy.clone()).await.expect(200);
    all.post("/v1/orders/overtaken/cancel", Value::Null).await.expect(200);
    pruned_everywhere(&all, "paid").await;
    pruned(&all, "/v1/orders/overtaken").await;
    all.restart().await;

    for (id, terms, state) in
        [("paid", meal(), "committed"), ("greedy", greedy.clone(), "aborted"), ("overtaken", meal(), "aborted")]
    {
        let again = all.put(&format!("/v1/orders/{id}"), terms).await.expect(200);
        assert_eq!((&again["id"], &again["state"], &again["pruned"]), (&json!(id), &json!(state), &json!(true)));
        assert_eq!(all.get(&format!("/v1/orders/{id}/history")).await.expect(410)["code"], "gone");
    }
    all.put("/v1/orders/paid", greedy).await.expect(409);
    all.put("/v1/orders/greedy", meal()).await.expect(409);
    all.post("/v1/orders/paid/confirm", Value::Null).await.expect(200);
    all.post("/v1/orders/paid/cancel", Value::Null).await.expect(409);
    assert_eq!(all.post("/v1/orders/paid/return", Value::Null).await.expect(410)["code"], "gone");
    all.get("/v1/holds/store/paid/history").await.expect(410);
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[3, 0, 0]; 2]);

    let late = all.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await;
    assert_eq!(late.expect(410)["code"], "gone");
    // A reader that is up to date misses nothing, although the journal has been emptied.
    let cursor = all.get("/v1/changes/orders").await.expect(200)["next"].take();
    all.place("next", meal_with(json!({"confirm": "manual"}))).await;
    let page = all.get(&format!("/v1/changes/orders?wait=60&after={}", cursor.as_str().unwrap())).await.expect(200);
    assert_eq!(page["items"][0]["id"], "next", "{page}");
    assert!(all.get("/v1/status").await.text.contains(r#""pruned_until":"20"#));
    deployment.assert_sound().await;
}

async fn what_is_unfinished_or_assigned_stays(store: Store) {
    let (deployment, all) = shop(store, &["orders", "store", "delivery"]).await;
    let held = order(&all, "held", json!({"confirm": "manual"})).await;
    let assigned = order(&all, "assigned", json!({})).await;
    order_and_return(&all, "later").await;
    pruned_everywhere(&all, "later").await;

    assert_eq!(all.get("/v1/orders/held").await.expect(200), held);
    pruned(&all, "/v1/orders/assigned").await;
    let hold = all.get("/v1/holds/store/assigned").await.expect(200);
    assert_eq!((&hold["state"], &hold["lines"][0]["units"]), (&json!("assigned"), &assigned["lines"][0]["units"]));
    deployment.assert_sound().await;

    all.post("/v1/orders/held/cancel?wait=60", Value::Null).await.expect(200);
    for participant in ["store", "delivery"] {
        all.post(&format!("/v1/stock/{participant}/orders/assigned/return"), Value::Null).await.expect(200);
    }
    pruned_everywhere(&all, "held").await;
    pruned_everywhere(&all, "assigned").await;
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[3, 0, 0]; 2]);
    deployment.assert_sound().await;
}

async fn services_may_retain_for_different_times(store: Store) {
    let (deployment, all) = shop(store, &["store"]).await;
    order_and_return(&all, "o1").await;
    pruned(&all, "/v1/holds/store/o1").await;
    assert_eq!(all.get("/v1/orders/o1").await.expect(200).get("pruned"), None);
    assert_eq!(all.post("/v1/orders/o1/return?wait=60", Value::Null).await.expect(200)["return"], "returned");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn the_audit_of_a_pruned_store_still_finds_what_is_wrong() {
    let (deployment, mut all) = shop(Store::Sqlite, &["orders", "store", "delivery"]).await;
    order(&all, "kept", json!({})).await;
    order_and_return(&all, "returned").await;
    pruned_everywhere(&all, "returned").await;
    all.stop().await;
    for (service, edit, property) in [
        ("orders", "UPDATE order_tombstones SET ending = 'aborted' WHERE id = 'kept'", "decided-once"),
        ("store", "DELETE FROM stock_journal", "matches-journal"),
        ("store", "UPDATE units SET order_id = 'returned' WHERE order_id = 'kept'", "exclusive"),
        ("store", "UPDATE pools SET stocked = stocked + 1", "conserved"),
    ] {
        let database = deployment.database(service);
        database.back_up().await;
        database.execute(edit).await;
        let findings = deployment.findings().await;
        assert!(findings.iter().any(|finding| finding.starts_with(property)), "{edit}: {findings:?}");
        database.restore().await;
        std::fs::remove_file(database.url().replace("sqlite://", "").replace(".db", ".backup")).unwrap();
    }
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_adjustment_is_safe_to_repeat_for_good() {
    let (deployment, all) = shop(Store::Sqlite, &["store"]).await;
    let (path, journal) = ("/v1/stock/store/flour/adjustments/first", "SELECT count(*) FROM stock_journal");
    all.put(path, json!({"add": 500})).await.expect(200);
    until("the journal is empty", async || deployment.database("store").number(journal).await == 0).await;
    all.put(path, json!({"add": 500})).await.expect(200);
    assert_eq!(all.counts("/v1/stock/store/flour").await, [500, 0, 0]);
    deployment.assert_sound().await;
}
