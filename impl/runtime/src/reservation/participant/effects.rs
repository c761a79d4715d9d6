//! What a participant's committed turns do: messages go to the coordinator, and a line to the log.

use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::participant::{Input, Message, Outcome};
use inlockstep_protocol::{Name, wire};
use tracing::{debug, error, warn};

use super::role::ParticipantRole;
use crate::driver::{Effects, Finished};
use crate::peers::{PeerId, Peers};
use crate::store::Store;
use crate::transport::{Address, Post};

pub(crate) struct ParticipantEffects {
    pub(crate) namespace: Name,
    /// Rulings come to this subject.
    pub(crate) inbox: String,
    pub(crate) store: Store,
    pub(crate) peers: Peers,
}

impl ParticipantEffects {
    fn envelope<M>(&self, message: M) -> Envelope<M> {
        self.peers.envelope(&self.store, &PeerId::Coordinator, message)
    }
}

impl Effects<ParticipantRole> for ParticipantEffects {
    fn send(&self, _: &Input, reply: Option<&Address>, message: Message) -> Option<Post> {
        match message {
            Message::Reply(answer) => Post::reply(reply, &self.envelope(answer)),
            Message::Inquiry(inquiry) => {
                let subject = wire::coordinator_subject(&self.namespace);
                Some(Post::request(subject.into(), self.inbox.clone().into(), &self.envelope(inquiry)))
            }
        }
    }

    fn finished(&self, job: &Input, finished: &Finished<ParticipantRole>) {
        let order = job.signal.order().map(|order| order.as_str());
        match finished.outcome {
            Outcome::Orphaned => {
                error!(order, "the coordinator does not know this order; its hold stays for an operator")
            }
            Outcome::Contradicted => error!(order, "the coordinator's request contradicts the hold"),
            Outcome::Foreign => warn!(order, "another coordinator's database uses this order id"),
            Outcome::Freed => warn!(order, "an operator has freed the hold"),
            outcome => debug!(order, outcome = outcome.name(), "turn"),
        }
    }
}
