//! A page of a list costs what is on it, however much else the store holds.

#[path = "../../stored/long_lists.rs"]
mod long_lists;

use std::fs;
use std::time::Duration;

use self::long_lists::{PAGES, TIMERS, script};
use crate::harness::{Database, Deployment, Instance, REPLICATION, Store, checkout, replica, ticket, until};
use crate::on_both_stores;

on_both_stores!(a_page_reads_few_of_the_rows_that_are_not_on_it, a_key_leaves_the_lists_index_only_while_it_is_deleted);

/// Of each kind. Passing over them reads at least twice the budget.
const ROWS: u32 = 20_000;
const RETRIES: usize = 2;
const SQLITE_BUDGET_BYTES: i64 = 200_000;
const POSTGRES_BUDGET_ROWS: i64 = 1000;

/// What has been read from the store so far: bytes of SQLite's files, or PostgreSQL's rows and index entries.
async fn work_done(instance: &mut Instance, database: &Database) -> i64 {
    if let Database::Sqlite(_) = database {
        let counters = fs::read_to_string(format!("/proc/{}/io", instance.process().id())).unwrap();
        return counters.lines().find_map(|line| line.strip_prefix("rchar: ")?.parse().ok()).unwrap();
    }
    // A session is sure to have reported its counts only once it has ended.
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    database.execute(&format!("SELECT pg_terminate_backend(pid, 30000) {others}")).await;
    until("the service has reconnected", async || instance.get("/readyz").await.status == 200).await;
    let read =
        "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + sum(idx_tup_read) FROM pg_stat_user_indexes";
    database.number(read).await
}

/// A service scans its timers as it starts.
async fn wait_until_idle(instance: &mut Instance, database: &Database, budget: i64) {
    until("the service is idle", async || {
        let before = work_done(instance, database).await;
        tokio::time::sleep(Duration::from_millis(300)).await;
        work_done(instance, database).await - before < budget / 10
    })
    .await;
}

async fn cost_of(instance: &mut Instance, database: &Database, path: &str, expected: &str) -> i64 {
    let before = work_done(instance, database).await;
    let page = instance.get(path).await;
    assert!(page.status == 200 && page.text.contains(expected), "{path}: {}", page.text);
    work_done(instance, database).await - before
}

async fn a_page_reads_few_of_the_rows_that_are_not_on_it(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure(TIMERS);
    let (dialect, budget) =
        if store == Store::Sqlite { ("sqlite", SQLITE_BUDGET_BYTES) } else { ("postgres", POSTGRES_BUDGET_ROWS) };
    let schema = fs::read_to_string(checkout(&format!("impl/runtime/src/store/{dialect}/migrations/1.sql"))).unwrap();
    let mut costs = Vec::new();
    for (service, pages) in PAGES {
        let database = deployment.database(service);
        database.execute(&script(service, &schema, ROWS)).await;
        let mut instance = deployment.start(service).await;
        wait_until_idle(&mut instance, database, budget).await;
        for (_, path, expected) in pages {
            let mut cost = cost_of(&mut instance, database, path, expected).await;
            // A periodic scan of the timers may have been counted too. The restart empties SQLite's cache.
            for _ in 0..RETRIES {
                if cost >= budget {
                    instance.restart().await;
                    wait_until_idle(&mut instance, database, budget).await;
                    cost = cost_of(&mut instance, database, path, expected).await;
                }
            }
            costs.push((path, cost));
        }
    }
    println!("{costs:?}");
    assert!(costs.iter().all(|(_, cost)| *cost < budget), "a page costs over {budget}");
}

async fn a_key_leaves_the_lists_index_only_while_it_is_deleted(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let api = deployment.start_all().await;
    for (version, price) in (1..).zip([Some(10), Some(50), None, Some(100)]) {
        match price {
            Some(price) => api.put(&ticket("CZQ"), price.into()).await,
            None => api.delete(&ticket("CZQ")).await,
        };
        api.get(&format!("{}?min_version={version}&wait=60", replica("CZQ"))).await;
        for (service, table, list) in [("tickets", "records", "records"), ("orders", "replicas", "replicas/orders")] {
            let listed = api.list(&format!("/v1/{list}/tickets")).await.len() as i64;
            let indexed = deployment.database(service).number(&format!("SELECT sum(live) FROM {table}")).await;
            assert_eq!([listed, indexed], [i64::from(price.is_some()); 2], "{table} at version {version}");
        }
    }
}
