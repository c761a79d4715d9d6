use std::sync::Arc;
use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::{Content, Record, Version};
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Message, Outcome, Signal, State};
use inlockstep_protocol::reservation::{
    AbortCode, Answer, BadOrder, Confirm, Line, Phase, Placement, Quote, Quoted, Terms, Verdict, Vote, Want,
};
use inlockstep_protocol::turn::{Machine, Step, Timer};

use crate::id;

fn line(participant: &str, quantity: u32, units: &[&str]) -> Line {
    let want = if units.is_empty() { Want::Any(quantity) } else { Want::Named(units.iter().map(id).collect()) };
    Line::wanting(id(participant), id("pool"), want)
}

fn placement(lines: Vec<Line>) -> Result<Placement, BadOrder> {
    Placement::new(
        Terms { lines, confirm: Confirm::Manual, ..Terms::default() },
        &[id("a"), id("b")],
        Duration::from_secs(30),
    )
}

fn place(lines: Vec<Line>) -> Signal {
    Signal::Place(Arc::new(placement(lines).unwrap()))
}

fn yes(from: &str, units: &[&str]) -> Signal {
    Signal::Reply(id(from), Answer::Yes(Vote::new(units.iter().map(|unit| vec![id(unit)]).collect(), [])))
}

fn step(state: &mut State, now: u64, signal: Signal) -> Step<Outcome, Message> {
    Coordinator { database: id("db") }.step(state, &Input { order: id("o"), now: Time(now), signal })
}

#[test]
fn a_malformed_order_is_refused_with_its_line() {
    for (lines, error) in [
        (vec![], BadOrder::Lines(0)),
        (vec![line("a", 1, &[]); 101], BadOrder::Lines(101)),
        (vec![line("a", 1000, &[]), line("b", 1, &[])], BadOrder::Units(1001)),
        (vec![line("a", 1, &[]), line("b", 0, &[])], BadOrder::Empty(1)),
        (vec![Line::wanting(id("a"), id("pool"), Want::Amount(0))], BadOrder::Amount(0)),
        (vec![line("a", 1, &["u"]), line("b", 1, &["u"]), line("a", 1, &["u"])], BadOrder::UnitTwice(2, id("u"))),
        (vec![line("c", 1, &[])], BadOrder::UnknownParticipant(0, id("c"))),
    ] {
        assert_eq!(placement(lines), Err(error));
    }
    assert!(placement(vec![line("a", 10, &[]); 100]).is_ok());
}

#[test]
fn an_id_used_again_must_mean_the_same_order() {
    let mut state = None;
    step(&mut state, 0, place(vec![line("b", 2, &["x", "y"]), line("a", 1, &[])]));
    assert_eq!(
        step(&mut state, 1, place(vec![line("a", 1, &[]), line("b", 2, &["y", "x"])])).outcome,
        Outcome::Duplicate
    );
    assert_eq!(
        step(&mut state, 1, place(vec![line("a", 2, &[]), line("b", 2, &["y", "x"])])).outcome,
        Outcome::Mismatch
    );
}

#[test]
fn each_line_shows_its_own_units_whatever_the_reserving_order() {
    let mut state = None;
    step(&mut state, 0, place(vec![line("b", 1, &[]), line("a", 1, &[]), line("b", 1, &[])]));
    assert_eq!(
        state.as_ref().unwrap().live().unwrap().waits_for().collect::<Vec<_>>(),
        ["a"].map(id).iter().collect::<Vec<_>>()
    );
    step(&mut state, 0, yes("a", &["a1"]));
    step(&mut state, 0, yes("b", &["b1", "b2"]));
    assert_eq!(
        state.unwrap().live().unwrap().lines().map(|entry| entry.granted[0].to_string()).collect::<Vec<_>>(),
        ["b1", "a1", "b2"]
    );
}

#[test]
fn a_confirm_counts_only_between_the_last_yes_and_the_deadline() {
    let mut state = None;
    step(&mut state, 0, place(vec![line("a", 1, &[])]));
    assert_eq!(step(&mut state, 1, Signal::Confirm).outcome, Outcome::TooEarly);
    assert_eq!(step(&mut state, 2, yes("a", &["u"])).timer, Timer::Set(Time(30_000)));
    assert_eq!(step(&mut state.clone(), 29_999, Signal::Confirm).outcome, Outcome::Confirmed);
    assert_eq!(step(&mut state, 30_000, Signal::Confirm).outcome, Outcome::Expired);
    assert_eq!(state.unwrap().live().unwrap().stage.reason(), Some(&AbortCode::Expired.alone()));
}

#[test]
fn a_cancel_that_overtakes_its_order_leaves_it_aborted() {
    let mut state = None;
    step(&mut state, 0, Signal::Cancel);
    let placed = step(&mut state, 1, place(vec![line("a", 1, &[])]));
    assert_eq!((placed.outcome, placed.messages, state.unwrap().phase()), (Outcome::Overtaken, vec![], Phase::Aborted));
}

#[test]
fn resends_slow_down_to_a_limit_and_never_pass_the_deadline() {
    let mut state = None;
    let (mut timer, mut fired) = (step(&mut state, 0, place(vec![line("a", 1, &[])])).timer, Vec::new());
    while let (Timer::Set(due), Phase::Reserving) = (timer, state.as_ref().unwrap().phase()) {
        fired.push(due.0);
        timer = step(&mut state, due.0, Signal::Timer).timer;
    }
    assert_eq!(fired[..6], [500, 1000, 2000, 4000, 7000, 10_000]);
    assert_eq!(fired[fired.len() - 2..], [28_000, 30_000]);
}

#[test]
fn an_inquiry_that_this_database_cannot_answer_is_never_told_abort() {
    let verdict =
        |state: &mut State, database| match step(state, 0, Signal::Inquiry(id("a"), id(database))).messages.pop() {
            Some(Message::Ruling(_, ruling)) => ruling.verdict,
            other => panic!("{other:?}"),
        };
    let mut state = None;
    assert_eq!(verdict(&mut state, "db"), Verdict::Unknown);
    step(&mut state, 0, Signal::Cancel);
    assert_eq!((verdict(&mut state, "db"), verdict(&mut state, "other")), (Verdict::Abort, Verdict::Unknown));
}

#[test]
fn a_quote_waits_for_a_replica_that_is_behind_and_refuses_one_that_is_ahead() {
    let quote = |version: Option<u64>| Quote { collection: id("c"), key: id("k"), version: version.map(Version) };
    let at_two = |content| Some(Record { version: Version(2), content });
    let (live, current) = (at_two(Content::Value(id(50))), Quoted::Current(Version(2), id(50)));
    assert_eq!(
        [1, 2, 3].map(|seen| quote(Some(seen)).against(live.clone())),
        [Quoted::Stale(Version(2)), current.clone(), Quoted::Behind]
    );
    assert_eq!(
        [live, at_two(Content::Deleted), None].map(|replica| quote(None).against(replica)),
        [current, Quoted::Missing, Quoted::Missing]
    );
    assert_eq!(quote(Some(1)).against(None), Quoted::Behind);
}
