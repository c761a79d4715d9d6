//! Reads a stream in its order, through a consumer that acknowledges nothing and belongs to this reader alone.

use std::time::{Duration, SystemTime};

use async_nats::Message;
use async_nats::jetstream::consumer::{self, AckPolicy, DeliverPolicy, IntoConsumerConfig, pull};
use async_nats::jetstream::stream;
use futures_util::TryStreamExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::bus::Bus;
use super::jetstream::SetupError;
use crate::host;
use crate::link::{Lasts, Pull};

const FETCH_ENTRIES: usize = 256;
/// A server cuts off a client that has 64 MB unread.
const FETCH_BYTES: usize = 4 << 20;
const ENTRY_WAIT: Duration = Duration::from_secs(5);
const NEWS_WAIT: Duration = Duration::from_secs(1);
/// The server removes the consumer of an instance that has died after this time.
const ABANDONED_AFTER: Duration = Duration::from_secs(30);

type Result<T> = std::result::Result<T, async_nats::Error>;

/// An entry of a stream. A stream that has lost its tail uses numbers again, and then only the time tells two apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Place {
    pub(crate) sequence: u64,
    /// When the server stored it, in nanoseconds since the Unix epoch.
    pub(crate) published: i64,
}

impl Place {
    pub(crate) fn new(sequence: u64, published: impl Into<SystemTime>) -> Self {
        let since_epoch = published.into().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self { sequence, published: since_epoch.as_nanos().try_into().unwrap_or(i64::MAX) }
    }

    pub(crate) fn of(entry: &Message) -> Result<Self> {
        Ok(Delivery::of(entry)?.place)
    }

    /// Whether the stream has gone back to before this entry. One that its limits have dropped is not lost.
    pub(crate) async fn is_lost(self, bus: &Bus, stream: &str) -> Result<bool> {
        let state = bus.stream_state(stream).await?;
        if !(state.first_sequence.max(1)..=state.last_sequence).contains(&self.sequence) {
            return Ok(self.sequence > state.last_sequence);
        }
        let mut reader = match Reader::open(bus, stream, self.sequence, "").await {
            // It may have no room for one more consumer, which must not stop those that it has.
            Err(SetupError::Refused(_)) => return Ok(false),
            opened => opened?,
        };
        let first = reader.fetch(1, None).await;
        reader.close().await;
        Ok(first?.first().is_some_and(|(found, _)| found.sequence == self.sequence && *found != self))
    }
}

/// What the reply subject of an entry says of it.
struct Delivery {
    place: Place,
    /// Its number among its consumer's deliveries.
    number: u64,
    /// How many entries follow it.
    pending: u64,
}

impl Delivery {
    /// `$JS.ACK.STREAM.CONSUMER.TIMES.ENTRY.DELIVERY.PUBLISHED.PENDING`. A longer one has a domain and an account first.
    fn of(entry: &Message) -> Result<Self> {
        let subject = entry.reply.as_ref().and_then(|reply| reply.strip_prefix("$JS.ACK."));
        match subject.unwrap_or_default().split('.').collect::<Vec<_>>()[..] {
            [_, _, _, sequence, number, published, pending]
            | [_, _, _, _, _, sequence, number, published, pending, ..] => {
                let place = Place { sequence: sequence.parse()?, published: published.parse()? };
                Ok(Self { place, number: number.parse()?, pending: pending.parse()? })
            }
            _ => Err("the message is no stream's entry".into()),
        }
    }
}

impl Bus {
    /// Whether there is such a stream, with anything in it.
    pub(crate) async fn has_events(&self, name: &str) -> std::result::Result<bool, SetupError> {
        match self.api::<stream::Info>(format!("STREAM.INFO.{name}"), &json!({})).await? {
            Ok(info) => Ok(info.state.messages > 0),
            Err(missing) if missing.error_code() == async_nats::jetstream::ErrorCode::STREAM_NOT_FOUND => Ok(false),
            Err(error) => Err(SetupError::of(format_args!("stream {name}"), &error)),
        }
    }

    pub(crate) async fn stream_state(&self, name: &str) -> std::result::Result<stream::State, SetupError> {
        let info = self.api::<stream::Info>(format!("STREAM.INFO.{name}"), &json!({})).await?;
        info.map(|info| info.state).map_err(|error| SetupError::of(format_args!("stream {name}"), &error))
    }
}

pub(crate) struct Reader {
    bus: Bus,
    consumer: consumer::Info,
    delivered: u64,
    /// How many entries follow the last one that was read.
    pub(crate) unread: u64,
}

impl Reader {
    /// Starts at the entry `from`. An empty `subject` stands for all.
    pub(crate) async fn open(
        bus: &Bus,
        stream: &str,
        from: u64,
        subject: &str,
    ) -> std::result::Result<Self, SetupError> {
        let name = format!("reader~{}", host::new_id());
        let config = pull::Config {
            name: Some(name.clone()),
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: from },
            filter_subject: subject.to_owned(),
            ack_policy: AckPolicy::None,
            inactive_threshold: ABANDONED_AFTER,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let request = json!({"stream_name": stream, "config": config.into_consumer_config()});
        let info = bus.api::<consumer::Info>(format!("CONSUMER.CREATE.{stream}.{name}"), &request).await?;
        let info =
            info.map_err(|error| SetupError::of(format_args!("NATS refuses a reader of stream {stream}"), &error))?;
        Ok(Self { bus: bus.clone(), unread: info.num_pending, consumer: info, delivered: 0 })
    }

    /// The next entries that the stream has now. None means that all have been read.
    pub(crate) async fn next(&mut self) -> Result<Vec<(Place, Message)>> {
        let mut entries = self.fetch(FETCH_ENTRIES, None).await?;
        if entries.is_empty() {
            let subject = format!("CONSUMER.INFO.{}.{}", self.consumer.stream_name, self.consumer.name);
            let info = self.bus.api::<consumer::Info>(subject, &json!({})).await??;
            if info.delivered.consumer_sequence != self.delivered {
                return Err("NATS lost an event on its way here".into());
            }
            self.unread = info.num_pending;
        }
        if entries.is_empty() && self.unread > 0 {
            entries = self.wait().await?;
        }
        if entries.is_empty() && self.unread > 0 {
            Err("NATS does not deliver the rest of the stream".into())
        } else {
            Ok(entries)
        }
    }

    /// The next entry, if one comes within a moment.
    pub(crate) async fn wait(&mut self) -> Result<Vec<(Place, Message)>> {
        let limit = self.consumer.config.max_expires;
        self.fetch(1, Some(if limit.is_zero() { NEWS_WAIT } else { NEWS_WAIT.min(limit) })).await
    }

    async fn fetch(&mut self, most: usize, wait: Option<Duration>) -> Result<Vec<(Place, Message)>> {
        // The server copies its own limits into the consumer, and refuses every larger pull. Zero is no limit.
        let within = |wanted: usize, limit: i64| if limit > 0 { wanted.min(limit as usize) } else { wanted };
        let consumer::Config { max_batch, max_bytes, .. } = self.consumer.config;
        let (most, bytes) = (within(most, max_batch), within(FETCH_BYTES.max(2 * self.bus.max_payload()), max_bytes));
        let pull = Pull { entries: most, bytes, lasts: wait.map_or(Lasts::Now, Lasts::For) };
        let mut fetched = self.bus.streams.pull(self.consumer.clone(), pull).await?;
        let mut entries = Vec::new();
        loop {
            // The client sets no time limit, so it would wait for ever for a fetch that was lost with a connection.
            let next = timeout(ENTRY_WAIT, fetched.try_next()).await;
            let entry = match next.unwrap_or_else(|_| Err("NATS does not answer a fetch".into())) {
                Ok(Some(entry)) => entry,
                Err(error) if entries.is_empty() => return Err(error),
                // A fetch that has reached its bytes ends with an error too.
                Ok(None) | Err(_) => return Ok(entries),
            };
            let Delivery { place, number, pending } = Delivery::of(&entry)?;
            if number != self.delivered + 1 {
                return Err("NATS lost an event on its way here".into());
            }
            (self.delivered, self.unread) = (number, pending);
            entries.push((place, entry));
        }
    }

    pub(crate) async fn close(self) {
        let consumer::Info { stream_name, name, .. } = &self.consumer;
        self.bus.api::<Value>(format!("CONSUMER.DELETE.{stream_name}.{name}"), &json!({})).await.ok();
    }
}
