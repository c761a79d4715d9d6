//! Answers, reserves, returns and repeats that do not match the order that they name.

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::harness::{BURGERS, Deployment, RESERVATION, Store, lockstep, meal, run};

const WITH_EXTERNAL_DELIVERY: &str = r#"
    services.orders.coordinates = ["store", "delivery"]
    services.store.participant = true
    services.delivery.external = true
"#;

/// Plays `delivery`, whose yes to each order has the units that the order's id spells, such as `a,b` or `a;b`.
async fn spelling_participant(deployment: &Deployment) {
    let client = deployment.nats_client().await;
    let mut requests = client.subscribe("lockstep.participant.delivery").await.unwrap();
    client.flush().await.unwrap();
    tokio::spawn(async move {
        while let Some(message) = requests.next().await {
            let request: Value = serde_json::from_slice(&message.payload).unwrap();
            let order = request["order"].as_str().unwrap();
            let units: Vec<Vec<_>> = order.split(';').map(|line| line.split(',').collect()).collect();
            let reply = match request["type"].as_str().unwrap() {
                "reserve" => json!({"v": 1, "order": order, "type": "yes", "units": units}),
                "commit" => json!({"v": 1, "order": order, "type": "committed"}),
                _ => json!({"v": 1, "order": order, "type": "aborted"}),
            };
            client.publish(message.reply.unwrap(), reply.to_string().into()).await.unwrap();
        }
    });
}

fn three_agents() -> Value {
    json!({"lines": [{"participant": "store", "pool": "burger"},
                     {"participant": "delivery", "pool": "agents", "quantity": 3}]})
}

#[tokio::test]
async fn a_yes_that_does_not_match_its_reserve_aborts_the_order() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    spelling_participant(&deployment).await;
    let api = deployment.start_all().await;
    api.stock(BURGERS, 1).await;
    for units in ["a", "a,b,c,d", "a,b,b", "a,b;c"] {
        let order = api.put(&format!("/v1/orders/{units}?wait=60"), three_agents()).await.expect(200);
        assert_eq!(order["reason"], json!({"code": "bad-answer", "participant": "delivery", "pool": null}), "{order}");
        assert_eq!(api.counts(BURGERS).await, [1, 0, 0]);
    }
    assert_eq!(api.put("/v1/orders/a,b,c?wait=60", three_agents()).await.expect(200)["state"], "committed");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn the_audit_judges_by_todays_rules_every_yes_since_the_migration() {
    let deployment = Deployment::new(Store::Sqlite, WITH_EXTERNAL_DELIVERY);
    spelling_participant(&deployment).await;
    let api = deployment.start_all().await;
    api.stock(BURGERS, 1).await;
    api.put("/v1/orders/a,b,c?wait=60", three_agents()).await.expect(200);
    let any_yes = r#"UPDATE orders SET parts = replace(parts, '"a","b","c"', '"a"');
                     UPDATE order_journal SET signal = replace(signal, '"a","b","c"', '"a"')"#;
    deployment.database("orders").execute(any_yes).await;
    let finding = "atomic: order a,b,c is decided as commit with other units than it asked of delivery";
    let findings = deployment.findings().await;
    assert!(findings.iter().any(|it| it.contains("outcome is confirmed instead of bad-answer")), "{findings:?}");

    // What it has led to is still a fault.
    deployment.database("orders").execute(&as_migrated("order_journal")).await;
    assert_eq!(deployment.findings().await, [finding]);
}

/// Makes all that a journal has so far the work of an earlier release.
fn as_migrated(journal: &str) -> String {
    format!(
        "INSERT INTO horizons (journal, scanned, gone, gone_version, since, migrated)
         SELECT '{journal}', 0, 0, 0, min(at), max(seq) FROM {journal}"
    )
}

#[tokio::test]
async fn a_return_of_an_id_that_two_pools_have_needs_its_pool() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let api = deployment.start_all().await;
    let (row_a, row_b) = ("/v1/stock/store/row-a", "/v1/stock/store/row-b");
    api.stock(row_a, 1).await;
    api.stock(row_b, 1).await;
    let seats =
        json!({"lines": [{"participant": "store", "pool": "row-a"}, {"participant": "store", "pool": "row-b"}]});
    api.put("/v1/orders/1?wait=60", seats.clone()).await.expect(200);

    let refusal = api.post("/v1/stock/store/orders/1/return", json!({"units": ["u0"]})).await.expect(422);
    assert_eq!(refusal["code"], "ambiguous-unit");
    assert_eq!([api.counts(row_a).await, api.counts(row_b).await], [[0, 0, 1], [0, 0, 1]]);
    let returned =
        run(&mut lockstep(&["stock", "return", "store", "1", "u0", "--pool", "row-b", "--url", &api.url])).await;
    assert_eq!(returned.code, Some(0), "{returned:?}");
    assert_eq!([api.counts(row_a).await, api.counts(row_b).await], [[0, 0, 1], [1, 0, 0]]);
    api.post("/v1/stock/store/orders/1/return", json!({"pool": "row-a"})).await.expect(200);

    // An entry of such a return that has freed both units passes only if an earlier release wrote it.
    api.put("/v1/orders/2?wait=60", seats).await.expect(200);
    api.post("/v1/stock/store/orders/2/return", Value::Null).await.expect(200);
    let ambiguous = r#"UPDATE stock_journal SET signal = '{"return":{"order":"2","units":["u0"],"retire":false}}'
                       WHERE seq = (SELECT max(seq) FROM stock_journal)"#;
    deployment.database("store").execute(ambiguous).await;
    let findings = deployment.findings().await;
    assert!(findings.iter().any(|it| it.ends_with("changes nothing: its outcome is ambiguous")), "{findings:?}");
    deployment.database("store").execute(&as_migrated("stock_journal")).await;
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_forgotten_id_that_is_placed_for_other_units_does_not_get_the_old_ones() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (mut orders, mut store) = (deployment.start("orders").await, deployment.start("store").await);
    store.stock(BURGERS, 1).await;
    store.stock("/v1/stock/store/fries", 5).await;
    deployment.database("orders").back_up().await;
    orders
        .put("/v1/orders/x?wait=60", json!({"lines": [{"participant": "store", "pool": "burger"}]}))
        .await
        .expect(200);

    orders.kill();
    store.kill();
    deployment.database("store").forget_marks().await;
    store.restart().await;
    deployment.database("orders").restore().await;
    orders.restart().await;
    let fries = json!({"lines": [{"participant": "store", "pool": "fries", "quantity": 5}]});
    let order = orders.put("/v1/orders/x?wait=2", fries).await.json;
    assert_ne!(order["state"], "committed", "{order}");
    assert_eq!(orders.order_in("x", "aborting").await["lines"][0]["units"], json!([]));
    assert_eq!([store.counts(BURGERS).await, store.counts("/v1/stock/store/fries").await], [[0, 0, 1], [5, 0, 0]]);
}

#[tokio::test]
async fn an_order_is_recognised_after_one_of_its_participants_has_left() {
    let mut deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut api = deployment.start_all().await;
    api.stock(BURGERS, 1).await;
    api.stock("/v1/stock/delivery/agents", 1).await;
    let first = api.put("/v1/orders/1?wait=60", meal()).await.expect(200);
    api.stop().await;

    deployment.configure("services.orders.coordinates = ['store']");
    let api = deployment.start_all().await;
    assert_eq!(api.put("/v1/orders/1", meal()).await.expect(200), first);
    assert_eq!(api.put("/v1/orders/1", three_agents()).await.expect(409)["code"], "order-mismatch");
    assert_eq!(api.put("/v1/orders/2", meal()).await.expect(422)["code"], "bad-order");
}
