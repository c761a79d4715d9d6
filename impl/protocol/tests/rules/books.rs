//! The order book and the stock book, with several lines and pools, external participants and contradictions.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm, Place, Reply, Timer};
use inlockstep_protocol::reservation::order_book::{self, OrderBook, Signal, Votes};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::recovery::Evidence;
use inlockstep_protocol::reservation::stock_book::{self, Message, StockBook};
use inlockstep_protocol::reservation::{
    Answer, Command, Decision, Edition, FullReply, Grant, Hold, HoldState, Line, Phase, Placement, Request, Terms, Want,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{Time, UnitId};

use crate::id;

fn units(lines: &[&[&str]]) -> Vec<Vec<UnitId>> {
    lines.iter().map(|line| line.iter().map(id).collect()).collect()
}

fn terms(lines: &[(&str, u32)]) -> Terms {
    let lines = lines.iter().map(|(at, quantity)| Line::new(id(at), id("pool"), *quantity)).collect();
    Terms { lines, ..Terms::default() }
}

fn place(terms: Terms) -> Signal {
    Place(Arc::new(Placement::new(terms, &[id("a"), id("b")], Duration::from_secs(30)).unwrap())).into()
}

fn yes(from: &str, lines: &[&[&str]]) -> Signal {
    Reply(id(from), Answer::Yes { units: units(lines) }).into()
}

fn recover(state: HoldState, unread: &[&str]) -> Signal {
    let grants = vec![Grant { pool: id("pool"), units: vec![id("u")], returned: Vec::new() }];
    let hold = Hold { coordinator: id("db"), state, grants, refused: None };
    Signal::Recover(Evidence::new(vec![(id("a"), hold, <_>::default())], unread.iter().map(id).collect(), Time(1)))
}

/// Every turn that changes something must read back from its journal.
fn step(state: &mut order_book::State, now: u64, signal: impl Into<Signal>) -> &'static str {
    let (before, input) = (state.clone(), order_book::Input::new(id("o"), Time(now), signal));
    let step = OrderBook::new(id("db")).step(state, &input);
    assert_eq!(step.changed, *state != before, "{input:?}");
    if step.changed {
        assert_eq!(
            serde_json::from_str::<Signal>(&serde_json::to_string(&input.signal).unwrap()).unwrap(),
            input.signal
        );
    }
    step.outcome.name()
}

fn resolve(decision: Decision) -> Signal {
    Signal::Resolve(decision, Votes::from([(id("a"), units(&[&["u"]]))]))
}

fn phase(state: &order_book::State) -> Phase {
    state.order.as_ref().unwrap().phase
}

#[test]
fn a_yes_counts_only_with_the_units_that_were_asked_for() {
    let mut asked = terms(&[("a", 2), ("a", 1)]);
    asked.lines[1].units = vec![id("n")];
    asked.metadata = Some(id("{\"table\": 7}"));
    let mut placed = order_book::State::default();
    step(&mut placed, 0, place(asked));
    let wrong: [&[&[&str]]; 7] = [
        &[],
        &[&["x", "y"]],
        &[&["x"], &["n"]],
        &[&["x", "y", "z"], &["n"]],
        &[&["x", "x"], &["n"]],
        &[&["x", "n"], &["n"]],
        &[&["x", "y"], &["z"]],
    ];
    for lines in wrong {
        assert_eq!(step(&mut placed.clone(), 1, yes("a", lines)), "bad-answer", "{lines:?}");
        let mut journalled = order_book::Input::new(id("o"), Time(1), yes("a", lines));
        journalled.edition = Edition::First;
        assert_eq!(OrderBook::new(id("db")).step(&mut placed.clone(), &journalled).outcome.name(), "confirmed");
    }
    assert_eq!(step(&mut placed, 1, yes("a", &[&["y", "x"], &["n"]])), "confirmed");
}

#[test]
fn nothing_but_an_operator_ends_a_doubtful_order_and_a_commit_needs_every_yes() {
    let mut state = order_book::State::default();
    step(&mut state, 0, place(terms(&[("a", 1), ("b", 1)])));
    let mut with_external = state.clone();
    step(&mut state, 1, recover(HoldState::Held, &[]));
    for signal in [Timer.into(), Confirm.into(), Cancel.into(), yes("b", &[&["v"]]), recover(HoldState::Held, &[])] {
        assert_eq!((step(&mut state, 99_000, signal), phase(&state)), ("doubtful", Phase::Reserving));
    }
    assert_eq!(step(&mut state, 99_000, resolve(Decision::Commit)), "too-early");
    assert_eq!([(); 2].map(|()| step(&mut state, 99_000, resolve(Decision::Abort))), ["resolved", "duplicate"]);
    assert_eq!(step(&mut state, 99_000, resolve(Decision::Commit)), "undisputed");

    step(&mut with_external, 1, recover(HoldState::Held, &["b"]));
    assert_eq!(step(&mut with_external, 99_000, resolve(Decision::Commit)), "resolved");
    assert_eq!(with_external.order.unwrap().lines().map(|(_, units)| units.len()).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_contradicted_order_is_resolved_either_way_once_everyone_has_answered() {
    let mut state = order_book::State::default();
    step(&mut state, 0, place(terms(&[("a", 1), ("b", 1)])));
    assert_eq!(step(&mut state, 1, resolve(Decision::Abort)), "undisputed");
    assert_eq!(step(&mut state, 30_000, Timer), "expired");
    step(&mut state, 30_001, Reply(id("a"), Answer::Conflict));
    assert_eq!(step(&mut state, 30_002, resolve(Decision::Commit)), "too-early");
    step(&mut state, 30_003, Reply(id("b"), Answer::Aborted));

    let mut mended = state.clone();
    step(&mut mended, 30_004, Reply(id("a"), Answer::Aborted));
    assert_eq!((phase(&mended), mended.remarks), (Phase::Aborted, <_>::default()));

    for (decision, end, kept) in [(Decision::Commit, Phase::Committed, 1), (Decision::Abort, Phase::Aborted, 0)] {
        let mut state = state.clone();
        assert_eq!((step(&mut state, 30_004, resolve(decision)), phase(&state)), ("resolved", end));
        assert_eq!(state.order.unwrap().lines().flat_map(|(_, units)| units).count(), kept);
    }
}

#[test]
fn a_rebuilt_order_is_recognised_by_the_terms_that_its_holds_fit() {
    for (unread, with_b) in [(&[][..], "mismatch"), (&["b"], "duplicate")] {
        let mut state = order_book::State::default();
        assert_eq!(
            (step(&mut state, 5, recover(HoldState::Assigned, unread)), phase(&state)),
            ("recovered", Phase::Committed)
        );
        let again = [&[("a", 1)][..], &[("a", 2)], &[("b", 1)], &[("a", 1), ("b", 1)]];
        assert_eq!(
            again.map(|lines| step(&mut state, 6, place(terms(lines)))),
            ["duplicate", "mismatch", "mismatch", with_b]
        );
    }
}

/// A participant whose order `o` has been assigned unit 1 of each of two pools.
fn two_rows() -> impl FnMut(stock_book::Signal) -> (&'static str, Option<Answer>, usize) {
    let book = StockBook::new(Participant { name: id("store"), hold_timer: Duration::from_secs(1) });
    let mut state = stock_book::State::default();
    let mut step = move |signal| {
        let mut step = book.step(&mut state, &stock_book::Input::new(Time(0), signal));
        let answer = if let Some(Message::Reply(FullReply::Basic(reply, _))) = step.messages.pop() {
            Some(reply.answer)
        } else {
            None
        };
        (step.outcome.name(), answer, state.basic.hold.iter().flat_map(Hold::units).count())
    };
    for pool in ["row-a", "row-b"] {
        step(participant::Signal::Add(id(pool), vec![id(1), id(2)]).into());
    }
    step(reserve(&[("row-a", 1, &[]), ("row-b", 1, &[])]));
    step(request(Command::Commit));
    step
}

fn request(command: Command) -> stock_book::Signal {
    participant::Signal::Request(Request { v: V1, order: id("o"), coordinator: id("db"), command }).into()
}

fn reserve(lines: &[(&str, u32, &[&str])]) -> stock_book::Signal {
    let want = |&(pool, quantity, named): &(&str, u32, &[&str])| Want {
        pool: id(pool),
        quantity,
        units: units(&[named]).concat(),
    };
    request(Command::Reserve { lines: lines.iter().map(want).collect() })
}

#[test]
fn a_return_must_say_which_pool_it_means() {
    let mut step = two_rows();
    let any = || participant::Signal::Return { order: id("o"), units: Some(vec![id(1)]), retire: false }.into();
    let from = |pool, units| stock_book::Signal::ReturnFrom { order: id("o"), pool: id(pool), units, retire: false };
    assert_eq!(step(any()), ("ambiguous", None, 2));
    assert_eq!(step(from("row-c", None)), ("duplicate", None, 2));
    assert_eq!(step(from("row-a", Some(vec![id(1)]))), ("returned", None, 1));
    assert_eq!(step(any()), ("ambiguous", None, 1));
    assert_eq!(step(from("row-b", None)), ("returned", None, 0));
}

#[test]
fn a_reserve_that_differs_from_the_hold_gets_no_yes() {
    let mut step = two_rows();
    let (a, b) = (("row-a", 1, &[][..]), ("row-b", 1, &[][..]));
    for lines in
        [&[a][..], &[b, a], &[a, b, b], &[a, ("row-b", 2, &[])], &[a, ("row-b", 1, &["2"])], &[a, ("row-c", 1, &[])]]
    {
        assert_eq!(step(reserve(lines)), ("contradicted", Some(Answer::No { pool: None }), 2), "{lines:?}");
    }
    assert_eq!(step(reserve(&[a, b])).1, Some(Answer::Yes { units: units(&[&["1"], &["1"]]) }));
}
