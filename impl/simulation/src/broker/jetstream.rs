//! Streams, and as much of JetStream's API as the runtime uses. Streams have no limits here, and subjects no wildcards.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use async_nats::Message;
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::consumer::{Consumer, Entry, Interest, Log};
use super::notice::message;

/// What a server has lost when it is back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Only what it kept in memory.
    Nothing,
    /// How far each consumer had come.
    Acknowledgements,
    /// The last so many entries of each stream, whose numbers it uses again.
    Tail(u64),
    /// Every stream.
    Everything,
}

/// An error of the API: its status, its code and its words.
type Refusal = (u16, u16, &'static str);

const NO_STREAM: Refusal = (404, 10059, "stream not found");
const NO_CONSUMER: Refusal = (404, 10014, "consumer not found");

struct Stream {
    config: Value,
    log: Log,
    last: u64,
    consumers: BTreeMap<String, Consumer>,
}

pub(super) struct JetStream {
    streams: BTreeMap<String, Stream>,
    started: Instant,
    /// No two entries have the same time.
    stored: u64,
}

impl JetStream {
    pub(super) fn new() -> Self {
        Self { streams: BTreeMap::new(), started: Instant::now(), stored: 0 }
    }

    /// Deals with a message, unless it is none of JetStream's business.
    pub(super) fn take(&mut self, request: &Message, out: &mut Vec<Message>, has_interest: Interest<'_>) -> bool {
        let Message { subject, reply, payload, .. } = request;
        let answer = match subject.strip_prefix("$JS.").map(|rest| rest.split('.').collect::<Vec<_>>()).as_deref() {
            Some(&["ACK", stream, name, _, sequence, ..]) => {
                let heard = self.consumer(stream, name).zip(sequence.parse().ok());
                heard.into_iter().for_each(|(consumer, sequence)| consumer.hear(sequence, payload));
                return true;
            }
            Some(&["API", "CONSUMER", "MSG", "NEXT", stream, name]) => {
                let asked = self.consumer(stream, name).zip(reply.clone());
                asked.into_iter().for_each(|(consumer, reply)| consumer.pull(reply, payload));
                self.serve(out, has_interest);
                return true;
            }
            Some(["API", words @ ..]) => {
                self.answer(words, serde_json::from_slice(payload).unwrap_or_default(), out).unwrap_or_else(
                    |(code, err_code, text)| json!({"error": {"code": code, "err_code": err_code, "description": text}}),
                )
            }
            Some(_) => return false,
            None => match self.store(subject, payload) {
                Some(acknowledgement) => acknowledgement,
                None => return false,
            },
        };
        out.extend(reply.clone().map(|reply| message(reply, None, answer.to_string().into())));
        true
    }

    pub(super) fn serve(&mut self, out: &mut Vec<Message>, has_interest: Interest<'_>) -> Option<Instant> {
        let mut next = None;
        for Stream { log, consumers, .. } in self.streams.values_mut() {
            consumers.retain(|_, consumer| !consumer.is_abandoned());
            next = consumers.values_mut().filter_map(|it| it.serve(log, out, has_interest)).chain(next).min();
        }
        next
    }

    pub(super) fn restart(&mut self, loss: Loss) {
        self.streams.retain(|_, _| loss != Loss::Everything);
        for stream in self.streams.values_mut() {
            stream.consumers.retain(|_, consumer| consumer.restart(loss == Loss::Acknowledgements));
            if let Loss::Tail(entries) = loss {
                stream.last = stream.last.saturating_sub(entries);
                stream.log.split_off(&(stream.last + 1));
            }
        }
    }

    pub(super) fn entries(&self) -> Vec<(String, Bytes)> {
        let logs = self.streams.iter().map(|(name, stream)| (name, stream.log.values()));
        logs.flat_map(|(name, log)| log.map(move |entry| (name.clone(), entry.payload.clone()))).collect()
    }

    fn consumer(&mut self, stream: &str, name: &str) -> Option<&mut Consumer> {
        self.streams.get_mut(stream)?.consumers.get_mut(name)
    }

    fn store(&mut self, subject: &str, payload: &Bytes) -> Option<Value> {
        let carries = |stream: &Stream| {
            stream.config["subjects"].as_array().is_some_and(|all| all.iter().any(|it| it == subject))
        };
        let (name, stream) = self.streams.iter_mut().find(|(_, stream)| carries(stream))?;
        (self.stored, stream.last) = (self.stored + 1, stream.last + 1);
        let published = Duration::from_secs(1 << 30) + self.started.elapsed() + Duration::from_nanos(self.stored);
        stream.log.insert(stream.last, Entry { subject: subject.to_owned(), payload: payload.clone(), published });
        Some(json!({"stream": name, "seq": stream.last}))
    }

    fn answer(&mut self, words: &[&str], mut request: Value, out: &mut Vec<Message>) -> Result<Value, Refusal> {
        let (["STREAM", "MSG", _, name] | [_, _, name, ..]) = *words else { panic!("{words:?} is not simulated") };
        if let ["STREAM", "CREATE", _] = words {
            let new = || Stream { config: request.clone(), log: Log::new(), last: 0, consumers: BTreeMap::new() };
            let stream = self.streams.entry(name.to_owned()).or_insert_with(new);
            let in_use = (400, 10058, "stream name already in use with a different configuration");
            return if stream.config == request { Ok(stream.info()) } else { Err(in_use) };
        }
        let stream = self.streams.get_mut(name).ok_or(NO_STREAM)?;
        let sequence = request["seq"].as_u64();
        match *words {
            ["STREAM", "INFO", _] => Ok(stream.info()),
            ["STREAM", "UPDATE", _] => {
                stream.config = request;
                Ok(stream.info())
            }
            ["STREAM", "PURGE", _] => {
                let purged = stream.log.extract_if(..sequence.unwrap_or(u64::MAX), |_, _| true).count();
                Ok(json!({"success": true, "purged": purged}))
            }
            ["STREAM", "MSG", "DELETE", _] => match sequence.and_then(|sequence| stream.log.remove(&sequence)) {
                Some(_) => Ok(json!({"success": true})),
                None => Err((500, 10057, "no message found")),
            },
            ["STREAM", "MSG", "GET", _] => match sequence.and_then(|sequence| stream.log.get(&sequence)) {
                Some(entry) => Ok(json!({"message": {"subject": entry.subject, "seq": sequence}})),
                None => Err((404, 10037, "no message found")),
            },
            ["CONSUMER", "CREATE", _, consumer] => {
                let config = request["config"].take();
                let found = stream.consumers.entry(consumer.to_owned()).and_modify(|it| it.configure(config.clone()));
                Ok(found.or_insert_with(|| Consumer::new(name, consumer, config)).info(&stream.log))
            }
            ["CONSUMER", "INFO", _, consumer] => {
                Ok(stream.consumers.get(consumer).ok_or(NO_CONSUMER)?.info(&stream.log))
            }
            ["CONSUMER", "DELETE", _, consumer] => {
                stream.consumers.remove(consumer).ok_or(NO_CONSUMER)?.delete(out);
                Ok(json!({"success": true}))
            }
            _ => panic!("{words:?} is not simulated"),
        }
    }
}

impl Stream {
    fn info(&self) -> Value {
        let time = |entry: Option<&Entry>| {
            let since_epoch = entry.map(|entry| entry.published).unwrap_or_default();
            humantime::format_rfc3339_nanos(SystemTime::UNIX_EPOCH + since_epoch).to_string()
        };
        let first = self.log.keys().next().copied().unwrap_or(if self.last == 0 { 0 } else { self.last + 1 });
        json!({
            "config": self.config, "created": time(None),
            "state": {
                "messages": self.log.len(), "bytes": self.log.values().map(|entry| entry.payload.len()).sum::<usize>(),
                "first_seq": first, "first_ts": time(self.log.values().next()),
                "last_seq": self.last, "last_ts": time(self.log.values().next_back()),
                "consumer_count": self.consumers.len(),
            },
        })
    }
}
