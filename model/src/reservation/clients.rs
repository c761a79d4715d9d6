//! What clients, operators, timers and strangers may do. The machines, not this list, say what comes of it.

use std::sync::Arc;

use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm, Inquiry, Place, Reply};
use inlockstep_protocol::reservation::participant::Signal::{Add, Free, Retire, Return};
use inlockstep_protocol::reservation::{
    Answer, Command, Decision, Hold, HoldState, Phase, Placement, Request, Ruling, Verdict, coordinator, participant,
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
        let is_asked = row.stored.iter().any(|order| order.phase == Phase::Reserving && order.parts[0].units.is_none());
        if self.bounds.bad_answers && is_asked {
            let too_few = self.sites[0].units.iter().take(usize::from(self.bounds.quantity) - 1).cloned().collect();
            signals.push(Reply(first.clone(), Answer::Yes { units: vec![too_few] }));
        }

        let mut strays = Vec::new();
        if self.bounds.strays && row.stored.as_ref().is_some_and(|order| order.placement.is_some()) {
            let mut other = Placement::clone(&self.placement);
            other.terms.lines[0].pool = id("others");
            strays.extend([Place(Arc::new(other)), Inquiry(first.clone(), id(ANOTHER_DATABASE))]);
            // The deadline is looked at before a reply is, so with deadlines any reply may change the order.
            strays.extend((!self.bounds.deadlines).then(|| Reply(id("stranger"), Answer::No { pool: None })));
        }
        let message =
            |is_stray| move |signal| Message { is_stray, ..Message::new(Some(order), To::Coordinator(signal)) };
        let resolves = resolves(row).map(|decision| Message::new(Some(order), To::Resolve(decision)));
        signals.into_iter().map(message(false)).chain(strays.into_iter().map(message(true))).chain(resolves).collect()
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
                if let Some(unit) = restocked {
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
            offer(None, false, Retire(site.pool.clone(), unit.clone()));
            if inventory.stock.pools.get(&site.pool).is_some_and(|pool| pool.stocked <= site.units.len() as u64) {
                offer(None, false, Add(site.pool.clone(), vec![unit.clone()]));
            }
        } else if self.bounds.strays && site.units.iter().all(|id| inventory.stock.unit(&site.pool, id).is_some()) {
            offer(None, true, Add(site.pool.clone(), site.units.clone()));
        }
        // A coordinator's instance on a second database takes the same orders.
        for (position, order) in self.orders.iter().enumerate().filter(|_| self.bounds.second_database) {
            let command = Command::Reserve { lines: self.placement.terms.wants(site.name()) };
            let request = Request { v: V1, order: order.clone(), coordinator: id(SECOND_DATABASE), command };
            let to = To::Site(index, participant::Signal::Request(request));
            messages.push(Message { order: Some(position), is_stray: true, to, route: Route::FromSecond });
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

/// An operator asks the client of a doubtful order what it was told. One that saw it held may have it either way.
fn resolves(row: &OrderRow) -> impl Iterator<Item = Decision> {
    let choices: &[_] = match row.told.as_ref().map(|told| told.phase) {
        _ if !row.remarks.doubtful => &[],
        Some(Phase::Committing | Phase::Committed) => &[Decision::Commit],
        Some(Phase::Held) => Decision::ALL,
        Some(Phase::Reserving | Phase::Aborting | Phase::Aborted) | None => &[Decision::Abort],
    };
    choices.iter().copied()
}
