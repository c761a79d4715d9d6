//! A new replica that catches up on a full stream, beside logical replication and a consumer that only acknowledges.
//!
//! The owner makes the stream and is then stopped, so that repair has no one to ask, and every event comes through NATS.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use async_nats::jetstream::{self, stream::Stream};
use inlockstep_protocol::wire;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::deployment::{Deployment, REPLICATION, Stores};
use crate::events::{History, Shape};
use crate::logical::Backlog;
use crate::table::{Figure, Line, Unit, count, number};
use crate::{Options, Row, bare_consumer, machine};

/// The replicating service, and so the name of its consumer.
const REPLICA: &str = "orders";
const LOGICAL: &str = "logical replication";
const PUBLISHES_IN_FLIGHT: usize = 1000;
const LOOK_EVERY: Duration = Duration::from_millis(20);
const STALL_LIMIT: Duration = Duration::from_secs(60);

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let [wants_sqlite, wants_postgres, wants_hot, wants_shuffled] =
        [Row::CatchUp, Row::CatchUpPostgres, Row::HotKey, Row::Shuffled].map(|row| options.wants(row));
    let with_baselines = !options.no_baselines;
    let mut cases = Vec::new();
    for (wanted, shape, stores, label) in [
        (
            wants_sqlite || (with_baselines && (wants_hot || wants_shuffled)),
            Shape::Ordinary,
            Stores::Sqlite,
            "catch-up",
        ),
        (wants_postgres, Shape::Ordinary, Stores::Postgres, "catch-up-postgres"),
        (wants_hot, Shape::HotKey, Stores::Sqlite, "hot-key"),
        (wants_shuffled, Shape::Shuffled, Stores::Sqlite, "shuffled"),
    ] {
        if wanted {
            cases.push(Case::publish(options, shape, stores, label).await?);
        }
    }
    let wants_logical = with_baselines && (wants_sqlite || wants_postgres);
    let backlog = if wants_logical { Some(Backlog::write(&cases[0].history).await?) } else { None };
    let (mut bare, mut logical) = (Vec::new(), Vec::new());
    for _ in 0..options.runs {
        if with_baselines && wants_sqlite {
            bare.push(cases[0].consume_barely(options.max_pending).await?);
        }
        if let Some(backlog) = &backlog {
            logical.push(backlog.apply().await?);
        }
        for case in &mut cases {
            case.replicate().await?;
        }
    }

    let rate = |rates: &[f64]| Figure::new(Unit::PerSecond, rates.iter().copied());
    let ordinary = cases.iter().find(|case| case.label == "catch-up").map_or(&[][..], |case| &case.rates);
    let mut lines = Vec::new();
    for Case { shape, stores, history, rates, peaks, .. } in &cases {
        let work = |kind: &str| format!("catching up on {} events, {kind}", count(options.events.into()));
        let keys = format!("{} keys", count(history.key_count() as u64));
        let line = |kind: &str| Line::new(work(kind), rate(rates));
        match (shape, stores) {
            (Shape::Ordinary, Stores::Sqlite) => lines.extend([
                line(&keys).beside(LOGICAL, rate(&logical)),
                Line::new("the same: memory", Figure::new(Unit::Mebibytes, peaks.iter().copied())),
                Line::new("the same", rate(rates)).beside("bare consumer", rate(&bare)),
            ]),
            (Shape::Ordinary, _) => lines.push(line("PostgreSQL store").beside(LOGICAL, rate(&logical))),
            (Shape::HotKey, _) => lines.push(line("one key").beside("many keys", rate(ordinary))),
            (Shape::Shuffled, _) => lines.push(line("shuffled").beside("in order", rate(ordinary))),
        }
    }
    Ok(lines)
}

/// A history in the stream of a deployment, and the rates of the replicas that have caught up on it.
struct Case<'a> {
    shape: Shape,
    stores: Stores,
    label: &'static str,
    history: History,
    events: u32,
    stream: Stream,
    deployment: Deployment<'a>,
    rates: Vec<f64>,
    peaks: Vec<f64>,
}

impl<'a> Case<'a> {
    async fn publish(options: &'a Options, shape: Shape, stores: Stores, label: &'static str) -> anyhow::Result<Self> {
        let mut deployment = Deployment::new(options, REPLICATION, stores)?;
        let jetstream = jetstream::new(async_nats::connect(deployment.nats.url()).await?);
        let (namespace, collection) = ("lockstep".parse()?, "tickets".parse()?);
        deployment.start("tickets").await?;
        let started = Instant::now();
        let stream = loop {
            match jetstream.get_stream(wire::events_stream(&namespace, &collection)).await {
                Err(_) if started.elapsed() < STALL_LIMIT => tokio::time::sleep(LOOK_EVERY).await,
                found => break found.context("the owner made no stream")?,
            }
        };
        deployment.kill_all();

        eprintln!("{label}: publishing");
        let history = History::new(shape, options.events);
        let subject = async_nats::Subject::from(wire::events_subject(&namespace, &collection));
        let mut in_flight = VecDeque::new();
        for payload in history.payloads() {
            in_flight.push_back(jetstream.publish(subject.clone(), payload?.into()).await?);
            if in_flight.len() == PUBLISHES_IN_FLIGHT {
                for answer in in_flight.drain(..PUBLISHES_IN_FLIGHT / 2) {
                    answer.await?;
                }
            }
        }
        for answer in in_flight {
            answer.await?;
        }
        let kept = stream.get_info().await?.state.messages;
        ensure!(kept == u64::from(options.events), "the stream kept only {kept} events");
        Ok(Self {
            shape,
            stores,
            label,
            history,
            events: options.events,
            stream,
            deployment,
            rates: Vec::new(),
            peaks: Vec::new(),
        })
    }

    async fn consume_barely(&self, max_pending: u32) -> anyhow::Result<f64> {
        machine::settle();
        let started = Instant::now();
        bare_consumer::consume(&self.stream, self.events, max_pending).await?;
        let rate = self.rate_once_acknowledged(bare_consumer::NAME, started).await?;
        eprintln!("bare consumer: {}/s", number(rate));
        self.stream.delete_consumer(bare_consumer::NAME).await?;
        Ok(rate)
    }

    /// Times a replica with an empty store, from its launch.
    async fn replicate(&mut self) -> anyhow::Result<()> {
        machine::settle();
        let started = Instant::now();
        self.deployment.start(REPLICA).await?;
        let rate = self.rate_once_acknowledged(REPLICA, started).await?;
        eprintln!("{}: {}/s; {}", self.label, number(rate), self.deployment.costs());
        self.rates.push(rate);
        self.peaks.push(self.deployment.peak_mebibytes()?);

        // After a kill, the replica can show only what it had committed when the clock stopped.
        self.deployment.kill_all();
        self.deployment.start(REPLICA).await?;
        self.verify().await?;
        self.deployment.kill_all();
        self.deployment.wipe(REPLICA).await?;
        self.stream.delete_consumer(REPLICA).await?;
        Ok(())
    }

    /// Waits until the server has an acknowledgement of every event.
    async fn rate_once_acknowledged(&self, consumer: &str, started: Instant) -> anyhow::Result<f64> {
        let (mut left, mut moved) = (u64::from(self.events), Instant::now());
        loop {
            // The consumer may not be there yet.
            if let Ok(info) = self.stream.consumer_info(consumer).await {
                match info.num_pending + info.num_ack_pending as u64 {
                    0 if info.delivered.stream_sequence > 0 => break,
                    fewer if fewer < left => (left, moved) = (fewer, Instant::now()),
                    _ => {}
                }
            }
            ensure!(moved.elapsed() < STALL_LIMIT, "{}: the consumer stalled with {left} events left", self.label);
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(f64::from(self.events) / started.elapsed().as_secs_f64())
    }

    /// Compares every key's version and value with the history's.
    async fn verify(&self) -> anyhow::Result<()> {
        #[derive(Deserialize)]
        struct Page {
            items: Vec<Item>,
            next: Option<String>,
        }
        #[derive(Deserialize)]
        struct Item {
            key: String,
            version: u64,
            value: Box<RawValue>,
        }
        let url = format!("{}/v1/replicas/{REPLICA}/tickets?limit=1000", self.deployment.url(REPLICA));
        let (mut expected, mut after) = (self.history.outcome(), None);
        loop {
            let answer = self.deployment.http.get(&url).query(&[("after", &after)]).send().await?;
            let Page { items, next } = answer.error_for_status()?.json().await?;
            for Item { key, version, value } in items {
                let (wanted, found) = (expected.remove(key.as_str()), (version, value.get().to_owned()));
                ensure!(wanted.as_ref() == Some(&found), "the replica has {found:?} for {key}, not {wanted:?}");
            }
            after = next;
            if after.is_none() {
                ensure!(expected.is_empty(), "the replica lacks {} keys", expected.len());
                return Ok(());
            }
        }
    }
}
