//! Participants in another language: the messages' schemas, the Python example, and `lockstep conform`.

use std::fs::{self, File};
use std::process::Command;

use futures_util::StreamExt;
use inlockstep_protocol::reservation::{Inquiry, Reply, Request, Ruling};
use inlockstep_sandbox::Process;
use schemars::schema_for;
use serde_json::{Value, json};

use crate::harness::{Deployment, Finished, Store, checkout, lockstep, run, until};

pub const WITH_EXTERNAL_DELIVERY: &str = r#"
    services.orders.coordinates = ["store", "delivery"]
    services.store.participant = true
    services.delivery.external = true
"#;

pub fn example() -> String {
    fs::read_to_string(checkout("examples/python/participant.py")).unwrap()
}

fn units(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("u{number}")).collect()
}

/// Runs `source` as the participant `delivery`, with `count` units in `pool`.
pub async fn python(deployment: &Deployment, source: &str, pool: &str, count: usize) -> Process {
    let (script, printed) = (deployment.folder().join("participant.py"), deployment.folder().join("python.log"));
    fs::write(&script, source).unwrap();
    let log = File::create(&printed).unwrap();
    let mut command = Command::new(checkout(".venv/bin/python"));
    command.arg(script).args(["delivery", "--nats", deployment.nats_url(), "--hold-timer", "0.3", "--add", pool]);
    command.args(units(count)).current_dir(deployment.folder()).stdout(log.try_clone().unwrap()).stderr(log);
    let process = Process::spawn(&mut command).expect("`make tools` installs Python with nats-py");
    until("the Python participant listens", async || fs::read_to_string(&printed).unwrap().contains("listening")).await;
    process
}

pub async fn conform(deployment: &Deployment, participant: &str, options: &[&str]) -> Finished {
    run(lockstep(&["conform", participant, "--nats", deployment.nats_url()]).args(options)).await
}

/// The rule that `conform` names for the example with one passage replaced.
async fn rule_broken_by(right: &str, wrong: &str, options: &[&str]) -> Value {
    assert_eq!(example().matches(right).count(), 1, "the example has changed");
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let _python = python(&deployment, &example().replace(right, wrong), "conform", 100).await;
    let finished = conform(&deployment, "delivery", &[&["--json"], options].concat()).await;
    assert_eq!(finished.code, Some(1), "{finished:?}");
    serde_json::from_str::<Value>(&finished.stdout).unwrap()["broken"]["rule"]["name"].take()
}

/// `UPDATE_DOCS=1` writes them again.
#[test]
fn the_published_schemas_are_those_of_the_types() {
    let schemas = [
        ("request", schema_for!(Request)),
        ("reply", schema_for!(Reply)),
        ("inquiry", schema_for!(Inquiry)),
        ("ruling", schema_for!(Ruling)),
    ];
    for (name, schema) in schemas {
        let (path, text) = (checkout(&format!("docs/schemas/v1/{name}.json")), format!("{:#}\n", schema.as_value()));
        if std::env::var_os("UPDATE_DOCS").is_some() {
            fs::write(&path, &text).unwrap();
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), text, "run this test with UPDATE_DOCS=1");
    }
}

#[tokio::test]
async fn an_order_commits_across_a_built_in_participant_and_the_python_one() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let built_in = deployment.start_all().await;
    let first_run = python(&deployment, &example(), "agents", 1).await;
    built_in.post("/v1/stock/store/burger", json!({"units": ["p1", "p2"]})).await.expect(200);
    let lines = json!([{"participant": "store", "pool": "burger"}, {"participant": "delivery", "pool": "agents"}]);

    let order = built_in.put("/v1/orders/1?wait=60", json!({"lines": lines, "confirm": "manual"})).await.expect(200);
    assert_eq!(order["state"], "held");
    drop(first_run);
    let _second_run = python(&deployment, &example(), "agents", 1).await;
    let order = built_in.post("/v1/orders/1/confirm?wait=60", Value::Null).await.expect(200);
    assert_eq!(order["state"], "committed");
    assert_eq!([&order["lines"][0]["units"], &order["lines"][1]["units"]], [&json!(["p1"]), &json!(["u1"])]);

    let order = built_in.put("/v1/orders/2?wait=60", json!({"lines": lines})).await.expect(200);
    assert_eq!(order["reason"], json!({"code": "sold-out", "participant": "delivery", "pool": "agents"}));
    let stock = built_in.get("/v1/stock/store/burger").await.expect(200);
    assert_eq!([&stock["free"], &stock["held"], &stock["assigned"]], [1, 0, 1]);
}

/// The coordinator is not told that this participant understands anything new.
pub async fn is_sent_nothing_that_it_would_misread(source: &str) {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let nats = deployment.nats_client().await;
    let requests = nats.subscribe("lockstep.participant.delivery").await.unwrap();
    nats.flush().await.unwrap();
    let (all, _python) = (deployment.start_all().await, python(&deployment, source, "agents", 2).await);
    all.put("/v1/stock/store/flour/adjustments/first", json!({"add": 1000})).await.expect(200);
    let flour = json!({"participant": "store", "pool": "flour", "amount": 250});
    let agent = json!({"participant": "delivery", "pool": "agents", "data": {"door": 7, "order": "x", "quantity": 9}});

    let counted = json!({"lines": [flour, {"participant": "delivery", "pool": "agents", "amount": 1}]});
    let refusal = all.put("/v1/orders/0", counted).await.expect(422);
    assert!(refusal["detail"].as_str().unwrap().contains("amounts = true"), "{refusal}");
    all.put("/v1/orders/1?wait=60", json!({"lines": [flour, agent], "confirm": "manual"})).await.expect(200);
    all.post("/v1/orders/1/extend", json!({"ttl": "1h"})).await.expect(200);
    let order = all.post("/v1/orders/1/confirm?wait=60", Value::Null).await.expect(200);
    assert_eq!([&order["state"], &order["lines"][1]["units"]], [&json!("committed"), &json!(["u1"])]);
    assert_eq!(all.post("/v1/orders/1/return", Value::Null).await.expect(409)["code"], "not-returnable");
    assert_eq!(all.counts("/v1/stock/store/flour").await, [750, 0, 250], "a return is for all or for none");
    all.put("/v1/orders/last?wait=60", json!({"lines": [agent]})).await.expect(200);

    let requests = requests.map(|request| serde_json::from_slice::<Value>(&request.payload).unwrap());
    let requests: Vec<_> =
        requests.take_while(|request| std::future::ready(request["order"] != "last")).collect().await;
    assert!(requests.len() >= 2, "{requests:?}");
    for request in requests {
        let is_known = request["type"] == "reserve" || request["type"] == "commit";
        assert!(is_known && request["order"] == "1" && !request.to_string().contains("amount"), "{request}");
    }
}

#[tokio::test]
async fn the_python_participant_is_sent_nothing_that_it_would_misread() {
    is_sent_nothing_that_it_would_misread(&example()).await;
}

#[tokio::test]
async fn conform_passes_the_python_participant() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let _python = python(&deployment, &example(), "conform", 100).await;
    let finished = conform(&deployment, "delivery", &[]).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
    let manual = fs::read_to_string(checkout("docs/participants.md")).unwrap();
    assert!(manual.contains(&finished.stdout), "docs/participants.md should show\n{}", finished.stdout);
}

#[tokio::test]
async fn conform_passes_the_built_in_participant_and_leaves_nothing_held() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let store = deployment.start("store").await;
    store.post("/v1/stock/store/conform", json!({"units": units(100)})).await.expect(200);
    let finished = conform(&deployment, "store", &["--returns"]).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert_eq!(store.get("/v1/stock/store/conform").await.expect(200)["held"], 0);
}

#[tokio::test]
async fn conform_names_an_early_abort_that_is_forgotten() {
    let forgetful =
        "case \"abort\", None:\n                    return ABORTED\n                case \"abort\", \"held\":";
    assert_eq!(rule_broken_by(r#"case "abort", None | "held":"#, forgetful, &[]).await, "remember-released");
}

#[tokio::test]
async fn conform_names_a_repeated_reserve_that_holds_again() {
    let rule = rule_broken_by(r#"case "reserve", None:"#, r#"case "reserve", None | "held":"#, &[]).await;
    assert_eq!(rule, "repeat-changes-nothing");
}

#[tokio::test]
async fn conform_names_a_hold_that_is_released_when_the_coordinator_is_silent() {
    let (waits, gives_up) = (
        r#"log.warning("no ruling on order %r yet: %r", order, error)"#,
        r#"self.stock.answer("abort", order, coordinator, [])"#,
    );
    assert_eq!(rule_broken_by(waits, gives_up, &["--ask-within", "5s"]).await, "never-release-alone");
}

#[tokio::test]
async fn conform_names_a_yes_with_too_few_units() {
    let rule = rule_broken_by("[granted[place] for place", "[granted[place][:1] for place", &[]).await;
    assert_eq!(rule, "bad-answer");
}

#[tokio::test]
async fn conform_names_a_hold_that_ignores_its_database() {
    assert_eq!(rule_broken_by("if holder != coordinator:", "if False:", &[]).await, "match-the-database");
}

/// Its answers are all right. Only the stock shows the mistake.
#[tokio::test]
async fn conform_names_a_refusal_that_keeps_some_units() {
    let (frees, keeps) =
        ("self._release(order, coordinator, refusal)", "self._record(order, coordinator, 'released', refusal)");
    assert_eq!(rule_broken_by(frees, keeps, &[]).await, "all-or-none");
}

#[tokio::test]
async fn conform_refuses_a_small_pool_and_a_namespace_with_a_coordinator() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    let store = deployment.start("store").await;
    store.post("/v1/stock/store/conform", json!({"units": units(3)})).await.expect(200);
    let finished = conform(&deployment, "store", &[]).await;
    assert_eq!(finished.code, Some(2));
    assert!(finished.stderr.contains("in the pool `conform`, which has 3"), "{finished:?}");
    assert_eq!(store.get("/v1/stock/store/conform").await.expect(200)["free"], 3);

    let _orders = deployment.start("orders").await;
    let refused = async || conform(&deployment, "store", &[]).await.stderr.contains("a coordinator runs in");
    until("conform sees the coordinator", refused).await;
}
