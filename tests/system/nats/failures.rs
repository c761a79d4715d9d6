//! A server that fails in part.

use std::os::unix::fs::symlink;

use inlockstep_sandbox::NatsCluster;
use serde_json::json;

use super::{STREAM, api, value_of};
use crate::harness::{
    AGENTS, BURGERS, Broker, Deployment, FOLLOWER, REPLICATION, Store, lockstep, meal, run, ticket, until,
};

#[tokio::test]
async fn orders_go_on_while_the_disk_of_jetstream_is_full() {
    let mut deployment = Deployment::example(Store::Sqlite);
    let all = deployment.start_all().await;
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    all.no_stalls().await;
    // The stream's second block of messages is a device on which every write finds no space.
    symlink("/dev/full", deployment.nats().store().join(format!("jetstream/$G/streams/{STREAM}/msgs/2.blk"))).unwrap();
    for key in 0..60 {
        all.put(&ticket(&key.to_string()), value_of(200_000)).await.expect(201);
    }
    all.stall("publish events", "").await;

    assert_eq!(all.put("/v1/orders/1?wait=60", meal()).await.expect(200)["state"], "committed");
    all.get("/readyz").await.expect(200);
    all.get("/readyz?require=progress").await.expect(503);
    let status = run(&mut lockstep(&["status", "--url", &all.url])).await.stdout;
    assert!(status.contains("publish events"), "{status}");
}

#[tokio::test]
async fn services_start_while_the_server_that_has_their_stream_is_dead() {
    let mut cluster = NatsCluster::start().unwrap();
    let deployment = Deployment::new(Store::Sqlite, &format!("nats.url = '{}'\n{REPLICATION}", cluster.url()));
    let mut all = deployment.start_all().await;
    all.set_prices("k", [10]).await;
    let broker = Broker::of(&deployment).await;
    broker.drained(1).await;
    all.stop().await;
    let holder = broker.stream.get_info().await.unwrap().cluster.unwrap().leader.unwrap();
    let holder: usize = holder.trim_start_matches("node").parse().unwrap();
    // Of a server that is killed, the others take minutes to conclude the same.
    cluster.nodes_mut()[holder].process().unwrap().terminate().unwrap();
    let client = deployment.nats_client().await;
    until("the others know that the stream is offline", async || {
        let reply = client.request(format!("$JS.API.STREAM.INFO.{STREAM}"), "".into()).await;
        reply.is_ok_and(|reply| String::from_utf8_lossy(&reply.payload).contains("10118"))
    })
    .await;

    all.restart().await;
    all.set_prices("k", [20]).await;
    all.stall("keep the stream", "offline").await;
    cluster.nodes_mut()[holder].restart().unwrap();
    all.expect_prices("k", [10, 20]).await;
}

#[tokio::test]
async fn a_followed_subject_that_the_stream_does_not_carry_is_named() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let mut config = json!({"name": "TICKETING", "subjects": ["ticket:created", "ticket:updatd"]});
    api(&deployment, "STREAM.CREATE.TICKETING", &config).await;
    let (code, log) = deployment.instance(&["orders"], "").refusal().await;
    assert!(code == Some(2) && log.contains(r#"does not carry the subject "ticket:updated""#), "{log}");

    config["subjects"] = json!(["ticket:created", "ticket:updated"]);
    api(&deployment, "STREAM.UPDATE.TICKETING", &config).await;
    let orders = deployment.start("orders").await;
    config["subjects"] = json!(["ticket:created"]);
    api(&deployment, "STREAM.UPDATE.TICKETING", &config).await;
    orders.stall("apply events", "does not carry the subject").await;
}

#[tokio::test]
async fn a_followed_stream_with_interest_retention_is_named() {
    let deployment = Deployment::new(Store::Sqlite, FOLLOWER);
    let config =
        json!({"name": "TICKETING", "subjects": ["ticket:created", "ticket:updated"], "retention": "interest"});
    api(&deployment, "STREAM.CREATE.TICKETING", &config).await;
    let orders = deployment.start("orders").await;
    orders.warning("stream TICKETING has `interest` retention").await;
    orders.logged("`interest` retention").await;
}

#[tokio::test]
async fn a_replica_whose_early_events_are_never_acknowledged_says_so() {
    let deployment = Deployment::new(Store::Sqlite, &format!("services.orders.gap = 'redeliver'\n{FOLLOWER}"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let orders = deployment.start("orders").await;
    broker.send("ticket:updated", r#"{"id": "k", "version": 1}"#).await;
    orders.stall("apply events", "never acknowledged").await;
    broker.send("ticket:created", r#"{"id": "k", "version": 0}"#).await;
    orders.no_stalls().await;
}
