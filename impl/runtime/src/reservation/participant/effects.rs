//! What a participant's committed turns do: messages go to the coordinator, and a line to the log.

use std::collections::BTreeMap;

use inlockstep_protocol::reservation::participant::{Input, Message, Outcome};
use inlockstep_protocol::wire;
use tracing::{debug, error, warn};

use super::role::ParticipantRole;
use crate::driver::{Effects, Finished, Outgoing};
use crate::peers::PeerId;
use crate::reservation::courier::Courier;
use crate::transport::Post;

pub(crate) struct ParticipantEffects {
    pub(crate) courier: Courier,
}

impl Effects<ParticipantRole> for ParticipantEffects {
    fn send(&self, messages: Vec<Outgoing<'_, ParticipantRole>>) -> Vec<Post> {
        let (courier, mut posts, mut replies) = (&self.courier, Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for Outgoing { reply, message, .. } in messages {
            match (message, reply) {
                (Message::Reply(answer), Some(to)) => replies.entry(to).or_default().push(answer),
                (Message::Reply(_), None) => {}
                (Message::Inquiry(inquiry), _) => {
                    let (subject, inquiry) = (
                        wire::coordinator_subject(&courier.bus.namespace),
                        courier.envelope(&PeerId::Coordinator, inquiry),
                    );
                    posts.push(Post::request(subject.into(), courier.answer_address(None), &inquiry));
                }
            }
        }
        for (to, replies) in replies {
            let payloads = courier.pack(&PeerId::Coordinator, &replies);
            posts.extend(payloads.into_iter().map(|payload| Post::notice(to.clone(), payload)));
        }
        posts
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
