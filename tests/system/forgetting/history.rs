//! Erasure of a record's past, which keeps its present value.

use serde_json::{Value, json};

use super::erasure::{MARKER, complete, marked_dumps, marked_events};
use super::expect_history;
use crate::harness::{Broker, Deployment, NO_REPAIR, REPLICATION, Store, lockstep, replica, run, ticket, until};

#[tokio::test]
async fn an_anonymised_row_keeps_its_value_and_loses_its_past() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let database = deployment.database("tickets");
    let table = "CREATE TABLE people (id text PRIMARY KEY, mail text)";
    database.execute(&format!("{table}; INSERT INTO people VALUES ('ada', '{MARKER}')")).await;
    let tables = "services.tickets.captures = [{ collection = 'tickets', table = 'public.people' }]
                  services.orders.mirrors = [{ collection = 'tickets', table = 'copies' }]";
    let all = deployment.start_with(&[], tables).await;
    expect_history(&all, &replica("ada"), "1").await;

    // The erasure follows at once, and must not keep the value from before this change.
    database.execute("UPDATE people SET mail = 'nobody'").await;
    let erase = ["records", "erase", "tickets", "ada", "--keep-current", "--wait", "60", "--url", &all.url];
    let erased = run(&mut lockstep(&erase)).await;
    assert_eq!(erased.code, Some(0), "{erased:?}");
    complete(&all).await;
    for path in [ticket("ada"), replica("ada")] {
        expect_history(&all, &path, "3h").await;
        assert_eq!(all.get(&path).await.expect(200)["value"]["mail"], "nobody");
    }
    assert_eq!(deployment.database("orders").texts("SELECT value->>'mail' FROM copies").await, ["nobody"]);
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    assert_eq!(marked_events(&Broker::of(&deployment).await).await.len(), 0);
    let feed = all.list("/v1/changes/orders").await;
    assert_eq!((feed.len(), &feed[0]["history_erased"], &feed[0]["erased"]), (1, &json!(true), &Value::Null));

    database.execute("UPDATE people SET mail = 'somebody'").await;
    expect_history(&all, &replica("ada"), "3h 4").await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_replica_that_is_blocked_and_misses_the_event_still_gets_the_kept_value() {
    let deployment = Deployment::new(Store::Sqlite, &format!("{REPLICATION}\n{NO_REPAIR}"));
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    let broker = Broker::of(&deployment).await;
    tickets.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    broker
        .send("lockstep.events.tickets", json!({"v": 1, "key": "ada", "version": 2, "mail": MARKER}).to_string())
        .await;
    expect_history(&orders, &replica("ada"), "1").await;
    until("the key is blocked", async || orders.list("/v1/dead-letters/orders").await.len() == 1).await;
    orders.stop().await;

    tickets.set_prices("ada", [5]).await;
    let erase = format!("{}/erase", ticket("ada"));
    tickets.post(&erase, json!({"keep": "all"})).await.expect(400);
    assert_eq!(tickets.post(&erase, json!({"keep": "current"})).await.expect(200)["version"], 3);
    tickets.reported("owns", &[r#""stream_scrubbed":true"#]).await;
    broker.stream.purge().await.unwrap();
    orders.restart().await;
    complete(&tickets).await;
    expect_history(&orders, &replica("ada"), "3hj").await;
    assert_eq!(orders.get(&replica("ada")).await.expect(200), tickets.get(&ticket("ada")).await.expect(200));
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    deployment.assert_sound().await;
}
