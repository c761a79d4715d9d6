//! Records, at their owner and at replicas.

use std::time::Duration;

use axum::http::{HeaderMap, Method, StatusCode};
use inlockstep_protocol::replication::owner::Outcome;
use inlockstep_protocol::replication::{self, Content, Version};
use inlockstep_protocol::{Json, Key, Name, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::{Area, Right};
use crate::http::answer::{Reply, Tag};
use crate::http::conditions;
use crate::http::paging::{Cursor, List, Paging, Seconds};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::replication::records::{HistoricRecord, LiveRecord};
use crate::{Error, Node, Written};

const DEFAULT_WAIT: Duration = Duration::from_secs(10);

pub(super) fn add(table: &mut Table) {
    use Code::{BadHeader, Captured, NotFound, PreconditionFailed, ReplicaBehind};
    let (read, write) = (Right::Read(Area::Records), Right::Write(Area::Records));
    let record = "/v1/records/{collection}/{key}";
    let route = Route::new(Method::PUT, record, "putRecord", "Write a record; the body is its value");
    let route = route.or(StatusCode::CREATED, "The record is new.");
    table.add(write, route.refuses(&[BadHeader, Captured, PreconditionFailed]), put);
    let route = Route::get(record, "getRecord", "Read a record");
    table.add(read, route.refuses(&[BadHeader, NotFound, PreconditionFailed]), get);
    let route = Route::new(Method::DELETE, record, "deleteRecord", "Delete a record, as a version of its own");
    table.add(write, route.refuses(&[BadHeader, Captured, NotFound, PreconditionFailed]), delete);
    table.add(read, Route::get("/v1/records/{collection}", "listRecords", "List records, by key"), list);
    let route = Route::get("/v1/records/{collection}/{key}/history", "getRecordHistory", "List a record's versions");
    table.add(read, route, history);

    let read = Right::Read(Area::Replicas);
    let route =
        Route::get("/v1/replicas/{service}/{collection}/{key}", "getReplica", "Read a service's replica of a record");
    table.add(read, route.refuses(&[BadHeader, NotFound, PreconditionFailed, ReplicaBehind]), get_replica);
    let route = Route::get("/v1/replicas/{service}/{collection}", "listReplicas", "List a replica's records, by key");
    table.add(read, route, list_replicas);
    let path = "/v1/replicas/{service}/{collection}/{key}/history";
    let route = Route::get(path, "getReplicaHistory", "List a record's versions, in the order applied");
    table.add(read, route, replica_history);
}

#[derive(Deserialize, JsonSchema)]
struct CollectionPath {
    collection: Name,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RecordPath {
    pub(super) collection: Name,
    pub(super) key: Key,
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
    /// True for an erasure, and else absent. Whoever keeps copies should remove the key's earlier values too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    /// True for an erasure that kept this value, and else absent. Whoever keeps earlier values should remove them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    history_erased: bool,
    /// True if a replica has applied it, or a recovery has taken it back, without the version before it, and else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    jumped: bool,
    /// In an owner's history, the token of the operator who erased, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    by: Option<Name>,
}

impl From<HistoricRecord> for RecordVersion {
    fn from(HistoricRecord { record, is_jump, is_erasure, by }: HistoricRecord) -> Self {
        let value = record.content.value().cloned();
        let (erased, history_erased) = (is_erasure && value.is_none(), is_erasure && value.is_some());
        Self { version: record.version, deleted: value.is_none(), value, erased, history_erased, jumped: is_jump, by }
    }
}

impl From<LiveRecord> for Record {
    fn from(LiveRecord { key, version, value }: LiveRecord) -> Self {
        Self { key, version, value }
    }
}

fn live(
    collection: &Name,
    key: Key,
    found: Option<replication::Record>,
    recovered: Option<Time>,
) -> Result<Reply<Record>, Problem> {
    match found {
        Some(replication::Record { version, content: Content::Value(value) }) => {
            Ok(Reply::ok(Record { key, version, value }).with_etag(Tag { version, recovered }))
        }
        Some(replication::Record { version, content: Content::Deleted }) => {
            Err(Code::NotFound.because(format_args!("record {key:?} in {collection} was deleted by version {version}")))
        }
        None => Err(Error::NotFound(format!("record {key:?} in {collection}")).into()),
    }
}

async fn write(node: &Node, path: &RecordPath, content: Content, headers: &HeaderMap) -> Result<Written, Problem> {
    let recovered = node.recovered(None, &path.collection);
    match node.write(&path.collection, &path.key, content, conditions::of_write(headers, recovered)?).await {
        Err(Error::PreconditionFailed(Some(version))) => Err(conditions::unmet(Tag { version, recovered })),
        written => Ok(written?),
    }
}

async fn put(
    Call { node, path, headers, body, .. }: Call<RecordPath, Nothing, Json>,
) -> Result<Reply<Record>, Problem> {
    let written = write(&node, &path, Content::Value(body), &headers).await?;
    let status = if written.outcome == Outcome::Created { StatusCode::CREATED } else { StatusCode::OK };
    let recovered = node.recovered(None, &path.collection);
    Ok(live(&path.collection, path.key, Some(written.record), recovered)?.with_status(status))
}

async fn delete(Call { node, path, headers, .. }: Call<RecordPath>) -> Result<Reply<Deletion>, Problem> {
    let written = write(&node, &path, Content::Deleted, &headers).await?;
    Ok(Reply::ok(Deletion { key: path.key, version: written.record.version }))
}

async fn get(
    Call { node, path: RecordPath { collection, key }, headers, .. }: Call<RecordPath>,
) -> Result<Reply<Record>, Problem> {
    let found = node.record(&collection, &key).await?;
    conditions::check_read(&headers, live(&collection, key, found, node.recovered(None, &collection))?)
}

async fn get_replica(
    Call { node, path, query, headers, .. }: Call<ReplicaPath, Freshness>,
) -> Result<Reply<Record>, Problem> {
    let ReplicaPath { service, collection, key } = path;
    let found =
        node.replica(&service, &collection, &key, query.min_version, Seconds::or(query.wait, DEFAULT_WAIT)).await?;
    let version = found.as_ref().map(|record| record.version);
    match query.min_version.filter(|least| version < Some(*least)) {
        None => conditions::check_read(
            &headers,
            live(&collection, key, found, node.recovered(Some(&service), &collection))?,
        ),
        Some(_) if node.draining().is_cancelled() => Err(Error::Stopping.into()),
        Some(least) => {
            let has = version.map_or("no version".to_owned(), |version| format!("version {version}"));
            Err(Code::ReplicaBehind.because(format_args!("the replica has {has} of {key:?}, and not yet {least}")))
        }
    }
}

type Records = Result<Reply<List<Record>>, Problem>;
type History = Result<Reply<List<RecordVersion>>, Problem>;

async fn list(Call { node, path, query, .. }: Call<CollectionPath, Paging>) -> Records {
    let page = node.records(&path.collection, Cursor::place(query.after)?.as_ref(), query.limit.0).await?;
    Ok(Reply::ok(List::of(page, Record::from)))
}

async fn list_replicas(Call { node, path, query, .. }: Call<ReplicasPath, Paging>) -> Records {
    let after = Cursor::place(query.after)?;
    let page = node.replicas(&path.service, &path.collection, after.as_ref(), query.limit.0).await?;
    Ok(Reply::ok(List::of(page, Record::from)))
}

async fn history(Call { node, path, query, .. }: Call<RecordPath, Paging>) -> History {
    let (after, limit) = by_version(query)?;
    Ok(Reply::ok(List::of(node.record_history(&path.collection, &path.key, after, limit).await?, RecordVersion::from)))
}

async fn replica_history(Call { node, path, query, .. }: Call<ReplicaPath, Paging>) -> History {
    let (after, limit) = by_version(query)?;
    let page = node.replica_history(&path.service, &path.collection, &path.key, after, limit).await?;
    Ok(Reply::ok(List::of(page, RecordVersion::from)))
}

fn by_version(paging: Paging) -> Result<(Option<Version>, usize), Problem> {
    paging.by_number().map(|page| (page.after.try_into().ok().map(Version), page.limit))
}
