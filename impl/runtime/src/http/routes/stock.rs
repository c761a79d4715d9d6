//! A participant's pools, with their units or their adjustments.

use axum::http::Method;
use inlockstep_protocol::reservation::Amounts;
use inlockstep_protocol::reservation::stock::Counts;
use inlockstep_protocol::{AdjustmentId, Name, OrderId, PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::Node;
use crate::http::answer::Reply;
use crate::http::body::{self, Content};
use crate::http::paging::{List, Paging};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::reservation::participant::queries::{self, PoolSummary};

pub(super) fn add(table: &mut Table) {
    let pool = "/v1/stock/{participant}/{pool}";
    table.add(
        Route::new(Method::POST, pool, "addUnits", "Add units to a pool, and ignore those that it has")
            .refuses(&[Code::WrongKind]),
        add_units,
    );
    let adjustment = "/v1/stock/{participant}/{pool}/adjustments/{id}";
    let route = Route::new(Method::PUT, adjustment, "adjustPool", "Make or change a counted pool, once for each id");
    table.add(route.refuses(&[Code::AdjustmentMismatch, Code::NotEnough, Code::WrongKind, Code::PoolTooLarge]), adjust);
    table.add(Route::get(pool, "getPool", "Count a pool's units").refuses(&[Code::NotFound]), get);
    table.add(Route::get("/v1/stock/{participant}", "listPools", "Count the units of each pool"), list);
    let route = Route::get("/v1/stock/{participant}/{pool}/units", "listUnits", "List a pool's units");
    table.add(route.refuses(&[Code::NotFound]), units);
    let unit = "/v1/stock/{participant}/{pool}/units/{id}";
    let route = Route::new(Method::DELETE, unit, "retireUnit", "Retire a unit, once no order has it");
    table.add(route.refuses(&[Code::NotFound]), retire);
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

/// A change to a counted pool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Adjustment {
    /// How much to add. A negative amount takes only what is free.
    #[schemars(range(min = -Adjustment::MAX, max = Adjustment::MAX))]
    add: i64,
}

impl Adjustment {
    const MAX: i64 = Amounts::MAX.cast_signed();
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

/// How many of a pool's units, or how much of a counted pool, are in each state.
#[derive(Serialize, JsonSchema)]
struct Pool {
    pool: PoolName,
    free: u64,
    held: u64,
    assigned: u64,
    /// True for a pool that has an amount and no units, and else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    counted: bool,
    /// How much more its orders have than there is, if a recovery has found that. It refuses reserves meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    deficit: Option<u64>,
}

impl From<PoolSummary> for Pool {
    fn from(PoolSummary { name, counts: Counts { free, held, assigned }, counted }: PoolSummary) -> Self {
        let deficit = counted.map(|pool| pool.deficit()).filter(|deficit| *deficit > 0);
        Self { pool: name, free, held, assigned, counted: counted.is_some(), deficit }
    }
}

/// A unit in its pool.
#[derive(Serialize, JsonSchema)]
struct Unit {
    id: UnitId,
    #[schemars(extend("enum" = ["free", "held", "assigned"]))]
    state: &'static str,
    order: Option<OrderId>,
    /// Whether it leaves the pool as soon as no order has it.
    retiring: bool,
}

/// A unit that has left its pool, or will once no order has it.
#[derive(Serialize, JsonSchema)]
struct Retirement {
    id: UnitId,
    #[schemars(extend("enum" = ["retired", "retiring"]))]
    state: &'static str,
}

async fn count(node: &Node, PoolPath { participant, pool }: &PoolPath) -> Result<Pool, Problem> {
    Ok(node.pool_summary(participant, pool).await?.into())
}

async fn add_units(Call { node, path, body, .. }: Call<PoolPath, Nothing, NewUnits>) -> Result<Reply<Pool>, Problem> {
    node.add_units(&path.participant, &path.pool, body.units).await?;
    count(&node, &path).await.map(Reply::ok)
}

async fn adjust(
    Call { node, path, body, .. }: Call<AdjustmentPath, Nothing, Adjustment>,
) -> Result<Reply<Pool>, Problem> {
    let AdjustmentPath { participant, pool, id } = path;
    node.adjust(&participant, &pool, &id, body.add).await?;
    count(&node, &PoolPath { participant, pool }).await.map(Reply::ok)
}

async fn get(Call { node, path, .. }: Call<PoolPath>) -> Result<Reply<Pool>, Problem> {
    count(&node, &path).await.map(Reply::ok)
}

async fn list(Call { node, path, query, .. }: Call<ParticipantPath, Paging>) -> Result<Reply<List<Pool>>, Problem> {
    let wanted = query.by_text()?;
    let page =
        node.participant(&path.participant)?.0.store.read(|connection| queries::pools(connection, wanted)).await?;
    Ok(Reply::ok(List::of(page, Pool::from)))
}

async fn units(Call { node, path, query, .. }: Call<PoolPath, Paging>) -> Result<Reply<List<Unit>>, Problem> {
    let wanted = query.by_text()?;
    let Pool { pool, .. } = count(&node, &path).await?;
    let store = &node.participant(&path.participant)?.0.store;
    let page = store.read(move |connection| queries::units(connection, &pool, wanted)).await?;
    Ok(Reply::ok(List::of(page, |(_, id, unit)| Unit {
        id,
        state: unit.status.name(),
        order: unit.status.order().cloned(),
        retiring: unit.retiring,
    })))
}

async fn retire(Call { node, path, .. }: Call<UnitPath>) -> Result<Reply<Retirement>, Problem> {
    let has_left = node.retire_unit(&path.participant, &path.pool, &path.id).await?;
    Ok(Reply::ok(Retirement { id: path.id, state: if has_left { "retired" } else { "retiring" } }))
}
