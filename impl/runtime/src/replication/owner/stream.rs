//! The stream of an owned collection. Its owner creates it, and creates it again if NATS loses it.
//!
//! A stream that was made for another database is left as it is, until a replica or an operator says otherwise.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::stream::{Config, DiscardPolicy, Info, RetentionPolicy, StorageType};
use inlockstep_protocol::marks::Mark;
use inlockstep_protocol::replication::Event;
use inlockstep_protocol::replication::relay::takes_over;
use inlockstep_protocol::{DatabaseId, Name, wire};
use serde_json::json;
use tokio::sync::Mutex;

use crate::config::Nats;
use crate::failure_log::FailureLog;
use crate::transport::nats::{Bus, DESCRIPTION, RawInfo, Reader, SetupError, overlay};

const CHECK_EVERY: Duration = Duration::from_secs(1);
const OUR_SETTINGS: &[&str] = &["description", "subjects", "max_bytes", "num_replicas", "discard"];

pub(crate) struct Stream {
    bus: Bus,
    wanted: Config,
    /// Settings are sent once. Two instances that disagree during an upgrade would otherwise change them back and forth.
    is_configured: bool,
    database: DatabaseId,
    /// The other database that the stream named when it was last looked at.
    keeper: Option<DatabaseId>,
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
        Self { bus: bus.clone(), wanted, is_configured: false, database: database.clone(), keeper: None }
    }

    pub(crate) async fn ensure(&mut self) -> Result<(), SetupError> {
        self.set_up(false).await
    }

    /// The mark of the stream's last event, if that is this database's.
    pub(crate) async fn last_mark(&self) -> Result<Option<Mark>, async_nats::Error> {
        let state = self.bus.stream_state(&self.wanted.name).await?;
        if state.messages == 0 {
            return Ok(None);
        }
        let mut reader = Reader::open(&self.bus, &self.wanted.name, state.last_sequence, "").await?;
        let entries = reader.next().await;
        reader.close().await;
        let event = entries?.last().and_then(|(_, entry)| serde_json::from_slice::<Event>(&entry.payload).ok());
        Ok(event.filter(|event| event.database.as_ref() == Some(&self.database)).and_then(|event| event.mark))
    }

    /// Takes another database's stream over, if a replica that `expects` this database has asked.
    pub(crate) async fn hear_replica(&mut self, expects: Option<&DatabaseId>) -> Result<(), SetupError> {
        let is_vouched = self.keeper.as_ref().is_some_and(|keeper| takes_over(&self.database, keeper, expects));
        if is_vouched { self.set_up(true).await } else { Ok(()) }
    }

    /// Empties the stream, and makes it this database's. Says how many events it had.
    pub(crate) async fn reset(&mut self) -> Result<u64, SetupError> {
        self.ensure().await.or_else(|error| if self.keeper.is_some() { Ok(()) } else { Err(error) })?;
        let purged = self.purge().await?;
        self.set_up(true).await.map(|()| purged)
    }

    async fn set_up(&mut self, takes_over: bool) -> Result<(), SetupError> {
        let name = &self.wanted.name;
        let info = self.bus.api::<Info>(format!("STREAM.INFO.{name}"), &json!({})).await?;
        let named = info.as_ref().ok().and_then(|info| info.config.description.as_ref()?.strip_prefix(DESCRIPTION));
        self.keeper = named.and_then(|id| id.parse().ok()).filter(|keeper| *keeper != self.database);
        match &self.keeper {
            // A new replica would read those events first, and begin with a copy of that database.
            Some(keeper) if takes_over => {
                tracing::warn!(stream = name, "the stream has the events of database {keeper}, and is purged");
                self.purge().await?;
                self.is_configured = false;
            }
            Some(keeper) => {
                return Err(SetupError::NotYet(format!(
                    "stream {name} was made for database {keeper}, and no replica has taken this one for its owner; \
                     if it is meant to replace that one, see `lockstep recover --help`"
                )));
            }
            None => {}
        }
        let (verb, config) = match info {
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
            Ok(_) => {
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
                (self.is_configured, self.keeper) = (true, None);
                Ok(())
            }
        }
    }

    async fn purge(&self) -> Result<u64, SetupError> {
        let name = &self.wanted.name;
        let answer = self.bus.api::<serde_json::Value>(format!("STREAM.PURGE.{name}"), &json!({})).await?;
        let answer = answer.map_err(|error| SetupError::of(format_args!("stream {name}"), &error))?;
        Ok(answer["purged"].as_u64().unwrap_or(0))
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

    pub(crate) async fn keep(stream: Arc<Mutex<Self>>, mut failures: FailureLog) {
        let bus = stream.lock().await.bus.clone();
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            bus.connected().await;
            failures.note("keep the stream", stream.lock().await.ensure().await);
        }
    }
}
