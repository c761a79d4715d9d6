//! What is left of a pruned order.
//!
//! A participant that forgot a released order would let a late reserve hold units. One that remembered an order which
//! the coordinator had forgotten would answer a new order of that id with the old units. No time limit settles this,
//! since a message can be later than any limit. So each side keeps a tombstone for good.

use super::stage::Standing;
use super::terms::Terms;
use super::terms_hash::hash;
use crate::replication::Fingerprint;

named! {
    /// The stages in which an order can be pruned.
    pub enum Ending {
        /// It has its units.
        Committed = "committed",
        /// It had them, and gave them back.
        Returned = "returned",
        /// It never had them.
        Aborted = "aborted",
    }
}

impl Ending {
    pub(super) const fn standing(self) -> Standing {
        match self {
            Self::Committed => Standing::Committed,
            Self::Returned => Standing::Returned,
            Self::Aborted => Standing::Aborted,
        }
    }
}

/// A pruned order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tombstone {
    /// How it ended.
    pub ending: Ending,
    /// The hash of its terms. There is none if they are not known, and any terms then pass for them.
    pub terms: Option<Fingerprint>,
    /// The hash of its terms without their values. A hash lets someone confirm a guess, so an erasure leaves only this.
    pub erased_terms: Option<Fingerprint>,
    /// See [`Order::overruled`](super::Order::overruled).
    pub overruled: bool,
    /// See [`Order::erased`](super::Order::erased).
    pub erased: bool,
}

impl Tombstone {
    pub(super) fn new(ending: Ending, terms: Option<&Terms>, overruled: bool, erased: bool) -> Self {
        Self { ending, terms: terms.map(hash), erased_terms: terms.map(|it| hash(&it.erased())), overruled, erased }
    }

    pub(super) fn has_terms(&self, terms: &Terms) -> bool {
        self.terms.is_none_or(|own| own == hash(terms))
    }

    pub(super) fn erase(&mut self) {
        (self.terms, self.erased) = (self.erased_terms, true);
    }
}
