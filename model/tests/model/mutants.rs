//! The only tests of `make mutants`: small scenarios that between them reach every rule. They pin no count.

use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;

use inlockstep_model::{Bounds, Finding, Limits, Progress, Reductions, Report, Scenario};

use crate::hook::never_resends;

const REPLICATION: &[&str] = &[
    "poison = true",
    "follows = true",
    "follows = true; skip_gaps = true",
    "gap = 'redeliver'",
    "gap = 'redeliver'; max_pending = 1; repair = true",
    "versions = 1; repair = true; broker_loss = true",
    "versions = 1; poison = true; repair = true",
    "versions = 1; old_stream = true",
    "versions = 1; second_database = true",
    "versions = 1; restore = 'replica'; recover = true",
    "versions = 1; restore = 'owner'; replace = true",
    "versions = 3; deletes = true; strays = true",
    "instances = 2; crashes = 1",
    "keys = 3; versions = 1; pages = true; max_pending = 1",
    "versions = 4; pages = true; max_pending = 1",
    "keys = 2; versions = 1; poison = true; pages = true; max_pending = 1",
    "restore = 'owner'; recover = true",
    "restore = 'owner'; replace = true",
    "restore = 'owner'; max_pending = 1",
    "versions = 3; retention = true; pages = true; max_pending = 1",
    "versions = 3; retention = true; poison = true",
    "versions = 1; retention = true; restore = 'owner'; recover = true; max_pending = 1",
];

/// The smallest come first, where they kill most mutants soonest.
const RESERVATION: &[&str] = &[
    "hold_timer = false; deadlines = false; strays = true",
    "stock = [0]; retention = true; deadlines = false; hold_timer = false",
    "order_returns = true; strays = true; deadlines = false; hold_timer = false",
    "stock = [1]; counted = true; bad_answers = true; refusals = true; hold_timer = false",
    "stock = [1]; manual = true; extends = true; hold_timer = false",
    "orders = 2; stock = [1]; counted = true; deadlines = false; hold_timer = false",
    "stock = [2]; quantity = 2; bad_answers = true; second_database = true",
    "stock = [1]; order_returns = true; deadlines = false; hold_timer = false; restore = 'participant'; recover = true",
    "stock = [1]; pools = 2; returns = true",
    "stock = [1]; manual = true; pending = true; valid_until = true; extends = true; hold_timer = false",
    "stock = [3]; quantity = 2; counted = true; restocks = true; returns = true; strays = true; deadlines = false",
    "stock = [1]; counted = true; pools = 2; returns = true; order_returns = true; hold_timer = false",
    "stock = [2]; changes = 1; retention = true; strays = true; deadlines = false; hold_timer = false",
    "stock = [2]; changes = 2; pending = true; deadlines = false; hold_timer = false",
    "stock = [2]; changes = 1; valid_until = true; hold_timer = false",
    "stock = [1]; counted = true; order_returns = true; deadlines = false; restore = 'participant'; recover = true",
    "stock = [1]; instances = 2",
    "shortcuts = true; hold_timer = false",
    "stock = [4]; quantity = 4; counted = true; deadlines = false; hold_timer = false",
    "manual = true; deadlines = false; hold_timer = false",
    "stock = [1]; application = 1; returns = true; deadlines = false; hold_timer = false",
    "stock = [2]; quantity = 2; counted = true; application = 1; order_returns = true; hold_timer = false",
    "stock = [1]; counted = true; changes = 1; deadlines = false; hold_timer = false",
    "stock = [1]; retention = true; counted = true; manual = true; returns = true; order_returns = true; strays = true",
    "stock = [1]; retention = true; order_returns = true; hold_timer = false; restore = 'participant'; recover = true",
    "stock = [1]; counted = true; order_returns = true; strays = true; deadlines = false; restore = 'coordinator'; recover = true",
    "power_cuts = 1; retention = true; order_returns = true; hold_timer = false; deadlines = false",
    "deadlines = false; hold_timer = false; strays = true; restore = 'coordinator'; recover = true",
    "orders = 2; stock = [1]; power_cuts = 1; hold_timer = false; deadlines = false",
    "stock = [1]; manual = true; restore = 'participant'; recover = true",
    "stock = [2]; changes = 2; deadlines = false; hold_timer = false; restore = 'participant'; recover = true",
    "deadlines = false; hold_timer = false; restore = 'coordinator'; recover = true; external = true",
    "orders = 2; stock = [2]; named = true; strays = true",
    "stock = [2]; quantity = 2; named = true; pools = 2; deadlines = false; hold_timer = false",
    "stock = [1]; manual = true; strays = true; restore = 'coordinator'; recover = true",
    "stock = [2, 2]; changes = 2; power_cuts = 1; deadlines = false; hold_timer = false",
    "stock = [1, 0]; hold_timer = false; strays = true; restore = 'coordinator'; recover = true",
    "stock = [2]; changes = 2; deadlines = false; hold_timer = false; restore = 'coordinator'; recover = true",
    "stock = [3]; quantity = 2; changes = 2; returns = true; retention = true; deadlines = false; hold_timer = false",
    "stock = [2, 1]; changes = 1; manual = true; deadlines = false; hold_timer = false",
    "orders = 2; stock = [2, 1]; deadlines = false; hold_timer = false",
    "stock = [2]; quantity = 2; returns = true; restocks = true; deadlines = false; hold_timer = false; restore = 'coordinator'; recover = true",
    "stock = [1]; counted = true; pools = 2; returns = true; deadlines = false; hold_timer = false; restore = 'coordinator'; recover = true",
    "manual = true; returns = true; crashes = 1",
    "stock = [1]; restore = 'coordinator'",
    "deadlines = false; hold_timer = false; restore = 'coordinator'",
    "stock = [3]; quantity = 2; counted = true; changes = 2; deadlines = false; hold_timer = false; restore = 'coordinator'; recover = true",
    "stock = [2, 2]; changes = 1; deadlines = false; hold_timer = false; restore = 'participant'; recover = true",
    "stock = [1]; retention = true; returns = true; strays = true; hold_timer = false; restore = 'coordinator'; recover = true",
    "orders = 2; stock = [1]; returns = true; restocks = true; deadlines = false",
    "order_returns = true; deadlines = false; hold_timer = false; restore = 'both'",
    "stock = [3]; quantity = 2; counted = true; changes = 2; returns = true; order_returns = true; deadlines = false",
    "orders = 2; stock = [1]; deadlines = false; hold_timer = false; restore = 'participant'",
    "orders = 2; stock = [1]; returns = true; deadlines = false; hold_timer = false; restore = 'participant'; recover = true",
];

fn scenario(protocol: &str, keys: &str) -> Scenario {
    crate::scenario(protocol, &format!("{keys}; contracts = true"))
}

/// A mutant may make the state space endless.
fn check(scenario: &Scenario) -> Report {
    let mut limits = Limits::default();
    limits.max_states = NonZeroUsize::new(50_000).unwrap();
    limits.threads = NonZeroUsize::MIN;
    // A changed order has too many futures to list, and finding that out takes longer than the search.
    let dead_messages = !matches!(scenario.bounds(), Bounds::Reservation(bounds) if bounds.changes > 0);
    let scenario = scenario.clone().with_reductions(Reductions { dead_messages, ..Reductions::ALL });
    scenario.check(&limits, &Progress::default())
}

/// Exactly the `broken` properties must be violated. `scripts/mutants.py` looks for the words of this assertion.
fn expect(scenario: &Scenario, report: &Report, broken: &[&str]) {
    let wrong = report.properties.iter().filter(|property| {
        property.result == if broken.contains(&property.claim.name) { Finding::Holds } else { Finding::Violated }
    });
    let unreached = report.witnesses.iter().filter(|witness| report.exhausted && !witness.reached);
    let unreached = unreached.filter(|_| scenario.variant().is_none()).map(|witness| witness.name);
    let objections: Vec<_> = wrong.map(|property| property.claim.name).chain(unreached).collect();
    let found = report.counterexample.as_ref().map(ToString::to_string).unwrap_or_default();
    assert!(objections.is_empty(), "the model objects to {}: {objections:?}\n{found}", report.scenario);
}

/// A crash or an endless search kills no mutant, so the other scenarios still get their turn.
fn expect_each(cases: impl IntoIterator<Item = (Scenario, &'static [&'static str])>) {
    let mut unfinished = Vec::new();
    for (scenario, broken) in cases {
        let report = std::panic::catch_unwind(AssertUnwindSafe(|| check(&scenario)));
        report.iter().for_each(|report| expect(&scenario, report, broken));
        unfinished.extend((!report.is_ok_and(|report| report.exhausted)).then(|| scenario.name().to_owned()));
    }
    assert!(unfinished.is_empty(), "these crash, or have too many states: {unfinished:?}");
}

#[test]
fn replication_keeps_its_properties_and_reaches_its_witnesses() {
    let others: [(_, &[_]); 2] = [
        (crate::scenario("replication", "capture = true; versions = 1; deletes = true; bypass = true"), &[]),
        (
            scenario("replication", "restore = 'owner'; pages = true; max_pending = 1; flaw = 'unfenced-owner'"),
            &["never-leads", "faithful", "converges"],
        ),
    ];
    expect_each(REPLICATION.iter().map(|keys| (scenario("replication", keys), &[][..])).chain(others));
}

#[test]
fn reservation_keeps_its_properties_and_reaches_its_witnesses() {
    let unfenced = |keys| scenario("reservation", &format!("{keys}; deadlines = false; flaw = 'no-marks'"));
    let others: [(_, &[_]); 3] = [
        // `settles` itself calls the protocol, to ask whether an order has ended. With no stock, only that can break it.
        (scenario("reservation", "stock = [0]").with_variant(never_resends()), &["settles"]),
        (unfenced("stock = [1]; restore = 'participant'"), &["atomic", "decided-once"]),
        // Without its timer, the hold that the backup brings back is never asked about.
        (
            unfenced("stock = [1]; order_returns = true; hold_timer = false; restore = 'participant'"),
            &["atomic", "decided-once", "settles"],
        ),
    ];
    expect_each(RESERVATION.iter().map(|keys| (scenario("reservation", keys), &[][..])).chain(others));
}
