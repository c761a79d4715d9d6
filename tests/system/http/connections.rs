//! Slow clients, too many clients, and shutdown.

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{assert_problem, burger, send};
use crate::harness::{Api, Deployment, PATIENCE, REPLICATION, Store, eventually, until};

async fn connect_and_send(api: &Api, text: &str) -> TcpStream {
    let mut stream = TcpStream::connect(api.url.strip_prefix("http://").unwrap()).await.unwrap();
    stream.write_all(text.as_bytes()).await.unwrap();
    stream
}

async fn read_until_closed(mut stream: TcpStream) -> String {
    let mut text = String::new();
    tokio::time::timeout(PATIENCE, stream.read_to_string(&mut text)).await.expect("it stays open").unwrap();
    text
}

fn put_head(length: usize) -> String {
    format!("PUT /v1/records/tickets/k HTTP/1.1\r\nhost: x\r\ncontent-length: {length}\r\n\r\n")
}

#[tokio::test]
async fn a_client_that_stalls_is_dropped() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start_with(&["tickets"], "http.client_timeout = '500ms'").await;
    let half_a_head = connect_and_send(&api, "PUT /v1/rec").await;
    let half_a_body = connect_and_send(&api, &(put_head(3) + "12")).await;
    assert_eq!(read_until_closed(half_a_head).await, "");
    let answer = read_until_closed(half_a_body).await;
    assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("slow-client"), "{answer}");
    assert_eq!(Api::new(api.url.clone()).list("/v1/records/tickets").await, [""; 0]);
}

#[tokio::test]
async fn a_client_that_never_reads_loses_its_connection() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start_with(&["tickets"], "http.client_timeout = '500ms'").await;
    // Far more answers than the sockets' buffers hold.
    let mut deaf = connect_and_send(&api, &"GET /openapi.json HTTP/1.1\r\nhost: x\r\n\r\n".repeat(1000)).await;
    until("the connection is reset", async || deaf.write_all(b"\r\n").await.is_err()).await;
}

#[tokio::test]
async fn an_oversized_body_is_refused_before_it_is_sent() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start("tickets").await;
    let answer = read_until_closed(connect_and_send(&api, &put_head(1 << 40)).await).await;
    assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");

    // Many clients send all of it before they read, and this one does not tell its length.
    let head = "PUT /v1/records/tickets/k HTTP/1.1\r\nhost: x\r\ntransfer-encoding: chunked\r\n\r\n";
    let chunks = format!("10000\r\n{}\r\n", " ".repeat(0x10000)).repeat(200);
    let answer = read_until_closed(connect_and_send(&api, &format!("{head}{chunks}0\r\n\r\n")).await).await;
    assert!(answer.starts_with("HTTP/1.1 413"), "{answer}");
}

#[tokio::test]
async fn connections_past_the_limit_are_told_to_retry() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start_with(&["tickets"], "http = { max_connections = 2, client_timeout = '10m' }").await;
    let idle = (connect_and_send(&api, "").await, connect_and_send(&api, "").await);
    let refused = api.put("/v1/records/tickets/k", json!(1)).await;
    assert_problem(&refused, 503, "overloaded", "http.max_connections");
    assert_eq!(refused.header("retry-after"), Some("1"));
    api.get("/healthz").await.expect(200);
    drop(idle);
    until("there is room", async || api.put("/v1/records/tickets/k", json!(1)).await.status == 201).await;
}

#[tokio::test]
async fn a_refusal_that_leaves_the_body_unread_says_that_the_connection_ends() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api = deployment.start("tickets").await;
    let head = put_head(1 << 20);
    for head in
        [put_head(1 << 40), head.replace("/k ", "/k?x=1 "), head.replace("/k ", "/% "), head.replace("v1", "v0")]
    {
        let answer = read_until_closed(connect_and_send(&api, &head).await).await;
        assert!(answer.starts_with("HTTP/1.1 4") && answer.contains("connection: close"), "{head}{answer}");
    }
    let read_whole = send(&api, Method::PUT, "/v1/records/unknown/k", "1").await;
    assert_eq!((read_whole.status, read_whole.header("connection")), (404, None));
}

#[tokio::test]
async fn bodies_past_the_memory_limit_are_told_to_retry() {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let api =
        deployment.start_with(&["tickets"], "http = { max_buffered_bytes = 8388608, client_timeout = '10m' }").await;
    let mut unfinished = Vec::new();
    for _ in 0..4 {
        unfinished.push(connect_and_send(&api, &(put_head(2 << 20) + &" ".repeat((2 << 20) - 100_000))).await);
    }
    let write = async |padding| send(&api, Method::PUT, "/v1/records/tickets/k", " ".repeat(padding) + "1").await;
    let refused = eventually("the memory is taken", async || {
        // Should this request have crowded out one of the four, another takes its place.
        let reply = write(1 << 20).await;
        if reply.status == 503 {
            return Ok(reply);
        }
        unfinished.push(connect_and_send(&api, &(put_head(2 << 20) + &" ".repeat(1 << 20))).await);
        Err(reply.text)
    });
    assert_problem(&refused.await, 503, "overloaded", "http.max_buffered_bytes");
    drop(unfinished);
    until("the memory is free", async || write(1 << 20).await.status < 300).await;
}

#[tokio::test]
async fn sigterm_answers_those_who_wait() {
    let deployment = Deployment::example(Store::Sqlite);
    let mut orders = deployment.start("orders").await;
    let api = orders.api.clone();
    let _idle = connect_and_send(&api, "").await;
    let read = "GET /v1/replicas/orders/tickets/k?min_version=1&wait=300 HTTP/1.1\r\nhost: x\r\n\r\n";
    let reader = connect_and_send(&api, read).await;
    let stop = async {
        until("the order is stored", async || api.get("/v1/orders/o").await.status == 200).await;
        orders.stop().await
    };
    let (placed, status) = tokio::join!(api.put("/v1/orders/o?wait=300", burger("auto")), stop);
    assert_eq!(placed.expect(202)["state"], "reserving");
    let answer = read_until_closed(reader).await;
    assert!(answer.starts_with("HTTP/1.1 503") && answer.contains(r#""code":"stopping""#), "{answer}");
    assert!(status.success(), "{status}");
}
