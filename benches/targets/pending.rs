//! Orders whose payment is pending: what they cost the others, and how soon one commits once it is woken.

use std::collections::HashSet;
use std::convert::Infallible;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::ensure;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::Options;
use crate::deployment::{Deployment, Services, Stores};
use crate::table::{Figure, Line, Unit};

const ORDERS: usize = 1000;
const SERVICES: Services = &[
    ("store", "participant = true"),
    ("delivery", "participant = true"),
    ("orders", "coordinates = ['store', 'delivery', 'payment']"),
];

/// The orders whose payment has come through.
type Approved = Arc<Mutex<HashSet<String>>>;

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let (mut without, mut with, mut wakes) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..options.runs {
        without.push(round(options, 0).await?.0);
        let (rate, millis) = round(options, ORDERS).await?;
        with.push(rate);
        wakes.extend(millis);
    }
    Ok(vec![
        Line::new("orders, 64 clients, with none pending", Figure::new(Unit::PerSecond, without)),
        Line::new("the same with 1,000 pending, and no stall", Figure::new(Unit::PerSecond, with)),
        Line::new("one of those, from its wake until it is committed", Figure::new(Unit::Milliseconds, wakes)),
    ])
}

/// The rate of other orders while so many are pending, and the milliseconds that each of those takes once it is woken.
async fn round(options: &Options, pending: usize) -> anyhow::Result<(f64, Vec<f64>)> {
    let (mut deployment, approved) = (Deployment::new(options, SERVICES, Stores::Sqlite)?, Approved::default());
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    listener.set_nonblocking(true)?;
    let mut configuration = OpenOptions::new().append(true).open(deployment.configuration())?;
    writeln!(configuration, "[services.payment]\nurl = 'http://{}'", listener.local_addr()?)?;
    // It has a thread of its own, so that it answers while this one waits for the load.
    let (_running, stopped) = tokio::sync::oneshot::channel::<()>();
    let (runtime, known) = (tokio::runtime::Builder::new_current_thread().enable_all().build()?, approved.clone());
    std::thread::spawn(move || {
        runtime.spawn(serve(listener, known));
        runtime.block_on(stopped).ok();
    });
    deployment.start_all().await?;

    let (http, url) = (deployment.http.clone(), deployment.url("orders"));
    let order = json!({"lines": [{"participant": "payment", "pool": "cards"}], "ttl": "1h"});
    let place = async |id: usize| {
        let placed: Value =
            http.put(format!("{url}/v1/orders/p{id}?wait=60")).json(&order).send().await?.json().await?;
        ensure!(placed["pending_at"] == "payment", "an order is not pending: {placed}");
        Ok(())
    };
    stream::iter(0..pending).map(place).buffer_unordered(64).try_collect::<()>().await?;
    let arguments = format!("orders --clients 64 --seconds {}", options.seconds);
    let rate = deployment.load(&format!("{pending} pending"), &arguments)?.per_second;
    let status: Value = http.get(format!("{url}/v1/status")).send().await?.json().await?;
    ensure!(status["services"][0]["stalls"] == json!([]), "the coordinator has stalls: {status}");

    let mut millis = Vec::new();
    for id in (0..pending).map(|id| format!("p{id}")) {
        approved.lock().expect("nothing panics under this lock").insert(id.clone());
        let started = Instant::now();
        let woken: Value = http.post(format!("{url}/v1/orders/{id}/wake")).send().await?.json().await?;
        millis.push(started.elapsed().as_secs_f64() * 1000.0);
        ensure!(woken["state"] == "committed", "a woken order is not committed: {woken}");
    }
    Ok((rate, millis))
}

async fn serve(listener: std::net::TcpListener, approved: Approved) {
    let listener = TcpListener::from_std(listener).expect("the listener does not block");
    while let Ok((stream, _)) = listener.accept().await {
        let approved = approved.clone();
        let service = hyper::service::service_fn(move |request| answer(request, approved.clone()));
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

/// A participant that stores nothing, so that only Lockstep is measured.
async fn answer(request: Request<Incoming>, approved: Approved) -> Result<Response<Full<Bytes>>, Infallible> {
    let body = request.into_body().collect().await.map(|body| body.to_bytes()).unwrap_or_default();
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let order = request["order"].as_str().unwrap_or_default();
    let kind = match request["type"].as_str() {
        Some("reserve") if approved.lock().expect("nothing panics under this lock").contains(order) => "yes",
        Some("reserve") => "pending",
        Some("commit") => "committed",
        _ => "aborted",
    };
    Ok(Response::new(json!({"v": 1, "order": order, "type": kind, "units": [["u"]]}).to_string().into()))
}
