//! A replica's input, with its subject and its bytes.

use bytes::Bytes;
use inlockstep_protocol::replication::chained::{Chain, Event};
use inlockstep_protocol::replication::replica::{Input, Letter};
use inlockstep_protocol::replication::{Content, Version};
use inlockstep_protocol::{DatabaseId, Key, Name, Time, identity};

use crate::store::{FromValue, Result, Row, Value, params};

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
    /// The bytes of another program's event, of which no owner vouches that each version has one content.
    pub(crate) followed: Option<Bytes>,
    pub(crate) skips_gaps: bool,
    pub(crate) chain: Option<Chain>,
    pub(crate) erased: Option<Version>,
    /// What it says of its owner's database. Another program's events have no owner, and the journal's were admitted.
    pub(crate) sender: Option<identity::Input>,
}

/// The bytes that the machine's input stands for. The machine itself sees only their fingerprint.
pub(crate) enum Payload {
    Content(Content),
    Poison { reason: String, bytes: Bytes },
    None,
}

impl Job {
    fn new(subject: Subject, input: Input, payload: Payload, at: Time) -> Self {
        Self { subject, at, input, payload, followed: None, skips_gaps: false, chain: None, erased: None, sender: None }
    }

    pub(crate) fn event(collection: Name, event: Event, at: Time) -> Self {
        let skips_gaps = event.may_jump();
        let Event { key, record, chain, erased, .. } = event;
        let subject = Subject { collection, key: Some(key) };
        Self {
            chain,
            erased,
            skips_gaps,
            ..Self::new(subject, Input::Event(record.head()), Payload::Content(record.content), at)
        }
    }

    pub(crate) fn poison(subject: Subject, letter: Letter, reason: String, bytes: Bytes, at: Time) -> Self {
        Self::new(subject, Input::Poison(letter), Payload::Poison { reason, bytes }, at)
    }

    pub(crate) fn drop_letter(subject: Subject, letter: Letter, at: Time) -> Self {
        Self::new(subject, Input::Drop(letter), Payload::None, at).sent_by(None)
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
