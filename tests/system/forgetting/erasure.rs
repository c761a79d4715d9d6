//! Erasure of a record and of an order.

use std::fs;

use inlockstep_sandbox::Scratch;
use serde_json::{Value, json};

use super::{expect_history, order, order_and_return, pruned, retain};
use crate::harness::{
    AGENTS, Api, BURGERS, Broker, Captured, Deployment, NO_REPAIR, REPLICATION, Store, eventually, lockstep, meal,
    meal_with, replica, run, ticket, until,
};
use crate::on_both_stores;

on_both_stores!(
    an_erased_record_is_in_no_store_no_stream_and_no_answer,
    a_late_event_does_not_bring_an_erased_value_back,
    a_replica_that_jumps_over_an_erasure_still_erases,
    an_erasure_waits_for_each_database_that_its_replica_has_had,
    an_erased_order_is_in_no_store_and_no_answer,
);

pub(super) const MARKER: &str = "ada@example.org";

/// The dumps that have the marker, as text or as hexadecimal bytes.
pub(super) async fn marked_dumps(deployment: &Deployment) -> Vec<String> {
    let folder = Scratch::new("dumps").unwrap();
    let dumped = deployment.back_up(&folder.path().join("now")).await;
    assert_eq!(dumped.code, Some(0), "{dumped:?}");
    let hexadecimal: String = MARKER.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut files: Vec<_> = fs::read_dir(folder.path().join("now")).unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    files.retain(|file| {
        let dump = String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        dump.contains(MARKER) || dump.contains(&hexadecimal)
    });
    files.iter().map(|file| file.file_stem().unwrap().display().to_string()).collect()
}

pub(super) async fn marked_events(broker: &Broker) -> Vec<Captured> {
    let mut marked = Vec::new();
    for sequence in 1..=broker.stream.get_info().await.unwrap().state.last_sequence {
        let Ok(entry) = broker.stream.get_raw_message(sequence).await else { continue };
        if String::from_utf8_lossy(&entry.payload).contains(MARKER) {
            marked.push(Captured { subject: entry.subject.to_string(), payload: entry.payload });
        }
    }
    marked
}

/// Asks every route that the process describes, with each of these names for each parameter, and gives the paths whose
/// answers have the marker.
pub(super) async fn marked_answers(api: &Api) -> Vec<String> {
    let names = |parameter: &str| match parameter {
        "{service}" | "{participant}" => vec!["tickets", "orders", "store", "delivery"],
        "{collection}" => vec!["tickets"],
        "{key}" => vec!["ada"],
        "{pool}" => vec!["burger"],
        _ => vec!["o1"],
    };
    let description = api.get("/openapi.json").await.expect(200);
    let mut marked = Vec::new();
    for (route, _) in description["paths"].as_object().unwrap().iter().filter(|(_, verbs)| verbs["get"].is_object()) {
        let paths = route.split('/').skip(1).fold(vec![String::new()], |paths, segment| {
            let choices = if segment.starts_with('{') { names(segment) } else { vec![segment] };
            paths.iter().flat_map(|path| choices.iter().map(move |choice| format!("{path}/{choice}"))).collect()
        });
        for path in paths {
            if api.get(&path).await.text.contains(MARKER) {
                marked.push(path);
            }
        }
    }
    marked
}

pub(super) async fn erase(owner: &Api, wait: u32) -> Value {
    owner.post(&format!("{}/erase?wait={wait}", ticket("ada")), Value::Null).await.expect(200)
}

pub(super) async fn complete(owner: &Api) {
    let erasure = owner.get(&format!("{}/erasure?wait=60", ticket("ada"))).await.expect(200);
    assert_eq!(erasure["complete"], true, "{erasure}");
}

pub(super) fn quoting(version: u64) -> Value {
    let mut quoting = meal();
    quoting["lines"][0]["quote"] = json!({"collection": "tickets", "key": "ada", "version": version});
    quoting
}

async fn an_erased_record_is_in_no_store_no_stream_and_no_answer(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure("services.orders.mirrors = [{ collection = 'tickets', table = 'copies' }]");
    deployment.configure("services.search.replicates = ['tickets']");
    let all = deployment.start_with(&["tickets", "orders", "store", "delivery"], "").await;
    let (mut search, broker) = (deployment.start("search").await, Broker::of(&deployment).await);
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    all.set_prices("other", [1, 2]).await;
    for price in [1, 2] {
        all.put(&ticket("ada"), json!({"mail": MARKER, "price": price})).await;
    }
    expect_history(&search, "/v1/replicas/search/tickets/ada", "1 2").await;
    expect_history(&all, &replica("ada"), "1 2").await;
    all.put("/v1/orders/o1?wait=60", quoting(2)).await.expect(200);
    let poison = json!({"v": 1, "key": "ada", "version": 1, "mail": MARKER});
    broker.send("lockstep.events.tickets", poison.to_string()).await;
    until("the poison is a dead letter", async || all.list("/v1/dead-letters/orders").await.len() == 1).await;
    assert_eq!(marked_dumps(&deployment).await, ["orders", "search", "tickets"]);
    assert_eq!(marked_events(&broker).await.len(), 3);
    assert!(marked_answers(&all).await.len() >= 10);

    search.stop().await;
    assert_eq!(erase(&all, 0).await["version"], 3);
    all.reported("owns", &[r#""erasing":1"#, r#""stream_scrubbed":true"#, r#""waits_for":["search"]"#]).await;
    let status = run(&mut lockstep(&["status", "--url", &all.url])).await;
    assert!(status.stdout.contains("has 1 erasure incomplete in tickets"), "{status:?}");
    search.restart().await;
    complete(&all).await;

    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    assert_eq!(marked_events(&broker).await.len(), 0);
    assert_eq!([marked_answers(&all).await, marked_answers(&search).await].concat(), [""; 0]);
    expect_history(&all, &ticket("ada"), "3de").await;
    expect_history(&all, &replica("ada"), "3de").await;
    all.expect_prices("other", [1, 2]).await;
    let repeated = all.put("/v1/orders/o1", quoting(2)).await.expect(200);
    assert_eq!((&repeated["state"], &repeated["lines"][0]["quote"]["value"]), (&json!("committed"), &Value::Null));
    deployment.assert_sound().await;

    assert_eq!(all.set_prices("ada", [7]).await, 4);
    expect_history(&all, &replica("ada"), "3de 4").await;
    deployment.assert_sound().await;
}

async fn a_late_event_does_not_bring_an_erased_value_back(store: Store) {
    let deployment = Deployment::new(store, &format!("{REPLICATION}\n{NO_REPAIR}"));
    let tickets = deployment.start("tickets").await;
    for price in [1, 2, 3] {
        tickets.put(&ticket("ada"), json!({"mail": MARKER, "price": price})).await;
    }
    tickets.delete(&ticket("ada")).await.expect(200);
    let broker = Broker::of(&deployment).await;
    let events = broker.intercept(4).await;
    let orders = deployment.start("orders").await;
    broker.publish(&events[0]).await;
    broker.publish(&events[2]).await;
    broker.drained(6).await;

    assert_eq!(erase(&tickets, 60).await["complete"], true);
    for event in &events {
        broker.publish(event).await;
    }
    broker.drained(11).await;
    expect_history(&orders, &replica("ada"), "5dej").await;
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn an_erasure_whose_reading_of_the_stream_is_cut_off_says_so_and_tries_again() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (link, through_link) = deployment.nats_link();
    let tickets = deployment.start_with(&["tickets"], &through_link).await;
    let (orders, broker) = (deployment.start("orders").await, Broker::of(&deployment).await);
    tickets.put(&ticket("ada"), json!({"mail": MARKER})).await;
    expect_history(&orders, &replica("ada"), "1").await;

    link.cut_at("CONSUMER.MSG.NEXT");
    erase(&tickets, 0).await;
    tickets.stall("complete an erasure", "NATS does not answer a fetch").await;
    assert_eq!(marked_events(&broker).await.len(), 1);

    link.heal();
    complete(&tickets).await;
    assert_eq!(marked_events(&broker).await.len(), 0);
    tickets.no_stalls().await;
}

async fn a_replica_that_jumps_over_an_erasure_still_erases(store: Store) {
    let mut deployment = Deployment::new(store, &format!("{REPLICATION}\n{}", retain(&["tickets"])));
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    expect_history(&orders, &replica("ada"), "1").await;
    orders.stop().await;
    erase(&tickets, 0).await;
    tickets.set_prices("ada", [3, 4]).await;
    expect_history(&tickets, &ticket("ada"), "4").await;
    deployment.nats().wipe().unwrap();
    deployment.nats().restart().unwrap();
    assert_eq!(marked_dumps(&deployment).await, ["orders"]);

    orders.restart().await;
    complete(&tickets).await;
    orders.get(&format!("{}?min_version=4&wait=60", replica("ada"))).await.expect(200);
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    deployment.assert_sound().await;
}

async fn an_erasure_waits_for_each_database_that_its_replica_has_had(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    expect_history(&orders, &replica("ada"), "1").await;
    let database = async |api: &Api| api.get("/v1/status").await.json["services"][0]["database"].clone();
    let expect_abandoned = async |database: Value| {
        let subject = format!("orders/{}", database.as_str().unwrap());
        tickets.reported("left", &[r#""kind":"abandoned""#, &subject, "delete that database"]).await;
        subject
    };
    let own = database(&orders).await;
    orders.stop().await;

    let elsewhere = format!("services.orders.store = '{}'", deployment.new_database().url());
    let mut stray = deployment.start_with(&["orders"], &elsewhere).await;
    erase(&tickets, 0).await;
    expect_history(&stray, &replica("ada"), "2de").await;
    expect_abandoned(own).await;
    let progress = tickets.get(&format!("{}/erasure?wait=3", ticket("ada"))).await.json;
    assert_eq!([&progress["complete"], &progress["waits_for"]], [&json!(false), &json!(["orders"])]);

    let other = database(&stray).await;
    stray.stop().await;
    orders.restart().await;
    let subject = expect_abandoned(other).await;
    let settled = run(&mut lockstep(&["settle", "tickets", "abandoned", &subject, "--url", &tickets.url])).await;
    assert_eq!(settled.code, Some(0), "{settled:?}");
    complete(&tickets).await;
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
}

async fn an_erased_order_is_in_no_store_and_no_answer(store: Store) {
    let mut deployment = Deployment::example(store);
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 2).await;
    all.stock(AGENTS, 2).await;
    let terms = json!({"confirm": "manual", "metadata": {"mail": MARKER}});
    order(&all, "o1", terms.clone()).await;
    assert_eq!(all.post("/v1/orders/o1/erase", Value::Null).await.expect(409)["code"], "unfinished");
    all.post("/v1/orders/unknown/erase", Value::Null).await.expect(404);
    let committed = all.post("/v1/orders/o1/confirm?wait=60", Value::Null).await.expect(200);
    assert_eq!(marked_dumps(&deployment).await, ["orders"]);

    let erased = all.post("/v1/orders/o1/erase", Value::Null).await.expect(200);
    assert_eq!((&erased["erased"], &erased["lines"]), (&json!(true), &committed["lines"]));
    assert_eq!(all.post("/v1/orders/o1/erase", Value::Null).await.expect(200), erased);
    assert_eq!(all.put("/v1/orders/o1", meal_with(terms.clone())).await.expect(200), erased);
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    assert_eq!(marked_answers(&all).await, [""; 0]);
    all.post("/v1/orders/o1/return?wait=60", Value::Null).await.expect(200);
    deployment.assert_sound().await;

    all.stop().await;
    deployment.configure(&retain(&["orders"]));
    let all = deployment.start_all().await;
    order_and_return(&all, "o2").await;
    pruned(&all, "/v1/orders/o2").await;
    assert_eq!(all.put("/v1/orders/o1", meal_with(terms)).await.expect(200)["pruned"], true);
    all.post("/v1/orders/o2/erase", Value::Null).await.expect(200);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_captured_key_is_erased_only_once_its_row_is_gone() {
    let deployment = Deployment::new(Store::Postgres, REPLICATION);
    let database = deployment.database("tickets");
    database
        .execute(&format!(
            "CREATE TABLE people (id text PRIMARY KEY, mail text); INSERT INTO people VALUES ('ada', '{MARKER}')"
        ))
        .await;
    let capture = "services.tickets.captures = [{ collection = 'tickets', table = 'public.people' }]";
    let installed = run(lockstep(&["captures", "install", "--config"]).arg(deployment.file(capture))).await;
    assert_eq!(installed.code, Some(0), "{installed:?}");
    let all = deployment.start_with(&[], capture).await;
    expect_history(&all, &replica("ada"), "1").await;
    assert_eq!(all.post(&format!("{}/erase", ticket("ada")), Value::Null).await.expect(409)["code"], "captured");

    database.execute("UPDATE people SET mail = mail || '!'; DELETE FROM people").await;
    assert_eq!(erase(&all, 60).await["complete"], true);
    assert_eq!(marked_dumps(&deployment).await, [""; 0]);
    all.post(&format!("{}/erase", ticket("nobody")), Value::Null).await.expect(404);
}

#[tokio::test]
async fn the_audit_finds_an_erased_version_that_is_back() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let mut all = deployment.start_all().await;
    all.put(&ticket("ada"), json!({"mail": MARKER})).await.expect(201);
    expect_history(&all, &replica("ada"), "1").await;
    let database = deployment.database("orders");
    database.execute("CREATE TABLE hoard AS SELECT * FROM replica_journal").await;
    erase(&all, 60).await;
    all.stop().await;
    database.execute("UPDATE hoard SET seq = 0; INSERT INTO replica_journal SELECT * FROM hoard").await;
    eventually("the audit finds it", async || match deployment.findings().await {
        findings if findings.iter().any(|finding| finding.starts_with("stays-erased")) => Ok(()),
        findings => Err(format!("{findings:?}")),
    })
    .await;
}
