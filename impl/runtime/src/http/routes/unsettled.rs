//! What a recovery has left to the operator.

use axum::http::Method;
use inlockstep_protocol::{Key, Name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::Right::Operate;
use crate::http::answer::Reply;
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Route, Table};

pub(super) fn add(table: &mut Table) {
    let summary = "Note that something which a recovery has left is dealt with";
    let route = Route::new(Method::DELETE, "/v1/unsettled/{service}/{kind}", "settle", summary);
    table.add(Operate, route.refuses(&[Code::NotFound]), settle);
}

#[derive(Deserialize, JsonSchema)]
struct KindPath {
    service: Name,
    kind: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Subject {
    /// Only what is about this. Without it, all of that kind.
    subject: Option<Key>,
}

/// What is no longer listed.
#[derive(Serialize, JsonSchema)]
struct Settled {
    kind: Name,
    /// How many of that kind.
    settled: u64,
}

async fn settle(Call { node, path, query, .. }: Call<KindPath, Subject>) -> Result<Reply<Settled>, Problem> {
    let settled = node.settle(&path.service, &path.kind, query.subject.as_ref().map(Key::as_str)).await?;
    Ok(Reply::ok(Settled { kind: path.kind, settled }))
}
