//! Debezium's change events, shaped as its documentation shows them.

use serde_json::{Value, json};

use crate::harness::{Api, Broker, Deployment, Store, eventually, segment, texts};
use crate::on_both_stores;

const LEGACY: &str = "/v1/replicas/orders/legacy";
const UNCHANGED: &str = "__debezium_unavailable_value";

on_both_stores!(
    postgresqls_changes_count_in_the_order_of_their_sending,
    two_instances_take_each_change_once_while_they_are_killed,
);

fn follower(subjects: &str, key: &str) -> String {
    format!(
        "[[services.orders.follows]]\ncollection = 'legacy'\nstream = 'TICKETING'\nformat = 'debezium'\n\
         subjects = {subjects}\nkey = {key}"
    )
}

fn postgres(op: &str, lsn: Option<u64>, before: Value, after: Value) -> Value {
    let source = json!({"connector": "postgresql", "db": "shop", "schema": "public", "table": "tickets", "lsn": lsn});
    json!({"before": before, "after": after, "source": source, "op": op, "ts_ms": 1})
}

fn update(id: u64, price: u64) -> Value {
    postgres("u", Some(1), Value::Null, json!({"id": id, "price": price}))
}

async fn publish(broker: &Broker, events: impl IntoIterator<Item = Value>) {
    for event in events {
        broker.send("ticket:updated", event.to_string()).await;
    }
}

/// Waits until a key's versions are 1, 2, 3 and so on, with these values.
async fn expect(orders: &Api, key: &str, values: Value) {
    let expected: Vec<_> =
        (1..).zip(values.as_array().unwrap()).map(|(version, value)| json!([version, value])).collect();
    eventually(&format!("{key} has the history {values}"), async || {
        let history = orders.try_list(&format!("{LEGACY}/{}/history", segment(key))).await?;
        let found: Vec<_> = history.iter().map(|step| json!([step["version"], step["value"]])).collect();
        if found == expected { Ok(()) } else { Err(format!("{found:?}")) }
    })
    .await;
}

fn prices(id: u64, prices: impl IntoIterator<Item = u64>) -> Value {
    prices.into_iter().map(|price| json!({"id": id, "price": price})).collect()
}

async fn postgresqls_changes_count_in_the_order_of_their_sending(store: Store) {
    let deployment = Deployment::new(store, &follower("['>']", "'id'"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    let notes = format!("a long text about {UNCHANGED}");
    let row = |id: u64, price: u64| json!({"id": id, "price": price, "notes": notes, "scan": "AAEC", "seats": [1, 2], "tags": ["a"]});
    let partial = |id: u64, price: u64| {
        json!({"id": id, "price": price, "notes": UNCHANGED, "scan": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
               "seats": UNCHANGED.as_bytes(), "tags": [UNCHANGED]})
    };
    publish(
        &broker,
        [
            postgres("r", Some(900), Value::Null, row(7, 10)),
            // Its transaction was open during the snapshot.
            postgres("u", Some(800), Value::Null, partial(7, 50)),
            // An incremental snapshot has no position, and the first finds nothing new.
            postgres("r", None, Value::Null, row(7, 50)),
            postgres("r", None, Value::Null, row(7, 60)),
            json!({"ts_ms": 5}),
            json!({"status": "BEGIN", "id": "571:53195829", "event_count": null, "data_collections": null}),
            json!({"op": "m", "source": {"table": ""}, "message": {"prefix": "a", "content": "Yg=="}}),
            // A change of the key is a delete and a create, here with a restart between them.
            postgres("d", Some(1000), json!({"id": 7, "price": null}), Value::Null),
            Value::Null,
        ],
    )
    .await;
    expect(&orders, "7", json!([row(7, 10), row(7, 50), row(7, 60), null])).await;
    orders.kill();
    publish(&broker, [postgres("c", Some(1000), Value::Null, partial(8, 60))]).await;
    orders.restart().await;
    expect(&orders, "8", json!([row(8, 60)])).await;
    assert_eq!(orders.list("/v1/dead-letters/orders").await, [""; 0]);

    let mut others_truncate = postgres("t", Some(1100), Value::Null, Value::Null);
    others_truncate["source"]["table"] = json!("venues");
    let huge = json!({"id": 10, "notes": "x".repeat(300_000)});
    let unknown = postgres("u", Some(1200), Value::Null, partial(9, 1));
    publish(&broker, [others_truncate, unknown, update(10, 1), postgres("u", None, Value::Null, huge), row(11, 1)])
        .await;
    publish(&broker, (100..700).map(|id| update(id, 1))).await;
    expect(&orders, "699", prices(699, [1])).await;
    expect(&orders, "10", json!([{"id": 10, "price": 1}, null])).await;
    let letters = orders.list("/v1/dead-letters/orders").await;
    let reasons = texts(&letters, "reason");
    for cause in ["shop.public.venues", "`notes` did not change", "256 KiB", "flattened"] {
        assert!(reasons.len() == 4 && reasons.concat().contains(cause), "{cause}: {reasons:?}");
    }
    orders.post(&format!("/v1/dead-letters/orders/{}/retry", texts(&letters, "id")[0]), Value::Null).await.expect(409);
    assert_eq!(orders.list(LEGACY).await.len(), 601);

    publish(&broker, [update(100, 2), postgres("t", Some(1300), Value::Null, Value::Null), update(100, 3)]).await;
    expect(&orders, "100", json!([{"id": 100, "price": 1}, {"id": 100, "price": 2}, null, {"id": 100, "price": 3}]))
        .await;
    assert_eq!(orders.list(LEGACY).await.len(), 1);
    orders.reported("replicas", &[r#""lag":0"#]).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn mysqls_changes_are_followed_with_their_schemas_and_a_key_of_two_columns() {
    let deployment =
        Deployment::new(Store::Sqlite, &follower("['ticket:created', 'ticket:updated']", "['event', 'seat']"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let row = |seat: &str, price: u64| json!({"event": 12, "seat": seat, "price": price});
    let wrapped = |payload: Value| json!({"schema": {"type": "struct"}, "payload": payload});
    let mysql = |op: &str, file: u64, pos: u64, before: Value, after: Value| {
        let source = json!({"connector": "mysql", "db": "shop", "table": "seats", "file": format!("mysql-bin.{file:06}"), "pos": pos});
        wrapped(json!({"before": before, "after": after, "source": source, "op": op}))
    };
    broker.send("ticket:created", mysql("c", 3, 9000, Value::Null, row("A-3", 10)).to_string()).await;
    broker.send("ticket:viewed", mysql("t", 3, 9100, Value::Null, Value::Null).to_string()).await;
    publish(
        &broker,
        [
            wrapped(json!({"source": {"db": "shop"}, "databaseName": "shop", "ddl": "ALTER TABLE seats ADD x INT"})),
            // Positions start again in each file.
            mysql("u", 4, 154, row("A-3", 10), row("A-3", 50)),
            mysql("u", 4, 300, row("A-3", 50), row("B-1", 50)),
            mysql("d", 4, 400, row("B-1", 50), Value::Null),
            wrapped(Value::Null),
        ],
    )
    .await;
    let orders = deployment.start("orders").await;
    expect(&orders, r#"[12,"A-3"]"#, json!([row("A-3", 10), row("A-3", 50), null])).await;
    expect(&orders, r#"[12,"B-1"]"#, json!([row("B-1", 50), null])).await;
    assert_eq!(orders.list("/v1/dead-letters/orders").await, [""; 0]);
}

async fn two_instances_take_each_change_once_while_they_are_killed(store: Store) {
    let deployment = Deployment::new(store, &follower("['ticket:updated']", "'id'"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut instances = [deployment.start("orders").await, deployment.start("orders").await];
    for round in 0..4 {
        publish(&broker, (50 * round..50 * (round + 1)).map(|price| update(price % 2, price))).await;
        instances[round as usize % 2].restart().await;
    }
    for id in 0..2 {
        expect(&instances[0], &id.to_string(), prices(id, (id..200).step_by(2))).await;
    }
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_stream_that_loses_its_tail_or_drops_unread_changes_is_noticed() {
    let mut deployment = Deployment::new(Store::Sqlite, &follower("['ticket:updated']", "'id'"));
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut orders = deployment.start("orders").await;
    publish(&broker, [update(7, 1), update(7, 2)]).await;
    let early = deployment.stream_so_far("TICKETING");
    publish(&broker, [update(7, 3), update(7, 4)]).await;
    expect(&orders, "7", prices(7, 1..=4)).await;
    orders.stop().await;

    deployment.lose_tail(early).await;
    let broker = Broker::of(&deployment).await;
    publish(&broker, (1..=3).map(|price| update(8, price))).await;
    orders.restart().await;
    expect(&orders, "8", prices(8, 1..=3)).await;
    expect(&orders, "7", prices(7, 1..=4)).await;
    orders.warning("has lost events").await;

    orders.stop().await;
    publish(&broker, [update(8, 4)]).await;
    broker.stream.purge().await.unwrap();
    orders.restart().await;
    orders.warning("has dropped events that legacy had not read").await;
}
