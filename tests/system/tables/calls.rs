//! `lockstep.put` and `lockstep.remove`.

use serde_json::json;

use super::{TICKETS, expect_records, shop};
use crate::harness::{texts, versions};

#[tokio::test]
async fn a_call_writes_if_and_only_if_its_transaction_commits() {
    let (deployment, database) = shop(TICKETS).await;
    let mut all = deployment.start_all().await;
    all.kill();
    database.execute(r#"BEGIN; SELECT lockstep.put('notes', 'n0', '{"text": "no"}'); ROLLBACK"#).await;
    database.execute(r#"SELECT lockstep.put('notes', 'n1', '{"text": "hi"}'), lockstep.put('notes', 'n2', '2')"#).await;
    database.execute("SELECT lockstep.remove('notes', 'n2'), lockstep.remove('notes', 'never')").await;
    all.restart().await;
    expect_records(&all, "notes", json!({"n1": {"text": "hi"}})).await;
    assert_eq!(all.put("/v1/records/notes/n2", json!(3)).await.expect(201)["version"], 3);
    assert_eq!(versions(&all.list("/v1/records/notes").await), [1, 3]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_bad_call_fails_no_transaction_and_is_not_lost() {
    let (mut deployment, database) = shop(TICKETS).await;
    let mut all = deployment.start("tickets").await;
    let calls =
        "SELECT lockstep.put('tickets', '1', '1'), lockstep.put('notes', NULL, '1'), lockstep.put('notes', 'n', NULL),
                     lockstep.remove('notes', ''), lockstep.put('memos', 'm', '1'), lockstep.put(NULL, NULL, NULL)";
    database.execute(calls).await;
    database.expect_number("SELECT count(*) FROM lockstep.dead_letters", 4).await;
    let reasons = texts(&all.list("/v1/dead-letters/tickets").await, "reason").join("\n");
    for cause in ["captured from a table", "the key is NULL", "the value is NULL", "1 to 256 bytes"] {
        assert!(reasons.contains(cause), "{reasons}");
    }
    database.execute("DELETE FROM lockstep.capture_queue WHERE collection = ''").await;
    all.warning("memos").await;

    all.stop().await;
    deployment.configure("services.tickets.owns = ['tickets', 'notes', 'memos']");
    expect_records(&*deployment.start("tickets").await, "memos", json!({"m": 1})).await;
}

#[tokio::test]
async fn calls_take_effect_in_the_order_of_their_commits() {
    let (deployment, database) = shop(&format!("{TICKETS}; CREATE TABLE prices AS SELECT 0 AS price")).await;
    let mut all = deployment.start("tickets").await;
    all.kill();
    let (first, second) = (database.postgres().await, database.postgres().await);
    for (client, price) in [(&first, 1), (&second, 2)] {
        let calls = format!("SELECT lockstep.remove('notes', 'n'); SELECT lockstep.put('notes', 'n', '{price}')");
        client.batch_execute(&format!("BEGIN; {calls}")).await.unwrap();
    }
    second.batch_execute("UPDATE prices SET price = 2; COMMIT").await.unwrap();
    first.batch_execute("UPDATE prices SET price = 1; COMMIT").await.unwrap();
    all.restart().await;
    let history = all.history_of("/v1/records/notes/n", 3).await;
    assert_eq!(history.iter().map(|step| step["value"].as_i64()).collect::<Vec<_>>(), [Some(2), None, Some(1)]);
}

#[tokio::test]
async fn a_restored_store_keeps_its_grants() {
    let (deployment, database) = shop(&format!("{TICKETS}; CREATE ROLE \"the app\"")).await;
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    let grants = r#"GRANT USAGE ON SCHEMA lockstep TO "the app"; GRANT EXECUTE ON FUNCTION lockstep.put TO "the app";
                    GRANT EXECUTE ON FUNCTION lockstep.capture_tickets TO "the app";
                    GRANT SELECT ON lockstep.records TO "the app""#;
    database.execute(grants).await;
    all.stop().await;
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    deployment.restore("tickets", &backup).await;
    database.execute(TICKETS).await;

    all.restart().await;
    database.execute(r#"SET ROLE "the app"; SELECT lockstep.put('notes', 'n', '1'); TABLE lockstep.records"#).await;
    expect_records(&all, "notes", json!({"n": 1})).await;
    let may_remove = "SELECT has_function_privilege('the app', 'lockstep.remove(text, text)', 'EXECUTE')::int::bigint";
    assert_eq!(database.number(may_remove).await, 0);
    assert_eq!(database.number(&may_remove.replace("remove(text, text)", "capture_tickets()")).await, 1);
}

#[tokio::test]
async fn a_call_that_a_backup_has_queued_undoes_no_later_erasure() {
    let (mut deployment, database) = shop(TICKETS).await;
    deployment.configure("services.orders.replicates = ['tickets', 'notes']");
    let (mut all, backup) = (deployment.start_all().await, deployment.folder().join("backup"));
    all.stop().await;
    database.execute("SELECT lockstep.put('notes', 'gone', '1'), lockstep.put('notes', 'kept', '2')").await;
    assert_eq!(deployment.back_up(&backup).await.code, Some(0));
    all.restart().await;
    assert_eq!(all.post("/v1/records/notes/gone/erase?wait=60", json!({})).await.expect(200)["complete"], true);
    all.stop().await;

    deployment.restore("tickets", &backup).await;
    database.execute(TICKETS).await;
    deployment.recover(&["--restored", "tickets"]).await;
    all.restart().await;
    database.expect_number("SELECT count(*) FROM lockstep.capture_queue", 0).await;
    expect_records(&all, "notes", json!({"kept": 2})).await;
}
