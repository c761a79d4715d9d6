//! Identity, the chain and recovery, where they meet what release 0.1 wrote or an operator's mistake.

use inlockstep_protocol::identity::{self, Claim, Identity, Peer};
use inlockstep_protocol::replication::chained::replica::{Input, Outcome, Replica, State};
use inlockstep_protocol::replication::chained::{self, Chain, Link};
use inlockstep_protocol::replication::recovery::{Copy, plan, remembered, replacement};
use inlockstep_protocol::replication::repair::{Divergence, Standing};
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version, replica};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, Time};

use crate::id;

/// The versions of a key that has had these values.
fn history(values: &[u64]) -> Vec<Link> {
    let mut chain = Chain::default();
    let link = |(version, value)| {
        let head = Head::of(Version(version), &Content::Value(id(value)));
        chain = chain.then(head);
        Link::new(head, Some(chain))
    };
    (1..).zip(values).map(link).collect()
}

fn unchained(link: Link) -> Link {
    Link::new(link.head, None)
}

fn receive(state: &mut State, link: Link) -> Outcome {
    let input = Input::new(replica::Input::Event(link.head), link.chain, identity::Outcome::Accepted);
    Replica::default().step(state, &input).outcome
}

const APPLIED: Outcome = Outcome::Taken(replica::Outcome::Applied);

#[test]
fn a_value_that_recurs_does_not_join_two_histories() {
    let (lost, new) = (history(&[10, 50, 100]), history(&[10, 51, 100, 7]));
    let mut state = State::default();
    lost.iter().for_each(|link| assert_eq!(receive(&mut state, *link), APPLIED));
    assert_eq!(receive(&mut state, new[3]), Outcome::Forked);
    assert_eq!(chained::judge(state.latest(), Some(Version(4)), Some(new[2])), Standing::Diverged(Divergence::Differs));
}

#[test]
fn a_replica_takes_up_the_chain_after_versions_that_had_none() {
    let (links, other, mut state) = (history(&[1, 2, 3, 4]), history(&[9, 2, 3, 4]), State::default());
    for link in [links[0], unchained(links[1]), links[2]] {
        assert_eq!(receive(&mut state, link), APPLIED);
    }
    assert_eq!([other[3], links[3]].map(|link| receive(&mut state, link)), [Outcome::Forked, APPLIED]);
}

#[test]
fn each_release_reads_the_others_events() {
    let record = Record { version: Version(2), content: Content::Value(id(50)) };
    let event = chained::Event::new(id("k"), record.clone(), Some(Chain(7))).sent_by(&id("a"));
    let text = serde_json::to_string(&event).unwrap();
    assert_eq!(text, r#"{"v":1,"key":"k","version":2,"value":50,"chain":7,"database":"a"}"#);
    let released = serde_json::to_string(&serde_json::from_str::<Event>(&text).unwrap()).unwrap();
    assert_eq!(released, r#"{"v":1,"key":"k","version":2,"value":50}"#);
    assert_eq!(serde_json::from_str::<chained::Event>(&released).unwrap(), chained::Event::new(id("k"), record, None));
}

#[test]
fn recovery_joins_what_the_replicas_have_and_drops_what_lies_beyond_a_gap() {
    let links = history(&[1, 2, 3, 4, 5]);
    let copies =
        [Copy::new(Some(Version(1)), [links[0], links[2], links[4]]), Copy::new(Some(Version(2)), links[..2].to_vec())];
    let plan = plan(&links[..1], &copies);
    assert_eq!(plan.take, [(1, Version(2)), (0, Version(3))]);
    assert_eq!((plan.drop, plan.diverged.len()), (vec![(0, Version(5))], 0));
}

#[test]
fn recovery_takes_nothing_from_a_replica_that_the_owner_contradicts() {
    for keep in [unchained, |link| link] {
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
    let (old, stray) = (Claim::new(id("z"), Time(1), None), Claim::new(id("a"), Time(2), None));
    let appointed = Claim::new(id("n"), Time(9), Some(Time(8)));
    assert!(stray.yields_to(&old) && !old.yields_to(&stray));
    assert!(old.yields_to(&appointed) && !appointed.yields_to(&old));
    assert!(!Claim::new(id("z"), Time(5), None).yields_to(&old));
}

#[test]
fn the_word_of_a_peer_outranks_all_else() {
    let (mut old, mut new) = (Claim::new(id("a"), Time(1), Some(Time(1))), Claim::new(id("b"), Time(2), None));
    assert!(new.is_preceded_by(&old) && old.is_preceded_by(&new));
    old.accepted = Some(false);
    assert!(old.yields_to(&new) && !new.is_preceded_by(&old));
    (old.accepted, new.accepted) = (None, Some(true));
    assert!(old.yields_to(&new) && !new.yields_to(&old));
}
