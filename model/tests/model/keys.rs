//! The sound protocol holds whichever keys a scenario combines, and no value that a file may have makes the checker fail.

use inlockstep_model::{Limits, Progress, Scenario, Verdict};

/// The smallest bounds, and each key one step from there. A known limit of the protocol comes with its cure.
const REPLICATION: (&str, &[&str]) = (
    "versions = 1",
    &[
        "keys = 2",
        "versions = 2",
        "instances = 2",
        "crashes = 1",
        "power_cuts = 1",
        "gap = 'redeliver'",
        "replicas = 2",
        "max_pending = 1",
        "repair = true",
        "broker_loss = true; repair = true",
        "deletes = true; versions = 2",
        "poison = true; repair = true",
        "strays = true",
        "contracts = true",
        "owner_instances = 2",
        "pages = true",
        "restore = 'owner'; recover = true",
        "restore = 'owner'; replace = true",
        "restore = 'owner'",
        "restore = 'both'",
        "restore = 'replica'",
        "second_database = true",
        "old_stream = true",
        "follows = true",
        "skip_gaps = true",
        "capture = true",
        "capture = true; bypass = true",
        "retention = true",
    ],
);
const RESERVATION: (&str, &[&str]) = (
    "stock = [1]",
    &[
        "orders = 2",
        "stock = [1, 1]",
        "instances = 2",
        "crashes = 1",
        "power_cuts = 1",
        "deadlines = false",
        "hold_timer = false",
        "manual = true",
        "returns = true",
        "named = true",
        "restocks = true",
        "strays = true",
        "contracts = true",
        "quantity = 2",
        "pools = 2",
        "participant_instances = 2",
        "bad_answers = true",
        "refusals = true",
        "shortcuts = true",
        "counted = true",
        "extends = true",
        "order_returns = true",
        "changes = 1",
        "pending = true",
        "valid_until = true",
        "restore = 'coordinator'; recover = true",
        "restore = 'participant'; recover = true",
        "restore = 'coordinator'",
        "restore = 'participant'",
        "restore = 'both'",
        "stock = [1, 1]; external = true",
        "second_database = true",
        "retention = true",
        "application = 1",
    ],
);

/// A later key takes the place of an earlier one. There is none if the file is refused.
fn scenario(protocol: &str, keys: &[&str]) -> Option<Scenario> {
    let keys: std::collections::BTreeMap<_, _> =
        keys.iter().flat_map(|it| it.split("; ")).filter_map(|it| it.split_once(" = ")).collect();
    let text: String = keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
    Scenario::parse(&text.replace('\n', "; "), &format!("protocol = '{protocol}'\n{text}")).ok()
}

/// What is wrong with the result of a search of up to this many states.
fn complaint(scenario: &Scenario, states: usize) -> Option<String> {
    let mut limits = Limits::default();
    limits.max_states = states.try_into().unwrap();
    let Ok(report) =
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| scenario.check(&limits, &Progress::default())))
    else {
        return Some(format!("{} panics", scenario.name()));
    };
    let unreached: Vec<_> = report.witnesses.iter().filter(|it| !it.reached).map(|it| it.name).collect();
    match report.counterexample {
        Some(found) => Some(format!("{}\n{found}", scenario.name())),
        None => (report.verdict == Verdict::Holds && !report.ok)
            .then(|| format!("{} misses {unreached:?}", scenario.name())),
    }
}

/// `LOCKSTEP_PAIR_STATES` makes the searches go further.
fn every_pair(protocol: &str, (smallest, keys): (&str, &[&str])) {
    let states = std::env::var("LOCKSTEP_PAIR_STATES").map_or(1500, |states| states.parse().unwrap());
    let pairs = (0..keys.len()).flat_map(|one| (one..keys.len()).map(move |other| [smallest, keys[one], keys[other]]));
    // This pair is a known limit, and the scenario `redeliver-stalls`.
    let pairs = pairs.filter(|pair| *pair != ["versions = 2", "gap = 'redeliver'", "max_pending = 1"]);
    let scenarios: Vec<_> = pairs.filter_map(|pair| scenario(protocol, &pair)).collect();
    assert!(scenarios.len() > 200);
    let complaints: Vec<_> = scenarios.iter().filter_map(|scenario| complaint(scenario, states)).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));

    let bounds = serde_json::json!(scenarios[0].bounds());
    let is_tried = |key: &&String| keys.iter().any(|it| it.contains(&format!("{key} = ")));
    assert_eq!(bounds.as_object().unwrap().keys().find(|key| !is_tried(key)), None);
}

#[test]
fn replication_holds_with_every_pair_of_keys() {
    every_pair("replication", REPLICATION);
}

/// One version leaves no room for events that overtake each other.
#[test]
fn replication_holds_with_every_pair_of_keys_and_two_versions() {
    every_pair("replication", ("versions = 2", REPLICATION.1));
}

#[test]
fn reservation_holds_with_every_pair_of_keys() {
    every_pair("reservation", RESERVATION);
}

#[test]
fn each_key_can_be_at_the_end_of_its_range() {
    let stock = |units, participants| format!("stock = {:?}", vec![units; participants]);
    let replication = [
        "keys = 32",
        "versions = 100",
        "instances = 8",
        "crashes = 100; power_cuts = 100",
        "max_pending = 1000000",
        "replicas = 3",
        "replicas = 2; instances = 4",
        "owner_instances = 8",
        "capture = true; keys = 4; instances = 8; versions = 100",
    ];
    let reservation = [
        "orders = 32",
        "instances = 8",
        "crashes = 100",
        "power_cuts = 100",
        "quantity = 100",
        "application = 100",
        "pools = 8",
        "participant_instances = 8",
        &stock(0, 1),
        &stock(100, 1),
        &stock(1, 16),
        "quantity = 100; pools = 5",
        "quantity = 100; pools = 8; counted = true",
        &format!("pools = 8; {}", stock(1, 12)),
        &format!("participant_instances = 8; instances = 8; {}", stock(1, 16)),
    ];
    let all =
        replication.map(|keys| ("replication", keys)).into_iter().chain(reservation.map(|keys| ("reservation", keys)));
    let complaints: Vec<_> =
        all.filter_map(|(protocol, keys)| complaint(&scenario(protocol, &[keys]).expect(keys), 50)).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n\n"));
}

#[test]
fn an_order_larger_than_the_protocol_allows_is_refused() {
    for keys in ["quantity = 100\npools = 6", &format!("pools = 8\nstock = {:?}", [1; 13])] {
        let error = Scenario::parse("mine", &format!("protocol = 'reservation'\n{keys}")).unwrap_err().to_string();
        assert!(error.contains("an order has a line for each pool of each participant"), "{error}");
    }
}
