//! One client's place in a service's feed, and the cursors that name it.

use std::time::Duration;

use inlockstep_protocol::replication::Fingerprint;
use inlockstep_protocol::{Key, Name};
use tokio::time::Instant;

use super::Node;
use super::feed::{self, Filter, Position, Stretch};
use super::record_lists::past_number;
use super::service::Service;
use super::watcher::Topic;
use crate::replication::records::{HistoricRecord, RecordChange};
use crate::reservation::coordinator::views::OrderChange;
use crate::store::Connection;
use crate::{Error, peers};

const VOID: Error =
    Error::BadCursor("is from another database, or from before its recovery; read this one from its beginning");

/// A record's new version, or an order's new state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The service has written or applied a version.
    Record {
        /// In which collection.
        collection: Name,
        /// Of which record.
        key: Key,
        /// The version.
        version: HistoricRecord,
    },
    /// One of its orders has gone on.
    Order(OrderChange),
}

/// A reader of a service's changes, in the order of their commits.
pub struct Feed {
    node: Node,
    service: Name,
    /// Which numbering of the changes its cursors are of.
    origin: String,
    position: Position,
    /// Whether it has named no place, so that it cannot have missed anything yet.
    is_new: bool,
    has_read: bool,
    filter: Filter,
    limit: usize,
    with_lines: bool,
}

impl Node {
    /// Opens a service's feed, for up to `limit` changes at a time. `after` is a cursor, or `now` to pass over all that has
    /// happened. Without it, the feed starts at the oldest change from which on it is whole.
    pub async fn changes(
        &self,
        service: &Name,
        after: Option<&str>,
        filter: Filter,
        limit: usize,
    ) -> Result<Feed, Error> {
        let found @ Service { store, synced, .. } = self.service(service)?;
        let origin = origin(found).await?;
        let position = match after {
            None => store.read(Position::oldest).await?,
            Some("now") => {
                let synced = synced.reach(store, i64::MAX).await?;
                store.read(move |connection| Position::end(connection, synced)).await?
            }
            Some(cursor) => position(cursor, &origin)?,
        };
        if !store.read(move |connection| position.is_reached(connection)).await? {
            return Err(Error::BadCursor(
                "is past the last change, as after a restore from a backup; read the feed from its beginning",
            ));
        }
        let wanted = filter.clone();
        if after.is_some() && store.read(move |it| Ok(position.is_before(Position::oldest(it)?, &wanted))).await? {
            return Err(Error::ChangesGone);
        }
        let (node, service, limit) = (self.clone(), service.clone(), past_number(None, limit).limit);
        Ok(Feed {
            node,
            service,
            origin,
            position,
            is_new: after.is_none(),
            has_read: false,
            filter,
            limit,
            with_lines: false,
        })
    }
}

impl Feed {
    /// Has each change of an order carry the order's lines.
    #[must_use]
    pub fn with_lines(self) -> Self {
        Self { with_lines: true, ..self }
    }

    /// Reading on from here, with the same filter, misses nothing.
    pub fn cursor(&self) -> String {
        self.cursor_at(self.position)
    }

    /// The next changes, each with the cursor after it. There are none only if none have come within `wait`, or the node
    /// is stopping.
    pub async fn next(&mut self, wait: Duration) -> Result<Vec<(Change, String)>, Error> {
        let changes = self.read(wait).await?;
        if std::mem::replace(&mut self.has_read, true)
            && origin(self.node.service(&self.service)?).await? != self.origin
        {
            return Err(VOID);
        }
        Ok(changes.into_iter().map(|(change, position)| (change.into(), self.cursor_at(position))).collect())
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.node.draining().is_cancelled()
    }

    fn cursor_at(&self, position: Position) -> String {
        format!("{}-{position}", self.origin)
    }

    async fn read(&mut self, wait: Duration) -> Result<Vec<(feed::Change, Position)>, Error> {
        let (service, started) = (self.node.service(&self.service)?, Instant::now());
        let mut has_synced = false;
        loop {
            let (from, limit, filter, synced) =
                (self.position, self.limit, self.filter.clone(), service.synced.through());
            let with_lines = self.with_lines;
            let read = move |it: &mut Connection| feed::read(it, from, synced, limit, &filter, with_lines);
            let left = wait.saturating_sub(started.elapsed());
            let has_news = |stretch: &Stretch| stretch.end != from || stretch.has_gap || stretch.unsynced.is_some();
            let Stretch { changes, end, is_cut, has_gap, unsynced } =
                self.node.read_until(service, Topic::AnyChange, left, read, has_news).await?;
            // One sync is enough for a page, however fast new changes come.
            if let Some(seq) = unsynced.filter(|_| !has_synced || end == from) {
                service.synced.reach(&service.store, seq).await?;
                has_synced = true;
                continue;
            }
            match (has_gap, self.is_new) {
                (true, false) => return Err(Error::ChangesGone),
                (true, true) => {
                    self.position = service.store.read(Position::oldest).await?;
                    continue;
                }
                (false, _) => (self.position, self.is_new) = (end, false),
            }
            let is_over = (!is_cut && started.elapsed() >= wait) || self.is_stopping();
            if !changes.is_empty() || is_over {
                return Ok(changes);
            }
        }
    }
}

impl From<feed::Change> for Change {
    fn from(change: feed::Change) -> Self {
        match change {
            feed::Change::Written(change) | feed::Change::Applied(change) => {
                let RecordChange { collection, key, version, .. } = change;
                Self::Record { collection, key, version }
            }
            feed::Change::Order(_, change) => Self::Order(change),
        }
    }
}

/// A rebuilt or recovered database numbers its changes anew, and an old cursor would skip some of them unnoticed.
async fn origin(Service { store, .. }: &Service) -> Result<String, Error> {
    let restart = store.read(peers::last_restart).await?;
    let restart = restart.map_or(String::new(), |(seq, at)| format!(" {seq} {}", at.0));
    Ok(format!("{:08x}", Fingerprint::of(format!("{}{restart}", store.database()).as_bytes()).0 >> 32))
}

fn position(cursor: &str, origin: &str) -> Result<Position, Error> {
    match cursor.split_once('-').map(|(of, position)| (of == origin, position.parse())) {
        Some((true, Ok(position))) => Ok(position),
        Some((false, Ok(_))) => Err(VOID),
        Some((_, Err(()))) | None => {
            Err(Error::BadCursor("is no cursor of this feed; leave it out to start at the beginning"))
        }
    }
}
