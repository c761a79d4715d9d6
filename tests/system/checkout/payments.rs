//! A participant over HTTP, at its best and at its worst.

use std::fs;
use std::sync::atomic::Ordering::SeqCst;

use futures_util::future::join_all;
use inlockstep_sandbox::Scratch;
use serde_json::{Value, json};

use super::proxy::Proxy;
use super::{FLOUR, Payment, SEATS, TOKEN, basket, open, shop};
use crate::harness::{Api, Finished, Store, checkout, eventually, lockstep, run, until};
use crate::http::assert_problem;
use crate::security::https;
use crate::security::tls::make_certificates;

/// The reason of an order with this card. A deadline that passes before the payment is asked proves nothing, so on a slow
/// machine the order is placed again with more time.
async fn reason_with(all: &Api, card: &str, detail: &str) -> Value {
    let mut seconds = 1;
    eventually(&format!("an order with the card `{card}` says {detail:?}"), async || {
        seconds *= 2;
        let order = basket(card, json!({"ttl": format!("{seconds}s")}));
        let mut order = all.put(&format!("/v1/orders/{card}-{seconds}?wait=80"), order).await.expect(200);
        assert_eq!(order["state"], "aborted", "{order}");
        let reason = order["reason"].take();
        let is_told =
            reason["participant"] == "payment" && reason["detail"].as_str().unwrap_or_default().contains(detail);
        if is_told { Ok(reason) } else { Err(reason.to_string()) }
    })
    .await
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_payment_that_goes_wrong_leaves_nothing_held_and_the_client_sees_why() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    let proxy = Proxy::start(payment.url()).await;
    deployment.configure(&format!("services.payment = {{ url = '{}', timeout = '1h' }}", proxy.url));
    let all = deployment.start_all().await;
    open(&all, &all, 20, 100_000).await;

    let cases = [
        ("tok_declined", "refused", "card declined"),
        ("undercharges", "bad-answer", ""),
        ("fails", "expired", "it answered 500 Internal Server Error"),
        ("redirects", "expired", "it answered 307 Temporary Redirect, and no redirect is followed"),
        ("babbles", "expired", "its answer is no reply: expected value at line 1"),
        ("floods", "expired", "it is larger than 1 MiB"),
        ("confuses", "expired", "its answer is about another order"),
        ("skips", "expired", "it answered `committed` to `reserve`"),
        ("hangs", "expired", "it had not answered by the deadline"),
        ("late", "expired", "it had not answered by the deadline"),
    ];
    join_all(
        cases.map(async |(card, code, detail)| {
            assert_eq!(reason_with(&all, card, detail).await["code"], code, "{card}")
        }),
    )
    .await;
    assert!(proxy.waiting.load(SeqCst) > 0);
    proxy.is_open.send_replace(true);
    // This answer follows the late yes, and has a byte order mark.
    let paid = all.put("/v1/orders/paid?wait=60", basket("marks", json!({}))).await.expect(200);
    assert_eq!(paid["state"], "committed");

    let mut payments = payment.states();
    assert_eq!(payments.remove("paid").as_deref(), Some("captured"));
    assert!(payments.len() >= cases.len() && payments.values().all(|state| state == "void"), "{payments:?}");
    assert_eq!([all.counts(SEATS).await, all.counts(FLOUR).await], [[19, 0, 1], [97_500, 0, 2500]]);
    assert_eq!(all.list("/v1/orders?state=committed").await.len(), 1);
    assert_eq!(proxy.redirected.load(SeqCst), 0);
    deployment.assert_sound().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_slow_participant_gets_a_bounded_number_of_requests_and_delays_only_its_own_orders() {
    let (mut deployment, payment) = shop(Store::Sqlite).await;
    let proxy = Proxy::start(payment.url()).await;
    deployment
        .configure(&format!("services.payment = {{ url = '{}', timeout = '1h', max_concurrent = 3 }}", proxy.url));
    let all = deployment.start_all().await;
    open(&all, &all, 20, 100_000).await;

    let slow: Vec<_> = (0..10).map(|number| format!("slow{number}")).collect();
    join_all(slow.iter().map(|id| all.place(id, basket("late", json!({}))))).await;
    for id in &slow {
        until("the order notes the silence", async || super::outcomes(&all, id).await.contains(&"unanswered".into()))
            .await;
    }
    all.stall("get answers", "payment").await;
    let cash = json!({"lines": [{"participant": "deli", "pool": "flour", "amount": 1}]});
    assert_eq!(all.put("/v1/orders/cash?wait=60", cash).await.expect(200)["state"], "committed");
    until("three reserves have arrived", async || proxy.waiting.load(SeqCst) >= 3).await;
    assert_eq!(proxy.waiting.load(SeqCst), 3);

    proxy.is_open.send_replace(true);
    join_all(slow.iter().map(|id| all.order_in(id, "committed"))).await;
    all.no_stalls().await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_call_needs_a_trusted_certificate_the_token_and_an_answer_in_time() {
    let (deployment, mut payment) = shop(Store::Sqlite).await;
    make_certificates(deployment.folder());
    let secure = https::proxy(&Api::new(payment.url()), deployment.folder(), "leaf").await;
    let hanging = Proxy::start(payment.url()).await;
    let with = |settings: &str| format!("services.payment = {{ {settings} }}");
    let pay =
        |card| json!({"lines": [{"participant": "payment", "pool": "cards", "amount": 5, "data": {"card": card}}]});

    for (settings, cause) in [
        (format!("url = '{secure}', ca = 'stranger.pem'"), "UnknownIssuer"),
        (format!("url = '{secure}', ca = 'ca.pem', token = 'wrong'"), "it answered 401"),
        (format!("url = '{}', timeout = '50ms'", hanging.url), "it gave no answer within 50ms"),
    ] {
        let orders = deployment.start_with(&["orders"], &with(&settings)).await;
        orders.place("1", pay("hangs")).await;
        orders.stall("call payment", cause).await;
        assert!(!orders.log().contains(TOKEN) && !orders.log().contains("wrong"), "{}", orders.log());
    }
    let orders = deployment.start_with(&["orders"], &with(&format!("url = '{secure}', ca = 'ca.pem'"))).await;
    orders.order_in("1", "committed").await;

    payment.kill();
    let returning = orders.post("/v1/orders/1/return?wait=0", Value::Null).await.expect(202);
    assert_eq!([&returning["return"], &returning["waits_for"]], [&json!("returning"), &json!(["payment"])]);
    orders.stall("call payment", "").await;
    assert_eq!(orders.get("/v1/status").await.json["services"][0]["orders"]["unfinished"], 1);
    let metrics = orders.get("/metrics").await.text;
    assert!(metrics.contains(r#"lockstep_orders_unfinished{service="orders",state="returning"} 1"#), "{metrics}");
    payment.restart().await;
    assert_eq!(orders.post("/v1/orders/1/return?wait=60", Value::Null).await.expect(200)["return"], "returned");
    assert_eq!(payment.states()["1"], "refunded");

    let (_, log) = deployment.instance(&["orders"], &with("token = { env = 'NO_SUCH_TOKEN' }")).refusal().await;
    assert!(log.contains("services.payment.token") && log.contains("NO_SUCH_TOKEN"), "{log}");
}

#[tokio::test]
async fn only_a_committed_order_is_returned_and_other_amounts_or_data_are_another_order() {
    let (deployment, _payment) = shop(Store::Sqlite).await;
    let all = deployment.start_all().await;
    open(&all, &all, 2, 10_000).await;
    let order = basket("tok_1", json!({"confirm": "manual"}));
    let held = all.put("/v1/orders/1?wait=60", order.clone()).await.expect(200);
    let line = json!({"participant": "payment", "pool": "cards", "quantity": 0, "units": [], "amount": 2599, "data": {"card": "tok_1"}, "quote": null});
    assert_eq!(held["lines"][2], line);

    let mut reversed = order.clone();
    reversed["lines"].as_array_mut().unwrap().reverse();
    assert_eq!(all.put("/v1/orders/1", reversed).await.expect(200), held);
    for (member, value) in [("amount", json!(2600)), ("data", json!({"card": "tok_2"}))] {
        let mut other = order.clone();
        other["lines"][2][member] = value;
        assert_problem(&all.put("/v1/orders/1", other).await, 409, "order-mismatch", "other terms");
    }
    assert_problem(&all.post("/v1/orders/1/return", Value::Null).await, 409, "not-committed", "is held");
    all.post("/v1/orders/1/cancel?wait=60", Value::Null).await.expect(200);
    assert_problem(&all.post("/v1/orders/1/return", Value::Null).await, 409, "already-decided", "aborted");
    assert_problem(&all.post("/v1/orders/2/return", Value::Null).await, 404, "not-found", "order");
}

async fn conform(url: &str, options: &[&str]) -> Finished {
    let mut command =
        lockstep(&["conform", "--url", url, "--token", TOKEN, "--pool", "cards", "--returns", "--changes"]);
    run(command.args(["--data", r#"{"card": "tok_1"}"#]).args(options)).await
}

#[tokio::test]
async fn conform_passes_the_payment_example_and_leaves_nothing_held() {
    let folder = Scratch::new("payment").unwrap();
    let payment = Payment::start(folder.path()).await;
    let finished = conform(&payment.url(), &["--amount", "2599"]).await;
    assert_eq!(finished.code, Some(0), "{finished:?}");
    assert!(payment.states().values().all(|state| state != "authorised"));
    let manual = fs::read_to_string(checkout("docs/participants.md")).unwrap();
    let printed = finished.stdout.replace(&payment.url(), "http://127.0.0.1:7421");
    assert!(manual.contains(&printed), "docs/participants.md should show\n{printed}");

    let as_units = conform(&payment.url(), &[]).await;
    assert!(as_units.code == Some(2) && as_units.stderr.contains("give --amount"), "{as_units:?}");
}

#[tokio::test]
async fn conform_names_the_mistakes_of_a_payment_service() {
    let example = fs::read_to_string(checkout("examples/python/payment.py")).unwrap();
    let mistakes = [
        ("list(charges.values())", "[cents - 1 for cents in charges.values()]", "bad-answer"),
        (r#"request["revision"] <= vote"#, r#"request["revision"] == vote"#, "rising-revisions"),
        (
            "min(cents, had[line]) for line, cents in charges_of(lines).items() if line in had",
            "cents for line, cents in charges_of(lines).items()",
            "change-or-keep",
        ),
        (r#"case "return", "captured" | "refunded":"#, r#"case "return", "captured":"#, "return-once"),
        ("return vote if is_same else NO", "return vote", "match-the-hold"),
        ("self.send_response(HTTPStatus.OK)", "self.send_response(HTTPStatus.CREATED)", "answer"),
    ];
    let find = async |(right, wrong, rule): (&str, &str, &str)| {
        assert_eq!(example.matches(right).count(), 1, "the example has changed");
        let folder = Scratch::new("payment").unwrap();
        let script = folder.path().join("payment.py");
        // A test of the answers has no need to wait for the disk.
        fs::write(&script, example.replace(right, wrong).replace("synchronous = FULL", "synchronous = OFF")).unwrap();
        let payment = Payment::start_script(folder.path(), script).await;
        let finished = conform(&payment.url(), &["--amount", "2599", "--json"]).await;
        assert_eq!(finished.code, Some(1), "{finished:?}");
        assert_eq!(serde_json::from_str::<Value>(&finished.stdout).unwrap()["broken"]["rule"]["name"], rule);
    };
    join_all(mistakes.map(find)).await;
}
