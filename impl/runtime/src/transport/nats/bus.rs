//! A process's connections to NATS.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Message;
use bytes::Bytes;
use inlockstep_protocol::Name;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::server::Server;
use crate::link::{API_TIMEOUT, Link, Links, Messages};
use crate::transport::{Address, Post, Receipt, Transport, encode};
use crate::{Config, Fatal, host};

const ACK: Bytes = Bytes::from_static(b"+ACK");
/// The event stays unacknowledged, and comes again in a second rather than after the whole acknowledgement wait.
const COME_AGAIN: Bytes = Bytes::from_static(br#"-NAK {"delay":1000000000}"#);

/// Whether JetStream gets a connection of its own. A server whose disk is full or slow stops reading from a connection
/// that publishes events, and orders must not wait behind those.
#[derive(Clone, Copy)]
pub(crate) enum Connections {
    One,
    Two,
}

#[derive(Clone)]
pub(crate) struct Bus {
    pub(crate) namespace: Name,
    pub(crate) plain: Arc<dyn Link>,
    pub(crate) streams: Arc<dyn Link>,
}

impl Transport for Bus {
    fn post(&self, posts: Vec<Post>) {
        if self.plain.is_connected() {
            self.plain.post(posts);
        }
    }

    fn acknowledge(&self, receipts: Vec<Receipt>) {
        let connects = self.streams.connects();
        let is_late = |receipt: &Receipt| receipt.session.as_ref().is_some_and(|session| session.is_over(connects));
        let post = |Receipt { entry, ack, .. }| Post::notice(entry, if ack.is_some() { ACK } else { COME_AGAIN });
        if self.streams.is_connected() {
            self.streams.post(receipts.into_iter().filter(|receipt| !is_late(receipt)).map(post).collect());
        }
    }
}

impl Bus {
    pub(crate) async fn connect(config: &Config, connections: Connections) -> Result<Self, Fatal> {
        let plain = connect(config).await?;
        let streams = match connections {
            Connections::One => plain.clone(),
            Connections::Two => connect(config).await?,
        };
        Ok(Self::over(config, [plain, streams]))
    }

    pub(crate) fn over(config: &Config, [plain, streams]: Links) -> Self {
        Self { namespace: config.namespace.clone(), plain, streams }
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.plain.is_connected() && self.streams.is_connected()
    }

    pub(crate) fn max_payload(&self) -> usize {
        self.streams.max_payload()
    }

    /// Acknowledges an entry that needs no turn.
    pub(crate) async fn pass_over(&self, entry: Message) -> Result<(), async_nats::Error> {
        self.streams.publish(Post::notice(entry.reply.ok_or("the message is no stream's entry")?.into(), ACK)).await
    }

    pub(crate) async fn connected(&self) {
        while !self.is_connected() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    /// Replies to a request, if its sender wants a reply.
    pub(crate) fn reply(&self, request: &Message, answer: &impl Serialize) {
        self.post(Vec::from_iter(Post::reply(request.reply.clone().map(Address).as_ref(), answer)));
    }

    /// No responder, a timeout and a reply that cannot be read all mean the same: no answer yet.
    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        subject: String,
        question: &impl Serialize,
        wait: Duration,
    ) -> Option<T> {
        if !self.plain.is_connected() {
            return None;
        }
        decode(&self.plain.request(subject, encode(question), wait).await.ok()?)
    }

    /// Subscribes to every message, or as one of a `group` whose members share them.
    pub(crate) async fn listen(&self, subject: String, group: Option<&Name>) -> Result<Messages, Fatal> {
        let subscribed = self.plain.subscribe(subject.clone(), group.map(Name::to_string)).await;
        subscribed.map_err(|error| Fatal::new(format_args!("cannot subscribe to {subject}: {error}")))
    }

    /// Waits briefly for what was posted to leave.
    pub(crate) async fn flush(&self) {
        for link in [&self.plain, &self.streams] {
            if link.is_connected() {
                let _ = tokio::time::timeout(API_TIMEOUT, link.flush()).await;
            }
        }
    }
}

async fn connect(config: &Config) -> Result<Arc<dyn Link>, Fatal> {
    match host::ask(|host| host.connect()) {
        Some(link) => Ok(link),
        None => Ok(Server::connect(config).await?),
    }
}

/// Reads a peer's message. The server's own notices, such as "no responders", are none.
pub(crate) fn decode<T: DeserializeOwned>(message: &Message) -> Option<T> {
    decode_with(message, |json| serde_json::from_slice(json))
}

/// The same, for a message that has a reader of its own.
pub(crate) fn decode_with<T>(message: &Message, read: fn(&[u8]) -> serde_json::Result<T>) -> Option<T> {
    if message.status.is_some() {
        return None;
    }
    // The error's own text may quote a value.
    let unreadable = |error: &serde_json::Error| {
        tracing::warn!(
            subject = message.subject.as_str(),
            cause = format!("{:?} error at line {}, column {}", error.classify(), error.line(), error.column()),
            "ignored a message that cannot be read"
        );
    };
    read(&message.payload).inspect_err(unreadable).ok()
}
