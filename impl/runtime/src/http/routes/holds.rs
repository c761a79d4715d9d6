//! What a participant knows of orders: holds, returns, and freeing a hold.

use axum::http::Method;
use inlockstep_protocol::reservation::{Grant, HoldState};
use inlockstep_protocol::{DatabaseId, Name, OrderId, PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::stock::ParticipantPath;
use crate::http::answer::{Reply, Timestamp};
use crate::http::body::{self, Content};
use crate::http::paging::{List, Paging};
use crate::http::problem::{Code, Problem};
use crate::http::table::{Call, Nothing, Route, Table};
use crate::reservation::participant::tables::StoredHold;
use crate::reservation::participant::{history, queries};
use crate::{Error, Node};

pub(super) fn add(table: &mut Table) {
    use Code::{AmbiguousUnit, NotAssigned, NotFound, NotHeld};
    let path = "/v1/stock/{participant}/orders/{order}/return";
    let route = Route::new(Method::POST, path, "returnUnits", "Free the units that an order was assigned");
    table.add(route.refuses(&[NotFound, NotAssigned, AmbiguousUnit]), give_back);
    table.add(Route::get("/v1/holds/{participant}", "listHolds", "List the holds that wait for a decision"), list);
    let route = Route::get("/v1/holds/{participant}/{order}", "getHold", "Read what a participant knows of an order");
    table.add(route.refuses(&[NotFound]), get);
    let path = "/v1/holds/{participant}/{order}/history";
    let route = Route::get(path, "getHoldHistory", "List a participant's turns for an order");
    table.add(route.refuses(&[NotFound, Code::Gone]), steps);
    let summary = "Release a hold without its coordinator; safe only if that database is gone for good";
    let route = Route::new(Method::POST, "/v1/holds/{participant}/{order}/free", "freeHold", summary);
    table.add(route.refuses(&[NotFound, NotHeld]), free);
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

/// A participant's record of an order.
#[derive(Serialize, JsonSchema)]
pub(super) struct Hold {
    order: OrderId,
    state: HoldState,
    /// The database of the coordinator whose order this is.
    coordinator: DatabaseId,
    /// True once retention has left only its state, and else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pruned: bool,
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Timestamp>,
    lines: Vec<HoldLine>,
}

/// The units of one line.
#[derive(Serialize, JsonSchema)]
struct HoldLine {
    pool: PoolName,
    /// Those that the order has now.
    units: Vec<UnitId>,
    returned: Vec<UnitId>,
    /// In a counted pool, how much the order has now.
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<u64>,
    /// In a counted pool, how much has come back.
    #[serde(skip_serializing_if = "Option::is_none")]
    returned_amount: Option<u64>,
}

/// A turn that changed a hold.
#[derive(Serialize, JsonSchema)]
struct HoldStep {
    at: Timestamp,
    #[schemars(extend("enum" = ["reserve", "commit", "abort", "ruling", "return", "free", "recover"]))]
    input: &'static str,
    /// The units that a return named, if it named any.
    units: Vec<UnitId>,
    /// The participant's outcome, under its name in the specification.
    outcome: String,
}

impl From<history::Step> for HoldStep {
    fn from(history::Step { at, input, units, outcome }: history::Step) -> Self {
        Self { at: Timestamp(at), input, units, outcome }
    }
}

impl From<StoredHold> for Hold {
    fn from(StoredHold { order, hold, remarks, created_at }: StoredHold) -> Self {
        let lines = hold.grants.into_iter().enumerate().map(|(line, Grant { pool, mut units, returned })| {
            units.retain(|unit| !returned.contains(unit));
            let granted = remarks.amounts.of(line);
            let returned_amount = granted.map(|amount| if remarks.returned.contains(&pool) { amount } else { 0 });
            let amount = granted.zip(returned_amount).map(|(granted, returned)| granted - returned);
            HoldLine { pool, units, returned, amount, returned_amount }
        });
        Self {
            order,
            state: hold.state,
            coordinator: hold.coordinator,
            pruned: remarks.pruned,
            since: (!remarks.pruned).then_some(Timestamp(created_at)),
            lines: lines.collect(),
        }
    }
}

async fn read(node: &Node, HoldPath { participant, order }: HoldPath) -> Result<Reply<Hold>, Problem> {
    let wanted = order.clone();
    let found =
        node.participant(&participant)?.0.store.read(move |connection| queries::hold(connection, &wanted)).await?;
    Ok(Reply::ok(found.ok_or_else(|| Error::NotFound(format!("order {order:?} at {participant}")))?.into()))
}

async fn get(Call { node, path, .. }: Call<HoldPath>) -> Result<Reply<Hold>, Problem> {
    read(&node, path).await
}

async fn steps(Call { node, path, query, .. }: Call<HoldPath, Paging>) -> Result<Reply<List<HoldStep>>, Problem> {
    let HoldPath { participant, order } = path;
    let unknown = Error::NotFound(format!("order {order:?} at {participant}"));
    let wanted = query.by_number()?;
    let store = &node.participant(&participant)?.0.store;
    let read = store.read(move |connection| {
        Ok(match history::of(connection, &order, wanted)? {
            Some(page) => Ok(page),
            None if queries::hold(connection, &order)?.is_some_and(|it| it.remarks.pruned) => Err(Error::Pruned(order)),
            None => Err(unknown),
        })
    });
    Ok(Reply::ok(List::of(read.await??, HoldStep::from)))
}

async fn give_back(Call { node, path, body, .. }: Call<HoldPath, Nothing, Return>) -> Result<Reply<Hold>, Problem> {
    let Return { units, pool, retire } = body;
    match pool {
        Some(pool) => node.return_from(&path.participant, &path.order, &pool, units, retire).await?,
        None => node.return_units(&path.participant, &path.order, units, retire).await?,
    };
    read(&node, path).await
}

async fn free(Call { node, path, .. }: Call<HoldPath>) -> Result<Reply<Hold>, Problem> {
    node.free_hold(&path.participant, &path.order).await?;
    read(&node, path).await
}

async fn list(Call { node, path, query, .. }: Call<ParticipantPath, Paging>) -> Result<Reply<List<Hold>>, Problem> {
    let wanted = query.by_text()?;
    let page =
        node.participant(&path.participant)?.0.store.read(|connection| queries::undecided(connection, wanted)).await?;
    Ok(Reply::ok(List::of(page, Hold::from)))
}
