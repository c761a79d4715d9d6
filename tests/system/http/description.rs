//! `/openapi.json` against the running API and the manual.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{add_units, burger};
use crate::harness::{Deployment, Store, checkout, run};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// Each method and path that a description lists, with its operation.
pub fn operations(description: &Value) -> Vec<(String, &str, &Value)> {
    let paths = description["paths"].as_object().unwrap().iter();
    let methods =
        paths.flat_map(|(path, methods)| methods.as_object().unwrap().iter().map(move |method| (path, method)));
    methods.map(|(path, (method, operation))| (method.to_uppercase(), path.as_str(), operation)).collect()
}

#[tokio::test]
async fn the_manual_lists_every_route_and_error_code() {
    let deployment = Deployment::example(Store::Sqlite);
    let description = deployment.start("tickets").await.get("/openapi.json").await.expect(200);
    let manual = fs::read_to_string(Path::new(CHECKOUT).join("docs/reference/http.md")).unwrap();
    for (method, path, _) in operations(&description) {
        assert!(manual.contains(&format!("`{method} {path}`")), "the manual lacks {method} {path}");
    }
    for code in description["components"]["schemas"]["Problem"]["properties"]["code"]["examples"].as_array().unwrap() {
        assert!(manual.contains(&format!("| `{}` |", code.as_str().unwrap())), "the manual lacks {code}");
    }
}

#[tokio::test]
async fn schemathesis_finds_no_fault() {
    let deployment = Deployment::example(Store::Sqlite);
    let instance = deployment.start_with(&[], "token = 'sesame'").await;
    let api = instance.with_token("sesame");
    // What schemathesis.toml names, so that generated requests get past the 404s.
    api.put("/v1/records/tickets/CZQ", json!({"price": 10})).await.expect(201);
    add_units(&api, "store/burger", &["p1", "p2", "p3"]).await;
    api.put("/v1/orders/o1?wait=60", burger("manual")).await.expect(200);

    let mut command = Command::new(Path::new(CHECKOUT).join(".venv/bin/schemathesis"));
    command.current_dir(deployment.folder()).env("NO_PROXY", "127.0.0.1");
    command.arg("--config-file").arg(Path::new(CHECKOUT).join("tests/system/http/schemathesis.toml"));
    command.args(["run", &format!("{}/openapi.json", api.url), "--header", "Authorization: Bearer sesame"]);
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await;
    let output = output.expect("`make tools` installs schemathesis");
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{report}");
    println!("{report}");
}

#[tokio::test]
async fn a_generated_python_client_places_an_order() {
    let deployment = Deployment::example(Store::Sqlite);
    let instance = deployment.start_with(&[], "token = 'sesame'").await;
    let api = instance.with_token("sesame");
    fs::write(deployment.folder().join("openapi.json"), api.get("/openapi.json").await.text).unwrap();
    // Formatting the generated code would only take time.
    fs::write(deployment.folder().join("generator.yml"), "post_hooks: []").unwrap();

    // The generator skips what it cannot understand, with a warning.
    let mut generate = Command::new(checkout(".venv/bin/openapi-python-client"));
    generate.args(["generate", "--path", "openapi.json", "--config", "generator.yml", "--fail-on-warning"]);
    generate.args(["--meta", "none", "--output-path", "lockstep_client"]);
    let mut client = Command::new(checkout(".venv/bin/python"));
    client.arg(checkout("tests/system/http/generated_client.py")).args([&api.url, "sesame"]);
    client.env("PYTHONPATH", deployment.folder());
    for mut command in [generate, client] {
        let finished = run(command.current_dir(deployment.folder())).await;
        assert_eq!(finished.code, Some(0), "{}{}", finished.stdout, finished.stderr);
    }
    assert_eq!(api.get("/v1/orders/o1").await.expect(200)["state"], "committed");
}
