//! Baskets that are edited, cards that are tried again, payments that are pending, and parts that are refunded.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures_util::future::{join, join_all};
use reqwest::Method;
use serde_json::{Value, json};

use super::crashes::insist;
use super::{FLOUR, SEATS, TOKEN, act, card, change, has, hold, open, outcomes, seats, shop};
use crate::harness::{Api, Reply, Store, eventually, lockstep, run, texts, until};
use crate::http::assert_problem;
use crate::on_both_stores;

on_both_stores!(a_basket_is_changed_paid_and_refunded_in_part, each_change_happens_once_whatever_is_killed);

async fn stock(venue: &Api, units: impl IntoIterator<Item = impl ToString>) {
    let units: Vec<_> = units.into_iter().map(|unit| unit.to_string()).collect();
    venue.post(SEATS, json!({"units": units})).await.expect(200);
}

async fn a_basket_is_changed_paid_and_refunded_in_part(store: Store) {
    let (deployment, payment) = shop(store).await;
    let all = deployment.start_all().await;
    stock(&all, ["a1", "a2", "a3", "a4"]).await;
    hold(&all, "rival", json!([seats(&["a4"])])).await;
    let placed = json!([seats(&["a1", "a2"])]);
    hold(&all, "1", placed.clone()).await;

    let swap = |to| json!({"add": [seats(&[to])], "remove": [{"line": 0, "units": ["a1"]}]});
    let taken = change(&all, "1", "taken", swap("a4")).await;
    assert_problem(&taken, 409, "change-refused", r#"unit "a4" is taken"#);
    assert_eq!([&taken.json["reason"]["code"], &taken.json["reason"]["participant"]], ["sold-out", "venue"]);
    assert_problem(&change(&all, "1", "unknown", swap("z9")).await, 409, "change-refused", r#"unit "z9" is unknown"#);
    let swapped = change(&all, "1", "swap", swap("a3")).await.expect(200);
    assert_eq!((has(&swapped), &swapped["lines"][0]["removed"]), (json!([["a2"], ["a3"]]), &json!({"units": ["a1"]})));
    assert_eq!(change(&all, "1", "swap", swap("a3")).await.expect(200), swapped);
    assert_problem(&change(&all, "1", "swap", swap("a1")).await, 409, "change-mismatch", "other terms");
    assert_eq!(hold(&all, "1", placed).await, swapped);

    // The seat that this change adds is given up again, and the others stay.
    let declined = json!({"add": [seats(&["a1"]), card("tok_declined", 7500)]});
    for _ in 0..2 {
        assert_problem(&change(&all, "1", "card-1", declined.clone()).await, 409, "change-refused", "card declined");
        assert_eq!(all.counts(SEATS).await, [1, 3, 0]);
    }
    let pending = change(&all, "1", "card-2", json!({"add": [card("tok_3ds", 5000)]})).await.expect(202);
    assert_eq!(pending["pending"], json!({"payment": {"redirect": "https://bank.example/3ds"}}));
    assert_problem(&all.post("/v1/orders/1/confirm?wait=0", Value::Null).await, 409, "busy", "payment");
    assert_eq!(act(&all, "1", "wake").await.expect(202)["pending"], pending["pending"]);
    payment.approve("1").await;
    let (woken, paid) = join(act(&all, "1", "wake"), act(&all, "1", "confirm")).await;
    assert!(woken.expect(200)["answers"]["payment"]["authorisation"].is_string());
    assert_eq!(has(&paid.expect(200)), json!([["a2"], ["a3"], 5000]));

    let refund = json!({"remove": [{"line": 1}, {"line": 2, "amount": 2500}]});
    for _ in 0..2 {
        assert_eq!(has(&change(&all, "1", "refund", refund.clone()).await.expect(200)), json!([["a2"], [], 2500]));
        assert_eq!((&payment.charges()["1"], all.counts(SEATS).await), (&("captured".into(), 2500), [2, 1, 1]));
    }
    let too_much = json!({"remove": [{"line": 2, "amount": 2501}]});
    assert_problem(&change(&all, "1", "greedy", too_much).await, 422, "bad-change", "remove[0]: line 2 does not have");
    assert_problem(&change(&all, "1", "more", swap("a1")).await, 409, "already-decided", "committed");
    assert_eq!(has(&act(&all, "1", "return").await.expect(200)), json!([[], [], 0]));

    let feed = all.get("/v1/changes/orders?kind=order").await.expect(200)["items"].take();
    let changed = feed.as_array().unwrap().iter().filter(|entry| entry["changed"] == true);
    assert_eq!(texts(&changed.cloned().collect::<Vec<_>>(), "state"), ["held", "held", "committed"]);
    let trace = run(&mut lockstep(&["orders", "trace", "1", "--url", &all.url])).await.stdout;
    for sentence in [
        r#"a client sends the change "swap" of order 1: orders stores the change as open and sends venue "change 5""#,
        r#"venue receives "change 6" for order 1: it stores the new lines and answers "yes 6""#,
        r#"orders receives payment's "pending" for order 1: it notes that the vote is pending"#,
    ] {
        assert!(trace.contains(sentence), "{sentence}\n{trace}");
    }
    assert!(!trace.contains("the outcome"), "{trace}");
    deployment.assert_sound().await;
}

const CUSTOMERS: usize = 12;
const ROUNDS: usize = 40;

/// `steps` counts the requests that were answered.
async fn check_out(orders: &Api, bank: &Api, id: &str, steps: &Cell<usize>) {
    let send = async |method, action: &str, body| {
        let reply = insist(orders, method, &format!("/v1/orders/{id}{action}"), body).await;
        steps.set(steps.get() + 1);
        reply
    };
    let [a, b, c] = ["a", "b", "c"].map(|seat| format!("{id}{seat}"));
    send(Method::PUT, "", json!({"confirm": "manual", "ttl": "1h", "lines": [seats(&[&a, &b])]})).await.expect(200);
    let swap = json!({"add": [seats(&[&c])], "remove": [{"line": 0, "units": [a]}]});
    assert_eq!(has(&send(Method::PUT, "/changes/swap", swap).await.expect(200)), json!([[b], [c]]));
    let declined = send(Method::PUT, "/changes/first", json!({"add": [card("tok_declined", 5000)]})).await;
    assert_problem(&declined, 409, "change-refused", "card declined");

    let post = async |api: &Api, method, path: &str, body: Value, is_done: fn(&Reply) -> bool| {
        eventually(path, async || match Reply::to(api.request(Method::clone(&method), path).json(&body)).await {
            Ok(reply) if is_done(&reply) => Ok(()),
            other => Err(format!("{other:?}")),
        })
        .await;
    };
    let second = json!({"add": [card("tok_3ds", 5000)]});
    post(orders, Method::PUT, &format!("/v1/orders/{id}/changes/second"), second, |it| it.json["pending"].is_object())
        .await;
    post(bank, Method::POST, "/approve", json!({"order": id}), |reply| reply.status == 200).await;
    assert_eq!(has(&send(Method::POST, "/wake", Value::Null).await.expect(200)), json!([[b], [c], 5000]));
    assert_eq!(send(Method::POST, "/confirm", Value::Null).await.expect(200)["state"], "committed");
    let refund = json!({"remove": [{"line": 1, "quantity": 1}, {"line": 2, "amount": 2000}]});
    assert_eq!(has(&send(Method::PUT, "/changes/refund", refund).await.expect(200)), json!([[b], [], 3000]));
}

async fn each_change_happens_once_whatever_is_killed(store: Store) {
    let (deployment, mut payment) = shop(store).await;
    let mut instances =
        join_all([&["orders"][..], &["venue", "deli"]].map(|services| deployment.start_with(services, ""))).await;
    let ([orders, venue], bank) =
        ([0, 1].map(|it| instances[it].api.clone()), Api::new(payment.url()).with_token(TOKEN));
    let ids = |customer| (0..ROUNDS).map(move |round| format!("c{customer}-{round}"));
    stock(&venue, (0..CUSTOMERS).flat_map(ids).flat_map(|id| ["a", "b", "c"].map(|seat| format!("{id}{seat}")))).await;

    let (steps, is_over, ends) = (Cell::new(0), Cell::new(false), RefCell::new(BTreeMap::new()));
    let customer = async |number| {
        // Each starts a step later, so that a kill finds some customer at every step.
        until("its turn has come", async || steps.get() >= number).await;
        for id in ids(number).enumerate().take_while(|(round, _)| *round == 0 || !is_over.get()).map(|(_, id)| id) {
            check_out(&orders, &bank, &id, &steps).await;
            ends.borrow_mut().insert(id, ("captured".to_owned(), 3000));
        }
    };
    let killer = async {
        for victim in (0..3).cycle().take(9) {
            let enough = steps.get() + CUSTOMERS + victim;
            until("the customers have gone on", async || steps.get() >= enough).await;
            match instances.get_mut(victim) {
                Some(instance) => instance.restart().await,
                None => payment.restart().await,
            }
        }
        is_over.set(true);
    };
    join(join_all((0..CUSTOMERS).map(customer)), killer).await;

    let ends = ends.into_inner();
    assert_eq!(payment.charges(), ends);
    assert_eq!(venue.counts(SEATS).await[1..], [0, ends.len() as u64]);
    for id in ends.keys() {
        let mut decisions = outcomes(&orders, id).await;
        decisions.retain(|it| ["changed", "change-refused", "confirmed"].contains(&it.as_str()));
        assert_eq!(decisions, ["changed", "change-refused", "changed", "confirmed", "changed"], "{id}");
        // The hold was never released, and has grown before it shrank.
        let hold = venue.list(&format!("/v1/holds/venue/{id}/history")).await;
        assert_eq!(texts(&hold, "outcome"), ["held", "changed", "changed", "assigned", "changed"], "{id}");
    }
    deployment.assert_sound().await;
}

#[tokio::test]
async fn pending_orders_leave_the_status_clean_and_a_new_change_withdraws_a_pending_one() {
    let (deployment, payment) = shop(Store::Sqlite).await;
    let all = deployment.start_all().await;
    let pay = async |id: u32| {
        all.put(&format!("/v1/orders/{id}?wait=60"), json!({"ttl": "1h", "lines": [card("tok_3ds", 9)]})).await
    };
    for pending in join_all((0..40).map(pay)).await {
        assert_eq!(pending.expect(202)["pending_at"], "payment");
    }
    let is_asked_again = async || !all.get("/metrics").await.text.contains(r#"outcome="resent"} 0"#);
    until("the pending orders are asked about once more", is_asked_again).await;
    all.no_stalls().await;
    let metrics = all.get("/metrics").await.text;
    for (state, count) in [("pending", 40), ("reserving", 0)] {
        assert!(
            metrics.contains(&format!(r#"lockstep_orders_unfinished{{service="orders",state="{state}"}} {count}"#)),
            "{metrics}"
        );
    }
    let status = run(&mut lockstep(&["status", "--url", &all.url])).await.stdout;
    assert!(status.contains("payment, which is pending") && !status.contains("wait for payment"), "{status}");
    payment.approve("7").await;
    assert_eq!(act(&all, "7", "wake").await.expect(200)["state"], "committed");

    stock(&all, ["a1"]).await;
    hold(&all, "basket", json!([seats(&["a1"])])).await;
    let first = json!({"add": [card("tok_3ds", 100)]});
    change(&all, "basket", "first", first.clone()).await.expect(202);
    let second = change(&all, "basket", "second", json!({"add": [card("tok_1", 200)]})).await.expect(200);
    assert_eq!(has(&second), json!([["a1"], 200]));
    assert_problem(&change(&all, "basket", "first", first).await, 409, "change-refused", "withdrawn");
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_return_at_a_participant_reaches_its_order_and_the_feed_through_an_outage() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let (mut orders, mut others) = (
        deployment.start("orders").await,
        deployment.start_with(&["venue", "deli"], "timing.hold_timer = '200ms'").await,
    );
    others.put(&format!("{FLOUR}/adjustments/first"), json!({"add": 1000})).await.expect(200);
    stock(&others, ["a1", "a2"]).await;
    let lines = json!([seats(&["a1", "a2"]), {"participant": "deli", "pool": "flour", "amount": 300}]);
    orders.put("/v1/orders/1?wait=60", json!({"lines": lines})).await.expect(200);
    let cursor = orders.get("/v1/changes/orders?after=now").await.expect(200)["next"].take();

    orders.kill();
    others.post("/v1/stock/venue/orders/1/return", json!({"units": ["a2"]})).await.expect(200);
    others.post("/v1/stock/deli/orders/1/return", Value::Null).await.expect(200);
    others.restart().await;
    orders.restart().await;
    until("the order has heard", async || has(&orders.get("/v1/orders/1").await.json) == json!([["a1"], 0])).await;
    let feed = orders.get(&format!("/v1/changes/orders?after={}", cursor.as_str().unwrap())).await.expect(200);
    assert!(feed["items"].as_array().unwrap().iter().map(|entry| &entry["changed"]).eq([true, true].iter()), "{feed}");
    assert_eq!(others.counts(FLOUR).await, [1000, 0, 0]);
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_change_that_cannot_be_made_is_refused_at_once_and_alters_nothing() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    deployment.configure("services.payment.changes = false");
    let all = deployment.start_all().await;
    stock(&all, 0..200).await;
    let held =
        hold(&all, "1", json!([{"participant": "venue", "pool": "seats", "quantity": 150}, card("tok_1", 5)])).await;
    let any = |quantity| json!({"participant": "venue", "pool": "seats", "quantity": quantity});
    for (body, status, code, detail) in [
        (json!({}), 422, "bad-change", "needs a line"),
        (json!({"remove": [{"line": 1, "amount": 1}]}), 409, "not-changeable", "`changes = true`"),
        (json!({"add": [card("tok_2", 5)]}), 409, "not-changeable", "payment"),
        (json!({"add": [{"participant": "nobody", "pool": "p"}]}), 422, "bad-change", "add[0].participant"),
        (json!({"add": [seats(&["0"])]}), 422, "bad-change", "has unit \"0\" already"),
        (json!({"add": vec![any(1); 99]}), 422, "bad-change", "1 to 100 lines, and this one has 101"),
        (json!({"add": [any(851)]}), 422, "bad-change", "up to 1000 units"),
        (json!({"remove": [{"line": 2}]}), 422, "bad-change", "has no line 2"),
        (json!({"remove": [{"line": 0, "quantity": 0}]}), 422, "bad-change", "does not have"),
        (json!({"remove": [{"line": 0, "amount": 1}]}), 422, "bad-change", "does not have"),
        (json!({"remove": [{"line": 0, "units": []}]}), 422, "bad-change", "does not have"),
        (json!({"remove": [{"line": 0, "units": ["0", "0"]}]}), 422, "bad-change", "does not have"),
        (json!({"remove": [{"line": 0, "quantity": 150}, {"line": 0}]}), 422, "bad-change", "remove[1]"),
        (json!({"remove": [{"line": 0, "quantity": 1, "amount": 1}]}), 422, "bad-change", "remove[0]"),
        (json!({"remove": [{"line": 0, "unit": "0"}]}), 400, "bad-body", "unit"),
    ] {
        assert_problem(&change(&all, "1", "c", body).await, status, code, detail);
    }
    assert_eq!(all.get("/v1/orders/1").await.json, held);

    let one_less = json!({"remove": [{"line": 0, "quantity": 1}]});
    for number in 0..100 {
        change(&all, "1", &number.to_string(), one_less.clone()).await.expect(200);
    }
    assert_problem(&change(&all, "1", "100", one_less.clone()).await, 422, "bad-change", "up to 100 changes");
    assert_eq!(change(&all, "1", "99", one_less.clone()).await.expect(200)["lines"][0]["quantity"], 50);
    assert_problem(&change(&all, "2", "c", one_less).await, 404, "not-found", "order");
    act(&all, "1", "confirm").await.expect(200);
    assert_eq!(payment.charges()["1"], ("captured".into(), 5));
    deployment.assert_sound().await;
}

#[tokio::test]
async fn a_refund_from_one_of_two_amounts_of_a_pool_leaves_the_other_as_it_is() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let all = deployment.start_all().await;
    open(&all, &all, 1, 100).await;
    let flour = |grams| json!({"participant": "deli", "pool": "flour", "amount": grams});
    all.put("/v1/orders/1?wait=60", json!({"lines": [flour(6), flour(4)]})).await.expect(200);
    let refunded = change(&all, "1", "less", json!({"remove": [{"line": 0, "amount": 1}]})).await.expect(200);
    assert_eq!(has(&refunded), json!([5, 4]));
    assert_eq!(all.counts(FLOUR).await, [91, 0, 9]);
    deployment.assert_sound().await;
}
