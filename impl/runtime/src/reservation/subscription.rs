//! Reservation's messages on their way in. Replies say which order they are about, so nothing here waits for one or
//! remembers a request: the stored timers do that.

use async_nats::Message;
use futures_util::{Stream, StreamExt};
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::marks::RollMessage;

use crate::context::Context;
use crate::driver::{Queue, Role};
use crate::failure_log::FailureLog;
use crate::peers::PeerId;
use crate::store;

/// What a peer has sent, as the inputs that it is once it is admitted.
pub(crate) type Incoming<J> = (PeerId, Envelope<Vec<J>>);

/// A role that hears from peers.
pub(crate) trait Listener: Role {
    /// The input for a message that names the wrong database.
    fn refuse(job: Self::Job) -> Self::Job;

    /// The input for a message that is admitted.
    fn accept(_: &Context, job: Self::Job) -> impl Future<Output = store::Result<Self::Job>> + Send {
        async { Ok(job) }
    }
}

/// Queues each message of a subscription that `read` can make an input of. A roll call comes from the `caller` that its
/// subject stands for.
pub(super) async fn feed<R: Listener>(
    context: Context,
    mut messages: impl Stream<Item = Message> + Unpin,
    queue: Queue<R>,
    read: fn(&Message) -> Option<Incoming<R::Job>>,
    caller: fn(&Message) -> Option<PeerId>,
) {
    let Context { store, peers, roll_calls, health, .. } = &context;
    let mut failures = FailureLog::new(health, None).on_demand();
    while let Some(message) = messages.next().await {
        if RollMessage::is(&message.payload) {
            failures.note("answer a roll call", roll_calls.answer_peer(caller(&message), &message).await);
            continue;
        }
        let Some((peer, envelope)) = read(&message) else { continue };
        // Its sender repeats a message that is dropped here.
        let Some(is_admitted) = failures.note("pin a peer", peers.admit(store, &peer, &envelope).await) else {
            continue;
        };
        if is_admitted && failures.note("check marks", roll_calls.admit(&peer, &envelope, &message).await) != Some(true)
        {
            continue;
        }
        let mut jobs = Vec::with_capacity(envelope.message.len());
        for job in envelope.message {
            let job = if is_admitted { R::accept(&context, job).await } else { Ok(R::refuse(job)) };
            jobs.extend(failures.note("read a message's order", job));
        }
        queue.push_all(jobs, message.reply.map(Into::into)).await;
    }
}

/// Reads the stored pins, so that even the first messages say which database they are for. If the store fails now,
/// each pin is read when its peer is first heard.
pub(super) async fn read_pins(context: &Context, ids: Vec<PeerId>) {
    let peers = context.peers.clone();
    let _ = context.store.read(move |connection| peers.load(connection, ids)).await;
}
