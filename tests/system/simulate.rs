//! The `simulate` command. What the simulation covers is tested in its own crate.

use serde_json::{Value, json};

use crate::harness::*;

/// Nothing that it names exists, and the simulation must need none of it.
const DEPLOYMENT: &str = r#"
nats.url = { env = "LOCKSTEP_TEST_UNSET" }
timing.order_deadline = "15m"

[services.shop]
store = { env = "LOCKSTEP_TEST_UNSET" }
owns = ["prices", "seats"]
participant = true
retain = "90d"

[services.checkout]
store = "sqlite://data/checkout.db"
replicates = ["prices"]
coordinates = ["shop", "cards"]

[services.cards]
url = "https://cards.invalid/lockstep"
token = { file = "missing" }
amounts = true
"#;

#[tokio::test]
async fn takes_a_users_deployment_and_gives_the_same_result_on_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("lockstep.toml");
    std::fs::write(&file, DEPLOYMENT).unwrap();
    let simulate = async |threads| {
        let arguments = ["simulate", "--seed", "3", "--runs", "3", "--json", "--threads", threads, "--config"];
        run(lockstep(&arguments).arg(&file)).await
    };
    let (first, second) = (simulate("1").await, simulate("3").await);
    assert_eq!((first.code, first.stderr.as_str()), (Some(0), ""));
    assert_eq!(first.stdout, second.stdout);
    let report: Value = serde_json::from_str(&first.stdout).unwrap();
    assert_eq!((&report["runs"], &report["violations"]), (&json!(3), &json!([])));
    for count in ["/faults", "/operations", "/simulated_seconds", "/outcomes/coordinator/placed"] {
        assert!(report.pointer(count).and_then(Value::as_f64) > Some(0.0), "{count} in {report}");
    }
    assert_eq!(report["digest"].as_str().map(str::len), Some(16));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn bad_input_is_named() {
    for (arguments, cause) in [
        (["--runs=0", "--json"], "--runs"),
        (["--runs=1", "--seconds=1"], "cannot be used with"),
        (["--config", "missing.toml"], "missing.toml"),
    ] {
        let simulate = run(lockstep(&["simulate"]).args(arguments)).await;
        assert!(simulate.code == Some(2) && simulate.stderr.contains(cause), "{simulate:?}");
    }
}
