//! Finds the key, the version and the content among the fields of an event.

use inlockstep_input::{JsonObject, json_member};
use inlockstep_protocol::replication::{Content, Version};
use inlockstep_protocol::{Json, Key};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::config::{Deleted, Follow};

pub(super) struct Fields<'a> {
    text: &'a str,
    event: JsonObject<'a>,
}

impl<'a> Fields<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self, String> {
        Ok(Self { text, event: JsonObject::parse(text).map_err(|error| error.to_string())? })
    }

    /// Reads the key and the version, whatever the rest is like. Lockstep's own events have no `follow`.
    pub(super) fn identify(&self, follow: Option<&Follow>) -> Result<(Key, Version), String> {
        let keys = follow.map_or(vec!["key"], |follow| follow.key_fields().collect());
        let versions = follow.map_or(vec!["version"], |follow| follow.version_fields().collect());
        let (field, key) = self.first(&keys)?;
        let key = self.event.id(field, key).map_err(|error| error.to_string())?;
        let (field, version) = self.first(&versions)?;
        Ok((key, digits(version).map_or_else(|| self.read(field, version), Ok)?))
    }

    pub(super) fn content(&self, Follow { value, deleted, .. }: &Follow) -> Result<Content, String> {
        let is_deleted = deleted.as_ref().is_some_and(|Deleted { field, equals }| {
            let found = self.event.get(field).and_then(|found| serde_json::from_str(found.get()).ok());
            found.as_ref() == Some(equals)
        });
        let value: Json = match value {
            _ if is_deleted => return Ok(Content::Deleted),
            None => inlockstep_input::json_text(self.text).map_err(|error| error.to_string())?,
            Some(field) => {
                let found = self.event.get(field).filter(|found| found.get() != "null");
                self.read(field, found.ok_or_else(|| format!("the event has no `{field}`"))?)?
            }
        };
        Ok(Content::Value(value))
    }

    /// The first of these fields that is not null, or else the first that is.
    fn first<'f>(&self, fields: &[&'f str]) -> Result<(&'f str, &'a RawValue), String> {
        let present = fields.iter().filter_map(|field| Some((*field, self.event.get(field)?)));
        let found = present.find_or_first(|(_, value)| value.get() != "null");
        found.ok_or_else(|| format!("the event has no `{}`", fields.join("` or `")))
    }

    fn read<T: Deserialize<'a>>(&self, field: &str, value: &'a RawValue) -> Result<T, String> {
        json_member(self.text, field, value).map_err(|error| error.to_string())
    }
}

/// A version that is written as text, such as `"0000000003"`.
fn digits(value: &RawValue) -> Option<Version> {
    let text = value.get().strip_prefix('"')?.strip_suffix('"')?;
    let version = Version(text.parse().ok().filter(|_| !text.starts_with('+'))?);
    (version <= Version::MAX).then_some(version)
}
