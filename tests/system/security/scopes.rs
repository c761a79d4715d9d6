//! A named token reaches what its scopes name, and nothing else.

use std::fmt::Write;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::*;
use crate::http::description::operations;
use crate::http::{assert_problem, burger, column, send};
use crate::on_both_stores;

on_both_stores!(a_history_names_the_token_that_freed_resolved_or_erased);

/// Every scope, with the operations that it opens. A new route fails the test until it is listed here.
const OPENS: [(&str, &str); 13] = [
    ("metrics", "getMetrics"),
    ("status", "getStatus"),
    (
        "operate",
        "eraseRecord getErasure listDeadLetters retryDeadLetter dropDeadLetter freeHold eraseOrder resolveOrder settle",
    ),
    ("records:read", "getRecord listRecords getRecordHistory getErasure"),
    ("records:write", "putRecord putRecords deleteRecord"),
    ("replicas:read", "getReplica listReplicas getReplicaHistory"),
    ("replicas:write", ""),
    ("changes:read", "listChanges"),
    ("changes:write", ""),
    ("stock:read", "getPool listPools listUnits listHolds getHold getHoldHistory"),
    ("stock:write", "addUnits adjustPool retireUnit returnUnits"),
    ("orders:read", "getOrder getOrderHistory listOrders"),
    ("orders:write", "placeOrder changeOrder wakeOrder confirmOrder cancelOrder extendOrder returnOrder"),
];
const FOR_ANY_TOKEN: [&str; 3] = ["checkHealth", "checkReadiness", "getDescription"];

const TWO_COLLECTIONS: &str = "services.tickets.owns = ['tickets', 'salaries', 'notes']
    services.orders.replicates = ['tickets', 'salaries', 'notes']";

/// Runs the example with a token for each list of scopes, which is also its secret, and with `token = "all"`.
async fn start(deployment: &Deployment, tokens: &[impl AsRef<str>]) -> Instance {
    let mut settings = format!("token = 'all'\n{TWO_COLLECTIONS}\n");
    for (index, scopes) in tokens.iter().map(AsRef::as_ref).enumerate() {
        let allow: Vec<_> = scopes.split('+').collect();
        writeln!(settings, "tokens.t{index} = {{ secret = '{scopes}', allow = {allow:?} }}").unwrap();
    }
    deployment.start_with(&[], &settings).await
}

#[tokio::test]
async fn each_scope_opens_its_own_routes_and_no_other() {
    let mut tokens = Vec::new();
    for (scope, _) in OPENS {
        let names = if scope.starts_with("stock") || scope.starts_with("orders") {
            [":store", ":delivery"]
        } else {
            [":tickets", ":salaries"]
        };
        tokens.push((scope, "", true));
        if scope.contains(':') {
            tokens.extend([(scope, names[0], true), (scope, names[1], false)]);
        }
    }
    let deployment = Deployment::example(Store::Sqlite);
    let secrets: Vec<_> = tokens.iter().map(|(scope, name, _)| format!("{scope}{name}")).collect();
    let instance = start(&deployment, &secrets).await;
    let all = instance.with_token("all");
    all.put("/v1/orders/o?wait=60", burger("manual")).await.expect(200);

    let description = all.get("/openapi.json").await.expect(200);
    for (method, template, operation) in operations(&description) {
        let id = operation["operationId"].as_str().unwrap();
        let opening = OPENS.iter().filter(|(_, opens)| opens.split(' ').any(|it| it == id));
        let opening: Vec<_> = opening.map(|(scope, _)| *scope).rev().collect();
        let needed = opening.first().copied();
        assert_eq!(needed.is_none(), FOR_ANY_TOKEN.contains(&id), "{id} has no scope in this test");
        assert_eq!(operation["security"][0]["bearer"][0].as_str(), needed, "{id}");
        let mut path = template.replace("{collection}", "tickets").replace("{participant}", "store");
        path = path.replace("{service}", "orders").replace("{id}", "o").replace(['{', '}'], "");
        let body = match id {
            "placeOrder" => burger("manual").to_string(),
            "changeOrder" => "{}".to_owned(),
            "extendOrder" => json!({"ttl": "1m"}).to_string(),
            _ => String::new(),
        };
        if id == "listChanges" {
            path += "?collection=tickets";
        }
        for ((scope, _, is_named), secret) in tokens.iter().zip(&secrets) {
            let reply = send(&instance.with_token(secret), method.parse().unwrap(), &path, body.clone()).await;
            if needed.is_none() || opening.contains(scope) && *is_named {
                assert!(![401, 403].contains(&reply.status), "{id} with {secret}: {}", reply.text);
            } else if id == "listOrders" && needed == Some(scope) {
                assert_eq!(reply.expect(200)["items"], json!([]));
            } else {
                assert_eq!(reply.status, 403, "{id} with {secret}: {}", reply.text);
                assert_problem(&reply, 403, "forbidden", opening[0]);
            }
        }
    }
}

#[tokio::test]
async fn lists_the_feed_quotes_and_errors_keep_to_a_scope() {
    const SHOP: &str = "orders:write+orders:read+replicas:read:tickets+changes:read";
    const KITCHEN: &str = "orders:write:store+orders:read:store";
    const INDEX: &str = "changes:read:tickets+changes:read:notes";
    const IMPORT: &str = "records:write:tickets+replicas:read";
    let deployment = Deployment::example(Store::Sqlite);
    let instance = start(&deployment, &[SHOP, KITCHEN, INDEX, IMPORT]).await;
    let [all, shop, kitchen, index, import] = ["all", SHOP, KITCHEN, INDEX, IMPORT].map(|it| instance.with_token(it));
    all.stock(BURGERS, 9).await;
    all.stock(AGENTS, 9).await;
    for (collection, value) in [("tickets", "cheap"), ("salaries", "private"), ("notes", "plain")] {
        all.put(&format!("/v1/records/{collection}/k"), json!(value)).await.expect(201);
        all.get(&format!("/v1/replicas/orders/{collection}/k?min_version=1&wait=60")).await.expect(200);
    }

    // A refusal says nothing of whether the record exists, or of its version.
    let quoting = |collection: &str, key: &str, version: u64| {
        let quote = json!({"collection": collection, "key": key, "version": version});
        json!({"lines": [{"participant": "store", "pool": "burger", "quote": quote}]})
    };
    for (key, version) in [("k", 1), ("k", 2), ("unknown", 1)] {
        let refused = shop.put("/v1/orders/peek?wait=0", quoting("salaries", key, version)).await;
        assert_problem(&refused, 403, "forbidden", "`t0` lacks the scope `replicas:read:salaries`");
    }
    all.get("/v1/orders/peek").await.expect(404);
    let quoted = |order: &Value| order["lines"][0]["quote"]["value"].clone();
    assert_eq!(quoted(&shop.put("/v1/orders/a?wait=60", quoting("tickets", "k", 1)).await.expect(200)), "cheap");
    assert_eq!(quoted(&all.put("/v1/orders/b?wait=60", quoting("salaries", "k", 1)).await.expect(200)), "private");
    assert_eq!(shop.list("/v1/orders").await.iter().map(quoted).collect::<Value>(), json!(["cheap", null]));
    for (method, action) in [(Method::GET, ""), (Method::POST, "/confirm"), (Method::POST, "/return?wait=60")] {
        assert_eq!(quoted(&send(&shop, method, &format!("/v1/orders/b{action}"), "").await.expect(200)), Value::Null);
    }

    let feed = shop.list("/v1/changes/orders?kind=order&include=lines").await;
    assert_eq!([&feed[0], &feed[feed.len() - 1]].map(quoted), [json!("cheap"), Value::Null]);
    assert_problem(&index.get("/v1/changes/orders?include=lines").await, 403, "forbidden", "`orders:read`");

    all.put("/v1/orders/meal?wait=60", meal_with(json!({"confirm": "manual"}))).await.expect(200);
    assert_eq!(kitchen.put("/v1/orders/c?wait=60", burger("auto")).await.expect(200)["state"], "committed");
    assert_problem(&kitchen.put("/v1/orders/d", meal()).await, 403, "forbidden", "`orders:write:delivery`");
    assert_eq!(column(&kitchen.list("/v1/orders").await, "id"), json!(["a", "b", "c"]));
    for (method, action) in [(Method::GET, ""), (Method::GET, "/history"), (Method::POST, "/cancel")] {
        let refusal =
            async |id| send(&kitchen, method.clone(), &format!("/v1/orders/{id}{action}"), "").await.expect(403);
        assert_eq!(refusal("meal").await, refusal("unknown").await);
    }
    all.post("/v1/orders/meal/confirm?wait=60", Value::Null).await.expect(200);
    // An erased order has lost the terms that a repeat would be compared with.
    all.post("/v1/orders/meal/erase", Value::Null).await.expect(200);
    let repeat = kitchen.put("/v1/orders/meal", burger("manual")).await;
    assert!(repeat.status >= 400 && !repeat.text.contains("delivery"), "{}", repeat.text);

    for service in ["tickets", "orders"] {
        let feed = index.list(&format!("/v1/changes/{service}?limit=1")).await;
        assert_eq!(column(&feed, "value"), json!(["cheap", "plain"]));
    }
    assert_eq!(column(&index.list("/v1/changes/orders?collection=notes").await, "value"), json!(["plain"]));
    assert_problem(
        &index.get("/v1/changes/orders?collection=salaries").await,
        403,
        "forbidden",
        "changes:read:salaries",
    );
    assert_problem(&index.get("/v1/changes/orders?kind=order").await, 403, "forbidden", "`changes:read`");

    import.put("/v1/records/%74ickets/k", json!(1)).await.expect(200);
    assert_problem(&import.put("/v1/records/s%61laries/k", json!(1)).await, 403, "forbidden", "records:write:salaries");
    assert!(all.get("/v1/replicas/nobody/tickets").await.text.contains("delivery"));
    let elsewhere = import.get("/v1/replicas/nobody/tickets").await;
    assert!(elsewhere.json["code"] == "not-here" && !elsewhere.text.contains("delivery"), "{}", elsewhere.text);
}

#[tokio::test]
async fn a_named_token_alone_closes_the_api_and_needs_a_secret_of_its_own() {
    let deployment = Deployment::example(Store::Sqlite);
    let prometheus = "tokens.prometheus = { secret = 'sesame', allow = ['metrics'] }";
    let api = deployment.start_with(&["tickets"], prometheus).await;
    api.get("/metrics").await.expect(401);
    api.with_token("sesame").get("/metrics").await.expect(200);

    let mut twin = deployment.instance(&["store"], &format!("{prometheus}\ntoken = {{ env = 'TOKEN' }}"));
    twin.command.env("TOKEN", "sesame");
    let (_, log) = twin.refusal().await;
    assert!(log.contains("at `tokens.prometheus.secret`: it is the same as `token`"), "{log}");
}

async fn a_history_names_the_token_that_freed_resolved_or_erased(store: Store) {
    let deployment = Deployment::example(store);
    let settings = "token = 'all'\ntokens.oncall = { secret = 'sesame', allow = ['operate'] }";
    let mut instance = deployment.start_with(&[], settings).await;
    let (all, oncall) = (instance.with_token("all"), instance.with_token("sesame"));
    all.stock(BURGERS, 1).await;
    all.put("/v1/orders/o?wait=60", burger("manual")).await.expect(200);
    oncall.post("/v1/holds/store/o/free", Value::Null).await.expect(200);
    all.post("/v1/orders/o/confirm?wait=0", Value::Null).await.expect(202);
    until("it is contradicted", async || all.get("/v1/orders/o").await.json["contradicted_by"].is_array()).await;
    oncall.post("/v1/orders/o/resolve?wait=60", json!({"as": "aborted"})).await.expect(200);
    all.post("/v1/orders/o/erase", Value::Null).await.expect(200);
    all.set_prices("ada", [1]).await;
    oncall.post(&format!("{}/erase?wait=60", ticket("ada")), Value::Null).await.expect(200);
    all.set_prices("ada", [2]).await;

    let signed = async |path: &str, what: &str| {
        let steps = all.list(&format!("{path}/history")).await;
        steps.iter().filter_map(|step| Some(json!([step[what], step.get("by")?]))).collect::<Value>()
    };
    assert_eq!(signed("/v1/holds/store/o", "input").await, json!([["free", "oncall"]]));
    assert_eq!(signed("/v1/orders/o", "input").await, json!([["resolve", "oncall"], ["erase", "token"]]));
    assert_eq!(signed(&ticket("ada"), "erased").await, json!([[true, "oncall"]]));
    assert!(instance.stop().await.success());
    deployment.assert_sound().await;
}
