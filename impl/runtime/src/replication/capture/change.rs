//! A change as the database gives it, and the write or the dead letter that it becomes.

use inlockstep_protocol::replication::Content;
use inlockstep_protocol::{Json, Key, Name};
use xxhash_rust::xxh3::xxh3_128;

use super::selection::LONGEST_VALUE;
use crate::replication::owner::role::refuse_if_too_large;

/// How many changes, records or rows a turn reads at most.
pub(super) const PAGE: usize = 1000;
/// How much of an unusable key a dead letter's reason shows.
const KEY_SHOWN: usize = 300;

/// SQL for the bytes of a text. A database in `SQL_ASCII` may hold text that it would refuse to send as UTF-8.
pub(super) fn bytes(text: &str) -> String {
    format!("convert_to({text}, getdatabaseencoding())")
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Subject {
    pub(super) key: Option<Vec<u8>>,
    /// Whether it is from `put` or `remove`, and so about no row.
    pub(super) is_call: bool,
}

pub(super) struct Change {
    pub(super) subject: Subject,
    /// The subject's, if a record can have that.
    pub(super) key: Option<Key>,
    pub(super) content: Result<Content, Letter>,
}

/// Why a change can be no version, and the value that it had.
pub(super) struct Letter {
    pub(super) reason: String,
    pub(super) payload: Vec<u8>,
}

impl Change {
    /// Without a value, it is a delete.
    pub(super) fn new(subject: Subject, value: Option<Vec<u8>>) -> Self {
        let key = subject.key.as_deref().ok_or_else(|| "the key is NULL".to_owned()).and_then(parse_key);
        let content = match (&key, &value) {
            (Ok(_), Some(value)) => parse_value(value).map(Content::Value),
            (Err(reason), _) if value.is_some() || subject.is_call => Err(reason.clone()),
            (Ok(_) | Err(_), _) => Ok(Content::Deleted),
        };
        let content = content.map_err(|reason| Letter { reason, payload: value.unwrap_or_default() });
        Self { subject, key: key.ok(), content }
    }

    pub(super) fn of_row(key: Option<Vec<u8>>, value: Option<Vec<u8>>) -> Self {
        Self::new(Subject { key, is_call: false }, value)
    }

    pub(super) fn refuse(mut self, reason: impl Into<String>) -> Self {
        let payload = match self.content {
            Ok(content) => content.value().map_or("", Json::as_str).into(),
            Err(letter) => letter.payload,
        };
        self.content = Err(Letter { reason: reason.into(), payload });
        self
    }

    /// Refuses it unless one of NATS's messages can carry it.
    pub(super) fn within(self, max_payload: usize) -> Self {
        let write = self.key.as_ref().zip(self.content.as_ref().ok());
        match write.map(|(key, content)| refuse_if_too_large(max_payload, key, content)) {
            Some(Err(error)) => self.refuse(error.to_string()),
            Some(Ok(())) | None => self,
        }
    }

    /// What the owner writes. A row that can be no record loses the one that it has, whose value is out of date.
    pub(super) fn write(&self) -> Option<(&Key, &Content)> {
        match &self.content {
            Ok(content) => Some((self.key.as_ref()?, content)),
            Err(_) if self.subject.is_call => None,
            Err(_) => Some((self.key.as_ref()?, &Content::Deleted)),
        }
    }

    /// A key has one dead letter, which its next change replaces or removes. Rows without a key have one each.
    pub(super) fn letter_id(&self, collection: &Name) -> String {
        let (kind, text) = match (&self.subject.key, &self.content) {
            (Some(key), _) => ("key", &key[..]),
            (None, Err(letter)) => ("value", &letter.payload[..]),
            (None, Ok(_)) => ("value", &[][..]),
        };
        format!("{:032x}", xxh3_128(&[format!("{collection}\n\n{kind}\n").as_bytes(), text].concat()))
    }
}

fn parse_key(bytes: &[u8]) -> Result<Key, String> {
    let key = str::from_utf8(bytes).map_err(|_| "the key is not UTF-8")?;
    key.parse().map_err(|error| format!("{error}, and this one is {:?}", &key[..key.floor_char_boundary(KEY_SHOWN)]))
}

fn parse_value(bytes: &[u8]) -> Result<Json, String> {
    if bytes.len() > LONGEST_VALUE {
        return Err("the value has over 1 MiB, and the limit is 256 KiB".to_owned());
    }
    str::from_utf8(bytes).map_err(|_| "the value is not UTF-8")?.parse::<Json>().map_err(|error| error.to_string())
}
