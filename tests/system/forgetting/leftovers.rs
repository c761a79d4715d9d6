//! Where an erased value could stay unseen: in files, statistics and logs.

use std::fs;
use std::path::Path;

use inlockstep_sandbox::NatsCluster;
use serde_json::{Value, json};

use super::erasure::{MARKER, complete, erase, marked_answers, marked_dumps, quoting};
use super::expect_history;
use crate::harness::{AGENTS, Api, BURGERS, Broker, Deployment, REPLICATION, Store, meal_with, replica, ticket, until};
use crate::on_both_stores;

on_both_stores!(
    marked_values_reach_no_log_and_are_nowhere_once_erased,
    an_erasure_waits_for_a_column_and_a_table_that_no_mirror_fills_any_more
);

const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];

/// The files at or below `path` that have the marker.
fn marked_files(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flatten().flat_map(|entry| marked_files(&entry.path())).collect();
    }
    let bytes = fs::read(path).unwrap_or_default();
    Vec::from_iter(String::from_utf8_lossy(&bytes).contains(MARKER).then(|| path.display().to_string()))
}

/// The columns whose statistics in PostgreSQL have the marker, after these `statements`.
async fn marked_statistics(deployment: &Deployment, statements: &str) -> Vec<String> {
    let hexadecimal: String = MARKER.bytes().map(|byte| format!("{byte:02x}")).collect();
    let query =
        format!("SELECT tablename || '.' || attname FROM pg_stats AS s WHERE s::text ~ '{MARKER}|{hexadecimal}'");
    let mut columns = Vec::new();
    for service in SERVICES {
        deployment.database(service).execute(statements).await;
        columns.extend(deployment.database(service).texts(&query).await);
    }
    columns
}

/// A participant whose answer to a reserve cannot be read, for a reason that quotes the marker.
async fn garbling_participant() -> String {
    let answer = async |axum::Json(request): axum::Json<Value>| {
        let kind = if request["type"] == "reserve" { MARKER } else { "aborted" };
        axum::Json(json!({"v": 1, "order": request["order"], "type": kind}))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

async fn marked_values_reach_no_log_and_are_nowhere_once_erased(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure(&format!(
        "services.orders = {{ coordinates = ['store', 'delivery', 'payment'], mirrors = [{{ collection = 'tickets', table = 'copies' }}] }}
         services.payment.url = '{}'",
        garbling_participant().await
    ));
    let mut all = deployment.instance(&[], "");
    all.command.env("LOCKSTEP_LOG", "trace");
    all.restart().await;
    let broker = Broker::of(&deployment).await;
    all.stock(BURGERS, 2).await;
    all.stock(AGENTS, 2).await;

    // The first is long enough for pages of its own.
    for (key, length) in [("ada", 9000), ("other", 0), ("ada", 0)] {
        let mail = if key == "ada" { MARKER } else { "" };
        all.put(&ticket(key), json!({"mail": mail, "padding": "x".repeat(length), "z": mail})).await;
    }
    expect_history(&all, &replica("ada"), "1 2").await;
    let poison = |version| json!({"v": 1, "key": "ada", "version": version, "value": 1, "chain": MARKER});
    for version in [1, 2] {
        broker.send("lockstep.events.tickets", poison(version).to_string()).await;
    }
    until("both are dead letters", async || all.list("/v1/dead-letters/orders").await.len() == 2).await;
    all.put("/v1/orders/quotes?wait=60", quoting(2)).await.expect(200);
    let mut marked = meal_with(json!({"metadata": {"mail": MARKER}}));
    marked["lines"][0]["data"] = json!({"mail": MARKER});
    assert_eq!(all.put("/v1/orders/o1?wait=60", marked.clone()).await.expect(200)["state"], "committed");
    assert_eq!(all.put("/v1/orders/sold-out?wait=60", marked.clone()).await.expect(200)["state"], "aborted");
    let garbled = json!({"ttl": "1s", "lines": [{"participant": "payment", "pool": "cards", "data": MARKER}]});
    let expired = all.put("/v1/orders/garbled?wait=60", garbled).await.expect(200);
    assert!(expired["state"] == "aborted" && expired["reason"].to_string().contains(MARKER), "{expired}");
    let garbage = json!({"v": MARKER}).to_string();
    let client = deployment.nats_client().await;
    client.publish("lockstep.coordinator", garbage.into()).await.unwrap();
    all.logged("ignored a message").await;
    all.put("/v1/orders/refused", json!({"lines": MARKER})).await.expect(400);
    all.put("/v1/orders/quotes", marked).await.expect(409);
    match store {
        Store::Sqlite => assert_ne!(marked_files(deployment.folder()), [""; 0]),
        _ => assert_eq!(marked_statistics(&deployment, "ANALYZE").await, ["copies.value"]),
    }

    for order in ["o1", "sold-out", "garbled"] {
        all.post(&format!("/v1/orders/{order}/erase"), Value::Null).await.expect(200);
    }
    assert_eq!(erase(&all, 60).await["complete"], true);
    assert!(all.log().contains("DEBUG"));
    if store != Store::Sqlite {
        assert_eq!(marked_statistics(&deployment, "").await, [""; 0]);
    }
    // The folder has the logs, and the SQLite databases with theirs.
    let files = [marked_files(deployment.folder()), marked_files(&deployment.nats().store())];
    assert_eq!(files.concat(), [""; 0], "{:?}", all.log().lines().find(|line| line.contains(MARKER)));
    assert_eq!([marked_dumps(&deployment).await, marked_answers(&all).await].concat(), [""; 0]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_erasure_waits_for_a_reader_that_keeps_the_value_in_the_log() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    expect_history(&all, &replica("ada"), "1").await;
    let reader = deployment.database("orders").sqlite();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM replicas", [], |_| Ok(())).unwrap();

    erase(&all, 0).await;
    all.stall("complete an erasure", "a long reader").await;
    all.reported("owns", &[r#""waits_for":["orders"]"#]).await;
    all.set_prices("other", [1, 2]).await;
    all.expect_prices("other", [1, 2]).await;
    drop(reader);
    complete(&all).await;
    assert_eq!(marked_files(deployment.folder()), [""; 0]);
}

#[tokio::test]
async fn an_erasure_is_not_complete_while_a_mirror_hides_its_row() {
    let mut deployment = Deployment::new(Store::Postgres, REPLICATION);
    let database = deployment.database("orders").clone();
    // A superuser would see every row.
    database.execute("CREATE ROLE mirror_keeper LOGIN PASSWORD 'p'; GRANT ALL ON SCHEMA public TO mirror_keeper").await;
    deployment.configure(&format!(
        "services.orders = {{ store = 'postgres://mirror_keeper:p@{}', mirrors = [{{ collection = 'tickets', table = 'copies' }}] }}",
        database.url().split_once('@').unwrap().1
    ));
    let all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    database.expect_number("SELECT count(*) FROM copies", 1).await;
    database.execute("ALTER TABLE copies ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY").await;

    erase(&all, 0).await;
    all.stall("complete an erasure", "row-level security").await;
    all.reported("owns", &[r#""waits_for":["orders"]"#]).await;
    database.execute("ALTER TABLE copies DISABLE ROW LEVEL SECURITY; DELETE FROM copies").await;
    complete(&all).await;
}

async fn an_erasure_waits_for_a_column_and_a_table_that_no_mirror_fills_any_more(store: Store) {
    let mut deployment = Deployment::new(store, REPLICATION);
    let copies = "{ collection = 'tickets', table = 'copies'";
    deployment.configure(&format!(
        "services.orders.mirrors = [{copies}, columns = {{ mail = 'text' }} }}, {{ collection = 'tickets', table = 'old' }}]"
    ));
    let (mut all, database) = (deployment.start_all().await, deployment.database("orders").clone());
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    database.expect_number("SELECT count(*) FROM copies JOIN old USING (key)", 1).await;
    all.kill();
    deployment.configure(&format!("services.orders.mirrors = [{copies} }}]"));
    let all = deployment.start_all().await;

    all.put(&ticket("ada"), json!({"mail": "nobody"})).await.expect(200);
    all.post(&format!("{}/erase", ticket("ada")), json!({"keep": "current"})).await.expect(200);
    all.stall("complete an erasure", "no mirror fills").await;
    database.execute("DROP TABLE old").await;
    all.stall("complete an erasure", "`mail` of copies").await;
    database.execute("ALTER TABLE copies DROP COLUMN mail").await;
    complete(&all).await;
}

#[tokio::test]
async fn an_event_that_the_streams_limit_has_dropped_leaves_its_file() {
    let mut deployment = Deployment::new(Store::Sqlite, &format!("nats.stream_max_bytes = 1048576\n{REPLICATION}"));
    let all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    for number in 0..6 {
        all.put(&ticket(&format!("filler{number}")), json!("x".repeat(200_000))).await.expect(201);
    }
    let broker = Broker::of(&deployment).await;
    broker.stream_when("the limit has dropped it", |info| info.state.first_sequence > 1).await;
    assert_ne!(marked_files(&deployment.nats().store()), [""; 0]);

    assert_eq!(erase(&all, 60).await["complete"], true);
    until("NATS has removed the file", async || marked_files(&deployment.nats().store()).is_empty()).await;
    expect_history(&all, &replica("filler5"), "1").await;
}

/// The test stands in for a relay that was held up, and has died before it could say what it has published.
#[tokio::test]
async fn a_version_that_is_published_after_its_erasure_leaves_the_stream_too() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    let broker = Broker::of(&deployment).await;
    broker.published(1).await;
    assert_eq!(erase(&all, 60).await["complete"], true);

    let late = json!({"v": 1, "key": "ada", "version": 1, "value": {"mail": MARKER}});
    broker.send("lockstep.events.tickets", late.to_string()).await;
    broker.stream_when("it has come and gone", |info| (info.state.last_sequence, info.state.messages) == (3, 1)).await;
    complete(&all).await;
}

#[tokio::test]
async fn every_node_of_a_cluster_overwrites_an_erased_event() {
    let mut cluster = NatsCluster::start().unwrap();
    let nats = format!("nats = {{ url = '{}', replicas = 3 }}", cluster.url());
    let deployment = Deployment::new(Store::Sqlite, &format!("{nats}\n{REPLICATION}"));
    let all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    // The logs of the cluster's consensus lie elsewhere, and no client can reach them.
    let streams: Vec<_> = cluster.nodes_mut().iter().map(|node| node.store().join("jetstream/$G")).collect();
    let marked = || streams.iter().filter(|folder| !marked_files(folder).is_empty()).count();
    until("each node has the event", async || marked() == 3).await;
    assert_eq!(erase(&all, 60).await["complete"], true);
    until("no node has it", async || marked() == 0).await;
}

async fn order_with_a_quote(all: &Api) {
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    all.put("/v1/orders/o1?wait=60", quoting(1)).await.expect(200);
}

#[tokio::test]
async fn a_quote_that_a_crash_has_left_in_the_log_goes_at_the_next_start() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut all = deployment.start_all().await;
    order_with_a_quote(&all).await;
    assert_eq!(erase(&all, 60).await["complete"], true);
    all.stop().await;
    // An open connection keeps the log, as a crash does. The padding puts the quote past what the next commits overwrite.
    let crashed = deployment.database("orders").sqlite();
    let late = format!(
        "PRAGMA secure_delete = ON; CREATE TABLE late (quote); INSERT INTO late VALUES (zeroblob(2000000));
         INSERT INTO late VALUES ('{MARKER}'); DROP TABLE late"
    );
    crashed.execute_batch(&late).unwrap();
    assert_eq!(marked_files(deployment.folder()).len(), 1);

    all.restart().await;
    until("no file has the quote", async || marked_files(deployment.folder()).is_empty()).await;
}

#[tokio::test]
async fn a_quote_that_is_stored_after_its_erasure_and_just_before_a_stop_goes_at_the_next_start() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut all = deployment.start_all().await;
    order_with_a_quote(&all).await;
    let database = deployment.database("orders");
    database
        .execute("CREATE TABLE late AS SELECT * FROM orders; CREATE TABLE steps AS SELECT * FROM order_journal")
        .await;
    assert_eq!(erase(&all, 60).await["complete"], true);
    all.stop().await;
    database
        .execute(
            "PRAGMA secure_delete = ON;
             DELETE FROM orders; INSERT INTO orders SELECT * FROM late; DROP TABLE late;
             DELETE FROM order_journal; INSERT INTO order_journal SELECT * FROM steps; DROP TABLE steps",
        )
        .await;
    assert_eq!(marked_dumps(&deployment).await, ["orders"]);

    all.restart().await;
    until("no file has the quote", async || marked_files(deployment.folder()).is_empty()).await;
    deployment.assert_sound().await;
}
