//! Who may use the HTTP interface, and what the logs give away.

use std::fs;

use inlockstep_sandbox::{NatsServer, Port};
use reqwest::Method;
use serde_json::json;

use super::both_protocols_work;
use crate::harness::{Api, Deployment, Reply, Store, lockstep, run};
use crate::http::description::operations;
use crate::http::{assert_problem, send};

#[tokio::test]
async fn every_route_but_the_probes_needs_the_token() {
    let deployment = Deployment::example(Store::Sqlite);
    fs::write(deployment.folder().join("read-token"), "look\r\n").unwrap();
    let mut instance = deployment.instance(&[], "token = { env = 'TOKEN' }\nread_token = { file = 'read-token' }");
    instance.command.env("TOKEN", "sesame");
    instance.restart().await;
    let (writer, reader) = (instance.with_token("sesame"), instance.with_token("look"));

    let description = reader.get("/openapi.json").await.expect(200);
    let mut routes: Vec<_> = operations(&description).into_iter().map(|(method, path, _)| (method, path)).collect();
    assert!(routes.len() > 25);
    routes.extend(["/nowhere", "/healthz/", "/healthz/x", "//metrics"].map(|path| ("GET".to_owned(), path)));
    for (method, template) in routes {
        let (method, path): (Method, _) = (method.parse().unwrap(), template.replace(['{', '}'], ""));
        let anonymous = send(&instance, method.clone(), &path, "").await;
        if ["/healthz", "/readyz"].contains(&template) {
            anonymous.expect(200);
            continue;
        }
        assert_problem(&anonymous, 401, "unauthorized", "Bearer");
        assert_eq!(anonymous.header("www-authenticate"), Some("Bearer"));
        for wrong in ["sesam", "sesame1", "SESAME", ""] {
            send(&instance.with_token(wrong), method.clone(), &path, "").await.expect(401);
        }
        let read = send(&reader, method.clone(), &path, "").await;
        if method == Method::GET {
            assert!(![401, 403].contains(&read.status), "{path}");
        } else {
            assert_problem(&read, 403, "read-only", method.as_str());
        }
        assert!(![401, 403].contains(&send(&writer, method, &path, "").await.status), "{path}");
    }
    both_protocols_work(&writer).await;
}

#[tokio::test]
async fn without_a_token_only_this_machine_is_served() {
    let deployment = Deployment::example(Store::Sqlite);
    let refused = run(lockstep(&["serve", "--listen", "0.0.0.0:0", "--config"]).arg(deployment.file(""))).await;
    assert_eq!((refused.code, refused.stdout.as_str()), (Some(2), ""));
    assert!(refused.stderr.contains("beyond loopback, needs a token"), "{}", refused.stderr);

    let api = deployment.start("orders").await;
    let cancel_from = async |origin| {
        Reply::to(api.request(Method::POST, "/v1/orders/o/cancel?wait=0").header("origin", origin)).await.unwrap()
    };
    for foreign in ["https://shop.example", "http://localhost.example", "null"] {
        assert_problem(&cancel_from(foreign).await, 403, "cross-origin", "token");
    }
    api.get("/v1/orders/o").await.expect(404);
    assert!(cancel_from("http://localhost:3000").await.status < 300);
}

#[tokio::test]
async fn without_a_token_a_web_sites_name_is_refused_as_the_host() {
    let deployment = Deployment::example(Store::Sqlite);
    let get_as = async |api: &Api, host: &str, path: &str| {
        Reply::to(api.request(Method::GET, path).header("host", host)).await.unwrap()
    };
    let api = deployment.start("tickets").await;
    for site in ["shop.example:7420", "localhost.example", "127.0.0.1.example", "notinternal.example."] {
        for path in ["/v1/records/tickets", "/v1/status", "/metrics"] {
            assert_problem(&get_as(&api, site, path).await, 403, "unknown-host", "allowed_hosts");
        }
        get_as(&api, site, "/readyz").await.expect(200);
    }
    // As a tunnel, a sidecar or an entry in /etc/hosts sends them.
    for local in
        ["LOCALHOST.:80", "[::1]:7420", "10.0.0.7", "tickets:7420", "a.localhost", "tickets.shop.svc.cluster.local"]
    {
        get_as(&api, local, "/v1/status").await.expect(200);
    }

    let proxied = deployment.start_with(&["orders"], "allowed_hosts = ['Shop.example']").await;
    get_as(&proxied, "shop.example:443", "/v1/status").await.expect(200);
    get_as(&proxied, "other.example", "/v1/status").await.expect(403);
    let guarded = deployment.start_with(&["store"], "token = 'sesame'").await;
    get_as(&guarded.with_token("sesame"), "other.example", "/v1/status").await.expect(200);
    let (_, log) = deployment.instance(&[], "allowed_hosts = ['https://shop.example']").refusal().await;
    assert!(log.contains("at `allowed_hosts`") && log.contains("without a scheme"), "{log}");
}

#[tokio::test]
async fn no_secret_reaches_a_log_or_an_answer() {
    const SECRET: &str = "27182818";
    let mut deployment = Deployment::example(Store::Postgres);
    deployment
        .use_nats(NatsServer::start_with(&format!("authorization {{ user: me, password: 'n/{SECRET}' }}")).unwrap());
    let nats = |password: &str| deployment.nats_url().replace("://", &format!("://me:{password}{SECRET}@"));
    let store = deployment.database("tickets").url();
    let store_password = store.split([':', '@']).nth(2).unwrap();
    let secrets = format!("token = 't{SECRET}'\nnats.url = '{}'\nservices.tickets.store = '{store}'", nats("n%2F"));
    let verbose = |changes: &str| {
        let mut instance = deployment.instance(&[], changes);
        instance.command.env("LOCKSTEP_LOG", "trace");
        instance
    };

    let mut instance = verbose(&secrets);
    instance.restart().await;
    let api = instance.with_token(&format!("t{SECRET}"));
    both_protocols_work(&api).await;
    let mut shown = instance.with_token(&format!("wrong{SECRET}")).put("/v1/records/tickets/k", json!(1)).await.text;
    for path in ["/v1/status", "/metrics", "/readyz?require=nats"] {
        shown += &api.get(path).await.text;
    }
    instance.stop().await;
    shown += &instance.log();

    let (_, unwelcome) = verbose(&format!("nats.url = '{}'", nats("wrong"))).refusal().await;
    assert!(unwelcome.contains("authorization"), "{unwelcome}");
    shown += &unwelcome;

    let unused = Port::claim().unwrap();
    let unreachable = secrets.replace(&store, &format!("postgres://me:p{SECRET}@{}/db", unused.address()));
    let mut waiting = verbose(&unreachable);
    waiting.launch();
    waiting.logged("waiting for the database").await;
    let log = waiting.log();
    assert!(log.contains(&format!("postgres://me@{}/db", unused.address())), "{log}");
    shown += &log;
    shown += &run(lockstep(&["status", "--help"]).env("LOCKSTEP_TOKEN", SECRET)).await.stdout;
    assert!(!shown.contains(SECRET) && !shown.contains(store_password), "{shown}");
}

#[tokio::test]
async fn a_process_needs_only_the_secrets_of_its_own_services() {
    let mut deployment = Deployment::example(Store::Sqlite);
    deployment.configure("services.store.store = { env = 'STORE_URL' }");
    deployment.start("orders").await.get("/readyz").await.expect(200);
    let mut store = deployment.instance(&["store"], "");
    assert!(store.refusal().await.1.contains("STORE_URL is not set"));
    store.command.env("STORE_URL", deployment.database("store").url());
    store.restart().await;
    store.get("/readyz").await.expect(200);
}
