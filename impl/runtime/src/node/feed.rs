//! The change feed: a service's journals, merged.
//!
//! A journal's `seq` rises in the order of commits, so a reader that has passed a number can never miss a lower one.

use std::collections::{BTreeSet, VecDeque};
use std::fmt;
use std::str::FromStr;

use inlockstep_protocol::{Key, Name, OrderId, Time};

use crate::replication::records::RecordChange;
use crate::replication::{owner, replica};
use crate::reservation::coordinator;
use crate::reservation::coordinator::views::{Order, OrderChange};
use crate::retention::Horizon;
use crate::store::{Connection, PAGE_BYTES, PageRequest, Result, Weigh};

/// How many changes one read looks at for those of some collections.
const FILTERED_SCAN: usize = 1000;

pub(crate) enum Change {
    Written(RecordChange),
    Applied(RecordChange),
    /// With the number of its entry.
    Order(i64, OrderChange),
}

/// The last change read from each journal.
#[derive(Clone, Copy, Default, PartialEq)]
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

    /// The position after the last changes that retention has removed.
    pub(crate) fn oldest(connection: &mut Connection) -> Result<Self> {
        Ok(Self {
            owner: Horizon::read(connection, &owner::tables::JOURNAL)?.gone.0,
            replica: Horizon::read(connection, &replica::tables::JOURNAL)?.gone,
            order: Horizon::read(connection, &coordinator::tables::JOURNAL)?.gone.0,
        })
    }

    /// Whether a reader of these changes has missed some that are gone before `oldest`.
    pub(crate) fn is_before(self, oldest: Self, filter: &Filter) -> bool {
        let records = self.owner < oldest.owner || self.replica < oldest.replica;
        (records && !matches!(filter, Filter::Orders)) || (self.order < oldest.order && filter.takes_orders())
    }

    /// The position after every change so far, where the orders' journal is `synced` through this entry.
    pub(crate) fn end(connection: &mut Connection, synced: i64) -> Result<Self> {
        let last = Self::last_entries(connection)?;
        Ok(Self { replica: (last.replica.0, i64::MAX), order: last.order.min(synced), ..last })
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
            Change::Applied(applied) => self.replica = (applied.seq, applied.version.record.version.0 as i64),
            Change::Order(seq, _) => self.order = *seq,
        }
    }
}

impl Change {
    fn collection(&self) -> Option<&Name> {
        match self {
            Self::Written(change) | Self::Applied(change) => Some(&change.collection),
            Self::Order(..) => None,
        }
    }

    fn at(&self) -> Time {
        match self {
            Self::Written(change) | Self::Applied(change) => change.at,
            Self::Order(_, change) => change.at.0,
        }
    }
}

impl Weigh for Change {
    fn weight(&self) -> usize {
        match self {
            Self::Written(change) | Self::Applied(change) => change.weight(),
            Self::Order(..) => 0,
        }
    }
}

/// Which changes a reader wants.
#[derive(Clone, Debug)]
pub enum Filter {
    /// Every change.
    All,
    /// Those of orders.
    Orders,
    /// Those of records.
    Records,
    /// Those of the records of these collections.
    Collections(BTreeSet<Name>),
}

impl Filter {
    fn takes_orders(&self) -> bool {
        matches!(self, Self::All | Self::Orders)
    }
}

/// What one read has covered.
pub(crate) struct Stretch {
    /// The changes that were wanted, each with the position after it.
    pub(crate) changes: Vec<(Change, Position)>,
    /// This is also past those that were not, so that nobody reads them twice.
    pub(crate) end: Position,
    /// Whether it ends at a limit, and so perhaps before the journals do.
    pub(crate) is_cut: bool,
    /// Whether retention has removed some of the changes that it should have had.
    pub(crate) has_gap: bool,
    /// The last change of an order that it has left out, because that may not be on disk yet.
    pub(crate) unsynced: Option<i64>,
}

/// Up to `limit` changes past `position`, where the orders' journal is `synced` through this entry. Times only interleave
/// the journals.
pub(crate) fn read(
    connection: &mut Connection,
    position: Position,
    synced: i64,
    limit: usize,
    filter: &Filter,
    with_lines: bool,
) -> Result<Stretch> {
    let (collections, scan) = match filter {
        Filter::Collections(collections) => (Some(collections), limit.max(FILTERED_SCAN)),
        Filter::Records | Filter::Orders | Filter::All => (None, limit),
    };
    let (mut journals, mut unsynced) = (Vec::<VecDeque<_>>::new(), None);
    if !matches!(filter, Filter::Orders) {
        let written = owner::queries::changes(connection, PageRequest { after: position.owner, limit: scan })?;
        let applied = replica::queries::changes(connection, position.replica.0, position.replica.1, scan)?;
        journals.push(written.into_iter().map(Change::Written).collect());
        journals.push(applied.into_iter().map(Change::Applied).collect());
    }
    if filter.takes_orders() {
        let orders = coordinator::queries::changes(connection, PageRequest { after: position.order, limit })?;
        unsynced = orders.last().map(|(seq, _)| *seq).filter(|last| *last > synced);
        journals.push(
            orders.into_iter().filter(|(seq, _)| *seq <= synced).map(|(seq, it)| Change::Order(seq, it)).collect(),
        );
    }
    // Only now, since retention may have run in between.
    let has_gap = position.is_before(Position::oldest(connection)?, filter);
    let mut stretch = Stretch { changes: Vec::new(), end: position, is_cut: false, has_gap, unsynced };
    let (mut scanned, mut bytes) = (0, 0);
    while !stretch.is_cut {
        let earliest = journals.iter_mut().filter(|journal| !journal.is_empty()).min_by_key(|journal| journal[0].at());
        let Some(mut change) = earliest.and_then(VecDeque::pop_front) else { break };
        stretch.end.pass(&change);
        scanned += 1;
        bytes += change.weight();
        if with_lines && let Change::Order(_, change) = &mut change {
            let found = coordinator::queries::order(connection, &change.id)?.map(|stored| (change.id.clone(), stored));
            bytes += found.as_ref().map_or(0, Weigh::weight);
            change.lines = Some(found.map(|(id, stored)| Order::new(id, &stored).lines).unwrap_or_default());
        }
        if collections.is_none_or(|wanted| change.collection().is_some_and(|it| wanted.contains(it))) {
            stretch.changes.push((change, stretch.end));
        }
        stretch.is_cut = stretch.changes.len() == limit || scanned == scan || bytes >= PAGE_BYTES;
    }
    Ok(stretch)
}

/// What a stretch of the feed is about, without its values.
pub(super) struct News {
    pub(super) any: bool,
    /// The keys to which a replica has applied a version.
    pub(super) keys: Vec<(Name, Key)>,
    /// The orders that have entered a phase, or come to rest in it.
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
        news.orders = coordinator::queries::with_news(connection, seen.order, limit)?;
    }
    news.any |= !news.keys.is_empty() || !news.orders.is_empty();
    Ok((end, Some(news).filter(|news| news.keys.len() < limit && news.orders.len() < limit)))
}
