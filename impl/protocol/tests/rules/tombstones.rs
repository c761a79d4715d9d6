//! A tombstone's hash of its terms cannot be migrated, so what it covers must never change.

use std::time::Duration;

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::{Fingerprint, Version};
use inlockstep_protocol::reservation::coordinator::{Coordinator, Input, Signal};
use inlockstep_protocol::reservation::{Confirm, Line, Placement, Quote, Stored, Terms, Want};
use inlockstep_protocol::turn::Machine;

use crate::id;

fn hash_after(terms: Terms, last: &[Signal]) -> Fingerprint {
    let placement = Placement::new(terms, &[id("a"), id("b")], Duration::from_secs(30)).unwrap();
    let mut state = None;
    for signal in [&[Signal::Cancel, Signal::Place(placement.into())], last].concat() {
        Coordinator { database: id("db") }.step(&mut state, &Input { order: id("o"), now: Time(1), signal });
    }
    let Some(Stored::Tombstone(tombstone)) = state else { panic!("{state:?}") };
    tombstone.terms.unwrap()
}

fn with_everything() -> Terms {
    let quote = Some(Quote { collection: id("c"), key: id("k"), version: Some(Version(3)) });
    let lines = vec![
        Line { data: Some(id(r#"{"card": 1.50}"#)), ..Line::wanting(id("b"), id("cards"), Want::Amount(2599)) },
        Line { quote, ..Line::wanting(id("a"), id("seats"), Want::Named(vec![id("y"), id("x")])) },
    ];
    Terms { lines, confirm: Confirm::Manual, ttl: Some(Duration::from_millis(1500)), metadata: Some(id("[7]")) }
}

#[test]
fn the_hash_covers_these_bytes() {
    let plain = Terms { lines: vec![Line::new(id("a"), id("seats"), 2)], ..Terms::default() };
    let bytes = r#"[{"lines":[{"participant":"a","pool":"seats","quantity":2}],"confirm":"auto"},[]]"#;
    assert_eq!(hash_after(plain, &[Signal::Prune]), Fingerprint::of(bytes.as_bytes()));

    let seats = r#"{"participant":"a","pool":"seats","quantity":2,"units":["x","y"],"quote":{"collection":"c","key":"k","version":3}}"#;
    let cards = r#"{"participant":"b","pool":"cards","quantity":0}"#;
    let outline = format!(r#""lines":[{seats},{cards}],"confirm":"manual","ttl":{{"secs":1,"nanos":500000000}}"#);
    let bytes = format!(
        r#"[{{{outline},"metadata":[7]}},[[{seats},{{}}],[{cards},{{"amount":2599,"data":{{"card":1.50}}}}]]]"#
    );
    assert_eq!(hash_after(with_everything(), &[Signal::Prune]), Fingerprint::of(bytes.as_bytes()));
}

#[test]
fn an_erasure_leaves_no_hash_of_a_value_whether_it_comes_before_or_after_pruning() {
    let without_values = hash_after(with_everything().erased(), &[Signal::Prune]);
    assert_ne!(hash_after(with_everything(), &[Signal::Prune]), without_values);
    for last in [[Signal::Erase, Signal::Prune], [Signal::Prune, Signal::Erase]] {
        assert_eq!(hash_after(with_everything(), &last), without_values);
    }
}
