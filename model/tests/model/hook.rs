//! Users' own rules and properties. Between these and the flaws, every property is seen to fail.

use inlockstep_model::{Limits, Outcome, Progress, Stage, Variant, Verdict};
use inlockstep_protocol::replication::owner::{self, Condition};
use inlockstep_protocol::reservation::{Grant, Hold, HoldStage, Phase, coordinator, participant};
use inlockstep_protocol::turn::{Machine, Step, Timer};

use crate::{assert_holds, check, scenario, violated};

pub(crate) fn never_resends() -> Variant {
    Variant::new("never-resends", "the timer sends nothing").coordinator(|sound, state, input| {
        let mut step = sound.step(state, input);
        if step.outcome == coordinator::Outcome::Resent {
            step.messages.clear();
        }
        step
    })
}

#[test]
fn a_coordinator_that_never_resends_does_not_settle() {
    let report = check(&scenario("reservation", "hold_timer = false").with_variant(never_resends()));
    assert_eq!(violated(&report), ["settles"]);
    insta::assert_snapshot!(report.counterexample.unwrap());
}

#[test]
#[should_panic = "`never-resends` changes a part that replication does not have"]
fn a_rule_of_the_other_protocol_is_refused() {
    let _ = scenario("replication", "").with_variant(never_resends());
}

#[test]
fn a_variant_that_is_safe_because_it_commits_nothing_is_not_as_expected() {
    let refuses = Variant::new("refuses", "").coordinator(|sound, state, input| match input.signal {
        coordinator::Signal::Confirm => {
            sound.step(state, &coordinator::Input { signal: coordinator::Signal::Cancel, ..input.clone() })
        }
        _ => sound.step(state, input),
    });
    let report = check(&scenario("reservation", "manual = true").with_variant(refuses));
    assert_eq!((report.verdict, report.ok), (Verdict::Holds, false));
}

#[test]
fn a_timer_that_is_never_armed_never_fires() {
    let unarmed =
        Variant::new("unarmed", "").coordinator(|sound, state, input| sound.step(state, input).timer(Timer::Keep));
    assert_eq!(violated(&check(&scenario("reservation", "").with_variant(unarmed))), ["settles"]);
}

#[test]
fn a_variant_that_changes_nothing_has_the_sound_protocols_states() {
    let same = Variant::new("same", "").participant(|sound, state, input| sound.step(state, input));
    let sound = scenario("reservation", "crashes = 1");
    let report = check(&sound.clone().with_variant(same));
    assert_holds(&report);
    assert_eq!(report.states, check(&sound).states);
}

#[test]
fn a_vote_that_leaves_before_its_hold_is_stored_is_not_atomic() {
    let early = Variant::new("early-vote", "").stages(|outcome| match outcome {
        Outcome::Participant(participant::Outcome::Held) => [Stage::Send, Stage::Commit, Stage::Acknowledge],
        _ => Stage::SOUND,
    });
    let scenario = scenario("reservation", "orders = 2; stock = [1]; crashes = 1").with_variant(early);
    assert!(violated(&check(&scenario)).contains(&"atomic"));
}

#[test]
fn a_replica_that_stores_another_value_is_not_faithful() {
    let garbles = Variant::new("garbles", "").replica(|sound, state, input| {
        let mut step = sound.step(state, input);
        state.latest.iter_mut().chain(&mut step.messages).for_each(|head| head.fingerprint.0 = 0);
        step
    });
    assert_eq!(violated(&check(&scenario("replication", "").with_variant(garbles))), ["faithful"]);
}

#[test]
fn a_pool_that_miscounts_is_not_conserved() {
    let miscounts = Variant::new("miscounts", "").participant(|sound, state, input| {
        let step = sound.step(state, input);
        if step.outcome == participant::Outcome::Assigned {
            state.stock.pools.values_mut().for_each(|pool| pool.retired += 1);
        }
        step
    });
    assert_eq!(violated(&check(&scenario("reservation", "").with_variant(miscounts))), ["conserved"]);
}

#[test]
fn an_owner_that_ignores_conditions_does_not_ignore_strays() {
    let careless = Variant::new("careless", "").owner(|sound, state, input| match input.clone() {
        owner::Input::Write(write) => {
            sound.step(state, &owner::Input::Write(owner::Write { condition: Condition::Any, ..write }))
        }
        other => sound.step(state, &other),
    });
    assert_eq!(violated(&check(&scenario("replication", "strays = true").with_variant(careless))), ["ignores-strays"]);
}

#[test]
fn a_property_may_tell_one_order_from_another() {
    let scenario = scenario("reservation", "orders = 2; stock = [1]; deadlines = false");
    let report = check(&scenario.with_property("first-wins", "order 2 never commits", |stores| {
        match stores.orders.get("2").map(|order| order.phase()) {
            Some(Phase::Committed) => Err("order 2 is committed".into()),
            _ => Ok(()),
        }
    }));
    assert_eq!(violated(&report), ["first-wins"]);
    let counterexample = report.counterexample.unwrap();
    assert_eq!((counterexample.steps.len(), counterexample.facts), (5, vec!["order 2 is committed".into()]));
}

#[test]
fn a_rule_whose_row_grows_without_end_is_searched_up_to_the_limit() {
    let hoards = Variant::new("hoards", "").participant(|sound, state, input| {
        let step = sound.step(state, input);
        if let Some(Hold { stage: HoldStage::Held(grants), .. }) = &mut state.hold
            && let [Grant::Units { returned, .. }] = &mut grants[..]
        {
            returned.push("x".parse().unwrap());
        }
        Step { changed: true, ..step }
    });
    let mut limits = Limits::default();
    limits.max_states = 1000.try_into().unwrap();
    let report = scenario("reservation", "").with_variant(hoards).check(&limits, &Progress::default());
    assert_eq!((report.verdict, report.states), (Verdict::Incomplete, 1000));
}
