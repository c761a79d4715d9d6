//! `[[services.NAME.follows]]`.

use std::fmt;

use inlockstep_protocol::Name;
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, Visitor};

/// A replica of the JSON events that another program publishes to a stream of its own.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Follow {
    /// The replica's name here.
    pub collection: Name,
    /// The other program's JetStream stream.
    pub stream: String,
    /// The subjects of that stream that carry the events.
    pub subjects: Vec<String>,
    pub(crate) format: Option<Format>,
    /// The fields that may hold an event's key. With a `format`, the columns that make it up.
    #[serde(deserialize_with = "one_or_more")]
    pub(crate) key: Vec<Field>,
    #[serde(default, deserialize_with = "one_or_more")]
    pub(crate) version: Vec<Field>,
    /// The version of a key's first event, if it is not 1.
    pub first_version: Option<u64>,
    /// The field that becomes the record's value, in place of the whole event.
    pub(crate) value: Option<Field>,
    pub(crate) deleted: Option<Deleted>,
    /// Whether a higher version is applied at once, without those before it.
    #[serde(default)]
    pub skip_gaps: bool,
}

/// Events whose meaning Lockstep knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    Debezium,
}

/// What marks an event as the deletion of its record.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Deleted {
    pub(crate) field: Field,
    pub(crate) equals: serde_json::Value,
}

/// A part of an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    /// A member's name, or with a leading slash a JSON Pointer.
    Body(String),
    /// A header's name, in lower case.
    Header(String),
}

impl Field {
    pub(crate) fn name(&self) -> &str {
        let (Self::Body(name) | Self::Header(name)) = self;
        name
    }

    pub(crate) fn is_header(&self) -> bool {
        matches!(self, Self::Header(_))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}`{}`", if self.is_header() { "header " } else { "" }, self.name())
    }
}

impl Follow {
    /// The setting that does not say how to read an event, and why.
    pub(super) fn fault(&self) -> Option<(&'static str, &'static str)> {
        let Self { format, key, version, first_version, value, deleted, skip_gaps, .. } = self;
        let is_blank = |fields: &[Field]| fields.is_empty() || fields.iter().any(|field| field.name().is_empty());
        let own = "the format brings its own versions, values and deletes, so leave this out";
        let faults = match format {
            Some(Format::Debezium) => vec![
                (
                    is_blank(key) || key.iter().any(Field::is_header),
                    "key",
                    "name the column or the columns of the row's key",
                ),
                (!version.is_empty(), "version", own),
                (first_version.is_some(), "first_version", own),
                (value.is_some(), "value", own),
                (deleted.is_some(), "deleted", own),
                (*skip_gaps, "skip_gaps", own),
            ],
            None => vec![
                (is_blank(key), "key", "name the event's field that holds its key"),
                (
                    is_blank(version) || version.iter().any(|field| key.contains(field)),
                    "version",
                    "name the event's field that holds its version, which is not its key",
                ),
                (
                    value.iter().any(|field| field.name().is_empty()),
                    "value",
                    "name the event's field that holds the record, or leave this out",
                ),
                (
                    deleted.iter().any(|it| it.field.name().is_empty()),
                    "deleted",
                    "name the event's field that marks a delete",
                ),
            ],
        };
        faults.into_iter().find_map(|(is_fault, setting, cause)| is_fault.then_some((setting, cause)))
    }
}

struct Fields;

impl<'de> Visitor<'de> for Fields {
    type Value = Vec<Field>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a field's name, a JSON Pointer, or { header = \"NAME\" }")
    }

    fn visit_str<E: de::Error>(self, field: &str) -> Result<Vec<Field>, E> {
        Ok(vec![Field::Body(field.to_owned())])
    }

    fn visit_map<A: de::MapAccess<'de>>(self, table: A) -> Result<Vec<Field>, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Header {
            header: String,
        }
        let Header { header } = Header::deserialize(MapAccessDeserializer::new(table))?;
        Ok(vec![Field::Header(header.to_ascii_lowercase())])
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Vec<Field>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Field>, D::Error> {
    deserializer.deserialize_any(Fields)
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let [field] = one_or_more(deserializer)?.try_into().map_err(|_| de::Error::custom("this takes one field"))?;
        Ok(field)
    }
}
