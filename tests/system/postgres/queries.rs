//! Statements that take too long, and ones that a constraint refuses.

use serde_json::json;

use super::OWNER;
use crate::harness::{Api, Database, Deployment, Store, ticket, until};
use crate::on_both_stores;

on_both_stores!(a_constraints_error_is_reported_and_not_taken_for_contention);

async fn a_constraints_error_is_reported_and_not_taken_for_contention(store: Store) {
    let deployment = Deployment::new(store, OWNER);
    let (tickets, database) = (deployment.start_all().await, deployment.database("tickets"));
    tickets.set_prices("first", [10]).await;
    database.execute("CREATE UNIQUE INDEX one_of_each ON records (value)").await;
    // What a restore of only some tables can leave behind.
    database.execute("UPDATE owner_journal SET key = 'orphan'").await;

    for (key, price, named) in [("second", 10, ["one_of_each", "records.value"]), ("orphan", 50, ["owner_"; 2])] {
        let reply = tickets.put(&ticket(key), json!({"price": price})).await;
        assert!(reply.status == 503 && named.iter().any(|name| reply.text.contains(name)), "{}", reply.text);
    }
    assert_eq!(tickets.set_prices("second", [11]).await, 1);
}

async fn expect_no_sleeper(database: &Database) {
    let sleeping =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    until("the server has given up too", async || database.number(sleeping).await == 0).await;
}

/// Reading a record's history takes an hour. The server must not be left at it.
pub(super) async fn expect_a_slow_read_to_be_cancelled(tickets: &Api, database: &Database) {
    tickets.set_prices("slow", [10]).await;
    until("the outbox is empty", async || database.number("SELECT count(*) FROM outbox").await == 0).await;
    database
        .execute(
            "ALTER TABLE owner_journal RENAME TO quick;
             CREATE VIEW owner_journal AS SELECT * FROM quick WHERE key <> 'slow' OR pg_sleep(3600) IS NULL",
        )
        .await;
    tickets.get(&format!("{}/history", ticket("slow"))).await.expect(503);
    expect_no_sleeper(database).await;
}

#[tokio::test]
async fn a_read_that_times_out_is_cancelled() {
    let deployment = Deployment::new(Store::Postgres, OWNER);
    expect_a_slow_read_to_be_cancelled(&*deployment.start_all().await, deployment.database("tickets")).await;
}

#[tokio::test]
async fn a_write_that_times_out_ends_and_frees_its_locks() {
    let deployment = Deployment::new(Store::Postgres, OWNER);
    let (tickets, database) = (deployment.start_all().await, deployment.database("tickets"));
    database.execute("ALTER TABLE records ADD CHECK (key <> 'slow' OR pg_sleep(3600) IS NULL)").await;
    tickets.put(&ticket("slow"), json!(1)).await.expect(503);
    expect_no_sleeper(database).await;
    assert_eq!(tickets.set_prices("quick", [10]).await, 1);
}
