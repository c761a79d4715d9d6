//! The replication properties, judged on a history.

use std::collections::BTreeMap;

use inlockstep_protocol::replication::properties::{faithful, in_order_once, never_leads};
use inlockstep_protocol::replication::{Content, Head, Version};
use inlockstep_protocol::{Key, Property};
use itertools::Itertools;
use serde_json::Value;

use super::history::{Fate, History, Write};
use super::judge::Findings;
use super::traffic::{Endpoints, KEYS, key};
use crate::harness::{Api, replica, ticket};

fn content(value: Option<&Value>) -> Content {
    value.map(|value| value.to_string().parse().unwrap()).into()
}

/// What a replica has applied to one key.
pub struct Applied {
    key: Key,
    values: BTreeMap<u64, Option<Value>>,
    /// Whether it may lack old versions.
    forgets: bool,
}

impl Applied {
    /// Reads the history at `path`, which must count up from `first`. Without that, it may start anywhere, and jump.
    pub async fn read(api: &Api, path: &str, key: &str, first: Option<u64>, findings: &mut Findings) -> Self {
        let mut applied = Self { key: key.parse().unwrap(), values: BTreeMap::new(), forgets: first.is_none() };
        let steps = match api.try_list(&format!("{path}/history?limit=1000")).await {
            Err(answer) if answer.contains(": 404 ") => Vec::new(),
            steps => steps.unwrap(),
        };
        let mut before = None;
        for mut step in steps {
            let version = Version(step["version"].as_u64().unwrap());
            let before = before.replace(version);
            if !(applied.forgets && step["jumped"] == true && before < Some(version)) {
                findings.check(in_order_once(&applied.key, first.map_or(version, Version), before, version));
            }
            applied.values.insert(version.0, (step["deleted"] != true).then(|| step["value"].take()));
        }
        applied
    }

    pub fn latest(&self) -> Option<u64> {
        self.values.keys().next_back().copied()
    }

    /// A client was told that this version has this value.
    pub fn must_have(&self, version: u64, value: Option<&Value>, findings: &mut Findings) {
        let key = &self.key;
        match self.values.get(&version) {
            Some(applied) => {
                let head = Head::of(Version(version), &content(applied.as_ref()));
                findings.check(faithful(key, head, Some(content(value).fingerprint())));
            }
            None if self.forgets && Some(version) < self.latest() => {}
            None => findings.add(
                Property::Converges,
                key.as_str(),
                format!("version {version} of {key} was acknowledged, and the replica never gets it"),
            ),
        }
    }
}

/// Each key's version and value, from a list of records.
async fn listed(api: &Api, path: &str) -> BTreeMap<String, (u64, Value)> {
    let entry = |mut record: Value| {
        (record["key"].as_str().unwrap().to_owned(), (record["version"].as_u64().unwrap(), record["value"].take()))
    };
    api.list(path).await.into_iter().map(entry).collect()
}

pub async fn judge(history: &History, endpoints: &Endpoints, findings: &mut Findings) {
    let (tickets, orders) = (&endpoints["tickets"][0], &endpoints["orders"][0]);
    let first = (!history.forgets).then_some(1);
    let mut acknowledged = BTreeMap::<&str, u64>::new();
    for write in &history.writes {
        if let Fate::Acknowledged(version) = write.fate {
            acknowledged.entry(&write.key).and_modify(|most| *most = version.max(*most)).or_insert(version);
        }
    }
    findings
        .wait_for(async |open| {
            let replicated = listed(orders, "/v1/replicas/orders/tickets").await;
            let owned = listed(tickets, "/v1/records/tickets").await;
            for key in (0..KEYS).map(key) {
                let (replicated, owned) = (replicated.get(&key), owned.get(&key));
                if replicated != owned {
                    open.add(Property::Converges, &key, format!("{key} is {owned:?}, and its replica {replicated:?}"));
                } else if let (None, Some(&version)) = (owned, acknowledged.get(key.as_str())) {
                    // The lists cannot tell one delete from another.
                    if Applied::read(orders, &replica(&key), &key, first, open).await.latest() < Some(version) {
                        open.add(Property::Converges, &key, format!("the replica lacks version {version} of {key}"));
                    }
                }
            }
        })
        .await;
    let marks: BTreeMap<&str, u64> =
        history.erasures.iter().map(|(key, mark)| (key.as_str(), *mark)).sorted().collect();
    findings
        .wait_for(async |open| {
            for key in marks.keys() {
                let erasure = tickets.get(&format!("{}/erasure", ticket(key))).await;
                if erasure.json["complete"] != true {
                    open.add(Property::Converges, key, format!("the erasure of {key} stays at {}", erasure.text));
                }
            }
        })
        .await;

    let owned = listed(tickets, "/v1/records/tickets").await;
    for key in (0..KEYS).map(key) {
        let applied = Applied::read(orders, &replica(&key), &key, first, findings).await;
        if let Some((version, _)) = owned.get(&key) {
            findings.check(never_leads(&applied.key, applied.latest().map(Version), Some(Version(*version))));
        }
        if let (Some(oldest), Some(mark)) = (applied.values.keys().next(), marks.get(key.as_str())) {
            assert!(oldest >= mark, "{key} is erased through version {mark}, and the replica has version {oldest}");
        }
        // What the replica has pruned by now is compared with the writes alone.
        let writes = history.writes.iter().filter(|write| write.key == key);
        let written: BTreeMap<u64, &Write> = writes.filter_map(|write| Some((write.fate.version()?, write))).collect();
        for read in history.reads.iter().filter(|read| read.key == key) {
            applied.must_have(read.version, Some(&read.value), findings);
            if let Some(write) = written.get(&read.version) {
                let head = Head::of(Version(read.version), &content(Some(&read.value)));
                findings.check(faithful(&applied.key, head, Some(content(write.value.as_ref()).fingerprint())));
            }
        }
        judge_writes(history, &applied, findings);
    }
}

fn judge_writes(history: &History, applied: &Applied, findings: &mut Findings) {
    let key = applied.key.as_str();
    // Each write that was not refused accounts for one version at most.
    let mut unspent = BTreeMap::<Content, usize>::new();
    for write in history.writes.iter().filter(|write| write.key == key && write.fate != Fate::Refused) {
        *unspent.entry(content(write.value.as_ref())).or_default() += 1;
        let Fate::Acknowledged(version) = write.fate else { continue };
        applied.must_have(version, write.value.as_ref(), findings);
        if version <= write.known || write.condition.is_some_and(|condition| version != condition + 1) {
            let (known, condition) = (write.known, write.condition);
            let detail = format!("a write to {key} after version {known}, if at {condition:?}, got version {version}");
            findings.add(Property::InOrderOnce, key, detail);
        }
    }
    for (version, value) in &applied.values {
        match unspent.get_mut(&content(value.as_ref())) {
            Some(count @ 1..) => *count -= 1,
            Some(0) | None => findings.add(
                Property::Faithful,
                key,
                format!("version {version} of {key} is {value:?}, which was refused, never written or applied before"),
            ),
        }
    }
}
