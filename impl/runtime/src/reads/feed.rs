//! The change feed: a service's journals, merged.
//!
//! A journal's `seq` rises in the order of commits, so a reader that has passed a number can never miss a lower one.

use std::collections::VecDeque;
use std::fmt;
use std::str::FromStr;

use inlockstep_protocol::replication::{Record, Version};
use inlockstep_protocol::reservation::Phase;
use inlockstep_protocol::{Key, Name, OrderId, Time};

use super::records::{applied, take_record};
use super::{PAGE_BYTES, Span, Weigh};
use crate::store::{Connection, Result};

pub(crate) enum Change {
    Record { collection: Name, key: Key, record: Record },
    Order { id: OrderId, phase: Phase, at: Time },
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
        for (journal, seq) in [("owner", self.owner), ("replica", self.replica.0), ("order", self.order)] {
            let last = connection.one(&format!("SELECT max(seq) FROM {journal}_journal"), &[], |row| row.take())?;
            if seq > last.flatten().unwrap_or(0) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

struct Entry {
    place: Place,
    at: Time,
    change: Change,
}

enum Place {
    Owner(i64),
    Replica(i64, i64),
    Order(i64),
}

impl Weigh for Entry {
    fn weight(&self) -> usize {
        match &self.change {
            Change::Record { record, .. } => record.weight(),
            Change::Order { .. } => 0,
        }
    }
}

/// Up to `limit` changes past `position`, and the position after them. Times only interleave the journals.
pub(crate) fn read(
    connection: &mut Connection,
    mut position: Position,
    limit: usize,
) -> Result<(Vec<Change>, Position)> {
    let mut journals = [
        written(connection, Span { after: position.owner, limit })?,
        replicated(connection, position.replica, limit)?,
        decided(connection, Span { after: position.order, limit })?,
    ]
    .map(VecDeque::from);
    let (mut changes, mut bytes) = (Vec::new(), 0);
    while changes.len() < limit && bytes < PAGE_BYTES {
        let earliest = journals.iter_mut().filter(|journal| !journal.is_empty()).min_by_key(|journal| journal[0].at);
        let Some(entry) = earliest.and_then(VecDeque::pop_front) else { break };
        match entry.place {
            Place::Owner(seq) => position.owner = seq,
            Place::Replica(seq, version) => position.replica = (seq, version),
            Place::Order(seq) => position.order = seq,
        }
        bytes += entry.weight();
        changes.push(entry.change);
    }
    Ok((changes, position))
}

fn written(connection: &mut Connection, span: Span<i64>) -> Result<Vec<Entry>> {
    let sql = "SELECT seq, seq, at, collection, key, version, value FROM owner_journal
               WHERE seq > ?1 ORDER BY seq LIMIT ?2";
    let page = span.page(connection, sql, &[], |row| {
        let (place, at) = (Place::Owner(row.take()?), row.take()?);
        let change = Change::Record { collection: row.take()?, key: row.take()?, record: take_record(row)? };
        Ok(Entry { place, at, change })
    });
    Ok(page?.items)
}

fn decided(connection: &mut Connection, span: Span<i64>) -> Result<Vec<Entry>> {
    let sql = "SELECT seq, seq, at, order_id, phase FROM order_journal
               WHERE seq > ?1 AND entered = 1 ORDER BY seq LIMIT ?2";
    let page = span.page(connection, sql, &[], |row| {
        let (place, at) = (Place::Order(row.take()?), row.take()?);
        Ok(Entry { place, at, change: Change::Order { id: row.take()?, phase: row.take()?, at } })
    });
    Ok(page?.items)
}

/// A replica's turn that applied its event, and the parked versions `through` this one.
struct Applying {
    seq: i64,
    at: Time,
    collection: Name,
    key: Key,
    through: Version,
    event: Record,
}

impl Weigh for Applying {
    fn weight(&self) -> usize {
        self.event.weight()
    }
}

fn replicated(connection: &mut Connection, (last_turn, last_version): (i64, i64), limit: usize) -> Result<Vec<Entry>> {
    // The last turn is read again if some of its versions are left.
    let sql = "SELECT seq, seq, at, collection, key, through, version, value FROM replica_journal
               WHERE seq > ?1 AND through IS NOT NULL AND (seq > ?3 OR through > ?4) ORDER BY seq LIMIT ?2";
    let turns = Span { after: last_turn - 1, limit }.page(
        connection,
        sql,
        &[last_turn.into(), last_version.into()],
        |row| {
            let (seq, at, collection, key) = (row.take()?, row.take()?, row.take()?, row.take()?);
            Ok(Applying { seq, at, collection, key, through: row.take()?, event: take_record(row)? })
        },
    )?;

    let (mut entries, mut bytes) = (Vec::new(), 0);
    for Applying { seq, at, collection, key, through, event } in turns.items {
        let (mut records, after) =
            if seq == last_turn { (Vec::new(), last_version) } else { (vec![event.clone()], event.version.0 as i64) };
        let mut is_cut = false;
        if after < through.0 as i64 {
            let released = applied(connection, &collection, &key, through, Span { after, limit })?;
            records.extend(released.items);
            is_cut = released.next.is_some();
        }
        for record in records {
            bytes += record.weight();
            let place = Place::Replica(seq, record.version.0 as i64);
            entries.push(Entry {
                place,
                at,
                change: Change::Record { collection: collection.clone(), key: key.clone(), record },
            });
        }
        if is_cut || entries.len() >= limit || bytes >= PAGE_BYTES {
            break;
        }
    }
    Ok(entries)
}
