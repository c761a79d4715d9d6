//! The search: complete, honest about being cut, shortest, and the same on any number of threads.

use std::num::NonZeroUsize;
use std::time::Duration;

use inlockstep_model::{Cut, Finding, Limits, Progress, Reductions, Report, Scenario, Verdict};

use crate::{builtin, check, scenario, violated};

const NO_SYMMETRY: Reductions = Reductions { symmetry: false, ..Reductions::ALL };

fn limited(scenario: &Scenario, set: impl FnOnce(&mut Limits)) -> Report {
    let mut limits = Limits::default();
    set(&mut limits);
    scenario.check(&limits, &Progress::default())
}

fn with_max_states(scenario: &Scenario, states: usize) -> Report {
    limited(scenario, |limits| limits.max_states = NonZeroUsize::new(states).unwrap())
}

#[test]
fn staterights_own_checker_finds_the_same_states_and_violations() {
    for (protocol, keys) in [
        ("replication", "instances = 2; repair = true"),
        ("replication", "flaw = 'no-version-check'"),
        ("reservation", "orders = 2; stock = [1]; crashes = 1"),
        ("reservation", "flaw = 'timer-releases'"),
    ] {
        let scenario = scenario(protocol, keys).with_reductions(Reductions { eager_sends: false, ..NO_SYMMETRY });
        let report = check(&scenario);
        let safety = violated(&report).into_iter().filter(|name| !["converges", "settles"].contains(name)).collect();
        assert_eq!(scenario.viewer().check_with_stateright(), (report.states, safety), "{keys}");
    }
}

#[test]
fn results_are_the_same_on_any_number_of_threads() {
    let larger = [builtin("reservation-sells-out"), scenario("replication", "instances = 2; flaw = 'max-deliver'")];
    for scenario in Scenario::builtins().into_iter().filter(|scenario| scenario.expect().is_some()).chain(larger) {
        let [one, three, eight] = [1, 3, 8].map(|threads| {
            let mut report = limited(&scenario, |limits| limits.threads = NonZeroUsize::new(threads).unwrap());
            report.seconds = 0.0;
            serde_json::to_value(report).unwrap()
        });
        assert_eq!([&three, &eight], [&one; 2], "{}", scenario.name());
    }
}

/// Walks the plain graph, and asks the viewer about each state that is nearer than the counterexample's end.
#[test]
fn no_shorter_path_breaks_a_safety_property() {
    for name in ["no-version-check", "blind-write", "timer-releases", "not-durable", "decision-not-stored"] {
        let (viewer, counterexample) = (builtin(name).viewer(), check(&builtin(name)).counterexample.unwrap());
        let breaks = |path: &[usize]| {
            let last = viewer.trace(path).unwrap().frames.pop().unwrap();
            last.properties.iter().any(|property| property.name == counterexample.property && !property.holds)
        };
        let mut paths = vec![Vec::new()];
        for (state, successors) in viewer.graph(100_000).edges.into_iter().enumerate() {
            if paths[state].len() == counterexample.path.len() {
                break;
            }
            assert!(!breaks(&paths[state]), "{name}: {:?}", paths[state]);
            for (action, next) in successors.into_iter().enumerate() {
                paths.extend((next.to as usize == paths.len()).then(|| [&paths[state][..], &[action]].concat()));
            }
        }
        assert!(breaks(&counterexample.path), "{name}");
    }
}

#[test]
fn a_liveness_counterexample_ends_in_a_real_loop_or_a_real_dead_end() {
    let (mut loops, mut dead_ends) = (0, 0);
    let symmetric = scenario("reservation", "orders = 2; stock = [2]; hold_timer = false; flaw = 'no-tombstone'");
    for scenario in Scenario::builtins().into_iter().filter(|s| s.expect().is_some()).chain([symmetric]) {
        let (found, viewer) = (check(&scenario).counterexample.unwrap(), scenario.viewer());
        let Some(doomed_after) = found.doomed_after else { continue };
        let graph = viewer.graph(100_000).edges;
        let state_after =
            |steps: usize| found.path[..steps].iter().fold(0, |state, &action| graph[state][action].to as usize);
        assert!(found.faults.iter().all(|&step| step < doomed_after), "{}", scenario.name());
        if let Some(start) = found.loop_start {
            assert!(start < found.path.len());
            assert_eq!(state_after(start), state_after(found.path.len()), "{}", scenario.name());
            loops += 1;
        } else {
            assert!(viewer.choices(&found.path).unwrap().iter().all(|choice| choice.fault), "{}", scenario.name());
            dead_ends += 1;
        }
    }
    assert!(loops > 0 && dead_ends > 0);
}

#[test]
fn a_search_that_is_cut_short_is_incomplete() {
    let scenario = builtin("reservation-manual");
    let interrupted = Progress::default();
    interrupted.interrupt();
    for (report, cut) in [
        (with_max_states(&scenario, 100), Cut::MaxStates),
        (limited(&scenario, |limits| limits.max_time = Some(Duration::ZERO)), Cut::MaxSeconds),
        (scenario.check(&Limits::default(), &interrupted), Cut::Interrupted),
    ] {
        assert_eq!((report.verdict, report.ok, report.cut), (Verdict::Incomplete, false, Some(cut)));
        assert!(report.properties.iter().all(|property| property.result == Finding::Unknown));
    }
}

#[test]
fn one_state_short_of_all_is_incomplete() {
    let scenario = builtin("reservation-manual");
    let states = check(&scenario).states;
    assert_eq!(with_max_states(&scenario, states).verdict, Verdict::Holds);
    let short = with_max_states(&scenario, states - 1);
    assert_eq!((short.verdict, short.states), (Verdict::Incomplete, states - 1));
}

#[test]
fn a_violation_stands_even_if_the_search_is_then_cut_short() {
    let report = with_max_states(&scenario("reservation", "stock = [2, 2]; flaw = 'retry-takes-another'"), 100);
    assert_eq!((report.verdict, report.cut), (Verdict::Violated, Some(Cut::MaxStates)));
    assert!(report.properties.iter().all(|property| property.result != Finding::Holds));
}

#[test]
fn an_expected_violation_that_is_not_found_is_not_ok() {
    let holds = check(&scenario("reservation", "expect = 'atomic'"));
    assert_eq!((holds.verdict, holds.ok), (Verdict::Holds, false));
    let another = check(&scenario("reservation", "flaw = 'timer-releases'; expect = 'conserved'"));
    assert_eq!((another.verdict, another.ok), (Verdict::Violated, false));
}

#[test]
fn the_largest_bounds_can_be_searched_up_to_a_limit() {
    for (protocol, keys) in [
        ("replication", "keys = 32; versions = 100; instances = 8; crashes = 100; repair = true".into()),
        ("reservation", format!("orders = 32; stock = {:?}; instances = 8; crashes = 100", [100; 16])),
    ] {
        assert_eq!(with_max_states(&scenario(protocol, &keys), 50).verdict, Verdict::Incomplete);
    }
}
