//! A participant's pools, with their units or their adjustments.

use axum::http::Method;
use inlockstep_protocol::reservation::MAX_AMOUNT;
use inlockstep_protocol::{AdjustmentId, Name, PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::config::Area::Stock;
use crate::config::Right::{Read, Write};
use crate::http::answer::Reply;
use crate::http::body::{self, Content};
use crate::http::paging::{Cursor, Limit, List, Paging};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::{Node, Pool, Unit, UnitState};

pub(super) fn add(table: &mut Table) {
    let pool = "/v1/stock/{participant}/{pool}";
    table.add(
        Write(Stock),
        Route::new(Method::POST, pool, "addUnits", "Add units to a pool, and ignore those that it has")
            .refuses(&[Code::WrongKind]),
        add_units,
    );
    let adjustment = "/v1/stock/{participant}/{pool}/adjustments/{id}";
    let route = Route::new(Method::PUT, adjustment, "adjustPool", "Make or change a counted pool, once for each id");
    table.add(
        Write(Stock),
        route.refuses(&[Code::AdjustmentMismatch, Code::NotEnough, Code::WrongKind, Code::PoolTooLarge]),
        adjust,
    );
    table.add(Read(Stock), Route::get(pool, "getPool", "Count a pool's units").refuses(&[Code::NotFound]), get);
    table.add(Read(Stock), Route::get("/v1/stock/{participant}", "listPools", "Count the units of each pool"), list);
    let route = Route::get("/v1/stock/{participant}/{pool}/units", "listUnits", "List a pool's units");
    table.add(Read(Stock), route.refuses(&[Code::NotFound]), units);
    let unit = "/v1/stock/{participant}/{pool}/units/{id}";
    let route = Route::new(Method::DELETE, unit, "retireUnit", "Retire a unit, once no order has it");
    table.add(Write(Stock), route.refuses(&[Code::NotFound, Code::WrongKind]), retire);
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct ParticipantPath {
    pub(super) participant: Name,
}

#[derive(Deserialize, JsonSchema)]
struct PoolPath {
    participant: Name,
    pool: PoolName,
}

#[derive(Deserialize, JsonSchema)]
struct UnitPath {
    participant: Name,
    pool: PoolName,
    id: UnitId,
}

#[derive(Deserialize, JsonSchema)]
struct AdjustmentPath {
    participant: Name,
    pool: PoolName,
    id: AdjustmentId,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Filter {
    /// Only units in this state.
    state: Option<UnitState>,
    /// The `next` of the page before.
    after: Option<Cursor>,
    /// At most this many units.
    #[serde(default)]
    limit: Limit,
}

/// A change to a counted pool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Adjustment {
    /// How much to add. A negative amount takes only what is free.
    #[schemars(range(min = -Adjustment::MAX, max = Adjustment::MAX))]
    add: i64,
}

impl Adjustment {
    const MAX: i64 = MAX_AMOUNT.cast_signed();
}

impl Content for Adjustment {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

/// Units to add.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewUnits {
    #[schemars(length(max = Node::MAX_UNITS_NAMED))]
    units: Vec<UnitId>,
}

impl Content for NewUnits {
    /// Holds the most units with the longest ids, even where every letter is escaped.
    const MAX_BYTES: usize = 8 << 20;

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

/// A unit that has left its pool, or will once no order has it.
#[derive(Serialize, JsonSchema)]
struct Retirement {
    id: UnitId,
    #[schemars(extend("enum" = ["retired", "retiring"]))]
    state: &'static str,
}

async fn add_units(Call { node, path, body, .. }: Call<PoolPath, Nothing, NewUnits>) -> Result<Reply<Pool>, Problem> {
    node.add_units(&path.participant, &path.pool, body.units).await?;
    Ok(Reply::ok(node.pool(&path.participant, &path.pool).await?))
}

async fn adjust(
    Call { node, path, body, .. }: Call<AdjustmentPath, Nothing, Adjustment>,
) -> Result<Reply<Pool>, Problem> {
    let AdjustmentPath { participant, pool, id } = path;
    node.adjust(&participant, &pool, &id, body.add).await?;
    Ok(Reply::ok(node.pool(&participant, &pool).await?))
}

async fn get(Call { node, path, .. }: Call<PoolPath>) -> Result<Reply<Pool>, Problem> {
    Ok(Reply::ok(node.pool(&path.participant, &path.pool).await?))
}

async fn list(Call { node, path, query, .. }: Call<ParticipantPath, Paging>) -> Result<Reply<List<Pool>>, Problem> {
    let wanted = query.by_text()?;
    Ok(Reply::ok(node.pools(&path.participant, Some(&wanted.after), wanted.limit).await?.into()))
}

async fn units(Call { node, path, query, .. }: Call<PoolPath, Filter>) -> Result<Reply<List<Unit>>, Problem> {
    let wanted = Paging { after: query.after, limit: query.limit }.by_text()?;
    Ok(Reply::ok(
        node.units(&path.participant, &path.pool, query.state, Some(&wanted.after), wanted.limit).await?.into(),
    ))
}

async fn retire(Call { node, path, .. }: Call<UnitPath>) -> Result<Reply<Retirement>, Problem> {
    let has_left = node.retire_unit(&path.participant, &path.pool, &path.id).await?;
    Ok(Reply::ok(Retirement { id: path.id, state: if has_left { "retired" } else { "retiring" } }))
}
