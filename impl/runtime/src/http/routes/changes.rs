//! The change feed, in pages or as server-sent events.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use inlockstep_protocol::replication::Fingerprint;
use inlockstep_protocol::reservation::{Phase, ReturnState};
use inlockstep_protocol::{Key, Name, OrderId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::dead_letters::ServicePath;
use super::orders::AbortReason;
use super::records::RecordVersion;
use crate::Node;
use crate::http::answer::{Answer, Reply, Timestamp};
use crate::http::paging::{Cursor, Limit, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};
use crate::node::feed::{self, Filter, Position, Stretch};
use crate::node::watcher::Topic;
use crate::peers;
use crate::replication::records::RecordChange;
use crate::reservation::coordinator::queries::PhaseChange;
use crate::store::Connection;

const EVENT_STREAM: &str = "text/event-stream";
/// An idle stream says this often that it is still there, so that no proxy closes it and a client that has gone is noticed.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(super) fn add(table: &mut Table) {
    let summary = "List each version that a service wrote or applied, and each order's change of state there";
    table.add(Route::get("/v1/changes/{service}", "listChanges", summary).refuses(&[Code::Gone]), list);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reading {
    /// The `next` of the page before, or `now` to pass over all that has happened. Without it, the feed starts at the
    /// oldest change from which on it is whole.
    after: Option<Cursor>,
    /// Only changes of this kind.
    kind: Option<Kind>,
    /// Only the records of this collection.
    collection: Option<Name>,
    /// At most this many changes.
    #[serde(default)]
    limit: Limit,
    /// If there is no change yet, wait this many seconds for one.
    wait: Option<Seconds>,
}

/// What a change is about.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ChangeKind")]
enum Kind {
    Record,
    Order,
}

/// A page of the change feed.
#[derive(Serialize, JsonSchema)]
struct Changes {
    items: Vec<Change>,
    /// Reading on from here, with the same filters, misses nothing.
    next: Cursor,
}

/// A record's new version, or an order's new state.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Change {
    Record {
        collection: Name,
        key: Key,
        #[serde(flatten)]
        version: RecordVersion,
    },
    Order {
        id: OrderId,
        state: Phase,
        /// Why it is aborted.
        reason: Option<AbortReason>,
        /// How far its return has come.
        r#return: Option<ReturnState>,
        at: Timestamp,
    },
}

impl From<feed::Change> for Change {
    fn from(change: feed::Change) -> Self {
        match change {
            feed::Change::Written(change) | feed::Change::Applied(change) => {
                let RecordChange { collection, key, version, .. } = change;
                Self::Record { collection, key, version: version.into() }
            }
            feed::Change::Order(PhaseChange { order, phase, why, return_state, at, .. }) => Self::Order {
                id: order,
                state: phase,
                reason: why.and_then(|why| Some(AbortReason::new(why.reason.as_ref()?, &why.remarks))),
                r#return: return_state,
                at: Timestamp(at),
            },
        }
    }
}

enum Feed {
    Page(Reply<Changes>),
    Events(BoxStream<'static, Event>),
}

impl Answer for Feed {
    const MEDIA_TYPE: &str = Reply::<Changes>::MEDIA_TYPE;
    const ON_REQUEST: Option<&str> = Some(EVENT_STREAM);

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        Reply::<Changes>::schema(generator)
    }

    fn into_response(self) -> Response {
        match self {
            Self::Page(page) => page.into_response(),
            // nginx would otherwise hold events back until its buffer is full.
            Self::Events(events) => {
                ([("x-accel-buffering", "no")], Sse::new(events.map(Ok::<_, Infallible>))).into_response()
            }
        }
    }
}

async fn list(Call { node, path, query, headers, .. }: Call<ServicePath, Reading>) -> Result<Feed, Problem> {
    let Reading { after, kind, collection, limit, wait } = query;
    let filter = match (kind, collection) {
        (None, None) => Filter::All,
        (Some(Kind::Order), None) => Filter::Orders,
        (Some(Kind::Record) | None, collection) => Filter::Records(collection),
        (Some(Kind::Order), Some(_)) => return Err(bad_query("`collection` is for records, and `kind` is `order`")),
    };
    let is_stream = wants_events(&headers);
    // A browser that reconnects repeats its URL, and names its place in this header.
    let resumed = headers.get("last-event-id").filter(|id| is_stream && !id.is_empty());
    let after = match resumed {
        Some(id) => Some(String::from_utf8_lossy(id.as_bytes()).into_owned()),
        None => Cursor::place::<String>(after)?,
    };
    let mut reader = Reader::open(node, path.service, after.as_deref(), filter, limit.0).await?;
    if is_stream {
        return Ok(Feed::Events(reader.into_events()));
    }
    let changes = reader.next(Seconds::or(wait, Duration::ZERO)).await?;
    let items = changes.into_iter().map(|(change, _)| change.into()).collect();
    Ok(Feed::Page(Reply::ok(Changes { items, next: Cursor::new(reader.cursor(reader.position)) })))
}

fn wants_events(headers: &HeaderMap) -> bool {
    let ranges =
        headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(','));
    ranges.filter_map(|range| range.split(';').next()).any(|range| range.trim().eq_ignore_ascii_case(EVENT_STREAM))
}

fn bad_query(cause: &str) -> Problem {
    Code::BadQuery.because(format_args!("in the query: {cause}"))
}

fn gone() -> Problem {
    Code::Gone.because("changes past `after` are no longer retained; read on from `after=now`, and list the records")
}

/// One client's place in a service's feed.
struct Reader {
    node: Node,
    service: Name,
    /// Which numbering of the changes its cursors are of.
    origin: String,
    position: Position,
    /// Whether it has named no place and read nothing yet, so that it cannot have missed anything.
    is_new: bool,
    filter: Filter,
    limit: usize,
}

impl Reader {
    async fn open(
        node: Node,
        service: Name,
        after: Option<&str>,
        filter: Filter,
        limit: usize,
    ) -> Result<Self, Problem> {
        let origin = origin(&node, &service).await?;
        let (store, synced) = node.service(&service).map(|service| (&service.store, &service.synced))?;
        let position = match after {
            None => store.read(Position::oldest).await?,
            Some("now") => {
                let synced = synced.reach(store, i64::MAX).await?;
                store.read(move |connection| Position::end(connection, synced)).await?
            }
            Some(cursor) => position(cursor, &origin)?,
        };
        if !store.read(move |connection| position.is_reached(connection)).await? {
            return Err(bad_query(
                "`after` is past the last change, as after a restore from a backup; read the feed from its beginning",
            ));
        }
        let wanted = filter.clone();
        if after.is_some() && store.read(move |it| Ok(position.is_before(Position::oldest(it)?, &wanted))).await? {
            return Err(gone());
        }
        Ok(Self { node, service, origin, position, is_new: after.is_none(), filter, limit })
    }

    fn cursor(&self, position: Position) -> String {
        format!("{}-{position}", self.origin)
    }

    /// The next changes, each with the position after it. There are none only if none have come within `wait`.
    async fn next(&mut self, wait: Duration) -> Result<Vec<(feed::Change, Position)>, Problem> {
        let (service, started) = (self.node.service(&self.service)?, Instant::now());
        let mut has_synced = false;
        loop {
            let (from, limit, filter, synced) =
                (self.position, self.limit, self.filter.clone(), service.synced.through());
            let read = move |connection: &mut Connection| feed::read(connection, from, synced, limit, &filter);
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
                (true, false) => return Err(gone()),
                (true, true) => {
                    self.position = service.store.read(Position::oldest).await?;
                    continue;
                }
                (false, _) => (self.position, self.is_new) = (end, false),
            }
            let is_over = (!is_cut && started.elapsed() >= wait) || self.node.draining().is_cancelled();
            if !changes.is_empty() || is_over {
                return Ok(changes);
            }
        }
    }

    /// The stream ends when the process stops, the store fails, or the cursors become void. A client that connects
    /// again then goes on, or is told why it cannot.
    fn into_events(self) -> BoxStream<'static, Event> {
        let bookmark = |reader: &Self| Event::default().id(reader.cursor(reader.position));
        let first = bookmark(&self);
        let rounds = stream::unfold(self, move |mut reader| async move {
            let changes = reader.next(HEARTBEAT).await.ok()?;
            if reader.node.draining().is_cancelled()
                || origin(&reader.node, &reader.service).await.ok()? != reader.origin
            {
                return None;
            }
            let event = |(change, position): (feed::Change, Position)| {
                let json = serde_json::to_string(&Change::from(change)).expect("answers have only text as keys");
                Event::default().id(reader.cursor(position)).data(json)
            };
            let events: Vec<_> =
                if changes.is_empty() { vec![bookmark(&reader)] } else { changes.into_iter().map(event).collect() };
            Some((stream::iter(events), reader))
        });
        stream::iter([first]).chain(rounds.flatten()).boxed()
    }
}

/// A rebuilt or recovered database numbers its changes anew, and an old cursor would skip some of them unnoticed.
async fn origin(node: &Node, service: &Name) -> Result<String, Problem> {
    let store = &node.service(service)?.store;
    let restart = store.read(peers::last_restart).await?;
    let restart = restart.map_or(String::new(), |(seq, at)| format!(" {seq} {}", at.0));
    Ok(format!("{:08x}", Fingerprint::of(format!("{}{restart}", store.database()).as_bytes()).0 >> 32))
}

fn position(cursor: &str, origin: &str) -> Result<Position, Problem> {
    match cursor.split_once('-').map(|(of, position)| (of == origin, position.parse())) {
        Some((true, Ok(position))) => Ok(position),
        Some((false, Ok(_))) => Err(bad_query(
            "`after` is from another database, or from before its recovery; read this one from its beginning",
        )),
        Some((_, Err(()))) | None => {
            Err(bad_query("`after` is no cursor of this feed; leave it out to start at the beginning"))
        }
    }
}
