//! Yeses that lapse, refunds that are refused, and changes across restores and erasures.

use serde_json::{Value, json};

use super::proxy::Proxy;
use super::{FLOUR, SEATS, act, card, change, has, hold, seats, shop};
use crate::harness::{Api, Store, texts, until};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(
    a_recovered_store_has_the_changes_that_its_backup_lacks,
    what_a_change_has_said_or_quoted_can_be_erased
);

async fn resolve(orders: &Api, id: &str, ending: &str) -> Value {
    until("the order is contradicted by all that it waits for", async || {
        let order = orders.get(&format!("/v1/orders/{id}")).await.json;
        order["contradicted_by"] == json!(["payment"]) && order["waits_for"] == json!(["payment"])
    })
    .await;
    orders.post(&format!("/v1/orders/{id}/resolve?wait=60"), json!({"as": ending})).await.expect(200)
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_deadline_never_passes_a_yes_and_what_a_gateway_refuses_stays_visible() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    let proxy = Proxy::start(payment.url()).await;
    deployment.configure(&format!("services.payment.url = '{}'", proxy.url));
    let all = deployment.start_all().await;
    all.post(SEATS, json!({"units": ["a1", "a2", "a3"]})).await.expect(200);
    let refuse = |kind| *proxy.refuses.lock().unwrap() = kind;

    let held = hold(&all, "lapsing", json!([seats(&["a1"])])).await;
    let lapsed = change(&all, "lapsing", "old", json!({"add": [card("has-lapsed", 5)]})).await;
    assert_problem(&lapsed, 409, "change-refused", "had lapsed");
    let capped = change(&all, "lapsing", "new", json!({"add": [card("lapses", 5)]})).await.expect(200);
    assert!(capped["expires_at"].as_str() < held["expires_at"].as_str(), "{capped}");
    let extended = all.post("/v1/orders/lapsing/extend", json!({"ttl": "2h"})).await.expect(200);
    assert_eq!(extended["expires_at"], capped["expires_at"]);

    refuse(Some("commit"));
    all.post("/v1/orders/lapsing/confirm?wait=0", Value::Null).await.expect(202);
    let aborted = resolve(&all, "lapsing", "aborted").await;
    assert_eq!((&aborted["state"], all.counts(SEATS).await), (&json!("aborted"), [3, 0, 0]));

    refuse(None);
    all.put("/v1/orders/1?wait=60", json!({"lines": [seats(&["a1", "a2"]), card("tok_1", 50)]})).await.expect(200);
    refuse(Some("change"));
    let refund = json!({"remove": [{"line": 0, "units": ["a1"]}, {"line": 1, "amount": 20}]});
    all.put("/v1/orders/1/changes/refund?wait=0", refund).await.expect(202);
    let kept = resolve(&all, "1", "committed").await;
    assert_eq!(
        [&has(&kept), &kept["return"], &kept["not_returned"]],
        [&json!([["a2"], 50]), &json!("refused"), &json!(["payment"])]
    );
    refuse(None);
    let again = change(&all, "1", "again", json!({"remove": [{"line": 1, "amount": 20}]})).await.expect(200);
    assert_eq!((has(&again), &again["return"], payment.charges()["1"].1), (json!([["a2"], 30]), &Value::Null, 30));

    refuse(Some("return"));
    all.post("/v1/orders/1/return?wait=0", Value::Null).await.expect(202);
    let kept = resolve(&all, "1", "committed").await;
    assert_eq!([&has(&kept), &kept["return"]], [&json!([[], 30]), &json!("refused")]);
    let feed = all.get("/v1/changes/orders").await.expect(200)["items"].take();
    assert_eq!(feed.as_array().unwrap().last().unwrap()["return"], "refused");
    deployment.assert_sound().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_order_that_is_resolved_as_aborted_lists_who_takes_no_return() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    deployment.configure("services.payment.returns = false");
    let all = deployment.start_all().await;
    all.post(SEATS, json!({"units": ["a1"]})).await.expect(200);
    hold(&all, "1", json!([seats(&["a1"]), card("tok_1", 5)])).await;
    all.post("/v1/holds/venue/1/free", Value::Null).await.expect(200);
    all.post("/v1/orders/1/confirm?wait=0", Value::Null).await.expect(202);
    until("only the venue is left", async || {
        let order = all.get("/v1/orders/1").await.json;
        order["waits_for"] == json!(["venue"]) && order["contradicted_by"].is_array()
    })
    .await;
    let aborted = all.post("/v1/orders/1/resolve?wait=60", json!({"as": "aborted"})).await.expect(200);
    assert_eq!([&aborted["state"], &aborted["not_returned"]], [&json!("aborted"), &json!(["payment"])]);
    assert_eq!(payment.states()["1"], "captured");
}

#[tokio::test]
async fn a_confirm_that_finds_a_refused_change_still_shrinking_commits_nothing() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let (orders, mut venue) = (deployment.start("orders").await, deployment.start("venue").await);
    venue.post(SEATS, json!({"units": ["a1", "a2"]})).await.expect(200);
    hold(&orders, "1", json!([seats(&["a1"])])).await;
    change(&orders, "1", "paid", json!({"add": [seats(&["a2"]), card("tok_3ds", 5)]})).await.expect(202);

    venue.kill();
    let other = orders.put("/v1/orders/1/changes/other?wait=0", json!({"add": [card("tok_1", 5)]})).await;
    assert_problem(&other, 409, "busy", "venue");
    assert_problem(&act(&orders, "1", "confirm").await, 409, "change-refused", "withdrawn");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_erased_order_keeps_no_words_of_a_later_refund() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    let proxy = Proxy::start(payment.url()).await;
    deployment.configure(&format!("services.payment.url = '{}'", proxy.url));
    let all = deployment.start_all().await;
    all.put("/v1/orders/1?wait=60", json!({"lines": [card("tok_1", 50)]})).await.expect(200);
    all.post("/v1/orders/1/erase", Value::Null).await.expect(200);

    *proxy.refuses.lock().unwrap() = Some("return");
    all.post("/v1/orders/1/return?wait=0", Value::Null).await.expect(202);
    resolve(&all, "1", "committed").await;
    let with_reason = "SELECT count(*) FROM order_journal WHERE signal LIKE '%frozen%'";
    deployment.database("orders").expect_number(with_reason, 0).await;
    deployment.assert_sound().await;
}

async fn a_recovered_store_has_the_changes_that_its_backup_lacks(store: Store) {
    let (deployment, _payment) = shop(store).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.post(SEATS, json!({"units": ["a1", "a2", "a3", "a4", "a5"]})).await.expect(200);
    all.put(&format!("{FLOUR}/adjustments/first"), json!({"add": 100})).await.expect(200);
    let flour = json!({"participant": "deli", "pool": "flour", "amount": 50});
    hold(&all, "swapped", json!([seats(&["a1", "a2"])])).await;
    all.put("/v1/orders/refunded?wait=60", json!({"lines": [seats(&["a4", "a5"]), flour]})).await.expect(200);
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));

    change(&all, "swapped", "c", json!({"add": [seats(&["a3"])], "remove": [{"line": 0, "units": ["a1"]}]}))
        .await
        .expect(200);
    change(&all, "refunded", "c", json!({"remove": [{"line": 0, "units": ["a4"]}, {"line": 1, "amount": 20}]}))
        .await
        .expect(200);
    all.put("/v1/orders/later?wait=60", json!({"lines": [seats(&["a1", "a4"])]})).await.expect(200);
    act(&all, "swapped", "confirm").await.expect(200);
    let picture = async |all: &Api| {
        let mut orders = Vec::new();
        for id in ["swapped", "refunded", "later"] {
            orders.push(has(&all.get(&format!("/v1/orders/{id}")).await.json));
        }
        (orders, texts(&all.list(&format!("{SEATS}/units")).await, "order").join(" "), all.counts(FLOUR).await)
    };
    let before = picture(&all).await;
    assert_eq!(before.1, "later swapped swapped later refunded");

    for service in ["venue", "deli", "orders"] {
        all.kill();
        deployment.restore(service, &backup).await;
        deployment.recover(&["--restored", service]).await;
        deployment.assert_sound().await;
        all.restart().await;
        assert_eq!(picture(&all).await, before, "{service}");
    }
    // The revisions go on from those of the holds.
    change(&all, "refunded", "d", json!({"remove": [{"line": 1, "amount": 5}]})).await.expect(200);
    assert_eq!(all.counts(FLOUR).await, [75, 0, 25]);
}

async fn what_a_change_has_said_or_quoted_can_be_erased(store: Store) {
    let (mut deployment, _payment) = shop(store).await;
    deployment.configure("services.venue.owns = ['guests']\nservices.orders.replicates = ['guests']");
    let all = deployment.start_all().await;
    all.post(SEATS, json!({"units": ["a1", "a2"]})).await.expect(200);
    all.put("/v1/records/guests/g", json!("quoted-secret")).await;
    hold(&all, "1", json!([seats(&["a1"])])).await;
    let quoting = |mut line: Value, version| {
        line["quote"] = json!({"collection": "guests", "key": "g", "version": version});
        line["data"]["note"] = json!("said-secret");
        json!({"add": [line]})
    };
    let added = change(&all, "1", "made", quoting(seats(&["a2"]), 1)).await.expect(200);
    assert_eq!(added["lines"][1]["quote"]["value"], "quoted-secret");
    assert_eq!(change(&all, "1", "refused", quoting(card("tok_declined", 5), 1)).await.status, 409);
    change(&all, "1", "pending", quoting(card("tok_3ds", 5), 1)).await.expect(202);

    let orders = deployment.database("orders");
    let is_gone = async |text: &str| {
        let like = format!("LIKE '%{text}%'");
        let rows = format!("SELECT count(*) FROM orders WHERE changes {like} OR stage {like} OR answers {like}");
        orders.expect_number(&rows, 0).await;
        orders.expect_number(&format!("SELECT count(*) FROM order_journal WHERE signal {like}"), 0).await;
    };
    all.post("/v1/records/guests/g/erase", Value::Null).await;
    is_gone("quoted-secret").await;
    assert_eq!(
        change(&all, "1", "made", quoting(seats(&["a2"]), 1)).await.json["lines"][1]["quote"]["value"],
        Value::Null
    );

    act(&all, "1", "cancel").await.expect(200);
    all.post("/v1/orders/1/erase", Value::Null).await.expect(200);
    for text in ["said-secret", "tok_", "bank.example", "card declined"] {
        is_gone(text).await;
    }
    deployment
        .database("venue")
        .expect_number("SELECT count(*) FROM stock_journal WHERE signal LIKE '%secret%'", 0)
        .await;
    deployment.assert_sound().await;
}
