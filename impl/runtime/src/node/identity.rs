//! Instances of a service must share one database. With two, each would get some of the events and requests, and both
//! would be wrong. So instances tell each other which one they use.

use std::time::Duration;

use async_nats::Subscriber;
use futures_util::StreamExt;
use inlockstep_protocol::wire::{self, V1};
use inlockstep_protocol::{DatabaseId, Name, Time};
use serde::{Deserialize, Serialize};

use crate::transport::nats::{Bus, decode};
use crate::transport::{Post, Transport, encode};
use crate::{Fatal, clock};

const ANSWER_WAIT: Duration = Duration::from_secs(1);
const ANNOUNCE_EVERY: Duration = Duration::from_secs(2);

/// Ordered by seniority.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Identity {
    v: V1,
    since: Time,
    database: DatabaseId,
}

/// An instance that found no other on another database.
pub(crate) struct Claim {
    bus: Bus,
    service: Name,
    own: Identity,
    peers: Subscriber,
}

impl Claim {
    /// Asks the running instances. Where there are none, NATS says so at once.
    pub(crate) async fn make(bus: &Bus, service: &Name, database: &DatabaseId) -> Result<Self, Fatal> {
        let subject = wire::identity_subject(&bus.namespace, service);
        let own = Identity { v: V1, since: clock::now(), database: database.clone() };
        if let Some(peer) = bus.ask::<Identity>(subject.clone(), &own, ANSWER_WAIT).await
            && peer.database != own.database
        {
            return Err(split(service, &own, &peer));
        }
        Ok(Self { bus: bus.clone(), service: service.clone(), own, peers: bus.listen(subject, None).await? })
    }

    /// Answers newcomers. Two that started together, or cut off from each other, meet here: the later one gives way.
    pub(crate) async fn defend(mut self) -> Result<(), Fatal> {
        let subject = wire::identity_subject(&self.bus.namespace, &self.service);
        let mut announce = tokio::time::interval(ANNOUNCE_EVERY);
        loop {
            tokio::select! {
                _ = announce.tick() => self.bus.post(vec![Post::notice(subject.clone().into(), encode(&self.own))]),
                Some(message) = self.peers.next() => match (&message.reply, decode::<Identity>(&message)) {
                    (Some(_newcomer), _) => self.bus.reply(&message, &self.own),
                    (None, Some(peer)) if peer.database != self.own.database && peer < self.own => {
                        return Err(split(&self.service, &self.own, &peer));
                    }
                    (None, _) => {}
                },
            }
        }
    }
}

fn split(service: &Name, own: &Identity, peer: &Identity) -> Fatal {
    Fatal::of(
        service,
        format_args!(
            "it is already running on a different database (id {}, and this one has id {}). Give all of its instances \
             the same store, or give this deployment a namespace of its own",
            peer.database, own.database
        ),
    )
}
