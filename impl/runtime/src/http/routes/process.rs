//! The probes, the metrics and the API's description.

use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Right;
use crate::health::Stall;
use crate::http::answer::{Exposition, Reply};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};

pub(super) fn add(table: &mut Table) {
    table.add(None, Route::get("/healthz", "checkHealth", "Succeed while the process runs"), health);
    let route = Route::get("/readyz", "checkReadiness", "Succeed while every store is usable");
    table.add(
        None,
        route.refuses(&[Code::StoreUnavailable, Code::GoneBack, Code::NatsUnavailable, Code::Stalled]),
        readiness,
    );
    table.add(Right::Metrics, Route::get("/metrics", "getMetrics", "Read the metrics, for Prometheus"), metrics);

    // The document describes its own route too, so it is filled in once that is added.
    let document = Arc::new(OnceLock::<Value>::new());
    let served = document.clone();
    table.add(None, Route::get("/openapi.json", "getDescription", "Read this description"), move |_: Call| {
        std::future::ready(Ok(Reply::ok(served.get().cloned().unwrap_or_default())))
    });
    document.get_or_init(|| table.description.document());
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requirements {
    /// With `nats`, the connection to NATS must be up too. With `progress`, no task may be stalled either.
    require: Option<Requirement>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Requirement {
    Nats,
    Progress,
}

/// A probe's success.
#[derive(Serialize, JsonSchema)]
struct Probed {
    /// Always `ok`.
    status: &'static str,
}

async fn health(_: Call) -> Result<Reply<Probed>, Problem> {
    Ok(Reply::ok(Probed { status: "ok" }))
}

async fn readiness(Call { node, query, .. }: Call<Nothing, Requirements>) -> Result<Reply<Probed>, Problem> {
    node.ready().await?;
    if query.require.is_some() && !node.is_connected() {
        return Err(Code::NatsUnavailable.because("NATS is not connected"));
    }
    if query.require == Some(Requirement::Progress) {
        for service in node.services() {
            if let Some(Stall { task, cause, .. }) = service.health.stalls().first() {
                return Err(Code::Stalled.because(format_args!("{} cannot {task}: {cause}", service.name)));
            }
        }
    }
    Ok(Reply::ok(Probed { status: "ok" }))
}

async fn metrics(Call { node, .. }: Call) -> Result<Exposition, Problem> {
    Ok(Exposition(node.scrape().await))
}
