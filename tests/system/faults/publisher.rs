//! Another program, which publishes events that `orders` follows.
//!
//! Repair mends an owned collection whatever its replica drops. A followed stream has no owner to ask, so here an event
//! that was acknowledged and not stored is gone, and shows.

use std::time::Duration;

use fastrand::Rng;
use inlockstep_protocol::Property;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::judge::Findings;
use super::records::Applied;
use crate::harness::{Api, Broker};

const KEYS: usize = 8;

/// It lasts as long as its stream does. The keys of each `epoch` are new, since a wiped stream takes events with it.
pub struct Publisher {
    epoch: usize,
    stop: oneshot::Sender<()>,
    task: JoinHandle<[u64; KEYS]>,
}

fn key(epoch: usize, index: usize) -> String {
    format!("e{epoch}-{index}")
}

fn event(key: &str, version: u64) -> Value {
    json!({"id": key, "version": version, "price": 7 * version})
}

impl Publisher {
    pub async fn start(client: async_nats::Client, epoch: usize, mut random: Rng) -> Self {
        let broker = Broker::ticketing(client).await;
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let mut counts = [0; KEYS];
            while stopped.try_recv() == Err(oneshot::error::TryRecvError::Empty) {
                let index = random.usize(0..KEYS);
                let mut versions: Vec<u64> = (counts[index]..).take(random.usize(1..=3)).collect();
                counts[index] += versions.len() as u64;
                random.shuffle(&mut versions);
                for version in versions {
                    publish(&broker, &event(&key(epoch, index), version)).await;
                }
                tokio::time::sleep(Duration::from_millis(15)).await;
            }
            counts
        });
        Self { epoch, stop, task }
    }

    /// Stops, and fails unless the replica gets every event that the broker accepted. Returns how many those were.
    pub async fn finish(self, orders: &Api, forgets: bool) -> u64 {
        self.stop.send(()).unwrap();
        let counts = self.task.await.unwrap();
        let keys = || (0..KEYS).filter(|index| counts[*index] > 0).map(|index| (key(self.epoch, index), counts[index]));
        let path = |key: &str| format!("/v1/replicas/orders/legacy/{key}");
        let mut findings = Findings::default();
        findings
            .wait_for(async |open| {
                for (key, count) in keys() {
                    let version = orders.get(&path(&key)).await.json["version"].as_u64();
                    if version < Some(count - 1) {
                        let detail =
                            format!("{count} events of {key} were published, and its follower stays at {version:?}");
                        open.add(Property::Converges, &key, detail);
                    }
                }
            })
            .await;
        for (key, count) in keys() {
            let applied = Applied::read(orders, &path(&key), &key, (!forgets).then_some(0), &mut findings).await;
            for version in (0..count).take_while(|version| Some(*version) <= applied.latest()) {
                applied.must_have(version, Some(&event(&key, version)), &mut findings);
            }
        }
        findings.expect_none();
        counts.iter().sum()
    }
}

/// Repeats until the broker has acknowledged the event.
async fn publish(broker: &Broker, event: &Value) {
    let subject = if event["version"] == 0 { "ticket:created" } else { "ticket:updated" };
    let attempt = async || broker.jetstream.publish(subject, event.to_string().into()).await?.await;
    while !matches!(tokio::time::timeout(Duration::from_secs(1), attempt()).await, Ok(Ok(_))) {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
