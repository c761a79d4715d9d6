//! How messages leave a process.

pub(crate) mod http;
pub(crate) mod nats;

use async_nats::Subject;
use bytes::Bytes;
use inlockstep_protocol::turn::Ack;
use serde::Serialize;

/// What a driver needs of the network. Neither call waits. While the network is down or far behind, both drop what they
/// are given: every sender repeats itself anyway, and a driver must keep serving its clients.
pub(crate) trait Transport: Send + 'static {
    /// Sends a batch's messages together.
    fn post(&self, posts: Vec<Post>);

    /// Tells the broker which of its entries need not come again, and which must.
    fn acknowledge(&self, receipts: Vec<Receipt>);
}

/// Where a message goes. Only a transport looks inside.
#[derive(Clone)]
pub(crate) struct Address(Subject);

impl<S: Into<Subject>> From<S> for Address {
    fn from(subject: S) -> Self {
        Self(subject.into())
    }
}

/// A message on its way out.
pub(crate) struct Post {
    to: Address,
    reply: Option<Address>,
    payload: Bytes,
}

impl Post {
    /// A message that expects no reply.
    pub(crate) fn notice(to: Address, payload: Bytes) -> Self {
        Self { to, reply: None, payload }
    }

    pub(crate) fn request(to: Address, reply: Address, message: &impl Serialize) -> Self {
        Self { to, reply: Some(reply), payload: encode(message) }
    }

    /// The reply to a request, if its sender wants one.
    pub(crate) fn reply(to: Option<&Address>, message: &impl Serialize) -> Option<Self> {
        to.map(|to| Self::notice(to.clone(), encode(message)))
    }
}

/// How the turn of a stream's entry has ended. Without an `ack`, the entry comes again.
pub(crate) struct Receipt {
    pub(crate) entry: Address,
    pub(crate) ack: Option<Ack>,
}

pub(crate) fn encode(message: &impl Serialize) -> Bytes {
    serde_json::to_vec(message).expect("messages have only text for keys").into()
}
