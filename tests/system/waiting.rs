//! Orders that wait for a participant, clients that wait for a change, and a clock that does not wait.

use futures_util::future::join_all;
use serde_json::json;

use crate::harness::{
    AGENTS, BURGERS, Deployment, REPLICATION, RESERVATION, Store, eventually, meal, meal_with, replica,
};
use crate::on_both_stores;

on_both_stores!(
    orders_that_are_held_back_for_a_silent_participant_expire_on_time_and_finish_when_it_is_back,
    resends_go_on_after_the_clock_is_set_back,
    waiting_clients_hear_of_what_another_instance_commits,
);

async fn orders_that_are_held_back_for_a_silent_participant_expire_on_time_and_finish_when_it_is_back(store: Store) {
    const ORDERS: usize = 100;
    let deployment = Deployment::new(store, RESERVATION);
    let (orders, shop) = (deployment.start("orders").await, deployment.start("store").await);
    let mut delivery = deployment.start("delivery").await;
    shop.stock(BURGERS, ORDERS + 2).await;
    delivery.stock(AGENTS, ORDERS).await;
    delivery.kill();
    join_all((0..ORDERS).map(async |id| orders.place(&id.to_string(), meal()).await)).await;
    orders.stall("get answers", "no answer from delivery").await;

    orders.place("short", meal_with(json!({"ttl": "2s"}))).await;
    assert_eq!(orders.order_in("short", "aborting").await["reason"]["code"], "expired");
    let burger_alone = json!({"lines": [{"participant": "store", "pool": "burger"}]});
    assert_eq!(orders.put("/v1/orders/alone?wait=60", burger_alone).await.expect(200)["state"], "committed");

    delivery.restart().await;
    assert_eq!(orders.settled_orders().await.len(), ORDERS + 2);
    assert_eq!(delivery.counts(AGENTS).await, [0, 0, ORDERS as u64]);
    orders.no_stalls().await;
}

/// Times that lie an hour ahead are what a store has after its clock has gone back by an hour.
async fn resends_go_on_after_the_clock_is_set_back(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let mut orders = deployment.start("orders").await;
    orders.place("1", meal()).await;
    orders.kill();
    let ahead =
        "UPDATE orders SET due = due + 3600000, created_at = created_at + 3600000, expires_at = expires_at + 3600000";
    deployment.database("orders").execute(ahead).await;
    orders.restart().await;

    eventually("the order has an age", async || {
        let metrics = orders.get("/metrics").await.text;
        let is_age = |line: &&str| line.starts_with("lockstep_oldest_order_seconds{") && line.contains("reserving");
        let age = metrics.lines().find(is_age).unwrap();
        if age.ends_with(" 0") { Err(age.to_owned()) } else { Ok(()) }
    })
    .await;
    orders.warning("has the clock been set back?").await;
    let _participants = deployment.start_with(&["store", "delivery"], "").await;
    assert_eq!(orders.order_in("1", "aborted").await["reason"]["code"], "sold-out");
}

async fn waiting_clients_hear_of_what_another_instance_commits(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (tickets, _applier) = (deployment.start("tickets").await, deployment.start("orders").await);
    // Without NATS, this instance applies nothing itself.
    let (link, through_link) = deployment.nats_link();
    link.cut();
    let reader = deployment.start_with(&["orders"], &through_link).await;
    let version = async |version: u64| reader.get(&format!("{}?min_version={version}&wait=300", replica("k"))).await;

    let (first, third, feed, _) =
        tokio::join!(version(1), version(3), reader.get("/v1/changes/orders?wait=300"), async {
            // This wait runs out, and so outlasts the time in which the others look for themselves.
            reader.get(&format!("{}?min_version=1&wait=0.3", replica("k"))).await.expect(504);
            tickets.set_prices("k", [10, 20, 30]).await
        });
    first.expect(200);
    assert_eq!(third.expect(200)["value"]["price"], 30);
    assert_eq!(feed.expect(200)["items"][0]["version"], 1);
}
