//! A replica's subscription on the real broker: a pull consumer, made from the protocol's [`Subscription`].

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::{self, AckPolicy, DeliverPolicy, Info, IntoConsumerConfig, pull};
use futures_util::StreamExt;
use inlockstep_protocol::identity::Input::Streamed;
use inlockstep_protocol::replication::{Fingerprint, Start, Subscription};
use inlockstep_protocol::{DatabaseId, Name, wire};
use serde_json::json;

use super::followed::FollowedStream;
use super::job::Job;
use super::role::ReplicaRole;
use super::source::Source;
use super::{headers, loss, tail};
use crate::config::Service;
use crate::context::Context;
use crate::driver::{Origin, Queue};
use crate::failure_log::FailureLog;
use crate::link::{Lasts, Pull};
use crate::store::Store;
use crate::transport::Session;
use crate::transport::nats::{Bus, DESCRIPTION, Place, RawInfo, SetupError, overlay};
use crate::{Config, host};

/// Fetched events use up their acknowledgement wait while they queue, so no more are fetched than a batch takes.
const FETCH_EVENTS: usize = 4096;
/// A server cuts off a client that has 64 MB unread.
const FETCH_BYTES: usize = 4 << 20;
const FETCH_EXPIRES: Duration = Duration::from_secs(5);
/// This many heartbeats are asked for within the time of one fetch.
const HEARTBEATS: u32 = 5;
const LOOK_FOR_RESTART_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_millis(250);
/// A commit has at most `max_pending` events. While a consumer is far behind, the usual value gives way to one that lets
/// the largest batch be fetched while another is committed.
const FAR_BEHIND: u64 = 10_000;
const CATCHING_UP_MAX_PENDING: i64 = 28_000;
const BACKLOG_EVERY: Duration = Duration::from_secs(1);
/// An update leaves all other settings as an operator has made them.
const OUR_SETTINGS: &[&str] = &[
    "ack_wait",
    "max_ack_pending",
    "max_deliver",
    "deliver_policy",
    "ack_policy",
    "filter_subject",
    "backoff",
    "inactive_threshold",
];

#[derive(Clone)]
pub(crate) struct Consumer {
    bus: Bus,
    pub(crate) source: Source,
    stream: String,
    /// The usual name, and the one that is this database's alone.
    names: [String; 2],
    /// Whether another database has a followed stream's consumer of the usual name.
    is_displaced: Arc<AtomicBool>,
    is_catching_up: Arc<AtomicBool>,
    wanted: pull::Config,
}

/// How far a consumer is behind its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Lag {
    pub(crate) undelivered: u64,
    pub(crate) unacknowledged: u64,
    /// The number of the last entry that it has delivered.
    pub(crate) delivered: u64,
}

impl Consumer {
    /// The consumers that bring `source` to a service. Another program's stream gets one for each subject, because
    /// NATS 2.9 silently drops a list of filters.
    pub(crate) fn all(bus: &Bus, config: &Config, service: &Name, database: &DatabaseId, source: &Source) -> Vec<Self> {
        let settings = Subscription::new(Some(config.services[service].max_pending), config.timing.ack_wait);
        let (namespace, collection) = (&bus.namespace, &source.collection);
        let consumer = |stream: String, name: String, filter_subject: String| {
            let name = if settings.shared { name } else { format!("{name}~{}", host::new_id()) };
            let wanted = pull::Config {
                durable_name: settings.durable.then(|| name.clone()),
                description: Some(format!("{DESCRIPTION}{database}")),
                deliver_policy: match settings.start {
                    Start::All => DeliverPolicy::All,
                    Start::New => DeliverPolicy::New,
                },
                ack_policy: AckPolicy::Explicit,
                ack_wait: settings.ack_wait,
                max_deliver: settings.max_deliver.map_or(-1, i64::from),
                max_ack_pending: settings.max_pending.map_or(-1, i64::from),
                filter_subject,
                ..pull::Config::default()
            };
            let names = [name.clone(), format!("{name}~{database}")];
            let (is_displaced, is_catching_up) = Default::default();
            Self { bus: bus.clone(), source: source.clone(), stream, names, is_displaced, is_catching_up, wanted }
        };
        match &source.follows {
            None => vec![consumer(wire::events_stream(namespace, collection), service.to_string(), String::new())],
            Some(_) if source.is_ordered() => Vec::new(),
            Some(follow) => {
                let name = |subject: &str| {
                    format!("{namespace}~{service}~{collection}~{:016x}", Fingerprint::of(subject.as_bytes()).0)
                };
                follow
                    .subjects
                    .iter()
                    .map(|subject| consumer(follow.stream.clone(), name(subject), subject.clone()))
                    .collect()
            }
        }
    }

    fn name(&self) -> &str {
        &self.names[usize::from(self.is_displaced.load(Ordering::Relaxed))]
    }

    fn config(&self) -> pull::Config {
        let name = Some(self.name().to_owned());
        let durable_name = self.wanted.durable_name.as_ref().and(name.clone());
        let is_catching_up = self.is_catching_up.load(Ordering::Relaxed);
        let max_ack_pending = if is_catching_up { CATCHING_UP_MAX_PENDING } else { self.wanted.max_ack_pending };
        pull::Config { durable_name, name, max_ack_pending, ..self.wanted.clone() }
    }

    pub(super) async fn info(&self) -> Result<Option<Info>, SetupError> {
        match self.bus.api(format!("CONSUMER.INFO.{}.{}", self.stream, self.name()), &json!({})).await? {
            Ok(info) => Ok(Some(info)),
            Err(error) if error.error_code() == ErrorCode::CONSUMER_NOT_FOUND => Ok(None),
            Err(error) => Err(SetupError::of(format_args!("stream {}", self.stream), &error)),
        }
    }

    /// None while NATS cannot say.
    pub(crate) async fn lag(&self) -> Option<Lag> {
        let info = self.info().await.ok()??;
        Some(Lag {
            undelivered: info.num_pending,
            unacknowledged: info.num_ack_pending as u64,
            delivered: info.delivered.stream_sequence,
        })
    }

    /// Creates or updates the consumer, and reads its settings back.
    pub(crate) async fn ensure(&self) -> Result<Info, SetupError> {
        let mut found = self.info().await?;
        // No repair would bring back what a stray instance took from the other database's consumer.
        let is_anothers = found.as_ref().is_some_and(|info| info.config.description != self.wanted.description);
        if is_anothers && self.source.follows.is_some() && !self.is_displaced.swap(true, Ordering::Relaxed) {
            tracing::warn!(consumer = self.names[0], "the consumer serves another database; delete it if that is gone");
            found = self.info().await?;
        }
        let (stream, name, mut changed) = (&self.stream, self.name(), String::new());
        let mut config = json!(self.config().into_consumer_config());
        match found {
            // What another database acknowledged is not in this one, so this one starts from the beginning.
            Some(info) if info.config.description != self.wanted.description => {
                tracing::warn!(stream, consumer = name, "the consumer served another database, and starts again");
                self.delete().await?;
            }
            Some(info) => match self.differences(&info.config) {
                none if none.is_empty() => return Ok(info),
                settings => {
                    changed = format!("a new {settings} for ");
                    let raw = self.bus.api::<RawInfo>(format!("CONSUMER.INFO.{stream}.{name}"), &json!({})).await?;
                    let raw = raw.map_err(|error| SetupError::of(format_args!("consumer {name}"), &error))?;
                    config = overlay(raw.config, &config, OUR_SETTINGS);
                }
            },
            None => {
                if let Some(objection) = self.followed_stream().await?.and_then(|it| it.objection(self.subject())) {
                    return Err(SetupError::Refused(objection));
                }
            }
        }
        let request = json!({"stream_name": stream, "config": config});
        let created = self.bus.api::<Info>(format!("CONSUMER.CREATE.{stream}.{name}"), &request).await?;
        let refused =
            |error| SetupError::of(format_args!("NATS refuses {changed}consumer {name} of stream {stream}"), &error);
        let info = created.map_err(refused)?;
        match self.differences(&info.config) {
            none if none.is_empty() => Ok(info),
            settings => Err(SetupError::Refused(format!(
                "NATS keeps another {settings} for consumer {name} of stream {stream}"
            ))),
        }
    }

    async fn delete(&self) -> Result<(), SetupError> {
        let (stream, name) = (&self.stream, self.name());
        let deleted = self.bus.api::<serde_json::Value>(format!("CONSUMER.DELETE.{stream}.{name}"), &json!({})).await?;
        deleted.map(drop).map_err(|error| SetupError::of(format_args!("consumer {name}"), &error))
    }

    /// A follower whose stream or store has gone back reads the stream again from the start. What it has already is a duplicate.
    async fn subscribe(
        &self,
        Context { store, health, .. }: &Context,
        queue: &Queue<ReplicaRole>,
    ) -> Result<Info, async_nats::Error> {
        let info = self.ensure().await?;
        if self.source.follows.is_none() || !loss::is_lost(&self.bus, store, queue, &self.source, &info).await? {
            return Ok(info);
        }
        let (stream, collection) = (&self.stream, &self.source.collection);
        health.warn(format!("this store or stream {stream} has lost events, so {collection} reads it again"));
        self.delete().await?;
        tail::forget(store, info.name).await?;
        Ok(self.ensure().await?)
    }

    /// The stream's settings, if it is another program's.
    pub(super) async fn followed_stream(&self) -> Result<Option<FollowedStream>, SetupError> {
        if self.source.follows.is_none() {
            return Ok(None);
        }
        FollowedStream::read(&self.bus, &self.stream).await.map(Some)
    }

    pub(super) fn subject(&self) -> &str {
        &self.wanted.filter_subject
    }

    fn differences(&self, actual: &consumer::Config) -> String {
        let wanted = self.config();
        let settings = [
            ("timing.ack_wait", actual.ack_wait == wanted.ack_wait),
            ("max_pending", actual.max_ack_pending == wanted.max_ack_pending),
            ("max_deliver", actual.max_deliver == wanted.max_deliver),
            ("deliver_policy", actual.deliver_policy == wanted.deliver_policy),
            ("ack_policy", actual.ack_policy == wanted.ack_policy),
            ("filter_subject", actual.filter_subject == wanted.filter_subject),
            ("backoff", actual.backoff == wanted.backoff),
            ("inactive_threshold", wanted.durable_name.is_none() || actual.inactive_threshold.is_zero()),
        ];
        settings.iter().filter(|(_, same)| !same).map(|(setting, _)| *setting).collect::<Vec<_>>().join(", ")
    }

    /// Feeds the driver. After any failure it starts from [`ensure`](Self::ensure), since NATS may have lost everything.
    pub(crate) async fn run(self, context: Context, queue: Queue<ReplicaRole>, mut failures: FailureLog) {
        loop {
            // A server that has started again may have lost events, which a follower must look for before it goes on.
            let session = self.source.follows.is_some().then(|| Session::begin(self.bus.streams.connects()));
            if let Some(info) = failures.note("subscribe", self.subscribe(&context, &queue).await) {
                let ended = tokio::select! {
                    biased;
                    ended = self.pull(info.clone(), &context.store, &queue, &session) => ended,
                    never = self.follow_backlog(info) => match never {},
                };
                session.inspect(|session| session.end());
                self.is_catching_up.store(false, Ordering::Relaxed);
                tracing::debug!(cause = ended.err().map(|error| error.to_string()), "subscribing again");
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    async fn follow_backlog(&self, mut info: Info) -> Infallible {
        while self.wanted.max_ack_pending == i64::from(Service::default().max_pending) {
            let was_behind = info.config.max_ack_pending == CATCHING_UP_MAX_PENDING;
            let is_behind = info.num_pending > if was_behind { 0 } else { FAR_BEHIND };
            self.is_catching_up.store(is_behind, Ordering::Relaxed);
            if is_behind != was_behind
                && let Err(SetupError::Refused(cause)) = self.ensure().await
            {
                tracing::info!(cause, "catching up goes on with the usual `max_pending`");
                self.is_catching_up.store(false, Ordering::Relaxed);
                break;
            }
            tokio::time::sleep(BACKLOG_EVERY).await;
            info = self.info().await.ok().flatten().unwrap_or(info);
        }
        std::future::pending().await
    }

    async fn pull(
        &self,
        info: Info,
        store: &Store,
        queue: &Queue<ReplicaRole>,
        session: &Option<Arc<Session>>,
    ) -> Result<(), async_nats::Error> {
        // The server copies its own limits into the consumer, and refuses every larger pull. Zero is no limit.
        let within = |wanted: usize, limit: i64| if limit > 0 { wanted.min(limit as usize) } else { wanted };
        let consumer::Config { max_batch, max_bytes, max_expires, .. } = info.config;
        let events = within(FETCH_EVENTS, max_batch);
        let bytes = within(FETCH_BYTES.max(2 * self.bus.max_payload()), max_bytes);
        let expires = if max_expires.is_zero() { FETCH_EXPIRES } else { FETCH_EXPIRES.min(max_expires) };
        let lasts = Lasts::UntilLost { expires, heartbeat: expires / HEARTBEATS };
        let mut entries = self.bus.streams.pull(info, Pull { entries: events, bytes, lasts }).await?;
        let (name, mut looks) = (Arc::<str>::from(self.name()), tokio::time::interval(LOOK_FOR_RESTART_EVERY));
        loop {
            let entry = tokio::select! {
                biased;
                entry = entries.next() => Some(entry.ok_or("NATS has ended the subscription")??),
                _ = looks.tick() => None,
            };
            if session.as_ref().is_some_and(|session| session.is_over(self.bus.streams.connects())) {
                return Err("the connection to NATS is a new one".into());
            }
            let Some(entry) = entry else { continue };
            let (headers, place) = match self.source.follows {
                Some(_) => (headers::of(&entry), Some((name.clone(), Place::of(&entry)?))),
                None => Default::default(),
            };
            if self.source.is_tombstone(&entry.payload, &headers) {
                self.bus.pass_over(entry).await?;
                continue;
            }
            let origin = entry.reply.map_or(Origin::Peer(None), |reply| Origin::Stream(reply.into(), session.clone()));
            let job = Job { entry: place, ..self.source.read(entry.payload, headers) };
            if let (Some(Streamed(Some(owner))), Some(mark)) = (&job.sender, job.mark) {
                store.hear(owner, mark);
            }
            queue.push(job, origin).await;
        }
    }
}
