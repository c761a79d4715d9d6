//! The order of one transaction's changes, which the model takes as given.

use inlockstep_protocol::replication::capture::nesting::Versions;
use proptest::prelude::*;

/// A trigger's call: the version of the row that went, and the one that came, whose value is its number.
type Call = (Option<usize>, Option<usize>);

/// The calls for a key that has a row, or has none, at each moment.
fn calls(has_row: &[bool]) -> Vec<Call> {
    let version = |moment: usize| has_row[moment].then_some(moment);
    (1..has_row.len()).map(|moment| (version(moment - 1), version(moment))).collect()
}

fn held_after_each(calls: &[Call]) -> Vec<Option<usize>> {
    let mut versions = Versions::default();
    calls.iter().map(|&(removed, added)| versions.take(removed, added.zip(added)).copied()).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn calls_in_order_give_each_state_and_in_any_order_the_last(
        (ordered, shuffled) in prop::collection::vec(any::<bool>(), 2..8)
            .prop_flat_map(|has_row| (Just(calls(&has_row)), Just(calls(&has_row)).prop_shuffle()))
    ) {
        let states: Vec<_> = ordered.iter().map(|(_, added)| *added).collect();
        prop_assert_eq!(held_after_each(&shuffled).pop(), states.last().copied());
        prop_assert_eq!(held_after_each(&ordered), states);
    }
}
