//! What one line asks of its pool.

use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::UnitId;

/// The largest amount, and the largest size of a counted pool. JavaScript still reads it exactly.
pub const MAX_AMOUNT: u64 = (1 << 53) - 1;

/// Units, or an amount of a counted pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Members", into = "Members")]
#[schemars(description = "")]
pub enum Want {
    /// This many units, whichever are free.
    Any(u32),
    /// Exactly these units.
    Named(Vec<UnitId>),
    /// This much of a counted pool.
    Amount(u64),
}

impl Want {
    /// How many units it takes.
    pub fn quantity(&self) -> usize {
        match self {
            Self::Any(quantity) => *quantity as usize,
            Self::Named(units) => units.len(),
            Self::Amount(_) => 0,
        }
    }

    /// The units that it names.
    pub fn named(&self) -> &[UnitId] {
        match self {
            Self::Named(units) => units,
            Self::Any(_) | Self::Amount(_) => &[],
        }
    }

    /// Its amount, unless it takes units.
    pub fn amount(&self) -> Option<u64> {
        match self {
            Self::Amount(amount) => Some(*amount),
            Self::Any(_) | Self::Named(_) => None,
        }
    }

    pub(super) fn sort(&mut self) {
        if let Self::Named(units) = self {
            units.sort();
        }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Members {
    /// How many units. It is 0 on a line with an `amount`.
    quantity: u32,
    /// Exactly which units. Without them, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    units: Vec<UnitId>,
    /// How much of a counted pool. Only a participant with `amounts = true` gets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    amount: Option<u64>,
}

impl From<Want> for Members {
    fn from(want: Want) -> Self {
        Self { quantity: want.quantity() as u32, units: want.named().into(), amount: want.amount() }
    }
}

impl TryFrom<Members> for Want {
    type Error = &'static str;

    fn try_from(Members { quantity, units, amount }: Members) -> Result<Self, Self::Error> {
        match (quantity, units.len(), amount) {
            (0, 0, Some(amount)) => Ok(Self::Amount(amount)),
            (_, _, Some(_)) => Err("a line has `amount`, or else `quantity` and `units`, and not both"),
            (_, 0, None) => Ok(Self::Any(quantity)),
            (_, named, None) if named == quantity as usize => Ok(Self::Named(units)),
            (_, _, None) => Err("`quantity` differs from the number of `units`"),
        }
    }
}
