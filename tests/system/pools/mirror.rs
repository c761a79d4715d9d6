//! A mirror of orders.

use serde_json::{Value, json};

use super::{burger, ends, manual};
use crate::harness::{Api, BURGERS, Database, Deployment, NO_REPAIR, RESERVATION, Store, eventually};
use crate::on_both_stores;

const MIRROR: &str =
    "services.orders.mirrors = [{ orders = true, table = 'order_copies', columns = { state = 'text' } }]";

async fn copy(database: &Database, id: &str) -> Value {
    let rows = database.texts(&format!("SELECT CAST(value AS TEXT) FROM order_copies WHERE key = '{id}'")).await;
    rows.first().map_or(Value::Null, |row| serde_json::from_str(row).unwrap())
}

async fn expect_copy(api: &Api, database: &Database, id: &str) {
    eventually(&format!("the mirror has order {id} as HTTP gives it"), async || {
        let (copy, order) = (copy(database, id).await, api.get(&format!("/v1/orders/{id}")).await.expect(200));
        if copy == order { Ok(()) } else { Err(format!("it has {copy}, and the order is {order}")) }
    })
    .await;
}

fn private(mut order: Value) -> Value {
    order["metadata"] = json!({"name": "Lovelace"});
    order
}

on_both_stores!(it_is_filled_follows_each_commit_and_forgets_what_is_erased, it_follows_erased_quotes_and_pruning);

async fn it_is_filled_follows_each_commit_and_forgets_what_is_erased(store: Store) {
    let mut deployment = Deployment::new(store, RESERVATION);
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 2).await;
    ends(&all, "early", burger(), "committed").await;
    all.stop().await;
    deployment.configure(&format!("{MIRROR}\n{NO_REPAIR}"));
    let (all, orders) = (deployment.start_all().await, deployment.database("orders"));
    all.reported("mirrors", &["order_copies", r#""filling":false"#]).await;
    expect_copy(&all, orders, "early").await;

    let held = all.put("/v1/orders/a", private(manual(burger()))).await.expect(200);
    assert_eq!(copy(orders, "a").await, held);
    all.post("/v1/orders/a/confirm", Value::Null).await.expect(200);
    assert_eq!(orders.texts("SELECT state FROM order_copies").await, ["committed"; 2]);
    let steps = all.list("/v1/orders/a/history").await.len();
    assert_eq!(orders.number("SELECT version FROM order_copies WHERE key = 'a'").await, steps as i64);
    let erased = all.post("/v1/orders/a/erase", json!({})).await.expect(200);
    assert_eq!((copy(orders, "a").await, &erased["metadata"]), (erased.clone(), &Value::Null));
    deployment.assert_sound().await;

    orders.execute("UPDATE order_copies SET state = 'aborted' WHERE key = 'a'").await;
    assert_eq!(
        deployment.findings().await,
        ["matches-replica: the mirror order_copies is not as the order is for \"a\""]
    );
}

/// Neither leaves an entry in the journal, and no sweep runs that would hide that.
async fn it_follows_erased_quotes_and_pruning(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure(MIRROR);
    let (mut all, orders) = (deployment.start_all().await, deployment.database("orders"));
    all.stock(BURGERS, 3).await;
    all.put("/v1/records/tickets/t", json!({"name": "Lovelace"})).await.expect(201);
    let mut order = burger();
    order["lines"][0]["quote"] = json!({"collection": "tickets", "key": "t", "version": 1});
    for id in ["a", "b", "c"] {
        all.put(&format!("/v1/orders/{id}"), order.clone()).await.expect(200);
    }
    expect_copy(&all, orders, "a").await;
    assert!(copy(orders, "a").await.to_string().contains("Lovelace"));
    assert_eq!(all.post("/v1/records/tickets/t/erase?wait=60", json!({})).await.json["complete"], true);
    assert_eq!(orders.number("SELECT count(*) FROM order_copies WHERE CAST(value AS TEXT) LIKE '%Lovelace%'").await, 0);

    all.stop().await;
    let all = deployment.start_with(&[], &format!("services.orders.retain = '1s'\n{NO_REPAIR}")).await;
    orders.expect_number("SELECT count(*) FROM order_copies WHERE version = 0 AND state = 'committed'", 3).await;
    expect_copy(&all, orders, "a").await;
    all.reported("mirrors", &[r#""behind":0"#, r#""mended":0"#]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_mirror_that_is_locked_stops_no_order_and_no_erasure_is_called_done() {
    let deployment = Deployment::new(Store::Postgres, &format!("{RESERVATION}\n{MIRROR}"));
    let (all, orders) = (deployment.start_all().await, deployment.database("orders"));
    all.stock(BURGERS, 2).await;
    ends(&all, "a", private(burger()), "committed").await;
    expect_copy(&all, orders, "a").await;
    let application = orders.postgres().await;
    application.batch_execute("BEGIN; LOCK order_copies IN SHARE MODE").await.unwrap();
    ends(&all, "b", burger(), "committed").await;
    assert!(
        all.post("/v1/orders/a/erase", json!({})).await.expect(503).to_string().contains("the mirror order_copies")
    );
    application.batch_execute("COMMIT").await.unwrap();
    for id in ["a", "b"] {
        expect_copy(&all, orders, id).await;
    }
    all.post("/v1/orders/a/erase", json!({})).await.expect(200);
}

#[tokio::test]
async fn no_erasure_is_called_done_while_a_mirror_is_renamed_or_has_left_the_configuration() {
    let mut deployment = Deployment::new(Store::Sqlite, &format!("{RESERVATION}\n{MIRROR}"));
    let (mut all, orders) = (deployment.start_all().await, deployment.database("orders").clone());
    all.stock(BURGERS, 1).await;
    ends(&all, "a", private(burger()), "committed").await;
    expect_copy(&all, &orders, "a").await;
    orders.execute("ALTER TABLE order_copies RENAME TO elsewhere").await;
    all.post("/v1/orders/a/erase", json!({})).await.expect(503);
    all.kill();
    orders.execute("ALTER TABLE elsewhere RENAME TO order_copies").await;

    deployment.configure("services.orders.mirrors = []");
    let all = deployment.start_all().await;
    assert!(all.post("/v1/orders/a/erase", json!({})).await.expect(503).to_string().contains("no mirror fills"));
    orders.execute("DELETE FROM order_copies").await;
    all.post("/v1/orders/a/erase", json!({})).await.expect(200);
}
