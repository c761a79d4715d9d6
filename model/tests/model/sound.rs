use inlockstep_model::{Scenario, Verdict};

use crate::{assert_holds, check, counts, scenario, violated};

#[test]
fn every_sound_scenario_is_exhausted_and_holds_with_its_pinned_count() {
    let sound = Scenario::builtins().into_iter().filter(|scenario| scenario.expect().is_none() && !scenario.is_deep());
    let reports: Vec<_> = sound.map(|scenario| check(&scenario)).collect();
    reports.iter().for_each(assert_holds);
    insta::assert_snapshot!(counts(&reports));
}

#[test]
fn a_stall_and_a_loss_break_convergence_until_repair_is_on() {
    for keys in ["gap = 'redeliver'; max_pending = 1", "broker_loss = true"] {
        assert_eq!(violated(&check(&scenario("replication", keys))), ["converges"], "{keys}");
        assert_holds(&check(&scenario("replication", &format!("{keys}; repair = true"))));
    }
}

#[test]
fn redeliver_stalls_as_soon_as_early_events_can_fill_the_limit_and_park_never_does() {
    let verdict = |gap, limit| {
        check(&scenario("replication", &format!("versions = 3; gap = '{gap}'; max_pending = {limit}"))).verdict
    };
    assert_eq!(verdict("redeliver", 3), Verdict::Violated, "versions 2 and 3, and one duplicate");
    assert_eq!(verdict("redeliver", 4), Verdict::Holds);
    assert_eq!(verdict("park", 1), Verdict::Holds);
}

#[test]
fn a_dead_letter_excuses_a_version_that_is_missing_but_no_event_that_stays_pending() {
    let poisoned = |keys| check(&scenario("replication", &format!("poison = true; {keys}")));
    assert_holds(&poisoned("versions = 3"));
    assert_eq!(violated(&poisoned("versions = 3; gap = 'redeliver'")), ["converges"]);
    assert_eq!(violated(&poisoned("versions = 2; flaw = 'duplicate-never-acked'")), ["converges"]);
}

/// A witness that the bounds leave no room for would fail a correct protocol.
#[test]
fn every_pair_of_keys_holds_and_reaches_its_witnesses() {
    let replication = [
        "versions = 1",
        "instances = 2",
        "crashes = 1",
        "gap = 'redeliver'",
        "repair = true",
        "deletes = true",
        "poison = true",
        "strays = true",
    ];
    let reservation = [
        "orders = 2",
        "instances = 2",
        "crashes = 1",
        "deadlines = false",
        "hold_timer = false",
        "manual = true",
        "returns = true",
        "named = true",
        "restocks = true",
        "strays = true",
    ];
    let bases = [
        ("replication", "", &replication[..]),
        ("reservation", "stock = [1]", &reservation),
        ("reservation", "stock = [2]", &reservation),
        ("reservation", "stock = [0]", &reservation),
    ];
    for (protocol, base, keys) in bases {
        for (index, first) in keys.iter().enumerate() {
            for second in &keys[..index] {
                assert_holds(&check(&scenario(protocol, &format!("{base}; {first}; {second}"))));
            }
        }
    }
}

#[test]
fn amounts_extensions_and_returns_hold_beside_each_other_key() {
    let new = ["counted = true", "extends = true", "order_returns = true", "refusals = true"];
    let old = ["orders = 2", "crashes = 1", "manual = true", "returns = true", "restocks = true", "strays = true"];
    for base in ["stock = [1]", "stock = [0]"] {
        for (index, first) in new.iter().enumerate() {
            for second in new[..index].iter().chain(&old) {
                let keys = format!("{base}; hold_timer = false; contracts = true; {first}; {second}");
                assert_holds(&check(&scenario("reservation", &keys)));
            }
        }
    }
}
