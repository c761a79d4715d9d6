//! What feeds a participant besides its clients: the coordinator's messages, and timers.

use async_nats::Message;
use futures_util::StreamExt;
use inlockstep_protocol::reservation::participant::{Input, Signal};
use inlockstep_protocol::wire;

use super::queries;
use super::role::ParticipantRole;
use crate::context::Context;
use crate::driver::Queue;
use crate::reservation::subscription;
use crate::reservation::timers::Timers;
use crate::transport::nats::decode;
use crate::{Fatal, clock};

pub(crate) async fn connect(context: &Context, queue: &Queue<ParticipantRole>) -> Result<(), Fatal> {
    let Context { service, bus, tasks, inbox, .. } = context;
    let requests = context.listen_shared(wire::participant_subject(&bus.namespace, service)).await?;
    tasks.spawn(subscription::feed(requests, queue.clone(), read_request));
    let answers = context.answers.clone();
    let rulings = bus.listen(inbox.clone(), None).await?.inspect(move |ruling| {
        // The server's own notices, such as "no responders", have a status.
        if ruling.status.is_none() {
            answers.note(queries::COORDINATOR);
        }
    });
    tasks.spawn(subscription::feed(rulings, queue.clone(), read_ruling));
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

pub(crate) fn read_request(message: &Message) -> Option<Input> {
    Some(Input { now: clock::now(), signal: Signal::Request(decode(message)?) })
}

pub(crate) fn read_ruling(message: &Message) -> Option<Input> {
    Some(Input { now: clock::now(), signal: Signal::Ruling(decode(message)?) })
}
