//! The owner and the replica, on real stores, step as their bare machines do.

use std::collections::BTreeMap;

use fastrand::Rng;
use inlockstep_protocol::replication::repair::{Bucket, digest_term};
use inlockstep_protocol::replication::{Chain, Content, Event, Head, Record, Version, owner, replica};
use inlockstep_protocol::turn::{Machine, Step};
use inlockstep_protocol::{Key, Time, identity};

use super::digests;
use super::owner::role::OwnerRole;
use super::replica::job::{Job, Subject};
use super::replica::pin::hear_owner;
use super::replica::queries::unapplied;
use super::replica::role::ReplicaRole;
use crate::driver::Role;
use crate::driver::tests::{compare, count, id, run};
use crate::store::tests::{Database, on_both_stores};
use crate::store::{Storage, Store, StoreError};

on_both_stores!(
    the_owner_steps_as_its_machine,
    the_replica_steps_as_its_machine,
    parking_conflicts_with_applying_the_version_before,
    a_replica_that_gets_two_histories_stores_one,
    a_turn_on_a_provisional_copy_conflicts_with_giving_that_copy_up,
);

fn value(n: u64) -> Content {
    if n.is_multiple_of(5) { Content::Deleted } else { Content::Value(id(n)) }
}

fn assert_digests<R: Role>(store: &Store, heads: impl Iterator<Item = (Key, Option<Head>)>) {
    let mut expected = vec![0; Bucket::COUNT.into()];
    heads.for_each(|(key, head)| expected[usize::from(Bucket::of(&key).0)] ^= digest_term(&key, head));
    assert_eq!(store.load(|connection| digests::read(connection, R::NAME, &id("c"))).unwrap(), expected);
}

fn the_owner_steps_as_its_machine(database: &Database) {
    let (store, mut rng, mut states) = (database.open(), Rng::with_seed(1), BTreeMap::<Key, owner::State>::new());
    let write = |_| {
        let condition = if rng.u8(..4) == 0 { owner::Condition::Absent } else { owner::Condition::Any };
        let input = owner::Write { key: id(rng.u8(..20)), content: value(rng.u64(..4)), condition };
        super::owner::role::Job { collection: id("c"), at: Time(0), input: owner::Input::Write(input) }
    };
    let jobs: Vec<_> = (0..500).map(write).collect();
    compare(&mut OwnerRole, &store, &jobs, |job| {
        owner::Owner.step(states.entry(job.input.key().clone()).or_default(), &job.input)
    });

    assert_eq!(count(&store, "outbox"), states.values().map(|state| state.outbox.len()).sum::<usize>());
    assert_digests::<OwnerRole>(
        &store,
        states.into_iter().map(|(key, state)| (key, state.latest.as_ref().map(Record::head))),
    );
}

fn event(key: impl ToString, version: u64) -> Job {
    Job::event(id("c"), Event::of(id(key), Record { version: Version(version), content: value(version) }), Time(0))
}

fn role() -> ReplicaRole {
    ReplicaRole::default()
}

fn step(states: &mut BTreeMap<Key, replica::State>, job: &Job) -> Step<replica::Outcome, Head> {
    replica::Replica::default().step(states.entry(job.subject.key.clone().unwrap()).or_default(), &job.input)
}

fn a_replica_that_gets_two_histories_stores_one(database: &Database) {
    let (store, mut rng, mut states) = (database.open(), Rng::with_seed(3), BTreeMap::new());
    let mut jobs = Vec::new();
    for (key, history) in (0..60).flat_map(|key| [(key, 1), (key, 2), (key, 1), (key, 2)]) {
        let mut chain = Chain(history);
        for mut job in (1..=5).map(|version| event(key, version)) {
            let replica::Input::Event(head) = job.input else { unreachable!() };
            chain = chain.then(head);
            job.input = replica::Input::Event(Head { chain: Some(chain), ..head });
            jobs.push(job);
        }
    }
    jobs.chunks_mut(40).for_each(|near| rng.shuffle(near));
    compare(&mut role(), &store, &jobs, |job| step(&mut states, job));

    assert!(states.values().any(|state| !state.discarded.is_empty()));
    let stored = |state: &replica::State| state.version().unwrap().0 as usize + state.parked.len();
    assert_eq!(count(&store, "replica_journal"), states.values().map(stored).sum::<usize>());
}

fn a_turn_on_a_provisional_copy_conflicts_with_giving_that_copy_up(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), role());
    let old = |key: u64, version| event(key, version).sent_by(Some(id("old")));
    run(&role, &a, &Vec::from_iter((0..1200).map(|key| old(key, 1))), || ()).unwrap();

    let new = identity::Input::Direct(Some(id("new")));
    let raced = run(&role, &a, &[old(7, 2)], || _ = hear_owner(&b, &<_>::default(), &id("c"), &new).unwrap());
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &[old(7, 2)], || ()).unwrap()[0].0.name(), "foreign");
    assert_eq!(["replicas", "replica_journal", "digests"].map(|table| count(&a, table)), [0; 3]);

    run(&role, &a, &Vec::from_iter((0..1200).map(|key| event(key, 1))), || ()).unwrap();
    hear_owner(&b, &<_>::default(), &id("c"), &identity::Input::Replace(id("new"))).unwrap();
    assert_eq!(count(&a, "replica_journal"), 0);
}

fn the_replica_steps_as_its_machine(database: &Database) {
    let (store, mut rng, mut states) = (database.open(), Rng::with_seed(2), BTreeMap::<Key, replica::State>::new());
    let mut jobs: Vec<_> = (0..1500).map(|_| event(rng.u8(..12), rng.u64(1..50))).collect();
    // Runs of parked versions that are longer than one read, and end just before, at and after its end.
    let long_runs = [256, 257, 258, 700];
    jobs.extend(
        long_runs.iter().flat_map(|&last| (2..=last).map(move |version| event(format!("long {last}"), version))),
    );
    jobs.extend((0..200).map(|_| {
        let subject = Subject { collection: id("c"), key: Some(id(rng.u8(..12))) };
        let letter = replica::Letter::Version(Version(rng.u64(1..4)));
        if rng.bool() {
            Job::poison(subject, letter, "why".into(), vec![0, 255].into(), Time(0))
        } else {
            Job::drop_letter(subject, letter, Time(0))
        }
    }));
    rng.shuffle(&mut jobs);
    jobs.extend(long_runs.iter().flat_map(|last| [1, last + 1].map(|version| event(format!("long {last}"), version))));

    compare(&mut role(), &store, &jobs, |job| step(&mut states, job));

    let total = |size: fn(&replica::State) -> usize| states.values().map(&size).sum::<usize>();
    let parked = store.load(|connection| unapplied(connection, &id("c"))).unwrap().parked;
    assert_eq!(parked as usize, total(|state| state.parked.len()));
    assert_eq!(count(&store, "dead_letters"), total(|state| state.dead.len()));
    assert_digests::<ReplicaRole>(&store, states.into_iter().map(|(key, state)| (key, state.latest)));
}

fn parking_conflicts_with_applying_the_version_before(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), role());
    let raced = run(&role, &a, &[event("k", 2)], || drop(run(&role, &b, &[event("k", 1)], || ()).unwrap()));
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &[event("k", 2)], || ()).unwrap()[0].0.name(), "applied");
}
