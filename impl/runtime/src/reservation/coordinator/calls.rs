//! Requests to the participants that have a URL. Each has a queue and connections of its own, so a slow one delays only
//! the orders that need it.
//!
//! Nothing here repeats a request. One that fails or is dropped is silence, and the order's timer sends it again.

use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use futures_util::StreamExt;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::reservation::coordinator::Signal;
use inlockstep_protocol::reservation::{Answer, Command, Reply, Request, Silence};
use inlockstep_protocol::{Name, OrderId};
use tokio::sync::{Semaphore, mpsc};

use super::role::CoordinatorRole;
use super::tasks::input;
use super::traces::Traces;
use crate::Fatal;
use crate::context::Context;
use crate::driver::{Origin, Queue};
use crate::failure_log::FailureLog;
use crate::peers::PeerId;
use crate::reservation::subscription::Listener;
use crate::transport::encode;
use crate::transport::http::HttpClient;

const DEFAULT_MAX_CONCURRENT: usize = 64;
/// How many requests may wait for one participant, beyond those that it is answering.
const MAX_WAITING: usize = 4096;
/// From when an order notes that its request has no answer yet, in case its deadline comes before the timeout.
const SLOW_AFTER: Duration = Duration::from_millis(500);

type Outgoing = Envelope<Request>;

/// The way to each participant that has a URL.
#[derive(Clone, Default)]
pub(crate) struct Calls {
    queues: BTreeMap<Name, mpsc::Sender<Outgoing>>,
    pub(crate) traces: Traces,
}

/// The other end of one of those.
pub(crate) struct Callee {
    name: Name,
    client: HttpClient,
    traces: Traces,
    requests: mpsc::Receiver<Outgoing>,
}

impl Calls {
    /// Covers a participant that has left `coordinates` too, since older orders may still need it.
    pub(crate) fn open(context: &Context) -> Result<(Self, Vec<Callee>), Fatal> {
        let (mut calls, mut callees) = (Self::default(), Vec::new());
        for name in context.config.services.keys().filter(|_| !context.settings().coordinates.is_empty()) {
            let Some(endpoint) = context.config.endpoint(name)? else { continue };
            let (sender, requests) = mpsc::channel(MAX_WAITING);
            calls.queues.insert(name.clone(), sender);
            let (client, traces) = (HttpClient::new(endpoint), calls.traces.clone());
            callees.push(Callee { name: name.clone(), client, traces, requests });
        }
        Ok((calls, callees))
    }

    /// Where a participant's requests go, if it has a URL.
    pub(super) fn to(&self, participant: &Name) -> Option<&mpsc::Sender<Outgoing>> {
        self.queues.get(participant)
    }
}

impl Callee {
    pub(crate) async fn run(self, context: Context, queue: Queue<CoordinatorRole>) {
        let Self { name, client, traces, mut requests } = self;
        let slots = context.config.services[&name].max_concurrent.unwrap_or(DEFAULT_MAX_CONCURRENT);
        let failures = Mutex::new(FailureLog::new(&context.health, None).on_demand());
        let caller = Caller {
            name,
            client,
            traces,
            context,
            queue,
            slots: Semaphore::new(slots),
            latest: Mutex::default(),
            failures,
        };
        let requests = futures_util::stream::poll_fn(|waker| requests.poll_recv(waker));
        requests.for_each_concurrent(slots + MAX_WAITING, |request| caller.call(request)).await;
    }
}

struct Caller {
    name: Name,
    client: HttpClient,
    traces: Traces,
    context: Context,
    queue: Queue<CoordinatorRole>,
    slots: Semaphore,
    /// The [`identity`] of the latest request of each order that is waiting or under way.
    latest: Mutex<HashMap<OrderId, (&'static str, u32)>>,
    failures: Mutex<FailureLog>,
}

impl Caller {
    async fn call(&self, envelope: Outgoing) {
        let (request, order) = (&envelope.message, &envelope.message.order);
        // A resend must not pile up behind the same request, which is only slow.
        if lock(&self.latest).insert(order.clone(), identity(request)) == Some(identity(request)) {
            return;
        }
        let mut exchange = pin!(self.exchange(&envelope));
        let result = match tokio::time::timeout(SLOW_AFTER, &mut exchange).await {
            Ok(result) => result,
            Err(_) => tokio::join!(exchange, self.report_silence(request, None)).0,
        };
        if let Some(result) = result {
            let task = format!("call {}", self.name);
            // What is wrong with an answer may quote it. The order keeps that, where an erasure can reach it.
            let discreet =
                result.as_ref().map_err(|failure| if failure.starts_with(NO_REPLY) { NO_REPLY } else { failure });
            lock(&self.failures).note(&task, discreet);
            match result {
                Ok(reply) => self.deliver(reply).await,
                Err(failure) => self.report_silence(request, Some(&failure)).await,
            }
        }
        if self.is_latest(request) {
            lock(&self.latest).remove(order);
        }
    }

    fn is_latest(&self, request: &Request) -> bool {
        lock(&self.latest).get(&request.order) == Some(&identity(request))
    }

    /// Sends nothing if the order has gone on meanwhile, as when a reserve has waited until its order expired.
    async fn exchange(&self, envelope: &Outgoing) -> Option<Result<Envelope<Reply>, String>> {
        let _slot = self.slots.acquire().await.ok()?;
        if !self.is_latest(&envelope.message) {
            return None;
        }
        let traceparent = self.traces.of(&envelope.message.order);
        let body =
            self.client.post(encode(envelope), traceparent.as_deref()).await.map_err(|failure| failure.to_string());
        Some(body.and_then(|body| read_reply(&envelope.message, &body)))
    }

    async fn deliver(&self, reply: Envelope<Reply>) {
        let Context { answers, peers, store, .. } = &self.context;
        answers.note(self.name.as_str());
        // A store that fails here fails the turn too, where that is reported.
        let Ok(is_admitted) = peers.admit(store, &PeerId::Participant(self.name.clone()), &reply).await else { return };
        let input = input(reply.message.order, Signal::Reply(self.name.clone(), reply.message.answer));
        self.queue.push(if is_admitted { input } else { CoordinatorRole::refuse(input) }, Origin::Peer(None)).await;
    }

    async fn report_silence(&self, request: &Request, failure: Option<&str>) {
        if matches!(request.command, Command::Reserve { .. } | Command::Change { .. }) {
            let signal = Signal::Silence(Silence::new(self.name.clone(), failure));
            self.queue.push(input(request.order.clone(), signal), Origin::Peer(None)).await;
        }
    }
}

const NO_REPLY: &str = "its answer is no reply";

fn read_reply(request: &Request, body: &[u8]) -> Result<Envelope<Reply>, String> {
    let text = inlockstep_input::decode(body).map_err(|error| format!("{NO_REPLY}: {error}"))?;
    let reply = Reply::read(text.as_bytes()).map_err(|error| format!("{NO_REPLY}: {error}"))?;
    match &reply.message {
        Reply { order, .. } if *order != request.order => Err("its answer is about another order".to_owned()),
        Reply { answer: answer @ (Answer::Yes(_) | Answer::No(_)), .. }
            if answer.revision().unwrap_or(0) < identity(request).1 =>
        {
            Err("its answer lacks the `revision` of the change".to_owned())
        }
        Reply { answer, .. } if request.takes(answer) => Ok(reply),
        Reply { answer, .. } => Err(format!("it answered `{}` to `{}`", answer.name(), request.command.name())),
    }
}

/// What tells a request from the others of its order: its type, and the revision of a change.
fn identity(Request { command, .. }: &Request) -> (&'static str, u32) {
    (command.name(), command.revision().unwrap_or(0))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics under this lock")
}
