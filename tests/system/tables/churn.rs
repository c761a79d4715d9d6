//! A large table that changes while its snapshot runs and Lockstep is killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::{TICKETS, capture, expect_mirror, shop, snapshot_is_done};
use crate::harness::{Database, Deployment, Instance, PgBouncer, until};

/// `make soak` runs these tests on a larger table.
const QUICK_ROWS: i64 = 10_000;
const CLIENTS: u64 = 8;

async fn large_shop(rows: i64) -> (Deployment, Database) {
    shop(&format!("{TICKETS}; INSERT INTO tickets SELECT n, 'seat ' || n, 0 FROM generate_series(1, {rows}) AS n"))
        .await
}

/// A price is negative exactly if its transaction rolls back. It does both at least once.
async fn client(database: Database, rows: i64, seed: u64, stop: Arc<AtomicBool>) {
    let (client, mut random, mut counts) = (database.postgres().await, fastrand::Rng::with_seed(seed), [0; 2]);
    while !stop.load(Ordering::Relaxed) || counts.contains(&0) {
        let commits = random.u8(..4) > 0;
        let mut sql = "BEGIN;".to_owned();
        // Half of the changes go to a few rows. Locks are taken in order, so that no transaction deadlocks.
        let mut ids: Vec<_> = (0..random.usize(1..5)).map(|n| random.i64(1..=[rows, 100][n % 2])).collect();
        ids.sort_unstable();
        for id in ids {
            let price = random.i32(1..1_000_000) * if commits { 1 } else { -1 };
            sql += &format!("SELECT pg_advisory_xact_lock(1, {id});");
            sql += &match random.u8(..10) {
                0 => format!("DELETE FROM tickets WHERE id = {id};"),
                1 => format!(
                    "DELETE FROM tickets WHERE id = -{id}; UPDATE tickets SET id = -id, price = {price} WHERE id = {id};"
                ),
                2 | 3 => format!(
                    "INSERT INTO tickets VALUES ({id}, 'new', {price}) ON CONFLICT (id) DO UPDATE SET price = {price};"
                ),
                _ => format!("UPDATE tickets SET price = {price} WHERE id = {id};"),
            };
        }
        client.batch_execute(&sql).await.unwrap();
        tokio::time::sleep(Duration::from_millis(if random.u8(..20) == 0 { 400 } else { 20 })).await;
        client.batch_execute(if commits { "COMMIT" } else { "ROLLBACK" }).await.unwrap();
        counts[usize::from(commits)] += 1;
    }
}

/// Kills the instances in turn as the snapshot passes each eighth of the table, and runs `midway` at the second.
async fn churn(deployment: &Deployment, rows: i64, instances: &mut [Instance], midway: &str) {
    let (table, stop) = (deployment.database("tickets"), Arc::new(AtomicBool::new(false)));
    let clients: Vec<_> =
        (0..CLIENTS).map(|seed| tokio::spawn(client(table.clone(), rows, seed, stop.clone()))).collect();
    for instance in instances.iter_mut() {
        instance.restart().await;
    }
    for eighth in 1..8 {
        let reached = async || table.number("SELECT count(*) FROM lockstep.records").await >= eighth * rows / 8;
        until("the snapshot goes on", reached).await;
        if eighth == 2 {
            table.execute(midway).await;
        }
        instances[eighth as usize % instances.len()].restart().await;
    }
    stop.store(true, Ordering::Relaxed);
    try_join_all(clients).await.unwrap();

    snapshot_is_done(&instances[0]).await;
    expect_mirror(deployment).await;
    for (service, journal) in [("tickets", "owner_journal"), ("orders", "replica_journal")] {
        let rolled_back = format!(r#"SELECT count(*) FROM lockstep.{journal} WHERE value LIKE '%"price":-%'"#);
        assert_eq!(deployment.database(service).number(&rolled_back).await, 0);
    }
    // The snapshot's price is the first that a row ever had, and no client writes it.
    let went_back = r#"SELECT count(*) FROM lockstep.owner_journal AS later JOIN lockstep.owner_journal AS earlier
        ON (earlier.collection, earlier.key, earlier.version) = (later.collection, later.key, later.version - 1)
        WHERE later.value LIKE '%"price":0,%' AND coalesce(earlier.value, '') NOT LIKE '%"price":0,%'"#;
    assert_eq!(table.number(went_back).await, 0);
}

async fn with_one_owner(rows: i64) {
    let (deployment, _) = large_shop(rows).await;
    churn(&deployment, rows, &mut [deployment.instance(&[], "")], "").await;
}

async fn with_two_owners(rows: i64) {
    let (mut deployment, _) = large_shop(rows).await;
    deployment.configure(&capture("table = 'tickets', columns = 'all'"));
    let pooler = PgBouncer::start(&deployment, 5).await;
    for service in ["tickets", "orders"] {
        deployment.configure(&format!("services.{service}.store = '{}'", pooler.url(&deployment, service)));
    }
    let mut instances = [deployment.instance(&[], ""), deployment.instance(&["tickets"], "")];
    churn(&deployment, rows, &mut instances, "ALTER TABLE tickets ADD COLUMN venue text DEFAULT 'hall'").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_mirror_ends_equal_to_a_table_that_changes_while_lockstep_is_killed() {
    with_one_owner(QUICK_ROWS).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_same_holds_with_two_owners_behind_pgbouncer_and_a_column_that_is_added() {
    with_two_owners(QUICK_ROWS).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "`make soak` runs it"]
async fn soak_with_50_000_rows() {
    with_one_owner(50_000).await;
    with_two_owners(50_000).await;
}
