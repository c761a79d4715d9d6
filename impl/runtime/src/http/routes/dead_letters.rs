//! Events that a replica can never apply, and changes that a capture cannot take.

use std::collections::BTreeMap;

use axum::http::Method;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::{Key, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::clock::Timestamp;
use crate::config::Right::Operate;
use crate::http::answer::Reply;
use crate::http::paging::{List, Paging};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};

pub(super) fn add(table: &mut Table) {
    table.add(
        Operate,
        Route::get("/v1/dead-letters/{service}", "listDeadLetters", "List a service's dead letters"),
        list,
    );
    let route =
        Route::new(Method::POST, "/v1/dead-letters/{service}/{id}/retry", "retryDeadLetter", "Try a dead letter again");
    table.add(Operate, route.refuses(&[Code::NotFound, Code::StillPoison]), retry);
    let route = Route::new(Method::DELETE, "/v1/dead-letters/{service}/{id}", "dropDeadLetter", "Drop a dead letter");
    table.add(Operate, route.refuses(&[Code::NotFound]), discard);
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ServicePath {
    pub(super) service: Name,
}

#[derive(Deserialize, JsonSchema)]
struct LetterPath {
    service: Name,
    id: Key,
}

/// An event that can never be applied, or a captured change that can be no version.
#[derive(Serialize, JsonSchema)]
struct DeadLetter {
    id: String,
    collection: Name,
    /// Null if the payload tells no key and version.
    key: Option<Key>,
    version: Option<Version>,
    reason: String,
    /// The event as text. Bytes that are not UTF-8 show as U+FFFD.
    payload: String,
    /// The headers of a followed event, if it has any.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    at: Timestamp,
}

/// What became of a dead letter.
#[derive(Serialize, JsonSchema)]
struct Disposal {
    id: Key,
    outcome: crate::Disposal,
}

async fn list(Call { node, path, query, .. }: Call<ServicePath, Paging>) -> Result<Reply<List<DeadLetter>>, Problem> {
    let wanted = query.by_text()?;
    let page = node.dead_letters(&path.service, Some(&wanted.after), wanted.limit).await?;
    Ok(Reply::ok(List::of(page, |crate::DeadLetter { id, collection, key, letter, at, reason, payload, headers }| {
        DeadLetter {
            id,
            collection,
            key,
            version: match letter {
                Some(Letter::Version(version)) => Some(version),
                Some(Letter::Payload(_)) | None => None,
            },
            reason,
            payload: String::from_utf8_lossy(&payload).into_owned(),
            headers,
            at: Timestamp(at),
        }
    })))
}

async fn retry(Call { node, path, .. }: Call<LetterPath>) -> Result<Reply<Disposal>, Problem> {
    let outcome = node.retry_dead_letter(&path.service, path.id.as_str()).await?;
    Ok(Reply::ok(Disposal { id: path.id, outcome }))
}

async fn discard(Call { node, path, .. }: Call<LetterPath>) -> Result<Reply<Disposal>, Problem> {
    let outcome = node.drop_dead_letter(&path.service, path.id.as_str()).await?;
    Ok(Reply::ok(Disposal { id: path.id, outcome }))
}
