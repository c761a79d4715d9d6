//! Reservation's messages on their way in. Replies say which order they are about, so nothing here waits for one or
//! remembers a request: the stored timers do that.

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use inlockstep_protocol::reservation::{Inquiry, Reply, coordinator, participant};

use super::bus::decode;
use crate::clock;
use crate::driver::{Origin, Queue};
use crate::roles::Role;

/// Queues each message of a subscription that `read` can make an input of.
pub(crate) async fn feed<R: Role>(mut messages: Subscriber, queue: Queue<R>, read: fn(&Message) -> Option<R::Job>) {
    while let Some(message) = messages.next().await {
        if let Some(job) = read(&message) {
            queue.push(job, Origin::Peer(message.reply)).await;
        }
    }
}

pub(crate) fn request(message: &Message) -> Option<participant::Input> {
    Some(participant::Input { now: clock::now(), signal: participant::Signal::Request(decode(message)?) })
}

pub(crate) fn ruling(message: &Message) -> Option<participant::Input> {
    Some(participant::Input { now: clock::now(), signal: participant::Signal::Ruling(decode(message)?) })
}

/// The last token of the reply subject names the participant that was asked.
pub(crate) fn reply(message: &Message) -> Option<coordinator::Input> {
    let Reply { order, answer, .. } = decode(message)?;
    let participant = message.subject.rsplit('.').next()?.parse().ok()?;
    Some(coordinator::Input { order, now: clock::now(), signal: coordinator::Signal::Reply(participant, answer) })
}

pub(crate) fn inquiry(message: &Message) -> Option<coordinator::Input> {
    let Inquiry { order, coordinator, participant, .. } = decode(message)?;
    Some(coordinator::Input {
        order,
        now: clock::now(),
        signal: coordinator::Signal::Inquiry(participant, coordinator),
    })
}
