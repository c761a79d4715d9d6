//! The properties that no flawed variant breaks can fail too.

use inlockstep_protocol::Time;
use inlockstep_protocol::replication::properties::faithful;
use inlockstep_protocol::replication::{Content, Head, Version};
use inlockstep_protocol::reservation::properties::{conserved, decided_once};
use inlockstep_protocol::reservation::stock::Counts;
use inlockstep_protocol::reservation::{Decision, Order, Part, Round, Stage, Stored};

use crate::id;

#[test]
fn faithful_fails_on_another_value() {
    let head = Head::of(Version(1), &Content::Value(id(10)));
    assert!(faithful(&id("k"), head, Some(head.fingerprint)).is_ok());
    assert!(faithful(&id("k"), head, Some(Content::Deleted.fingerprint())).is_err());
}

#[test]
fn conserved_fails_on_a_lost_unit() {
    let counts = Counts { free: 1, held: 2, assigned: 3 };
    assert!(conserved(&id("p"), counts, 10, 4).is_ok());
    assert!(conserved(&id("p"), counts, 10, 3).is_err());
}

#[test]
fn decided_once_fails_on_a_changed_decision_or_a_missing_yes() {
    let committing = |units| {
        let (stage, parts) = (Stage::Committing(Round::default()), vec![Part::new(id("a"), units)]);
        Stored::Live(Order { stage, parts, ..Order::new(None, &[], Time(0), Time(1)) })
    };
    let voted = committing(Some(Vec::new()));
    assert!(decided_once(&id("o"), Some(Decision::Commit), Some(&voted)).is_ok());
    assert!(decided_once(&id("o"), Some(Decision::Abort), Some(&voted)).is_err());
    assert!(decided_once(&id("o"), Some(Decision::Commit), None).is_err());
    assert!(decided_once(&id("o"), None, Some(&committing(None))).is_err());
}
