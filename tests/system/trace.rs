//! `lockstep orders trace`, a participant's history, and the console's server. `model/explorer/browser` has its page.

use std::fs;

use inlockstep_model::{Limits, Progress, Scenario};
use inlockstep_sandbox::Process;
use serde_json::{Value, json};

use crate::harness::{AGENTS, Api, BURGERS, Deployment, Finished, RESERVATION, Store};
use crate::harness::{eventually, lockstep, meal, meal_with, run, segment, texts};
use crate::on_both_stores;

on_both_stores!(a_participant_lists_its_turns_for_an_order);

async fn trace(processes: &[&Api], arguments: &[&str]) -> Finished {
    let urls: Vec<_> = processes.iter().map(|api| api.url.as_str()).collect();
    run(lockstep(&["orders", "trace", "--url", &urls.join(",")]).args(arguments).env_remove("LOCKSTEP_TOKEN")).await
}

async fn traced(processes: &[&Api], id: &str) -> Value {
    let finished = trace(processes, &[id, "--json"]).await;
    serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:?}"))
}

fn sentences(trace: &Value) -> Vec<&str> {
    texts(trace["steps"].as_array().unwrap(), "sentence")
}

#[track_caller]
fn assert_tells(trace: &Value, sentence: &str) {
    assert!(sentences(trace).contains(&sentence), "no {sentence:?} in {trace:#}");
}

async fn a_participant_lists_its_turns_for_an_order(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let api = deployment.start_all().await;
    api.stock(BURGERS, 2).await;
    api.stock(AGENTS, 1).await;
    for (id, state) in [("paid", "committed"), ("late", "aborted")] {
        api.place(id, meal()).await;
        api.order_in(id, state).await;
    }
    api.post("/v1/stock/store/orders/paid/return", json!({"units": ["u0"]})).await.expect(200);

    let history = async || api.list("/v1/holds/store/paid/history?limit=2").await;
    crate::harness::until("the coordinator has heard of the return", async || history().await.len() > 3).await;
    let steps = history().await;
    assert_eq!(texts(&steps, "outcome"), ["held", "assigned", "returned", "reported"]);
    assert_eq!(
        (&steps[0]["input"], &steps[2]["input"], &steps[2]["units"]),
        (&json!("reserve"), &json!("return"), &json!(["u0"]))
    );
    assert_eq!(texts(&api.list("/v1/holds/store/late/history").await, "outcome"), ["held", "released"]);
    assert_eq!(texts(&api.list("/v1/holds/delivery/late/history").await, "outcome"), ["refused"]);
    api.get("/v1/holds/store/never/history").await.expect(404);
    let listed = run(&mut lockstep(&["holds", "history", "store", "paid", "--url", &api.url])).await;
    assert_eq!(listed.stdout.lines().count(), 5, "{listed:?}");
}

#[tokio::test]
async fn a_real_order_reads_as_the_checkers_run_does() {
    let mut deployment = Deployment::new(Store::Sqlite, RESERVATION);
    deployment.configure("timing.hold_timer = '1h'");
    let orders = deployment.start("orders").await;
    let participants = deployment.start_with(&["store", "delivery"], "").await;
    participants.post(BURGERS, json!({"units": ["p1"]})).await.expect(200);
    participants.post(AGENTS, json!({"units": ["a1"]})).await.expect(200);
    orders.place("1", meal()).await;
    orders.order_in("1", "committed").await;

    let scenario = Scenario::parse("one", "protocol = 'reservation'").unwrap();
    let report = scenario.check(&Limits::default(), &Progress::default());
    let commit = report.witnesses.iter().find(|witness| witness.name == "commit").unwrap();
    let frames = scenario.viewer().trace(commit.path.as_ref().unwrap()).unwrap().frames;
    let with_real_names =
        |sentence: &str| sentence.replace("packet p1", "unit p1 in burger").replace("agent a1", "unit a1 in agents");
    let checked: Vec<_> = frames[1..].iter().map(|frame| with_real_names(&frame.sentence)).collect();

    let real = traced(&[&participants, &orders], "1").await;
    assert_eq!((&real["headline"], &real["gaps"]), (&json!("Order 1 is committed."), &json!([])));
    assert_eq!(sentences(&real).len(), checked.len());
    // From the decision on, the participants race.
    assert_eq!(sentences(&real)[..5], checked[..5]);
    checked.iter().filter(|it| it.contains("assigns")).for_each(|sentence| assert_tells(&real, sentence));

    orders.place("2", meal()).await;
    orders.order_in("2", "aborted").await;
    let sold_out = traced(&[&participants, &orders], "2").await;
    assert_eq!(sold_out["headline"], "Order 2 is aborted (sold out at store).");
    assert_tells(&sold_out, r#"store receives "abort" for order 2: it stores nothing and answers "aborted""#);
    assert_tells(
        &sold_out,
        r#"delivery receives "abort" for order 2: it remembers the order as released and answers "aborted""#,
    );
}

#[tokio::test]
async fn a_trace_says_whom_an_order_waits_for_and_what_it_could_not_read() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let rest = deployment.start_with(&["orders", "delivery"], "").await;
    let mut store = deployment.start("store").await;
    store.kill();
    // The lines are not in reserving order, and no answer shows who was asked.
    let mut order = meal_with(json!({"ttl": "1ms"}));
    order["lines"].as_array_mut().unwrap().reverse();
    rest.place("7", order).await;
    let stuck = eventually("only store is awaited", async || {
        let trace = traced(&[&rest, &store], "7").await;
        let is_stuck = trace["headline"] == "Order 7 is aborting (past its deadline), and waits for store.";
        if is_stuck { Ok(trace) } else { Err(trace.to_string()) }
    })
    .await;
    assert_eq!(
        sentences(&stuck)[0],
        "a client places order 7: orders stores it as reserving and asks store to reserve"
    );
    assert!(stuck["gaps"][0].as_str().unwrap().contains(&format!("no answer from {}", store.url)), "{stuck}");

    for (processes, id, why) in [(&[&*rest], "8", "orders has no order \"8\""), (&[&*store], "7", "no answer from")] {
        let failed = trace(processes, &[id]).await;
        assert_eq!((failed.code, failed.stdout.as_str()), (Some(1), ""));
        assert!(failed.stderr.contains(why), "{}", failed.stderr);
    }
    let config = deployment.file("");
    let before = fs::read(&config).unwrap();
    assert_eq!(trace(&[&rest], &["7", "--html", config.to_str().unwrap()]).await.code, Some(2));
    assert_eq!(fs::read(&config).unwrap(), before);
}

#[tokio::test]
async fn the_console_only_reads_and_only_on_loopback_and_finds_the_end_of_a_long_history() {
    let refused = run(&mut lockstep(&["console", "--url", "127.0.0.1:1", "--listen", "0.0.0.0:0"])).await;
    assert!(refused.code == Some(2) && refused.stderr.contains("loopback"), "{refused:?}");

    let deployment = Deployment::example(Store::Sqlite);
    let tokens = "token = 'all'
        tokens.console = { secret = 'look', allow = ['status', 'orders:read', 'stock:read', 'records:read', 'replicas:read'] }";
    let instance = deployment.start_with(&[], tokens).await;
    let api = instance.with_token("all");
    let key = "a/b?c";
    api.set_prices(key, 1..=150).await;
    api.expect_prices(key, 1..=150).await;
    let output = deployment.folder().join("console");
    let mut command = lockstep(&["console", "--url", &api.url, "--token", "look", "--listen", "127.0.0.1:0"]);
    let _console = Process::spawn(command.stdout(fs::File::create(&output).unwrap())).unwrap();
    let console = eventually("the console prints its link", async || {
        let printed = fs::read_to_string(&output).unwrap();
        let link = printed.strip_suffix("/\n").and_then(|line| line.split(' ').next_back());
        link.map(|link| Api::new(link.into())).ok_or(printed.clone())
    })
    .await;

    let incident = eventually("the console has the key", async || {
        let mut reply = console.get(&format!("/api/key?collection=tickets&id={}", segment(key))).await;
        if reply.json["incident"]["state"] == "in step" { Ok(reply.json["incident"].take()) } else { Err(reply.text) }
    })
    .await;
    assert_eq!(incident["headline"], "a/b?c is at version 150 at tickets and orders.");
    assert_eq!(sentences(&incident).len(), 40);
    assert_eq!(
        sentences(&incident)[0],
        r#"a client sets a/b?c to {"price":131}: tickets stores version 131 with its event"#
    );

    assert_eq!(console.post("/api/order?id=1", Value::Null).await.status, 405);
    assert_eq!(console.get("/v1/status").await.status, 404);
    for (header, value) in [("host", "rebound.example"), ("sec-fetch-site", "cross-site")] {
        let answer = console.request(reqwest::Method::GET, "/api/diagnosis").header(header, value).send().await;
        assert_eq!(answer.unwrap().status(), 403);
    }
}
