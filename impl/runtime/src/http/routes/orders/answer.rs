//! An order as a client reads it.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::{Confirm, Phase, Reason, Remarks, ReturnState, Silence};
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
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    confirm: Option<Confirm>,
    metadata: Option<Json>,
    /// Empty while a cancel has overtaken its order, and once it is pruned.
    lines: Vec<OrderLine>,
    /// The `data` of each participant's yes, if any had some.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Json>")]
    answers: BTreeMap<Name, Json>,
}

/// Where an order stands.
#[derive(Serialize, JsonSchema)]
pub(in crate::http) struct OrderSummary {
    id: OrderId,
    state: Phase,
    /// Why it is aborted.
    reason: Option<AbortReason>,
    /// How far its return has come. Its state stays `committed`.
    r#return: Option<ReturnState>,
    /// The participants whose answer it needs to go on.
    waits_for: Vec<Name>,
    /// True while a restore may have lost its decision, and else absent. Only `resolve` ends it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    doubtful: bool,
    /// The participants that cannot follow its decision, if there are any. It stays unfinished until they are
    /// recovered or it is resolved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    contradicted_by: Vec<Name>,
    /// True once its metadata, data and quoted values are erased, and else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    erased: bool,
    /// True once retention has left only its id, its state and its return, and else absent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pruned: bool,
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<Timestamp>,
    /// From when it is aborted, if still undecided. Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
}

/// Why an order is aborted. `sold-out` names a participant and a pool, and `refused` and `bad-answer` a participant.
/// So does `expired`, where a participant over HTTP had not voted.
#[derive(Serialize, JsonSchema)]
pub(in crate::http) struct AbortReason {
    #[schemars(extend("enum" = ["sold-out", "refused", "expired", "cancelled", "bad-answer", "resolved", "recovered"]))]
    code: &'static str,
    participant: Option<Name>,
    pool: Option<PoolName>,
    /// What the participant has said, or how the call to it has failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

/// A line of an order.
#[derive(Serialize, JsonSchema)]
struct OrderLine {
    participant: Name,
    pool: PoolName,
    /// 0 on a line with an `amount`.
    quantity: u32,
    /// The units that it was given. An aborted order has none.
    units: Vec<UnitId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Json>,
    quote: Option<Stamp>,
}

/// A quoted record, as it was when the order was placed. Its value is null once it or the order is erased.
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
    #[schemars(extend("enum" = ["place", "confirm", "cancel", "extend", "return", "reply", "silence", "inquiry", "timer", "resolve", "recover", "erase"]))]
    input: &'static str,
    /// Whose reply, silence or inquiry it was.
    participant: Option<Name>,
    /// For `place`, the order's participants in reserving order, and else absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    route: Vec<Name>,
    /// The coordinator's outcome, under its name in the specification.
    outcome: String,
    /// The order's state afterwards.
    state: Phase,
}

impl Order {
    pub(super) fn new(id: OrderId, stored: &StoredOrder) -> Self {
        let StoredOrder { order, remarks } = stored;
        let placement = order.placement.as_deref();
        let mut stamps = placement.into_iter().flat_map(|placement| placement.stamps.iter().cloned());
        let lines = order.lines().enumerate().map(|(index, (line, units))| OrderLine {
            participant: line.participant.clone(),
            pool: line.pool.clone(),
            quantity: line.quantity,
            units: units.to_vec(),
            amount: remarks.extras.of(index).amount,
            data: remarks.extras.of(index).data.clone(),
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
            confirm: remarks.pruned.is_none().then(|| placement.map(|it| it.terms.confirm).unwrap_or_default()),
            metadata: placement.and_then(|placement| placement.terms.metadata.clone()),
            lines: lines.collect(),
            answers: remarks.answers.clone(),
        }
    }
}

impl OrderSummary {
    pub(in crate::http) fn new(id: OrderId, StoredOrder { order, remarks }: &StoredOrder) -> Self {
        Self {
            id,
            state: order.phase,
            reason: order.reason.as_ref().map(|reason| AbortReason::new(reason, remarks)),
            r#return: remarks.return_state(),
            waits_for: remarks.waits_for(order).cloned().collect(),
            doubtful: remarks.doubtful,
            contradicted_by: remarks.contradicted_by.iter().cloned().collect(),
            erased: remarks.erased,
            pruned: remarks.pruned.is_some(),
            created_at: remarks.pruned.is_none().then_some(Timestamp(order.created_at)),
            expires_at: remarks.pruned.is_none().then_some(Timestamp(order.expires_at)),
        }
    }
}

impl AbortReason {
    pub(in crate::http) fn new(reason: &Reason, remarks: &Remarks) -> Self {
        let bare =
            |code| Self { code: remarks.cause.map_or(code, Into::into), participant: None, pool: None, detail: None };
        match (reason.clone(), remarks.silence.clone()) {
            (Reason::SoldOut { participant, pool }, _) => {
                Self { participant: Some(participant), pool, detail: remarks.detail.clone(), ..bare("sold-out") }
            }
            (Reason::Expired, Some(Silence { participant, failure, .. })) => {
                let detail = failure.unwrap_or_else(|| "it had not answered by the deadline".to_owned());
                Self { participant: Some(participant), detail: Some(detail), ..bare("expired") }
            }
            (Reason::Expired, None) => bare("expired"),
            (Reason::Cancelled, _) => bare("cancelled"),
        }
    }
}

impl From<Step> for OrderStep {
    fn from(Step { at, input, participant, route, outcome, phase }: Step) -> Self {
        Self { at: Timestamp(at), input, participant, route, outcome, state: phase }
    }
}
