//! Users' JSON values, in a form that compares by meaning and keeps every digit.

use alloc::borrow::{Cow, ToOwned};
use alloc::boxed::Box;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;
use core::hash::{Hash, Hasher};
use core::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

/// A JSON value as canonical text: no spacing, members sorted by name, one spelling for each string, and numbers
/// exactly as they were written. Two values are equal when their texts are.
///
/// It deserialises from `serde_json` only, and not within flattened, untagged or internally tagged types.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Json(Arc<RawValue>);

/// Why text is no acceptable value.
#[derive(Debug, thiserror::Error)]
pub enum BadJson {
    /// It is not JSON.
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    /// It is past [`Json::MAX_BYTES`].
    #[error("the value has {0} bytes, and the limit is 256 KiB")]
    TooLarge(usize),
    /// It is past [`Json::MAX_DEPTH`].
    #[error("the value's nesting is deeper than the limit of {} levels", Json::MAX_DEPTH)]
    TooDeep,
}

impl Json {
    /// The limit on a value's canonical text.
    pub const MAX_BYTES: usize = 256 * 1024;
    /// The limit on nested arrays and objects. It leaves room for our envelopes under the 128 that many parsers allow.
    pub const MAX_DEPTH: usize = 100;

    /// Brings parsed JSON into canonical form.
    pub fn new(raw: &RawValue) -> Result<Self, BadJson> {
        let mut text = String::with_capacity(raw.get().len());
        write_canonical(raw.get(), 0, &mut text)?;
        if text.len() > Self::MAX_BYTES {
            return Err(BadJson::TooLarge(text.len()));
        }
        // Making a raw value of text parses it once more.
        Ok(Self(if text == raw.get() { raw.to_owned() } else { RawValue::from_string(text)? }.into()))
    }

    /// The canonical text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }
}

fn write_canonical(json: &str, depth: usize, out: &mut String) -> Result<(), BadJson> {
    match json.as_bytes().first() {
        Some(b'{' | b'[') if depth == Json::MAX_DEPTH => return Err(BadJson::TooDeep),
        Some(b'{') => {
            let Members(mut members) = serde_json::from_str(json)?;
            members.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0));
            out.push('{');
            for (index, (MemberName(name), value)) in members.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                match name {
                    // A name is borrowed only where it has no escapes.
                    Cow::Borrowed(plain) => out.extend(["\"", plain, "\""]),
                    Cow::Owned(unescaped) => out.push_str(&serde_json::to_string(unescaped)?),
                }
                out.push(':');
                write_canonical(value.get(), depth + 1, out)?;
            }
            out.push('}');
        }
        Some(b'[') => {
            out.push('[');
            for (index, item) in serde_json::from_str::<Vec<&RawValue>>(json)?.iter().enumerate() {
                out.push_str(if index == 0 { "" } else { "," });
                write_canonical(item.get(), depth + 1, out)?;
            }
            out.push(']');
        }
        Some(b'"') if json.contains('\\') => {
            out.push_str(&serde_json::to_string(&serde_json::from_str::<String>(json)?)?);
        }
        _ => out.push_str(json),
    }
    Ok(())
}

#[derive(Deserialize)]
struct MemberName<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members as a list, since a map would drop one of two that share a name.
struct Members<'a>(Vec<(MemberName<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Object;
        impl<'de> de::Visitor<'de> for Object {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<Members<'de>, A::Error> {
                core::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }
        }
        deserializer.deserialize_map(Object)
    }
}

impl FromStr for Json {
    type Err = BadJson;

    fn from_str(text: &str) -> Result<Self, BadJson> {
        Self::new(serde_json::from_str(text)?)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Box::<RawValue>::deserialize(deserializer)?).map_err(|error| de::Error::custom(error.to_string()))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Json {}

impl PartialOrd for Json {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Json {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl JsonSchema for Json {
    fn schema_name() -> Cow<'static, str> {
        "Json".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Any JSON value, up to 256 KiB and 100 levels of nesting"})
    }
}
