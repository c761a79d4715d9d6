//! Runs the coordinator and a participant, and turns their steps into the model's rows and messages.

use inlockstep_protocol::identity::{Envelope, Identity, Peer};
use inlockstep_protocol::reservation::admission::Admission;
use inlockstep_protocol::reservation::{Answer, coordinator, order_book, participant, stock_book};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, OrderId, Time};

use super::{EARLY, Inventory, LATE, Message, OrderRow, Reservation, Route, Row, Site, Timed, To, contracts, id};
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

impl Site {
    fn signal(&self, signal: participant::Signal, pool: Option<usize>) -> stock_book::Signal {
        match (signal, pool) {
            (participant::Signal::Return { order, units, retire }, Some(pool)) => {
                stock_book::Signal::ReturnFrom { order, pool: self.pools[pool].clone(), units, retire }
            }
            (signal, _) => stock_book::Signal::Basic(signal),
        }
    }
}

impl Reservation {
    /// Runs a message's turn for each reading of the clock that makes a difference.
    pub(super) fn reactions(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        let early = self.react_at(EARLY, row, message);
        let has_deadline = match (row, &message.to) {
            // An order has no deadline until it is stored.
            (Row::Order(order), _) => order.stored.is_some(),
            (Row::Site(_), to) => matches!(to, To::Site(_, participant::Signal::Timer(_))),
        };
        let late = (self.bounds.deadlines && has_deadline).then(|| self.react_at(LATE, row, message));
        let late =
            late.filter(|late| (&late.row, &late.sends, &late.breach) != (&early.row, &early.sends, &early.breach));
        [early].into_iter().chain(late).collect()
    }

    fn react_at(&self, now: Time, row: &Row, message: &Message) -> Reaction<Self> {
        let at_coordinator = |signal| {
            let order = &self.orders[message.order.expect("what reaches the coordinator names an order")];
            self.coordinate(row.order(), &order_book::Input::new(order.clone(), now, signal))
        };
        let at_site = |site: usize, signal| {
            self.participate(&self.sites[site], row.inventory(), message.order, &stock_book::Input::new(now, signal))
        };
        let is_from_release = self.bounds.released && matches!(message.to, To::Coordinator(_));
        let mut reaction = match (message.to.clone(), message.route.is_admitted(is_from_release)) {
            (To::Coordinator(signal), true) => at_coordinator(order_book::Signal::Basic(signal)),
            (To::Coordinator(signal), false) => at_coordinator(order_book::Signal::Unadmitted(signal)),
            (To::Resolve(decision), _) => at_coordinator(order_book::Signal::Resolve(decision, <_>::default())),
            (To::Site(site, signal), true) => at_site(site, self.sites[site].signal(signal, message.pool)),
            (To::Site(site, signal), false) => at_site(site, stock_book::Signal::Unadmitted(signal)),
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
        let breach = self.bounds.contracts.then(|| contracts::of_order(&self.placement.terms, &loaded, input, &run));
        let send = |message| {
            let (to, signal) = match message {
                coordinator::Message::Request(to, request) => (to, participant::Signal::Request(request)),
                coordinator::Message::Ruling(to, ruling) => (to, participant::Signal::Ruling(ruling)),
            };
            self.about(&signal.order()?.clone(), To::Site(self.site_named(&to)?, signal))
        };
        let mut sends: Vec<_> = run.step.messages.into_iter().filter_map(send).collect();
        if self.bounds.second_database {
            // Both instances of the first participant are in its queue group, so either may get a request.
            let shared = sends.iter().find(|sent| matches!(sent.to, To::Site(0, participant::Signal::Request(_))));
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
            breach: breach.flatten(),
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
        let hold = order.and_then(|order| row.holds[order].stored.clone());
        let loaded = participant::State { hold, stock: row.stock.clone() };
        let run = run(&site.book, self.variant.stock_book.as_ref(), &loaded, input);
        let breach = self.bounds.contracts.then(|| contracts::of_stock(&loaded, input, &run));
        let mut holds = row.holds.clone();
        if let Some(hold) = order.map(|order| &mut holds[order]) {
            *hold = Timed { stored: run.state.hold, armed: armed_after(hold.armed, run.step.timer) };
        }
        let send = |message| match message {
            participant::Message::Reply(reply) => {
                self.about(&reply.order, To::Coordinator(coordinator::Signal::Reply(site.name().clone(), reply.answer)))
            }
            participant::Message::Inquiry(ask) => {
                self.about(&ask.order, To::Coordinator(coordinator::Signal::Inquiry(ask.participant, ask.coordinator)))
            }
        };
        Reaction {
            outcome: Outcome::from(run.step.outcome),
            row: Row::Site(Inventory { holds, stock: run.state.stock }),
            changed: run.step.changed,
            sends: run.step.messages.into_iter().filter_map(send).collect(),
            ack: None,
            flawed: run.flawed,
            breach: breach.flatten(),
            note: input.now,
        }
    }
}
