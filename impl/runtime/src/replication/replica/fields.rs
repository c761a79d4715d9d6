//! Finds the key, the version and the content among the fields of an event.

use inlockstep_input::{JsonObject, json_member, json_text};
use inlockstep_protocol::replication::{Content, Version};
use inlockstep_protocol::{Json, Key};
use itertools::Itertools;
use serde_json::value::RawValue;

use super::headers::{self, Headers};
use super::placeholder;
use crate::config::{Deleted, Field, Follow};

pub(super) struct Fields<'a> {
    text: &'a str,
    /// An event whose fields are all headers may have any body, or none.
    body: Result<JsonObject<'a>, String>,
    headers: &'a Headers,
}

enum Found<'a> {
    Member(&'a JsonObject<'a>, &'a RawValue),
    Header(String),
}

impl Found<'_> {
    fn is_null(&self) -> bool {
        matches!(self, Self::Member(_, value) if value.get() == "null")
    }
}

impl<'a> Fields<'a> {
    pub(super) fn new(text: &'a str, headers: &'a Headers) -> Self {
        Self { text, body: JsonObject::parse(text).map_err(|error| error.to_string()), headers }
    }

    /// Reads the key and the version, whatever the rest is like. Lockstep's own events have no `follow`.
    pub(super) fn identify(&self, follow: Option<&Follow>) -> Result<(Key, Version), String> {
        let own = |name: &str| [Field::Body(name.to_owned())];
        match follow {
            Some(Follow { key, version, .. }) => Ok((self.key(key)?, self.version(version)?)),
            None => Ok((self.key(&own("key"))?, self.version(&own("version"))?)),
        }
    }

    fn key(&self, fields: &[Field]) -> Result<Key, String> {
        match self.first(fields)? {
            (field, Found::Member(body, key)) => body.id(field.name(), key).map_err(|error| error.to_string()),
            (field, Found::Header(key)) => key.parse().map_err(|error| format!("in {field}: {error}")),
        }
    }

    fn version(&self, fields: &[Field]) -> Result<Version, String> {
        match self.first(fields)? {
            (field, Found::Member(_, version)) => {
                let written = version.get().strip_prefix('"').and_then(|text| digits(text.strip_suffix('"')?));
                written.map_or_else(|| json_member(self.text, field.name(), version), Ok).map_err(|it| it.to_string())
            }
            (field, Found::Header(text)) => digits(&text).ok_or_else(|| format!("{field} is not a version's digits")),
        }
    }

    pub(super) fn content(&self, Follow { value, deleted, .. }: &Follow) -> Result<Content, String> {
        if let Some(Deleted { field, equals }) = deleted {
            let found = self.get(field)?.and_then(|found| match found {
                Found::Member(_, value) => serde_json::from_str(value.get()).ok(),
                Found::Header(text) => Some(serde_json::Value::String(text)),
            });
            if found.as_ref() == Some(equals) {
                return Ok(Content::Deleted);
            }
        }
        let value: Result<Json, _> = match value {
            None => json_text(self.text),
            Some(field) => match self.get(field)?.filter(|found| !found.is_null()) {
                Some(Found::Member(_, value)) => json_member(self.text, field.name(), value),
                Some(Found::Header(text)) => json_text(&serde_json::Value::String(text).to_string()),
                None => return Err(format!("the event has no {field}")),
            },
        };
        let value = value.map_err(|error| error.to_string())?;
        if placeholder::is_in(value.as_str()) {
            let advice = "follow this stream with `format = \"debezium\"`";
            return Err(format!("the event has Debezium's placeholder for a value that did not change; {advice}"));
        }
        Ok(Content::Value(value))
    }

    fn get(&self, field: &Field) -> Result<Option<Found<'_>>, String> {
        match field {
            Field::Body(name) => {
                let body = self.body.as_ref().map_err(String::clone)?;
                Ok(body.get(name).map(|value| Found::Member(body, value)))
            }
            Field::Header(name) => Ok(headers::get(self.headers, name).transpose()?.map(Found::Header)),
        }
    }

    /// The first of these fields that is not null, or else the first that is.
    fn first<'f>(&self, fields: &'f [Field]) -> Result<(&'f Field, Found<'_>), String> {
        let present = fields.iter().filter_map(|field| Some(self.get(field).transpose()?.map(|found| (field, found))));
        let found = present.find_or_first(|found| found.as_ref().is_ok_and(|(_, found)| !found.is_null()));
        found.unwrap_or_else(|| Err(format!("the event has no {}", fields.iter().join(" or "))))
    }
}

/// A version that is written as text, such as `0000000003`.
fn digits(text: &str) -> Option<Version> {
    let version = Version(text.parse().ok().filter(|_| !text.starts_with('+'))?);
    (version <= Version::MAX).then_some(version)
}
