//! `lockstep recover` for an owner and for a replica.

use serde_json::{Value, json};

use crate::harness::{Broker, Deployment, Instance, NO_REPAIR, REPLICATION, Store, texts, ticket, until};
use crate::on_both_stores;

on_both_stores!(
    a_restored_owner_gets_back_what_any_replica_has,
    an_empty_owner_gets_its_id_and_every_history_back,
    parked_versions_are_taken_back_up_to_a_gap,
    a_restored_replica_is_pinned_to_its_owner_and_catches_up,
);

const TWO_REPLICAS: &str = r#"
    services.tickets.owns = ["tickets"]
    services.orders.replicates = ["tickets"]
    services.search.replicates = ["tickets"]
"#;

async fn history(api: &Instance, path: &str, count: usize) -> Vec<(Value, Value)> {
    let history = api.history_of(path, count).await;
    history.iter().map(|step| (step["version"].clone(), step["value"].clone())).collect()
}

/// Recovers after a dry run that foretells it, and then once more, which must change nothing.
async fn recover(deployment: &Deployment, service: &str) -> Value {
    let mut foretold = deployment.recover(&["--restored", service, "--dry-run"]).await;
    let report = deployment.recover(&["--restored", service]).await;
    if let Some(purged) = report["changes"].get("events purged from streams") {
        foretold["changes"]["events purged from streams"] = purged.clone();
    }
    assert_eq!((&foretold["changes"], &foretold["left"]), (&report["changes"], &report["left"]));
    let recovered = deployment.database(service).dump().await;
    assert_eq!(deployment.recover(&["--restored", service]).await["changes"], json!({}));
    assert!(deployment.database(service).dump().await == recovered, "a second recovery has changed the database");
    report
}

async fn a_restored_owner_gets_back_what_any_replica_has(store: Store) {
    let deployment = Deployment::new(store, TWO_REPLICAS);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    let mut search = deployment.start("search").await;
    tickets.write_tickets(5, 1).await;
    tickets.stop().await;
    deployment.database("tickets").back_up().await;
    tickets.restart().await;
    let cursor = tickets.get("/v1/changes/tickets").await.expect(200)["next"].take();

    orders.stop().await;
    tickets.set_prices("k0", [2, 3]).await;
    tickets.delete(&ticket("k1")).await.expect(200);
    tickets.set_prices("new", [1]).await;
    let mut had = Vec::new();
    for (key, versions) in [("k0", 3), ("k1", 2), ("new", 1)] {
        had.push((key, history(&search, &format!("/v1/replicas/search/tickets/{key}"), versions).await));
    }
    search.stop().await;
    // Only the stream has this version.
    tickets.set_prices("k0", [99]).await;
    Broker::of(&deployment).await.published(10).await;
    tickets.stop().await;

    deployment.database("tickets").restore().await;
    let report = recover(&deployment, "tickets").await;
    assert_eq!((&report["changes"]["versions taken back"], &report["left"]), (&json!(5), &json!([])));
    let all = deployment.start_all().await;
    for (key, versions) in had {
        assert!(history(&all, &ticket(key), versions.len() + usize::from(key == "k0")).await.starts_with(&versions));
    }
    all.expect_prices("k0", [1, 2, 3, 99]).await;
    all.get(&format!("/v1/changes/tickets?after={}", cursor.as_str().unwrap())).await.expect(400);
    assert_eq!(all.set_prices("k0", [4]).await, 5);
    assert_eq!(history(&all, "/v1/replicas/search/tickets/k0", 5).await[4].1["price"], 4);
    deployment.assert_sound().await;
}

async fn an_empty_owner_gets_its_id_and_every_history_back(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut all = deployment.start_all().await;
    all.write_tickets(40, 3).await;
    all.expect_tickets(40, 3).await;
    all.stop().await;

    deployment.database("tickets").erase().await;
    let changes = recover(&deployment, "tickets").await["changes"].take();
    assert_eq!((&changes["versions taken back"], &changes["database ids taken back"]), (&json!(120), &json!(1)));
    all.restart().await;
    all.set_prices("k39", [4]).await;
    all.expect_prices("k39", 1..=4).await;
    deployment.assert_sound().await;
}

async fn parked_versions_are_taken_back_up_to_a_gap(store: Store) {
    let mut deployment = Deployment::new(store, TWO_REPLICAS);
    deployment.configure(NO_REPAIR);
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("CZQ", 1..=4).await;
    tickets.set_prices("gap", 1..=2).await;
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(6).await;
    tickets.stop().await;
    // `search` has version 1 of CZQ. `orders` has parked its versions 2 and 4, and version 2 of `gap`.
    for (service, delivered, last) in [("search", &[0][..], "CZQ"), ("orders", &[1, 3, 5], "gap")] {
        for &position in delivered {
            broker.publish(&events[position]).await;
        }
        let mut replica = deployment.start(service).await;
        let stored = format!("SELECT count(*) FROM replica_journal WHERE key = '{last}'");
        until("the events are stored", async || deployment.database(service).number(&stored).await == 1).await;
        replica.stop().await;
        broker.stream.purge().await.unwrap();
    }

    deployment.database("tickets").erase().await;
    let report = recover(&deployment, "tickets").await;
    assert_eq!(
        (&report["changes"]["versions taken back"], &report["changes"]["parked versions dropped"]),
        (&json!(2), &json!(2))
    );
    assert_eq!(texts(report["left"].as_array().unwrap(), "subject"), ["CZQ", "gap"]);
    deployment.assert_sound().await;
    let all = deployment.start_all().await;
    all.set_prices("CZQ", [30, 40]).await;
    all.expect_prices("CZQ", [1, 2, 30, 40]).await;
    deployment.assert_sound().await;
}

async fn a_restored_replica_is_pinned_to_its_owner_and_catches_up(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut all = deployment.start_all().await;
    all.set_prices("CZQ", [10]).await;
    all.expect_prices("CZQ", [10]).await;
    all.stop().await;
    deployment.database("orders").back_up().await;
    all.restart().await;
    all.set_prices("CZQ", [50]).await;
    all.expect_prices("CZQ", [10, 50]).await;

    for is_empty in [false, true] {
        all.stop().await;
        let database = deployment.database("orders");
        if is_empty {
            database.erase().await
        } else {
            database.restore().await
        }
        let pinned = recover(&deployment, "orders").await["changes"].take();
        assert_eq!(pinned, if is_empty { json!({"owners pinned": 1}) } else { json!({}) });
        all.restart().await;
        all.expect_prices("CZQ", [10, 50]).await;
        deployment.assert_sound().await;
    }
}
