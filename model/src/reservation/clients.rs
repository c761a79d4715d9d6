//! What clients, operators, timers and strangers may do. The machines, not this list, say what comes of it.

use std::sync::Arc;

use inlockstep_protocol::UnitId;
use inlockstep_protocol::reservation::coordinator::Signal::{Cancel, Confirm, Inquiry, Place, Reply};
use inlockstep_protocol::reservation::participant::Signal::{Add, Free, Retire, Return};
use inlockstep_protocol::reservation::{
    Amounts, Answer, Command, Decision, Hold, HoldState, Line, Note, Phase, Placement, Request, Ruling, Silence,
    Verdict, coordinator, order_book, participant, stock_book,
};
use inlockstep_protocol::wire::V1;

use super::machines::SECOND_DATABASE;
use super::{FIRST_ADJUSTMENT, Inventory, Message, OrderRow, Reservation, Route, TTL, To, id};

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
        if self.bounds.bad_answers && is_asked && !self.bounds.counted {
            signals.extend(self.bad_votes().into_iter().map(|units| Reply(first.clone(), Answer::Yes { units })));
        }

        let mut strays = Vec::new();
        let has_terms = row.stored.as_ref().is_some_and(|order| order.placement.is_some())
            || row.remarks.pruned.is_some_and(|tombstone| tombstone.terms.is_some());
        if self.bounds.strays && has_terms {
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
        let message = |is_stray| {
            move |signal| {
                let amounts = if matches!(signal, Place(_)) { self.extras.amounts() } else { Amounts::default() };
                Message { is_stray, ..Message::new(Some(order), To::Coordinator(signal)).with(amounts) }
            }
        };
        let resolves = Decision::ALL.iter().filter_map(|&decision| {
            let is_stray = self.bounds.strays && is_impossible(row, decision);
            let resolve = Message { is_stray, ..Message::new(Some(order), To::Resolve(decision)) };
            (is_stray || may_resolve(row, decision)).then_some(resolve)
        });
        let basic = signals.into_iter().map(message(false)).chain(strays.into_iter().map(message(true)));
        basic.chain(resolves).chain(self.at_order_book(order, row, is_asked)).collect()
    }

    /// Amounts, more time, the return, and what may come of the reserve that the first participant `is_asked`.
    fn at_order_book(&self, order: usize, row: &OrderRow, is_asked: bool) -> Vec<Message> {
        let (bounds, first, mut messages) = (&self.bounds, self.sites[0].name(), Vec::new());
        let basic = |signal| Message::new(Some(order), To::Coordinator(signal));
        let own = |signal| Message::new(Some(order), To::OrderBook(signal));
        if bounds.retention {
            messages.push(own(order_book::Signal::Prune));
            messages.extend(bounds.strays.then(|| own(order_book::Signal::Erase)));
        }
        if bounds.extends {
            messages.push(own(order_book::Signal::Extend(TTL)));
        }
        if bounds.order_returns {
            let able = |skipped| self.sites.iter().skip(skipped).map(|site| site.name().clone()).collect();
            messages.push(own(order_book::Signal::Return(able(0))));
            messages.extend(bounds.strays.then(|| own(order_book::Signal::Return(able(1))).stray()));
        }
        if bounds.refusals && is_asked {
            let mut refusal = basic(Reply(first.clone(), Answer::No { pool: None }));
            refusal.note.reason = Some("declined".into());
            let silences = [None, Some("it answered 500")].map(|failure| Silence::new(first.clone(), failure));
            messages.extend(silences.map(order_book::Signal::Silence).map(own).into_iter().chain([refusal]));
        }
        let other_amounts = |lines, amount| std::iter::repeat_n(amount, lines).collect::<Amounts>();
        if bounds.counted && bounds.bad_answers && is_asked {
            // Without amounts, it is the yes of a participant that does not know of them.
            let lines = self.sites[0].pools.len();
            let yes = basic(Reply(first.clone(), Answer::Yes { units: vec![Vec::new(); lines] }));
            messages.extend(
                [0, u64::from(bounds.quantity) + 1].map(|amount| yes.clone().with(other_amounts(lines, amount))),
            );
        }
        if bounds.counted && bounds.strays && row.stored.as_ref().is_some_and(|order| order.placement.is_some()) {
            let amounts = other_amounts(self.placement.terms.lines.len(), u64::from(bounds.quantity) + 1);
            messages.push(basic(Place(self.placement.clone())).with(amounts).stray());
        }
        messages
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
            let is_reserve =
                matches!(signal, participant::Signal::Request(Request { command: Command::Reserve { .. }, .. }));
            let note = if is_reserve { Note::holding(self.amounts_at(site.name())) } else { Note::default() };
            messages.push(Message { is_stray, note, ..Message::new(order, To::Site(index, signal)) })
        };
        // An operator retires the first unit of all, and adds it again until it has been away once.
        let restocked = site.units.first().filter(|_| self.bounds.restocks && index == 0 && !self.bounds.counted);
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
        } else if self.bounds.strays
            && !self.bounds.counted
            && site.units.iter().all(|id| inventory.stock.unit(&site.pools[0], id).is_some())
        {
            offer(None, true, Add(site.pools[0].clone(), site.units.clone()));
        }
        // A coordinator's instance on a second database takes the same orders.
        for (position, order) in self.orders.iter().enumerate().filter(|_| self.bounds.second_database) {
            let command = Command::Reserve { lines: self.placement.terms.wants(site.name()) };
            let request = Request { v: V1, order: order.clone(), coordinator: id(SECOND_DATABASE), command };
            let to = To::Site(index, participant::Signal::Request(request));
            let reserve = Message::new(Some(position), to).with(self.amounts_at(site.name()));
            messages.push(Message { route: Route::FromSecond, ..reserve.stray() });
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
        for (position, order) in self.orders.iter().enumerate().filter(|_| self.bounds.retention) {
            messages.push(Message::new(Some(position), To::StockBook(index, stock_book::Signal::Prune(order.clone()))));
        }
        messages.extend(self.adjustments(index, inventory));
        for (order, hold) in inventory.holds.iter().enumerate().filter(|_| self.bounds.strays) {
            messages.extend(hold.stored.iter().flat_map(|hold| self.stock_book_strays(index, order, hold)));
        }
        messages
    }

    /// An operator takes 1 from the first counted pool and adds 1, each under an id that may be sent any number of times.
    fn adjustments(&self, index: usize, inventory: &Inventory) -> Vec<Message> {
        let (site, mut messages) = (&self.sites[index], Vec::new());
        let pool = &site.pools[0];
        let adjust = |name, add| {
            Message::new(None, To::StockBook(index, stock_book::Signal::Adjust(pool.clone(), id(name), add)))
        };
        if self.bounds.counted && self.bounds.restocks && index == 0 {
            messages.extend([adjust("loss", -1), adjust("delivery", 1)]);
        }
        if self.bounds.strays && inventory.adjustments.contains_key(&(pool.clone(), id(FIRST_ADJUSTMENT))) {
            let size = site.units.len() as i64;
            let units = Message::new(None, To::Site(index, Add(pool.clone(), vec![id("u")])));
            let too_large = adjust("too-large", Amounts::MAX.cast_signed() + 1);
            let repeats = [adjust(FIRST_ADJUSTMENT, size), adjust(FIRST_ADJUSTMENT, size + 1)];
            messages.extend(
                repeats.into_iter().chain([adjust("too-much", -size - 2), too_large, units]).map(Message::stray),
            );
        } else if self.bounds.strays && inventory.stock.pools.contains_key(pool) {
            messages.push(adjust("of-units", 1).stray());
        }
        messages
    }

    /// A reserve asks for a larger amount under the order's id, and a return is another database's or is not due.
    fn stock_book_strays(&self, site: usize, position: usize, hold: &Hold) -> Vec<Message> {
        let (order, mut strays) = (&self.orders[position], Vec::new());
        if self.bounds.counted {
            let lines = self.placement.terms.wants(self.sites[site].name());
            let amounts = lines.iter().map(|_| u64::from(self.bounds.quantity) + 1).collect();
            let (coordinator, command) = (hold.coordinator.clone(), Command::Reserve { lines });
            let more = participant::Signal::Request(Request { v: V1, order: order.clone(), coordinator, command });
            strays.push(Message::new(Some(position), To::Site(site, more)).with(amounts));
        }
        if self.bounds.order_returns {
            let undue = matches!(hold.state, HoldState::Held | HoldState::Released).then(|| hold.coordinator.clone());
            let recalls = undue
                .into_iter()
                .chain([id(ANOTHER_DATABASE)])
                .map(|from| stock_book::Signal::Recall(order.clone(), from));
            strays.extend(recalls.map(|recall| Message::new(Some(position), To::StockBook(site, recall))));
        }
        strays.into_iter().map(Message::stray).collect()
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
