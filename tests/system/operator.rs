//! The operator's commands, the logs and the metrics.

use std::fs;
use std::path::Path;

use async_nats::jetstream;
use inlockstep_sandbox::Port;
use serde_json::{Value, json};

use crate::harness::{Api, Deployment, Finished, RESERVATION, Store, eventually, lockstep, run, until};
use crate::http::{add_units, assert_problem, burger};
use crate::on_both_stores;

on_both_stores!(status_and_metrics_show_what_is_stuck);

const FOLLOWS: &str = r#"[[services.orders.follows]]
collection = "legacy"
stream = "OLD"
subjects = ["old"]
key = "id"
version = "version""#;

/// Runs a command whose words have no spaces in them.
async fn operate(url: &str, words: &str) -> Finished {
    run(lockstep(&words.split(' ').collect::<Vec<_>>()).env("LOCKSTEP_URL", url).env_remove("LOCKSTEP_TOKEN")).await
}

/// What a command prints, with each run of spaces as one.
async fn printed(url: &str, words: &str) -> String {
    let finished = operate(url, words).await;
    assert_eq!(finished.code, Some(0), "{words}: {finished:?}");
    finished.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

async fn has_sample(api: &Api, sample: &str) {
    eventually(sample, async || {
        let text = api.get("/metrics").await.text;
        if text.lines().any(|line| line.starts_with(sample)) { Ok(()) } else { Err(text) }
    })
    .await;
}

#[tokio::test]
async fn each_command_prints_a_table_or_json() {
    let deployment = Deployment::example(Store::Sqlite);
    let (owner, rest) = (deployment.start("tickets").await, deployment.start_with(&["orders", "store"], "").await);
    let url = format!("{},{}", owner.url, rest.url);
    let order = json!({"lines": [{"participant": "store", "pool": "burger", "quantity": 2}], "confirm": "manual"});
    let file = deployment.folder().join("order.json");
    fs::write(&file, &crate::configuration::as_windows_saves(&format!("{order:#}"))[0]).unwrap();
    for (words, expected) in [
        ("records put tickets a/b 1.10", "KEY VERSION VALUE\na/b 1 1.10\n"),
        ("records put tickets a/b \"x\" --if-version 1 --json", "{\"key\":\"a/b\",\"version\":2,\"value\":\"x\"}\n"),
        ("records get tickets a/b", "a/b 2 \"x\"\n"),
        ("records list tickets", "a/b 2 \"x\"\n"),
        ("records delete tickets a/b", "KEY VERSION\na/b 3\n"),
        ("records history tickets a/b", "VERSION VALUE\n1 1.10\n2 \"x\"\n3 (deleted)\n"),
        ("changes tickets", "record tickets/a/b v3 (deleted)\n"),
        ("stock add store burger p1 p2 p3", "POOL FREE HELD ASSIGNED\nburger 3 0 0\n"),
        ("stock retire store burger p3", "p3 retired\n"),
        (&format!("orders place o1 @{}", file.display()), "store burger 2 p1, p2 -\n"),
        ("orders list --state held", "o1 held - confirm or cancel, until "),
        ("holds list store", "o1 held burger: p1, p2 "),
        ("orders confirm o1", "o1 committed "),
        ("orders history o1", " reply store finished committed\n"),
        ("stock return store o1 p1", "o1 assigned burger: p2 "),
        ("stock units store burger", "p1 free - false\np2 assigned o1 false\n"),
        ("stock list store --json", "{\"pool\":\"burger\",\"free\":1,\"held\":0,\"assigned\":1}\n"),
        (&format!("orders place o2 {order}"), "sold-out: burger at store"),
        ("orders cancel o3", "o3 aborted cancelled "),
    ] {
        let printed = printed(&url, words).await;
        assert!(printed.contains(expected), "{words}:\n{printed}");
    }
    rest.get("/v1/replicas/orders/tickets/a%2Fb?min_version=3&wait=60").await.expect(404);
    assert_eq!(printed(&url, "records history tickets a/b --replica orders --json").await.lines().count(), 3);
    let cut = operate(&url, "orders list --limit 2 --json").await;
    assert!(cut.stdout.lines().count() == 2 && cut.stderr.contains("--all"), "{cut:?}");

    let unused = Port::claim().unwrap();
    for (url, words, code, cause) in [
        (&url, "orders cancel o1", 1, "(already-decided)"),
        (&url, "records put tickets k {", 2, "not JSON"),
        (&url, "stock list delivery", 1, "(not-here)"),
        (&unused.address().to_string(), "status", 1, "is `lockstep serve` running there?"),
    ] {
        let finished = operate(url, words).await;
        assert!(finished.code == Some(code) && finished.stderr.contains(cause), "{words}: {finished:?}");
    }
}

#[tokio::test]
async fn a_command_takes_its_address_and_token_from_the_configuration() {
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.configure("token = 'sesame'");
    let api = deployment.start("tickets").await;
    let refused = operate(&api.url, "status").await;
    assert!(refused.code == Some(2) && refused.stderr.contains("LOCKSTEP_TOKEN"), "{refused:?}");
    let file = deployment.file(&format!("listen = '{}'", api.url.strip_prefix("http://").unwrap()));
    let mut command = lockstep(&["status", "--json", "--config"]);
    let status = run(command.arg(file).env_remove("LOCKSTEP_URL").env_remove("LOCKSTEP_TOKEN")).await;
    assert_eq!(serde_json::from_str::<Value>(&status.stdout).unwrap()["services"][0]["name"], "tickets");
}

async fn status_and_metrics_show_what_is_stuck(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure(FOLLOWS);
    let streams = jetstream::new(deployment.nats_client().await);
    let old = jetstream::stream::Config { name: "OLD".into(), subjects: vec!["old".into()], ..Default::default() };
    streams.create_stream(old).await.unwrap();
    for event in [r#"{"id": "k", "version": 2}"#, r#"{"id": "k", "version": 3}"#, "\x1b[2Jgarbage"] {
        streams.publish("old", event.into()).await.unwrap().await.unwrap();
    }
    let api = deployment.start_with(&["tickets", "orders", "store"], "").await;
    add_units(&api, "store/burger", &["p1"]).await;
    let lines =
        [json!({"participant": "store", "pool": "burger"}), json!({"participant": "delivery", "pool": "agents"})];
    api.put("/v1/orders/o1?wait=0", json!({"lines": lines})).await.expect(202);

    let facts =
        ["orders legacy 0 2 1 ", "Unfinished orders at orders: 1", "o1 reserving - delivery ", "o1 held burger: p1 "];
    eventually("status shows it", async || {
        let status = printed(&api.url, "status").await;
        if facts.iter().all(|fact| status.contains(fact)) { Ok(()) } else { Err(status) }
    })
    .await;
    for sample in [
        r#"lockstep_replica_parked{service="orders",collection="legacy"} 2"#,
        r#"lockstep_dead_letters{service="orders",collection="legacy"} 1"#,
        r#"lockstep_replica_lag{service="orders",collection="legacy"} 0"#,
        r#"lockstep_orders_unfinished{service="orders",state="reserving"} 1"#,
        r#"lockstep_holds{service="store"} 1"#,
        r#"lockstep_turns_total{service="store",role="participant",outcome="held"} 1"#,
        r#"lockstep_http_requests_total{route="placeOrder",status="202"} 1"#,
        "lockstep_nats_connected 1",
    ] {
        has_sample(&api, sample).await;
    }

    let letters = printed(&api.url, "dead-letters list orders").await;
    assert!(letters.contains("\\u{1b}[2Jgarbage") && !letters.contains('\x1b'), "{letters}");
    let id = api.list("/v1/dead-letters/orders").await[0]["id"].as_str().unwrap().to_owned();
    assert!(operate(&api.url, &format!("dead-letters retry orders {id}")).await.stderr.contains("(still-poison)"));
    assert!(printed(&api.url, &format!("dead-letters drop orders {id}")).await.ends_with(" dropped\n"));
    assert_problem(&api.delete(&format!("/v1/dead-letters/orders/{id}")).await, 404, "not-found", &id);

    deployment.nats().kill();
    has_sample(&api, "lockstep_nats_connected 0").await;
    api.get("/readyz").await.expect(200);
    assert_problem(&api.get("/readyz?require=nats").await, 503, "nats-unavailable", "NATS");
    api.put("/v1/records/tickets/k", json!(1)).await.expect(201);
    has_sample(&api, r#"lockstep_outbox_events{service="tickets",collection="tickets"} 1"#).await;
    assert!(printed(&api.url, "status").await.contains(" DOWN ok\n"));
}

#[tokio::test]
async fn a_hold_whose_coordinator_is_gone_is_freed_after_a_warning() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut store = deployment.start_all().await;
    add_units(&store, "store/burger", &["p1"]).await;
    assert_eq!(store.put("/v1/orders/o1?wait=60", burger("manual")).await.expect(200)["state"], "held");
    store.stop().await;
    deployment.database("orders").erase().await;
    assert_eq!(deployment.recover(&["--replace", "orders"]).await["left"][0]["subject"], "o1");
    store.restart().await;
    has_sample(&store, r#"lockstep_turns_total{service="store",role="participant",outcome="orphaned"} 1"#).await;

    let mut unconfirmed = lockstep(&["holds", "free", "store", "o1", "--url", &store.url]);
    let unconfirmed = run(unconfirmed.stdin(std::process::Stdio::null())).await;
    assert!(unconfirmed.code == Some(2) && unconfirmed.stderr.contains("half done"), "{unconfirmed:?}");
    assert_eq!(store.get("/v1/stock/store/burger").await.json["held"], 1);

    assert!(printed(&store.url, "holds free store o1 --yes").await.contains("o1 released"));
    assert_eq!(store.get("/v1/stock/store/burger").await.json["free"], 1);
    let journal =
        rusqlite::Connection::open(deployment.database("store").url().strip_prefix("sqlite://").unwrap()).unwrap();
    let last = "SELECT signal || outcome FROM stock_journal ORDER BY seq DESC LIMIT 1";
    assert_eq!(journal.query_row(last, [], |row| row.get::<_, String>(0)).unwrap(), r#"{"free":"o1"}freed"#);
}

#[tokio::test]
async fn json_logs_carry_the_order_or_key() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut api = deployment.instance(&[], "");
    api.command.args(["--log", "debug", "--log-format", "json"]);
    api.restart().await;
    api.put("/v1/records/tickets/a%22b", json!(1)).await.expect(201);
    api.put("/v1/orders/o1?wait=60", burger("auto")).await.expect(200);
    let logged = |field: &str, value: &str, outcome: &str| {
        let log = api.log();
        let mut entries = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        entries.any(|entry| entry[field] == value && entry["outcome"] == outcome)
    };
    until("the turns are logged", async || logged("key", "a\"b", "applied") && logged("order", "o1", "sold-out")).await;
}

#[tokio::test]
async fn the_manual_and_the_alerts_name_the_metrics_that_exist() {
    let mut deployment = Deployment::example(Store::Postgres);
    deployment.configure(
        "services.tickets.schema = 'lockstep'
         services.orders.mirrors = [{ collection = 'tickets', table = 'ticket_copies' }]
         services.store.pools = [{ table = 'products', pool.column = 'sku', amount = 'in_stock' }]",
    );
    deployment.database("store").execute("CREATE TABLE products (sku text PRIMARY KEY, in_stock integer)").await;
    let api = deployment.start_all().await;
    api.get("/healthz").await.expect(200);
    let exposition = api.get("/metrics").await.text;
    let read = |path| fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    let (manual, alerts) = (read("docs/reference/metrics.md"), read("examples/prometheus/alerts.yml"));
    let names: Vec<&str> =
        exposition.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()).collect();
    assert!(names.len() > 10);
    for name in &names {
        assert!(manual.contains(&format!("| `{name}` |")), "the manual lacks {name}");
    }
    let words = [&manual, &alerts].into_iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    for word in words.filter(|word| word.starts_with("lockstep_")) {
        assert!(names.contains(&word.trim_end_matches("_bucket")), "there is no metric {word}");
    }
}

#[tokio::test]
async fn completions_and_the_manual_cover_every_command() {
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/commands.md")).unwrap();
    let script = run(&mut lockstep(&["completions", "bash"])).await.stdout;
    let help = run(&mut lockstep(&["--help"])).await.stdout;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<&str> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(commands.contains(&"serve"));
    for command in commands {
        assert!(script.contains(&format!("lockstep,{command})")), "the completions lack {command}");
        assert!(manual.contains(&format!("lockstep {command}")), "the manual lacks {command}");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = lockstep(&["init", "-"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
