//! Counted pools.

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::FLOUR;
use crate::harness::{Api, Deployment, Reply, Store, lockstep, run};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(
    of_200_orders_for_7_each_a_pool_of_1000_commits_142,
    an_adjustment_counts_once_and_takes_only_what_is_free,
    a_pool_of_a_billion_takes_one_request_and_a_few_rows,
);

const DELI: &str = "services = { orders.coordinates = ['deli'], deli.participant = true }";
const MAX: u64 = (1 << 53) - 1;

async fn adjust(deli: &Api, id: &str, add: impl Into<Value>) -> Reply {
    deli.put(&format!("{FLOUR}/adjustments/{id}"), json!({"add": add.into()})).await
}

async fn order(orders: &Api, id: impl std::fmt::Display, lines: Value) -> Reply {
    orders.put(&format!("/v1/orders/{id}?wait=80"), json!({"lines": lines})).await
}

fn grams(amount: u64) -> Value {
    json!({"participant": "deli", "pool": "flour", "amount": amount})
}

async fn of_200_orders_for_7_each_a_pool_of_1000_commits_142(store: Store) {
    let deployment = Deployment::new(store, DELI);
    let instances = [deployment.start_all().await, deployment.start_all().await];
    join_all((0..6).map(async |n| adjust(&instances[n % 2], "first", 1000).await.expect(200))).await;
    let orders =
        join_all((0..200).map(async |n| order(&instances[n % 2], n, json!([grams(7)])).await.expect(200))).await;

    let sold_out = json!({"code": "sold-out", "participant": "deli", "pool": "flour"});
    assert_eq!(orders.iter().filter(|order| order["state"] == "committed").count(), 142);
    assert_eq!(orders.iter().filter(|order| order["reason"] == sold_out).count(), 58);
    assert_eq!(instances[0].counts(FLOUR).await, [6, 0, 994]);
    deployment.assert_sound().await;
}

async fn an_adjustment_counts_once_and_takes_only_what_is_free(store: Store) {
    let deployment = Deployment::new(store, DELI);
    let all = deployment.start_all().await;
    assert_problem(&adjust(&all, "loss", -1).await, 409, "not-enough", "less than 1 free");
    all.get(FLOUR).await.expect(404);
    let pool = json!({"pool": "flour", "free": 100, "held": 0, "assigned": 0, "counted": true});
    assert_eq!(
        [adjust(&all, "first", 100).await.expect(200), adjust(&all, "first", 100).await.expect(200)],
        [pool.clone(), pool]
    );
    assert_problem(&adjust(&all, "first", 101).await, 409, "adjustment-mismatch", "another amount");

    assert_eq!(order(&all, 1, json!([grams(60), grams(41)])).await.expect(200)["state"], "aborted");
    assert_eq!(order(&all, 2, json!([grams(60), grams(10)])).await.expect(200)["state"], "committed");
    assert_problem(&adjust(&all, "loss", -31).await, 409, "not-enough", "less than 31 free");
    assert_eq!([adjust(&all, "loss", -30).await.status, adjust(&all, "loss", -30).await.status], [200, 200]);
    assert_eq!(all.counts(FLOUR).await, [0, 0, 70]);

    assert_problem(&adjust(&all, "flood", MAX).await, 422, "pool-too-large", "9007199254740991");
    assert_problem(&adjust(&all, "flood", i64::MIN).await, 409, "not-enough", "free");
    assert_problem(&adjust(&all, "half", 0.5).await, 400, "bad-body", "`add`");
    assert_problem(&all.post(FLOUR, json!({"units": ["u"]})).await, 409, "wrong-kind", "is counted");
    all.stock("/v1/stock/deli/jars", 1).await;
    assert_problem(
        &all.put("/v1/stock/deli/jars/adjustments/1", json!({"add": 1})).await,
        409,
        "wrong-kind",
        "has units",
    );
    deployment.assert_sound().await;
}

async fn a_pool_of_a_billion_takes_one_request_and_a_few_rows(store: Store) {
    let deployment = Deployment::new(store, DELI);
    let all = deployment.start_all().await;
    assert_eq!(adjust(&all, "first", 1_000_000_000).await.expect(200)["free"], 1_000_000_000);
    let deli = deployment.database("deli");
    let rows = |table| async move { deli.number(&format!("SELECT count(*) FROM {table}")).await };
    assert_eq!(join_all(["pools", "adjustments", "units", "stock_journal"].map(rows)).await, [1, 1, 0, 1]);

    assert_eq!(order(&all, 1, json!([grams(999_999_999)])).await.expect(200)["state"], "committed");
    assert_eq!(join_all(["pools", "units", "holds"].map(rows)).await, [1, 0, 1]);
    let bench = ["bench", "orders", "--counted", "--participants", "deli", "--count", "20", "--url", &all.url];
    let finished = run(&mut lockstep(&bench)).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

#[tokio::test]
async fn a_line_that_cannot_be_served_says_why() {
    let deployment = Deployment::new(Store::Sqlite, DELI);
    let all = deployment.start_all().await;
    adjust(&all, "first", 100).await.expect(200);
    all.stock("/v1/stock/deli/jars", 1).await;
    let line = |mut line: Value| {
        line["participant"] = json!("deli");
        json!([line])
    };
    for (id, (wanted, detail)) in [
        (json!({"pool": "fluor", "amount": 1}), r#"unknown pool "fluor""#),
        (json!({"pool": "jras"}), r#"unknown pool "jras""#),
        (json!({"pool": "flour"}), r#"pool "flour" is counted, so a line needs `amount`"#),
        (json!({"pool": "jars", "amount": 1}), r#"pool "jars" has units, so a line needs `quantity` and not `amount`"#),
    ]
    .into_iter()
    .enumerate()
    {
        let reason = json!({"code": "sold-out", "participant": "deli", "pool": wanted["pool"], "detail": detail});
        assert_eq!(order(&all, id, line(wanted)).await.expect(200)["reason"], reason);
    }
    for (wanted, cause) in [
        (json!({"pool": "flour", "amount": 0}), "lines[0].amount: must be from 1 to"),
        (json!({"pool": "flour", "amount": MAX + 1}), "lines[0].amount: must be from 1 to"),
        (json!({"pool": "flour", "amount": 1, "quantity": 0}), "not both"),
        (json!({"pool": "flour", "amount": 1, "units": ["u"]}), "not both"),
        (json!({"pool": "flour", "amount": 1, "data": "x".repeat(64 << 10)}), "64 KiB"),
    ] {
        assert_problem(&order(&all, "bad", line(wanted)).await, 422, "bad-order", cause);
    }
    assert_problem(&order(&all, "bad", line(json!({"pool": "flour", "amount": -1}))).await, 400, "bad-body", "amount");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_participant_takes_an_order_back_pool_by_pool_and_each_part_once() {
    let deployment = Deployment::new(Store::Sqlite, DELI);
    let all = deployment.start_all().await;
    adjust(&all, "first", 100).await.expect(200);
    all.stock("/v1/stock/deli/jars", 2).await;
    for id in [1, 2] {
        order(&all, id, json!([{"participant": "deli", "pool": "jars"}, grams(30)])).await.expect(200);
    }
    let give_back = async |id, body| all.post(&format!("/v1/stock/deli/orders/{id}/return"), body).await.expect(200);

    let hold = give_back(1, json!({"pool": "jars"})).await;
    assert_eq!([&hold["state"], &hold["lines"][1]["amount"]], [&json!("assigned"), &json!(30)]);
    for _ in 0..2 {
        let hold = give_back(1, json!({"pool": "flour", "retire": true})).await;
        assert_eq!([&hold["state"], &hold["lines"][1]["returned_amount"]], [&json!("returned"), &json!(30)]);
        assert_eq!(all.counts(FLOUR).await, [40, 0, 30]);
    }
    assert_eq!(give_back(2, json!({"units": ["u1"]})).await["state"], "assigned");
    for id in [1, 2, 2] {
        all.post(&format!("/v1/orders/{id}/return?wait=60"), Value::Null).await.expect(200);
    }
    assert_eq!([all.counts(FLOUR).await, all.counts("/v1/stock/deli/jars").await], [[70, 0, 0], [2, 0, 0]]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn the_audit_finds_an_amount_an_adjustment_or_a_return_that_was_changed_by_hand() {
    let deployment = Deployment::new(Store::Sqlite, DELI);
    let mut all = deployment.start_all().await;
    adjust(&all, "first", 100).await.expect(200);
    for id in ["kept", "returned"] {
        order(&all, id, json!([grams(30)])).await.expect(200);
    }
    all.post("/v1/orders/returned/return?wait=60", Value::Null).await.expect(200);
    all.stop().await;
    for service in ["deli", "orders"] {
        deployment.database(service).back_up().await;
    }
    for (service, damage, finding) in [
        ("deli", "UPDATE pools SET free = free + 30 WHERE name = 'flour'", "conserved: pool flour has 100 free"),
        ("deli", "UPDATE adjustments SET amount = 99", "conserved: pool flour was stocked with 100"),
        ("deli", "UPDATE holds SET grants = replace(grants, '30', '29')", "exclusive: pool flour keeps 0 held and 30"),
        (
            "deli",
            r#"UPDATE holds SET grants = replace(grants, '"returned":30', '"returned":0')"#,
            "atomic: order returned counts as returned at deli",
        ),
        ("orders", r#"UPDATE orders SET stage = '"committed"'"#, "atomic: order returned was returned at deli"),
        (
            "orders",
            "UPDATE orders SET placement = replace(placement, 'amount\":30', 'amount\":29')",
            "atomic: order kept has other amounts at deli",
        ),
    ] {
        let database = deployment.database(service);
        database.execute(damage).await;
        let findings = deployment.findings().await;
        assert!(findings.iter().any(|found| found.starts_with(finding)), "{damage}: {findings:?}");
        database.restore().await;
    }
    deployment.assert_sound().await;
}
