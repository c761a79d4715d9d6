//! An order as a client writes it, over HTTP or in SQL.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{BadOrder, Confirm, Line, MAX_AMOUNT, Quote, Terms, Want};
use inlockstep_protocol::{Json, Key, Name, PoolName, UnitId};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Error;
use crate::object::Object;

/// An order to place.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"lines": [{"participant": "store", "pool": "burger", "quantity": 2}]}))]
pub(crate) struct NewOrder {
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
pub(crate) struct Ttl(
    #[serde(deserialize_with = "crate::config::duration")]
    #[schemars(with = "String", example = &"15m")]
    pub(crate) Duration,
);

/// Units or an amount that an order wants from one pool.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewLine {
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

impl NewOrder {
    pub(crate) fn terms(self) -> Result<Terms, Error> {
        let Self { lines, confirm, ttl, metadata } = self;
        let lines = lines.into_iter().enumerate().map(|(index, Object(line))| line.line(index));
        let (confirm, ttl) = (confirm.unwrap_or_default(), ttl.map(|Ttl(ttl)| ttl));
        Ok(Terms { lines: lines.collect::<Result<_, _>>()?, confirm, ttl, metadata })
    }
}

impl NewLine {
    pub(crate) fn line(self, index: usize) -> Result<Line, BadOrder> {
        let Self { participant, pool, quantity, units, amount, data, quote } = self;
        let want = want(index, quantity, units, amount)?.unwrap_or(Want::Any(1));
        let quote = quote.map(|Object(NewQuote { collection, key, version })| Quote { collection, key, version });
        Ok(Line { participant, pool, want, data, quote })
    }
}

pub(crate) fn want(
    index: usize,
    quantity: Option<u32>,
    units: Option<Vec<UnitId>>,
    amount: Option<u64>,
) -> Result<Option<Want>, BadOrder> {
    match (amount, quantity, units) {
        (Some(amount), None, None) => Ok(Some(Want::Amount(amount))),
        (Some(_), _, _) => Err(BadOrder::AmountAndUnits(index)),
        (None, quantity, None) => Ok(quantity.map(Want::Any)),
        (None, Some(quantity), Some(units)) if quantity as usize != units.len() && !units.is_empty() => {
            Err(BadOrder::Quantity(index))
        }
        (None, _, Some(units)) => Ok(Some(Want::Named(units))),
    }
}
