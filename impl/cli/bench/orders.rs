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
/// How long the last orders get to finish, if their clients have not waited for that.
const FINISH_WITHIN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct Kind {
    /// The participants, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "store,delivery")]
    participants: Vec<Name>,
    /// Take an amount of 1 from counted pools of a billion, in place of units
    #[arg(long)]
    counted: bool,
    /// Sell what this pool has free, in place of stocking a new one; for a pool in a table
    #[arg(long, value_name = "NAME")]
    pool: Option<String>,
    /// Time each order only until its decision is on disk
    #[arg(long, value_parser = ["decided"])]
    until: Option<String>,
    /// Return each order once it is committed, so that the pools stay small
    #[arg(long, conflicts_with = "until")]
    returned: bool,
}

pub(super) struct Orders {
    coordinators: Vec<Url>,
    kind: Kind,
    clients: u64,
    pool: String,
    order: Bytes,
    stocked: u64,
    /// What each participant's pool had before the run.
    before: Vec<Counts>,
    placed: Cell<u64>,
    aborted: Cell<u64>,
    first_reason: OnceCell<Value>,
}

#[derive(Deserialize)]
struct Answer<'a> {
    state: &'a str,
    reason: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Counts {
    free: u64,
    held: u64,
    assigned: u64,
}

impl Orders {
    pub(super) fn new(client: &Client, pool: &str, mut kind: Kind, clients: usize) -> Result<Self, Failure> {
        let Kind { participants, counted, pool: given, .. } = &mut kind;
        let pool = given.as_deref().unwrap_or(pool);
        participants.sort();
        participants.dedup();
        let line = |name| match *counted {
            true => json!({"participant": name, "pool": pool, "amount": 1}),
            false => json!({"participant": name, "pool": pool}),
        };
        let lines: Vec<Value> = participants.iter().map(line).collect();
        // Asked first, so that a misspelt name leaves no stock behind at the others.
        let mut before = Vec::new();
        for participant in participants {
            client.serving(&Request::get(&["stock", participant.as_str()]).with("limit", Some(1)))?;
            let counts = given.as_ref().map(|_| client.send(&Request::get(&["stock", participant.as_str(), pool])));
            before.push(counts.transpose()?.unwrap_or_default());
        }
        Ok(Self {
            coordinators: client.serving(&Request::get(&["orders"]).with("limit", Some(1)))?,
            pool: pool.to_owned(),
            kind,
            before,
            clients: clients as u64,
            order: json!({"lines": lines}).to_string().into(),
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
        if self.kind.pool.is_some() {
            return Ok(wanted);
        }
        let enough = if self.kind.returned { self.clients } else { self.placed.get() + wanted };
        while self.kind.counted && self.stocked < enough {
            self.stocked += COUNTED_AT_ONCE;
            for participant in &self.kind.participants {
                let path = ["stock", participant.as_str(), &self.pool, "adjustments", &self.stocked.to_string()];
                client.send::<IgnoredAny>(&Request::new(Method::PUT, &path).body(json!({"add": COUNTED_AT_ONCE})))?;
            }
        }
        while self.stocked < enough {
            let units = self.stocked..enough.min(self.stocked + UNITS_AT_ONCE);
            self.stocked = units.end;
            let body = json!({"units": units.map(|unit| format!("u{unit:09}")).collect::<Vec<_>>()}).to_string();
            for participant in &self.kind.participants {
                let request = Request::new(Method::POST, &["stock", participant.as_str(), &self.pool]);
                client.send::<IgnoredAny>(&request.body(&body))?;
            }
        }
        Ok(wanted)
    }

    async fn operate(&self, connections: &mut [Connection], _: u64) -> anyhow::Result<Duration> {
        // Ids in sequence would all land on the last page of an index, which real ones do not.
        let path = format!("orders/{}", uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).as_uuid());
        let query = self.kind.until.as_ref().map_or(String::new(), |until| format!("?until={until}"));
        let started = Instant::now();
        let answer = connections[0].call(Method::PUT, &format!("{path}{query}"), self.order.clone()).await?;
        let latency = started.elapsed();
        self.placed.update(|placed| placed + 1);
        let Answer { state, reason } = serde_json::from_slice(&answer)?;
        if state.starts_with("abort") {
            self.aborted.update(|aborted| aborted + 1);
            self.first_reason.get_or_init(|| reason.unwrap_or_default());
        } else if self.kind.returned {
            connections[0].call(Method::POST, &format!("{path}/return"), Bytes::new()).await?;
        }
        Ok(latency)
    }

    fn check(&self, client: &Client, done: u64) -> Result<Vec<String>, Failure> {
        let (aborted, mut mismatches) = (self.aborted.get(), Vec::new());
        if let Some(reason) = self.first_reason.get() {
            mismatches.push(format!("{aborted} of {done} orders were aborted, the first because of {reason}"));
        }
        let committed = if self.kind.returned { 0 } else { done - aborted };
        let started = Instant::now();
        for (participant, before) in self.kind.participants.iter().zip(&self.before) {
            let (left, committed) =
                ((before.free + self.stocked).saturating_sub(committed), before.assigned + committed);
            let Counts { free, held, assigned } = loop {
                let counts: Counts = client.send(&Request::get(&["stock", participant.as_str(), &self.pool]))?;
                if counts.held == 0 || self.kind.until.is_none() || started.elapsed() > FINISH_WITHIN {
                    break counts;
                }
                std::thread::sleep(Duration::from_millis(10));
            };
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
