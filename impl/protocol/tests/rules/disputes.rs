//! Orders and holds with several lines and pools, external participants and contradictions.

use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm, Place, Reply, Timer};
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Signal, State, Votes};
use inlockstep_protocol::reservation::participant::{self, Message, Participant};
use inlockstep_protocol::reservation::recovery::Evidence;
use inlockstep_protocol::reservation::{
    AbortCode, Answer, Command, Decision, Grant, Hold, HoldStage, Item, Line, Order, Phase, Placement, Refusal,
    Request, Stage, Terms, Vote, Want,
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
    Place(Arc::new(Placement::new(terms, &[id("a"), id("b")], Duration::from_secs(30)).unwrap()))
}

fn yes(from: &str, lines: &[&[&str]]) -> Signal {
    Reply(id(from), Answer::Yes(Vote::new(units(lines), [])))
}

fn recover(stage: fn(Vec<Grant>) -> HoldStage, unread: &[&str]) -> Signal {
    let grants = vec![Grant::Units { pool: id("pool"), units: vec![id("u")], returned: Vec::new() }];
    let holds = vec![(id("a"), Hold::new(id("db"), stage(grants)))];
    Signal::Recover(Evidence { holds, unread: unread.iter().map(id).collect(), since: Time(1) })
}

/// Every turn that changes something must read back from its journal.
fn step(state: &mut State, now: u64, signal: Signal) -> &'static str {
    let (before, input) = (state.clone(), Input { order: id("o"), now: Time(now), signal });
    let step = Coordinator { database: id("db") }.step(state, &input);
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
    Signal::Resolve(decision, Votes::from([(id("a"), units(&[&["u"]]))]), <_>::default())
}

fn phase(state: &State) -> Phase {
    state.as_ref().unwrap().phase()
}

fn live(state: &State) -> &Order {
    state.as_ref().unwrap().live().unwrap()
}

#[test]
fn a_yes_counts_only_with_the_units_that_were_asked_for() {
    let mut asked = terms(&[("a", 2), ("a", 1)]);
    asked.lines[1].want = Want::Named(vec![id("n")]);
    asked.metadata = Some(id("{\"table\": 7}"));
    let mut placed = State::default();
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
    }
    assert_eq!(step(&mut placed, 1, yes("a", &[&["y", "x"], &["n"]])), "confirmed");
}

#[test]
fn nothing_but_an_operator_ends_a_doubtful_order_and_a_commit_needs_every_yes() {
    let mut state = State::default();
    step(&mut state, 0, place(terms(&[("a", 1), ("b", 1)])));
    let mut with_external = state.clone();
    step(&mut state, 1, recover(HoldStage::Held, &[]));
    for signal in [Timer, Confirm, Cancel, yes("b", &[&["v"]]), recover(HoldStage::Held, &[])] {
        assert_eq!((step(&mut state, 99_000, signal), phase(&state)), ("doubtful", Phase::Reserving));
    }
    assert_eq!(step(&mut state, 99_000, resolve(Decision::Commit)), "too-early");
    assert_eq!([(); 2].map(|()| step(&mut state, 99_000, resolve(Decision::Abort))), ["resolved", "duplicate"]);
    assert_eq!(step(&mut state, 99_000, resolve(Decision::Commit)), "undisputed");

    step(&mut with_external, 1, recover(HoldStage::Held, &["b"]));
    assert_eq!(step(&mut with_external, 99_000, resolve(Decision::Commit)), "resolved");
    assert_eq!(live(&with_external).lines().map(|entry| entry.granted.len()).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn a_contradicted_order_is_resolved_either_way_once_everyone_has_answered() {
    let mut state = State::default();
    step(&mut state, 0, place(terms(&[("a", 1), ("b", 1)])));
    assert_eq!(step(&mut state, 1, resolve(Decision::Abort)), "undisputed");
    assert_eq!(step(&mut state, 30_000, Timer), "expired");
    step(&mut state, 30_001, Reply(id("a"), Answer::Conflict));
    assert_eq!(step(&mut state, 30_002, resolve(Decision::Commit)), "too-early");
    step(&mut state, 30_003, Reply(id("b"), Answer::Aborted));

    let mut mended = state.clone();
    step(&mut mended, 30_004, Reply(id("a"), Answer::Aborted));
    assert_eq!((&live(&mended).stage, live(&mended).overruled), (&Stage::Aborted(AbortCode::Expired.alone()), false));

    for (decision, end, kept) in [(Decision::Commit, Phase::Committed, 1), (Decision::Abort, Phase::Aborted, 0)] {
        let mut state = state.clone();
        assert_eq!((step(&mut state, 30_004, resolve(decision)), phase(&state)), ("resolved", end));
        assert_eq!(live(&state).lines().flat_map(|entry| entry.granted).count(), kept);
    }
}

#[test]
fn a_rebuilt_order_is_recognised_by_the_terms_that_its_holds_fit() {
    for (unread, with_b) in [(&[][..], "mismatch"), (&["b"], "duplicate")] {
        let mut state = State::default();
        assert_eq!(
            (step(&mut state, 5, recover(HoldStage::Assigned, unread)), phase(&state)),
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
fn two_rows() -> impl FnMut(participant::Signal) -> (&'static str, Option<Answer>, usize) {
    let store = Participant { name: id("store"), hold_timer: Duration::from_secs(1) };
    let mut state = participant::State::default();
    let mut step = move |signal| {
        let mut step = store.step(&mut state, &participant::Input { now: Time(0), signal });
        let answer = if let Some(Message::Reply(reply)) = step.messages.pop() { Some(reply.answer) } else { None };
        (step.outcome.name(), answer, state.hold.iter().flat_map(Hold::units).count())
    };
    for pool in ["row-a", "row-b"] {
        step(participant::Signal::Add(id(pool), vec![id(1), id(2)]));
    }
    step(reserve(&[("row-a", 1, &[]), ("row-b", 1, &[])]));
    step(request(Command::Commit));
    step
}

fn request(command: Command) -> participant::Signal {
    participant::Signal::Request(Request {
        v: V1,
        order: id("o"),
        coordinator: id("db"),
        participants: Vec::new(),
        command,
    })
}

fn reserve(lines: &[(&str, u32, &[&str])]) -> participant::Signal {
    let want = |&(pool, quantity, named): &(&str, u32, &[&str])| Item {
        line: None,
        pool: id(pool),
        want: if named.is_empty() { Want::Any(quantity) } else { Want::Named(units(&[named]).concat()) },
        data: None,
    };
    request(Command::Reserve { lines: lines.iter().map(want).collect() })
}

#[test]
fn a_return_must_say_which_pool_it_means() {
    let mut step = two_rows();
    let any = || participant::Signal::Return { order: id("o"), pool: None, units: Some(vec![id(1)]), retire: false };
    let from = |pool, units| participant::Signal::Return { order: id("o"), pool: Some(id(pool)), units, retire: false };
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
        assert_eq!(step(reserve(lines)), ("contradicted", Some(Answer::No(Refusal::default())), 2), "{lines:?}");
    }
    assert_eq!(step(reserve(&[a, b])).1, Some(Answer::Yes(Vote::new(units(&[&["1"], &["1"]]), []))));
}

#[test]
fn a_committed_order_gets_the_lines_that_a_lost_change_has_added_to_its_hold() {
    let mut state = State::default();
    for signal in [place(terms(&[("a", 1)])), yes("a", &[&["u"]]), Reply(id("a"), Answer::Committed)] {
        step(&mut state, 1, signal);
    }
    let grants = vec![Grant::Units { pool: id("pool"), units: vec![id("swapped")], returned: Vec::new() }];
    let holds = vec![(id("a"), Hold { revision: 2, ..Hold::new(id("db"), HoldStage::Assigned(grants)) })];
    let found = Signal::Recover(Evidence { holds, unread: <_>::default(), since: Time(1) });
    assert_eq!([step(&mut state, 2, found.clone()), step(&mut state, 3, found)], ["recovered", "duplicate"]);
    let kept: Vec<Vec<_>> = live(&state).lines().map(|line| line.units().cloned().collect()).collect();
    assert_eq!(kept, units(&[&[], &["swapped"]]));
}
