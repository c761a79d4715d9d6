//! What a capture makes of a table's changes.

use serde_json::{Value, json};

use super::{
    TICKETS, capture, captures, expect_mirror, expect_records, prices, shop, shop_without_sweeps, snapshot_is_done,
    swept,
};
use crate::harness::{lockstep, run, segment, texts, until};
use crate::http::assert_problem;

#[tokio::test]
async fn each_committed_change_is_a_version_and_no_other_is() {
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    // Its change has the lowest id in the queue, and commits last.
    let late = table.postgres().await;
    late.batch_execute("BEGIN; INSERT INTO tickets VALUES (9, 'late', 90)").await.unwrap();
    table.execute("UPDATE tickets SET price = 20 WHERE id = 1; UPDATE tickets SET price = 30 WHERE id = 1").await;
    table.execute("BEGIN; UPDATE tickets SET price = 99 WHERE id = 1; ROLLBACK").await;
    table.execute("UPDATE tickets SET price = price WHERE id = 1; UPDATE tickets SET id = 2 WHERE id = 1").await;
    assert_eq!(prices(&all, "1", 4).await, json!([10, 20, 30, null]));
    late.batch_execute("COMMIT").await.unwrap();
    expect_mirror(&deployment).await;

    table.execute("DELETE FROM tickets WHERE id = 9; TRUNCATE tickets").await;
    assert_eq!(prices(&all, "2", 2).await, json!([30, null]));
    assert_eq!(prices(&all, "9", 2).await, json!([90, null]));
    expect_mirror(&deployment).await;
    deployment.assert_sound().await;

    assert_problem(&all.put("/v1/records/tickets/2", json!({})).await, 409, "captured", "public.tickets");
    assert_problem(&all.delete("/v1/records/tickets/2").await, 409, "captured", "public.tickets");
    let items = json!({"items": [{"key": "2", "value": 1}]});
    assert_problem(&all.post("/v1/records/tickets", items).await, 409, "captured", "public.tickets");
}

#[tokio::test]
async fn keys_of_each_type_and_names_of_any_spelling_work() {
    const UUID: &str = "0b9f6c1e-7a52-4c0e-9d43-2f6a1b7c8d90";
    let odd = r#""x'); DROP TABLE orders; --$$ ?1 \ ""é.""#;
    let (mut deployment, table) = shop(&format!(
        r#"CREATE SCHEMA "My Shop"; CREATE TABLE orders (id bigint PRIMARY KEY);
           CREATE TABLE "My Shop"."TicketTypes" ("Id" uuid PRIMARY KEY, "Title" text, secret text);
           CREATE TABLE {odd} (n serial PRIMARY KEY, {odd} varchar(40) UNIQUE, t text);
           INSERT INTO orders VALUES (-9223372036854775808), (9007199254740993);
           INSERT INTO "My Shop"."TicketTypes" VALUES ('{UUID}', 'a', 's');
           INSERT INTO {odd} VALUES (1, 'it''s/é', 't')"#
    ))
    .await;
    let quoted = toml::Value::from(odd);
    deployment.configure(&format!(
        r#"[services.tickets]
           schema = "Lock's $$ step?"
           owns = ["tickets", "numbers", "odd"]
           captures = [{{ collection = "tickets", table = 'My Shop."TicketTypes"', columns = ["Title"] }},
                       {{ collection = "numbers", table = "Orders" }},
                       {{ collection = "odd", table = {quoted}, key = {quoted}, columns = ["t"] }}]
           [services.orders]
           mirrors = [{{ collection = "tickets", table = {quoted} }}]"#
    ));
    let all = deployment.start_all().await;
    let (least, large) = ("-9223372036854775808", "9007199254740993");
    let numbers = json!({least: {"id": i64::MIN}, large: {"id": 9_007_199_254_740_993_i64}});
    expect_records(&all, "numbers", numbers).await;
    expect_records(&all, "tickets", json!({UUID: {"Title": "a"}})).await;
    expect_records(&all, "odd", json!({"it's/é": {"t": "t"}})).await;

    table
        .execute(&format!(
            r#"DELETE FROM orders; UPDATE "My Shop"."TicketTypes" SET "Title" = 'b'; UPDATE {odd} SET {odd} = 'new'"#
        ))
        .await;
    expect_records(&all, "numbers", json!({})).await;
    expect_records(&all, "odd", json!({"new": {"t": "t"}})).await;
    let copied = format!("SELECT count(*) FROM lockstep.{odd} WHERE key = '{UUID}' AND value ->> 'Title' = 'b'");
    deployment.database("orders").expect_number(&copied, 1).await;
    assert_eq!(
        all.get(&format!("/v1/records/odd/{}/history", segment("it's/é"))).await.json["items"][1]["deleted"],
        true
    );
    assert_eq!(all.get("/v1/status").await.json["services"][1]["warnings"], json!([]));
    assert!(all.get("/metrics").await.text.contains(r#"--$$ ?1 \\ \"\"é.\""} 0"#));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_row_that_can_be_no_record_is_a_dead_letter_and_its_transaction_commits() {
    let (mut deployment, table) =
        shop("CREATE TABLE tickets (id text UNIQUE, body json); INSERT INTO tickets VALUES (NULL, '0'), ('', '0')")
            .await;
    deployment.configure(&capture("table = 'tickets', key = 'id', columns = ['body']"));
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    table
        .execute(
            r#"INSERT INTO tickets VALUES ('large', to_json(repeat('x', 300000))), ('huge', to_json(repeat('x', 3000000))),
                   (repeat('k', 300), '1'), (NULL, '2'), ('half', '"\ud83d"'), ('nul', '"\u0000"'), ('fine', '3')"#,
        )
        .await;
    expect_records(&all, "tickets", json!({"fine": {"body": 3}, "nul": {"body": "\0"}})).await;
    let letters = all.list("/v1/dead-letters/tickets").await;
    let count = |cause: &str| texts(&letters, "reason").iter().filter(|reason| reason.contains(cause)).count();
    assert_eq!(
        ["the key is NULL", "1 to 256 bytes", "256 KiB"].map(count),
        [2, 2, 2],
        "{:?}",
        texts(&letters, "reason")
    );
    assert_eq!(letters.len(), 7);
    all.reported("captures", &[r#""dead_letters":7"#]).await;
    deployment.assert_sound().await;

    let keyless = letters.iter().find(|letter| letter["payload"] == r#"{"body":2}"#).unwrap();
    let path = format!("/v1/dead-letters/tickets/{}", keyless["id"].as_str().unwrap());
    assert_problem(&all.post(&format!("{path}/retry"), Value::Null).await, 409, "still-poison", "change its row");
    all.delete(&path).await.expect(200);
    swept(&all, "captures").await;
    assert_eq!(
        texts(&all.list("/v1/dead-letters/tickets").await, "id"),
        texts(&letters, "id"),
        "its row is still there"
    );
    table
        .execute(
            "UPDATE tickets SET body = '4' WHERE id IN ('large', 'half'); DELETE FROM tickets WHERE length(id) = 300",
        )
        .await;
    all.reported("captures", &[r#""dead_letters":4"#]).await;
    assert_eq!(all.get("/v1/records/tickets/large").await.expect(200)["value"], json!({"body": 4}));
    table.execute("TRUNCATE tickets").await;
    all.reported("captures", &[r#""dead_letters":0"#]).await;
}

#[tokio::test]
async fn a_row_that_outgrows_the_limit_loses_its_record_and_keeps_its_letter() {
    let (deployment, table) = shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    let all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    table.execute("UPDATE tickets SET price = 20, title = repeat('x', 300000)").await;
    assert_eq!(prices(&all, "1", 2).await, json!([10, null]));
    deployment.database("orders").expect_number("SELECT count(*) FROM ticket_copies", 0).await;
    let letters = all.list("/v1/dead-letters/tickets").await;
    swept(&all, "captures").await;
    assert_eq!(all.list("/v1/dead-letters/tickets").await, letters);
    all.reported("captures", &[r#""dead_letters":1"#, r#""mended":0"#]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_row_gives_the_same_value_whatever_its_session_and_its_other_triggers_do() {
    let (deployment, table) = shop_without_sweeps(
        "CREATE TABLE tickets (id integer PRIMARY KEY, price integer, at timestamptz, data bytea);
         INSERT INTO tickets VALUES (1, 10, '2026-01-05 09:30Z', 'a');
         CREATE FUNCTION cap() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN UPDATE tickets SET price = 100 WHERE id = NEW.id AND price > 100; RETURN NULL; END $$;
         CREATE TRIGGER a_cap AFTER UPDATE ON tickets FOR EACH ROW EXECUTE FUNCTION cap()",
    )
    .await;
    let all = deployment.start_all().await;
    snapshot_is_done(&all).await;
    table.execute("SET TimeZone = 'Asia/Tokyo'; SET bytea_output = 'escape'; UPDATE tickets SET price = 10").await;
    table.execute("SET session_replication_role = replica; UPDATE tickets SET price = 20").await;
    table.execute("UPDATE tickets SET price = 500; INSERT INTO tickets VALUES (2, 1)").await;
    assert_eq!(prices(&all, "2", 1).await, json!([1]));
    assert_eq!(prices(&all, "1", 3).await, json!([10, 20, 100]));

    // The other trigger's change of each row is queued first, and the queue is read in pages.
    table.execute("INSERT INTO tickets SELECT n, 1 FROM generate_series(3, 601) AS n; UPDATE tickets SET price = 500 WHERE id > 1").await;
    snapshot_is_done(&all).await;
    let priced =
        |price| format!(r#"SELECT count(*) FROM lockstep.owner_journal WHERE value LIKE '%"price":{price}}}'"#);
    assert_eq!([table.number(&priced(100)).await, table.number(&priced(500)).await], [601, 0]);
}

#[tokio::test]
async fn a_transaction_that_outlasts_a_change_of_columns_ends_with_the_new_ones() {
    let (mut deployment, table) = shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    deployment.configure(&capture("table = 'tickets', columns = ['price']"));
    let mut before = deployment.start("tickets").await;
    expect_records(&before, "tickets", json!({"1": {"price": 10}})).await;
    let long = table.postgres().await;
    long.batch_execute("BEGIN; UPDATE tickets SET price = 20").await.unwrap();
    before.stop().await;

    deployment.configure(&capture("table = 'tickets', columns = ['price', 'title']"));
    let after = deployment.start("tickets").await;
    expect_records(&after, "tickets", json!({"1": {"price": 10, "title": "a"}})).await;
    long.batch_execute("COMMIT").await.unwrap();
    expect_records(&after, "tickets", json!({"1": {"price": 20, "title": "a"}})).await;
}

#[tokio::test]
async fn the_first_snapshot_deletes_earlier_records_that_have_no_row() {
    let (deployment, table) = shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10)")).await;
    let mut before = deployment.start_with(&["tickets"], "services.tickets.captures = []").await;
    for key in ["1", "01", "2", "CZQ"] {
        before.set_prices(key, [5]).await;
    }
    before.stop().await;
    let after = deployment.start("tickets").await;
    expect_records(&after, "tickets", json!({"1": {"id": 1, "title": "a", "price": 10}})).await;

    table.execute("UPDATE tickets SET price = 20; DELETE FROM lockstep.capture_queue").await;
    assert_eq!(captures(&deployment, "snapshot").await.code, Some(0));
    assert_eq!(prices(&after, "1", 3).await, json!([5, 10, 20]));
}

#[tokio::test]
async fn a_backlog_shows_in_the_status_and_the_metrics() {
    let (deployment, table) = shop(TICKETS).await;
    let all = deployment.start("tickets").await;
    snapshot_is_done(&all).await;
    let blocker = table.postgres().await;
    blocker.batch_execute("BEGIN; SELECT FROM lockstep.captures FOR UPDATE").await.unwrap();
    table.execute("INSERT INTO tickets SELECT generate_series(1, 3)").await;
    all.reported("captures", &[r#""backlog":3"#]).await;
    let backlog = r#"lockstep_capture_backlog{service="tickets",collection="tickets"} 3"#;
    until("the metrics have it", async || all.get("/metrics").await.text.contains(backlog)).await;
    let status = run(&mut lockstep(&["status", "--url", &all.url])).await.stdout;
    assert!(status.split_whitespace().collect::<Vec<_>>().join(" ").contains("tickets public.tickets 3"), "{status}");
    blocker.batch_execute("COMMIT").await.unwrap();
    snapshot_is_done(&all).await;
}

#[tokio::test]
async fn a_restored_store_is_recovered_and_then_brought_level_with_its_table() {
    let (deployment, table) = shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'a', 10), (2, 'b', 20)")).await;
    let mut all = deployment.start_all().await;
    expect_mirror(&deployment).await;
    let folder = deployment.folder().join("backup");
    assert_eq!(deployment.back_up(&folder).await.code, Some(0));
    table.execute("UPDATE tickets SET price = 30 WHERE id = 1").await;
    expect_mirror(&deployment).await;
    all.stop().await;

    table.execute("DROP SCHEMA lockstep CASCADE; DELETE FROM tickets WHERE id = 2").await;
    let restored =
        run(std::process::Command::new("psql").args([&table.url(), "--file"]).arg(folder.join("tickets.sql"))).await;
    assert_eq!((restored.code, restored.stderr.as_str()), (Some(0), ""));
    assert_eq!(deployment.recover(&["--restored", "tickets"]).await["changes"]["versions taken back"], 1);
    all.restart().await;
    expect_mirror(&deployment).await;
    assert_eq!(prices(&all, "1", 2).await, json!([10, 30]));
    deployment.assert_sound().await;
}
