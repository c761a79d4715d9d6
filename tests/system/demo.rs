//! `lockstep demo`.

use std::fs;

use inlockstep_sandbox::Scratch;

use crate::harness::{lockstep, run};

#[tokio::test]
async fn the_demo_tells_both_stories_and_leaves_nothing_behind() {
    let folder = Scratch::new("demo-test").unwrap();
    let finished = run(lockstep(&["demo"]).current_dir(folder.path()).env("TMPDIR", folder.path())).await;
    assert_eq!((finished.code, finished.stderr.as_str()), (Some(0), ""), "{finished:?}");

    let lines: Vec<String> =
        finished.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let arrivals: Vec<&String> = lines.iter().filter(|line| line.contains("arrives")).collect();
    let expected = [
        "v3 arrives parked no price yet",
        "v1 arrives applied v1 price 10",
        "v3 arrives duplicate price 10",
        "v2 arrives applied v2, v3 price 100",
        "v1 arrives duplicate price 100",
        "v2 arrives duplicate price 100",
    ];
    assert_eq!(arrivals, expected);
    for fact in [
        "The replica applied v1, v2, v3",
        "10 committed",
        "aborted: sold-out at `delivery`",
        "packets 10 assigned, 0 held, 1 free",
        "agents 10 assigned, 0 held, 0 free",
    ] {
        assert!(lines.iter().any(|line| line.contains(fact)), "no {fact:?} in\n{}", finished.stdout);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn without_a_nats_server_the_demo_names_the_cause() {
    let finished = run(lockstep(&["demo"]).env("LOCKSTEP_NATS_SERVER", "/nowhere/nats-server")).await;
    assert_eq!((finished.code, finished.stdout.as_str()), (Some(2), ""));
    assert!(finished.stderr.contains("/nowhere/nats-server"), "{finished:?}");
}
