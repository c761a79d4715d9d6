//! `lockstep bench`: what it reports is what the deployment holds, and it notices when that is not so.

use serde_json::{Value, json};

use crate::harness::{Deployment, Finished, Store, eventually, lockstep, replica, run, texts, ticket, versions};

async fn bench(urls: &str, arguments: &str) -> Finished {
    run(lockstep(&["bench", "--url", urls]).args(arguments.split(' '))).await
}

#[track_caller]
fn report(finished: &Finished, code: i32) -> Value {
    assert_eq!(finished.code, Some(code), "{finished:?}");
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(report["ok"], code == 0, "{report}");
    report
}

#[tokio::test]
async fn orders_over_separate_processes_are_reported_as_stored() {
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.configure("token = 'a-token-for-the-bench-test'");
    let mut instances = Vec::new();
    for service in ["store", "orders", "delivery"] {
        instances.push(deployment.start(service).await);
    }
    let urls = instances.iter().map(|instance| instance.url.as_str()).collect::<Vec<_>>().join(",");
    let [store, orders, _] = [0, 1, 2].map(|index| instances[index].with_token("a-token-for-the-bench-test"));

    let refused = bench(&urls, "orders --count 1").await;
    assert!(refused.code == Some(2) && refused.stderr.contains("token"), "{refused:?}");

    let counted = bench(&urls, "orders --count 50 --clients 8 --json --token a-token-for-the-bench-test").await;
    let counted = report(&counted, 0);
    assert_eq!((&counted["count"], &counted["clients"]), (&json!(50), &json!(8)));
    assert_eq!(store.counts(&format!("/v1/stock/store/{}", counted["name"].as_str().unwrap())).await, [0, 0, 50]);
    let latencies = ["p50", "p99", "p999", "max"].map(|at| counted["latency_ms"][at].as_f64().unwrap());
    assert!(latencies[0] > 0.0 && latencies.is_sorted(), "{counted}");

    let timed = bench(&urls, "orders --seconds 0.2 --clients 4 --json --token a-token-for-the-bench-test").await;
    let timed = report(&timed, 0);
    assert_ne!(timed["name"], counted["name"]);
    let placed = orders.list("/v1/orders").await;
    assert_eq!(texts(&placed, "state"), vec!["committed"; 50 + timed["count"].as_u64().unwrap() as usize]);
    assert!(texts(&placed, "id").iter().all(|id| id.parse::<uuid::Uuid>().is_ok()));
}

#[tokio::test]
async fn orders_can_be_returned_counted_or_timed_until_decided() {
    let deployment = Deployment::example(Store::Sqlite);
    let all = deployment.start_all().await;
    for (option, free, assigned) in [("--returned", 4, 0), ("--until decided", 0, 20), ("--counted", 999_999_980, 20)] {
        let report = report(&bench(&all.url, &format!("orders --count 20 --clients 4 --json {option}")).await, 0);
        let pool = format!("/v1/stock/store/{}", report["name"].as_str().unwrap());
        assert_eq!(all.counts(&pool).await, [free, 0, assigned], "{option}");
    }
}

#[tokio::test]
async fn writes_go_round_their_keys_and_reach_the_replica() {
    let deployment = Deployment::example(Store::Sqlite);
    let all = deployment.start_all().await;

    report(&bench(&all.url, "writes --count 32 --keys 3 --clients 8 --replica orders --json").await, 0);
    assert_eq!(versions(&all.list("/v1/replicas/orders/tickets").await), [11, 11, 10]);

    let table = bench(&all.url, "visibility --count 5").await;
    assert_eq!(table.code, Some(0), "{table:?}");
    let lines: Vec<&str> = table.stdout.lines().collect();
    assert!(lines[0].contains("P99.9"), "{lines:?}");
    assert_eq!(lines[1].split_whitespace().take(3).collect::<Vec<_>>(), ["visibility", "1", "5"]);
    assert_eq!(lines[2], "The counts add up.");
    assert_eq!(all.list("/v1/replicas/orders/tickets").await.len(), 3 + 5);

    for (arguments, code, cause) in [
        ("orders --participants store,delivry", 1, "delivry"),
        ("writes --collection tikets", 1, "tikets"),
        ("orders --clients 0", 2, "--clients"),
        ("orders --seconds NaN", 2, "--seconds"),
        ("--seconds 1 orders --count 1", 2, "--count"),
    ] {
        let refused = bench(&all.url, arguments).await;
        assert!(refused.code == Some(code) && refused.stderr.contains(cause), "{arguments}: {refused:?}");
    }
    assert_eq!(all.list("/v1/stock/store").await, Vec::<Value>::new());
}

#[tokio::test]
async fn a_run_outlasts_the_connections_that_the_server_closes_as_idle() {
    let deployment = Deployment::example(Store::Sqlite);
    let impatient = deployment.start_with(&["tickets", "orders"], "http.client_timeout = '1s'").await;

    report(&bench(&impatient.url, "visibility --count 1 --pause 2s --json").await, 0);
}

#[tokio::test]
async fn a_unit_or_a_version_from_elsewhere_fails_the_check() {
    let deployment = Deployment::example(Store::Sqlite);
    let others = deployment.start_with(&["tickets", "store", "delivery"], "").await;
    // While this link is frozen, a run can begin but not end.
    let (link, through_link) = deployment.nats_link();
    let orders = deployment.start_with(&["orders"], &through_link).await;
    let urls = format!("{},{}", others.url, orders.url);
    let first = async |list: &str, field: &str| {
        let found = async || texts(&others.list(list).await, field).first().map(ToString::to_string);
        eventually(&format!("{list} has an item"), async || found().await.ok_or("it is empty".to_owned())).await
    };

    link.freeze();
    let (placing, writing, key) =
        tokio::join!(bench(&urls, "orders --count 3 --json"), bench(&urls, "visibility --count 1 --json"), async {
            let pool = first("/v1/stock/store", "pool").await;
            others.post(&format!("/v1/stock/store/{pool}"), json!({"units": ["stray"]})).await.expect(200);
            let key = first("/v1/records/tickets", "key").await;
            others.put(&ticket(&key), json!("stray")).await.expect(200);
            assert_eq!(orders.get(&replica(&key)).await.status, 404);
            link.heal();
            key
        });
    let pool = "store has 1 free, 0 held and 3 assigned, and should have 0, 0 and 3";
    assert_eq!(report(&placing, 1)["mismatches"], json!([pool]));
    assert!(placing.stderr.contains(pool), "{placing:?}");
    assert_eq!(report(&writing, 1)["mismatches"], json!([format!("{key} is at version 2, and should be at 1")]));
}

#[tokio::test]
async fn aborted_orders_fail_the_check() {
    let (deployment, elsewhere) = (Deployment::example(Store::Sqlite), Deployment::example(Store::Sqlite));
    let (all, foreign_store) = (deployment.start_all().await, elsewhere.start("store").await);

    // The stock goes to a store that the coordinator never asks.
    let finished = bench(&format!("{},{}", foreign_store.url, all.url), "orders --count 4 --json").await;
    let mismatch = report(&finished, 1)["mismatches"][0].to_string();
    assert!(mismatch.contains("4 of 4 orders were aborted") && mismatch.contains("sold-out"), "{mismatch}");
}
