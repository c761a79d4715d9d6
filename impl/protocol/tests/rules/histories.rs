//! Identity, the chain and recovery, where they meet versions without a chain or an operator's mistake.

use inlockstep_protocol::identity::{self, Claim, Identity, Peer};
use inlockstep_protocol::replication::recovery::{Copy, plan, remembered, replacement};
use inlockstep_protocol::replication::repair::{Divergence, Standing, judge};
use inlockstep_protocol::replication::replica::Outcome::{self, Applied};
use inlockstep_protocol::replication::replica::{Input, Replica, State};
use inlockstep_protocol::replication::{Chain, Content, Event, Head, Record, Version};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{DatabaseId, Time};

use crate::id;

/// The versions of a key that has had these values.
fn history(values: &[u64]) -> Vec<Head> {
    let mut chain = Chain::default();
    let head = |(version, value)| {
        let bare = Head::of(Version(version), &Content::Value(id(value)));
        chain = chain.then(bare);
        Head { chain: Some(chain), ..bare }
    };
    (1..).zip(values).map(head).collect()
}

fn unchained(head: Head) -> Head {
    Head { chain: None, ..head }
}

fn receive(state: &mut State, head: Head) -> Outcome {
    Replica::default().step(state, &Input::Event(head)).outcome
}

fn claim(database: &str, since: Time, appointed: Option<Time>) -> Claim {
    Claim { v: V1, database: id(database), since, appointed, accepted: None }
}

#[test]
fn a_value_that_recurs_does_not_join_two_histories() {
    let (lost, new) = (history(&[10, 50, 100]), history(&[10, 51, 100, 7]));
    let mut state = State::default();
    lost.iter().for_each(|head| assert_eq!(receive(&mut state, *head), Applied));
    assert_eq!(receive(&mut state, new[3]), Outcome::Forked);
    assert_eq!(judge(state.latest, Some(Version(4)), Some(new[2])), Standing::Diverged(Divergence::Differs));
}

#[test]
fn a_replica_takes_up_the_chain_after_versions_that_had_none() {
    let (heads, other, mut state) = (history(&[1, 2, 3, 4]), history(&[9, 2, 3, 4]), State::default());
    for head in [heads[0], unchained(heads[1]), heads[2]] {
        assert_eq!(receive(&mut state, head), Applied);
    }
    assert_eq!([other[3], heads[3]].map(|head| receive(&mut state, head)), [Outcome::Forked, Applied]);
}

#[test]
fn an_event_keeps_its_format_and_cannot_be_erased_by_a_later_version() {
    let bare = Event::of(id("k"), Record { version: Version(2), content: Content::Value(id(50)) });
    let event = Event { chain: Some(Chain(7)), erased: Some(Version(1)), ..bare }.sent_by(&id("a"));
    let text = r#"{"v":1,"key":"k","version":2,"value":50,"chain":7,"database":"a","erased":1}"#;
    assert_eq!(serde_json::to_string(&event).unwrap(), text);
    assert_eq!(serde_json::from_str::<Event>(text).unwrap(), event);
    assert!(serde_json::from_str::<Event>(&text.replace(r#""erased":1"#, r#""erased":3"#)).is_err());
}

#[test]
fn recovery_gives_a_version_without_a_chain_the_one_that_follows() {
    let heads = history(&[1, 2]);
    let copy = Copy::new(Some(Version(2)), [heads[0], unchained(heads[1])]);
    assert_eq!(plan(&heads[..1], &[copy]).take, [(0, heads[1])]);
}

#[test]
fn recovery_joins_what_the_replicas_have_and_drops_what_lies_beyond_a_gap() {
    let heads = history(&[1, 2, 3, 4, 5]);
    let copies =
        [Copy::new(Some(Version(1)), [heads[0], heads[2], heads[4]]), Copy::new(Some(Version(2)), heads[..2].to_vec())];
    let plan = plan(&heads[..1], &copies);
    assert_eq!(plan.take, [(1, heads[1]), (0, heads[2])]);
    assert_eq!((plan.drop, plan.diverged.len()), (vec![(0, Version(5))], 0));
}

#[test]
fn recovery_takes_nothing_from_a_replica_that_the_owner_contradicts() {
    for keep in [unchained, |head| head] {
        let copy = Copy::new(Some(Version(3)), history(&[1, 2, 3]).into_iter().map(keep));
        let plan = plan(&history(&[1, 9]), &[copy]);
        assert_eq!((plan.take, Vec::from_iter(plan.diverged)), (vec![], vec![0]));
    }
}

#[test]
fn what_was_stored_before_databases_had_names_is_not_provisional() {
    let (a, b): (DatabaseId, DatabaseId) = (id("a"), id("b"));
    let mut peer = Peer::Unnamed;
    Identity.step(&mut peer, &identity::Input::Streamed(Some(a.clone())));
    assert_eq!(Identity.step(&mut peer, &identity::Input::Direct(Some(b.clone()))).outcome, identity::Outcome::Refused);
    assert!(Identity.step(&mut peer, &identity::Input::Direct(None)).outcome.admits());
    assert_eq!(remembered(&[Peer::Provisional(b), peer]), Some(&a));
}

#[test]
fn a_replacement_voids_only_a_copy_of_another_database_or_another_history() {
    let is_void = |mut peer: Peer, contradicts| {
        let input = replacement(&peer, &id("b"), contradicts);
        let outcome = Identity.step(&mut peer, &input).outcome;
        assert_eq!(peer, Peer::Pinned(id("b")));
        outcome == identity::Outcome::Replaced
    };
    assert!(is_void(Peer::Pinned(id("a")), false) && is_void(Peer::Pinned(id("b")), true));
    assert!(!is_void(Peer::Pinned(id("b")), false) && !is_void(Peer::Unnamed, false));
}

#[test]
fn the_database_in_longer_use_stays_unless_an_operator_has_appointed_another() {
    let (old, stray) = (claim("z", Time(1), None), claim("a", Time(2), None));
    let appointed = claim("n", Time(9), Some(Time(8)));
    assert!(stray.yields_to(&old) && !old.yields_to(&stray));
    assert!(old.yields_to(&appointed) && !appointed.yields_to(&old));
    assert!(!claim("z", Time(5), None).yields_to(&old));
}

#[test]
fn the_word_of_a_peer_outranks_all_else() {
    let (mut old, mut new) = (claim("a", Time(1), Some(Time(1))), claim("b", Time(2), None));
    assert!(new.is_preceded_by(&old) && old.is_preceded_by(&new));
    old.accepted = Some(false);
    assert!(old.yields_to(&new) && !new.is_preceded_by(&old));
    (old.accepted, new.accepted) = (None, Some(true));
    assert!(old.yields_to(&new) && !new.yields_to(&old));
}

#[test]
fn an_owner_that_jumps_takes_the_version_from_a_replica_that_has_its_chain() {
    let whole = history(&[1, 2])[1];
    let copy = |head: Head| Copy::new(Some(head.version), [head]);
    let (chained, bare) = (copy(whole), copy(unchained(whole)));
    assert_eq!(plan(&[], &[bare.clone(), chained.clone()]).take, [(1, whole)]);
    assert_eq!(plan(&[], &[chained, bare]).take, [(0, whole)]);
}
