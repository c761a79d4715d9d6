//! Logging in to NATS, and doing with few permissions there.

use std::collections::BTreeSet;
use std::fs;

use async_nats::{ConnectOptions, jetstream};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::join_all;
use inlockstep_sandbox::NatsServer;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::both_protocols_work;
use crate::configuration::as_windows_saves;
use crate::harness::{Deployment, Store, until};
use crate::http::{add_units, column};

const PERMISSIONS: &str = include_str!("../../../examples/nats/permissions.conf");
const MANUAL: &str = include_str!("../../../docs/security.md");
const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];

#[tokio::test]
async fn every_role_works_under_the_permissions_of_the_manual() {
    let mut deployment = Deployment::example(Store::Sqlite);
    let passwords: String = SERVICES.map(|name| format!("{}_PASSWORD = {name}-pw\n", name.to_uppercase())).concat();
    let permissions = PERMISSIONS.replace("users = [", "users = [\n{ user: other, password: program }");
    deployment.use_nats(NatsServer::start_with(&(passwords + &permissions)).unwrap());
    let follow = "collection = 'legacy', stream = 'TICKETING', subjects = ['old'], key = 'id', version = 'v'";
    deployment.configure(&format!("services.orders.follows = [{{ {follow} }}]"));
    let other = ConnectOptions::with_user_and_password("other".into(), "program".into());
    let streams = jetstream::new(other.connect(deployment.nats_url()).await.unwrap());
    let old =
        jetstream::stream::Config { name: "TICKETING".into(), subjects: vec!["old".into()], ..Default::default() };
    streams.create_stream(old).await.unwrap();
    streams.publish("old", r#"{"id": "k", "v": 1}"#.into()).await.unwrap().await.unwrap();
    let start = async |deployment: &Deployment, name: &str, changes: &str| {
        let url = deployment.nats_url().replace("://", &format!("://{name}:{name}-pw@"));
        deployment.start_with(&[name], &format!("nats.url = '{url}'\n{changes}")).await
    };
    let (mut tickets, mut orders) = (start(&deployment, "tickets", "").await, start(&deployment, "orders", "").await);
    let (store, delivery) = (start(&deployment, "store", "").await, start(&deployment, "delivery", "").await);
    // A second instance asks the first for its database.
    let _second_store = start(&deployment, "store", "").await;

    tickets.put("/v1/records/tickets/CZQ", json!(10)).await.expect(201);
    orders.get("/v1/replicas/orders/tickets/CZQ?min_version=1&wait=60").await.expect(200);
    orders.get("/v1/replicas/orders/legacy/k?min_version=1&wait=60").await.expect(200);
    until("both are acknowledged", async || {
        column(orders.get("/v1/status").await.json["services"][0]["replicas"].as_array().unwrap(), "lag")
            == json!([0, 0])
    })
    .await;
    tickets.put("/v1/records/tickets/ada", json!(1)).await.expect(201);
    let erasure = tickets.post("/v1/records/tickets/ada/erase?wait=60", Value::Null).await.expect(200);
    assert_eq!(erasure["complete"], true);
    add_units(&store, "store/burger", &["p1"]).await;
    add_units(&delivery, "delivery/agents", &["a1"]).await;
    let lines =
        [json!({"participant": "store", "pool": "burger"}), json!({"participant": "delivery", "pool": "agents"})];
    orders.put("/v1/orders/o1?wait=60", json!({"lines": lines, "confirm": "manual"})).await.expect(200);
    let has_asked = async || {
        let metrics = delivery.get("/metrics").await.text;
        metrics.lines().any(|line| line.contains(r#"outcome="undecided""#) && !line.ends_with(" 0"))
    };
    until("a participant has asked about its hold", has_asked).await;
    assert_eq!(orders.post("/v1/orders/o1/confirm?wait=60", Value::Null).await.expect(200)["state"], "committed");
    // NATS allows one answer to a request, also while many are on their way.
    let crowd: Vec<_> = (0..50).map(|number| format!("/v1/orders/crowd{number}?wait=60")).collect();
    for answer in join_all(crowd.iter().map(|path| orders.put(path, json!({"lines": lines})))).await {
        assert_eq!(answer.expect(200)["state"], "aborted");
    }

    // A changed stream, a consumer that is made anew, and then all of it lost and repaired.
    tickets.stop().await;
    orders.stop().await;
    let _tickets = start(&deployment, "tickets", "nats.stream_max_bytes = 2000000").await;
    start(&deployment, "orders", "services.orders.store = 'sqlite://second.db'").await.stop().await;
    deployment.nats().wipe().unwrap();
    deployment.nats().restart().unwrap();
    let orders = start(&deployment, "orders", "services.orders.store = 'sqlite://third.db'").await;
    orders.get("/v1/replicas/orders/tickets/CZQ?min_version=1&wait=60").await.expect(200);
    let log = deployment.nats().log();
    assert!(!log.contains("Violation"), "{log}");

    let intruder = ConnectOptions::with_user_and_password("store".into(), "store-pw".into());
    let intruder = intruder.connect(deployment.nats_url()).await.unwrap();
    intruder.publish("lockstep.events.tickets", "{}".into()).await.unwrap();
    until("NATS refuses what the manual does not allow", async || deployment.nats().log().contains("Violation")).await;
}

/// The subjects in one column of the manual's table, for a role and the names that its letters stand for.
fn subjects_in_the_table(role: &str, column: usize, service: &str, participant: &str) -> Vec<String> {
    let row = MANUAL.lines().find(|line| line.starts_with(&format!("| {role}"))).unwrap();
    let quoted = row.split('|').nth(column).unwrap().split('`').skip(1).step_by(2);
    let patterns = quoted.filter(|text| !text.contains(' ')).flat_map(|pattern| {
        let Some((before, rest)) = pattern.split_once('{') else { return vec![pattern.to_owned()] };
        let (choices, after) = rest.split_once('}').unwrap();
        choices.split(',').map(|choice| format!("{before}{choice}{after}")).collect()
    });
    let fill = |token: &str| {
        match token {
            "NS" => "lockstep",
            "NS~C" => "lockstep~tickets",
            "C" => "tickets",
            "T" => "TICKETING",
            "S" => service,
            "P" => participant,
            other => other,
        }
        .to_owned()
    };
    patterns.map(|pattern| pattern.split('.').map(fill).collect::<Vec<_>>().join(".")).collect()
}

#[test]
fn the_manuals_table_grants_exactly_what_the_tested_permissions_do() {
    let roles: [&[&str]; 4] = [&["owner"], &["replica", "follower", "coordinator"], &["participant"], &["participant"]];
    for (service, roles) in SERVICES.into_iter().zip(roles) {
        let user = PERMISSIONS.split_once(&format!("user: {service},")).unwrap().1;
        for (column, list) in [(2, "publish = ["), (3, "subscribe = [")] {
            let granted = user.split_once(list).unwrap().1.split_once(']').unwrap().0;
            let granted: BTreeSet<_> = granted.split('"').skip(1).step_by(2).map(str::to_owned).collect();
            let mut listed = BTreeSet::new();
            for role in roles.iter().chain(&["every service"]) {
                listed.extend(
                    ["store", "delivery"].iter().flat_map(|to| subjects_in_the_table(role, column, service, to)),
                );
            }
            assert_eq!(listed, granted, "{service}: {list}");
        }
    }
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = json!(2);
    let claims =
        json!({"iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "name": "test", "nats": nats});
    let [header, claims] =
        [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string()));
    let signed = format!("{header}.{claims}");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[tokio::test]
async fn a_credentials_file_logs_in() {
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let unlimited =
        json!({"subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1, "streams": -1, "consumer": -1});
    let server = format!(
        "operator: '{}'\nsystem_account: {system_key}\nresolver: MEMORY\nresolver_preload {{\n{system_key}: '{}'\n{}: '{}'\n}}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        jwt(&operator, &system, json!({"type": "account"})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "limits": unlimited})),
        system_key = system.public_key(),
    );
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.use_nats(NatsServer::start_with(&server).unwrap());
    let (code, log) = deployment.instance(&[], "").refusal().await;
    assert!(code == Some(2) && log.contains("authorization"), "{log}");

    let credentials = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        jwt(&account, &user, json!({"type": "user", "subs": -1, "data": -1, "payload": -1})),
        user.seed().unwrap(),
    );
    fs::write(deployment.folder().join("user.creds"), &as_windows_saves(&credentials)[2]).unwrap();
    both_protocols_work(&*deployment.start_with(&[], "nats.credentials = 'user.creds'").await).await;
}
