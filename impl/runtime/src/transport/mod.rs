//! How messages leave a process.

pub(crate) mod http;
pub(crate) mod nats;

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
    pub(crate) ack: Option<Ack>,
}
