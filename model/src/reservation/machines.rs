//! Runs the coordinator and a participant, and turns their steps into the model's rows and messages.

use inlockstep_protocol::identity::{Envelope, Identity, Peer};
use inlockstep_protocol::reservation::admission::Admission;
use inlockstep_protocol::reservation::{
    Answer, Extra, FullReply, FullRequest, Note, coordinator, order_book, participant, stock_book,
};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, OrderId, Time};

use super::{EARLY, Inventory, Message, OrderRow, Reservation, Route, Row, Site, Timed, To, contracts, deadlines, id};
use crate::system::machines::{Reaction, armed_after};
use crate::variant::{Outcome, run};

/// The id of a database that no peer has pinned.
pub(super) const SECOND_DATABASE: &str = "second-db";

impl Route {
    /// The services have met before a run starts, so each has pinned the other's own database.
    fn is_admitted(self, is_from_release: bool) -> bool {
        let [sender, receiver, second]: [DatabaseId; 3] = ["sender-db", "receiver-db", SECOND_DATABASE].map(id);
        let (to, from) = (Peer::Pinned(receiver.clone()), Peer::Pinned(sender.clone()));
        let (envelope, own, mut peer) = match self {
            Self::Pinned if is_from_release => (Envelope::unnamed(()), receiver, from),
            Self::Pinned => (Envelope::new((), &sender, &to), receiver, from),
            Self::FromSecond => (Envelope::new((), &second, &Peer::Unmet), receiver, from),
            Self::ToSecond => (Envelope::new((), &sender, &to), second, Peer::Unmet),
        };
        Admission::of(&envelope, &own, |input| Identity.step(&mut peer, input).outcome) == Admission::Admitted
    }
}

impl Reservation {
    /// What a message is to the order book.
    pub(super) fn order_signal(&self, Message { to, note, .. }: &Message) -> order_book::Signal {
        match to.clone() {
            To::Coordinator(coordinator::Signal::Place(placement)) => {
                let extras =
                    (0..placement.terms.lines.len()).map(|line| Extra::new(note.amounts.of(line), None)).collect();
                order_book::Signal::place(placement, extras)
            }
            To::Coordinator(coordinator::Signal::Reply(from, answer)) if *note != Note::default() => {
                order_book::Signal::ReplyWith(from, answer, note.clone())
            }
            To::Coordinator(signal) => signal.into(),
            To::Resolve(decision) => order_book::Signal::Resolve(decision, <_>::default()),
            To::OrderBook(signal) => signal,
            To::Site(..) | To::StockBook(..) => unreachable!("the message goes to the coordinator"),
        }
    }

    /// What a message is to a stock book.
    pub(super) fn stock_signal(&self, Message { to, note, pool, .. }: &Message) -> stock_book::Signal {
        match (to.clone(), pool) {
            (To::Site(site, participant::Signal::Return { order, units, retire }), &Some(pool)) => {
                stock_book::Signal::ReturnFrom { order, pool: self.sites[site].pools[pool].clone(), units, retire }
            }
            (To::Site(_, participant::Signal::Request(request)), _) if !note.amounts.is_empty() => {
                stock_book::Signal::ReserveWith(request, note.amounts.clone())
            }
            (To::Site(_, signal), _) => signal.into(),
            (To::StockBook(_, signal), _) => signal,
            (To::Coordinator(_) | To::Resolve(_) | To::OrderBook(_), _) => {
                unreachable!("the message goes to a participant")
            }
        }
    }

    /// Runs a message's turn for each reading of the clock that makes a difference.
    pub(super) fn reactions(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let has_deadline = match (row, &message.to) {
            // An order has no deadline until it is stored.
            (Row::Order(order), _) => order.stored.is_some(),
            (Row::Site(_), to) => matches!(to, To::Site(_, participant::Signal::Timer(_))),
        };
        let mut reactions: Vec<Reaction<Self>> = Vec::new();
        for &now in if has_deadline { deadlines::readings(&self.bounds) } else { &[EARLY] } {
            let new = self.react_at(now, row, message);
            if reactions.iter().all(|old| (&old.row, &old.sends, &old.breach) != (&new.row, &new.sends, &new.breach)) {
                reactions.push(new);
            }
        }
        reactions
    }

    fn react_at(&self, now: Time, row: &Row, message: &Message) -> Reaction<Self> {
        let is_from_release = self.bounds.released && matches!(message.to, To::Coordinator(_));
        let is_admitted = message.route.is_admitted(is_from_release);
        let mut reaction = if let Some(site) = message.to.site() {
            let signal = self.stock_signal(message);
            let signal = if is_admitted { signal } else { stock_book::Signal::Unadmitted(signal.into()) };
            self.participate(&self.sites[site], row.inventory(), message.order, &stock_book::Input::new(now, signal))
        } else {
            let order = &self.orders[message.order.expect("what reaches the coordinator names an order")];
            let signal = self.order_signal(message);
            let signal = if is_admitted { signal } else { order_book::Signal::Unadmitted(signal.into()) };
            self.coordinate(row.order(), &order_book::Input::new(order.clone(), now, signal))
        };
        if message.route == Route::ToSecond {
            reaction.sends.iter_mut().for_each(|sent| sent.route = Route::FromSecond);
        }
        if message.is_stray {
            // The answer goes to the stranger, not to our services. A yes is kept, to be reported when it is sent.
            let is_yes = |to: &To| matches!(to, To::Coordinator(coordinator::Signal::Reply(_, Answer::Yes { .. })));
            reaction.sends.retain(|sent| is_yes(&sent.to) && message.route == Route::Pinned);
            reaction.sends.iter_mut().for_each(|sent| sent.is_stray = true);
        }
        reaction
    }

    fn about(&self, order: &OrderId, to: To) -> Option<Message> {
        Some(Message::new(Some(self.orders.iter().position(|known| known == order)?), to))
    }

    pub(super) fn coordinate(&self, row: &OrderRow, input: &order_book::Input) -> Reaction<Self> {
        let loaded = order_book::State::new(row.stored.clone(), row.remarks.clone());
        let run = run(&self.book, self.variant.order_book.as_ref(), &loaded, input);
        let timely = self.bounds.extends.then(|| deadlines::timely(&loaded, input, &run.state)).flatten();
        let terms = (&self.placement.terms, &self.extras);
        let breach = self.bounds.contracts.then(|| contracts::of_order(terms, &loaded, input, &run));
        let send = |message| match message {
            order_book::Message::Request(to, FullRequest::Basic(request, extras)) => {
                let (order, signal) = (request.order.clone(), participant::Signal::Request(request));
                Some(self.about(&order, To::Site(self.site_named(&to)?, signal))?.with(extras.amounts()))
            }
            order_book::Message::Request(to, request) => {
                self.about(&request.order().clone(), To::StockBook(self.site_named(&to)?, request.into()))
            }
            order_book::Message::Ruling(to, ruling) => {
                self.about(&ruling.order.clone(), To::Site(self.site_named(&to)?, participant::Signal::Ruling(ruling)))
            }
            _ => unreachable!("a coordinator sends requests and rulings"),
        };
        let mut sends: Vec<_> = run.step.messages.into_iter().filter_map(send).collect();
        if self.bounds.second_database {
            // Both instances of the first participant are in its queue group, so either may get a request.
            let shared = sends.iter().find(|sent| sent.to.site() == Some(0) && self.stock_signal(sent).is_request());
            sends.extend(shared.cloned().map(|sent| Message { route: Route::ToSecond, ..sent }));
        }
        Reaction {
            outcome: run.step.outcome.into(),
            row: Row::Order(OrderRow {
                stored: run.state.order,
                remarks: run.state.remarks,
                armed: armed_after(row.armed, run.step.timer),
                told: row.told.clone(),
            }),
            changed: run.step.changed,
            sends,
            ack: None,
            flawed: run.flawed,
            breach: timely.or(breach.flatten()),
            note: input.now,
        }
    }

    pub(super) fn participate(
        &self,
        site: &Site,
        row: &Inventory,
        order: Option<usize>,
        input: &stock_book::Input,
    ) -> Reaction<Self> {
        let adjustment = match &input.signal {
            stock_book::Signal::Adjust(pool, id, _) => Some((pool.clone(), id.clone())),
            _ => None,
        };
        let Timed { stored: hold, remarks, armed } = order.map(|order| row.holds[order].clone()).unwrap_or_default();
        let mut loaded = stock_book::State::default();
        loaded.basic = participant::State { hold, stock: row.stock.clone() };
        loaded.remarks = remarks;
        loaded.counted.clone_from(&row.counted);
        loaded.adjustment = adjustment.as_ref().and_then(|key| row.adjustments.get(key).copied());
        let run = run(&site.book, self.variant.stock_book.as_ref(), &loaded, input);
        let breach = self.bounds.contracts.then(|| contracts::of_stock(&loaded, input, &run));

        let mut after = Inventory { stock: run.state.basic.stock, counted: run.state.counted, ..row.clone() };
        after.adjustments.extend(adjustment.zip(run.state.adjustment));
        if let Some(order) = order {
            let armed = armed_after(armed, run.step.timer);
            after.holds[order] = Timed { stored: run.state.basic.hold, remarks: run.state.remarks, armed };
        }
        let send = |message| match message {
            stock_book::Message::Reply(FullReply::Basic(reply, note)) => {
                let to = To::Coordinator(coordinator::Signal::Reply(site.name().clone(), reply.answer));
                Some(Message { note, ..self.about(&reply.order, to)? })
            }
            stock_book::Message::Reply(reply) => {
                self.about(&reply.order().clone(), To::OrderBook(order_book::Signal::reply(site.name().clone(), reply)))
            }
            stock_book::Message::Inquiry(ask) => {
                self.about(&ask.order, To::Coordinator(coordinator::Signal::Inquiry(ask.participant, ask.coordinator)))
            }
            _ => unreachable!("a participant sends replies and inquiries"),
        };
        Reaction {
            outcome: Outcome::from(run.step.outcome),
            row: Row::Site(after),
            changed: run.step.changed,
            sends: run.step.messages.into_iter().filter_map(send).collect(),
            ack: None,
            flawed: run.flawed,
            breach: breach.flatten(),
            note: input.now,
        }
    }
}
