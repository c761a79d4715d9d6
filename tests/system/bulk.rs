//! Many writes in one request, and `lockstep records import`.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::configuration::as_windows_saves;
use crate::harness::{Deployment, Finished, Instance, REPLICATION, Store, lockstep, run, versions};
use crate::http::assert_problem;

const TICKETS: &str = "/v1/records/tickets";

async fn start() -> (Deployment, Instance) {
    let deployment = Deployment::new(Store::Sqlite, REPLICATION);
    let all = deployment.start_all().await;
    (deployment, all)
}

async fn import(deployment: &Deployment, all: &Instance, key: &str, bytes: impl AsRef<[u8]>) -> Finished {
    fs::write(deployment.folder().join("t.jsonl"), bytes).unwrap();
    let mut command = lockstep(&["records", "import", "tickets", "t.jsonl", "--key", key, "--url", &all.url]);
    run(command.current_dir(deployment.folder())).await
}

#[tokio::test]
async fn a_request_writes_its_items_in_order_or_none_if_one_is_bad() {
    let (_deployment, all) = start().await;
    let item = |key: &str, price: u64| json!({"key": key, "value": {"price": price}});
    let answer = all.post(TICKETS, json!({"items": [item("a", 10), item("b", 1), item("a", 50), item("b", 1)]})).await;
    let written = [("a", 1, true), ("b", 1, true), ("a", 2, true), ("b", 1, false)];
    let written = written.map(|(key, version, changed)| json!({"key": key, "version": version, "changed": changed}));
    assert_eq!(answer.expect(200), json!({"items": written}));
    all.expect_prices("a", [10, 50]).await;

    let too_many: Vec<Value> = (0..1001).map(|price| item("c", price)).collect();
    assert_problem(&all.post(TICKETS, json!({"items": too_many})).await, 400, "bad-body", "up to 1000 items");
    for (bad, cause) in [
        (item("", 1), "at `items[1].key`"),
        (json!({"key": "d"}), "missing key `value`"),
        (json!({"key": "d", "value": "x".repeat(300_000)}), "256 KiB"),
    ] {
        assert_problem(&all.post(TICKETS, json!({"items": [item("c", 1), bad]})).await, 400, "bad-body", cause);
    }
    assert_eq!(versions(&all.list(TICKETS).await), [2, 1]);
}

#[tokio::test]
async fn an_import_adds_no_version_when_it_is_run_again_however_its_file_was_saved() {
    let (deployment, all) = start().await;
    let lines = (0..1200).map(|id| json!({"row": {"id": id}, "title": "café"}).to_string() + "\n");
    let text = lines.collect::<String>() + "\n  { \"row\": {\"id\": \"7\"}, \"title\": \"last\" }";
    let first = import(&deployment, &all, "/row/id", &text).await;
    assert!(first.stdout.contains("1200 records into tickets, of which 1200 are new"), "{first:?}");
    assert!(first.stdout.contains("Left out 1 lines"), "{first:?}");
    for saved in as_windows_saves(&text) {
        let again = import(&deployment, &all, "/row/id", saved).await;
        assert!(again.code == Some(0) && again.stdout.contains("of which 0 are new"), "{again:?}");
    }
    let seventh = all.get(&format!("{TICKETS}/7")).await.expect(200);
    assert_eq!((&seventh["version"], &seventh["value"]["title"]), (&json!(1), &json!("last")));

    let mut piped = lockstep(&["records", "import", "tickets", "-", "--key", "/row/id", "--json", "--url", &all.url]);
    let piped = piped.stdin(File::open(deployment.folder().join("t.jsonl")).unwrap()).output().unwrap();
    let report: Value = serde_json::from_slice(&piped.stdout).unwrap();
    assert_eq!(report, json!({"records": 1200, "changed": 0, "repeated": 1}));
}

#[tokio::test]
async fn a_bad_line_is_named_before_anything_is_written() {
    let (deployment, all) = start().await;
    let huge = format!(r#"{{"id": 2, "text": "{}"}}"#, "x".repeat(3 << 20));
    for (line, cause) in [
        (&b"{\"id\": 2,}"[..], "trailing comma"),
        (b"[2]", "expected an object"),
        (b"{\"key\": 2}", "the object has no `id`"),
        (b"{\"id\": null}", "at `id`: expected a key"),
        (b"{\"id\": \"caf\xe9\"}", "save it as UTF-8"),
        (huge.as_bytes(), "longer than 2 MiB"),
    ] {
        let refused = import(&deployment, &all, "id", [b"{\"id\": 1}\n", line].concat()).await;
        assert_eq!(refused.code, Some(2), "{refused:?}");
        assert!(refused.stderr.contains("t.jsonl, line 2: ") && refused.stderr.contains(cause), "{refused:?}");
    }
    assert_eq!(all.list(TICKETS).await, [""; 0]);
}
