//! The four messages between a coordinator and its participants.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::wire::V1;
use crate::{DatabaseId, Name, OrderId, PoolName, UnitId};

/// The coordinator's request to a participant. It is sent again until it is answered.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The coordinator's database. The same order id from another database is another order.
    pub coordinator: DatabaseId,
    /// What to do.
    #[serde(flatten)]
    pub command: Command,
}

/// What a coordinator asks of a participant.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Command {
    /// Hold all of these, or none.
    Reserve {
        /// The order's lines at this participant.
        lines: Vec<Want>,
    },
    /// Assign the held units to the order.
    Commit,
    /// Free the held units, and never hold any for this order again.
    Abort,
}

/// One line of a reserve.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Want {
    /// From which pool.
    pub pool: PoolName,
    /// How many units.
    pub quantity: u32,
    /// Exactly which units. Without them, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<UnitId>,
}

impl Want {
    /// Whether `units` are what a reserve of these `lines` asks for: for each line as many as it wants, those that it
    /// names, and no unit of a pool twice.
    pub fn are_met(lines: &[Self], units: &[Vec<UnitId>]) -> bool {
        let mut seen = BTreeSet::new();
        lines.len() == units.len()
            && lines.iter().zip(units).all(|(line, units)| {
                units.len() == line.quantity as usize
                    && units.iter().all(|unit| seen.insert((&line.pool, unit)))
                    && line.units.iter().all(|named| units.contains(named))
            })
    }
}

/// A participant's reply to a request. It is sent only once the state that it tells of is stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Reply {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// What the participant says.
    #[serde(flatten)]
    pub answer: Answer,
}

/// What a participant says of an order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Answer {
    /// To a reserve: the units are held until the coordinator decides.
    Yes {
        /// The units of each line, in the order of the reserve.
        units: Vec<Vec<UnitId>>,
    },
    /// To a reserve: nothing is held, and nothing will be.
    No {
        /// The pool that lacked units, if that was the cause.
        #[serde(default)]
        pool: Option<PoolName>,
    },
    /// To a commit: the units are assigned.
    Committed,
    /// To an abort: nothing is held, and nothing will be.
    Aborted,
    /// To a decision that the hold contradicts. Only a restored backup or an operator can cause this.
    Conflict,
}

/// A participant's question about a hold that it has kept for a while.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Inquiry {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The database that the hold names.
    pub coordinator: DatabaseId,
    /// Who asks.
    pub participant: Name,
}

/// The coordinator's reply to an inquiry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Ruling {
    /// The message version.
    pub v: V1,
    /// Which order.
    pub order: OrderId,
    /// The database that the inquiry named.
    pub coordinator: DatabaseId,
    /// What to do with the hold.
    pub verdict: Verdict,
}

named! {
    /// What the coordinator knows of an order.
    pub enum Verdict {
        /// It is decided: assign the units.
        Commit = "commit",
        /// It is decided: free the units.
        Abort = "abort",
        /// Keep the hold, and ask again later.
        Undecided = "undecided",
        /// The coordinator's database was restored or replaced, and may have forgotten a commit. Keep the hold.
        Unknown = "unknown",
    }
}
