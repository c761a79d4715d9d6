//! A pull consumer.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use async_nats::{Message, StatusCode, Subject};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::notice::{message, status};

/// Whether anyone is subscribed to a subject.
pub(super) type Interest<'a> = &'a dyn Fn(&str) -> bool;

/// A stream's entries, by their sequence numbers.
pub(super) type Log = BTreeMap<u64, Entry>;

pub(super) struct Entry {
    pub(super) subject: String,
    pub(super) payload: Bytes,
    /// Since the Unix epoch.
    pub(super) published: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    ack_policy: String,
    ack_wait: u64,
    max_ack_pending: i64,
    filter_subject: String,
    opt_start_seq: u64,
    inactive_threshold: u64,
    mem_storage: bool,
}

/// A request for entries, with its times in nanoseconds.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    batch: usize,
    no_wait: bool,
    expires: Option<u64>,
    idle_heartbeat: Option<u64>,
}

struct Waiting {
    reply: Subject,
    request: Request,
    since: Instant,
    last_sent: Instant,
}

impl Waiting {
    fn expires(&self) -> Option<Instant> {
        self.request.expires.map(|nanos| self.since + Duration::from_nanos(nanos))
    }

    fn heartbeat(&self) -> Option<Instant> {
        self.request.idle_heartbeat.map(|nanos| self.last_sent + Duration::from_nanos(nanos))
    }
}

pub(super) struct Consumer {
    stream: String,
    name: String,
    config: Value,
    settings: Settings,
    deliveries: u64,
    /// The last entry that it has come to. It stays there if the stream loses its tail, and so skips the next entries.
    through: u64,
    /// When each unacknowledged entry is due again, and how often it has been delivered.
    pending: BTreeMap<u64, (Instant, u64)>,
    waiting: VecDeque<Waiting>,
    last_asked: Instant,
}

impl Consumer {
    pub(super) fn new(stream: &str, name: &str, config: Value) -> Self {
        let settings = Settings::deserialize(&config).unwrap_or_default();
        Self {
            stream: stream.to_owned(),
            name: name.to_owned(),
            through: settings.opt_start_seq.saturating_sub(1),
            config,
            settings,
            deliveries: 0,
            pending: BTreeMap::new(),
            waiting: VecDeque::new(),
            last_asked: Instant::now(),
        }
    }

    pub(super) fn configure(&mut self, config: Value) {
        (self.settings, self.config) = (Settings::deserialize(&config).unwrap_or_default(), config);
    }

    pub(super) fn info(&self, log: &Log) -> Value {
        let floor = self.pending.keys().next().map_or(self.through, |first| first - 1);
        json!({
            "stream_name": self.stream, "name": self.name, "created": "2030-01-01T00:00:00Z", "config": self.config,
            "delivered": {"consumer_seq": self.deliveries, "stream_seq": self.through},
            "ack_floor": {"consumer_seq": self.deliveries - self.pending.len() as u64, "stream_seq": floor},
            "num_ack_pending": self.pending.len(),
            "num_redelivered": self.pending.values().filter(|(_, times)| *times > 1).count(),
            "num_waiting": self.waiting.len(),
            "num_pending": self.undelivered(log).count(),
        })
    }

    pub(super) fn pull(&mut self, reply: Subject, request: &[u8]) {
        let (request, now) = (serde_json::from_slice(request).unwrap_or_default(), Instant::now());
        self.waiting.push_back(Waiting { reply, request, since: now, last_sent: now });
        self.last_asked = now;
    }

    /// Takes `+ACK`, or `-NAK` with its delay.
    pub(super) fn hear(&mut self, sequence: u64, answer: &[u8]) {
        let Some(options) = answer.strip_prefix(b"-NAK") else {
            self.pending.remove(&sequence);
            return;
        };
        let delay = serde_json::from_slice::<Value>(options).ok().and_then(|options| options["delay"].as_u64());
        if let Some((due, _)) = self.pending.get_mut(&sequence) {
            *due = Instant::now() + Duration::from_nanos(delay.unwrap_or(0));
        }
    }

    /// Says whether it outlives its server.
    pub(super) fn restart(&mut self, forgets_acknowledgements: bool) -> bool {
        self.waiting.clear();
        if forgets_acknowledgements {
            (self.through, self.pending) = (0, BTreeMap::new());
        }
        !self.settings.mem_storage
    }

    pub(super) fn is_abandoned(&self) -> bool {
        let threshold = Duration::from_nanos(self.settings.inactive_threshold);
        !threshold.is_zero() && self.waiting.is_empty() && self.last_asked.elapsed() > threshold
    }

    pub(super) fn delete(self, out: &mut Vec<Message>) {
        out.extend(self.waiting.into_iter().map(|waiting| status(waiting.reply, StatusCode::REQUEST_TERMINATED)));
    }

    /// Answers the requests that wait, in turn, and says when it next has something to do by itself.
    pub(super) fn serve(&mut self, log: &Log, out: &mut Vec<Message>, has_interest: Interest<'_>) -> Option<Instant> {
        let now = Instant::now();
        self.pending.retain(|sequence, _| log.contains_key(sequence));
        while let Some(sequence) = self.next_entry(log)
            && let Some(mut waiting) = self.waiting.pop_front()
        {
            if has_interest(&waiting.reply) {
                out.push(self.deliver(log, sequence, waiting.reply.clone()));
                (waiting.request.batch, waiting.last_sent) = (waiting.request.batch.saturating_sub(1), now);
                self.waiting.extend((waiting.request.batch > 0).then_some(waiting));
            }
        }
        self.waiting.retain_mut(|waiting| {
            let notice = match waiting {
                Waiting { request: Request { no_wait: true, .. }, .. } => StatusCode::NOT_FOUND,
                _ if waiting.expires().is_some_and(|expires| expires <= now) => StatusCode::TIMEOUT,
                _ if waiting.heartbeat().is_some_and(|due| due <= now) => StatusCode::IDLE_HEARTBEAT,
                _ => return true,
            };
            waiting.last_sent = now;
            out.push(status(waiting.reply.clone(), notice));
            notice == StatusCode::IDLE_HEARTBEAT
        });
        let notices = self.waiting.iter().flat_map(|waiting| [waiting.expires(), waiting.heartbeat()]).flatten();
        notices.chain(self.pending.values().map(|(due, _)| *due).filter(|due| *due > now)).min()
    }

    fn undelivered<'a>(&'a self, log: &'a Log) -> impl Iterator<Item = u64> + 'a {
        let filter = &self.settings.filter_subject;
        let wanted =
            log.range(self.through + 1..).filter(move |(_, entry)| filter.is_empty() || entry.subject == *filter);
        wanted.map(|(sequence, _)| *sequence)
    }

    fn next_entry(&self, log: &Log) -> Option<u64> {
        let (now, limit) = (Instant::now(), self.settings.max_ack_pending);
        let again = self.pending.iter().find(|(_, (due, _))| *due <= now).map(|(sequence, _)| *sequence);
        again.or_else(|| self.undelivered(log).next().filter(|_| limit <= 0 || (self.pending.len() as i64) < limit))
    }

    fn deliver(&mut self, log: &Log, sequence: u64, to: Subject) -> Message {
        (self.deliveries, self.through) = (self.deliveries + 1, self.through.max(sequence));
        let times = self.pending.get(&sequence).map_or(1, |(_, times)| times + 1);
        if self.settings.ack_policy != "none" {
            self.pending.insert(sequence, (Instant::now() + Duration::from_nanos(self.settings.ack_wait), times));
        }
        let (Self { stream, name, deliveries, .. }, entry) = (&*self, &log[&sequence]);
        let (published, left) = (entry.published.as_nanos(), self.undelivered(log).count());
        let reply = format!("$JS.ACK.{stream}.{name}.{times}.{sequence}.{deliveries}.{published}.{left}");
        message(to, Some(reply.into()), entry.payload.clone())
    }
}
