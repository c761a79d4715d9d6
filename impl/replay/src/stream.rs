//! Takes a real stream and its consumer through the model's broker actions.
//!
//! Replay stands where the network would. It fetches each delivery and keeps it, to hand to an instance as often as the
//! trace says, and it carries an instance's acknowledgement to the server only when the trace has it arrive.

use std::collections::BTreeMap;

use inlockstep_model::moves::{Packet, StreamEntry};
use inlockstep_protocol::replication::repair::{Ask, Survey};
use inlockstep_protocol::replication::{Event, Head};
use inlockstep_protocol::{DatabaseId, Key};
use inlockstep_runtime::harness::{Broker, Failure, Fetched, Harness, Input};

use crate::servers::{orders, tickets};

pub(crate) struct Stream {
    pub(crate) broker: Broker,
    last_sequence: u64,
    /// What the stream should hold, by sequence number.
    entries: BTreeMap<u64, Entry>,
    /// The latest delivery of each entry. Its position here is its tag.
    deliveries: Vec<(StreamEntry, Fetched)>,
    questions: BTreeMap<Key, Survey>,
    is_subscribed: bool,
    /// Whether a trace has had the stream lose an entry, after which the server's counts are not to be trusted.
    has_lost: bool,
    /// Whether the owner runs on a backup that has yet to be mended, so that its replica may truly differ.
    pub(crate) has_gone_back: bool,
}

struct Entry {
    event: Event,
    copy: u8,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Waiting,
    Pending,
    Acknowledged,
}

impl Stream {
    pub(crate) fn new(harness: &Harness) -> Result<Self, Failure> {
        Ok(Self {
            broker: Broker::new(harness, &tickets(), &orders())?,
            last_sequence: 0,
            entries: BTreeMap::new(),
            deliveries: Vec::new(),
            questions: BTreeMap::new(),
            is_subscribed: false,
            has_lost: false,
            has_gone_back: false,
        })
    }

    pub(crate) fn clear(&mut self, harness: &Harness) -> Result<(), Failure> {
        self.last_sequence = self.broker.clear(harness)?;
        self.entries.clear();
        self.deliveries.clear();
        (self.is_subscribed, self.has_lost, self.has_gone_back) = (false, false, false);
        Ok(())
    }

    pub(crate) fn subscribe(&mut self, harness: &Harness) -> Result<(), Failure> {
        self.is_subscribed = true;
        self.broker.subscribe(harness)
    }

    /// An event that `is_unsent` is in the real outbox. Any other is another database's, or a relay had read it before its erasure.
    pub(crate) fn publish(
        &mut self,
        harness: &Harness,
        event: &Event,
        is_unsent: bool,
        marked: bool,
    ) -> Result<(), Failure> {
        if is_unsent && event.database.as_ref() == Some(self.broker.database()) {
            self.broker.publish(harness, &event.key, event.record.version, marked)?;
        } else {
            self.broker.inject(harness, event)?;
        }
        let copy = self.entries.values().filter(|entry| entry.event == *event).count() as u8;
        self.last_sequence += 1;
        self.entries.insert(self.last_sequence, Entry { event: event.clone(), copy, progress: Progress::Waiting });
        Ok(())
    }

    /// The stream is purged for this database: by its recovery, or `on_word` of the replica.
    pub(crate) fn purge(&mut self, harness: &Harness, database: &DatabaseId, on_word: bool) -> Result<(), Failure> {
        self.entries.clear();
        if on_word { self.broker.take_over(harness, database) } else { self.broker.reset(harness, database) }
    }

    /// Returns what the real consumer delivers, which should be `wanted`.
    pub(crate) fn deliver(&mut self, harness: &Harness, wanted: &StreamEntry, again: bool) -> Result<Packet, Failure> {
        if again {
            self.broker.time_out(harness, &self.deliveries[self.tag(wanted)?].1)?;
        }
        let fetched = self.broker.fetch(harness)?.ok_or("the pull timed out, and the consumer delivered nothing")?;
        let entry = self
            .entries
            .get_mut(&fetched.sequence)
            .ok_or("the consumer delivers an entry that is not in the stream")?;
        entry.progress = Progress::Pending;
        let event = serde_json::from_slice(&fetched.payload)?;
        let delivered = StreamEntry { event, copy: entry.copy, is_poison: wanted.is_poison };
        match self.tag(&delivered) {
            Ok(tag) => self.deliveries[tag].1 = fetched,
            Err(_) => self.deliveries.push((delivered.clone(), fetched)),
        }
        Ok(Packet::Delivery(delivered))
    }

    /// The bytes that the consumer delivered, or with poison those bytes without their value.
    pub(crate) fn input(&self, entry: &StreamEntry) -> Result<Input, Failure> {
        let tag = self.tag(entry)?;
        let mut payload = self.deliveries[tag].1.payload.clone();
        if entry.is_poison {
            let mut members: serde_json::Map<_, _> = serde_json::from_slice(&payload)?;
            members.retain(|name, _| name != "value" && name != "deleted");
            payload = serde_json::to_vec(&members)?.into();
        }
        Ok(Input::Entry(payload, tag))
    }

    pub(crate) fn tagged(&self, tag: usize) -> StreamEntry {
        self.deliveries[tag].0.clone()
    }

    fn tag(&self, entry: &StreamEntry) -> Result<usize, Failure> {
        Ok(self
            .deliveries
            .iter()
            .position(|(known, _)| known == entry)
            .ok_or("the consumer has not delivered that entry")?)
    }

    pub(crate) fn acknowledge(&mut self, harness: &Harness, entry: &StreamEntry) -> Result<(), Failure> {
        let delivery = &self.deliveries[self.tag(entry)?].1;
        match self.entries.get_mut(&delivery.sequence) {
            Some(entry) if entry.progress != Progress::Waiting => {
                entry.progress = Progress::Acknowledged;
                self.broker.acknowledge(harness, delivery)
            }
            // It was meant for an entry or a consumer that is gone.
            _ => Ok(()),
        }
    }

    pub(crate) fn forget_acknowledgements(&mut self, harness: &Harness) -> Result<(), Failure> {
        self.entries.values_mut().for_each(|entry| entry.progress = Progress::Waiting);
        self.broker.unsubscribe(harness)?;
        if self.is_subscribed { self.broker.subscribe(harness) } else { Ok(()) }
    }

    /// A lost tail takes its pending deliveries with it, which deleting entries alone would not.
    pub(crate) fn lose_tail(&mut self, harness: &Harness, length: usize) -> Result<(), Failure> {
        self.has_lost = true;
        for (sequence, _) in std::iter::from_fn(|| self.entries.pop_last()).take(length) {
            if let Some((_, delivery)) = self.deliveries.iter().find(|(_, delivery)| delivery.sequence == sequence) {
                self.broker.acknowledge(harness, delivery)?;
            }
            self.broker.lose(harness, sequence)?;
        }
        Ok(())
    }

    /// What the replica asks about a key, if anything.
    pub(crate) fn ask(&mut self, harness: &Harness, key: &Key) -> Result<Option<Packet>, Failure> {
        let Some(survey) = self.broker.question(harness, key)? else { return Ok(None) };
        let ask = Ask {
            key: key.clone(),
            have: survey
                .asks
                .iter()
                .find(|ask| ask.key == *key)
                .and_then(|ask| Some(Head { erased: None, ..ask.have? })),
        };
        let packet = (!survey.blocked.contains(key)).then_some(Packet::Ask(ask));
        self.questions.insert(key.clone(), survey);
        Ok(packet)
    }

    /// The owner's answer about a key. The rest of that key's bucket has questions of its own in the model.
    pub(crate) fn answer(&self, harness: &Harness, key: &Key) -> Result<Vec<Packet>, Failure> {
        let answer = self.broker.answer(harness, self.questions.get(key).ok_or("the replica has not asked")?)?;
        if let Some((key, how)) = answer.diverged.first().filter(|_| !self.has_gone_back) {
            return Err(format!("the owner says that the replica of {key} has diverged: {how}").into());
        }
        Ok(answer.events.into_iter().filter(|event| event.key == *key).map(Packet::Repair).collect())
    }

    /// The real consumer must owe exactly what the model's does.
    pub(crate) fn check_backlog(&self, harness: &Harness) -> Result<(), Failure> {
        if !self.is_subscribed || self.has_lost {
            return Ok(());
        }
        let count = |progress| self.entries.values().filter(|entry| entry.progress == progress).count() as u64;
        let (model, real) = ((count(Progress::Waiting), count(Progress::Pending)), self.broker.backlog(harness)?);
        if model != real {
            return Err(format!(
                "undelivered and unacknowledged entries are {model:?} in the model, and {real:?} in NATS"
            )
            .into());
        }
        Ok(())
    }
}
