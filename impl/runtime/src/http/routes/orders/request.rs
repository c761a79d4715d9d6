//! An order as a client writes it, how it changes one or asks for more time, and how an operator resolves one.

use std::time::Duration;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{
    BadChange, BadOrder, Change, Confirm, Decision, Line, MAX_AMOUNT, Quote, Removal, Terms, Want,
};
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
        let want = want(index, quantity, units, amount)?.unwrap_or(Want::Any(1));
        let quote = quote.map(|Object(NewQuote { collection, key, version })| Quote { collection, key, version });
        Ok(Line { participant, pool, want, data, quote })
    }
}

fn want(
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

/// A change of an order, which is made whole or not at all.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"remove": [{"line": 0, "quantity": 1}]}))]
pub(super) struct NewChange {
    /// New lines, which get the next numbers. A committed order takes none.
    #[serde(default)]
    #[schemars(length(max = Terms::MAX_LINES))]
    add: Vec<Object<NewLine>>,
    /// What the order gives up.
    #[serde(default)]
    #[schemars(length(max = Terms::MAX_LINES))]
    remove: Vec<Object<NewRemoval>>,
}

/// What to take from one line. With only `line`, it is all that the line has.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewRemoval {
    /// The line's place in the order's `lines`, from 0.
    line: u32,
    /// This many of its units: those with the highest ids.
    #[schemars(range(min = 1, max = Terms::MAX_UNITS))]
    quantity: Option<u32>,
    /// Exactly these units.
    units: Option<Vec<UnitId>>,
    /// This much of its amount.
    #[schemars(range(min = 1, max = MAX_AMOUNT))]
    amount: Option<u64>,
}

impl Content for NewChange {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
    }
}

impl NewChange {
    pub(super) fn change(self) -> Result<Change, Error> {
        let add =
            self.add.into_iter().enumerate().map(|(index, Object(line))| line.line(index).map_err(BadChange::Add));
        let remove = self.remove.into_iter().enumerate().map(|(index, Object(it))| {
            Ok(Removal {
                line: it.line,
                want: want(index, it.quantity, it.units, it.amount).map_err(BadChange::Remove)?,
            })
        });
        Ok(Change { add: add.collect::<Result<_, _>>()?, remove: remove.collect::<Result<_, BadChange>>()? })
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
