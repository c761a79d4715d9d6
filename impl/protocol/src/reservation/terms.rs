//! What a client orders, and the checks that it passes before it is stored.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;

use serde::{Deserialize, Serialize};

use super::message::Item;
use super::want::{MAX_AMOUNT, Want};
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

/// What an order wants from one pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Line {
    /// At which participant.
    pub participant: Name,
    /// From which pool.
    pub pool: PoolName,
    /// Which units, or how much.
    #[serde(flatten)]
    pub want: Want,
    /// What the client has to tell the participant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// The record to stamp the line with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
}

impl Line {
    /// A line for any `quantity` units of a pool.
    pub fn new(participant: Name, pool: PoolName, quantity: u32) -> Self {
        Self::wanting(participant, pool, Want::Any(quantity))
    }

    /// A line without data or a quote.
    pub fn wanting(participant: Name, pool: PoolName, want: Want) -> Self {
        Self { participant, pool, want, data: None, quote: None }
    }

    pub(super) fn erased(&self) -> Self {
        Self { data: None, ..self.clone() }
    }

    /// The line with this number, as its participant is asked for it.
    pub(super) fn item(&self, number: u32) -> Item {
        Item { line: Some(number), pool: self.pool.clone(), want: self.want.clone(), data: self.data.clone() }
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
    #[error("lines[{0}].amount: must be from 1 to {max}", max = MAX_AMOUNT)]
    Amount(usize),
    /// A line wants both an amount and units.
    #[error("lines[{0}]: a line has `amount`, or else `quantity` and `units`, and not both")]
    AmountAndUnits(usize),
    /// A line has an amount for a participant that does not understand one.
    #[error("lines[{0}].amount: participant {1:?} takes no amounts; if it understands them, give it `amounts = true`")]
    TakesNoAmounts(usize, Name),
    /// The lines' data are too large together.
    #[error("lines: an order has up to {} KiB of `data`, and this one has {} bytes", Terms::MAX_DATA_BYTES >> 10, .0)]
    Data(usize),
}

impl Terms {
    /// The limit on an order's lines.
    pub const MAX_LINES: usize = 100;
    /// The limit on an order's units, over all lines.
    pub const MAX_UNITS: u64 = 1000;
    /// The limit on the values that an order's lines are stamped with, over all lines.
    pub const MAX_QUOTED_BYTES: usize = 1 << 20;
    /// The limit on the `data` of an order, over all lines.
    pub const MAX_DATA_BYTES: usize = 64 << 10;

    /// Whether both are the same order. The sequence of lines and of named units has no meaning.
    pub fn mean_the_same(&self, other: &Self) -> bool {
        self.sorted() == other.sorted()
    }

    pub(super) fn sorted(&self) -> Self {
        let mut terms = self.clone();
        terms.lines.iter_mut().for_each(|line| line.want.sort());
        terms.lines.sort();
        terms
    }

    /// The same without the client's own values.
    #[must_use]
    pub fn erased(&self) -> Self {
        let lines = self.lines.iter().map(Line::erased).collect();
        Self { lines, confirm: self.confirm, ttl: self.ttl, metadata: None }
    }

    /// The lines at one participant, as it is asked for them.
    pub fn items(&self, participant: &Name) -> Vec<Item> {
        let lines = (0..).zip(&self.lines).filter(|(_, line)| line.participant == *participant);
        lines.map(|(number, line)| line.item(number)).collect()
    }

    /// Refuses an amount for a participant that would read its line as one of no units.
    pub fn check_amounts(&self, takes_amounts: impl Fn(&Name) -> bool) -> Result<(), BadOrder> {
        match self.lines.iter().position(|line| line.want.amount().is_some() && !takes_amounts(&line.participant)) {
            Some(index) => Err(BadOrder::TakesNoAmounts(index, self.lines[index].participant.clone())),
            None => Ok(()),
        }
    }

    /// This and [`check_amounts`](Self::check_amounts) depend on the configuration, so terms that once passed can fail.
    pub fn check_participants(&self, participants: &[Name]) -> Result<(), BadOrder> {
        match self.lines.iter().position(|line| !participants.contains(&line.participant)) {
            Some(index) => Err(BadOrder::UnknownParticipant(index, self.lines[index].participant.clone())),
            None => Ok(()),
        }
    }

    fn check(&self, participants: &[Name]) -> Result<(), BadOrder> {
        check_size(stamped(&self.lines, &[]))?;
        if self.ttl.is_some_and(|ttl| ttl.as_millis() == 0) {
            return Err(BadOrder::Ttl);
        }
        self.check_participants(participants)?;
        check_each(&self.lines)
    }
}

/// Checks the limits that count over all lines.
pub(super) fn check_size<'a>(
    lines: impl Iterator<Item = (&'a Line, Option<&'a Stamp>)> + Clone,
) -> Result<(), BadOrder> {
    let bytes = |value: Option<&Json>| value.map_or(0, |value| value.as_str().len());
    let units = lines.clone().map(|(line, _)| line.want.quantity() as u64).sum();
    let data = lines.clone().map(|(line, _)| bytes(line.data.as_ref())).sum();
    let quoted = lines.clone().map(|(_, stamp)| bytes(stamp.map(|(_, value)| value))).sum();
    match lines.count() {
        count if !(1..=Terms::MAX_LINES).contains(&count) => Err(BadOrder::Lines(count)),
        _ if units > Terms::MAX_UNITS => Err(BadOrder::Units(units)),
        _ if data > Terms::MAX_DATA_BYTES => Err(BadOrder::Data(data)),
        _ if quoted > Terms::MAX_QUOTED_BYTES => Err(BadOrder::Quoted(quoted)),
        _ => Ok(()),
    }
}

/// Checks that each line wants something, and that no unit is named twice.
pub(super) fn check_each(lines: &[Line]) -> Result<(), BadOrder> {
    let mut named = BTreeSet::new();
    for (index, Line { participant, pool, want, .. }) in lines.iter().enumerate() {
        match (want.amount(), want.quantity()) {
            (None, 0) => return Err(BadOrder::Empty(index)),
            (None | Some(1..=MAX_AMOUNT), _) => {}
            (Some(_), _) => return Err(BadOrder::Amount(index)),
        }
        if let Some(unit) = want.named().iter().find(|unit| !named.insert((participant, pool, *unit))) {
            return Err(BadOrder::UnitTwice(index, unit.clone()));
        }
    }
    Ok(())
}

/// The version and the value of a quoted record. An erased value is `null`.
pub type Stamp = (Version, Json);

/// A record whose versions before this one are erased.
pub type Erasure = (Name, Key, Version);

/// Each line with its stamp. The `stamps` are in the order of the lines that have a quote.
pub(super) fn stamped<'a>(
    lines: &'a [Line],
    stamps: &'a [Stamp],
) -> impl Iterator<Item = (&'a Line, Option<&'a Stamp>)> + Clone {
    lines.iter().scan(stamps.iter(), |stamps, line| Some((line, line.quote.as_ref().and_then(|_| stamps.next()))))
}

/// Blanks the stamps of these lines that the `erasures` cover, or without any, all of them.
pub(super) fn erase_stamps(lines: &[Line], stamps: &mut [Stamp], erasures: Option<&[Erasure]>) {
    for (quote, (version, value)) in lines.iter().filter_map(|line| line.quote.as_ref()).zip(stamps) {
        let covers = |(collection, key, first_kept): &Erasure| {
            (collection, key) == (&quote.collection, &quote.key) && *version < *first_kept
        };
        if erasures.is_none_or(|erasures| erasures.iter().any(covers)) {
            *value = "null".parse().expect("this is JSON");
        }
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
    pub stamps: Vec<Stamp>,
}

impl Placement {
    /// Checks an order, and routes it through the `participants` in their configured sequence. Were two orders to
    /// reserve in different sequences, each could take half of the last pair, and both would fail.
    pub fn new(terms: Terms, participants: &[Name], default_ttl: Duration) -> Result<Self, BadOrder> {
        terms.check(participants)?;
        let wanted = |participant: &&Name| terms.lines.iter().any(|line| line.participant == **participant);
        let route = participants.iter().filter(wanted).cloned().collect();
        Ok(Self { route, ttl: terms.ttl.unwrap_or(default_ttl), terms, stamps: Vec::new() })
    }

    /// Removes the quoted values that the `erasures` cover. Without any, it removes all of them, and the client's values.
    pub(super) fn erase(&mut self, erasures: Option<&[Erasure]>) {
        erase_stamps(&self.terms.lines, &mut self.stamps, erasures);
        if erasures.is_none() {
            self.terms = self.terms.erased();
        }
    }
}
