//! Clients order while the application sells, adds and deletes rows, and Lockstep is killed again and again.

use std::cell::Cell;
use std::collections::BTreeMap;

use futures_util::future::{join_all, join3};
use reqwest::Method;
use serde_json::{Value, json};

use super::{flour, kitchen};
use crate::harness::{Database, Deployment, PgBouncer, Reply, meal, until};

const KILLS: usize = 4;
const ORDERS_BETWEEN_KILLS: usize = 30;

/// The application notes what it has sold, so that an overwritten sale shows. It goes for the first free rows, as
/// Lockstep does, and supplies too little for all orders.
const APPLICATION: &str = "
    BEGIN;
    WITH sold AS (
        UPDATE packets SET order_id = 'app' WHERE NOT is_reserved AND order_id IS NULL
            AND id = (SELECT min(id) FROM packets WHERE NOT is_reserved AND order_id IS NULL) RETURNING id)
        INSERT INTO sales SELECT id FROM sold;
    SELECT pg_sleep(0.003);
    COMMIT;
    WITH sold AS (UPDATE products SET in_stock = in_stock - 2 WHERE in_stock >= 2 RETURNING 1)
        INSERT INTO deliveries SELECT -2 FROM sold;
    COMMIT;
    DELETE FROM packets WHERE NOT is_reserved AND order_id IS NULL
        AND id = (SELECT min(id) FROM packets WHERE NOT is_reserved AND order_id IS NULL);
    COMMIT;
    INSERT INTO packets (food_id) SELECT 'burger' FROM generate_series(1, 10);
    COMMIT;
    UPDATE products SET in_stock = in_stock + 20; INSERT INTO deliveries VALUES (20)";

async fn churn(deployment: &Deployment, store: &Database, instances: usize) {
    store
        .execute(
            "CREATE TABLE sales (packet integer); CREATE TABLE deliveries AS SELECT 100 AS amount; CREATE TABLE overdrawn ();
             CREATE FUNCTION overdraw() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO overdrawn DEFAULT VALUES; RETURN NULL; END';
             CREATE TRIGGER overdraw AFTER UPDATE ON products FOR EACH ROW WHEN (NEW.in_stock < 0) EXECUTE FUNCTION overdraw()",
        )
        .await;
    let mut running = join_all((0..instances).map(|_| deployment.start_all())).await;
    let apis: Vec<_> = running.iter().map(|instance| instance.api.clone()).collect();
    let (next, committed, is_over) = (Cell::new(0), Cell::new(0), Cell::new(false));
    let client = async |_| {
        while !is_over.get() {
            let number = next.replace(next.get() + 1);
            let mut order = meal();
            order["lines"].as_array_mut().unwrap().push(flour(3)["lines"][0].take());
            // Delivery refuses some, after the store has held their rows.
            order["lines"][1]["pool"] = json!(if number % 5 == 0 { "nobody" } else { "agents" });
            let request = apis[number % instances].request(Method::PUT, &format!("/v1/orders/o{number}"));
            match Reply::to(request.json(&order)).await {
                Ok(reply) => committed.update(|count| count + usize::from(reply.json["state"] == "committed")),
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(20)).await,
            }
        }
    };
    let application = async {
        let connection = store.postgres().await;
        while !is_over.get() {
            connection.batch_execute(APPLICATION).await.expect("Lockstep fails no transaction of the application");
        }
    };
    let killer = async {
        for kill in 0..KILLS {
            let goal = committed.get() + ORDERS_BETWEEN_KILLS;
            until("more orders have committed", async || committed.get() >= goal).await;
            running[kill % instances].restart().await;
        }
        is_over.set(true);
    };
    join3(join_all((0..12).map(client)), application, killer).await;

    let mut orders = running[0].settled_orders().await;
    assert!(orders.iter().any(|order| order["reason"]["participant"] == "delivery"));
    orders.retain(|order| order["state"] == "committed");
    for (line, database, table) in [(0, store, "packets"), (1, deployment.database("delivery"), "agents")] {
        let unit = |order: &Value| order["lines"][line]["units"][0].as_str().unwrap().to_owned();
        let promised: BTreeMap<_, _> = orders.iter().map(|order| (unit(order), order["id"].clone())).collect();
        assert_eq!(promised.len(), orders.len(), "two orders have one row of {table}");
        let sql = format!("SELECT json_object_agg(id, order_id)::text FROM {table} WHERE order_id <> 'app'");
        assert_eq!(serde_json::from_str::<Value>(&database.texts(&sql).await[0]).unwrap(), json!(promised));
        database.expect_number(&format!("SELECT count(*) FROM {table} WHERE is_reserved"), 0).await;
    }
    let kept = store.number("SELECT count(*) FROM sales JOIN packets ON id = packet AND order_id = 'app'").await;
    assert!(kept > 0 && kept == store.number("SELECT count(*) FROM sales").await);
    assert_eq!(store.number("SELECT count(*) FROM overdrawn").await, 0);
    let taken = store.number("SELECT (SELECT sum(amount) FROM deliveries) - in_stock FROM products").await;
    assert_eq!(taken, 3 * orders.len() as i64);
    deployment.assert_sound().await;
    assert!(running.iter().all(|instance| !instance.log().contains("has changed or deleted")));
}

#[tokio::test]
async fn no_row_is_sold_twice_and_none_stays_reserved() {
    let (deployment, store) = kitchen(10, 5000).await;
    churn(&deployment, &store, 1).await;
}

#[tokio::test]
async fn the_same_holds_with_two_instances_through_pgbouncer() {
    let (mut deployment, store) = kitchen(10, 5000).await;
    let pooler = PgBouncer::start(&deployment, 4).await;
    for service in ["orders", "store", "delivery"] {
        deployment.configure(&format!("services.{service}.store = '{}'", pooler.url(&deployment, service)));
    }
    churn(&deployment, &store, 2).await;
}
