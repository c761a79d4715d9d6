//! Several flaws, rules and invariants in a scenario file.

use inlockstep_model::{Finding, Limits, Progress, Report, Scenario, Verdict};

use crate::{assert_holds, builtin, check, scenario, violated};

fn example(name: &str) -> Report {
    check(&Scenario::load(&format!("{}/../examples/designs/{name}.toml", env!("CARGO_MANIFEST_DIR"))).unwrap())
}

fn result(report: &Report, name: &str) -> Finding {
    report.properties.iter().find(|property| property.claim.name == name).unwrap().result
}

#[test]
fn the_examples_answer_their_questions() {
    assert_holds(&example("own-invariant"));
    assert_eq!(example("presumed-commit").counterexample.unwrap().property, "atomic");
    let food = example("food-delivery");
    assert_eq!(["atomic", "exclusive"].map(|name| result(&food, name)), [Finding::Violated; 2]);
    let saga = example("saga");
    assert_eq!(["atomic", "agent-needs-packet"].map(|name| result(&saga, name)), [Finding::Violated; 2]);
    assert_eq!(["compensated", "settles"].map(|name| result(&saga, name)), [Finding::Holds; 2]);
}

#[test]
fn flaws_add_up_in_any_order() {
    for (protocol, keys, [one, other], properties) in [
        (
            "replication",
            "versions = 1; crashes = 2",
            ["publish-before-commit", "ack-before-commit"],
            ["never-leads", "converges"],
        ),
        ("replication", "versions = 1; instances = 2", ["no-queue-group", "deliver-new"], ["only-missed", "converges"]),
        (
            "reservation",
            "orders = 2; stock = [2]; deadlines = false",
            ["anonymous-holds", "timer-releases"],
            ["exclusive", "atomic"],
        ),
    ] {
        let both = |one, other| check(&scenario(protocol, &format!("{keys}; flaw = ['{one}', '{other}']")));
        let report = both(one, other);
        assert!(properties.iter().all(|name| violated(&report).contains(name)), "{one}: {:?}", violated(&report));
        assert_eq!(report.states, both(other, one).states);
    }
}

#[test]
fn a_rule_changes_each_of_the_four_roles() {
    for (protocol, keys, rule, property) in [
        ("replication", "", "role = 'owner', state = 'live', input = 'write', sends = false", "converges"),
        ("replication", "strays = true", "role = 'owner', input = 'unmet', as = 'write'", "ignores-strays"),
        ("replication", "", "role = 'replica', input = 'early', as = []", "converges"),
        ("replication", "", "role = 'replica', state = 'any', input = 'early', as = ['next']", "in-order-once"),
        (
            "reservation",
            "hold_timer = false",
            "role = 'coordinator', input = 'timer', outcome = 'resent', sends = false",
            "settles",
        ),
        ("reservation", "", "role = 'participant', state = 'held', input = 'ruling-undecided', as = 'abort'", "atomic"),
    ] {
        let report = check(&scenario(protocol, &format!("{keys}; rules = [{{ {rule} }}]")));
        let counterexample = report.counterexample.unwrap();
        assert_eq!((counterexample.property, counterexample.flawed.is_empty()), (property, false), "{rule}");
    }
}

#[test]
fn a_rule_that_never_acts_gets_a_warning() {
    let rules = "rules = [{ role = 'coordinator', input = 'no', as = 'cancel' }, { role = 'participant', input = 'prune', as = [] }]";
    let report = check(&scenario("reservation", &format!("stock = [1, 0]; {rules}")));
    assert_eq!(report.warnings, ["rule 2 never acts within these bounds: the participant ignores `prune`"]);
}

#[test]
fn every_rule_that_can_be_written_can_be_checked_and_told() {
    let mut limits = Limits::default();
    (limits.max_states, limits.threads) = (150.try_into().unwrap(), 1.try_into().unwrap());
    for (protocol, keys) in [
        ("replication", "retention = true; strays = true; deletes = true; poison = true; repair = true"),
        ("reservation", "stock = [1]; manual = true; returns = true; order_returns = true; retention = true"),
    ] {
        for words in builtin(protocol).possible_words() {
            for other in &words.inputs {
                let inputs: Vec<_> = words.inputs.iter().filter(|it| (words.substitutes)(it).contains(other)).collect();
                if !inputs.is_empty() {
                    let rule = format!("role = '{}', input = {inputs:?}, as = '{other}'", words.role);
                    let report = scenario(protocol, &format!("{keys}; rules = [{{ {rule} }}]"))
                        .check(&limits, &Progress::default());
                    assert!(!report.ok, "{rule}");
                }
            }
        }
    }
}

#[test]
fn an_invariant_sees_the_stores_and_what_a_client_was_told() {
    for (protocol, keys, holds, fact) in [
        (
            "replication",
            "versions = 3",
            "records.all(r, r.replica.parked.size() + 1 < 3)",
            "the owner has CZQ at version 3 with 1 unsent, and the replica at version 0 with 2 and 3 parked",
        ),
        (
            "reservation",
            "",
            "stock.store.free > 0",
            "delivery has 1 free, 0 held and 0 assigned; store has 0 free, 1 held and 0 assigned",
        ),
        (
            "reservation",
            "orders = 2; stock = [1]",
            "!orders.exists(o, o.id == '2' && o.told == 'commit')",
            "order 2 is committing, with 1 held at store",
        ),
        (
            "reservation",
            "stock = [1]; restore = 'coordinator'; deadlines = false; hold_timer = false",
            "orders.filter(o, o.told == 'commit').all(o, o.state != 'none')",
            "order 1 is unknown, though its client was told \"commit\", with 1 held at store",
        ),
    ] {
        let report = check(&scenario(
            protocol,
            &format!("{keys}; expect = 'mine'; invariants = [{{ name = 'mine', holds = {holds:?} }}]"),
        ));
        assert_eq!((report.verdict, report.counterexample.unwrap().facts), (Verdict::Violated, vec![fact.to_owned()]));
    }
}

#[test]
fn a_mistake_in_a_design_gets_its_place_and_the_valid_words() {
    let rules = [
        "role = 'replica', input = 'next'",
        "role = 'participant', state = ['held', 'hled'], input = 'timer', as = []",
        "role = 'participant', as = []",
        "role = 'participant', input = 'timer'",
        "role = 'participant', input = 'timer', as = 'reserve'",
        "role = 'participant', input = 7",
    ];
    let deep = format!("{}true{}", "(".repeat(900), ")".repeat(900));
    let invariants = [
        "orders.all(o, true || o.hodls.store == 'held')",
        "orders.all(o, o.holds.billing == 'held')",
        "orders.all(o, o.holds.all(p, o.holds[p] != 'asigned'))",
        "orders.filter(o, true).all(o, o.state in ['held', 'comitted'])",
        "orders.all(o, o.id != 1)",
        "orders.all(o, o.units.store != '1')",
        "order.all(o, true)",
        "orders.state == 'held'",
        "orders.every(o, true)",
        "orders.size()",
        "orders.all(o, o.state < 3)",
        "orders.all(o, o.state = 'held')",
        "",
        &deep,
    ];
    let rules = rules.map(|rule| format!("rules = [{{ {rule} }}]"));
    let invariants = invariants.map(|holds| format!("invariants = [{{ name = 'mine', holds = {holds:?} }}]"));
    let others =
        ["flaw = ['lease', 'no-outbox']", "invariants = [{ name = 'atomic', holds = 'true' }]"].map(String::from);
    let error = |keys: &String| {
        format!(
            "{keys:.100}\n  {}\n",
            Scenario::parse("mine", &format!("protocol = 'reservation'\n{keys}")).unwrap_err()
        )
    };
    insta::assert_snapshot!(rules.iter().chain(&invariants).chain(&others).map(error).collect::<String>());
}

#[test]
fn the_deepest_expression_that_is_accepted_can_be_evaluated() {
    let nested = |depth| format!("{}true{}", "[1].all(x, ".repeat(depth), ")".repeat(depth));
    let file =
        |depth| format!("protocol = 'replication'\ninvariants = [{{ name = 'deep', holds = '{}' }}]", nested(depth));
    let depth = (1..100).take_while(|&depth| Scenario::parse("deep", &file(depth)).is_ok()).count();
    assert!((5..99).contains(&depth), "{depth}");
    assert_holds(&check(&Scenario::parse("deep", &file(depth)).unwrap()));
}

#[test]
fn the_words_of_a_rule_are_those_of_the_tables() {
    for protocol in ["replication", "reservation"] {
        let text = std::fs::read_to_string(format!("{}/../specs/{protocol}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for words in builtin(protocol).possible_words() {
            let missing = words.states.iter().chain(&words.inputs).filter(|word| !text.contains(&format!("`{word}`")));
            assert_eq!(missing.collect::<Vec<_>>(), [&""; 0], "{}", words.role);
        }
    }
}

#[test]
fn a_violation_says_that_the_property_that_was_asked_for_holds() {
    let file = "protocol = 'reservation'\nflaw = 'timer-releases'";
    let report = check(&Scenario::parse("mine", file).unwrap().with_focus("conserved").unwrap());
    let warnings = report.warnings.join("\n");
    assert!(warnings.starts_with("`conserved` holds, so the counterexample is to another"), "{warnings}");
}
