//! What a capture makes of changes to its table itself. No routine sweep runs here.

use serde_json::json;

use super::{TICKETS, capture, captures, expect_mirror, expect_records, prices, shop_without_sweeps, snapshot_is_done};

const TWO_ROWS: &str = "INSERT INTO tickets VALUES (1, 'a', 10), (2, 'b', 20)";

#[tokio::test]
async fn a_table_that_is_renamed_into_place_is_captured_and_the_old_one_is_not() {
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; {TWO_ROWS}")).await;
    let all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    let (session, triggers) = (table.postgres().await, captures(&deployment, "sql").await.stdout);
    let swap = "ALTER TABLE tickets RENAME TO old; CREATE TABLE public.tickets (LIKE old INCLUDING ALL);
                INSERT INTO tickets SELECT id, title, price + 1 FROM old;";
    session.batch_execute(&format!("UPDATE tickets SET price = price; {swap} {triggers}")).await.unwrap();
    expect_mirror(&deployment).await;
    session
        .batch_execute("UPDATE old SET id = 3 - id + 10; UPDATE old SET id = id - 10, price = 99; TRUNCATE old")
        .await
        .unwrap();
    session.batch_execute("UPDATE tickets SET price = price + 1").await.unwrap();
    assert_eq!([prices(&all, "1", 3).await, prices(&all, "2", 3).await], [json!([10, 11, 12]), json!([20, 21, 22])]);

    // This one comes without triggers, and gets them.
    session.batch_execute(&format!("DROP TABLE old; {swap}")).await.unwrap();
    table.expect_number("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'tickets'::regclass", 2).await;
    expect_mirror(&deployment).await;
    all.no_stalls().await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_column_that_is_swapped_for_another_gives_its_new_values() {
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; {TWO_ROWS}")).await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    // The session keeps the trigger's plans from before each change.
    let session = table.postgres().await;
    for (count, change) in (2..).zip([
        "UPDATE tickets SET price = price + 1",
        "ALTER TABLE tickets ADD cents integer; UPDATE tickets SET cents = price * 100;
         ALTER TABLE tickets DROP price; ALTER TABLE tickets RENAME cents TO price",
        "UPDATE tickets SET price = price + 1",
        "ALTER TABLE tickets ALTER price TYPE text USING '$' || price",
        "UPDATE tickets SET price = price || '!'",
    ]) {
        session.batch_execute(change).await.unwrap();
        prices(&all, "1", count).await;
        snapshot_is_done(&all).await;
    }
    assert_eq!(prices(&all, "1", 6).await, json!([10, 11, 1100, 1101, "$1101", "$1101!"]));
    assert!(!all.log().contains("has missed a change"), "{}", all.log());
    expect_mirror(&deployment).await;
}

#[tokio::test]
async fn a_truncate_and_a_refill_in_one_transaction_touch_only_the_rows_that_differ() {
    let fill = |rows| format!("INSERT INTO tickets SELECT n, 'seat', 10 FROM generate_series(1, {rows}) AS n");
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; {}", fill(5001))).await;
    let all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    table.execute(&format!("TRUNCATE tickets; {}; UPDATE tickets SET price = 20 WHERE id = 7", fill(5000))).await;
    expect_mirror(&deployment).await;
    snapshot_is_done(&all).await;
    assert_eq!(
        table.texts("SELECT key FROM lockstep.owner_journal WHERE version > 1 ORDER BY key").await,
        ["5001", "7"]
    );
}

#[tokio::test]
async fn partitions_come_and_go() {
    let (deployment, table) = shop_without_sweeps(
        "CREATE TABLE tickets (id integer PRIMARY KEY, price integer) PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF tickets FOR VALUES FROM (0) TO (10);
         CREATE TABLE high PARTITION OF tickets FOR VALUES FROM (10) TO (20);
         INSERT INTO tickets VALUES (1, 10), (2, 20), (11, 30)",
    )
    .await;
    let mut all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    for change in [
        "UPDATE tickets SET id = 12 WHERE id = 2",
        "TRUNCATE high",
        "ALTER TABLE low DISABLE TRIGGER ALL; UPDATE low SET price = 7; ALTER TABLE low ENABLE TRIGGER ALL",
    ] {
        table.execute(change).await;
        expect_mirror(&deployment).await;
    }
    snapshot_is_done(&all).await;
    all.kill();
    table.execute("CREATE TABLE brief PARTITION OF tickets DEFAULT; INSERT INTO tickets VALUES (21, 40)").await;
    table.execute("DROP TABLE brief").await;
    all.restart().await;
    assert_eq!([prices(&all, "1", 2).await, prices(&all, "21", 2).await], [json!([10, 7]), json!([40, null])]);
    expect_mirror(&deployment).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn what_cannot_be_captured_stalls_that_capture_alone() {
    let (mut deployment, table) =
        shop_without_sweeps(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    deployment.configure(&capture("table = 'tickets', columns = ['price']"));
    let mut all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    table.execute("ALTER TABLE tickets RENAME price TO cost; UPDATE tickets SET cost = 20").await;
    all.warning("has missed a change").await;
    all.restart().await;
    all.stall("capture the table", "unknown column `price`").await;
    table.execute("SELECT lockstep.put('notes', 'n', '1')").await;
    expect_records(&all, "notes", json!({"n": 1})).await;
    assert!(deployment.findings().await[0].starts_with("matches-table: cannot capture `tickets`: unknown column"));

    table.execute("ALTER TABLE tickets RENAME cost TO price; ALTER TABLE tickets RENAME TO away").await;
    all.stall("capture the table", "no such table").await;
    table.execute("ALTER TABLE away RENAME TO tickets").await;
    assert_eq!(prices(&all, "1", 2).await, json!([10, 20]));
    all.no_stalls().await;

    assert_eq!(captures(&deployment, "remove").await.code, Some(0));
    table.execute("UPDATE tickets SET price = 30").await;
    all.stall("capture the table", "triggers are missing").await;
    assert_eq!(table.number("SELECT count(*) FROM pg_trigger WHERE tgrelid = 'tickets'::regclass").await, 0);
    assert_eq!(captures(&deployment, "install").await.code, Some(0));
    assert_eq!(prices(&all, "1", 3).await, json!([10, 20, 30]));
    deployment.assert_sound().await;
}
