//! Awkward, malformed and oversized requests.

use reqwest::Method;
use serde_json::{Value, json};

use super::{add_units, assert_problem, burger, column, send};
use crate::harness::{Deployment, Reply, Store, segment};
use crate::on_both_stores;

on_both_stores!(any_text_works_as_a_key_or_id);

async fn any_text_works_as_a_key_or_id(store: Store) {
    let deployment = Deployment::example(store);
    let api = deployment.start_all().await;
    let (accented, uuid) = ("é".repeat(128), "123e4567-e89b-12d3-a456-426614174000");
    let mut texts =
        ["a.b", "A.B", "*", ">", "a b/c", "'; DROP TABLE", "%41", "?a=b#c+", "\\\"$1", " ", "...", &accented, uuid];
    for text in texts {
        let name = segment(text);
        assert_eq!(api.put(&format!("/v1/records/tickets/{name}"), json!(text)).await.expect(201)["key"], text);
        let replica = api.get(&format!("/v1/replicas/orders/tickets/{name}?min_version=1&wait=60")).await;
        assert_eq!(replica.expect(200), json!({"key": text, "version": 1, "value": text}));

        assert_eq!(add_units(&api, &format!("store/{name}"), &[text]).await["pool"], text);
        let line = json!({"participant": "store", "pool": text, "quote": {"collection": "tickets", "key": text}});
        let order = api.put(&format!("/v1/orders/{name}?wait=60"), json!({"lines": [line]})).await.expect(200);
        assert_eq!((&order["id"], &order["lines"][0]["units"]), (&json!(text), &json!([text])));
        assert_eq!(api.list(&format!("/v1/stock/store/{name}/units")).await[0]["order"], text);
        api.post(&format!("/v1/stock/store/orders/{name}/return"), Value::Null).await.expect(200);
        api.delete(&format!("/v1/stock/store/{name}/units/{name}")).await.expect(200);
    }
    assert_eq!(column(&api.list("/v1/orders?limit=1").await, "id"), json!(texts));
    texts.sort_unstable();
    for (list, member) in [("records/tickets", "key"), ("replicas/orders/tickets", "key"), ("stock/store", "pool")] {
        assert_eq!(column(&api.list(&format!("/v1/{list}?limit=1")).await, member), json!(texts), "{list}");
    }
}

#[tokio::test]
async fn a_malformed_request_names_its_place_and_cause_and_stores_nothing() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let line = |more: &str| format!(r#"{{"lines": [{{"participant": "store", "pool": "burger"{more}}}]}}"#);
    let order = |more: &str| line("").replace("]}", &format!("]{more}}}"));
    let (record, place, add) = ("PUT /v1/records/tickets/k", "PUT /v1/orders/o", "POST /v1/stock/store/burger");
    let many_lines = json!({"lines": vec![&burger("auto")["lines"][0]; 101]}).to_string();
    let many_units = json!({"units": (0..10_001).map(|unit| unit.to_string()).collect::<Vec<_>>()}).to_string();
    #[rustfmt::skip]
    let mistakes: &[(&str, &str, u16, &str, &str)] = &[
        (record, "", 400, "bad-body", "found nothing"),
        (record, "{\n  \"price\": 10,\n}", 400, "bad-body", "line 3, column 1"),
        (record, "NaN", 400, "bad-body", "not JSON"),
        (record, &("[".repeat(100_000) + &"]".repeat(100_000)), 400, "bad-body", "limit of 100 levels"),
        (record, &format!("\"{}\"", "x".repeat(256 * 1024 - 1)), 413, "too-large", "256 KiB"),
        (record, &" ".repeat(9 << 20), 413, "too-large", "2 MiB"),
        (&format!("PUT /v1/records/tickets/{}x", segment(&"é".repeat(128))), "1", 400, "bad-path", "256 bytes"),
        ("PUT /v1/records/tickets/a%0Ab", "1", 400, "bad-path", "control characters"),
        ("PUT /v1/records/tickets/100%", "1", 400, "bad-path", "%25"),
        ("PUT /v1/records/tickets/%FF", "1", 400, "bad-path", "UTF-8"),
        ("PUT /v1/records/tick.ets/k", "1", 400, "bad-path", "at `collection`"),
        ("PUT /v1/records/tickets/a/b", "1", 404, "no-route", "%2F"),
        ("PATCH /v1/records/tickets/k", "1", 405, "method-not-allowed", "PATCH"),
        (place, "[]", 400, "bad-body", "expected an object"),
        (place, "{}", 400, "bad-body", "missing key `lines`"),
        (place, &line(r#", "qantity": 2"#), 400, "bad-body", "at `lines[0]`: unknown key `qantity`; did you mean `quantity`?"),
        (place, &line(r#", "quantity": "2""#), 400, "bad-body", "at `lines[0].quantity`"),
        (place, &line(r#", "pool": "salad""#), 400, "bad-body", "duplicate key `pool`"),
        (place, &order(r#", "confirm": "manul""#), 400, "bad-body", "did you mean `manual`?"),
        (place, &order(r#", "ttl": 15"#), 400, "bad-body", "with its unit"),
        (place, &order(r#", "ttl": "99999y""#), 400, "bad-body", "366d"),
        (place, &order(r#", "ttl": "18446744073709551615s 1000ms""#), 400, "bad-body", "366d"),
        (place, &order(r#", "ttl": "5M""#), 400, "bad-body", "`m` for minutes"),
        (place, r#"{"lines": []}"#, 422, "bad-order", "1 to 100 lines"),
        (place, &many_lines, 422, "bad-order", "1 to 100 lines"),
        (place, &line(r#", "quantity": 1001"#), 422, "bad-order", "1000 units"),
        (place, &line(r#", "quantity": 0"#), 422, "bad-order", "lines[0]"),
        (place, &line(r#", "units": []"#), 422, "bad-order", "lines[0]"),
        (place, &line(r#", "quantity": 2, "units": []"#), 422, "bad-order", "lines[0]"),
        (place, &line(r#", "quantity": 2, "units": ["p1"]"#), 422, "bad-order", "differs"),
        (place, &line("").replace("store", "shop"), 422, "bad-order", "shop"),
        ("PUT /v1/orders/o?wiat=1", &line(""), 400, "bad-query", "did you mean `wait`?"),
        ("PUT /v1/orders/o?wait=NaN", &line(""), 400, "bad-query", "0 to 300"),
        ("GET /v1/orders?limit=1001", "", 400, "bad-query", "1 to 1000"),
        ("GET /v1/orders?state=comitted", "", 400, "bad-query", "did you mean `committed`?"),
        (add, r#"{"units": ["p1", ".."]}"#, 400, "bad-body", "at `units[1]`"),
        (add, &many_units, 400, "bad-body", "10000 units"),
        ("POST /v1/stock/store/orders/o/return", &many_units, 400, "bad-body", "10000 units"),
        ("GET /healthz?x=1", "", 400, "bad-query", "unknown key `x`; there is none here"),
    ];
    for &(request, body, status, code, cause) in mistakes {
        let (method, path) = request.split_once(' ').unwrap();
        assert_problem(&send(&api, method.parse().unwrap(), path, body.to_owned()).await, status, code, cause);
    }
    let compressed = api.request(Method::PUT, "/v1/records/tickets/k").header("content-encoding", "gzip").body("1");
    assert_problem(&Reply::to(compressed).await.unwrap(), 415, "unsupported-encoding", "Content-Encoding");
    assert_eq!(api.post("/healthz", Value::Null).await.header("allow"), Some("GET,HEAD"));
    for list in ["records/tickets", "orders", "stock/store", "changes/orders"] {
        assert_eq!(api.list(&format!("/v1/{list}")).await, [""; 0]);
    }
}

#[tokio::test]
async fn a_part_of_a_body_is_not_stored_as_the_whole() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    for (path, part) in [("/v1/records/tickets/k", json!(12)), ("/v1/orders/o", burger("auto"))] {
        let range = format!("bytes 0-{}/1000", part.to_string().len() - 1);
        let partial = api.request(Method::PUT, path).header("content-range", range).json(&part);
        assert_problem(&Reply::to(partial).await.unwrap(), 400, "bad-header", "Content-Range");
        api.get(path).await.expect(404);
    }
}

#[tokio::test]
async fn an_errors_position_counts_within_the_whole_body_and_its_cause_is_in_plain_words() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let (record, order) = ("/v1/records/tickets/k", "/v1/orders/o");
    let half = r"`\ud83d` is only half of a character";
    for (path, body, place, cause) in [
        (record, "{\"price\": 10,\n \"note\": [\"cut \\ud83d\"]}", "line 2, column 16", half),
        (record, "{\"price\": 10,\n \"more\": {\"\\ud83d\": 1}}", "line 2, column 12", half),
        (order, "{\"lines\": [],\n \"metadata\": \"\\ud83d\"}", "line 2, column 15", half),
        (record, "{\"price\": 10,\n}", "line 2, column 1", "trailing comma"),
        (record, "{'price': 10}", "line 1, column 2", "double quotes"),
        (order, "{\"lines\":\n 1.5}", "line 2, column 4, at `lines`", "expected a list, but found the number `1.5`"),
    ] {
        let reply = send(&api, Method::PUT, path, body).await;
        assert_problem(&reply, 400, "bad-body", cause);
        let detail = reply.json["detail"].as_str().unwrap();
        assert!(detail.starts_with(&format!("{place}: ")) && !detail.contains(" at line "), "{detail}");
    }
}

#[tokio::test]
async fn requests_at_each_limit_are_served() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let largest = json!("x".repeat(256 * 1024 - 2));
    for (key, value) in [("large", largest.to_string()), ("deep", "[".repeat(100) + &"]".repeat(100))] {
        send(&api, Method::PUT, &format!("/v1/records/tickets/{key}"), value.clone()).await.expect(201);
        assert!(
            api.get(&format!("/v1/replicas/orders/tickets/{key}?min_version=1&wait=60")).await.text.contains(&value)
        );
    }

    // The longest ids, escaped as Python's json module writes them.
    let units: Vec<String> = (0..10_000).map(|unit| format!("\"{}{unit:04}\"", "\\u00e9".repeat(126))).collect();
    let added =
        send(&api, Method::POST, "/v1/stock/store/burger", format!(r#"{{"units": [{}]}}"#, units.join(", "))).await;
    assert_eq!(added.expect(200)["free"], 10_000);
    let lines = vec![json!({"participant": "store", "pool": "burger", "quantity": 10}); 100];
    let order = api.put("/v1/orders/o?wait=60", json!({"lines": lines, "metadata": largest})).await.expect(200);
    assert_eq!(order["state"], "committed");
    assert_eq!(api.get("/v1/stock/store/burger").await.expect(200)["assigned"], 1000);

    let quoting = |lines: usize| {
        let line =
            json!({"participant": "store", "pool": "burger", "quote": {"collection": "tickets", "key": "large"}});
        json!({"lines": vec![line; lines]})
    };
    assert_problem(&api.put("/v1/orders/quotes", quoting(5)).await, 422, "bad-order", "1024 KiB");
    assert_eq!(api.put("/v1/orders/quotes?wait=60", quoting(4)).await.expect(200)["state"], "committed");
}

#[tokio::test]
async fn bodies_as_windows_editors_save_them_mean_the_same() {
    let deployment = Deployment::example(Store::Sqlite);
    let api = deployment.start_all().await;
    let order = json!({"lines": [{"participant": "store", "pool": "café"}], "metadata": {"note": ["crème"]}});
    let record = api.put("/v1/records/tickets/k", order.clone()).await.expect(201);
    let placed = api.put("/v1/orders/o?wait=60", order.clone()).await.expect(200);
    for saved in crate::configuration::as_windows_saves(&format!("{order:#}\n")) {
        assert_eq!(send(&api, Method::PUT, "/v1/records/tickets/k", saved.clone()).await.expect(200), record);
        assert_eq!(send(&api, Method::PUT, "/v1/orders/o", saved).await.expect(200), placed);
    }
}
