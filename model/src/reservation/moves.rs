//! Reservation's messages in the protocol's types.

use inlockstep_protocol::Time;

use super::event::Event;
use super::{Message, Reservation, Route, To, id};
use crate::moves::{Act, Packet, Replayable};
use crate::system::{State, System, TurnPlan};

impl Replayable for Reservation {
    fn packet(&self, message: &Message) -> Packet {
        let packet = match message.to.clone() {
            To::Coordinator(signal) => {
                Packet::Coordinator(self.orders[message.order.expect("the message names an order")].clone(), signal)
            }
            To::Site(site, signal) => Packet::Participant(self.sites[site].name().clone(), signal),
        };
        match message.route {
            Route::Pinned => packet,
            Route::FromSecond => Packet::FromSecond(packet.into()),
            Route::ToSecond => Packet::ToSecond(packet.into()),
        }
    }

    fn now(turn: &TurnPlan<Self>) -> Option<Time> {
        Some(turn.note)
    }

    fn act(system: &System<Self>, _: &State<Self>, event: Event) -> Act {
        let name = |service: u8| id(&system.services[usize::from(service)].name);
        let recover = system.world.bounds.recover;
        match event {
            Event::BackUp(service) => Act::BackUp(name(service)),
            Event::Restore(service) => Act::Restore { service: name(service), empty: false, recover, replace: false },
            Event::RollCall { service, .. } | Event::Fence { service, .. } | Event::Recover(service) => {
                Act::Fence(name(service))
            }
            Event::PowerCut { service, .. } => Act::PowerCut(name(service)),
            Event::Application(_) => Act::Application,
            Event::Wipe(service) => Act::Restore { service: name(service), empty: true, recover, replace: false },
        }
    }
}
