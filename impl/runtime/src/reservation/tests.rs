//! The coordinator and a participant, on real stores, step as their bare machines do, and store all of their state.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::reservation::counted::HoldRemarks;
use inlockstep_protocol::reservation::stock::Stock;
use inlockstep_protocol::reservation::{
    Answer, Command, Confirm, Extra, Grant, Hold, HoldState, Line, Order, Part, Phase, Placement, Reason, Remarks,
    Request, Silence, Terms, Want, coordinator, order_book, participant, stock_book,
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
use super::participant::tables::{
    HOLDS, POOLS, StoredHold, UNITS, hold_cells, read_counted, read_counts, read_pool, read_unit,
};
use crate::driver::tests::{compare, count, id, run};
use crate::retention::Stretch;
use crate::store::tests::{Database, on_both_stores};
use crate::store::{Changes, Connection, Storage, StoreError};

on_both_stores!(
    the_coordinator_steps_as_its_machine,
    the_participant_steps_as_its_machine,
    a_refusal_conflicts_with_the_creation_of_its_pool,
    a_turn_conflicts_with_the_pruning_of_its_order,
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
            6..18 => Signal::Reply(from, Answer::Yes { units: vec![vec![id("u")]] }),
            18..25 => Signal::Reply(from, Answer::Committed),
            25..31 => Signal::Reply(from, Answer::Aborted),
            31 => Signal::Reply(from, Answer::No { pool: Some(id("pool")) }),
            32 => Signal::Cancel,
            33..37 => Signal::Confirm,
            _ => Signal::Timer,
        };
        order_book::Input::new(id(now / 30 + rng.u64(..3)), Time(now), signal)
    };
    let (jobs, machine): (Vec<_>, _) = ((0..2000).map(input).collect(), order_book::OrderBook::new(id("db")));
    let role = CoordinatorRole(machine.clone());
    compare(&role, &store, &jobs, |job| machine.step(states.entry(job.order.clone()).or_default(), job));

    let unfinished = states
        .values()
        .flat_map(|state: &order_book::State| &state.order)
        .filter(|order| !order.phase.is_final())
        .count();
    assert_eq!(count(&store, "orders WHERE due IS NOT NULL"), unfinished);
    assert!(count(&store, "orders WHERE phase = 'committed'") > 0);
}

fn a_participant() -> ParticipantRole {
    ParticipantRole(stock_book::StockBook::new(participant::Participant {
        name: id("store"),
        hold_timer: Duration::from_secs(1),
    }))
}

fn request(order: impl ToString, command: Command) -> stock_book::Input {
    let request = Request { v: V1, order: id(order), coordinator: id("db"), command };
    stock_book::Input::new(Time(0), participant::Signal::Request(request))
}

fn the_participant_steps_as_its_machine(database: &Database) {
    use participant::Signal;
    let (store, mut rng, role) = (database.open(), Rng::with_seed(4), a_participant());
    let input = |n: u64| {
        let (order, pool, unit) = (n / 6 + rng.u64(..4), id(rng.u8(..3)), id(rng.u8(..150)));
        let signal = match rng.u8(..25) {
            0..5 => {
                let any = Want { pool: id(rng.u8(..3)), quantity: rng.u32(1..3), units: Vec::new() };
                let named = (rng.u8(..3) == 0).then(|| Want { pool, quantity: 1, units: vec![unit] });
                return request(order, Command::Reserve { lines: [any].into_iter().chain(named).collect() });
            }
            5..10 => return request(order, Command::Commit),
            10..12 => return request(order, Command::Abort),
            20..23 => {
                let lines = [(rng.u8(2..5), 0), (rng.u8(..3), rng.u32(..2))]
                    .into_iter()
                    .filter(|line| line.0 > 1 || line.1 > 0);
                let lines: Vec<_> =
                    lines.map(|(pool, quantity)| Want { pool: id(pool), quantity, units: Vec::new() }).collect();
                let amounts = lines.iter().map(|line| if line.quantity == 0 { rng.u64(1..9) } else { 0 }).collect();
                let request =
                    Request { v: V1, order: id(order), coordinator: id("db"), command: Command::Reserve { lines } };
                return stock_book::Input::new(Time(n), stock_book::Signal::ReserveWith(request, amounts));
            }
            23 => return stock_book::Input::new(Time(n), stock_book::Signal::Recall(id(order), id("db"))),
            24 => {
                let adjust = stock_book::Signal::Adjust(id(rng.u8(2..5)), id(rng.u8(..40)), rng.i64(-2..3) * 9);
                return stock_book::Input::new(Time(n), adjust);
            }
            12..16 => Signal::Return { order: id(order), units: None, retire: rng.u8(..4) == 0 },
            16..18 => Signal::Add(pool, (0..4).map(|_| id(rng.u8(..150))).collect()),
            18 => Signal::Retire(pool, unit),
            _ => Signal::Timer(id(order)),
        };
        stock_book::Input::new(Time(n), signal)
    };
    let (jobs, mut holds, mut state): (Vec<_>, _, _) =
        ((0..3000).map(input).collect(), BTreeMap::new(), stock_book::State::default());
    let mut adjustments = BTreeMap::new();
    compare(&role, &store, &jobs, |job| {
        (state.basic.hold, state.remarks) = holds.remove(&job.signal.order().cloned()).unwrap_or_default();
        let adjustment = if let stock_book::Signal::Adjust(pool, id, _) = &job.signal {
            Some((pool.clone(), id.clone()))
        } else {
            None
        };
        state.adjustment = adjustments.remove(&adjustment).flatten();
        let step = role.0.step(&mut state, job);
        holds.insert(job.signal.order().cloned(), (state.basic.hold.take(), state.remarks.clone()));
        adjustments.insert(adjustment, state.adjustment);
        step
    });

    let (mut stored, mut counted) = (Stock::default(), BTreeMap::new());
    let read = store.load(|connection| {
        connection.each(&format!("SELECT {} FROM pools WHERE name <> ''", POOLS.column_list()), &[], |row| {
            let name: PoolName = row.get("name")?;
            if let Some(pool) = read_counted(row)? {
                counted.insert(name, pool);
                return Ok(());
            }
            let (pool, counts) = (read_pool(row)?, read_counts(row)?);
            assert_eq!(counts, state.basic.stock.pools[&name].counts());
            stored.pools.insert(name, pool);
            Ok(())
        })?;
        connection.all(&format!("SELECT {} FROM units", UNITS.column_list()), &[], read_unit)
    });
    for (pool, id, unit) in read.unwrap() {
        stored.pools.get_mut(&pool).unwrap().units.insert(id, unit);
    }
    assert_eq!((stored, &counted), (state.basic.stock, &state.counted));
    assert!(counted.values().any(|pool| pool.assigned > 0), "{counted:?}");
}

fn a_refusal_conflicts_with_the_creation_of_its_pool(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), a_participant());
    let reserve =
        [request("o", Command::Reserve { lines: vec![Want { pool: id("p"), quantity: 1, units: Vec::new() }] })];
    let add = [stock_book::Input::new(Time(0), participant::Signal::Add(id("p"), vec![id("u")]))];

    let raced = run(&role, &a, &reserve, || drop(run(&role, &b, &add, || ()).unwrap()));
    assert_eq!(raced.err(), Some(StoreError::Conflict));
    assert_eq!(run(&role, &a, &reserve, || ()).unwrap()[0].0.name(), "held");
}

/// The turn has loaded either no order or a whole one, and must not store it beside its tombstone.
fn a_turn_conflicts_with_the_pruning_of_its_order(database: &Database) {
    let (a, b, role) = (database.open(), database.open(), CoordinatorRole(order_book::OrderBook::new(id("db"))));
    let terms = Terms { lines: vec![Line::new(id("a"), id("pool"), 1)], ..Terms::default() };
    let placement = Arc::new(Placement::new(terms, &[id("a")], Duration::from_secs(1)).unwrap());
    for (order, is_stored) in [("absent", false), ("whole", true)] {
        let input = |signal: coordinator::Signal| [order_book::Input::new(id(order), Time(1), signal)];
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

#[test]
fn a_turn_that_loaded_a_lost_commit_overwrites_no_decision_on_postgres() {
    let database = Database::postgres();
    let (store, order_id): (_, OrderId) = (database.open(), id("o"));
    let save = |connection: &mut Connection, loaded, phase| {
        let (created_at, expires_at) = (Time(1), Time(2));
        let order = Order { placement: None, phase, reason: None, parts: Vec::new(), created_at, expires_at };
        let mut changes = Changes::new(&ORDERS);
        changes.save(&ORDERS, loaded, order_cells(&order_id, &order, &Remarks::default(), None, None));
        connection.write(&changes)?;
        Ok(connection.one("SELECT revision FROM orders", &[], |row| row.get::<i64>("revision"))?.unwrap())
    };
    let placed = store.load(|connection| save(connection, 0, Phase::Reserving)).unwrap();

    // A rollback leaves what a crash leaves of a vote that was not synced.
    let mut voted = 0;
    let lost = store.between_commits(&ORDERS, |connection| {
        voted = save(connection, placed, Phase::Reserving)?;
        Err::<(), _>(StoreError::Conflict)
    });
    assert!(lost.is_err() && voted > placed);

    store.load(|connection| save(connection, placed, Phase::Aborting)).unwrap();
    assert_eq!(store.load(|connection| save(connection, voted, Phase::Committing)), Err(StoreError::Conflict));
}

/// The two orders differ in every field, also in those that no rule changes today.
fn every_field_of_an_order_survives_its_insert_and_its_update(database: &Database) {
    let (store, order_id): (_, OrderId) = (database.open(), id("o"));
    let order = |n: u32, phase, reason| {
        let terms = Terms { lines: vec![Line::new(id("a"), id("pool"), n)], ..Terms::default() };
        Order {
            placement: Some(Arc::new(Placement::new(terms, &[id("a")], Duration::from_secs(1)).unwrap())),
            phase,
            reason,
            parts: vec![Part { participant: id("a"), units: Some(vec![vec![id(n)]]), done: n == 2 }],
            created_at: Time(n.into()),
            expires_at: Time((n + 10).into()),
        }
    };
    let mut loaded = None;
    for (revision, order) in (0..).zip([order(1, Phase::Held, None), order(2, Phase::Aborted, Some(Reason::Expired))]) {
        let mut remarks = Remarks::default();
        remarks.doubtful = order.reason.is_none();
        remarks.contradicted_by.insert(id(revision));
        remarks.detail = Some(format!("\"doubtful\":true {revision}"));
        remarks.silence = Some(Silence::new(id("a"), remarks.detail.as_deref()));
        remarks.unreturned = Some([id(revision)].into());
        remarks.extras = [Extra::new(Some(7 + revision as u64), Some(id("1e999")))].into_iter().collect();
        remarks.answers.insert(id("a"), id(revision));
        let mut changes = Changes::new(&ORDERS);
        changes.save(&ORDERS, revision, order_cells(&order_id, &order, &remarks, None, loaded.as_ref()));
        store.commit(&changes).unwrap();
        let stored = store.load(|connection| stored_order(connection, &order_id)).unwrap();
        assert_eq!(stored, Some(StoredOrder { order: order.clone(), remarks }));
        loaded = stored;
    }
}

fn every_field_of_a_hold_survives_its_insert_and_its_update(database: &Database) {
    let store = database.open();
    for (revision, state) in (0..).zip([HoldState::Held, HoldState::Returned]) {
        let grants = vec![Grant { pool: id(revision), units: vec![id(revision)], returned: vec![id("r")] }];
        let hold = Hold { coordinator: id(format!("db{revision}")), state, grants, refused: Some(id(revision)) };
        let mut remarks = HoldRemarks::default();
        remarks.amounts = [7 + revision as u64].into_iter().collect();
        remarks.returned.insert(id(revision));
        remarks.recalled = revision == 0;
        let written = StoredHold { order: id("o"), hold, remarks, created_at: Time(revision as u64) };
        let mut changes = Changes::new(&HOLDS);
        changes.save(
            &HOLDS,
            revision,
            hold_cells(&written.order, &written.hold, &written.remarks, None, Some(written.created_at)),
        );
        store.commit(&changes).unwrap();
        assert_eq!(store.load(|connection| stored_hold(connection, &written.order)).unwrap().as_ref(), Some(&written));
    }
}
