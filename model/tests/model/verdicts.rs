//! A verdict must not mislead.

use inlockstep_model::Verdict;

use crate::{builtin, check, scenario, violated};

#[test]
fn a_flaw_that_does_no_harm_names_the_keys_that_show_it() {
    for (flaw, keys, needs) in [
        ("no-outbox", "", &["crashes = 1"][..]),
        ("no-outbox", "deletes = true; repair = true", &["crashes = 1", "repair = false"]),
        ("decision-not-stored", "manual = true", &["crashes = 1"]),
        ("no-abort", "", &["hold_timer = false"]),
    ] {
        let check = |keys: &str| check(&scenario(builtin(flaw).protocol(), &format!("flaw = '{flaw}'; {keys}")));
        let report = check(keys);
        assert_eq!((report.verdict, &report.needs), (Verdict::Holds, &needs.iter().map(|&it| it.into()).collect()));
        assert!(report.warnings[0].contains(&format!("`{}`", needs[0])), "{:?}", report.warnings);
        assert_eq!(check(&needs.join(";")).verdict, Verdict::Violated, "{flaw}");
    }
}

#[test]
fn every_flaw_has_a_builtin_scenario_for_that_advice() {
    for protocol in ["replication", "reservation"] {
        let builtins = inlockstep_model::Scenario::builtins();
        let shown: Vec<_> =
            builtins.iter().filter(|it| it.protocol() == protocol).filter_map(|it| it.variant()).collect();
        for flaw in builtin(protocol).possible_flaws() {
            assert!(shown.iter().any(|it| it.name() == flaw.name()), "{}", flaw.name());
        }
    }
}

#[test]
fn the_gravest_violation_is_shown_unless_another_is_asked_for() {
    let both = scenario("reservation", "flaw = 'any-database'; second_database = true; stock = [1]; deadlines = false");
    let report = check(&both);
    assert!(violated(&report).contains(&"sells-out"), "{:?}", violated(&report));
    assert_eq!(report.counterexample.unwrap().property, "atomic");
    assert_eq!(check(&both.with_focus("sells-out").unwrap()).counterexample.unwrap().property, "sells-out");
}

#[test]
fn a_flaw_does_not_excuse_a_witness_that_is_never_reached() {
    let report = check(&scenario("reservation", "flaw = 'no-abort'"));
    assert!(report.witnesses.iter().any(|witness| !witness.reached));
    assert_eq!((report.verdict, report.ok), (Verdict::Holds, false));
}
