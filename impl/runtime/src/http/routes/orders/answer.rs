//! An order as a client reads it.

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{Confirm, Phase, Reason};
use inlockstep_protocol::{Json, Key, Name, OrderId, PoolName, UnitId};
use schemars::JsonSchema;
use serde::Serialize;

use crate::http::answer::Timestamp;
use crate::reservation::coordinator::queries::Step;
use crate::reservation::coordinator::tables::StoredOrder;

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
    /// True while a restore may have lost its decision, and else absent. Only `resolve` ends it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    doubtful: bool,
    /// The participants that cannot follow its decision, if there are any. It stays unfinished until they are
    /// recovered or it is resolved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    contradicted_by: Vec<Name>,
    created_at: Timestamp,
    /// From when it is aborted, if still undecided.
    expires_at: Timestamp,
}

/// Why an order is aborted. `sold-out` names a participant and a pool, and `bad-answer` a participant.
#[derive(Serialize, JsonSchema)]
struct AbortReason {
    #[schemars(extend("enum" = ["sold-out", "expired", "cancelled", "bad-answer", "resolved", "recovered"]))]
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
    #[schemars(extend("enum" = ["place", "confirm", "cancel", "reply", "inquiry", "timer", "resolve", "recover"]))]
    input: &'static str,
    /// Whose reply or inquiry it was.
    participant: Option<Name>,
    /// The coordinator's outcome, under its name in the specification.
    outcome: String,
    /// The order's state afterwards.
    state: Phase,
}

impl Order {
    pub(super) fn new(id: OrderId, stored: &StoredOrder) -> Self {
        let order = &stored.order;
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
            summary: OrderSummary::new(id, stored),
            confirm: placement.map(|placement| placement.terms.confirm).unwrap_or_default(),
            metadata: placement.and_then(|placement| placement.terms.metadata.clone()),
            lines: lines.collect(),
        }
    }
}

impl OrderSummary {
    pub(in crate::http) fn new(id: OrderId, StoredOrder { order, remarks }: &StoredOrder) -> Self {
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
            reason: reason.map(|reason| AbortReason { code: remarks.cause.map_or(reason.code, Into::into), ..reason }),
            waits_for: order.waits_for().cloned().collect(),
            doubtful: remarks.doubtful,
            contradicted_by: remarks.contradicted_by.iter().cloned().collect(),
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
