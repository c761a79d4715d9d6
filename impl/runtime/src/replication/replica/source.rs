//! Turns a stream entry's bytes into a replica's input: an event, or poison with its reason.

use bytes::Bytes;
use inlockstep_input::{decode, json};
use inlockstep_protocol::Name;
use inlockstep_protocol::identity::Envelope;
use inlockstep_protocol::replication::replica::{Letter, Replica};
use inlockstep_protocol::replication::{Event, Fingerprint, Record, Version};

use super::fields::Fields;
use super::headers::Headers;
use super::job::{Job, Subject};
use super::queries;
use crate::clock;
use crate::config::{Field, Follow, Format, Service};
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
            let first = follows.as_ref().and_then(|follow| follow.first_version).map_or(Version::FIRST, Version);
            let skips_gaps = follows.as_ref().is_some_and(|follow| follow.skip_gaps);
            let rules = Replica { gap: settings.gap, first, skips_gaps, is_followed: follows.is_some() };
            Self { collection: collection.clone(), rules, follows }
        })
    }

    /// Why the store does not fit `first_version`, where that has been changed since events were stored.
    pub(crate) fn first_version_conflict(&self, connection: &mut Connection) -> Result<Option<String>, StoreError> {
        let (collection, first) = (&self.collection, self.rules.first);
        if self.follows.is_none() || self.rules.skips_gaps {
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

    /// Whether its events are changes of rows, which have no versions and count only in their order.
    pub(crate) fn is_ordered(&self) -> bool {
        self.follows.as_ref().is_some_and(|follow| follow.format == Some(Format::Debezium))
    }

    /// Whether this is the empty message that some programs send after a delete, and which says nothing more.
    pub(super) fn is_tombstone(&self, payload: &[u8], headers: &Headers) -> bool {
        self.follows.as_ref().is_some_and(|follow| follow.deleted.is_some())
            && decode(payload).is_ok_and(|text| matches!(text.trim(), "" | "null"))
            && self.telling(headers).next().is_none()
    }

    /// The values of those headers that may hold a key or a version.
    fn telling<'a>(&'a self, headers: &'a Headers) -> impl Iterator<Item = &'a String> {
        let fields = self.follows.iter().flat_map(|follow| follow.key.iter().chain(&follow.version));
        fields.filter(|field| field.is_header()).map(Field::name).filter_map(|name| headers.get(name))
    }

    pub(crate) fn read(&self, payload: Bytes, headers: Headers) -> Job {
        self.try_read(&payload, &headers).unwrap_or_else(|reason| {
            let text = decode(&payload).unwrap_or_default();
            let (key, letter) = match Fields::new(&text, &headers).identify(self.follows.as_ref()) {
                Ok((key, version)) => (Some(key), Letter::Version(version)),
                Err(_) => {
                    let told = self.telling(&headers).flat_map(|value| value.bytes().chain([b'\n']));
                    (None, Letter::Payload(Fingerprint::of(&told.chain(payload.iter().copied()).collect::<Vec<_>>())))
                }
            };
            let subject = Subject { collection: self.collection.clone(), key };
            let database = serde_json::from_slice::<Envelope<()>>(&payload).ok().and_then(|named| named.database);
            let job =
                Job { headers: headers.clone(), ..Job::poison(subject, letter, reason, payload.clone(), clock::now()) };
            if self.follows.is_some() { job } else { job.sent_by(database) }
        })
    }

    /// Fails with the reason why the payload is poison.
    pub(crate) fn try_read(&self, payload: &Bytes, headers: &Headers) -> Result<Job, String> {
        let event = match &self.follows {
            None => json(payload).map_err(|error| error.to_string())?,
            Some(_) if self.is_ordered() => {
                let advice = "change the row, or have Debezium take a snapshot of it, and drop the letter";
                return Err(format!("later changes may have overtaken this one; {advice}"));
            }
            Some(follow) => {
                let text = decode(payload).map_err(|error| error.to_string())?;
                let fields = Fields::new(&text, headers);
                let (key, version) = fields.identify(Some(follow))?;
                Event::of(key, Record { version, content: fields.content(follow)? })
            }
        };
        Ok(Job { bytes: payload.clone(), headers: headers.clone(), ..self.job(event) })
    }

    pub(crate) fn job(&self, mut event: Event) -> Job {
        let database = event.database.take();
        let job = Job::event(self.collection.clone(), event, clock::now());
        if self.follows.is_some() { job } else { job.sent_by(database) }
    }
}
