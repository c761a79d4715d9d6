//! The `replay` command. What replay covers is tested in its own crate.

use serde_json::{Value, json};

use crate::harness::*;

#[tokio::test]
async fn runs_as_many_traces_as_asked_and_the_same_ones_for_a_seed() {
    let replay =
        async || run(&mut lockstep(&["replay", "reservation-manual", "--traces", "7", "--seed", "3", "--json"])).await;
    let (first, second) = (replay().await, replay().await);
    assert_eq!((first.code, first.stderr.as_str()), (Some(0), ""));
    assert_eq!(first.stdout, second.stdout);
    let report: Value = serde_json::from_str(&first.stdout).unwrap();
    assert_eq!((&report["traces"], &report["mismatches"]), (&json!(7), &json!(0)));
    assert_eq!(report["reruns"], 0);
    assert!(report["steps"].as_u64() > Some(7));
}

#[tokio::test]
async fn a_mismatch_prints_the_trace_the_step_and_both_states() {
    let replay = run(&mut lockstep(&["replay", "no-tombstone"])).await;
    assert_eq!(replay.code, Some(1));
    for part in [
        "Mismatch at step ",
        "\n   1. ",
        "\nThe model:\n",
        "\nThe runtime:\n",
        r#"is {"released""#,
        "the flaw `no-tombstone`",
    ] {
        assert!(replay.stdout.contains(part), "no {part:?} in {}", replay.stdout);
    }
}

#[tokio::test]
async fn bad_input_is_named() {
    for (arguments, cause) in
        [(["replicaton", "--json"], "did you mean `replication`"), (["replication", "--traces=0"], "--traces")]
    {
        let replay = run(lockstep(&["replay"]).args(arguments)).await;
        assert!(replay.code == Some(2) && replay.stderr.contains(cause), "{replay:?}");
    }
}
