//! Stock and orders in an application's own tables.

mod calls;
mod choose;
mod churn;
mod mirror;
mod recovery;
mod rows;
mod setup;
mod trouble;

use serde_json::{Value, json};

use crate::harness::{Api, Database, Deployment, Store};

/// What follows `table` and `pool` for the packets and for the agents.
const COLUMNS: &str = r#"free = "NOT is_reserved AND order_id IS NULL", hold = "is_reserved = true", assign = "is_reserved = false, order_id = :order", release = "is_reserved = false, order_id = NULL""#;
const PRODUCTS: &str = "{ table = 'products', pool = { column = 'sku' }, amount = 'in_stock' }";

const FLOUR: &str = "/v1/stock/store/flour";

/// The `pools` of the store: its packets with these further keys, and its products.
fn store_pools(keys: &str) -> String {
    format!(
        "services.store.pools = [{{ table = 'public.packets', pool = {{ column = 'food_id' }}, {keys} }}, {PRODUCTS}]"
    )
}

/// A food delivery with so many packets of burgers and so many agents, and 100 of flour. It has not been started.
async fn kitchen(packets: usize, agents: usize) -> (Deployment, Database) {
    let configuration = format!(
        "services.orders = {{ schema = 'lockstep', coordinates = ['store', 'delivery'] }}
         services.store.participant = true
         services.store.schema = 'lockstep'
         {}
         services.delivery.participant = true
         services.delivery.pools = [{{ table = 'agents', pool = 'agents', {COLUMNS} }}]",
        store_pools(COLUMNS)
    );
    let deployment = Deployment::new(Store::Postgres, &configuration);
    let store = deployment.database("store").clone();
    store
        .execute(&format!(
            "CREATE TABLE packets (
                 id serial PRIMARY KEY, food_id text NOT NULL, is_reserved boolean NOT NULL DEFAULT false, order_id varchar(36));
             INSERT INTO packets (food_id) SELECT 'burger' FROM generate_series(1, {packets});
             CREATE TABLE products (sku text PRIMARY KEY, in_stock integer NOT NULL);
             INSERT INTO products VALUES ('flour', 100)"
        ))
        .await;
    let sql = format!(
        "CREATE TABLE agents (id serial PRIMARY KEY, is_reserved boolean NOT NULL DEFAULT false, order_id text, name text);
         INSERT INTO agents (name) SELECT 'agent ' || n FROM generate_series(1, {agents}) AS n"
    );
    deployment.database("delivery").execute(&sql).await;
    (deployment, store)
}

/// An order of one line at the store.
fn from_store(mut line: Value) -> Value {
    line["participant"] = "store".into();
    json!({"lines": [line]})
}

fn burger() -> Value {
    from_store(json!({"pool": "burger"}))
}

fn flour(amount: u64) -> Value {
    from_store(json!({"pool": "flour", "amount": amount}))
}

fn manual(mut order: Value) -> Value {
    order["confirm"] = "manual".into();
    order
}

/// Places an order, and gives it once it is in this state.
async fn ends(api: &Api, id: &str, order: Value, state: &str) -> Value {
    api.place(id, order).await;
    api.order_in(id, state).await
}

/// Each packet as `ID:ORDER`, with `held` or nothing in place of the order.
async fn packets(store: &Database) -> String {
    let sql = "SELECT id || ':' || CASE WHEN is_reserved THEN 'held' ELSE '' END || coalesce(order_id, '') FROM packets ORDER BY id";
    store.texts(sql).await.join(" ")
}
