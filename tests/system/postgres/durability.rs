//! What was acknowledged survives a crash and a failover.

use serde_json::json;

use super::{admin, reload_with, with_own_server};
use crate::faults::{Traffic, endpoints, judge};
use crate::harness::{Deployment, Standby, Store, ticket, until, versions};

#[tokio::test]
async fn writes_survive_a_crash_after_a_reload_has_turned_synchronous_commit_off() {
    let mut deployment = with_own_server();
    reload_with(&deployment, "wal_writer_delay", "10s").await;
    let tickets = deployment.start_all().await;
    tickets.set_prices("CZQ", [1]).await;
    reload_with(&deployment, "synchronous_commit", "off").await;
    tickets.set_prices("CZQ", [2, 3, 4]).await;

    deployment.own_postgres().restart().unwrap();
    assert_eq!(versions(&tickets.list(&format!("{}/history", ticket("CZQ"))).await), [1, 2, 3, 4]);
}

#[tokio::test]
async fn a_weaker_synchronous_commit_is_raised_and_a_stronger_one_is_kept() {
    let deployment = with_own_server();
    let (tickets, database) = (deployment.start_all().await, deployment.database("tickets"));
    database
        .execute("ALTER TABLE records ADD COLUMN committed_with TEXT DEFAULT current_setting('synchronous_commit')")
        .await;
    for (setting, used) in [("remote_apply", "remote_apply"), ("local", "on"), ("remote_write", "on"), ("off", "on")] {
        reload_with(&deployment, "synchronous_commit", setting).await;
        tickets.set_prices(setting, [1]).await;
        let query = format!("SELECT count(*) FROM records WHERE key = '{setting}' AND committed_with = '{used}'");
        assert_eq!(database.number(&query).await, 1, "under {setting}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_failover_to_a_synchronous_standby_under_load_loses_nothing() {
    const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];
    let mut deployment = Deployment::example(Store::OwnPostgres);
    let mut standby = Standby::of(&mut deployment, &SERVICES);
    let (links, changes): (Vec<_>, String) = SERVICES.iter().map(|name| standby.links(&deployment, name)).unzip();
    let instances = [deployment.start_with(&[], &changes).await];
    let traffic = Traffic::start(&endpoints(&instances), 1).await;
    traffic.aim_for(u64::MAX);
    traffic.reach(500).await;

    // The primary's machine dies: it does not refuse connections, but leaves them unanswered.
    standby.caught_up(&deployment).await;
    links.iter().for_each(|links| links[0].freeze());
    standby.take_over(&mut deployment);
    standby.rejoin(&deployment);
    until("the services are back", async || instances[0].get("/readyz").await.status == 200).await;
    traffic.reach(traffic.operations().0 + 500).await;

    assert!(traffic.operations().1 > 0, "no client felt the failover");
    judge(&mut traffic.finish().await, &endpoints(&instances)).await;
    deployment.assert_sound().await;
}

/// To cancel that commit would show its rows, and the client's second try would be told that they are safe.
#[tokio::test]
async fn a_commit_that_waits_for_its_standby_is_shown_to_nobody() {
    let mut deployment = with_own_server();
    let mut standby = Standby::of(&mut deployment, &["tickets"]);
    let tickets = deployment.start_all().await;
    tickets.set_prices("CZQ", [10]).await;
    let database = deployment.database("tickets");
    until("the outbox is empty", async || database.number("SELECT count(*) FROM outbox").await == 0).await;

    standby.server.kill();
    tickets.put(&ticket("CZQ"), json!({"price": 50})).await.expect(503);
    tickets.put(&ticket("CZQ"), json!({"price": 50})).await.expect(503);
    assert_eq!(tickets.get(&ticket("CZQ")).await.expect(200)["version"], 1);
    assert!(admin(&deployment).number("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'").await > 0);

    standby.server.restart().unwrap();
    until("the commit ends", async || tickets.get(&ticket("CZQ")).await.json["version"] == 2).await;
}
