//! A connection to a real NATS server.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::jetstream::consumer::{Consumer, FromConsumer, Info, pull};
use async_nats::jetstream::context::{PublishError, PublishErrorKind};
use async_nats::jetstream::{self, ErrorCode};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Error, Event, Message, Request, RequestError};
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use serde_json::value::RawValue;

use super::publisher::{self, Publisher};
use crate::link::{API_TIMEOUT, Entries, Lasts, Link, Messages, Post, Pull, Unstored};
use crate::{Config, Fatal};

/// Room for the messages and acknowledgements of several full batches.
const OUTGOING: usize = 16 * 1024;

pub(crate) struct Server {
    pub(crate) client: Client,
    pub(crate) jetstream: jetstream::Context,
    publisher: Publisher,
}

impl Server {
    /// A server that turns the login down is an error. One that is down is not: the connection keeps trying.
    pub(crate) async fn connect(config: &Config) -> Result<Arc<Self>, Fatal> {
        let (options, servers) = config.nats_connection()?;
        let connected = match tuned(options).connect(&servers).await {
            Err(error) if is_outage(&error) => {
                tracing::warn!(cause = %error, "NATS is down; work is stored, and goes on when it is back");
                tuned(config.nats_connection()?.0).retry_on_initial_connect().connect(&servers).await
            }
            connected => connected,
        };
        let client = connected.map_err(|error| Fatal::new(format_args!("cannot connect to NATS: {error}")))?;
        let prefix = config.nats.domain.as_ref().map_or("$JS.API".to_owned(), |domain| format!("$JS.{domain}.API"));
        let jetstream =
            jetstream::ContextBuilder::new().api_prefix(prefix).timeout(API_TIMEOUT).ack_timeout(API_TIMEOUT);
        let (jetstream, publisher) = (jetstream.build(client.clone()), Publisher::start(client.clone()));
        Ok(Arc::new(Self { client, jetstream, publisher }))
    }
}

impl Link for Server {
    fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    fn connects(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    fn max_payload(&self) -> usize {
        self.client.max_payload()
    }

    fn new_inbox(&self) -> String {
        self.client.new_inbox()
    }

    fn post(&self, posts: Vec<Post>) {
        self.publisher.queue(posts);
    }

    fn publish(&self, post: Post) -> BoxFuture<'_, Result<(), Error>> {
        async move { Ok(publisher::publish(&self.client, post).await?) }.boxed()
    }

    fn flush(&self) -> BoxFuture<'_, ()> {
        self.publisher.flush().then(|()| self.client.flush()).map(drop).boxed()
    }

    fn subscribe(&self, subject: String, group: Option<String>) -> BoxFuture<'_, Result<Messages, Error>> {
        Box::pin(async move {
            Ok(match group {
                Some(group) => self.client.queue_subscribe(subject, group).await?.boxed(),
                None => self.client.subscribe(subject).await?.boxed(),
            })
        })
    }

    fn request(&self, subject: String, payload: Bytes, wait: Duration) -> BoxFuture<'_, Result<Message, RequestError>> {
        self.client.send_request(subject, Request::new().payload(payload).timeout(Some(wait))).boxed()
    }

    fn api(&self, subject: String, request: Box<RawValue>) -> BoxFuture<'_, Result<Box<RawValue>, Error>> {
        async move { Ok(self.jetstream.request(subject, &request).await?) }.boxed()
    }

    fn store(&self, events: Vec<(String, Bytes)>) -> BoxFuture<'_, Vec<Result<(), Unstored>>> {
        Box::pin(async move {
            let mut pending = Vec::with_capacity(events.len());
            for (subject, payload) in events {
                let sent = self.jetstream.publish(subject, payload).await;
                pending.push(async move { sent?.await.map(drop) }.map(|stored| stored.map_err(unstored)));
            }
            join_all(pending).await
        })
    }

    fn pull(&self, info: Info, Pull { entries, bytes, lasts }: Pull) -> BoxFuture<'_, Result<Entries, Error>> {
        Box::pin(async move {
            let config = pull::Config::try_from_consumer_config(info.config.clone())?;
            let consumer = Consumer::new(config, info, self.jetstream.clone());
            let batch = match lasts {
                Lasts::Now => consumer.fetch().max_messages(entries).max_bytes(bytes).messages().await?,
                Lasts::For(wait) => {
                    consumer.batch().max_messages(entries).max_bytes(bytes).expires(wait).messages().await?
                }
                Lasts::UntilLost { expires, heartbeat } => {
                    let pulls = consumer.stream().max_messages_per_batch(entries).max_bytes_per_batch(bytes);
                    let delivered = pulls.expires(expires).heartbeat(heartbeat).messages().await?;
                    return Ok(delivered.map_ok(|entry| entry.message).map_err(Error::from).boxed());
                }
            };
            Ok(batch.map_ok(|entry| entry.message).boxed())
        })
    }
}

/// An event can be too large for the server's `max_payload`, or for the stream's own `max_msg_size`.
fn unstored(error: PublishError) -> Unstored {
    let refusal = std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<jetstream::Error>());
    let is_too_large = error.kind() == PublishErrorKind::MaxPayloadExceeded
        || refusal.is_some_and(|refusal| refusal.error_code() == ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM);
    Unstored { cause: error.to_string(), is_too_large }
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
