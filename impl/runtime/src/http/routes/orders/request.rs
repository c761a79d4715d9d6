//! An order as a client writes it, and how an operator resolves one.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{BadOrder, Confirm, Decision, Line, Quote, Terms};
use inlockstep_protocol::{Json, Key, Name, PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::Error;
use crate::http::body::{self, Content, Object};
use crate::http::problem::Problem;

/// An order to place.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"lines": [{"participant": "store", "pool": "burger", "quantity": 2}]}))]
pub(super) struct NewOrder {
    /// Up to 1,000 units in all.
    #[schemars(length(min = 1, max = Terms::MAX_LINES))]
    lines: Vec<Object<NewLine>>,
    /// `auto` by default.
    confirm: Option<Confirm>,
    /// How long it may stay undecided; `timing.order_deadline` by default.
    ttl: Option<Ttl>,
    /// The client's own notes.
    metadata: Option<Json>,
}

/// A duration with its unit, from `1ms` to `366d`.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct Ttl(
    #[serde(deserialize_with = "crate::config::duration")]
    #[schemars(with = "String", example = &"15m")]
    Duration,
);

/// Units that an order wants from one pool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewLine {
    participant: Name,
    pool: PoolName,
    /// By default the number of `units`, or else 1.
    #[schemars(range(min = 1, max = Terms::MAX_UNITS))]
    quantity: Option<u32>,
    /// Exactly these units.
    units: Option<Vec<UnitId>>,
    quote: Option<Object<NewQuote>>,
}

/// A record in the coordinator's replica, to stamp the line with.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewQuote {
    collection: Name,
    key: Key,
    /// The version that the client saw. Any other is refused.
    version: Option<Version>,
}

impl Content for NewOrder {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

impl NewOrder {
    pub(super) fn terms(self) -> Result<Terms, Error> {
        let Self { lines, confirm, ttl, metadata } = self;
        // In the protocol's terms no units mean any units, which a client that names none has not asked for.
        if let Some(index) = lines.iter().position(|Object(line)| line.units.as_ref().is_some_and(Vec::is_empty)) {
            return Err(BadOrder::Empty(index).into());
        }
        let lines = lines.into_iter().map(|Object(NewLine { participant, pool, quantity, units, quote })| Line {
            participant,
            pool,
            // The limit on a body keeps the count far below `u32::MAX`.
            quantity: quantity.unwrap_or_else(|| units.as_ref().map_or(1, |units| units.len() as u32)),
            units: units.unwrap_or_default(),
            quote: quote.map(|Object(NewQuote { collection, key, version })| Quote { collection, key, version }),
        });
        Ok(Terms {
            lines: lines.collect(),
            confirm: confirm.unwrap_or_default(),
            ttl: ttl.map(|Ttl(ttl)| ttl),
            metadata,
        })
    }
}

/// How an order is to end.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Resolution {
    /// What its client was told, or else what is best for it.
    r#as: Ending,
}

/// The state in which an order ends.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Ending {
    Committed,
    Aborted,
}

impl Content for Resolution {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

impl Resolution {
    pub(super) fn decision(&self) -> Decision {
        match self.r#as {
            Ending::Committed => Decision::Commit,
            Ending::Aborted => Decision::Abort,
        }
    }
}
