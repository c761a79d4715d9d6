use inlockstep_protocol::replication::owner::{self, Condition, Owner};
use inlockstep_protocol::replication::repair::{Divergence, Standing, ask, judge};
use inlockstep_protocol::replication::replica::{Input, Letter, Outcome, Replica, State};
use inlockstep_protocol::replication::{Content, Head, Version};
use inlockstep_protocol::turn::Machine;
use proptest::prelude::*;

use crate::{id, seeded};

fn head(version: u64) -> Head {
    Head::of(Version(version), &Content::Value(id(version)))
}

#[test]
fn only_a_change_is_a_version_and_a_key_created_again_goes_on_counting() {
    use owner::Outcome::*;
    let mut state = owner::State::default();
    let at = |version| Condition::At(vec![Version(version)]);
    for (value, condition, outcome, version) in [
        (None, Condition::Any, Missing, None),
        (Some("10"), Condition::Present, PreconditionFailed, None),
        (Some("10"), Condition::Absent, Created, Some(1)),
        (Some("10"), Condition::Any, Unchanged, Some(1)),
        (Some("50"), Condition::Absent, PreconditionFailed, Some(1)),
        (Some("50"), at(2), PreconditionFailed, Some(1)),
        (Some("50"), at(1), Updated, Some(2)),
        (None, Condition::Present, Deleted, Some(3)),
        (None, Condition::Any, Missing, Some(3)),
        (Some("50"), at(3), PreconditionFailed, Some(3)),
        (Some("50"), Condition::Absent, Created, Some(4)),
    ] {
        let step = Owner.step(
            &mut state,
            &owner::Input::Write(owner::Write { key: id("k"), content: value.map(id).into(), condition }),
        );
        assert_eq!((step.outcome, state.version()), (outcome, version.map(Version)));
    }
    assert_eq!(state.outbox.len(), 4);
}

#[test]
fn a_dead_letter_is_stored_once_and_stops_repair_until_it_is_dropped() {
    let (replica, mut state, letter) = (Replica::default(), State::default(), Letter::Version(Version(1)));
    for (input, outcome, asks) in [
        (Input::Poison(letter), Outcome::DeadLetter, false),
        (Input::Poison(letter), Outcome::Duplicate, false),
        (Input::Drop(letter), Outcome::Dropped, true),
        (Input::Poison(letter), Outcome::DeadLetter, false),
        (Input::Event(head(1)), Outcome::Applied, true),
    ] {
        let step = replica.step(&mut state, &input);
        assert_eq!((step.outcome, step.ack, ask(&replica, &id("k"), &state).is_some()), (outcome, true, asks));
    }
}

#[test]
fn versions_may_start_from_zero_and_earlier_ones_are_poison() {
    let from_zero = Replica { first: Version(0), ..Replica::default() };
    assert_eq!(from_zero.step(&mut State::default(), &Input::Event(head(0))).outcome, Outcome::Applied);
    assert_eq!(Replica::default().step(&mut State::default(), &Input::Event(head(0))).outcome, Outcome::DeadLetter);
}

#[test]
fn the_owner_tells_a_replica_that_is_behind_from_one_that_contradicts_it() {
    let (two, same, other) = (Some(head(2)), Some(head(2)), Some(Head { version: Version(2), ..head(9) }));
    assert_eq!(judge(None, None, None), Standing::Level);
    assert_eq!(judge(two, Some(Version(2)), same), Standing::Level);
    assert_eq!(judge(None, Some(Version(3)), None), Standing::Behind(Version(1)));
    assert_eq!(judge(two, Some(Version(3)), same), Standing::Behind(Version(3)));
    assert_eq!(judge(two, Some(Version(1)), None), Standing::Diverged(Divergence::Ahead));
    assert_eq!(judge(two, None, None), Standing::Diverged(Divergence::Ahead));
    assert_eq!(judge(two, Some(Version(3)), other), Standing::Diverged(Divergence::Differs));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_order_of_repeated_events_applies_each_version_once(arrivals in Just((1..=30).chain(1..=30).collect::<Vec<u64>>()).prop_shuffle()) {
        let mut state = State::default();
        let applied: Vec<_> = arrivals.into_iter().flat_map(|n| Replica::default().step(&mut state, &Input::Event(head(n))).messages).collect();
        prop_assert_eq!(applied, (1..=30).map(head).collect::<Vec<_>>());
        prop_assert!(state.parked.is_empty());
    }
}
