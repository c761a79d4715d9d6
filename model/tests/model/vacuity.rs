//! A verdict is vacuous where the scenario's flaw or variant never acts.

use inlockstep_model::{Engine, Limits, Progress, Scenario, Variant};
use inlockstep_protocol::reservation::coordinator;
use inlockstep_protocol::reservation::participant::{Outcome, Signal};
use inlockstep_protocol::turn::{Machine, Step};

use crate::{builtin, check, scenario};

#[test]
fn a_flaw_that_holds_is_vacuous_only_if_it_never_acts() {
    for (flaw, keys, is_vacuous) in [
        ("timer-releases", "hold_timer = false", true),
        ("blind-write", "instances = 1", true),
        ("not-durable", "crashes = 0", true),
        ("no-queue-group", "instances = 1", true),
        ("anonymous-holds", "orders = 1", true),
        ("retry-takes-another", "stock = [1, 1]", true),
        ("no-abort", "deadlines = false", true),
        ("no-tombstone", "deadlines = false", true),
        ("no-abort", "hold_timer = true", false),
        ("no-outbox", "crashes = 0", false),
        ("ack-before-commit", "crashes = 0", false),
        ("deliver-new", "repair = true", false),
        ("max-deliver", "repair = true; versions = 1", false),
    ] {
        let scenario = scenario(builtin(flaw).protocol(), &format!("{keys}; flaw = '{flaw}'"));
        for engine in [Engine::Lockstep, Engine::Stateright] {
            let report = scenario.check_with(engine, &Limits::default(), &Progress::default());
            assert_eq!((report.exhausted, report.vacuous), (true, is_vacuous), "{flaw}, {keys}, {engine:?}");
        }
    }
}

#[test]
fn no_builtin_flaw_is_vacuous_and_no_sound_scenario() {
    let flawed = Scenario::builtins().into_iter().filter(|scenario| scenario.variant().is_some());
    for scenario in flawed.chain([scenario("reservation", "")]) {
        assert!(!check(&scenario).vacuous, "{}", scenario.name());
    }
}

#[test]
fn a_search_that_is_cut_short_does_not_know() {
    let mut limits = Limits::default();
    limits.max_states = 2.try_into().unwrap();
    assert!(!builtin("timer-releases").check(&limits, &Progress::default()).vacuous);
}

/// The model leaves out what has no effect, so no step shows these variants at work.
#[test]
fn a_variant_that_only_ignores_an_input_has_acted() {
    let deaf = Variant::new("ignores-rulings", "").participant(|sound, state, input| match input.signal {
        Signal::Ruling(_) => Step::unchanged(Outcome::Duplicate),
        _ => sound.step(state, input),
    });
    let closed =
        Variant::new("ignores-orders", "").coordinator(|_, _, _| Step::unchanged(coordinator::Outcome::Duplicate));
    let same = Variant::new("same", "").participant(|sound, state, input| sound.step(state, input));
    let is_vacuous = |variant| check(&scenario("reservation", "").with_variant(variant)).vacuous;
    assert_eq!([deaf, closed, same].map(is_vacuous), [false, false, true]);
}

#[test]
fn another_limit_on_pending_events_acts_once_it_is_reached() {
    let is_vacuous = |limit| {
        let variant =
            Variant::new("limited", "").subscription(move |subscription| subscription.max_pending = Some(limit));
        check(&scenario("replication", "").with_variant(variant)).vacuous
    };
    assert_eq!([1, 100].map(is_vacuous), [false, true]);
}
