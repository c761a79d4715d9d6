//! How messages leave a process.

pub(crate) mod http;
pub(crate) mod nats;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inlockstep_protocol::turn::Ack;

pub(crate) use crate::link::{Address, Post, encode};

/// What a driver needs of the network. Neither call waits. While the network is down or far behind, both drop what they
/// are given: every sender repeats itself anyway, and a driver must keep serving its clients.
pub(crate) trait Transport: Send + 'static {
    /// Sends a batch's messages together.
    fn post(&self, posts: Vec<Post>);

    /// Tells the broker which of its entries need not come again, and which must.
    fn acknowledge(&self, receipts: Vec<Receipt>);
}

/// How the turn of a stream's entry has ended. Without an `ack`, the entry comes again.
pub(crate) struct Receipt {
    pub(crate) entry: Address,
    /// None where repair would bring what a late receipt has taken away.
    pub(crate) session: Option<Arc<Session>>,
    pub(crate) ack: Option<Ack>,
}

/// One subscription to a stream, over one connection. Outside it the stream may have lost entries and used their numbers
/// again, so that a late receipt would be taken for another entry's.
pub(crate) struct Session {
    connects: u64,
    has_ended: AtomicBool,
}

impl Session {
    /// `connects` is how often the link has connected so far.
    pub(crate) fn begin(connects: u64) -> Arc<Self> {
        Arc::new(Self { connects, has_ended: false.into() })
    }

    pub(crate) fn end(&self) {
        self.has_ended.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_over(&self, connects: u64) -> bool {
        connects != self.connects || self.has_ended.load(Ordering::Relaxed)
    }
}
