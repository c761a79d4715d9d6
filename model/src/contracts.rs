//! Two properties of single steps, which a scenario with `contracts` checks beside those of its protocol.
//!
//! Breaking one loses no version and no unit. It misleads a client or an operator, or it wastes work.

use crate::Claim;
use crate::system::machines::Breach;

pub(crate) const TRUTHFUL: Claim = Claim::safety("truthful", "what a rule reports and notes is what has happened");
pub(crate) const FRUGAL: Claim = Claim::safety("frugal", "no rule writes, sends or reads what it has no need to");

/// The first of these faults that has occurred.
pub(crate) fn first<'a>(claim: Claim, faults: impl IntoIterator<Item = (bool, &'a str)>) -> Option<Breach> {
    let (_, fact) = faults.into_iter().find(|(has_occurred, _)| *has_occurred)?;
    Some(Breach { property: claim.name, fact: fact.into() })
}

/// A driver commits a step if, and only if, the step says that it has `changed` something.
pub(crate) fn commit(changed: bool, differs: bool) -> Option<Breach> {
    first(TRUTHFUL, [(differs && !changed, "a step changes its state, and asks for no commit")])
        .or(first(FRUGAL, [(changed && !differs, "a step asks for a commit, and changes nothing")]))
}

/// A recovery can be cut short and run again, so its second run must not have `changed` anything.
pub(crate) fn repeated_recovery(changed: bool) -> Option<Breach> {
    first(FRUGAL, [(changed, "a second recovery changes something")])
}
