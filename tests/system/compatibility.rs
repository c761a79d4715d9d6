//! This build against the released one, whose binary and source `LOCKSTEP_RELEASED_BINARY` and
//! `LOCKSTEP_RELEASED_SOURCE` name. `make compatibility` runs these.

use std::collections::BTreeMap;
use std::path::{self, PathBuf};
use std::{env, fs};

use inlockstep_sandbox::PostgresServer;
use serde_json::{Value, json};

use crate::faults::{Endpoints, Traffic, judge};
use crate::harness::*;
use crate::manual::{Shell, entries};
use crate::participants;
use crate::stored::{Fixture, Kept};

const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];

macro_rules! against_the_release {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs the released build: make compatibility"]
            async fn sqlite() {
                super::$name(super::Store::Sqlite).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs the released build: make compatibility"]
            async fn postgres() {
                super::$name(super::Store::Postgres).await;
            }
        }
    )+};
}

against_the_release!(
    backups_of_schema_1_open_whole_and_finish_their_work,
    backups_of_schema_2_open_whole_and_finish_their_work,
    upgrading_from_the_owner_to_the_participants_keeps_a_deployment_working,
    upgrading_from_the_participants_to_the_owner_keeps_a_deployment_working,
    an_erasure_completes_whichever_side_is_upgraded_first,
    a_refusal_for_several_pools_names_the_same_one_and_passes_the_audit,
);

fn released_binary() -> PathBuf {
    path::absolute(env::var_os("LOCKSTEP_RELEASED_BINARY").expect("LOCKSTEP_RELEASED_BINARY is set")).unwrap()
}

fn released(file: &str) -> PathBuf {
    path::absolute(env::var_os("LOCKSTEP_RELEASED_SOURCE").expect("LOCKSTEP_RELEASED_SOURCE is set"))
        .unwrap()
        .join(file)
}

async fn start_released(deployment: &Deployment, services: &[&str]) -> Instance {
    let mut instance = deployment.instance(services, "");
    instance.use_binary(&released_binary());
    instance.restart().await;
    instance
}

async fn backups_of_schema_1_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(1, store).opens_whole_and_finishes_its_work(Kept::Backup).await;
}

async fn backups_of_schema_2_open_whole_and_finish_their_work(store: Store) {
    Fixture::of(2, store).opens_whole_and_finishes_its_work(Kept::Backup).await;
}

async fn upgrading_from_the_owner_to_the_participants_keeps_a_deployment_working(store: Store) {
    upgrade_under_load(store, SERVICES.into_iter()).await;
}

async fn upgrading_from_the_participants_to_the_owner_keeps_a_deployment_working(store: Store) {
    upgrade_under_load(store, SERVICES.into_iter().rev()).await;
}

async fn upgrade_under_load(store: Store, order: impl Iterator<Item = &'static str>) {
    let deployment = Deployment::example(store);
    let mut instances = BTreeMap::new();
    for service in SERVICES {
        instances.insert(service, start_released(&deployment, &[service]).await);
    }
    let endpoints: Endpoints =
        instances.iter().map(|(service, instance)| (*service, vec![instance.api.clone()])).collect();
    let traffic = Traffic::start(&endpoints, 1).await;
    expect_progress(&endpoints).await;
    for service in order {
        let instance = instances.get_mut(service).unwrap();
        assert!(instance.stop().await.success());
        instance.use_binary(&binary());
        instance.restart().await;
        expect_progress(&endpoints).await;
    }
    judge(&mut traffic.finish().await, &endpoints).await;
    deployment.assert_sound().await;
}

/// Waits until a version that is written from now on has reached the replica, and new orders have ended both ways.
async fn expect_progress(endpoints: &Endpoints) {
    let (tickets, orders) = (&endpoints["tickets"][0], &endpoints["orders"][0]);
    let written = tickets.try_list(&format!("{}/history", ticket("k0"))).await.unwrap_or_default().len();
    let placed = orders.list("/v1/orders").await.len();
    orders.history_of(&replica("k0"), written + 1).await;
    until("a new order has committed, and another has aborted", async || {
        let all = orders.list("/v1/orders").await;
        ["committed", "aborted"].iter().all(|state| texts(&all[placed..], "state").contains(state))
    })
    .await;
}

async fn an_erasure_completes_whichever_side_is_upgraded_first(store: Store) {
    for (upgraded, other) in [("tickets", "orders"), ("orders", "tickets")] {
        let deployment = Deployment::new(store, REPLICATION);
        let (new, mut old) = (deployment.start(upgraded).await, start_released(&deployment, &[other]).await);
        let (tickets, orders) = if upgraded == "tickets" { (&new, &old) } else { (&old, &new) };
        tickets.set_prices("ada", [1]).await;
        orders.expect_prices("ada", [1]).await;
        let erasure = tickets.post(&format!("{}/erase?wait=60", ticket("ada")), Value::Null).await.expect(200);
        assert_eq!(erasure["complete"], true, "with {upgraded} upgraded");
        tickets.set_prices("ada", [3]).await;
        assert_eq!(versions(&orders.history_of(&replica("ada"), 2).await), [2, 3]);

        old.stop().await;
        old.use_binary(&binary());
        old.restart().await;
        deployment.assert_sound().await;
    }
}

async fn a_refusal_for_several_pools_names_the_same_one_and_passes_the_audit(store: Store) {
    let deployment = Deployment::example(store);
    let mut all = start_released(&deployment, &[]).await;
    all.stock(BURGERS, 1).await;
    all.put("/v1/stock/store/flour/adjustments/first", json!({"add": 10})).await.expect(200);
    let line = |pool: &str, member: &str, value: Value| json!({"participant": "store", "pool": pool, member: value});
    let (any, named) = (line("burger", "quantity", json!(2)), line("burger", "units", json!(["unknown"])));
    let flour = line("flour", "amount", json!(6));
    let orders = [
        (json!([any, flour, flour]), "flour"),
        (json!([named, flour, flour]), "flour"),
        (json!([flour, any]), "burger"),
    ];
    for release in ["old", "new"] {
        for (index, (lines, pool)) in orders.iter().enumerate() {
            let order = all.put(&format!("/v1/orders/{release}{index}?wait=60"), json!({"lines": lines})).await;
            assert_eq!(order.expect(200)["reason"]["pool"], *pool, "{release}: {lines}");
        }
        all.stop().await;
        all.use_binary(&binary());
        all.restart().await;
    }
    deployment.assert_sound().await;
}

#[tokio::test]
#[ignore = "needs the released commit: make compatibility"]
async fn the_released_python_participant_takes_orders_and_conforms() {
    let source = fs::read_to_string(released("examples/python/participant.py")).unwrap();
    participants::is_sent_nothing_that_it_would_misread(&source).await;
    let deployment = Deployment::new(Store::Sqlite, participants::WITH_EXTERNAL_DELIVERY);
    let _python = participants::python(&deployment, &source, "conform", 100).await;
    let finished = participants::conform(&deployment, "delivery", &[]).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
}

/// `checkout.md` runs the released `payment.py`.
#[tokio::test]
#[ignore = "needs the released commit: make compatibility"]
async fn the_commands_of_the_released_guides_still_work() {
    let server = PostgresServer::start().unwrap();
    for page in ["README.md", "docs/start.md", "docs/tables.md", "docs/checkout.md"] {
        let mut shell = Shell::start();
        shell.export("EXAMPLES", released("examples").to_str().unwrap());
        shell.export("SERVER", server.url("").trim_end_matches('/'));
        let entries = entries(&fs::read_to_string(released(page)).unwrap());
        assert!(!entries.is_empty(), "{page} has no commands");
        for entry in entries {
            shell.enter_from_a_release(&entry).await;
        }
    }
}
