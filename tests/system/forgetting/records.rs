//! Records that lose their old versions.

use serde_json::json;

use super::{expect_history, retain};
use crate::harness::{Broker, Deployment, FOLLOWER, REPLICATION, Store, replica, ticket};
use crate::on_both_stores;

on_both_stores!(
    replicas_that_lack_what_the_owner_has_pruned_jump_to_its_records,
    a_replica_keeps_each_keys_newest_version_and_what_is_parked,
    an_unsent_version_stays,
);

async fn replicas_that_lack_what_the_owner_has_pruned_jump_to_its_records(store: Store) {
    let mut deployment = Deployment::new(store, &format!("{REPLICATION}\n{}", retain(&["tickets"])));
    deployment.configure("services.orders.mirrors = [{ collection = 'tickets', table = 'copies' }]");
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    for key in ["changed", "deleted", "still"] {
        tickets.set_prices(key, [1]).await;
        orders.expect_prices(key, [1]).await;
    }
    orders.stop().await;
    tickets.set_prices("changed", [2, 3, 4]).await;
    tickets.set_prices("deleted", [2]).await;
    tickets.set_prices("brief", [1]).await;
    tickets.delete(&ticket("deleted")).await.expect(200);
    tickets.delete(&ticket("brief")).await.expect(200);
    for (key, history) in [("changed", "4"), ("deleted", "3d"), ("brief", "2d"), ("still", "1")] {
        expect_history(&tickets, &ticket(key), history).await;
    }
    deployment.nats().wipe().unwrap();
    deployment.nats().restart().unwrap();

    orders.restart().await;
    for (key, history) in [("changed", "1 4j"), ("deleted", "1 3dj"), ("brief", "2dj"), ("still", "1")] {
        expect_history(&orders, &replica(key), history).await;
    }
    let feed = orders.list("/v1/changes/orders").await;
    assert_eq!(feed.iter().filter(|change| change["jumped"] == true).count(), 3, "{feed:?}");
    deployment.database("orders").expect_number("SELECT count(*) FROM copies", 2).await;
    deployment.configure("services.search.replicates = ['tickets']");
    let search = deployment.start("search").await;
    for (key, history) in [("changed", "4j"), ("deleted", "3dj"), ("brief", "2dj"), ("still", "1")] {
        expect_history(&search, &format!("/v1/replicas/search/tickets/{key}"), history).await;
    }

    tickets.set_prices("deleted", [9]).await;
    expect_history(&orders, &replica("deleted"), "1 3dj 4").await;
    expect_history(&search, "/v1/replicas/search/tickets/deleted", "3dj 4").await;
    let owned = tickets.list("/v1/records/tickets").await;
    assert_eq!(orders.list("/v1/replicas/orders/tickets").await, owned);
    assert_eq!(search.list("/v1/replicas/search/tickets").await, owned);
    deployment.assert_sound().await;
}

async fn a_replica_keeps_each_keys_newest_version_and_what_is_parked(store: Store) {
    let deployment = Deployment::new(store, &format!("{FOLLOWER}\n[services.orders]\nretain = '1s'"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start_all().await;
    let cursor = orders.get("/v1/changes/orders?after=now").await.expect(200)["next"].take();
    let send = async |events: &[(&str, u64)]| {
        for (id, version) in events {
            broker.send("ticket:updated", json!({"id": id, "version": version}).to_string()).await;
        }
    };
    let path = |key: &str| format!("/v1/replicas/orders/legacy/{key}");
    send(&[("gap", 0), ("gap", 3), ("gap", 2), ("late", 2), ("late", 1), ("late", 0), ("plain", 0), ("plain", 1)])
        .await;
    for (key, history) in [("plain", "1"), ("late", "2"), ("gap", "0")] {
        expect_history(&orders, &path(key), history).await;
    }
    assert_eq!(orders.get(&path("late")).await.expect(200)["value"]["version"], 2);
    orders.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await.expect(410);
    deployment.assert_sound().await;

    send(&[("plain", 0), ("late", 1), ("gap", 1), ("late", 3)]).await;
    for (key, history) in [("gap", "3"), ("late", "3"), ("plain", "1")] {
        expect_history(&orders, &path(key), history).await;
    }
    deployment.database("orders").expect_number("SELECT count(*) FROM replica_journal", 3).await;
    assert!(orders.list("/v1/dead-letters/orders").await.is_empty());
    deployment.assert_sound().await;
}

async fn an_unsent_version_stays(store: Store) {
    let mut deployment = Deployment::new(store, &format!("{REPLICATION}\n{}", retain(&["tickets"])));
    let all = deployment.start_all().await;
    deployment.nats().kill();
    all.set_prices("CZQ", [1, 2, 3]).await;
    all.stall("prune", "is not sent yet").await;
    expect_history(&all, &ticket("CZQ"), "1 2 3").await;
    deployment.nats().restart().unwrap();
    expect_history(&all, &ticket("CZQ"), "3").await;
    all.get(&format!("{}?min_version=3&wait=60", replica("CZQ"))).await.expect(200);
    all.no_stalls().await;
    deployment.assert_sound().await;
}
