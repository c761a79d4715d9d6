//! Settings that an operator has made, at the server and under `[nats]`.

use inlockstep_sandbox::{NatsServer, Port};
use serde_json::{Value, json};

use super::{STREAM, api, on_server};
use crate::harness::{Broker, Deployment, EXAMPLE, REPLICATION, Store};
use crate::security::both_protocols_work;

/// A server drops the settings that it does not know, so each is held to what it has kept.
#[tokio::test]
async fn an_update_keeps_the_settings_that_are_the_operators() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    deployment.start_all().await.stop().await;
    let config = async |of: &str| api(&deployment, of, &json!({})).await["config"].take();
    let (stream_info, consumer_info) = (format!("STREAM.INFO.{STREAM}"), format!("CONSUMER.INFO.{STREAM}.orders"));
    let mut stream = config(&stream_info).await;
    stream["max_msgs"] = json!(1_000_000);
    stream["compression"] = json!("s2");
    stream["metadata"] = json!({"team": "tickets"});
    stream["allow_msg_ttl"] = json!(true);
    let mut stream = api(&deployment, &format!("STREAM.UPDATE.{STREAM}"), &stream).await["config"].take();
    let mut consumer = config(&consumer_info).await;
    consumer["max_batch"] = json!(100);
    let request = json!({"stream_name": STREAM, "config": consumer});
    let mut consumer = api(&deployment, &format!("CONSUMER.CREATE.{STREAM}.orders"), &request).await["config"].take();

    let all = deployment.start_with(&[], "nats.stream_max_bytes = 2000000\nservices.orders.max_pending = 7").await;
    stream["max_bytes"] = json!(2_000_000);
    consumer["max_ack_pending"] = json!(7);
    assert_eq!([config(&stream_info).await, config(&consumer_info).await], [stream, consumer]);
    all.set_prices("k", [10]).await;
    Broker::of(&deployment).await.drained(1).await;
}

#[tokio::test]
async fn a_leaf_node_uses_the_streams_of_the_hubs_domain() {
    let leaves = Port::claim().unwrap();
    let hub = format!("server_name: hub\njetstream {{ domain: hub }}\nleafnodes {{ listen: '{}' }}", leaves.address());
    let deployment = on_server(&hub, EXAMPLE);
    let remotes = format!("leafnodes {{ remotes: [{{ url: 'nats://{}' }}] }}", leaves.address());
    let leaf = NatsServer::start_with(&format!("server_name: leaf\njetstream {{ domain: leaf }}\n{remotes}")).unwrap();
    let all = deployment.start_with(&[], &format!("nats = {{ url = '{}', domain = 'hub' }}", leaf.url())).await;
    both_protocols_work(&all).await;
    all.set_prices("later", [10]).await;
    // The deployment's own server is the hub.
    Broker::of(&deployment).await.drained(1).await;
}

#[tokio::test]
async fn replies_come_under_the_inbox_prefix() {
    let permissions = "permissions { subscribe = ['_mine.>', 'lockstep.>'] }";
    let mut deployment =
        on_server(&format!("authorization {{ users = [{{ user: u, password: p, {permissions} }}] }}"), EXAMPLE);
    let url = deployment.nats_url().replace("://", "://u:p@");
    both_protocols_work(
        &*deployment.start_with(&[], &format!("nats = {{ url = '{url}', inbox_prefix = '_mine' }}")).await,
    )
    .await;
    assert!(!deployment.nats().log().contains("Violation"), "{}", deployment.nats().log());
}

#[tokio::test]
async fn a_domain_or_an_inbox_prefix_that_would_break_a_subject_is_refused() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    for (key, value) in
        [("domain", "a.b"), ("domain", ""), ("inbox_prefix", "a.>"), ("inbox_prefix", "a b"), ("inbox_prefix", "a.")]
    {
        let (code, log) = deployment.instance(&[], &format!("nats.{key} = {}", Value::from(value))).refusal().await;
        assert!(code == Some(2) && log.contains("wildcards"), "{key} = {value}: {log}");
    }
}
