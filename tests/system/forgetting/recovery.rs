//! `lockstep recover` beside stores that have pruned or erased.

use serde_json::{Value, json};

use super::erasure::{MARKER, complete, erase, marked_dumps};
use super::{expect_history, order, order_and_return, pruned, pruned_everywhere, retain};
use crate::harness::{
    AGENTS, BURGERS, Broker, Deployment, Instance, REPLICATION, RESERVATION, Store, meal, replica, ticket,
};
use crate::on_both_stores;

on_both_stores!(
    a_restored_coordinator_revives_no_order_that_its_participants_have_pruned,
    a_restored_participant_revives_no_hold_of_a_pruned_order,
    a_restored_owner_takes_back_what_a_pruned_replica_has_and_erases_again,
    a_restored_replica_erases_again,
);

async fn back_up(deployment: &Deployment, all: &mut Instance, service: &str) {
    all.stop().await;
    deployment.database(service).back_up().await;
    all.restart().await;
}

/// Gives the kinds of what the recovery has left to the operator.
async fn restore(deployment: &Deployment, all: &mut Instance, service: &str) -> Vec<String> {
    all.stop().await;
    deployment.database(service).restore().await;
    let report = deployment.recover(&["--restored", service]).await;
    assert_eq!(deployment.recover(&["--restored", service]).await["changes"], json!({}), "after {report}");
    let mut kinds: Vec<_> =
        report["left"].as_array().unwrap().iter().map(|it| it["kind"].as_str().unwrap().to_owned()).collect();
    kinds.dedup();
    kinds
}

/// The order `early` is held at the backup. It is confirmed and returned afterwards, as is `late`.
async fn trade_past_a_backup(store: Store, service: &str) -> (Deployment, Instance) {
    let deployment = Deployment::new(store, &format!("{RESERVATION}\n{}", retain(&["orders", "store", "delivery"])));
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 3).await;
    all.stock(AGENTS, 3).await;
    order(&all, "early", json!({"confirm": "manual"})).await;
    order(&all, "cancelled", json!({"confirm": "manual"})).await;
    back_up(&deployment, &mut all, service).await;
    all.post("/v1/orders/cancelled/cancel?wait=60", Value::Null).await.expect(200);
    all.post("/v1/orders/early/confirm?wait=60", Value::Null).await.expect(200);
    for participant in ["store", "delivery"] {
        all.post(&format!("/v1/stock/{participant}/orders/early/return"), Value::Null).await.expect(200);
    }
    order_and_return(&all, "late").await;
    for id in ["early", "cancelled", "late"] {
        pruned_everywhere(&all, id).await;
    }
    (deployment, all)
}

async fn a_restored_coordinator_revives_no_order_that_its_participants_have_pruned(store: Store) {
    let (deployment, mut all) = trade_past_a_backup(store, "orders").await;
    assert_eq!(restore(&deployment, &mut all, "orders").await, ["pruned"]);
    all.restart().await;
    for (id, state) in [("early", "committed"), ("cancelled", "aborted"), ("late", "committed")] {
        all.order_in(id, state).await;
    }
    assert_eq!(all.put("/v1/orders/late?wait=60", meal()).await.expect(200)["state"], "committed");
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[3, 0, 0]; 2]);
    deployment.assert_sound().await;
    pruned(&all, "/v1/orders/early").await;
    deployment.assert_sound().await;
}

async fn a_restored_participant_revives_no_hold_of_a_pruned_order(store: Store) {
    let (deployment, mut all) = trade_past_a_backup(store, "store").await;
    assert!(restore(&deployment, &mut all, "store").await.contains(&"pruned".to_owned()));
    all.restart().await;
    pruned(&all, "/v1/holds/store/cancelled").await;
    // Nobody knows that `early` gave its burger back here, so it keeps it until it is returned again.
    assert_eq!(all.counts(BURGERS).await, [2, 0, 1]);
    all.post("/v1/stock/store/orders/early/return", Value::Null).await.expect(200);
    assert_eq!(all.put("/v1/orders/late", meal()).await.expect(200)["pruned"], true);
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[3, 0, 0]; 2]);
    deployment.assert_sound().await;
}

async fn a_restored_owner_takes_back_what_a_pruned_replica_has_and_erases_again(store: Store) {
    let deployment = Deployment::new(store, &format!("{REPLICATION}\n{}", retain(&["orders"])));
    let mut all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    all.write_tickets(2, 1).await;
    back_up(&deployment, &mut all, "tickets").await;
    erase(&all, 60).await;
    all.set_prices("k0", [2, 3, 4]).await;
    all.set_prices("k1", [2]).await;
    all.delete(&ticket("k1")).await.expect(200);
    expect_history(&all, &replica("k0"), "4").await;
    expect_history(&all, &replica("k1"), "3d").await;
    // It would still have the versions that the replica has pruned.
    Broker::of(&deployment).await.stream.purge().await.unwrap();

    assert_eq!(restore(&deployment, &mut all, "tickets").await, ["pruned"]);
    all.restart().await;
    complete(&all).await;
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    all.get(&ticket("k1")).await.expect(404);
    assert_eq!(all.set_prices("k0", [5]).await, 5);
    expect_history(&all, &replica("k0"), "5").await;
    expect_history(&all, &ticket("k0"), "1 4j 5").await;
    deployment.assert_sound().await;
}

async fn a_restored_replica_erases_again(store: Store) {
    let deployment = Deployment::new(store, &format!("{REPLICATION}\n{}", retain(&["tickets"])));
    let mut all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    expect_history(&all, &replica("ada"), "1").await;
    back_up(&deployment, &mut all, "orders").await;
    erase(&all, 60).await;
    all.set_prices("ada", [3]).await;
    expect_history(&all, &ticket("ada"), "3").await;

    restore(&deployment, &mut all, "orders").await;
    all.restart().await;
    all.get(&format!("{}?min_version=3&wait=60", replica("ada"))).await.expect(200);
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    deployment.assert_sound().await;
}
