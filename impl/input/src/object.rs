//! The fields of a JSON object whose shape another program has chosen.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Error, json_member, json_text};

/// A JSON object whose fields stay as text until they are asked for, so that numbers keep every digit.
///
/// ```
/// let event = inlockstep_input::JsonObject::parse(r#"{"after": {"ids": [7]}}"#)?;
/// assert_eq!(event.get("/after/ids/0").map(|field| field.get()), Some("7"));
/// # Ok::<(), inlockstep_input::Error>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct JsonObject<'a> {
    text: &'a str,
    members: HashMap<String, &'a RawValue>,
}

impl<'a> JsonObject<'a> {
    /// Reads a document that must be an object.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        Ok(Self { text, members: json_text(text)? })
    }

    /// A member by its name, or any field by a JSON Pointer, which starts with a slash.
    pub fn get(&self, field: &str) -> Option<&'a RawValue> {
        let Some(pointer) = field.strip_prefix('/') else { return self.members.get(field).copied() };
        let mut steps = pointer.split('/').map(|step| step.replace("~1", "/").replace("~0", "~"));
        let first = *self.members.get(&steps.next()?)?;
        steps.try_fold(first, |within: &'a RawValue, step| match within.get() {
            list if list.starts_with('[') => {
                serde_json::from_str::<Vec<&RawValue>>(list).ok()?.get(step.parse::<usize>().ok()?).copied()
            }
            other => serde_json::from_str::<HashMap<String, &RawValue>>(other).ok()?.remove(&step),
        })
    }

    /// The names of its members, in any order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    /// Reads the `value` of a `field` as an id. Other programs often number their records, so a whole number will do.
    pub fn id<T: Deserialize<'a> + FromStr<Err: Display>>(&self, field: &str, value: &'a RawValue) -> Result<T, Error> {
        if value.get().parse::<i128>().is_ok() {
            return value.get().parse().map_err(|error| Error::new(error).at_key(field.to_owned()));
        }
        json_member(self.text, field, value)
    }
}
