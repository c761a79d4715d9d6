//! A replica's input, with its subject and its bytes.

use std::sync::Arc;

use bytes::Bytes;
use inlockstep_protocol::marks::Mark;
use inlockstep_protocol::replication::replica::{Input, Letter, Objection};
use inlockstep_protocol::replication::{Content, Event, Version};
use inlockstep_protocol::{DatabaseId, Key, Name, Time, identity};

use super::headers::Headers;
use crate::store::{FromValue, Result, Row, Value, params};
use crate::transport::nats::Place;

/// A key of a collection. Events in which no key can be read share the subject that has none.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Subject {
    pub(crate) collection: Name,
    pub(crate) key: Option<Key>,
}

pub(crate) struct Job {
    pub(crate) subject: Subject,
    pub(crate) at: Time,
    pub(crate) input: Input,
    pub(crate) payload: Payload,
    /// The event as it came, which a dead letter keeps.
    pub(crate) bytes: Bytes,
    pub(crate) headers: Headers,
    /// For an event of a followed stream, the consumer that has brought it, and its entry.
    pub(crate) entry: Option<(Arc<str>, Place)>,
    /// What it says of its owner's database. Another program's events have no owner, and the journal's were admitted.
    pub(crate) sender: Option<identity::Input>,
    /// The mark of that database which it has come with.
    pub(crate) mark: Option<Mark>,
}

/// What the machine's input stands for. The machine itself sees only a fingerprint.
pub(crate) enum Payload {
    Content(Content),
    /// Why the event cannot be read.
    Poison(String),
    None,
}

/// What a turn has found.
pub(crate) struct View {
    /// The last version applied.
    pub(crate) latest: Option<Version>,
    /// Why the job's event can never be applied.
    pub(crate) objection: Option<Objection>,
}

impl View {
    /// The dead letter that a job's event becomes, with the reason.
    pub(super) fn letter(&self, job: &Job) -> Option<(Letter, String)> {
        match (job.input, &job.payload) {
            (Input::Poison(letter), Payload::Poison(reason)) => Some((letter, reason.clone())),
            _ => self.objection.map(|objection| (objection.letter(), objection.to_string())),
        }
    }
}

impl Job {
    /// An input that brings no bytes.
    pub(crate) fn bare(subject: Subject, input: Input, at: Time) -> Self {
        Self {
            subject,
            at,
            input,
            payload: Payload::None,
            bytes: Bytes::new(),
            headers: Headers::new(),
            entry: None,
            sender: None,
            mark: None,
        }
    }

    pub(crate) fn event(collection: Name, event: Event, at: Time) -> Self {
        let (input, subject) = (Input::of(&event), Subject { collection, key: Some(event.key) });
        Self { payload: Payload::Content(event.record.content), mark: event.mark, ..Self::bare(subject, input, at) }
    }

    pub(crate) fn poison(subject: Subject, letter: Letter, reason: String, bytes: Bytes, at: Time) -> Self {
        Self { payload: Payload::Poison(reason), bytes, ..Self::bare(subject, Input::Poison(letter), at) }
    }

    pub(crate) fn drop_letter(subject: Subject, letter: Letter, at: Time) -> Self {
        Self::bare(subject, Input::Drop(letter), at).sent_by(None)
    }

    /// The job goes through the rule of identity, and is committed only while its service's pin stays as it is.
    pub(crate) fn sent_by(self, database: Option<DatabaseId>) -> Self {
        Self { sender: Some(identity::Input::Streamed(database)), ..self }
    }
}

impl Subject {
    /// Reads the columns `collection` and `key`.
    pub(crate) fn read(row: &Row<'_>) -> Result<Self> {
        let key: String = row.get("key")?;
        let key = if key.is_empty() { None } else { Some(Key::from_value(key.into())?) };
        Ok(Self { collection: row.get("collection")?, key })
    }

    /// The key as it is stored, where the empty text stands for none.
    pub(crate) fn key_text(&self) -> &str {
        self.key.as_ref().map_or("", Key::as_str)
    }

    pub(super) fn as_params(&self) -> [Value<'_>; 2] {
        params![&self.collection, self.key_text()]
    }
}
