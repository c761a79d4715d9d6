//! The client's end of a connection. It waits as long as `async_nats` does, which for some things is for ever.

use std::future::ready;
use std::time::Duration;

use async_nats::jetstream::consumer::Info;
use async_nats::{Error, Message, RequestError, RequestErrorKind, StatusCode};
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, StreamExt, stream};
use inlockstep_runtime::link::{API_TIMEOUT, Entries, Lasts, Link, Messages, Post, Pull, Unstored};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use super::Broker;
use super::notice::message;

/// How long after a request has expired the client stops waiting for the server to say so.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Client(Socket);

#[derive(Clone)]
struct Socket {
    broker: Broker,
    connection: usize,
}

struct Subscription {
    broker: Broker,
    subject: String,
    id: u64,
    messages: UnboundedReceiver<Message>,
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.broker.state().network.unsubscribe(&self.subject, self.id);
    }
}

impl Subscription {
    async fn next(&mut self) -> Message {
        self.messages.recv().await.expect("the broker keeps the other end")
    }
}

impl Client {
    pub(super) fn new(broker: Broker, connection: usize) -> Self {
        Self(Socket { broker, connection })
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.0.broker.state().network.close(self.0.connection);
    }
}

impl Socket {
    fn inbox(&self) -> String {
        format!("_INBOX.{}", self.broker.state().network.next_number())
    }

    fn subscribe(&self, subject: String, group: Option<String>) -> Subscription {
        let (subscriber, messages) = unbounded_channel();
        let id = self.broker.state().network.subscribe(self.connection, subject.clone(), group, subscriber);
        Subscription { broker: self.broker.clone(), subject, id, messages }
    }

    fn send(&self, message: Message, is_command: bool) {
        self.broker.change(|state| state.network.send(self.connection, message, is_command));
    }

    /// Sends at once, and not when the reply is first awaited.
    fn request(
        &self,
        subject: String,
        payload: Bytes,
        wait: Duration,
        is_command: bool,
    ) -> impl Future<Output = Result<Message, RequestError>> + use<> {
        let mut replies = self.subscribe(self.inbox(), None);
        self.send(message(subject.into(), Some(replies.subject.as_str().into()), payload), is_command);
        timeout(wait, async move { replies.next().await }).map(|reply| match reply {
            Ok(Message { status: Some(StatusCode::NO_RESPONDERS), .. }) => Err(RequestErrorKind::NoResponders.into()),
            Ok(reply) => Ok(reply),
            Err(_) => Err(RequestErrorKind::TimedOut.into()),
        })
    }
}

impl Link for Client {
    fn is_connected(&self) -> bool {
        self.0.broker.state().network.is_connected(self.0.connection)
    }

    fn connects(&self) -> u64 {
        self.0.broker.state().network.connects(self.0.connection)
    }

    fn max_payload(&self) -> usize {
        1 << 20
    }

    fn new_inbox(&self) -> String {
        self.0.inbox()
    }

    fn post(&self, posts: Vec<Post>) {
        for Post { to, reply, payload } in posts {
            self.0.send(message(to.0, reply.map(|reply| reply.0), payload), false);
        }
    }

    fn publish(&self, post: Post) -> BoxFuture<'_, Result<(), Error>> {
        self.post(vec![post]);
        ready(Ok(())).boxed()
    }

    fn flush(&self) -> BoxFuture<'_, ()> {
        ready(()).boxed()
    }

    fn subscribe(&self, subject: String, group: Option<String>) -> BoxFuture<'_, Result<Messages, Error>> {
        let subscription = self.0.subscribe(subject, group);
        let messages = stream::unfold(subscription, async |mut it| Some((it.next().await, it)));
        ready(Ok(messages.boxed())).boxed()
    }

    fn request(&self, subject: String, payload: Bytes, wait: Duration) -> BoxFuture<'_, Result<Message, RequestError>> {
        self.0.request(subject, payload, wait, false).boxed()
    }

    fn api(&self, subject: String, request: Box<RawValue>) -> BoxFuture<'_, Result<Box<RawValue>, Error>> {
        let answer = self.0.request(format!("$JS.API.{subject}"), request.get().to_owned().into(), API_TIMEOUT, true);
        async move { Ok(serde_json::from_slice(&answer.await?.payload)?) }.boxed()
    }

    fn store(&self, events: Vec<(String, Bytes)>) -> BoxFuture<'_, Vec<Result<(), Unstored>>> {
        let unstored = |error: RequestError| Unstored { cause: error.to_string(), is_too_large: false };
        let store = |(subject, payload)| {
            self.0.request(subject, payload, API_TIMEOUT, true).map(move |answer| answer.map(drop).map_err(unstored))
        };
        join_all(events.into_iter().map(store)).boxed()
    }

    fn pull(&self, consumer: Info, pull: Pull) -> BoxFuture<'_, Result<Entries, Error>> {
        let subject = format!("$JS.API.CONSUMER.MSG.NEXT.{}.{}", consumer.stream_name, consumer.name);
        let replies = self.0.subscribe(self.0.inbox(), None);
        let mut pulling = Pulling { socket: self.0.clone(), subject, pull, replies, left: 0 };
        pulling.ask();
        let entries = stream::unfold(pulling, async |mut pulling| Some((pulling.next().await?, pulling)));
        ready(Ok(entries.boxed())).boxed()
    }
}

struct Pulling {
    socket: Socket,
    subject: String,
    pull: Pull,
    replies: Subscription,
    /// How many more entries the last request can bring.
    left: usize,
}

impl Pulling {
    fn ask(&mut self) {
        let (batch, nanos) = (self.pull.entries, |time: Duration| time.as_nanos() as u64);
        let request = match self.pull.lasts {
            Lasts::Now => json!({"batch": batch, "no_wait": true}),
            Lasts::For(expires) => json!({"batch": batch, "expires": nanos(expires)}),
            Lasts::UntilLost { expires, heartbeat } => {
                json!({"batch": batch, "expires": nanos(expires), "idle_heartbeat": nanos(heartbeat)})
            }
        };
        let reply = Some(self.replies.subject.as_str().into());
        self.socket.send(message(self.subject.as_str().into(), reply, request.to_string().into()), true);
        self.left = batch;
    }

    async fn next(&mut self) -> Option<Result<Message, Error>> {
        loop {
            let reply = match (self.pull.lasts, self.left) {
                (Lasts::Now | Lasts::For(_), 0) => return None,
                (Lasts::Now, _) => self.replies.next().await,
                (Lasts::For(expires), _) => timeout(expires + GRACE, self.replies.next()).await.ok()?,
                (Lasts::UntilLost { heartbeat, .. }, left) => {
                    if left == 0 {
                        self.ask();
                    }
                    match timeout(2 * heartbeat, self.replies.next()).await {
                        Ok(reply) => reply,
                        Err(_) => return Some(Err("missed idle heartbeat".into())),
                    }
                }
            };
            match reply.status {
                None => {
                    self.left -= 1;
                    return Some(Ok(reply));
                }
                Some(StatusCode::IDLE_HEARTBEAT) => {}
                Some(StatusCode::NOT_FOUND | StatusCode::TIMEOUT) => self.left = 0,
                Some(status) => return Some(Err(format!("the server ends the request with {status}").into())),
            }
        }
    }
}
