//! The stream of an owned collection. Its owner creates it, and creates it again if NATS loses it.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info, RetentionPolicy, StorageType};
use inlockstep_protocol::{DatabaseId, Name, wire};
use serde_json::json;

use crate::config::Nats;
use crate::failure_log::FailureLog;
use crate::transport::nats::{Bus, DESCRIPTION, RawInfo, SetupError, overlay};

const CHECK_EVERY: Duration = Duration::from_secs(1);
const OUR_SETTINGS: &[&str] = &["description", "subjects", "max_bytes", "num_replicas", "discard"];

pub(crate) struct Stream {
    bus: Bus,
    wanted: Config,
    /// Settings are sent once. Two instances that disagree during an upgrade would otherwise change them back and forth.
    is_configured: bool,
}

impl Stream {
    pub(crate) fn new(bus: &Bus, collection: &Name, database: &DatabaseId, nats: &Nats) -> Self {
        let wanted = Config {
            name: wire::events_stream(&bus.namespace, collection),
            subjects: vec![wire::events_subject(&bus.namespace, collection)],
            description: Some(format!("{DESCRIPTION}{database}")),
            storage: StorageType::File,
            retention: RetentionPolicy::Limits,
            // Repair covers what the limit drops.
            max_bytes: nats.stream_max_bytes,
            discard: DiscardPolicy::Old,
            num_replicas: nats.replicas,
            ..Config::default()
        };
        Self { bus: bus.clone(), wanted, is_configured: false }
    }

    pub(crate) async fn ensure(&mut self) -> Result<(), SetupError> {
        let name = &self.wanted.name;
        let (verb, config) = match self.bus.api::<Info>(format!("STREAM.INFO.{name}"), &json!({})).await? {
            Ok(info) if self.is_configured || self.differences(&info.config).is_empty() => {
                self.is_configured = true;
                return Ok(());
            }
            // A lone 2.9 server takes this update, reports it back, and keeps one copy.
            Ok(Info { cluster, .. })
                if self.wanted.num_replicas > 1 && cluster.as_ref().is_none_or(|cluster| cluster.name.is_none()) =>
            {
                let replicas = self.wanted.num_replicas;
                return Err(SetupError::Refused(format!("nats.replicas = {replicas} needs a NATS cluster")));
            }
            // Settings that an operator has made, such as placement, stay.
            Ok(Info { config, .. }) => {
                self.purge_foreign_events(&config).await?;
                let raw = self.bus.api::<RawInfo>(format!("STREAM.INFO.{name}"), &json!({})).await?;
                let raw = raw.map_err(|error| SetupError::of(format_args!("stream {name}"), &error))?;
                ("UPDATE", overlay(raw.config, &self.wanted, OUR_SETTINGS))
            }
            Err(error) if error.error_code() == ErrorCode::STREAM_NOT_FOUND => ("CREATE", json!(self.wanted)),
            Err(error) => return Err(SetupError::of(format_args!("stream {name}"), &error)),
        };
        let info = self.bus.api::<Info>(format!("STREAM.{verb}.{name}"), &config).await?.map_err(|error| {
            let settings = format!(
                "nats.replicas = {} and nats.stream_max_bytes = {}",
                self.wanted.num_replicas, self.wanted.max_bytes
            );
            SetupError::of(format_args!("NATS refuses stream {name} with {settings}"), &error)
        })?;
        match self.differences(&info.config).join(", ") {
            ignored if !ignored.is_empty() => {
                Err(SetupError::Refused(format!("NATS keeps another {ignored} for stream {name}")))
            }
            _ => {
                tracing::info!(stream = name, "{}d the stream", verb.to_lowercase());
                self.is_configured = true;
                Ok(())
            }
        }
    }

    /// A new replica would take the events of an earlier database for this one's, and be ahead of its owner.
    async fn purge_foreign_events(&self, actual: &Config) -> Result<(), SetupError> {
        let names_a_database = actual.description.as_ref().is_some_and(|text| text.starts_with(DESCRIPTION));
        if names_a_database && actual.description != self.wanted.description {
            let name = &actual.name;
            tracing::warn!(stream = name, "the stream has the events of another database, and is purged");
            let purged = self.bus.api::<serde_json::Value>(format!("STREAM.PURGE.{name}"), &json!({})).await?;
            purged.map_err(|error| SetupError::of(format_args!("stream {name}"), &error))?;
        }
        Ok(())
    }

    fn differences(&self, actual: &Config) -> Vec<&'static str> {
        let settings = [
            ("nats.replicas", actual.num_replicas == self.wanted.num_replicas),
            ("nats.stream_max_bytes", actual.max_bytes == self.wanted.max_bytes),
            ("subjects", actual.subjects == self.wanted.subjects),
            ("description", actual.description == self.wanted.description),
            ("discard", actual.discard == self.wanted.discard),
        ];
        settings.into_iter().filter(|(_, same)| !same).map(|(setting, _)| setting).collect()
    }

    pub(crate) async fn keep(mut self, mut failures: FailureLog) {
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            self.bus.connected().await;
            failures.note("keep the stream", self.ensure().await);
        }
    }
}
