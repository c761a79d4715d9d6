//! A role loads only a window of its state, for a whole batch at once. These tests feed seeded random batches to a role
//! on a real store and to its bare machine on the whole state, and expect the same steps from both.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::replication::repair::{Bucket, digest_term};
use inlockstep_protocol::replication::{Content, Event, Head, Record, Version, owner, replica};
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{
    Answer, Command, Confirm, Line, Placement, Request, Terms, Want, coordinator, participant,
};
use inlockstep_protocol::turn::{Durable, Machine, Step};
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Key, Name, Time};

use super::coordinator::CoordinatorRole;
use super::owner::OwnerRole;
use super::participant::ParticipantRole;
use super::replica::{Cargo, Job, ReplicaRole, Subject};
use super::stock::{POOLS, UNITS, take_pool, take_unit};
use super::{Role, digests};
use crate::store::tests::{Database, on_both_stores};
use crate::store::{Store, StoreError};

on_both_stores!(
    the_owner_steps_as_its_machine,
    the_replica_steps_as_its_machine,
    the_coordinator_steps_as_its_machine,
    the_participant_steps_as_its_machine,
    a_refusal_conflicts_with_the_creation_of_its_pool,
    parking_conflicts_with_applying_the_version_before,
);

fn id<T: std::str::FromStr<Err: Debug>>(text: impl ToString) -> T {
    text.to_string().parse().unwrap()
}

fn value(n: u64) -> Content {
    if n.is_multiple_of(5) { Content::Deleted } else { Content::Value(id(n)) }
}

type Sent<R> = (<R as Role>::Outcome, Vec<<R as Role>::Message>);

/// Loads and steps a batch, lets `meanwhile` happen, and commits.
fn run<R: Role>(
    role: &R,
    store: &Store,
    jobs: &[R::Job],
    meanwhile: impl FnOnce(),
) -> Result<Vec<Sent<R>>, StoreError> {
    let mut rows = store.load(|connection| role.load(connection, &jobs.iter().collect::<Vec<_>>()))?;
    let turns: Vec<_> = jobs.iter().map(|job| role.step(&mut rows, job)).collect();
    meanwhile();
    let durable = Durable::confirm(store.commit(&role.changes(&rows, &turns)))?;
    let finish = |turn: super::Turn<'_, R>| {
        let mut messages = Vec::new();
        (turn.stepped.commit(&durable).send(|message| messages.push(message)).acknowledge().0, messages)
    };
    Ok(turns.into_iter().map(finish).collect())
}

fn compare<R: Role<Outcome: PartialEq + Debug, Message: PartialEq + Debug>>(
    role: &R,
    store: &Store,
    jobs: &[R::Job],
    mut machine: impl FnMut(&R::Job) -> Step<R::Outcome, R::Message>,
) {
    let (mut rng, mut rest) = (Rng::with_seed(7), jobs);
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(rng.usize(1..40).min(rest.len()));
        let expected: Vec<_> = batch.iter().map(&mut machine).map(|step| (step.outcome, step.messages)).collect();
        assert_eq!(run(role, store, batch, || ()).unwrap(), expected);
    }
}

fn assert_digests<R: Role>(store: &Store, heads: impl Iterator<Item = (Key, Option<Head>)>) {
    let mut expected = vec![0; Bucket::COUNT.into()];
    heads.for_each(|(key, head)| expected[usize::from(Bucket::of(&key).0)] ^= digest_term(&key, head));
    assert_eq!(store.load(|connection| digests::read(connection, R::NAME, &id("c"))).unwrap(), expected);
}

fn count(store: &Store, sql: &str) -> usize {
    store.load(|connection| connection.one(sql, &[], |row| row.take())).unwrap().unwrap()
}

fn the_owner_steps_as_its_machine(database: &Database) {
    let (store, mut rng, mut states) = (database.open(), Rng::with_seed(1), BTreeMap::<Key, owner::State>::new());
    let write = |_| {
        let condition = if rng.u8(..4) == 0 { owner::Condition::Absent } else { owner::Condition::Any };
        let input = owner::Input { key: id(rng.u8(..20)), content: value(rng.u64(..4)), condition };
        super::owner::Job { collection: id("c"), at: Time(0), input }
    };
    let jobs: Vec<_> = (0..500).map(write).collect();
    compare(&OwnerRole, &store, &jobs, |job| {
        owner::Owner.step(states.entry(job.input.key.clone()).or_default(), &job.input)
    });

    assert_eq!(
        count(&store, "SELECT count(*) FROM outbox"),
        states.values().map(|state| state.outbox.len()).sum::<usize>()
    );
    assert_digests::<OwnerRole>(
        &store,
        states.into_iter().map(|(key, state)| (key, state.latest.as_ref().map(Record::head))),
    );
}

fn event(key: impl ToString, version: u64) -> Job {
    Job::event(
        id("c"),
        Event { key: id(key), record: Record { version: Version(version), content: value(version) } },
        Time(0),
    )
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
        let poison =
            (replica::Input::Poison(letter), Cargo::Poison { reason: "why".into(), payload: vec![0, 255].into() });
        let (input, cargo) = if rng.bool() { poison } else { (replica::Input::Drop(letter), Cargo::None) };
        Job { subject, at: Time(0), input, cargo }
    }));
    rng.shuffle(&mut jobs);
    jobs.extend(long_runs.iter().flat_map(|last| [1, last + 1].map(|version| event(format!("long {last}"), version))));

    let rules = replica::Replica::default();
    compare(&ReplicaRole([(id("c"), rules)].into()), &store, &jobs, |job| {
        rules.step(states.entry(job.subject.key.clone().unwrap()).or_default(), &job.input)
    });

    let total = |size: fn(&replica::State) -> usize| states.values().map(size).sum::<usize>();
    assert_eq!(count(&store, "SELECT CAST(sum(parked) AS BIGINT) FROM replicas"), total(|state| state.parked.len()));
    assert_eq!(count(&store, "SELECT count(*) FROM dead_letters"), total(|state| state.dead.len()));
    assert_digests::<ReplicaRole>(&store, states.into_iter().map(|(key, state)| (key, state.latest)));
}

fn the_coordinator_steps_as_its_machine(database: &Database) {
    use coordinator::Signal;
    let (store, mut rng, mut states) = (database.open(), Rng::with_seed(3), BTreeMap::new());
    let participants: [Name; 2] = [id("a"), id("b")];
    let input = |now: u64| {
        let from = participants[rng.usize(..2)].clone();
        let signal = match rng.u8(..40) {
            0..6 => {
                let lines = participants.iter().map(|at| Line::new(at.clone(), id("pool"), 1)).collect();
                let confirm = Confirm::ALL[rng.usize(..2)];
                let terms = Terms { lines, confirm, ttl: None, metadata: Some(id(r#"{"n": 1.50}"#)) };
                Signal::Place(Arc::new(Placement::new(terms, &participants, Duration::from_millis(40)).unwrap()))
            }
            6..18 => Signal::Reply(from, Answer::Yes { units: vec![vec![id("u")]] }),
            18..25 => Signal::Reply(from, Answer::Committed),
            25..31 => Signal::Reply(from, Answer::Aborted),
            31 => Signal::Reply(from, Answer::No { pool: Some(id("pool")) }),
            32 => Signal::Cancel,
            33..37 => Signal::Confirm,
            _ => Signal::Timer,
        };
        coordinator::Input { order: id(now / 30 + rng.u64(..3)), now: Time(now), signal }
    };
    let (jobs, machine): (Vec<_>, _) =
        ((0..2000).map(input).collect(), coordinator::Coordinator { database: id("db") });
    let role = CoordinatorRole(machine.clone());
    compare(&role, &store, &jobs, |job| machine.step(states.entry(job.order.clone()).or_default(), job));

    let unfinished = states.values().flatten().filter(|order| !order.phase.is_final()).count();
    assert_eq!(count(&store, "SELECT count(*) FROM orders WHERE due IS NOT NULL"), unfinished);
    assert!(count(&store, "SELECT count(*) FROM orders WHERE phase = 'committed'") > 0);
}

fn a_participant() -> ParticipantRole {
    ParticipantRole(participant::Participant { name: id("store"), hold_timer: Duration::from_secs(1) })
}

fn request(order: impl ToString, command: Command) -> participant::Input {
    let request = Request { v: V1, order: id(order), coordinator: id("db"), command };
    participant::Input { now: Time(0), signal: participant::Signal::Request(request) }
}

fn the_participant_steps_as_its_machine(database: &Database) {
    use participant::Signal;
    let (store, mut rng, role) = (database.open(), Rng::with_seed(4), a_participant());
    let input = |n: u64| {
        let (order, pool, unit) = (n / 6 + rng.u64(..4), id(rng.u8(..3)), id(rng.u8(..150)));
        let signal = match rng.u8(..20) {
            0..5 => {
                let any = Want { pool: id(rng.u8(..3)), quantity: rng.u32(1..3), units: Vec::new() };
                let named = (rng.u8(..3) == 0).then(|| Want { pool, quantity: 1, units: vec![unit] });
                return request(order, Command::Reserve { lines: [any].into_iter().chain(named).collect() });
            }
            5..10 => return request(order, Command::Commit),
            10..12 => return request(order, Command::Abort),
            12..16 => Signal::Return { order: id(order), units: None, retire: rng.u8(..4) == 0 },
            16..18 => Signal::Add(pool, (0..4).map(|_| id(rng.u8(..150))).collect()),
            18 => Signal::Retire(pool, unit),
            _ => Signal::Timer(id(order)),
        };
        participant::Input { now: Time(n), signal }
    };
    let (jobs, mut holds, mut state): (Vec<_>, _, _) =
        ((0..3000).map(input).collect(), BTreeMap::new(), participant::State::default());
    compare(&role, &store, &jobs, |job| {
        state.hold = holds.remove(&job.signal.order().cloned()).flatten();
        let step = role.0.step(&mut state, job);
        holds.insert(job.signal.order().cloned(), state.hold.take());
        step
    });

    let mut stored = Stock::default();
    let read = store.load(|connection| {
        connection.each(&format!("SELECT {} FROM pools WHERE name <> ''", POOLS.columns()), &[], |row| {
            let (name, _revision, (pool, counts)) = (row.take()?, row.take::<i64>()?, take_pool(row)?);
            assert_eq!(counts, state.stock.pools[&name].counts());
            stored.pools.insert(name, pool);
            Ok(())
        })?;
        connection.all(&format!("SELECT {} FROM units", UNITS.columns()), &[], take_unit)
    });
    for (pool, id, unit) in read.unwrap() {
        stored.pools.get_mut(&pool).unwrap().units.insert(id, unit);
    }
    assert_eq!(stored, state.stock);
}

fn a_refusal_conflicts_with_the_creation_of_its_pool(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), a_participant());
    let reserve =
        [request("o", Command::Reserve { lines: vec![Want { pool: id("p"), quantity: 1, units: Vec::new() }] })];
    let add = [participant::Input { now: Time(0), signal: participant::Signal::Add(id("p"), vec![id("u")]) }];

    let raced = run(&role, &a, &reserve, || drop(run(&role, &b, &add, || ()).unwrap()));
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &reserve, || ()).unwrap()[0].0, participant::Outcome::Held);
}

fn parking_conflicts_with_applying_the_version_before(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), ReplicaRole(BTreeMap::new()));
    let raced = run(&role, &a, &[event("k", 2)], || drop(run(&role, &b, &[event("k", 1)], || ()).unwrap()));
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &[event("k", 2)], || ()).unwrap()[0].0, replica::Outcome::Applied);
}
