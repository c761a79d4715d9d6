//! A `Node` in the test's own process does what the HTTP API does.

use std::fmt::Debug;
use std::str::FromStr;

use inlockstep_protocol::replication::{Content, erasure::Keep, owner::Condition};
use inlockstep_protocol::reservation::{AbortCode, Change, Confirm, Line, Phase, Removal, ReturnState, Terms, Want};
use inlockstep_runtime::{self as runtime, Config, Error, Filter, Node};

use crate::harness::{Deployment, PATIENCE, Store};

fn id<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

async fn start(deployment: &Deployment) -> Node {
    Node::start(&Config::load(deployment.file("")).unwrap(), &[]).await.unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_node_takes_an_order_through_its_whole_life() {
    let deployment = Deployment::example(Store::Sqlite);
    let node = start(&deployment).await;
    let (store, flour, order) = (id("store"), id("flour"), id("17"));
    let grams = |grams| Line::wanting(id("store"), id("flour"), Want::Amount(grams));
    node.adjust(&store, &flour, &id("note-1"), 1000).await.unwrap();

    let terms = Terms { lines: vec![grams(600)], confirm: Confirm::Manual, ..Terms::default() };
    let held = node.place(&order, terms, PATIENCE).await.unwrap();
    assert_eq!(held.phase, Phase::Held);
    assert_ne!(node.extend(&order, PATIENCE * 100).await.unwrap().expires_at, held.expires_at);
    let more = Change { add: vec![grams(500)], ..Change::default() };
    let refused = node.change(&order, &id("more"), more, PATIENCE).await;
    assert!(matches!(&refused, Err(Error::ChangeRefused(_, why)) if why.code == AbortCode::SoldOut), "{refused:?}");
    assert_eq!(node.confirm(&order, PATIENCE).await.unwrap().phase, Phase::Committed);

    let less =
        Change { remove: vec![Removal { line: 0, pool: None, want: Some(Want::Amount(100)) }], ..Change::default() };
    assert_eq!(node.change(&order, &id("less"), less, PATIENCE).await.unwrap().lines[0].amount, Some(500));
    assert_eq!(node.pool(&store, &flour).await.unwrap().free, 500);
    assert_eq!(node.return_order(&order, PATIENCE).await.unwrap().return_state, Some(ReturnState::Returned));
    assert!(node.erase_order(&order).await.unwrap().erased);

    node.stop().await;
    deployment.assert_sound().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_node_reads_its_feed_and_erases_a_record() {
    let deployment = Deployment::example(Store::Sqlite);
    let node = start(&deployment).await;
    let (tickets, key) = (id("tickets"), id("CZQ"));
    let mut feed = node.changes(&id("orders"), None, Filter::All, 10).await.unwrap();

    node.write(&tickets, &key, Content::Value(id("10")), Condition::Any).await.unwrap();
    let changes = feed.next(PATIENCE).await.unwrap();
    assert!(matches!(&changes[..], [(runtime::Change::Record { key: of, .. }, _)] if *of == key), "{changes:?}");
    assert!(node.erase_record(&tickets, &key, Keep::Nothing, PATIENCE).await.unwrap().is_complete());
    assert_eq!(node.status().await["nats_connected"], true);

    node.stop().await;
    deployment.assert_sound().await;
}
