//! An input on its way to a driver, and what its sender is told afterwards.

use std::sync::Arc;

use inlockstep_protocol::Name;
use inlockstep_protocol::turn::Ack;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::role::{Finished, Role};
use crate::store::StoreError;
use crate::transport::{Address, Receipt, Session};

pub(crate) struct Delivery<R: Role> {
    /// It is large, and would be copied into each queue on the way.
    pub(crate) job: Box<R::Job>,
    pub(crate) actor: Option<Name>,
    pub(super) way: Way<R>,
}

/// How an input has come, and what has been done about it so far.
pub(super) struct Way<R: Role> {
    pub(super) origin: Origin<R>,
    pub(super) arrived: Instant,
    /// The outcome whose messages have gone ahead of the commit.
    pub(super) foreseen: Option<R::Outcome>,
}

impl<R: Role> Way<R> {
    pub(super) fn from(origin: Origin<R>) -> Self {
        Self { origin, arrived: Instant::now(), foreseen: None }
    }
}

impl<R: Role> Delivery<R> {
    pub(crate) fn new(job: R::Job, origin: Origin<R>) -> Self {
        Self { job: Box::new(job), actor: None, way: Way::from(origin) }
    }
}

/// Where an input came from.
pub(crate) enum Origin<R: Role> {
    /// Someone in this process, who waits for the turn.
    Caller(oneshot::Sender<Result<Finished<R>, StoreError>>),
    /// A peer's message, with the address for its reply if it has one. Its sender repeats it until it is answered.
    Peer(Option<Address>),
    /// A stream entry, with the address that acknowledges it.
    Stream(Address, Option<Arc<Session>>),
}

impl<R: Role> Origin<R> {
    /// Whether its caller has given up, or been told that the store does not answer.
    pub(super) fn is_abandoned(&self) -> bool {
        matches!(self, Self::Caller(caller) if caller.is_closed())
    }

    pub(super) fn reply(&self) -> Option<&Address> {
        match self {
            Self::Peer(reply) => reply.as_ref(),
            Self::Caller(_) | Self::Stream(..) => None,
        }
    }

    /// Answers a caller, or gives the receipt for a stream entry.
    pub(super) fn acknowledge(self, finished: Result<Finished<R>, StoreError>, ack: Option<Ack>) -> Option<Receipt> {
        match self {
            Self::Caller(caller) => {
                // A caller that has gone away needs no answer.
                let _ = caller.send(finished);
                None
            }
            Self::Peer(_) => None,
            Self::Stream(entry, session) => Some(Receipt { entry, session, ack }),
        }
    }
}
