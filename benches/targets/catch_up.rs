//! A new replica that catches up on a full stream, beside a consumer that only acknowledges.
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
use crate::table::{Figure, Line, Target, Unit, count, number};
use crate::{Options, Row, bare_consumer, machine};

/// The replicating service, and so the name of its consumer.
const REPLICA: &str = "orders";
const PUBLISHES_IN_FLIGHT: usize = 1000;
const LOOK_EVERY: Duration = Duration::from_millis(20);
const STALL_LIMIT: Duration = Duration::from_secs(60);

pub(crate) async fn measure(options: &Options) -> anyhow::Result<Vec<Line>> {
    let [wants_ordinary, wants_hot, wants_shuffled] =
        [Row::CatchUp, Row::HotKey, Row::Shuffled].map(|row| options.wants(row));
    let with_baselines = !options.no_baselines;
    let mut cases = Vec::new();
    for (wanted, shape, label) in [
        (wants_ordinary || (with_baselines && (wants_hot || wants_shuffled)), Shape::Ordinary, "catch-up"),
        (wants_hot, Shape::HotKey, "hot-key"),
        (wants_shuffled, Shape::Shuffled, "shuffled"),
    ] {
        if wanted {
            cases.push(Case::publish(options, shape, label).await?);
        }
    }
    let mut bare = Vec::new();
    for _ in 0..options.runs {
        if with_baselines && wants_ordinary {
            bare.push(cases[0].consume_barely(options.max_pending).await?);
        }
        for case in &mut cases {
            case.replicate().await?;
        }
    }

    let rate = |rates: &[f64]| Figure::new(Unit::PerSecond, rates.iter().copied());
    let ordinary = cases.iter().find(|case| case.shape == Shape::Ordinary).map_or(&[][..], |case| &case.rates);
    let lines = cases.iter().filter(|case| wants_ordinary || case.shape != Shape::Ordinary).map(|case| {
        let keys = count(case.history.key_count() as u64);
        let (kind, name, baseline) = match case.shape {
            Shape::Ordinary => (format!("{keys} keys"), "bare consumer", &bare[..]),
            Shape::HotKey => ("one key".to_owned(), "many keys", ordinary),
            Shape::Shuffled => (format!("{keys} keys, shuffled"), "in order", ordinary),
        };
        let work = format!("catching up on {} events, {kind}", count(options.events.into()));
        Line::new(work, rate(&case.rates), Target::AtLeast(0.5, name, rate(baseline)))
    });
    Ok(lines.collect())
}

/// A history in the stream of a deployment, and the rates of the replicas that have caught up on it.
struct Case<'a> {
    shape: Shape,
    label: &'static str,
    history: History,
    events: u32,
    stream: Stream,
    deployment: Deployment<'a>,
    rates: Vec<f64>,
}

impl<'a> Case<'a> {
    async fn publish(options: &'a Options, shape: Shape, label: &'static str) -> anyhow::Result<Self> {
        let mut deployment = Deployment::new(options, REPLICATION, Stores::Sqlite)?;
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
        Ok(Self { shape, label, history, events: options.events, stream, deployment, rates: Vec::new() })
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

        // After a kill, the replica can show only what it had committed when the clock stopped.
        self.deployment.kill_all();
        self.deployment.start(REPLICA).await?;
        self.verify().await?;
        self.deployment.kill_all();
        self.deployment.wipe(REPLICA)?;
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
