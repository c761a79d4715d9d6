//! A coordinator or a participant on a restored, an empty or a second database.

use std::collections::BTreeMap;
use std::ops::Range;

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::harness::{
    AGENTS, Api, BURGERS, Deployment, Instance, RESERVATION, Store, all_or_nothing, eventually, lockstep, meal,
    meal_with, run, texts, until,
};
use crate::on_both_stores;

on_both_stores!(
    the_coordinator_recovers_from_a_backup,
    the_coordinator_recovers_from_nothing,
    a_participant_recovers_from_a_backup,
    a_participant_recovers_from_nothing,
);

async fn the_coordinator_recovers_from_a_backup(store: Store) {
    recovers(store, "orders", false).await;
}

async fn the_coordinator_recovers_from_nothing(store: Store) {
    recovers(store, "orders", true).await;
}

async fn a_participant_recovers_from_a_backup(store: Store) {
    recovers(store, "store", false).await;
}

async fn a_participant_recovers_from_nothing(store: Store) {
    recovers(store, "store", true).await;
}

/// Places orders side by side: some stay held, some are cancelled, and most return their units for the next. Gives
/// each order as its client last saw it, and whether it has returned them.
async fn trade(api: &Api, numbers: Range<u32>) -> BTreeMap<String, (Value, bool)> {
    let client = async |number: u32| {
        let path = format!("/v1/orders/o{number}");
        let terms = meal_with(json!({"confirm": if number % 5 < 2 { "manual" } else { "auto" }, "metadata": number}));
        let mut order = api.put(&format!("{path}?wait=60"), terms).await.expect(200);
        if !number.is_multiple_of(10) && order["state"] == "held" {
            order = api.post(&format!("{path}/cancel?wait=60"), Value::Null).await.expect(200);
        }
        let returns = order["state"] == "committed" && number % 10 != 2;
        for participant in ["store", "delivery"].into_iter().filter(|_| returns) {
            api.post(&format!("/v1/stock/{participant}/orders/o{number}/return"), Value::Null).await.expect(200);
        }
        (format!("o{number}"), (order, returns))
    };
    stream::iter(numbers).map(client).buffer_unordered(6).collect().await
}

async fn recovers(store: Store, service: &str, is_emptied: bool) {
    let deployment = Deployment::new(store, RESERVATION);
    let (mut api, database) = (deployment.start_all().await, deployment.database(service));
    api.stock(BURGERS, 14).await;
    api.stock(AGENTS, 13).await;
    let mut seen = trade(&api, 0..20).await;
    api.stop().await;
    database.back_up().await;
    api.restart().await;
    seen.get_mut("o0").unwrap().0 = api.post("/v1/orders/o0/confirm?wait=60", Value::Null).await.expect(200);
    seen.extend(trade(&api, 20..60).await);

    let running = deployment.try_recover(&["--restored", service]).await;
    assert!(running.code == Some(2) && running.stderr.contains("it is running"), "{running:?}");
    api.stop().await;
    if is_emptied {
        database.erase().await
    } else {
        database.restore().await
    }
    let foreseen = deployment.recover(&["--restored", service, "--dry-run"]).await;
    let report = deployment.recover(&["--restored", service]).await;
    assert_ne!(report["changes"], json!({}));
    assert_eq!((&foreseen["changes"], &foreseen["left"]), (&report["changes"], &report["left"]));
    let recovered = deployment.recover(&["--restored", service]).await;
    assert_eq!((&recovered["changes"], &recovered["left"]), (&json!({}), &report["left"]));

    api.restart().await;
    let doubtful = texts(report["left"].as_array().unwrap(), "subject");
    for (id, (order, has_returned)) in &mut seen {
        let path = format!("/v1/orders/{id}");
        assert_eq!(doubtful.contains(&id.as_str()), order["state"] == "held" && service == "orders", "{id}");
        if doubtful.contains(&id.as_str()) {
            api.post(&format!("{path}/resolve?wait=60"), json!({"as": "committed"})).await.expect(200);
        } else if order["state"] == "held" {
            api.post(&format!("{path}/confirm?wait=60"), Value::Null).await.expect(200);
        }
        let now = api.order_in(id, if order["state"] == "aborted" { "aborted" } else { "committed" }).await;
        if now["state"] == "committed" {
            assert_eq!(crate::harness::as_granted(&now["lines"]), order["lines"], "{id}");
            let hold = api.get(&format!("/v1/holds/store/{id}")).await.expect(200);
            assert!(*has_returned || hold["lines"][0]["units"] == order["lines"][0]["units"], "{hold}");
        }
    }
    let again = api.put("/v1/orders/o22", meal_with(json!({"confirm": "auto", "metadata": 22}))).await.expect(200);
    assert_eq!(again["state"], seen["o22"].0["state"]);

    // Whatever is free now can be sold, and is nothing that an order has kept.
    api.post(BURGERS, json!({"units": ["fresh"]})).await.expect(200);
    let all = json!({"lines": [{"participant": "store", "pool": "burger", "quantity": api.counts(BURGERS).await[0]}]});
    let sold = api.put("/v1/orders/rest?wait=60", all).await.expect(200)["lines"][0]["units"].take();
    let mut kept = seen.values().filter(|(order, has_returned)| order["state"] != "aborted" && !has_returned);
    let sold = sold.as_array().unwrap();
    assert!(!sold.is_empty() && kept.all(|(order, _)| !sold.contains(&order["lines"][0]["units"][0])));
    deployment.assert_sound().await;
}

/// The coordinator is backed up while the order `paid` is held, and restored after its confirm and its deadline.
async fn restored_past_a_confirm() -> (Deployment, Instance, Value) {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut api = deployment.start_all().await;
    api.stock(BURGERS, 1).await;
    api.stock(AGENTS, 1).await;
    api.put("/v1/orders/paid?wait=60", meal_with(json!({"confirm": "manual", "ttl": "5s"}))).await.expect(200);
    let deadline = tokio::time::sleep(std::time::Duration::from_secs(5));
    deployment.database("orders").back_up().await;
    let paid = api.post("/v1/orders/paid/confirm?wait=60", Value::Null).await.expect(200);
    api.stop().await;
    deployment.database("orders").restore().await;
    deadline.await;
    (deployment, api, paid)
}

#[tokio::test]
async fn a_paid_order_stays_committed_though_its_backup_is_past_the_deadline() {
    let (deployment, mut api, paid) = restored_past_a_confirm().await;
    assert_eq!(deployment.recover(&["--restored", "orders"]).await["changes"], json!({"orders found committed": 1}));
    api.restart().await;
    assert_eq!(api.get("/v1/orders/paid").await.expect(200), paid);
    assert_eq!(texts(&api.list("/v1/orders/paid/history").await, "outcome").pop(), Some("recovered"));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn without_marks_and_recovery_the_contradiction_shows_and_an_operator_ends_it() {
    let (deployment, mut api, paid) = restored_past_a_confirm().await;
    for participant in ["store", "delivery"] {
        deployment.database(participant).forget_marks().await;
    }
    api.restart().await;
    let both = json!(["delivery", "store"]);
    until("both contradict", async || api.get("/v1/orders/paid").await.json["contradicted_by"] == both).await;
    let status = run(&mut lockstep(&["status", "--url", &api.url])).await.stdout;
    assert!(status.contains("1 contradicted") && status.contains("CONTRADICTED by delivery, store"), "{status}");
    assert_eq!(texts(&api.list("/v1/orders/paid/history").await, "outcome").pop(), Some("contradicted"));
    assert_ne!(deployment.findings().await, [""; 0]);

    let resolved = run(&mut lockstep(&["orders", "resolve", "paid", "--as", "committed", "--url", &api.url])).await;
    assert_eq!(resolved.code, Some(0), "{resolved:?}");
    assert_eq!(api.get("/v1/orders/paid").await.expect(200), paid);
    assert_eq!(api.post("/v1/orders/paid/resolve", json!({"as": "aborted"})).await.expect(409)["code"], "undisputed");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn only_resolve_ends_a_doubtful_order() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut api = deployment.start_with(&["orders", "store"], "").await;
    deployment.start("delivery").await.stop().await;
    api.stock(BURGERS, 1).await;
    api.place("half", meal()).await;
    until("store has voted", async || api.get("/v1/orders/half").await.json["waits_for"] == json!(["delivery"])).await;
    api.stop().await;
    let printed = deployment.try_recover(&["--restored", "orders"]).await;
    assert!(printed.code == Some(1) && printed.stdout.contains("doubtful: half"), "{printed:?}");

    let api = deployment.start_all().await;
    assert_eq!(api.put("/v1/orders/half", meal()).await.expect(202)["doubtful"], true);
    assert!(
        api.get("/metrics").await.text.contains(r#"lockstep_orders_disputed{service="orders",cause="doubtful"} 1"#)
    );
    for action in ["confirm", "cancel"] {
        assert_eq!(api.post(&format!("/v1/orders/half/{action}"), Value::Null).await.expect(409)["code"], "doubtful");
    }
    let refusal = api.post("/v1/orders/half/resolve", json!({"as": "committed"})).await.expect(409);
    assert!(refusal["detail"].as_str().unwrap().ends_with("without an answer from delivery"), "{refusal}");
    let order = api.post("/v1/orders/half/resolve?wait=60", json!({"as": "aborted"})).await.expect(200);
    assert_eq!((&order["reason"]["code"], api.counts(BURGERS).await), (&json!("resolved"), [1, 0, 0]));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_recovery_that_was_cut_short_goes_on_where_it_stopped() {
    const ORDERS: usize = 2100;
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut api = deployment.start_all().await;
    api.stock(BURGERS, ORDERS).await;
    let database = deployment.database("orders");
    database.back_up().await;
    let burger = json!({"lines": [{"participant": "store", "pool": "burger"}]});
    let place = async |number| drop(api.put(&format!("/v1/orders/{number}?wait=60"), burger.clone()).await.expect(200));
    stream::iter(0..ORDERS).for_each_concurrent(200, place).await;
    api.stop().await;

    database.restore().await;
    let cut = "CREATE TRIGGER cut AFTER INSERT ON orders WHEN NEW.seq > 2050 BEGIN SELECT RAISE(ABORT, 'cut'); END";
    database.execute(cut).await;
    assert_eq!(deployment.try_recover(&["--restored", "orders"]).await.code, Some(2));
    let rest = ORDERS as i64 - database.number("SELECT count(*) FROM orders").await;
    database.execute("DROP TRIGGER cut").await;
    assert!(0 < rest && rest < ORDERS as i64);
    assert_eq!(deployment.recover(&["--restored", "orders"]).await["changes"], json!({"orders found committed": rest}));
    deployment.assert_sound().await;
}

async fn mismatch(api: &Api) -> String {
    eventually("a mismatch is reported", async || {
        let status = api.get("/v1/status").await;
        status.json["services"][0]["mismatches"][0].as_str().map(str::to_owned).ok_or(status.text)
    })
    .await
}

#[tokio::test]
async fn a_stray_participant_fails_no_order_while_the_rightful_one_is_frozen() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (orders, mut store) = (deployment.start("orders").await, deployment.start("store").await);
    let delivery = deployment.start("delivery").await;
    store.stock(BURGERS, 20).await;
    delivery.stock(AGENTS, 20).await;
    orders.put("/v1/orders/first?wait=60", meal()).await.expect(200);

    store.process().pause().unwrap();
    let elsewhere = format!("services.store.store = '{}'", deployment.new_database().url());
    let stray = deployment.start_with(&["store"], &elsewhere).await;
    for number in 0..12 {
        orders.place(&number.to_string(), meal()).await;
    }
    until("the stray has answered", async || {
        let has_failed = !orders.list("/v1/orders?state=aborted").await.is_empty();
        assert!(!has_failed, "the stray has failed an order");
        orders.log().contains("are refused")
    })
    .await;
    assert!(mismatch(&orders).await.starts_with("the participant store is database"));
    assert!(mismatch(&stray).await.starts_with("the coordinator knows this service as database"));
    store.process().resume().unwrap();
    assert_eq!(all_or_nothing(&orders, &store, &delivery).await.len(), 13);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_new_database_takes_no_part_until_an_operator_says_so() {
    for (service, peer) in [("orders", "store"), ("store", "orders")] {
        let deployment = Deployment::new(Store::Sqlite, RESERVATION);
        let mut api = deployment.start_all().await;
        let burger = json!({"lines": [{"participant": "store", "pool": "burger"}]});
        api.stock(BURGERS, 2).await;
        api.put("/v1/orders/old?wait=60", burger.clone()).await.expect(200);
        api.stop().await;

        deployment.database(service).erase().await;
        let (mut new, mut other) = (deployment.start(service).await, deployment.start(peer).await);
        let (orders, store) = if service == "orders" { (&new, &other) } else { (&other, &new) };
        store.post(BURGERS, json!({"units": ["u1"]})).await.expect(200);
        orders.place("new", burger).await;
        assert!(mismatch(&new).await.contains("takes nothing from this one"));
        assert!(mismatch(&other).await.contains("are refused"));
        assert!(run(&mut lockstep(&["status", "--url", &new.url])).await.stdout.contains("a wrong database"));
        assert_eq!(store.counts(BURGERS).await[..2], [1, 0]);
        new.stop().await;
        other.stop().await;

        if service == "orders" {
            let refusal = deployment.try_recover(&["--restored", service]).await;
            assert!(refusal.code == Some(2) && refusal.stderr.contains("no backup of that one"), "{refusal:?}");
        }
        let foreseen = deployment.recover(&["--replace", service, "--dry-run"]).await;
        assert_eq!(deployment.recover(&["--replace", service]).await["changes"], foreseen["changes"]);
        assert_eq!(deployment.recover(&["--replace", service]).await["changes"], json!({}));
        api.restart().await;
        api.order_in("new", "committed").await;
    }
}

#[tokio::test]
async fn a_renamed_participant_finishes_its_orders_and_is_recovered_with_them() {
    let before = "services.orders.coordinates = ['depot']\nservices.depot.participant = true";
    let old = Deployment::new(Store::Sqlite, before);
    let mut api = old.start_all().await;
    let burger = |at, confirm| json!({"lines": [{"participant": at, "pool": "burger"}], "confirm": confirm});
    api.stock("/v1/stock/depot/burger", 3).await;
    old.database("depot").back_up().await;
    api.put("/v1/orders/open?wait=60", burger("depot", "manual")).await.expect(200);
    api.stop().await;

    let mut renamed = Deployment::new(
        Store::Sqlite,
        &format!(
            "services.orders = {{ coordinates = ['store'], store = '{}' }}
             services.store = {{ participant = true, store = '{}' }}",
            old.database("orders").url(),
            old.database("depot").url()
        ),
    );
    assert!(renamed.instance(&[], "").refusal().await.1.contains("list it in `formerly`"));
    renamed.configure("services.store.formerly = ['depot']");
    let mut api = renamed.start_all().await;
    api.post("/v1/orders/open/confirm?wait=60", Value::Null).await.expect(200);
    api.put("/v1/orders/next?wait=60", burger("store", "auto")).await.expect(200);
    api.stop().await;
    renamed.assert_sound().await;

    old.database("depot").restore().await;
    assert_eq!(renamed.recover(&["--restored", "store"]).await["changes"], json!({"holds found assigned": 2}));
    renamed.assert_sound().await;
}

#[tokio::test]
async fn an_order_has_one_hold_at_a_participant_under_both_of_its_names() {
    let old =
        Deployment::new(Store::Sqlite, "services.orders.coordinates = ['depot']\nservices.depot.participant = true");
    let mut api = old.start_all().await;
    let burger = |at, unit| json!({"participant": at, "pool": "burger", "units": [unit]});
    api.post("/v1/stock/depot/burger", json!({"units": ["a", "b"]})).await.expect(200);
    api.put("/v1/orders/1?wait=60", json!({"lines": [burger("depot", "a")], "confirm": "manual"})).await.expect(200);
    api.stop().await;

    let (orders, store) = (old.database("orders").url(), old.database("depot").url());
    let services = format!(
        "services.orders = {{ coordinates = ['store'], store = '{orders}' }}
         services.store = {{ participant = true, store = '{store}', formerly = ['depot'] }}"
    );
    let renamed = Deployment::new(Store::Sqlite, &services);
    let api = renamed.start_all().await;
    for _repeat in 0..2 {
        api.put("/v1/orders/1/changes/more?wait=60", json!({"add": [burger("store", "b")]})).await.expect(200);
        assert_eq!(api.counts(BURGERS).await, [0, 2, 0]);
    }
    api.post("/v1/orders/1/confirm?wait=60", Value::Null).await.expect(200);
    assert_eq!(api.counts(BURGERS).await, [0, 0, 2]);

    api.post("/v1/stock/store/orders/1/return", Value::Null).await.expect(200);
    until("the order has heard", async || api.get("/v1/orders/1").await.json["lines"][0]["units"] == json!([])).await;
    renamed.assert_sound().await;
}

#[tokio::test]
async fn the_audit_and_a_recovery_name_the_store_that_fails() {
    for (restored, damaged, table) in [("orders", "store", "holds"), ("store", "orders", "orders")] {
        let deployment = Deployment::new(Store::Sqlite, RESERVATION);
        let mut all = deployment.start_all().await;
        all.stock(BURGERS, 1).await;
        all.stock(AGENTS, 1).await;
        all.put("/v1/orders/o1?wait=60", meal()).await.expect(200);
        all.stop().await;
        deployment.database(damaged).execute(&format!("DROP TABLE {table}")).await;

        let audit = run(lockstep(&["audit", "--config"]).arg(deployment.file(""))).await;
        for failed in [audit, deployment.try_recover(&["--restored", restored]).await] {
            assert!(failed.stderr.contains(&format!("service `{damaged}`: no such table: {table}")), "{failed:?}");
        }
    }
}
