//! This build against the released one, which `LOCKSTEP_RELEASED_BINARY` names. `make compatibility` runs these.

use std::collections::BTreeMap;
use std::env;
use std::path::{self, PathBuf};

use serde_json::{Value, json};

use crate::faults::{Endpoints, Mix, Traffic, judge};
use crate::harness::*;

const SERVICES: [&str; 4] = ["tickets", "orders", "store", "delivery"];
const FOLLOWED: &str = "/v1/replicas/orders/legacy/CZQ";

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
    released_stores_open_whole_and_their_work_goes_on,
    upgrading_from_the_owner_to_the_participants_keeps_a_deployment_working,
    upgrading_from_the_participants_to_the_owner_keeps_a_deployment_working,
    an_erasure_is_incomplete_until_a_released_replica_is_upgraded,
);

#[tokio::test]
#[ignore = "needs the released commit: make compatibility"]
async fn the_released_python_participant_is_sent_nothing_that_it_would_misread() {
    let mut git = std::process::Command::new("git");
    let source = run(git.args(["show", "98f531c:examples/python/participant.py"]).current_dir(checkout(""))).await;
    assert_eq!(source.code, Some(0), "{source:?}");
    crate::participants::is_sent_nothing_that_it_would_misread(&source.stdout).await;
}

fn released_binary() -> PathBuf {
    path::absolute(env::var_os("LOCKSTEP_RELEASED_BINARY").expect("LOCKSTEP_RELEASED_BINARY is set")).unwrap()
}

async fn start_released(deployment: &Deployment, services: &[&str]) -> Instance {
    let mut instance = deployment.instance(services, "");
    instance.use_binary(&released_binary());
    instance.restart().await;
    instance
}

async fn released_stores_open_whole_and_their_work_goes_on(store: Store) {
    let mut deployment = Deployment::example(store);
    deployment.configure(FOLLOWER);
    // So that the unfinished work stands still while the two builds are compared.
    deployment.configure("timing = { hold_timer = '1h', order_deadline = '1h' }");
    let broker = Broker::ticketing(deployment.nats_client().await).await;
    let mut all = start_released(&deployment, &[]).await;
    do_finished_work(&all).await;
    leave_work_unfinished(&all, &mut deployment, &broker).await;
    let before = read_everything(&all).await;
    all.kill();
    deployment.assert_sound().await;

    all.use_binary(&binary());
    all.restart().await;
    let after = read_everything(&all).await;
    for (path, released) in &before {
        let now = after.get(path).unwrap_or(&Value::Null);
        assert!(includes(now, released), "{path} has changed.\nreleased: {released}\nnow: {now}");
    }
    deployment.assert_sound().await;

    deployment.nats().restart().unwrap();
    all.expect_prices("CZQ", [10, 50, 100]).await;
    let broker = async_nats::jetstream::new(deployment.nats_client().await);
    broker.publish("ticket:updated", r#"{"id": "CZQ", "version": 1}"#.into()).await.unwrap().await.unwrap();
    assert_eq!(versions(&all.history_of(FOLLOWED, 3).await), [0, 1, 2]);
    all.post("/v1/orders/held/confirm?wait=60", Value::Null).await.expect(200);
    all.place("new", meal()).await;
    for (order, state) in [("committing", "committed"), ("aborting", "aborted"), ("reserving", "committed")] {
        all.order_in(order, state).await;
    }
    all.order_in("new", "committed").await;
    assert_eq!(all.counts(AGENTS).await, [4, 0, 6]);
    assert_eq!(all.set_prices("CZQ", [200]).await, 4);
    all.stop().await;
    deployment.assert_sound().await;
}

async fn do_finished_work(all: &Api) {
    all.set_prices("CZQ", [10, 50]).await;
    all.set_prices("été", [1]).await;
    all.delete(&ticket("été")).await.expect(200);
    all.history_of(&replica("CZQ"), 2).await;
    all.history_of(&replica("été"), 2).await;
    all.stock(BURGERS, 10).await;
    all.stock(AGENTS, 10).await;

    let mut quoted = meal_with(json!({"metadata": {"table": 7}}));
    quoted["lines"][0]["quote"] = json!({"collection": "tickets", "key": "CZQ", "version": 2});
    let mut greedy = meal();
    greedy["lines"][0]["quantity"] = json!(99);
    for (id, order, state) in
        [("paid", quoted, "committed"), ("returned", meal(), "committed"), ("greedy", greedy, "aborted")]
    {
        all.place(id, order).await;
        all.order_in(id, state).await;
    }
    all.post("/v1/stock/store/orders/returned/return", Value::Null).await.expect(200);
    all.post("/v1/orders/never-placed/cancel", Value::Null).await.expect(200);
    let retiring = all.get("/v1/orders/paid").await.json["lines"][0]["units"][0].take();
    all.delete(&format!("{BURGERS}/units/{}", retiring.as_str().unwrap())).await.expect(200);
}

/// Leaves a parked event, a dead letter, an event in the outbox and an order in each open state. NATS stays down.
async fn leave_work_unfinished(all: &Api, deployment: &mut Deployment, broker: &Broker) {
    for event in [r#"{"id": "CZQ", "version": 0}"#, r#"{"id": "CZQ", "version": 2}"#, "not JSON"] {
        broker.send("ticket:updated", event).await;
    }
    until("the last event is a dead letter", async || all.list("/v1/dead-letters/orders").await.len() == 1).await;
    for id in ["held", "committing", "aborting"] {
        all.place(id, meal_with(json!({"confirm": "manual"}))).await;
        all.order_in(id, "held").await;
    }
    deployment.nats().kill();
    all.set_prices("CZQ", [100]).await;
    all.post("/v1/orders/committing/confirm?wait=0", Value::Null).await.expect(202);
    all.post("/v1/orders/aborting/cancel?wait=0", Value::Null).await.expect(202);
    all.place("reserving", meal()).await;
}

/// All that the released routes show of the stores, by path.
async fn read_everything(all: &Api) -> BTreeMap<String, Value> {
    let mut lists = ["/v1/orders", "/v1/dead-letters/orders"].map(str::to_owned).to_vec();
    lists.extend(SERVICES.map(|service| format!("/v1/changes/{service}")));
    for collection in ["/v1/records/tickets", "/v1/replicas/orders/tickets"] {
        lists.push(collection.to_owned());
        lists.extend(["CZQ", "été"].map(|key| format!("{collection}/{}/history", segment(key))));
    }
    lists.extend([format!("{FOLLOWED}/history"), format!("{BURGERS}/units"), format!("{AGENTS}/units")]);
    let mut everything = BTreeMap::new();
    for participant in ["store", "delivery"] {
        lists.extend([format!("/v1/stock/{participant}"), format!("/v1/holds/{participant}")]);
        for order in ["paid", "returned", "greedy", "held"] {
            let path = format!("/v1/holds/{participant}/{order}");
            everything.insert(path.clone(), all.get(&path).await.expect(200));
        }
    }
    lists.extend(texts(&all.list("/v1/orders").await, "id").iter().map(|id| format!("/v1/orders/{id}/history")));
    for path in lists {
        everything.insert(path.clone(), all.list(&path).await.into());
    }
    everything
}

/// Whether `now` says all that `released` said. An object may have gained members.
fn includes(now: &Value, released: &Value) -> bool {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => {
            released.iter().all(|(name, released)| now.get(name).is_some_and(|now| includes(now, released)))
        }
        (Value::Array(now), Value::Array(released)) => {
            now.len() == released.len() && now.iter().zip(released).all(|(now, released)| includes(now, released))
        }
        _ => now == released,
    }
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
    let traffic = Traffic::start_with(&endpoints, 1, Mix::Released).await;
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

async fn an_erasure_is_incomplete_until_a_released_replica_is_upgraded(store: Store) {
    let deployment = Deployment::new(store, REPLICATION);
    let (tickets, mut orders) = (deployment.start("tickets").await, start_released(&deployment, &["orders"]).await);
    tickets.set_prices("ada", [1]).await;
    orders.expect_prices("ada", [1]).await;
    tickets.post(&format!("{}/erase", ticket("ada")), Value::Null).await.expect(200);
    assert_eq!(orders.history_of(&replica("ada"), 2).await[1]["deleted"], true);
    tickets.reported("owns", &[r#""stream_scrubbed":true"#, r#""waits_for":["orders"]"#]).await;

    orders.stop().await;
    orders.use_binary(&binary());
    orders.restart().await;
    assert_eq!(tickets.get(&format!("{}/erasure?wait=60", ticket("ada"))).await.expect(200)["complete"], true);
    assert_eq!(versions(&orders.history_of(&replica("ada"), 1).await), [2]);
    deployment.assert_sound().await;
}
