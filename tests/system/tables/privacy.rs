//! What must not leave a table, and who may not write to its collection.

use serde_json::json;

use super::{TICKETS, capture, expect_mirror, expect_records, prices, shop, shop_without_sweeps, snapshot_is_done};

const ONE_ROW: &str = "INSERT INTO tickets VALUES (1, 'a', 10)";

#[tokio::test]
async fn a_later_column_is_named_and_not_captured_until_the_configuration_takes_it() {
    let (mut deployment, table) = shop(&format!("{TICKETS}; {ONE_ROW}")).await;
    let mut all = deployment.start("tickets").await;
    snapshot_is_done(&all).await;
    table.execute("ALTER TABLE tickets ADD salary integer DEFAULT 987654; UPDATE tickets SET price = 20").await;
    all.warning("not captured: `salary`").await;
    all.restart().await;
    all.warning("not captured: `salary`").await;
    table.execute("ALTER TABLE tickets DROP title; UPDATE tickets SET price = 30").await;
    expect_records(&all, "tickets", json!({"1": {"id": 1, "price": 30}})).await;
    all.no_stalls().await;
    assert_eq!(table.number("SELECT count(*) FROM lockstep.owner_journal WHERE value LIKE '%987654%'").await, 0);

    for (columns, value) in
        [("['price']", json!({"price": 30})), ("'all'", json!({"id": 1, "price": 30, "salary": 987_654}))]
    {
        all.stop().await;
        deployment.configure(&capture(&format!("table = 'tickets', columns = {columns}")));
        all = deployment.start("tickets").await;
        expect_records(&all, "tickets", json!({"1": value})).await;
        assert!(!all.get("/v1/status").await.text.contains("not captured"));
    }
}

#[tokio::test]
async fn no_function_is_open_to_everyone_and_a_trigger_serves_only_its_own_table() {
    let (deployment, table) = shop_without_sweeps(&format!(
        "CREATE ROLE stranger; CREATE ROLE keeper; GRANT CREATE ON SCHEMA public TO keeper;
         SET ROLE keeper; {TICKETS} PARTITION BY RANGE (id);
         CREATE TABLE low PARTITION OF tickets FOR VALUES FROM (0) TO (10); {ONE_ROW}"
    ))
    .await;
    let all = deployment.start("tickets").await;
    snapshot_is_done(&all).await;
    let open = "SELECT proname::text FROM pg_proc
                WHERE pronamespace = 'lockstep'::regnamespace AND has_function_privilege('public', oid, 'EXECUTE')";
    assert_eq!(table.texts(open).await, [""; 0]);

    let attach = "SET ROLE stranger; CREATE TEMPORARY TABLE own (id integer, title text, price integer);
        CREATE TRIGGER a AFTER INSERT ON own FOR EACH ROW EXECUTE FUNCTION lockstep.capture_tickets();
        CREATE TRIGGER b BEFORE TRUNCATE ON own EXECUTE FUNCTION lockstep.capture_tickets();
        INSERT INTO own VALUES (1, 'a', 99); TRUNCATE own";
    table.execute("GRANT USAGE ON SCHEMA lockstep TO stranger").await;
    let error = table.postgres().await.batch_execute(attach).await.unwrap_err();
    assert!(error.as_db_error().unwrap().message().contains("permission denied for function"), "{error:?}");
    table.execute(&format!("GRANT EXECUTE ON FUNCTION lockstep.capture_tickets TO stranger; {attach}")).await;
    assert_eq!(table.number("SELECT count(*) FROM lockstep.capture_queue_seq_seq WHERE is_called").await, 0);

    table
        .execute(
            "SET ROLE keeper; CREATE TABLE rest PARTITION OF tickets DEFAULT; INSERT INTO tickets VALUES (11, 'b', 20)",
        )
        .await;
    assert_eq!([prices(&all, "11", 1).await, prices(&all, "1", 1).await], [json!([20]), json!([10])]);
}

#[tokio::test]
async fn a_value_that_a_mirror_refuses_is_in_neither_the_log_nor_the_status() {
    let (mut deployment, table) =
        shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, '+1 555 0199', 10), (2, '7', 20)")).await;
    deployment.configure(
        "services.orders.mirrors = [{ collection = 'tickets', table = 'public.ticket_copies', columns = { title = 'integer' } }]",
    );
    let mut all = deployment.instance(&[], "");
    all.command.env("LOCKSTEP_LOG", "debug");
    all.restart().await;
    all.reported("mirrors", &[r#""refused":1"#, "invalid input syntax for type integer"]).await;
    table.execute("INSERT INTO tickets VALUES (3, '+1 555 0199', 30)").await;
    all.reported("mirrors", &[r#""refused":2"#]).await;
    assert_eq!(deployment.database("orders").number("SELECT sum(title) FROM ticket_copies").await, 7);
    all.logged("a mirror refuses a record").await;
    assert!(!all.log().contains("555 0199") && !all.get("/v1/status").await.text.contains("555 0199"));
}

#[tokio::test]
async fn an_erasure_takes_a_typed_columns_statistics_along() {
    let (mut deployment, table) =
        shop(&format!("{TICKETS}; INSERT INTO tickets VALUES (1, 'Ada', 10), (2, 'Bo', 20)")).await;
    deployment.configure(
        "services.orders.mirrors = [{ collection = 'tickets', table = 'public.ticket_copies', columns = { title = 'text' } }]",
    );
    let (all, mirror) = (deployment.start_all().await, deployment.database("orders"));
    expect_mirror(&deployment).await;
    mirror.execute("ANALYZE ticket_copies").await;
    let marked =
        "SELECT count(*) FROM pg_stats WHERE tablename = 'ticket_copies' AND histogram_bounds::text LIKE '%Ada%'";
    assert_eq!(mirror.number(marked).await, 2);
    table.execute("DELETE FROM tickets WHERE id = 1").await;
    assert_eq!(all.post("/v1/records/tickets/1/erase?wait=60", json!({})).await.json["complete"], true);
    assert_eq!(mirror.number(marked).await, 0);
}

#[tokio::test]
async fn an_erasure_keeps_neither_a_value_that_the_trigger_has_not_seen_go_nor_a_dead_letter() {
    let (deployment, table) = shop_without_sweeps(&format!("{TICKETS}; {ONE_ROW}")).await;
    let all = deployment.start("tickets").await;
    snapshot_is_done(&all).await;
    let unseen = "ALTER TABLE tickets DISABLE TRIGGER lockstep_tickets_rows; UPDATE tickets SET title = NULL;
                  ALTER TABLE tickets ENABLE ALWAYS TRIGGER lockstep_tickets_rows";
    table.execute(unseen).await;
    all.post("/v1/records/tickets/1/erase?wait=0", json!({"keep": "current"})).await.expect(200);
    assert!(!all.get("/v1/records/tickets/1/history").await.text.contains(r#""title":"a""#));

    table.execute("SELECT lockstep.put('notes', 'n', to_jsonb(repeat('x', 300000)))").await;
    table.expect_number("SELECT count(*) FROM lockstep.dead_letters", 1).await;
    assert_eq!(all.post("/v1/records/notes/n/erase", json!({})).await.expect(200)["complete"], true);
    assert_eq!(table.number("SELECT count(*) FROM lockstep.dead_letters").await, 0);
}
