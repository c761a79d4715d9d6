//! Any path can be narrated, not only the counterexamples.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_model::view::{ArrowKind, Event};
use inlockstep_model::{Reductions, Scenario};

use crate::{builtin, check};

/// A walk that is scattered enough, and the same in every run.
fn wander(scenario: &Scenario, seed: usize) -> Vec<usize> {
    let (viewer, mut path) = (scenario.viewer(), Vec::new());
    for step in 0..25 {
        let choices = viewer.choices(&path).unwrap();
        let sentences: BTreeSet<_> = choices.iter().map(|choice| &choice.sentence).collect();
        assert_eq!(sentences.len(), choices.len(), "two actions read the same: {choices:#?}");
        if choices.is_empty() {
            break;
        }
        path.push(((seed * 31 + step).pow(3) % 1009) % choices.len());
    }
    path
}

#[test]
fn every_step_of_a_walk_has_a_sentence_of_its_own_and_a_consistent_drawing() {
    let reduced = Scenario::builtins().into_iter().filter(|scenario| !scenario.is_deep());
    let literal = ["replication", "reservation"].map(|name| builtin(name).with_reductions(Reductions::NONE));
    for (seed, scenario) in reduced.chain(literal).enumerate() {
        let path = wander(&scenario, seed);
        let trace = scenario.viewer().trace(&path).unwrap();
        assert_eq!(trace.frames.len(), path.len() + 1);
        // The kind of each message's latest arrow.
        let mut latest = BTreeMap::new();
        for frame in &trace.frames {
            assert!(!frame.sentence.contains(['{', '_']) && !frame.sentence.contains("Some("), "{}", frame.sentence);
            assert_eq!(frame.tables.len(), trace.frames[0].tables.len());
            for event in &frame.events {
                let Event::Arrow(arrow) = event else { continue };
                assert!(arrow.from != arrow.to && arrow.from.max(arrow.to) < trace.lanes.len(), "{arrow:?}");
                let Some(message) = arrow.message else { continue };
                let may_follow = match latest.insert(message, arrow.kind) {
                    None => arrow.kind == ArrowKind::Send,
                    Some(ArrowKind::Send) => true,
                    Some(ArrowKind::Deliver) => matches!(arrow.kind, ArrowKind::Deliver | ArrowKind::Lose),
                    Some(_) => false,
                };
                assert!(may_follow, "{}: {arrow:?}", scenario.name());
            }
            let drawn = latest.iter().filter(|(_, kind)| **kind == ArrowKind::Send).map(|(message, _)| *message);
            let listed = frame.in_flight.iter().filter(|flight| !flight.delivered).map(|flight| flight.message);
            assert!(drawn.eq(listed), "{}: {frame:#?}", scenario.name());
        }
    }
}

#[test]
fn a_run_is_doomed_from_the_step_at_which_the_check_says_so() {
    let unlive =
        Scenario::builtins().into_iter().filter(|it| it.expect() == it.claims().last().map(|claim| claim.name));
    let mut compared = 0;
    for scenario in unlive {
        let found = check(&scenario).counterexample.unwrap();
        let expected: Vec<_> = (0..=found.path.len()).map(|taken| Some(taken) >= found.doomed_after).collect();
        assert_eq!(scenario.viewer().doomed(&found.path).unwrap(), expected, "{}", scenario.name());
        compared += 1;
    }
    assert!(compared >= 8);
}

#[test]
fn the_last_step_of_a_counterexample_is_a_choice_that_breaks_its_property() {
    let scenario = builtin("timer-releases");
    let mut path = check(&scenario).counterexample.unwrap().path;
    let last = path.pop().unwrap();
    assert_eq!(scenario.viewer().choices(&path).unwrap()[last].breaks, ["atomic"]);
}

#[test]
fn each_witness_has_a_path_that_ends_with_it() {
    let scenario = builtin("reservation-manual");
    let ending = |witness: &inlockstep_model::Witness| {
        let last = scenario.viewer().trace(witness.path.as_ref().unwrap()).unwrap().frames.pop().unwrap();
        format!("{}: {}\n", witness.name, last.sentence)
    };
    insta::assert_snapshot!(check(&scenario).witnesses.iter().map(ending).collect::<String>());
}

#[test]
fn a_path_that_leaves_the_model_is_refused() {
    let error = builtin("reservation").viewer().trace(&[0, 99]).unwrap_err();
    assert_eq!((error.step, error.index), (2, 99));
}

#[test]
fn a_captures_run_draws_each_step_and_shows_what_goes_wrong() {
    for (name, table, cell, fact) in [
        ("outbox-cursor", "tickets: cursor", "2", "the table has price 50 for CZQ, and the owner has price 10"),
        (
            "snapshot-overwrites",
            "tickets: read, and not written yet",
            "the sweep's price 10 of CZQ",
            "goes back from price 50 to price 10",
        ),
    ] {
        let found = check(&builtin(name)).counterexample.unwrap();
        let frames = builtin(name).viewer().trace(&found.path).unwrap().frames;
        assert!(frames[1..].iter().all(|frame| matches!(frame.events[..], [Event::Arrow(_)])), "{name}");
        let mut tables = frames.iter().flat_map(|frame| &frame.tables);
        assert!(tables.any(|it| it.title == table && it.rows == [[cell]]), "{name}");
        assert!(found.facts[0].ends_with(fact), "{found}");
    }
}
