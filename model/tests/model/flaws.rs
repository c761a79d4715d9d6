use inlockstep_model::{Scenario, Verdict};

use crate::{assert_holds, builtin, check, scenario, violated};

/// Each flaw's scenario, the property that it breaks, and bounds other than its own scenario's that leave room for that.
const FLAWS: &[(&str, &str, &str)] = &[
    ("no-version-check", "in-order-once", "versions = 1; gap = 'redeliver'"),
    ("blind-write", "in-order-once", "instances = 3; versions = 1; gap = 'redeliver'"),
    ("publish-before-commit", "never-leads", "keys = 2; versions = 1"),
    ("no-outbox", "converges", "crashes = 2; gap = 'redeliver'"),
    ("ack-before-commit", "converges", "instances = 2; crashes = 1"),
    ("duplicate-never-acked", "converges", "gap = 'redeliver'; repair = true"),
    ("deliver-new", "converges", "instances = 2"),
    ("max-deliver", "converges", "gap = 'redeliver'"),
    ("not-durable", "only-missed", "versions = 1; instances = 2; crashes = 2"),
    ("no-queue-group", "only-missed", "versions = 1; instances = 3"),
    ("any-database", "one-history", "old_stream = true; max_pending = 1"),
    ("pins-the-stream", "converges", "old_stream = true; versions = 1; gap = 'redeliver'"),
    ("first-start-stays", "one-stays", "second_database = true; versions = 1; crashes = 1"),
    ("unfenced-owner", "faithful", "restore = 'owner'; versions = 1; crashes = 1"),
    ("owner-restored", "never-leads", "restore = 'owner'; versions = 1; gap = 'redeliver'"),
    ("no-chain", "one-history", "restore = 'owner'; gap = 'redeliver'; max_pending = 1"),
    ("recovery-keeps-stream", "never-leads", "restore = 'owner'; recover = true; versions = 1; crashes = 1"),
    ("outbox-cursor", "converges", "capture = true; deletes = true"),
    ("snapshot-overwrites", "in-commit-order", "capture = true; instances = 2; versions = 1; deletes = true"),
    ("trusts-triggers", "converges", "capture = true; bypass = true; versions = 1; deletes = true"),
    ("forget-deletes", "in-order-once", "retention = true; deletes = true; gap = 'redeliver'"),
    ("erase-in-place", "stays-erased", "retention = true; versions = 3; max_pending = 2"),
    ("timer-releases", "atomic", "stock = [1]; manual = true; deadlines = false"),
    ("decision-not-stored", "atomic", "instances = 2; hold_timer = false"),
    ("anonymous-holds", "exclusive", "orders = 2; stock = [2, 1]; deadlines = false"),
    ("retry-takes-another", "exclusive", "stock = [1, 3]; crashes = 1"),
    ("no-abort", "settles", "stock = [1, 0]; hold_timer = false; deadlines = false"),
    ("no-tombstone", "settles", "stock = [1]; hold_timer = false; deadlines = false; manual = true"),
    ("reserve-at-once", "sells-out", "orders = 2; deadlines = false; hold_timer = false; crashes = 1"),
    ("blind-decision", "decided-once", "instances = 2; manual = true; deadlines = false; hold_timer = false"),
    ("lease", "atomic", "stock = [1]; manual = true"),
    ("presume-abort", "atomic", "restore = 'coordinator'; recover = true; deadlines = false; hold_timer = false"),
    ("any-yes", "atomic", "bad_answers = true"),
    ("any-reserve", "atomic", "stock = [2]; orders = 2; strays = true"),
    ("any-participant-database", "sells-out", "orders = 2; stock = [2]; deadlines = false; second_database = true"),
    (
        "return-counts-twice",
        "conserved",
        "stock = [3]; quantity = 2; counted = true; order_returns = true; returns = true",
    ),
    ("return-not-stored", "atomic", "stock = [1]; order_returns = true; hold_timer = false"),
    ("extend-after-deadline", "timely", "manual = true; extends = true; counted = true; hold_timer = false"),
    ("forget-by-timer", "settles", "retention = true; manual = true; deadlines = false; hold_timer = false"),
    ("unsynced-vote", "atomic", "power_cuts = 1; deadlines = false; hold_timer = false"),
    ("unsynced-decision", "decided-once", "power_cuts = 1; manual = true; deadlines = false; hold_timer = false"),
    ("no-revision", "atomic", "stock = [3]; counted = true; changes = 2; hold_timer = false"),
    ("shrink-first", "atomic", "stock = [2]; changes = 1; pending = true; hold_timer = false"),
    ("confirm-overtakes-change", "atomic", "changes = 2; deadlines = false; hold_timer = false"),
    ("unchecked-update", "exclusive", "stock = [1]; counted = true; application = 1; hold_timer = false"),
    ("trusts-memory", "up-to-date", "shortcuts = true; manual = true; stock = [1]"),
    (
        "no-marks",
        "exclusive",
        "orders = 2; stock = [1]; named = true; deadlines = false; hold_timer = false; restore = 'participant'",
    ),
    (
        "coordinator-restored",
        "atomic",
        "stock = [1]; counted = true; manual = true; deadlines = false; restore = 'coordinator'",
    ),
    ("participant-restored", "atomic", "deadlines = false; hold_timer = false; restore = 'participant'"),
    (
        "no-epochs",
        "atomic",
        "stock = [1]; returns = true; restocks = true; deadlines = false; hold_timer = false; restore = 'participant'",
    ),
];

#[test]
fn each_flaw_is_a_builtin_scenario_that_breaks_its_property() {
    for &(flaw, property, _) in FLAWS {
        let report = check(&builtin(flaw));
        assert!(report.ok, "{flaw}");
        assert_eq!(report.counterexample.unwrap().property, property);
    }
    assert_eq!(Scenario::builtins().iter().filter(|scenario| scenario.variant().is_some()).count(), FLAWS.len());
}

#[test]
fn each_counterexample_reads_as_its_transcript() {
    for scenario in Scenario::builtins().iter().filter(|scenario| scenario.expect().is_some()) {
        let counterexample = check(scenario).counterexample.unwrap();
        assert_eq!(counterexample.flawed.is_empty(), scenario.variant().is_none(), "{}", scenario.name());
        insta::assert_snapshot!(scenario.name(), counterexample);
    }
}

#[test]
fn each_flaw_breaks_its_property_at_other_bounds_which_hold_without_it() {
    for &(flaw, property, keys) in FLAWS {
        let (protocol, flaw) = (builtin(flaw).protocol(), builtin(flaw).variant().unwrap().name());
        let report = check(&scenario(protocol, &format!("{keys}; flaw = '{flaw}'")).with_focus(property).unwrap());
        assert!(!report.ok, "{flaw}");
        assert_eq!(report.counterexample.unwrap().property, property, "{flaw}");
        assert_holds(&check(&scenario(protocol, keys)));
    }
}

#[test]
fn each_flaws_own_file_holds_without_it() {
    for &(flaw, _, _) in FLAWS {
        let file = std::fs::read_to_string(format!("{}/scenarios/{flaw}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let sound: Vec<_> =
            file.lines().filter(|line| !line.starts_with("flaw") && !line.starts_with("expect")).collect();
        assert_holds(&check(&Scenario::parse(flaw, &sound.join("\n")).unwrap()));
    }
}

/// The verdict comes from the search, and not from the flaw's name.
#[test]
fn a_flaw_holds_where_the_bounds_leave_no_room_for_it() {
    for (flaw, keys) in [
        ("blind-write", "instances = 1"),
        ("no-outbox", "crashes = 0"),
        ("ack-before-commit", "crashes = 0"),
        ("deliver-new", "repair = true"),
        ("not-durable", "instances = 2; versions = 1; crashes = 0"),
        ("no-queue-group", "instances = 1"),
        ("any-database", "repair = true"),
        ("first-start-stays", "old_stream = true; versions = 1"),
        ("unfenced-owner", "restore = 'owner'; recover = true; versions = 1"),
        ("no-chain", "restore = 'replica'; versions = 1"),
        ("recovery-keeps-stream", "restore = 'replica'; recover = true; versions = 1"),
        ("outbox-cursor", "capture = true; keys = 1"),
        ("snapshot-overwrites", "capture = false"),
        ("trusts-triggers", "capture = true; versions = 1"),
        ("timer-releases", "hold_timer = false"),
        ("decision-not-stored", "deadlines = false; crashes = 1"),
        ("anonymous-holds", "orders = 1"),
        ("retry-takes-another", "stock = [1, 1]"),
        ("no-abort", "hold_timer = true"),
        ("no-tombstone", "hold_timer = true"),
        ("reserve-at-once", "orders = 1"),
        ("lease", "deadlines = false"),
        ("presume-abort", "crashes = 1"),
        ("any-yes", "bad_answers = false"),
        ("any-reserve", "strays = false"),
        ("return-counts-twice", "order_returns = true; counted = false"),
        ("return-not-stored", "returns = true"),
        ("extend-after-deadline", "extends = true; manual = false"),
        ("no-revision", "manual = true"),
        ("shrink-first", "manual = true"),
        ("confirm-overtakes-change", "manual = true"),
        ("unchecked-update", "participant_instances = 2; stock = [1]"),
        ("no-marks", "stock = [1]; restore = 'participant'; recover = true"),
        ("no-epochs", "stock = [1]; restore = 'coordinator'; recover = true"),
    ] {
        let report = check(&scenario(builtin(flaw).protocol(), &format!("{keys}; flaw = '{flaw}'")));
        assert_eq!((report.verdict, report.exhausted), (Verdict::Holds, true), "{flaw}");
        assert!(!report.needs.is_empty(), "{flaw}: {:?}", report.warnings);
    }
}

#[test]
fn two_instances_of_a_capture_need_the_comparison_of_revisions() {
    let report = check(&scenario("replication", "capture = true; keys = 1; instances = 2; flaw = 'blind-write'"));
    assert_eq!(report.counterexample.unwrap().property, "in-commit-order");
}

#[test]
fn a_follower_that_skips_gaps_still_needs_to_check_versions() {
    let report = check(&scenario("replication", "skip_gaps = true; flaw = 'no-version-check'"));
    assert_eq!(report.counterexample.unwrap().property, "never-regresses");
}

#[test]
fn a_release_after_a_commit_is_no_step_of_tcommit() {
    let report = check(&scenario("reservation", "flaw = 'timer-releases'; expect = 'refines-tcommit'"));
    assert!(violated(&report).contains(&"refines-tcommit"));
    insta::assert_snapshot!(report.counterexample.unwrap());
}
