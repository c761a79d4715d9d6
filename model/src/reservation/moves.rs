//! Reservation's messages in the protocol's types.

use inlockstep_protocol::Time;

use super::{Message, Reservation, To};
use crate::moves::{Act, Packet, Replayable};
use crate::system::{State, System, TurnPlan};

impl Replayable for Reservation {
    fn packet(&self, message: &Message) -> Packet {
        match message.to.clone() {
            To::Coordinator(signal) => {
                let order = message.order.expect("what reaches the coordinator names an order");
                Packet::Coordinator(self.orders[order].clone(), signal)
            }
            To::Site(site, signal) => Packet::Participant(self.sites[site].name().clone(), signal),
        }
    }

    fn now(turn: &TurnPlan<Self>) -> Option<Time> {
        Some(turn.note)
    }

    fn act(_: &System<Self>, _: &State<Self>, event: Self::Event) -> Act {
        match event {}
    }
}
