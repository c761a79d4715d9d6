//! What clients, operators, timers and strangers may do. The machines, not this list, say what comes of it.

use std::sync::Arc;

use inlockstep_protocol::UnitId;
use inlockstep_protocol::replication::Version;
use inlockstep_protocol::reservation::coordinator::Signal::{
    Cancel, Confirm, Erase, EraseQuotes, Extend, Inquiry, Place, Repeat, Reply, Resolve,
};
use inlockstep_protocol::reservation::participant::Signal::{Add, Adjust, Free, Retire};
use inlockstep_protocol::reservation::{
    Answer, Command, Decision, Hold, HoldState, Line, MAX_AMOUNT, Order, Phase, Placement, Refusal, Request, Ruling,
    Silence, Stage, Stored, Verdict, Vote, Want, coordinator, participant,
};
use inlockstep_protocol::wire::V1;

use super::machines::SECOND_DATABASE;
use super::{FIRST_ADJUSTMENT, Inventory, Message, OrderRow, PRIVATE, Reservation, Route, Site, TTL, To, id};

const ANOTHER_DATABASE: &str = "another-db";

/// What reaches the coordinator.
impl Reservation {
    pub(super) fn at_coordinator(&self, order: usize, row: &OrderRow) -> Vec<Message> {
        let bounds = &self.bounds;
        let mut signals = vec![Place(self.placement.clone())];
        signals.extend((bounds.manual || bounds.changes > 0).then_some(Confirm));
        signals.extend(bounds.manual.then_some(Cancel));
        signals.extend(self.proposals().filter(|_| order == 0).map(coordinator::Signal::Change));
        signals.extend(bounds.pending.then_some(coordinator::Signal::Wake));
        signals.extend(row.live().and_then(|order| self.pending(order)));
        signals.extend(row.armed.then_some(coordinator::Signal::Timer));
        signals.extend(row.live().into_iter().flat_map(|order| self.wrong_votes(order)));
        signals.extend(Decision::ALL.iter().filter(|it| may_resolve(row, **it)).map(|it| self.resolve(*it)));
        signals.extend(bounds.retention.then_some(coordinator::Signal::Prune));
        signals.extend(bounds.erases().then_some(Erase));
        signals.extend((bounds.erases() && bounds.contracts).then(|| erase_quotes("prices", "k", 2)));
        signals.extend(bounds.extends.then_some(Extend(TTL)));
        signals.extend(bounds.order_returns.then(|| self.return_without(0)));

        let message = |signal| Message::new(Some(order), To::Coordinator(signal));
        let strays = bounds.strays.then(|| self.strays_at_coordinator(row)).into_iter().flatten();
        signals.into_iter().map(message).chain(strays.map(message).map(Message::stray)).collect()
    }

    /// A client's return, which so many of the participants could not take.
    fn return_without(&self, unable: usize) -> coordinator::Signal {
        coordinator::Signal::Return(self.sites.iter().skip(unable).map(|site| site.name().clone()).collect())
    }

    /// Only a restore leads a sound order to a contradiction. Elsewhere the mere chance of a return after one would keep
    /// answers in the network that can be pruned.
    fn resolve(&self, decision: Decision) -> coordinator::Signal {
        let able = self.placement.route.iter().filter(|_| self.bounds.restore.is_some());
        Resolve(decision, <_>::default(), able.cloned().collect())
    }

    /// What the last participant may say before it votes.
    fn pending(&self, order: &Order) -> Option<coordinator::Signal> {
        let last = self.sites.last()?.name();
        let is_asked = order.stage.round().is_none() && order.waits_for().eq([last]);
        (self.bounds.pending && is_asked).then(|| Reply(last.clone(), Answer::Pending { data: None }))
    }

    /// What may come of a reserve in place of the first participant's own vote.
    fn wrong_votes(&self, order: &Order) -> Vec<coordinator::Signal> {
        let (first, mut signals) = (self.sites[0].name(), Vec::new());
        if order.stage.phase() != Phase::Reserving || !order.waits_for().eq([first]) {
            return signals;
        }
        if self.bounds.bad_answers {
            signals.extend(self.bad_votes().into_iter().map(|vote| Reply(first.clone(), Answer::Yes(vote))));
        }
        if self.bounds.refusals {
            let silences = [None, Some("it answered 500")].map(|failure| Silence::new(first.clone(), failure));
            signals.extend(silences.map(coordinator::Signal::Silence));
            signals.push(self.refusal());
        }
        signals
    }

    fn refusal(&self) -> coordinator::Signal {
        Reply(self.sites[0].name().clone(), Answer::No(Refusal { reason: Some(PRIVATE.into()), ..Refusal::default() }))
    }

    /// That refusal stands for a participant which has stored it, and so never says yes. An instance can be held up with it
    /// until another has committed on the model's own yes, and the run is then one that no participant makes.
    pub(super) fn is_belied(&self, row: &OrderRow, signal: &coordinator::Signal) -> bool {
        self.bounds.refusals && row.decision() == Some(Decision::Commit) && *signal == self.refusal()
    }

    /// A yes with too few units, with a line too many, and with one unit twice. For a counted pool, a yes with too much,
    /// and that of a participant which knows of no amounts.
    fn bad_votes(&self) -> Vec<Vote> {
        let (site, quantity) = (&self.sites[0], usize::from(self.bounds.quantity));
        let lines = site.pools.len();
        if self.bounds.counted {
            return [0, quantity as u64 + 1]
                .map(|amount| Vote::new(vec![Vec::new(); lines], vec![amount; lines]))
                .into();
        }
        let first = |count| site.units.iter().take(count).cloned().collect::<Vec<_>>();
        let twice = first(1).into_iter().cycle().take(quantity).collect::<Vec<_>>();
        let votes =
            [(first(quantity - 1), 0), (first(quantity), 1)].into_iter().chain((quantity > 1).then_some((twice, 0)));
        votes.map(|(units, extra)| Vote::new(vec![units; lines + extra], [])).collect()
    }

    fn strays_at_coordinator(&self, row: &OrderRow) -> Vec<coordinator::Signal> {
        let bounds = &self.bounds;
        let mut strays: Vec<_> =
            Decision::ALL.iter().filter(|it| is_impossible(row, **it)).map(|it| self.resolve(*it)).collect();
        strays.extend(bounds.order_returns.then(|| self.return_without(1)));
        strays.extend(bounds.contracts.then(|| Repeat(self.placement.terms.clone().into())));
        if bounds.erases() && bounds.contracts {
            strays.extend([erase_quotes("prices", "k", 1), erase_quotes("prices", "other", 2)]);
        }
        let is_rebuilt = match &row.stored {
            Some(Stored::Live(order)) if order.placement.is_some() => order.rebuilt_without.is_some(),
            Some(Stored::Tombstone(tombstone)) if tombstone.terms.is_some() => false,
            _ => return strays,
        };
        let other = |change: &dyn Fn(&mut Vec<Line>)| {
            let mut other = Placement::clone(&self.placement);
            change(&mut other.terms.lines);
            Place(Arc::new(other))
        };
        strays.push(other(&|lines| lines[0].pool = id("others")));
        strays.push(other(&|lines| lines[0].want = one_more(&lines[0].want)));
        strays.extend(bounds.erases().then(|| other(&|lines| lines[0].data = None)));
        // Recovery has only the holds to go by, and they prove an order's last line only once it commits.
        if bounds.contracts && (!is_rebuilt || row.decision() == Some(Decision::Commit)) {
            strays.push(other(&|lines| lines.push(Line::new(id("stranger"), id("others"), 1))));
        }
        strays.push(Inquiry(self.sites[0].name().clone(), id(ANOTHER_DATABASE)));
        // The deadline is looked at before a reply is, so with deadlines any reply may change the order.
        strays.extend((!bounds.deadlines).then(|| Reply(id("stranger"), Answer::No(Refusal::default()))));
        strays
    }
}

fn erase_quotes(collection: &str, key: &str, first_kept: u64) -> coordinator::Signal {
    EraseQuotes(vec![(id(collection), id(key), Version(first_kept))])
}

fn one_more(want: &Want) -> Want {
    want.amount().map_or(Want::Any(want.quantity() as u32 + 1), |amount| Want::Amount(amount + 1))
}

/// An operator asks the client of a doubtful order what it was told. One that saw it held may have it either way, and so
/// may one whose order is contradicted.
fn may_resolve(row: &OrderRow, decision: Decision) -> bool {
    match (row.live().map(|order| &order.stage), row.told.as_ref().map(|told| told.phase())) {
        (Some(Stage::Doubtful { .. }), Some(Phase::Held)) => true,
        (Some(Stage::Doubtful { .. }), told) => told.and_then(Phase::decision).unwrap_or(Decision::Abort) == decision,
        (stage, _) => stage.is_some_and(Stage::is_contradicted),
    }
}

/// No operator may end an order that nothing is wrong with, or commit one that lacks a yes.
fn is_impossible(row: &OrderRow, decision: Decision) -> bool {
    row.live().is_none_or(|order| match &order.stage {
        Stage::Doubtful { .. } => decision == Decision::Commit && order.parts.iter().any(|part| part.units.is_none()),
        stage => !stage.is_contradicted(),
    })
}

/// What reaches a participant.
impl Reservation {
    pub(super) fn at_site(&self, index: usize, inventory: &Inventory) -> Vec<Message> {
        let (site, mut messages) = (&self.sites[index], Vec::new());
        for (order, row) in inventory.holds.iter().enumerate() {
            let (id, message) = (&self.orders[order], |signal| Message::new(Some(order), To::Site(index, signal)));
            // Nothing but its timer repeats a notice.
            let may_fire = self.bounds.hold_timer || row.stored.as_ref().is_some_and(|hold| hold.unreported);
            messages.extend((row.armed && may_fire).then(|| message(participant::Signal::Timer(id.clone()))));
            messages.extend(self.returns(index, order).into_iter().map(message));
            messages.extend(self.bounds.retention.then(|| message(participant::Signal::Prune(id.clone()))));
            let strays = row.stored.iter().flat_map(|hold| self.strays_at_hold(site, order, hold));
            messages.extend(strays.map(message).map(Message::stray));
            // A coordinator's instance on a second database takes the same orders.
            if self.bounds.second_database {
                let reserve = Command::Reserve { lines: self.placement.terms.items(site.name()) };
                let reserve = message(self.request_from(SECOND_DATABASE, order, reserve)).stray();
                messages.push(Message { route: Route::FromSecond, ..reserve });
            }
        }
        let message = |signal| Message::new(None, To::Site(index, signal));
        messages.extend(self.restocks(index, inventory).into_iter().map(message));
        messages.extend(self.strays_at_stock(index, inventory).into_iter().map(message).map(Message::stray));
        messages
    }

    fn request_from(&self, database: &str, order: usize, command: Command) -> participant::Signal {
        let order = self.orders[order].clone();
        participant::Signal::Request(Request {
            v: V1,
            order,
            coordinator: id(database),
            participants: Vec::new(),
            command,
        })
    }

    /// The unit that an operator retires and adds again: the first of all.
    fn restocked(&self, site: usize) -> Option<&UnitId> {
        self.sites[site].units.first().filter(|_| self.bounds.restocks && site == 0 && !self.bounds.counted)
    }

    /// A client returns all that an order has, or what it has of one pool, or one unit for good.
    fn returns(&self, site: usize, order: usize) -> Vec<participant::Signal> {
        let (pools, order) = (&self.sites[site].pools, &self.orders[order]);
        let give_back = |pool, units, retire| participant::Signal::Return { order: order.clone(), pool, units, retire };
        let mut returns = vec![give_back(None, None, false)];
        match pools.len() {
            1 => returns.extend(self.restocked(site).map(|unit| give_back(None, Some(vec![unit.clone()]), true))),
            _ => returns.extend(pools.iter().map(|pool| give_back(Some(pool.clone()), None, false))),
        }
        returns.retain(|_| self.bounds.returns);
        returns
    }

    /// An operator retires a unit, and adds it again until it has been away once. Of a counted pool one takes 1 and adds 1,
    /// each under an id that may be sent any number of times.
    fn restocks(&self, index: usize, inventory: &Inventory) -> Vec<participant::Signal> {
        let (site, mut signals) = (&self.sites[index], Vec::new());
        let pool = &site.pools[0];
        if let Some(unit) = self.restocked(index) {
            signals.push(Retire(pool.clone(), unit.clone()));
            let is_first_time = inventory.stock.pools.get(pool).is_some_and(|it| it.stocked <= site.units.len() as u64);
            signals.extend(is_first_time.then(|| Add(pool.clone(), vec![unit.clone()])));
        }
        if self.bounds.counted && self.bounds.restocks && index == 0 {
            signals.extend([Adjust(pool.clone(), id("loss"), -1), Adjust(pool.clone(), id("delivery"), 1)]);
        }
        signals
    }

    /// An operator adds again what is there, takes more than there is, or treats a pool as one of the other kind.
    fn strays_at_stock(&self, index: usize, inventory: &Inventory) -> Vec<participant::Signal> {
        let (site, mut strays) = (&self.sites[index], Vec::new());
        let (pool, size) = (&site.pools[0], site.units.len() as i64);
        let adjust = |name, add| Adjust(pool.clone(), id(name), add);
        if !self.bounds.strays {
            return strays;
        }
        if inventory.adjustments.contains_key(&(pool.clone(), id(FIRST_ADJUSTMENT))) {
            strays.extend([adjust(FIRST_ADJUSTMENT, size), adjust(FIRST_ADJUSTMENT, size + 1)]);
            strays.extend([adjust("too-much", -size - 2), adjust("too-large", MAX_AMOUNT.cast_signed() + 1)]);
            strays.push(Add(pool.clone(), vec![id("u")]));
        } else if !self.bounds.counted && inventory.stock.pools.contains_key(pool) {
            strays.push(adjust("of-units", 1));
            let has_all = site.units.iter().all(|id| inventory.stock.unit(pool, id).is_some());
            strays.extend((has_all && self.restocked(index).is_none()).then(|| Add(pool.clone(), site.units.clone())));
        }
        strays
    }

    /// Another database uses the same order id, a coordinator that has forgotten the order asks for more under its id, a
    /// return is not due or names what the order does not have, and an operator frees what is not held.
    fn strays_at_hold(&self, site: &Site, order: usize, hold: &Hold) -> Vec<participant::Signal> {
        let (order_id, mut strays) = (|| self.orders[order].clone(), Vec::new());
        let give_back = |units| participant::Signal::Return { order: order_id(), pool: None, units, retire: false };
        if self.bounds.returns {
            // With several pools, a unit's id alone says too little.
            let is_shared = |unit: &&UnitId| hold.grants().iter().filter(|it| it.units().contains(unit)).count() > 1;
            strays.extend(site.units.iter().find(is_shared).map(|unit| give_back(Some(vec![unit.clone()]))));
        }
        if !self.bounds.strays {
            return strays;
        }
        let mut lines = self.placement.terms.items(site.name());
        let commands = [Command::Reserve { lines: lines.clone() }, Command::Commit, Command::Abort, Command::Return];
        strays.extend(commands.map(|command| self.request_from(ANOTHER_DATABASE, order, command)));
        strays.extend([Verdict::Commit, Verdict::Abort].map(|verdict| {
            participant::Signal::Ruling(Ruling {
                v: V1,
                order: order_id(),
                coordinator: id(ANOTHER_DATABASE),
                participants: Vec::new(),
                verdict,
                keeps: None,
            })
        }));
        let others = site.units.iter().filter(|&unit| hold.units().all(|(_, own)| own != unit));
        strays.push(give_back(Some(others.cloned().collect())));
        strays.push(if hold.state() == HoldState::Held { give_back(None) } else { Free(order_id()) });
        lines[0].want = one_more(&lines[0].want);
        let own = |command| self.request_from(hold.coordinator.as_str(), order, command);
        strays.extend((hold.revision == 0).then(|| own(Command::Reserve { lines })));
        strays.extend((hold.decision() != Some(Decision::Commit)).then(|| own(Command::Return)));
        strays
    }
}
