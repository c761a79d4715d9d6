use std::collections::BTreeSet;

use inlockstep_model::Scenario;

#[test]
fn a_mistake_gets_its_place_and_its_cause() {
    let error = |text: &str| format!("{text:?}\n  {}\n", Scenario::parse("mine.toml", text).unwrap_err());
    let reservation = [
        "odrers = 2",
        "orders = 0",
        "orders = 1000000",
        "orders = '2'",
        "crashes = -1",
        "instances = 9",
        "stock = []",
        "stock = [1, -1]",
        "stock = 3",
        "versions = 3",
        "flaw = 'timer-release'",
        "flaw = 'no-outbox'",
        "expect = 'converges'",
        "orders = 1\norders = 2",
    ];
    let replication =
        ["gap = 'skip'", "max_pending = 0", "manual = true", "expect = 'converge'", "instances = 5\nreplicas = 2"];
    let errors = ["", "protocol = 'raft'"].map(error).concat()
        + &reservation.map(|keys| error(&format!("protocol = 'reservation'\n{keys}"))).concat()
        + &replication.map(|keys| error(&format!("protocol = 'replication'\n{keys}"))).concat();
    insta::assert_snapshot!(errors);
}

#[test]
fn the_defaults_are_as_documented() {
    let bounds = |text| serde_json::to_string(Scenario::parse("", text).unwrap().bounds()).unwrap();
    insta::assert_snapshot!([bounds("protocol = 'replication'"), bounds("protocol = 'reservation'")].join("\n"));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved = Scenario::parse("", "\u{feff}protocol=\"reservation\"\r\n\r\n\torders  =  2 # two\r\n").unwrap();
    assert_eq!(saved.bounds(), Scenario::parse("", "protocol = 'reservation'\norders = 2").unwrap().bounds());
}

#[test]
fn every_file_in_specs_is_a_builtin() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/scenarios")).unwrap();
    let files: BTreeSet<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(files, Scenario::builtins().iter().map(|scenario| format!("{}.toml", scenario.name())).collect());
}

#[test]
fn a_misspelt_name_gets_the_nearest() {
    assert_eq!(
        Scenario::load("no-outbx").unwrap_err().to_string(),
        "unknown scenario `no-outbx`; did you mean `no-outbox`?"
    );
}
