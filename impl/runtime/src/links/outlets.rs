//! Where each role's committed turns go: messages to NATS, and a line to the log.

use async_nats::Subject;
use inlockstep_protocol::replication::{Event, Head, owner, replica};
use inlockstep_protocol::reservation::{coordinator, participant};
use inlockstep_protocol::{Name, wire};
use tokio::sync::mpsc;
use tracing::{debug, error, warn};

use super::Post;
use super::relay::Unsent;
use crate::driver::{Finished, Outlet};
use crate::node::Waiters;
use crate::roles::coordinator::CoordinatorRole;
use crate::roles::owner::{self as owner_role, OwnerRole};
use crate::roles::participant::ParticipantRole;
use crate::roles::replica::{self as replica_role, Cargo, ReplicaRole};

pub(crate) struct OwnerOutlet(pub(crate) mpsc::Sender<Unsent>);

impl Outlet<OwnerRole> for OwnerOutlet {
    fn send(&self, job: &owner_role::Job, _: Option<&Subject>, event: Event) -> Option<Post> {
        // A relay that has no room finds the event in the outbox.
        let _ = self.0.try_send((job.collection.clone(), event));
        None
    }

    fn finished(&self, job: &owner_role::Job, Finished { outcome, view }: &Finished<OwnerRole>) {
        let (key, version) = (job.input.key.as_str(), view.as_ref().map(|record| record.version.0));
        debug!(collection = job.collection.as_str(), key, version, outcome = owner::Outcome::name(*outcome), "turn");
    }
}

pub(crate) struct ReplicaOutlet;

impl Outlet<ReplicaRole> for ReplicaOutlet {
    /// Readers are woken once for a whole batch, and find the versions in the store.
    fn send(&self, _: &replica_role::Job, _: Option<&Subject>, _: Head) -> Option<Post> {
        None
    }

    fn finished(&self, job: &replica_role::Job, finished: &Finished<ReplicaRole>) {
        let (collection, key) = (job.subject.collection.as_str(), job.subject.key_text());
        match (finished.outcome, job.input, &job.cargo) {
            (replica::Outcome::DeadLetter, _, Cargo::Poison { reason, .. }) => {
                error!(collection, key, reason, "an event can never be applied, and is kept as a dead letter");
            }
            (outcome, replica::Input::Event(head), _) => {
                debug!(collection, key, version = head.version.0, outcome = outcome.name(), "turn");
            }
            (outcome, ..) => debug!(collection, key, outcome = outcome.name(), "turn"),
        }
    }
}

pub(crate) struct CoordinatorOutlet {
    pub(crate) namespace: Name,
    /// Replies come to this subject and one more token: the participant's name.
    pub(crate) inbox: String,
    pub(crate) waiters: Waiters,
}

impl Outlet<CoordinatorRole> for CoordinatorOutlet {
    fn send(&self, _: &coordinator::Input, reply: Option<&Subject>, message: coordinator::Message) -> Option<Post> {
        match message {
            coordinator::Message::Request(to, request) => {
                let subject = wire::participant_subject(&self.namespace, &to);
                Some(Post::request(subject, format!("{}.{to}", self.inbox), &request))
            }
            coordinator::Message::Ruling(_, ruling) => Post::reply(reply, &ruling),
        }
    }

    fn finished(&self, job: &coordinator::Input, Finished { outcome, view }: &Finished<CoordinatorRole>) {
        use coordinator::{Outcome, Signal};
        let order = job.order.as_str();
        match (outcome, &job.signal) {
            (Outcome::Unknown, Signal::Inquiry(participant, _)) => error!(
                order,
                participant = participant.as_str(),
                "a participant holds units for an order that is unknown here; was this database restored or replaced?"
            ),
            (Outcome::Contradicted, Signal::Reply(participant, _)) => error!(
                order,
                participant = participant.as_str(),
                "a participant cannot follow the decision; was its database restored, or the hold freed?"
            ),
            _ => debug!(
                order,
                outcome = outcome.name(),
                phase = view.order.as_ref().map(|order| order.phase.name()),
                "turn"
            ),
        }
        if let (true, Some(order)) = (view.entered, &view.order) {
            self.waiters.tell(&job.order, order);
        }
    }
}

pub(crate) struct ParticipantOutlet {
    pub(crate) namespace: Name,
    /// Rulings come to this subject.
    pub(crate) inbox: String,
}

impl Outlet<ParticipantRole> for ParticipantOutlet {
    fn send(&self, _: &participant::Input, reply: Option<&Subject>, message: participant::Message) -> Option<Post> {
        match message {
            participant::Message::Reply(answer) => Post::reply(reply, &answer),
            participant::Message::Inquiry(inquiry) => {
                let subject = wire::coordinator_subject(&self.namespace);
                Some(Post::request(subject, self.inbox.clone(), &inquiry))
            }
        }
    }

    fn finished(&self, job: &participant::Input, finished: &Finished<ParticipantRole>) {
        use participant::Outcome;
        let order = job.signal.order().map(|order| order.as_str());
        match finished.outcome {
            Outcome::Orphaned => {
                error!(order, "the coordinator does not know this order; its hold stays for an operator")
            }
            Outcome::Contradicted => error!(order, "the coordinator's decision contradicts the hold"),
            Outcome::Foreign => warn!(order, "another coordinator's database uses this order id"),
            Outcome::Freed => warn!(order, "an operator has freed the hold"),
            outcome => debug!(order, outcome = outcome.name(), "turn"),
        }
    }
}
