use std::collections::BTreeMap;
use std::time::Duration;

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome, Participant, Signal, State};
use inlockstep_protocol::reservation::{
    Answer, Command, Hold, HoldState, Item, Refusal, Request, Ruling, Verdict, Vote, Want,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;
use inlockstep_protocol::{OrderId, Time};

use crate::id;

/// A participant with all of its holds, and one pool.
#[derive(Default)]
struct Shop {
    state: State,
    holds: BTreeMap<Option<OrderId>, Option<Hold>>,
}

impl Shop {
    fn with(units: &[&str]) -> Self {
        let mut shop = Self::default();
        shop.add(units);
        shop
    }

    fn step(&mut self, signal: Signal) -> (Outcome, Option<Answer>) {
        let hold = self.holds.entry(signal.order().cloned()).or_default();
        self.state.hold = hold.take();
        let before = self.state.clone();
        let mut step = Participant { name: id("store"), hold_timer: Duration::from_secs(1) }
            .step(&mut self.state, &Input { now: Time(0), signal });
        assert_eq!(step.changed, self.state != before);
        *hold = self.state.hold.take();
        (step.outcome, if let Some(Message::Reply(reply)) = step.messages.pop() { Some(reply.answer) } else { None })
    }

    fn add(&mut self, units: &[&str]) -> Outcome {
        self.step(Signal::Add(id("pool"), units.iter().map(id).collect())).0
    }

    fn ask(&mut self, database: &str, order: &str, command: Command) -> Answer {
        self.step(Signal::Request(Request {
            v: V1,
            order: id(order),
            coordinator: id(database),
            participants: Vec::new(),
            command,
        }))
        .1
        .unwrap()
    }

    fn assign(&mut self, order: &str, quantity: u32) {
        self.ask("db", order, reserve(&[(quantity, &[])]));
        assert_eq!(self.ask("db", order, Command::Commit), Answer::Committed);
    }

    fn give_back(&mut self, order: &str, units: Option<&[&str]>, retire: bool) -> Outcome {
        self.step(Signal::Return {
            order: id(order),
            pool: None,
            units: units.map(|units| units.iter().map(id).collect()),
            retire,
        })
        .0
    }

    /// Each unit with the order that has it.
    fn units(&self) -> String {
        let units = self.state.stock.pools["pool"].units().unwrap().iter();
        units
            .map(|(id, unit)| format!("{id}:{}", unit.status.order().map_or("-", OrderId::as_str)))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

fn reserve(lines: &[(u32, &[&str])]) -> Command {
    let want = |(quantity, units): &(u32, &[&str])| Item {
        line: None,
        pool: id("pool"),
        want: if units.is_empty() { Want::Any(*quantity) } else { Want::Named(units.iter().map(id).collect()) },
        data: None,
    };
    Command::Reserve { lines: lines.iter().map(want).collect() }
}

#[test]
fn a_line_for_any_unit_leaves_named_units_to_their_lines() {
    let answer = Shop::with(&["a", "b"]).ask("db", "o", reserve(&[(1, &[]), (1, &["a"])]));
    assert_eq!(answer, Answer::Yes(Vote::new(vec![vec![id("b")], vec![id("a")]], [])));
}

#[test]
fn lines_are_held_together_or_not_at_all_and_a_refusal_is_remembered() {
    let (mut shop, no) =
        (Shop::with(&["a", "b"]), Answer::No(Refusal { pool: Some(id("pool")), ..Refusal::default() }));
    assert_eq!(shop.ask("db", "o", reserve(&[(1, &[]), (2, &[])])), no);
    let unknown =
        Refusal { pool: Some(id("pool")), detail: Some(r#"unit "c" is unknown"#.into()), ..Refusal::default() };
    assert_eq!(shop.ask("db", "named", reserve(&[(1, &["c"])])), Answer::No(unknown));
    shop.add(&["c"]);
    assert_eq!(shop.ask("db", "o", reserve(&[(1, &[]), (2, &[])])), no);
    assert_eq!(shop.units(), "a:- b:- c:-");
}

#[test]
fn another_database_changes_nothing() {
    let mut shop = Shop::with(&["a", "b"]);
    shop.ask("db", "o", reserve(&[(1, &[])]));
    assert_eq!(shop.ask("other", "o", reserve(&[(1, &[])])), Answer::No(Refusal::default()));
    assert_eq!(shop.ask("other", "o", Command::Abort), Answer::Aborted);
    assert_eq!(shop.ask("other", "o", Command::Commit), Answer::Conflict);
    let ruling = |database, verdict| {
        Signal::Ruling(Ruling {
            v: V1,
            order: id("o"),
            coordinator: id(database),
            participants: Vec::new(),
            verdict,
            keeps: None,
        })
    };
    assert_eq!(shop.step(ruling("other", Verdict::Abort)).0, Outcome::Foreign);
    assert_eq!(shop.step(ruling("db", Verdict::Unknown)).0, Outcome::Orphaned);
    assert_eq!(shop.units(), "a:o b:-");
}

#[test]
fn a_repeated_return_leaves_the_unit_with_its_next_order() {
    let mut shop = Shop::with(&["a", "b"]);
    shop.assign("first", 2);
    assert_eq!(shop.give_back("first", Some(&["a"]), false), Outcome::Returned);
    shop.assign("second", 1);
    assert_eq!(shop.give_back("first", Some(&["a"]), true), Outcome::Duplicate);
    assert_eq!(shop.give_back("first", None, true), Outcome::Returned);
    assert_eq!(shop.units(), "a:second");
    assert_eq!(shop.holds[&Some(id("first"))].as_ref().unwrap().state(), HoldState::Returned);
}

#[test]
fn a_retired_unit_leaves_once_no_order_has_it_unless_it_is_added_again() {
    let mut shop = Shop::with(&["a", "b", "c"]);
    shop.assign("o", 2);
    let outcomes = ["a", "a", "b", "c", "c"].map(|unit| shop.step(Signal::Retire(id("pool"), id(unit))).0);
    assert_eq!(
        outcomes,
        [Outcome::Retiring, Outcome::Duplicate, Outcome::Retiring, Outcome::Retired, Outcome::Unknown]
    );
    assert_eq!((shop.add(&["b"]), shop.add(&["b"])), (Outcome::Added, Outcome::Duplicate));
    shop.give_back("o", None, false);
    let pool = &shop.state.stock.pools["pool"];
    assert_eq!((shop.units().as_str(), pool.stocked, pool.retired), ("b:-", 3, 2));
}

#[test]
fn an_operator_frees_only_held_units_and_a_later_commit_is_a_conflict() {
    let mut shop = Shop::with(&["a", "b"]);
    shop.assign("assigned", 1);
    shop.ask("db", "held", reserve(&[(1, &[])]));
    assert_eq!(shop.give_back("held", None, false), Outcome::WrongState);
    assert_eq!(
        ["assigned", "held"].map(|order| shop.step(Signal::Free(id(order))).0),
        [Outcome::WrongState, Outcome::Freed]
    );
    assert_eq!(shop.ask("db", "held", Command::Commit), Answer::Conflict);
    assert_eq!(shop.units(), "a:assigned b:-");
}
