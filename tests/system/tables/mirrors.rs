//! Mirrors, on both stores.

use serde_json::{Value, json};

use super::swept;
use crate::harness::{Api, Database, Deployment, REPLICATION, Store, eventually, replica, ticket};
use crate::on_both_stores;

const MIRROR: &str = "services.orders.mirrors = [{ collection = 'tickets', table = 'Ticket copies' }]";
const TABLE: &str = r#""Ticket copies""#;

on_both_stores!(
    a_mirror_that_is_added_later_fills_and_then_changes_in_the_replicas_commits,
    a_constraint_keeps_out_only_its_rows_and_only_while_it_is_there,
    a_dropped_table_is_reported_and_stops_no_replica,
    the_audit_finds_each_kind_of_edit_to_a_mirror_and_a_sweep_mends_it,
    typed_columns_follow_their_members,
    a_copy_that_starts_again_takes_its_mirror_along,
);

fn mirrored(store: Store) -> (Deployment, Database) {
    let deployment = Deployment::new(store, &format!("{REPLICATION}\n{MIRROR}"));
    let database = deployment.database("orders").clone();
    (deployment, database)
}

async fn rows(database: &Database) -> Vec<String> {
    database
        .texts(&format!("SELECT key || ' v' || version || ' ' || (value ->> 'price') FROM {TABLE} ORDER BY key"))
        .await
}

async fn expect_rows(database: &Database, expected: &[&str]) {
    eventually(&format!("the mirror has {expected:?}"), async || {
        let found = rows(database).await;
        if found == expected { Ok(()) } else { Err(format!("{found:?}")) }
    })
    .await;
}

async fn is_current(orders: &Api) {
    orders.reported("mirrors", &[r#""filling":false"#, r#""behind":0"#, r#""refused":0"#]).await;
}

async fn a_mirror_that_is_added_later_fills_and_then_changes_in_the_replicas_commits(store: Store) {
    let mut deployment = Deployment::new(store, REPLICATION);
    let mut all = deployment.start_all().await;
    let items: Vec<Value> = (0..1000).map(|n| json!({"key": format!("k{n}"), "value": {"price": n}})).collect();
    all.post("/v1/records/tickets", json!({"items": items})).await.expect(200);
    all.delete(&ticket("k0")).await.expect(200);
    let database = deployment.database("orders").clone();
    database.expect_number("SELECT count(*) FROM replica_journal WHERE through IS NOT NULL", 1001).await;
    all.stop().await;

    deployment.configure(MIRROR);
    let all = deployment.start_all().await;
    is_current(&all).await;
    let count = format!("SELECT count(*) FROM {TABLE}");
    assert_eq!(database.number(&count).await, 999);
    for price in 1..=5 {
        let version = all.set_prices("a", [price]).await;
        all.get(&format!("{}?min_version={version}&wait=60", replica("a"))).await.expect(200);
        assert_eq!(rows(&database).await[0], format!("a v{version} {price}"));
    }
    all.delete(&ticket("a")).await.expect(200);
    all.history_of(&replica("a"), 6).await;
    assert_eq!(database.number(&count).await, 999);
    deployment.assert_sound().await;
}

async fn a_constraint_keeps_out_only_its_rows_and_only_while_it_is_there(store: Store) {
    let (deployment, database) = mirrored(store);
    let all = deployment.start_all().await;
    database.execute(&format!("CREATE UNIQUE INDEX one_price ON {TABLE} ((value ->> 'price'))")).await;
    all.set_prices("a", [10]).await;
    expect_rows(&database, &["a v1 10"]).await;
    let items = [("b", 20), ("c", 10), ("d", 30)].map(|(key, price)| json!({"key": key, "value": {"price": price}}));
    all.post("/v1/records/tickets", json!({"items": items})).await.expect(200);
    all.reported("mirrors", &[r#""refused":1"#, r#""key":"c""#, "one_price"]).await;
    expect_rows(&database, &["a v1 10", "b v1 20", "d v1 30"]).await;
    all.expect_prices("c", [10]).await;
    all.warning("refuses some records").await;
    deployment.assert_sound().await;

    database.execute("DROP INDEX one_price").await;
    expect_rows(&database, &["a v1 10", "b v1 20", "c v1 10", "d v1 30"]).await;
    is_current(&all).await;
}

async fn a_dropped_table_is_reported_and_stops_no_replica(store: Store) {
    let (deployment, database) = mirrored(store);
    let mut all = deployment.start_all().await;
    all.set_prices("a", [10]).await;
    expect_rows(&database, &["a v1 10"]).await;
    database.execute(&format!("DROP TABLE {TABLE}")).await;
    all.set_prices("b", [20]).await;
    all.expect_prices("b", [20]).await;
    all.stall("write the mirror", "its table is gone").await;
    assert_eq!(deployment.findings().await, ["matches-replica: the table of the mirror Ticket copies is gone"]);

    database.execute(&format!("CREATE TABLE {TABLE} (key text PRIMARY KEY, version bigint)")).await;
    all.stall("write the mirror", "value").await;
    database.execute(&format!("DROP TABLE {TABLE}")).await;
    all.restart().await;
    expect_rows(&database, &["a v1 10", "b v1 20"]).await;
    all.no_stalls().await;
}

async fn the_audit_finds_each_kind_of_edit_to_a_mirror_and_a_sweep_mends_it(store: Store) {
    let (deployment, database) = mirrored(store);
    let mut all = deployment.start_all().await;
    all.write_tickets(4, 1).await;
    expect_rows(&database, &["k0 v1 1", "k1 v1 1", "k2 v1 1", "k3 v1 1"]).await;
    is_current(&all).await;
    all.stop().await;
    let edits = format!(
        "DELETE FROM {TABLE} WHERE key = 'k0'; UPDATE {TABLE} SET version = 2 WHERE key = 'k1';
         UPDATE {TABLE} SET value = '2' WHERE key = 'k2'; INSERT INTO {TABLE} VALUES ('k9', 1, '1')"
    );
    database.execute(&edits).await;
    let faults = [
        "has no row for k0",
        "has another version than the replica for k1",
        "has another value than the replica for k2",
        "has a row, and the replica no record, for k9",
    ];
    assert_eq!(deployment.findings().await, faults.map(|it| format!("matches-replica: the mirror Ticket copies {it}")));

    all.restart().await;
    all.reported("mirrors", &[r#""mended":4"#]).await;
    all.warning("has mended rows of the mirror").await;
    database.execute(&format!("UPDATE {TABLE} SET version = 9")).await;
    expect_rows(&database, &["k0 v1 1", "k1 v1 1", "k2 v1 1", "k3 v1 1"]).await;
    let mended = r#"lockstep_mirror_mended{service="orders",collection="tickets",table="Ticket copies"} 8"#;
    assert!(all.get("/metrics").await.text.contains(mended));
    deployment.assert_sound().await;
}

async fn typed_columns_follow_their_members(store: Store) {
    let (mut deployment, database) = mirrored(store);
    let mut all = deployment.start_all().await;
    all.put(&ticket("a"), json!({"price": 10.5, "it's": "x"})).await.expect(201);
    expect_rows(&database, &["a v1 10.5"]).await;
    all.stop().await;

    deployment.configure(&MIRROR.replace(" }]", r#", columns = { price = "numeric(10, 1)", "it's" = "text" } }]"#));
    let all = deployment.start_all().await;
    is_current(&all).await;
    all.put(&ticket("b"), json!({"price": 2.5, "it's": null})).await.expect(201);
    let typed = format!(
        r#"SELECT count(*) FROM {TABLE} WHERE price * 2 = 21 AND "it's" = 'x' OR price < 3 AND "it's" IS NULL"#
    );
    database.expect_number(&typed, 2).await;
    swept(&all, "mirrors").await;
    assert!(!all.log().contains("have no member") && !all.log().contains("has mended"), "{}", all.log());

    database.execute(&format!("UPDATE {TABLE} SET price = 7")).await;
    database.expect_number(&typed, 2).await;
    all.put(&ticket("c"), json!("no object")).await.expect(201);
    all.warning("have no member `price`").await;
    database.expect_number(&format!("SELECT count(*) FROM {TABLE} WHERE price IS NULL"), 1).await;
    deployment.assert_sound().await;
}

async fn a_copy_that_starts_again_takes_its_mirror_along(store: Store) {
    let (deployment, database) = mirrored(store);
    let mut all = deployment.start_all().await;
    all.set_prices("a", [10]).await;
    all.set_prices("b", [20]).await;
    expect_rows(&database, &["a v1 10", "b v1 20"]).await;
    all.stop().await;

    deployment.database("tickets").erase().await;
    deployment.recover(&["--replace", "tickets"]).await;
    all.restart().await;
    all.set_prices("a", [30]).await;
    expect_rows(&database, &["a v1 30"]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn values_that_jsonb_refuses_and_a_locked_table_stop_nothing() {
    let (deployment, database) = mirrored(Store::Postgres);
    let all = deployment.start_all().await;
    for (key, value) in [("nul", r#""\u0000""#), ("vast", "1e999999")] {
        let request = all.request(reqwest::Method::PUT, &ticket(key)).body(value);
        assert_eq!(request.send().await.unwrap().status(), 201);
    }
    all.set_prices("a", [10]).await;
    all.reported("mirrors", &[r#""refused":2"#, "Unicode", "overflows"]).await;
    expect_rows(&database, &["a v1 10"]).await;
    deployment.assert_sound().await;

    let migration = database.postgres().await;
    migration.batch_execute(&format!("BEGIN; LOCK TABLE {TABLE} IN SHARE MODE")).await.unwrap();
    all.set_prices("nul", [20]).await;
    all.delete(&ticket("vast")).await.expect(200);
    all.get(&format!("{}?min_version=2&wait=60", replica("vast"))).await.expect(404);
    all.stall("write the mirror", "lock timeout").await;
    migration.batch_execute(&format!("TRUNCATE {TABLE}; COMMIT")).await.unwrap();
    expect_rows(&database, &["a v1 10", "nul v2 20"]).await;
    is_current(&all).await;
}
