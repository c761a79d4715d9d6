//! Short names for values, versions and dead letters, which sentences and tables share.

use inlockstep_protocol::replication::replica::Letter;
use inlockstep_protocol::replication::{Content, Fingerprint};

use super::Replication;
use super::data::{EntryId, Stamp, Writer};
use crate::narration::list;

/// The model's values are `{"price":10}`, and a variant's may be anything.
pub(super) fn value(content: &Content) -> String {
    let Some(json) = content.value().map(|json| json.as_str()) else { return "deleted".into() };
    let price = json.strip_prefix(r#"{"price":"#).and_then(|rest| rest.strip_suffix('}'));
    price.map_or_else(|| json.into(), |price| format!("price {price}"))
}

pub(super) fn letter(letter: &Letter) -> String {
    match letter {
        Letter::Version(version) => format!("version {version}"),
        Letter::Payload(_) => "an unreadable event".into(),
    }
}

pub(super) fn versions(numbers: impl IntoIterator<Item = impl ToString>) -> String {
    let numbers: Vec<_> = numbers.into_iter().map(|number| number.to_string()).collect();
    format!("version{} {}", if numbers.len() == 1 { "" } else { "s" }, list(numbers))
}

pub(super) fn commas(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Replication {
    pub(super) fn short(&self, stamp: Stamp) -> String {
        let mark = if stamp.writer == Writer::Original { "" } else { "'" };
        format!("{} v{}{mark}", self.key(stamp.key), stamp.version)
    }

    pub(super) fn short_entry(&self, entry: EntryId) -> String {
        let copy = if entry.copy == 0 { String::new() } else { format!(" #{}", entry.copy + 1) };
        self.short(entry.stamp) + &copy
    }

    pub(super) fn value_of(&self, fingerprint: Fingerprint) -> String {
        self.content_of(fingerprint).as_ref().map_or("another value".into(), value)
    }
}
