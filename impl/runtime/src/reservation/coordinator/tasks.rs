//! What feeds the coordinator besides its clients: participants' messages, and timers.

use async_nats::Message;
use inlockstep_protocol::reservation::coordinator::{Input, Signal};
use inlockstep_protocol::reservation::{Inquiry, Reply};
use inlockstep_protocol::wire;

use super::queries;
use super::role::CoordinatorRole;
use crate::context::Context;
use crate::driver::Queue;
use crate::reservation::{subscription, timers};
use crate::transport::nats::decode;
use crate::{Fatal, clock};

pub(crate) async fn connect(context: &Context, queue: &Queue<CoordinatorRole>) -> Result<(), Fatal> {
    let Context { bus, tasks, inbox, .. } = context;
    let inquiries = context.listen_shared(wire::coordinator_subject(&bus.namespace)).await?;
    tasks.spawn(subscription::feed(inquiries, queue.clone(), read_inquiry));
    let replies = bus.listen(format!("{inbox}.*"), None).await?;
    tasks.spawn(subscription::feed(replies, queue.clone(), read_reply));
    Ok(())
}

pub(crate) fn start_timers(context: &Context, queue: &Queue<CoordinatorRole>) {
    let fire = |order, now| Input { order, now, signal: Signal::Timer };
    context.tasks.spawn(timers::run(context.store.clone(), queries::due, queue.clone(), fire));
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
