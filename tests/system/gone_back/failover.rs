//! PostgreSQL fails over to a standby that lacks the last commits, and nobody restarts anything.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::future::{join, join_all};
use serde_json::json;

use super::{expect_fence, left};
use crate::harness::{BURGERS, Database, Deployment, Standby, Store, until};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_failover_to_a_lagging_standby_under_load_fences_and_recovers_every_order() {
    let mut deployment = Deployment::new(Store::OwnPostgres, "services.store.participant = true");
    let orders = format!("sqlite://{}", deployment.folder().join("orders.db").display());
    deployment.configure(&format!("services.orders = {{ store = '{orders}', coordinates = ['store'] }}"));
    let mut standby = Standby::asynchronous(&mut deployment, &["store"]);
    let (mut orders, mut shop) = (deployment.start("orders").await, deployment.start("store").await);
    shop.stock(BURGERS, 3000).await;
    let copy = Database::Postgres(
        deployment
            .database("store")
            .url()
            .replace(&deployment.postgres_server().address().to_string(), &standby.server.address().to_string()),
    );
    let written = deployment.database("store").number("SELECT pg_current_wal_flush_lsn() - '0/0'").await;
    until("the standby has the stock", async || {
        copy.number("SELECT pg_last_wal_replay_lsn() - '0/0'").await >= written
    })
    .await;

    let (placed, is_over, told) = (Cell::new(0), Cell::new(false), RefCell::new(BTreeMap::new()));
    let client = async || {
        while !is_over.get() {
            let id = placed.replace(placed.get() + 1).to_string();
            let terms = json!({"lines": [{"participant": "store", "pool": "burger"}]});
            let mut order = orders.put(&format!("/v1/orders/{id}?wait=1"), terms).await.json;
            if order["state"] == "committed" {
                told.borrow_mut().insert(id, order["lines"][0]["units"][0].take());
            }
        }
    };
    let failover = async {
        until("orders flow", async || told.borrow().len() > 30).await;
        standby.server.kill();
        let copied = told.borrow().len();
        until("the standby lags", async || told.borrow().len() > copied + 30).await;
        deployment.own_postgres().kill();
        standby.server.restart().unwrap();
        standby.server.promote().unwrap();
        let promoted = Instant::now();
        expect_fence(&shop, "store", "store").await;
        assert!(promoted.elapsed() < Duration::from_secs(5), "{:?}", promoted.elapsed());
        is_over.set(true);
    };
    join(join_all((0..8).map(|_| client())), failover).await;
    orders.kill();
    shop.kill();

    assert_eq!(left(&deployment.recover(&[]).await), []);
    let all = deployment.start_all().await;
    let sold = all.settled_orders().await;
    let units: BTreeSet<_> = sold.iter().map(|order| order["lines"][0]["units"][0].as_str()).collect();
    assert_eq!(units.len(), sold.len());
    for (id, unit) in told.into_inner() {
        let hold = all.get(&format!("/v1/holds/store/{id}")).await.expect(200);
        assert_eq!([&hold["state"], &hold["lines"][0]["units"][0]], [&json!("assigned"), &unit]);
    }
    deployment.assert_sound().await;
}
