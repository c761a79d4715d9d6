//! Runs the coordinator and a participant, and turns their steps into the model's rows and messages.

use inlockstep_protocol::OrderId;
use inlockstep_protocol::reservation::{Order, coordinator, participant};

use super::{EARLY, Inventory, Message, Reservation, Row, Site, Timed, To};
use crate::system::machines::{Reaction, armed_after};
use crate::variant::{Outcome, run};

impl Reservation {
    fn about(&self, order: &OrderId, to: To) -> Option<Message> {
        Some(Message { order: Some(self.orders.iter().position(|known| known == order)?), is_stray: false, to })
    }

    pub(super) fn coordinate(&self, row: &Timed<Order>, input: &coordinator::Input) -> Reaction<Self> {
        let run = run(&self.coordinator, self.variant.coordinator.as_ref(), &row.stored, input);
        let send = |message| {
            let (to, signal) = match message {
                coordinator::Message::Request(to, request) => (to, participant::Signal::Request(request)),
                coordinator::Message::Ruling(to, ruling) => (to, participant::Signal::Ruling(ruling)),
            };
            self.about(&signal.order()?.clone(), To::Site(self.site_named(&to)?, signal))
        };
        Reaction {
            outcome: Outcome::Coordinator(run.step.outcome),
            row: Row::Order(Timed { stored: run.state, armed: armed_after(row.armed, run.step.timer) }),
            changed: run.step.changed,
            sends: run.step.messages.into_iter().filter_map(send).collect(),
            ack: None,
            flawed: run.flawed,
            note: input.now,
        }
    }

    pub(super) fn participate(
        &self,
        site: &Site,
        row: &Inventory,
        order: Option<usize>,
        signal: &participant::Signal,
    ) -> Reaction<Self> {
        let hold = order.and_then(|order| row.holds[order].stored.clone());
        let loaded = participant::State { hold, stock: row.stock.clone() };
        let input = participant::Input { now: EARLY, signal: signal.clone() };
        let run = run(&site.machine, self.variant.participant.as_ref(), &loaded, &input);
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
            outcome: Outcome::Participant(run.step.outcome),
            row: Row::Site(Inventory { holds, stock: run.state.stock }),
            changed: run.step.changed,
            sends: run.step.messages.into_iter().filter_map(send).collect(),
            ack: None,
            flawed: run.flawed,
            note: EARLY,
        }
    }
}
