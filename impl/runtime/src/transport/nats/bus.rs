//! A process's connections to NATS.

use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, Message, Request, Subscriber, jetstream};
use bytes::Bytes;
use futures_util::FutureExt;
use inlockstep_protocol::Name;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::publisher::Publisher;
use crate::transport::{Address, Post, Receipt, Transport, encode};
use crate::{Config, Fatal};

/// Room for the messages and acknowledgements of several full batches.
const OUTGOING: usize = 16 * 1024;
const API_TIMEOUT: Duration = Duration::from_secs(2);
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
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    pub(crate) namespace: Name,
    publisher: Publisher,
    /// The connection under `jetstream`, and what publishes acknowledgements on it.
    streams: Client,
    acknowledger: Publisher,
}

impl Transport for Bus {
    fn post(&self, posts: Vec<Post>) {
        if is_connected(&self.client) {
            self.publisher.queue(posts);
        }
    }

    fn acknowledge(&self, receipts: Vec<Receipt>) {
        let post = |Receipt { entry, ack }| Post::notice(entry, if ack.is_some() { ACK } else { COME_AGAIN });
        if is_connected(&self.streams) {
            self.acknowledger.queue(receipts.into_iter().map(post).collect());
        }
    }
}

impl Bus {
    /// A server that turns the login down is an error. One that is down is not: the connection keeps trying.
    pub(crate) async fn connect(config: &Config, connections: Connections) -> Result<Self, Fatal> {
        let client = connect(config).await?;
        let publisher = Publisher::start(client.clone());
        let (streams, acknowledger) = match connections {
            Connections::One => (client.clone(), publisher.clone()),
            Connections::Two => connect(config).await.map(|streams| (streams.clone(), Publisher::start(streams)))?,
        };
        let prefix = config.nats.domain.as_ref().map_or("$JS.API".to_owned(), |domain| format!("$JS.{domain}.API"));
        let jetstream =
            jetstream::ContextBuilder::new().api_prefix(prefix).timeout(API_TIMEOUT).ack_timeout(API_TIMEOUT);
        let jetstream = jetstream.build(streams.clone());
        Ok(Self { client, jetstream, namespace: config.namespace.clone(), publisher, streams, acknowledger })
    }

    pub(crate) fn is_connected(&self) -> bool {
        is_connected(&self.client) && is_connected(&self.streams)
    }

    /// The size of the largest message that the server takes, or that it took when it was last connected.
    pub(crate) fn max_payload(&self) -> usize {
        self.streams.max_payload()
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
        if !is_connected(&self.client) {
            return None;
        }
        let request = Request::new().payload(encode(question)).timeout(Some(wait));
        decode(&self.client.send_request(subject, request).await.ok()?)
    }

    /// Subscribes to every message, or as one of a `group` whose members share them.
    pub(crate) async fn listen(&self, subject: String, group: Option<&Name>) -> Result<Subscriber, Fatal> {
        let subscribed = match group {
            Some(group) => self.client.queue_subscribe(subject.clone(), group.to_string()).await,
            None => self.client.subscribe(subject.clone()).await,
        };
        subscribed.map_err(|error| Fatal::new(format_args!("cannot subscribe to {subject}: {error}")))
    }

    /// Waits briefly for what was posted to leave.
    pub(crate) async fn flush(&self) {
        for (client, publisher) in [(&self.client, &self.publisher), (&self.streams, &self.acknowledger)] {
            if is_connected(client) {
                let _ = tokio::time::timeout(API_TIMEOUT, publisher.flush().then(|()| client.flush())).await;
            }
        }
    }
}

async fn connect(config: &Config) -> Result<Client, Fatal> {
    let (options, servers) = config.nats_connection()?;
    let connected = match tuned(options).connect(&servers).await {
        Err(error) if is_outage(&error) => {
            tracing::warn!(cause = %error, "NATS is down; work is stored, and goes on when it is back");
            tuned(config.nats_connection()?.0).retry_on_initial_connect().connect(&servers).await
        }
        connected => connected,
    };
    connected.map_err(|error| Fatal::new(format_args!("cannot connect to NATS: {error}")))
}

fn is_connected(client: &Client) -> bool {
    client.connection_state() == State::Connected
}

/// A certificate that is not trusted also comes as an I/O error, but no retry mends it.
fn is_outage(error: &async_nats::ConnectError) -> bool {
    let io = std::error::Error::source(error).and_then(|cause| cause.downcast_ref::<std::io::Error>());
    let is_tls = io.and_then(std::io::Error::get_ref).is_some_and(|cause| cause.is::<rustls::Error>());
    !is_tls && matches!(error.kind(), ConnectErrorKind::Io | ConnectErrorKind::Dns | ConnectErrorKind::TimedOut)
}

fn tuned(options: ConnectOptions) -> ConnectOptions {
    options
        .name("lockstep")
        .client_capacity(OUTGOING)
        .connection_timeout(Duration::from_secs(2))
        // A link that has gone silent is given up after three of these.
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|attempts| Duration::from_millis(50 * attempts.saturating_sub(1).min(10) as u64))
        .event_callback(|event| async move {
            match event {
                Event::Connected => tracing::info!("connected to NATS"),
                Event::Disconnected => tracing::warn!("lost NATS; work is stored, and goes on when it is back"),
                Event::ServerError(error) => tracing::error!(cause = %error, "NATS refuses something"),
                event => tracing::debug!(%event, "NATS"),
            }
        })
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
