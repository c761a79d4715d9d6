//! An owner or a replica goes back.

use reqwest::Method;
use serde_json::{Value, json};

use super::{expect_fence, left};
use crate::harness::{Api, Broker, Deployment, Instance, REPLICATION, Reply, Store, replica, ticket};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(an_owner_that_is_restored_and_started_takes_no_write, an_owner_takes_back_what_only_its_stream_has);

/// The replica has the price 10, and so has the owner's backup.
async fn backed_up(store: Store) -> (Deployment, Instance, Instance) {
    let deployment = Deployment::new(store, REPLICATION);
    let (mut tickets, orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10]).await;
    orders.expect_prices("CZQ", [10]).await;
    deployment.back_up_stopped("tickets", &mut tickets).await;
    (deployment, tickets, orders)
}

async fn an_owner_that_is_restored_and_started_takes_no_write(store: Store) {
    let (deployment, mut tickets, mut orders) = backed_up(store).await;
    tickets.set_prices("CZQ", [50]).await;
    orders.expect_prices("CZQ", [10, 50]).await;
    deployment.forget_events().await;

    deployment.restore_and_start("tickets", &mut tickets).await;
    assert_problem(&tickets.put(&ticket("CZQ"), json!({"price": 99})).await, 503, "gone-back", "`orders`");
    expect_fence(&tickets, "tickets", "orders").await;
    tickets.kill();
    orders.kill();
    assert_eq!(deployment.recover(&[]).await["changes"]["versions taken back"], 1);
    let all = deployment.start_all().await;
    all.set_prices("CZQ", [99]).await;
    all.expect_prices("CZQ", [10, 50, 99]).await;
    deployment.assert_sound().await;
}

async fn an_owner_takes_back_what_only_its_stream_has(store: Store) {
    let (deployment, mut tickets, mut orders) = backed_up(store).await;
    orders.kill();
    tickets.set_prices("CZQ", [50]).await;
    Broker::of(&deployment).await.published(2).await;
    tickets.kill();
    deployment.database("tickets").restore().await;

    let report = deployment.recover(&[]).await;
    assert_eq!((&report["services"], left(&report)), (&json!(["tickets"]), vec![]));
    let all = deployment.start_all().await;
    assert_eq!(all.get(&ticket("CZQ")).await.expect(200)["value"]["price"], 50);
    all.expect_prices("CZQ", [10, 50]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_erasure_that_only_the_stream_remembers_is_carried_out_again() {
    let (deployment, mut tickets, mut orders) = backed_up(Store::Sqlite).await;
    orders.kill();
    tickets.post("/v1/records/tickets/CZQ/erase?wait=0", Value::Null).await.expect(200);
    Broker::of(&deployment).await.stream_when("it has the erasure", |it| it.state.last_sequence >= 2).await;
    tickets.kill();
    deployment.database("tickets").restore().await;

    let report = deployment.recover(&[]).await;
    assert!(report["notes"].to_string().contains("so are such erasures"), "{report}");
    let all = deployment.start_all().await;
    all.get(&ticket("CZQ")).await.expect(404);
    assert_eq!(all.get("/v1/records/tickets/CZQ/erasure?wait=60").await.expect(200)["complete"], true);
    assert!(!all.get(&format!("{}/history", replica("CZQ"))).await.text.contains("price"));
    deployment.assert_sound().await;
}

async fn send(api: &Api, method: Method, path: &str, (header, tag): (&str, &str)) -> Reply {
    let request = api.request(method.clone(), path).header(header, tag);
    Reply::to(if method == Method::PUT { request.json(&json!({"price": 1})) } else { request }).await.unwrap()
}

#[tokio::test]
async fn an_entity_tag_from_before_a_recovery_matches_nothing() {
    let (mut deployment, mut tickets, mut orders) = backed_up(Store::Sqlite).await;
    orders.kill();
    let lost = tickets.put(&ticket("CZQ"), json!({"price": 50})).await;
    assert_eq!(lost.header("etag"), Some(r#""2""#));
    tickets.kill();
    deployment.nats().wipe().unwrap();
    deployment.nats().restart().unwrap();
    deployment.database("tickets").restore().await;
    deployment.recover(&["--restored", "tickets"]).await;

    let all = deployment.start_all().await;
    assert_eq!(all.set_prices("CZQ", [70]).await, 2);
    all.expect_prices("CZQ", [10, 70]).await;
    let tag = all.get(&replica("CZQ")).await.header("etag").unwrap().to_owned();
    let refused = send(&all, Method::PUT, &ticket("CZQ"), ("if-match", r#""2""#)).await;
    assert_problem(&refused, 412, "precondition-failed", &tag);
    for path in [ticket("CZQ"), replica("CZQ")] {
        assert_eq!(send(&all, Method::GET, &path, ("if-none-match", r#""2""#)).await.status, 200);
        assert_eq!(send(&all, Method::GET, &path, ("if-none-match", &tag)).await.status, 304);
    }
    assert_eq!(send(&all, Method::PUT, &ticket("CZQ"), ("if-match", &tag)).await.expect(200)["version"], 3);
}

#[tokio::test]
async fn a_replica_that_has_gone_back_mends_itself_and_voids_its_cursors() {
    let (deployment, tickets, mut orders) = backed_up(Store::Sqlite).await;
    deployment.back_up_stopped("orders", &mut orders).await;
    let heard = "SELECT count(*) FROM peer_marks";
    let before = deployment.database("tickets").number(heard).await;
    let cursor = orders.get("/v1/changes/orders").await.expect(200)["next"].take();
    tickets.set_prices("CZQ", [50]).await;
    deployment.database("tickets").expect_number(heard, before + 1).await;

    deployment.restore_and_start("orders", &mut orders).await;
    orders.warning("its feed starts anew").await;
    orders.expect_prices("CZQ", [10, 50]).await;
    let stale = orders.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await;
    assert_problem(&stale, 400, "bad-query", "before its recovery");
    orders.no_stalls().await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_owner_whose_replicas_have_gone_back_with_it_is_fenced_by_its_stream() {
    let (deployment, mut tickets, mut orders) = backed_up(Store::Sqlite).await;
    orders.kill();
    tickets.set_prices("CZQ", [50]).await;
    Broker::of(&deployment).await.published(2).await;
    deployment.restore_and_start("tickets", &mut tickets).await;
    assert_problem(&tickets.put(&ticket("CZQ"), json!({"price": 99})).await, 503, "gone-back", "~tickets`");
}
