//! Runs the tables of `specs/reservation.md`. Each pair of a state and an input must do what its first matching row says,
//! and each row must be the first for some pair.

use std::collections::BTreeSet;
use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::{self, Coordinator};
use inlockstep_protocol::reservation::participant::{self, Participant};
use inlockstep_protocol::reservation::recovery::Evidence;
use inlockstep_protocol::reservation::stock::Pool;
use inlockstep_protocol::reservation::table::{Act, Advice, Obstacle, Row};
use inlockstep_protocol::reservation::{
    Answer, Change, Command, Confirm, Decision, Delay, Grant, Hold, HoldStage, HoldState, Holdings, Item, Line,
    MAX_AMOUNT, Order, Placement, Proposal, Quote, Refusal, Removal, Request, Returner, Ruling, Silence, Stored, Terms,
    Verdict, Vote, Want,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::wire::V1;

use crate::id;

const SPECIFICATION: &str = include_str!("../../../../specs/reservation.md");

type Words = Vec<&'static str>;

/// The words that are true of a state, those of an input, and what the step gave for each of the other columns.
type Case = (&'static str, &'static str, Vec<Words>);

fn words(text: &'static str) -> Words {
    text.split('`').skip(1).step_by(2).collect()
}

/// Checks the first table under a heading, and gives its outcomes.
fn check(heading: &str, cases: &[Case]) -> BTreeSet<&'static str> {
    let lines = SPECIFICATION.lines().skip_while(|line| line.trim_start_matches(['#', ' ']) != heading);
    let rows = lines.skip_while(|line| !line.starts_with('|')).take_while(|line| line.starts_with('|')).skip(2);
    let rows: Vec<Vec<_>> = rows.map(|row| row[1..row.len() - 1].split('|').collect()).collect();
    // Commas part the alternatives. One without a word, such as "any", always fits.
    let fits = |cell: &'static str, truths: &str| {
        cell.split(',').any(|choice| words(choice).iter().all(|word| truths.split(' ').any(|truth| truth == *word)))
    };
    let (mut unused, mut wrong) = (rows.iter().collect::<BTreeSet<_>>(), Vec::new());
    for (state, input, observed) in cases {
        let row = rows.iter().find(|row| fits(row[0], state) && fits(row[1], input));
        let row = row.unwrap_or_else(|| panic!("{heading}: no row has {state} and {input}"));
        let specified: Vec<_> = row[2..].iter().map(|cell| words(cell)).collect();
        if specified != *observed {
            wrong.push(format!("{state}; {input}: {observed:?}, and not {}", row.join("|")));
        }
        unused.remove(row);
    }
    assert!(wrong.is_empty(), "{heading}:\n{}", wrong.join("\n"));
    assert!(unused.is_empty(), "{heading}: no case reaches {unused:?}");
    let known = |word: &&str| {
        cases.iter().any(|(state, input, _)| [state, input].iter().any(|it| it.split(' ').any(|it| it == *word)))
    };
    let unknown: Words =
        rows.iter().flat_map(|row| [words(row[0]), words(row[1])].concat()).filter(|word| !known(word)).collect();
    assert!(unknown.is_empty(), "{heading}: no case has {unknown:?}");
    rows.iter().map(|row| words(row[2])[0]).collect()
}

fn first_true<const N: usize>(words: [(&'static str, bool); N]) -> Words {
    words.into_iter().find(|(_, is_true)| *is_true).map(|(word, _)| word).into_iter().collect()
}

fn grants(pools: &[&str]) -> Vec<Grant> {
    pools.iter().map(|pool| Grant::Units { pool: id(pool), units: vec![id("u")], returned: Vec::new() }).collect()
}

fn is_changing(order: &Order) -> bool {
    order.stage.standing().is_changing()
}

fn placement(confirm: Confirm, quantity: u32) -> Placement {
    let quote = Some(Quote { collection: id("c"), key: id("k"), version: None });
    let lines = vec![Line { quote, ..Line::new(id("a"), id("p"), quantity) }, Line::new(id("b"), id("p"), 1)];
    let placement =
        Placement::new(Terms { lines, confirm, ..Terms::default() }, &[id("a"), id("b")], Duration::from_secs(30));
    Placement { stamps: vec![(Version(1), id(10))], ..placement.unwrap() }
}

/// An order's input for its first word. A reply is from the first participant that the order waits for.
fn order_signal(word: &str, order: Option<&Order>) -> coordinator::Signal {
    use coordinator::Signal::*;
    let from = order.and_then(|order| order.waits_for().next().cloned()).unwrap_or(id("a"));
    let confirm = order.and_then(|order| Some(order.placement.as_ref()?.terms.confirm));
    let own = placement(confirm.unwrap_or(inlockstep_protocol::reservation::Confirm::Manual), 1);
    let recover = |stages: Vec<HoldStage>| {
        let holds = ["a", "b"].into_iter().zip(stages).map(|(at, stage)| (id(at), Hold::new(id("db"), stage)));
        Recover(Evidence { holds: holds.collect(), unread: BTreeSet::new(), since: Time(1) })
    };
    let held = HoldStage::Held(grants(&["p"]));
    let both = || [id("a"), id("b")];
    let change = |name: &str, add: &[&str], remove: &[u32], able: Vec<_>| {
        let add = add.iter().map(|at| Line::new(id(at), id("q"), 1)).collect();
        let change =
            self::Change { add, remove: remove.iter().map(|&line| Removal { line, pool: None, want: None }).collect() };
        Change(Proposal { id: id(name), change: change.into(), stamps: Vec::new(), able })
    };
    // An answer to the request that is under way.
    let revision = order.map_or(0, |order| order.changes.revision);
    let asked = order.map_or(Vec::new(), |it| if revision > 0 { it.grown_items(&from) } else { it.items(&from) });
    let vote = Vote { revision, ..Vote::new(vec![vec![id("u")]; asked.len()], []) };
    let refusal = Refusal { revision: Some(revision).filter(|_| order.is_some_and(is_changing)), ..Refusal::default() };
    match word {
        "place" => Place(own.into()),
        "place-auto" => Place(placement(<_>::default(), 1).into()),
        "place-other" => Place(placement(own.terms.confirm, 2).into()),
        "repeat" => Repeat(own.terms.into()),
        "confirm" => Confirm,
        "cancel" => Cancel,
        "extend" => Extend(Duration::from_secs(60)),
        "extend-less" => Extend(Duration::from_secs(1)),
        "return" => Return([id("a"), id("b")].into()),
        "return-unable" => Return([id("a")].into()),
        "first-add" => change("first", &["a", "b"], &[0], both().into()),
        "first-remove" => change("first", &[], &[0, 1], both().into()),
        "same-change" => {
            let first = order.and_then(|order| order.changes.list.first());
            let Change(new) = change("first", &[], &[1], both().into()) else { unreachable!() };
            Change(Proposal { change: first.map_or(new.change.clone(), |first| first.change.clone()), ..new })
        }
        "other-change" => change("first", &[], &[7], both().into()),
        "add" => change("new", &["a"], &[], both().into()),
        "remove" => change("new", &[], &[1], both().into()),
        "bad-change" => change("new", &[], &[7], both().into()),
        "change-unable" => change("new", &[], &[1], Vec::new()),
        "wake" => Wake,
        "yes" => Reply(from, Answer::Yes(vote)),
        "bad-yes" => Reply(from, Answer::Yes(Vote { units: vec![vec![id("x"), id("y")]], ..vote })),
        "lapsed-yes" => Reply(from, Answer::Yes(Vote { valid_until: Some(Time(0)), ..vote })),
        "no" => Reply(from, Answer::No(refusal)),
        "no-with-reason" => Reply(from, Answer::No(Refusal { reason: Some("declined".into()), ..refusal })),
        "pending" => Reply(from, Answer::Pending { data: None }),
        "notice" => Notice(from, id("db"), Holdings::default()),
        "committed" => Reply(from, Answer::Committed),
        "aborted" => Reply(from, Answer::Aborted),
        "returned" => Reply(from, Answer::Returned),
        "conflict" => Reply(from, Answer::Conflict),
        "stranger" => Reply(id("c"), Answer::Conflict),
        "silence" => Silence(self::Silence::new(from, None)),
        "inquiry" => Inquiry(from, id("db")),
        "foreign-inquiry" => Inquiry(from, id("other")),
        "unadmitted-inquiry" => Unadmitted(Inquiry(from, id("db")).into()),
        "unadmitted" => Unadmitted(Reply(from, Answer::Committed).into()),
        "timer" => Timer,
        "resolve-commit" => Resolve(Decision::Commit, <_>::default(), both().into()),
        "resolve-abort" => Resolve(Decision::Abort, <_>::default(), both().into()),
        "found-held" => recover(vec![held; 2]),
        "found-one-held" => recover(vec![held]),
        "found-assigned" => recover(vec![HoldStage::Assigned(grants(&["p"])), held]),
        "found-released" => recover(vec![HoldStage::Released(None), held]),
        "found-less" => {
            let less = Hold { revision: 9, ..Hold::new(id("db"), HoldStage::Assigned(Vec::new())) };
            Recover(Evidence { holds: vec![(id("a"), less)], unread: BTreeSet::from([id("b")]), since: Time(1) })
        }
        "found-returned" => RecoverReturn,
        "prune" => Prune,
        "erase" => Erase,
        "erase-quotes" => EraseQuotes(vec![(id("c"), id("k"), Version(2))]),
        other => panic!("{other} is no input of the coordinator"),
    }
}

const ORDER_INPUTS: &str = "place, place-other, repeat, confirm, cancel, extend, extend-less, return, return-unable, yes reply, \
    same-change remove change, other-change bad-change change, add change, remove change, bad-change change, change-unable change, wake, notice, \
    lapsed-yes yes reply, pending reply, found-less found-assigned, bad-yes reply, no reply, no-with-reason no reply, committed reply, aborted reply, returned reply, conflict reply, stranger reply, \
    silence, inquiry, foreign-inquiry, unadmitted-inquiry, unadmitted, timer, resolve-commit, resolve-abort, found-held, \
    found-assigned, found-released, found-returned, prune, erase, erase-quotes";

/// The words that are true of an order, and the inputs that lead there.
const ORDERS: &[(&str, &str)] = &[
    ("none", ""),
    ("reserving", "place"),
    ("reserving overdue", "place"),
    ("reserving silent", "place silence"),
    ("reserving one-left", "place yes"),
    ("reserving one-left auto", "place-auto yes"),
    ("held", "place yes yes"),
    ("held overdue", "place yes yes"),
    ("reserving pending", "place pending"),
    ("growing changed", "place yes yes first-add"),
    ("growing changed overdue", "place yes yes first-add"),
    ("growing changed silent", "place yes yes first-add silence"),
    ("growing changed pending", "place yes yes first-add pending"),
    ("growing changed one-left", "place yes yes first-add yes"),
    ("shrinking changed", "place yes yes first-remove"),
    ("shrinking changed one-left", "place yes yes first-remove yes"),
    ("shrinking changed overdue", "place yes yes first-remove"),
    ("refunding changed", "place yes yes confirm committed committed first-remove"),
    ("refunding changed one-left", "place yes yes confirm committed committed first-remove yes"),
    ("refunding changed contradicted", "place yes yes confirm committed committed first-remove no"),
    ("refunding changed contradicted one-left", "place yes yes confirm committed committed first-remove yes no"),
    ("returned unreturned", "place yes yes confirm committed committed return returned no resolve-commit"),
    ("undoing one-left", "place yes yes confirm committed no resolve-abort"),
    ("undoing contradicted one-left", "place yes yes confirm committed no resolve-abort no"),
    ("doubtful", "place found-held"),
    ("doubtful unvoted", "place found-one-held"),
    ("committing", "place yes yes confirm"),
    ("committing one-left", "place yes yes confirm committed"),
    ("committing contradicted noted", "place yes yes confirm conflict"),
    ("committing contradicted one-left", "place yes yes confirm committed conflict"),
    ("committed", "place yes yes confirm committed committed"),
    ("committed erased", "place yes yes confirm committed committed erase"),
    ("committed pruned", "place yes yes confirm committed committed prune"),
    ("returning", "place yes yes confirm committed committed return"),
    ("returning one-left", "place yes yes confirm committed committed return returned"),
    ("returning contradicted", "place yes yes confirm committed committed return conflict"),
    ("returning contradicted one-left", "place yes yes confirm committed committed return returned conflict"),
    ("returned", "place yes yes confirm committed committed return returned returned"),
    ("returned pruned", "place yes yes confirm committed committed return returned returned prune"),
    ("aborting", "place cancel"),
    ("aborting one-left", "place cancel aborted"),
    ("aborting contradicted noted", "place cancel conflict"),
    ("aborting contradicted one-left", "place cancel aborted conflict"),
    ("aborted", "place cancel aborted aborted"),
    ("aborted unplaced", "cancel"),
    ("aborted erased pruned", "place cancel aborted aborted erase prune"),
];

fn order_change(before: Option<&Stored>, after: &Stored) -> Words {
    let (Some(Stored::Live(old)), Stored::Live(new)) = (before, after) else {
        let is_pruned = before.is_some_and(|before| before.live().is_some());
        return first_true([(after.standing().name(), before.is_none()), ("pruned", is_pruned), ("erased", true)]);
    };
    let contradictors = |order: &Order| order.stage.round().map_or(0, |round| round.contradicted_by.len());
    first_true([
        (after.standing().name(), old.stage.standing() != new.stage.standing()),
        ("erased", old.erased != new.erased),
        ("change", old.changes.list != new.changes.list),
        ("removal", old.changes != new.changes),
        ("terms", old.placement != new.placement),
        ("deadline", old.expires_at != new.expires_at),
        ("vote", old.parts != new.parts || (new.stage.round().is_none() && !old.waits_for().eq(new.waits_for()))),
        ("contradicted", contradictors(new) > contradictors(old)),
        ("answer", !old.waits_for().eq(new.waits_for())),
        ("silent", matches!(new.stage.delay(), Some(Delay::Silent(_)))),
        ("pending", new.stage.is_pending()),
        ("awake", old.stage.is_pending()),
    ])
}

#[test]
fn the_coordinator_follows_its_table() {
    let (mut cases, mut kinds) = (Vec::new(), BTreeSet::new());
    let mut step = |state: &mut coordinator::State, word: &str, now| {
        let signal = order_signal(word, state.as_ref().and_then(Stored::live));
        kinds.insert(signal.kind());
        Coordinator { database: id("db") }.step(state, &coordinator::Input { order: id("o"), now: Time(now), signal })
    };
    for &(truths, past) in ORDERS {
        let mut before = None;
        past.split_whitespace().for_each(|word| _ = step(&mut before, word, 1));
        assert_eq!(before.as_ref().map_or("none", |it| it.standing().name()), truths.split(' ').next().unwrap());
        for input in ORDER_INPUTS.split(", ") {
            let mut after = before.clone();
            let now = if truths.contains("overdue") { 40_000 } else { 2 };
            let done = step(&mut after, input.split(' ').next().unwrap(), now);
            assert_eq!(done.changed, after != before, "{truths}, {input}");
            let (mut requests, mut rulings) = (Words::new(), Words::new());
            for message in done.messages {
                match message {
                    coordinator::Message::Request(_, request) => requests.push(request.command.name()),
                    coordinator::Message::Ruling(_, ruling) => rulings.push(ruling.verdict.name()),
                }
            }
            requests.dedup();
            let stored = after.filter(|_| done.changed).map(|after| order_change(before.as_ref(), &after));
            cases.push((truths, input, vec![vec![done.outcome.name()], stored.unwrap_or_default(), requests, rulings]));
        }
    }
    assert_eq!(check("Coordinator", &cases), coordinator::Outcome::ALL.iter().map(|it| it.name()).collect());
    assert_eq!(kinds, coordinator::Kind::ALL.iter().copied().collect());
}

/// A participant's input for its first word. The order wants the one unit `u` of each of the pools `p` and `q`.
fn hold_signal(word: &str) -> participant::Signal {
    use participant::Signal::{Add, Adjust, Free, Prune, Recover, RecoverReturn, Retire, Return, Timer, Unadmitted};
    let (database, word) = word.strip_prefix("foreign-").map_or(("db", word), |word| ("other", word));
    let request = |command| {
        participant::Signal::Request(Request {
            v: V1,
            order: id("o"),
            coordinator: id(database),
            participants: Vec::new(),
            command,
        })
    };
    let reserve = |quantity| {
        let lines = ["p", "q"].map(|pool| Item { line: None, pool: id(pool), want: Want::Any(quantity), data: None });
        request(Command::Reserve { lines: lines.into() })
    };
    let change = |revision, pools: &[&str], want: Want| {
        let line = |pool: &&str| Item { line: None, pool: id(pool), want: want.clone(), data: None };
        request(Command::Change { revision, lines: pools.iter().map(line).collect(), reduction: None })
    };
    let own = Want::Named(vec![id("u")]);
    let bare = Ruling {
        v: V1,
        order: id("o"),
        coordinator: id(database),
        participants: Vec::new(),
        verdict: Verdict::Commit,
        keeps: None,
    };
    let ruling = |verdict| participant::Signal::Ruling(Ruling { verdict, ..bare.clone() });
    let give_back = |pool, units| Return { order: id("o"), pool, units, retire: false };
    let found = |stage| Recover(id("o"), Hold::new(id(database), stage));
    let back = |pool| Grant::Units { pool: id(pool), units: vec![id("u")], returned: vec![id("u")] };
    match word {
        "reserve" => reserve(1),
        "reserve-more" => reserve(2),
        "change" => change(2, &["p"], own),
        "same-lines" => change(2, &["p", "q"], own),
        "change-more" => change(2, &["p"], Want::Any(2)),
        "old-change" => change(0, &["p"], own),
        "heard" => participant::Signal::Ruling(Ruling { keeps: Some(Holdings::default()), ..bare.clone() }),
        "found-changed" => {
            Recover(id("o"), Hold { revision: 5, ..Hold::new(id(database), HoldStage::Held(grants(&["q"]))) })
        }
        "commit" => request(Command::Commit),
        "abort" => request(Command::Abort),
        "recall" => request(Command::Return),
        "unadmitted" => Unadmitted(request(Command::Commit).into()),
        "ruling-commit" => ruling(Verdict::Commit),
        "ruling-abort" => ruling(Verdict::Abort),
        "ruling-undecided" => ruling(Verdict::Undecided),
        "ruling-unknown" => ruling(Verdict::Unknown),
        "timer" => Timer(id("o")),
        "return" => give_back(None, None),
        "return-part" => give_back(Some(id("p")), None),
        "return-ambiguous" => give_back(None, Some(vec![id("u")])),
        "free" => Free(id("o")),
        "prune" => Prune(id("o")),
        "found-held" => found(HoldStage::Held(grants(&["p", "q"]))),
        "found-assigned" => found(HoldStage::Assigned(grants(&["p", "q"]))),
        "found-returned" => found(HoldStage::Returned(vec![back("p"), back("q")], Returner::Coordinator)),
        "found-released" => found(HoldStage::Released(None)),
        "found-resold" => RecoverReturn(id("o"), id("p"), id("u")),
        "add" => Add(id("p"), vec![id("u")]),
        "add-q" => Add(id("q"), vec![id("u")]),
        "retire" => Retire(id("p"), id("u")),
        "adjust" => Adjust(id("p"), id("first"), 5),
        "adjust-other" => Adjust(id("p"), id("first"), 6),
        "adjust-short" => Adjust(id("p"), id("new"), -6),
        "adjust-huge" => Adjust(id("p"), id("new"), MAX_AMOUNT.cast_signed() + 1),
        "adjust-new" => Adjust(id("p"), id("new"), 1),
        other => panic!("{other} is no input of a participant"),
    }
}

const HOLD_INPUTS: &str = "reserve, reserve-more, change, change-more, old-change, foreign-change, heard ruling-commit ruling, \
    found-changed found-held, commit, abort, recall, unadmitted, foreign-reserve, foreign-commit, \
    foreign-abort, foreign-recall, foreign-ruling-commit foreign-ruling ruling, foreign-found-released foreign-found, \
    ruling-commit ruling, ruling-abort ruling, ruling-undecided ruling, ruling-unknown ruling, timer, return, return-part, \
    return-ambiguous, free, prune, found-held, found-assigned, found-returned, found-released, found-resold";

const HOLDS: &[(&str, &str)] = &[
    ("none", "add add-q"),
    ("none taken", "add add-q reserve"),
    ("held", "add add-q reserve"),
    ("assigned", "add add-q reserve commit"),
    ("held changed", "add add-q reserve same-lines"),
    ("held changed refused", "add add-q reserve change-more"),
    ("assigned changed", "add add-q reserve commit same-lines"),
    ("returned unreported", "add add-q reserve commit return"),
    ("returned", "add add-q reserve commit return heard"),
    ("returned recalled", "add add-q reserve commit recall"),
    ("returned pruned", "add add-q reserve commit return heard prune"),
    ("released", "add add-q abort"),
    ("released", "reserve"),
    ("released pruned", "add add-q abort prune"),
];

const POOLS: &[(&str, &str)] = &[
    ("none", ""),
    ("units gone", "add retire"),
    ("units free", "add"),
    ("units taken", "add add-q reserve"),
    ("units retiring", "add add-q reserve retire"),
    ("counted", "adjust"),
];

/// Runs each input on each state, where `change` names what a step has stored.
fn participant_cases(
    states: &'static [(&str, &str)],
    inputs: &'static str,
    change: fn(&participant::State, &participant::State) -> Words,
    kinds: &mut BTreeSet<participant::Kind>,
) -> Vec<Case> {
    let mut step = |state: &mut participant::State, word: &str| {
        let signal = hold_signal(word);
        kinds.insert(signal.kind());
        state.adjustment =
            state.adjustment.filter(|_| signal.adjustment().is_some_and(|(_, id)| id.as_str() == "first"));
        Participant { name: id("store"), hold_timer: Duration::ZERO }
            .step(state, &participant::Input { now: Time(0), signal })
    };
    let mut cases = Vec::new();
    for &(truths, past) in states {
        let mut before = participant::State::default();
        past.split_whitespace().for_each(|word| _ = step(&mut before, word));
        // Its units are then another order's.
        before.hold.take_if(|_| truths == "none taken");
        for input in inputs.split(", ") {
            let mut after = before.clone();
            let done = step(&mut after, input.split(' ').next().unwrap());
            assert_eq!(done.changed, (&after.hold, &after.stock) != (&before.hold, &before.stock), "{truths}, {input}");
            let sent = done.messages.iter().map(|message| match message {
                participant::Message::Reply(reply) => reply.answer.name(),
                participant::Message::Inquiry(inquiry) => inquiry.keeps.as_ref().map_or("inquiry", |_| "notice"),
            });
            let stored = if done.changed { change(&before, &after) } else { Words::new() };
            cases.push((truths, input, vec![vec![done.outcome.name()], stored, sent.collect()]));
        }
    }
    cases
}

/// The pools `p` and `q` are in tables, which offer the row `u` unless that is taken.
fn table_cases() -> Vec<Case> {
    let blocked = || Advice { obstacle: Some(Obstacle::Blocked), ..Advice::default() };
    let objects = || Advice { obstacle: Some(Obstacle::Objects(id("p"), "too long".into())), ..Advice::default() };
    let obscured = || Advice { obscured: [id("p")].into(), ..Advice::default() };
    let chosen = |units: &[&str]| Advice { chosen: [(0, units.iter().map(id).collect())].into(), ..Advice::default() };
    let mut cases = Vec::new();
    for (truths, advice, inputs) in [
        ("free", Advice::default(), "add retire adjust reserve"),
        ("free blocked", blocked(), "reserve commit abort"),
        ("free objects", objects(), "reserve change-more change commit abort"),
        ("free obscured", obscured(), "reserve"),
        ("taken obscured", obscured(), "reserve change-more"),
        ("taken", Advice::default(), "reserve change-more"),
        ("free", chosen(&["u"]), "reserve"),
        ("free bad-choice", chosen(&[]), "reserve"),
        ("free bad-choice", chosen(&["v"]), "reserve"),
        ("free bad-choice", chosen(&["u", "u"]), "reserve change-more"),
    ] {
        for input in inputs.split(' ') {
            let mut pool = Pool { is_in_table: true, ..Pool::of_units() };
            (!truths.starts_with("taken")).then(|| pool.offer(id("u")));
            let mut state = participant::State::default();
            state.stock.pools.extend([(id("p"), pool.clone()), (id("q"), pool)]);
            let step = |state: &mut _, word| {
                Participant { name: id("store"), hold_timer: Duration::ZERO }
                    .step(state, &participant::Input { now: Time(0), signal: hold_signal(word) })
            };
            if ["change", "commit", "abort"].contains(&input) {
                step(&mut state, "reserve");
            }
            state.advice = advice.clone();
            let before = state.clone();
            let done = step(&mut state, input);
            assert_eq!(done.changed, state != before, "{truths}, {input}");
            let sent = done.messages.iter().map(|message| match message {
                participant::Message::Reply(reply) => reply.answer.name(),
                participant::Message::Inquiry(_) => "inquiry",
            });
            cases.push((truths, input, vec![vec![done.outcome.name()], sent.collect()]));
        }
    }
    cases
}

#[test]
fn a_write_to_a_table_follows_its_table() {
    let case = |act: Act, row: Row| (act.name(), row.name(), vec![vec![act.on(row).name()]]);
    let cases: Vec<_> = Act::ALL.iter().flat_map(|&act| Row::ALL.iter().map(move |&row| case(act, row))).collect();
    assert_eq!(check("Writes", &cases).len(), 4);
}

#[test]
fn a_participant_follows_its_tables() {
    let of_hold = |before: &participant::State, after: &participant::State| {
        let (old, new) = (before.hold.as_ref(), after.hold.as_ref().unwrap());
        first_true([
            (new.state().name(), old.map(Hold::state) != Some(new.state())),
            ("pruned", new.is_pruned()),
            ("recalled", new.is_recalled()),
            ("lines", new.state() == HoldState::Held && old.map(Hold::grants) != Some(new.grants())),
            ("part", old.map(Hold::grants) != Some(new.grants())),
            ("revision", old.map(|old| old.revision) != Some(new.revision)),
            ("reported", true),
        ])
    };
    let of_pool = |_: &participant::State, after: &participant::State| match after.stock.unit(&id("p"), &id("u")) {
        Some(unit) => {
            first_true([("retiring", unit.retiring), ("taken", unit.status.order().is_some()), ("free", true)])
        }
        None => first_true([("counted", after.adjustment.is_some()), ("gone", true)]),
    };
    let mut kinds = BTreeSet::new();
    let mut outcomes = check("Participant", &participant_cases(HOLDS, HOLD_INPUTS, of_hold, &mut kinds));
    let inputs = "add, retire, adjust, adjust-other, adjust-short, adjust-huge, adjust-new";
    let mut cases = participant_cases(POOLS, inputs, of_pool, &mut kinds);
    cases.iter_mut().for_each(|(.., observed)| assert_eq!(observed.pop(), Some(Words::new())));
    outcomes.extend(check("Pools", &cases));
    outcomes.extend(check("Pools in tables", &table_cases()));
    assert_eq!(outcomes, participant::Outcome::ALL.iter().map(|it| it.name()).collect());
    assert_eq!(kinds, participant::Kind::ALL.iter().copied().collect());
}
