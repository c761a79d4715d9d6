//! What feeds a participant besides its clients: the coordinator's messages, and timers.

use async_nats::Message;
use futures_util::StreamExt;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::Request;
use inlockstep_protocol::reservation::participant::{Input, Signal};
use inlockstep_protocol::wire;

use super::queries;
use super::role::ParticipantRole;
use crate::context::Context;
use crate::driver::Queue;
use crate::peers::PeerId;
use crate::reservation::subscription::{self, Incoming, Listener};
use crate::reservation::timers::Timers;
use crate::transport::nats::{decode, decode_with};
use crate::{Fatal, clock};

pub(crate) async fn connect(context: &Context, queue: &Queue<ParticipantRole>) -> Result<(), Fatal> {
    let Context { service, config, bus, tasks, inbox, .. } = context;
    subscription::read_pins(context, vec![PeerId::Coordinator]).await;
    // An order goes on under the names that its participants had when it was placed.
    for name in config.names_of(service) {
        let requests = bus.listen(wire::participant_subject(&bus.namespace, name), Some(name)).await?;
        tasks.spawn(subscription::feed(context.clone(), requests, queue.clone(), read_request, |_| {
            Some(PeerId::Coordinator)
        }));
    }
    let answers = context.answers.clone();
    let rulings = bus.listen(inbox.clone(), None).await?.inspect(move |ruling| {
        // The server's own notices, such as "no responders", have a status.
        if ruling.status.is_none() {
            answers.note(queries::COORDINATOR);
        }
    });
    tasks
        .spawn(subscription::feed(context.clone(), rulings, queue.clone(), read_ruling, |_| Some(PeerId::Coordinator)));
    Ok(())
}

pub(crate) fn start_timers(context: &Context, queue: &Queue<ParticipantRole>) {
    let timers = Timers {
        due: queries::due,
        repeating_after: queries::asking_after,
        longest_pause: context.config.timing.hold_timer,
        input: |order, now| Input { now, signal: Signal::Timer(order) },
    };
    context.tasks.spawn(timers.run(context.clone(), queue.clone()));
}

pub(crate) fn read_request(message: &Message) -> Option<Incoming<Input>> {
    Some(from_coordinator(decode_with(message, Request::read)?.map(Signal::Request)))
}

pub(crate) fn read_ruling(message: &Message) -> Option<Incoming<Input>> {
    Some(from_coordinator(decode::<Envelope<_>>(message)?.map(Signal::Ruling)))
}

fn from_coordinator(envelope: Envelope<Signal>) -> Incoming<Input> {
    (PeerId::Coordinator, envelope.map(input))
}

/// What happens at a participant now.
pub(crate) fn input(signal: Signal) -> Input {
    Input { now: clock::now(), signal }
}

impl Listener for ParticipantRole {
    fn refuse(mut input: Input) -> Input {
        input.signal = Signal::Unadmitted(input.signal.into());
        input
    }
}
