//! An order as a client writes it, how it asks for more time, and how an operator resolves one.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{BadOrder, Confirm, Decision, Line, MAX_AMOUNT, Quote, Terms, Want};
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

/// Units or an amount that an order wants from one pool.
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
    /// How much of a counted pool, in place of `quantity` and `units`.
    #[schemars(range(min = 1, max = MAX_AMOUNT))]
    amount: Option<u64>,
    /// What to tell the participant. All lines together may have 64 KiB.
    data: Option<Json>,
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
        let lines = lines.into_iter().enumerate().map(|(index, Object(line))| line.line(index));
        let (confirm, ttl) = (confirm.unwrap_or_default(), ttl.map(|Ttl(ttl)| ttl));
        Ok(Terms { lines: lines.collect::<Result<_, _>>()?, confirm, ttl, metadata })
    }
}

impl NewLine {
    fn line(self, index: usize) -> Result<Line, BadOrder> {
        let Self { participant, pool, quantity, units, amount, data, quote } = self;
        let want = match (amount, quantity, units) {
            (Some(amount), None, None) => Want::Amount(amount),
            (Some(_), _, _) => return Err(BadOrder::AmountAndUnits(index)),
            (None, quantity, None) => Want::Any(quantity.unwrap_or(1)),
            (None, Some(quantity), Some(units)) if quantity as usize != units.len() && !units.is_empty() => {
                return Err(BadOrder::Quantity(index));
            }
            (None, _, Some(units)) => Want::Named(units),
        };
        let quote = quote.map(|Object(NewQuote { collection, key, version })| Quote { collection, key, version });
        Ok(Line { participant, pool, want, data, quote })
    }
}

/// More time for an order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Extension {
    /// The deadline becomes at least this far from now.
    ttl: Ttl,
}

impl Content for Extension {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

impl Extension {
    pub(super) fn ttl(&self) -> Duration {
        self.ttl.0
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
