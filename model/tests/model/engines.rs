//! stateright's checker and the simulation, beside Lockstep's own search.

use std::num::NonZeroUsize;
use std::time::Duration;

use inlockstep_model::{Cut, Engine, Finding, Kind, Limits, Progress, Reductions, Report, Scenario, Verdict};

use crate::{builtin, check, scenario};

const ENDLESS: &str = "orders = 6; stock = [3, 3, 3]; crashes = 3";

fn check_with(scenario: &Scenario, engine: Engine, set: impl FnOnce(&mut Limits)) -> Report {
    let mut limits = Limits::default();
    set(&mut limits);
    scenario.check_with(engine, &limits, &Progress::default())
}

/// The time limit is only there to end a test that has failed.
fn simulate_until_violated(scenario: &Scenario, seed: u64, threads: usize) -> Report {
    check_with(scenario, Engine::Simulation { seed }, |limits| {
        limits.max_time = Some(Duration::from_secs(300));
        limits.threads = NonZeroUsize::new(threads).unwrap();
    })
}

#[track_caller]
fn assert_is_a_real_run(scenario: &Scenario, report: &Report) {
    let counterexample = report.counterexample.as_ref().unwrap();
    let frames = scenario.viewer().trace(&counterexample.path).unwrap().frames;
    let mut breaking = frames.iter().map(|frame| {
        frame.properties.iter().any(|property| property.name == counterexample.property && !property.holds)
    });
    assert_eq!(breaking.position(|breaks| breaks), Some(frames.len() - 1), "{}", scenario.name());
}

#[test]
fn both_engines_give_every_quick_scenario_the_same_safety_verdicts() {
    for scenario in Scenario::builtins().into_iter().filter(|scenario| !scenario.is_deep()) {
        let (name, ours, theirs) =
            (scenario.name(), check(&scenario), check_with(&scenario, Engine::Stateright, |_| ()));
        let mut compared = 0;
        for (our, their) in ours.properties.iter().zip(&theirs.properties) {
            let result = |found: &inlockstep_model::PropertyReport| (found.result, found.path.as_ref().map(Vec::len));
            // A search that stops at the expected violation says nothing certain of the other properties.
            let is_decided = (ours.exhausted && theirs.exhausted) || scenario.expect() == Some(our.claim.name);
            if our.claim.kind == Kind::Liveness {
                assert_eq!(their.result, Finding::Unknown, "{name}");
            } else if is_decided {
                assert_eq!(result(their), result(our), "{name}: {}", our.claim.name);
                compared += 1;
            }
        }
        assert!(compared > 0, "{name}");
        match (&ours.counterexample, theirs.verdict) {
            (None, verdict) => assert_eq!((verdict, theirs.ok), (Verdict::Holds, true), "{name}"),
            (Some(_), Verdict::Violated) => assert_is_a_real_run(&scenario, &theirs),
            (Some(found), verdict) => {
                assert_eq!(
                    (verdict, theirs.ok, found.doomed_after.is_some()),
                    (Verdict::Incomplete, false, true),
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn without_symmetry_to_use_both_engines_count_the_same_and_find_the_same_witnesses() {
    let scenario = builtin("reservation-manual").with_reductions(Reductions { eager_sends: false, ..Reductions::ALL });
    let summary = |report: Report| {
        (
            report.states,
            report.transitions,
            report.witnesses.into_iter().map(|witness| witness.path).collect::<Vec<_>>(),
        )
    };
    assert_eq!(summary(check_with(&scenario, Engine::Stateright, |_| ())), summary(check(&scenario)));
}

#[test]
fn staterights_search_is_incomplete_one_state_short_of_all() {
    let scenario = builtin("reservation-manual").with_reductions(Reductions { eager_sends: false, ..Reductions::ALL });
    let states = check(&scenario).states;
    let within = |states| {
        let report =
            check_with(&scenario, Engine::Stateright, |limits| limits.max_states = NonZeroUsize::new(states).unwrap());
        (report.verdict, report.cut)
    };
    assert_eq!(within(states), (Verdict::Holds, None));
    assert_eq!(within(states - 1), (Verdict::Incomplete, Some(Cut::MaxStates)));
}

/// The limit on memory is for a whole process, so the tests of `lockstep check` have it.
#[test]
fn every_engine_stops_when_it_is_told_to_and_then_claims_nothing() {
    let (scenario, interrupted) = (scenario("reservation", ENDLESS), Progress::default());
    interrupted.interrupt();
    for engine in [Engine::Lockstep, Engine::Stateright, Engine::Simulation { seed: 1 }] {
        for (report, cut) in [
            (
                check_with(&scenario, engine, |limits| limits.max_time = Some(Duration::from_millis(50))),
                Cut::MaxSeconds,
            ),
            (scenario.check_with(engine, &Limits::default(), &interrupted), Cut::Interrupted),
        ] {
            assert_eq!((report.verdict, report.ok, report.cut), (Verdict::Incomplete, false, Some(cut)), "{engine:?}");
            assert!(report.properties.iter().all(|property| property.result == Finding::Unknown));
        }
    }
}

#[test]
fn a_simulation_finds_flaws_of_each_kind() {
    let flaws =
        ["no-version-check", "blind-write", "not-durable", "decision-not-stored", "anonymous-holds", "reserve-at-once"];
    for scenario in flaws.map(builtin) {
        let report = simulate_until_violated(&scenario, 1, 2);
        assert!(report.ok, "{}", scenario.name());
        assert_is_a_real_run(&scenario, &report);
    }
}

#[test]
fn a_seed_repeats_its_short_counterexample_at_large_bounds_on_any_number_of_threads() {
    let scenario = scenario("reservation", "orders = 6; stock = [4, 4, 4]; crashes = 2; flaw = 'timer-releases'");
    let [one, three, other] = [(7, 1), (7, 3), (8, 3)].map(|(seed, threads)| {
        let report = simulate_until_violated(&scenario, seed, threads);
        assert_is_a_real_run(&scenario, &report);
        let found = report.counterexample.unwrap();
        assert!(found.steps.len() <= 20, "{found}");
        (found.path, report.states)
    });
    assert_eq!(one, three);
    assert_ne!(one, other);
}

#[test]
fn a_simulation_never_says_that_a_scenario_holds() {
    let for_a_moment = |limits: &mut Limits| limits.max_time = Some(Duration::from_millis(200));
    let report = check_with(&scenario("reservation", "stock = [0]"), Engine::Simulation { seed: 1 }, for_a_moment);
    assert_eq!((report.verdict, report.exhausted), (Verdict::Incomplete, false));
}
