//! What a release stored opens whole. `tests/stored/N/` has the rows that services wrote under schema version N.

use std::fs;

use inlockstep_protocol::replication::Fingerprint;
use serde_json::json;

use crate::harness::*;
use crate::on_both_stores;

on_both_stores!(
    schema_1_opens_whole_and_its_unfinished_work_goes_on,
    stores_that_are_still_in_schema_1_can_be_audited_and_recovered_from,
);

const SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/sqlite/migrations/1.sql");
const POSTGRES_SCHEMA_1: &str = include_str!("../../impl/runtime/src/store/postgres/migrations/1.sql");
const IDENTITY: &str = "CREATE TABLE lockstep (
    schema_version BIGINT NOT NULL, database_id TEXT NOT NULL, service TEXT NOT NULL, probes BIGINT NOT NULL DEFAULT 0
);";

#[test]
fn a_released_migration_is_never_edited() {
    assert_eq!(Fingerprint::of(SCHEMA_1.as_bytes()), Fingerprint(7039694255963657136));
    assert_eq!(words(POSTGRES_SCHEMA_1), words(&as_released_for_postgres(SCHEMA_1)));
}

/// The first release made PostgreSQL's tables from SQLite's text.
fn as_released_for_postgres(script: &str) -> String {
    script
        .replace("INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
        .replace(" TEXT", " TEXT COLLATE \"C\"")
        .replace(" BLOB", " BYTEA")
        .replace(" WITHOUT ROWID", "")
}

fn words(script: &str) -> Vec<&str> {
    script.lines().filter(|line| !line.starts_with("--")).flat_map(str::split_whitespace).collect()
}

async fn load_schema_1(database: &Database, service: &str) {
    let rows = fs::read_to_string(format!("{}/tests/stored/1/{service}.sql", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let mut script = format!("{IDENTITY}{SCHEMA_1}{rows}");
    if matches!(database, Database::Postgres(_)) {
        script = as_released_for_postgres(&script).replace(",X'", r",'\x");
    }
    database.execute(&script).await;
}

async fn in_schema_1(store: Store) -> Deployment {
    let mut deployment = Deployment::example(store);
    deployment.configure(FOLLOWER);
    for service in ["tickets", "orders", "store", "delivery"] {
        load_schema_1(deployment.database(service), service).await;
    }
    deployment
}

async fn schema_1_opens_whole_and_its_unfinished_work_goes_on(store: Store) {
    let deployment = in_schema_1(store).await;
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut all = deployment.start_all().await;

    // Version 3 was still in the outbox, version 2 of the followed key was parked, and one order was held.
    all.expect_prices("CZQ", [10, 50, 100]).await;
    broker.send("ticket:updated", r#"{"id": "CZQ", "version": 1}"#).await;
    assert_eq!(versions(&all.history_of("/v1/replicas/orders/legacy/CZQ", 3).await), [0, 1, 2]);
    assert_eq!(all.order_in("waiting", "aborted").await["reason"]["code"], "expired");

    assert_eq!(all.history_of(&replica("été"), 2).await[1]["deleted"], true);
    assert_eq!(texts(&all.list("/v1/dead-letters/orders").await, "payload"), ["not JSON"]);
    let paid = all.order_in("paid", "committed").await;
    assert_eq!([&paid["metadata"], &paid["lines"][0]["units"]], [&json!({"table": 7}), &json!(["p2"])]);
    assert_eq!(paid["lines"][0]["quote"]["value"], json!({"price": 50}));
    for (order, reason) in [("greedy", "sold-out"), ("early", "cancelled")] {
        assert_eq!(all.order_in(order, "aborted").await["reason"]["code"], reason);
    }
    for (order, outcomes) in [("paid", ["held", "assigned"]), ("waiting", ["held", "released"])] {
        assert_eq!(texts(&all.list(&format!("/v1/holds/store/{order}/history")).await, "outcome"), outcomes);
    }
    assert_eq!([all.counts(BURGERS).await, all.counts(AGENTS).await], [[2, 0, 1], [2, 0, 0]]);

    assert_eq!(all.set_prices("CZQ", [200]).await, 4);
    all.place("new", meal()).await;
    all.order_in("new", "committed").await;
    all.stop().await;
    deployment.assert_sound().await;
}

/// These commands only read the other stores, so they cannot migrate them.
async fn stores_that_are_still_in_schema_1_can_be_audited_and_recovered_from(store: Store) {
    in_schema_1(store).await.assert_sound().await;
    for service in ["tickets", "orders", "store"] {
        let deployment = in_schema_1(store).await;
        deployment.database(service).erase().await;
        deployment.recover(&["--restored", service]).await;
        let all = deployment.start_all().await;
        assert_eq!(all.order_in("paid", "committed").await["lines"][0]["units"], json!(["p2"]), "{service}");
        assert_eq!(all.counts(BURGERS).await[2], 1, "{service}");
        assert_eq!(all.history_of(&ticket("CZQ"), 2).await[1]["value"], json!({"price": 50}), "{service}");
    }
}
