//! The reductions are argued and not proved, so each is compared with the model that lacks it.

use inlockstep_model::{Finding, Reductions, Report, Scenario};

use crate::{check, scenario};

type Switch = fn(&mut Reductions) -> &mut bool;

const SWITCHES: [(&str, Switch); 9] = [
    ("symmetry", |on| &mut on.symmetry),
    ("dead_messages", |on| &mut on.dead_messages),
    ("whole_turns", |on| &mut on.whole_turns),
    ("bulk_loss", |on| &mut on.bulk_loss),
    ("quick_restarts", |on| &mut on.quick_restarts),
    ("joined_publish", |on| &mut on.joined_publish),
    ("unordered_entries", |on| &mut on.unordered_entries),
    ("standing_deliveries", |on| &mut on.standing_deliveries),
    ("eager_sends", |on| &mut on.eager_sends),
];

/// Sound scenarios, both limits and every flaw, at the smallest bounds that leave room for them.
fn smallest() -> Vec<Scenario> {
    let replication = [
        "versions = 1; crashes = 1",
        "versions = 1; instances = 2",
        "gap = 'redeliver'; max_pending = 1",
        "versions = 1; broker_loss = true",
        "versions = 1; broker_loss = true; repair = true",
        "versions = 1; flaw = 'no-version-check'",
        "versions = 1; flaw = 'blind-write'; instances = 2; expect = 'in-order-once'",
        "versions = 1; flaw = 'publish-before-commit'",
        "versions = 1; flaw = 'no-outbox'; crashes = 1",
        "versions = 1; flaw = 'ack-before-commit'; crashes = 1",
        "versions = 1; flaw = 'duplicate-never-acked'",
        "versions = 1; flaw = 'deliver-new'",
        "versions = 1; flaw = 'max-deliver'",
        "versions = 1; flaw = 'not-durable'; crashes = 1",
        "versions = 1; flaw = 'no-queue-group'; instances = 2; expect = 'only-missed'",
    ];
    let quiet = "hold_timer = false; deadlines = false";
    let reservation = [
        "stock = [1]; crashes = 1".into(),
        format!("stock = [1]; instances = 2; {quiet}"),
        format!("stock = [1]; orders = 2; {quiet}"),
        format!("stock = [1]; manual = true; returns = true; {quiet}"),
        "stock = [1]; flaw = 'timer-releases'".into(),
        "stock = [1]; flaw = 'decision-not-stored'; crashes = 1; hold_timer = false".into(),
        format!("stock = [2]; orders = 2; flaw = 'anonymous-holds'; expect = 'exclusive'; {quiet}"),
        format!("stock = [2]; flaw = 'retry-takes-another'; {quiet}"),
        "stock = [1]; flaw = 'no-abort'; hold_timer = false".into(),
        "stock = [1]; flaw = 'no-tombstone'; hold_timer = false".into(),
    ];
    let replication = replication.iter().map(|keys| scenario("replication", keys));
    replication.chain(reservation.iter().map(|keys| scenario("reservation", keys))).collect()
}

/// Every property's result. A search for an expected violation ends there, and has only that.
fn verdicts(report: &Report) -> Vec<(&'static str, Finding)> {
    assert!(report.exhausted || report.expect.is_some(), "{} is too large to compare", report.scenario);
    let compared = report.properties.iter().filter(|p| report.expect.is_none_or(|name| name == p.claim.name));
    compared.map(|property| (property.claim.name, property.result)).collect()
}

#[test]
fn the_unreduced_model_gives_the_same_verdicts() {
    for scenario in smallest() {
        let (reduced, literal) = (check(&scenario), check(&scenario.with_reductions(Reductions::NONE)));
        assert_eq!((verdicts(&literal), literal.ok), (verdicts(&reduced), reduced.ok), "{}", reduced.scenario);
        assert!(literal.states > reduced.states, "{}", reduced.scenario);
    }
}

#[test]
fn each_reduction_saves_states_and_changes_no_verdict() {
    let mut scenarios = smallest();
    scenarios.extend([scenario("replication", "crashes = 1"), scenario("reservation", "")]);
    let reduced: Vec<_> = scenarios.iter().map(check).collect();
    for (name, switch) in SWITCHES {
        let (mut reductions, mut saves) = (Reductions::ALL, false);
        *switch(&mut reductions) = false;
        for (scenario, reduced) in scenarios.iter().zip(&reduced) {
            let without = check(&scenario.clone().with_reductions(reductions));
            assert_eq!(
                (verdicts(&without), without.ok),
                (verdicts(reduced), reduced.ok),
                "{name}: {}",
                reduced.scenario
            );
            saves |= without.exhausted && without.states > reduced.states;
        }
        assert!(saves, "{name} is no reduction");
    }
}

/// Two interchangeable things make orbits of one or two states. A key that merged any others would give fewer than half.
#[test]
fn symmetry_of_two_at_most_halves_the_states() {
    for (protocol, keys) in [
        ("replication", "instances = 2; crashes = 1"),
        ("reservation", "stock = [1]; instances = 2; crashes = 1"),
        ("reservation", "orders = 2; stock = [2, 1]; deadlines = false"),
        ("reservation", "orders = 2; stock = [1]; returns = true; restocks = true; manual = true"),
    ] {
        let scenario = scenario(protocol, keys);
        let orbits = check(&scenario).states;
        let states = check(&scenario.with_reductions(Reductions { symmetry: false, ..Reductions::ALL })).states;
        assert!(orbits < states && states < 2 * orbits, "{keys}: {states} states in {orbits} orbits");
    }
}

#[test]
fn symmetry_and_dead_messages_change_no_verdict_of_two_competing_orders() {
    for flaw in ["", "flaw = 'reserve-at-once'"] {
        let scenario = scenario("reservation", &format!("orders = 2; deadlines = false; hold_timer = false; {flaw}"));
        let plain = Reductions { symmetry: false, dead_messages: false, ..Reductions::ALL };
        let reduced = verdicts(&check(&scenario));
        assert_eq!(reduced.contains(&("sells-out", Finding::Holds)), flaw.is_empty());
        assert_eq!(verdicts(&check(&scenario.with_reductions(plain))), reduced);
    }
}
