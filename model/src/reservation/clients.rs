//! What clients, operators, timers and strangers may do. The machines, not this list, say what comes of it.

use std::sync::Arc;

use inlockstep_protocol::UnitId;
use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm, Inquiry, Place, Reply};
use inlockstep_protocol::reservation::participant::Signal::{Add, Free, Retire, Return};
use inlockstep_protocol::reservation::{
    Answer, Command, Decision, Hold, HoldState, Line, Phase, Placement, Request, Ruling, Verdict, coordinator,
    participant,
};
use inlockstep_protocol::wire::V1;

use super::machines::SECOND_DATABASE;
use super::{Inventory, Message, OrderRow, Reservation, Route, To, id};

const ANOTHER_DATABASE: &str = "another-db";

impl Reservation {
    pub(super) fn at_coordinator(&self, order: usize, row: &OrderRow) -> Vec<Message> {
        let mut signals = vec![Place(self.placement.clone())];
        if self.bounds.manual {
            signals.extend([Confirm, Cancel]);
        }
        signals.extend(row.armed.then_some(coordinator::Signal::Timer));
        let first = self.sites[0].name();
        let is_asked = row.stored.iter().any(|order| order.phase == Phase::Reserving && order.waits_for().eq([first]));
        if self.bounds.bad_answers && is_asked {
            signals.extend(self.bad_votes().into_iter().map(|units| Reply(first.clone(), Answer::Yes { units })));
        }

        let mut strays = Vec::new();
        if self.bounds.strays && row.stored.as_ref().is_some_and(|order| order.placement.is_some()) {
            let mut other = Placement::clone(&self.placement);
            other.terms.lines[0].pool = id("others");
            strays.extend([Place(Arc::new(other)), Inquiry(first.clone(), id(ANOTHER_DATABASE))]);
            // Recovery has only the holds to go by, and they prove an order's last line only once it commits.
            if self.bounds.contracts && (!row.remarks.rebuilt || row.decision() == Some(Decision::Commit)) {
                let mut longer = Placement::clone(&self.placement);
                longer.terms.lines.push(Line::new(id("stranger"), id("others"), 1));
                strays.push(Place(Arc::new(longer)));
            }
            // The deadline is looked at before a reply is, so with deadlines any reply may change the order.
            strays.extend((!self.bounds.deadlines).then(|| Reply(id("stranger"), Answer::No { pool: None })));
        }
        let message =
            |is_stray| move |signal| Message { is_stray, ..Message::new(Some(order), To::Coordinator(signal)) };
        let resolves = Decision::ALL.iter().filter_map(|&decision| {
            let is_stray = self.bounds.strays && is_impossible(row, decision);
            let resolve = Message { is_stray, ..Message::new(Some(order), To::Resolve(decision)) };
            (is_stray || may_resolve(row, decision)).then_some(resolve)
        });
        signals.into_iter().map(message(false)).chain(strays.into_iter().map(message(true))).chain(resolves).collect()
    }

    /// A yes with too few units, with one unit twice, and with a line too many.
    fn bad_votes(&self) -> Vec<Vec<Vec<UnitId>>> {
        let (site, quantity) = (&self.sites[0], usize::from(self.bounds.quantity));
        let first = |count| site.units.iter().take(count).cloned().collect::<Vec<_>>();
        let twice = first(1).into_iter().cycle().take(quantity).collect::<Vec<_>>();
        let lines =
            [(first(quantity - 1), 0), (first(quantity), 1)].into_iter().chain((quantity > 1).then_some((twice, 0)));
        lines.map(|(units, extra)| vec![units; site.pools.len() + extra]).collect()
    }

    pub(super) fn at_site(&self, index: usize, inventory: &Inventory) -> Vec<Message> {
        let (site, mut messages) = (&self.sites[index], Vec::new());
        let mut offer = |order, is_stray, signal| {
            messages.push(Message { is_stray, ..Message::new(order, To::Site(index, signal)) })
        };
        // An operator retires the first unit of all, and adds it again until it has been away once.
        let restocked = site.units.first().filter(|_| self.bounds.restocks && index == 0);
        for (position, (order, row)) in self.orders.iter().zip(&inventory.holds).enumerate() {
            if row.armed && self.bounds.hold_timer {
                offer(Some(position), false, participant::Signal::Timer(order.clone()));
            }
            if self.bounds.returns {
                offer(Some(position), false, Return { order: order.clone(), units: None, retire: false });
                if let Some(unit) = restocked.filter(|_| site.pools.len() == 1) {
                    offer(
                        Some(position),
                        false,
                        Return { order: order.clone(), units: Some(vec![unit.clone()]), retire: true },
                    );
                }
            }
            if let Some(hold) = row.stored.as_ref().filter(|_| self.bounds.strays) {
                self.strays(index, position, hold).into_iter().for_each(|signal| offer(Some(position), true, signal));
            }
        }
        if let Some(unit) = restocked {
            offer(None, false, Retire(site.pools[0].clone(), unit.clone()));
            if inventory.stock.pools.get(&site.pools[0]).is_some_and(|pool| pool.stocked <= site.units.len() as u64) {
                offer(None, false, Add(site.pools[0].clone(), vec![unit.clone()]));
            }
        } else if self.bounds.strays && site.units.iter().all(|id| inventory.stock.unit(&site.pools[0], id).is_some()) {
            offer(None, true, Add(site.pools[0].clone(), site.units.clone()));
        }
        // A coordinator's instance on a second database takes the same orders.
        for (position, order) in self.orders.iter().enumerate().filter(|_| self.bounds.second_database) {
            let command = Command::Reserve { lines: self.placement.terms.wants(site.name()) };
            let request = Request { v: V1, order: order.clone(), coordinator: id(SECOND_DATABASE), command };
            let to = To::Site(index, participant::Signal::Request(request));
            messages.push(Message { is_stray: true, route: Route::FromSecond, ..Message::new(Some(position), to) });
        }
        // With several pools a return may name one of them, and a unit's id alone says too little.
        for (position, order) in self.orders.iter().enumerate().filter(|_| self.bounds.returns && site.pools.len() > 1)
        {
            let give_back = |units| {
                Message::new(Some(position), To::Site(index, Return { order: order.clone(), units, retire: false }))
            };
            messages.extend((0..site.pools.len()).map(|pool| Message { pool: Some(pool), ..give_back(None) }));
            let granted = inventory.holds[position].stored.iter().flat_map(|hold| &hold.grants);
            let everywhere = |unit: &&UnitId| granted.clone().filter(|grant| grant.units.contains(unit)).count() > 1;
            let ambiguous = site.units.iter().find(everywhere).map(|unit| give_back(Some(vec![unit.clone()])));
            messages.extend(ambiguous.map(|message| Message { is_stray: true, ..message }));
        }
        messages
    }

    /// Another database uses the same order id, a coordinator that has forgotten the order asks for more under its
    /// id, a client returns what the order does not have, and an operator frees what is not held.
    fn strays(&self, site: usize, order: usize, hold: &Hold) -> Vec<participant::Signal> {
        let order = || self.orders[order].clone();
        let reserve = Command::Reserve { lines: self.placement.terms.wants(self.sites[site].name()) };
        let requests = [reserve, Command::Commit, Command::Abort].map(|command| {
            participant::Signal::Request(Request { v: V1, order: order(), coordinator: id(ANOTHER_DATABASE), command })
        });
        let mut lines = self.placement.terms.wants(self.sites[site].name());
        lines[0].quantity += 1;
        let (coordinator, command) = (hold.coordinator.clone(), Command::Reserve { lines });
        let more = participant::Signal::Request(Request { v: V1, order: order(), coordinator, command });
        let rulings = [Verdict::Commit, Verdict::Abort].map(|verdict| {
            participant::Signal::Ruling(Ruling { v: V1, order: order(), coordinator: id(ANOTHER_DATABASE), verdict })
        });
        let others = self.sites[site].units.iter().filter(|&unit| hold.units().all(|(_, own)| own != unit));
        let give_back = |units| Return { order: order(), units, retire: false };
        let untimely = if hold.state == HoldState::Held { give_back(None) } else { Free(order()) };
        requests
            .into_iter()
            .chain(rulings)
            .chain([give_back(Some(others.cloned().collect())), untimely, more])
            .collect()
    }
}

/// An operator asks the client of a doubtful order what it was told. One that saw it held may have it either way, and so
/// may one whose order is contradicted.
fn may_resolve(row: &OrderRow, decision: Decision) -> bool {
    match row.told.as_ref().map(|told| told.phase) {
        _ if !row.remarks.doubtful => !row.remarks.contradicted_by.is_empty(),
        Some(Phase::Committing | Phase::Committed) => decision == Decision::Commit,
        Some(Phase::Held) => true,
        Some(Phase::Reserving | Phase::Aborting | Phase::Aborted) | None => decision == Decision::Abort,
    }
}

/// No operator may end an order that nothing is wrong with, or commit one that lacks a yes.
fn is_impossible(row: &OrderRow, decision: Decision) -> bool {
    let lacks_a_yes = row.stored.iter().flat_map(|order| &order.parts).any(|part| part.units.is_none());
    if row.remarks.doubtful {
        decision == Decision::Commit && lacks_a_yes
    } else {
        row.remarks.contradicted_by.is_empty()
    }
}
