//! An input on its way to a driver, and what its sender is told afterwards.

use std::time::Instant;

use async_nats::Subject;
use bytes::Bytes;
use inlockstep_protocol::turn::Ack;
use tokio::sync::oneshot;

use crate::links::Post;
use crate::roles::Role;
use crate::store::StoreError;

const ACK: Bytes = Bytes::from_static(b"+ACK");
/// The event stays unacknowledged, and comes again in a second rather than after the whole acknowledgement wait.
const COME_AGAIN: Bytes = Bytes::from_static(br#"-NAK {"delay":1000000000}"#);

pub(crate) struct Delivery<R: Role> {
    pub(crate) job: R::Job,
    pub(crate) origin: Origin<R>,
    pub(crate) arrived: Instant,
}

impl<R: Role> Delivery<R> {
    pub(crate) fn new(job: R::Job, origin: Origin<R>) -> Self {
        Self { job, origin, arrived: Instant::now() }
    }
}

/// How a turn ended.
pub(crate) struct Finished<R: Role> {
    pub(crate) outcome: R::Outcome,
    pub(crate) view: R::View,
}

/// Where an input came from.
pub(crate) enum Origin<R: Role> {
    /// Someone in this process, who waits for the turn.
    Caller(oneshot::Sender<Result<Finished<R>, StoreError>>),
    /// A plain NATS message, with its reply subject if it has one. Its sender repeats it until it is answered.
    Peer(Option<Subject>),
    /// A stream entry, with the subject that acknowledges it.
    Stream(Subject),
}

impl<R: Role> Origin<R> {
    /// Whether its caller has given up, or been told that the store does not answer.
    pub(super) fn is_abandoned(&self) -> bool {
        matches!(self, Self::Caller(caller) if caller.is_closed())
    }

    pub(super) fn reply(&self) -> Option<&Subject> {
        match self {
            Self::Peer(reply) => reply.as_ref(),
            Self::Caller(_) | Self::Stream(_) => None,
        }
    }

    /// Answers a caller, or gives what to post for a stream entry.
    pub(super) fn acknowledge(self, finished: Result<Finished<R>, StoreError>, ack: Option<Ack>) -> Option<Post> {
        match self {
            Self::Caller(caller) => {
                // A caller that has gone away needs no answer.
                let _ = caller.send(finished);
                None
            }
            Self::Peer(_) => None,
            Self::Stream(entry) => Some(Post::notice(entry, if ack.is_some() { ACK } else { COME_AGAIN })),
        }
    }
}
