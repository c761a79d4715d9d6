//! A capture beside transactions that are isolated, or long.

use serde_json::json;

use super::{TICKETS, expect_mirror, prices, shop_without_sweeps, snapshot_is_done};
use crate::harness::{Database, eventually};

#[tokio::test]
async fn an_old_snapshot_brings_no_row_back() {
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    let old = table.postgres().await;
    old.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM tickets").await.unwrap();
    table.execute("DELETE FROM tickets").await;
    old.batch_execute("INSERT INTO tickets VALUES (1, 'b', 20); DELETE FROM tickets WHERE price = 20; COMMIT")
        .await
        .unwrap();
    assert_eq!(prices(&all, "1", 4).await, json!([10, null, 20, null]));
    expect_mirror(&deployment).await;
}

#[tokio::test]
async fn serializable_writers_do_not_conflict_through_the_capture() {
    let (deployment, table) = shop_without_sweeps(&format!(
        "{TICKETS} PARTITION BY RANGE (id); CREATE TABLE rest PARTITION OF tickets DEFAULT"
    ))
    .await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    let clients = [table.postgres().await, table.postgres().await];
    for (id, client) in clients.iter().cycle().take(4).enumerate() {
        let begin = if id < 2 { "BEGIN ISOLATION LEVEL SERIALIZABLE;" } else { "" };
        // The last two run what the commit would, while both transactions are open.
        let now = if id < 2 { "" } else { "SET CONSTRAINTS ALL IMMEDIATE" };
        let writes = format!("INSERT INTO tickets VALUES ({id}); SELECT lockstep.put('notes', '{id}', '1')");
        client.batch_execute(&format!("{begin} {writes}; {now}")).await.unwrap();
    }
    let read_locks = "SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock'
                      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    assert_eq!(table.number(read_locks).await, 0);
    for client in clients {
        client.batch_execute("COMMIT").await.unwrap();
    }
    expect_mirror(&deployment).await;
}

/// How many entries of the queue's index were read by each of the next scans, on average.
async fn entries_for_each_scan(table: &Database) -> i64 {
    let counter = async |name: &str| {
        table.number(&format!("SELECT {name} FROM pg_stat_user_indexes WHERE relname = 'capture_queue'")).await
    };
    let (scans, entries) = (counter("idx_scan").await, counter("idx_tup_read").await);
    eventually("the queue is polled", async || match counter("idx_scan").await - scans {
        more @ 300.. => Ok((counter("idx_tup_read").await - entries) / more),
        more => Err(format!("{more} scans")),
    })
    .await
}

#[tokio::test]
async fn polling_does_not_walk_what_an_old_snapshot_keeps_and_passes_no_open_change() {
    const CHANGES: i64 = 2000;
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    let all = deployment.start("tickets").await;
    snapshot_is_done(&all).await;
    let (report, late) = (table.postgres().await, table.postgres().await);
    report.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT txid_current()").await.unwrap();
    table.execute(&"UPDATE tickets SET price = price;".repeat(CHANGES as usize)).await;
    snapshot_is_done(&all).await;
    eventually("a poll reads few entries", async || match entries_for_each_scan(&table).await {
        entries if entries < CHANGES / 10 => Ok(()),
        entries => Err(format!("it reads {entries}")),
    })
    .await;

    late.batch_execute("BEGIN; INSERT INTO tickets VALUES (2, 'b', 20)").await.unwrap();
    table.execute("INSERT INTO tickets VALUES (3, 'c', 30)").await;
    prices(&all, "3", 1).await;
    for _ in 0..2 {
        entries_for_each_scan(&table).await;
    }
    // Had the floor passed the first change, the second would be taken before it.
    late.batch_execute("UPDATE tickets SET price = 21 WHERE id = 2; COMMIT").await.unwrap();
    assert_eq!(prices(&all, "2", 2).await, json!([20, 21]));
}
