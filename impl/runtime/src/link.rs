//! All that the runtime asks of one connection to its broker. NATS is one such broker, and the simulation has another.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::Info;
use async_nats::{Error, Message, RequestError, Subject};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use serde::Serialize;
use serde_json::value::RawValue;

/// How long JetStream may take over a request, or to acknowledge an event.
pub const API_TIMEOUT: Duration = Duration::from_secs(2);

/// The messages of a subscription, which lasts until this is dropped.
pub type Messages = BoxStream<'static, Message>;

/// The entries that a consumer delivers.
pub type Entries = BoxStream<'static, Result<Message, Error>>;

/// A connection that comes back by itself, with its subscriptions, whenever it is lost.
pub trait Link: Send + Sync {
    /// Whether it is up, as far as this end knows.
    fn is_connected(&self) -> bool;

    /// How often it has come up.
    fn connects(&self) -> u64;

    /// The size of the largest message that the server takes, or that it took when it was last connected.
    fn max_payload(&self) -> usize;

    /// A subject that nobody else uses.
    fn new_inbox(&self) -> String;

    /// Sends messages together, and never waits. It drops them if it is far behind.
    fn post(&self, posts: Vec<Post>);

    /// Sends one message, and waits for room.
    fn publish(&self, post: Post) -> BoxFuture<'_, Result<(), Error>>;

    /// Resolves once what was posted has left.
    fn flush(&self) -> BoxFuture<'_, ()>;

    /// Subscribes to every message, or as one of a `group` whose members share them.
    fn subscribe(&self, subject: String, group: Option<String>) -> BoxFuture<'_, Result<Messages, Error>>;

    /// The first reply to a message.
    fn request(&self, subject: String, payload: Bytes, wait: Duration) -> BoxFuture<'_, Result<Message, RequestError>>;

    /// A request to JetStream's API, such as `STREAM.INFO.name`. Its refusal is an answer too.
    fn api(&self, subject: String, request: Box<RawValue>) -> BoxFuture<'_, Result<Box<RawValue>, Error>>;

    /// Publishes events to their streams in one pipeline, and says of each whether it was acknowledged.
    fn store(&self, events: Vec<(String, Bytes)>) -> BoxFuture<'_, Vec<Result<(), Unstored>>>;

    /// Asks a consumer for entries.
    fn pull(&self, consumer: Info, pull: Pull) -> BoxFuture<'_, Result<Entries, Error>>;
}

/// One connection for plain messages, and one for streams, which may be the same.
pub(crate) type Links = [Arc<dyn Link>; 2];

/// Why an event is not known to be in its stream.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unstored {
    /// In words.
    pub cause: String,
    /// Whether this server would never take it.
    pub is_too_large: bool,
}

/// How much a consumer is asked for at a time.
#[derive(Clone, Copy, Debug)]
pub struct Pull {
    /// At most this many entries.
    pub entries: usize,
    /// At most this many bytes.
    pub bytes: usize,
    /// When the entries end.
    pub lasts: Lasts,
}

/// When the entries of a [`Pull`] end.
#[derive(Clone, Copy, Debug)]
pub enum Lasts {
    /// With those that the stream has now. If the request or its end is lost, they never end.
    Now,
    /// Once there are enough, or after this time.
    For(Duration),
    /// With an error, such as two missed heartbeats. Until then each request is followed by another.
    UntilLost {
        /// How long one request waits at the server.
        expires: Duration,
        /// How often the server says that it has nothing.
        heartbeat: Duration,
    },
}

/// Where a message goes. Only a link looks inside.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address(pub Subject);

impl<S: Into<Subject>> From<S> for Address {
    fn from(subject: S) -> Self {
        Self(subject.into())
    }
}

/// A message on its way out.
pub struct Post {
    /// Its subject.
    pub to: Address,
    /// Where its sender waits for a reply.
    pub reply: Option<Address>,
    /// Its body.
    pub payload: Bytes,
}

impl Post {
    /// A message that expects no reply.
    pub fn notice(to: Address, payload: Bytes) -> Self {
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

pub(crate) fn encode(message: &impl Serialize) -> Bytes {
    serde_json::to_vec(message).expect("messages have only text for keys").into()
}
