//! An order gets all of its units or none, however its messages and decisions race.

use async_nats::{Client, Message, Subscriber};
use futures_util::StreamExt;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::harness::{
    AGENTS, Api, BURGERS, Deployment, PATIENCE, RESERVATION, Store, all_or_nothing, eventually, meal, meal_with, until,
};
use crate::on_both_stores;

on_both_stores!(
    a_hundred_orders_for_ten_meals_commit_exactly_ten,
    eleven_orders_for_ten_agents_leave_one_burger_free,
    a_confirm_that_races_the_deadline_gives_one_decision_everywhere,
);

async fn stocked(store: Store, burgers: usize, agents: usize) -> (Deployment, crate::harness::Instance) {
    let deployment = Deployment::new(store, RESERVATION);
    let all = deployment.start_all().await;
    all.stock(BURGERS, burgers).await;
    all.stock(AGENTS, agents).await;
    (deployment, all)
}

async fn a_hundred_orders_for_ten_meals_commit_exactly_ten(store: Store) {
    let deployment = Deployment::new(store, RESERVATION);
    let both = [deployment.start_all().await, deployment.start_all().await];
    both[0].stock(BURGERS, 10).await;
    both[1].stock(AGENTS, 10).await;

    let place = async |n: usize| both[n % 2].put(&format!("/v1/orders/o{n}?wait=60"), meal()).await.expect(200);
    let answers = join_all((0..100).map(place)).await;
    let count = |wanted: &dyn Fn(&Value) -> bool| answers.iter().filter(|order| wanted(order)).count();
    assert_eq!(count(&|order| order["state"] == "committed"), 10);
    assert_eq!(count(&|order| order["state"] == "aborted" && order["reason"]["code"] == "sold-out"), 90);
    assert_eq!(all_or_nothing(&both[0], &both[1], &both[0]).await.len(), 10);
}

async fn eleven_orders_for_ten_agents_leave_one_burger_free(store: Store) {
    let (_deployment, all) = stocked(store, 11, 10).await;
    join_all((0..11).map(async |n| all.place(&format!("o{n}"), meal()).await)).await;
    assert_eq!(all_or_nothing(&all, &all, &all).await.len(), 10);
    assert_eq!(all.counts(BURGERS).await, [1, 0, 10]);
    let refused = all.list("/v1/orders?state=aborted").await;
    assert_eq!(refused[0]["reason"], json!({"code": "sold-out", "participant": "delivery", "pool": "agents"}));
}

#[tokio::test]
async fn a_uuid_is_an_order_id_and_keeps_its_meaning() {
    let (_deployment, all) = stocked(Store::Sqlite, 3, 3).await;
    let path = "/v1/orders/3f2b8c1e-9d4a-4f6b-a7c5-0e1d2c3b4a59?wait=60";
    let placed = all.put(path, meal()).await.expect(200);
    assert_eq!(placed["state"], "committed");
    assert_eq!(all.put(path, meal()).await.expect(200), placed);

    all.put(path, json!({"lines": [{"participant": "store", "pool": "burger", "quantity": 2}]})).await.expect(409);
    assert_eq!(all.counts(BURGERS).await, [2, 0, 1]);
}

#[tokio::test]
async fn confirming_an_expired_order_is_refused() {
    let (_deployment, all) = stocked(Store::Sqlite, 1, 1).await;
    all.place("late", meal_with(json!({"confirm": "manual", "ttl": "300ms"}))).await;
    assert_eq!(all.order_in("late", "aborted").await["reason"]["code"], "expired");

    all.post("/v1/orders/late/confirm", Value::Null).await.expect(409);
    assert!(all_or_nothing(&all, &all, &all).await.is_empty());
}

/// The deadlines are spread around one moment, at which every order is confirmed.
async fn a_confirm_that_races_the_deadline_gives_one_decision_everywhere(store: Store) {
    let (deployment, all) = stocked(store, 40, 40).await;
    let other = deployment.start("orders").await;
    let order = |n: usize| meal_with(json!({"confirm": "manual", "ttl": format!("{}ms", 1000 + 2 * n)}));
    join_all((0..40).map(async |n| all.place(&format!("o{n}"), order(n)).await)).await;
    until("the deadlines begin to pass", async || {
        let state = all.get("/v1/orders/o5").await.json["state"].take();
        state == "aborting" || state == "aborted"
    })
    .await;

    let confirm = async |n| other.post(&format!("/v1/orders/o{n}/confirm?wait=60"), Value::Null).await.status;
    let statuses = join_all((0..40).map(confirm)).await;
    let committed = all_or_nothing(&all, &all, &all).await;
    for (n, status) in statuses.into_iter().enumerate() {
        assert_eq!(status, if committed.contains(&format!("o{n}")) { 200 } else { 409 }, "order o{n}");
    }
}

/// Overhears what the coordinator sends to `store`.
async fn overhear_store(client: &Client) -> Subscriber {
    let subscriber = client.subscribe("lockstep.participant.store").await.unwrap();
    client.flush().await.unwrap();
    subscriber
}

async fn next(subscriber: &mut Subscriber) -> Message {
    tokio::time::timeout(PATIENCE, subscriber.next()).await.unwrap().unwrap()
}

/// Delivers a request that was overheard, and returns the type of its answer, which the coordinator never gets.
async fn deliver(client: &Client, request: &Message) -> Value {
    let answer = eventually("the participant answers", async || {
        client.request(request.subject.clone(), request.payload.clone()).await.map_err(|error| error.to_string())
    })
    .await;
    serde_json::from_slice::<Value>(&answer.payload).unwrap()["type"].take()
}

/// Places an order while no participant runs, and returns its reserve. The order has a second to live.
async fn undelivered_reserve(deployment: &Deployment, orders: &Api) -> (Client, Message) {
    deployment.start("store").await.stock(BURGERS, 1).await;
    let client = deployment.nats_client().await;
    let mut requests = overhear_store(&client).await;
    // An order that commits nowhere, but shows that the coordinator is connected.
    orders.place("first", meal()).await;
    next(&mut requests).await;
    orders.post("/v1/orders/first/cancel?wait=0", Value::Null).await.expect(202);

    orders.place("slow", meal_with(json!({"ttl": "1s"}))).await;
    loop {
        let mut request = next(&mut requests).await;
        let mut body: Value = serde_json::from_slice(&request.payload).unwrap();
        if body["order"] == "slow" {
            assert_eq!(body["type"], "reserve");
            // With marks, a participant would leave it alone until it has heard from the coordinator.
            body.as_object_mut().unwrap().remove("marks");
            request.payload = body.to_string().into();
            return (client, request);
        }
    }
}

#[tokio::test]
async fn a_reserve_that_its_abort_overtook_holds_nothing() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let orders = deployment.start("orders").await;
    let (client, reserve) = undelivered_reserve(&deployment, &orders).await;
    orders.order_in("slow", "aborting").await;
    let participants = deployment.start_with(&["store", "delivery"], "").await;
    orders.order_in("slow", "aborted").await;

    assert_eq!(deliver(&client, &reserve).await, "no");
    assert_eq!(participants.counts(BURGERS).await, [1, 0, 0]);
}

#[tokio::test]
async fn a_hold_whose_answer_was_lost_is_released_when_the_order_expires() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut orders = deployment.start("orders").await;
    let (client, reserve) = undelivered_reserve(&deployment, &orders).await;
    orders.order_in("slow", "aborting").await;
    orders.kill();
    let participants = deployment.start_with(&["store", "delivery"], "").await;
    assert_eq!(deliver(&client, &reserve).await, "yes");
    assert_eq!(participants.counts(BURGERS).await, [0, 1, 0]);

    orders.restart().await;
    assert_eq!(orders.order_in("slow", "aborted").await["reason"]["code"], "expired");
    assert_eq!(participants.counts(BURGERS).await, [1, 0, 0]);
}

/// Waits until participants have asked about their holds this many times.
async fn inquiries(deployment: &Deployment, count: usize) {
    let mut inquiries = deployment.nats_client().await.subscribe("lockstep.coordinator").await.unwrap();
    for _ in 0..count {
        next(&mut inquiries).await;
    }
}

#[tokio::test]
async fn a_hold_outlasts_its_timer_while_no_coordinator_runs() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let participants = deployment.start_with(&["store", "delivery"], "timing.hold_timer = '100ms'").await;
    let mut orders = deployment.start("orders").await;
    participants.stock(BURGERS, 1).await;
    participants.stock(AGENTS, 1).await;
    orders.place("patient", meal_with(json!({"confirm": "manual"}))).await;
    orders.order_in("patient", "held").await;

    orders.kill();
    inquiries(&deployment, 6).await;
    assert_eq!(participants.counts(BURGERS).await, [0, 1, 0]);
    orders.restart().await;
    orders.post("/v1/orders/patient/confirm?wait=60", Value::Null).await.expect(200);
    assert_eq!(all_or_nothing(&orders, &participants, &participants).await, ["patient"]);
}

#[tokio::test]
async fn a_hold_that_a_restored_coordinator_forgot_stays_until_the_order_is_cancelled() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let mut participants = deployment.start_with(&["store", "delivery"], "timing.hold_timer = '100ms'").await;
    participants.stock(BURGERS, 1).await;
    participants.stock(AGENTS, 1).await;
    let mut orders = deployment.start("orders").await;
    orders.stop().await;
    deployment.database("orders").back_up().await;
    orders.restart().await;
    orders.place("forgotten", meal_with(json!({"confirm": "manual"}))).await;
    orders.order_in("forgotten", "held").await;

    orders.kill();
    participants.kill();
    for participant in ["store", "delivery"] {
        deployment.database(participant).forget_marks().await;
    }
    participants.restart().await;
    deployment.database("orders").restore().await;
    orders.restart().await;
    until("the hold is reported", async || participants.log().contains("does not know this order")).await;
    inquiries(&deployment, 4).await;
    assert_eq!(participants.counts(BURGERS).await, [0, 1, 0]);

    orders.post("/v1/orders/forgotten/cancel?wait=60", Value::Null).await.expect(200);
    for pool in [BURGERS, AGENTS] {
        until("the unit is free", async || participants.counts(pool).await == [1, 0, 0]).await;
    }
}

#[tokio::test]
async fn until_decided_answers_before_the_participants_have_followed() {
    let deployment = Deployment::new(Store::Sqlite, RESERVATION);
    let (orders, store) = (deployment.start("orders").await, deployment.start("store").await);
    store.stock(BURGERS, 1).await;
    // `delivery` is down, so no order can finish, and one that gets its burger has no decision.
    let waiting = orders.put("/v1/orders/first?wait=0&until=decided", meal()).await.expect(202);
    assert_eq!(waiting["state"], "reserving");
    until("the burger is held", async || store.counts(BURGERS).await == [0, 1, 0]).await;
    for _ in 0..2 {
        let refused = orders.put("/v1/orders/second?wait=60&until=decided", meal()).await.expect(200);
        assert_eq!((&refused["state"], &refused["reason"]["code"]), (&json!("aborting"), &json!("sold-out")));
    }
    orders.put("/v1/orders/second?wait=0", meal()).await.expect(202);
    assert!(orders.put("/v1/orders/third?until=paid", meal()).await.expect(400).to_string().contains("decided"));
    orders.post("/v1/orders/first/cancel?until=decided", Value::Null).await.expect(400);
}
