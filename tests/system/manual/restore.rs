//! What docs/operating.md tells an operator to do after a restore, done.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Database, Deployment, Finished, Instance, REPLICATION, RESERVATION, Store, lockstep, run, until};

/// With the manual's own command, while the service runs.
async fn back_up(database: &Database) {
    let Database::Sqlite(path) = database else { unreachable!() };
    let backup = format!(".backup {}", path.with_extension("backup").display());
    let finished = run(Command::new("sqlite3").arg(path).args([".timeout 60000", &backup])).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

async fn restore(database: &Database, service: &mut Instance) {
    service.kill();
    database.restore().await;
    service.restart().await;
}

async fn audit(deployment: &Deployment) -> Finished {
    run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await
}

async fn assert_sound(deployment: &Deployment) {
    let finished = audit(deployment).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

async fn write(tickets: &Instance, orders: &Instance, price: &Value) -> Value {
    let version = tickets.put("/v1/records/tickets/CZQ", price.clone()).await.json["version"].take();
    let copy = orders.get(&format!("/v1/replicas/orders/tickets/CZQ?min_version={version}&wait=60")).await.expect(200);
    copy["value"].clone()
}

fn meal(confirm: &str) -> Value {
    let lines = json!([{"participant": "store", "pool": "packets"}, {"participant": "delivery", "pool": "agents"}]);
    json!({"lines": lines, "confirm": confirm})
}

async fn stock(store: &Instance, delivery: &Instance) {
    store.post("/v1/stock/store/packets", json!({"units": ["p1", "p2"]})).await.expect(200);
    delivery.post("/v1/stock/delivery/agents", json!({"units": ["a1", "a2"]})).await.expect(200);
}

#[tokio::test]
async fn a_restored_replica_catches_up_and_a_restored_owner_is_mended_from_it() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    write(&tickets, &orders, &json!(10)).await;
    back_up(deployment.database("tickets")).await;
    back_up(deployment.database("orders")).await;
    write(&tickets, &orders, &json!(50)).await;
    write(&tickets, &orders, &json!(100)).await;

    restore(deployment.database("orders"), &mut orders).await;
    orders.get("/v1/replicas/orders/tickets/CZQ?min_version=3&wait=60").await.expect(200);

    restore(deployment.database("tickets"), &mut tickets).await;
    assert_eq!(audit(&deployment).await.code, Some(1));
    for lost in &orders.list("/v1/replicas/orders/tickets/CZQ/history").await[1..] {
        write(&tickets, &orders, &lost["value"]).await;
    }
    assert_eq!(write(&tickets, &orders, &json!(7)).await, 7);
    assert_sound(&deployment).await;
}

#[tokio::test]
async fn a_half_finished_commit_that_the_coordinator_forgot_is_finished_by_placing_it_again() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (mut orders, store) = (deployment.start("orders").await, deployment.start("store").await);
    let mut delivery = deployment.start("delivery").await;
    stock(&store, &delivery).await;
    back_up(deployment.database("orders")).await;
    let first = orders.put("/v1/orders/1?wait=60", meal("manual")).await.expect(200);
    delivery.kill();
    orders.post("/v1/orders/1/confirm?wait=0", Value::Null).await.expect(202);
    until("store has assigned", async || store.get("/v1/holds/store/1").await.json["state"] == "assigned").await;

    restore(deployment.database("orders"), &mut orders).await;
    delivery.restart().await;
    let again = orders.put("/v1/orders/1?wait=60", meal("auto")).await.expect(200);
    assert_eq!((&again["state"], &again["lines"]), (&json!("committed"), &first["lines"]));
    assert_sound(&deployment).await;
}

#[tokio::test]
async fn units_that_a_restored_participant_forgot_are_retired_and_not_sold_again() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (orders, mut store) = (deployment.start("orders").await, deployment.start("store").await);
    let delivery = deployment.start("delivery").await;
    stock(&store, &delivery).await;
    back_up(deployment.database("store")).await;
    orders.put("/v1/orders/forgotten?wait=60", meal("auto")).await.expect(200);

    restore(deployment.database("store"), &mut store).await;
    let findings = audit(&deployment).await;
    assert!(findings.code == Some(1) && findings.stdout.contains("forgotten"), "{findings:?}");
    let unit = orders.get("/v1/orders/forgotten").await.expect(200)["lines"][0]["units"][0].take();
    store.delete(&format!("/v1/stock/store/packets/units/{}", unit.as_str().unwrap())).await.expect(200);
    let next = orders.put("/v1/orders/next?wait=60", meal("auto")).await.expect(200);
    assert_eq!((unit, &next["lines"][0]["units"]), (json!("p1"), &json!(["p2"])));
}
