//! Refinement of TCommit, the specification of transaction commit in Gray and Lamport's "Consensus on Transaction
//! Commit". Each order is one transaction, and each participant one of its resource managers.
//!
//! The mapping reads holds alone. A step that commits no hold is therefore a stutter, and every other is checked here.

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::properties::Holds;
use inlockstep_protocol::reservation::{Hold, HoldState};

use crate::Claim;
use crate::system::machines::Breach;

pub(super) const CLAIM: Claim = Claim::safety(
    "refines-tcommit",
    "every step is a step, or a stutter, of Gray and Lamport's transaction commit specification",
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Manager {
    Working,
    Prepared,
    Committed,
    Aborted,
}

impl Manager {
    fn of(hold: Option<&Hold>) -> Self {
        match hold.map(Hold::state) {
            None => Self::Working,
            Some(HoldState::Held) => Self::Prepared,
            Some(HoldState::Assigned | HoldState::Returned) => Self::Committed,
            Some(HoldState::Released) => Self::Aborted,
        }
    }
}

/// Whether TCommit lets one manager go `from` one state `to` another, while the `others` stay as they are.
fn allows(from: Manager, to: Manager, mut others: impl Iterator<Item = Manager>) -> bool {
    use Manager::{Aborted, Committed, Prepared, Working};

    match (from, to) {
        _ if from == to => true,
        (Working, Prepared) => true,
        (Prepared, Committed) => others.all(|other| matches!(other, Prepared | Committed)),
        (Working | Prepared, Aborted) => others.all(|other| other != Committed),
        (_, _) => false,
    }
}

/// Checks the step in which the participant at `site` went from `before` to what it has in `holds`.
pub(super) fn step(order: &OrderId, site: usize, before: Option<&Hold>, holds: &Holds<'_>) -> Result<(), Breach> {
    let (from, to) = (Manager::of(before), Manager::of(holds[site].1));
    let others = holds.iter().enumerate().filter(|(index, _)| *index != site).map(|(_, other)| other);
    if allows(from, to, others.clone().map(|(_, hold)| Manager::of(*hold))) {
        return Ok(());
    }
    let others: String = others.map(|(name, hold)| format!(", while {name} is {}", Manager::of(*hold))).collect();
    let fact = format!("for order {order}, {} goes from {from} to {to}{others}", holds[site].0);
    Err(Breach { property: CLAIM.name, fact })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Manager::{Aborted, Committed, Prepared, Working};
    use super::*;

    /// Every manager is working, prepared or aborted (3^n states), or some have committed and the rest are prepared.
    #[test]
    fn three_managers_reach_34_states_and_none_with_both_decisions() {
        let (mut seen, mut stack) = (HashSet::new(), vec![[Working; 3]]);
        while let Some(state) = stack.pop() {
            assert!(!(state.contains(&Committed) && state.contains(&Aborted)), "{state:?}");
            if !seen.insert(state.map(|manager| manager as u8)) {
                continue;
            }
            for (index, to) in (0..3).flat_map(|index| [Working, Prepared, Committed, Aborted].map(|to| (index, to))) {
                if allows(state[index], to, (0..3).filter(|&other| other != index).map(|other| state[other])) {
                    stack.push(std::array::from_fn(|other| if other == index { to } else { state[other] }));
                }
            }
        }
        assert_eq!(seen.len(), 27 + 7);
    }
}
