//! The bodies with which a client places an order, changes one or asks for more time, and an operator resolves one.

use std::time::Duration;

use inlockstep_protocol::reservation::{BadChange, Change, Decision, MAX_AMOUNT, Removal, Terms};
use inlockstep_protocol::{PoolName, UnitId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::Error;
use crate::http::body::{self, Content};
use crate::http::problem::Problem;
use crate::object::Object;
use crate::reservation::coordinator::new_order::{NewLine, NewOrder, Ttl, want};

impl Content for NewOrder {
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<Self>())
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        body::object(bytes)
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
    /// The line's pool, which is then checked. An order whose lines a recovery has numbered anew needs it.
    pool: Option<PoolName>,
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
                pool: it.pool,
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
