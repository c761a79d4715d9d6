//! The histories that a replica catches up on. Each is the same in every run.

use std::collections::HashMap;

use inlockstep_protocol::replication::{Content, Event, Record, Version};

const VERSIONS_OF_A_KEY: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// Many keys, interleaved at random, each with its versions in order.
    Ordinary,
    /// Every version belongs to one key.
    HotKey,
    /// The ordinary events in a random order, so that most come before their predecessor.
    Shuffled,
}

pub(crate) struct History {
    keys: Vec<String>,
    /// For each key, its last version.
    last: Vec<u64>,
    /// Each event's key, as an index, and its version, in the stream's order.
    order: Vec<(usize, u64)>,
}

impl History {
    pub(crate) fn new(shape: Shape, events: u32) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let keys = if shape == Shape::HotKey { 1 } else { (events / VERSIONS_OF_A_KEY) as usize };
        let mut order: Vec<(usize, u64)> = (0..events as usize).map(|event| (event % keys, 0)).collect();
        random.shuffle(&mut order);
        let mut last = vec![0; keys];
        for (key, version) in &mut order {
            last[*key] += 1;
            *version = last[*key];
        }
        let uuid = |_| uuid::Builder::from_random_bytes(random.u128(..).to_le_bytes()).as_uuid().to_string();
        let keys = (0..keys).map(uuid).collect();
        if shape == Shape::Shuffled {
            random.shuffle(&mut order);
        }
        Self { keys, last, order }
    }

    pub(crate) fn key_count(&self) -> usize {
        self.keys.len()
    }

    /// Each event's key, version and value, in the stream's order.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (&str, u64, String)> {
        self.order.iter().map(|&(key, version)| (self.keys[key].as_str(), version, value(key, version)))
    }

    /// The messages, as an owner's relay encodes them.
    pub(crate) fn payloads(&self) -> impl Iterator<Item = anyhow::Result<Vec<u8>>> {
        self.changes().map(|(key, version, value)| {
            let record = Record { version: Version(version), content: Content::Value(value.parse()?) };
            Ok(serde_json::to_vec(&Event::of(key.parse()?, record))?)
        })
    }

    /// Each key's version and value, once every event is applied.
    pub(crate) fn outcome(&self) -> HashMap<&str, (u64, String)> {
        let keys = self.keys.iter().zip(&self.last).enumerate();
        keys.map(|(index, (key, &version))| (key.as_str(), (version, value(index, version)))).collect()
    }
}

/// About 90 bytes, with its members in the sorted order that a replica gives back.
fn value(key: usize, version: u64) -> String {
    let (price, seat) = (1000 + version, key % 50_000);
    format!(r#"{{"currency":"EUR","price":{price},"seat":{seat},"status":"on-sale","title":"Concert {key}"}}"#)
}
