//! Replication where a key has a second history: a restore, a second database, or a wiped one's stream.

use inlockstep_model::{Reductions, Scenario};

use crate::{assert_holds, check, scenario, violated};

const CAUSES: [&str; 7] = [
    "old_stream = true",
    "second_database = true",
    "restore = 'owner'; recover = true",
    "restore = 'owner'",
    "restore = 'both'",
    "restore = 'replica'; recover = true",
    "restore = 'replica'",
];

#[test]
fn each_cause_holds_beside_each_other_key() {
    let others =
        ["instances = 2", "crashes = 1", "gap = 'redeliver'", "broker_loss = true", "poison = true", "pages = true"];
    for (cause, other) in CAUSES.into_iter().flat_map(|cause| others.map(|other| (cause, other))) {
        assert_holds(&check(&scenario("replication", &format!("versions = 1; {cause}; {other}"))));
    }
}

#[test]
fn an_owner_is_recovered_from_whichever_replica_has_most() {
    assert_holds(&check(&scenario("replication", "versions = 1; replicas = 2; restore = 'owner'; recover = true")));
}

#[test]
fn a_fence_and_two_restores_hold_beside_retention_and_a_second_key_or_replica() {
    for role in ["owner", "both"] {
        for keys in [
            "retention = true; max_pending = 1",
            "versions = 1; keys = 2; max_pending = 1",
            "versions = 1; replicas = 2",
        ] {
            assert_holds(&check(&scenario("replication", &format!("restore = '{role}'; {keys}"))));
        }
    }
}

#[test]
fn replacement_and_a_followed_stream_hold_beside_each_other_key() {
    for cause in ["restore = 'owner'; replace = true", "follows = true"] {
        for other in ["instances = 2", "crashes = 1", "gap = 'redeliver'", "keys = 2", "deletes = true"] {
            assert_holds(&check(&scenario("replication", &format!("versions = 1; {cause}; {other}"))));
        }
    }
}

#[test]
fn without_identity_a_stray_purges_and_a_wiped_database_is_served_for_good() {
    let broken =
        |keys| violated(&check(&scenario("replication", &format!("versions = 1; flaw = 'any-database'; {keys}"))));
    assert!(broken("second_database = true").contains(&"keeps-stream"));
    assert!(broken("old_stream = true").contains(&"converges"));
}

#[test]
fn pruning_changes_no_verdict() {
    for cause in CAUSES {
        let scenario = scenario("replication", &format!("versions = 1; {cause}"));
        assert_holds(&check(&scenario.with_reductions(Reductions { dead_messages: false, ..Reductions::ALL })));
    }
}

#[test]
fn a_scenario_has_one_cause_and_a_role_of_its_protocol() {
    let error = |keys| Scenario::parse("mine", &format!("protocol = 'replication'\n{keys}")).unwrap_err().to_string();
    assert!(error("restore = 'coordinator'").contains(r#"must be "owner", "replica" or "both""#));
    assert!(error("replace = true").contains(r#"needs `restore = "owner"`"#));
    assert!(error("restore = 'owner'\nold_stream = true").contains("cannot be combined with `restore`"));
}
