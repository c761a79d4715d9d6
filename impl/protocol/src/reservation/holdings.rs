//! What an order has at one participant, whichever lines it came by.

use alloc::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ChangeId, Name, PoolName, UnitId};

/// Some units of a pool, or an amount of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Portion {
    /// Which units.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub units: BTreeSet<UnitId>,
    /// How much of a counted pool.
    #[serde(default, skip_serializing_if = "is_default")]
    pub amount: u64,
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Portion {
    /// These units, and this amount.
    pub fn new<'a>(units: impl IntoIterator<Item = &'a UnitId>, amount: u64) -> Self {
        Self { units: units.into_iter().cloned().collect(), amount }
    }

    /// Whether it is nothing.
    pub fn is_empty(&self) -> bool {
        is_default(self)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.units.extend(other.units.iter().cloned());
        self.amount += other.amount;
    }

    pub(super) fn without(&self, other: &Self) -> Self {
        Self::new(self.units.difference(&other.units), self.amount.saturating_sub(other.amount))
    }
}

/// A portion of each pool that an order has anything of.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Holdings(#[schemars(with = "BTreeMap<alloc::string::String, Portion>")] pub BTreeMap<PoolName, Portion>);

impl<'a> FromIterator<(&'a PoolName, Portion)> for Holdings {
    fn from_iter<I: IntoIterator<Item = (&'a PoolName, Portion)>>(portions: I) -> Self {
        let mut pools = BTreeMap::<_, Portion>::new();
        for (pool, portion) in portions.into_iter().filter(|(_, portion)| !portion.is_empty()) {
            pools.entry(pool.clone()).or_default().add(&portion);
        }
        Self(pools)
    }
}

impl Holdings {
    /// Takes out as much of a portion as is there, and gives what is not.
    pub(super) fn cover(&mut self, pool: &PoolName, portion: &Portion) -> Portion {
        let left = self.0.entry(pool.clone()).or_default();
        let uncovered = portion.without(left);
        *left = left.without(portion);
        uncovered
    }

    /// Whether `other` has all of this.
    pub fn is_within(&self, other: &Self) -> bool {
        self.0.iter().all(|(pool, portion)| other.0.get(pool).is_some_and(|theirs| portion.without(theirs).is_empty()))
    }
}

/// What a hold remembers of a change that has taken from it, so that no restore lets a repeat take the same again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Reduction {
    /// The change's id.
    pub id: ChangeId,
    /// All participants that it takes from.
    pub at: BTreeSet<Name>,
}
