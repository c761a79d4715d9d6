//! What the coordinator's committed turns do: messages go to participants, news to waiting clients, a line to the log.

use indexmap::IndexMap;
use inlockstep_protocol::reservation::coordinator::{Input, Message, Outcome, Signal};
use inlockstep_protocol::wire;
use rustc_hash::FxBuildHasher;
use tracing::{debug, error, warn};

use super::calls::Calls;
use super::role::CoordinatorRole;
use super::waiters::Waiters;
use crate::driver::{Effects, Finished, Outgoing};
use crate::peers::PeerId;
use crate::reservation::courier::Courier;
use crate::transport::{Address, Post};

pub(crate) struct CoordinatorEffects {
    pub(crate) waiters: Waiters,
    pub(crate) calls: Calls,
    pub(crate) courier: Courier,
}

impl Effects<CoordinatorRole> for CoordinatorEffects {
    fn send(&self, messages: Vec<Outgoing<'_, CoordinatorRole>>) -> Vec<Post> {
        let (courier, mut posts) = (&self.courier, Vec::new());
        let (mut requests, mut rulings) = (IndexMap::<_, Vec<_>, FxBuildHasher>::default(), Vec::new());
        for Outgoing { reply, message, .. } in messages {
            match message {
                Message::Request(to, request) => requests.entry(to).or_default().push(request),
                Message::Ruling(to, ruling) => {
                    rulings.extend(Post::reply(reply, &courier.envelope(&PeerId::Participant(to), ruling)))
                }
            }
        }
        for (to, requests) in requests {
            let peer = PeerId::Participant(to.clone());
            if let Some(callee) = self.calls.to(&to) {
                // The timer repeats a request that finds no room.
                requests.into_iter().for_each(|request| _ = callee.try_send(courier.envelope(&peer, request)));
                continue;
            }
            let subject = Address::from(wire::participant_subject(&courier.bus.namespace, &to));
            let post = |payload| Post { to: subject.clone(), reply: Some(courier.answer_address(Some(&to))), payload };
            posts.extend(courier.pack(&peer, &requests).into_iter().map(post));
        }
        posts.append(&mut rulings);
        posts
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
