//! Runs the coordinator and a participant, and turns their steps into the model's rows and messages.

use std::iter;

use inlockstep_protocol::identity::{Envelope, Identity, Peer};
use inlockstep_protocol::reservation::admission::Admission;
use inlockstep_protocol::reservation::stock::Pool;
use inlockstep_protocol::reservation::{Answer, coordinator, participant};
use inlockstep_protocol::turn::Machine;
use inlockstep_protocol::{DatabaseId, OrderId, Time};

use super::{
    EARLY, Inventory, Message, OrderRow, Reservation, Route, Row, Site, Timed, To, application, contracts, deadlines,
    id, probes,
};
use crate::system::machines::{Reaction, armed_after};
use crate::variant::{Outcome, run};

/// The id of a database that no peer has pinned.
pub(super) const SECOND_DATABASE: &str = "second-db";

impl Route {
    /// The services have met before a run starts, so each has pinned the other's own database.
    fn is_admitted(self) -> bool {
        let [sender, receiver, second]: [DatabaseId; 3] = ["sender-db", "receiver-db", SECOND_DATABASE].map(id);
        let (to, from) = (Peer::Pinned(receiver.clone()), Peer::Pinned(sender.clone()));
        let (envelope, own, mut peer) = match self {
            Self::Pinned => (Envelope::new((), &sender, &to), receiver, from),
            Self::FromSecond => (Envelope::new((), &second, &Peer::Unmet), receiver, from),
            Self::ToSecond => (Envelope::new((), &sender, &to), second, Peer::Unmet),
        };
        Admission::of(&envelope, &own, |input| Identity.step(&mut peer, input).outcome) == Admission::Admitted
    }
}

impl Reservation {
    /// Runs a message's turn for each reading of the clock that makes a difference.
    pub(super) fn reactions(&self, row: &Row, message: &Message) -> Vec<Reaction<Self>> {
        if matches!((row, &message.to), (Row::Order(order), To::Coordinator(signal)) if self.is_belied(order, signal)) {
            return vec![Reaction {
                row: row.clone(),
                changed: false,
                sends: Vec::new(),
                breach: None,
                ..self.react_at(EARLY, row, message)
            }];
        }
        let has_deadline = match (row, &message.to) {
            // An order has no deadline until it is stored.
            (Row::Order(order), _) => order.stored.is_some(),
            (Row::Site(_), to) => matches!(to, To::Site(_, participant::Signal::Timer(_))),
        };
        let mut reactions: Vec<Reaction<Self>> = Vec::new();
        for &now in if has_deadline { deadlines::readings(&self.bounds) } else { &[EARLY] } {
            for new in iter::once(self.react_at(now, row, message)).chain(self.shortcuts(now, row, message)) {
                if reactions
                    .iter()
                    .all(|old| (&old.row, &old.sends, &old.breach) != (&new.row, &new.sends, &new.breach))
                {
                    reactions.push(new);
                }
            }
        }
        reactions
    }

    pub(super) fn react_at(&self, now: Time, row: &Row, message: &Message) -> Reaction<Self> {
        let is_admitted = message.route.is_admitted();
        let mut reaction = match message.to.clone() {
            To::Site(site, signal) => {
                let signal = if is_admitted { signal } else { participant::Signal::Unadmitted(signal.into()) };
                self.participate(&self.sites[site], row.inventory(), message.order, &participant::Input { now, signal })
            }
            To::Coordinator(signal) => {
                let order = self.orders[message.order.expect("what reaches the coordinator names an order")].clone();
                let signal = if is_admitted { signal } else { coordinator::Signal::Unadmitted(signal.into()) };
                self.coordinate(row.order(), &coordinator::Input { order, now, signal })
            }
        };
        if message.route == Route::ToSecond {
            reaction.sends.iter_mut().for_each(|sent| sent.route = Route::FromSecond);
        }
        if message.is_stray {
            // The answer goes to the stranger, not to our services. A yes is kept, to be reported when it is sent.
            let is_yes = |to: &To| matches!(to, To::Coordinator(coordinator::Signal::Reply(_, Answer::Yes(_))));
            reaction.sends.retain(|sent| is_yes(&sent.to) && message.route == Route::Pinned);
            reaction.sends.iter_mut().for_each(|sent| sent.is_stray = true);
        }
        reaction
    }

    fn about(&self, order: &OrderId, to: To) -> Option<Message> {
        Some(Message::new(Some(self.orders.iter().position(|known| known == order)?), to))
    }

    pub(super) fn coordinate(&self, row: &OrderRow, input: &coordinator::Input) -> Reaction<Self> {
        let run = run(&self.coordinator, self.variant.coordinator.as_ref(), &row.stored, input);
        let timely = self.bounds.is_timed().then(|| deadlines::timely(&row.stored, input, &run.state)).flatten();
        let breach = self.bounds.contracts.then(|| contracts::of_order(&self.placement, &row.stored, input, &run));
        // Every stored order is placed again, so that turn carries the probes.
        let is_probed = self.bounds.contracts && input.now == EARLY;
        let is_probed = is_probed && matches!(&input.signal, coordinator::Signal::Place(it) if *it == self.placement);
        let probed = row.stored.as_ref().filter(|_| is_probed);
        let probed = probed.and_then(|stored| probes::of_order(&self.coordinator, &input.order, stored));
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
            outcome: Outcome::Coordinator(run.step.outcome),
            row: Row::Order(OrderRow {
                earlier: self.remembered(&row.earlier, &row.stored, &run.state),
                stored: run.state,
                armed: armed_after(row.armed, run.step.timer),
                told: row.told.clone(),
                is_excused: row.is_excused,
            }),
            changed: run.step.changed,
            sends,
            ack: None,
            flawed: run.flawed,
            breach: timely.or(breach.flatten()).or(probed),
            note: input.now,
        }
    }

    pub(super) fn participate(
        &self,
        site: &Site,
        row: &Inventory,
        order: Option<usize>,
        input: &participant::Input,
    ) -> Reaction<Self> {
        let key = input.signal.adjustment();
        let Timed { stored: hold, armed, earlier } = order.map(|order| row.holds[order].clone()).unwrap_or_default();
        let adjustment = key.as_ref().and_then(|key| row.adjustments.get(key).copied());
        let loaded =
            participant::State { hold, adjustment, stock: row.table.offers(&row.stock), advice: <_>::default() };
        let run = run(&site.participant, self.variant.participant.as_ref(), &loaded, input);
        let breach = self.bounds.contracts.then(|| contracts::of_stock(&loaded, input, &run));

        let probed = input.signal.order().filter(|_| self.bounds.contracts && run.step.changed);
        let probed = probed.and_then(|order| probes::of_hold(&site.participant, order, &run.state));
        let advised = || probes::of_request(&site.participant, &loaded, input, run.step.outcome);
        let probed = probed.or_else(|| (self.bounds.contracts && run.step.changed).then(advised).flatten());

        let mut after = Inventory { stock: run.state.stock, ..row.clone() };
        after.stock.pools.values_mut().for_each(Pool::forget_offers);
        after.adjustments.extend(key.zip(run.state.adjustment));
        if let Some(order) = order {
            let earlier = self.remembered(&earlier, &loaded.hold, &run.state.hold);
            after.holds[order] = Timed { stored: run.state.hold, armed: armed_after(armed, run.step.timer), earlier };
        }
        // The commit finds out whether these writes are sound.
        _ = application::write(self, &mut after, row, order, &input.signal);
        let send = |message| match message {
            participant::Message::Reply(mut reply) => {
                if let Answer::Yes(vote) = &mut reply.answer {
                    let lapses =
                        self.bounds.valid_until && self.sites.last().is_some_and(|last| last.name() == site.name());
                    vote.valid_until = lapses.then_some(deadlines::IN_TIME);
                }
                self.about(&reply.order, To::Coordinator(coordinator::Signal::Reply(site.name().clone(), reply.answer)))
            }
            participant::Message::Inquiry(ask) => self.about(&ask.order.clone(), To::Coordinator(ask.into())),
        };
        Reaction {
            outcome: Outcome::Participant(run.step.outcome),
            row: Row::Site(after),
            changed: run.step.changed,
            sends: run.step.messages.into_iter().filter_map(send).collect(),
            ack: None,
            flawed: run.flawed,
            breach: breach.flatten().or(probed),
            note: input.now,
        }
    }
}
