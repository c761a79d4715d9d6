//! A change as the database gives it, and the write or the dead letter that it becomes.

use inlockstep_protocol::replication::Content;
use inlockstep_protocol::{Json, Key, Name};
use xxhash_rust::xxh3::xxh3_128;

use super::sql::{LONGEST_VALUE, MISSED, PUT, REMOVE};
use crate::store::{Result, Row, Weigh};

/// How much of an unusable key a dead letter's reason shows.
const KEY_SHOWN: usize = 300;

pub(super) struct Change {
    /// Its number in the queue and the function that put it there, unless it is from the snapshot.
    pub(super) queued: Option<(i64, String)>,
    pub(super) key: Option<String>,
    /// None for a delete.
    pub(super) value: Option<String>,
}

impl Weigh for Change {
    fn weight(&self) -> usize {
        self.key.iter().chain(&self.value).map(String::len).sum()
    }
}

impl Change {
    pub(super) fn read(row: &Row<'_>) -> Result<Self> {
        let queued = row.optional("seq")?.zip(row.optional("source")?);
        Ok(Self { queued, key: row.get("key")?, value: row.get("value")? })
    }

    fn source(&self) -> Option<&str> {
        self.queued.as_ref().map(|(_, source)| source.as_str())
    }

    fn is_call(&self) -> bool {
        matches!(self.source(), Some(PUT | REMOVE))
    }

    /// Why a trigger could not read a change, if that is all that this says.
    pub(super) fn miss(&self) -> Option<&str> {
        self.value.as_deref().filter(|_| self.source() == Some(MISSED))
    }

    /// Whether it shows that a snapshot of this `shape` is not enough: it is a miss, or from a transaction that still
    /// ran an earlier definition of the trigger.
    pub(super) fn outdates(&self, shape: &str) -> bool {
        !self.is_call() && self.source().is_some_and(|source| !shape.starts_with(source))
    }

    /// The write that it is, if any, or why it can be none.
    pub(super) fn write(&self, is_captured: bool) -> Result<Option<(Key, Content)>, String> {
        if is_captured && self.is_call() {
            return Err("the collection is captured from a table; change the row there".to_owned());
        }
        let key = match (self.key.as_deref().map(|key| (key, key.parse::<Key>())), &self.value) {
            _ if self.miss().is_some() => return Ok(None),
            (Some((_, Ok(key))), _) => key,
            // The row was never a record.
            (Some(_), None) if !self.is_call() => return Ok(None),
            (Some((key, Err(error))), _) => {
                return Err(format!("{error}, and this one is {:?}", &key[..key.floor_char_boundary(KEY_SHOWN)]));
            }
            (None, _) => return Err("the key is NULL".to_owned()),
        };
        let value = match &self.value {
            None if self.source() == Some(PUT) => return Err("the value is NULL; `remove` deletes a record".to_owned()),
            Some(value) if value.len() > LONGEST_VALUE => {
                return Err("the value has over 1 MiB, and the limit is 256 KiB".to_owned());
            }
            value => value.as_deref().map(str::parse::<Json>).transpose().map_err(|error| error.to_string())?,
        };
        Ok(Some((key, value.into())))
    }

    /// A key has one dead letter, which its next change replaces or removes. Rows without a key have one each.
    pub(super) fn letter_id(&self, collection: &Name) -> String {
        let (kind, text) = self.key.as_ref().map_or(("value", self.value.as_ref()), |key| ("key", Some(key)));
        let identity = format!("{collection}\n\n{kind}\n{}", text.map_or("", String::as_str));
        format!("{:032x}", xxh3_128(identity.as_bytes()))
    }
}
