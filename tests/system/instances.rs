//! Several instances of a service share its database, and only that one.

use std::collections::BTreeMap;

use futures_util::future::{join, join_all};
use serde_json::{Value, json};

use crate::harness::{
    AGENTS, Api, BURGERS, Broker, Deployment, Instance, REPLICATION, Store, all_or_nothing, meal, texts, until,
};
use crate::on_both_stores;

on_both_stores!(
    instances_that_start_at_once_migrate_one_database,
    a_database_from_a_newer_release_is_refused_untouched,
    an_instance_on_a_different_database_refuses_to_start,
);

async fn instances_that_start_at_once_migrate_one_database(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut instances: Vec<Instance> = (0..6).map(|_| deployment.instance(&[], "")).collect();
    instances.iter_mut().for_each(Instance::launch);
    for (price, instance) in (1..).zip(&mut instances) {
        instance.listening().await.unwrap();
        assert_eq!(instance.set_prices("CZQ", [price]).await, price);
    }
    instances[0].expect_prices("CZQ", 1..=6).await;
}

async fn a_database_from_a_newer_release_is_refused_untouched(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut tickets = deployment.start("tickets").await;
    tickets.set_prices("CZQ", [10]).await;
    tickets.stop().await;
    let database = deployment.database("tickets");
    database.execute("UPDATE lockstep SET schema_version = schema_version + 1000; DROP TABLE outbox").await;
    let before = database.dump().await;

    let (code, log) = tickets.refusal().await;
    assert_eq!(code, Some(2));
    assert!(log.contains("newer"), "{log}");
    assert_eq!(database.dump().await, before);
}

async fn an_instance_on_a_different_database_refuses_to_start(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let mut first = deployment.start("tickets").await;
    first.set_prices("CZQ", [10]).await;
    Broker::of(&deployment).await.published(1).await;

    let elsewhere = format!("services.tickets.store = '{}'", deployment.new_database().url());
    let (code, log) = deployment.instance(&["tickets"], &elsewhere).refusal().await;
    assert_eq!(code, Some(2));
    assert!(log.contains("tickets") && log.contains("different database"), "{log}");
    assert_eq!(first.set_prices("CZQ", [50]).await, 2);
    assert!(first.stop().await.success());
}

/// A reader of the change feed, which keeps nothing but its cursor between pages.
#[derive(Default)]
struct Reader {
    cursor: Option<String>,
    seen: Vec<Value>,
}

impl Reader {
    async fn read(&mut self, api: &Api, service: &str, query: &str) -> usize {
        let after = self.cursor.as_ref().map(|cursor| format!("&after={cursor}")).unwrap_or_default();
        let page = api.get(&format!("/v1/changes/{service}?{query}{after}")).await.expect(200);
        self.cursor = Some(page["next"].as_str().expect("the feed always has a next").to_owned());
        let items = page["items"].as_array().unwrap();
        self.seen.extend_from_slice(items);
        items.len()
    }

    /// For each `subject` among the changes of this kind, its `field` in the order seen.
    fn sequences(&self, kind: &str, subject: &str, field: &str) -> BTreeMap<String, Vec<Value>> {
        let mut sequences = BTreeMap::<String, Vec<Value>>::new();
        for change in self.seen.iter().filter(|change| change["kind"] == kind) {
            let subject = change[subject].as_str().unwrap_or_else(|| panic!("no {subject} in {change}"));
            sequences.entry(subject.to_owned()).or_default().push(change[field].clone());
        }
        sequences
    }
}

#[tokio::test]
async fn a_reader_that_stops_and_resumes_sees_every_change_of_two_writers_once() {
    const KEYS: usize = 12;
    const VERSIONS: u64 = 20;
    const ORDERS: usize = 60;
    let deployment = Deployment::example(Store::Postgres);
    let both = [deployment.start_all().await, deployment.start_all().await];
    both[0].stock(BURGERS, ORDERS).await;
    both[0].stock(AGENTS, ORDERS).await;

    let writer = async |n: usize| {
        for price in 1..=VERSIONS {
            let instance = &both[(n + price as usize) % 2];
            instance.set_prices(&format!("k{n}"), [price]).await;
            if price % 4 == 0 {
                instance.place(&format!("o{n}-{price}"), meal()).await;
            }
        }
    };
    let mut reader = Reader::default();
    let mut pages = 0;
    let reading = until("the reader has seen as many changes as there are", async || {
        // Each page comes from the other instance. Short pages fall behind, and long ones read right at the end.
        for limit in [3, 1000, 1000] {
            pages += 1;
            reader.read(&both[pages % 2], "orders", &format!("wait=0.05&limit={limit}")).await;
        }
        reader.seen.len() >= KEYS * VERSIONS as usize + 3 * ORDERS
    });
    join(join_all((0..KEYS).map(writer)), reading).await;

    assert_eq!(all_or_nothing(&both[0], &both[0], &both[0]).await.len(), ORDERS);
    assert_eq!(reader.read(&both[0], "orders", "wait=0").await, 0);
    let (records, orders) = (reader.sequences("record", "key", "version"), reader.sequences("order", "id", "state"));
    assert_eq!((records.len(), orders.len()), (KEYS, ORDERS));
    for (key, versions) in records {
        assert_eq!(json!(versions), json!((1..=VERSIONS).collect::<Vec<_>>()), "{key}");
    }
    for (id, states) in orders {
        assert_eq!(states, ["reserving", "committing", "committed"], "{id}");
    }
}

#[tokio::test]
async fn a_row_that_commits_late_is_still_published_and_read() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let (first, second) = (deployment.start("tickets").await, deployment.start("tickets").await);
    let (database, broker) = (deployment.database("tickets"), Broker::of(&deployment).await);
    database.before_each_commit("IF NEW::text LIKE '%tardy%' THEN PERFORM pg_advisory_xact_lock(7, 7); END IF;").await;
    let gate = database.postgres().await;
    gate.batch_execute("SELECT pg_advisory_lock(7, 7)").await.unwrap();
    let waiting =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

    let mut reader = Reader::default();
    let overtake = async {
        until("the first write is about to commit", async || database.number(waiting).await == 1).await;
        let done = std::cell::Cell::new(false);
        let write = async { done.set(second.set_prices("prompt", [1]).await == 1) };
        // The store may let the second write pass, or make it wait. Either way no reader may lose the first.
        let read_and_release = async {
            until("the second has passed or waits", async || done.get() || database.number(waiting).await >= 2).await;
            reader.read(&second, "tickets", "wait=0").await;
            gate.batch_execute("SELECT pg_advisory_unlock(7, 7)").await.unwrap();
        };
        join(write, read_and_release).await;
    };
    join(first.set_prices("tardy", [1]), overtake).await;

    until("the reader has both", async || {
        reader.read(&second, "tickets", "wait=1").await;
        reader.seen.len() >= 2
    })
    .await;
    let mut keys = texts(&reader.seen, "key");
    keys.sort_unstable();
    assert_eq!(keys, ["prompt", "tardy"]);
    let events = broker.intercept(2).await;
    assert!(events.iter().any(|event| String::from_utf8_lossy(&event.payload).contains("tardy")), "{events:?}");
}

#[tokio::test]
async fn of_two_instances_on_different_databases_that_meet_late_the_later_gives_way() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let first = deployment.start("tickets").await;
    let (link, through_link) = deployment.nats_link();
    link.cut();
    let elsewhere = format!("{through_link}services.tickets.store = '{}'", deployment.new_database().url());
    let mut second = deployment.start_with(&["tickets"], &elsewhere).await;
    second.set_prices("stray", [1]).await;

    link.heal();
    assert_eq!(second.ended().await.code(), Some(2));
    assert!(second.log().contains("different database"), "{}", second.log());
    first.set_prices("CZQ", [10]).await;
    let events = Broker::of(&deployment).await.intercept(1).await;
    assert!(String::from_utf8_lossy(&events[0].payload).contains("CZQ"), "{events:?}");
}

#[tokio::test]
async fn an_instance_whose_database_is_deleted_under_it_ends_and_then_rebuilds() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("CZQ", [10, 50]).await;
    orders.expect_prices("CZQ", [10, 50]).await;

    deployment.database("orders").erase().await;
    tickets.set_prices("CZQ", [100]).await;
    assert!(!orders.ended().await.success());
    orders.restart().await;
    orders.expect_prices("CZQ", [10, 50, 100]).await;
}
