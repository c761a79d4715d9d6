//! The coordinator and a participant, on real stores, step as their bare machines do, and store all of their state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::stock::{Pool, Stock};
use inlockstep_protocol::reservation::{
    self, AbortCode, Answer, Command, Confirm, Delay, Grant, Hold, HoldStage, Item, Line, Order, Part, Placement,
    Portion, Refusal, Request, Returner, Stage, Terms, Vote, Want, participant,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Name, OrderId, PoolName, Time};

use super::coordinator::forgetting::PRUNER;
use super::coordinator::queries::order as stored_order;
use super::coordinator::role::CoordinatorRole;
use super::coordinator::tables::{ORDERS, StoredOrder, order_cells};
use super::participant::queries::hold as stored_hold;
use super::participant::role::ParticipantRole;
use super::participant::tables::{HOLDS, POOLS, StoredHold, UNITS, hold_cells, read_counts, read_pool, read_unit};
use crate::driver::tests::{compare, count, id, run};
use crate::retention::Stretch;
use crate::store::tests::{Database, on_both_stores};
use crate::store::{Changes, Connection, Storage, StoreError};

on_both_stores!(
    the_coordinator_steps_as_its_machine,
    the_participant_steps_as_its_machine,
    a_refusal_conflicts_with_the_creation_of_its_pool,
    a_turn_conflicts_with_the_pruning_of_its_order,
    a_turn_that_loaded_a_lost_commit_overwrites_no_decision,
    every_field_of_an_order_survives_its_insert_and_its_update,
    every_field_of_a_hold_survives_its_insert_and_its_update,
);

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
            6..18 => Signal::Reply(from, Answer::Yes(Vote::new(vec![vec![id("u")]], []))),
            18..25 => Signal::Reply(from, Answer::Committed),
            25..31 => Signal::Reply(from, Answer::Aborted),
            31 => Signal::Reply(from, Answer::No(Refusal { pool: Some(id("pool")), ..Refusal::default() })),
            32 => Signal::Cancel,
            33..37 => Signal::Confirm,
            37 => [Signal::Prune, Signal::Erase][rng.usize(..2)].clone(),
            _ => Signal::Timer,
        };
        coordinator::Input { order: id(now / 30 + rng.u64(..3)), now: Time(now), signal }
    };
    let (jobs, machine): (Vec<_>, _) = ((1..2000).map(input).collect(), Coordinator { database: id("db") });
    let mut role = CoordinatorRole::new(machine.clone());
    let recalled =
        compare(&mut role, &store, &jobs, |job| machine.step(states.entry(job.order.clone()).or_default(), job));
    assert!(recalled > 20, "{recalled}");

    for (id, state) in &states {
        assert_eq!(&store.load(|connection| stored_order(connection, id)).unwrap(), state);
    }
    assert!(count(&store, "order_tombstones") > 0);
    let unfinished = states.values().flatten().filter(|order| !order.phase().is_final()).count();
    assert_eq!(count(&store, "orders WHERE due IS NOT NULL"), unfinished);
    assert!(count(&store, "orders WHERE phase = 'committed'") > 0);
}

fn a_participant() -> ParticipantRole {
    ParticipantRole::new(participant::Participant { name: id("store"), hold_timer: Duration::from_secs(1) }, None)
}

fn request(order: impl ToString, command: Command) -> participant::Input {
    let request = Request { v: V1, order: id(order), coordinator: id("db"), participants: Vec::new(), command };
    participant::Input { now: Time(0), signal: participant::Signal::Request(request) }
}

fn item(pool: impl ToString, want: Want) -> Item {
    Item { line: None, pool: id(pool), want, data: None }
}

fn the_participant_steps_as_its_machine(database: &Database) {
    use participant::Signal;
    let (store, mut rng, role) = (database.open(), Rng::with_seed(4), a_participant());
    let input = |n: u64| {
        let (order, pool, unit) = (n / 6 + rng.u64(..4), id(rng.u8(..3)), id(rng.u8(..150)));
        let signal = match rng.u8(..32) {
            0..5 => {
                let any = item(rng.u8(..3), Want::Any(rng.u32(1..3)));
                let named = (rng.u8(..3) == 0).then(|| item(pool, Want::Named(vec![unit])));
                return request(order, Command::Reserve { lines: [any].into_iter().chain(named).collect() });
            }
            5..10 => return request(order, Command::Commit),
            10..12 => return request(order, Command::Abort),
            20..23 => {
                let amount = item(rng.u8(2..5), Want::Amount(rng.u64(1..9)));
                let any = rng.bool().then(|| item(rng.u8(..3), Want::Any(1)));
                return request(order, Command::Reserve { lines: [amount].into_iter().chain(any).collect() });
            }
            27..32 => {
                let (named, amount) =
                    (item(pool, Want::Named(vec![unit])), item(rng.u8(2..5), Want::Amount(rng.u64(1..9))));
                let lines =
                    [named, amount, item(rng.u8(..3), Want::Any(1))].into_iter().filter(|_| rng.bool()).collect();
                return request(order, Command::Change { revision: rng.u32(1..4), lines, reduction: None });
            }
            23 => return request(order, Command::Return),
            24 => Signal::Adjust(id(rng.u8(2..5)), id(rng.u8(..40)), rng.i64(-2..3) * 9),
            25..27 => Signal::Prune(id(order)),
            12..16 => Signal::Return { order: id(order), pool: None, units: None, retire: rng.u8(..4) == 0 },
            16..18 => Signal::Add(pool, (0..4).map(|_| id(rng.u8(..150))).collect()),
            18 => Signal::Retire(pool, unit),
            _ => Signal::Timer(id(order)),
        };
        participant::Input { now: Time(n), signal }
    };
    let jobs: Vec<_> = (0..3000).map(input).collect();
    let (mut holds, mut adjustments, mut state) = (BTreeMap::new(), BTreeMap::new(), participant::State::default());
    let mut remembering = ParticipantRole::new(role.machine.clone(), None);
    let recalled = compare(&mut remembering, &store, &jobs, |job| {
        state.hold = holds.remove(&job.signal.order().cloned()).flatten();
        state.adjustment = adjustments.remove(&job.signal.adjustment()).flatten();
        let step = role.machine.step(&mut state, job);
        holds.insert(job.signal.order().cloned(), state.hold.take());
        adjustments.insert(job.signal.adjustment(), state.adjustment);
        step
    });
    assert!(recalled > 20, "{recalled}");

    let mut stored = Stock::default();
    let read = store.load(|connection| {
        for (order, hold) in holds.iter().filter_map(|(order, hold)| Some((order.as_ref()?, hold))) {
            assert_eq!(stored_hold(connection, order)?.map(|it| it.hold), *hold);
        }
        connection.each(&format!("SELECT {} FROM pools", POOLS.column_list()), &[], |row| {
            let name: PoolName = row.get("name")?;
            assert_eq!(read_counts(row)?, state.stock.pools[&name].counts());
            stored.pools.insert(name, read_pool(row)?);
            Ok(())
        })?;
        connection.all(&format!("SELECT {} FROM units", UNITS.column_list()), &[], read_unit)
    });
    for (pool, id, unit) in read.unwrap() {
        stored.pools.get_mut(&pool).and_then(Pool::units_mut).unwrap().insert(id, unit);
    }
    assert_eq!(stored, state.stock);
    assert!(stored.pools.values().filter_map(Pool::balance).any(|pool| pool.assigned > 0), "{stored:?}");
    assert!(count(&store, "hold_tombstones") > 0);
}

fn a_refusal_conflicts_with_the_creation_of_its_pool(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), a_participant());
    let reserve = [request("o", Command::Reserve { lines: vec![item("p", Want::Any(1))] })];
    let add = [participant::Input { now: Time(0), signal: participant::Signal::Add(id("p"), vec![id("u")]) }];

    let raced = run(&role, &a, &reserve, || drop(run(&role, &b, &add, || ()).unwrap()));
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &reserve, || ()).unwrap()[0].0.name(), "held");
}

/// The turn has loaded either no order or a whole one, and must not store it beside its tombstone.
fn a_turn_conflicts_with_the_pruning_of_its_order(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), CoordinatorRole::new(Coordinator { database: id("db") }));
    let terms = Terms { lines: vec![Line::new(id("a"), id("pool"), 1)], ..Terms::default() };
    let placement = Arc::new(Placement::new(terms, &[id("a")], Duration::from_secs(1)).unwrap());
    for (order, is_stored) in [("absent", false), ("whole", true)] {
        let input = |signal: coordinator::Signal| [coordinator::Input { order: id(order), now: Time(1), signal }];
        let cancel = || drop(run(&role, &b, &input(coordinator::Signal::Cancel), || ()).unwrap());
        is_stored.then(cancel);
        let place = input(coordinator::Signal::Place(placement.clone()));
        let raced = run(&role, &a, &place, || {
            cancel();
            let all =
                |it: &mut Connection| Ok(Stretch { after: 0, through: it.last_seq(PRUNER.journal)?, until: Time(1) });
            b.between_commits(PRUNER.journal, |it| all(it).and_then(|all| (PRUNER.prune)(it, all))).unwrap();
        });
        assert_eq!(raced.err(), Some(StoreError::Conflict), "{order}");
        assert_eq!(run(&role, &a, &place, || ()).unwrap()[0].0.name(), "duplicate");
    }
    assert_eq!([count(&a, "orders"), count(&a, "order_tombstones")], [0, 2]);
}

fn a_turn_that_loaded_a_lost_commit_overwrites_no_decision(database: &Database) {
    use coordinator::Signal;
    let (store, role) = (database.open(), CoordinatorRole::new(Coordinator { database: id("db") }));
    let route: [Name; 2] = [id("a"), id("b")];
    let terms =
        Terms { lines: route.iter().map(|at| Line::new(at.clone(), id("pool"), 1)).collect(), ..Terms::default() };
    let input = |signal| [coordinator::Input { order: id("o"), now: Time(1), signal }];
    let turn = |signal| run(&role, &store, &input(signal), || ()).unwrap()[0].0.name();
    let yes = |from: &Name| Signal::Reply(from.clone(), Answer::Yes(Vote::new(vec![vec![id("u")]], [])));
    let script = |sql| store.load(|connection| connection.script(sql)).unwrap();
    turn(Signal::Place(Arc::new(Placement::new(terms, &route, Duration::from_secs(1)).unwrap())));
    script("CREATE TABLE placed AS SELECT * FROM orders");
    assert_eq!(turn(yes(&route[0])), "voted");

    let raced = run(&role, &store, &input(yes(&route[1])), || {
        script("UPDATE orders SET (revision, parts) = (SELECT revision, parts FROM placed)");
        assert_eq!(turn(Signal::Cancel), "cancelled");
    });
    assert_eq!(raced.err(), Some(StoreError::Conflict));
}

/// The two orders differ in every field, also in those that no rule changes today.
fn every_field_of_an_order_survives_its_insert_and_its_update(database: &Database) {
    let (store, order_id): (_, OrderId) = (database.open(), id("o"));
    let order = |n: u32, stage| {
        let line = Line { data: Some(id("1e999")), ..Line::wanting(id("a"), id("pool"), Want::Amount(n.into())) };
        let terms = Terms { lines: vec![line], ..Terms::default() };
        Order {
            stage,
            placement: Some(Arc::new(Placement::new(terms, &[id("a")], Duration::from_secs(1)).unwrap())),
            rebuilt_without: Some([id(n)].into()),
            parts: vec![Part { valid_until: Some(Time(n.into())), ..Part::new(id("a"), Some(vec![vec![id(n)]])) }],
            changes: reservation::Changes { revision: n, list: Vec::new(), removed: [(0, Portion::new([], 1))].into() },
            unreturned: [id(n)].into(),
            answers: [(id("a"), id(n))].into(),
            created_at: Time(n.into()),
            expires_at: Time((n + 10).into()),
            overruled: n == 1,
            erased: n == 2,
        }
    };
    let pending = Stage::Reserving(Some(Delay::Pending(id("a"), Some(id("1.50")))));
    let mut loaded = None;
    for (revision, order) in (0..).zip([order(1, pending), order(2, Stage::Aborted(AbortCode::Expired.alone()))]) {
        let mut changes = Changes::new(&ORDERS);
        changes.save(&ORDERS, revision, order_cells(&order_id, &order, None, loaded.as_ref()));
        store.commit(&changes).unwrap();
        let stored = store.load(|connection| stored_order(connection, &order_id)).unwrap();
        assert_eq!(stored, Some(StoredOrder::Live(order.clone())));
        loaded = Some(order.clone());
    }
}

fn every_field_of_a_hold_survives_its_insert_and_its_update(database: &Database) {
    let store = database.open();
    let units = Grant::Units { pool: id("seats"), units: vec![id("u")], returned: vec![id("u")] };
    let amount = Grant::Amount { pool: id("flour"), amount: 7, returned: 3 };
    let stages = [
        HoldStage::Held(vec![amount.clone()]),
        HoldStage::Returned(vec![units.clone(), amount], Returner::Coordinator),
        HoldStage::Returned(vec![units], Returner::Client),
        HoldStage::Released(Some(id("seats"))),
    ];
    for (revision, stage) in (0..).zip(stages) {
        let (unmet, unreported) = ((revision == 0).then(|| id("flour")), revision == 2);
        let hold = Hold {
            reductions: vec![inlockstep_protocol::reservation::Reduction {
                id: "refund".parse().unwrap(),
                at: <_>::default(),
            }],
            coordinator: id(format!("db{revision}")),
            participants: vec![id("store"); revision as usize % 2],
            stage,
            revision: revision as u32,
            unmet,
            unreported,
        };
        let written = StoredHold { order: id("o"), hold, created_at: Time(revision as u64) };
        let mut changes = Changes::new(&HOLDS);
        changes.save(&HOLDS, revision, hold_cells(&written.order, &written.hold, None, Some(written.created_at)));
        store.commit(&changes).unwrap();
        assert_eq!(store.load(|connection| stored_hold(connection, &written.order)).unwrap().as_ref(), Some(&written));
    }
}
