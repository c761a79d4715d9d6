//! A client's trace goes on at the participants over HTTP.

use axum::http::HeaderMap;
use axum::{Json, Router};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::harness::{Deployment, Reply, Store};

const PLACED: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const CONFIRMED: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00";

#[tokio::test]
async fn a_traceparent_reaches_the_participant_and_the_log() {
    let (calls, mut called) = mpsc::unbounded_channel();
    let answer = async move |headers: HeaderMap, Json(request): Json<Value>| {
        let traceparent = headers.get("traceparent").map(|value| value.to_str().unwrap());
        calls.send(json!([request["order"], request["type"], traceparent])).unwrap();
        let done = if request["type"] == "reserve" { "yes" } else { "committed" };
        Json(json!({"v": 1, "order": request["order"], "type": done, "units": [["u"]]}))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { axum::serve(listener, Router::new().fallback(answer)).await });
    let services = format!("services.orders.coordinates = ['payment']\nservices.payment.url = '{url}'");
    let deployment = Deployment::new(Store::Sqlite, &services);
    let mut orders = deployment.instance(&[], "");
    orders.command.env("LOCKSTEP_LOG", "debug");
    orders.restart().await;

    let terms = json!({"lines": [{"participant": "payment", "pool": "cards"}], "confirm": "manual"});
    let (later_version, no_trace) = (format!("01{}-more", &CONFIRMED[2..]), format!("00-{:032}{}", 0, &PLACED[35..]));
    for (id, sent, passed_on) in [
        ("valid", CONFIRMED, Some(CONFIRMED)),
        ("later", &later_version, Some(CONFIRMED)),
        ("zero", &no_trace, None),
        ("malformed", "00-private words", None),
    ] {
        let place = orders.request(Method::PUT, &format!("/v1/orders/{id}?wait=60")).json(&terms);
        Reply::to(place.header("traceparent", PLACED)).await.unwrap().expect(200);
        let confirm = orders.request(Method::POST, &format!("/v1/orders/{id}/confirm?wait=60"));
        Reply::to(confirm.header("traceparent", sent)).await.unwrap().expect(200);
        let calls: Vec<_> = std::iter::from_fn(|| called.try_recv().ok()).collect();
        assert!(calls.contains(&json!([id, "reserve", PLACED])), "{calls:?}");
        assert!(calls.contains(&json!([id, "commit", passed_on])), "{calls:?}");
    }
    orders.logged(&format!("order=\"valid\" traceparent=\"{CONFIRMED}\"")).await;
    assert!(!orders.log().contains("private words"));
}
