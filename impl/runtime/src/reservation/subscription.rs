//! Reservation's messages on their way in. Replies say which order they are about, so nothing here waits for one or
//! remembers a request: the stored timers do that.

use async_nats::Message;
use futures_util::{Stream, StreamExt};

use crate::driver::{Origin, Queue, Role};

/// Queues each message of a subscription that `read` can make an input of.
pub(super) async fn feed<R: Role>(
    mut messages: impl Stream<Item = Message> + Unpin,
    queue: Queue<R>,
    read: fn(&Message) -> Option<R::Job>,
) {
    while let Some(message) = messages.next().await {
        if let Some(job) = read(&message) {
            queue.push(job, Origin::Peer(message.reply.map(Into::into))).await;
        }
    }
}
