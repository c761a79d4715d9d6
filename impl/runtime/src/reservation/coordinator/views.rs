//! An order as a client reads it, from a [`Node`](crate::Node) or as JSON.

use std::collections::BTreeMap;
use std::ops::{Deref, Not};

use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::{Kind, Outcome};
use inlockstep_protocol::reservation::{
    self, AbortReason, Confirm, Delay, Entry, Line, Phase, Placement, Portion, ReturnState, Standing,
};
use inlockstep_protocol::{ChangeId, Json, Key, Name, OrderId, PoolName, UnitId};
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
    /// Each is at the place of its number. Empty while a cancel has overtaken its order, and once it is pruned.
    pub lines: Vec<OrderLine>,
    /// The `data` of each participant's yes, if any had some.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Json>")]
    pub answers: BTreeMap<Name, Json>,
    /// The participant whose answer is pending, if there is one, with the `data` that it gave or null.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "BTreeMap<String, Option<Json>>")]
    pub pending: BTreeMap<Name, Option<Json>>,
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
    /// How far its return has come, which does not change its state.
    #[serde(rename = "return")]
    pub return_state: Option<ReturnState>,
    /// The participants whose answer it needs to go on.
    pub waits_for: Vec<Name>,
    /// The one of them whose answer is pending, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pending_at: Option<Name>,
    /// True while a change is under way, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub changing: bool,
    /// The participants that have kept what a return or a refund should have taken back, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_returned: Vec<Name>,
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
    /// How many units it has now. It is 0 on a line with an `amount`.
    pub quantity: u32,
    /// The units that it has now. An aborted order has none.
    pub units: Vec<UnitId>,
    /// How much of a counted pool it has now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amount: Option<u64>,
    /// What it has given up, by a change or a return, and else absent.
    #[serde(default, skip_serializing_if = "Portion::is_empty")]
    pub removed: Portion,
    /// What the client has told the participant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
    /// The record that it quotes.
    pub quote: Option<Stamp>,
}

/// A quoted record, as it was when its line was ordered.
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
    /// Whose reply, silence, inquiry or notice it was.
    pub participant: Option<Name>,
    /// For `change`, its id, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeId>,
    /// For the reply to a change, its revision, and else absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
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

/// An order's entry into a state or into one of its return, or a change of its lines.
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
    /// True if a change, a return at a participant or a recovery has given it other lines, and else absent.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub changed: bool,
    /// When.
    pub at: Timestamp,
    /// Its lines as they are now, which can be later than this change. Absent unless they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<Vec<OrderLine>>,
}

/// Whether a turn with this outcome may leave its order with other lines.
pub(super) const fn alters_lines(outcome: Outcome) -> bool {
    matches!(outcome, Outcome::Changed | Outcome::Reduced | Outcome::ReturnRefused | Outcome::Recovered)
}

impl From<Entry<'_>> for OrderLine {
    fn from(entry: Entry<'_>) -> Self {
        let Line { participant, pool, data, quote, .. } = entry.line.clone();
        let quote = quote.zip(entry.stamp.cloned());
        Self {
            participant,
            pool,
            quantity: entry.quantity() as u32,
            units: entry.units().cloned().collect(),
            amount: entry.amount(),
            removed: entry.removed,
            data,
            quote: quote.map(|(it, (version, value))| Stamp { collection: it.collection, key: it.key, version, value }),
        }
    }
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
        Self {
            summary: OrderSummary::new(id, stored),
            confirm: order.map(|_| placement.map(|it| it.terms.confirm).unwrap_or_default()),
            metadata: placement.and_then(|placement| placement.terms.metadata.clone()),
            lines: order.into_iter().flat_map(|order| order.lines()).map(OrderLine::from).collect(),
            pending: pending(stored).map(|(at, data)| (at.clone(), data.clone())).into_iter().collect(),
            answers: order.map(|order| order.answers.clone()).unwrap_or_default(),
        }
    }
}

fn pending(stored: &StoredOrder) -> Option<(&Name, &Option<Json>)> {
    let Delay::Pending(participant, data) = stored.live()?.stage.delay()? else { return None };
    Some((participant, data))
}

impl OrderSummary {
    pub(crate) fn new(id: OrderId, stored: &StoredOrder) -> Self {
        let order = stored.live();
        let round = order.and_then(|order| order.stage.round());
        Self {
            id,
            phase: stored.phase(),
            reason: order.and_then(|order| order.stage.reason()).cloned(),
            return_state: stored.return_state(),
            waits_for: order.into_iter().flat_map(|order| order.waits_for()).cloned().collect(),
            pending_at: pending(stored).map(|(at, _)| at.clone()),
            changing: stored.standing().is_changing(),
            not_returned: order.into_iter().flat_map(|order| &order.unreturned).cloned().collect(),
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

pub(super) fn weigh_lines(lines: &[Line], stamps: &[reservation::Stamp]) -> usize {
    let values = stamps.iter().map(|(_, value)| value).chain(lines.iter().flat_map(|line| &line.data));
    let names = lines.iter().flat_map(|line| line.want.named().iter().map(UnitId::as_str).chain([line.pool.as_str()]));
    values.map(Json::as_str).chain(names).map(str::len).sum()
}

impl Weigh for Placement {
    fn weight(&self) -> usize {
        weigh_lines(&self.terms.lines, &self.stamps) + self.terms.metadata.as_ref().map_or(0, |it| it.as_str().len())
    }
}

impl Weigh for (OrderId, StoredOrder) {
    fn weight(&self) -> usize {
        let Some(order) = self.1.live() else { return 0 };
        let units = order.lines().flat_map(|entry| entry.granted).map(UnitId::as_str);
        let data = order.answers.values().chain(pending(&self.1).and_then(|(_, data)| data.as_ref()));
        let changes = order.changes.list.iter().map(|it| weigh_lines(&it.change.add, &it.stamps));
        let texts = units.chain(data.map(Json::as_str)).map(str::len);
        texts.chain(changes).chain(order.placement.as_deref().map(Weigh::weight)).sum()
    }
}
