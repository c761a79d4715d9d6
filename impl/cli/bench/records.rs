//! Writes that go round a set of keys. Each has a value of its own, and so adds exactly one version.

use std::time::{Duration, Instant};

use hyper::Method;
use hyper::body::Bytes;
use inlockstep_protocol::Name;
use reqwest::Url;
use serde::Deserialize;

use super::connection::Connection;
use super::load::Workload;
use crate::operate::client::{Client, Failure, Request};

/// Seconds that a replica gets to show a write.
const REPLICA_WAIT: u32 = 50;
const MISMATCHES_SHOWN: usize = 5;

#[derive(clap::Args)]
pub(super) struct Keys {
    /// The collection to write to
    #[arg(long, value_name = "NAME", default_value = "tickets")]
    collection: Name,
    /// How many keys the writes go round
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    keys: u64,
}

/// Which part of a write's way counts as its latency.
#[derive(Clone, Copy)]
pub(super) enum Timed {
    Write,
    Visibility { pause: Duration },
}

pub(super) struct Records {
    owners: Vec<Url>,
    replica: Option<(Name, Vec<Url>)>,
    collection: Name,
    prefix: String,
    keys: u64,
    timed: Timed,
}

#[derive(Deserialize)]
struct Written {
    version: u64,
}

#[derive(Deserialize, PartialEq)]
struct Record {
    version: u64,
    value: serde_json::Value,
}

impl Records {
    pub(super) fn new(
        client: &Client,
        prefix: &str,
        Keys { collection, keys }: Keys,
        replica: Option<Name>,
        timed: Timed,
    ) -> Result<Self, Failure> {
        let serving = |list: &[&str]| client.serving(&Request::get(list).with("limit", Some(1)));
        let owners = serving(&["records", collection.as_str()])?;
        let replica = replica
            .map(|service| serving(&["replicas", service.as_str(), collection.as_str()]).map(|urls| (service, urls)))
            .transpose()?;
        Ok(Self { owners, replica, collection, prefix: prefix.to_owned(), keys, timed })
    }

    fn key(&self, write: u64) -> String {
        format!("{}-{}", self.prefix, write % self.keys)
    }

    /// The replica on which each write is awaited.
    fn watched(&self) -> Option<&(Name, Vec<Url>)> {
        self.replica.as_ref().filter(|_| matches!(self.timed, Timed::Visibility { .. }))
    }

    fn check_key(&self, client: &Client, key: &str, writes: u64) -> Result<Option<String>, Failure> {
        let owned: Record = client.send(&Request::get(&["records", self.collection.as_str(), key]))?;
        if owned.version != writes {
            return Ok(Some(format!("{key} is at version {}, and should be at {writes}", owned.version)));
        }
        let Some((service, _)) = &self.replica else { return Ok(None) };
        let request = Request::get(&["replicas", service.as_str(), self.collection.as_str(), key]);
        let copy: Record = client.send(&request.with("min_version", Some(writes)).with("wait", Some(REPLICA_WAIT)))?;
        Ok((copy != owned).then(|| {
            format!(
                "{service} has {} at version {} of {key}, and its owner {} at {writes}",
                copy.value, copy.version, owned.value
            )
        }))
    }
}

impl Workload for Records {
    fn destinations(&self) -> Vec<&[Url]> {
        [&self.owners].into_iter().chain(self.watched().map(|(_, urls)| urls)).map(Vec::as_slice).collect()
    }

    fn prepare(&mut self, _: &Client, _: u64) -> Result<u64, Failure> {
        Ok(u64::MAX)
    }

    fn pause(&self) -> Duration {
        match self.timed {
            Timed::Write => Duration::ZERO,
            Timed::Visibility { pause } => pause,
        }
    }

    async fn operate(&self, connections: &mut [Connection], number: u64) -> anyhow::Result<Duration> {
        let (collection, key) = (&self.collection, self.key(number));
        let path = format!("records/{collection}/{key}");
        let value = format!(r#"{{"title":"Written by lockstep bench","price":{number}}}"#);
        let started = Instant::now();
        let answer = connections[0].call(Method::PUT, &path, value.into()).await?;
        let answered = Instant::now();
        let Some((service, _)) = self.watched() else { return Ok(answered - started) };

        let Written { version } = serde_json::from_slice(&answer)?;
        let path = format!("replicas/{service}/{collection}/{key}?min_version={version}&wait={REPLICA_WAIT}");
        let answer = connections[1].call(Method::GET, &path, Bytes::new()).await?;
        let latency = answered.elapsed();
        let shown = serde_json::from_slice::<Written>(&answer)?.version;
        anyhow::ensure!(shown >= version, "{service} showed version {shown} of {key} when asked for {version}");
        Ok(latency)
    }

    fn check(&self, client: &Client, done: u64) -> Result<Vec<String>, Failure> {
        (0..self.keys.min(done))
            .filter_map(|first| {
                self.check_key(client, &self.key(first), (done - first).div_ceil(self.keys)).transpose()
            })
            .take(MISMATCHES_SHOWN)
            .collect()
    }
}
