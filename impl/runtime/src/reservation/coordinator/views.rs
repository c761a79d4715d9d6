//! An order as a client reads it, from a [`Node`](crate::Node) or as JSON.

use std::collections::BTreeMap;
use std::ops::{Deref, Not};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::Kind;
use inlockstep_protocol::reservation::{AbortReason, Confirm, Phase, Placement, ReturnState, Standing};
use inlockstep_protocol::{Json, Key, Name, OrderId, PoolName, UnitId};
use schemars::JsonSchema;
use serde::Serialize;

use super::tables::StoredOrder;
use crate::clock::Timestamp;
use crate::store::Weigh;

/// An order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Order {
    /// Where it stands.
    #[serde(flatten)]
    pub summary: OrderSummary,
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirm: Option<Confirm>,
    /// The client's own notes.
    pub metadata: Option<Json>,
    /// Empty while a cancel has overtaken its order, and once it is pruned.
    pub lines: Vec<OrderLine>,
    /// The `data` of each participant's yes, if any had some.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Json>")]
    pub answers: BTreeMap<Name, Json>,
}

/// Where an order stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OrderSummary {
    /// Which order.
    pub id: OrderId,
    /// How far it has come.
    #[serde(rename = "state")]
    pub phase: Phase,
    /// Why it is aborted.
    pub reason: Option<AbortReason>,
    /// How far its return has come. Its state stays `committed`.
    #[serde(rename = "return")]
    pub return_state: Option<ReturnState>,
    /// The participants whose answer it needs to go on.
    pub waits_for: Vec<Name>,
    /// True while a restore may have lost its decision, and else absent. Only `resolve` ends it.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub doubtful: bool,
    /// The participants that cannot follow its decision, if there are any. It stays unfinished until they are
    /// recovered or it is resolved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contradicted_by: Vec<Name>,
    /// True once its metadata, data and quoted values are erased, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub erased: bool,
    /// True once retention has left only its id, its state and its return, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub pruned: bool,
    /// Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    /// From when it is aborted, if still undecided. Absent once it is pruned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

/// A line of an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OrderLine {
    /// At which participant.
    pub participant: Name,
    /// From which pool.
    pub pool: PoolName,
    /// 0 on a line with an `amount`.
    pub quantity: u32,
    /// The units that it was given. An aborted order has none.
    pub units: Vec<UnitId>,
    /// How much of a counted pool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    /// What the client has told the participant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// The record that it quotes.
    pub quote: Option<Stamp>,
}

/// A quoted record, as it was when the order was placed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Stamp {
    /// In which collection.
    pub collection: Name,
    /// Which record.
    pub key: Key,
    /// Its version then.
    pub version: Version,
    /// Null once the record or the order is erased, and for a token that may not read the replica.
    pub value: Json,
}

/// A turn that changed an order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct OrderStep {
    /// When.
    pub at: Timestamp,
    /// What happened.
    pub input: Kind,
    /// Whose reply, silence or inquiry it was.
    pub participant: Option<Name>,
    /// For `place`, the order's participants in reserving order, and else absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub route: Vec<Name>,
    /// The coordinator's outcome, under its name in the specification.
    pub outcome: String,
    /// The order's state afterwards.
    #[serde(rename = "state")]
    pub phase: Phase,
    /// The token of the operator who asked for it, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Name>,
}

/// An order's entry into a state, or into one of its return.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct OrderChange {
    /// Which order.
    pub id: OrderId,
    /// How far it has come.
    #[serde(rename = "state")]
    pub phase: Phase,
    /// Why it is aborted.
    pub reason: Option<AbortReason>,
    /// How far its return has come.
    #[serde(rename = "return")]
    pub return_state: Option<ReturnState>,
    /// When.
    pub at: Timestamp,
    /// Its lines as they are now, which can be later than this change. Absent unless they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<OrderLine>>,
}

impl Deref for Order {
    type Target = OrderSummary;

    fn deref(&self) -> &OrderSummary {
        &self.summary
    }
}

impl Order {
    pub(crate) fn new(id: OrderId, stored: &StoredOrder) -> Self {
        let order = stored.live();
        let placement = order.and_then(|order| order.placement.as_deref());
        let mut stamps = placement.into_iter().flat_map(Placement::quotes).map(|(quote, (version, value))| Stamp {
            collection: quote.collection.clone(),
            key: quote.key.clone(),
            version: *version,
            value: value.clone(),
        });
        let lines = order.into_iter().flat_map(|order| order.lines()).map(|(line, units)| OrderLine {
            participant: line.participant.clone(),
            pool: line.pool.clone(),
            quantity: line.want.quantity() as u32,
            units: units.to_vec(),
            amount: line.want.amount(),
            data: line.data.clone(),
            quote: line.quote.as_ref().and_then(|_| stamps.next()),
        });
        Self {
            summary: OrderSummary::new(id, stored),
            confirm: order.map(|_| placement.map(|it| it.terms.confirm).unwrap_or_default()),
            metadata: placement.and_then(|placement| placement.terms.metadata.clone()),
            lines: lines.collect(),
            answers: order.map(|order| order.answers.clone()).unwrap_or_default(),
        }
    }
}

impl OrderSummary {
    pub(crate) fn new(id: OrderId, stored: &StoredOrder) -> Self {
        let order = stored.live();
        let round = order.and_then(|order| order.stage.round());
        Self {
            id,
            phase: stored.phase(),
            reason: order.and_then(|order| order.stage.reason()).cloned(),
            return_state: stored.standing().return_state(),
            waits_for: order.into_iter().flat_map(|order| order.waits_for()).cloned().collect(),
            doubtful: stored.standing() == Standing::Doubtful,
            contradicted_by: round.into_iter().flat_map(|round| &round.contradicted_by).cloned().collect(),
            erased: stored.is_erased(),
            pruned: order.is_none(),
            created_at: order.map(|order| Timestamp(order.created_at)),
            expires_at: order.map(|order| Timestamp(order.expires_at)),
        }
    }
}

impl Weigh for OrderStep {}

impl Weigh for Placement {
    fn weight(&self) -> usize {
        let lines = || self.terms.lines.iter();
        let values = self.stamps.iter().map(|(_, value)| value).chain(&self.terms.metadata);
        let values = values.chain(lines().flat_map(|line| &line.data)).map(Json::as_str);
        let names = lines().flat_map(|line| line.want.named().iter().map(UnitId::as_str).chain([line.pool.as_str()]));
        values.chain(names).map(str::len).sum()
    }
}

impl Weigh for (OrderId, StoredOrder) {
    fn weight(&self) -> usize {
        let Some(order) = self.1.live() else { return 0 };
        let units = order.lines().flat_map(|(_, units)| units).map(UnitId::as_str);
        let texts = units.chain(order.answers.values().map(Json::as_str));
        texts.map(str::len).sum::<usize>() + order.placement.as_deref().map_or(0, Weigh::weight)
    }
}
