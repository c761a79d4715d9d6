//! The only tests of `make mutants`: the smallest scenarios that between them reach every rule.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use inlockstep_model::{Limits, Progress, Report, Scenario};

use crate::hook::never_resends;
use crate::{assert_holds, counts, scenario, violated};

const SCENARIOS: [(&str, &str); 16] = [
    ("replication", "instances = 2; crashes = 1"),
    ("replication", "gap = 'redeliver'; max_pending = 1; repair = true"),
    ("replication", "versions = 3; deletes = true; strays = true"),
    ("replication", "versions = 1; repair = true; broker_loss = true"),
    ("replication", "versions = 1; poison = true; repair = true"),
    ("replication", "poison = true"),
    ("reservation", "manual = true; returns = true; crashes = 1"),
    ("reservation", "stock = [1]; instances = 2"),
    ("reservation", "hold_timer = false; deadlines = false; strays = true"),
    ("reservation", "orders = 2; stock = [2, 1]; deadlines = false; hold_timer = false"),
    ("reservation", "orders = 2; stock = [1]; returns = true; restocks = true; deadlines = false"),
    ("reservation", "orders = 2; stock = [2]; named = true; strays = true"),
    ("reservation", "stock = [2]; quantity = 2; bad_answers = true; second_database = true"),
    ("reservation", "stock = [1]; manual = true; restore = 'coordinator'; recover = true"),
    ("reservation", "stock = [1, 0]; hold_timer = false; restore = 'coordinator'; recover = true"),
    ("reservation", "stock = [1]; manual = true; restore = 'participant'; recover = true"),
];

/// A mutant may make the state space endless.
fn check(scenario: &Scenario) -> Report {
    let mut limits = Limits::default();
    limits.max_states = NonZeroUsize::new(20_000).unwrap();
    limits.threads = NonZeroUsize::MIN;
    scenario.check(&limits, &Progress::default())
}

static REPORTS: LazyLock<Vec<Report>> = LazyLock::new(|| {
    let mut reports = Vec::<Report>::new();
    for (protocol, keys) in SCENARIOS {
        if reports.iter().all(|report| report.ok) {
            reports.push(check(&scenario(protocol, keys)));
        }
    }
    reports
});

#[test]
fn every_property_holds_and_every_witness_is_reached() {
    REPORTS.iter().for_each(assert_holds);
}

#[test]
fn the_counts_are_as_pinned() {
    insta::assert_snapshot!(counts(&*REPORTS));
}

/// `settles` itself calls the protocol, to ask whether an order has ended. With no stock, only that can break it.
#[test]
fn an_order_that_never_ends_is_still_noticed() {
    let report = check(&scenario("reservation", "stock = [0]").with_variant(never_resends()));
    assert_eq!(violated(&report), ["settles"]);
}
