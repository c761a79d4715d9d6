//! An order as a client reads it.

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{self, Confirm, Phase, Reason};
use inlockstep_protocol::{Json, Key, Name, OrderId, PoolName, UnitId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::answer::Timestamp;
use crate::reservation::coordinator::queries::Step;

/// An order.
#[derive(Serialize, JsonSchema)]
pub(in crate::http) struct Order {
    #[serde(flatten)]
    summary: OrderSummary,
    confirm: Confirm,
    metadata: Option<Json>,
    /// Empty while a cancel has overtaken its order.
    lines: Vec<OrderLine>,
}

/// Where an order stands.
#[derive(Serialize, JsonSchema)]
pub(in crate::http) struct OrderSummary {
    id: OrderId,
    state: Phase,
    /// Why it is aborted.
    reason: Option<AbortReason>,
    /// The participants whose answer it needs to go on.
    waits_for: Vec<Name>,
    created_at: Timestamp,
    /// From when it is aborted, if still undecided.
    expires_at: Timestamp,
}

/// Why an order is aborted. Only `sold-out` names a participant and a pool.
#[derive(Serialize, JsonSchema)]
struct AbortReason {
    #[schemars(extend("enum" = ["sold-out", "expired", "cancelled"]))]
    code: &'static str,
    participant: Option<Name>,
    pool: Option<PoolName>,
}

/// A line of an order.
#[derive(Serialize, JsonSchema)]
struct OrderLine {
    participant: Name,
    pool: PoolName,
    quantity: u32,
    /// The units that it was given. An aborted order has none.
    units: Vec<UnitId>,
    quote: Option<Stamp>,
}

/// A quoted record, as it was when the order was placed.
#[derive(Serialize, JsonSchema)]
struct Stamp {
    collection: Name,
    key: Key,
    version: Version,
    value: Json,
}

/// A turn that changed an order.
#[derive(Serialize, JsonSchema)]
pub(super) struct OrderStep {
    at: Timestamp,
    #[schemars(extend("enum" = ["place", "confirm", "cancel", "reply", "inquiry", "timer"]))]
    input: &'static str,
    /// Whose reply or inquiry it was.
    participant: Option<Name>,
    /// The coordinator's outcome, under its name in the specification.
    outcome: String,
    /// The order's state afterwards.
    state: Phase,
}

impl Order {
    pub(super) fn new(id: OrderId, order: &reservation::Order) -> Self {
        let placement = order.placement.as_deref();
        let mut stamps = placement.into_iter().flat_map(|placement| placement.stamps.iter().cloned());
        let lines = order.lines().map(|(line, units)| OrderLine {
            participant: line.participant.clone(),
            pool: line.pool.clone(),
            quantity: line.quantity,
            units: units.to_vec(),
            quote: line.quote.clone().and_then(|quote| {
                stamps.next().map(|(version, value)| Stamp {
                    collection: quote.collection,
                    key: quote.key,
                    version,
                    value,
                })
            }),
        });
        Self {
            summary: OrderSummary::new(id, order),
            confirm: placement.map(|placement| placement.terms.confirm).unwrap_or_default(),
            metadata: placement.and_then(|placement| placement.terms.metadata.clone()),
            lines: lines.collect(),
        }
    }
}

impl OrderSummary {
    pub(in crate::http) fn new(id: OrderId, order: &reservation::Order) -> Self {
        let reason = order.reason.clone().map(|reason| match reason {
            Reason::SoldOut { participant, pool } => {
                AbortReason { code: "sold-out", participant: Some(participant), pool }
            }
            Reason::Expired => AbortReason { code: "expired", participant: None, pool: None },
            Reason::Cancelled => AbortReason { code: "cancelled", participant: None, pool: None },
        });
        Self {
            id,
            state: order.phase,
            reason,
            waits_for: order.waits_for().cloned().collect(),
            created_at: Timestamp(order.created_at),
            expires_at: Timestamp(order.expires_at),
        }
    }
}

impl From<Step> for OrderStep {
    fn from(Step { at, input, participant, outcome, phase }: Step) -> Self {
        Self { at: Timestamp(at), input, participant, outcome, state: phase }
    }
}
