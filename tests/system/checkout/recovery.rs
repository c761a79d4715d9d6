//! Amounts and returns, across a restore.

use serde_json::{Value, json};

use super::{FLOUR, SEATS, act, basket, card, change, has, hold, open, seats, shop};
use crate::harness::{Store, texts};
use crate::on_both_stores;

on_both_stores!(
    a_recovered_coordinator_finishes_a_return_that_it_has_forgotten,
    a_recovered_pool_that_comes_out_short_refuses_reserves_until_it_is_adjusted,
    a_refund_that_is_sent_again_after_a_recovery_is_made_once
);

async fn a_recovered_coordinator_finishes_a_return_that_it_has_forgotten(store: Store) {
    let (deployment, mut payment) = shop(store).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    open(&all, &all, 5, 10_000).await;
    all.put("/v1/orders/1?wait=60", basket("tok_1", json!({}))).await.expect(200);
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    all.put("/v1/orders/forgotten?wait=60", basket("tok_1", json!({}))).await.expect(200);
    payment.kill();
    all.post("/v1/orders/1/return?wait=0", Value::Null).await.expect(202);
    crate::harness::until("the flour is back", async || all.counts(FLOUR).await == [7500, 0, 2500]).await;
    all.kill();

    deployment.restore("orders", &backup).await;
    assert!(deployment.findings().await.iter().any(|found| found.contains("knows of no return")));
    let report = deployment.recover(&["--restored", "orders"]).await;
    assert_eq!([&report["changes"]["orders found returned"], &report["changes"]["orders found committed"]], [1, 1]);
    payment.restart().await;
    all.restart().await;
    crate::harness::until("the order is returned", async || all.get("/v1/orders/1").await.json["return"] == "returned")
        .await;
    assert_eq!(payment.states()["1"], "refunded");
    assert_eq!(all.counts(SEATS).await, [4, 0, 1]);

    // Its payment is in no store that recovery can read, but its holds say who has that.
    assert_eq!(
        all.put("/v1/orders/forgotten", basket("tok_1", json!({}))).await.expect(200)["lines"][1]["amount"],
        2500
    );
    all.order_in("forgotten", "committed").await;
    assert_eq!(all.post("/v1/orders/forgotten/return?wait=60", Value::Null).await.expect(200)["return"], "returned");
    assert_eq!(payment.states()["forgotten"], "refunded");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_payment_gets_the_decisions_of_orders_that_the_coordinator_has_forgotten() {
    let (deployment, mut payment) = shop(Store::Sqlite).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.post(SEATS, json!({"units": ["a1", "a2", "a3"]})).await.expect(200);
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    for (id, seat) in [("confirmed", "a1"), ("committed", "a2"), ("aborted", "a3")] {
        hold(&all, id, json!([seats(&[seat]), card("tok_1", 5)])).await;
    }
    payment.kill();
    all.post("/v1/orders/confirmed/confirm?wait=0", Value::Null).await.expect(202);
    crate::harness::until("the seat is assigned", async || all.counts(SEATS).await == [0, 2, 1]).await;
    all.kill();

    deployment.restore("orders", &backup).await;
    assert_eq!(texts(deployment.recover(&[]).await["left"].as_array().unwrap(), "kind"), ["doubtful"; 2]);
    payment.restart().await;
    all.restart().await;
    for ending in ["committed", "aborted"] {
        all.post(&format!("/v1/orders/{ending}/resolve?wait=60"), json!({"as": ending})).await.expect(200);
    }
    all.order_in("confirmed", "committed").await;
    assert_eq!(payment.states().into_values().collect::<Vec<_>>(), ["void", "captured", "captured"]);
    deployment.assert_sound().await;
}

async fn a_recovered_pool_that_comes_out_short_refuses_reserves_until_it_is_adjusted(store: Store) {
    let (deployment, _payment) = shop(store).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    open(&all, &all, 5, 3000).await;
    all.put("/v1/orders/returned?wait=60", basket("tok_1", json!({}))).await.expect(200);
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    all.post("/v1/orders/returned/return?wait=60", Value::Null).await.expect(200);
    let delivery = format!("{FLOUR}/adjustments/delivery");
    all.put(&delivery, json!({"add": 5000})).await.expect(200);
    for (id, confirm) in [("kept", "auto"), ("held", "manual")] {
        all.put(&format!("/v1/orders/{id}?wait=60"), basket("tok_1", json!({"confirm": confirm}))).await.expect(200);
    }
    all.kill();

    deployment.restore("deli", &backup).await;
    let report = deployment.recover(&["--restored", "deli"]).await;
    assert_eq!(texts(report["left"].as_array().unwrap(), "kind"), ["deficit"]);
    deployment.assert_sound().await;
    all.restart().await;
    let short = json!({"pool": "flour", "free": 0, "held": 2500, "assigned": 2500, "counted": true, "deficit": 2000});
    assert_eq!(all.get(FLOUR).await.expect(200), short);
    let refused = all.put("/v1/orders/refused?wait=60", basket("tok_1", json!({}))).await.expect(200);
    assert_eq!(refused["reason"]["detail"], r#"pool "flour" has a deficit since its recovery"#);

    all.put(&format!("{FLOUR}/adjustments/first"), json!({"add": 3000})).await.expect(200);
    all.put(&delivery, json!({"add": 5000})).await.expect(200);
    assert_eq!(all.counts(FLOUR).await, [3000, 2500, 2500]);
    assert_eq!(all.put("/v1/orders/next?wait=60", basket("tok_1", json!({}))).await.expect(200)["state"], "committed");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn no_refund_moves_other_money_than_it_says_after_the_coordinator_has_forgotten_one() {
    let (deployment, payment) = shop(Store::Sqlite).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.post(SEATS, json!({"units": ["a1", "a2", "a3"]})).await.expect(200);
    let refund = |cents| json!({"remove": [{"line": 1, "amount": cents}]});
    for (id, seat) in [("less", "a1"), ("more", "a2"), ("swapped", "a3")] {
        hold(&all, id, json!([seats(&[seat]), card("tok_1", 100)])).await;
    }
    for id in ["less", "more"] {
        act(&all, id, "confirm").await.expect(200);
    }
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    for id in ["less", "more"] {
        change(&all, id, "forgotten", refund(30)).await.expect(200);
    }
    change(&all, "swapped", "card", json!({"add": [card("tok_2", 60)], "remove": [{"line": 1}]})).await.expect(200);
    act(&all, "swapped", "confirm").await.expect(200);
    all.kill();
    deployment.restore("orders", &backup).await;
    let left = deployment.recover(&["--restored", "orders"]).await["left"].take();
    assert_eq!([&left[0]["kind"], &left[0]["subject"], &left[1]], [&json!("changed"), &json!("swapped"), &Value::Null]);
    all.restart().await;

    for (id, cents) in [("less", 10), ("more", 50)] {
        all.put(&format!("/v1/orders/{id}/changes/next?wait=0"), refund(cents)).await.expect(202);
        let resolve = format!("/v1/orders/{id}/resolve?wait=60");
        let is_contradicted = async || super::outcomes(&all, id).await.contains(&"contradicted".to_owned());
        crate::harness::until("the payment has answered", is_contradicted).await;
        assert_eq!(has(&all.post(&resolve, json!({"as": "committed"})).await.expect(200))[1], 70);
        assert_eq!(change(&all, id, "next", refund(cents)).await.expect(409)["code"], "change-refused");
        assert_eq!(change(&all, id, "forgotten", refund(30)).await.expect(409)["code"], "not-changeable");
        assert_eq!(payment.charges()[id].1, 70);
    }
    all.order_in("swapped", "committed").await;
    change(&all, "swapped", "next", refund(10)).await.expect(409);
    assert_eq!(payment.charges()["swapped"].1, 60);
}

async fn a_refund_that_is_sent_again_after_a_recovery_is_made_once(store: Store) {
    let (deployment, payment) = shop(store).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    open(&all, &all, 5, 10_000).await;
    for id in ["flour", "flour-and-money"] {
        all.put(&format!("/v1/orders/{id}?wait=60"), basket("tok_1", json!({}))).await.expect(200);
    }
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    all.put("/v1/orders/forgotten?wait=60", basket("tok_1", json!({}))).await.expect(200);
    let flour = json!({"remove": [{"line": 1, "amount": 500}]});
    let both = json!({"remove": [{"line": 1, "amount": 500}, {"line": 2, "amount": 99}]});
    for (id, refund) in [("flour", &flour), ("forgotten", &flour), ("flour-and-money", &both)] {
        change(&all, id, "refund", refund.clone()).await.expect(200);
    }
    all.kill();
    deployment.restore("orders", &backup).await;
    deployment.recover(&[]).await;
    all.restart().await;

    all.order_in("forgotten", "committed").await;
    for id in ["flour", "forgotten"] {
        assert_eq!(has(&change(&all, id, "refund", flour.clone()).await.expect(200))[1], 2000);
    }
    // Recovery cannot read whether the payment has had its part.
    assert_eq!(change(&all, "flour-and-money", "refund", both).await.expect(409)["code"], "change-lost");
    assert_eq!(all.counts(FLOUR).await, [4000, 0, 6000]);
    assert_eq!(payment.charges()["flour-and-money"].1, 2500);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_refund_takes_nothing_from_a_line_that_recovery_has_given_its_number() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    open(&all, &all, 0, 1000).await;
    all.post(SEATS, json!({"units": ["a1"]})).await.expect(200);
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    let lines = json!([{"participant": "deli", "pool": "flour", "amount": 500}, seats(&["a1"])]);
    all.put("/v1/orders/1?wait=60", json!({"lines": lines})).await.expect(200);
    all.kill();
    deployment.restore("orders", &backup).await;
    deployment.recover(&[]).await;
    all.restart().await;

    for (removal, cause) in [(json!({"line": 0}), "numbered"), (json!({"line": 0, "pool": "flour"}), "seats")] {
        let refusal = change(&all, "1", "refund", json!({"remove": [removal]})).await.expect(422);
        assert!(refusal["detail"].as_str().unwrap().contains(cause), "{refusal}");
    }
    let refunded = change(&all, "1", "refund", json!({"remove": [{"line": 1, "pool": "flour"}]})).await.expect(200);
    assert_eq!(has(&refunded), json!([["a1"], 0]));
}

#[tokio::test]
async fn an_order_is_listed_if_a_participant_that_has_gone_back_too_may_lack_its_change() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    open(&all, &all, 0, 1000).await;
    all.post(SEATS, json!({"units": ["a1", "a2"]})).await.expect(200);
    let flour = json!({"participant": "deli", "pool": "flour", "amount": 100});
    hold(&all, "1", json!([seats(&["a1"]), flour])).await;
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    change(&all, "1", "swap", json!({"add": [seats(&["a2"]), flour], "remove": [{"line": 0}]})).await.expect(200);
    act(&all, "1", "confirm").await.expect(200);
    all.kill();
    deployment.restore("orders", &backup).await;
    deployment.restore("venue", &backup).await;

    // A run that ends just before it lists the order must not have mended it.
    let (restored, orders) = (["--restored", "orders", "--restored", "venue"], deployment.database("orders"));
    orders.execute("CREATE TRIGGER cut BEFORE INSERT ON unsettled BEGIN SELECT RAISE(FAIL, 'cut short'); END").await;
    assert!(deployment.try_recover(&restored).await.stderr.contains("cut short"));
    orders.execute("DROP TRIGGER cut").await;
    let report = deployment.recover(&restored).await;
    assert_eq!(texts(report["left"].as_array().unwrap(), "kind"), ["changed"]);
}
