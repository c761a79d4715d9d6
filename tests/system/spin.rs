//! SPIN, on the Promela models in `specs/promela`, agrees with `lockstep check`.

use std::process::Command;

use serde_json::Value;

use crate::harness::{lockstep, run};

const SPECS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/specs");

/// The scenarios with keys or flaws that the Promela models lack.
const BEYOND_PROMELA: &[&str] = &[
    "replication-pages",
    "replication-two-owners",
    "replication-old-stream",
    "replication-second-database",
    "replication-owner-recovered",
    "replication-owner-fenced",
    "replication-both-recovered",
    "replication-replica-restored",
    "replication-skip-gaps",
    "replication-capture",
    "replication-capture-altered",
    "replication-retention",
    "replication-retention-recovered",
    "reservation-retention",
    "reservation-retention-recovered",
    "forget-deletes",
    "erase-in-place",
    "forget-by-timer",
    "reservation-power-cuts",
    "unsynced-vote",
    "unsynced-decision",
    "outbox-cursor",
    "snapshot-overwrites",
    "trusts-triggers",
    "unfenced-owner",
    "owner-restored",
    "any-database",
    "pins-the-stream",
    "first-start-stays",
    "no-chain",
    "recovery-keeps-stream",
    "reservation-pools",
    "reservation-quantities",
    "reservation-participant-instances",
    "reservation-second-database",
    "reservation-coordinator-recovered",
    "reservation-participant-recovered",
    "reservation-coordinator-fenced",
    "reservation-participant-fenced",
    "reservation-both-recovered",
    "reservation-external-recovered",
    "no-marks",
    "no-epochs",
    "coordinator-restored",
    "participant-restored",
    "lease",
    "presume-abort",
    "any-yes",
    "any-reserve",
    "any-participant-database",
    "reservation-counted",
    "reservation-refusals",
    "reservation-extends",
    "reservation-order-returns",
    "reservation-return-recovered",
    "reservation-counted-recovered",
    "return-counts-twice",
    "return-not-stored",
    "extend-after-deadline",
    "reservation-changes",
    "reservation-refunds",
    "reservation-pending",
    "no-revision",
    "shrink-first",
    "confirm-overtakes-change",
    "reservation-table-counted",
    "reservation-table-returns",
    "reservation-table",
    "unchecked-update",
    "reservation-shortcuts",
    "trusts-memory",
];

/// Compares the two on every scenario that both can run, but for deep ones and flaws that break only liveness.
/// Gives the number of scenarios that both find safe, and that both find unsafe.
async fn compare(protocol: &str, flawed: bool) -> (usize, usize) {
    let (mut safe, mut violated) = (0, 0);
    for line in run(&mut lockstep(&["scenarios", "--json"])).await.stdout.lines() {
        let scenario: Value = serde_json::from_str(line).unwrap();
        if scenario["protocol"] != protocol || scenario["deep"] == true || scenario["flaw"].is_string() != flawed {
            continue;
        }
        let name = scenario["name"].as_str().unwrap();
        if BEYOND_PROMELA.contains(&name) {
            continue;
        }
        let ours: Value = serde_json::from_str(&run(&mut lockstep(&["check", name, "--json"])).await.stdout).unwrap();
        let safety = ours["properties"].as_array().unwrap().iter().filter(|property| property["kind"] == "safety");
        let safety: Vec<_> = safety.filter(|property| property["name"] != "refines-tcommit").collect();
        if flawed && !safety.iter().any(|property| property["name"] == ours["expect"]) {
            continue;
        }

        // Optimising pays only where the search is long.
        let level = if ours["states"].as_u64().unwrap() > 20_000 { "-O1" } else { "-O0" };
        let file = format!("{SPECS}/scenarios/{name}.toml");
        let spin = run(Command::new(format!("{SPECS}/promela/verify.py")).args([level, &file])).await;
        let theirs: Value = serde_json::from_str(&spin.stdout).expect(&spin.stderr);
        // Our search stops at the expected violation, and may leave other properties open.
        for property in safety.iter().filter(|property| !flawed || property["result"] != "unknown") {
            let property_name = property["name"].as_str().unwrap();
            assert_eq!(theirs["properties"][property_name], property["result"], "{property_name} in {name}");
        }
        println!("{name}: {theirs}");
        *(if spin.code == Some(0) { &mut safe } else { &mut violated }) += 1;
    }
    (safe, violated)
}

#[tokio::test]
async fn sound_replication_is_safe_in_both() {
    assert!(matches!(compare("replication", false).await, (9.., 0)));
}

#[tokio::test]
async fn sound_reservation_is_safe_in_both() {
    assert!(matches!(compare("reservation", false).await, (6.., 0)));
}

#[tokio::test]
async fn flaws_of_replication_break_the_same_properties() {
    assert!(matches!(compare("replication", true).await, (0, 5..)));
}

#[tokio::test]
async fn flaws_of_reservation_break_the_same_properties() {
    assert!(matches!(compare("reservation", true).await, (0, 5..)));
}
