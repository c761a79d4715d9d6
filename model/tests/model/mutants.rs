//! The only tests of `make mutants`: the smallest scenarios that between them reach every rule.

use std::num::NonZeroUsize;
use std::sync::LazyLock;

use inlockstep_model::{Limits, Progress, Report};

use crate::{assert_holds, counts, scenario};

const SCENARIOS: [(&str, &str); 12] = [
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
];

static REPORTS: LazyLock<Vec<Report>> = LazyLock::new(|| {
    // A mutant may make the state space endless.
    let mut limits = Limits::default();
    limits.max_states = NonZeroUsize::new(20_000).unwrap();
    limits.threads = NonZeroUsize::MIN;
    let mut reports = Vec::<Report>::new();
    for (protocol, keys) in SCENARIOS {
        if reports.iter().all(|report| report.ok) {
            reports.push(scenario(protocol, keys).check(&limits, &Progress::default()));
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
