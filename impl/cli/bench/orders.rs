//! Orders that all compete for one pool at each participant.

use std::cell::{Cell, OnceCell};
use std::time::{Duration, Instant};

use hyper::Method;
use hyper::body::Bytes;
use inlockstep_protocol::Name;
use reqwest::Url;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::connection::Connection;
use super::load::Workload;
use crate::operate::client::{Client, Failure, Request};

/// The most that one request may add.
const UNITS_AT_ONCE: u64 = 10_000;
const COUNTED_AT_ONCE: u64 = 1_000_000_000;

pub(super) struct Orders {
    coordinators: Vec<Url>,
    participants: Vec<Name>,
    pool: String,
    order: Bytes,
    is_counted: bool,
    stocked: u64,
    placed: Cell<u64>,
    aborted: Cell<u64>,
    first_reason: OnceCell<Value>,
}

#[derive(Deserialize)]
struct Answer<'a> {
    state: &'a str,
    reason: Option<Value>,
}

#[derive(Deserialize)]
struct Counts {
    free: u64,
    held: u64,
    assigned: u64,
}

impl Orders {
    pub(super) fn new(
        client: &Client,
        pool: &str,
        mut participants: Vec<Name>,
        is_counted: bool,
    ) -> Result<Self, Failure> {
        participants.sort();
        participants.dedup();
        let line = |name| match is_counted {
            true => json!({"participant": name, "pool": pool, "amount": 1}),
            false => json!({"participant": name, "pool": pool}),
        };
        let lines: Vec<Value> = participants.iter().map(line).collect();
        // Asked first, so that a misspelt name leaves no stock behind at the others.
        for participant in &participants {
            client.serving(&Request::get(&["stock", participant.as_str()]).with("limit", Some(1)))?;
        }
        Ok(Self {
            coordinators: client.serving(&Request::get(&["orders"]).with("limit", Some(1)))?,
            participants,
            pool: pool.to_owned(),
            order: json!({"lines": lines}).to_string().into(),
            is_counted,
            stocked: 0,
            placed: Cell::new(0),
            aborted: Cell::new(0),
            first_reason: OnceCell::new(),
        })
    }
}

impl Workload for Orders {
    fn destinations(&self) -> Vec<&[Url]> {
        vec![&self.coordinators]
    }

    fn prepare(&mut self, client: &Client, wanted: u64) -> Result<u64, Failure> {
        let enough = self.placed.get() + wanted;
        while self.is_counted && self.stocked < enough {
            self.stocked += COUNTED_AT_ONCE;
            for participant in &self.participants {
                let path = ["stock", participant.as_str(), &self.pool, "adjustments", &self.stocked.to_string()];
                client.send::<IgnoredAny>(&Request::new(Method::PUT, &path).body(json!({"add": COUNTED_AT_ONCE})))?;
            }
        }
        while self.stocked < enough {
            let units = self.stocked..enough.min(self.stocked + UNITS_AT_ONCE);
            self.stocked = units.end;
            let body = json!({"units": units.map(|unit| format!("u{unit:09}")).collect::<Vec<_>>()}).to_string();
            for participant in &self.participants {
                let request = Request::new(Method::POST, &["stock", participant.as_str(), &self.pool]);
                client.send::<IgnoredAny>(&request.body(&body))?;
            }
        }
        Ok(wanted)
    }

    async fn operate(&self, connections: &mut [Connection], _: u64) -> anyhow::Result<Duration> {
        // Ids in sequence would all land on the last page of an index, which real ones do not.
        let path = format!("orders/{}", uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).as_uuid());
        let started = Instant::now();
        let answer = connections[0].call(Method::PUT, &path, self.order.clone()).await?;
        let latency = started.elapsed();
        self.placed.update(|placed| placed + 1);
        let Answer { state, reason } = serde_json::from_slice(&answer)?;
        if state != "committed" {
            self.aborted.update(|aborted| aborted + 1);
            self.first_reason.get_or_init(|| reason.unwrap_or_default());
        }
        Ok(latency)
    }

    fn check(&self, client: &Client, done: u64) -> Result<Vec<String>, Failure> {
        let (aborted, mut mismatches) = (self.aborted.get(), Vec::new());
        if let Some(reason) = self.first_reason.get() {
            mismatches.push(format!("{aborted} of {done} orders were aborted, the first because of {reason}"));
        }
        let (committed, left) = (done - aborted, self.stocked - (done - aborted));
        for participant in &self.participants {
            let Counts { free, held, assigned } =
                client.send(&Request::get(&["stock", participant.as_str(), &self.pool]))?;
            if (free, held, assigned) != (left, 0, committed) {
                mismatches.push(format!(
                    "{participant} has {free} free, {held} held and {assigned} assigned, \
                     and should have {left}, 0 and {committed}"
                ));
            }
        }
        Ok(mismatches)
    }
}
