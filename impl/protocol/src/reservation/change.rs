//! A change of an order: what its client asks for, and what the order remembers of it.

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::sync::Arc;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

use super::holdings::Portion;
use super::stage::AbortReason;
use super::terms::{BadOrder, Line, Stamp};
use super::want::Want;
use crate::{ChangeId, Name, PoolName, UnitId};

/// What a client adds to its order and takes from it, all together or not at all.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Change {
    /// New lines, which get the next numbers.
    pub add: Vec<Line>,
    /// What the order gives up.
    pub remove: Vec<Removal>,
}

/// What an order gives up of one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Removal {
    /// The line's number, from 0.
    pub line: u32,
    /// The line's pool, if the client wants that checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<PoolName>,
    /// Which units, how many, or how much. Without it, all that the line still has.
    pub want: Option<Want>,
}

impl Change {
    /// The limit on an order's changes, with those that were refused.
    pub const MAX_PER_ORDER: usize = 100;

    /// Whether it asks for nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The same without the client's own values.
    #[must_use]
    pub fn erased(&self) -> Self {
        Self { add: self.add.iter().map(Line::erased).collect(), remove: self.remove.clone() }
    }

    /// Whether both are the same change. The sequence of lines and of named units has no meaning.
    pub(super) fn means(&self, other: &Self) -> bool {
        let sorted = |change: &Self| {
            let Self { mut add, mut remove } = change.clone();
            let wants = add.iter_mut().map(|line| &mut line.want);
            wants.chain(remove.iter_mut().flat_map(|removal| &mut removal.want)).for_each(Want::sort);
            add.sort();
            remove.sort();
            (add, remove)
        };
        sorted(self) == sorted(other)
    }
}

/// A change, with all that the coordinator's configuration and replica add to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Proposal {
    /// The id that its client has chosen, by which a repeat is known.
    pub id: ChangeId,
    /// What the client asks for.
    pub change: Arc<Change>,
    /// The version and value of each quote, in the order of the new lines that have one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stamps: Vec<Stamp>,
    /// The participants that understand a change, in reserving order.
    pub able: Vec<Name>,
}

/// A change that an order has taken up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Amendment {
    /// Its id. Lines that recovery has found in a hold have none.
    pub id: Option<ChangeId>,
    /// What the client asked for. It is empty if recovery has found only the id.
    pub change: Arc<Change>,
    /// See [`Proposal::stamps`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stamps: Vec<Stamp>,
    /// What has come of it.
    pub fate: Fate,
}

/// What has come of a change.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// The holds are growing.
    Open,
    /// It is part of the order.
    Made,
    /// It never will be.
    Refused(AbortReason),
    /// A restore has lost what came of it. The order has what its holds have, which may be a part of it.
    Lost,
}

/// How an order has changed since it was placed.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Changes {
    /// The revision of the latest `change` request. It only rises.
    pub revision: u32,
    /// Its changes, oldest first. Only the last can be open.
    pub list: Vec<Amendment>,
    /// What each line has given up, by a change or by a return at its participant.
    pub removed: BTreeMap<u32, Portion>,
}

impl Changes {
    /// The change with this id.
    pub fn find(&self, id: &ChangeId) -> Option<&Amendment> {
        self.list.iter().find(|amendment| amendment.id.as_ref() == Some(id))
    }

    /// The change whose holds are growing.
    pub fn open(&self) -> Option<&Amendment> {
        self.list.last().filter(|amendment| amendment.fate == Fate::Open)
    }

    /// The changes that are part of the order.
    pub fn made(&self) -> impl Iterator<Item = &Amendment> {
        self.list.iter().filter(|amendment| amendment.fate == Fate::Made)
    }

    pub(super) fn close(&mut self, fate: Fate) {
        if let Some(open) = self.list.last_mut().filter(|amendment| amendment.fate == Fate::Open) {
            open.fate = fate;
        }
    }

    pub(super) fn give_up(&mut self, cuts: &BTreeMap<u32, Portion>) {
        cuts.iter().for_each(|(line, cut)| self.removed.entry(*line).or_default().add(cut));
    }
}

/// Why an order cannot take a change. Its members are counted from 0, as in the JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadChange {
    /// It asks for nothing.
    #[error("a change needs a line in `add` or in `remove`")]
    Empty,
    /// The order has had too many.
    #[error("an order takes up to {} changes, and this one has had them", Change::MAX_PER_ORDER)]
    TooMany,
    /// A new line is malformed, or takes the order past a limit.
    #[error("{}", .0.to_string().replacen("lines", "add", 1))]
    Add(#[from] BadOrder),
    /// A removal is malformed, or there are too many.
    #[error("{}", .0.to_string().replacen("lines", "remove", 1))]
    Remove(BadOrder),
    /// A new line names a unit that the order has.
    #[error("add[{0}].units: the order has unit {1:?} already")]
    HasUnit(usize, UnitId),
    /// A removal names a line that the order does not have.
    #[error("remove[{0}].line: the order has no line {1}")]
    NoSuchLine(usize, u32),
    /// A removal names another pool than its line's.
    #[error("remove[{0}].pool: line {1} is of pool {2:?}")]
    OtherPool(usize, u32, PoolName),
    /// A removal names no pool, though its line may have had another number.
    #[error(
        "remove[{0}]: a recovery has numbered this order's lines anew; read the order, and name the line's `pool` too"
    )]
    Renumbered(usize),
    /// A removal takes nothing, or what its line does not have.
    #[error("remove[{0}]: line {1} does not have that to give up")]
    Lacks(usize, u32),
}
