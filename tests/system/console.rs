//! What the console's server and `lockstep status` say of real troubles. `model/explorer/browser` has the page.

use std::fs;
use std::time::{Duration, Instant};

use async_nats::jetstream;
use axum::routing::post;
use axum::{Json, Router};
use inlockstep_sandbox::{Port, Process};
use serde_json::{Value, json};

use crate::harness::{AGENTS, Api, BURGERS, Deployment, Finished, REPLICATION, RESERVATION, Store};
use crate::harness::{eventually, lockstep, meal, meal_with, run, segment, ticket};
use crate::on_both_stores;

on_both_stores!(a_refund_behind_held_orders_is_shown_whichever_instance_answers);

struct Screens {
    console: Api,
    urls: String,
    _process: Process,
}

impl Screens {
    async fn of(deployment: &Deployment, processes: &[&Api]) -> Self {
        let urls = processes.iter().map(|api| api.url.as_str()).collect::<Vec<_>>().join(",");
        let output = deployment.folder().join("console");
        let mut command = lockstep(&["console", "--url", &urls, "--listen", "127.0.0.1:0"]);
        let process = Process::spawn(command.stdout(fs::File::create(&output).unwrap())).unwrap();
        let console = eventually("the console prints its link", async || {
            let printed = fs::read_to_string(&output).unwrap();
            let link = printed.strip_suffix("/\n").and_then(|line| line.split(' ').next_back());
            link.map(|link| Api::new(link.into())).ok_or(printed.clone())
        })
        .await;
        Self { console, urls, _process: process }
    }

    async fn status(&self) -> Finished {
        run(&mut lockstep(&["status", "--url", &self.urls])).await
    }

    /// Waits until the console's answer to `question` has this text.
    async fn answer(&self, question: &str, text: &str) -> Value {
        eventually(&format!("the console says {text:?}"), async || {
            let reply = self.console.get(&format!("/api/{question}")).await;
            if reply.text.contains(text) { Ok(reply.json) } else { Err(reply.text) }
        })
        .await
    }

    async fn both_say(&self, text: &str) -> Value {
        eventually(&format!("status says {text:?}"), async || {
            let printed = self.status().await.stdout;
            if printed.contains(text) { Ok(()) } else { Err(printed) }
        })
        .await;
        self.answer("diagnosis", text).await
    }

    async fn key(&self, collection: &str, key: &str, state: &str) -> Value {
        let question = format!("key?collection={collection}&id={}", segment(key));
        self.answer(&question, &format!(r#""state":"{state}""#)).await["incident"].take()
    }

    async fn order(&self, id: &str, text: &str) -> Value {
        self.answer(&format!("order?id={}", segment(id)), text).await["incident"].take()
    }
}

async fn a_refund_behind_held_orders_is_shown_whichever_instance_answers(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let (mut first, second) = (deployment.start("orders").await, deployment.start("orders").await);
    let (packets, mut delivery) = (deployment.start("store").await, deployment.start("delivery").await);
    packets.stock(BURGERS, 22).await;
    delivery.stock(AGENTS, 22).await;
    for number in 0..21 {
        first
            .put(&format!("/v1/orders/held{number}?wait=60"), meal_with(json!({"confirm": "manual"})))
            .await
            .expect(200);
    }
    first.put("/v1/orders/paid?wait=60", meal()).await.expect(200);
    let screens = Screens::of(&deployment, &[&first, &second, &packets, &delivery]).await;
    let holds = screens.answer("diagnosis", "Nothing is stuck.").await["holds"].take();
    let oldest: Vec<_> = holds["rows"].as_array().unwrap().iter().map(|hold| hold["id"].as_str().unwrap()).collect();
    assert_eq!((&holds["total"], &oldest[..4]), (&json!(42), &["held0", "held0", "held1", "held1"][..]));

    delivery.kill();
    first.post("/v1/orders/paid/return?wait=0", Value::Null).await.expect(202);
    first.kill();
    screens.both_say("1 order waits for delivery").await;
    let diagnosis = screens.answer("diagnosis", "1 of 2 answer").await;
    let refund = &diagnosis["orders"]["rows"][0];
    assert_eq!([&refund["id"], &refund["state"]], ["paid", "returning"]);
    assert!(screens.status().await.stdout.contains("committed, returning"));
}

#[tokio::test]
async fn an_erasure_shows_until_a_stopped_replica_has_done_its_part() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("k", [10]).await;
    let screens = Screens::of(&deployment, &[&tickets, &orders]).await;
    screens.answer("diagnosis", "Nothing is stuck.").await;
    screens.key("tickets", "k", "in step").await;
    orders.kill();
    tickets.post(&format!("{}/erase", ticket("k")), Value::Null).await.expect(200);

    screens.both_say("It waits for orders.").await;
    let headline = screens.key("tickets", "k", "erasing").await["headline"].to_string();
    assert!(headline.contains("may still be at") && headline.contains("orders"), "{headline}");
    let diagnosis = screens.answer("diagnosis", "does not answer").await;
    assert_eq!(diagnosis["services"][1]["figures"], json!([["replicates tickets", "unknown"]]));
}

#[tokio::test]
async fn a_key_shows_its_parked_version_and_its_dead_letter() {
    let follows = "[[services.orders.follows]]\ncollection = 'legacy'\nstream = 'OLD'\nsubjects = ['old']\nkey = 'id'\nversion = 'v'";
    let deployment = Deployment::new(Store::Sqlite, follows);
    let streams = jetstream::new(deployment.nats_client().await);
    let old = jetstream::stream::Config { name: "OLD".into(), subjects: vec!["old".into()], ..Default::default() };
    streams.create_stream(old).await.unwrap();
    for (id, version, price) in [("early", 2, 1), ("gap", 1, 1), ("gap", 3, 1), ("twice", 1, 1), ("twice", 1, 2)] {
        let event = json!({"id": id, "v": version, "price": price}).to_string();
        streams.publish("old", event.into()).await.unwrap().await.unwrap();
    }
    let orders = deployment.start("orders").await;
    let screens = Screens::of(&deployment, &[&orders]).await;
    screens.both_say("has 2 events of legacy parked").await;
    screens.key("legacy", "gap", "parked").await;
    screens.key("legacy", "early", "parked").await;
    screens.answer("search?id=early", r#""collection":"legacy""#).await;
    let advice = screens.key("legacy", "twice", "dead letter").await["advice"].to_string();
    assert!(advice.contains("lockstep dead-letters list orders"), "{advice}");
}

#[tokio::test]
async fn a_version_of_another_history_is_not_drawn_as_the_owners() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let (mut tickets, mut orders) = (deployment.start("tickets").await, deployment.start("orders").await);
    tickets.set_prices("k", [1]).await;
    tickets.stop().await;
    deployment.database("tickets").back_up().await;
    tickets.restart().await;
    tickets.set_prices("k", [2]).await;
    orders.expect_prices("k", [1, 2]).await;
    tickets.stop().await;
    orders.kill();
    deployment.database("orders").forget_marks().await;
    deployment.forget_events().await;
    orders.restart().await;
    deployment.database("tickets").restore().await;
    tickets.restart().await;
    tickets.set_prices("k", [7]).await;

    let screens = Screens::of(&deployment, &[&tickets, &orders]).await;
    screens.both_say("has diverged in tickets").await;
    let last = screens.key("tickets", "k", "diverged").await["steps"][3].take();
    assert!(last["sentence"].as_str().unwrap().contains("from another history"), "{last}");
    assert_eq!(last["events"][0]["type"], "mark");
}

#[tokio::test]
async fn a_doubtful_order_says_how_to_end_it_and_shows_no_placeholder() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut all = deployment.start_all().await;
    all.stock(BURGERS, 1).await;
    all.stock(AGENTS, 1).await;
    all.put("/v1/orders/1?wait=60", meal_with(json!({"confirm": "manual"}))).await.expect(200);
    all.stop().await;
    deployment.database("orders").erase().await;
    deployment.recover(&["--restored", "orders"]).await;
    all.restart().await;

    let screens = Screens::of(&deployment, &[&all]).await;
    screens.both_say("If its client was told that it is committed").await;
    let order = screens.order("1", "waits for an operator").await;
    assert!(order["advice"].as_str().unwrap().contains("lockstep orders resolve"), "{order}");
    let facts: Vec<_> = order["facts"].as_array().unwrap().iter().map(|fact| &fact[0]).collect();
    assert_eq!(facts, ["store", "delivery"]);
}

#[tokio::test]
async fn a_participant_over_http_is_a_warning_only_while_it_fails() {
    let port = Port::claim().unwrap();
    let configuration =
        format!("services.orders.coordinates = ['payment']\nservices.payment.url = 'http://{}'", port.address());
    let deployment = Deployment::new(Store::Sqlite, &configuration);
    let orders = deployment.start("orders").await;
    let terms = json!({"lines": [{"participant": "payment", "pool": "cards"}], "ttl": "10m"});
    orders.put("/v1/orders/1?wait=0", terms).await.expect(202);
    let screens = Screens::of(&deployment, &[&orders]).await;
    screens.both_say("1 order waits for payment, which cannot be called: ").await;
    let gaps = screens.order("1", "payment cannot be called: ").await["gaps"].take();
    assert_eq!(gaps.as_array().unwrap().len(), 1, "{gaps}");

    let answer = async |Json(request): Json<Value>| match request["type"].as_str() {
        Some("reserve") => Json(json!({"v": 1, "order": "1", "type": "yes", "units": [["c1"]]})),
        _ => Json(json!({"v": 1, "order": "1", "type": "committed"})),
    };
    let listener = tokio::net::TcpListener::bind(port.address()).await.unwrap();
    tokio::spawn(async move { axum::serve(listener, Router::new().route("/", post(answer))).await });
    let order = screens.order("1", "Order 1 is committed.").await;
    assert_eq!(order["gaps"], json!([]));
    assert!(order["notes"][0].as_str().unwrap().starts_with("payment is another program"), "{order}");
}

#[tokio::test]
async fn a_pruned_order_opens() {
    let deployment = Deployment::new(Store::Sqlite, &format!("{RESERVATION}\nservices.orders.retain = '1s'"));
    let all = deployment.start_all().await;
    all.put("/v1/orders/1?wait=60", meal()).await.expect(200);
    let order = Screens::of(&deployment, &[&all]).await.order("1", "Retention has pruned it").await;
    assert_eq!(order["state"], "aborted");
}

#[tokio::test]
async fn status_does_not_wait_for_a_frozen_process() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let tickets = deployment.start("tickets").await;
    // The system accepts its connections, and nothing answers them.
    let frozen = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (urls, started) = (format!("{},{}", frozen.local_addr().unwrap(), tickets.url), Instant::now());
    let status = run(&mut lockstep(&["status", "--url", &urls])).await;
    assert!(started.elapsed() < Duration::from_secs(30) && status.code == Some(1), "{status:?}");
    assert!(status.stdout.contains("does not answer") && status.stdout.contains(&tickets.url), "{status:?}");
}
