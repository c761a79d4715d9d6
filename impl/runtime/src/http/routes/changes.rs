//! The change feed, in pages or as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{HeaderMap, header};
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream::{self, BoxStream, StreamExt};
use inlockstep_protocol::{Key, Name};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::dead_letters::ServicePath;
use super::orders::scope;
use super::records::RecordVersion;
use crate::config::{Area, Right};
use crate::http::answer::{Answer, Reply};
use crate::http::caller::Caller;
use crate::http::paging::{Cursor, Limit, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};
use crate::{Error, Filter, OrderChange};

const READ: Right = Right::Read(Area::Changes);
const EVENT_STREAM: &str = "text/event-stream";
/// An idle stream says this often that it is still there, so that no proxy closes it and a client that has gone is noticed.
const HEARTBEAT: Duration = Duration::from_secs(15);
/// How soon a stream that could not begin asks its client to come again.
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) fn add(table: &mut Table) {
    let summary = "List each version that a service wrote or applied, and each order's change of state there";
    table.add(
        READ,
        Route::get("/v1/changes/{service}", "listChanges", summary).refuses(&[Code::Gone]).narrows_itself(),
        list,
    );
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
    /// With `lines`, each change of an order has the order's lines. That needs the scope `orders:read` too.
    include: Option<Included>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Included {
    Lines,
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
    Order(OrderChange),
}

impl Change {
    fn shown_to(caller: &Caller, change: crate::Change) -> Self {
        match change {
            crate::Change::Record { collection, key, version } => {
                Self::Record { collection, key, version: version.into() }
            }
            crate::Change::Order(mut change) => {
                change.lines.iter_mut().for_each(|lines| scope::withhold_quotes(caller, lines));
                Self::Order(change)
            }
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

async fn list(Call { node, caller, path, query, headers, .. }: Call<ServicePath, Reading>) -> Result<Feed, Problem> {
    let Reading { after, kind, collection, include, limit, wait } = query;
    if include.is_some() && caller.limits(scope::READ).is_some() {
        return Err(caller.lacks(scope::READ));
    }
    let filter = filter(&caller, kind, collection)?;
    let is_stream = wants_events(&headers);
    // A browser that reconnects repeats its URL, and names its place in this header.
    let resumed = headers.get("last-event-id").filter(|id| is_stream && !id.is_empty());
    let resumed = resumed.map(|id| String::from_utf8_lossy(id.as_bytes()).into_owned());
    let after = if resumed.is_some() { resumed.clone() } else { Cursor::place::<String>(after)? };
    let mut reader = match node.changes(&path.service, after.as_deref(), filter, limit.0).await {
        Err(Error::Unavailable(_) | Error::Overloaded | Error::Stopping) if is_stream => {
            return Ok(come_again(resumed));
        }
        opened => opened?,
    };
    if let Some(Included::Lines) = include {
        reader = reader.with_lines();
    }
    if is_stream {
        return Ok(Feed::Events(events(reader, caller)));
    }
    let changes = reader.next(Seconds::or(wait, Duration::ZERO)).await?;
    let items = changes.into_iter().map(|(change, _)| Change::shown_to(&caller, change)).collect();
    Ok(Feed::Page(Reply::ok(Changes { items, next: Cursor::new(reader.cursor()) })))
}

/// What was asked for, of what the caller may read.
fn filter(caller: &Caller, kind: Option<Kind>, collection: Option<Name>) -> Result<Filter, Problem> {
    match (kind, collection, caller.limits(READ)) {
        (Some(Kind::Order), Some(_), _) => Err(bad_query("`collection` is for records, and `kind` is `order`")),
        (Some(Kind::Record) | None, Some(collection), _) => {
            caller.require(READ, &collection).map(|()| Filter::Collections([collection].into()))
        }
        (Some(Kind::Order), None, Some(_)) => Err(caller.lacks(READ)),
        (Some(Kind::Record) | None, None, Some(names)) => Ok(Filter::Collections(names.into_iter().cloned().collect())),
        (Some(Kind::Order), None, None) => Ok(Filter::Orders),
        (Some(Kind::Record), None, None) => Ok(Filter::Records),
        (None, None, None) => Ok(Filter::All),
    }
}

/// An `EventSource` gives up for good at any status but 200, and connects again after a stream that ends.
fn come_again(last_id: Option<String>) -> Feed {
    let event = Event::default().comment("the store is unavailable").retry(RETRY_AFTER);
    // An event without an id could make it forget its place.
    Feed::Events(stream::iter([last_id.into_iter().fold(event, Event::id)]).boxed())
}

fn wants_events(headers: &HeaderMap) -> bool {
    let ranges =
        headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok()).flat_map(|list| list.split(','));
    ranges.filter_map(|range| range.split(';').next()).any(|range| range.trim().eq_ignore_ascii_case(EVENT_STREAM))
}

fn bad_query(cause: &str) -> Problem {
    Code::BadQuery.because(format_args!("in the query: {cause}"))
}

/// The stream ends when the process stops, the store fails, or the cursors become void. A client that connects again then
/// goes on, or is told why it cannot.
fn events(reader: crate::Feed, caller: Arc<Caller>) -> BoxStream<'static, Event> {
    let bookmark = |reader: &crate::Feed| Event::default().id(reader.cursor());
    let first = bookmark(&reader);
    let rounds = stream::unfold((reader, caller), move |(mut reader, caller)| async move {
        let changes = reader.next(HEARTBEAT).await.ok().filter(|_| !reader.is_stopping())?;
        let event = |(change, cursor): (crate::Change, String)| {
            let json =
                serde_json::to_string(&Change::shown_to(&caller, change)).expect("answers have only text as keys");
            Event::default().id(cursor).data(json)
        };
        let events: Vec<_> =
            if changes.is_empty() { vec![bookmark(&reader)] } else { changes.into_iter().map(event).collect() };
        Some((stream::iter(events), (reader, caller)))
    });
    stream::iter([first]).chain(rounds.flatten()).boxed()
}
