//! What makes orders fast changes no answer: remembered rows, deferred writes, batches of messages, and standing by.

use std::cell::Cell;

use futures_util::future::{join, join_all};
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use crate::harness::{
    AGENTS, Api, BURGERS, Deployment, RESERVATION, Store, all_or_nothing, meal, meal_with, texts, until,
};
use crate::nats::on_server;
use crate::on_both_stores;
use crate::participants::{WITH_EXTERNAL_DELIVERY, python};

on_both_stores!(
    an_instance_answers_nothing_from_an_order_that_another_has_changed,
    a_vote_is_stored_though_no_commit_follows_it
);

async fn commit(orders: &Api, id: &str, order: Value) {
    assert_eq!(orders.put(&format!("/v1/orders/{id}?wait=30"), order).await.expect(200)["state"], "committed", "{id}");
}

async fn an_instance_answers_nothing_from_an_order_that_another_has_changed(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let (first, second) = (deployment.start("orders").await, deployment.start("orders").await);
    // No participant runs, so the first instance remembers each of these as reserving.
    for id in ["extended", "confirmed", "repeated"] {
        first.place(id, meal()).await;
        assert_eq!(second.post(&format!("/v1/orders/{id}/cancel?wait=0"), Value::Null).await.json["state"], "aborting");
        let state = match id {
            "extended" => {
                first.post("/v1/orders/extended/extend", json!({"ttl": "1h"})).await.expect(409)["code"].take()
            }
            "confirmed" => first.post("/v1/orders/confirmed/confirm", Value::Null).await.expect(409)["code"].take(),
            _ => first.place(id, meal()).await["state"].take(),
        };
        assert_eq!(state, if id == "repeated" { "aborting" } else { "already-decided" }, "{id}");
    }
    second.place("elsewhere", meal()).await;
    first.put("/v1/orders/elsewhere", meal_with(json!({"confirm": "manual"}))).await.expect(409);
}

async fn a_vote_is_stored_though_no_commit_follows_it(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let both = deployment.start_with(&["orders", "store"], "").await;
    both.stock(BURGERS, 1).await;
    both.place("17", meal()).await;
    until("the vote is in the order's history", async || {
        texts(&both.list("/v1/orders/17/history").await, "outcome").contains(&"voted")
    })
    .await;
}

#[tokio::test]
async fn only_a_peer_that_sends_marks_gets_batches() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let (_python, all) =
        (python(&deployment, &crate::participants::example(), "agents", 101).await, deployment.start_all().await);
    all.stock(BURGERS, 101).await;
    commit(&all, "first", meal()).await;
    let client = deployment.nats_client().await;
    let mut requests = client.subscribe("*.participant.*").await.unwrap();
    client.flush().await.unwrap();

    join_all((0..100).map(async |n| commit(&all, &format!("o{n}"), meal()).await)).await;
    let mut batched = Vec::new();
    while let Some(Some(request)) = requests.next().now_or_never() {
        let request_json: Value = serde_json::from_slice(&request.payload).unwrap();
        batched.extend(request_json.get("batch").map(|_| request.subject.to_string()));
    }
    assert!(!batched.is_empty() && batched.iter().all(|subject| subject.ends_with(".store")), "{batched:?}");
}

#[tokio::test]
async fn a_batch_that_no_message_could_carry_is_split() {
    let deployment = on_server("max_payload: 8192", RESERVATION);
    let all = deployment.start_all().await;
    join(all.stock(BURGERS, 60), all.stock(AGENTS, 60)).await;
    let mut order = meal();
    order["lines"][1]["data"] = json!("x".repeat(1500));
    join_all((0..60).map(async |n| commit(&all, &format!("o{n}"), order.clone()).await)).await;
    assert!(!all.log().contains("NATS does not take"), "{}", all.log());
}

#[tokio::test]
async fn of_two_busy_instances_one_stands_by_and_takes_over_when_the_other_dies() {
    let deployment = Deployment::new(Store::Postgres, RESERVATION);
    let others = deployment.start_with(&["orders", "delivery"], "").await;
    let mut stores = [deployment.start("store").await, deployment.start("store").await];
    join(stores[0].stock(BURGERS, 10_000), others.stock(AGENTS, 10_000)).await;
    let placed = Cell::new(0);
    let standing_by = || stores.iter().position(|store| store.log().contains("standing by"));
    let client = async |_| {
        until("an instance stands by", async || {
            commit(&others, &format!("o{}", placed.replace(placed.get() + 1)), meal()).await;
            standing_by().is_some()
        })
        .await;
    };
    join_all((0..16).map(client)).await;

    let standby = standing_by().unwrap();
    stores[1 - standby].kill();
    commit(&others, "afterwards", meal()).await;
    assert_eq!(all_or_nothing(&others, &stores[standby], &others).await.len(), placed.get() + 1);
}

#[tokio::test]
async fn a_commit_that_postgres_refuses_puts_no_value_into_its_log() {
    let mut deployment = Deployment::new(Store::OwnPostgres, RESERVATION);
    let (first, second) = (deployment.start("orders").await, deployment.start("orders").await);
    first.place("17", meal()).await;
    second.post("/v1/orders/17/extend", json!({"ttl": "1h"})).await.expect(200);
    first.post("/v1/orders/17/extend", json!({"ttl": "2h"})).await.expect(200);
    let log = deployment.own_postgres().log();
    assert!(log.contains("division by zero") && !log.contains("Failing row"), "{log}");
}
