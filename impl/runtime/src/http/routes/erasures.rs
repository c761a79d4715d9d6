//! Erasing a record, and seeing that complete.

use std::time::Duration;

use axum::http::Method;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::replication::erasure::Keep;
use inlockstep_protocol::{Key, Name};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::records::RecordPath;
use crate::clock::Timestamp;
use crate::config::Area::Records;
use crate::config::Right::{Operate, Read};
use crate::http::answer::Reply;
use crate::http::body::{self, Content};
use crate::http::paging::Seconds;
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};
use crate::node::erasure::Progress;

pub(super) fn add(table: &mut Table) {
    let summary = "Remove every value of a record everywhere, or all but the present one";
    let route = Route::new(Method::POST, "/v1/records/{collection}/{key}/erase", "eraseRecord", summary);
    table.add(Operate, route.refuses(&[Code::NotFound, Code::Captured]), erase);
    let route = Route::get("/v1/records/{collection}/{key}/erasure", "getErasure", "Read how far an erasure has come");
    table.add(Read(Records), route.refuses(&[Code::NotFound]).also_for(Operate), get);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Patience {
    /// How many seconds to wait for the erasure to be complete; 0 by default.
    wait: Option<Seconds>,
}

/// How much of a record to erase.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ErasureExtent")]
struct Extent {
    #[serde(default)]
    keep: Keep,
}

impl Content for Extent {
    const REQUIRED: bool = false;

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.trim_ascii().is_empty() { Ok(Self::default()) } else { body::object(bytes) }
    }
}

/// A key's last erasure.
#[derive(Serialize, JsonSchema)]
pub(super) struct Erasure {
    key: Key,
    /// The version that it added: a delete, or the value that it kept.
    version: Version,
    at: Timestamp,
    /// Whether every earlier value is gone from the stream and from every replica.
    complete: bool,
    /// Whether they are gone from the owner's files and from the stream.
    stream_scrubbed: bool,
    /// The replicas that have yet to say that they are done.
    waits_for: Vec<Name>,
}

impl From<Progress> for Erasure {
    fn from(progress: Progress) -> Self {
        let complete = progress.is_complete();
        let Progress { key, version, at, is_scrubbed, waits_for } = progress;
        Self { key, version, at: Timestamp(at), complete, stream_scrubbed: is_scrubbed, waits_for }
    }
}

async fn erase(
    Call { node, path, query, body, .. }: Call<RecordPath, Patience, Extent>,
) -> Result<Reply<Erasure>, Problem> {
    let wait = Seconds::or(query.wait, Duration::ZERO);
    Ok(Reply::ok(node.erase_record(&path.collection, &path.key, body.keep, wait).await?.into()))
}

async fn get(Call { node, path, query, .. }: Call<RecordPath, Patience>) -> Result<Reply<Erasure>, Problem> {
    Ok(Reply::ok(node.erasure(&path.collection, &path.key, Seconds::or(query.wait, Duration::ZERO)).await?.into()))
}
