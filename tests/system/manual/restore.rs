//! What docs/operating.md tells an operator to do after a restore, done.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Database, Deployment, Finished, Instance, REPLICATION, Store, lockstep, run};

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

    tickets.stop().await;
    orders.stop().await;
    deployment.database("tickets").restore().await;
    assert_eq!(audit(&deployment).await.code, Some(1));
    deployment.recover(&["--restored", "tickets"]).await;
    tickets.restart().await;
    orders.restart().await;
    assert_eq!(write(&tickets, &orders, &json!(7)).await, 7);
    assert_sound(&deployment).await;
}
