//! The lanes of a diagram, and their names: the client first, and then each service's instances and its store.

use super::Narration;
use crate::system::System;
use crate::system::machines::Party;
use crate::view::{Lane, LaneKind};

impl<W: Narration> System<W> {
    pub(super) fn lanes(&self) -> Vec<Lane> {
        let lane = |name, kind| Lane { name, kind };
        let mut lanes = vec![lane("client".into(), LaneKind::Client)];
        for (index, service) in self.services.iter().enumerate() {
            let processes = self.processes(Party::Service(index));
            lanes.extend(processes.map(|process| lane(self.name(self.instance(process)), LaneKind::Instance)));
            lanes.push(lane(format!("{} db", service.name), LaneKind::Store));
            lanes.extend((W::BROKER_AFTER == Some(index)).then(|| lane("broker".into(), LaneKind::Broker)));
        }
        lanes
    }

    pub fn instance(&self, process: usize) -> Party {
        let service = self.service_of(process);
        Party::Instance(service, process - self.processes(Party::Service(service)).start)
    }

    pub fn name(&self, party: Party) -> String {
        match party {
            Party::Client => "a client".into(),
            Party::Timer => "a timer".into(),
            Party::Broker => "the broker".into(),
            Party::Service(service) | Party::Instance(service, _) => {
                let name = &self.services[service].name;
                self.letter(party).map_or(name.clone(), |letter| format!("{name} {letter}"))
            }
        }
    }

    /// What tells an instance from the others of its service, if there are any.
    pub(super) fn letter(&self, party: Party) -> Option<char> {
        let Party::Instance(service, instance) = party else { return None };
        (self.services[service].instances > 1).then(|| char::from(b'A' + instance as u8))
    }

    /// The name of the service that a lane is part of, or else the lane's own.
    pub(super) fn owner_of_lane(&self, lane: usize) -> String {
        let mut services = (0..self.services.len()).map(Party::Service);
        let owner = services.find(|&service| (self.lane(service)..=self.store_lane(service)).contains(&lane));
        owner.map_or_else(|| self.lanes().swap_remove(lane).name, |service| self.name(service))
    }

    /// A service as a whole has the lane of its first instance.
    pub(super) fn lane(&self, party: Party) -> usize {
        match party {
            Party::Client | Party::Timer => 0,
            Party::Broker => W::BROKER_AFTER.map_or(0, |service| self.store_lane(Party::Service(service)) + 1),
            Party::Service(service) | Party::Instance(service, _) => {
                let broker = W::BROKER_AFTER.is_some_and(|before| before < service);
                1 + self.processes(party).start + service + usize::from(broker)
            }
        }
    }

    pub(super) fn store_lane(&self, party: Party) -> usize {
        match party {
            Party::Service(service) | Party::Instance(service, _) => {
                self.lane(Party::Service(service)) + self.services[service].instances
            }
            Party::Client | Party::Timer | Party::Broker => self.lane(party),
        }
    }
}
