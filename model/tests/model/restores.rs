//! Reservation across a restore, beside each of the other keys.

use inlockstep_model::{Reductions, Scenario};

use crate::{assert_holds, check, scenario, violated};

const ROLES: [&str; 2] = ["coordinator", "participant"];

#[test]
fn recovery_holds_beside_each_other_key() {
    let keys = [
        "stock = [0]",
        "stock = [1, 0]",
        "stock = [1]; instances = 2",
        "stock = [1]; participant_instances = 2",
        "stock = [1]; crashes = 1",
        "stock = [1]; manual = true; returns = true",
        "stock = [1]; returns = true; restocks = true",
        "stock = [1]; strays = true",
        "stock = [1]; pools = 2; returns = true",
        "stock = [1]; second_database = true",
        "stock = [3]; quantity = 2; named = true; bad_answers = true",
        "stock = [1]; orders = 2; deadlines = false; hold_timer = false",
    ];
    for (role, keys) in ROLES.into_iter().flat_map(|role| keys.map(|keys| (role, keys))) {
        assert_holds(&check(&scenario("reservation", &format!("{keys}; restore = '{role}'; recover = true"))));
    }
}

/// What a restore is checked beside, at little cost.
const FEATURES: [&str; 5] = [
    "stock = [1]; retention = true",
    "stock = [2]; counted = true; quantity = 2",
    "stock = [1]; returns = true",
    "stock = [1]; order_returns = true",
    "stock = [2]; changes = 1",
];

#[test]
fn a_service_that_is_simply_started_is_fenced_and_recovered_beside_each_feature() {
    for (role, keys) in ROLES.into_iter().flat_map(|role| FEATURES.map(|keys| (role, keys))) {
        assert_holds(&check(&scenario("reservation", &format!("{keys}; deadlines = false; restore = '{role}'"))));
    }
}

#[test]
fn two_databases_are_recovered_together_beside_each_feature() {
    for keys in FEATURES {
        assert_holds(&check(&scenario("reservation", &format!("{keys}; contracts = true; restore = 'both'"))));
    }
}

#[test]
fn an_external_participant_gets_its_decision_after_each_kind_of_restore() {
    for role in ["coordinator", "participant", "both"] {
        for keys in ["retention = true", "counted = true", "order_returns = true", "returns = true"] {
            let bounds = "external = true; deadlines = false; hold_timer = false; recover = true";
            assert_holds(&check(&scenario("reservation", &format!("{keys}; {bounds}; restore = '{role}'"))));
        }
    }
}

#[test]
fn a_refund_that_is_sent_again_after_the_coordinators_recovery_is_made_once() {
    for counted in [true, false] {
        let keys = "stock = [3]; quantity = 2; changes = 2; deadlines = false; hold_timer = false; recover = true";
        assert_holds(&check(&scenario(
            "reservation",
            &format!("{keys}; counted = {counted}; restore = 'coordinator'"),
        )));
    }
}

#[test]
fn without_marks_either_role_breaks_its_word_and_an_operator_can_still_end_the_order() {
    for role in ROLES {
        let report = check(&scenario("reservation", &format!("stock = [1]; restore = '{role}'; flaw = 'no-marks'")));
        assert!(violated(&report).contains(&"atomic"), "{role}");
        let promised = ["exclusive", "conserved", "settles"];
        assert!(report.exhausted && !violated(&report).iter().any(|name| promised.contains(name)), "{role}");
    }
}

#[test]
fn pruning_before_a_restore_changes_no_verdict() {
    for (role, recover) in ROLES.into_iter().flat_map(|role| [(role, true), (role, false)]) {
        let recovered = scenario("reservation", &format!("stock = [1]; restore = '{role}'; recover = {recover}"));
        assert_holds(&check(&recovered.with_reductions(Reductions { dead_messages: false, ..Reductions::ALL })));
    }
}

#[test]
fn a_restore_names_a_role_of_its_protocol_and_recovery_needs_one() {
    let error = |keys| Scenario::parse("mine", &format!("protocol = 'reservation'\n{keys}")).unwrap_err().to_string();
    assert!(error("restore = 'owner'").contains("coordinator"));
    assert!(error("recover = true").contains("there is no `restore`"));
    assert!(error("restore = 'both'\nrecover = false").contains("only with recovery"));
    assert!(error("stock = [1]\nexternal = true").contains("needs another participant"));
    assert!(error("restore = 'coordinator'\nexternal = true").contains("sends no marks"));
}
