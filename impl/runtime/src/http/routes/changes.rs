//! The change feed.

use std::time::Duration;

use inlockstep_protocol::replication::Fingerprint;
use inlockstep_protocol::reservation::Phase;
use inlockstep_protocol::{Key, Name, OrderId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::dead_letters::ServicePath;
use super::records::RecordVersion;
use crate::http::answer::{Reply, Timestamp};
use crate::http::paging::{Cursor, Limit, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};
use crate::node::feed::{self, Position};
use crate::node::watcher::Topic;
use crate::peers;
use crate::replication::records::RecordChange;
use crate::reservation::coordinator::queries::PhaseChange;
use crate::store::Connection;

pub(super) fn add(table: &mut Table) {
    let summary = "List each version that a service wrote or applied, and each order's change of state there";
    table.add(Route::get("/v1/changes/{service}", "listChanges", summary), list);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reading {
    /// The `next` of the page before. Without it, the feed starts at its beginning.
    after: Option<Cursor>,
    /// At most this many changes.
    #[serde(default)]
    limit: Limit,
    /// If there is no change yet, wait this many seconds for one.
    wait: Option<Seconds>,
}

/// A page of the change feed.
#[derive(Serialize, JsonSchema)]
struct Changes {
    items: Vec<Change>,
    /// Reading on from here misses nothing.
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
        at: Timestamp,
    },
}

async fn list(Call { node, path, query, .. }: Call<ServicePath, Reading>) -> Result<Reply<Changes>, Problem> {
    let service = node.service(&path.service)?;
    // A rebuilt or recovered database numbers its changes anew, and an old cursor would skip some of them unnoticed.
    let restart = service.store.read(peers::last_restart).await?;
    let restart = restart.map_or(String::new(), |(seq, at)| format!(" {seq} {}", at.0));
    let database =
        format!("{:08x}", Fingerprint::of(format!("{}{restart}", service.store.database()).as_bytes()).0 >> 32);
    let position = match Cursor::place::<String>(query.after)? {
        None => Position::default(),
        Some(cursor) => position(&cursor, &database)?,
    };
    if !service.store.read(move |connection| position.is_reached(connection)).await? {
        let cause = "is past the last change, as after a restore from a backup; read the feed from its beginning";
        return Err(Code::BadQuery.because(format_args!("in the query: `after` {cause}")));
    }
    let read = move |connection: &mut Connection| feed::read(connection, position, query.limit.0);
    let wait = Seconds::or(query.wait, Duration::ZERO);
    let (changes, position) =
        node.read_until(service, Topic::AnyChange, wait, read, |(changes, _)| !changes.is_empty()).await?;
    let items = changes.into_iter().map(|change| match change {
        feed::Change::Written(change) | feed::Change::Applied(change) => {
            let RecordChange { collection, key, record, .. } = change;
            Change::Record { collection, key, version: record.into() }
        }
        feed::Change::Order(PhaseChange { order, phase, at, .. }) => {
            Change::Order { id: order, state: phase, at: Timestamp(at) }
        }
    });
    Ok(Reply::ok(Changes { items: items.collect(), next: Cursor::new(format_args!("{database}-{position}")) }))
}

fn position(cursor: &str, database: &str) -> Result<Position, Problem> {
    let cause = match cursor.split_once('-').map(|(origin, position)| (origin == database, position.parse())) {
        Some((true, Ok(position))) => return Ok(position),
        Some((false, Ok(_))) => {
            "is from another database, or from before its recovery; read this one from its beginning"
        }
        Some((_, Err(()))) | None => "is no cursor of this feed; leave it out to start at the beginning",
    };
    Err(Code::BadQuery.because(format_args!("in the query: `after` {cause}")))
}
