//! Whole checkouts, while each service is killed in turn.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use futures_util::future::{join, join_all};
use reqwest::Method;
use serde_json::{Value, json};

use super::{FLOUR, SEATS, basket, open, outcomes, shop, wait_past};
use crate::harness::{Api, Reply, Store, eventually, until};
use crate::on_both_stores;

on_both_stores!(each_step_happens_once_everywhere_or_nowhere);

const CUSTOMERS: u64 = 16;
const SEAT_COUNT: u64 = 2000;
const GRAMS: u64 = 1_000_000_000;

/// Sends a request until the coordinator has a final answer to it, as a client must.
pub(super) async fn insist(orders: &Api, method: Method, path: &str, body: Value) -> Reply {
    eventually(path, async || {
        let request = orders.request(method.clone(), path);
        match Reply::to(if body.is_null() { request } else { request.json(&body) }).await {
            Ok(reply) if matches!(reply.status, 200 | 409) => Ok(reply),
            other => Err(format!("{other:?}")),
        }
    })
    .await
}

/// Gives the state that the payment must end in. `steps` counts the requests that were answered.
async fn check_out(orders: &Api, id: &str, ttl_ms: u64, keeps: bool, steps: &Cell<usize>) -> &'static str {
    let send = async |method, action: &str, body| {
        let reply = insist(orders, method, &format!("/v1/orders/{id}{action}"), body).await;
        steps.set(steps.get() + 1);
        reply
    };
    let options = json!({"confirm": "manual", "ttl": format!("{ttl_ms}ms")});
    let placed = send(Method::PUT, "", basket("tok_1", options)).await.expect(200);
    if send(Method::POST, "/extend", json!({"ttl": "1h"})).await.status == 409 {
        assert_eq!(send(Method::POST, "/cancel", Value::Null).await.expect(200)["reason"]["code"], "expired");
        return "void";
    }
    wait_past(&placed["expires_at"]).await;
    let confirmed = send(Method::POST, "/confirm", Value::Null).await.expect(200);
    assert_eq!([&confirmed["state"], &confirmed["return"]], [&json!("committed"), &Value::Null]);
    assert!(confirmed["answers"]["payment"]["authorisation"].is_string(), "{confirmed}");
    if keeps {
        return "captured";
    }
    let returned = send(Method::POST, "/return", Value::Null).await.expect(200);
    assert_eq!([&returned["state"], &returned["return"]], ["committed", "returned"]);
    "refunded"
}

async fn each_step_happens_once_everywhere_or_nowhere(store: Store) {
    let (deployment, mut payment) = shop(store).await;
    let mut instances = join_all(["orders", "venue", "deli"].map(|service| deployment.start(service))).await;
    let [orders, venue, deli] = [0, 1, 2].map(|index| instances[index].api.clone());
    open(&venue, &deli, SEAT_COUNT as usize, GRAMS).await;

    let (steps, is_over, ends) = (Cell::new(0), Cell::new(false), RefCell::new(BTreeMap::new()));
    let customer = async |number: u64| {
        // The customers' deadlines differ, so that each kill finds some of them at every step.
        let (mut ttl_ms, mut has_finished) = (300 + 40 * number, false);
        for round in 0.. {
            if is_over.get() && has_finished {
                break;
            }
            let id = format!("c{number}-{round}");
            let end = check_out(&orders, &id, ttl_ms, number.is_multiple_of(4), &steps).await;
            has_finished |= end != "void";
            ttl_ms *= if has_finished { 1 } else { 2 };
            ends.borrow_mut().insert(id, end.to_owned());
        }
    };
    let killer = async {
        for victim in (0..4).cycle().take(8) {
            let enough = steps.get() + 2 * CUSTOMERS as usize + victim;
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
    assert_eq!(payment.states(), ends);
    let kept = ends.values().filter(|end| *end == "captured").count() as u64;
    assert_eq!(venue.counts(SEATS).await, [SEAT_COUNT - kept, 0, kept]);
    assert_eq!(deli.counts(FLOUR).await, [GRAMS - 2500 * kept, 0, 2500 * kept]);
    for (id, end) in &ends {
        let mut decisions = outcomes(&orders, id).await;
        decisions.retain(|it| {
            ["placed", "confirmed", "expired", "finished", "returning", "returned"].contains(&it.as_str())
        });
        let (expected, hold): (&[&str], _) = match end.as_str() {
            "void" => (&["placed", "expired", "finished"], "released"),
            "captured" => (&["placed", "confirmed", "finished"], "assigned"),
            _ => (&["placed", "confirmed", "finished", "returning", "returned"], "returned"),
        };
        assert_eq!(decisions, expected, "{id}");
        for (api, name) in [(&venue, "venue"), (&deli, "deli")] {
            assert_eq!(api.get(&format!("/v1/holds/{name}/{id}")).await.expect(200)["state"], hold, "{id} at {name}");
        }
    }
    deployment.assert_sound().await;
}
