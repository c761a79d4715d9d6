//! What a client orders, and the checks that it passes before it is stored.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Amounts, Extras, Want};
use crate::replication::{Content, Record, Version};
use crate::{Json, Key, Name, PoolName, UnitId};

named! {
    /// Who decides once every participant has said yes.
    #[derive(Default)]
    pub enum Confirm {
        /// The coordinator commits at once.
        #[default]
        Auto = "auto",
        /// The order rests in `held` until it is confirmed, cancelled or past its deadline.
        Manual = "manual",
    }
}

/// An order as its client means it, with the defaults filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Terms {
    /// What it wants.
    pub lines: Vec<Line>,
    /// Who decides.
    pub confirm: Confirm,
    /// How long it may stay undecided, if not for the deployment's default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ttl: Option<Duration>,
    /// The client's own notes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Json>,
}

/// Units that an order wants from one pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    /// At which participant.
    pub participant: Name,
    /// From which pool.
    pub pool: PoolName,
    /// How many. A line that has an [amount](super::Extra) has none.
    pub quantity: u32,
    /// Exactly which. If empty, any will do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<UnitId>,
    /// The record to stamp the line with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
}

impl Line {
    /// A line for any `quantity` units of a pool.
    pub fn new(participant: Name, pool: PoolName, quantity: u32) -> Self {
        Self { participant, pool, quantity, units: Vec::new(), quote: None }
    }
}

/// A record in the coordinator's replica, such as the price that the client saw.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Quote {
    /// In which collection.
    pub collection: Name,
    /// Which record.
    pub key: Key,
    /// The version that the client saw, if it insists on one.
    pub version: Option<Version>,
}

/// How a quote stands to the coordinator's replica.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Quoted {
    /// The line is stamped with this version and value.
    Current(Version, Json),
    /// The replica has yet to get the version: wait for it.
    Behind,
    /// The replica has gone on to this version.
    Stale(Version),
    /// There is no such record.
    Missing,
}

impl Quote {
    /// Compares the quote with the replica's latest version of the record.
    pub fn against(&self, replica: Option<Record>) -> Quoted {
        match (self.version, replica) {
            (Some(_), None) => Quoted::Behind,
            (Some(seen), Some(record)) if record.version < seen => Quoted::Behind,
            (Some(seen), Some(record)) if record.version > seen => Quoted::Stale(record.version),
            (_, Some(Record { version, content: Content::Value(value) })) => Quoted::Current(version, value),
            (_, Some(Record { content: Content::Deleted, .. })) | (None, None) => Quoted::Missing,
        }
    }
}

/// Why an order cannot be placed. Lines are counted from 0, as in the JSON.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadOrder {
    /// It has no lines, or too many.
    #[error("lines: an order has 1 to {max} lines, and this one has {0}", max = Terms::MAX_LINES)]
    Lines(usize),
    /// It wants too many units.
    #[error("lines: an order has up to {max} units, and this one has {0}", max = Terms::MAX_UNITS)]
    Units(u64),
    /// A line wants nothing.
    #[error("lines[{0}]: a line needs at least 1 unit")]
    Empty(usize),
    /// A line's quantity and named units disagree.
    #[error("lines[{0}]: `quantity` differs from the number of `units`")]
    Quantity(usize),
    /// A unit is named twice.
    #[error("lines[{0}].units: unit {1:?} is named twice")]
    UnitTwice(usize, UnitId),
    /// A line names a participant that the coordinator does not have.
    #[error("lines[{0}].participant: the coordinator has no participant {1:?}")]
    UnknownParticipant(usize, Name),
    /// The values that it quotes are too large together.
    #[error("lines: an order quotes up to {} KiB of values, and this one has {} bytes", Terms::MAX_QUOTED_BYTES >> 10, .0)]
    Quoted(usize),
    /// It would expire as it is placed.
    #[error("ttl: must be at least 1 ms")]
    Ttl,
    /// A line's amount is out of range.
    #[error("lines[{0}].amount: must be from 1 to {max}", max = Amounts::MAX)]
    Amount(usize),
    /// A line wants both an amount and units.
    #[error("lines[{0}]: a line has `amount`, or else `quantity` and `units`, and not both")]
    AmountAndUnits(usize),
    /// A line has an amount for a participant that does not understand one.
    #[error("lines[{0}].amount: participant {1:?} takes no amounts; if it understands them, give it `amounts = true`")]
    TakesNoAmounts(usize, Name),
    /// The lines' data are too large together.
    #[error("lines: an order has up to {} KiB of `data`, and this one has {} bytes", Extras::MAX_DATA_BYTES >> 10, .0)]
    Data(usize),
}

impl Terms {
    /// The limit on an order's lines.
    pub const MAX_LINES: usize = 100;
    /// The limit on an order's units, over all lines.
    pub const MAX_UNITS: u64 = 1000;
    /// The limit on the values that an order's lines are stamped with, over all lines.
    pub const MAX_QUOTED_BYTES: usize = 1 << 20;

    /// Whether both are the same order. The sequence of lines and of named units has no meaning.
    pub fn mean_the_same(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }

    pub(super) fn sorted(&self) -> Self {
        let mut terms = self.clone();
        terms.lines.iter_mut().for_each(|line| line.units.sort());
        terms.lines.sort();
        terms
    }

    /// The lines at one participant, as it is asked for them.
    pub fn wants(&self, participant: &Name) -> Vec<Want> {
        let lines = self.lines.iter().filter(|line| line.participant == *participant);
        lines.map(|line| Want { pool: line.pool.clone(), quantity: line.quantity, units: line.units.clone() }).collect()
    }

    /// The one check that terms can fail after they have once passed, because it depends on the configuration.
    pub fn check_participants(&self, participants: &[Name]) -> Result<(), BadOrder> {
        match self.lines.iter().enumerate().find(|(_, line)| !participants.contains(&line.participant)) {
            Some((index, line)) => Err(BadOrder::UnknownParticipant(index, line.participant.clone())),
            None => Ok(()),
        }
    }

    fn check(&self, extras: &Extras, participants: &[Name]) -> Result<(), BadOrder> {
        if !(1..=Self::MAX_LINES).contains(&self.lines.len()) {
            return Err(BadOrder::Lines(self.lines.len()));
        }
        let units = self.lines.iter().map(|line| u64::from(line.quantity)).sum();
        if units > Self::MAX_UNITS {
            return Err(BadOrder::Units(units));
        }
        if self.ttl.is_some_and(|ttl| ttl.as_millis() == 0) {
            return Err(BadOrder::Ttl);
        }
        if extras.data_bytes() > Extras::MAX_DATA_BYTES {
            return Err(BadOrder::Data(extras.data_bytes()));
        }
        self.check_participants(participants)?;
        let mut named = BTreeSet::new();
        for (index, line) in self.lines.iter().enumerate() {
            match (extras.of(index).amount, line.quantity) {
                (None, 0) => return Err(BadOrder::Empty(index)),
                (None, _) | (Some(1..=Amounts::MAX), 0) => {}
                (Some(_), 0) => return Err(BadOrder::Amount(index)),
                (Some(_), _) => return Err(BadOrder::AmountAndUnits(index)),
            }
            if !line.units.is_empty() && line.units.len() != line.quantity as usize {
                return Err(BadOrder::Quantity(index));
            }
            if let Some(unit) = line.units.iter().find(|unit| !named.insert((&line.participant, &line.pool, *unit))) {
                return Err(BadOrder::UnitTwice(index, unit.clone()));
            }
        }
        Ok(())
    }
}

/// Checked terms, with all that the coordinator's configuration and replica add to them. An order therefore runs,
/// and is audited, the same after the configuration has changed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Placement {
    /// What the client ordered.
    pub terms: Terms,
    /// The order's participants, in reserving order.
    pub route: Vec<Name>,
    /// How long it may stay undecided.
    pub ttl: Duration,
    /// The version and value of each quote, in the order of the lines that have one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stamps: Vec<(Version, Json)>,
}

impl Placement {
    /// Checks an order, and routes it through the `participants` in their configured sequence. Were two orders to
    /// reserve in different sequences, each could take half of the last pair, and both would fail.
    pub fn new(terms: Terms, participants: &[Name], default_ttl: Duration) -> Result<Self, BadOrder> {
        Self::with_extras(terms, &Extras::default(), participants, default_ttl)
    }

    /// The same for an order whose lines have these extras.
    pub fn with_extras(
        terms: Terms,
        extras: &Extras,
        participants: &[Name],
        default_ttl: Duration,
    ) -> Result<Self, BadOrder> {
        terms.check(extras, participants)?;
        let wanted = |participant: &&Name| terms.lines.iter().any(|line| line.participant == **participant);
        let route = participants.iter().filter(wanted).cloned().collect();
        Ok(Self { route, ttl: terms.ttl.unwrap_or(default_ttl), terms, stamps: Vec::new() })
    }
}
