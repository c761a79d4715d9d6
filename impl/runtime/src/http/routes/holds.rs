//! What a participant knows of orders: holds, returns, and freeing a hold.

use axum::http::Method;
use inlockstep_protocol::{Name, OrderId, PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use super::stock::ParticipantPath;
use crate::config::Area::Stock;
use crate::config::Right::{Operate, Read, Write};
use crate::http::answer::Reply;
use crate::http::body::{self, Content};
use crate::http::paging::{Cursor, List, Paging};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::{Hold, HoldStep};

pub(super) fn add(table: &mut Table) {
    use Code::{AmbiguousUnit, NotAssigned, NotFound, NotHeld};
    let path = "/v1/stock/{participant}/orders/{order}/return";
    let route = Route::new(Method::POST, path, "returnUnits", "Free the units that an order was assigned");
    table.add(Write(Stock), route.refuses(&[NotFound, NotAssigned, AmbiguousUnit]), give_back);
    table.add(
        Read(Stock),
        Route::get("/v1/holds/{participant}", "listHolds", "List the holds that wait for a decision"),
        list,
    );
    let route = Route::get("/v1/holds/{participant}/{order}", "getHold", "Read what a participant knows of an order");
    table.add(Read(Stock), route.refuses(&[NotFound]), get);
    let path = "/v1/holds/{participant}/{order}/history";
    let route = Route::get(path, "getHoldHistory", "List a participant's turns for an order");
    table.add(Read(Stock), route.refuses(&[NotFound, Code::Gone]), steps);
    let summary = "Release a hold without its coordinator; safe only if that database is gone for good";
    let route = Route::new(Method::POST, "/v1/holds/{participant}/{order}/free", "freeHold", summary);
    table.add(Operate, route.refuses(&[NotFound, NotHeld]), free);
}

#[derive(Deserialize, JsonSchema)]
struct HoldPath {
    participant: Name,
    order: OrderId,
}

/// What an order gives back.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Return {
    /// Only these; by default all units and all amounts. Those that the order does not have are ignored.
    units: Option<Vec<UnitId>>,
    /// Only what it has of this pool. It is needed for an id that the order has in several pools.
    pool: Option<PoolName>,
    /// Whether they leave their pools.
    retire: bool,
}

impl Content for Return {
    const REQUIRED: bool = false;

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        if bytes.trim_ascii().is_empty() { Ok(Self::default()) } else { body::object(bytes) }
    }
}

async fn get(Call { node, path, .. }: Call<HoldPath>) -> Result<Reply<Hold>, Problem> {
    Ok(Reply::ok(node.hold(&path.participant, &path.order).await?))
}

async fn steps(Call { node, path, query, .. }: Call<HoldPath, Paging>) -> Result<Reply<List<HoldStep>>, Problem> {
    let after = Cursor::place(query.after)?;
    Ok(Reply::ok(node.hold_history(&path.participant, &path.order, after, query.limit.0).await?.into()))
}

async fn give_back(Call { node, path, body, .. }: Call<HoldPath, Nothing, Return>) -> Result<Reply<Hold>, Problem> {
    let Return { units, pool, retire } = body;
    Ok(Reply::ok(node.return_units(&path.participant, &path.order, pool, units, retire).await?))
}

async fn free(Call { node, path, .. }: Call<HoldPath>) -> Result<Reply<Hold>, Problem> {
    Ok(Reply::ok(node.free_hold(&path.participant, &path.order).await?))
}

async fn list(Call { node, path, query, .. }: Call<ParticipantPath, Paging>) -> Result<Reply<List<Hold>>, Problem> {
    let wanted = query.by_text()?;
    Ok(Reply::ok(node.holds(&path.participant, Some(&wanted.after), wanted.limit).await?.into()))
}
