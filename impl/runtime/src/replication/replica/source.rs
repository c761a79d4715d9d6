//! Turns a stream entry's bytes into a replica's input: an event, or poison with its reason.

use std::collections::HashMap;

use bytes::Bytes;
use inlockstep_input::{decode, json, json_member, json_text};
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::replication::chained::Event;
use inlockstep_protocol::replication::replica::{Letter, Replica};
use inlockstep_protocol::replication::{Content, Fingerprint, Record, Version};
use inlockstep_protocol::{DatabaseId, Key, Name};
use serde_json::value::RawValue;

use super::job::{Job, Subject};
use super::queries;
use crate::clock;
use crate::config::{Follow, Service};
use crate::store::{Connection, StoreError};

/// A collection that a service keeps a replica of.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) collection: Name,
    pub(crate) rules: Replica,
    /// Where its events are another program's.
    pub(crate) follows: Option<Follow>,
}

impl Source {
    /// Each collection that a service replicates or follows.
    pub(crate) fn all(settings: &Service) -> impl Iterator<Item = Self> {
        settings.replicas().map(|collection| {
            let follows = settings.follows.iter().find(|follow| follow.collection == *collection).cloned();
            let first = follows.as_ref().map_or(Version::FIRST, |follow| Version(follow.first_version));
            Self { collection: collection.clone(), rules: Replica { gap: settings.gap, first }, follows }
        })
    }

    /// Why the store does not fit `first_version`, where that has been changed since events were stored.
    pub(crate) fn first_version_conflict(&self, connection: &mut Connection) -> Result<Option<String>, StoreError> {
        let (collection, first) = (&self.collection, self.rules.first);
        if self.follows.is_none() {
            return Ok(None);
        }
        if let Some(applied) = queries::first_applied(connection, collection)?.filter(|applied| *applied != first) {
            return Ok(Some(format!(
                "`first_version` of {collection} cannot be changed to {first}: its histories start at {applied}. \
                 Follow the stream under a new collection name"
            )));
        }
        // No event would ever release a key that has parked what is now its first version.
        Ok(queries::parked_up_to(connection, collection, first)?.map(|key| {
            format!(
                "`first_version` of {collection} cannot be raised to {first}: key {key:?} has parked events that \
                 wait for an earlier version. Publish that version, or follow the stream under a new collection name"
            )
        }))
    }

    pub(crate) fn read(&self, payload: Bytes) -> Job {
        match self.event(&payload) {
            Ok(event) => self.job(event),
            Err(reason) => {
                let (key, letter) = match self.identify(&payload) {
                    Ok((key, version)) => (Some(key), Letter::Version(version)),
                    Err(_) => (None, Letter::Payload(Fingerprint::of(&payload))),
                };
                let subject = Subject { collection: self.collection.clone(), key };
                let database = serde_json::from_slice::<Envelope<()>>(&payload).ok().and_then(|named| named.database);
                self.sent_by(Job::poison(subject, letter, reason, payload, clock::now()), database)
            }
        }
    }

    pub(crate) fn job(&self, mut event: Event) -> Job {
        let database = event.database.take();
        self.sent_by(Job::event(self.collection.clone(), event, clock::now()), database)
    }

    fn sent_by(&self, job: Job, database: Option<DatabaseId>) -> Job {
        if self.follows.is_some() { Job { is_followed: true, ..job } } else { job.sent_by(database) }
    }

    pub(crate) fn event(&self, payload: &[u8]) -> Result<Event, String> {
        let event = if self.follows.is_some() {
            let (key, version) = self.identify(payload)?;
            let content = Content::Value(json(payload).map_err(|error| error.to_string())?);
            Event::new(key, Record { version, content }, None)
        } else {
            json(payload).map_err(|error| error.to_string())?
        };
        self.rules.admit(event.record.version).map_err(|error| error.to_string())?;
        Ok(event)
    }

    /// Reads the key and the version, whatever the rest is like.
    fn identify(&self, payload: &[u8]) -> Result<(Key, Version), String> {
        let (key, version) = self.follows.as_ref().map_or(("key", "version"), |follow| (&follow.key, &follow.version));
        let text = decode(payload).map_err(|error| error.to_string())?;
        let members: HashMap<String, &RawValue> = json_text(&text).map_err(|error| error.to_string())?;
        let member = |name: &str| members.get(name).copied().ok_or_else(|| format!("the event has no `{name}`"));
        let key = match member(key)? {
            // Other programs often number their records.
            digits if digits.get().parse::<i128>().is_ok() => {
                digits.get().parse().map_err(|error| format!("`{key}`: {error}"))?
            }
            other => json_member(&text, key, other).map_err(|error| error.to_string())?,
        };
        Ok((key, json_member(&text, version, member(version)?).map_err(|error| error.to_string())?))
    }
}
