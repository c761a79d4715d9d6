//! Which rows a capture takes, and under which keys.

use serde_json::json;

use super::{capture, expect_records, shop, shop_without_sweeps, snapshot_is_done, swept};
use crate::harness::texts;

#[tokio::test]
async fn any_unique_columns_make_a_key() {
    let (mut deployment, table) = shop(
        r#"CREATE EXTENSION citext; CREATE TYPE side AS ENUM ('left', 'right'); CREATE DOMAIN aisle AS side;
           CREATE TABLE tickets (event integer, number char(5), at timestamptz, PRIMARY KEY (event, number));
           CREATE TABLE odd (day date, side aisle, mail citext, size numeric, n integer, UNIQUE (size, mail, side, day));
           INSERT INTO tickets VALUES (12, 'A-3', '2026-01-05 09:30Z'), (12, '"\', NULL);
           INSERT INTO odd VALUES ('2026-01-05', 'left', 'Ada', 1.50, 1)"#,
    )
    .await;
    deployment.configure(
        "services.tickets.captures = [{ collection = 'tickets', table = 'tickets', columns = ['event'] },
             { collection = 'notes', table = 'odd', key = ['day', 'side', 'mail', 'size'], columns = ['n'] }]",
    );
    let mut all = deployment.start_all().await;
    expect_records(&all, "tickets", json!({r#"[12,"A-3"]"#: {"event": 12}, r#"[12,"\"\\"]"#: {"event": 12}})).await;
    expect_records(&all, "notes", json!({r#"["2026-01-05","left","Ada",1.50]"#: {"n": 1}})).await;
    table
        .execute("SET DateStyle = 'German'; UPDATE odd SET mail = 'ADA', size = 1.5; UPDATE tickets SET event = 13")
        .await;
    expect_records(&all, "notes", json!({r#"["2026-01-05","left","ADA",1.5]"#: {"n": 1}})).await;
    swept(&all, "captures").await;
    all.reported("captures", &[r#""collection":"tickets""#, r#""mended":0"#]).await;
    all.reported("captures", &[r#""collection":"notes""#, r#""mended":0"#]).await;
    deployment.assert_sound().await;

    // The old keys are now no values of their types.
    table.execute("ALTER TYPE side RENAME VALUE 'left' TO 'port'").await;
    expect_records(&all, "notes", json!({r#"["2026-01-05","port","ADA",1.5]"#: {"n": 1}})).await;
    all.stop().await;
    table.execute("DELETE FROM tickets WHERE at IS NULL; CREATE UNIQUE INDEX ON tickets (at)").await;
    let all = deployment.start_with(&["tickets"], &capture("table = 'tickets', key = 'at', columns = ['event']")).await;
    expect_records(&all, "tickets", json!({"2026-01-05 09:30:00+00": {"event": 13}})).await;
}

#[tokio::test]
async fn a_row_is_a_record_while_it_matches_where() {
    let (mut deployment, table) = shop_without_sweeps(
        r#"CREATE TABLE tickets (id integer PRIMARY KEY, price integer, draft boolean, tags jsonb DEFAULT '["sale?"]');
           INSERT INTO tickets VALUES (1, 10, false), (2, 20, true), (3, 30, NULL)"#,
    )
    .await;
    deployment.configure(&capture(
        r#"table = 'tickets', columns = ['price'], where = "NOT Draft AND tags ? 'sale?' AND 100 / price > 0 -- on sale""#,
    ));
    let all = deployment.start_all().await;
    expect_records(&all, "tickets", json!({"1": {"price": 10}})).await;
    snapshot_is_done(&all).await;
    table.execute("UPDATE tickets SET draft = NOT draft; INSERT INTO tickets VALUES (4, 40, false, '[]')").await;
    expect_records(&all, "tickets", json!({"2": {"price": 20}})).await;
    deployment.assert_sound().await;

    // The error is the owner's, and not the application's.
    table.execute("UPDATE tickets SET price = 0 WHERE id = 2; UPDATE tickets SET draft = false WHERE id = 3").await;
    expect_records(&all, "tickets", json!({"3": {"price": 30}})).await;
    assert_eq!(
        texts(&all.list("/v1/dead-letters/tickets").await, "reason"),
        ["`where` fails: PostgreSQL: division by zero"]
    );
    table.execute("UPDATE tickets SET price = 5 WHERE id = 2").await;
    all.reported("captures", &[r#""collection":"tickets""#, r#""dead_letters":0"#, r#""sweeps":1"#]).await;
    expect_records(&all, "tickets", json!({"2": {"price": 5}, "3": {"price": 30}})).await;
    assert_eq!(table.number("SELECT count(*) FROM lockstep.records WHERE key = '4'").await, 0);
}
