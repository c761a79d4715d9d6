//! Changes of which nothing gives a hint.

use serde_json::json;

use super::{TICKETS, expect_mirror, prices, shop, snapshot_is_done, swept};

/// Changes rows as if they had no trigger, and leaves no trace in the catalog.
fn unseen(sql: &str) -> String {
    format!("BEGIN; {sql}; DELETE FROM lockstep.capture_queue; COMMIT")
}

#[tokio::test]
async fn the_audit_finds_each_kind_of_difference_and_a_sweep_mends_and_reports_it() {
    let (deployment, table) =
        shop(&format!("{TICKETS}; INSERT INTO tickets SELECT n, 'a', 10 FROM generate_series(1, 1200) AS n")).await;
    let mut all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    snapshot_is_done(&all).await;
    all.reported("captures", &[r#""mended":0"#]).await;
    all.stop().await;

    let changes = "UPDATE tickets SET price = 20 WHERE id = 1; DELETE FROM tickets WHERE id = 999; INSERT INTO tickets VALUES (2000)";
    table.execute(&unseen(changes)).await;
    table.execute("UPDATE tickets SET price = 30 WHERE id = 2; DELETE FROM tickets WHERE id = 3").await;
    let faults = [
        "a row that differs from the record 1",
        "a row that differs from the record 2000",
        "no row for the record 999",
    ];
    assert_eq!(
        deployment.findings().await,
        faults.map(|it| format!("matches-table: the table public.tickets has {it} of tickets"))
    );

    all.restart().await;
    expect_mirror(&deployment).await;
    all.reported("captures", &[r#""mended":3"#, r#""snapshot_running":false"#]).await;
    all.warning("a sweep has mended records of tickets").await;
    table.execute(&unseen("UPDATE tickets SET price = 40 WHERE id = 1")).await;
    assert_eq!(prices(&all, "1", 3).await, json!([10, 20, 40]));
    assert!(
        all.get("/metrics").await.text.contains(r#"lockstep_capture_mended{service="tickets",collection="tickets"} 4"#)
    );
    deployment.assert_sound().await;
}

#[tokio::test]
async fn the_collection_is_what_a_select_shows_whatever_the_triggers_do() {
    let (deployment, table) = shop(&format!("{TICKETS}; CREATE TABLE archive () INHERITS (tickets)")).await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    table.execute("INSERT INTO archive VALUES (1, 'a', 10)").await;
    expect_mirror(&deployment).await;
    table.execute("ALTER TABLE tickets DISABLE TRIGGER USER").await;
    all.stall("capture the table", "disabled").await;
    table.execute("INSERT INTO tickets VALUES (2, 'b', 20)").await;
    expect_mirror(&deployment).await;
}

#[tokio::test]
async fn a_sweep_gives_way_to_a_rewrite_and_never_takes_the_table_for_empty() {
    let (mut deployment, table) = shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    deployment.configure("timing.repair_every = '10ms'");
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    let (migration, rewrite) = (table.postgres().await, "TRUNCATE tickets; INSERT INTO tickets VALUES (1, 'a', 10);");
    migration.batch_execute(&format!("BEGIN; {rewrite}")).await.unwrap();
    all.stall("sweep the table", "lock timeout").await;
    migration.batch_execute("COMMIT").await.unwrap();
    all.no_stalls().await;
    for _ in 0..40 {
        migration.batch_execute(&format!("{rewrite} SELECT pg_sleep(0.03)")).await.unwrap();
    }
    swept(&all, "captures").await;
    assert_eq!(prices(&all, "1", 1).await, json!([10]));
}
