//! What feeds the coordinator besides its clients: participants' messages, and timers.

use std::time::Duration;

use async_nats::Message;
use futures_util::StreamExt;
use inlockstep_protocol::reservation::coordinator::{Input, Signal};
use inlockstep_protocol::reservation::{Inquiry, Reply};
use inlockstep_protocol::wire;

use super::queries;
use super::role::CoordinatorRole;
use crate::context::Context;
use crate::driver::Queue;
use crate::reservation::subscription;
use crate::reservation::timers::Timers;
use crate::transport::nats::decode;
use crate::{Fatal, clock};

/// Longer than the coordinator ever pauses between two resends.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

pub(crate) async fn connect(context: &Context, queue: &Queue<CoordinatorRole>) -> Result<(), Fatal> {
    let Context { bus, tasks, inbox, .. } = context;
    let inquiries = context.listen_shared(wire::coordinator_subject(&bus.namespace)).await?;
    tasks.spawn(subscription::feed(inquiries, queue.clone(), read_inquiry));
    let answers = context.answers.clone();
    let replies = bus.listen(format!("{inbox}.*"), None).await?.inspect(move |reply| {
        // The server's own notices, such as "no responders", have a status.
        if let (None, Some(participant)) = (reply.status, reply.subject.rsplit('.').next()) {
            answers.note(participant);
        }
    });
    tasks.spawn(subscription::feed(replies, queue.clone(), read_reply));
    Ok(())
}

pub(crate) fn start_timers(context: &Context, queue: &Queue<CoordinatorRole>) {
    let timers = Timers {
        due: queries::due,
        repeating_after: queries::resending_after,
        longest_pause: LONGEST_PAUSE,
        input: |order, now| Input { order, now, signal: Signal::Timer },
    };
    context.tasks.spawn(timers.run(context.clone(), queue.clone()));
}

/// The last token of the reply subject names the participant that was asked.
pub(crate) fn read_reply(message: &Message) -> Option<Input> {
    let Reply { order, answer, .. } = decode(message)?;
    let participant = message.subject.rsplit('.').next()?.parse().ok()?;
    Some(Input { order, now: clock::now(), signal: Signal::Reply(participant, answer) })
}

pub(crate) fn read_inquiry(message: &Message) -> Option<Input> {
    let Inquiry { order, coordinator, participant, .. } = decode(message)?;
    Some(Input { order, now: clock::now(), signal: Signal::Inquiry(participant, coordinator) })
}
