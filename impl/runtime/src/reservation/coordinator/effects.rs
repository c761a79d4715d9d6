//! What the coordinator's committed turns do: messages go to participants, news to waiting clients, a line to the log.

use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::coordinator::{Input, Message, Outcome, Signal};
use inlockstep_protocol::{Name, wire};
use tracing::{debug, error, warn};

use super::calls::Calls;
use super::role::CoordinatorRole;
use super::waiters::Waiters;
use crate::driver::{Effects, Finished};
use crate::peers::{PeerId, Peers};
use crate::store::Store;
use crate::transport::{Address, Post};

pub(crate) struct CoordinatorEffects {
    pub(crate) namespace: Name,
    /// Replies come to this subject and one more token: the participant's name.
    pub(crate) inbox: String,
    pub(crate) waiters: Waiters,
    pub(crate) calls: Calls,
    pub(crate) store: Store,
    pub(crate) peers: Peers,
}

impl CoordinatorEffects {
    fn envelope<M>(&self, to: Name, message: M) -> Envelope<M> {
        self.peers.envelope(&self.store, &PeerId::Participant(to), message)
    }
}

impl Effects<CoordinatorRole> for CoordinatorEffects {
    fn send(&self, _: &Input, reply: Option<&Address>, message: Message) -> Option<Post> {
        match message {
            Message::Request(to, request) => {
                let request = self.calls.divert(&to, self.envelope(to.clone(), request))?;
                let subject = wire::participant_subject(&self.namespace, &to);
                Some(Post::request(subject.into(), format!("{}.{to}", self.inbox).into(), &request))
            }
            Message::Ruling(to, ruling) => Post::reply(reply, &self.envelope(to, ruling)),
        }
    }

    fn finished(&self, job: &Input, Finished { outcome, view }: &Finished<CoordinatorRole>) {
        let order = job.order.as_str();
        // A field is worked out only for an entry that is logged.
        let trace = || self.calls.traces.of(&job.order);
        match (outcome, &job.signal) {
            (Outcome::Unknown, Signal::Inquiry(participant, _)) => error!(
                order,
                traceparent = trace().as_deref(),
                participant = participant.as_str(),
                "a participant holds units for an order that is unknown here; was this database restored or replaced?"
            ),
            (Outcome::Contradicted, Signal::Reply(participant, _)) => error!(
                order,
                traceparent = trace().as_deref(),
                participant = participant.as_str(),
                "a participant cannot follow the decision; has it refused, was its database restored, or the hold freed?"
            ),
            (Outcome::BadAnswer, Signal::Reply(participant, _)) => error!(
                order,
                traceparent = trace().as_deref(),
                participant = participant.as_str(),
                "a participant has other units or amounts than it was asked for, so the order is aborted"
            ),
            (Outcome::Resolved | Outcome::ReturnRefused, Signal::Resolve(decision, ..)) => {
                warn!(
                    order,
                    traceparent = trace().as_deref(),
                    decision = decision.name(),
                    "an operator has resolved the order"
                );
            }
            _ => debug!(
                order,
                traceparent = trace().as_deref(),
                outcome = outcome.name(),
                phase = view.order.as_ref().map(|stored| stored.phase().name()),
                "turn"
            ),
        }
        if let (true, Some(order)) = (view.is_news, &view.order) {
            self.waiters.tell(&job.order, order);
        }
    }
}
