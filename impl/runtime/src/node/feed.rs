//! The change feed: a service's journals, merged.
//!
//! A journal's `seq` rises in the order of commits, so a reader that has passed a number can never miss a lower one.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use inlockstep_protocol::{Key, Name, OrderId, Time};

use crate::replication::records::RecordChange;
use crate::replication::{owner, replica};
use crate::reservation::coordinator;
use crate::reservation::coordinator::queries::PhaseChange;
use crate::store::{Connection, PAGE_BYTES, PageRequest, Result, Weigh};

pub(crate) enum Change {
    Written(RecordChange),
    Applied(RecordChange),
    Order(PhaseChange),
}

/// The last change read from each journal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Position {
    owner: i64,
    /// One turn can apply many parked versions, so a page can end within it, at this version.
    replica: (i64, i64),
    order: i64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}.{}", self.owner, self.replica.0, self.replica.1, self.order)
    }
}

impl FromStr for Position {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let numbers = text.split('.').map(|number| number.parse().ok().filter(|number| *number >= 0));
        match numbers.collect::<Option<Vec<i64>>>().as_deref() {
            Some(&[owner, turn, version, order]) => Ok(Self { owner, replica: (turn, version), order }),
            _ => Err(()),
        }
    }
}

impl Position {
    /// Whether the journals have come this far. After a restore from a backup they may not have.
    pub(crate) fn is_reached(self, connection: &mut Connection) -> Result<bool> {
        let end = Self::last_entries(connection)?;
        Ok(self.is_within(end))
    }

    fn is_within(self, end: Self) -> bool {
        self.owner <= end.owner && self.replica.0 <= end.replica.0 && self.order <= end.order
    }

    fn last_entries(connection: &mut Connection) -> Result<Self> {
        Ok(Self {
            owner: connection.last_seq(&owner::tables::JOURNAL)?,
            replica: (connection.last_seq(&replica::tables::JOURNAL)?, 0),
            order: connection.last_seq(&coordinator::tables::JOURNAL)?,
        })
    }

    fn pass(&mut self, change: &Change) {
        match change {
            Change::Written(written) => self.owner = written.seq,
            Change::Applied(applied) => self.replica = (applied.seq, applied.record.version.0 as i64),
            Change::Order(order) => self.order = order.seq,
        }
    }
}

impl Change {
    fn at(&self) -> Time {
        match self {
            Self::Written(change) | Self::Applied(change) => change.at,
            Self::Order(change) => change.at,
        }
    }
}

impl Weigh for Change {
    fn weight(&self) -> usize {
        match self {
            Self::Written(change) | Self::Applied(change) => change.weight(),
            Self::Order(change) => change.weight(),
        }
    }
}

/// Up to `limit` changes past `position`, and the position after them. Times only interleave the journals.
pub(crate) fn read(
    connection: &mut Connection,
    mut position: Position,
    limit: usize,
) -> Result<(Vec<Change>, Position)> {
    let written = owner::queries::changes(connection, PageRequest { after: position.owner, limit })?;
    let applied = replica::queries::changes(connection, position.replica.0, position.replica.1, limit)?;
    let orders = coordinator::queries::changes(connection, PageRequest { after: position.order, limit })?;
    let mut journals: [VecDeque<_>; 3] = [
        written.into_iter().map(Change::Written).collect(),
        applied.into_iter().map(Change::Applied).collect(),
        orders.into_iter().map(Change::Order).collect(),
    ];
    let mut changes = Vec::new();
    let mut bytes = 0;
    while changes.len() < limit && bytes < PAGE_BYTES {
        let earliest = journals.iter_mut().filter(|journal| !journal.is_empty()).min_by_key(|journal| journal[0].at());
        let Some(change) = earliest.and_then(VecDeque::pop_front) else { break };
        position.pass(&change);
        bytes += change.weight();
        changes.push(change);
    }
    Ok((changes, position))
}

/// What a stretch of the feed is about, without its values.
pub(super) struct News {
    pub(super) any: bool,
    /// The keys to which a replica has applied a version.
    pub(super) keys: Vec<(Name, Key)>,
    /// The orders that have entered a phase.
    pub(super) orders: Vec<OrderId>,
}

/// Where the journals end, and the news since they ended at `seen`. There is none if anything could have changed: with
/// nothing seen before, or with `limit` or more changes of one kind.
pub(super) fn news(
    connection: &mut Connection,
    seen: Option<Position>,
    limit: usize,
) -> Result<(Position, Option<News>)> {
    let end = Position::last_entries(connection)?;
    let Some(seen) = seen.filter(|seen| seen.is_within(end)) else { return Ok((end, None)) };
    let mut news = News { any: end.owner > seen.owner, keys: Vec::new(), orders: Vec::new() };
    if end.replica > seen.replica {
        news.keys = replica::queries::keys_applied_after(connection, seen.replica.0, limit)?;
    }
    if end.order > seen.order {
        let changes = coordinator::queries::changes(connection, PageRequest { after: seen.order, limit })?;
        news.orders = changes.into_iter().map(|change| change.order).collect();
    }
    news.any |= !news.keys.is_empty() || !news.orders.is_empty();
    Ok((end, Some(news).filter(|news| news.keys.len() < limit && news.orders.len() < limit)))
}
