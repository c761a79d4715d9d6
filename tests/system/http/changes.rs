//! The change feed.

use async_nats::jetstream;
use reqwest::Method;
use serde_json::{Value, json};

use super::{add_units, assert_problem, burger, column};
use crate::harness::{Api, Deployment, Store, until};
use crate::on_both_stores;

const CZQ: &str = "/v1/records/tickets/CZQ";

on_both_stores!(
    the_feed_tells_each_change_once,
    the_feed_is_filtered_starts_now_and_tells_reasons_and_returns,
    a_page_can_end_among_the_versions_of_one_turn
);

async fn the_feed_tells_each_change_once(store: Store) {
    let deployment = Deployment::example(store);
    let api = deployment.start_all().await;
    let empty = api.get("/v1/changes/orders").await.expect(200);
    assert_eq!(empty["items"], json!([]));

    let waiting = format!("/v1/changes/orders?wait=60&after={}", empty["next"].as_str().unwrap());
    let (first, _) = tokio::join!(api.get(&waiting), api.put(CZQ, json!(10)));
    let first = first.expect(200);
    let record =
        json!({"kind": "record", "collection": "tickets", "key": "CZQ", "version": 1, "value": 10, "deleted": false});
    assert_eq!(first["items"], json!([record]));
    assert_eq!(api.list("/v1/changes/tickets").await, [record]);

    add_units(&api, "store/burger", &["p1"]).await;
    api.put("/v1/orders/o1", burger("manual")).await.expect(200);
    api.post("/v1/orders/o1/confirm", Value::Null).await.expect(200);
    let rest = api.get(&format!("/v1/changes/orders?after={}", first["next"].as_str().unwrap())).await.expect(200);
    let changes = rest["items"].as_array().unwrap();
    assert_eq!(column(changes, "state"), json!(["reserving", "held", "committing", "committed"]));
    assert!(changes.iter().all(|change| change["kind"] == "order" && change["id"] == "o1"));
    assert_eq!(api.list("/v1/changes/orders?limit=1").await.len(), 5);
    assert_problem(&api.get("/v1/changes/orders?after=x").await, 400, "bad-query", "`after`");
}

async fn a_page_can_end_among_the_versions_of_one_turn(store: Store) {
    let follow = "collection = 'old', stream = 'OLD', subjects = ['old'], key = 'id', version = 'v', first_version = 0";
    let deployment = Deployment::new(store, &format!("services.orders.follows = [{{ {follow} }}]"));
    let streams = jetstream::new(deployment.nats_client().await);
    let old = jetstream::stream::Config { name: "OLD".into(), subjects: vec!["old".into()], ..Default::default() };
    streams.create_stream(old).await.unwrap();
    let publish = async |key: &str, version: u64| {
        streams.publish("old", json!({"id": key, "v": version}).to_string().into()).await.unwrap().await.unwrap();
    };
    let api = deployment.start_all().await;
    for version in (1..150).rev() {
        publish("k", version).await;
    }
    until("they are parked", async || api.get("/v1/status").await.json["services"][0]["replicas"][0]["parked"] == 149)
        .await;
    for list in ["/v1/changes/orders", "/v1/replicas/orders/old/k/history", "/v1/replicas/orders/old"] {
        assert_eq!(api.list(list).await, [""; 0], "{list} shows a parked version");
    }

    for (key, version) in [("k", 0), ("k", 151), ("later", 0)] {
        publish(key, version).await;
    }
    api.get("/v1/replicas/orders/old/later?min_version=0&wait=60").await.expect(200);
    let versions: Vec<u64> = (0..150).collect();
    assert_eq!(column(&api.list("/v1/replicas/orders/old/k/history").await, "version"), json!(versions));
    for limit in [7, 149, 150, 1000] {
        let changes = api.list(&format!("/v1/changes/orders?limit={limit}")).await;
        assert_eq!(column(&changes, "version"), json!([&versions[..], &[0]].concat()), "limit {limit}");
        assert!(changes.iter().all(|change| change["value"] == json!({"id": change["key"], "v": change["version"]})));
    }
}

#[tokio::test]
async fn a_cursor_from_another_database_is_refused() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let cursor = api.get("/v1/changes/tickets").await.expect(200)["next"].take();
    let reply = api.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await;
    assert_problem(&reply, 400, "bad-query", "another database");
}

#[tokio::test]
async fn a_cursor_past_the_end_of_a_restored_database_is_refused() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut tickets = deployment.start("tickets").await;
    deployment.database("tickets").back_up().await;
    tickets.set_prices("CZQ", [10, 50]).await;
    let cursor = tickets.get("/v1/changes/tickets").await.expect(200)["next"].take();
    tickets.kill();
    deployment.database("tickets").restore().await;
    deployment.forget_events().await;
    tickets.restart().await;
    let reply = tickets.get(&format!("/v1/changes/tickets?after={}", cursor.as_str().unwrap())).await;
    assert_problem(&reply, 400, "bad-query", "past the last change");
}

const TWO_COLLECTIONS: &str = "services.orders = { owns = ['notes', 'prices'], coordinates = ['store'] }
                               services.store.participant = true";

async fn the_feed_is_filtered_starts_now_and_tells_reasons_and_returns(store: Store) {
    let deployment = Deployment::new(store, TWO_COLLECTIONS);
    let api = deployment.start_all().await;
    api.put("/v1/records/prices/before", json!(1)).await.expect(201);
    api.put("/v1/orders/sold-out?wait=60", burger("auto")).await.expect(200);
    let now = api.get("/v1/changes/orders?after=now").await.expect(200);
    assert_eq!(now["items"], json!([]));
    // More than one read looks at, so the page for `prices` has to read on.
    let note = async |writer: usize| {
        for number in 0..21 {
            api.put(&format!("/v1/records/notes/{writer}"), json!(number)).await;
        }
    };
    futures_util::future::join_all((0..50).map(note)).await;
    api.put("/v1/records/prices/after", json!(2)).await.expect(201);
    add_units(&api, "store/burger", &["p1"]).await;
    api.put("/v1/orders/o1?wait=60", burger("auto")).await.expect(200);
    api.post("/v1/orders/o1/return?wait=60", Value::Null).await.expect(200);

    let since = format!("/v1/changes/orders?after={}", now["next"].as_str().unwrap());
    let prices = api.get(&format!("{since}&collection=prices")).await.expect(200);
    assert_eq!(column(prices["items"].as_array().unwrap(), "key"), json!(["after"]));
    assert_eq!(
        column(&api.list("/v1/changes/orders?collection=prices&limit=1").await, "key"),
        json!(["before", "after"])
    );
    assert_eq!(api.list("/v1/changes/orders?kind=record&limit=1000").await.len(), 1052);

    let orders = api.list("/v1/changes/orders?kind=order&limit=3").await;
    let states = ["reserving", "aborting", "aborted", "reserving", "committing", "committed", "committed", "committed"];
    assert_eq!(column(&orders, "state"), json!(states));
    assert_eq!(column(&orders, "return"), json!([null, null, null, null, null, null, "returning", "returned"]));
    let reason = api.get("/v1/orders/sold-out").await.json["reason"].take();
    assert_eq!(column(&orders[..4], "reason"), json!([null, reason, reason, null]));
    assert_problem(&api.get("/v1/changes/orders?kind=order&collection=prices").await, 400, "bad-query", "`collection`");
    assert_problem(&api.get("/v1/changes/orders?kind=orders").await, 400, "bad-query", "`kind`");
}

/// A client of server-sent events.
struct Events(reqwest::Response, String);

impl Events {
    async fn open(api: &Api, query: &str, last_id: &str) -> Self {
        let request = api.request(Method::GET, &format!("/v1/changes/orders?{query}"));
        let response =
            request.header("accept", "text/event-stream").header("last-event-id", last_id).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self(response, String::new())
    }

    /// The id and the data of the next event, unless the stream has ended.
    async fn next(&mut self) -> Option<(String, Value)> {
        while !self.1.contains("\n\n") {
            self.1 += std::str::from_utf8(&self.0.chunk().await.unwrap()?).unwrap();
        }
        let event: String = self.1.drain(..self.1.find("\n\n").unwrap() + 2).collect();
        let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
        Some((field("id: ").unwrap().to_owned(), serde_json::from_str(field("data: ").unwrap_or("null")).unwrap()))
    }

    async fn next_change(&mut self) -> (String, Value) {
        loop {
            match self.next().await.expect("the stream goes on") {
                (_, Value::Null) => {}
                change => return change,
            }
        }
    }
}

#[tokio::test]
async fn the_feed_comes_as_server_sent_events_that_resume_from_their_last_id() {
    let deployment = Deployment::new(Store::Sqlite, TWO_COLLECTIONS);
    let mut api = deployment.start_all().await;
    api.put("/v1/records/prices/before", json!(0)).await.expect(201);
    let query = "after=now&collection=prices";
    let mut events = Events::open(&api, query, "").await;
    let (start, nothing) = events.next().await.unwrap();
    assert_eq!(nothing, Value::Null);
    for path in ["prices/a", "notes/n", "prices/b"] {
        api.put(&format!("/v1/records/{path}"), json!("two\n\ndata: lines")).await.expect(201);
    }
    let (after_a, a) = events.next_change().await;
    assert_eq!([&a["key"], &a["value"], &events.next_change().await.1["key"]], ["a", "two\n\ndata: lines", "b"]);

    assert!(api.stop().await.success());
    while events.next().await.is_some() {}
    assert!(!api.log().contains("have not finished"), "an open stream has held up the stop: {}", api.log());
    api.restart().await;
    assert_eq!(Events::open(&api, query, &start).await.next_change().await.1["key"], "a");
    assert_eq!(Events::open(&api, query, &after_a).await.next_change().await.1["key"], "b");
}

#[tokio::test]
async fn an_outage_of_the_store_ends_a_stream_and_never_refuses_it() {
    let deployment = Deployment::new(Store::Postgres, TWO_COLLECTIONS);
    let (link, through_link) = deployment.store_link("orders");
    let api = deployment.start_with(&[], &through_link).await;
    let mut events = Events::open(&api, "", "").await;
    api.put("/v1/records/prices/a", json!(1)).await.expect(201);
    let (after_a, _) = events.next_change().await;

    link.cut();
    api.get("/v1/changes/orders").await.expect(503);
    let mut during = Events::open(&api, "", &after_a).await;
    assert_eq!(during.0.status(), 200);
    assert_eq!(during.next().await, Some((after_a.clone(), Value::Null)));
    assert_eq!(during.next().await, None);

    link.heal();
    until("the store is back", async || api.put("/v1/records/prices/b", json!(2)).await.status < 300).await;
    until("the feed is back", async || api.get("/v1/changes/orders").await.status == 200).await;
    assert_eq!(Events::open(&api, "", &after_a).await.next_change().await.1["key"], "b");
}

#[tokio::test]
async fn the_feed_carries_an_orders_lines_on_request() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    add_units(&api, "store/burger", &["p1"]).await;
    let lines = api.put("/v1/orders/o?wait=60", burger("auto")).await.expect(200)["lines"].take();
    assert_eq!(lines[0]["units"], json!(["p1"]));
    assert_eq!(column(&api.list("/v1/changes/orders?include=lines").await, "lines"), json!([lines, lines, lines]));
    assert_eq!(Events::open(&api, "include=lines", "").await.next_change().await.1["lines"], lines);
    assert_eq!(column(&api.list("/v1/changes/orders").await, "lines"), json!([null, null, null]));
}
