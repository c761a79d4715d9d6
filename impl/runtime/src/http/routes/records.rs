//! Records, at their owner and at replicas.

use std::time::Duration;

use axum::http::{HeaderMap, Method, StatusCode, header};
use inlockstep_protocol::replication::owner::{Condition, Outcome};
use inlockstep_protocol::replication::{self, Content, Version};
use inlockstep_protocol::{Json, Key, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::http::answer::Reply;
use crate::http::paging::{List, Paging, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::replication::records::LiveRecord;
use crate::replication::{owner, replica};

const DEFAULT_WAIT: Duration = Duration::from_secs(10);

pub(super) fn add(table: &mut Table) {
    use Code::{BadHeader, NotFound, PreconditionFailed, ReplicaBehind};
    let record = "/v1/records/{collection}/{key}";
    let route = Route::new(Method::PUT, record, "putRecord", "Write a record; the body is its value");
    table.add(route.or(StatusCode::CREATED, "The record is new.").refuses(&[BadHeader, PreconditionFailed]), put);
    table.add(Route::get(record, "getRecord", "Read a record").refuses(&[NotFound]), get);
    let route = Route::new(Method::DELETE, record, "deleteRecord", "Delete a record, as a version of its own");
    table.add(route.refuses(&[BadHeader, NotFound, PreconditionFailed]), delete);
    table.add(Route::get("/v1/records/{collection}", "listRecords", "List records, by key"), list);
    table.add(
        Route::get("/v1/records/{collection}/{key}/history", "getRecordHistory", "List a record's versions"),
        history,
    );

    let route =
        Route::get("/v1/replicas/{service}/{collection}/{key}", "getReplica", "Read a service's replica of a record");
    table.add(route.refuses(&[NotFound, ReplicaBehind]), get_replica);
    table.add(
        Route::get("/v1/replicas/{service}/{collection}", "listReplicas", "List a replica's records, by key"),
        list_replicas,
    );
    let path = "/v1/replicas/{service}/{collection}/{key}/history";
    table.add(Route::get(path, "getReplicaHistory", "List a record's versions, in the order applied"), replica_history);
}

#[derive(Deserialize, JsonSchema)]
struct CollectionPath {
    collection: Name,
}

#[derive(Deserialize, JsonSchema)]
struct RecordPath {
    collection: Name,
    key: Key,
}

#[derive(Deserialize, JsonSchema)]
struct ReplicasPath {
    service: Name,
    collection: Name,
}

#[derive(Deserialize, JsonSchema)]
struct ReplicaPath {
    service: Name,
    collection: Name,
    key: Key,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Freshness {
    /// Wait until the replica has at least this version.
    min_version: Option<Version>,
    /// For how many seconds; 10 by default.
    wait: Option<Seconds>,
}

/// A record.
#[derive(Serialize, JsonSchema)]
struct Record {
    key: Key,
    version: Version,
    value: Json,
}

/// The version that deleted a record.
#[derive(Serialize, JsonSchema)]
struct Deletion {
    key: Key,
    version: Version,
}

/// One version of a record.
#[derive(Serialize, JsonSchema)]
pub(super) struct RecordVersion {
    version: Version,
    /// Null for a delete.
    value: Option<Json>,
    deleted: bool,
}

impl From<replication::Record> for RecordVersion {
    fn from(replication::Record { version, content }: replication::Record) -> Self {
        Self { version, value: content.value().cloned(), deleted: content == Content::Deleted }
    }
}

impl From<LiveRecord> for Record {
    fn from(LiveRecord { key, version, value }: LiveRecord) -> Self {
        Self { key, version, value }
    }
}

fn live(collection: &Name, key: Key, found: Option<replication::Record>) -> Result<Reply<Record>, Problem> {
    match found {
        Some(replication::Record { version, content: Content::Value(value) }) => {
            Ok(Reply::ok(Record { key, version, value }).with_etag(version))
        }
        Some(replication::Record { version, content: Content::Deleted }) => {
            Err(Code::NotFound.because(format_args!("record {key:?} in {collection} was deleted by version {version}")))
        }
        None => Err(Error::NotFound(format!("record {key:?} in {collection}")).into()),
    }
}

async fn put(call: Call<RecordPath, Nothing, Json>) -> Result<Reply<Record>, Problem> {
    let RecordPath { collection, key } = call.path;
    let written = call.node.write(&collection, &key, Content::Value(call.body), condition(&call.headers)?).await?;
    let status = if written.outcome == Outcome::Created { StatusCode::CREATED } else { StatusCode::OK };
    Ok(live(&collection, key, Some(written.record))?.with_status(status))
}

async fn delete(call: Call<RecordPath>) -> Result<Reply<Deletion>, Problem> {
    let RecordPath { collection, key } = call.path;
    let written = call.node.write(&collection, &key, Content::Deleted, condition(&call.headers)?).await?;
    Ok(Reply::ok(Deletion { key, version: written.record.version }))
}

async fn get(
    Call { node, path: RecordPath { collection, key }, .. }: Call<RecordPath>,
) -> Result<Reply<Record>, Problem> {
    let found = node.record(&collection, &key).await?;
    live(&collection, key, found)
}

async fn get_replica(Call { node, path, query, .. }: Call<ReplicaPath, Freshness>) -> Result<Reply<Record>, Problem> {
    let ReplicaPath { service, collection, key } = path;
    let found =
        node.replica(&service, &collection, &key, query.min_version, Seconds::or(query.wait, DEFAULT_WAIT)).await?;
    let version = found.as_ref().map(|record| record.version);
    match query.min_version.filter(|least| version < Some(*least)) {
        None => live(&collection, key, found),
        Some(_) if node.draining().is_cancelled() => Err(Error::Stopping.into()),
        Some(least) => {
            let has = version.map_or("no version".to_owned(), |version| format!("version {version}"));
            Err(Code::ReplicaBehind.because(format_args!("the replica has {has} of {key:?}, and not yet {least}")))
        }
    }
}

async fn list(Call { node, path, query, .. }: Call<CollectionPath, Paging>) -> Result<Reply<List<Record>>, Problem> {
    let store = &node.owner(&path.collection)?.0.store;
    let wanted = query.by_text()?;
    let page = store.read(move |connection| owner::queries::live(connection, &path.collection, wanted)).await?;
    Ok(Reply::ok(List::of(page, Record::from)))
}

async fn list_replicas(
    Call { node, path, query, .. }: Call<ReplicasPath, Paging>,
) -> Result<Reply<List<Record>>, Problem> {
    let store = &node.service_with_replica(&path.service, &path.collection)?.store;
    let wanted = query.by_text()?;
    let page = store.read(move |connection| replica::queries::live(connection, &path.collection, wanted)).await?;
    Ok(Reply::ok(List::of(page, Record::from)))
}

type History = Result<Reply<List<RecordVersion>>, Problem>;

async fn history(Call { node, path, query, .. }: Call<RecordPath, Paging>) -> History {
    let RecordPath { collection, key } = path;
    let store = &node.owner(&collection)?.0.store;
    let wanted = query.by_number()?;
    let page = store.read(move |connection| owner::queries::history(connection, &collection, &key, wanted)).await?;
    Ok(Reply::ok(List::of(page, RecordVersion::from)))
}

async fn replica_history(Call { node, path, query, .. }: Call<ReplicaPath, Paging>) -> History {
    let ReplicaPath { service, collection, key } = path;
    let store = &node.service_with_replica(&service, &collection)?.store;
    let wanted = query.by_number()?;
    let page = store.read(move |connection| replica::queries::history(connection, &collection, &key, wanted)).await?;
    Ok(Reply::ok(List::of(page, RecordVersion::from)))
}

/// Reads `If-Match` or `If-None-Match`. One that cannot be honoured is refused, never ignored.
fn condition(headers: &HeaderMap) -> Result<Condition, Problem> {
    let tags = |name| -> Vec<&str> {
        let lines = headers.get_all(name).into_iter().map(|line| line.to_str().unwrap_or_default());
        lines.flat_map(|line| line.split(',')).map(str::trim).collect()
    };
    match (tags(header::IF_MATCH).as_slice(), tags(header::IF_NONE_MATCH).as_slice()) {
        ([], []) => Ok(Condition::Any),
        ([], ["*"]) => Ok(Condition::Absent),
        (["*"], []) => Ok(Condition::Present),
        (tags, []) => {
            tags.iter().filter_map(|tag| tagged_version(tag).transpose()).collect::<Result<_, _>>().map(Condition::At)
        }
        _ => Err(Code::BadHeader.because("If-None-Match takes only `*`, and does not go with If-Match")),
    }
}

/// None for a tag that is well formed and matches no version, such as a weak one.
fn tagged_version(tag: &str) -> Result<Option<Version>, Problem> {
    let number = |text: &str| serde_json::from_str::<Version>(text).ok();
    let unquote = |text| str::strip_prefix(text, '"')?.strip_suffix('"');
    match (unquote(tag), tag.strip_prefix("W/").and_then(unquote), number(tag)) {
        (Some(strong), _, _) => Ok(number(strong)),
        (_, Some(_weak), _) => Ok(None),
        // Shells eat the quotes, and the meaning is plain without them.
        (_, _, Some(bare)) => Ok(Some(bare)),
        (None, None, None) => Err(Code::BadHeader.because("If-Match takes `*`, or versions in quotes such as \"2\"")),
    }
}
