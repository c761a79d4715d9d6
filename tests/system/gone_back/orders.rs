//! A coordinator, a participant or all of them go back.

use std::cell::Cell;

use futures_util::future::{join, join_all};
use serde_json::{Value, json};

use super::{burger, expect_fence, left, status};
use crate::harness::{AGENTS, BURGERS, Deployment, RESERVATION, Store, lockstep, meal, meal_with, run, until};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(
    a_participant_that_is_restored_and_started_sells_nothing,
    a_coordinator_that_is_restored_and_started_decides_nothing,
    a_whole_backup_that_was_taken_under_load_recovers_with_whole_orders,
);

const ONE_PARTICIPANT: &str = "services = { orders.coordinates = ['store'], store.participant = true }";

async fn a_participant_that_is_restored_and_started_sells_nothing(store: Store) {
    let deployment = Deployment::new(store, ONE_PARTICIPANT);
    let (mut orders, mut shop) = (deployment.start("orders").await, deployment.start("store").await);
    shop.stock(BURGERS, 1).await;
    deployment.back_up_stopped("store", &mut shop).await;
    assert_eq!(orders.put("/v1/orders/a?wait=60", burger("u0")).await.expect(200)["state"], "committed");

    deployment.restore_and_start("store", &mut shop).await;
    assert_problem(&shop.get(BURGERS).await, 503, "gone-back", "lockstep recover");
    expect_fence(&shop, "store", "orders").await;
    assert_eq!(orders.put("/v1/orders/b?wait=1", burger("u0")).await.expect(202)["state"], "reserving");
    let printed = run(&mut lockstep(&["status", "--url", &shop.url])).await.stdout;
    assert!(printed.contains("is fenced") && printed.contains("lockstep recover"), "{printed}");

    // The fence outlasts a restart, also while the peer that knows more is down.
    orders.kill();
    shop.restart().await;
    expect_fence(&shop, "store", "orders").await;
    shop.kill();
    let report = deployment.recover(&[]).await;
    assert_eq!((&report["services"], left(&report)), (&json!(["store"]), vec![]));
    let all = deployment.start_all().await;
    assert_eq!(all.order_in("b", "aborted").await["reason"]["code"], "sold-out");
    assert_eq!(all.counts(BURGERS).await, [0, 0, 1]);
    deployment.assert_sound().await;
}

async fn a_coordinator_that_is_restored_and_started_decides_nothing(store: Store) {
    let deployment = Deployment::new(store, ONE_PARTICIPANT);
    let (mut orders, mut shop) = (deployment.start("orders").await, deployment.start("store").await);
    shop.stock(BURGERS, 1).await;
    deployment.back_up_stopped("orders", &mut orders).await;
    orders.put("/v1/orders/a?wait=60", burger("u0")).await.expect(200);

    deployment.restore_and_start("orders", &mut orders).await;
    assert_problem(&orders.post("/v1/orders/a/cancel", Value::Null).await, 503, "gone-back", "`store`");
    expect_fence(&orders, "orders", "store").await;
    orders.kill();
    shop.kill();
    assert_eq!(deployment.recover(&[]).await["changes"], json!({"orders found committed": 1}));
    orders.restart().await;
    assert_eq!(orders.get("/v1/orders/a").await.expect(200)["lines"][0]["units"], json!(["u0"]));
}

#[tokio::test]
async fn what_was_decided_while_no_peer_could_tell_is_listed_until_it_is_resolved() {
    let deployment = Deployment::new(Store::Sqlite, ONE_PARTICIPANT);
    let (mut orders, mut shop) = (deployment.start("orders").await, deployment.start("store").await);
    shop.stock(BURGERS, 1).await;
    deployment.back_up_stopped("orders", &mut orders).await;
    orders.put("/v1/orders/a?wait=60", burger("u0")).await.expect(200);
    shop.kill();

    deployment.restore_and_start("orders", &mut orders).await;
    assert_eq!(orders.post("/v1/orders/a/cancel", Value::Null).await.expect(200)["state"], "aborted");
    shop.restart().await;
    expect_fence(&orders, "orders", "store").await;
    orders.kill();
    shop.kill();
    for _ in 0..2 {
        assert_eq!(left(&deployment.recover(&[]).await), [("contradicted", "a")]);
    }

    let mut all = deployment.start_all().await;
    assert_eq!(
        all.post("/v1/orders/a/resolve?wait=60", json!({"as": "aborted"})).await.expect(200)["state"],
        "aborted"
    );
    assert_eq!(all.counts(BURGERS).await, [1, 0, 0]);
    all.kill();
    assert_eq!(left(&deployment.recover(&[]).await), []);
}

#[tokio::test]
async fn a_unit_that_was_sold_twice_is_never_taken_for_a_return() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 1).await;
    deployment.back_up_stopped("store", &mut all).await;
    all.put("/v1/orders/a?wait=60", burger("u0")).await.expect(200);
    all.kill();
    deployment.database("orders").forget_marks().await;
    deployment.restore_and_start("store", &mut all).await;
    assert_eq!(all.put("/v1/orders/b?wait=60", burger("u0")).await.expect(200)["state"], "committed");
    all.kill();

    let report = deployment.recover(&["--restored", "store"]).await;
    assert_eq!(
        (&report["changes"], left(&report)),
        (&json!({"orders marked contradicted": 1}), vec![("contradicted", "a")])
    );
    all.restart().await;
    assert_eq!(all.get("/v1/holds/store/b").await.expect(200)["state"], "assigned");
    assert_eq!(status(&all, "orders").await["orders"]["contradicted"], 1);

    // The later buyer gives the unit up, and the next recovery gives it to the first.
    all.post("/v1/orders/b/return?wait=60", Value::Null).await.expect(200);
    all.kill();
    deployment.recover(&["--restored", "store"]).await;
    all.restart().await;
    assert_eq!(all.order_in("a", "committed").await["lines"][0]["units"], json!(["u0"]));
    deployment.assert_sound().await;
}

async fn a_whole_backup_that_was_taken_under_load_recovers_with_whole_orders(store: Store) {
    // Orders move in batches, so none may be decided between one store's copy and the next.
    for _ in 0..5 {
        if recover_backup_taken_under_load(store).await > 0 {
            return;
        }
    }
    panic!("no backup had a commit that its participants lacked");
}

/// Says how many holds were found assigned.
async fn recover_backup_taken_under_load(store: Store) -> u64 {
    let deployment = Deployment::new(store, RESERVATION);
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.stock(BURGERS, 2000).await;
    all.stock(AGENTS, 2000).await;
    let (placed, is_over) = (Cell::new(0), Cell::new(false));
    let client = async || {
        while !is_over.get() {
            let id = placed.replace(placed.get() + 1);
            all.put(&format!("/v1/orders/{id}?wait=60"), meal()).await.expect(200);
        }
    };
    let operator = async {
        until("orders flow", async || placed.get() > 40).await;
        let printed = deployment.back_up(&backup).await.stdout;
        assert!(printed.lines().last().unwrap().starts_with("Backed up orders"), "{printed}");
        is_over.set(true);
    };
    join(join_all((0..16).map(|_| client())), operator).await;
    all.kill();
    for service in ["orders", "store", "delivery"] {
        deployment.restore(service, &backup).await;
    }

    let foreseen = deployment.recover(&["--dry-run"]).await;
    let report = deployment.recover(&[]).await;
    assert_eq!((&foreseen["changes"], left(&report)), (&report["changes"], vec![]));
    all.restart().await;
    let committed = all.settled_orders().await.len() as u64;
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[2000 - committed, 0, committed]; 2]);
    deployment.assert_sound().await;
    report["changes"]["holds found assigned"].as_u64().unwrap_or(0)
}

#[tokio::test]
async fn an_order_that_only_one_participant_remembers_is_not_committed_without_the_other() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    deployment.back_up(&backup).await;
    all.put("/v1/orders/a?wait=60", meal()).await.expect(200);
    all.kill();
    deployment.restore("orders", &backup).await;
    deployment.restore("delivery", &backup).await;

    assert_eq!(left(&deployment.recover(&[]).await), [("contradicted", "a")]);
    all.restart().await;
    let order = all.get("/v1/orders/a").await.expect(200);
    assert_eq!([&order["state"], &order["contradicted_by"]], [&json!("committing"), &json!(["delivery"])]);
    all.post("/v1/orders/a/resolve?wait=60", json!({"as": "aborted"})).await.expect(200);
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[1, 0, 0]; 2]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_return_that_only_one_participant_remembers_reaches_the_other_and_hides_no_lost_hold() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.stock(BURGERS, 2).await;
    all.stock(AGENTS, 2).await;
    all.put("/v1/orders/held?wait=60", meal_with(json!({"confirm": "manual"}))).await.expect(200);
    deployment.back_up(&backup).await;
    all.post("/v1/orders/held/confirm?wait=60", Value::Null).await.expect(200);
    all.put("/v1/orders/later?wait=60", meal()).await.expect(200);
    for id in ["held", "later"] {
        all.post(&format!("/v1/orders/{id}/return?wait=60"), Value::Null).await.expect(200);
    }
    all.kill();
    deployment.restore("orders", &backup).await;
    deployment.restore("delivery", &backup).await;

    // No mark shows that delivery went back, so what it lacks is listed.
    assert_eq!(left(&deployment.recover(&[]).await), [("contradicted", "later"), ("disagreement", "held")]);
    all.restart().await;
    until("the order is returned", async || all.get("/v1/orders/held").await.json["return"] == "returned").await;
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[2, 0, 0]; 2]);
}

#[tokio::test]
async fn a_held_order_whose_unit_was_sold_again_is_listed() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut all = deployment.start_all().await;
    all.post(BURGERS, json!({"units": ["u0"]})).await.expect(200);
    deployment.back_up_stopped("store", &mut all).await;
    let mut terms = burger("u0");
    terms["confirm"] = json!("manual");
    assert_eq!(all.put("/v1/orders/a?wait=60", terms).await.expect(200)["state"], "held");
    all.kill();
    deployment.database("orders").forget_marks().await;
    deployment.restore_and_start("store", &mut all).await;
    assert_eq!(all.put("/v1/orders/b?wait=60", burger("u0")).await.expect(200)["state"], "committed");
    all.kill();

    assert_eq!(left(&deployment.recover(&["--restored", "store"]).await), [("doubtful", "a")]);
    all.restart().await;
    all.post("/v1/orders/a/resolve?wait=60", json!({"as": "aborted"})).await.expect(200);
    assert_eq!(all.counts(BURGERS).await, [0, 0, 1]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_order_that_was_pruned_before_its_recovery_stays_listed_until_it_is_settled() {
    let mut deployment = Deployment::new(Store::Sqlite, RESERVATION);
    deployment.configure("services.orders.retain = '1s'");
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 1).await;
    deployment.back_up_stopped("store", &mut all).await;
    all.put("/v1/orders/a?wait=60", burger("u0")).await.expect(200);
    until("the order is pruned", async || all.get("/v1/orders/a").await.json["pruned"] == true).await;
    all.kill();
    deployment.database("store").restore().await;
    for arguments in [&[][..], &["--restored", "store"], &[]] {
        assert_eq!(left(&deployment.recover(arguments).await), [("pruned", "orders")]);
    }

    all.restart().await;
    assert_eq!(status(&all, "store").await["left"][0]["subject"], "orders");
    assert!(all.get("/metrics").await.text.contains(r#"lockstep_unsettled{service="store"} 1"#));
    assert_problem(&all.delete("/v1/unsettled/store/pruned?subject=other").await, 404, "not-found", "other");
    let settled = run(&mut lockstep(&["settle", "store", "pruned", "--url", &all.url])).await;
    assert_eq!((settled.code, &status(&all, "store").await["unsettled"]), (Some(0), &json!(0)), "{settled:?}");
    all.kill();
    assert_eq!(left(&deployment.recover(&[]).await), []);
}

#[tokio::test]
async fn many_restarts_fence_nobody_and_leave_few_marks_with_the_peers() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (orders, mut shop) = (deployment.start("orders").await, deployment.start("store").await);
    shop.stock(BURGERS, 24).await;
    for number in 0..24 {
        let order = orders.put(&format!("/v1/orders/{number}?wait=60"), burger(&format!("u{number}"))).await;
        assert_eq!(order.expect(200)["state"], "committed");
        shop.restart().await;
    }
    assert!((1..=17).contains(&deployment.database("orders").number("SELECT count(*) FROM peer_marks").await));
}
