//! `[[services.NAME.follows]]`.

use std::fmt;

use inlockstep_protocol::Name;
use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

/// A replica of the JSON events that another program publishes to a stream of its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Written")]
#[non_exhaustive]
pub struct Follow {
    /// The replica's name here.
    pub collection: Name,
    /// The other program's JetStream stream.
    pub stream: String,
    /// The subjects of that stream that carry the events.
    pub subjects: Vec<String>,
    /// The event's field that holds its key, or the first of several that may. A leading slash makes a JSON Pointer.
    pub key: String,
    /// The same for its version.
    pub version: String,
    /// The version of a key's first event.
    pub first_version: u64,
    other_keys: Vec<String>,
    other_versions: Vec<String>,
    /// The field that becomes the record's value, in place of the whole event.
    pub(crate) value: Option<String>,
    pub(crate) deleted: Option<Deleted>,
    /// Whether a higher version is applied at once, without those before it.
    pub skip_gaps: bool,
}

impl Follow {
    pub(crate) fn key_fields(&self) -> impl Iterator<Item = &str> {
        [&self.key].into_iter().chain(&self.other_keys).map(String::as_str)
    }

    pub(crate) fn version_fields(&self) -> impl Iterator<Item = &str> {
        [&self.version].into_iter().chain(&self.other_versions).map(String::as_str)
    }
}

/// What marks an event as the deletion of its record.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deleted {
    pub(crate) field: String,
    pub(crate) equals: serde_json::Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    collection: Name,
    stream: String,
    subjects: Vec<String>,
    key: Fields,
    version: Fields,
    first_version: Option<u64>,
    value: Option<String>,
    deleted: Option<Deleted>,
    #[serde(default)]
    skip_gaps: bool,
}

impl From<Written> for Follow {
    fn from(written: Written) -> Self {
        let Written { collection, stream, subjects, key, version, first_version, value, deleted, skip_gaps } = written;
        Self {
            collection,
            stream,
            subjects,
            key: key.first,
            version: version.first,
            first_version: first_version.unwrap_or(1),
            other_keys: key.others,
            other_versions: version.others,
            value,
            deleted,
            skip_gaps,
        }
    }
}

/// One field, or a list of them.
struct Fields {
    first: String,
    others: Vec<String>,
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMore;
        impl<'de> Visitor<'de> for OneOrMore {
            type Value = Fields;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a field's name, a JSON Pointer, or a list of them")
            }

            fn visit_str<E: de::Error>(self, field: &str) -> Result<Fields, E> {
                Ok(Fields { first: field.to_owned(), others: Vec::new() })
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<Fields, A::Error> {
                let first = list.next_element()?.unwrap_or_default();
                Ok(Fields { first, others: Vec::deserialize(de::value::SeqAccessDeserializer::new(list))? })
            }
        }
        deserializer.deserialize_any(OneOrMore)
    }
}
