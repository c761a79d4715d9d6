//! A replica takes the versions of one database, and of one history.

use serde_json::{Value, json};

use crate::harness::{Api, Broker, Deployment, EXAMPLE, NO_REPAIR, REPLICATION, Store, eventually, replica, until};
use crate::on_both_stores;

on_both_stores!(
    a_replica_that_starts_before_its_owner_gives_up_a_wiped_databases_events,
    a_replaced_owner_is_refused_until_an_operator_says_so,
    a_restored_owner_cannot_overtake_its_replica,
);

async fn status(api: &Api) -> Value {
    api.get("/v1/status").await.expect(200)["services"][0].take()
}

async fn reports_mismatch(api: &Api, text: &str) {
    until(&format!("status says {text:?}"), async || status(api).await["mismatches"].to_string().contains(text)).await;
}

async fn expect_price(api: &Api, key: &str, price: u64) {
    eventually(&format!("{key} costs {price}"), async || {
        let reply = api.get(&replica(key)).await;
        if reply.json["value"]["price"] == price { Ok(()) } else { Err(reply.text) }
    })
    .await;
}

async fn a_replica_that_starts_before_its_owner_gives_up_a_wiped_databases_events(store: Store) {
    let deployment = Deployment::new(store, EXAMPLE);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10, 50, 100]).await;
    tickets.set_prices("gone", [1]).await;
    Broker::of(&deployment).await.drained(4).await;
    for (service, instance) in [("tickets", &mut tickets), ("orders", &mut orders)] {
        instance.stop().await;
        deployment.database(service).erase().await;
    }

    orders.restart().await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;
    assert_eq!(status(&orders).await["replicas"][0]["provisional"], true);
    let cursor = orders.get("/v1/changes/orders?limit=1").await.expect(200)["next"].take();

    tickets.restart().await;
    tickets.set_prices("CZQ", [7, 8]).await;
    expect_price(&orders, "CZQ", 8).await;
    orders.expect_prices("CZQ", [7, 8]).await;
    orders.get(&replica("gone")).await.expect(404);
    orders.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await.expect(400);
    let copy = status(&orders).await["replicas"][0].take();
    assert_eq!((&copy["provisional"], &copy["owner_database"]), (&json!(false), &status(&tickets).await["database"]));

    let _participants = deployment.start_with(&["store", "delivery"], "").await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_stray_owner_beside_a_frozen_one_purges_nothing_and_is_the_one_to_end() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (mut tickets, orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10]).await;
    let broker = Broker::of(&deployment).await;
    broker.drained(1).await;

    tickets.process().pause().unwrap();
    let elsewhere = format!("services.tickets.store = '{}'", deployment.new_database().url());
    let mut stray = deployment.start_with(&["tickets"], &elsewhere).await;
    stray.set_prices("CZQ", [1, 2]).await;
    stray.set_prices("stray", [3]).await;
    broker.drained(4).await;
    reports_mismatch(&orders, "are refused").await;
    assert_eq!(broker.stream.get_info().await.unwrap().state.messages, 4);

    tickets.process().resume().unwrap();
    assert_eq!(stray.ended().await.code(), Some(2));
    tickets.set_prices("CZQ", [50]).await;
    orders.expect_prices("CZQ", [10, 50]).await;
    orders.get(&replica("stray")).await.expect(404);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn the_owner_that_comes_back_to_nats_after_a_stray_stays() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (link, through_link) = deployment.nats_link();
    link.cut();
    let tickets = deployment.start_with(&["tickets"], &through_link).await;
    tickets.set_prices("CZQ", [10]).await;
    let elsewhere = format!("services.tickets.store = '{}'", deployment.new_database().url());
    let mut stray = deployment.start_with(&["tickets"], &elsewhere).await;

    link.heal();
    assert_eq!(stray.ended().await.code(), Some(2));
    deployment.start("orders").await.expect_prices("CZQ", [10]).await;
}

async fn a_replaced_owner_is_refused_until_an_operator_says_so(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10]).await;
    orders.expect_prices("CZQ", [10]).await;
    tickets.stop().await;
    deployment.database("tickets").erase().await;

    tickets.restart().await;
    tickets.set_prices("CZQ", [1, 2]).await;
    reports_mismatch(&tickets, "takes nothing from this one").await;
    reports_mismatch(&orders, "are refused").await;
    orders.expect_prices("CZQ", [10]).await;

    tickets.stop().await;
    orders.stop().await;
    let refused = deployment.try_recover(&["--restored", "tickets"]).await;
    assert!(refused.code == Some(2) && refused.stderr.contains("--replace"), "{refused:?}");
    assert_eq!(deployment.recover(&["--replace", "tickets"]).await["changes"]["copies that start again"], 1);
    assert_eq!(deployment.recover(&["--replace", "tickets"]).await["changes"], json!({}));
    let all = deployment.start_all().await;
    all.expect_prices("CZQ", [1, 2]).await;
    deployment.assert_sound().await;
}

async fn a_restored_owner_cannot_overtake_its_replica(store: Store) {
    let mut deployment = Deployment::new(store, REPLICATION);
    deployment.configure("timing.repair_every = '200ms'");
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10]).await;
    tickets.stop().await;
    deployment.database("tickets").back_up().await;
    tickets.restart().await;
    tickets.set_prices("CZQ", [50, 100]).await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;

    tickets.stop().await;
    orders.stop().await;
    deployment.database("orders").forget_marks().await;
    deployment.forget_events().await;
    orders.restart().await;
    deployment.database("tickets").restore().await;
    tickets.restart().await;
    // Version 3 has the same value in both histories.
    tickets.set_prices("CZQ", [51, 100, 7, 8]).await;
    orders.logged("written on another history").await;
    until("the fork is reported", async || {
        let copy = status(&orders).await["replicas"][0].take();
        copy["parked"] == 1 && copy["diverged_keys"] == json!([{"key": "CZQ", "how": "differs"}])
    })
    .await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;

    tickets.stop().await;
    orders.stop().await;
    assert_eq!(deployment.recover(&["--restored", "tickets"]).await["left"][0]["kind"], "diverged");
    deployment.recover(&["--replace", "tickets"]).await;
    deployment.start_all().await.expect_prices("CZQ", [10, 51, 100, 7, 8]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn events_that_name_no_database_are_taken_as_before() {
    let mut deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.configure(NO_REPAIR);
    let all = deployment.start_all().await;
    all.set_prices("CZQ", [10]).await;
    let event = json!({"v": 1, "key": "CZQ", "version": 2, "value": {"price": 50}});
    Broker::of(&deployment).await.send("lockstep.events.tickets", event.to_string()).await;
    all.expect_prices("CZQ", [10, 50]).await;
}
