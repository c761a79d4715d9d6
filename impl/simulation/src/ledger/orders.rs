//! What clients know of orders.

use std::collections::{BTreeMap, BTreeSet};

use inlockstep_protocol::replication::{Content, Record};
use inlockstep_protocol::reservation::{AbortCode, Change, Decision, Line, Phase, Terms, Want};
use inlockstep_protocol::{ChangeId, Name, OrderId, UnitId};
use inlockstep_runtime::Order;

use super::Ledger;

/// What its client knows of a change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Unknown,
    Made,
    Refused,
}

#[derive(Clone, Default)]
pub(crate) struct KnownOrder {
    /// Those of any attempt to place it, which differ only in their `ttl`.
    pub(crate) terms: Option<Terms>,
    /// Whether the coordinator has shown it, so that it must always know it.
    pub(crate) exists: bool,
    pub(crate) decision: Option<Decision>,
    /// Whether it has been shown in a state that some participant must know of.
    pub(super) is_heard: bool,
    /// Whether all of them have followed its decision.
    pub(super) is_final: bool,
    /// All that it had or had given up, when it was first shown as committed.
    pub(super) units: Option<BTreeSet<(Name, UnitId)>>,
    pub(crate) changes: BTreeMap<ChangeId, (Change, Fate)>,
    /// Whether every store that knew of some of its lines or changes may have gone back.
    pub(super) may_be_reshaped: bool,
    /// Whether a client has tried to return any of it, at the coordinator or at a participant.
    pub(crate) may_be_returned: bool,
}

fn size(want: &Want) -> i64 {
    want.quantity() as i64 + want.amount().unwrap_or(0) as i64
}

/// A cancel may have overtaken the order, which then has asked nobody.
fn is_cancelled(order: &Order) -> bool {
    order.reason.as_ref().is_none_or(|reason| reason.code == AbortCode::Cancelled)
}

impl KnownOrder {
    /// The least and the most that it can have in all, if each change counts once and whole, or not at all.
    pub(crate) fn size(&self) -> Option<(i64, i64)> {
        let total = |lines: &[Line]| lines.iter().map(|line| size(&line.want)).sum::<i64>();
        let placed = total(&self.terms.as_ref().filter(|_| !self.may_be_reshaped)?.lines);
        let (least, most) = self.changes.values().fold((placed, placed), |(least, most), (change, fate)| {
            let more = total(&change.add) - change.remove.iter().flat_map(|it| &it.want).map(size).sum::<i64>();
            match fate {
                Fate::Made => (least + more, most + more),
                Fate::Unknown => (least + more.min(0), most + more.max(0)),
                Fate::Refused => (least, most),
            }
        });
        Some((if self.may_be_returned { 0 } else { least }, most))
    }
}

impl Ledger {
    pub(crate) fn order(&mut self, id: &OrderId) -> &mut KnownOrder {
        self.orders.entry(id.clone()).or_default()
    }

    pub(crate) fn see_phase(&mut self, id: &OrderId, phase: Phase) {
        if self.reported.contains(id.as_str()) {
            return;
        }
        let (chronicle, known) = (self.chronicle.clone(), self.order(id));
        known.exists = true;
        known.is_final |= phase.is_final();
        known.is_heard |= phase == Phase::Held || phase.decision() == Some(Decision::Commit);
        if let Some(decision) = phase.decision()
            && let Some(told) = known.decision.replace(decision).filter(|told| *told != decision)
        {
            chronicle.violate("decided-once", format_args!("order {id} is {phase}, and a client was told `{told}`"));
        }
    }

    /// This answers a request that was sent after some client was `told` the decision. Only a restore can take that away.
    pub(crate) fn expect_decided(&self, coordinator: &Name, order: &Order, told: Decision) {
        if order.phase.decision().is_none() && !self.restored.contains(coordinator) {
            let detail = format_args!("order {} is {}, after a client was told `{told}`", order.id, order.phase);
            self.chronicle.violate("up-to-date", detail);
        }
    }

    pub(crate) fn see_order(&mut self, coordinator: &Name, order: &Order) {
        if self.may_dispute && !order.contradicted_by.is_empty() {
            self.reported.insert(order.id.to_string());
        }
        self.see_phase(&order.id, order.phase);
        self.order(&order.id).is_heard |=
            order.phase == Phase::Aborted && !order.lines.is_empty() && !is_cancelled(order);
        let quoting = if self.has_dropped_history { &[][..] } else { &order.lines };
        for quote in quoting.iter().flat_map(|line| &line.quote).filter(|quote| quote.value.as_str() != "null") {
            let record = Record { version: quote.version, content: Content::Value(quote.value.clone()) };
            self.see_version(coordinator, &quote.collection, &quote.key, &record);
        }
        if order.phase.decision() != Some(Decision::Commit) || order.pruned || self.reported.contains(order.id.as_str())
        {
            return;
        }
        let units = |with_removed: bool| -> BTreeSet<_> {
            let lines = order.lines.iter().map(|line| (line, line.removed.units.iter().filter(move |_| with_removed)));
            let all = lines.flat_map(|(line, removed)| line.units.iter().chain(removed).map(move |unit| (line, unit)));
            all.map(|(line, unit)| (line.participant.clone(), unit.clone())).collect()
        };
        let (chronicle, told) =
            (self.chronicle.clone(), self.order(&order.id).units.get_or_insert_with(|| units(true)));
        if let Some((at, unit)) = units(false).difference(told).next() {
            chronicle
                .violate("atomic", format_args!("order {} has {unit} at {at}, and was committed without it", order.id));
        }
    }

    pub(crate) fn see_change(&mut self, order: &OrderId, id: &ChangeId, fate: Fate) {
        let chronicle = self.chronicle.clone();
        let Some((_, told)) = self.order(order).changes.get_mut(id) else { return };
        if ![Fate::Unknown, fate].contains(&std::mem::replace(told, fate)) {
            chronicle.violate("atomic", format_args!("change {id} of order {order} was both made and refused"));
        }
    }

    /// The coordinator has erased an order that had its terms.
    pub(crate) fn see_order_erased(&mut self, id: &OrderId) {
        let Some(terms) = self.order(id).terms.clone() else { return };
        let values = terms.lines.iter().flat_map(|line| &line.data).chain(&terms.metadata);
        self.note_erased(values, &format!("order {id}"));
    }
}
